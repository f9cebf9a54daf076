/* What nvcc makes of common ways to index, fused or refused. */
#include "fusion.h"

enum { WIDTH = 100, HEIGHT = 53, AREA = WIDTH * HEIGHT };

static cw_exec *run_fused(void) {
    cw_exec *exec = instantiate_fused(graph, 0);
    run_without_compiling(exec);
    return exec;
}

/* Computes data = 2 * data + 3 over AREA elements, with `first` as the multiplication. */
static void check_followed_by_addition(cw_buffer *data, const cw_kernel_desc *first) {
    OK(cw_graph_add_kernel(graph, first, NULL));
    ADD_ELEMENTWISE(graph, "add_scalar", cw_i32(AREA), cw_buf(data), cw_buf(data), cw_f32(3));
    FUSES(run_fused(), 2);
    EXPECT_FLOATS(data, AREA, 2 * ramp(i) + 3);
}

Test(fusion, strides_as_arguments_are_fused) {
    cw_buffer *data = new_ramp(AREA);
    check_followed_by_addition(data, ELEMENTWISE("scale_strided", cw_i32(AREA), cw_buf(data),
                                                 cw_i32(1), cw_buf(data), cw_i32(1), cw_f32(2)));
}

Test(fusion, a_quotient_and_a_remainder_are_fused) {
    cw_buffer *data = new_ramp(AREA);
    check_followed_by_addition(data, ELEMENTWISE("scale_div_rem", cw_i32(AREA), cw_buf(data),
                                                 cw_buf(data), cw_f32(2), cw_i32(WIDTH)));
}

Test(fusion, grid_stride_loops_are_fused) {
    cw_buffer *data = new_ramp(AREA);
    for (int i = 0; i < 2; i++)
        OK(cw_graph_add_kernel(graph,
                               PROBE("scale_grid_stride", .grid = {3}, .block = {BLOCK},
                                     CW_ARGS(cw_buf(data), cw_buf(data), cw_f32(2), cw_i32(AREA))),
                               NULL));
    FUSES(run_fused(), 2);
    EXPECT_FLOATS(data, AREA, 4 * ramp(i));
}

Test(fusion, pitched_rows_are_fused) {
    enum { USED = WIDTH - 9 };
    cw_buffer *data = new_ramp(AREA);
    for (int i = 0; i < 2; i++)
        OK(cw_graph_add_kernel(graph,
                               PROBE("scale_pitched", .threads = {cw_i32(USED), cw_i32(HEIGHT)},
                                     .block = {32, 8},
                                     CW_ARGS(cw_buf(data), cw_buf(data), cw_f32(2), cw_i32(USED),
                                             cw_i32(HEIGHT), cw_i32(WIDTH))),
                               NULL));
    FUSES(run_fused(), 2);
    EXPECT_FLOATS(data, AREA, i % WIDTH < USED ? 4 * ramp(i) : ramp(i));
}

/* Angles above 105,615 take the way through the math library's table. */
Test(fusion, sines_of_large_angles_keep_their_bits) {
    cw_buffer *in = new_ramp(COUNT), *out = new_floats(COUNT);
    for (int i = 0; i < 2; i++) {
        ADD_ELEMENTWISE(graph, "scale", cw_i32(COUNT), cw_buf(out), cw_buf(i ? out : in),
                        cw_f32(3e5F));
        ADD_ELEMENTWISE(graph, "sine", cw_i32(COUNT), cw_buf(out), cw_buf(out));
    }
    static float unfused[COUNT];
    run(instantiate(graph));
    memcpy(unfused, floats_of(out), sizeof unfused);
    write_ramp(out);
    FUSES(run_fused(), 4);
    EXPECT_FLOATS(out, COUNT, unfused[i]);
}

/* axpy loads x with ld.global.nc, which must not pass the store of the kernel before it. */
Test(fusion, a_noncoherent_load_sees_the_store_before_it) {
    cw_buffer *x = new_ramp(COUNT), *y = new_ramp(COUNT);
    ADD_ELEMENTWISE(graph, "scale", cw_i32(COUNT), cw_buf(x), cw_buf(x), cw_f32(2));
    ADD_ELEMENTWISE(graph, "axpy", cw_i32(COUNT), cw_buf(y), cw_buf(x), cw_f32(3));
    FUSES(run_fused(), 2);
    EXPECT_FLOATS(y, COUNT, 7 * ramp(i));
}

Test(fusion, a_reduction_in_each_block_follows_its_producer) {
    enum { BLOCKS = (COUNT + BLOCK - 1) / BLOCK };
    cw_buffer *sums = new_floats(BLOCKS);
    const cw_value middle = graph_buffer(sizeof(float[COUNT]));
    ADD_ELEMENTWISE(graph, "scale", cw_i32(COUNT), middle, cw_buf(new_ramp(COUNT)), cw_f32(2));
    ADD_ELEMENTWISE(graph, "block_reduce", cw_i32(COUNT), cw_buf(sums), middle);
    FUSES(run_fused(), 2);
    float wanted[BLOCKS] = {0};
    for (size_t i = 0; i < COUNT; i++)
        wanted[i / BLOCK] += 2 * ramp(i);
    EXPECT_FLOATS(sums, BLOCKS, wanted[i]);
}

Test(fusion, a_kernel_that_calls_printf_is_still_right) {
    cw_buffer *data = new_ramp(COUNT);
    ADD_ELEMENTWISE(graph, "print_negatives", cw_i32(COUNT), cw_buf(data), cw_buf(data));
    add_pair(cw_buf(data), cw_buf(data), cw_buf(data), cw_i32(COUNT));
    cr_assert_geq(fused_nodes(run_fused()), 2);
    EXPECT_FLOATS(data, COUNT, 2 * ramp(i) + 3);
}

Test(fusion, a_stencil_is_not_fused_with_a_write_to_its_input) {
    cw_buffer *data = new_ramp(COUNT);
    const cw_value middle = graph_buffer(sizeof(float[COUNT]));
    ADD_ELEMENTWISE(graph, "stencil", cw_i32(COUNT), middle, cw_buf(data));
    ADD_ELEMENTWISE(graph, "scale", cw_i32(COUNT), cw_buf(data), middle, cw_f32(1));
    FUSES(run_fused(), 0);
    EXPECT_FLOATS(data, COUNT, ramp(i ? i - 1 : 0) + ramp(i) + ramp(i + 1 < COUNT ? i + 1 : i));
}
