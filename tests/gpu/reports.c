/* What users of CUDA commonly get wrong results from, on the device. */
#include "../support/scene.h"

#include <cuda.h> /* CUDA_VERSION, which decides what tests/modules/reports.cu has */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const files[] = {"reports.ptx", "reports.cubin", "reports.fatbin"};

TestSuite(reports, .init = open_gpu_scene, .fini = close_scene);

Test(reports, the_driver_is_not_the_fake_one) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    cr_assert(driver && !dlsym(driver, "cw_fake_counts"));
}

Test(reports, namesakes_each_get_their_own_value_from_every_format) {
    for (int i = 0; i < 3; i++) {
        cw_buffer *out = new_buffer(16, 0);
        mod = load_module(files[i]);
        OK(ADD(constant, .module = mod, .symbol = "a::k", .value = cw_i32(10)));
        OK(ADD(constant, .module = mod, .symbol = "b::k", .value = cw_i32(11)));
        OK(ADD(constant, .module = mod, .symbol = "t<int>", .value = cw_i32(12)));
        OK(ADD(constant, .module = mod, .symbol = "t<float>", .value = cw_f32(13)));
        OK(ADD_PROBE("read_namesakes", CW_ARGS(cw_buf(out))));
        run(instantiate(graph));
        for (int at = 0; at < 4; at++)
            cr_assert_eq(read_int(out, (size_t)at), 10 + at, "%s", files[i]);
    }
}

Test(reports, a_signature_runs_its_own_overload) {
    float value = 3;
    const cw_value data = graph_buffer(4);
    mod = load_module("reports.fatbin");
    OK(ADD(copy, .to = data, .from = cw_f32(value)));
    OK(ADD_PROBE("scale", CW_ARGS(data, cw_i32(10))));
    OK(ADD_PROBE("divide(float*, int)", CW_ARGS(data, cw_i32(3))));
    OK(ADD_PROBE("shift", CW_ARGS(data, cw_i32(2))));
    OK(ADD_PROBE("divide(float*, float)", CW_ARGS(data, cw_f32(2))));
    OK(ADD(copy, .to = cw_host(&value, 4), .from = data));
    run(instantiate(graph));
    cr_assert_eq(value, -6);
}

/* The kernel copies its second argument out. It goes as a node, as an input, and with no graph. */
static void expect_to_arrive_whole(const char *kernel, size_t size) {
    unsigned char sent[3][8192];
    unsigned char got[8192];
    for (size_t i = 0; i < sizeof sent; i++)
        sent[i / sizeof *sent][i % sizeof *sent] = (unsigned char)(1 + i % 251);
    for (size_t i = 0; i < 3; i++) {
        cw_buffer *out = new_buffer(size, 0);
        mod = load_module(files[i]);
        graph = new_graph();
        const cw_value input = new_input(graph, "value", cw_bytes(sent[0], size));
        OK(ADD_PROBE(kernel, CW_ARGS(cw_buf(out), input)));
        cw_exec *exec = instantiate(graph);
        for (size_t way = 0; way < 3; way++) {
            const cw_value value = cw_bytes(sent[way], size);
            if (way == 1)
                OK(cw_exec_set(exec, input, value));
            OK(way < 2 ? cw_exec_launch(exec, NULL, NULL)
                       : cw_launch(PROBE(kernel, ONE_THREAD, CW_ARGS(cw_buf(out), value)), NULL));
            OK(cw_buffer_read(out, 0, got, size));
            cr_assert_eq(memcmp(got, sent[way], size), 0, "%s of %s, way %zu", kernel, files[i],
                         way);
        }
    }
}

Test(reports, every_byte_of_a_padded_or_aligned_parameter_arrives) {
    expect_to_arrive_whole("take_vector", 16);
    expect_to_arrive_whole("take_short", 2);
    expect_to_arrive_whole("take_aligned", 128);
}

Test(reports, every_byte_of_a_parameter_of_8_kib_arrives) {
    if (CUDA_VERSION < 12010)
        cr_skip_test("needs nvcc 12.1");
    expect_to_arrive_whole("take_8_kib", 8192);
}

static int *on_heap(int value) {
    int *block = malloc(sizeof *block);
    cr_assert_not_null(block);
    *block = value;
    return block;
}

static void spoil_and_free(int *block) {
    *(volatile int *)block = -1;
    free(block);
}

Test(reports, a_constant_keeps_a_value_whose_heap_block_was_freed) {
    cw_buffer *out = new_buffer(12, 0);
    int *blocks[] = {on_heap(10), on_heap(20), on_heap(30)};
    const cw_value last = new_input(graph, "last", cw_bytes(blocks[0], 4));
    OK(ADD(constant, .module = mod, .symbol = "first", .value = cw_bytes(blocks[0], 4)));
    OK(ADD_PROBE("read_constants", CW_ARGS(cw_buf(out)))); /* the rest are in mid-graph */
    OK(ADD(constant, .module = mod, .symbol = "middle", .value = cw_bytes(blocks[1], 4)));
    OK(ADD(constant, .module = mod, .symbol = "last", .value = last));
    OK(ADD_PROBE("read_constants", CW_ARGS(cw_buf(out))));
    spoil_and_free(blocks[0]);
    spoil_and_free(blocks[1]);
    cw_exec *exec = instantiate(graph);
    OK(cw_exec_set(exec, last, cw_bytes(blocks[2], 4)));
    spoil_and_free(blocks[2]);
    run(exec);
    cr_assert(read_int(out, 0) == 10 && read_int(out, 1) == 20 && read_int(out, 2) == 30);
}

/* CUDA returns from a small copy of pageable memory before it has arrived. */
Test(reports, a_launch_on_a_non_blocking_stream_sees_the_write_before_it) {
    static unsigned char table[60000];
    static int numbers[1 << 18];
    cw_stream *stream = new_stream();
    cw_symbol *big = symbol_of(mod, "big");
    cw_buffer *in = new_buffer(sizeof numbers, 0);
    cw_buffer *out = new_buffer(4, 0);
    const cw_value last = cw_slice(cw_buf(in), sizeof numbers - 4, 4);
    for (int round = 1; round < 200; round++) {
        table[sizeof table - 1] = (unsigned char)round;
        OK(cw_symbol_write(big, table, sizeof table));
        OK(cw_launch(PROBE("read_big", ONE_THREAD, CW_ARGS(cw_buf(out), cw_u32(sizeof table - 1))),
                     stream));
        cr_assert_eq(read_int(out, 0), round);

        numbers[sizeof numbers / 4 - 1] = -round;
        OK(cw_buffer_write(in, 0, numbers, sizeof numbers));
        OK(cw_launch(PROBE("add", ONE_THREAD, CW_ARGS(cw_buf(out), last, cw_i32(0), cw_u32(1))),
                     stream));
        cr_assert_eq(read_int(out, 0), -round);
    }
}

Test(reports, a_small_node_does_not_take_back_the_shared_memory_of_a_large_one) {
    cw_buffer *out = new_buffer(8, 0);
    OK(ADD_PROBE("use_shared", .shared_bytes = 65536,
                 CW_ARGS(cw_slice(cw_buf(out), 0, 4), cw_u32(65536))));
    OK(ADD_PROBE("use_shared", .shared_bytes = 4, CW_ARGS(cw_slice(cw_buf(out), 4, 4), cw_u32(4))));
    cw_context_info info = {.struct_size = sizeof info};
    OK(cw_context_get_info(ctx, &info));
    if (info.sm < 80)
        cr_skip_test("needs more than 64 KiB of shared memory");
    run(instantiate(graph));
    cr_assert(read_int(out, 0) == 42 && read_int(out, 1) == 42);
}

Test(reports, too_much_shared_memory_gives_both_figures) {
    int (*get)(int *, CUdevice_attribute, CUdevice);
    int limit = 0;
    find_driver_function("cuDeviceGetAttribute", &get);
    cr_assert_eq(get(&limit, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 0), 0);
    char asked[16];
    char allowed[16];
    (void)snprintf(asked, sizeof asked, "%d", limit - 8);
    (void)snprintf(allowed, sizeof allowed, "%d", limit);
    cw_buffer *out = new_buffer(4, 0);
#define USE_SHARED(bytes)                                                        \
    cw_launch(PROBE("use_shared", ONE_THREAD, .shared_bytes = (uint32_t)(bytes), \
                    CW_ARGS(cw_buf(out), cw_u32((uint32_t)(bytes)))),            \
              NULL)
    FAILS(USE_SHARED(limit - 8), CW_E_LIMIT, asked, "16 static", allowed);
    OK(USE_SHARED(limit - 16));
    cr_assert_eq(read_int(out, 0), 42);
}

Test(reports, a_body_refuses_pageable_memory_when_added_and_when_set) {
    cw_context_info info = {.struct_size = sizeof info};
    OK(cw_context_get_info(ctx, &info));
    if (!(info.features & CW_FEATURE_CONDITIONALS))
        cr_skip_test("needs a driver for CUDA 12.4");
    int pageable = 0;
    int *pinned = cw_buffer_data(new_buffer(4, CW_BUFFER_HOST));
    OK(ADD(copy, .name = "culprit", .to = new_input(graph, "to", cw_host(&pageable, 4)),
           .from = cw_i32(7)));
    cw_graph *body = graph;
    graph = new_graph();
    FAILS(ADD(if, .name = "maybe", .condition = cw_u32(1), .body = body), CW_E_INVALID, "culprit",
          "pinned");
    const cw_value to = new_input(graph, "to", cw_host(pinned, 4));
    OK(ADD(if, .condition = cw_u32(1), .body = body, CW_BIND({"to", to})));
    cw_exec *exec = instantiate(graph);
    run(exec);
    cr_assert_eq(*pinned, 7);
    OK(cw_exec_set(exec, to, cw_host(&pageable, 4)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_INVALID, "culprit", "pinned");
}

/* ---- These start with no GPU in use. ---- */

static bool stores_through(cw_image *image) {
    int value = 0;
    cw_buffer *out;
    return !cw_context_create(NULL, &ctx) && !cw_module_load_images(ctx, &image, 1, NULL, &mod) &&
           !cw_buffer_create(ctx, CW_DESC(buffer, .size = 4), &out) &&
           !cw_launch(PROBE("store", ONE_THREAD, CW_ARGS(cw_buf(out), cw_i32(7))), NULL) &&
           !cw_buffer_read(out, 0, &value, sizeof value) && !cw_buffer_release(out) &&
           !cw_module_release(mod) && !cw_context_release(ctx) && value == 7;
}

Test(process, a_child_runs_an_image_that_was_read_before_the_fork) {
    cw_image *image;
    OK(cw_image_open_file(built("modules/probes.fatbin"), NULL, &image));
    const pid_t child = fork();
    if (child == 0)
        _exit(!stores_through(image));
    int status = -1;
    cr_assert_eq(waitpid(child, &status, 0), child);
    OK(cw_image_release(image));
    need_gpu();
    cr_assert_eq(status, 0);
}

static void expect_of_host(const char *when) {
    need_gpu();
    const char *output = expect_program(
        (const char *const[]){built("tests/host/host"), built("tests/host/plugin.so"), when, NULL},
        0, NULL);
    cr_assert_str_eq(output, "names base effects amount\nresult 42\nreleased\n");
}

Test(process, a_graph_runs_after_its_plugin_and_its_module_have_gone) {
    expect_of_host("main");
}

Test(process, releasing_at_exit_is_quiet_before_and_after_the_driver_shuts_down) {
    expect_of_host("before_driver");
    expect_of_host("after_driver");
    expect_of_host("destructor");
}
