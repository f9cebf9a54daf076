/* The limits of the stack, the heap and printf. A second cw_context raises them, and shares its
 * CUcontext with the scene's. */
#include "../support/scene.h"
#include "driver/api.h"

enum { DEPTH = 100 };

static cw_buffer *out;

static void open_limits(void) {
    open_gpu_scene();
    mod = load_module("context_limits.fatbin");
    out = new_buffer(4, 0);
}

TestSuite(context_limits, .init = open_limits, .fini = close_scene);

static cw_status ask_for(const cw_context_desc *desc) {
    cw_context *other;
    const cw_status status = cw_context_create(desc, &other);
    if (status == CW_OK)
        OK(cw_context_release(other));
    return status;
}

#define ASK_FOR(...) ask_for(CW_DESC(context, __VA_ARGS__))

Test(context_limits, a_larger_stack_allows_deep_recursion_and_is_never_lowered) {
    OK(ASK_FOR(.stack_bytes = (size_t)DEPTH * 128));
    OK(ASK_FOR(.stack_bytes = 16));
    OK(ADD_PROBE("descend", CW_ARGS(cw_buf(out), cw_u32(DEPTH))));
    run(instantiate(graph));
    cr_assert_eq(read_int(out, 0), DEPTH);
}

Test(context_limits, a_larger_heap_and_printf_buffer) {
    OK(ASK_FOR(.heap_bytes = 64 << 20, .printf_bytes = 32 << 20));
    OK(cw_launch(PROBE("try_malloc", ONE_THREAD, CW_ARGS(cw_buf(out), cw_u64(32 << 20))), NULL));
    cr_assert_eq(read_int(out, 0), 1);
    size_t size;
    OK(CW_CU(cuCtxPushCurrent, ctx->handle));
    OK(CW_CU(cuCtxGetLimit, &size, CU_LIMIT_PRINTF_FIFO_SIZE));
    cr_assert_geq(size, 32 << 20);
    OK(ASK_FOR(.heap_bytes = 64 << 20));
}

Test(provoked, limits_that_cuda_refuses_are_named, .init = open_limits, .fini = close_scene) {
    OK(cw_launch(PROBE("try_malloc", ONE_THREAD, CW_ARGS(cw_buf(out), cw_u64(32 << 20))), NULL));
    cr_assert_eq(read_int(out, 0), 0);
    FAILS(ASK_FOR(.heap_bytes = 64 << 20), CW_E_LIMIT, ".heap_bytes", "after a kernel");
    FAILS(ASK_FOR(.stack_bytes = 1 << 20), CW_E_LIMIT, ".stack_bytes", "too large");
}

Test(provoked, recursion_past_the_stack_gets_a_hint, .init = open_limits, .fini = close_scene) {
    OK(ADD_PROBE("descend", CW_ARGS(cw_buf(out), cw_u32(DEPTH))));
    cw_exec *exec = instantiate(graph);
    OK(cw_exec_launch(exec, NULL, NULL));
    FAILS(cw_exec_wait(exec, 0), CW_E_FAULT, "Kernel descend is recursive", ".stack_bytes");
}

Test(provoked, a_checked_launch_hints_at_the_stack, .init = open_limits, .fini = close_scene) {
    OK(ADD_PROBE("descend", CW_ARGS(cw_buf(out), cw_u32(DEPTH))));
    FAILS(cw_exec_launch(instantiate_checked(graph), NULL, NULL), CW_E_FAULT,
          "node 1 (kernel descend)", ".stack_bytes");
}

Test(provoked, a_checked_launch_blames_no_stack_for_another_kernel, .init = open_limits,
     .fini = close_scene) {
    OK(ADD_PROBE("descend", CW_ARGS(cw_buf(out), cw_u32(1))));
    OK(ADD_PROBE("store_at", CW_ARGS(cw_u64(1 << 20))));
    FAILS(cw_exec_launch(instantiate_checked(graph), NULL, NULL), CW_E_FAULT,
          "node 2 (kernel store_at)");
    LACKS(cw_last_error(), "stack");
}
