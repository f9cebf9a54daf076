/* What the library must allow for once a host's graph may be replayed, or destroyed, at any time.
 */
#include "../support/members.h"
#include "capturing.h"
#include "driver/api.h"

#include <dlfcn.h>
#include <unistd.h>

static void open_members(void) {
    use_fake_driver(12000, NULL);
    open_fake_scene();
    mod = load_module("members.fatbin");
    OK(CW_CU(cuCtxPushCurrent, ctx->handle));
}

TestSuite(replays, .init = open_members, .fini = close_scene);

static CUgraph capture(cw_exec *exec) {
    cw_stream *stream = new_stream();
    begin_capture(stream);
    OK(cw_exec_launch(exec, stream, NULL));
    return end_capture(stream);
}

Test(replays, a_kernel_with_no_ptx_may_find_the_present_pointer_or_the_captured_one) {
    mod = load_module("members.cubin");
    cw_buffer *present = new_buffer(16, 0);
    const cw_value later = cw_buf(new_buffer(16, 0));
    const transfer settings = {.to.data = (int *)(uintptr_t)cw_buffer_address(present)};
    OK(cw_symbol_write(symbol_of(mod, "settings"), &settings, sizeof settings));
    OK(ADD_PROBE("move_by_constant", .flags = 0));
    OK(ADD(fill, .to = cw_buf(present)));
    OK(ADD(fill, .to = later));
    SAME_TEXT(edges(), "1>2");
    cw_exec *exec = instantiate(graph);
    run(exec);

    cw_graph *writer = new_graph();
    OK(ADD_TO(writer, constant, .module = mod, .symbol = "settings",
              .value = TRANSFER(later, later, cw_u32(0), cw_i32(0))));
    CUgraph captured = capture(instantiate(writer));
    SAME_TEXT(edges(), "1>2 1>3");
    count_builds();
    run(exec);
    cr_assert_eq(builds, 1);
    OK(cw_symbol_write(symbol_of(mod, "settings"), &settings, sizeof settings));
    SAME_TEXT(edges(), "1>2 1>3");
    destroy_captured(captured);
}

Test(replays, memory_that_a_destroyed_graph_held_can_be_borrowed_again) {
    CUdeviceptr address;
    OK(CW_CU(cuMemAlloc, &address, 16));
    const cw_foreign_desc *desc = CW_DESC(foreign, .address = address, .size = 16);
    cw_buffer *buffer;
    OK(cw_buffer_borrow(ctx, desc, &buffer));
    const cw_value frame = new_input(graph, "frame", cw_unset());
    OK(ADD(fill, .to = frame));
    cw_exec *exec = instantiate(graph);
    OK(cw_exec_set(exec, frame, cw_buf(buffer)));
    CUgraph captured = capture(exec);
    OK(cw_exec_set(exec, frame, cw_unset()));
    OK(cw_buffer_release(buffer));
    FAILS(cw_buffer_borrow(ctx, desc, &buffer), CW_E_INVALID, "overlaps");
    destroy_captured(captured);
    for (int i = 0; i < 5000 && cw_buffer_borrow(ctx, desc, &buffer) != CW_OK; i++)
        usleep(1000);
    cr_assert_not_null(buffer, "%s", cw_last_error());
    OK(cw_buffer_release(buffer));
    OK(CW_CU(cuMemFree, address));
}

Test(replays, a_texture_input_with_no_object_gets_a_warning) {
    const cw_value source = new_input(graph, "source", cw_texture_object(0, NULL));
    OK(ADD_PROBE("fetch", CW_ARGS(cw_buf(new_buffer(4, 0)), source)));
    cw_exec *exec = instantiate(graph);
    SAME_TEXT(warnings, "");
    run(exec);
    HOLDS(warnings, "node 1 (kernel fetch) uses input 'source' in .args[1], which has no texture "
                    "or surface object yet");
}

/* Calls a function of another copy of the library. */
#define CALL(library, name, ...)     \
    (((union {                       \
         void *symbol;               \
         __typeof__(name) *function; \
     }){dlsym(library, #name)})      \
         .function(__VA_ARGS__))

Test(replays, the_code_that_a_graph_will_call_outlasts_dlclose) {
    const char *path = built("src/libcuwright.so.1");
    for (int captures = 0; captures < 2; captures++) {
        void *library = dlopen(path, RTLD_NOW);
        cr_assert_not_null(library, "%s", dlerror());
        CUstream handle = cw_stream_handle(new_stream());
        cw_context *context;
        cw_stream *stream;
        cw_graph *empty;
        cw_exec *exec;
        CUgraph captured = NULL;
        OK(CALL(library, cw_context_create, CW_DESC(context, .borrow = ctx->handle), &context));
        OK(CALL(library, cw_stream_borrow, context, handle, &stream));
        OK(CALL(library, cw_graph_create, context, NULL, &empty));
        OK(CALL(library, cw_graph_instantiate, empty, NULL, &exec));
        if (captures) {
            OK(CW_CU(cuStreamBeginCapture, handle, CU_STREAM_CAPTURE_MODE_GLOBAL));
            OK(CALL(library, cw_exec_launch, exec, stream, NULL));
            OK(CW_CU(cuStreamEndCapture, handle, &captured));
        }
        OK(CALL(library, cw_exec_release, exec));
        OK(CALL(library, cw_graph_release, empty));
        OK(CALL(library, cw_stream_release, stream));
        OK(CALL(library, cw_context_release, context));
        cr_assert_eq(dlclose(library), 0);
        cr_assert_eq(dlopen(path, RTLD_NOW | RTLD_NOLOAD) != NULL, captures);
        if (captures)
            destroy_captured(captured);
    }
}
