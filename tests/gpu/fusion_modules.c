/* Fusion and modules: constants, reloads, the cache of compiled kernels, and missing PTX. */
#include "fusion.h"

static void reload_second_edition(void) {
    OK(cw_module_reload(mod, CW_DESC(reload, .path = built("tests/fusion/kernels2.fatbin"))));
}

typedef struct affine_map {
    cw_buffer *in, *out;
    cw_value gain, bias;
    cw_exec *exec;
} affine_map;

#define APPLY_CONSTANTS(map) \
    ELEMENTWISE("apply_constants", cw_i32(COUNT), cw_buf((map)->out), cw_buf((map)->in))

/* Two constants that follow inputs, and a kernel that reads them. */
static affine_map new_affine_map(void) {
    affine_map map = {.in = new_ramp(COUNT), .out = new_floats(COUNT)};
    map.gain = new_input(graph, "gain", cw_f32(1));
    map.bias = new_input(graph, "bias", cw_f32(0));
    OK(ADD(constant, .module = mod, .symbol = "gain", .value = map.gain));
    OK(ADD(constant, .module = mod, .symbol = "bias", .value = map.bias));
    OK(cw_graph_add_kernel(graph, APPLY_CONSTANTS(&map), NULL));
    map.exec = instantiate_fused(graph, 0);
    FUSES(map.exec, 3);
    return map;
}

/* The bias is a quarter of the gain. */
static void launch_with_gain(const affine_map *map, float gain, cw_stream *stream) {
    const unsigned before = compilations;
    OK(cw_exec_set(map->exec, map->gain, cw_f32(gain)));
    OK(cw_exec_set(map->exec, map->bias, cw_f32(gain / 4)));
    OK(cw_exec_launch(map->exec, stream, NULL));
    cr_assert_eq(compilations, before, "a launch compiled");
}

static void expect_gain(cw_buffer *out, float gain) {
    EXPECT_FLOATS(out, COUNT, ramp(i) * gain + gain / 4);
}

static float read_constant(const char *name) {
    float value;
    OK(cw_symbol_read(symbol_of(mod, name), &value, sizeof value));
    return value;
}

Test(fusion, changing_constants_are_seen_through_their_symbols) {
    const affine_map map = new_affine_map();
    for (int gain = 2; gain < 8; gain += 2) {
        launch_with_gain(&map, (float)gain + 1, NULL);
        launch_with_gain(&map, (float)gain, NULL);
        cr_assert_eq(read_constant("gain"), (float)gain);
        cr_assert_eq(read_constant("bias"), (float)gain / 4);
        expect_gain(map.out, (float)gain);
    }
}

Test(fusion, the_later_of_a_launch_and_a_write_to_a_symbol_wins) {
    const affine_map map = new_affine_map();
    launch_with_gain(&map, 2, NULL);
    OK(cw_symbol_write(symbol_of(mod, "gain"), &(float){9}, sizeof(float)));
    cr_assert_eq(read_constant("gain"), 9);
    cr_assert_eq(read_constant("bias"), 0.5F);
    run_without_compiling(map.exec);
    cr_assert_eq(read_constant("gain"), 2);
    expect_gain(map.out, 2);
}

Test(fusion, changing_constants_are_seen_by_other_execs) {
    const affine_map map = new_affine_map();
    const affine_map other = {.in = map.in, .out = new_floats(COUNT)};
    cw_graph *reader = new_graph();
    OK(cw_graph_add_kernel(reader, APPLY_CONSTANTS(&other), NULL));
    ADD_ELEMENTWISE(reader, "scale", cw_i32(COUNT), cw_buf(other.out), cw_buf(other.out),
                    cw_f32(1));
    cw_exec *const readers[] = {instantiate(reader), instantiate_fused(reader, 0)};
    FUSES(readers[1], 2);
    cw_stream *stream = new_stream();
    for (int gain = 2; gain < 10; gain++) {
        launch_with_gain(&map, (float)gain, gain < 6 ? NULL : stream);
        run_without_compiling(readers[gain % 2]);
        expect_gain(other.out, (float)gain);
    }
}

Test(fusion, changing_constants_are_seen_by_a_single_launch) {
    const affine_map map = new_affine_map();
    const affine_map other = {.in = map.in, .out = new_floats(COUNT)};
    cw_stream *stream = new_stream();
    for (int gain = 2; gain < 6; gain++) {
        launch_with_gain(&map, (float)gain, NULL);
        OK(cw_launch(APPLY_CONSTANTS(&other), gain % 2 ? stream : NULL));
        expect_gain(other.out, (float)gain);
    }
}

Test(fusion, changing_constants_are_kept_by_a_reload) {
    const affine_map map = new_affine_map();
    const affine_map other = {.in = map.in, .out = new_floats(COUNT)};
    launch_with_gain(&map, 6, NULL);
    reload_second_edition();
    OK(cw_launch(APPLY_CONSTANTS(&other), NULL));
    expect_gain(other.out, 6);
    cr_assert_eq(read_constant("gain"), 6);

    launch_with_gain(&map, 7, NULL);
    FUSES(map.exec, 3);
    expect_gain(map.out, 7);
    cr_assert_eq(read_constant("gain"), 7);
}

Test(fusion, a_fused_kernel_reads_the_constants_of_its_own_module) {
    cw_buffer *data = new_ramp(COUNT);
    cw_module *const modules[] = {mod, load_module("../tests/fusion/kernels.fatbin")};
    for (size_t i = 0; i < 2; i++) {
        mod = modules[i];
        ADD_ELEMENTWISE(graph, "apply_constants", cw_i32(COUNT), cw_buf(data), cw_buf(data));
    }
    cw_exec *exec = instantiate_fused(graph, 0);
    OK(cw_symbol_write(symbol_of(modules[0], "gain"), &(float){2}, sizeof(float)));
    OK(cw_symbol_write(symbol_of(modules[1], "gain"), &(float){3}, sizeof(float)));
    OK(cw_symbol_write(symbol_of(modules[0], "bias"), &(float){1}, sizeof(float)));
    run_without_compiling(exec);
    FUSES(exec, 2);
    EXPECT_FLOATS(data, COUNT, 6 * ramp(i) + 3);
}

Test(fusion, a_reload_compiles_the_new_code_and_the_next_launch_does_not) {
    cw_buffer *out = new_floats(COUNT);
    const cw_value middle = graph_buffer(sizeof(float[COUNT]));
    ADD_ELEMENTWISE(graph, "scale", cw_i32(COUNT), middle, cw_buf(new_ramp(COUNT)), cw_f32(2));
    ADD_ELEMENTWISE(graph, "add_edition", cw_i32(COUNT), cw_buf(out), middle);
    cw_exec *exec = instantiate_fused(graph, 0);
    OK(cw_exec_launch(exec, NULL, NULL));

    const unsigned before = compilations;
    reload_second_edition();
    cr_assert_gt(compilations, before);
    EXPECT_FLOATS(out, COUNT, 2 * ramp(i) + 1);
    run_without_compiling(exec);
    FUSES(exec, 2);
    EXPECT_FLOATS(out, COUNT, 2 * ramp(i) + 2);

    /* A reload that fails changes nothing. */
    FAILS(cw_module_reload(mod, CW_DESC(reload, .path = built("modules/probes.fatbin"))),
          CW_E_MISMATCH, "");
    write_ramp(out);
    run_without_compiling(exec);
    FUSES(exec, 2);
    EXPECT_FLOATS(out, COUNT, 2 * ramp(i) + 2);

    OK(cw_module_reload(mod, CW_DESC(reload, .path = built("tests/fusion/kernels.cubin"))));
    run_without_compiling(exec);
    FUSES(exec, 0);
    EXPECT_FLOATS(out, COUNT, 2 * ramp(i) + 1);
}

Test(fusion, a_second_exec_compiles_nothing) {
    cw_buffer *data = new_ramp(COUNT);
    add_pair(cw_buf(data), graph_buffer(sizeof(float[COUNT])), cw_buf(data), cw_i32(COUNT));
    cw_exec *first = instantiate_fused(graph, 0);
    const unsigned compiled = compilations;
    cr_assert_gt(compiled, 0);
    cw_exec *second = instantiate_fused(graph, 0);
    cr_assert_eq(compilations, compiled);
    FUSES(second, 2);
    run_without_compiling(first);
    run_without_compiling(second);
    EXPECT_FLOATS(data, COUNT, 4 * ramp(i) + 9);
}

Test(fusion, a_module_with_no_ptx_runs_unfused_with_a_notice) {
    mod = load_module("../tests/fusion/kernels.cubin");
    cw_buffer *data = new_ramp(COUNT);
    add_pair(cw_buf(data), graph_buffer(sizeof(float[COUNT])), cw_buf(data), cw_i32(COUNT));
    cw_exec *exec = instantiate_fused(graph, 0);
    HOLDS(warnings, "-gencode");
    run(exec);
    FUSES(exec, 0);
    cr_assert_eq(compilations, 0);
    EXPECT_FLOATS(data, COUNT, 2 * ramp(i) + 3);
}
