/* Switching nodes off and on. */
#include "../support/scene.h"

TestSuite(enabled, .init = open_gpu_scene, .fini = close_scene);

static void count_call(void *calls, const cw_value *args) {
    (void)args;
    ++*(int *)calls;
}

Test(enabled, every_kind_is_switched_in_queued_launches_without_building_again) {
    enum { KINDS = 11, ROUNDS = 6 };
    cw_buffer *out = new_buffer(sizeof(int[KINDS + 4]), 0);
    cw_buffer *log = new_buffer(sizeof(int[ROUNDS][KINDS + 4]), 0);
    cw_buffer *ones = new_buffer(16, 0);
    OK(cw_buffer_write(ones, 0, (const int[]){1, 1, 1, 1}, 16));
    const cw_value on = new_input(graph, "on", cw_u8(0));
    const cw_value row = new_input(graph, "row", cw_slice(cw_buf(log), 0, cw_buffer_size(out)));
    cw_graph *body = new_graph();
    OK(ADD_TO(body, fill, .to = new_input(body, "word", word_of(ones, 0)), .value = cw_i32(1)));
    int pageable = 1;
    int calls = 0;

    OK(ADD(fill, .to = cw_buf(out)));
    OK(ADD_PROBE("store", .enabled = on, CW_ARGS(word_of(out, 0), cw_i32(1))));
    OK(ADD(fill, .enabled = on, .to = word_of(out, 1), .value = cw_i32(1)));
    OK(ADD(copy, .enabled = on, .to = word_of(out, 2), .from = cw_i32(1)));
    OK(ADD(copy, .enabled = on, .to = word_of(out, 3), .from = cw_host(&pageable, 4)));
    OK(ADD(subgraph, .enabled = on, .graph = body, CW_BIND({"word", word_of(out, 4)})));
    OK(ADD(if, .enabled = on, .condition = cw_u32(0), .body = new_graph(), .else_body = body,
           CW_BIND({"word", word_of(out, 5)})));
    OK(ADD(switch, .enabled = on, .condition = cw_u32(0), CW_BODIES(body),
           CW_BIND({"word", word_of(out, 6)})));
    OK(ADD(while, .enabled = on, .max_iterations = cw_u32(1), .passes = word_of(out, 7),
           .body = body, CW_BIND({"word", word_of(out, 8)})));
    OK(ADD(copy, .enabled = on, .to = cw_slice(cw_buf(out), 36, 24), .from = cw_buf(ones),
           .width = cw_u32(8), .height = cw_u32(2), .to_pitch = cw_u32(16)));
    OK(ADD(host, .enabled = on, .callback = count_call, .user = &calls));
    OK(ADD(copy, .to = row, .from = cw_buf(out)));
    cw_exec *exec = instantiate(graph);

    count_builds();
    for (size_t round = 0; round < ROUNDS; round++) {
        OK(cw_exec_set(exec, on, cw_u8(round % 2)));
        OK(cw_exec_set(exec, row,
                       cw_slice(cw_buf(log), round * cw_buffer_size(out), cw_buffer_size(out))));
        OK(cw_exec_launch(exec, NULL, NULL));
    }
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < KINDS + 4; i++)
            cr_expect_eq(read_int(log, round * (KINDS + 4) + i), round % 2 && i != 11 && i != 12,
                         "round %zu, word %zu", round, i);
    cr_assert_eq(calls, ROUNDS / 2);
    cr_assert_eq(builds, 0);
}

Test(enabled, a_constant_that_is_off_leaves_what_others_wrote) {
    cw_buffer *list = new_buffer(64, 0);
    const cw_value on = new_input(graph, "on", cw_i32(0));
    OK(ADD(constant, .enabled = on, .module = mod, .symbol = "first", .value = cw_i32(5)));
    OK(ADD_PROBE("log_first", CW_ARGS(cw_buf(list))));
    OK(ADD(constant, .enabled = on, .module = mod, .symbol = "first", .value = cw_i32(6)));
    OK(ADD_PROBE("log_first", CW_ARGS(cw_buf(list))));
    cw_exec *exec = instantiate(graph);
    run(exec);
    OK(cw_exec_set(exec, on, cw_i32(-1)));
    run(exec);
    OK(cw_exec_set(exec, on, cw_i32(0)));
    OK(cw_symbol_write(symbol_of(mod, "first"), &(int){7}, sizeof(int)));
    run(exec);
    SAME_TEXT(ints_of(list, 7), "6 1 1 5 6 7 7");
}

Test(enabled, sizes_are_checked_only_while_a_node_is_on) {
    cw_buffer *out = new_buffer(4, 0);
    const cw_value on = new_input(graph, "on", cw_u32(0));
    const cw_value to = new_input(graph, "to", cw_null());
    OK(ADD(copy, .enabled = on, .to = to, .from = cw_i32(8)));
    cw_exec *exec = instantiate(graph);
    run(exec);
    OK(cw_exec_set(exec, on, cw_u32(1)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_MISMATCH, "node 1 (copy)", ".to is 0 bytes");
    OK(cw_exec_set(exec, to, cw_buf(out)));
    run(exec);
    cr_assert_eq(read_int(out, 0), 8);
}

Test(enabled, a_subgraph_that_is_off_still_allocates_and_frees) {
    cw_buffer *out = new_buffer(4, 0);
    cw_graph *inner = new_graph();
    cw_value scratch;
    OK(cw_graph_add_alloc(inner, CW_DESC(alloc, .size = 4), &scratch, NULL));
    OK(ADD_TO(inner, fill, .to = scratch, .value = cw_i32(3)));
    OK(ADD_TO(inner, copy, .to = cw_buf(out), .from = scratch));
    const cw_value on = new_input(graph, "on", cw_u32(0));
    OK(ADD(subgraph, .enabled = on, .graph = inner));
    OK(ADD_TO(inner, free, .memory = scratch));
    OK(ADD(subgraph, .enabled = on, .graph = inner));
    cw_exec *exec = instantiate(graph);
    run(exec);
    cr_assert_eq(read_int(out, 0), 0);
    OK(cw_exec_set(exec, on, cw_u32(1)));
    run(exec);
    cr_assert_eq(read_int(out, 0), 3);
}

Test(enabled, kernels_take_turns_at_having_no_threads_without_building_again) {
    cw_buffer *out = new_buffer(8, 0);
    const cw_value counts[] = {new_input(graph, "a", cw_u32(0)), new_input(graph, "b", cw_u32(0))};
    for (size_t i = 0; i < 2; i++)
        OK(cw_graph_add_kernel(
            graph,
            PROBE("add", .threads = {counts[i]}, .block = {1},
                  CW_ARGS(word_of(out, i), word_of(out, i), cw_i32(1), cw_u32(1))),
            NULL));
    cw_exec *exec = instantiate(graph);
    count_builds();
    run(exec);
    for (uint32_t turn = 0; turn < 5; turn++) {
        OK(cw_exec_set(exec, counts[0], cw_u32(turn % 2)));
        OK(cw_exec_set(exec, counts[1], cw_u32(1 - turn % 2)));
        OK(cw_exec_launch(exec, NULL, NULL));
    }
    SAME_TEXT(ints_of(out, 2), "2 3");
    cr_assert_eq(builds, 0);
}

Test(enabled, a_fill_that_may_be_off_stores_every_width_at_every_alignment) {
    enum { SIZE = 4200 };
    cw_buffer *out = new_buffer(SIZE, 0);
    const cw_value values[] = {cw_u8(1), cw_u16(0x201), cw_u32(0x4030201)};
    const cw_value to = new_input(graph, "to", cw_unset());
    OK(ADD(fill, .to = cw_buf(out)));
    for (const cw_value *value = values; value < values + 3; value++) {
        OK(ADD(fill, .enabled = cw_u8(1), .to = to, .value = *value));
        cw_exec *exec = instantiate(graph); /* the latest fill covers the earlier ones */
        for (size_t begin = 0; begin <= 8; begin += value->size) {
            for (size_t end = SIZE - 16; end < SIZE - 7; end += value->size) {
                OK(cw_exec_set(exec, to, cw_slice(cw_buf(out), begin, end - begin)));
                run(exec);
                unsigned char got[SIZE];
                OK(cw_buffer_read(out, 0, got, SIZE));
                size_t wrong = 0;
                for (size_t i = 0; i < SIZE; i++)
                    wrong += got[i] != (i >= begin && i < end ? 1 + i % value->size : 0);
                cr_assert_eq(wrong, 0, "from %zu to %zu", begin, end);
            }
        }
    }
}

Test(enabled, a_direct_launch_can_be_off) {
    cw_buffer *out = new_buffer(4, 0);
    OK(cw_launch(PROBE("store", ONE_THREAD, .enabled = cw_u8(1), CW_ARGS(cw_buf(out), cw_i32(1))),
                 NULL));
    OK(cw_launch(PROBE("store", ONE_THREAD, .enabled = cw_u8(0), CW_ARGS(cw_buf(out), cw_i32(2))),
                 NULL));
    cr_assert_eq(read_int(out, 0), 1);
}
