/* What every suite shares. */
#ifndef CW_TESTS_SUPPORT_H
#define CW_TESTS_SUPPORT_H

#include "assertions.h"

#include <cuwright.h>
#include <string.h>

/* The call must succeed. */
#define OK(call) check_status((call), CW_OK, NULL, #call, __FILE__, __LINE__)

/* The call must fail with `status`, and its message must hold each of the strings. */
#define FAILS(call, status, ...)                                                            \
    check_status((call), status, (const char *const[]){__VA_ARGS__, NULL}, #call, __FILE__, \
                 __LINE__)

#define SAME_TEXT(got, wanted) check_text(got, wanted, __FILE__, __LINE__)
#define HOLDS(text, part) cr_assert_not_null(strstr(text, part), "no \"%s\" in:\n%s", part, text)
#define LACKS(text, part) cr_assert_null(strstr(text, part), "\"%s\" in:\n%s", part, text)

void check_text(const char *got, const char *wanted, const char *file, int line);
void check_status(cw_status got, cw_status wanted, const char *const *words, const char *call,
                  const char *file, int line);

/* A path within the build folder, found from this program's own: built("modules/%s.ptx", name). The
 * last 16 results stay valid. */
const char *built(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The whole file, with a NUL after it that `*size` does not count. The caller frees it. */
char *read_file(const char *path, size_t *size);

/* Gives the seeds that CW_TEST_SEEDS=FIRST-LAST names, or else the first `usual_count`. Returns
 * whether they are the usual ones. */
bool choose_seeds(unsigned usual_count, unsigned *first, unsigned *last);

/* Runs a program, found as a shell would. It must exit with `status`, and print each phrase on one
 * of its outputs. Both lists end in NULL, and `phrases` may be NULL. Returns all that it printed,
 * which lasts until the next call. */
const char *expect_program(const char *const *arguments, int status, const char *const *phrases);

#endif
