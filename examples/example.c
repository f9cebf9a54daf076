#include "example.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void check(cw_status got, cw_status wanted, const char *call) {
    if (got != wanted) {
        (void)fprintf(stderr, "%s\n%s: %s\n", call, cw_status_name(got),
                      got == CW_OK ? "it should have been refused" : cw_last_error());
        exit(got == CW_E_NO_DEVICE ? 77 : 1);
    }
    if (got != CW_OK)
        printf("refused: %s\n", cw_last_error());
}

const char *module_path(const char *name, int argc, char **argv) {
    static char paths[8][PATH_MAX];
    static size_t used;
    char folder[PATH_MAX / 2] = "";
    if (used == sizeof paths / sizeof *paths ||
        readlink("/proc/self/exe", folder, sizeof folder - 1) < 0) {
        (void)fprintf(stderr, "cannot find the module %s\n", name);
        exit(1);
    }
    *strrchr(folder, '/') = '\0';
    *strrchr(folder, '/') = '\0';
    (void)snprintf(paths[used], PATH_MAX, "%s/modules/%s.%s", folder, name,
                   argc > 1 ? argv[1] : "fatbin");
    return paths[used++];
}

int verdict(bool right) {
    puts(right ? "The results are right." : "The results are WRONG.");
    return right ? 0 : 1;
}
