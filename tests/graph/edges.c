/* The edges that follow from what nodes declare. inference.c has those that follow from PTX. */
#include "../support/scene.h"

#include <stdio.h>
#include <string.h>

TestSuite(edges, .init = open_cubin_scene, .fini = close_scene);

#define PURE .flags = CW_KERNEL_NO_GLOBALS

static size_t edge_count(void) {
    size_t count;
    OK(cw_graph_get_edges(graph, NULL, NULL, &count));
    return count;
}

static void add(cw_value out, cw_value in) {
    OK(ADD_PROBE("add", PURE, CW_ARGS(cw_out(out), cw_in(in), cw_i32(1), cw_u32(1))));
}

Test(edges, readers_run_side_by_side_between_writers) {
    const cw_value a = graph_buffer(4);
    OK(ADD(fill, .to = a));
    add(graph_buffer(4), a);
    add(graph_buffer(4), a);
    OK(ADD(fill, .to = a));
    cr_assert_str_eq(edges(), "1>2 1>3 2>4 3>4");
}

Test(edges, slices_conflict_only_where_they_overlap) {
    const cw_value a = graph_buffer(100);
    OK(ADD(fill, .to = cw_slice(a, 0, 50)));
    OK(ADD(fill, .to = cw_slice(a, 50, 50)));
    OK(ADD(fill, .to = cw_slice(cw_slice(a, 40, 20), 9, 1)));
    OK(ADD(fill, .to = cw_slice(a, 60, 0)));
    cr_assert_str_eq(edges(), "1>3");
}

Test(edges, one_address_is_one_memory_however_it_is_given) {
    cw_buffer *buffer = new_buffer(8, 0);
    OK(ADD(fill, .to = cw_buf(buffer)));
    OK(ADD(fill, .to = cw_device(cw_buffer_address(buffer) + 4, 4)));
    OK(ADD(fill, .to = new_input(graph, "same", cw_buf(buffer))));
    cr_assert_str_eq(edges(), "1>2 2>3");
}

Test(edges, a_kernel_reads_every_constant_of_its_own_unit) {
    OK(ADD(constant, .module = mod, .symbol = "first", .value = cw_i32(1)));
    OK(ADD(constant, .module = mod, .symbol = "middle", .value = cw_i32(1)));
    OK(ADD(constant, .module = load_module("probes.ptx"), .symbol = "first", .value = cw_i32(1)));
    add(graph_buffer(4), cw_null());
    OK(ADD(constant, .module = mod, .symbol = "last", .value = cw_i32(1)));
    cr_assert_str_eq(edges(), "1>4 2>4 4>5");
}

Test(edges, kernels_share_device_variables_unless_they_say_not) {
    OK(ADD_PROBE("count", .flags = 0));
    OK(ADD_PROBE("count", PURE));
    OK(ADD_PROBE("count", .flags = 0));
    OK(ADD_PROBE("count", PURE, CW_USES(cw_in(cw_var(symbol_of(mod, "counter"))))));
    cr_assert_str_eq(edges(), "1>3 3>4");
}

Test(edges, memory_behind_a_constant_is_used_unless_uses_says_otherwise) {
    const cw_value a = graph_buffer(4);
    OK(ADD(fill, .to = a));
    OK(ADD(constant, .module = mod, .symbol = "target", .value = a));
    OK(ADD_PROBE("store_through_constant", PURE, CW_ARGS(cw_i32(1))));
    OK(ADD_PROBE("count", PURE, CW_USES(cw_null())));
    OK(ADD(copy, .to = graph_buffer(4), .from = a));
    cr_assert_str_eq(edges(), "1>3 2>3 2>4 3>5");
}

Test(edges, a_pointer_stored_later_is_there_in_the_next_launch) {
    const cw_value a = graph_buffer(4);
    OK(ADD_PROBE("store_through_constant", PURE, CW_ARGS(cw_i32(1))));
    OK(ADD(constant, .module = mod, .symbol = "target", .value = a));
    OK(ADD(fill, .to = a));
    cr_assert_str_eq(edges(), "1>2 1>3");
}

Test(edges, a_pointer_from_an_earlier_launch_may_be_to_what_an_input_was) {
    const cw_value back = new_input(graph, "back", graph_buffer(4));
    const cw_value front = new_input(graph, "front", graph_buffer(4));
    OK(ADD(fill, .to = back));
    OK(ADD_PROBE("store_through_constant", PURE, CW_ARGS(cw_i32(1))));
    OK(ADD(constant, .module = mod, .symbol = "target", .value = front));
    OK(ADD(fill, .to = back));
    OK(ADD_PROBE("store_through_constant", PURE, CW_ARGS(cw_i32(1))));
    SAME_TEXT(edges(), "1>2 2>3 2>4 3>5");
}

Test(edges, access_is_stated_where_an_input_is_used) {
    const cw_value memory = new_input(graph, "memory", cw_in(graph_buffer(4)));
    OK(ADD_PROBE("store", PURE, CW_ARGS(memory, cw_i32(1))));
    OK(ADD_PROBE("store", PURE, CW_ARGS(memory, cw_i32(2))));
    cr_assert_str_eq(edges(), "1>2");
}

Test(edges, a_host_node_with_no_uses_is_ordered_against_everything) {
    int word;
    OK(ADD(fill, .to = graph_buffer(4)));
    OK(ADD_PROBE("count", PURE));
    OK(ADD(host, .callback = do_nothing));
    OK(ADD(host, .callback = do_nothing, CW_USES(cw_host(&word, sizeof word))));
    OK(ADD(fill, .to = graph_buffer(4)));
    cr_assert_str_eq(edges(), "1>3 2>3 3>4 3>5");
}

Test(edges, after_adds_an_edge_unless_it_is_implied) {
    cw_node first;
    cw_node second;
    OK(cw_graph_add_fill(graph, CW_DESC(fill, .to = graph_buffer(4)), &first));
    OK(cw_graph_add_fill(graph, CW_DESC(fill, .to = graph_buffer(4), CW_AFTER(first, first)),
                         &second));
    OK(ADD(fill, .to = graph_buffer(4), CW_AFTER(first, second)));
    cr_assert_str_eq(edges(), "1>2 2>3");
}

Test(edges, too_little_room_is_refused) {
    OK(ADD_PROBE("count", .flags = 0));
    OK(ADD_PROBE("count", .flags = 0));
    cw_node node;
    size_t count = 0;
    FAILS(cw_graph_get_edges(graph, &node, &node, &count), CW_E_INVALID, "1 edges", "room for 0");
    cr_assert_eq(count, 1);
    FAILS(cw_graph_get_edges(graph, &node, NULL, &count), CW_E_INVALID, "both");
}

enum { MANY = 20000 };

static void add_three_constants(void) {
    OK(ADD(constant, .module = mod, .symbol = "first", .value = cw_i32(1)));
    OK(ADD(constant, .module = mod, .symbol = "middle", .value = cw_i32(1)));
    OK(ADD(constant, .module = mod, .symbol = "last", .value = cw_i32(1)));
}

Test(edges, long_interleaved_branches_have_no_redundant_edge) {
    enum { BRANCHES = 16 };
    add_three_constants();
    const cw_value a = graph_buffer(BRANCHES);
    for (size_t i = 0; i < MANY; i++)
        add(cw_slice(a, i % BRANCHES, 1), cw_null());
    OK(ADD(constant, .module = mod, .symbol = "first", .value = cw_i32(2)));
    cr_assert_eq(edge_count(), 3 * BRANCHES + (MANY - BRANCHES) + BRANCHES);
}

Test(edges, a_long_run_of_diamonds_has_no_redundant_edge) {
    add_three_constants();
    const cw_value state = graph_buffer(4);
    const cw_value sides = graph_buffer(8);
    add(state, cw_null());
    for (size_t i = 0; i < MANY; i++) {
        add(cw_slice(sides, 0, 4), state);
        add(cw_slice(sides, 4, 4), state);
        add(state, sides);
    }
    cr_assert_eq(edge_count(), 3 + 4 * MANY);
}

Test(edges, wide_forks_through_two_modules_have_no_redundant_edge) {
    enum { ROUNDS = 300, BRANCHES = 16 };
    cw_module *const modules[] = {mod, load_module("probes.cubin")};
    const cw_value state = graph_buffer(4);
    const cw_value sides = graph_buffer(BRANCHES);
    const cw_value moved = graph_buffer(BRANCHES);
    for (size_t m = 0; m < 2; m++) {
        mod = modules[m];
        add_three_constants();
        add(state, cw_null());
    }
    for (size_t round = 0; round < ROUNDS; round++) {
        mod = modules[0];
        for (size_t i = 0; i < BRANCHES; i++)
            add(cw_slice(sides, i, 1), state);
        for (size_t i = 0; i < BRANCHES; i++)
            OK(ADD(copy, .to = cw_slice(moved, i, 1), .from = cw_slice(sides, i, 1)));
        mod = modules[1];
        for (size_t i = 0; i < BRANCHES; i++)
            add(cw_slice(sides, i, 1), cw_slice(moved, i, 1));
        add(state, sides);
    }
    cr_assert_eq(edge_count(), 7 + ROUNDS * 4 * BRANCHES);
}

Test(edges, many_slices_fan_out_and_in) {
    const cw_value a = graph_buffer(MANY);
    OK(ADD(fill, .to = a));
    for (size_t i = 0; i < MANY; i++)
        OK(ADD(fill, .to = cw_slice(a, i * 7919 % MANY, 1)));
    OK(ADD(copy, .to = graph_buffer(MANY), .from = a));
    OK(ADD(fill, .to = a));
    cr_assert_eq(edge_count(), 2 * MANY + 1);
}
