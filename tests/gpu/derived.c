/* Structs, derived values and derived slices, as inputs change. */
#include "../support/members.h"

TestSuite(derived, .init = open_gpu_members, .fini = close_scene);

static cw_buffer *counting(size_t count) {
    cw_buffer *buffer = new_buffer(count * sizeof(int), 0);
    int values[64];
    for (size_t i = 0; i < count; i++)
        values[i] = (int)i;
    OK(cw_buffer_write(buffer, 0, values, count * sizeof(int)));
    return buffer;
}

Test(derived, setting_a_member_rebinds_it_and_its_edges) {
    cw_buffer *source = counting(4);
    cw_buffer *out = new_buffer(16, 0);
    const cw_value own = graph_buffer(16);
    const cw_value from = new_input(graph, "from", cw_buf(source));
    add_move(graph, own, cw_buf(source), cw_u32(4), 10);
    add_move(graph, cw_buf(out), from, cw_u32(4), 100);
    cw_exec *exec = instantiate(graph);
    count_builds();
    run(exec);
    SAME_TEXT(ints_of(out, 4), "100 101 102 103");
    OK(cw_exec_set(exec, from, own));
    run(exec);
    SAME_TEXT(ints_of(out, 4), "110 111 112 113");
    cr_assert_eq(builds, 1);

    OK(cw_launch(PROBE("move", .grid = {1}, .block = {4},
                       CW_ARGS(TRANSFER(cw_buf(out), cw_buf(source), cw_u32(2), cw_i32(5)))),
                 NULL));
    SAME_TEXT(ints_of(out, 4), "5 6 112 113");
    SAME_TEXT(warnings, "");
}

Test(derived, a_constant_follows_an_array_that_grows) {
    const cw_value count = new_input(graph, "count", cw_u32(2));
    cw_value array;
    OK(cw_graph_add_array(graph, CW_DESC(array, .item_size = 4096, .counts = {count}), &array));
    cw_buffer *out = new_buffer(256, 0);
    OK(ADD(constant, .module = mod, .symbol = "settings",
           .value = TRANSFER(array, cw_buf(counting(64)), count, cw_i32(1))));
    OK(cw_graph_add_kernel(graph, PROBE("move_by_constant", .grid = {1}, .block = {64}), NULL));
    add_move(graph, cw_buf(out), array, count, 10);
    cw_exec *exec = instantiate(graph);
    run(exec);
    SAME_TEXT(ints_of(out, 3), "11 12 0");
    OK(cw_exec_set(exec, count, cw_u32(64)));
    run(exec);
    cr_assert_eq(read_int(out, 63), 74);
}

Test(derived, a_reload_updates_a_member_that_points_to_a_variable) {
    cw_buffer *out = new_buffer(16, 0);
    cw_symbol *table = symbol_of(mod, "table");
    OK(ADD(constant, .module = mod, .symbol = "settings",
           .value = TRANSFER(cw_buf(out), cw_var(table), cw_u32(4), cw_i32(0))));
    run(instantiate(graph));
    OK(cw_module_reload(mod, NULL));
    OK(cw_symbol_write(table, (int[]){5, 6, 7, 8}, 16));
    OK(cw_launch(PROBE("move_by_constant", .grid = {1}, .block = {4}), NULL));
    SAME_TEXT(ints_of(out, 4), "5 6 7 8");
}

Test(derived, a_callback_runs_once_for_each_launch_that_changes_its_arguments) {
    const cw_value rows = new_input(graph, "rows", cw_u32(1));
    const cw_value pitch = new_input(graph, "pitch", cw_u32(4));
    const cw_value amount = new_input(graph, "amount", cw_i32(0));
    const cw_value offset = new_product(graph, rows, pitch);
    cw_buffer *out = new_buffer(4, 0);
    const cw_value from = new_slice(graph, cw_buf(counting(16)), offset, cw_u32(4));
    OK(ADD_PROBE("move", CW_ARGS(TRANSFER(cw_buf(out), from, cw_u32(1), amount))));
    cw_exec *exec = instantiate(graph);
    derivations = 0;
    OK(cw_exec_set(exec, amount, cw_i32(100)));
    run(exec);
    cr_assert(read_int(out, 0) == 101 && derivations == 0);
    OK(cw_exec_set(exec, rows, cw_u32(1U << 31)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_INVALID,
          "derived value 'product': the callback returned 1");
    OK(cw_exec_set(exec, rows, cw_u32(16)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_MISMATCH, "node 1",
          "at offset 64 does not fit in 64");
    derivations = 0;
    OK(cw_exec_set(exec, rows, cw_u32(3)));
    OK(cw_exec_set(exec, pitch, cw_u32(20)));
    run(exec);
    cr_assert(read_int(out, 0) == 115 && derivations == 1);
    FAILS(cw_exec_set(exec, offset, cw_u32(1)), CW_E_INVALID, "not a derived value");
}

Test(derived, a_value_from_memory_follows_it_and_waits_until_it_is_needed) {
    const cw_value to = new_input(graph, "to", cw_unset());
    const cw_value on = new_input(graph, "on", cw_u8(0));
    cw_symbol *table = symbol_of(mod, "table");
    OK(cw_graph_add_kernel(graph,
                           PROBE("move", .grid = {1}, .block = {4}, .enabled = on,
                                 CW_ARGS(new_derived_transfer(graph, to, cw_in(cw_var(table))))),
                           NULL));
    cw_exec *exec = instantiate(graph);
    run(exec);
    cr_assert_eq(derivations, 0);
    OK(cw_exec_set(exec, on, cw_u8(1)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_INVALID, "input 'to' has no value");

    cw_buffer *out = new_buffer(16, 0);
    OK(cw_exec_set(exec, to, cw_slice(cw_buf(out), 0, 8)));
    run(exec);
    run(exec);
    SAME_TEXT(ints_of(out, 4), "2 3 0 0");
    cr_assert_eq(derivations, 1);
    OK(cw_module_reload(mod, NULL));
    OK(cw_symbol_write(table, (int[]){5, 6, 7, 8}, 16));
    run(exec);
    SAME_TEXT(ints_of(out, 4), "6 7 0 0");
}
