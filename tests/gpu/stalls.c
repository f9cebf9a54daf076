/* No write, read or launch waits for unrelated work. A gate holds a stream that has nothing to do
 * with the test, and each test ends by checking that the gate was still closed. */
#include "../support/scene.h"

#include <pthread.h>
#include <stdlib.h>

TestSuite(stalls, .init = open_gpu_scene, .fini = close_scene);

static cw_event *gate_passed;

static void start_unrelated_work(void) {
    cw_stream *stream = new_stream();
    gate_passed = new_event(0);
    close_gate(stream);
    OK(cw_event_record(gate_passed, stream));
}

static void expect_no_wait_for_it(void) {
    bool passed;
    OK(cw_event_poll(gate_passed, &passed));
    open_gate();
    cr_assert_not(passed, "a call waited until the gate gave up");
}

static void *write_and_read_back(void *symbol) {
    const size_t size = cw_symbol_size(symbol);
    unsigned char *written = malloc(size);
    unsigned char *read = malloc(size);
    bool same = written && read;
    for (int round = 1; same && round <= (size > 4 ? 2 : 200); round++)
        same = cw_symbol_write(symbol, memset(written, round, size), size) == CW_OK &&
               cw_symbol_read(symbol, read, size) == CW_OK && memcmp(written, read, size) == 0;
    free(written);
    free(read);
    return same ? symbol : NULL;
}

Test(stalls, threads_write_and_read_small_and_large_variables) {
    cw_module *large = load_module("stalls.cubin");
    cw_symbol *const sets[][2] = {{symbol_of(mod, "first"), symbol_of(large, "gain")},
                                  {symbol_of(mod, "big"), symbol_of(large, "table")}};
    start_unrelated_work();
    for (size_t set = 0; set < 2; set++) {
        pthread_t threads[2];
        for (size_t i = 0; i < 2; i++)
            cr_assert_eq(pthread_create(&threads[i], NULL, write_and_read_back, sets[set][i]), 0);
        for (size_t i = 0; i < 2; i++) {
            void *result;
            cr_assert(pthread_join(threads[i], &result) == 0 && result);
        }
    }
    expect_no_wait_for_it();
}

Test(stalls, a_download_to_pageable_memory_grows) {
    enum { MOST = 8 << 20 };
    unsigned char *host = calloc(1, MOST);
    cw_buffer *device = new_buffer(MOST, 0);
    OK(cw_buffer_write(device, 0, memset(host, 5, MOST), MOST));
    const cw_value to = new_input(graph, "to", cw_host(host, 64));
    const cw_value from = new_input(graph, "from", cw_slice(cw_buf(device), 0, 64));
    OK(ADD(copy, .to = to, .from = from));
    cw_exec *exec = instantiate(graph);
    start_unrelated_work();
    for (size_t size = 64; size <= MOST; size += size / 2) {
        OK(cw_exec_set(exec, to, cw_host(memset(host, 0, size), size)));
        OK(cw_exec_set(exec, from, cw_slice(cw_buf(device), 0, size)));
        run(exec);
        cr_assert(host[0] == 5 && host[size - 1] == 5);
    }
    expect_no_wait_for_it();
    free(host);
}

Test(stalls, an_array_grows_and_its_exec_is_released) {
    cw_buffer *out = new_buffer(sizeof(int), 0);
    const cw_value count = new_input(graph, "count", cw_u32(1));
    cw_value array;
    OK(cw_graph_add_array(graph, CW_DESC(array, .item_size = 1 << 20, .counts = {count}), &array));
    OK(ADD(copy, .to = cw_slice(array, 0, sizeof(int)), .from = count));
    OK(ADD_PROBE("add", CW_ARGS(cw_buf(out), array, cw_i32(100), cw_u32(1))));
    cw_exec *exec;
    OK(cw_graph_instantiate(graph, NULL, &exec));
    start_unrelated_work();
    for (int n = 1; n <= 64; n *= 2) {
        OK(cw_exec_set(exec, count, cw_u32((unsigned)n)));
        run(exec);
        cr_assert_eq(read_int(out, 0), 100 + n);
    }
    OK(cw_exec_release(exec));
    expect_no_wait_for_it();
}

Test(stalls, a_buffer_is_created_used_and_released) {
    start_unrelated_work();
    cw_buffer *buffer;
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .size = 64 << 20), &buffer));
    OK(cw_launch(PROBE("store", ONE_THREAD, CW_ARGS(cw_buf(buffer), cw_i32(8))), NULL));
    cr_assert_eq(read_int(buffer, 0), 8);
    OK(cw_buffer_release(buffer));
    expect_no_wait_for_it();
}

Test(stalls, an_exec_moves_on_to_reloaded_code) {
    cw_buffer *out = new_buffer(sizeof(int), 0);
    add_increment(graph, cw_buf(out), cw_i32(1));
    cw_exec *exec = instantiate(graph);
    run(exec);
    OK(cw_module_reload(mod, NULL));
    start_unrelated_work();
    run(exec);
    run(exec);
    cr_assert_eq(read_int(out, 0), 3);
    expect_no_wait_for_it();
}

Test(stalls, a_graph_is_instantiated_launched_and_released) {
    cw_buffer *out = new_buffer(3 * sizeof(int), 0);
    const cw_value scratch = graph_buffer(3 * sizeof(int));
    OK(ADD_PROBE("read_constants", CW_ARGS(scratch)));
    OK(ADD(constant, .module = mod, .symbol = "first", .value = cw_i32(9)));
    OK(ADD_PROBE("read_constants", CW_ARGS(scratch)));
    OK(ADD(copy, .to = cw_buf(out), .from = scratch));
    start_unrelated_work();
    cw_exec *exec;
    OK(cw_graph_instantiate(graph, NULL, &exec));
    run(exec);
    OK(cw_exec_release(exec));
    SAME_TEXT(ints_of(out, 3), "9 2 3");
    expect_no_wait_for_it();
}
