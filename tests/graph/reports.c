/* Mistakes that are common among users of CUDA, as far as they show with no GPU. */
#include "../support/scene.h"

#include <cuda.h> /* CUDA_VERSION, which decides what tests/modules/reports.cu has */
#include <string.h>

static const char *const files[] = {"reports.ptx", "reports.cubin", "reports.fatbin"};

TestSuite(reports, .init = open_planned_scene, .fini = close_scene);

static const char *raw_symbol_of(const char *name) {
    cw_symbol_info info = {.struct_size = sizeof info};
    OK(cw_symbol_get_info(symbol_of(mod, name), &info));
    return info.symbol;
}

Test(reports, entities_of_one_name_are_told_apart_in_every_format) {
    for (size_t i = 0; i < 3; i++) {
        mod = load_module(files[i]);
        cr_assert_str_eq(raw_symbol_of("a::k"), "_ZN1a1kE");
        cr_assert_str_eq(raw_symbol_of("b::k"), "_ZN1b1kE");
        cr_assert_str_eq(raw_symbol_of("t<int>"), "_Z1tIiE");
        cr_assert_str_eq(raw_symbol_of("t<float>"), "_Z1tIfE");
        FAILS(ADD(constant, .module = mod, .symbol = "k", .value = cw_i32(0)), CW_E_AMBIGUOUS,
              "a::k", "b::k");
    }
}

Test(reports, a_kernel_is_found_by_its_name_until_it_is_overloaded) {
    const cw_value data = graph_buffer(4);
    for (size_t i = 0; i < 3; i++) {
        mod = load_module(files[i]);
        OK(ADD_PROBE("scale", CW_ARGS(data, cw_i32(2))));
        OK(ADD_PROBE("shift", CW_ARGS(data, cw_i32(2))));
        FAILS(ADD_PROBE("divide", CW_ARGS(data, cw_i32(2))), CW_E_AMBIGUOUS, "divide(float*, int)",
              "divide(float*, float)");
        OK(ADD_PROBE("divide(float*, int)", CW_ARGS(data, cw_i32(2))));
        OK(ADD_PROBE("divide(float*, float)", CW_ARGS(data, cw_f32(2))));
        FAILS(ADD_PROBE("divide(float*, float)", CW_ARGS(data, cw_i32(2))), CW_E_MISMATCH,
              ".args[1]");
    }
}

Test(reports, a_parameter_of_8_kib_is_checked_in_every_format) {
    static const char bytes[8192];
    if (CUDA_VERSION < 12010)
        cr_skip_test("needs nvcc 12.1");
    const cw_value out = graph_buffer(sizeof bytes);
    for (size_t i = 0; i < 3; i++) {
        mod = load_module(files[i]);
        OK(ADD_PROBE("take_8_kib", CW_ARGS(out, cw_bytes(bytes, sizeof bytes))));
        FAILS(ADD_PROBE("take_8_kib", CW_ARGS(out, cw_bytes(bytes, 4096))), CW_E_MISMATCH, "8192",
              "4096");
    }
}

static cw_status load_for(uint32_t sm, const char *file) {
    cw_context *context;
    cw_module *module;
    OK(cw_context_create(CW_DESC(context, .plan_for_sm = sm), &context));
    const cw_status status =
        cw_module_load_file(context, built("modules/formats/%s", file), NULL, &module);
    OK(cw_module_release(module));
    OK(cw_context_release(context));
    return status;
}

Test(reports, code_for_another_gpu_gives_both_targets_and_the_remedy) {
    OK(load_for(90, "sample_90a.cubin"));
    FAILS(load_for(100, "sample_90a.cubin"), CW_E_NO_TARGET, "sample_90a.cubin", "sm_90a",
          "the GPU is sm_100", "that GPU alone", "code=sm_100");
    FAILS(load_for(89, "sample_90a.cubin"), CW_E_NO_TARGET, "sm_90a", "the GPU is sm_89",
          "code=sm_89");
    FAILS(load_for(80, "sample_raw.fatbin"), CW_E_NO_TARGET, "sm_90", "compute_90",
          "the GPU is sm_80", "code=sm_80");
}

Test(reports, a_device_link_that_removed_every_kernel_is_explained) {
    cw_context *hopper;
    OK(cw_context_create(CW_DESC(context, .plan_for_sm = 90), &hopper));
    OK(cw_module_load_file(hopper, built("modules/formats/emptied.cubin"), NULL, &mod));
    OK(cw_graph_create(hopper, NULL, &graph));
    FAILS(ADD_PROBE("step", CW_ARGS(cw_null())), CW_E_NOT_FOUND, "no kernels at all",
          "device link");
    OK(cw_graph_release(graph));
    OK(cw_module_release(mod));
    OK(cw_context_release(hopper));
}

Test(reports, an_undefined_extern_constant_is_named_in_every_format) {
    static const char *const formats[] = {"ptx", "cubin", "fatbin"};
    for (size_t i = 0; i < 3; i++)
        FAILS(cw_module_load_file(ctx, built("modules/scene_shade_rdc.%s", formats[i]), NULL, &mod),
              CW_E_COMPILE, "scene_shade_rdc", "materials", "no image defines");
}

/* ---- What a body cannot hold ---- */

static cw_graph *inside_subgraph(cw_graph *inner) {
    cw_graph *outer = new_graph();
    OK(cw_graph_add_subgraph(outer, CW_DESC(subgraph, .name = "wrapper", .graph = inner), NULL));
    return outer;
}

/* `graph` has a node named "culprit". It is fine in a subgraph, and in no body at any depth. */
static void expect_refusal_in_bodies(const char *rule) {
    cw_graph *body = graph;
    cw_graph *harmless = new_graph();
    graph = new_graph();
    const cw_value flag = graph_buffer(4);
    for (int depth = 0; depth < 3; depth++, body = inside_subgraph(body)) {
#define REFUSED(kind, ...)                                                                     \
    FAILS(ADD(kind, .name = "holder", .condition = flag, __VA_ARGS__), CW_E_INVALID, "holder", \
          "culprit", "body", rule)
        REFUSED(if, .body = body);
        REFUSED(if, .body = harmless, .else_body = body);
        REFUSED(switch, CW_BODIES(harmless, NULL, body));
        REFUSED(while, .body = body);
    }
    cw_graph_info info = {.struct_size = sizeof info};
    OK(cw_graph_get_info(graph, &info));
    cr_assert(info.node_count == 0 && info.input_count == 0);
    OK(ADD(subgraph, .name = "holder", .graph = body));
}

Test(reports, a_body_refuses_an_alloc_node) {
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .name = "culprit", .size = 4), &(cw_value){0},
                          NULL));
    expect_refusal_in_bodies("alloc");
}

Test(reports, a_body_refuses_a_host_node) {
    OK(ADD(host, .name = "culprit", .callback = do_nothing));
    expect_refusal_in_bodies("host");
}

Test(reports, a_body_refuses_event_nodes) {
    cw_event *event;
    OK(cw_event_create(ctx, NULL, &event));
    OK(ADD(event_record, .name = "culprit", .event = event));
    expect_refusal_in_bodies("event");
    graph = new_graph();
    OK(ADD(event_wait, .name = "culprit", .event = event));
    expect_refusal_in_bodies("event");
    OK(cw_event_release(event));
}

Test(reports, a_body_refuses_a_pageable_copy) {
    int pageable = 0;
    OK(ADD(copy, .name = "culprit", .to = graph_buffer(4), .from = cw_host(&pageable, 4)));
    expect_refusal_in_bodies("pinned");
    graph = new_graph();
    OK(ADD(copy, .name = "culprit", .to = new_input(graph, "to", cw_host(&pageable, 4)),
           .from = graph_buffer(4)));
    expect_refusal_in_bodies("pinned");
}

Test(reports, a_body_refuses_pageable_memory_that_is_bound_from_two_levels_up) {
    int pageable = 0;
    const cw_value from = graph_buffer(4);
    OK(ADD(copy, .name = "culprit", .to = new_input(graph, "to", graph_buffer(4)), .from = from));
    cw_graph *body = graph;
    graph = new_graph();
    OK(ADD(while, .name = "loop", .body = body, .max_iterations = cw_u32(2)));
    cw_graph *looping = graph;
    graph = new_graph();
    FAILS(ADD(subgraph, .graph = looping, CW_BIND({"loop.to", cw_host(&pageable, 4)})),
          CW_E_INVALID, "culprit", "body", "pinned");
    void *pinned = cw_buffer_data(new_buffer(4, CW_BUFFER_HOST));
    OK(ADD(subgraph, .graph = looping, CW_BIND({"loop.to", cw_host(pinned, 4)})));
}

Test(reports, a_write_to_a_constant_that_was_folded_warns_once) {
    static const char *const with_ptx[] = {"strays.ptx", "strays.fatbin"};
    for (size_t i = 0; i < 2; i++) {
        mod = load_module(with_ptx[i]);
        *warnings = '\0';
        OK(ADD(constant, .module = mod, .symbol = "length", .value = cw_u64(1)));
        SAME_TEXT(warnings, "");
        OK(ADD(constant, .module = mod, .symbol = "damping", .value = cw_f32(1)));
        cr_assert(strstr(warnings, "'damping' is written, but its PTX never reads it"), "%s",
                  warnings);
        *warnings = '\0';
        OK(ADD(constant, .module = mod, .symbol = "damping", .value = cw_f32(2)));
        SAME_TEXT(warnings, "");
    }
    OK(ADD(constant, .module = load_module("strays.cubin"), .symbol = "damping",
           .value = cw_f32(1)));
    SAME_TEXT(warnings, "");
}

Test(reports, a_header_constant_needs_a_reader_in_only_one_unit) {
    const char *units[] = {built("modules/solver/stencil.fatbin"),
                           built("modules/solver/scalars.fatbin")};
    cw_module *both;
    OK(cw_module_load_files(ctx, units, 2, NULL, &both));
    OK(ADD(constant, .module = both, .symbol = "tolerance@*", .value = cw_f64(1)));
    SAME_TEXT(warnings, "");
    OK(cw_module_release(both));
}

Test(reports, debugging_data_is_no_reader) {
    static const char ptx[] =
        ".version 7.0\n.target sm_75, debug\n.address_size 64\n.const .u32 k;\n"
        ".section .debug_info {\n.b64 k\n}\n";
    cw_module *module;
    OK(cw_module_load_memory(ctx, ptx, sizeof ptx, NULL, &module));
    OK(ADD(constant, .module = module, .symbol = "k", .value = cw_u32(1)));
    OK(cw_module_release(module));
    cr_assert(strstr(warnings, "never reads it"), "%s", warnings);
}
