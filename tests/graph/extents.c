/* Edges follow the bytes that a launch touches, and not all that its arguments hold. */
#include "pointers.h"

enum { THREADS = 8, ROW = THREADS * sizeof(int), ROWS = 4 };

// clang-format off
static const char edge_cases_ptx[] =
    ".version 8.0\n.target sm_80\n.address_size 64\n"
    KERNEL("shift", ".param .u64 to, .param .u64 from, .param .u32 count",
           "ld.param.u32 %y, [count]; mov.u32 %x, %tid.x; setp.ge.u32 %p, %x, %y; @%p ret;"
           "ld.param.u64 %b, [from]; mad.wide.u32 %b, %x, 4, %b; ld.global.u32 %z, [%b+-4];"
           "ld.param.u64 %a, [to]; mad.wide.u32 %a, %x, 4, %a; st.global.u32 [%a], %z;")
    KERNEL("store_at_shared_size", ".param .u64 to",
           "ld.param.u64 %a, [to]; mov.u32 %x, %dynamic_smem_size; mad.wide.u32 %a, %x, 1, %a;"
           "st.global.u32 [%a], 1;")
    KERNEL("store_if_set", ".param .u64 to, .param .u64 flag",
           "ld.param.u64 %b, [flag]; ld.global.u32 %x, [%b]; setp.ne.u32 %p, %x, 0;"
           "ld.param.u64 %a, [to]; @%p st.global.u32 [%a+32], 1;")
    KERNEL("prefetch", ".param .u64 from, .param .u32 count",
           ".shared .align 4 .u32 word; ld.param.u64 %a, [from]; ld.param.u32 %y, [count];"
           "mov.u32 %x, %tid.x; setp.lt.u32 %p, %x, %y; selp.u32 %z, 4, 0, %p;"
           "mad.wide.u32 %a, %x, 4, %a; cp.async.ca.shared.global [word], [%a], 4, %z;");
// clang-format on

static cw_module *edge_cases;

static void open_all(void) {
    open_scene(121); /* new enough for cp.async, and for the PTX of any build */
    load_pointer_kernels();
    OK(cw_module_load_memory(ctx, edge_cases_ptx, sizeof edge_cases_ptx, NULL, &edge_cases));
}

static void close_all(void) {
    OK(cw_module_release(edge_cases));
    release_pointer_kernels();
}

TestSuite(extents, .init = open_all, .fini = close_all);

static void fill_row(cw_value matrix, cw_value row) {
    OK(ADD(kernel, .module = mod, .kernel = "fill_row", .grid = {1}, .block = {THREADS},
           CW_ARGS(matrix, row)));
}

static cw_value row_of(cw_value matrix, size_t row) {
    return cw_slice(matrix, row * ROW, ROW);
}

static void read_row(cw_value matrix, size_t row) {
    OK(ADD(copy, .to = graph_buffer(ROW), .from = row_of(matrix, row)));
}

static cw_value new_matrix(void) {
    return graph_buffer((size_t)ROWS * ROW);
}

Test(extents, kernels_on_different_rows_of_one_buffer_run_side_by_side) {
    const cw_value matrix = new_matrix();
    fill_row(matrix, cw_i32(0));
    fill_row(matrix, cw_i32(1));
    fill_row(matrix, cw_i32(0));
    read_row(matrix, 1);
    read_row(matrix, 2);
    SAME_TEXT(edges(), "1>3 2>4");
}

Test(extents, the_size_of_the_shared_memory_can_decide_them) {
    const cw_value matrix = new_matrix();
    for (uint32_t row = 0; row < 2; row++)
        OK(ADD(kernel, .module = edge_cases, .kernel = "store_at_shared_size", ONE_THREAD,
               .shared_bytes = row * ROW, CW_ARGS(matrix)));
    read_row(matrix, 1);
    SAME_TEXT(edges(), "2>3");
}

Test(extents, a_stated_access_holds_for_the_whole_argument) {
    const cw_value matrix = new_matrix();
    fill_row(cw_out(matrix), cw_i32(0));
    read_row(matrix, 3);
    SAME_TEXT(edges(), "1>2");
}

Test(extents, a_plan_holds_for_every_value_of_an_input) {
    const cw_value matrix = new_matrix();
    fill_row(matrix, new_input(graph, "row", cw_i32(0)));
    read_row(matrix, 3);
    OK(ADD(kernel, .module = mod, .kernel = "fill_row", .block = {THREADS},
           .threads = {new_input(graph, "threads", cw_u32(1))}, CW_ARGS(matrix, cw_i32(0))));
    SAME_TEXT(edges(), "1>2 2>3");
}

Test(extents, a_recognised_address_is_bounded_from_where_it_points) {
    cw_buffer *buffer = new_buffer((size_t)ROWS * ROW, 0);
    fill_row(cw_u64(cw_buffer_address(buffer) + (size_t)2 * ROW), cw_i32(-1));
    for (size_t row = 0; row < ROWS; row++)
        read_row(cw_buf(buffer), row);
    SAME_TEXT(edges(), "1>3");
}

Test(extents, a_kernel_that_leaves_its_slice_is_ordered_where_it_goes) {
    const cw_value kinds[] = {new_matrix(), cw_buf(new_buffer((size_t)ROWS * ROW, 0)),
                              cw_device(0x7f0000000000, (size_t)ROWS * ROW)};
    for (size_t i = 0; i < 3; i++) {
        fill_row(row_of(kinds[i], 1), cw_i32(-1));
        read_row(kinds[i], 0);
        read_row(kinds[i], 2);
    }
    SAME_TEXT(edges(), "1>2 4>5 7>8");
}

Test(extents, a_slice_of_a_variable_is_left_in_the_same_way) {
    const cw_value table = cw_var(symbol_of(mod, "table"));
    fill_row(cw_out(row_of(table, 0)), cw_i32(1));
    for (size_t row = 0; row < 3; row++)
        read_row(table, row);
    SAME_TEXT(edges(), "1>2 1>3");
}

Test(extents, a_slice_is_trusted_if_the_index_is_not_known) {
    const cw_value matrix = new_matrix();
    const cw_value row = new_input(graph, "row", cw_i32(0));
    fill_row(row_of(matrix, 0), row);
    fill_row(row_of(matrix, 1), row);
    SAME_TEXT(edges(), "");
}

/* Thread i copies `from[i - 1]` to `to[i]`, if i is less than `count`. */
static void shift(cw_value to, cw_value from, cw_value count) {
    OK(ADD(kernel, .module = edge_cases, .kernel = "shift", .grid = {1}, .block = {2 * THREADS},
           CW_ARGS(to, from, count)));
}

Test(extents, an_unknown_count_hides_neither_a_halo_nor_that_slices_are_apart) {
    const cw_value from = new_matrix();
    const cw_value to = new_matrix();
    const cw_value count = new_input(graph, "count", cw_u32(THREADS));
    OK(ADD(fill, .to = row_of(from, 0)));
    shift(row_of(to, 1), row_of(from, 1), count);
    shift(row_of(to, 2), row_of(from, 2), count);
    SAME_TEXT(edges(), "1>2");
}

Test(extents, an_overrun_counts_even_if_memory_decides_whether_it_happens) {
    const cw_value matrix = new_matrix();
    OK(ADD(kernel, .module = edge_cases, .kernel = "store_if_set", ONE_THREAD,
           CW_ARGS(row_of(matrix, 0), graph_buffer(4))));
    read_row(matrix, 1);
    SAME_TEXT(edges(), "1>2");
}

Test(extents, a_loose_bound_alone_does_not_widen_a_slice) {
    const cw_value matrix = new_matrix();
    OK(ADD(fill, .to = row_of(matrix, 1)));
    for (uint32_t count = THREADS; count <= THREADS + 1; count++)
        OK(ADD(kernel, .module = edge_cases, .kernel = "prefetch", .grid = {1},
               .block = {2 * THREADS}, CW_ARGS(row_of(matrix, 0), cw_u32(count))));
    SAME_TEXT(edges(), "1>3");
}

Test(extents, a_memory_input_does_not_hide_an_overrun_of_another_argument) {
    const cw_value to = new_matrix();
    shift(row_of(to, 0), new_input(graph, "from", new_matrix()), cw_u32(THREADS + 1));
    read_row(to, 1);
    SAME_TEXT(edges(), "1>2");
}

Test(extents, memory_of_size_0_counts_as_its_address) {
    cw_buffer *buffer = new_buffer((size_t)ROWS * ROW, 0);
    fill_row(cw_device(cw_buffer_address(buffer), 0), new_input(graph, "row", cw_i32(0)));
    read_row(cw_buf(buffer), 3);
    OK(ADD(fill, .to = new_matrix()));
    SAME_TEXT(edges(), "1>2");
}

Test(extents, a_kernel_that_is_not_understood_keeps_its_whole_argument) {
    const cw_value matrix = new_matrix();
    OK(ADD_PROBE("copy_and_print", CW_ARGS(matrix, graph_buffer(4))));
    read_row(matrix, 3);
    SAME_TEXT(edges(), "1>2");
}
