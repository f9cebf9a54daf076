/* Values of the wrong type, and inputs that no node uses. */
#include "common.h"

TestSuite(values, .init = open_planned_mistakes, .fini = close_mistakes);

Test(values, an_integer_for_a_float_constant) {
    CONSTANT("gain", cw_i32(2));
    FINDS_MISTAKE(
        "node 1 (constant gain) gives a cw_i32 for variable 'gain', which is a float. The "
        "bits are not converted, so use cw_f32.");
    OK(ADD(copy, .to = cw_var(symbol_of(mod, "gain")), .from = cw_i32(-2)));
    FINDS_MISTAKE("node 1 (copy) gives a cw_i32 for variable 'gain'");
    CONSTANT("gain", cw_f32(2));
    FINDS_NOTHING();
}

Test(values, a_float_for_an_integer_constant) {
    CONSTANT("steps", new_input(graph, "steps", cw_f32(2)));
    FINDS_MISTAKE("gives a cw_f32 for variable 'steps', which is an integer",
                  "use cw_i32 or cw_u32");
    CONSTANT("steps", cw_i32(2));
    FINDS_NOTHING();
}

Test(values, an_integer_for_a_float_parameter) {
    KERNEL("plain", 1, CW_ARGS(out_buffer, cw_i32(2), cw_i32(1)));
    FINDS_MISTAKE("node 1 (kernel plain) gives a cw_i32 for .args[1], which is a float. The bits "
                  "are not converted, so use cw_f32.");
    KERNEL("plain_double", 1, CW_ARGS(out_buffer, cw_i64(2)));
    FINDS_MISTAKE("a cw_i64 for .args[1]", "use cw_f64");
}

Test(values, a_float_for_an_integer_parameter) {
    KERNEL("plain", 1, CW_ARGS(out_buffer, cw_f32(2), cw_f32(1)));
    FINDS_MISTAKE("gives a cw_f32 for .args[2], which is an integer");
    KERNEL("plain", 1, CW_ARGS(out_buffer, cw_f32(2), cw_u32(1)));
    FINDS_NOTHING();
}

Test(values, a_double_for_an_integer_or_a_pointer_is_a_warning) {
    KERNEL("plain_size", 32, CW_ARGS(out_buffer, cw_f64(32)));
    FINDS_WARNING("gives a cw_f64 for .args[1], which is an integer or a pointer", "cw_u64");
    KERNEL("plain_size", 32, CW_ARGS(out_buffer, cw_f64(0)));
    KERNEL("plain_size", 32, CW_ARGS(out_buffer, cw_u64(32)));
    KERNEL("reinterpret_double", 1, CW_ARGS(out_buffer, cw_f64(2)));
    FINDS_NOTHING();
}

Test(values, zeros_bytes_and_bit_patterns_suit_any_type) {
    KERNEL("plain", 1, CW_ARGS(out_buffer, cw_i32(0), cw_f32(0)));
    KERNEL("plain", 1, CW_ARGS(out_buffer, cw_u32(0x3f800000), cw_i32(1)));
    KERNEL("plain", 1, CW_ARGS(out_buffer, cw_bytes(&(int){2}, sizeof(int)), cw_i32(1)));
    KERNEL("plain_double", 1, CW_ARGS(out_buffer, cw_u64(0x3ff0000000000000)));
    CONSTANT("gain", cw_i32(0));
    CONSTANT("gain", cw_u32(0x7fc00000));
    OK(ADD(fill, .to = cw_var(symbol_of(mod, "gain")), .value = cw_i8(-1)));
    FINDS_NOTHING();
}

Test(values, a_small_unsigned_integer_for_a_float_is_only_a_warning) {
    KERNEL("plain", 1, CW_ARGS(out_buffer, cw_u32(2), cw_i32(1)));
    FINDS_WARNING("gives a cw_u32 for .args[1], which is a float");
    KERNEL("plain_double", 1, CW_ARGS(out_buffer, cw_u64(2)));
    FINDS_WARNING("gives a cw_u64 for .args[1], which is a float");
}

Test(values, a_kernel_may_reinterpret_its_parameters) {
    KERNEL("reinterpret", 1, CW_ARGS(out_buffer, cw_f32(2), cw_i32(5)));
    FINDS_NOTHING();
}

Test(values, a_cubin_has_no_types) {
    mod = load_module("mistakes.cubin");
    CONSTANT("gain", cw_i32(2));
    KERNEL("plain", 512, CW_ARGS(out_buffer, cw_i32(2), cw_i32(500)));
    FINDS_NOTHING();
}

Test(values, an_input_that_no_node_uses) {
    new_input(graph, "gain", cw_f32(2));
    FILL(out_buffer, cw_i32(1));
    FINDS_WARNING("no node uses input 'gain', so setting it does nothing.");

    cw_graph *inner = new_graph();
    new_input(inner, "radius", cw_u32(1));
    OK(ADD(subgraph, .name = "blur", .graph = inner));
    FINDS_WARNING("no node uses input 'blur.radius'");
}

Test(values, an_input_is_used_in_any_field) {
    cw_value array;
    const cw_value count = new_input(graph, "count", cw_u32(4));
    OK(cw_graph_add_array(graph, CW_DESC(array, .item_size = 4, .counts = {count}), &array));
    OK(ADD(fill, .to = array, .enabled = new_input(graph, "on", cw_u8(0))));
    OK(ADD(while, .body = new_graph(), .max_iterations = new_input(graph, "limit", cw_u32(1))));
    FINDS_NOTHING();
}

Test(values, a_context_that_only_plans_checks_when_it_instantiates) {
    cw_exec *exec;
    OK(cw_graph_create(ctx, CW_DESC(graph, .name = "grade"), &graph));
    CONSTANT("gain", new_input(graph, "gain", cw_i32(2)));
    FAILS(cw_graph_instantiate(graph, NULL, &exec), CW_E_NO_DEVICE, "was created without one");
    HOLDS(warnings, "graph grade: node 1 (constant gain) gives a cw_i32");
    set_strict(true);
    FAILS(cw_graph_instantiate(graph, NULL, &exec), CW_E_MISMATCH,
          "graph grade: node 1 (constant gain) gives a cw_i32");
    OK(cw_graph_release(graph));
}

Test(values, a_strict_check_fails_with_the_first_mistake_and_logs_the_rest) {
    set_strict(true);
    CONSTANT("gain", cw_i32(2));
    CONSTANT("steps", cw_f32(2));
    *warnings = '\0';
    FAILS(cw_graph_check(graph, NULL), CW_E_MISMATCH, "node 1");
    HOLDS(warnings, "node 2");
    LACKS(warnings, "node 1");
}

Test(values, a_check_refuses_bad_arguments) {
    FAILS(cw_graph_check(NULL, NULL), CW_E_INVALID, "graph is NULL");
    FAILS(cw_graph_check(graph, CW_DESC(exec, .flags = 1U << 31)), CW_E_UNSUPPORTED, ".flags");
    OK(cw_graph_check(graph, CW_DESC(exec, .flags = CW_EXEC_IN_ORDER)));
}
