/* Timed launches. By the fake driver's clock every kernel takes 1 us, so a time counts kernels. */
#include "capturing.h"
#include "exec/exec.h"

static PFN_cuLaunchKernelEx_v11060 launch_kernel;
static size_t bytes_read; /* by the kernels that were launched outside a graph */

static CUresult note_kernel(const CUlaunchConfig *config, CUfunction function, void **arguments,
                            void **extra) {
    bytes_read += (size_t)16 * config->gridDimX * config->blockDimX;
    return launch_kernel(config, function, arguments, extra);
}

static void open_timing(void) {
    use_fake_driver(12040, NULL);
    open_fake_scene();
    launch_kernel = cw_cuda.cuLaunchKernelEx;
    cw_cuda.cuLaunchKernelEx = note_kernel;
}

TestSuite(timing, .init = open_timing, .fini = close_scene);

static double time_of(cw_exec *exec, uint32_t flags) {
    double seconds = -1;
    OK(cw_exec_time(exec, NULL, CW_DESC(time, .flags = flags), &seconds));
    return seconds;
}

Test(timing, the_timestamps_and_emptying_the_cache_are_not_counted) {
    cr_assert_eq(time_of(instantiate(graph), 0), 0);
    const cw_value word = cw_buf(new_buffer(4, 0));
    for (int i = 0; i < 3; i++)
        add_increment(graph, word, cw_i32(1));
    cw_exec *exec = instantiate(graph);
    cr_assert_eq(time_of(exec, 0), 3e-6);
    cr_assert_eq(time_of(instantiate_checked(graph), 0), 3e-6);
    cr_assert_eq(bytes_read, 0);
    cr_assert_eq(time_of(exec, CW_TIME_COLD), 3e-6);

    cw_context_info info = {.struct_size = sizeof info};
    OK(cw_context_get_info(ctx, &info));
    cr_assert(info.l2_size == 8192 && bytes_read == 2 * info.l2_size);
}

Test(timing, timed_and_ordinary_launches_share_inputs_and_keep_a_cugraph_each) {
    cw_buffer *out = new_buffer(4, 0);
    const cw_value number = new_input(graph, "number", cw_i32(0));
    OK(ADD_PROBE("store", CW_ARGS(cw_buf(out), number)));
    cw_exec *exec = instantiate(graph);
    count_builds();
    for (int i = 1; i < 12; i++) {
        OK(cw_exec_set(exec, number, cw_i32(i / 2)));
        OK(cw_buffer_write(out, 0, &(int){-1}, 4));
        if (i % 3)
            cr_assert_eq(time_of(exec, i % 2 ? CW_TIME_COLD : 0), 1e-6);
        else
            run(exec);
        cr_assert_eq(read_int(out, 0), i / 2);
    }
    cr_assert_eq(builds, 1);
}

Test(timing, an_ordinary_launch_has_no_timestamps) {
    add_increment(graph, graph_buffer(4), cw_i32(1));
    cw_exec *exec = instantiate(graph);
    cr_assert_eq(time_of(exec, 0), 1e-6);
    cr_assert_neq(exec->instances[0]->lowering.timestamps, 0);
    run(exec);
    cr_assert_eq(cw_steps_count(&exec->instances[0]->lowering.list), 1);
}

Test(timing, a_refusal_leaves_the_result_alone) {
    OK(ADD_PROBE("store", CW_ARGS(new_input(graph, "word", cw_unset()), cw_i32(1))));
    cw_exec *exec = instantiate(graph);
    double seconds = -1;
    FAILS(cw_exec_time(exec, NULL, NULL, &seconds), CW_E_INVALID, "'word' has no value");
    FAILS(cw_exec_time(exec, NULL, NULL, NULL), CW_E_INVALID, "out_seconds");
    FAILS(cw_exec_time(exec, NULL, CW_DESC(time, .flags = 2), &seconds), CW_E_UNSUPPORTED,
          ".flags");
    cw_stream *stream = new_stream();
    begin_capture(stream);
    FAILS(cw_exec_time(exec, stream, NULL, &seconds), CW_E_UNSUPPORTED, "timed launch");
    CUgraph captured = end_capture(stream);
    cr_assert(count_nodes(captured) == 0 && seconds == -1);
    destroy_captured(captured);
}

Test(timing, the_clock_is_cycles_over_time_and_needs_a_device) {
    double hertz = 0;
    OK(cw_context_measure_clock(ctx, &hertz));
    cr_assert_eq(hertz, 1.5e9);
    cw_context *planned;
    OK(cw_context_create(CW_DESC(context, .plan_for_sm = 90), &planned));
    FAILS(cw_context_measure_clock(planned, &hertz), CW_E_NO_DEVICE, "plan");
    OK(cw_context_release(planned));
}
