/* Living in a process that has CUDA state of its own. */
#include "../support/scene.h"
#include "driver/api.h"

#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(contexts, .init = open_gpu_scene, .fini = close_scene);

static CUcontext current(void) {
    CUcontext context;
    OK(CW_CU(cuCtxGetCurrent, &context));
    return context;
}

/* It becomes current. */
static CUcontext create_foreign_context(void) {
    CUresult (*create)(CUcontext *, unsigned, CUdevice);
    find_driver_function("cuCtxCreate_v2", &create);
    CUcontext context;
    cr_assert_eq(create(&context, 0, 0), CUDA_SUCCESS);
    return context;
}

static cw_exec *storer_of(cw_buffer *out, int value) {
    OK(ADD_PROBE("store", CW_ARGS(cw_buf(out), cw_i32(value))));
    return instantiate(graph);
}

Test(contexts, the_threads_own_context_is_left_as_it_was) {
    cr_assert_null(current());
    CUcontext foreign = create_foreign_context();
    cw_buffer *out = new_buffer(4, 0);
    run(storer_of(out, 3));
    cr_assert_eq(read_int(out, 0), 3);
    FAILS(cw_launch(PROBE("store", ONE_THREAD, CW_ARGS(cw_device(4096, 4), cw_i32(1))), NULL),
          CW_E_INVALID, "cw_device");
    close_scene();
    cr_assert_eq(current(), foreign);
}

static void *launch_here(void *exec) {
    return cw_exec_launch(exec, NULL, NULL) == CW_OK && !current() ? exec : NULL;
}

Test(contexts, one_thread_builds_and_another_launches) {
    cw_buffer *out = new_buffer(4, 0);
    pthread_t thread;
    void *launched = NULL;
    cr_assert_eq(pthread_create(&thread, NULL, launch_here, storer_of(out, 4)), 0);
    pthread_join(thread, &launched);
    cr_assert_not_null(launched);
    cr_assert_eq(read_int(out, 0), 4);
}

Test(contexts, a_context_and_its_streams_can_be_borrowed) {
    cw_stream *stranger = new_stream();
    CUcontext foreign = create_foreign_context();
    CUstream handle;
    OK(CW_CU(cuStreamCreateWithPriority, &handle, CU_STREAM_NON_BLOCKING, 0));
    OK(cw_context_create(CW_DESC(context, .borrow = foreign), &ctx));
    cw_context_info info = {.struct_size = sizeof info};
    OK(cw_context_get_info(ctx, &info));
    cr_assert(info.handle == foreign && info.sm >= 50 && info.memory_size && *info.device_name);

    mod = load_module("probes.ptx");
    graph = new_graph();
    OK(ADD_PROBE("count", .flags = 0));
    cw_exec *exec = instantiate(graph);
    cw_stream *borrowed;
    cw_stream *legacy;
    FAILS(cw_exec_launch(exec, stranger, NULL), CW_E_INVALID, "another cw_context");
    FAILS(cw_stream_borrow(ctx, cw_stream_handle(stranger), &borrowed), CW_E_INVALID,
          "another CUcontext");
    OK(cw_stream_borrow(ctx, handle, &borrowed));
    OK(cw_stream_borrow(ctx, NULL, &legacy));
    cr_assert_eq(cw_stream_handle(borrowed), handle);
    for (int i = 0; i < 20; i++)
        OK(cw_exec_launch(exec, i < 10 ? legacy : borrowed, NULL));
    OK(cw_stream_wait(legacy));
    OK(cw_stream_release(legacy));
    OK(cw_stream_release(borrowed));
    OK(CW_CU(cuStreamDestroy, handle));

    int counter;
    OK(cw_symbol_read(symbol_of(mod, "counter"), &counter, sizeof counter));
    cr_assert_eq(counter, 60);
    OK(cw_context_release(ctx));
}

Test(contexts, waits_on_a_stream_under_capture_are_refused_and_it_is_left_alone) {
    PFN_cuStreamBeginCapture_v10010 begin;
    PFN_cuStreamEndCapture_v10000 end;
    find_driver_function("cuStreamBeginCapture_v2", &begin);
    find_driver_function("cuStreamEndCapture", &end);
    cw_buffer *out = new_buffer(4, 0);
    cw_exec *exec = storer_of(out, 6);
    cw_stream *stream = new_stream();
    CUstream handle = cw_stream_handle(stream);
    OK(cw_exec_launch(exec, stream, NULL));

    CUgraph captured;
    cr_assert_eq(begin(handle, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_SUCCESS);
    FAILS(cw_event_record(new_event(0), stream), CW_E_UNSUPPORTED, "captured");
    FAILS(cw_stream_wait(stream), CW_E_UNSUPPORTED, "captured");
    cr_assert_eq(read_int(out, 0), 6);

    /* Other streams still work, though this is the mode in which CUDA refuses the most. */
    cw_buffer *other = new_buffer(4, 0);
    const cw_value value = new_input(graph, "changing", cw_i32(0));
    OK(ADD(constant, .module = load_module("probes.fatbin"), .symbol = "first", .value = value));
    OK(ADD(copy, .to = cw_buf(other), .from = value));
    cw_exec *brief;
    OK(cw_graph_instantiate(graph, NULL, &brief));
    cw_stream *second = new_stream();
    for (int i = 0; i < 2000; i++) { /* enough to be paced */
        OK(cw_exec_set(brief, value, cw_i32(i / 100)));
        OK(cw_exec_launch(brief, i % 1500 ? NULL : second, i % 7 ? NULL : &(cw_ticket){0}));
    }
    OK(cw_exec_wait(brief, 0));
    OK(cw_exec_release(brief));
    cr_assert_eq(read_int(other, 0), 19);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    OK(CW_CU(cuThreadExchangeStreamCaptureMode, &mode));
    cr_assert_eq(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
    cr_assert_eq(end(handle, &captured), CUDA_SUCCESS);
    OK(CW_CU(cuGraphDestroy, captured));
}

Test(contexts, a_device_that_is_not_there_is_named) {
    cw_context *context;
    FAILS(cw_context_create(CW_DESC(context, .device = 99), &context), CW_E_NO_DEVICE,
          "no device 99");
    FAILS(cw_context_create(CW_DESC(context, .device = 1, .plan_for_sm = 90), &context),
          CW_E_INVALID, "only one");
}

Test(contexts, a_forked_child_gets_an_error_and_can_release) {
    cw_buffer *out = new_buffer(4, 0);
    cw_exec *exec = storer_of(out, 5);
    OK(cw_exec_launch(exec, NULL, NULL));
    const pid_t child = fork();
    if (child == 0) {
        cw_context *context;
        const bool refused = cw_exec_launch(exec, NULL, NULL) == CW_E_FORKED &&
                             cw_context_create(NULL, &context) == CW_E_FORKED &&
                             cw_exec_set(exec, cw_null(), cw_null()) == CW_E_FORKED;
        memset(&cw_cuda, 0, sizeof cw_cuda); /* any call of the driver would now crash */
        close_scene();
        _exit(refused ? 0 : 1);
    }
    int status = -1;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert_eq(status, 0);
    cr_assert_eq(read_int(out, 0), 5);
}

/* The suite `provoked` makes the driver or the device fail on purpose. */
Test(provoked, a_crash_on_the_device_has_its_own_status, .init = open_gpu_scene,
     .fini = close_scene) {
    OK(ADD_PROBE("crash", .flags = 0));
    cw_exec *exec = instantiate(graph);
    OK(cw_exec_launch(exec, NULL, NULL));
    FAILS(cw_exec_wait(exec, 0), CW_E_FAULT, "device code crashed");
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_FAULT, "device code crashed");
}

Test(provoked, too_much_memory_is_refused_and_harms_nothing, .init = open_gpu_scene,
     .fini = close_scene) {
    cw_exec *exec;
    OK(cw_graph_add_buffer(graph, "huge", (size_t)1 << 43, &(cw_value){0}));
    FAILS(cw_graph_instantiate(graph, NULL, &exec), CW_E_NO_MEMORY, "buffer 'huge'",
          "8796093022208 bytes");
    cr_assert_eq(read_int(new_buffer(4, 0), 0), 0);
}
