/* When the owner of a borrowed buffer's memory gets it back. */
#include "capturing.h"

#include "driver/api.h"

static cw_driver real;
static CUdeviceptr address;
static cw_buffer *borrowed;
static unsigned destroyed;

/* The fake driver runs work at once, so these stand for whether a real one could still be busy. */
static unsigned launches, launches_finished;
static CUevent latest_event;
static unsigned launches_before_event;

static CUresult launch_kernel(const CUlaunchConfig *config, CUfunction function, void **arguments,
                              void **extra) {
    launches++;
    return real.cuLaunchKernelEx(config, function, arguments, extra);
}

static CUresult launch_graph(CUgraphExec exec, CUstream stream) {
    launches++;
    return real.cuGraphLaunch(exec, stream);
}

static CUresult record_event(CUevent event, CUstream stream) {
    latest_event = event;
    launches_before_event = launches;
    return real.cuEventRecord(event, stream);
}

static CUresult wait_for_event(CUevent event) {
    if (event == latest_event)
        launches_finished = launches_before_event;
    return real.cuEventSynchronize(event);
}

static CUresult never_ready(CUevent event) {
    (void)event;
    return CUDA_ERROR_NOT_READY;
}

/* As an owner would, it frees the memory. It also shows that it may call the library. */
static void give_back(void *user) {
    cr_assert_eq(user, &address);
    cr_assert_eq(launches_finished, launches, "a launch may still be running");
    destroyed++;
    OK(CW_CU(cuMemFree, address));
    OK(cw_module_reload(mod, NULL));
}

static cw_status borrow(cw_buffer **out) {
    return cw_buffer_borrow(ctx,
                            CW_DESC(foreign, .address = address, .size = sizeof(int),
                                    .destroy = give_back, .user = &address),
                            out);
}

static void open_foreign(void) {
    use_fake_driver(CUDA_VERSION, NULL);
    open_fake_scene();
    real = cw_cuda;
    cw_cuda.cuLaunchKernelEx = launch_kernel;
    cw_cuda.cuGraphLaunch = launch_graph;
    cw_cuda.cuEventRecord = record_event;
    cw_cuda.cuEventSynchronize = wait_for_event;
    cw_cuda.cuEventQuery = never_ready;
    OK(CW_CU(cuMemAlloc, &address, sizeof(int)));
    OK(borrow(&borrowed));
}

static void close_foreign(void) {
    close_scene();
    cr_assert_eq(destroyed, 1);
}

TestSuite(foreign, .init = open_foreign, .fini = close_foreign);

static void launch_store(cw_value to, cw_stream *stream) {
    OK(cw_launch(PROBE("store", ONE_THREAD, CW_ARGS(to, cw_i32(5))), stream));
}

static void expect_release_to_destroy(void) {
    cr_assert_eq(destroyed, 0);
    OK(cw_buffer_release(borrowed));
    cr_assert_eq(destroyed, 1);
}

Test(foreign, goes_back_after_a_launch_that_names_it) {
    launch_store(cw_buf(borrowed), new_stream());
    cr_assert_lt(launches_finished, launches);
    expect_release_to_destroy();
}

Test(foreign, goes_back_after_a_launch_that_has_only_its_address) {
    launch_store(cw_bytes(&address, sizeof address), new_stream());
    expect_release_to_destroy();
}

Test(foreign, goes_back_once_though_borrowing_it_again_is_refused) {
    FAILS(borrow(&(cw_buffer *){NULL}), CW_E_INVALID, "overlaps");
    expect_release_to_destroy();
}

Test(foreign, stays_while_it_is_the_value_of_an_input) {
    const cw_value to = new_input(graph, "to", cw_unset());
    OK(ADD_PROBE("store", CW_ARGS(to, cw_i32(5))));
    cw_exec *exec = instantiate(graph);
    OK(cw_exec_set(exec, to, cw_buf(borrowed)));
    OK(cw_buffer_release(borrowed));
    OK(cw_exec_launch(exec, NULL, NULL));
    cr_assert_eq(destroyed, 0);
    OK(cw_exec_set(exec, to, cw_null()));
    cr_assert_eq(destroyed, 1);
}

static void expect_to_keep(CUgraph captured) {
    OK(cw_buffer_release(borrowed));
    OK(cw_context_wait(ctx));
    replay(captured);
    launches_finished = launches; /* the host waits for its own replays */
    destroy_captured(captured);
    cr_assert_eq(destroyed, 0);
    OK(cw_context_wait(ctx));
    cr_assert_eq(destroyed, 1);
}

static CUgraph capture_store(cw_value to) {
    cw_stream *stream = new_stream();
    begin_capture(stream);
    launch_store(to, stream);
    return end_capture(stream);
}

Test(foreign, stays_until_a_call_after_the_end_of_a_cugraph_that_names_it) {
    expect_to_keep(capture_store(cw_buf(borrowed)));
}

Test(foreign, likewise_if_the_cugraph_has_only_its_address) {
    expect_to_keep(capture_store(cw_bytes(&address, sizeof address)));
}

Test(foreign, likewise_if_its_address_is_in_a_constant_that_a_kernel_follows) {
    OK(cw_symbol_write(symbol_of(mod, "target"), &address, sizeof address));
    cw_stream *stream = new_stream();
    begin_capture(stream);
    OK(cw_launch(PROBE("store_through_constant", ONE_THREAD, CW_ARGS(cw_i32(5))), stream));
    expect_to_keep(end_capture(stream));
}

Test(foreign, likewise_if_the_cugraph_only_stores_its_address) {
    const cw_value to = new_input(graph, "to", cw_unset());
    OK(ADD(constant, .module = mod, .symbol = "target", .value = to));
    cw_exec *exec = instantiate(graph);
    cw_stream *stream = new_stream();
    OK(cw_exec_set(exec, to, cw_buf(borrowed)));
    begin_capture(stream);
    OK(cw_exec_launch(exec, stream, NULL));
    OK(cw_exec_set(exec, to, cw_null()));
    expect_to_keep(end_capture(stream));
}
