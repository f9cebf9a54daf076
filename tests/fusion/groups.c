/* The fused kernels that are not chains: independent nodes, while loops, and constants. */
#include "decisions.h"

TestSuite(groups, .init = open_decisions, .fini = close_scene);

/* ---- Independent nodes ---- */

Test(groups, small_independent_kernels_share_a_launch) {
    ADD_ELEMENTWISE(graph, "stencil", cw_i32(2 * BLOCK), floats(), floats());
    ADD_ELEMENTWISE(graph, "reverse", cw_i32(3 * BLOCK), floats(), floats());
    STEPS("1+2");
    HOLDS(explanations, "2 branches in parallel");
    cr_assert_eq(fused_step.grid[0], 5);
}

Test(groups, independent_launches_of_one_kernel_share_its_code) {
    for (int i = 0; i < 20; i++)
        ADD_ELEMENTWISE(graph, "stencil", ALL, own_floats(COUNT), own_floats(COUNT));
    LACKS(steps_with(0), " ");
    cr_assert_eq(count_in_ptx("st.global"), 1);
}

Test(groups, large_independent_kernels_keep_their_own_launches) {
    enum { LARGE = 1 << 22 };
    for (int i = 0; i < 2; i++)
        ADD_ELEMENTWISE(graph, "stencil", cw_i32(LARGE), own_floats(LARGE), own_floats(LARGE));
    STEPS("1 2");
}

Test(groups, no_step_is_made_to_wait_for_more_than_it_did) {
    const cw_value first = floats();
    ADD_ELEMENTWISE(graph, "stencil", ALL, first, floats());
    ADD_ELEMENTWISE(graph, "stencil", ALL, floats(), floats());
    ADD_ELEMENTWISE(graph, "print_negatives", ALL, floats(), first);
    STEPS("1 2 3");
}

/* ---- While loops ---- */

/* Each of its kernels needs all that the one before wrote. */
static cw_graph *new_body(int32_t count, int kernels) {
    cw_graph *body = new_graph();
    const cw_value data[] = {cw_buf(new_floats((size_t)count)), cw_buf(new_floats((size_t)count))};
    for (int i = 0; i < kernels; i++)
        ADD_ELEMENTWISE(body, "reverse", cw_i32(count), data[i % 2], data[!(i % 2)]);
    return body;
}

static void add_loop(cw_graph *owner, cw_graph *body) {
    OK(ADD_TO(owner, while, .body = body, .max_iterations = cw_u32(5)));
}

static void expect_while_node(const char *reason) {
    (void)steps_with(0);
    LACKS(explanations, "One kernel loops");
    HOLDS(explanations, "is not fused into one kernel, because");
    HOLDS(explanations, reason);
}

Test(groups, a_loop_of_one_block_needs_no_grid_barrier) {
    add_loop(graph, new_body(BLOCK, 2));
    STEPS("1+2+3");
    SAME_TEXT(explanations, "One kernel loops over 2 nodes: 1 block barrier.\n");
    LACKS(fused_ptx, "ld.acquire");
}

Test(groups, a_loop_of_several_blocks_has_grid_barriers) {
    add_loop(graph, new_body(COUNT, 2));
    STEPS("1+2+3");
    SAME_TEXT(explanations, "One kernel loops over 2 nodes: 2 grid barriers.\n");
}

Test(groups, the_blocks_of_a_loop_must_fit_the_device) {
    add_loop(graph, new_body(1 << 20, 2));
    expect_while_node("it has too many blocks");
}

Test(groups, many_grid_barriers_would_be_slower_than_edges) {
    add_loop(graph, new_body(COUNT, 8));
    expect_while_node("too many grid barriers");
}

Test(groups, a_loop_of_several_blocks_cannot_be_in_another_body) {
    cw_graph *outer = new_graph();
    add_loop(outer, new_body(COUNT, 2));
    add_loop(graph, outer);
    expect_while_node("it needs a cooperative launch");
    HOLDS(explanations, "it is not a kernel, a copy or a fill");
}

Test(groups, chains_are_still_fused_in_a_loop_that_is_not) {
    cw_graph *body = new_graph();
    const cw_value data = floats();
    ADD_ELEMENTWISE(body, "scale", ALL, data, data, cw_f32(2));
    ADD_ELEMENTWISE(body, "add_scalar", ALL, data, data, cw_f32(2));
    ADD_ELEMENTWISE(body, "print_negatives", ALL, data, data);
    add_loop(graph, body);
    expect_while_node("node 4 (kernel print_negatives) cannot be fused");
    HOLDS(steps_with(0), " 2+3 ");
    cr_assert_eq(fused_step.conditional, 1);
}

Test(groups, a_loop_with_atomics_is_not_put_in_another) {
    cw_graph *body = new_graph();
    OK(ADD_TO(body, kernel, .module = mod, .kernel = "histogram_grid_stride", .grid = {1},
              .block = {BLOCK}, CW_ARGS(floats(), floats(), ALL)));
    add_loop(graph, body);
    expect_while_node("it has an atomic operation in a loop of its own");

    body = new_graph();
    ADD_ELEMENTWISE(body, "atomic_histogram", ALL, floats(), floats());
    add_loop(graph, body);
    HOLDS(steps_with(0), "3+4");
}

/* ---- Constants ---- */

static void add_constant(const char *name, cw_value value) {
    OK(ADD(constant, .module = mod, .symbol = name, .value = value));
}

Test(groups, only_constants_that_change_become_arguments) {
    add_constant("gain", new_input(graph, "gain", cw_f32(1)));
    add_constant("bias", cw_f32(1));
    ADD_ELEMENTWISE(graph, "apply_constants", ALL, floats(), floats());
    STEPS("2 1+3");
    HOLDS(explanations, "1 constant passed as an argument");
    cr_assert_eq(count_in_ptx("st.global"), 2, "it must also store the constant");
}

Test(groups, a_constant_that_two_steps_read_is_written_ahead_of_them) {
    const cw_value first = floats(), second = floats();
    add_constant("gain", new_input(graph, "gain", cw_f32(1)));
    ADD_ELEMENTWISE(graph, "apply_constants", ALL, first, floats());
    ADD_ELEMENTWISE(graph, "reverse", ALL, second, first);
    ADD_ELEMENTWISE(graph, "apply_constants", ALL, first, second);
    STEPS("1 2 3 4");
}

Test(groups, a_constant_that_is_written_twice_stays_in_its_variable) {
    const cw_value data = floats();
    for (int i = 0; i < 2; i++) {
        add_constant("gain", new_input(graph, i ? "second" : "first", cw_f32(1)));
        ADD_ELEMENTWISE(graph, "apply_constants", ALL, data, data);
    }
    STEPS("1 2 3 4");
}

/* ---- The examples ---- */

Test(groups, the_colour_and_vignette_effects_are_fused) {
    const cw_value pixels = new_input(graph, "pixels", cw_unset());
    const cw_value width = new_input(graph, "width", cw_u32(0));
    const cw_value height = new_input(graph, "height", cw_u32(0));
    for (int i = 0; i < 2; i++) {
        mod = load_module(i ? "../examples/effects/plugins/vignette.fatbin"
                            : "../examples/effects/plugins/grade.fatbin");
        OK(ADD(kernel, .module = mod, .kernel = "apply", .block = {32, 8},
               .threads = {width, height}, CW_ARGS(pixels, width, height)));
    }
    STEPS("1+2");
    HOLDS(explanations, "1 load replaced by a register");
}
