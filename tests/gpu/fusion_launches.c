/* Fusion and the other ways to launch: captured, profiled, checked, and by the environment. */
#include "driver/api.h"
#include "fusion.h"

#include <stdlib.h>

/* Computes data = 2 * data + 3 on a ramp. */
static cw_buffer *add_pair_in_place(void) {
    cw_buffer *data = new_ramp(COUNT);
    add_pair(cw_buf(data), graph_buffer(sizeof(float[COUNT])), cw_buf(data), cw_i32(COUNT));
    return data;
}

/* Captures one launch, which must compile nothing. The context stays current. */
static CUgraphExec capture(cw_exec *exec, cw_stream *stream) {
    const unsigned before = compilations;
    CUgraph captured;
    CUgraphExec replayable;
    cw_context_info info = {.struct_size = sizeof info};
    OK(cw_context_get_info(ctx, &info));
    OK(CW_CU(cuCtxPushCurrent, info.handle));
    OK(CW_CU(cuStreamBeginCapture, cw_stream_handle(stream), CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cw_exec_launch(exec, stream, NULL));
    OK(CW_CU(cuStreamEndCapture, cw_stream_handle(stream), &captured));
    OK(CW_CU(cuGraphInstantiateWithFlags, &replayable, captured, 0));
    OK(CW_CU(cuGraphDestroy, captured));
    cr_assert_eq(compilations, before, "a captured launch compiled");
    return replayable;
}

static void replay(CUgraphExec replayable, cw_stream *stream) {
    OK(CW_CU(cuGraphLaunch, replayable, cw_stream_handle(stream)));
    OK(cw_stream_wait(stream));
}

Test(fusion, a_captured_chain_outlives_its_exec_and_a_reload) {
    cw_buffer *data = add_pair_in_place();
    cw_stream *stream = new_stream();
    cw_exec *exec;
    OK(cw_graph_instantiate(graph, CW_DESC(exec, .flags = CW_EXEC_FUSE), &exec));
    FUSES(exec, 2);
    CUgraphExec replayable = capture(exec, stream);
    EXPECT_FLOATS(data, COUNT, ramp(i));
    replay(replayable, stream);
    EXPECT_FLOATS(data, COUNT, 2 * ramp(i) + 3);

    OK(cw_exec_release(exec));
    OK(cw_module_reload(mod, CW_DESC(reload, .path = built("tests/fusion/kernels2.fatbin"))));
    OK(cw_context_wait(ctx));
    replay(replayable, stream);
    EXPECT_FLOATS(data, COUNT, 4 * ramp(i) + 9);
    OK(CW_CU(cuGraphExecDestroy, replayable));
}

Test(fusion, a_replay_writes_the_constants_of_its_capture) {
    cw_buffer *out = new_floats(COUNT);
    cw_stream *stream = new_stream();
    const cw_value gain = new_input(graph, "gain", cw_f32(2));
    OK(ADD(constant, .module = mod, .symbol = "gain", .value = gain));
    ADD_ELEMENTWISE(graph, "apply_constants", cw_i32(COUNT), cw_buf(out), cw_buf(new_ramp(COUNT)));
    cw_exec *exec = instantiate_fused(graph, 0);
    CUgraphExec replayable = capture(exec, stream);
    OK(cw_exec_set(exec, gain, cw_f32(5)));
    for (int round = 0; round < 4; round++) {
        const float wanted = round % 2 ? 5 : 2;
        if (round % 2)
            run_without_compiling(exec);
        else
            replay(replayable, stream);
        EXPECT_FLOATS(out, COUNT, wanted * ramp(i));
        float written;
        OK(cw_symbol_read(symbol_of(mod, "gain"), &written, sizeof written));
        cr_assert_eq(written, wanted, "in round %d, the gain is %g", round, written);
    }
    OK(CW_CU(cuGraphExecDestroy, replayable));
}

Test(fusion, a_captured_loop_of_several_blocks_can_be_replayed) {
    cw_buffer *data = new_ramp(COUNT);
    cw_buffer *passes = new_buffer(sizeof(uint32_t), 0);
    cw_stream *stream = new_stream();
    add_reversing_loop(data, CW_DESC(while, .max_iterations = cw_u32(5), .passes = cw_buf(passes)));
    cw_exec *exec = instantiate_fused(graph, 0);
    FUSES(exec, 3);
    CUgraphExec replayable = capture(exec, stream);
    replay(replayable, stream);
    run_without_compiling(exec);
    replay(replayable, stream);
    cr_assert_eq(read_int(passes, 0), 5);
    EXPECT_FLOATS(data, COUNT, reversed_ramp(i, COUNT, 15));
    OK(CW_CU(cuGraphExecDestroy, replayable));
}

/* The launch must have one span, of a fused kernel. `name` may be NULL. */
static void expect_fused_span(cw_exec *exec, cw_node node, const char *name) {
    cw_profile *profile;
    cw_profile_info info = {.struct_size = sizeof info};
    cw_span_info span = {.struct_size = sizeof span};
    OK(cw_exec_profile(exec, NULL, &profile));
    OK(cw_profile_get_info(profile, &info));
    cr_assert_eq(info.span_count, 1);
    OK(cw_profile_get_span(profile, 0, &span));
    SAME_TEXT(span.kind_name, "fused kernel");
    if (name)
        SAME_TEXT(span.name, name);
    cr_assert_eq(span.node, node);
    cr_assert_geq(span.end, span.start);
    OK(cw_profile_release(profile));
}

Test(fusion, a_profile_has_one_span_for_a_fused_chain) {
    cw_buffer *data = add_pair_in_place();
    cw_exec *exec = instantiate_fused(graph, 0);
    expect_fused_span(exec, 2, "scale + add_scalar");
    run_without_compiling(exec);
    FUSES(exec, 2);
    EXPECT_FLOATS(data, COUNT, 4 * ramp(i) + 9);
}

Test(fusion, a_profile_gives_a_fused_loop_to_its_while_node) {
    cw_buffer *data = new_ramp(COUNT);
    add_reversing_loop(data, CW_DESC(while, .max_iterations = cw_u32(5)));
    expect_fused_span(instantiate_fused(graph, 0), 1, NULL);
    EXPECT_FLOATS(data, COUNT, reversed_ramp(i, COUNT, 5));
}

Test(fusion, a_checked_exec_is_not_fused) {
    cw_buffer *data = add_pair_in_place();
    cw_exec *exec = instantiate_fused(graph, CW_EXEC_CHECKED);
    run(exec);
    FUSES(exec, 0);
    EXPECT_FLOATS(data, COUNT, 2 * ramp(i) + 3);
}

Test(fusion, only_the_flag_or_the_environment_turns_it_on) {
    for (int is_set = 0; is_set < 2; is_set++) {
        close_fusion_scene();
        cr_assert_eq(is_set ? setenv("CW_FUSE", "1", 1) : unsetenv("CW_FUSE"), 0);
        open_fusion_scene();
        cw_buffer *data = add_pair_in_place();
        cw_exec *exec = instantiate(graph);
        run_without_compiling(exec);
        FUSES(exec, is_set ? 2 : 0);
        EXPECT_FLOATS(data, COUNT, 2 * ramp(i) + 3);
    }
}
