#include "cli.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    /* A library's listing runs to megabytes. */
    static char buffer[1 << 16];
    if (!isatty(STDOUT_FILENO))
        (void)setvbuf(stdout, buffer, _IOFBF, sizeof buffer);

    cw_cli_exit result = cw_cli_run((const char *const *)argv + 1, argc ? (size_t)argc - 1 : 0);

    const int error = cw_cli_flush();
    if (ferror(stdout)) {
        (void)fprintf(stderr, "cuwright: cannot write to standard output%s%s\n", error ? ": " : "",
                      error ? strerror(error) : "");
        if (result == CW_CLI_DONE)
            result = CW_CLI_BAD_INPUT;
    }
    return (int)result;
}
