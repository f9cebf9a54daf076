/* Seven constants that change with every launch, then three small kernels or one: cuwright beside
 * hand-written Driver API code. A kernel checks every launch's values on the device. */
#include "constants_workload.h"

#include <stdio.h>

typedef enum method { NODES_SIDE_BY_SIDE, NODES_IN_A_LINE, ONE_COPY_AHEAD, AS_ARGUMENTS } method;

typedef struct device_code {
    const char *file;
    const kernel_shape *kernels;
    int kernel_count;
} device_code;

static const device_code three_kernels = {"seven.fatbin", kernels, KERNELS};
static const device_code one_kernel = {"fusion/seven_in_one.fatbin",
                                       &(const kernel_shape){"with_constants", 1, 1}, 1};
static const device_code one_kernel_with_arguments = {
    "fusion/seven_in_one.fatbin", &(const kernel_shape){"with_arguments", 1, 1}, 1};

typedef struct by_hand {
    workload work;
    CUcontext context;
    CUmodule module;
    CUdeviceptr constants[SEVEN];
    CUgraph graph;
    CUgraphExec exec;
    CUgraphNode copies[SEVEN];
    CUgraphNode last_kernel;
    CUDA_KERNEL_NODE_PARAMS last_params; /* without its arguments */
    double (*ring)[SEVEN]; /* pinned, with a slot for every launch: none is ever waited for */
} by_hand;

static CUDA_MEMCPY3D copy_of(const by_hand *hand, int slot, int constant) {
    return (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                           .srcHost = &hand->ring[slot][constant],
                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                           .dstDevice = hand->constants[constant],
                           .WidthInBytes = sizeof(double),
                           .Height = 1,
                           .Depth = 1};
}

/* A kernel that takes the seven as arguments starts with zeros. The others ignore those. */
static void add_kernels(by_hand *hand, const device_code *code, const CUgraphNode *sources,
                        size_t source_count) {
    double zero = 0;
    void *arguments[1 + SEVEN] = {&hand->work.state};
    for (int i = 0; i < SEVEN; i++)
        arguments[1 + i] = &zero;
    for (int i = 0; i < code->kernel_count; i++) {
        const kernel_shape *shape = &code->kernels[i];
        CUgraphNode previous = hand->last_kernel;
        CUDA_KERNEL_NODE_PARAMS params = {.gridDimX = shape->blocks,
                                          .gridDimY = 1,
                                          .gridDimZ = 1,
                                          .blockDimX = shape->threads,
                                          .blockDimY = 1,
                                          .blockDimZ = 1};
        CU(cuModuleGetFunction, &params.func, hand->module, shape->name);
        hand->last_params = params;
        params.kernelParams = arguments;
        CU(cuGraphAddKernelNode, &hand->last_kernel, hand->graph, i ? &previous : sources,
           i ? 1 : source_count, &params);
    }
}

static by_hand open_by_hand(CUcontext context, const device_code *code, method how) {
    by_hand hand = {.work = open_workload(), .context = context};
    void *ring;
    CU(cuMemAllocHost, &ring, LAUNCHES * sizeof *hand.ring);
    hand.ring = ring;
    CU(cuModuleLoad, &hand.module, bench_module_path(code->file));
    CU(cuGraphCreate, &hand.graph, 0);
    for (int i = 0; i < SEVEN; i++) {
        CU(cuModuleGetGlobal, &hand.constants[i], NULL, hand.module, constant_names[i]);
        const CUDA_MEMCPY3D copy = copy_of(&hand, 0, i);
        const bool follows = how == NODES_IN_A_LINE && i > 0;
        if (how == NODES_SIDE_BY_SIDE || how == NODES_IN_A_LINE)
            CU(cuGraphAddMemcpyNode, &hand.copies[i], hand.graph,
               follows ? &hand.copies[i - 1] : NULL, follows, &copy, context);
    }
    if (how == NODES_IN_A_LINE)
        add_kernels(&hand, code, &hand.copies[SEVEN - 1], 1);
    else
        add_kernels(&hand, code, hand.copies, how == NODES_SIDE_BY_SIDE ? SEVEN : 0);
    CU(cuGraphInstantiateWithFlags, &hand.exec, hand.graph, 0);
    return hand;
}

static void close_by_hand(const by_hand *hand) {
    CU(cuGraphExecDestroy, hand->exec);
    CU(cuGraphDestroy, hand->graph);
    CU(cuModuleUnload, hand->module);
    CU(cuMemFreeHost, hand->ring);
    close_workload(&hand->work);
}

static void launch_by_hand(const by_hand *hand, bool is_last) {
    CU(cuGraphLaunch, hand->exec, hand->work.stream);
    if (hand->work.waits_for_each || is_last)
        CU(cuStreamSynchronize, hand->work.stream);
}

static void run_memcpy_nodes(void *self, int count) {
    const by_hand *hand = self;
    for (int launch = 0; launch < count; launch++) {
        for (int i = 0; i < SEVEN; i++) {
            hand->ring[launch][i] = hand->work.start.first[i] + launch;
            const CUDA_MEMCPY3D copy = copy_of(hand, launch, i);
            CU(cuGraphExecMemcpyNodeSetParams, hand->exec, hand->copies[i], &copy, hand->context);
        }
        launch_by_hand(hand, launch == count - 1);
    }
}

/* This relies on the seven lying in order, side by side. The check would tell if they did not. */
static void run_one_copy(void *self, int count) {
    const by_hand *hand = self;
    for (int launch = 0; launch < count; launch++) {
        double values[SEVEN];
        for (int i = 0; i < SEVEN; i++)
            values[i] = hand->work.start.first[i] + launch;
        CU(cuMemcpyHtoDAsync, hand->constants[0], values, sizeof values, hand->work.stream);
        launch_by_hand(hand, launch == count - 1);
    }
}

static void run_node_update(void *self, int count) {
    by_hand *hand = self;
    double values[SEVEN];
    void *arguments[1 + SEVEN] = {&hand->work.state};
    for (int i = 0; i < SEVEN; i++)
        arguments[1 + i] = &values[i];
    CUDA_KERNEL_NODE_PARAMS params = hand->last_params;
    params.kernelParams = arguments;
    for (int launch = 0; launch < count; launch++) {
        for (int i = 0; i < SEVEN; i++)
            values[i] = hand->work.start.first[i] + launch;
        CU(cuGraphExecKernelNodeSetParams, hand->exec, hand->last_kernel, &params);
        launch_by_hand(hand, launch == count - 1);
    }
}

static void compete(const char *kernel_words, bench_contender *contenders, size_t count) {
    for (size_t i = 0; i < count; i++) {
        contenders[i].prepare = prepare_workload;
        contenders[i].check = check_workload;
    }
    for (int waits_for_each = 0; waits_for_each < 2; waits_for_each++) {
        for (size_t i = 0; i < count; i++)
            ((workload *)contenders[i].self)->waits_for_each = waits_for_each;
        bench_title("7 changing constants and %s, %d launches, %s", kernel_words, LAUNCHES,
                    waits_for_each ? "waiting for each" : "queued");
        bench_compete(contenders, count, LAUNCHES);
        bench_report(contenders, count);
    }
}

static void measure_three_kernels(cw_context *context, CUcontext handle) {
    by_hand hands[] = {open_by_hand(handle, &three_kernels, NODES_SIDE_BY_SIDE),
                       open_by_hand(handle, &three_kernels, NODES_IN_A_LINE),
                       open_by_hand(handle, &three_kernels, ONE_COPY_AHEAD)};
    with_library lib = open_with_library(context, bench_module_path(three_kernels.file));

    bench_contender contenders[] = {
        {.name = "7 memcpy nodes side by side, from a ring",
         .self = &hands[0],
         .run = run_memcpy_nodes},
        {.name = "7 memcpy nodes in a line, from a ring",
         .self = &hands[1],
         .run = run_memcpy_nodes},
        {.name = "1 merged copy, then the graph", .self = &hands[2], .run = run_one_copy},
        {.name = "cuwright", .self = &lib, .run = run_with_library},
    };
    compete("3 kernels", contenders, sizeof contenders / sizeof *contenders);

    close_with_library(&lib);
    for (size_t i = 0; i < sizeof hands / sizeof *hands; i++)
        close_by_hand(&hands[i]);
}

/* A kernel that was written to take the seven as arguments shows the best that fusion can do. */
static void measure_one_kernel(cw_context *context, CUcontext handle) {
    by_hand copied = open_by_hand(handle, &one_kernel, ONE_COPY_AHEAD);
    by_hand updated = open_by_hand(handle, &one_kernel_with_arguments, AS_ARGUMENTS);
    const char *path = bench_module_path(one_kernel.file);
    with_library unfused = open_kernels_with_library(context, path, one_kernel.kernels, 1, 0);
    with_library fused =
        open_kernels_with_library(context, path, one_kernel.kernels, 1, CW_EXEC_FUSE);

    bench_contender contenders[] = {
        {.name = "1 merged copy, then the graph", .self = &copied, .run = run_one_copy},
        {.name = "7 kernel arguments, by a node update", .self = &updated, .run = run_node_update},
        {.name = "cuwright", .self = &unfused, .run = run_with_library},
        {.name = "cuwright, fused", .self = &fused, .run = run_with_library},
    };
    compete("1 kernel", contenders, sizeof contenders / sizeof *contenders);
    bench_report_steps("cuwright, fused", fused.exec);

    close_with_library(&fused);
    close_with_library(&unfused);
    close_by_hand(&updated);
    close_by_hand(&copied);
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    cw_context *context = bench_open();
    cw_context_info info = {.struct_size = sizeof info};
    TRY(cw_context_get_info(context, &info));
    measure_three_kernels(context, info.handle);
    measure_one_kernel(context, info.handle);
    puts("\nEvery launch saw its own values.");
    TRY(cw_context_release(context));
    return 0;
}
