/* The larger examples agree with their references. */
#include "../support/scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Skips the test unless a shell command succeeds. */
static void need(const char *what, const char *command) {
    // NOLINTNEXTLINE(cert-env33-c): the commands are fixed
    if (system(command) != 0)
        cr_skip_test("needs %s", what);
}

static void need_data_parallel(void) {
    if (access(built("examples/data_parallel"), X_OK) != 0)
        cr_skip_test("needs a build with cuBLAS, NCCL and MPI");
}

/* MPI leaks. */
static void need_no_sanitizer(void) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    cr_skip_test("needs a build with no sanitizer");
#endif
}

Test(programs, conjugate_gradient) {
    need_gpu();
    for (const char *const *format = LIST("ptx", "cubin", "fatbin"); *format; format++)
        expect_program(LIST(built("examples/conjugate_gradient"), *format), 0,
                       LIST("320 x 240: solved", "101 x 333: solved",
                            "200 x 200: stopped after 10 passes", "results are right"));
}

Test(programs, look_inside) {
    need_gpu();
    expect_program(
        LIST("sh", "-c",
             "cd \"$(mktemp -d)\" && \"$0\" && cat solver.dot solver.json; rm -r \"$PWD\"",
             built("examples/look_inside")),
        0, LIST("(kernel set_beta)", "each iteration", "\"name\": \"turn\""));
}

Test(programs, data_parallel_on_every_gpu) {
    need_gpu();
    need_data_parallel();
    need_no_sanitizer();
    need("mpirun", "command -v mpirun >/dev/null");
    cw_driver_info driver = {.struct_size = sizeof driver};
    OK(cw_driver_get_info(&driver));
    char ranks[16];
    char last_step[64];
    (void)snprintf(ranks, sizeof ranks, "%u", driver.device_count);
    (void)snprintf(last_step, sizeof last_step, "rank %u of %s, step 5, 300 rows: 96 of 96",
                   driver.device_count - 1, ranks);

    const char *program = built("examples/data_parallel");
    expect_program(geteuid() == 0 ? LIST("mpirun", "--allow-run-as-root", "-n", ranks, program)
                                  : LIST("mpirun", "-n", ranks, program),
                   0, LIST(last_step, "results are right"));
}

static void expect_no_gpu(const char *program, const char *phrase) {
    expect_program(LIST("env", "CUDA_VISIBLE_DEVICES=", built("examples/%s", program)), 77,
                   LIST(phrase));
}

Test(programs, conjugate_gradient_exits_with_77_with_no_gpu) {
    expect_no_gpu("conjugate_gradient", "CW_E_NO_DEVICE");
}

Test(programs, data_parallel_exits_with_77_with_no_gpu) {
    need_data_parallel();
    need_no_sanitizer();
    expect_no_gpu("data_parallel", "CW_E_NO_DEVICE");
}

Test(programs, runtime_capture_exits_with_77_with_no_gpu) {
    expect_no_gpu("runtime_capture", "CW_E_NO_DEVICE");
}

Test(programs, tensor_map_exits_with_77_with_no_gpu) {
    expect_no_gpu("tensor_map", "CW_E_NO_DEVICE");
}
