/* When code is compiled, and what may wait for that. */
#include "common.h"
#include "driver/api.h"

#include <unistd.h>

static void open_driver(void) {
    (void)use_fake_driver(12090, NULL);
    open_fake_scene();
}

TestSuite(compiling, .init = open_driver, .fini = close_scene);

static CUresult refuse(void) {
    return CUDA_ERROR_JIT_COMPILER_NOT_FOUND;
}

#define REFUSE(name) (cw_cuda.name = (__typeof__(cw_cuda.name))(void (*)(void))refuse)

Test(compiling, is_not_left_to_an_exec) {
    REFUSE(cuLinkAddData);
    REFUSE(cuLibraryLoadData);
    REFUSE(cuModuleLoadDataEx);
    cw_buffer *out = new_buffer(4, 0);
    OK(ADD(fill, .to = cw_buf(out), .enabled = new_input(graph, "on", cw_i32(1))));
    OK(ADD(copy, .to = cw_buf(out), .from = cw_i32(6)));
    run(instantiate_checked(graph));
    cr_assert_eq(read_int(out, 0), 6);
}

/* cuModuleLoad would stop all other threads' launches while it compiled. */
Test(compiling, is_not_left_to_the_module_loader) {
    static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n.const .u32 k;\n";
    REFUSE(cuModuleLoadDataEx);
    cw_module *module;
    OK(cw_module_load_memory(ctx, ptx, sizeof ptx, NULL, &module));
    OK(cw_module_release(module));
}

Test(compiling, may_be_impossible_in_a_context_that_runs_cubins) {
    REFUSE(cuLibraryLoadData);
    open_fake_scene();
    OK(ADD(copy, .to = cw_buf(new_buffer(4, 0)), .from = cw_i32(6)));
    run(instantiate(graph));
    cw_exec *exec;
    cw_status status = cw_graph_instantiate(graph, CW_DESC(exec, .flags = CW_EXEC_CHECKED), &exec);
    if (status == CW_OK)
        status = cw_exec_launch(exec, NULL, NULL);
    FAILS(status, CW_E_NO_TARGET, "compiling cuwright's own kernels");
    OK(cw_exec_release(exec));
}

static void *reload(void *status) {
    *(cw_status *)status = cw_module_reload(mod, NULL);
    return NULL;
}

static void *launch_while_a_reload_waits(void *exec) {
    for (int i = 0; i < 20; i++) {
        run(exec);
        (void)usleep(1000);
    }
    return NULL;
}

/* This thread stands for one that analyses a large kernel, which it does under the code lock. */
Test(compiling, a_reload_that_has_to_wait_lets_launches_pass, .timeout = 60) {
    OK(ADD(copy, .to = cw_buf(new_buffer(4, 0)), .from = cw_i32(6)));
    cw_exec *exec = instantiate(graph);
    pthread_t reloader;
    pthread_t launcher;
    cw_status status = CW_E_INVALID;
    {
        CW_LOCK_SHARED(&ctx->code_lock);
        cr_assert_eq(pthread_create(&reloader, NULL, reload, &status), 0);
        cr_assert_eq(pthread_create(&launcher, NULL, launch_while_a_reload_waits, exec), 0);
        cr_assert_eq(pthread_join(launcher, NULL), 0);
    }
    cr_assert_eq(pthread_join(reloader, NULL), 0);
    OK(status);
}
