/* What the tests of bounds and witnesses share. Answers are compared as text, in which "p1" is the
 * pointer in parameter 1, "p0+8" is one inside a struct, and "shared" is dynamic shared memory. */
#ifndef CW_TESTS_BOUNDS_COMMON_H
#define CW_TESTS_BOUNDS_COMMON_H

#include "../support/support.h"
#include "ptx/bounds/bounds.h"

/* These two stand for values that are not bits. */
#define ADDRESS INT64_C(0x7add7add7add7add)
#define UNKNOWN INT64_C(0x7bad7bad7bad7bad)

typedef struct launch {
    const char *ptx;
    const char *linked_ptx; /* or NULL */
    const char *kernel;
    uint32_t grid[3]; /* 0 stands for 1 */
    uint32_t block[3];
    uint32_t shared_bytes;
    bool cooperative;
    int64_t args[8];  /* one for each parameter; the last may be a struct of several */
    int64_t constant; /* what each 8 bytes of a __constant__ variable hold */
} launch;

/* Each text lasts until the next call. */

/* As in "p0 reads 0..400, p1 writes 0..?", where a question mark is a missing bound. */
const char *bounds_of(launch given);

/* As in "thread 3,0,0 of block 1,0,0 writes 400..404", or "none". */
const char *witness_of(launch given, const char *base, uint8_t access, int64_t allowed_bytes);

bool calls_grid_sync(launch given);

/* As in "p0 p1+4 length", with the size after a colon. */
const char *inputs_of(launch given);

#define BOUNDS(given, wanted) SAME_TEXT(bounds_of(given), wanted)

/* Each looks for an access outside the first `bytes` bytes from the base. */
#define READS_PAST(given, base, bytes, wanted) \
    SAME_TEXT(witness_of(given, base, CW_PTX_READ, bytes), wanted)
#define WRITES_PAST(given, base, bytes, wanted) \
    SAME_TEXT(witness_of(given, base, CW_PTX_WRITE, bytes), wanted)

#endif
