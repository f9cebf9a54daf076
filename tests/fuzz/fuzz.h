/* Each target gives any bytes to one parser, and aborts if a promise is broken. libFuzzer runs them
 * through main.c, and the suite through replay.c. */
#ifndef CW_TESTS_FUZZ_H
#define CW_TESTS_FUZZ_H

#include "image/code.h"
#include "image/span.h"

typedef void fuzz_target(cw_span input);

fuzz_target fuzz_fatbin;  /* any file, from memory and from a path */
fuzz_target fuzz_cubin;   /* as it comes out of a fatbin */
fuzz_target fuzz_ptx;     /* likewise */
fuzz_target fuzz_names;   /* lines: a name to look up, then the symbols */
fuzz_target fuzz_rewrite; /* PTX, which is analysed, rewritten and printed */
fuzz_target fuzz_job;
fuzz_target fuzz_expression; /* also as data, a shape, a slice and a path */
fuzz_target fuzz_npy;
fuzz_target fuzz_oneliner; /* statements, and after each NUL a setting or a message */

/* By the name that follows "fuzz_", or NULL. */
fuzz_target *fuzz_target_named(const char *name);

#define EXPECT(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* Whether the reader of `format` takes the bytes. If so, the caller frees `*out`. */
bool fuzz_read(cw_span input, cw_format format, cw_code *out);

/* Whether the driver, which is given no length, finds the end of the code within its bytes. This
 * shares nothing with the readers, so that it can judge them. */
bool is_self_contained(const cw_code *code);

#endif
