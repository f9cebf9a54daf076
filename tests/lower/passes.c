/* The passes for transfers, constants, the driver's faults and instrumentation. */
#include "common.h"

TestSuite(lower_passes, .init = open_lowering, .fini = close_lowering);

#define CONSTANT(owner, name, number) \
    OK(ADD_TO(owner, constant, .module = mod, .symbol = (name), .value = cw_i32(number)))

Test(lower_passes, small_copies_are_kernels_and_large_ones_are_not) {
    OK(ADD(copy, .to = AT(0x1000, 24), .from = AT(0x2004, 24)));
    OK(ADD(copy, .to = AT(0x1000000, 1 << 20), .from = AT(0x2000000, 1 << 20)));
    SAME_TEXT(listing(), "1: node 1: kernel built-in copy_fill <<<(1,1,1), (256,1,1), 0>>> "
                         "(0x1000, 0x18, 0x2004, 0x18, 0x0, 0x4, 0x6, 0x1, 0x0)\n"
                         "2: node 2: copy 1048576 bytes to 0x1000000 from 0x2000000\n");
}

static bool no_kernel(cw_context *context) {
    (void)context;
    return false;
}

Test(lower_passes, copies_need_no_kernel_where_the_driver_cannot_compile_one) {
    options.device = &(cw_device_queries){.has_copy_kernel = no_kernel};
    OK(ADD(copy, .to = AT(0x1000, 4), .from = cw_i32(6)));
    OK(ADD(copy, .to = cw_null(), .from = cw_null()));
    SAME_TEXT(listing(), "1: node 1: upload 4 bytes (0x6)\n"
                         "2: node 1: copy 4 bytes to 0x1000 from upload\n"
                         "3: node 2: disabled empty\n");
}

Test(lower_passes, only_host_steps_touch_pageable_memory) {
    static int first, second;
    OK(ADD(copy, .to = AT(0x1000, 4), .from = cw_host(&first, 4)));
    OK(ADD(copy, .to = cw_host(&second, 4), .from = AT(0x1000, 4)));
    OK(ADD(copy, .to = cw_host(&first, 4), .from = cw_host(&second, 4)));
    OK(ADD(fill, .to = cw_host(&first, 4)));
    SAME_TEXT(outline(), "1: node 1: staging\n"
                         "2: node 1: host copy\n"
                         "3: node 1: copy after 2\n"
                         "4: node 2: staging\n"
                         "5: node 2: copy after 3\n"
                         "6: node 2: host copy after 5\n"
                         "7: node 3: host copy after 6\n"
                         "8: node 4: host fill after 7\n");
    HOLDS(listing(), "3: node 1: copy 4 bytes to 0x1000 from staging");
}

Test(lower_passes, a_fill_that_may_be_disabled_or_has_eight_bytes_is_no_memset) {
    OK(ADD(fill, .to = AT(0x1000, 64), .value = cw_u16(0x102)));
    OK(ADD(fill, .to = AT(0x2000, 64), .value = cw_u16(0x102),
           .enabled = new_input(graph, "on", cw_u8(1))));
    OK(ADD(fill, .to = AT(0x3000, 64), .value = cw_u64(5)));
    SAME_TEXT(listing(), "1: node 1: memset 64 bytes to 0x1000 with 0x102\n"
                         "2: node 2: kernel built-in copy_fill <<<(1,1,1), (256,1,1), 0>>> "
                         "(0x2000, 0x40, 0x0, 0x0, 0x102010201020102, 0x8, 0x8, 0x1, 0x0)\n"
                         "3: node 3: kernel built-in copy_fill <<<(1,1,1), (256,1,1), 0>>> "
                         "(0x3000, 0x40, 0x0, 0x0, 0x5, 0x8, 0x8, 0x1, 0x0)\n");
}

Test(lower_passes, a_large_odd_fill_moves_vectors_and_narrow_rows_share_blocks) {
    const cw_value on = new_input(graph, "on", cw_u8(1));
    OK(ADD(fill, .to = AT(0x1000001, 0x100021), .enabled = on));
    OK(ADD(fill, .to = AT(0x2000000, 16000), .width = cw_u32(3), .height = cw_u32(1000),
           .pitch = cw_u32(16), .enabled = on));
    SAME_TEXT(listing(), "1: node 1: kernel built-in copy_fill <<<(257,1,1), (256,1,1), 0>>> "
                         "(0x1000001, 0x100021, 0x0, 0x0, 0x0, 0x1, 0x100021, 0x1, 0x10000)\n"
                         "2: node 2: kernel built-in copy_fill <<<(1,16,1), (4,64,1), 0>>> "
                         "(0x2000000, 0x10, 0x0, 0x0, 0x0, 0x1, 0x3, 0x3e8, 0x0)\n");
}

Test(lower_passes, no_kernel_stores_to_constant_memory) {
    const cw_value first = cw_var(symbol_of(mod, "first"));
    OK(ADD(copy, .to = first, .from = AT(0x1000, 4)));
    OK(ADD(fill, .to = first, .enabled = new_input(graph, "on", cw_u8(1))));
    SAME_TEXT(outline(), "1: node 1: copy\n"
                         "2: node 2: staging\n"
                         "3: node 2: kernel built-in copy_fill after 1\n"
                         "4: node 2: copy after 3\n");
    HOLDS(listing(), "0>>> (staging, ");
}

Test(lower_passes, only_constants_that_follow_nothing_are_hoisted) {
    cw_graph *body = new_graph();
    CONSTANT(body, "last", 3);
    CONSTANT(graph, "first", 1);
    OK(ADD_PROBE("read_constants", CW_ARGS(AT(0x1000, 12))));
    CONSTANT(graph, "first", 2);
    OK(ADD(constant, .module = mod, .symbol = "counter", .value = cw_i32(2)));
    OK(ADD(if, .condition = cw_i32(1), .body = body));
    SAME_TEXT(outline(), "1: node 1: hoisted constant\n"
                         "2: node 2: kernel read_constants\n"
                         "3: node 3: upload\n"
                         "4: node 3: copy after 2\n"
                         "5: node 4: upload\n"
                         "6: node 4: copy\n"
                         "7: node 5: conditional handle\n"
                         "8: node 5: kernel built-in set_condition after 2\n"
                         "9: node 5: conditional if after 8\n"
                         "  10: node 6: upload\n"
                         "  11: node 6: copy\n");
}

Test(lower_passes, branches_at_top_level_have_only_the_edges_of_the_plan) {
    STORE(graph, AT(0x1000, 4), cw_i32(1), .grid = {1});
    OK(ADD(if, .condition = cw_i32(1), .body = new_graph()));
    OK(ADD(if, .condition = AT(0x1000, 4), .body = new_graph()));
    STORE(graph, AT(0x3000, 4), cw_i32(2), .grid = {1});
    SAME_TEXT(outline(), "1: node 1: kernel store\n"
                         "2: node 2: conditional handle\n"
                         "3: node 2: kernel built-in set_condition\n"
                         "4: node 2: conditional if after 3\n"
                         "5: node 3: conditional handle\n"
                         "6: node 3: kernel built-in set_condition after 1\n"
                         "7: node 3: conditional if after 6\n"
                         "8: node 4: kernel store\n");
}

Test(lower_passes, nothing_runs_beside_a_conditional_in_a_body_or_around_another) {
    cw_graph *body = new_graph();
    OK(ADD_TO(body, if, .condition = cw_i32(1), .body = new_graph()));
    OK(ADD_TO(body, if, .condition = cw_i32(1), .body = new_graph()));
    STORE(graph, AT(0x1000, 4), cw_i32(1), .grid = {1});
    STORE(graph, AT(0x2000, 4), cw_i32(1), .grid = {1});
    OK(ADD(if, .condition = cw_i32(1), .body = body));
    STORE(graph, AT(0x1000, 4), cw_i32(2), .grid = {1});
    STORE(graph, AT(0x3000, 4), cw_i32(2), .grid = {1});
    STORE(graph, AT(0x3000, 4), cw_i32(3), .grid = {1});
    SAME_TEXT(outline(), "1: node 1: kernel store\n"
                         "2: node 2: kernel store\n"
                         "3: node 3: conditional handle\n"
                         "4: node 3: kernel built-in set_condition after 1, 2\n"
                         "5: node 3: conditional if after 4\n"
                         "  6: node 4: conditional handle\n"
                         "  7: node 4: kernel built-in set_condition\n"
                         "  8: node 4: conditional if after 7\n"
                         "  9: node 5: conditional handle\n"
                         "  10: node 5: kernel built-in set_condition after 8\n"
                         "  11: node 5: conditional if after 10\n"
                         "12: node 6: kernel store after 5\n"
                         "13: node 7: kernel store after 5\n"
                         "14: node 8: kernel store after 13\n");
}

Test(lower_passes, nothing_runs_beside_a_loop) {
    OK(ADD(if, .condition = cw_i32(1), .body = new_graph()));
    OK(ADD(while, .max_iterations = cw_u32(3), .body = new_graph()));
    OK(ADD(if, .condition = cw_i32(1), .body = new_graph()));
    HOLDS(outline(), "5: node 2: kernel built-in set_condition after 3\n"
                     "6: node 2: conditional while after 5\n");
    HOLDS(outline(), "node 3: kernel built-in set_condition after 6\n");
}

#define LOOP_HEAD                                \
    "1: node 1: conditional handle\n"            \
    "2: node 1: kernel built-in set_condition\n" \
    "3: node 1: conditional while after 2\n"

Test(lower_passes, a_loop_with_two_kernels_in_a_row_needs_no_padding) {
    cw_graph *body = new_graph();
    STORE(body, AT(0x1000, 4), cw_i32(1), .grid = {1});
    STORE(body, AT(0x1000, 4), cw_i32(2), .grid = {1});
    OK(ADD(while, .max_iterations = cw_u32(3), .body = body));
    SAME_TEXT(outline(), LOOP_HEAD "  4: node 2: kernel store\n"
                                   "  5: node 3: kernel store after 4\n"
                                   "  6: node 1: kernel built-in set_condition after 5\n");
}

Test(lower_passes, kernels_that_run_side_by_side_or_may_be_disabled_leave_a_loop_short) {
    cw_graph *body = new_graph();
    STORE(body, AT(0x1000, 4), cw_i32(1), .grid = {1});
    STORE(body, AT(0x2000, 4), cw_i32(1), .grid = {1});
    STORE(body, AT(0x2000, 4), cw_i32(2), .grid = {1}, .enabled = new_input(body, "on", cw_u8(1)));
    OK(ADD(while, .max_iterations = cw_u32(3), .body = body));
    SAME_TEXT(outline(), LOOP_HEAD "  4: node 2: kernel store\n"
                                   "  5: node 3: kernel store\n"
                                   "  6: node 4: kernel store after 5\n"
                                   "  7: node 1: kernel built-in copy_fill after 4, 6\n"
                                   "  8: node 1: kernel built-in set_condition after 7\n");
}

Test(lower_passes, an_empty_loop_is_padded_twice) {
    OK(ADD(while, .max_iterations = cw_u32(3), .body = new_graph()));
    SAME_TEXT(outline(), LOOP_HEAD "  4: node 1: kernel built-in copy_fill\n"
                                   "  5: node 1: kernel built-in copy_fill after 4\n"
                                   "  6: node 1: kernel built-in set_condition after 5\n");
}

static cw_status fill_timestamp(void *state, bool after, cw_step_data *data, cw_step *step) {
    (void)state;
    return cw_step_set_builtin(data, step, CW_BUILTIN_TIMESTAMP, &(uint64_t){after}, 8);
}

Test(lower_passes, instrumentation_surrounds_each_node_that_does_work) {
    static int pageable;
    options.instrumentation = &(cw_instrumentation){.fill_step = fill_timestamp};
    CONSTANT(graph, "first", 1);
    OK(ADD(copy, .to = AT(0x1000, 4), .from = cw_host(&pageable, 4)));
    STORE(graph, AT(0x2000, 4), cw_i32(1), .grid = {1});
    STORE(graph, AT(0x2000, 4), cw_i32(1), .grid = {1}, .enabled = cw_u8(0));
    SAME_TEXT(outline(), "1: node 1: hoisted constant\n"
                         "2: node 2: staging\n"
                         "3: node 2: kernel built-in timestamp\n"
                         "4: node 2: host copy after 3\n"
                         "5: node 2: copy after 4\n"
                         "6: node 2: kernel built-in timestamp after 5\n"
                         "7: node 3: kernel built-in timestamp\n"
                         "8: node 3: kernel store after 7\n"
                         "9: node 3: kernel built-in timestamp after 8\n"
                         "10: node 4: disabled kernel store after 9\n");
    HOLDS(listing(), "(0x0)\n8: ");
    HOLDS(listing(), "(0x1) after 8");
}

Test(lower_passes, checking_runs_nodes_in_order_and_guards_allocations) {
    options.instrumentation = &(cw_instrumentation){true, 10, fill_timestamp, NULL};
    cw_value memory;
    STORE(graph, AT(0x1000, 4), cw_i32(1), .grid = {1});
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 100), &memory, NULL));
    STORE(graph, AT(0x2000, 4), cw_i32(1), .grid = {1});
    SAME_TEXT(outline(), "1: node 1: kernel built-in timestamp\n"
                         "2: node 1: kernel store after 1\n"
                         "3: node 1: kernel built-in timestamp after 2\n"
                         "4: node 2: alloc local0 of after 3\n"
                         "5: node 3: kernel built-in timestamp after 4\n"
                         "6: node 3: kernel store after 5\n"
                         "7: node 3: kernel built-in timestamp after 6\n");
    HOLDS(listing(), "alloc local0 of 120 bytes");
}

Test(lower_passes, a_timed_launch_has_two_timestamps_before_its_roots_and_one_after_its_leaves) {
    options.timestamps = 0x500;
    SAME_TEXT(outline(), "1: kernel built-in timestamp\n"
                         "2: kernel built-in timestamp after 1\n"
                         "3: kernel built-in timestamp after 2\n");
    HOLDS(listing(), "(0x510, 0x0, 0x0, 0x0, 0x0) after 2");

    cw_graph *body = new_graph();
    STORE(body, AT(0x3000, 4), cw_i32(1), .grid = {1});
    const cw_value number = new_input(graph, "number", cw_i32(1));
    CONSTANT(graph, "first", 1);
    STORE(graph, AT(0x1000, 4), cw_i32(1), .grid = {1});
    STORE(graph, AT(0x2000, 4), number, .grid = {1});
    OK(ADD(if, .condition = AT(0x1000, 4), .body = body));
    SAME_TEXT(outline(), "1: kernel built-in timestamp\n"
                         "2: kernel built-in timestamp after 1\n"
                         "3: node 1: hoisted constant\n"
                         "4: node 2: kernel store after 2\n"
                         "5: node 3: kernel store after 2\n"
                         "6: node 4: conditional handle\n"
                         "7: node 4: kernel built-in set_condition after 4\n"
                         "8: node 4: conditional if after 7\n"
                         "  9: node 5: kernel store\n"
                         "10: kernel built-in timestamp after 5, 8\n");
    set_input(number, cw_i32(9));
    HOLDS(update(3), "(0x2000, 0x9)");
    cr_assert_eq(cw_steps_at(&lowered.update, 1)->replaces, 5);
}
