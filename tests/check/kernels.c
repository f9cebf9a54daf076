/* What a thread of a kernel does wrong. */
#include "common.h"

TestSuite(kernels, .init = open_planned_mistakes, .fini = close_mistakes);

#define TAKE(to, from, index, ...) KERNEL("take", 1, CW_ARGS(to, from, cw_i32(index)), __VA_ARGS__)

Test(kernels, a_write_past_the_end) {
    FILL(out_buffer, cw_i32(101));
    FINDS_MISTAKE(
        "node 1 (kernel plain) writes 4 bytes past the end of buffer 'out', which has 400 "
        "bytes, through .args[0]: thread (100,0,0) of block (0,0,0) does so at line ",
        "Check the kernel's indices");
    FILL(out_buffer, cw_i32(100));
    FINDS_NOTHING();
}

Test(kernels, a_read_outside_either_end) {
    TAKE(out_buffer, in_buffer, 100, );
    FINDS_MISTAKE("reads 4 bytes past the end of buffer 'in'", ".args[1]");
    TAKE(out_buffer, in_buffer, -2, );
    FINDS_MISTAKE("reads 8 bytes before the start of buffer 'in'");
    TAKE(out_buffer, in_buffer, 99, );
    FINDS_NOTHING();
}

Test(kernels, a_load_of_the_word_that_holds_the_last_byte_is_let_through) {
    const cw_value text = cw_buf(new_buffer(13, 0));
    KERNEL("last_byte", 1, CW_ARGS(out_buffer, text, cw_u32(13)));
    KERNEL("last_byte", 1, CW_ARGS(out_buffer, cw_slice(in_buffer, 0, 13), cw_u32(13)));
    FINDS_NOTHING();
    KERNEL("last_byte", 1, CW_ARGS(out_buffer, text, cw_u32(17)));
    FINDS_MISTAKE("reads 7 bytes past the end");
    FILL(text, cw_i32(4));
    FINDS_MISTAKE("writes 3 bytes past the end");
}

Test(kernels, every_kind_of_memory_has_an_end) {
    cw_value memory;
    OK(cw_graph_add_buffer(graph, "scratch", 8, &memory));
    FILL(memory, cw_i32(3));
    FINDS_MISTAKE("4 bytes past the end of buffer 'scratch', which has 8 bytes");

    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .name = "rows", .size = 8), &memory, NULL));
    FILL(memory, cw_i32(3));
    FINDS_MISTAKE("allocation 'rows'");

    const cw_value count = new_input(graph, "count", cw_i32(3));
    OK(cw_graph_add_array(graph, CW_DESC(array, .name = "items", .item_size = 2, .counts = {count}),
                          &memory));
    FILL(memory, count);
    FINDS_MISTAKE("array 'items', which has 6 bytes");

    FILL(cw_var(symbol_of(mod, "history")), cw_i32(17));
    FINDS_MISTAKE("variable 'history', which has 64 bytes, through .args[0]");
    KERNEL("remember", 1, CW_ARGS(cw_i32(16)));
    FINDS_MISTAKE("writes 4 bytes past the end of variable 'history', which has 64 bytes: thread");

    FILL(cw_slice(new_input(graph, "frame", cw_slice(out_buffer, 200, 200)), 100, 100), cw_i32(26));
    FINDS_MISTAKE("4 bytes past the end of buffer 'out'", "through input 'frame' in .args[0]");
}

Test(kernels, leaving_a_slice_is_only_a_warning) {
    const cw_value middle = cw_slice(in_buffer, 40, 40);
    TAKE(out_buffer, middle, -1, );
    FINDS_WARNING("reads 4 bytes before the start of the 40 bytes that it is given of buffer 'in'",
                  "Other nodes may race with it for those bytes",
                  "pass a range that includes them");
    TAKE(out_buffer, middle, -1, CW_USES(cw_in(cw_slice(in_buffer, 36, 4))));
    FINDS_NOTHING();
    FILL(cw_slice(out_buffer, 0, 40), cw_i32(11), CW_USES(cw_in(out_buffer)));
    FINDS_WARNING("writes 4 bytes past the end of the 40 bytes");
    TAKE(out_buffer, middle, -11, );
    FINDS_MISTAKE("reads 4 bytes before the start of buffer 'in', which has 400 bytes");
}

Test(kernels, the_callers_memory_may_be_larger_than_was_said) {
    FILL(cw_device(0x700000000000, 40), cw_i32(11));
    FINDS_WARNING("writes 4 bytes past the end of the 40 bytes that it is given of device memory");
    FILL(cw_device(0x700000000000, 0), cw_i32(11));
    FILL(cw_device(0x700000000000, 44), cw_i32(11));
    FINDS_NOTHING();
}

static void add_frame(unsigned count, uint64_t pixels) {
    const uint64_t frame[] = {count, pixels};
    KERNEL("fill_frame", 32, CW_ARGS(cw_bytes(frame, sizeof frame)));
}

Test(kernels, an_address_in_a_struct_is_only_a_warning) {
    const uint64_t address = cw_buffer_address(out_buffer.as.buffer);
    add_frame(100, address + 4);
    FINDS_WARNING("writes 4 bytes past the end of buffer 'out'",
                  "through the address at byte 8 of .args[0]: thread (3,0,0)");
    add_frame(100, address);
    add_frame(100, 0x700000000000);
    FINDS_NOTHING();
}

Test(kernels, what_depends_on_memory_is_not_certain) {
    KERNEL("scatter", 128, CW_ARGS(out_buffer, in_buffer, cw_u32(100)));
    FINDS_NOTHING();
    KERNEL("scatter", 128, CW_ARGS(out_buffer, in_buffer, cw_u32(101)));
    FINDS_MISTAKE("reads 4 bytes past the end of buffer 'in'");
}

Test(kernels, a_write_through_cw_in) {
    KERNEL("slow_set", 1, CW_ARGS(cw_in(in_buffer), cw_f32(7)));
    FINDS_MISTAKE(
        "node 1 (kernel slow_set) writes buffer 'in', through .args[0], which is given as "
        "cw_in: thread (0,0,0) of block (0,0,0)",
        "Use cw_out or cw_inout");
    FILL(cw_in(out_buffer), cw_i32(0));
    TAKE(cw_in(out_buffer), cw_inout(out_buffer), 1, );
    FINDS_NOTHING();
}

Test(kernels, a_write_through_cw_in_that_memory_decides_is_only_a_warning) {
    const cw_value data = cw_in(out_buffer);
    KERNEL("relu", 32, CW_ARGS(data, cw_u32(20)));
    FINDS_WARNING("node 1 (kernel relu) may write buffer 'out', through .args[0], which is given "
                  "as cw_in: thread (0,0,0)");
    KERNEL("scatter", 128, CW_ARGS(data, in_buffer, cw_u32(100)));
    FINDS_WARNING("may write buffer 'out'");
    KERNEL("scatter_far", 32, CW_ARGS(data, in_buffer));
    FINDS_WARNING("may write buffer 'out'");
    KERNEL("clear_tile", 32, CW_ARGS(cw_in(cw_buf(new_buffer(1024, 0)))));
    FINDS_WARNING("may write", "which is given as cw_in");
    CONSTANT("steps", cw_i32(3));
    KERNEL("clip_to_steps", 32, CW_ARGS(data));
    FINDS_WARNING("may write buffer 'out'");
}

Test(kernels, a_write_that_other_values_may_rule_out_is_not_reported) {
    const cw_value data = cw_in(out_buffer);
    KERNEL("relu", 32, CW_ARGS(data, cw_u32(0)));
    KERNEL("relu", 32, CW_ARGS(data, cw_u32(20)), CW_USES(out_buffer));
    KERNEL("relu_if", 32, CW_ARGS(data, cw_f32(0)));
    OK(ADD(copy, .to = cw_var(symbol_of(mod, "steps")), .from = cw_slice(in_buffer, 0, 4)));
    KERNEL("clip_to_steps", 32, CW_ARGS(data));
    FINDS_NOTHING();
}

Test(kernels, a_pointer_that_cancels_out_is_not_blamed) {
    const cw_value table = cw_in(out_buffer), heap = cw_in(in_buffer);
    const cw_value mine = cw_in(cw_slice(in_buffer, 256, 64));
    const uint64_t address = cw_buffer_address(in_buffer.as.buffer);
    KERNEL("copy_to_peer", 8, CW_ARGS(table, heap, mine));
    KERNEL("terminate_copy", 8, CW_ARGS(table, heap, mine));
    KERNEL("copy_to_address", 1, CW_ARGS(cw_u64(address + 4096), cw_u64(address), mine));
    KERNEL("copy_by_distance", 1, CW_ARGS(cw_u64(address + 4096), cw_u64(address), mine));
    FINDS_NOTHING();
}

Test(kernels, an_access_through_a_null_pointer) {
    FILL(cw_null(), cw_i32(1));
    FINDS_MISTAKE("node 1 (kernel plain) writes through a null pointer, which is in .args[0]: "
                  "thread (0,0,0)");
    TAKE(out_buffer, cw_null(), -1, );
    FINDS_MISTAKE("reads through a null pointer, which is in .args[1]");
    TAKE(cw_null(), cw_null(), 0, );
    FINDS_MISTAKE("such as the one in .args[0]");
    add_frame(1, 0);
    FINDS_MISTAKE("writes through a null pointer");

    FILL(cw_null(), cw_i32(0));
    KERNEL("add_bias", 32, CW_ARGS(out_buffer, cw_null()));
    FILL(new_input(graph, "later", cw_null()), cw_i32(1));
    FINDS_NOTHING();
}

Test(kernels, cw_out_on_memory_that_is_only_read) {
    TAKE(out_buffer, cw_out(in_buffer), 0, );
    FINDS_WARNING(
        "node 1 (kernel take) only reads buffer 'in', through .args[1], which is given as "
        "cw_out. Use cw_in");
    TAKE(cw_out(out_buffer), cw_in(in_buffer), 0, );
    TAKE(cw_inout(out_buffer), cw_inout(in_buffer), 0, );
    FINDS_NOTHING();
}

Test(kernels, missing_shared_memory) {
    KERNEL("reverse_rows", 32, CW_ARGS(out_buffer, cw_i32(100)));
    FINDS_MISTAKE("node 1 (kernel reverse_rows) writes dynamic shared memory, and is given none: ",
                  "Set .shared_bytes; 400 bytes are enough.");
    KERNEL("reverse_rows", 32, CW_ARGS(out_buffer, cw_i32(100)), .shared_bytes = 100);
    FINDS_MISTAKE("past the end of its 100 bytes of dynamic shared memory", "Raise .shared_bytes");
    KERNEL("reverse_rows", 32, CW_ARGS(out_buffer, cw_i32(100)), .shared_bytes = 400);
    KERNEL("reverse_rows", 32, CW_ARGS(out_buffer, cw_i32(0)));
    FINDS_NOTHING();
}

Test(kernels, a_missing_cooperative_flag) {
    KERNEL("two_phases", 32, CW_ARGS(out_buffer, cw_i32(2)));
    FINDS_MISTAKE("node 1 (kernel two_phases) calls grid.sync()", "Add CW_KERNEL_COOPERATIVE");
    KERNEL("two_phases", 32, CW_ARGS(out_buffer, cw_i32(2)), .flags = CW_KERNEL_COOPERATIVE);
    KERNEL("two_phases", 32, CW_ARGS(out_buffer, cw_i32(1)));
    FINDS_NOTHING();
}

static cw_graph *overrunning_graph(void) {
    cw_graph *body = new_graph();
    FILL_IN(body, out_buffer, cw_i32(101), );
    return body;
}

Test(kernels, a_node_that_does_not_run_is_not_checked) {
    cw_graph *wrong = overrunning_graph();
    FILL(out_buffer, cw_i32(101), .enabled = cw_u32(0));
    FILL(new_input(graph, "later", cw_unset()), cw_i32(101));
    OK(ADD(kernel, .module = mod, .kernel = "plain", .threads = {cw_u32(0)}, .block = {512},
           CW_ARGS(out_buffer, cw_f32(1), cw_i32(101))));
    OK(ADD(subgraph, .graph = wrong, .enabled = new_input(graph, "on", cw_u8(0))));
    OK(ADD(if, .condition = cw_u32(0), .body = wrong));
    OK(ADD(if, .condition = cw_i32(-1), .body = new_graph(), .else_body = wrong));
    OK(ADD(switch, .condition = cw_u32(1), CW_BODIES(wrong, NULL, wrong)));
    OK(ADD(while, .condition = cw_slice(in_buffer, 0, 4), .max_iterations = cw_u32(0),
           .body = wrong));
    FINDS_NOTHING();
}

Test(kernels, a_body_fails_only_if_it_certainly_runs) {
    cw_graph *wrong = overrunning_graph();
    OK(ADD(if, .condition = cw_slice(in_buffer, 0, 4), .body = wrong));
    FINDS_WARNING("node 2 (kernel plain), if its body runs, writes 4 bytes past the end");
    OK(ADD(while, .condition = cw_slice(in_buffer, 0, 4), .max_iterations = cw_u32(3),
           .body = wrong));
    FINDS_WARNING("if its body runs");
    OK(ADD(while, .max_iterations = cw_u32(3), .body = wrong));
    FINDS_MISTAKE("node 2 (kernel plain) writes");
    OK(ADD(switch, .condition = cw_u32(1), CW_BODIES(NULL, wrong)));
    FINDS_MISTAKE("writes 4 bytes");
}

Test(kernels, ptx_for_another_architecture_never_fails_a_call) {
    mod = load_module("mistakes_old_ptx.fatbin");
    FILL(out_buffer, cw_i32(101));
    FINDS_WARNING("writes 4 bytes past the end");
    CONSTANT("gain", cw_i32(2));
    FINDS_WARNING("which is a float");
}

static void add_tiles(cw_value to, cw_value from, int count) {
    OK(ADD(kernel, .module = mod, .kernel = "sort_and_sum_tiles",
           .grid = {((uint32_t)count + 511) / 512}, .block = {128},
           CW_ARGS(cw_out(to), cw_in(from), cw_i32(count))));
}

Test(kernels, cub_is_silent_unless_a_buffer_is_one_item_short) {
    mod = load_module("cub_blocks.ptx");
    static const int counts[] = {2, 511, 512, 513, 100003};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        const size_t size = sizeof(int) * (size_t)counts[i];
        const cw_value from = cw_buf(new_buffer(size, 0));
        add_tiles(cw_buf(new_buffer(size, 0)), from, counts[i]);
        FINDS_NOTHING();
        add_tiles(cw_buf(new_buffer(size - sizeof(int), 0)), from, counts[i]);
        FINDS_MISTAKE("writes 4 bytes past the end");
    }
}
