/* Each kind of node, on the device. */
#include "../support/scene.h"
#include "driver/api.h"

#include <stdlib.h>
#include <string.h>

TestSuite(nodes, .init = open_gpu_scene, .fini = close_scene);

Test(nodes, an_empty_graph_runs) {
    cw_exec *exec = instantiate(graph);
    cw_ticket ticket = 0;
    OK(cw_exec_launch(exec, NULL, &ticket));
    OK(cw_exec_wait(exec, ticket));
    cr_assert_neq(ticket, 0);
}

Test(nodes, struct_arguments_arrive_whole_from_every_format) {
    static const char *const files[] = {"probes.ptx", "probes.cubin", "probes.fatbin"};
    cw_buffer *out = new_buffer(sizeof(int[3][4]), 0);
    int *words = calloc(1000, sizeof *words);
    for (int i = 0; i < 1000; i++)
        words[i] = i;
    for (size_t i = 0; i < 3; i++) {
        mod = load_module(files[i]);
        OK(ADD_PROBE("take_structs",
                     CW_ARGS(cw_slice(cw_buf(out), 16 * i, 16), cw_i16(-2), cw_bytes(words, 16),
                             cw_bytes(words, 128), cw_bytes(words, 4000))));
    }
    memset(words, 0, 4000);
    free(words);
    run(instantiate(graph));
    for (size_t i = 0; i < 12; i++)
        cr_assert_eq(read_int(out, i), ((int[]){-2, 3, 31, 999})[i % 4]);
}

Test(nodes, shared_memory_is_opted_into_as_needed) {
    cw_buffer *out = new_buffer(12, 0);
    static const uint32_t sizes[] = {49152, 60000, 4};
    for (size_t i = 0; i < 3; i++)
        OK(ADD_PROBE("use_shared", .shared_bytes = sizes[i],
                     CW_ARGS(cw_slice(cw_buf(out), 4 * i, 4), cw_u32(sizes[i] / 4 * 4))));
    run(instantiate(graph));
    for (size_t i = 0; i < 3; i++)
        cr_assert_eq(read_int(out, i), 42);
}

Test(nodes, a_constant_changes_between_kernels) {
    cw_buffer *out = new_buffer(24, 0);
    OK(ADD(constant, .module = mod, .symbol = "first", .value = cw_i32(10)));
    OK(ADD(constant, .module = mod, .symbol = "last", .value = cw_i32(30)));
    OK(ADD_PROBE("read_constants", CW_ARGS(cw_slice(cw_buf(out), 0, 12))));
    OK(ADD(constant, .module = mod, .symbol = "first", .value = cw_i32(11)));
    OK(ADD(constant, .module = mod, .symbol = "middle", .value = cw_i32(21)));
    OK(ADD_PROBE("read_constants", CW_ARGS(cw_slice(cw_buf(out), 12, 12))));
    cw_exec *exec = instantiate(graph);
    int got[6];
    run(exec);
    OK(cw_buffer_read(out, 0, got, sizeof got));
    cr_assert_arr_eq(got, ((int[]){10, 2, 30, 11, 21, 30}), sizeof got);
    run(exec);
    OK(cw_buffer_read(out, 0, got, sizeof got));
    cr_assert_arr_eq(got, ((int[]){10, 21, 30, 11, 21, 30}), sizeof got);
}

Test(nodes, a_constant_can_point_to_an_allocation) {
    int result = 0;
    cw_value scratch;
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 4), &scratch, NULL));
    OK(ADD(constant, .module = mod, .symbol = "target", .value = scratch));
    OK(ADD_PROBE("store_through_constant", CW_ARGS(cw_i32(77))));
    OK(ADD(copy, .to = cw_host(&result, sizeof result), .from = scratch));
    run(instantiate(graph));
    cr_assert_eq(result, 77);
}

Test(nodes, large_fills_of_every_width) {
    enum { SIZE = 160 << 20 }; /* more than one pass of the 64-bit kernel */
    cw_buffer *buffer = new_buffer(SIZE + 16, 0);
    const cw_value inside = cw_slice(cw_buf(buffer), 8, SIZE);
    const cw_value values[] = {cw_u8(0x12), cw_i16(-0x1234), cw_f32(1.5F), cw_f64(-0.1)};
    unsigned char *got = malloc(SIZE + 16);
    for (const cw_value *value = values; value < values + 4; value++) {
        graph = new_graph();
        OK(ADD(fill, .to = inside, .value = *value));
        run(instantiate(graph));
        OK(cw_buffer_read(buffer, 0, got, SIZE + 16));
        cr_assert_arr_eq(got + 8, &value->as, value->size);
        cr_assert_eq(memcmp(got + 8, got + 8 + value->size, SIZE - value->size), 0);
        cr_assert(got[7] == 0 && got[8 + SIZE] == 0);
    }
    free(got);
}

enum { LARGE = 1 << 20 };

static void count_up(void *numbers, const cw_value *args) {
    (void)args;
    for (int i = 0; i < LARGE; i++)
        ((int *)numbers)[i]++;
}

Test(nodes, large_pageable_memory_is_live_in_queued_launches) {
    int *numbers = calloc(LARGE, sizeof *numbers);
    const cw_value host = cw_host(numbers, LARGE * sizeof *numbers);
    const cw_value device = graph_buffer(LARGE * sizeof *numbers);
    OK(ADD(host, .callback = count_up, .user = numbers));
    OK(ADD(copy, .to = device, .from = host));
    OK(cw_graph_add_kernel(graph,
                           PROBE("add", .threads = {cw_u32(LARGE)}, .block = {256},
                                 CW_ARGS(device, device, cw_i32(10), cw_u32(LARGE))),
                           NULL));
    OK(ADD(copy, .to = host, .from = device));
    cw_exec *exec = instantiate(graph);
    for (int launch = 0; launch < 50; launch++)
        OK(cw_exec_launch(exec, NULL, NULL));
    OK(cw_exec_wait(exec, 0));
    int right = 0;
    for (int i = 0; i < LARGE; i++)
        right += numbers[i] == 550;
    cr_assert_eq(right, LARGE);
    free(numbers);
}

typedef struct letter {
    int64_t number;
    char text[9];
} letter;

static void file_letter(void *user, const cw_value *args) {
    (void)user;
    const letter *sent = args[1].as.bytes;
    *(int *)args[2].as.pointer = args[0].as.i32 + (int)sent->number + sent->text[8];
}

Test(nodes, a_host_node_gets_the_values_of_its_own_launch) {
    int pageable = 0;
    cw_buffer *pinned = new_buffer(sizeof(int[3]), CW_BUFFER_HOST);
    letter sent = {0};
    const cw_value number = new_input(graph, "number", cw_i32(0));
    const cw_value bytes = new_input(graph, "letter", cw_bytes(&sent, sizeof sent));
    const cw_value slot = new_input(graph, "slot", cw_unset());
    OK(ADD(host, .callback = file_letter, CW_ARGS(number, bytes, cw_out(slot))));
    cw_exec *exec = instantiate(graph);
    count_builds();
    OK(cw_exec_set(exec, slot, word_of(pinned, 0)));
    run(exec);
    close_gate(NULL);
    for (int i = 0; i < 4; i++) {
        sent = (letter){.number = INT64_C(10) * (i + 1), .text[8] = 1};
        OK(cw_exec_set(exec, number, cw_i32(100 * (i + 1))));
        OK(cw_exec_set(exec, bytes, cw_bytes(&sent, sizeof sent)));
        OK(cw_exec_set(exec, slot,
                       i < 3 ? word_of(pinned, (size_t)i) : cw_host(&pageable, sizeof pageable)));
        OK(cw_exec_launch(exec, NULL, NULL));
    }
    open_gate();
    OK(cw_exec_wait(exec, 0));
    SAME_TEXT(ints_of(pinned, 3), "111 221 331");
    cr_assert_eq(pageable, 441);
    cr_assert_eq(builds, 0);

    OK(cw_exec_set(exec, slot, cw_buf(new_buffer(4, 0))));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_MISMATCH, ".args[2] is on the device");
}

typedef struct tally {
    int calls;
    int calls_when_destroyed;
    int destroyed;
    cw_status nested;
} tally;

static void count_call(void *user, const cw_value *args) {
    (void)args;
    tally *t = user;
    t->calls++;
    t->nested = cw_context_wait(ctx);
}

static void count_destroy(void *user) {
    tally *t = user;
    t->calls_when_destroyed = t->calls;
    t->destroyed++;
}

Test(nodes, a_host_node_runs_once_a_launch_and_is_destroyed_afterwards) {
    tally t = {0};
    cw_exec *exec;
    OK(cw_graph_create(ctx, NULL, &graph));
    OK(ADD(host, .callback = count_call, .user = &t, .destroy = count_destroy));
    OK(cw_graph_instantiate(graph, NULL, &exec));
    OK(cw_graph_release(graph));
    for (int launch = 0; launch < 5; launch++)
        OK(cw_exec_launch(exec, NULL, NULL));
    cr_assert_eq(t.destroyed, 0);
    OK(cw_exec_release(exec));
    cr_assert(t.destroyed == 1 && t.calls_when_destroyed == 5);
    cr_assert_eq(t.nested, CW_E_IN_CALLBACK);
}

/* This process's own figure: the device's free memory moves with every other test. */
static uint64_t graph_memory_reserved(void) {
    PFN_cuDeviceGetGraphMemAttribute_v11040 get;
    find_driver_function("cuDeviceGetGraphMemAttribute", &get);
    uint64_t bytes = 1;
    cr_assert_eq(get(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &bytes), CUDA_SUCCESS);
    return bytes;
}

Test(nodes, an_allocation_with_no_free_node_does_not_pile_up) {
    int result = 0;
    cw_value scratch;
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 8 << 20), &scratch, NULL));
    OK(ADD(fill, .to = scratch, .value = cw_i32(6)));
    OK(ADD(copy, .to = cw_host(&result, 4), .from = cw_slice(scratch, 4096, 4)));
    for (int round = 0; round < 100; round++) {
        cw_exec *exec;
        result = 0;
        OK(cw_graph_instantiate(graph, NULL, &exec));
        run(exec);
        run(exec);
        cr_assert(result == 6 && graph_memory_reserved() > 0);
        OK(cw_exec_release(exec));
        cr_assert_eq(graph_memory_reserved(), 0);
    }
}

Test(nodes, memory_that_a_node_cannot_reach_is_named) {
    int pageable = 0;
    cw_buffer *buffer = new_buffer(1024, 0);
    const uint64_t address = cw_buffer_address(buffer);
    cw_exec *exec;
    cw_context_info info = {.struct_size = sizeof info};
    OK(cw_context_get_info(ctx, &info));
    const cw_status status =
        cw_launch(PROBE("store", ONE_THREAD, CW_ARGS(cw_host(&pageable, 4), cw_i32(5))), NULL);
    if (info.features & CW_FEATURE_PAGEABLE_ARGUMENTS) {
        OK(cw_context_wait(ctx));
        cr_assert_eq(pageable, 5);
    } else {
        FAILS(status, CW_E_INVALID, "kernel store: .args[0]", "not pinned");
    }

    OK(ADD(fill, .to = cw_device((uintptr_t)&pageable, 4)));
    FAILS(cw_graph_instantiate(graph, NULL, &exec), CW_E_INVALID, "node 1 (fill)", "use cw_host");
    graph = new_graph();
    OK(ADD(fill, .to = cw_host((void *)(uintptr_t)address, 4)));
    FAILS(cw_graph_instantiate(graph, NULL, &exec), CW_E_INVALID, "use cw_device");
    graph = new_graph();
    OK(ADD(fill, .to = cw_device(address + 1000, 32)));
    FAILS(cw_graph_instantiate(graph, NULL, &exec), CW_E_MISMATCH, "run 8 past the end");
}
