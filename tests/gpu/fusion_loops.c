/* While nodes that become one kernel. */
#include "base/vec.h"
#include "fusion.h"

enum { ONE_BLOCK = 201, LARGER_THAN_THE_DEVICE = 1 << 22 };
enum { CONDITION = 1, LIMIT = 2 };

/* Runs a loop that has a condition, a limit or both, for several values of them. */
static cw_exec *check_loop(size_t count, unsigned ends) {
    static const struct {
        uint32_t start, limit;
    } rounds[] = {{3, 8}, {0, 4}, {9, 0}, {1, 1}, {100, 41}, {6, 6}};
    cw_buffer *data = new_floats(count);
    cw_buffer *words = new_buffer(sizeof(uint32_t[2]), 0);
    cw_while_desc *desc = CW_DESC(while, .passes = word_of(words, 1));
    if (ends & CONDITION)
        desc->condition = word_of(words, 0);
    if (ends & LIMIT)
        desc->max_iterations = new_input(graph, "limit", cw_u32(0));
    add_reversing_loop(data, desc);
    cw_exec *exec = instantiate_fused(graph, 0);

    for (size_t round = 0; round < CW_COUNT_OF(rounds); round++) {
        const uint32_t start = rounds[round].start, limit = rounds[round].limit;
        const bool reaches_limit = ends == LIMIT || (ends & LIMIT && limit < start);
        const uint32_t passes = reaches_limit ? limit : start;
        write_ramp(data);
        OK(cw_buffer_write(words, 0, (const uint32_t[]){start, 77}, sizeof(uint32_t[2])));
        if (ends & LIMIT)
            OK(cw_exec_set(exec, desc->max_iterations, cw_u32(limit)));
        run_without_compiling(exec);
        cr_assert_eq(read_int(words, 0), (int)(ends & CONDITION ? start - passes : start));
        cr_assert_eq(read_int(words, 1), (int)passes);
        EXPECT_FLOATS(data, count, reversed_ramp(i, count, passes));
    }
    return exec;
}

/* The fused kernel does the work of the while node and of each node in its body. */
static void check_fused_loop(size_t count, unsigned ends) {
    FUSES(check_loop(count, ends), ends & CONDITION ? 4 : 3);
}

Test(fusion, a_loop_of_one_block_ends_by_its_condition) {
    check_fused_loop(ONE_BLOCK, CONDITION);
}

Test(fusion, a_loop_of_one_block_ends_at_its_limit) {
    check_fused_loop(ONE_BLOCK, LIMIT);
}

Test(fusion, a_loop_of_one_block_ends_at_the_first_of_both) {
    check_fused_loop(ONE_BLOCK, CONDITION | LIMIT);
}

Test(fusion, a_loop_of_several_blocks_ends_by_its_condition) {
    check_fused_loop(COUNT, CONDITION);
}

Test(fusion, a_loop_of_several_blocks_ends_at_its_limit) {
    check_fused_loop(COUNT, LIMIT);
}

Test(fusion, a_loop_of_several_blocks_ends_at_the_first_of_both) {
    check_fused_loop(COUNT, CONDITION | LIMIT);
}

Test(fusion, a_loop_whose_blocks_do_not_fit_the_device_is_still_right) {
    (void)check_loop(LARGER_THAN_THE_DEVICE, CONDITION | LIMIT);
}

/* Block 0 races the others to the end, since no grid barrier comes before it. */
Test(fusion, a_loop_of_one_iteration_may_fill_the_device) {
    enum { LAUNCHES = 500 };
    cw_context_info info = {.struct_size = sizeof info};
    OK(cw_context_get_info(ctx, &info));
    const int32_t count = 4 * (int32_t)info.sm_count * BLOCK;
    cw_buffer *data = new_ramp((size_t)count);
    cw_graph *body = new_graph();
    ADD_ELEMENTWISE(body, "add_scalar", cw_i32(count), cw_buf(data), cw_buf(data), cw_f32(1));
    OK(ADD(while, .body = body, .max_iterations = cw_u32(1)));
    cw_exec *exec = instantiate_fused(graph, 0);
    FUSES(exec, 2);
    for (int launch = 0; launch < LAUNCHES; launch++)
        OK(cw_exec_launch(exec, NULL, NULL));
    EXPECT_FLOATS(data, count, ramp(i) + LAUNCHES);
}

/* The float 0x00000001 is the smallest denormal, so adding the count's bits as floats sums it. */
Test(fusion, a_fused_body_reads_the_count_of_iterations) {
    cw_buffer *words = new_buffer(sizeof(uint32_t[2]), 0);
    cw_graph *body = new_graph();
    ADD_ELEMENTWISE(body, "add", cw_i32(1), word_of(words, 0), word_of(words, 0),
                    word_of(words, 1));
    OK(ADD(while, .body = body, .max_iterations = cw_u32(10), .passes = word_of(words, 1)));
    cw_exec *exec = instantiate_fused(graph, 0);
    run_without_compiling(exec);
    FUSES(exec, 2);
    SAME_TEXT(ints_of(words, 2), "45 10");
}

Test(fusion, loops_of_several_blocks_run_side_by_side) {
    enum { EXECS = 4, LAUNCHES = 10, ITERATIONS = 7 };
    cw_buffer *data[EXECS];
    cw_exec *execs[EXECS];
    cw_stream *streams[EXECS];
    for (size_t each = 0; each < EXECS; each++) {
        graph = new_graph();
        data[each] = new_ramp(COUNT);
        add_reversing_loop(data[each], CW_DESC(while, .max_iterations = cw_u32(ITERATIONS)));
        execs[each] = instantiate_fused(graph, 0);
        streams[each] = new_stream();
        FUSES(execs[each], 3);
    }
    for (size_t i = 0; i < (size_t)EXECS * LAUNCHES; i++)
        OK(cw_exec_launch(execs[i % EXECS], streams[i % EXECS], NULL));
    for (size_t each = 0; each < EXECS; each++)
        EXPECT_FLOATS(data[each], COUNT, reversed_ramp(i, COUNT, LAUNCHES * ITERATIONS));
}
