/* Criterion's assertions, with a smaller expansion. Its own builds the message in place, and does
 * so for a passing assertion too if an option is set. That doubles the time to compile a test, and
 * doubles the paths that the static analyser must follow at each assertion. */
#ifndef CW_TESTS_ASSERTIONS_H
#define CW_TESTS_ASSERTIONS_H

#include <criterion/criterion.h>

/* Reports the formatted message without its first character, or `usual` if that leaves nothing.
 * Frees `usual`. The extra character keeps the format from being empty, which compilers warn of. */
void report_assertion(const char *file, unsigned line, char *usual, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Every cr_assert and cr_expect macro ends in this one. */
#undef cr_assert_impl
#define cr_assert_impl(fail, condition, unused, kind, words, ...)                 \
    do {                                                                          \
        if (condition) {                                                          \
            cri_asserts_passed_incr();                                            \
        } else {                                                                  \
            report_assertion(__FILE__, __LINE__,                                  \
                             cr_translate_assert_msg(kind, "" CR_IDENTITY words), \
                             "x" __VA_ARGS__);                                    \
            fail();                                                               \
        }                                                                         \
    } while (0)

#endif
