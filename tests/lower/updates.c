/* Lowering a node again after its inputs have changed. */
#include "common.h"

TestSuite(lower_updates, .init = open_lowering, .fini = close_lowering);

Test(lower_updates, a_kernel_takes_new_arguments_and_a_new_grid) {
    const cw_value count = new_input(graph, "count", cw_u32(1));
    const cw_value to = new_input(graph, "to", AT(0x2000, 4));
    STORE(graph, AT(0x1000, 4), cw_i32(1), .grid = {1});
    STORE(graph, to, cw_i32(2), .threads = {count});
    OK(try_to_lower());
    set_input(count, cw_u32(9));
    set_input(to, AT(0x3000, 4));
    SAME_TEXT(update(2), "1: node 2: kernel store <<<(9,1,1), (1,1,1), 0>>> (0x3000, 0x2)\n");
    cr_assert_eq(cw_steps_at(&lowered.update, 1)->replaces, 2);
    set_input(count, cw_u32(0));
    HOLDS(update(2), "1: node 2: disabled kernel");
}

Test(lower_updates, a_constant_goes_the_way_that_it_went_before) {
    const cw_value value = new_input(graph, "value", cw_i32(1));
    OK(ADD(constant, .module = mod, .symbol = "first", .value = value));
    OK(ADD(constant, .module = mod, .symbol = "first", .value = value));
    OK(try_to_lower());
    set_input(value, cw_i32(5));
    SAME_TEXT(update(1), "1: node 1: hoisted constant 4 bytes (0x5)\n");
    HOLDS(update(2), "1: node 2: upload 4 bytes (0x5)\n2: node 2: copy");
    cr_assert(cw_steps_at(&lowered.update, 2)->unchanged);
}

Test(lower_updates, a_copy_changes_its_kind_only_well_past_the_limit) {
    const cw_value width = new_input(graph, "width", cw_u32(256 << 10));
    OK(ADD(copy, .to = AT(0x1000000, 4 << 20), .from = AT(0x2000000, 4 << 20), .width = width,
           .height = cw_u32(1)));
    HOLDS(outline(), "copy_fill");
    set_input(width, cw_u32(2 << 20));
    HOLDS(update(1), "copy_fill");
    set_input(width, cw_u32(4 << 20));
    SAME_TEXT(update(1), "does not fit");
    SAME_TEXT(outline(), "1: node 1: copy\n");
    set_input(width, cw_u32(4));
    SAME_TEXT(update(1), "1: node 1: copy 4 bytes to 0x1000000 from 0x2000000\n");
}

Test(lower_updates, a_2d_copy_that_changes_becomes_a_kernel_for_good) {
    const cw_value height = new_input(graph, "height", cw_u32(512));
    OK(ADD(copy, .to = AT(0x1000000, 4 << 20), .from = AT(0x2000000, 4 << 20),
           .width = cw_u32(1024), .height = height, .to_pitch = cw_u32(2048)));
    HOLDS(listing(), "copy 1024 bytes x 512 rows");
    set_input(height, cw_u32(513));
    SAME_TEXT(update(1), "does not fit");
    HOLDS(outline(), "copy_fill");
    set_input(height, cw_u32(2000));
    HOLDS(update(1), "copy_fill <<<(1,1000,1), (128,2,1)");
}

Test(lower_updates, so_does_a_flat_copy_that_becomes_2d) {
    const cw_value height = new_input(graph, "height", cw_u32(1));
    OK(ADD(copy, .to = AT(0x1000000, 4 << 20), .from = AT(0x2000000, 4 << 20),
           .width = cw_u32(1 << 20), .height = height, .to_pitch = cw_u32(2 << 20)));
    SAME_TEXT(outline(), "1: node 1: copy\n");
    set_input(height, cw_u32(2));
    SAME_TEXT(update(1), "does not fit");
    HOLDS(outline(), "copy_fill");
}

Test(lower_updates, a_memset_is_never_disabled) {
    const cw_value width = new_input(graph, "width", cw_u32(8));
    OK(ADD(fill, .to = AT(0x1000, 64), .width = width, .height = cw_u32(1)));
    HOLDS(outline(), "memset");
    set_input(width, cw_u32(0));
    SAME_TEXT(update(1), "does not fit");
    SAME_TEXT(outline(), "1: node 1: disabled kernel built-in copy_fill\n");
    set_input(width, cw_u32(16));
    HOLDS(update(1), "1: node 1: kernel built-in copy_fill");
}

Test(lower_updates, memory_of_another_kind_needs_other_steps) {
    static int pageable;
    const cw_value from = new_input(graph, "from", AT(0x2000, 4));
    OK(ADD(copy, .to = AT(0x1000, 4), .from = from));
    OK(try_to_lower());
    set_input(from, cw_host(&pageable, 4));
    SAME_TEXT(update(1), "does not fit");
}

Test(lower_updates, a_loop_whose_kernel_has_nothing_to_do_is_padded_once) {
    cw_graph *body = new_graph();
    STORE(body, AT(0x1000, 4), cw_i32(1), .grid = {1});
    STORE(body, AT(0x1000, 4), cw_i32(2), .threads = {new_input(body, "count", cw_u32(1))});
    const cw_value count = new_input(graph, "outer", cw_u32(1));
    const cw_value limit = new_input(graph, "limit", cw_u32(3));
    OK(ADD(while, .max_iterations = limit, .body = body, CW_BIND({"count", count})));
    cr_assert_null(strstr(outline(), "copy_fill"));

    set_input(limit, cw_u32(7));
    HOLDS(update(1), ", 0x7, 0x100000001, 0x0) after 3\n");
    set_input(count, cw_u32(0));
    SAME_TEXT(update(3), "does not fit");
    HOLDS(outline(), "copy_fill");
    set_input(count, cw_u32(1));
    HOLDS(outline(), "copy_fill");
    set_input(count, cw_u32(0));
    HOLDS(update(3), "disabled kernel");
}
