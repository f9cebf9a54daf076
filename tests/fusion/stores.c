/* Which stores a fused kernel drops. */
#include "decisions.h"

TestSuite(stores, .init = open_decisions, .fini = close_scene);

static void expect_stores(const char *steps, size_t count) {
    STEPS(steps);
    cr_assert_eq(count_in_ptx("st.global"), count, "%s%s", explanations, fused_ptx);
}

static void add_switchable(cw_kernel_desc *desc) {
    desc->enabled = new_input(graph, "on", cw_u8(1));
    OK(cw_graph_add_kernel(graph, desc, NULL));
}

Test(stores, to_the_callers_memory_are_kept) {
    add_pair(floats(), floats(), floats(), ALL);
    expect_stores("1+2", 2);
    cr_assert_eq(count_in_ptx("ld.global"), 1);
}

Test(stores, that_are_overwritten_are_dropped) {
    const cw_value data = floats();
    add_pair(data, data, floats(), ALL);
    expect_stores("1+2", 1);
    HOLDS(explanations, "1 load replaced by a register, 1 store removed");
}

Test(stores, that_are_only_partly_overwritten_are_kept) {
    const cw_value data = floats();
    ADD_ELEMENTWISE(graph, "scale", ALL, data, floats(), cw_f32(2));
    ADD_ELEMENTWISE(graph, "add_scalar", cw_i32(COUNT - 1), data, data, cw_f32(3));
    expect_stores("1+2", 2);
}

Test(stores, that_a_node_with_a_switch_overwrites_are_kept) {
    const cw_value data = floats();
    ADD_ELEMENTWISE(graph, "scale", ALL, data, floats(), cw_f32(2));
    add_switchable(ELEMENTWISE("add_scalar", ALL, data, data, cw_f32(3)));
    expect_stores("1+2", 2);
}

/* ---- The graph's own memory ---- */

Test(stores, to_scratch_memory_are_dropped) {
    add_pair(floats(), own_floats(COUNT), floats(), ALL);
    expect_stores("1+2", 1);
}

Test(stores, to_scratch_memory_are_dropped_if_one_input_is_both_counts) {
    add_pair(floats(), own_floats(COUNT), floats(), new_input(graph, "count", ALL));
    expect_stores("1+2", 1);
}

/* A later launch could read more than it writes, and see this one's values. */
Test(stores, are_kept_if_the_counts_are_different_inputs) {
    const cw_value middle = own_floats(COUNT);
    const cw_value counts[] = {new_input(graph, "first", ALL), new_input(graph, "second", ALL)};
    ADD_ELEMENTWISE(graph, "scale", counts[0], middle, floats(), cw_f32(2));
    ADD_ELEMENTWISE(graph, "add_scalar", counts[1], floats(), middle, cw_f32(3));
    expect_stores("1+2", 2);
}

Test(stores, are_kept_if_the_writer_has_a_switch) {
    const cw_value middle = own_floats(COUNT);
    add_switchable(ELEMENTWISE("scale", ALL, middle, floats(), cw_f32(2)));
    ADD_ELEMENTWISE(graph, "add_scalar", ALL, floats(), middle, cw_f32(3));
    expect_stores("1+2", 2);
}

Test(stores, are_kept_if_the_next_launch_reads_them) {
    const cw_value total = own_floats(COUNT);
    ADD_ELEMENTWISE(graph, "add", ALL, total, total, floats());
    ADD_ELEMENTWISE(graph, "scale", ALL, floats(), total, cw_f32(2));
    expect_stores("1+2", 2);
}

Test(stores, are_kept_if_another_step_reads_them) {
    const cw_value middle = own_floats(COUNT);
    add_pair(floats(), middle, floats(), ALL);
    ADD_ELEMENTWISE(graph, "stencil", ALL, floats(), middle);
    expect_stores("1+2 3", 2);
}

Test(stores, are_kept_if_an_input_starts_with_their_address) {
    const cw_value middle = own_floats(COUNT), view = new_input(graph, "view", middle);
    add_pair(floats(), middle, floats(), ALL);
    ADD_ELEMENTWISE(graph, "stencil", ALL, floats(), view);
    expect_stores("1+2 3", 2);
}
