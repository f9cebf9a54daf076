/* How the tests of containment launch the kernels of this folder. */
#ifndef CW_MODULES_CONTAINED_SHAPE_H
#define CW_MODULES_CONTAINED_SHAPE_H

enum {
    BLOCKS = 4,
    BLOCK = 64,
    WORDS = BLOCKS * BLOCK, /* in `out` and in `in`: one for each thread */

    /* This thread makes the kernel's mistake, unless the argument `at` is RIGHT. */
    CULPRIT = 2 * BLOCK + 37,
    RIGHT = 1,

    UNTOUCHED = 0x5a5a5a5a, /* what `out` and the memory around it start as */
    GAVE_UP = 0x7e7e7e7e    /* what a thread writes if it has waited for another in vain */
};

#endif
