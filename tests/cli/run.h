/* Runs the cuwright command, and keeps what it printed. */
#ifndef CW_TESTS_CLI_RUN_H
#define CW_TESTS_CLI_RUN_H

#include "../support/support.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DONE, BAD_INPUT, USAGE, NO_GPU, WRONG_RESULT, TOO_SLOW };

/* Of the latest run. */
extern char out[1 << 16];
extern char err[1 << 16];

/* Closes `out_file`. Returns the exit status, or minus the signal that ended it. */
int run_into(int out_file, const char *const *args);

/* For a suite's .init: moves to modules/formats. */
void enter_fixtures(void);

#define ARGS(...) ((const char *const[]){"cuwright", __VA_ARGS__, NULL})
#define RUN(wanted, ...) \
    cr_assert_eq(run_into(memfd_create("out", 0), ARGS(__VA_ARGS__)), wanted, "%s%s", out, err)
#define HAS(text, part) cr_assert_not_null(strstr(text, part), "\"%s\" is not in:\n%s", part, text)

#endif
