/* The main of a suite that needs a GPU. Criterion's own exits with 0 when it skips tests, which
 * Meson shows as a pass. */
#include <criterion/criterion.h>
#include <cuwright.h>

enum { PASSED = 0, FAILED = 1, SKIPPED = 77 };

static int run_tests(struct criterion_test_set *tests) {
    if (!criterion_run_all_tests(tests))
        return FAILED;
    cw_driver_info driver = {.struct_size = sizeof driver};
    return cw_driver_get_info(&driver) == CW_OK ? PASSED : SKIPPED;
}

int main(int argc, char **argv) {
    struct criterion_test_set *tests = criterion_initialize();
    const int status = criterion_handle_args(argc, argv, true) ? run_tests(tests) : PASSED;
    criterion_finalize(tests);
    return status;
}
