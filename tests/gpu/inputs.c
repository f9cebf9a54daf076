/* Setting inputs between launches. */
#include "../support/scene.h"
#include "driver/api.h"

#include <string.h>

TestSuite(inputs, .init = open_gpu_scene, .fini = close_scene);

Test(inputs, each_queued_launch_keeps_its_arguments_constants_and_memory) {
    enum { LAUNCHES = 200 };
    cw_buffer *out = new_buffer(sizeof(int[LAUNCHES][5]), 0);
    const cw_value value = new_input(graph, "value", cw_i32(0));
    const cw_value row = new_input(graph, "row", cw_slice(cw_buf(out), 0, 20));
    OK(ADD(constant, .module = mod, .symbol = "first", .value = value));
    OK(ADD_PROBE("store", CW_ARGS(cw_slice(row, 12, 4), value)));
    OK(ADD(constant, .module = mod, .symbol = "last", .value = value));
    OK(ADD(copy, .to = cw_var(symbol_of(mod, "middle")), .from = value));
    OK(ADD_PROBE("read_constants", CW_ARGS(cw_slice(row, 0, 12))));
    OK(ADD(fill, .to = cw_slice(row, 16, 4), .value = value));
    cw_exec *exec = instantiate(graph);

    close_gate(NULL);
    for (int launch = 0; launch < LAUNCHES; launch++) {
        OK(cw_exec_set(exec, value, cw_i32(1000 + launch)));
        OK(cw_exec_set(exec, row, cw_slice(cw_buf(out), 20 * (size_t)launch, 20)));
        OK(cw_exec_launch(exec, NULL, NULL));
    }
    open_gate();
    int got[LAUNCHES * 5];
    OK(cw_buffer_read(out, 0, got, sizeof got));
    for (int i = 0; i < LAUNCHES * 5; i++)
        cr_assert_eq(got[i], 1000 + i / 5, "word %d is %d", i, got[i]);
}

Test(inputs, a_large_table_is_copied_when_it_is_set) {
    enum { LAUNCHES = 300 };
    static unsigned char table[60000];
    cw_buffer *out = new_buffer(sizeof(int[LAUNCHES]), 0);
    const cw_value bytes = new_input(graph, "table", cw_bytes(table, sizeof table));
    const cw_value slot = new_input(graph, "slot", cw_slice(cw_buf(out), 0, 4));
    OK(ADD(constant, .module = mod, .symbol = "big", .value = bytes));
    OK(ADD_PROBE("read_big", CW_ARGS(slot, cw_u32(sizeof table - 1))));
    cw_exec *exec = instantiate(graph);
    for (size_t launch = 0; launch < LAUNCHES; launch++) {
        memset(table, (int)(launch % 251), sizeof table);
        OK(cw_exec_set(exec, bytes, cw_bytes(table, sizeof table)));
        memset(table, 255, sizeof table);
        OK(cw_exec_set(exec, slot, cw_slice(cw_buf(out), 4 * launch, 4)));
        OK(cw_exec_launch(exec, NULL, NULL));
    }
    for (size_t launch = 0; launch < LAUNCHES; launch++)
        cr_assert_eq(read_int(out, launch), (int)(launch % 251));
}

Test(inputs, queued_launches_download_to_their_own_pageable_memory) {
    int results[12][12] = {{0}};
    const cw_value all = graph_buffer(sizeof *results);
    const cw_value value = new_input(graph, "value", cw_i32(0));
    const cw_value from = new_input(graph, "from", cw_slice(all, 0, 4));
    const cw_value to = new_input(graph, "to", cw_host(results, 4));
    OK(ADD(fill, .to = from, .value = value));
    OK(ADD(copy, .to = to, .from = from));
    cw_exec *exec = instantiate(graph);
    for (size_t launch = 0; launch < 12; launch++) { /* sizes go up and down, through 0 */
        const size_t size = launch * 5 % 12 * sizeof(int);
        OK(cw_exec_set(exec, value, cw_i32((int)launch + 1)));
        OK(cw_exec_set(exec, from, cw_slice(all, 0, size)));
        OK(cw_exec_set(exec, to, cw_host(results[launch], size)));
        OK(cw_exec_launch(exec, NULL, NULL));
    }
    OK(cw_exec_wait(exec, 0));
    for (int launch = 0; launch < 12; launch++)
        for (int i = 0; i < 12; i++)
            cr_assert_eq(results[launch][i], i < launch * 5 % 12 ? launch + 1 : 0, "%d, %d", launch,
                         i);
}

Test(inputs, the_grid_follows_thread_counts) {
    cw_buffer *out = new_buffer(12, 0);
    const cw_value width = new_input(graph, "width", cw_i32(65));
    OK(ADD(fill, .to = cw_buf(out)));
    OK(cw_graph_add_kernel(
        graph,
        PROBE("report_grid", .threads = {width, cw_u8(9)}, .block = {32, 4}, CW_ARGS(cw_buf(out))),
        NULL));
    cw_exec *exec = instantiate(graph);
    static const int widths[][2] = {{65, 3}, {64, 2}, {0, 0}, {1, 1}};
    for (size_t i = 0; i < 4; i++) {
        OK(cw_exec_set(exec, width, cw_i32(widths[i][0])));
        run(exec);
        cr_assert_eq(read_int(out, 0), widths[i][1]);
        cr_assert_eq(read_int(out, 1), widths[i][0] ? 3 : 0);
    }
}

Test(inputs, sizes_change_and_reach_zero_without_instantiating_again) {
    cw_buffer *out = new_buffer(sizeof(int[3][8]), 0);
    const cw_value count = new_input(graph, "count", cw_u32(1));
    cw_value rows[3];
    for (size_t i = 0; i < 3; i++)
        rows[i] = new_input(graph, (char[]){(char)('a' + i), 0}, cw_slice(cw_buf(out), 32 * i, 4));
    OK(ADD(fill, .to = cw_buf(out)));
    OK(ADD(fill, .to = rows[0], .value = cw_i32(1)));
    OK(ADD(copy, .to = rows[1], .from = rows[0]));
    OK(cw_graph_add_kernel(graph,
                           PROBE("add", .threads = {count}, .block = {1},
                                 CW_ARGS(rows[2], cw_in(cw_buf(out)), cw_i32(0), cw_u32(8))),
                           NULL));
    cw_exec *exec = instantiate(graph);

    cw_cuda.cuGraphCreate = NULL; /* building anew would crash */
    static const uint32_t counts[] = {8, 3, 5, 1};
    for (size_t round = 0; round < 4; round++) {
        OK(cw_exec_set(exec, count, cw_u32(round % 2 ? 0 : counts[round])));
        for (size_t i = 0; i < 3; i++)
            OK(cw_exec_set(exec, rows[i],
                           cw_slice(cw_buf(out), 32 * i, sizeof(int) * counts[round])));
        run(exec);
        for (size_t i = 0; i < 24; i++)
            cr_assert_eq(read_int(out, i), i % 8 < counts[round] && (i < 16 || round % 2 == 0));
    }
}

Test(inputs, an_emptied_copy_and_fill_forget_their_freed_memory) {
    cw_buffer *out = new_buffer(8, 0);
    const cw_value from = new_input(graph, "from", graph_buffer(4));
    const cw_value to = new_input(graph, "to", cw_slice(cw_buf(out), 0, 4));
    OK(ADD(fill, .to = from, .value = cw_i32(9)));
    OK(ADD(copy, .to = to, .from = from));
    cw_exec *exec = instantiate(graph);
    for (size_t round = 0; round < 2; round++) {
        cw_buffer *brief;
        OK(cw_buffer_create(ctx, CW_DESC(buffer, .size = 8 << 20), &brief));
        OK(cw_exec_set(exec, from, cw_slice(cw_buf(brief), 0, 4)));
        OK(cw_exec_set(exec, to, cw_slice(cw_buf(out), 4 * round, 4)));
        OK(cw_buffer_release(brief));
        run(exec);
        OK(cw_exec_set(exec, from, cw_null()));
        OK(cw_exec_set(exec, to, cw_null()));
        run(exec);
        cr_assert_eq(read_int(out, round), 9);
    }
}

Test(inputs, a_buffer_can_be_released_while_it_is_bound) {
    int result = 0;
    const cw_value source = new_input(graph, "source", graph_buffer(4));
    OK(ADD(copy, .to = cw_host(&result, sizeof result), .from = source));
    cw_exec *exec = instantiate(graph);
    for (int i = 1; i <= 5; i++) {
        cw_buffer *buffer;
        OK(cw_buffer_create(ctx, CW_DESC(buffer, .size = 4), &buffer));
        OK(cw_buffer_write(buffer, 0, &i, sizeof i));
        OK(cw_exec_set(exec, source, cw_buf(buffer)));
        OK(cw_buffer_release(buffer));
        OK(cw_exec_launch(exec, NULL, NULL));
    }
    OK(cw_exec_wait(exec, 0));
    cr_assert_eq(result, 5);
}

Test(inputs, a_refused_value_changes_nothing) {
    cw_buffer *out = new_buffer(8, 0);
    const cw_value value = new_input(graph, "value", cw_i32(5));
    const cw_value bytes = new_input(graph, "bytes", cw_bytes("abc", 4));
    const cw_value to = new_input(graph, "to", cw_slice(cw_buf(out), 0, 4));
    OK(ADD(copy, .to = to, .from = value));
    cw_exec *exec = instantiate(graph);

    FAILS(cw_exec_set(exec, value, cw_f32(1)), CW_E_MISMATCH, "input 'value'", "cw_i32", "cw_f32");
    FAILS(cw_exec_set(exec, bytes, cw_bytes("ab", 3)), CW_E_MISMATCH, "4 bytes, not 3");
    FAILS(cw_exec_set(exec, to, cw_u64(1)), CW_E_MISMATCH, "takes memory");
    FAILS(cw_exec_set(exec, to, cw_device(4096, 4)), CW_E_INVALID, "did not allocate");
    FAILS(cw_exec_set(exec, cw_i32(1), cw_i32(1)), CW_E_INVALID, "cw_graph_add_input");
    FAILS(cw_exec_set(exec, new_input(new_graph(), "value", cw_i32(1)), cw_i32(1)), CW_E_INVALID,
          "another graph");
    FAILS(cw_exec_set(exec, new_input(graph, "late", cw_i32(1)), cw_i32(1)), CW_E_INVALID,
          "after this exec");
    run(exec);
    cr_assert_eq(read_int(out, 0), 5);

    OK(cw_exec_set(exec, value, cw_i32(6)));
    OK(cw_exec_set(exec, to, cw_buf(out)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_MISMATCH, "node 1 (copy)", "8 bytes");
    OK(cw_exec_set(exec, to, cw_slice(cw_buf(out), 4, 4)));
    run(exec);
    cr_assert(read_int(out, 0) == 5 && read_int(out, 1) == 6);
}

Test(inputs, each_exec_has_its_own_values_and_buffers) {
    cw_buffer *out = new_buffer(4, 0);
    const cw_value step = new_input(graph, "step", cw_i32(1));
    const cw_value sum = graph_buffer(4);
    OK(ADD_PROBE("add", CW_ARGS(sum, sum, step, cw_u32(1))));
    OK(ADD(copy, .to = cw_buf(out), .from = sum));
    cw_exec *ones = instantiate(graph);
    cw_exec *tens = instantiate(graph);
    OK(cw_exec_set(tens, step, cw_i32(10)));
    for (int round = 1; round <= 3; round++) {
        run(ones);
        cr_assert_eq(read_int(out, 0), round);
        run(tens);
        cr_assert_eq(read_int(out, 0), 10 * round);
    }
    cw_value got;
    cr_assert_eq(cw_exec_graph(tens), graph);
    OK(cw_exec_get(tens, step, &got));
    cr_assert(got.kind == CW_VALUE_I32 && got.as.i32 == 10);
    OK(cw_exec_get(ones, step, &got));
    cr_assert_eq(got.as.i32, 1);
}

static PFN_cuPointerGetAttributes_v7000 get_attributes;

/* What the driver says of another GPU's memory, with no peer access. */
static CUresult deny_mapping(unsigned count, CUpointer_attribute *asked, void **answers,
                             CUdeviceptr address) {
    const CUresult result = get_attributes(count, asked, answers, address);
    for (unsigned i = 0; i < count; i++)
        if (asked[i] == CU_POINTER_ATTRIBUTE_DEVICE_POINTER)
            *(CUdeviceptr *)answers[i] = 0;
    return result;
}

Test(inputs, memory_that_kernels_cannot_reach_is_only_copied_and_filled) {
    cw_buffer *out = new_buffer(4, 0);
    const cw_value far = cw_device(cw_buffer_address(out), 4);
    get_attributes = cw_cuda.cuPointerGetAttributes;
    cw_cuda.cuPointerGetAttributes = deny_mapping;
    OK(ADD(fill, .to = far, .value = cw_i32(9)));
    run(instantiate(graph));
    cr_assert_eq(read_int(out, 0), 9);
    FAILS(cw_launch(PROBE("store", ONE_THREAD, CW_ARGS(far, cw_i32(1))), NULL), CW_E_INVALID,
          ".args[0]", "peer access");
}
