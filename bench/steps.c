#include "steps.h"

static const char *kernel_of(const steps *self) {
    return self->shape.shares_factor ? "step_by_pointer" : "step";
}

steps steps_open(cw_context *context, steps_shape shape) {
    steps self = {.shape = shape, .library.context = context};
    CU(cuMemAlloc, &self.memory, sizeof self.start);
    CU(cuStreamCreate, &self.stream, CU_STREAM_NON_BLOCKING);
    if (shape.shares_factor) {
        CU(cuMemAlloc, &self.factor, sizeof(uint32_t));
        CU(cuMemcpyHtoDAsync, self.factor, &(uint32_t){STEP_FACTOR}, sizeof(uint32_t), self.stream);
    }
    const char *path = bench_module_path(shape.file ? shape.file : "steps.fatbin");
    CU(cuModuleLoad, &self.module, path);
    CU(cuModuleGetFunction, &self.function, self.module, kernel_of(&self));
    TRY(cw_stream_create(context, NULL, &self.library.stream));
    TRY(cw_module_load_file(context, path, CW_DESC(module, .flags = shape.module_flags),
                            &self.library.module));
    return self;
}

void steps_destroy_graphs(steps *self) {
    if (self->exec) {
        CU(cuGraphExecDestroy, self->exec);
        CU(cuGraphDestroy, self->graph);
    }
    TRY(cw_exec_release(self->library.exec));
    self->exec = NULL;
    self->library.exec = NULL;
}

void steps_close(steps *self) {
    steps_destroy_graphs(self);
    TRY(cw_module_release(self->library.module));
    TRY(cw_stream_release(self->library.stream));
    CU(cuModuleUnload, self->module);
    CU(cuStreamDestroy, self->stream);
    CU(cuMemFree, self->memory);
    if (self->factor)
        CU(cuMemFree, self->factor);
}

static CUdeviceptr lane_of(const steps *self, unsigned index) {
    return self->memory + (size_t)LANE_SIZE * (index / self->shape.length);
}

const CUDA_KERNEL_NODE_PARAMS *steps_params(const steps *self, unsigned index) {
    static CUdeviceptr lane;
    static uint32_t factor = STEP_FACTOR;
    static uint32_t salt;
    static uint32_t rounds;
    static void *arguments[] = {&lane, &factor, &salt, &rounds};
    static CUDA_KERNEL_NODE_PARAMS params = {.gridDimX = 1,
                                             .gridDimY = 1,
                                             .gridDimZ = 1,
                                             .blockDimX = LANE_WORDS,
                                             .blockDimY = 1,
                                             .blockDimZ = 1,
                                             .kernelParams = arguments};
    params.func = self->function;
    arguments[1] = self->factor ? (void *)&self->factor : &factor;
    lane = lane_of(self, index);
    salt = index ? index : self->first_salt;
    rounds = self->shape.rounds;
    return &params;
}

void steps_build_by_hand(steps *self, bool one_line) {
    CU(cuGraphCreate, &self->graph, 0);
    CUgraphNode previous = NULL;
    for (unsigned i = 0; i < self->shape.lanes * self->shape.length; i++) {
        CUgraphNode node;
        const bool follows = one_line ? i > 0 : i % self->shape.length > 0;
        CU(cuGraphAddKernelNode, &node, self->graph, &previous, follows, steps_params(self, i));
        self->first_node = i ? self->first_node : node;
        previous = node;
    }
    CU(cuGraphInstantiateWithFlags, &self->exec, self->graph, 0);
}

cw_status steps_describe(const steps *self, cw_graph *graph, cw_value lane, cw_value salt) {
    const cw_value factor =
        self->factor ? cw_device(self->factor, sizeof(uint32_t)) : cw_u32(STEP_FACTOR);
    return cw_graph_add_kernel(
        graph,
        CW_DESC(kernel, .module = self->library.module, .kernel = kernel_of(self), .grid = {1},
                .block = {LANE_WORDS}, CW_ARGS(lane, factor, salt, cw_u32(self->shape.rounds))),
        NULL);
}

void steps_build_with_library(steps *self) {
    cw_graph *graph;
    TRY(cw_graph_create(self->library.context, NULL, &graph));
    TRY(cw_graph_add_input(graph, "salt", cw_u32(self->first_salt), &self->library.first_salt));
    for (unsigned i = 0; i < self->shape.lanes * self->shape.length; i++)
        TRY(steps_describe(self, graph, cw_device(lane_of(self, i), LANE_SIZE),
                           i ? cw_u32(i) : self->library.first_salt));
    TRY(cw_graph_instantiate(graph, NULL, &self->library.exec));
    TRY(cw_graph_release(graph));
}

void steps_queue_by_hand(void *self, int count) {
    const steps *work = self;
    while (count--)
        CU(cuGraphLaunch, work->exec, work->stream);
}

void steps_queue_with_library(void *self, int count) {
    const steps *work = self;
    while (count--)
        TRY(cw_exec_launch(work->library.exec, work->library.stream, NULL));
}

void steps_run_by_hand(void *self, int count) {
    steps_queue_by_hand(self, count);
    CU(cuStreamSynchronize, ((steps *)self)->stream);
}

void steps_run_with_library(void *self, int count) {
    steps_queue_with_library(self, count);
    TRY(cw_exec_wait(((steps *)self)->library.exec, 0));
}

void steps_prepare(void *self) {
    steps *work = self;
    bench_random(work->start, sizeof work->start);
    CU(cuMemcpyHtoDAsync, work->memory, work->start, sizeof work->start, work->stream);
    CU(cuStreamSynchronize, work->stream);
}

/* x * factor + sum */
typedef struct affine {
    uint32_t factor;
    uint32_t sum;
} affine;

static affine then(affine first, affine second) {
    return (affine){first.factor * second.factor, first.sum * second.factor + second.sum};
}

static affine repeat(affine once, unsigned times) {
    affine all = {1, 0};
    for (; times; times /= 2, once = then(once, once))
        all = times % 2 ? then(all, once) : all;
    return all;
}

bool steps_check(void *self, int count) {
    const steps *work = self;
    uint32_t end[MOST_LANES][LANE_WORDS];
    TRY(cw_stream_wait(work->library.stream));
    CU(cuStreamSynchronize, work->stream);
    CU(cuMemcpyDtoH, end, work->memory, sizeof end);
    bool right = true;
    for (unsigned lane = 0, index = 0; lane < work->shape.lanes; lane++) {
        affine launch = {1, 0};
        for (unsigned i = 0; i < work->shape.length; i++, index++)
            launch = then(launch, repeat((affine){STEP_FACTOR, index ? index : work->first_salt},
                                         work->shape.rounds));
        const affine all = repeat(launch, (unsigned)count);
        for (unsigned i = 0; i < LANE_WORDS; i++)
            right &= end[lane][i] == work->start[lane][i] * all.factor + all.sum;
    }
    return right;
}
