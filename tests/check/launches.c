/* When an exec or cw_launch finds a mistake, and how often it says so. On the fake driver. */
#include "common.h"
#include "exec/exec.h"

#include <stdlib.h>

TestSuite(launches, .init = open_fake_mistakes, .fini = close_mistakes);

static size_t count_warnings_of_launches(cw_exec *exec) {
    *warnings = '\0';
    for (int i = 0; i < 3; i++)
        run(exec);
    return take_warning_count();
}

#define IS_REFUSED(exec) FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_MISMATCH, "past the end")

static void write_length(unsigned length) {
    OK(cw_symbol_write(symbol_of(mod, "length"), &length, sizeof length));
}

Test(launches, instantiating_finds_what_no_input_can_change) {
    new_input(graph, "unused", cw_u32(0));
    FILL(out_buffer, cw_i32(101));
    cw_exec *exec = instantiate(graph);
    cr_assert_eq(take_warning_count(), 2);
    cr_assert_eq(count_warnings_of_launches(exec), 0);

    set_strict(true);
    FAILS(cw_graph_instantiate(graph, NULL, &exec), CW_E_MISMATCH, "4 bytes past the end");
    cr_assert_null(exec);
}

Test(launches, initial_values_that_are_replaced_are_no_mistake) {
    const cw_value count = new_input(graph, "count", cw_i32(500));
    const cw_value memory = new_input(graph, "memory", cw_buf(new_buffer(4, 0)));
    const cw_value on = new_input(graph, "on", cw_u32(1));
    const cw_value value = new_input(graph, "value", cw_i32(1));
    cw_graph *wrong = new_graph();
    FILL_IN(wrong, out_buffer, cw_i32(101), );
    FILL(out_buffer, count);
    FILL(memory, cw_i32(100));
    OK(ADD(subgraph, .graph = wrong, .enabled = on));
    OK(ADD(if, .body = wrong, .condition = on));
    OK(ADD(while, .body = wrong, .max_iterations = on));
    KERNEL("affine", 1, CW_ARGS(out_buffer, in_buffer, cw_u32(1)));
    CONSTANT("offset", value);

    set_strict(true);
    cw_exec *exec = instantiate(graph);
    OK(cw_exec_set(exec, count, cw_i32(100)));
    OK(cw_exec_set(exec, memory, in_buffer));
    OK(cw_exec_set(exec, on, cw_u32(0)));
    OK(cw_exec_set(exec, value, cw_i32(0)));
    OK(cw_symbol_write(symbol_of(mod, "gain"), &(float){0}, sizeof(float)));
    run(exec);
    SAME_TEXT(warnings, "");
}

Test(launches, a_new_input_is_reported_by_its_launch_and_only_once) {
    const cw_value count = new_input(graph, "count", cw_i32(100));
    FILL(out_buffer, count);
    cw_exec *exec = instantiate(graph);
    cr_assert_eq(count_warnings_of_launches(exec), 0);
    OK(cw_exec_set(exec, count, cw_i32(101)));
    run(exec);
    HOLDS(warnings, "node 1 (kernel plain) writes 4 bytes past the end of buffer 'out'");
    OK(cw_exec_set(exec, count, cw_i32(102)));
    cr_assert_eq(count_warnings_of_launches(exec), 0);
}

Test(launches, a_strict_launch_is_refused_until_the_mistake_is_gone) {
    set_strict(true);
    const cw_value memory = new_input(graph, "memory", out_buffer);
    OK(ADD(fill, .to = in_buffer, .value = new_input(graph, "value", cw_i32(7))));
    FILL(memory, cw_i32(100));
    cw_exec *exec = instantiate(graph);
    OK(cw_exec_set(exec, memory, cw_buf(new_buffer(396, 0))));
    IS_REFUSED(exec);
    IS_REFUSED(exec);
    cr_assert_eq(read_int(in_buffer.as.buffer, 0), 0);
    OK(cw_exec_set(exec, memory, out_buffer));
    run(exec);
    cr_assert_eq(read_int(in_buffer.as.buffer, 0), 7);
    OK(cw_exec_set(exec, memory, cw_slice(out_buffer, 4, 396)));
    IS_REFUSED(exec);
    SAME_TEXT(warnings, "");
}

Test(launches, switching_a_node_or_a_body_on_checks_it) {
    set_strict(true);
    const cw_value on = new_input(graph, "on", cw_u32(0));
    const cw_value branch = new_input(graph, "branch", cw_u32(0));
    cw_graph *wrong = new_graph();
    FILL_IN(wrong, out_buffer, cw_i32(101), );
    OK(ADD(subgraph, .graph = wrong, .enabled = on));
    OK(ADD(if, .body = wrong, .condition = branch));
    cw_exec *exec = instantiate(graph);
    run(exec);
    OK(cw_exec_set(exec, on, cw_u32(1)));
    IS_REFUSED(exec);
    OK(cw_exec_set(exec, on, cw_u32(0)));
    run(exec);
    OK(cw_exec_set(exec, branch, cw_u32(1)));
    IS_REFUSED(exec);
}

Test(launches, a_slice_that_does_not_fit_keeps_its_own_message) {
    set_strict(true);
    const cw_value memory = new_input(graph, "memory", out_buffer);
    FILL(cw_slice(memory, 0, 400), cw_i32(100));
    cw_exec *exec = instantiate(graph);
    OK(cw_exec_set(exec, memory, cw_buf(new_buffer(4, 0))));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_MISMATCH, "does not fit");
}

Test(launches, a_constant_node_with_a_new_value_is_followed_to_its_kernels) {
    set_strict(true);
    const cw_value length = new_input(graph, "length", cw_u32(99));
    const cw_value memory = new_input(graph, "memory", out_buffer);
    CONSTANT("length", length);
    CONSTANT("target", memory);
    KERNEL("clamp_to_length", 512, CW_ARGS(out_buffer));
    KERNEL("fill_target", 100, );
    cw_exec *exec = instantiate(graph);
    run(exec);
    OK(cw_exec_set(exec, length, cw_u32(100)));
    IS_REFUSED(exec);
    OK(cw_exec_set(exec, length, cw_u32(50)));
    run(exec);
    OK(cw_exec_set(exec, memory, cw_buf(new_buffer(396, 0))));
    IS_REFUSED(exec);
}

Test(launches, a_constant_that_is_written_from_outside_is_noticed) {
    set_strict(true);
    KERNEL("clamp_to_length", 512, CW_ARGS(out_buffer));
    cw_exec *exec = instantiate(graph);
    write_length(99);
    run(exec);
    write_length(100);
    IS_REFUSED(exec);
    write_length(99);
    run(exec);

    cw_graph *setup = new_graph();
    CONSTANT_IN(setup, "length", cw_u32(100));
    run(instantiate(setup));
    IS_REFUSED(exec);

    OK(ADD_TO(setup, copy, .to = cw_var(symbol_of(mod, "length")),
              .from = cw_slice(in_buffer, 0, 4)));
    run(instantiate(setup));
    run(exec);
    SAME_TEXT(warnings, "");
}

Test(launches, a_constant_whose_address_has_escaped_is_unknown) {
    set_strict(true);
    cw_graph *setup = new_graph();
    CONSTANT_IN(setup, "target", cw_var(symbol_of(mod, "length")));
    run(instantiate(setup));
    CONSTANT("length", cw_u32(100));
    KERNEL("fill_target", 1, );
    KERNEL("clamp_to_length", 512, CW_ARGS(out_buffer));
    run(instantiate(graph));
}

Test(launches, a_constant_has_no_value_until_its_node_is_launched) {
    cw_graph *setup = new_graph();
    CONSTANT_IN(setup, "gain", cw_f32(0));
    KERNEL("affine", 1, CW_ARGS(out_buffer, in_buffer, cw_u32(1)));
    cr_assert_eq(count_warnings_of_launches(instantiate(graph)), 1);
    run(instantiate(setup));
    cr_assert_eq(count_warnings_of_launches(instantiate(graph)), 0);
    OK(cw_module_reload(mod, NULL));
    cr_assert_eq(count_warnings_of_launches(instantiate(graph)), 0);
}

Test(launches, new_code_is_checked_again) {
    set_strict(true);
    mod = load_module("mistakes.cubin");
    FILL(out_buffer, cw_i32(101));
    cw_exec *exec = instantiate(graph);
    run(exec);
    OK(cw_module_reload(mod, CW_DESC(reload, .path = built("modules/mistakes.fatbin"))));
    IS_REFUSED(exec);
}

static cw_status launch_fill(int count) {
    return cw_launch(
        PROBE("plain", .grid = {1}, .block = {512}, CW_ARGS(out_buffer, cw_f32(1), cw_i32(count))),
        NULL);
}

static void expect_direct_launches_checked(void) {
    OK(launch_fill(100));
    SAME_TEXT(warnings, "");
    OK(launch_fill(101));
    OK(launch_fill(101));
    cr_assert_eq(strstr(warnings, "kernel plain writes 4 bytes past the end"), warnings);
    cr_assert_eq(take_warning_count(), 1);
    set_strict(true);
    FAILS(launch_fill(101), CW_E_MISMATCH, "kernel plain writes 4 bytes past the end");
    OK(launch_fill(100));
}

Test(launches, cw_launch_is_checked) {
    expect_direct_launches_checked();
    write_length(100);
    FAILS(
        cw_launch(PROBE("clamp_to_length", .grid = {2}, .block = {256}, CW_ARGS(out_buffer)), NULL),
        CW_E_MISMATCH, "thread (255,0,0) of block (1,0,0)");
}

Test(launches, cw_launch_warns_once_under_cw_check_too) {
    close_mistakes();
    cr_assert_eq(setenv("CW_CHECK", "1", 1), 0);
    open_fake_mistakes();
    expect_direct_launches_checked();
}

static cw_status launch_one(const char *kernel, cw_value memory, int index) {
    return cw_launch(PROBE(kernel, ONE_THREAD, CW_ARGS(memory, in_buffer, cw_i32(index))), NULL);
}

Test(launches, a_simple_kernel_is_checked_however_often_its_sizes_change) {
    for (int count = -1000; count <= 100; count++)
        OK(launch_fill(count));
    OK(launch_fill(101));
    cr_assert_eq(take_warning_count(), 1);
}

Test(launches, only_launches_give_up_on_bounds_that_depend_on_memory) {
    set_strict(true);
    FAILS(launch_one("scatter_and_set", out_buffer, 100), CW_E_MISMATCH, "past the end");
    for (int index = 0; index < 4; index++)
        OK(launch_one("scatter_and_set", out_buffer, index));
    OK(launch_one("scatter_and_set", out_buffer, 100));
    KERNEL("scatter_and_set", 1, CW_ARGS(out_buffer, in_buffer, cw_i32(100)));
    FINDS_MISTAKE("4 bytes past the end");
}

Test(launches, only_a_strict_context_goes_on_with_slow_checks) {
    for (int index = 0; index < 32; index++)
        OK(launch_one("sometimes_next", cw_buf(new_buffer(4 * (size_t)index + 4, 0)), index));
    OK(launch_one("sometimes_next", out_buffer, 100));
    SAME_TEXT(warnings, "");
    set_strict(true);
    FAILS(launch_one("sometimes_next", out_buffer, 100), CW_E_MISMATCH,
          "writes outside buffer 'out'");
}

Test(launches, with_no_log_only_a_strict_context_checks) {
    ctx->log = NULL;
    FILL(out_buffer, new_input(graph, "count", cw_i32(101)));
    cw_exec *exec = instantiate(graph);
    run(exec);
    OK(cw_graph_check(graph, NULL));
    cr_assert_null(exec->checks.nodes);
    set_strict(true);
    IS_REFUSED(instantiate(graph));
}
