/* Two kernels, again and again, until one of them clears a word in device memory. */
#include "steps.h"

typedef struct loop {
    steps work;
    CUfunction count_down;
    CUdeviceptr left;
    uint32_t *seen; /* pinned */
} loop;

enum { PASSES = 2000 };

static void prepare(void *self) {
    loop *l = self;
    CU(cuMemcpyHtoDAsync, l->left, &(uint32_t){PASSES}, sizeof(uint32_t), l->work.stream);
    steps_prepare(&l->work);
}

static void queue_pass(loop *l) {
    CUstream stream = l->work.stream;
    CU(cuLaunchKernel, l->work.function, 1, 1, 1, LANE_WORDS, 1, 1, 0, stream,
       steps_params(&l->work, 0)->kernelParams, NULL);
    CU(cuLaunchKernel, l->count_down, 1, 1, 1, 1, 1, 1, 0, stream, ((void *[]){&l->left}), NULL);
    CU(cuMemcpyDtoHAsync, l->seen, l->left, sizeof *l->seen, stream);
}

static void run_on_stream(void *self, int count) {
    loop *l = self;
    (void)count;
    do {
        queue_pass(l);
        CU(cuStreamSynchronize, l->work.stream);
    } while (*l->seen);
}

static void capture_pass(loop *l) {
    CU(cuStreamBeginCapture, l->work.stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    queue_pass(l);
    CU(cuStreamEndCapture, l->work.stream, &l->work.graph);
    CU(cuGraphInstantiateWithFlags, &l->work.exec, l->work.graph, 0);
}

static void run_as_graphs(void *self, int count) {
    loop *l = self;
    (void)count;
    do
        steps_run_by_hand(&l->work, 1);
    while (*l->seen);
}

static void build_with_library(loop *l, uint32_t exec_flags) {
    cw_context *context = l->work.library.context;
    const cw_value lane = cw_device(l->work.memory, LANE_SIZE);
    const cw_value left = cw_device(l->left, sizeof(uint32_t));
    cw_graph *pass;
    cw_graph *graph;
    TRY(cw_graph_create(context, NULL, &pass));
    TRY(cw_graph_create(context, NULL, &graph));
    TRY(steps_describe(&l->work, pass, lane, cw_u32(l->work.first_salt)));
    /* .uses makes it follow the step, as a test of convergence would. */
    TRY(cw_graph_add_kernel(pass,
                            CW_DESC(kernel, .module = l->work.library.module,
                                    .kernel = "count_down", .grid = {1}, .block = {1},
                                    CW_ARGS(left), CW_USES(cw_in(lane))),
                            NULL));
    TRY(cw_graph_add_while(graph, CW_DESC(while, .condition = left, .body = pass), NULL));
    TRY(cw_graph_instantiate(graph, CW_DESC(exec, .flags = exec_flags), &l->work.library.exec));
    TRY(cw_graph_release(pass));
    TRY(cw_graph_release(graph));
}

static void run_with_library(void *self, int count) {
    (void)count;
    steps_run_with_library(&((loop *)self)->work, 1);
}

static loop open_loop(cw_context *context, uint32_t module_flags, uint32_t exec_flags) {
    loop l = {
        .work = steps_open(
            context,
            (steps_shape){.lanes = 1, .length = 1, .rounds = 1, .module_flags = module_flags})};
    void *seen;
    CU(cuModuleGetFunction, &l.count_down, l.work.module, "count_down");
    CU(cuMemAlloc, &l.left, sizeof(uint32_t));
    CU(cuMemAllocHost, &seen, sizeof *l.seen);
    l.seen = seen;
    capture_pass(&l);
    build_with_library(&l, exec_flags);
    return l;
}

static void close_loop(loop *l) {
    steps_close(&l->work);
    CU(cuMemFreeHost, l->seen);
    CU(cuMemFree, l->left);
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    cw_context *context = bench_open();
    loop l = open_loop(context, 0, 0);
    loop overlapped = open_loop(context, CW_MODULE_OVERLAP_LAUNCHES, 0);
    loop fused = open_loop(context, CW_MODULE_OVERLAP_LAUNCHES, CW_EXEC_FUSE);

    bench_title("Two kernels until a device flag clears, for each of %d passes", PASSES);
    bench_contender contenders[] = {
        steps_contender("on a stream; the host reads the flag", &l.work, run_on_stream),
        steps_contender("a graph a pass; the host reads the flag", &l.work, run_as_graphs),
        steps_contender("cuwright: a while node", &l.work, run_with_library),
        steps_contender("cuwright: a while node, overlapped", &overlapped.work, run_with_library),
        steps_contender("cuwright: a while node, fused", &fused.work, run_with_library)};
    const size_t count = sizeof contenders / sizeof *contenders;
    for (size_t i = 0; i < count; i++)
        contenders[i].prepare = prepare;
    bench_compete(contenders, count, PASSES);
    bench_report(contenders, count);
    bench_report_steps("cuwright, fused", fused.work.library.exec);

    close_loop(&l);
    close_loop(&overlapped);
    close_loop(&fused);
    TRY(cw_context_release(context));
    return 0;
}
