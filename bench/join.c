/* Building a graph in which many kernels each follow many others. By hand, an empty node joins
 * them. */
#include "steps.h"

enum { WIDTH = 1000 };

typedef struct stages {
    steps work;
    CUdeviceptr lanes; /* one for each kernel of a stage */
} stages;

/* Kernel i of the first stage and kernel WIDTH - 1 - i of the second work on lane i. */
static CUdeviceptr lane_of(const stages *s, unsigned kernel) {
    return s->lanes + (size_t)LANE_SIZE * (kernel < WIDTH ? kernel : 2 * WIDTH - 1 - kernel);
}

static void build_by_hand(void *self, int count) {
    stages *s = self;
    (void)count;
    CUgraphNode nodes[2 * WIDTH];
    CUgraphNode join = NULL;
    CU(cuGraphCreate, &s->work.graph, 0);
    for (unsigned i = 0; i < 2 * WIDTH; i++) {
        if (i == WIDTH)
            CU(cuGraphAddEmptyNode, &join, s->work.graph, nodes, WIDTH);
        const CUDA_KERNEL_NODE_PARAMS *params = steps_params(&s->work, i);
        *(CUdeviceptr *)params->kernelParams[0] = lane_of(s, i);
        CU(cuGraphAddKernelNode, &nodes[i], s->work.graph, &join, i >= WIDTH, params);
    }
    CU(cuGraphInstantiateWithFlags, &s->work.exec, s->work.graph, 0);
}

/* `all` is a range that each kernel of the first stage writes a part of, or cw_null. */
static void add_stage(const stages *s, cw_graph *graph, unsigned first, cw_value all) {
    for (unsigned i = first; i < first + WIDTH; i++) {
        const cw_value part = all.size ? cw_slice(all, i % WIDTH, 1) : all;
        TRY(cw_graph_add_kernel(graph,
                                CW_DESC(kernel, .module = s->work.library.module, .kernel = "step",
                                        .grid = {1}, .block = {LANE_WORDS},
                                        CW_ARGS(cw_device(lane_of(s, i), LANE_SIZE),
                                                cw_u32(STEP_FACTOR), cw_u32(i), cw_u32(1)),
                                        CW_USES(first ? cw_in(all) : cw_out(part))),
                                NULL));
    }
}

static void finish(stages *s, cw_graph *graph) {
    TRY(cw_graph_instantiate(graph, NULL, &s->work.library.exec));
    TRY(cw_graph_release(graph));
}

static void build_from_memory(void *self, int count) {
    stages *s = self;
    (void)count;
    cw_graph *graph;
    TRY(cw_graph_create(s->work.library.context, NULL, &graph));
    add_stage(s, graph, 0, cw_device(s->work.memory, WIDTH));
    add_stage(s, graph, WIDTH, cw_device(s->work.memory, WIDTH));
    finish(s, graph);
}

static void build_from_subgraphs(void *self, int count) {
    stages *s = self;
    (void)count;
    cw_graph *graph;
    cw_node before = 0;
    TRY(cw_graph_create(s->work.library.context, NULL, &graph));
    for (unsigned i = 0; i < 2; i++) {
        cw_graph *stage;
        TRY(cw_graph_create(s->work.library.context, NULL, &stage));
        add_stage(s, stage, i * WIDTH, cw_null());
        TRY(cw_graph_add_subgraph(
            graph, CW_DESC(subgraph, .graph = stage, .after = &(cw_node){before}, .after_count = i),
            &before));
        TRY(cw_graph_release(stage));
    }
    finish(s, graph);
}

static void prepare(void *self) {
    stages *s = self;
    steps_destroy_graphs(&s->work);
    CU(cuMemsetD8Async, s->lanes, 0, (size_t)WIDTH * LANE_SIZE, s->work.stream);
    CU(cuStreamSynchronize, s->work.stream);
}

static bool launch_and_check(void *self, int count) {
    stages *s = self;
    static uint32_t lanes[WIDTH][LANE_WORDS];
    (s->work.exec ? steps_run_by_hand : steps_run_with_library)(&s->work, count);
    CU(cuMemcpyDtoH, lanes, s->lanes, sizeof lanes);
    bool right = true;
    for (uint32_t i = 0; i < WIDTH; i++)
        right &= lanes[i][0] == i * STEP_FACTOR + (2 * WIDTH - 1 - i);
    return right;
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    cw_context *context = bench_open();
    stages s = {.work = steps_open(context, (steps_shape){.length = 2 * WIDTH, .rounds = 1})};
    CU(cuMemAlloc, &s.lanes, (size_t)WIDTH * LANE_SIZE);

    bench_title("Building two stages of %d kernels, where each of the second follows all of the "
                "first",
                WIDTH);
    bench_contender contenders[] = {
        {.name = "cuwright, each reads what all wrote", .run = build_from_memory},
        {.name = "cuwright, one subgraph after another", .run = build_from_subgraphs},
        {.name = "by hand, with one empty node", .run = build_by_hand}};
    for (size_t i = 0; i < 3; i++) {
        contenders[i].self = &s;
        contenders[i].prepare = prepare;
        contenders[i].check = launch_and_check;
    }
    bench_compete_for(7, contenders, 3, 1);
    bench_report(contenders, 3);

    CU(cuMemFree, s.lanes);
    steps_close(&s.work);
    TRY(cw_context_release(context));
    return 0;
}
