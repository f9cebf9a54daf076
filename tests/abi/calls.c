/* A caller written for release 1.0, which uses every function and every descriptor of its header.
 * If a test here stops passing, the library has broken old programs: do not adapt the test.
 *
 * It runs on the fake driver, and with ON_GPU on the real one. The fake driver runs no kernel but
 * `store`, and runs each body once, so these graphs are ones for which that is the right result. */
#include "../driver/common.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(CW_VERSION_MINOR == 0 && sizeof(cw_context_desc) == 48,
               "this must be the header of release 1.0");

#define INFO(kind, name) cw_##kind##_info name = {.struct_size = sizeof(cw_##kind##_info)}

static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                          ".visible .const .u32 gain = 7;\n"
                          ".visible .entry idle(.param .u32 a, .param .u64 b) { ret; }\n";

static cw_buffer *out;

static void open_device(void) {
#ifdef ON_GPU
    open_gpu_scene();
#else
    use_fake_driver(CUDA_VERSION, NULL);
    open_fake_scene();
#endif
    out = new_buffer(sizeof(int[8]), 0);
}

TestSuite(old_plans, .init = open_planned_scene, .fini = close_scene);
TestSuite(old_launches, .init = open_device, .fini = close_scene);

static void count_call(void *user) {
    ++*(int *)user;
}

/* A file that goes with the process. */
static const char *temporary_path(void) {
    static char path[32];
    FILE *file = tmpfile();
    cr_assert_not_null(file);
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    return path;
}

static void expect_in_file(const char *path, const char *phrase) {
    size_t size;
    char *text = read_file(path, &size);
    cr_expect_not_null(strstr(text, phrase), "no %s in: %s", phrase, text);
    free(text);
}

static void add_store(cw_graph *owner, cw_value word, cw_value value) {
    OK(cw_graph_add_kernel(owner, PROBE("store", ONE_THREAD, CW_ARGS(cw_out(word), value)), NULL));
}

/* ---- With no device ---- */

Test(old_plans, versions_and_errors) {
    cr_assert(cw_version() >= CW_VERSION && cw_version() < CW_MAKE_VERSION(2, 0, 0));
    SAME_TEXT(cw_status_name(CW_E_STRAY_WRITE), "CW_E_STRAY_WRITE");
    cw_exec *exec;
    cr_assert_eq(cw_graph_instantiate(graph, NULL, &exec), CW_E_NO_DEVICE);
    cr_assert(!exec && *cw_last_error());
}

Test(old_plans, values_keep_their_kinds_and_layout) {
#define EXPECT_SCALAR(type, wanted, number)                                                  \
    cr_expect(cw_##type(number).kind == (wanted) && cw_##type(number).as.type == (number) && \
              cw_##type(number).size == sizeof cw_##type(0).as.type)
    EXPECT_SCALAR(i8, CW_VALUE_I8, INT8_MIN);
    EXPECT_SCALAR(u8, CW_VALUE_U8, UINT8_MAX);
    EXPECT_SCALAR(i16, CW_VALUE_I16, INT16_MIN);
    EXPECT_SCALAR(u16, CW_VALUE_U16, UINT16_MAX);
    EXPECT_SCALAR(i32, CW_VALUE_I32, INT32_MIN);
    EXPECT_SCALAR(u32, CW_VALUE_U32, UINT32_MAX);
    EXPECT_SCALAR(i64, CW_VALUE_I64, INT64_MIN);
    EXPECT_SCALAR(u64, CW_VALUE_U64, UINT64_MAX);
    EXPECT_SCALAR(f32, CW_VALUE_F32, 0.5F);
    EXPECT_SCALAR(f64, CW_VALUE_F64, 0.25);
    cr_expect(cw_null().kind == CW_VALUE_NULL && cw_unset().kind == CW_VALUE_UNSET);
    const cw_value bytes = cw_bytes(ptx, 5);
    cr_expect(bytes.kind == CW_VALUE_BYTES && bytes.as.bytes == ptx && bytes.size == 5);
    const cw_value memory = cw_inout(cw_device(4096, 64));
    cr_expect(memory.kind == CW_VALUE_DEVICE && memory.as.address == 4096 && memory.size == 64);
    cr_expect_eq(cw_slice(memory, 8, 16).size, 16);
}

Test(old_plans, an_image_is_described) {
    cw_image *image;
    OK(cw_image_open_memory(
        ptx, sizeof ptx, CW_DESC(image, .name = "text", .flags = CW_IMAGE_DESCRIBE_ONLY), &image));
    INFO(image, whole);
    OK(cw_image_get_info(image, &whole));
    cr_expect(strcmp(whole.name, "text") == 0 && whole.unit_count == 1);
    INFO(unit, unit);
    OK(cw_image_get_unit(image, 0, &unit));
    cr_expect(unit.target_count == 1 && unit.kernel_count == 1 && unit.variable_count == 1);
    INFO(target, target);
    OK(cw_image_get_target(image, 0, 0, &target));
    SAME_TEXT(target.name, "compute_75");
    cr_expect(target.format == CW_FORMAT_PTX && target.sm == 75);
    INFO(kernel, kernel);
    OK(cw_image_get_kernel(image, 0, 0, &kernel));
    SAME_TEXT(kernel.symbol, "idle");
    cr_expect(kernel.param_count == 2 && kernel.params[1].offset == 8 &&
              kernel.params[1].size == 8);
    INFO(variable, variable);
    OK(cw_image_get_variable(image, 0, 0, &variable));
    SAME_TEXT(variable.name, "gain");
    cr_expect(variable.size == 4 && variable.space == CW_SPACE_CONSTANT &&
              *(const char *)variable.initial == 7);

    cw_match match;
    size_t count = 1;
    OK(cw_image_resolve(&image, 1, "gain", &match, &count));
    cr_expect(count == 1 && match.kind == CW_MATCH_VARIABLE && match.index == 0);
    OK(cw_image_release(image));
}

Test(old_plans, a_context_keeps_its_callback_until_it_is_released) {
    int destroyed = 0;
    cw_context *context;
    OK(cw_context_create(
        CW_DESC(context, .plan_for_sm = 86, .user = &destroyed, .destroy = count_call), &context));
    INFO(context, info);
    OK(cw_context_get_info(context, &info));
    cr_expect(info.sm == 86 && !info.handle && info.features & CW_FEATURE_SWITCH && !destroyed);
    OK(cw_context_release(context));
    cr_expect_eq(destroyed, 1);
}

Test(old_plans, a_graph_is_listed_and_drawn) {
    cw_graph *inner;
    OK(cw_graph_create(ctx, CW_DESC(graph, .name = "inner"), &inner));
    const cw_value word = graph_buffer(4);
    add_store(inner, new_input(inner, "to", cw_unset()), new_input(inner, "value", cw_i32(3)));
    OK(ADD(subgraph, .name = "part", .graph = inner, CW_BIND({"to", word})));
    OK(cw_graph_release(inner));
    OK(ADD(copy, .name = "keep", .to = graph_buffer(4), .from = cw_in(word)));

    INFO(graph, whole);
    OK(cw_graph_get_info(graph, &whole));
    cr_expect(whole.node_count == 3 && whole.input_count == 1);
    INFO(node, node);
    OK(cw_graph_get_node(graph, 2, &node));
    cr_expect(node.kind == CW_NODE_KERNEL && node.parent == 1 && strcmp(node.name, "store") == 0);
    INFO(input, input);
    OK(cw_graph_get_input(graph, 0, &input));
    cr_expect(strcmp(input.name, "part.value") == 0 && input.initial.as.i32 == 3 &&
              input.node == 1);
    SAME_TEXT(edges(), "2>3");
    const char *path = temporary_path();
    OK(cw_graph_write_dot(graph, path));
    expect_in_file(path, "n2 -> n3");
}

/* ---- With a device ---- */

Test(old_launches, buffers_are_written_and_read) {
    INFO(driver, driver);
    OK(cw_driver_get_info(&driver));
    cr_expect(driver.version >= 12000 && driver.device_count >= 1);

    cw_buffer *pinned = new_buffer(12, CW_BUFFER_HOST | CW_BUFFER_GUARDED);
    OK(cw_buffer_write(pinned, 4, &(int){5}, 4));
    cr_expect(cw_buffer_size(pinned) == 12 && ((int *)cw_buffer_data(pinned))[1] == 5);
    OK(cw_launch(
        PROBE("store", ONE_THREAD, CW_ARGS(cw_device(cw_buffer_address(out) + 4, 4), cw_i32(6))),
        NULL));
    OK(cw_context_wait(ctx));
    SAME_TEXT(ints_of(out, 3), "0 6 0");
}

Test(old_launches, streams_and_events_order_launches) {
    cw_stream *first;
    OK(cw_stream_create(ctx, CW_DESC(stream, .priority = -1), &first));
    cw_stream *second;
    OK(cw_stream_borrow(ctx, cw_stream_handle(new_stream()), &second));
    cw_event *start = new_event(CW_EVENT_TIMING);
    cw_event *end = new_event(CW_EVENT_TIMING);
    cw_event *borrowed;
    OK(cw_event_borrow(ctx, cw_event_handle(end), &borrowed));

    OK(cw_event_record(start, first));
    OK(cw_launch(PROBE("store", ONE_THREAD, CW_ARGS(word_of(out, 0), cw_i32(1))), first));
    OK(cw_event_record(end, first));
    OK(cw_stream_wait_event(second, borrowed));
    OK(cw_launch(PROBE("store", ONE_THREAD, CW_ARGS(word_of(out, 0), cw_i32(2))), second));
    OK(cw_stream_wait(second));
    OK(cw_event_wait(end));
    bool done = false;
    OK(cw_event_poll(borrowed, &done));
    double seconds = -1;
    OK(cw_event_elapsed(start, end, &seconds));
    cr_expect(done && seconds >= 0 && read_int(out, 0) == 2);

    OK(cw_event_release(borrowed));
    OK(cw_stream_release(second));
    OK(cw_stream_release(first));
}

Test(old_launches, a_variable_is_written_and_survives_a_reload) {
    cw_module *module;
    OK(cw_module_load_memory(ctx, ptx, sizeof ptx, CW_DESC(module, .name = "text"), &module));
    cw_symbol *gain = symbol_of(module, "gain");
    INFO(symbol, info);
    OK(cw_symbol_get_info(gain, &info));
    cr_expect(info.size == 4 && info.copy_count == 1 && info.space == CW_SPACE_CONSTANT);

    OK(cw_symbol_write(gain, &(uint32_t){0x01020304}, cw_symbol_size(gain)));
    OK(cw_symbol_write_at(gain, 1, "\x09", 1));
    OK(cw_module_reload(module, CW_DESC(reload, .data = ptx, .size = sizeof ptx)));
    uint32_t whole = 0;
    OK(cw_symbol_read(gain, &whole, sizeof whole));
    uint8_t last = 0;
    OK(cw_symbol_read_at(gain, 3, &last, 1));
    cr_expect(whole == 0x01020904 && last == 1);
    OK(cw_module_release(module));
}

Test(old_launches, modules_come_from_files_and_images) {
    const char *path = built("modules/fixed.fatbin");
    const cw_module_desc *desc = CW_DESC(module, CW_FIXED({"radius", cw_i32(3)}));
    cw_image *image;
    OK(cw_image_open_file(path, NULL, &image));
    cw_module *modules[2];
    OK(cw_module_load_files(ctx, &path, 1, desc, &modules[0]));
    OK(cw_module_load_images(ctx, &image, 1, desc, &modules[1]));
    OK(cw_image_release(image));
    for (size_t i = 0; i < 2; i++) {
        cw_symbol *radius = symbol_of(modules[i], "fx::radius");
        int value = 0;
        OK(cw_symbol_read(radius, &value, sizeof value));
        cr_expect_eq(value, 3);
        cr_expect_eq(cw_symbol_write(radius, &value, sizeof value), CW_E_INVALID);
        OK(cw_module_release(modules[i]));
    }
}

static void add_to_total(void *user, const cw_value *args) {
    *(int *)user += args[0].as.i32;
}

static int capture_copy(void *user, struct CUstream_st *stream, const cw_value *args) {
    const PFN_cuMemcpyAsync_v4000 *copy = user;
    return (*copy)(args[0].as.address, args[1].as.address, sizeof(int), stream) != CUDA_SUCCESS;
}

Test(old_launches, a_value_passes_through_every_kind_of_node) {
    static int total;
    static int pageable;
    static PFN_cuMemcpyAsync_v4000 copy;
    find_driver_function("cuMemcpyAsync", (void *)&copy);
    const cw_value number = new_input(graph, "number", cw_i32(7));
    cw_value array;
    OK(cw_graph_add_array(graph, CW_DESC(array, .item_size = 4, .counts = {cw_u32(1)}), &array));
    cw_value allocation;
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 4), &allocation, NULL));
    cw_event *event = new_event(0);

    OK(ADD(constant, .module = mod, .symbol = "first", .value = number));
    OK(ADD(copy, .to = array, .from = cw_var(symbol_of(mod, "first"))));
    OK(ADD(copy, .to = allocation, .from = array));
    OK(ADD(copy, .to = word_of(out, 0), .from = allocation));
    OK(ADD(free, .memory = allocation));
    OK(ADD(capture, .callback = capture_copy, .user = (void *)&copy,
           CW_ARGS(cw_out(word_of(out, 1)), cw_in(word_of(out, 0)))));
    OK(ADD(event_record, .event = event));
    OK(ADD(event_wait, .event = event, CW_USES(cw_buf(out))));
    OK(ADD(fill, .to = word_of(out, 2), .value = number, CW_AFTER(2)));
    OK(ADD(fill, .to = word_of(out, 3), .value = number, .enabled = cw_u32(0)));
    add_store(graph, word_of(out, 4), number);
    OK(ADD(copy, .to = cw_host(&pageable, sizeof pageable), .from = word_of(out, 1)));
    OK(ADD(host, .callback = add_to_total, .user = &total, CW_ARGS(number)));

    cw_exec *exec = instantiate(graph);
    run(exec);
    SAME_TEXT(ints_of(out, 5), "7 7 7 0 7");
    cw_value input;
    OK(cw_graph_find_input(cw_exec_graph(exec), "number", &input));
    OK(cw_exec_set(exec, input, cw_i32(20)));
    cw_value present;
    OK(cw_exec_get(exec, input, &present));
    cw_ticket ticket = 0;
    OK(cw_exec_launch(exec, new_stream(), &ticket));
    OK(cw_exec_wait(exec, ticket));
    bool done = false;
    OK(cw_exec_poll(exec, ticket, &done));
    SAME_TEXT(ints_of(out, 5), "20 20 20 0 20");
    cr_expect(ticket && done && present.as.i32 == 20 && pageable == 20 && total == 27);
}

static cw_graph *new_body(size_t index, int value) {
    cw_graph *body = new_graph();
    add_store(body, word_of(out, index), cw_i32(value));
    return body;
}

Test(old_launches, bodies_run) {
    INFO(context, info);
    OK(cw_context_get_info(ctx, &info));
    if (!(info.features & CW_FEATURE_SWITCH))
        cr_skip_test("needs switch nodes");
    const cw_value one = graph_buffer(4);
    OK(ADD(fill, .to = one, .value = cw_u32(1)));
    OK(ADD(if, .condition = one, .body = new_body(0, 10)));
    OK(ADD(switch, .condition = one, CW_BODIES(NULL, new_body(1, 11))));
    OK(ADD(while, .condition = one, .max_iterations = cw_u32(1), .body = new_body(2, 12)));
    run(instantiate(graph));
    SAME_TEXT(ints_of(out, 4), "10 11 12 0");
}

Test(old_launches, a_launch_is_checked_drawn_and_profiled) {
    add_store(graph, word_of(out, 0), cw_i32(4));
    cw_exec *exec = instantiate_checked(graph);
    run(exec);
    cr_expect_eq(read_int(out, 0), 4);
    const char *path = temporary_path();
    OK(cw_exec_write_dot(exec, path));
    expect_in_file(path, "store");

    cw_profile *profile;
    OK(cw_exec_profile(instantiate(graph), NULL, &profile));
    INFO(profile, info);
    OK(cw_profile_get_info(profile, &info));
    INFO(span, span);
    cr_assert_eq(cw_profile_get_span(profile, 0, &span), info.span_count ? CW_OK : CW_E_INVALID);
#ifdef ON_GPU /* the fake driver has no clock to read */
    cr_expect(info.span_count == 1 && span.node == 1 && strcmp(span.name, "store") == 0);
#endif
    OK(cw_profile_write_trace(profile, path));
    expect_in_file(path, "traceEvents");
    OK(cw_profile_release(profile));
}
