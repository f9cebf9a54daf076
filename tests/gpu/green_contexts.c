/* A green context has only some of the device's multiprocessors. */
#include "../support/scene.h"
#include "driver/api.h"

#if CUDA_VERSION >= 12050
static CUgreenCtx green;
static uint32_t multiprocessors;

static void open_green_context(void) {
    open_gpu_scene();
    if (cw_cuda.version < 12050)
        cr_skip_test("needs CUDA 12.5");
    PFN_cuDeviceGetDevResource_v12040 get;
    PFN_cuDevSmResourceSplitByCount_v12040 split;
    PFN_cuDevResourceGenerateDesc_v12040 describe;
    PFN_cuGreenCtxCreate_v12040 create;
    find_driver_function("cuDeviceGetDevResource", &get);
    find_driver_function("cuDevSmResourceSplitByCount", &split);
    find_driver_function("cuDevResourceGenerateDesc", &describe);
    find_driver_function("cuGreenCtxCreate", &create);
    CUdevResource whole, part;
    CUdevResourceDesc description;
    cr_assert(!get(ctx->device, &whole, CU_DEV_RESOURCE_TYPE_SM) &&
              !split(&part, &(unsigned){1}, &whole, NULL, 0, 8) &&
              !describe(&description, &part, 1) &&
              !create(&green, description, ctx->device, CU_GREEN_CTX_DEFAULT_STREAM));
    multiprocessors = part.sm.smCount;
}

TestSuite(green_contexts, .init = open_green_context, .fini = close_scene);

static CUstream create_green_stream(void) {
    PFN_cuGreenCtxStreamCreate_v12050 create;
    find_driver_function("cuGreenCtxStreamCreate", &create);
    CUstream stream;
    cr_assert(!create(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    return stream;
}

/* The grid that is too large is never launched, since its graph would not end. */
Test(green_contexts, a_cooperative_grid_must_fit_the_context) {
    PFN_cuCtxFromGreenCtx_v12040 convert;
    find_driver_function("cuCtxFromGreenCtx", &convert);
    CUcontext handle;
    cr_assert(!convert(&handle, green));
    OK(cw_context_create(CW_DESC(context, .borrow = handle), &ctx));
    mod = load_module("probes.fatbin");
    cw_buffer *out = new_buffer(8, 0);
    cw_stream *stream;
    OK(cw_stream_borrow(ctx, create_green_stream(), &stream));

    for (uint32_t each = 1; each <= 3; each += 2) { /* no multiprocessor has room for three */
        graph = new_graph();
        OK(ADD(kernel, .module = mod, .kernel = "meet", .grid = {each * multiprocessors},
               .block = {1024}, .flags = CW_KERNEL_COOPERATIVE,
               CW_ARGS(word_of(out, 0), word_of(out, 1))));
        cw_exec *exec;
        if (each == 1)
            OK(cw_exec_launch(instantiate(graph), stream, NULL));
        else
            FAILS(cw_graph_instantiate(graph, NULL, &exec), CW_E_LIMIT, "the context's");
    }
    cr_assert_eq(read_int(out, 1), (int)multiprocessors);
    OK(cw_stream_release(stream));
    OK(cw_context_release(ctx));
}

/* A graph would ignore the stream's part of the device, and run on all of it. */
Test(green_contexts, its_stream_is_refused_in_the_primary_context) {
    cw_stream *stream;
    FAILS(cw_stream_borrow(ctx, create_green_stream(), &stream), CW_E_INVALID, "cuCtxFromGreenCtx");
}
#endif
