/* What nvcc makes of kernels.cu. */
#include "common.h"

static void check_kernels(const char *name) {
    static const char *const wanted[][2] = {
        {"by_reference", "0:w 0+8:r"}, {"local_array", "0:w image:r *image:r"},
        {"shuffled", "0:r 1:w"},       {"recursive", "0:r 1:w workspace recursive"},
        {"prints", "0:r 1:r effects"}, {"scatters", "0:r loaded:w"},
        {"alternates", "0:w 1:w?"},    {"copies_across", "0:rw 1:w?"},
        {"copies_range", "0:w 1:r"},
    };
    size_t size;
    char *text = read_file(built("tests/summary/%s.ptx", name), &size);
    for (size_t i = 0; i < CW_COUNT_OF(wanted); i++)
        SAME_TEXT(describe_linked((const char *const[]){text, NULL}, wanted[i][0], false),
                  wanted[i][1]);
    free(text);
}

Test(compiled, with_optimisation) {
    check_kernels("optimised");
}

Test(compiled, for_debugging) {
    check_kernels("debug");
}
