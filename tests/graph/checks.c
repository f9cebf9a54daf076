/* Mistakes in a graph are refused as it is built, with no GPU. */
#include "../support/scene.h"
#include "graph/graph.h"
#include "graph/launch_shape.h"

#include <string.h>

TestSuite(checks, .init = open_planned_scene, .fini = close_scene);

static cw_graph_info graph_info(void) {
    cw_graph_info info = {.struct_size = sizeof info};
    OK(cw_graph_get_info(graph, &info));
    return info;
}

static void count_call(void *count) {
    ++*(int *)count;
}

Test(checks, arguments_must_match_in_every_format) {
    static const char *const files[] = {"probes.ptx", "probes.cubin", "probes.fatbin"};
    const cw_value out = graph_buffer(4);
    for (size_t i = 0; i < 3; i++) {
        mod = load_module(files[i]);
        FAILS(ADD_PROBE("store", CW_ARGS(out)), CW_E_MISMATCH, "takes 2 arguments", "given 1");
        FAILS(ADD_PROBE("store", CW_ARGS(out, cw_u64(1))), CW_E_MISMATCH, "(kernel store)",
              ".args[1]", "int, of 4 bytes", "cw_u64 of 8 bytes");
        FAILS(ADD_PROBE("store", CW_ARGS(out, cw_f32(1))), CW_E_MISMATCH, "int", "cw_f32");
        FAILS(ADD_PROBE("scale", CW_ARGS(out, cw_i32(1))), CW_E_MISMATCH, "float", "cw_i32");
        FAILS(ADD_PROBE("store", CW_ARGS(cw_u64(4096), cw_i32(1))), CW_E_MISMATCH, "int*",
              "cw_device");
        FAILS(ADD_PROBE("store", CW_ARGS(out, out)), CW_E_MISMATCH, ".args[1]", "an address");
        FAILS(ADD_PROBE("untyped", CW_ARGS(out, cw_u8(1))), CW_E_MISMATCH, "4 bytes", "of 1 byte");
        OK(ADD_PROBE("store", CW_ARGS(cw_null(), cw_u32(1))));
        OK(ADD_PROBE("store", CW_ARGS(out, cw_bytes("abcd", 4))));
        OK(ADD_PROBE("untyped", CW_ARGS(cw_u64(0), cw_f32(1))));
    }
    cr_assert_eq(graph_info().node_count, 9);
}

Test(checks, an_input_is_checked_as_what_it_stands_for) {
    const cw_value wide = new_input(graph, "wide", cw_f64(1));
    FAILS(ADD_PROBE("scale", CW_ARGS(graph_buffer(4), wide)), CW_E_MISMATCH, "cw_f64");
    FAILS(ADD(fill, .to = wide), CW_E_MISMATCH, ".to", "memory is needed");
    FAILS(ADD(fill, .to = cw_slice(wide, 0, 1)), CW_E_MISMATCH, "take memory");
    const cw_value memory = new_input(graph, "memory", graph_buffer(8));
    FAILS(ADD(fill, .to = cw_slice(memory, 4, 5)), CW_E_MISMATCH, "input 'memory'", "in 8 bytes");
}

Test(checks, launch_shapes) {
#define SHAPE(...) cw_graph_add_kernel(graph, PROBE("bounded", __VA_ARGS__), NULL)
    FAILS(SHAPE(.block = {1}), CW_E_INVALID, ".grid");
    FAILS(SHAPE(.grid = {1}), CW_E_INVALID, ".block[0] is 0");
    FAILS(SHAPE(.grid = {1, 0, 2}, .block = {1}), CW_E_INVALID, ".grid[1] is 0");
    FAILS(SHAPE(.grid = {1, 65536}, .block = {1}), CW_E_LIMIT, "65536", "65535");
    FAILS(SHAPE(.grid = {1}, .block = {64, 32}), CW_E_LIMIT, "2048", "1024");
    FAILS(SHAPE(.grid = {1}, .block = {256}), CW_E_LIMIT, "__launch_bounds__", "128");
    FAILS(SHAPE(ONE_THREAD, .threads = {cw_u32(1)}), CW_E_INVALID, "both");
    FAILS(SHAPE(.block = {1}, .threads = {cw_f32(1)}), CW_E_MISMATCH, ".threads[0]", "integer");
    FAILS(SHAPE(.block = {1}, .threads = {cw_i16(-1)}), CW_E_INVALID, "negative");
    FAILS(SHAPE(.block = {2}, .threads = {cw_u64(UINT64_MAX)}), CW_E_LIMIT, "blocks");
    FAILS(SHAPE(ONE_THREAD, .flags = 8), CW_E_UNSUPPORTED, ".flags");
    OK(SHAPE(.block = {128}, .threads = {cw_i32(1000), cw_u8(3)}));
}

Test(checks, a_planned_device_has_its_shared_memory_limit) {
    OK(cw_context_create(CW_DESC(context, .plan_for_sm = 90), &ctx));
    mod = load_module("probes.ptx");
    graph = new_graph();
    OK(SHAPE(ONE_THREAD, .shared_bytes = 232448));
    FAILS(SHAPE(ONE_THREAD, .shared_bytes = 232449), CW_E_LIMIT, "232449", "232448");
    OK(cw_context_release(ctx));
}

Test(checks, clusters_divide_the_grid_unless_it_counts_them) {
    static const char ptx[] =
        ".version 9.0\n.target sm_90\n.address_size 64\n"
        ".visible .entry blocks() .explicitcluster .reqnctapercluster 2, 1, 1 { ret; }\n"
        ".visible .entry clusters() .blocksareclusters .reqntid 64, 1, 1\n"
        ".reqnctapercluster 2, 1, 1 { ret; }\n";
    OK(cw_context_create(CW_DESC(context, .plan_for_sm = 90), &ctx));
    OK(cw_module_load_memory(ctx, ptx, sizeof ptx, NULL, &mod));
    graph = new_graph();
    FAILS(ADD(kernel, .module = mod, .kernel = "blocks", .grid = {3}, .block = {64}), CW_E_MISMATCH,
          "3 blocks", "not a multiple of the cluster size 2");
    FAILS(ADD(kernel, .module = mod, .kernel = "clusters", .grid = {3}, .block = {32}),
          CW_E_MISMATCH, "built for 64x1x1");
    OK(ADD(kernel, .module = mod, .kernel = "clusters", .block = {64}, .threads = {cw_u32(257)}));
    cw_launch_shape shape;
    OK(cw_kernel_node_shape(&graph->program, graph->program.nodes.items[0], &shape));
    cr_assert_eq(shape.grid[0], 3);
    OK(cw_module_release(mod));
    OK(cw_context_release(ctx));
}

Test(checks, a_constant_is_filled_exactly) {
#define CONSTANT(...) ADD(constant, .module = mod, __VA_ARGS__)
    FAILS(CONSTANT(.symbol = "first", .value = cw_f64(1)), CW_E_MISMATCH, "(constant first)",
          "4 bytes", "of 8");
    FAILS(CONSTANT(.symbol = "big", .value = cw_i32(1)), CW_E_MISMATCH, "60000",
          ".offset and .size");
    FAILS(CONSTANT(.symbol = "big", .value = graph_buffer(60000)), CW_E_MISMATCH, "an address",
          "cw_var");
    FAILS(CONSTANT(.symbol = "big", .value = cw_i32(1), .offset = 59998, .size = 4), CW_E_MISMATCH,
          "59998");
    FAILS(CONSTANT(.symbol = "big", .value = cw_i32(1), .offset = SIZE_MAX, .size = 4),
          CW_E_MISMATCH, "60000");
    FAILS(CONSTANT(.symbol = "first"), CW_E_INVALID, ".value", "no value");
    FAILS(CONSTANT(.symbol = "frist", .value = cw_i32(1)), CW_E_NOT_FOUND, "frist", "first");
    OK(CONSTANT(.symbol = "big", .value = cw_i32(1), .offset = 59996));
    OK(CONSTANT(.symbol = "target", .value = graph_buffer(4)));
}

Test(checks, copies_and_fills) {
    const cw_value a = graph_buffer(16);
    FAILS(ADD(copy, .to = a, .from = graph_buffer(8)), CW_E_MISMATCH, "16", "8", "cw_slice");
    FAILS(ADD(copy, .to = cw_slice(a, 0, 8), .from = cw_slice(a, 7, 8)), CW_E_INVALID, "overlap");
    FAILS(ADD(copy, .to = cw_bytes("abc", 4), .from = cw_i32(1)), CW_E_MISMATCH, ".to", "cw_bytes");
    FAILS(ADD(copy, .to = a), CW_E_INVALID, ".from");
    FAILS(ADD(fill, .to = cw_slice(a, 0, 6), .value = cw_f32(1)), CW_E_MISMATCH, "6 bytes");
    FAILS(ADD(fill, .to = cw_slice(a, 4, 8), .value = cw_f64(1)), CW_E_MISMATCH, "aligned");
    FAILS(ADD(fill, .to = a, .value = a), CW_E_MISMATCH, "scalar");
    OK(ADD(copy, .to = cw_slice(a, 0, 8), .from = cw_slice(a, 8, 8)));
}

Test(checks, values_that_make_no_sense) {
    const cw_value a = graph_buffer(16);
    FAILS(ADD(fill, .to = cw_slice(a, 8, 9)), CW_E_MISMATCH, "9 bytes at offset 8", "16");
    FAILS(ADD(fill, .to = cw_slice(cw_slice(cw_slice(a, 0, 4), 2, 4), 0, 1)), CW_E_MISMATCH,
          "in 4 bytes");
    FAILS(ADD(fill, .to = cw_slice(a, SIZE_MAX, 2)), CW_E_MISMATCH, "does not fit");
    FAILS(ADD(fill, .to = cw_host(NULL, 4)), CW_E_INVALID, "address 0");
    FAILS(ADD(fill, .to = cw_device(UINT64_MAX - 1, 4)), CW_E_INVALID, "cannot exist");
    FAILS(ADD(fill, .to = cw_buf(NULL)), CW_E_INVALID, "cw_buf");
    FAILS(ADD(fill, .to = cw_var(NULL)), CW_E_INVALID, "cw_var");
    FAILS(ADD(copy, .to = a, .from = cw_bytes(NULL, 16)), CW_E_INVALID, "cw_bytes");
    FAILS(ADD(fill, .to = a, .value = cw_in(cw_i32(1))), CW_E_MISMATCH, "take memory");
    FAILS(ADD(fill, .to = (cw_value){.kind = 265}), CW_E_INVALID, "not made by");
    FAILS(ADD(fill, .to = a, CW_AFTER(1)), CW_E_INVALID, ".after[0] is 1");
    FAILS(ADD(fill, .to = a, .after_count = 1), CW_E_INVALID, ".after is NULL");
    FAILS(cw_graph_add_fill(graph, NULL, NULL), CW_E_INVALID, "descriptor is NULL");
    FAILS(cw_graph_add_fill(NULL, CW_DESC(fill, .to = a), NULL), CW_E_INVALID, "graph is NULL");
    cr_assert_eq(graph_info().node_count, 0);
}

Test(checks, objects_stay_with_their_graph_and_context) {
    const cw_value a = graph_buffer(4);
    FAILS(cw_graph_add_fill(new_graph(), CW_DESC(fill, .to = a), NULL), CW_E_INVALID,
          "another graph");
    FAILS(cw_launch(PROBE("store", ONE_THREAD, CW_ARGS(a, cw_i32(1))), NULL), CW_E_INVALID,
          "of a graph");

    cw_context *other;
    OK(cw_context_create(CW_DESC(context, .plan_for_sm = 90), &other));
    OK(cw_graph_create(other, CW_DESC(graph, .name = "stranger"), &graph));
    FAILS(ADD_PROBE("count", .flags = 0), CW_E_INVALID, "graph stranger: node 1",
          "another cw_context");
    FAILS(ADD(fill, .to = cw_buf(new_buffer(4, 0))), CW_E_INVALID, "another cw_context");
    FAILS(ADD(fill, .to = cw_var(symbol_of(mod, "first"))), CW_E_INVALID, "another cw_context");
    OK(cw_context_release(other));
    OK(cw_graph_release(graph));
}

Test(checks, an_allocation_is_used_only_until_it_is_freed) {
    cw_value memory;
    FAILS(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 0), &memory, NULL), CW_E_INVALID,
          "size is 0");
    FAILS(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = SIZE_MAX), &memory, NULL), CW_E_LIMIT,
          "16 TiB");
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 8), &memory, NULL));
    FAILS(cw_graph_add_input(graph, "in", memory, &(cw_value){0}), CW_E_INVALID, "an allocation");
    FAILS(ADD(free, .memory = cw_slice(memory, 0, 4)), CW_E_INVALID, "a slice");
    FAILS(ADD(free, .memory = graph_buffer(8)), CW_E_INVALID, "a graph's buffer");
    FAILS(ADD(free, .memory = memory, CW_AFTER(7)), CW_E_INVALID, ".after");
    OK(ADD(free, .memory = memory));
    FAILS(ADD(fill, .to = memory), CW_E_INVALID, "freed by node 2");
    FAILS(ADD(free, .memory = memory), CW_E_INVALID, "freed by node 2");
}

Test(checks, inputs_can_be_listed_and_found) {
    char name[] = "gain";
    char bytes[] = "abc";
    const cw_value gain = new_input(graph, name, cw_bytes(bytes, sizeof bytes));
    name[0] = bytes[0] = '?';
    new_input(graph, "radius", cw_i32(3));
    cw_value found;
    FAILS(cw_graph_add_input(graph, "gain", cw_i32(1), &found), CW_E_INVALID, "already", "gain");
    FAILS(cw_graph_add_input(graph, "", cw_i32(1), &found), CW_E_INVALID, "name");
    FAILS(cw_graph_add_input(graph, "again", gain, &found), CW_E_INVALID,
          "the value of an input cannot be an input");
    cr_assert_eq(graph_info().input_count, 2);

    cw_input_info info = {.struct_size = sizeof info};
    OK(cw_graph_get_input(graph, 0, &info));
    cr_assert_str_eq(info.name, "gain");
    cr_assert_str_eq(info.initial.as.bytes, "abc");
    OK(cw_graph_get_input(graph, 1, &info));
    cr_assert(info.initial.kind == CW_VALUE_I32 && info.initial.as.i32 == 3);
    OK(cw_graph_find_input(graph, "radius", &found));
    cr_assert(found.kind == CW_VALUE_INPUT && found.index_ == info.input.index_);
    FAILS(cw_graph_find_input(graph, "again", &found), CW_E_NOT_FOUND, "'gain', 'radius'");
    FAILS(cw_graph_get_input(graph, 2, &info), CW_E_INVALID, "no input 2");
}

Test(checks, nodes_can_be_listed) {
    cw_node node;
    OK(cw_graph_add_kernel(graph, PROBE("_Z5countv", ONE_THREAD), &node));
    OK(ADD(fill, .name = "clear", .to = graph_buffer(4)));
    cw_node_info info = {.struct_size = sizeof info};
    OK(cw_graph_get_node(graph, node, &info));
    cr_assert(node == 1 && info.kind == CW_NODE_KERNEL);
    cr_assert_str_eq(info.name, "count");
    OK(cw_graph_get_node(graph, 2, &info));
    cr_assert_str_eq(info.name, "clear");
    cr_assert_str_eq(info.kind_name, "fill");
    FAILS(cw_graph_get_node(graph, 0, &info), CW_E_INVALID, "from 1");

    static char long_name[5000];
    memset(long_name, 'n', sizeof long_name - 1);
    FAILS(ADD(fill, .name = long_name, .to = graph_buffer(4)), CW_E_LIMIT, "4096");
    cw_buffer *buffer;
    FAILS(cw_buffer_create(ctx, CW_DESC(buffer, .name = long_name, .size = 4), &buffer), CW_E_LIMIT,
          "4096");
}

Test(checks, a_host_node_takes_no_device_memory) {
    int word;
    OK(ADD(host, .callback = do_nothing,
           CW_ARGS(cw_f32(1), cw_null(), cw_host(&word, sizeof word),
                   cw_buf(new_buffer(4, CW_BUFFER_HOST)), new_input(graph, "later", cw_unset()))));
    const cw_value on_device[] = {graph_buffer(4), cw_buf(new_buffer(4, 0)), cw_device(4096, 4),
                                  new_input(graph, "now", cw_device(4096, 4))};
    for (size_t i = 0; i < sizeof on_device / sizeof *on_device; i++)
        FAILS(ADD(host, .callback = do_nothing, CW_ARGS(cw_i8(0), on_device[i])), CW_E_MISMATCH,
              ".args[1] is on the device", "CW_BUFFER_HOST");
}

Test(checks, callbacks_are_destroyed_once_and_only_if_added) {
    int destroyed = 0;
    cw_context *context;
    FAILS(cw_context_create(
              CW_DESC(context, .plan_for_sm = 9, .user = &destroyed, .destroy = count_call),
              &context),
          CW_E_INVALID, "9.0 as 90");
    OK(cw_context_create(
        CW_DESC(context, .plan_for_sm = 90, .user = &destroyed, .destroy = count_call), &context));
    OK(cw_graph_create(context, NULL, &graph));
    OK(cw_context_release(context));
#define HOST(...) ADD(host, .user = &destroyed, .destroy = count_call, __VA_ARGS__)
    FAILS(HOST(.callback = NULL), CW_E_INVALID, ".callback");
    FAILS(HOST(.callback = do_nothing, CW_USES(cw_i32(1))), CW_E_MISMATCH, ".uses[0]");
    OK(HOST(.callback = do_nothing));
    cr_assert_eq(destroyed, 0);
    OK(cw_graph_release(graph));
    cr_assert_eq(destroyed, 2);
}

Test(checks, a_context_that_plans_says_what_needs_a_gpu) {
    cw_exec *exec;
    cw_stream *stream;
    int word = 0;
    FAILS(cw_graph_instantiate(graph, NULL, &exec), CW_E_NO_DEVICE, "was created without one");
    cr_assert_null(exec);
    FAILS(cw_stream_create(ctx, NULL, &stream), CW_E_NO_DEVICE, "was created without one");
    FAILS(cw_context_wait(ctx), CW_E_NO_DEVICE, "was created without one");
    FAILS(cw_launch(PROBE("count", ONE_THREAD), NULL), CW_E_NO_DEVICE, "was created without one");
    FAILS(cw_symbol_write(symbol_of(mod, "first"), &word, sizeof word), CW_E_NO_DEVICE,
          "was created without one");
    FAILS(cw_buffer_read(new_buffer(4, 0), 0, &word, sizeof word), CW_E_NO_DEVICE,
          "was created without one");
}
