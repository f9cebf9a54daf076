/* The scene of the directed tests of fusion. The tests are in fusion_*.c. */
#include "fusion.h"
#include "base/vec.h"
#include "driver/api.h"

#include <stdio.h>

TestSuite(fusion, .init = open_fusion_scene, .fini = close_fusion_scene);

unsigned compilations;
static PFN_cuLibraryLoadData_v12000 load_library;
static cw_exec *execs[16];
static size_t exec_count;
static float *floats;

static CUresult count_compilation(CUlibrary *out, const void *code, CUjit_option *jit_options,
                                  void **jit_values, unsigned jit_count, CUlibraryOption *options,
                                  void **values, unsigned count) {
    compilations++;
    return load_library(out, code, jit_options, jit_values, jit_count, options, values, count);
}

void open_fusion_scene(void) {
    open_gpu_scene();
    load_operators();
    compilations = 0;
    if (cw_cuda.cuLibraryLoadData != count_compilation) {
        load_library = cw_cuda.cuLibraryLoadData;
        cw_cuda.cuLibraryLoadData = count_compilation;
    }
}

void close_fusion_scene(void) {
    close_scene();
    for (; exec_count; exec_count--) {
        (void)cw_exec_release(execs[exec_count - 1]);
        execs[exec_count - 1] = NULL;
    }
    free(floats);
    floats = NULL;
}

cw_exec *instantiate_fused(cw_graph *of, uint32_t flags) {
    cr_assert_lt(exec_count, CW_COUNT_OF(execs));
    OK(cw_graph_instantiate(of, CW_DESC(exec, .flags = CW_EXEC_FUSE | flags), &execs[exec_count]));
    return execs[exec_count++];
}

void run_without_compiling(cw_exec *exec) {
    const unsigned before = compilations;
    run(exec);
    cr_assert_eq(compilations, before, "a launch compiled");
}

static size_t describe_schedule(cw_exec *exec, char *text, size_t size) {
    cw_schedule *schedule;
    cw_schedule_info info = {.struct_size = sizeof info};
    OK(cw_exec_get_schedule(exec, &schedule));
    OK(cw_schedule_get_info(schedule, &info));
    size_t most = 0;
    text[0] = '\0';
    for (size_t i = 0; i < info.step_count; i++) {
        cw_step_info step = {.struct_size = sizeof step};
        OK(cw_schedule_get_step(schedule, i, &step));
        if (step.ptx && step.enabled && step.node_count > most)
            most = step.node_count;
        const size_t used = strlen(text);
        (void)snprintf(text + used, size - used, "%s %s%s: %s\n", step.kind_name, step.name,
                       step.enabled ? "" : " (disabled)", step.explanation);
    }
    OK(cw_schedule_release(schedule));
    return most;
}

size_t fused_nodes(cw_exec *exec) {
    char text[1];
    return describe_schedule(exec, text, sizeof text);
}

void check_fused_nodes(cw_exec *exec, size_t count, const char *file, int line) {
    char text[2048];
    const size_t most = describe_schedule(exec, text, sizeof text);
    cr_expect_eq(most, count, "%s:%d: %zu nodes are fused, not %zu:\n%s%s", file, line, most, count,
                 text, warnings);
}

float ramp(size_t index) {
    return (float)(index % 1009);
}

static float *room_for(const cw_buffer *buffer) {
    free(floats);
    floats = malloc(cw_buffer_size(buffer));
    cr_assert_not_null(floats);
    return floats;
}

void write_ramp(cw_buffer *buffer) {
    float *values = room_for(buffer);
    for (size_t i = 0; i < cw_buffer_size(buffer) / sizeof(float); i++)
        values[i] = ramp(i);
    OK(cw_buffer_write(buffer, 0, values, cw_buffer_size(buffer)));
}

cw_buffer *new_ramp(size_t count) {
    cw_buffer *buffer = new_floats(count);
    write_ramp(buffer);
    return buffer;
}

const float *floats_of(cw_buffer *buffer) {
    OK(cw_buffer_read(buffer, 0, room_for(buffer), cw_buffer_size(buffer)));
    return floats;
}

void add_reversing_loop(cw_buffer *data, cw_while_desc *desc) {
    const cw_value count = cw_i32((int32_t)(cw_buffer_size(data) / sizeof(float)));
    cw_value reversed;
    desc->body = new_graph();
    OK(cw_graph_add_buffer(desc->body, "reversed", cw_buffer_size(data), &reversed));
    ADD_ELEMENTWISE(desc->body, "reverse", count, reversed, cw_buf(data));
    ADD_ELEMENTWISE(desc->body, "add_scalar", count, cw_buf(data), reversed, cw_f32(1));
    if (desc->condition.kind != CW_VALUE_NONE)
        OK(cw_graph_add_kernel(desc->body,
                               PROBE("count_down", ONE_THREAD, CW_ARGS(desc->condition)), NULL));
    OK(cw_graph_add_while(graph, desc, NULL));
}

float reversed_ramp(size_t index, size_t count, unsigned iterations) {
    return ramp(iterations % 2 ? count - 1 - index : index) + (float)iterations;
}
