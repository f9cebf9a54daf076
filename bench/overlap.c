/* A chain of 100 short kernels, each of which reads what the one before wrote: cuwright with
 * overlapped launches, beside a hand-written graph of the same file's cubin. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>

enum { KERNELS = 100, THREADS = 256, LAUNCHES = 100 };

/* The kernels go back and forth between two arrays, and end in the first. */
typedef struct workload {
    CUstream stream;
    CUdeviceptr arrays[2];
    uint32_t count;
    uint32_t *start;
    uint32_t *end;
} workload;

static workload open_workload(uint32_t blocks) {
    workload work = {.count = blocks * THREADS};
    work.start = calloc(work.count, sizeof *work.start);
    work.end = calloc(work.count, sizeof *work.end);
    if (!work.start || !work.end)
        bench_give_up("calloc", "out of memory");
    bench_random(work.start, work.count * sizeof *work.start);
    CU(cuStreamCreate, &work.stream, CU_STREAM_NON_BLOCKING);
    for (int i = 0; i < 2; i++)
        CU(cuMemAlloc, &work.arrays[i], work.count * sizeof *work.start);
    return work;
}

static void close_workload(const workload *work) {
    for (int i = 0; i < 2; i++)
        CU(cuMemFree, work->arrays[i]);
    CU(cuStreamDestroy, work->stream);
    free(work->start);
    free(work->end);
}

static void prepare(void *self) {
    const workload *work = *(const workload **)self;
    CU(cuMemcpyHtoDAsync, *work->arrays, work->start, work->count * sizeof *work->start,
       work->stream);
    CU(cuStreamSynchronize, work->stream);
}

/* An even number of kernels brings each element back to its place, as x * factor + term. */
static bool check(void *self, int count) {
    const workload *work = *(const workload **)self;
    uint32_t factor = 1;
    uint32_t term = 0;
    for (uint32_t i = 0; i < (uint32_t)count * KERNELS; i++) {
        factor *= 1664525;
        term = term * 1664525 + i % KERNELS;
    }
    CU(cuMemcpyDtoH, work->end, *work->arrays, work->count * sizeof *work->end);
    for (uint32_t i = 0; i < work->count; i++)
        if (work->end[i] != work->start[i] * factor + term)
            return false;
    return true;
}

/* ---- By hand ---- */

typedef struct by_hand {
    workload *work;
    CUmodule module;
    CUgraphExec exec;
} by_hand;

static by_hand open_by_hand(workload *work) {
    by_hand hand = {.work = work};
    CUgraph graph;
    CUgraphNode nodes[KERNELS];
    CU(cuModuleLoad, &hand.module, bench_module_path("chain.fatbin"));
    CU(cuGraphCreate, &graph, 0);
    for (uint32_t i = 0; i < KERNELS; i++) {
        void *arguments[] = {&work->arrays[(i + 1) % 2], &work->arrays[i % 2], &work->count, &i};
        CUDA_KERNEL_NODE_PARAMS params = {.gridDimX = work->count / THREADS,
                                          .gridDimY = 1,
                                          .gridDimZ = 1,
                                          .blockDimX = THREADS,
                                          .blockDimY = 1,
                                          .blockDimZ = 1,
                                          .kernelParams = arguments};
        CU(cuModuleGetFunction, &params.func, hand.module, "advance");
        CU(cuGraphAddKernelNode, &nodes[i], graph, i ? &nodes[i - 1] : NULL, i > 0, &params);
    }
    CU(cuGraphInstantiateWithFlags, &hand.exec, graph, 0);
    CU(cuGraphDestroy, graph);
    return hand;
}

static void run_by_hand(void *self, int count) {
    const by_hand *hand = self;
    for (int launch = 0; launch < count; launch++)
        CU(cuGraphLaunch, hand->exec, hand->work->stream);
    CU(cuStreamSynchronize, hand->work->stream);
}

/* ---- With the library ---- */

typedef struct with_library {
    workload *work;
    cw_exec *exec;
} with_library;

static with_library open_with_library(cw_context *context, workload *work, uint32_t flags) {
    with_library lib = {.work = work};
    cw_module *module;
    cw_graph *graph;
    TRY(cw_module_load_file(context, bench_module_path("chain.fatbin"),
                            CW_DESC(module, .flags = flags), &module));
    TRY(cw_graph_create(context, NULL, &graph));
    const size_t size = work->count * sizeof *work->start;
    const cw_value arrays[] = {cw_device(work->arrays[0], size), cw_device(work->arrays[1], size)};
    for (uint32_t i = 0; i < KERNELS; i++)
        TRY(cw_graph_add_kernel(
            graph,
            CW_DESC(kernel, .module = module, .kernel = "advance", .grid = {work->count / THREADS},
                    .block = {THREADS},
                    CW_ARGS(arrays[(i + 1) % 2], arrays[i % 2], cw_u32(work->count), cw_u32(i))),
            NULL));
    TRY(cw_graph_instantiate(graph, NULL, &lib.exec));
    TRY(cw_graph_release(graph));
    TRY(cw_module_release(module));
    return lib;
}

static void run_with_library(void *self, int count) {
    const with_library *lib = self;
    for (int launch = 0; launch < count; launch++)
        TRY(cw_exec_launch(lib->exec, NULL, NULL));
    TRY(cw_exec_wait(lib->exec, 0));
}

static void measure(cw_context *context, uint32_t blocks) {
    workload work = open_workload(blocks);
    by_hand hand = open_by_hand(&work);
    with_library plain = open_with_library(context, &work, 0);
    with_library overlapped = open_with_library(context, &work, CW_MODULE_OVERLAP_LAUNCHES);
    bench_contender contenders[] = {
        {.name = "hand-written graph", .self = &hand, .run = run_by_hand},
        {.name = "cuwright, not overlapped", .self = &plain, .run = run_with_library},
        {.name = "cuwright", .self = &overlapped, .run = run_with_library},
    };
    const size_t count = sizeof contenders / sizeof *contenders;
    for (size_t i = 0; i < count; i++) {
        contenders[i].prepare = prepare;
        contenders[i].check = check;
    }
    bench_title("A chain of %d kernels, %u blocks of %d", KERNELS, blocks, THREADS);
    bench_compete(contenders, count, LAUNCHES);
    bench_report(contenders, count);

    TRY(cw_exec_release(plain.exec));
    TRY(cw_exec_release(overlapped.exec));
    CU(cuGraphExecDestroy, hand.exec);
    CU(cuModuleUnload, hand.module);
    close_workload(&work);
}

int main(int argc, char **argv) {
    static const uint32_t blocks[] = {32, 132, 1056, 8192};
    bench_begin(argc, argv);
    cw_context *context = bench_open();
    cw_context_info info = {.struct_size = sizeof info};
    TRY(cw_context_get_info(context, &info));
    const bool possible = info.features & CW_FEATURE_OVERLAP;
    for (size_t i = 0; possible && i < sizeof blocks / sizeof *blocks; i++)
        measure(context, blocks[i]);
    puts(possible ? "\nEvery element was right."
                  : "Nothing was measured: overlapped launches need sm_90 and CUDA 12.3.");
    TRY(cw_context_release(context));
    return possible ? 0 : 77;
}
