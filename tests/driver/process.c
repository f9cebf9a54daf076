/* What the library does to the process around it: threads' contexts, fork, plugins and exit. */
#include "common.h"
#include "driver/api.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const fake_counts *counts;

static void use_newest_driver(void) {
    counts = use_fake_driver(CUDA_VERSION, NULL);
}

TestSuite(process, .init = use_newest_driver, .fini = close_scene);

static cw_exec *launched_exec(void) {
    open_fake_scene();
    OK(ADD(constant, .module = mod, .symbol = "first", .value = cw_i32(1)));
    OK(ADD_PROBE("read_constants", CW_ARGS(cw_buf(new_buffer(12, 0)))));
    cw_exec *exec = instantiate(graph);
    OK(cw_exec_launch(exec, new_stream(), NULL));
    return exec;
}

static CUcontext current(void) {
    CUcontext context;
    OK(CW_CU(cuCtxGetCurrent, &context));
    return context;
}

static void *launch_here(void *exec) {
    return cw_exec_launch(exec, NULL, NULL) == CW_OK && !current() ? exec : NULL;
}

Test(process, each_thread_keeps_its_context_or_its_lack_of_one) {
    static char foreign;
    OK(cw_driver_open());
    OK(CW_CU(cuCtxPushCurrent, (CUcontext)&foreign));
    pthread_t thread;
    void *launched = NULL;
    cr_assert_eq(pthread_create(&thread, NULL, launch_here, launched_exec()), 0);
    pthread_join(thread, &launched);
    cr_assert_not_null(launched);
    close_scene();

    CUcontext popped;
    OK(CW_CU(cuCtxPopCurrent, &popped));
    cr_assert(popped == (CUcontext)&foreign && !current());
}

static void expect_success_of(pid_t child) {
    int status = -1;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert_eq(status, 0);
}

Test(process, a_child_can_use_an_image_that_was_read_before_the_fork) {
    cw_image *image;
    open_planned_scene();
    OK(cw_image_open_file(built("modules/probes.fatbin"), NULL, &image));
    OK(ADD_PROBE("count", .flags = 0));
    cr_assert_eq(counts->calls, 0);
    const pid_t child = fork();
    if (child == 0)
        _exit(cw_context_create(NULL, &ctx) || cw_module_load_images(ctx, &image, 1, NULL, &mod) ||
              cw_launch(PROBE("count", ONE_THREAD), NULL) || !counts->calls);
    expect_success_of(child);
    OK(cw_image_release(image));
}

Test(process, a_child_forked_after_gpu_use_gets_an_error_and_calls_no_driver) {
    cw_exec *exec = launched_exec();
    const size_t calls = counts->calls;
    const pid_t child = fork();
    if (child == 0) {
        const bool told = cw_exec_launch(exec, NULL, NULL) == CW_E_FORKED &&
                          strstr(cw_last_error(), "fork first, or exec in the child");
        close_scene();
        _exit(!told || counts->calls != calls);
    }
    expect_success_of(child);
    run(exec);
}

Test(process, releasing_everything_leaves_nothing_in_the_driver) {
    launched_exec();
    cr_assert(counts->objects > 0 && counts->retains == 1);
    close_scene();
    cr_assert(counts->objects == 0 && counts->retains == 0);
}

/* All that tests/host/host.c prints, and the driver with it. */
static const char *output_of_host(const char *when) {
    return expect_program(
        (const char *const[]){built("tests/host/host"), built("tests/host/plugin.so"), when, NULL},
        0, NULL);
}

#define RAN "names base effects amount\nresult 0\nreleased\n"

Test(process, a_graph_outlives_its_plugin_and_its_module_and_leaks_nothing) {
    cr_assert_eq(setenv("CW_FAKE_AUDIT", "1", 1), 0);
    cr_assert_str_eq(output_of_host("main"), RAN "fake driver: 0 objects are alive\n");
}

Test(process, an_exit_handler_releases_everything_quietly) {
    cr_assert_eq(setenv("CW_FAKE_AUDIT", "1", 1), 0);
    cr_assert_str_eq(output_of_host("before_driver"), RAN "fake driver: 0 objects are alive\n");
}

Test(process, releasing_is_quiet_after_the_driver_has_shut_down) {
    cr_assert_str_eq(output_of_host("after_driver"), RAN);
    cr_assert_str_eq(output_of_host("destructor"), RAN);
}

Test(process, threads_that_share_everything_get_their_values_and_leak_nothing) {
    cr_assert_eq(setenv("CW_FAKE_AUDIT", "1", 1), 0);
    const char *const command[] = {built("tests/driver/stress"), built("modules"), NULL};
    cr_assert_str_eq(expect_program(command, 0, NULL), "fake driver: 0 objects are alive\n");
}
