/* What a profiler hears, on the fake driver. */
#include "../driver/common.h"

#include <dlfcn.h>
#include <stdlib.h>

Test(nvtx, ranges_cover_load_instantiate_and_launch, .fini = close_scene) {
    void *listener = dlopen(built("tests/nvtx/listener.so"), RTLD_NOW);
    if (!listener)
        cr_skip_test("needs the toolkit's NVTX headers");
    cr_assert_eq(setenv("NVTX_INJECTION64_PATH", built("tests/nvtx/listener.so"), 1), 0);
    (void)use_fake_driver(12000, NULL);
    open_fake_scene();
    char *heard = dlsym(listener, "heard");
    *heard = '\0';

    cw_module *module;
    cw_graph *named;
    cw_exec *exec;
    OK(cw_module_load_file(ctx, built("modules/probes.cubin"), CW_DESC(module, .name = "fx"),
                           &module));
    OK(cw_module_release(module));
    FAILS(cw_module_load_memory(ctx, "x", 1, NULL, &module), CW_E_BAD_IMAGE, "");
    OK(cw_graph_create(ctx, CW_DESC(graph, .name = "frame\x1b"), &named));
    OK(cw_graph_instantiate(named, NULL, &exec));
    run(exec);
    OK(cw_launch(PROBE("count", ONE_THREAD), NULL));
    OK(cw_exec_release(exec));
    OK(cw_graph_release(named));
    SAME_TEXT(heard, "cuwright:load fx{}cuwright:load{}cuwright:instantiate frame\\x1b{}"
                     "cuwright:launch frame\\x1b{}cuwright:launch count{}");
}
