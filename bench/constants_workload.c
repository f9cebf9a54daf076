#include "constants_workload.h"

const char *const constant_names[SEVEN] = {"c0", "c1", "c2", "c3", "c4", "c5", "c6"};
const kernel_shape kernels[KERNELS] = {{"check", 264, 32}, {"accumulate", 1, 1}, {"advance", 1, 1}};

workload open_workload(void) {
    workload work = {0};
    CU(cuStreamCreate, &work.stream, CU_STREAM_NON_BLOCKING);
    CU(cuMemAlloc, &work.state, sizeof(seven_state));
    return work;
}

void close_workload(const workload *work) {
    CU(cuMemFree, work->state);
    CU(cuStreamDestroy, work->stream);
}

void prepare_workload(void *self) {
    workload *work = self;
    uint32_t numbers[SEVEN];
    bench_random(numbers, sizeof numbers);
    for (int i = 0; i < SEVEN; i++)
        work->start.first[i] = numbers[i];
    CU(cuMemcpyHtoDAsync, work->state, &work->start, sizeof work->start, work->stream);
    CU(cuStreamSynchronize, work->stream);
}

bool check_workload(void *self, int count) {
    const workload *work = self;
    seven_state end;
    CU(cuMemcpyDtoH, &end, work->state, sizeof end);
    const double sum = count * (work->start.first[0] + work->start.first[SEVEN - 1] + count - 1);
    return end.launches == (unsigned)count && end.wrong == 0 && end.sum == sum;
}

with_library open_with_library(cw_context *context, const char *fatbin) {
    return open_kernels_with_library(context, fatbin, kernels, KERNELS, 0);
}

with_library open_kernels_with_library(cw_context *context, const char *fatbin,
                                       const kernel_shape *shapes, int shape_count,
                                       uint32_t exec_flags) {
    with_library lib = {.work = open_workload()};
    cw_module *module;
    cw_graph *graph;
    TRY(cw_stream_create(context, NULL, &lib.stream));
    TRY(cw_module_load_file(context, fatbin, NULL, &module));
    TRY(cw_graph_create(context, NULL, &graph));
    for (int i = 0; i < SEVEN; i++) {
        const char *name = constant_names[i];
        TRY(cw_graph_add_input(graph, name, cw_f64(0), &lib.inputs[i]));
        TRY(cw_graph_add_constant(
            graph, CW_DESC(constant, .module = module, .symbol = name, .value = lib.inputs[i]),
            NULL));
    }
    for (int i = 0; i < shape_count; i++)
        TRY(cw_graph_add_kernel(graph,
                                CW_DESC(kernel, .module = module, .kernel = shapes[i].name,
                                        .grid = {shapes[i].blocks}, .block = {shapes[i].threads},
                                        CW_ARGS(cw_device(lib.work.state, sizeof(seven_state)))),
                                NULL));
    TRY(cw_graph_instantiate(graph, CW_DESC(exec, .flags = exec_flags), &lib.exec));
    TRY(cw_graph_release(graph));
    TRY(cw_module_release(module));
    return lib;
}

void close_with_library(const with_library *lib) {
    TRY(cw_exec_release(lib->exec));
    TRY(cw_stream_release(lib->stream));
    close_workload(&lib->work);
}

void run_with_library(void *self, int count) {
    const with_library *lib = self;
    for (int launch = 0; launch < count; launch++) {
        for (int i = 0; i < SEVEN; i++)
            TRY(cw_exec_set(lib->exec, lib->inputs[i], cw_f64(lib->work.start.first[i] + launch)));
        TRY(cw_exec_launch(lib->exec, lib->stream, NULL));
        if (lib->work.waits_for_each || launch == count - 1)
            TRY(cw_exec_wait(lib->exec, 0));
    }
}
