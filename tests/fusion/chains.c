/* Which dependent nodes become one kernel, and why others do not. */
#include "base/vec.h"
#include "decisions.h"

TestSuite(chains, .init = open_decisions, .fini = close_scene);

enum { WIDTH = 100, HEIGHT = 50 };

/* Adds a kernel that writes all of a new buffer. */
static cw_value produce(void) {
    const cw_value out = floats();
    ADD_ELEMENTWISE(graph, "scale", ALL, out, floats(), cw_f32(2));
    return out;
}

static void consume(cw_value in) {
    ADD_ELEMENTWISE(graph, "add_scalar", ALL, floats(), in, cw_f32(3));
}

static cw_value from_element(cw_value memory, size_t first, size_t count) {
    return cw_slice(memory, first * sizeof(float), count * sizeof(float));
}

/* ---- Each thread depends only on itself ---- */

Test(chains, kernels_of_different_modules_are_fused) {
    const cw_value middle = produce();
    mod = load_module("../tests/fusion/kernels2.fatbin");
    consume(middle);
    STEPS("1+2");
    SAME_TEXT(explanations, "One kernel runs 2 nodes: 1 load replaced by a register.\n");
    cr_assert(fused_step.grid[0] == (COUNT + BLOCK - 1) / BLOCK && fused_step.block[0] == BLOCK);
}

Test(chains, a_shorter_kernel_follows_a_longer_one) {
    ADD_ELEMENTWISE(graph, "add_scalar", cw_i32(300), floats(), produce(), cw_f32(3));
    STEPS("1+2");
}

Test(chains, threads_are_renumbered_for_another_size_of_block) {
    OK(ADD(kernel, .module = mod, .kernel = "add_scalar", .threads = {ALL}, .block = {96},
           CW_ARGS(floats(), produce(), cw_f32(3), ALL)));
    STEPS("1+2");
    HOLDS(explanations, "1 node with remapped thread indices, 1 load replaced by a register");
}

Test(chains, rows_follow_a_flat_kernel) {
    OK(ADD(kernel, .module = mod, .kernel = "scale_pitched", .block = {32, 8},
           .threads = {cw_i32(WIDTH), cw_i32(HEIGHT)},
           CW_ARGS(floats(), produce(), cw_f32(2), cw_i32(WIDTH), cw_i32(HEIGHT), cw_i32(WIDTH))));
    STEPS("1+2");
}

Test(chains, a_quotient_and_a_remainder_make_the_index_again) {
    ADD_ELEMENTWISE(graph, "scale_div_rem", ALL, floats(), produce(), cw_f32(2), cw_i32(WIDTH));
    STEPS("1+2");
    LACKS(fused_ptx, " div.");
}

static void add_strided(cw_value out, int out_stride, cw_value in, int in_stride) {
    ADD_ELEMENTWISE(graph, "scale_strided", cw_i32(COUNT / 3), out, cw_i32(out_stride), in,
                    cw_i32(in_stride), cw_f32(2));
}

Test(chains, strides_must_agree) {
    const cw_value first = floats(), second = floats();
    add_strided(first, 3, floats(), 1);
    add_strided(second, 2, first, 3);
    add_strided(floats(), 1, second, 3);
    STEPS("1+2 3");
    HOLDS(explanations, "Node 3 is not fused with node 2 (kernel scale_strided), because nodes 2 "
                        "and 3 may access the same bytes of");
}

Test(chains, grid_stride_loops_must_have_the_same_step) {
    const cw_value data = floats();
    static const uint32_t grids[] = {4, 4, 5};
    for (size_t i = 0; i < CW_COUNT_OF(grids); i++)
        OK(ADD(kernel, .module = mod, .kernel = "scale_grid_stride", .grid = {grids[i]},
               .block = {BLOCK}, CW_ARGS(data, data, cw_f32(2), ALL)));
    STEPS("1+2 3");
}

Test(chains, pointers_may_be_members_of_structs) {
    typedef struct span {
        float *data;
        int32_t count;
        float factor;
    } span;
    const cw_value in = produce(), out = floats();
    OK(ADD(kernel, .module = mod, .kernel = "scale_struct", .threads = {ALL}, .block = {BLOCK},
           CW_ARGS(CW_STRUCT(span, CW_FIELD(span, data, out), CW_FIELD(span, count, ALL)),
                   CW_STRUCT(span, CW_FIELD(span, data, in), CW_FIELD(span, factor, cw_f32(2))))));
    STEPS("1+2");
}

Test(chains, each_sine_has_its_own_table) {
    const cw_value data = produce();
    ADD_ELEMENTWISE(graph, "sine", ALL, data, data);
    ADD_ELEMENTWISE(graph, "sine", ALL, data, data);
    STEPS("1+2+3");
    HOLDS(explanations, "2 loads replaced by registers");
}

Test(chains, inputs_may_start_unset_or_at_zero) {
    add_pair(new_input(graph, "out", cw_unset()), floats(), new_input(graph, "in", cw_unset()),
             new_input(graph, "count", cw_i32(0)));
    STEPS("1+2");
    cr_assert_not(fused_step.enabled);
}

Test(chains, only_integers_that_are_not_inputs_are_folded) {
    const cw_value middle = floats();
    ADD_ELEMENTWISE(graph, "scale", cw_i32(0x1234), middle, floats(), cw_f32(2));
    const cw_value count = new_input(graph, "count", cw_i32(0x1233));
    ADD_ELEMENTWISE(graph, "add_scalar", count, floats(), middle, cw_f32(3));
    STEPS("1+2");
    HOLDS(fused_ptx, "0x1234;");
    LACKS(fused_ptx, "0x1233;");
}

Test(chains, only_large_grids_prefetch) {
    enum { LARGE = 1 << 23 };
    consume(produce());
    STEPS("1+2");
    LACKS(fused_ptx, "prefetch");
    const cw_value data = own_floats(LARGE);
    add_pair(data, data, data, cw_i32(LARGE));
    STEPS("1+2 3+4");
    cr_assert_eq(count_in_ptx("prefetch.global.L2"), 1);
}

/* ---- Copies and fills ---- */

Test(chains, small_fills_and_copies_join_in) {
    const cw_value zeros = floats(), copied = floats(), sum = floats();
    OK(ADD(fill, .to = zeros));
    OK(ADD(copy, .to = copied, .from = produce()));
    ADD_ELEMENTWISE(graph, "add", ALL, sum, zeros, copied);
    STEPS("1+2+3+4");
}

Test(chains, large_copies_and_downloads_are_left_to_the_driver) {
    enum { LARGE = (1 << 20) + 1 };
    const cw_value data = cw_buf(new_floats(LARGE));
    ADD_ELEMENTWISE(graph, "scale", cw_i32(LARGE), data, data, cw_f32(2));
    OK(ADD(copy, .to = cw_buf(new_floats(LARGE)), .from = data));
    OK(ADD(copy, .to = cw_buf(new_buffer(64, CW_BUFFER_HOST)), .from = cw_slice(data, 0, 64)));
    STEPS("1 2 3");
    HOLDS(explanations, "Node 2 cannot be fused: it copies or fills more than 4 MiB");
    HOLDS(explanations, "Node 3 cannot be fused: it is a 2D copy or fill, or its memory is not all "
                        "in this device's");
}

/* Had it joined, the kernels would run unfused whenever it was a download. */
Test(chains, a_copy_to_an_unset_input_is_left_out) {
    const cw_value out = new_input(graph, "out", cw_unset());
    add_pair(out, floats(), floats(), ALL);
    OK(ADD(copy, .to = new_input(graph, "staging", cw_unset()), .from = out));
    STEPS("1+2 3");
    HOLDS(explanations, "may become host memory");
}

/* ---- Threads depend on their block ---- */

Test(chains, a_block_barrier_orders_the_threads_of_a_block) {
    const cw_value reversed = floats();
    OK(ADD(kernel, .module = mod, .kernel = "block_reverse", .grid = {COUNT / BLOCK},
           .block = {BLOCK}, CW_ARGS(reversed, produce())));
    ADD_ELEMENTWISE(graph, "block_reduce", ALL, floats(), reversed);
    STEPS("1+2+3");
    HOLDS(explanations, "2 block barriers");
}

Test(chains, anything_may_follow_in_a_single_block) {
    const cw_value data[] = {floats(), floats()};
    ADD_ELEMENTWISE(graph, "stencil", cw_i32(BLOCK), data[1], data[0]);
    ADD_ELEMENTWISE(graph, "gather", cw_i32(BLOCK), data[0], data[1], floats());
    STEPS("1+2");
    HOLDS(explanations, "1 block barrier");
}

Test(chains, repeated_kernels_become_a_loop) {
    const cw_value data[] = {floats(), floats()};
    for (int i = 0; i < 100; i++)
        ADD_ELEMENTWISE(graph, "stencil", cw_i32(BLOCK), data[i % 2], data[!(i % 2)]);
    LACKS(steps_with(0), " ");
    HOLDS(explanations, "99 block barriers, 99 nodes rolled into a loop");
    cr_assert_eq(count_in_ptx("st.global"), 2);
}

/* ---- What stays apart ---- */

Test(chains, a_kernel_cannot_read_what_its_neighbours_wrote) {
    cw_buffer *middle;
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .name = "heat", .size = sizeof(float[COUNT])),
                        &middle));
    ADD_ELEMENTWISE(graph, "scale", ALL, cw_buf(middle), floats(), cw_f32(2));
    ADD_ELEMENTWISE(graph, "stencil", ALL, floats(), cw_buf(middle));
    OK(cw_buffer_release(middle));
    STEPS("1 2");
    SAME_TEXT(explanations,
              "Node 2 is not fused with node 1 (kernel scale), because nodes 1 and 2 "
              "may access the same bytes of buffer 'heat' from different threads, and "
              "one of them writes.\n");
}

Test(chains, a_kernel_cannot_overwrite_what_its_neighbours_read) {
    const cw_value in = floats(), out = floats();
    ADD_ELEMENTWISE(graph, "stencil", ALL, out, in);
    ADD_ELEMENTWISE(graph, "scale", ALL, floats(), out, cw_f32(2));
    ADD_ELEMENTWISE(graph, "scale", ALL, in, out, cw_f32(2));
    STEPS("1+2 3");
}

Test(chains, a_shifted_slice_belongs_to_other_threads) {
    ADD_ELEMENTWISE(graph, "scale", cw_i32(COUNT - 1), floats(),
                    from_element(produce(), 1, COUNT - 1), cw_f32(2));
    STEPS("1 2");
}

Test(chains, a_gather_may_take_its_indices_from_the_chain_but_not_its_data) {
    const cw_value gathered = floats();
    ADD_ELEMENTWISE(graph, "gather", ALL, gathered, floats(), produce());
    ADD_ELEMENTWISE(graph, "gather", ALL, floats(), gathered, floats());
    STEPS("1+2 3");
}

Test(chains, atomics_may_end_a_chain_but_nothing_can_read_their_result) {
    const cw_value bins = floats();
    ADD_ELEMENTWISE(graph, "atomic_histogram", ALL, bins, produce());
    consume(bins);
    STEPS("1+2 3");
}

Test(chains, a_texture_cannot_be_read_by_the_kernel_that_writes_its_memory) {
    cw_value texture;
    const cw_value texels = floats();
    ADD_ELEMENTWISE(graph, "scale", cw_i32(BLOCK), texels, floats(), cw_f32(2));
    OK(cw_graph_add_texture(graph, CW_DESC(texture, .memory = texels, .format = CW_TEXEL_F32),
                            &texture));
    ADD_ELEMENTWISE(graph, "read_texture", cw_i32(BLOCK), floats(), texture);
    STEPS("1 2");
    HOLDS(explanations, "which node 2 reads as a texture");
}

Test(chains, an_order_that_the_caller_states_is_kept_for_whole_grids) {
    const cw_value middle = produce();
    cw_kernel_desc *second = ELEMENTWISE("add_scalar", ALL, floats(), middle, cw_f32(3));
    second->after = (const cw_node[]){1};
    second->after_count = 1;
    OK(cw_graph_add_kernel(graph, second, NULL));
    STEPS("1 2");
    HOLDS(explanations, "because .after, .uses or CW_EXEC_IN_ORDER requires one grid to "
                        "finish before the other starts");
}

Test(chains, nothing_is_fused_in_order_or_when_checked) {
    consume(produce());
    SAME_TEXT(steps_with(CW_EXEC_IN_ORDER), "1 2");
    SAME_TEXT(steps_with(CW_EXEC_CHECKED), "1 2");
}

Test(chains, a_node_that_must_run_between_two_keeps_them_apart) {
    const cw_value first = produce(), second = floats();
    ADD_ELEMENTWISE(graph, "print_negatives", ALL, second, first);
    ADD_ELEMENTWISE(graph, "add", ALL, floats(), first, second);
    STEPS("1 2 3");
    HOLDS(explanations, "Node 2 cannot be fused: it calls a function that was not inlined.");
    HOLDS(explanations, "Node 3 is not fused with node 2, which cannot be fused");
}

Test(chains, a_detour_from_a_group_keeps_its_end_out) {
    const cw_value first = produce(), second = floats(), detour = floats();
    const cw_value pinned = cw_buf(new_buffer(sizeof(float[COUNT]), CW_BUFFER_HOST));
    OK(ADD(copy, .to = pinned, .from = first));
    ADD_ELEMENTWISE(graph, "scale", ALL, second, first, cw_f32(2));
    OK(ADD(copy, .to = detour, .from = pinned));
    ADD_ELEMENTWISE(graph, "add", ALL, floats(), second, detour);
    STEPS("1+3 2 4 5");
}

Test(chains, long_work_that_runs_side_by_side_is_not_put_in_a_row) {
    enum { LONG = 1 << 20 };
    const cw_value data[] = {cw_buf(new_floats(LONG)), cw_buf(new_floats(LONG))};
    ADD_ELEMENTWISE(graph, "scale", cw_i32(BLOCK), data[0], floats(), cw_f32(2));
    OK(ADD(kernel, .module = mod, .kernel = "scale_grid_stride", .grid = {1}, .block = {BLOCK},
           CW_ARGS(data[1], data[0], cw_f32(2), cw_i32(LONG))));
    OK(ADD(copy, .to = cw_buf(new_buffer(64, CW_BUFFER_HOST)), .from = cw_slice(data[0], 0, 64)));
    STEPS("1 2 3");
    HOLDS(explanations, "long-running work that can now run concurrently would have to wait");
}

Test(chains, a_very_long_chain_is_cut_into_several_kernels) {
    const cw_value data = floats();
    for (int i = 0; i < 300; i++)
        ADD_ELEMENTWISE(graph, "add_scalar", ALL, data, data, cw_f32(1));
    size_t cuts = 0;
    for (const char *at = steps_with(0); (at = strchr(at, ' ')); at++)
        cuts++;
    cr_assert(cuts >= 1 && cuts <= 3, "%zu cuts", cuts);
    HOLDS(explanations, "too much code, shared memory or arguments");
}

Test(chains, a_module_with_no_ptx_gets_one_notice_with_the_flag) {
    mod = load_module("../tests/fusion/kernels.cubin");
    consume(produce());
    STEPS("1 2");
    HOLDS(warnings, "kernel scale runs unfused");
    HOLDS(warnings, "-gencode=arch=compute_");
    LACKS(warnings, "add_scalar");
}
