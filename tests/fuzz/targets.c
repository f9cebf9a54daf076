#include "fuzz.h"

#include <stdio.h>

fuzz_target *fuzz_target_named(const char *name) {
    static const struct {
        const char *name;
        fuzz_target *run;
    } targets[] = {
        {"fatbin", fuzz_fatbin},         {"cubin", fuzz_cubin},     {"ptx", fuzz_ptx},
        {"names", fuzz_names},           {"rewrite", fuzz_rewrite}, {"job", fuzz_job},
        {"expression", fuzz_expression}, {"npy", fuzz_npy},         {"oneliner", fuzz_oneliner},
    };
    for (size_t i = 0; i < CW_COUNT_OF(targets); i++)
        if (strcmp(targets[i].name, name) == 0)
            return targets[i].run;
    return NULL;
}

void fuzz_fail(const char *condition, const char *file, int line) {
    (void)fprintf(stderr, "%s:%d: expected %s\nThe latest message: %s\n", file, line, condition,
                  cw_last_error());
    abort();
}
