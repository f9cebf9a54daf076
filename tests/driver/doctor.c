/* What `cuwright doctor` says of files, where there is a device to load them on. */
#include "common.h"

#include <stdlib.h>

static const char *command(void) {
    use_fake_driver(CUDA_VERSION, NULL);
    return built("src/cli/cuwright");
}

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define DOCTOR(...) LIST(command(), "doctor", __VA_ARGS__)

#define OWNER built("modules/fixed_owner.ptx")
#define USER built("modules/fixed_user.ptx")

Test(doctor, succeeds_for_a_file_that_loads) {
    expect_program(DOCTOR(built("modules/fill.ptx")), 0, LIST("fill.ptx: loads\n"));
}

Test(doctor, tests_that_queued_launches_keep_their_values) {
    expect_program(LIST(command(), "doctor"), 0,
                   LIST("queued launches keep their values: yes\n", "did not queue up"));
    cr_assert_eq(setenv("CW_FAKE_IGNORED", "cuMemcpyHtoDAsync", 1), 0);
    expect_program(LIST(command(), "doctor"), 3,
                   LIST("queued launches keep their values: no\n", "wait for each"));
}

Test(doctor, a_file_for_another_gpu_is_told_apart_from_the_rest) {
    expect_program(DOCTOR(built("modules/formats/sample_75.cubin"), built("modules/fill.ptx")), 1,
                   LIST("sample_75.cubin: does not load\n", "sm_90",
                        "fill.ptx:                loads\n", "not every file loads"));
}

Test(doctor, a_unit_that_needs_another_loads_with_it) {
    expect_program(DOCTOR(USER, OWNER), 0,
                   LIST("fixed_user.ptx:  loads together with the other files, but not alone\n",
                        "fixed_owner.ptx: loads\n"));
}

Test(doctor, units_that_do_not_link_show_the_reason) {
    expect_program(
        DOCTOR(USER, USER), 1,
        LIST("fixed_user.ptx: does not load\n", "the files do not load as one module\n"));
}
