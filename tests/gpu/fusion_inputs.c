/* Fused kernels follow their inputs, and give way to unfused ones while those break the proof. */
#include "base/vec.h"
#include "fusion.h"

Test(fusion, memory_that_starts_unset_is_fused) {
    const cw_value in = new_input(graph, "in", cw_unset());
    const cw_value out = new_input(graph, "out", cw_unset());
    add_pair(out, own_floats(COUNT), in, cw_i32(COUNT));
    cw_exec *exec = instantiate_fused(graph, 0);
    cr_assert_gt(compilations, 0);
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_INVALID, "in");
    for (int round = 0; round < 3; round++) {
        cw_buffer *result = new_floats(COUNT);
        OK(cw_exec_set(exec, in, cw_buf(new_ramp(COUNT))));
        OK(cw_exec_set(exec, out, cw_buf(result)));
        run_without_compiling(exec);
        FUSES(exec, 2);
        EXPECT_FLOATS(result, COUNT, 2 * ramp(i) + 3);
    }
}

/* Shifted, the second kernel overwrites what other threads of the first have to read. */
Test(fusion, overlapping_memory_runs_unfused_until_it_is_apart_again) {
    enum { LARGE = 1 << 20, BYTES = LARGE * sizeof(float), APART = LARGE };
    static const size_t shifts[] = {APART, 1, APART, LARGE / 2, LARGE - 1, APART, 0, APART};
    cw_buffer *data = new_floats((size_t)2 * LARGE);
    const cw_value out = new_input(graph, "out", cw_slice(cw_buf(data), BYTES, BYTES));
    add_pair(out, own_floats(LARGE), cw_slice(cw_buf(data), 0, BYTES), cw_i32(LARGE));
    cw_exec *exec = instantiate_fused(graph, 0);
    for (size_t round = 0; round < CW_COUNT_OF(shifts); round++) {
        const size_t shift = shifts[round];
        write_ramp(data);
        OK(cw_exec_set(exec, out, cw_slice(cw_buf(data), shift * sizeof(float), BYTES)));
        run_without_compiling(exec);
        if (shift) /* in place, either is right */
            FUSES(exec, shift == APART ? 2 : 0);
        EXPECT_FLOATS(data, 2 * LARGE,
                      i >= shift && i < shift + LARGE ? 2 * ramp(i - shift) + 3 : ramp(i));
    }
}

Test(fusion, queued_launches_each_keep_their_own_values) {
    enum { LAUNCHES = 12 };
    const cw_value out = new_input(graph, "out", cw_unset());
    const cw_value amount = new_input(graph, "amount", cw_f32(0));
    const cw_value middle = own_floats(COUNT);
    ADD_ELEMENTWISE(graph, "scale", cw_i32(COUNT), middle, cw_buf(new_ramp(COUNT)), cw_f32(2));
    ADD_ELEMENTWISE(graph, "add_scalar", cw_i32(COUNT), out, middle, amount);
    cw_exec *exec = instantiate_fused(graph, 0);
    cw_buffer *results[LAUNCHES];
    for (int launch = 0; launch < LAUNCHES; launch++)
        results[launch] = new_floats(COUNT);
    for (int launch = 0; launch < LAUNCHES; launch++) {
        OK(cw_exec_set(exec, out, cw_buf(results[launch])));
        OK(cw_exec_set(exec, amount, cw_f32((float)launch)));
        OK(cw_exec_launch(exec, NULL, NULL));
    }
    FUSES(exec, 2);
    for (int launch = 0; launch < LAUNCHES; launch++)
        EXPECT_FLOATS(results[launch], COUNT, 2 * ramp(i) + (float)launch);
}

Test(fusion, a_count_may_start_at_zero) {
    static const int32_t counts[] = {COUNT, 1, 0, BLOCK + 1, COUNT};
    cw_buffer *data = new_floats(COUNT);
    const cw_value count = new_input(graph, "count", cw_i32(0));
    add_pair(cw_buf(data), own_floats(COUNT), cw_buf(data), count);
    cw_exec *exec = instantiate_fused(graph, 0);
    for (size_t round = 0; round < CW_COUNT_OF(counts); round++) {
        write_ramp(data);
        OK(cw_exec_set(exec, count, cw_i32(counts[round])));
        run_without_compiling(exec);
        EXPECT_FLOATS(data, COUNT, i < (size_t)counts[round] ? 2 * ramp(i) + 3 : ramp(i));
    }
    FUSES(exec, 2);
}

Test(fusion, a_grid_that_prefetches_may_shrink) {
    enum { LARGE = (1 << 23) + 3 };
    static const int32_t counts[] = {LARGE, 300007, 1};
    cw_buffer *data = new_floats(LARGE);
    const cw_value count = new_input(graph, "count", cw_i32(LARGE));
    add_pair(cw_buf(data), own_floats(LARGE), cw_buf(data), count);
    cw_exec *exec = instantiate_fused(graph, 0);
    for (size_t round = 0; round < CW_COUNT_OF(counts); round++) {
        write_ramp(data);
        OK(cw_exec_set(exec, count, cw_i32(counts[round])));
        run_without_compiling(exec);
        FUSES(exec, 2);
        EXPECT_FLOATS(data, LARGE, i < (size_t)counts[round] ? 2 * ramp(i) + 3 : ramp(i));
    }
}

Test(fusion, each_node_can_be_disabled) {
    static const char *const names[] = {"first", "second", "third"};
    cw_buffer *data = new_floats(COUNT);
    cw_value switches[CW_COUNT_OF(names)];
    for (size_t node = 0; node < CW_COUNT_OF(names); node++) {
        switches[node] = new_input(graph, names[node], cw_u8(node != 1));
        cw_kernel_desc *desc = ELEMENTWISE("add_scalar", cw_i32(COUNT), cw_buf(data), cw_buf(data),
                                           cw_f32((float)(1U << node)));
        desc->enabled = switches[node];
        OK(cw_graph_add_kernel(graph, desc, NULL));
    }
    cw_exec *exec = instantiate_fused(graph, 0);
    for (unsigned mask = 0; mask < 8; mask++) {
        write_ramp(data);
        for (size_t node = 0; node < CW_COUNT_OF(names); node++)
            OK(cw_exec_set(exec, switches[node], cw_u8(mask >> node & 1)));
        run_without_compiling(exec);
        EXPECT_FLOATS(data, COUNT, ramp(i) + (float)mask);
    }
    FUSES(exec, 3);
}

Test(fusion, a_disabled_producer_leaves_what_an_earlier_launch_wrote) {
    cw_buffer *out = new_floats(COUNT);
    const cw_value on = new_input(graph, "on", cw_u8(1));
    const cw_value amount = new_input(graph, "amount", cw_f32(0));
    const cw_value middle = own_floats(COUNT);
    cw_kernel_desc *producer =
        ELEMENTWISE("scale", cw_i32(COUNT), middle, cw_buf(new_ramp(COUNT)), cw_f32(2));
    producer->enabled = on;
    OK(cw_graph_add_kernel(graph, producer, NULL));
    ADD_ELEMENTWISE(graph, "add_scalar", cw_i32(COUNT), cw_buf(out), middle, amount);
    cw_exec *exec = instantiate_fused(graph, 0);
    FUSES(exec, 2);
    run_without_compiling(exec);
    OK(cw_exec_set(exec, on, cw_u8(0)));
    OK(cw_exec_set(exec, amount, cw_f32(5)));
    run_without_compiling(exec);
    EXPECT_FLOATS(out, COUNT, 2 * ramp(i) + 5);
}

typedef struct span {
    float *data;
    int32_t count;
    float factor;
} span;

#define SPAN(memory, scalar)                                                            \
    CW_STRUCT(span, CW_FIELD(span, data, memory), CW_FIELD(span, count, cw_i32(COUNT)), \
              CW_FIELD(span, factor, scalar))

Test(fusion, members_of_structs_follow_their_inputs) {
    const cw_value out = new_input(graph, "out", cw_unset());
    const cw_value factor = new_input(graph, "factor", cw_f32(1));
    const cw_value memory[] = {cw_buf(new_ramp(COUNT)), own_floats(COUNT), out};
    for (size_t i = 0; i < 2; i++)
        OK(cw_graph_add_kernel(
            graph,
            PROBE("scale_struct", .threads = {cw_i32(COUNT)}, .block = {BLOCK},
                  CW_ARGS(SPAN(memory[i + 1], cw_f32(0)), SPAN(memory[i], factor))),
            NULL));
    cw_exec *exec = instantiate_fused(graph, 0);
    for (int round = 2; round < 5; round++) {
        cw_buffer *result = new_floats(COUNT);
        OK(cw_exec_set(exec, out, cw_buf(result)));
        OK(cw_exec_set(exec, factor, cw_f32((float)round)));
        run_without_compiling(exec);
        FUSES(exec, 2);
        EXPECT_FLOATS(result, COUNT, ramp(i) * (float)(round * round));
    }
}

static cw_value texture_over(cw_value memory) {
    cw_value texture;
    OK(cw_graph_add_texture(graph, CW_DESC(texture, .memory = memory, .format = CW_TEXEL_F32),
                            &texture));
    return texture;
}

Test(fusion, a_texture_follows_its_memory) {
    cw_buffer *out = new_floats(COUNT);
    const cw_value in = new_input(graph, "in", cw_buf(new_ramp(COUNT)));
    const cw_value middle = own_floats(COUNT);
    ADD_ELEMENTWISE(graph, "read_texture", cw_i32(COUNT), middle, texture_over(in));
    ADD_ELEMENTWISE(graph, "add_scalar", cw_i32(COUNT), cw_buf(out), middle, cw_f32(3));
    cw_exec *exec = instantiate_fused(graph, 0);
    run_without_compiling(exec);
    FUSES(exec, 2);
    EXPECT_FLOATS(out, COUNT, ramp(i) + 3);
    OK(cw_exec_set(exec, in, cw_buf(new_floats(COUNT))));
    run_without_compiling(exec);
    FUSES(exec, 2);
    EXPECT_FLOATS(out, COUNT, 3);
}

/* The texture cache does not see the writes of the kernel that reads it, even in one block. */
Test(fusion, a_texture_is_not_fused_with_the_writer_of_its_memory) {
    cw_buffer *out = new_floats(BLOCK);
    const cw_value middle = own_floats(BLOCK);
    ADD_ELEMENTWISE(graph, "scale", cw_i32(BLOCK), middle, cw_buf(new_ramp(BLOCK)), cw_f32(2));
    ADD_ELEMENTWISE(graph, "read_texture", cw_i32(BLOCK), cw_buf(out), texture_over(middle));
    cw_exec *exec = instantiate_fused(graph, 0);
    run_without_compiling(exec);
    FUSES(exec, 0);
    EXPECT_FLOATS(out, BLOCK, 2 * ramp(i));
}

Test(fusion, launch_shapes_can_be_inputs) {
    /* The blocks of each kernel, and the threads in a block. Some do not cover the count. */
    static const uint32_t shapes[][3] = {{20, 20, 256}, {40, 50, 128}, {5, 5, 1024}, {3, 7, 100},
                                         {9, 2, 33},    {0, 4, 64},    {20, 20, 256}};
    cw_buffer *data = new_floats(COUNT);
    const cw_value inputs[] = {new_input(graph, "first", cw_u32(shapes[0][0])),
                               new_input(graph, "second", cw_u32(shapes[0][1])),
                               new_input(graph, "block", cw_u32(shapes[0][2]))};
    for (size_t i = 0; i < 2; i++)
        OK(cw_graph_add_kernel(graph,
                               PROBE(i ? "add_scalar" : "scale", .grid_from = {inputs[i]},
                                     .block_from = {inputs[2]},
                                     CW_ARGS(cw_buf(data), cw_buf(data), cw_f32(2), cw_i32(COUNT))),
                               NULL));
    cw_exec *exec = instantiate_fused(graph, 0);
    for (size_t round = 0; round < CW_COUNT_OF(shapes); round++) {
        const uint32_t *shape = shapes[round];
        write_ramp(data);
        for (size_t i = 0; i < CW_COUNT_OF(inputs); i++)
            OK(cw_exec_set(exec, inputs[i], cw_u32(shape[i])));
        run_without_compiling(exec);
        EXPECT_FLOATS(data, COUNT,
                      ramp(i) * (i / shape[2] < shape[0] ? 2 : 1) +
                          (i / shape[2] < shape[1] ? 2 : 0));
    }
    FUSES(exec, 2);
}

Test(fusion, the_memory_of_an_alloc_node_carries_values) {
    cw_buffer *data = new_ramp(COUNT);
    cw_value middle;
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = sizeof(float[COUNT])), &middle, NULL));
    add_pair(cw_buf(data), middle, cw_buf(data), cw_i32(COUNT));
    OK(ADD(free, .memory = middle));
    cw_exec *exec = instantiate_fused(graph, 0);
    run_without_compiling(exec);
    run_without_compiling(exec);
    FUSES(exec, 2);
    EXPECT_FLOATS(data, COUNT, 4 * ramp(i) + 9);
}
