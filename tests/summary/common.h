/* The tests compare a summary with a line of text, such as "a:r s+8:w? table:r loaded:w".
 *
 * A base is its parameter or variable, with a '*' before a pointer in a constant, then any offset
 * and any size but 8, and after the colon:
 *
 *     r, w   its access             ?   it may be an integer
 *     e      it escapes             !   and memory is then unidentified
 *
 * After the bases come the cause and access of unidentified memory, then "effects", "dynamic" for
 * dynamic shared memory, "workspace" and "recursive", and last "unreadable: " and the reason. */
#ifndef CW_TESTS_SUMMARY_COMMON_H
#define CW_TESTS_SUMMARY_COMMON_H

#include "../support/support.h"
#include "ptx/summary/summary.h"

#define PTX_HEAD ".version 9.0\n.target sm_100a\n.address_size 64\n"
#define REGISTERS                                                   \
    ".reg .b64 %x, %y, %z, %w; .reg .b32 %i, %j, %lo, %hi, %r<8>; " \
    ".reg .b16 %h<8>; .reg .f32 %f; .reg .f64 %d; .reg .b128 %q; .reg .pred %p;\n"

/* Each result lasts until the next call of any. The kernel must be in the first text, and the list
 * ends in NULL. With `classes`, it gives a word for each parameter instead. */
const char *describe_linked(const char *const *texts, const char *kernel, bool classes);

/* The body's kernel has the 64-bit parameters a, b and n, which are loaded into %a, %b and %n, and
 * a struct s of 64 bytes. %i is the thread's number. */
const char *describe(const char *declarations, const char *body);

#define SUMMARY(body, wanted) SAME_TEXT(describe("", body), wanted)
#define SUMMARY_WITH(declarations, body, wanted) SAME_TEXT(describe(declarations, body), wanted)

#endif
