/* Replays of a host's captured graph that holds a launch of cuwright's, against the same kernels
 * captured by hand. By default cuwright ties lifetimes to the graph with a user object, which costs
 * the driver time in each replay. So both sides are timed with one and without. */
#include "capture.h"
#include "step_settings.h"
#include "steps.h"

enum { ROUNDS_FOR_20_US = 6800, MOST_SIDES = 6 };

typedef struct workload {
    steps chain;
    /* Each replay first writes a struct to a constant, where the kernels find their arguments. The
     * fields below are only for that. */
    bool has_constant;
    CUdeviceptr constant;
    cw_symbol *symbol;
    step_settings *pinned;
    CUdeviceptr on_device;
} workload;

typedef enum source { FROM_DEVICE, FROM_PINNED } source;

typedef struct side {
    const char *name;
    workload *work;
    CUgraphExec replay;
    cw_exec *exec; /* NULL if it was captured by hand */
} side;

/* cuwright's two sides come first. Pairs by hand follow, with a user object and without. */
typedef struct comparison {
    side sides[MOST_SIDES];
    size_t count;
} comparison;

static void open_constant(workload *work) {
    const steps *chain = &work->chain;
    work->has_constant = true;
    CU(cuModuleGetGlobal, &work->constant, NULL, chain->module, "settings");
    TRY(cw_module_find_symbol(chain->library.module, "settings", &work->symbol));
    CU(cuMemAllocHost, (void **)&work->pinned, sizeof(step_settings));
    CU(cuMemAlloc, &work->on_device, sizeof(step_settings));
    *work->pinned = (step_settings){(unsigned *)chain->memory, STEP_FACTOR, chain->shape.rounds};
    CU(cuMemcpyHtoDAsync, work->on_device, work->pinned, sizeof(step_settings), chain->stream);
    CU(cuStreamSynchronize, chain->stream);
}

static void close_workload(workload *work) {
    if (work->has_constant) {
        TRY(cw_symbol_release(work->symbol));
        CU(cuMemFreeHost, work->pinned);
        CU(cuMemFree, work->on_device);
    }
    steps_close(&work->chain);
}

static cw_graph *describe(const workload *work) {
    const steps *chain = &work->chain;
    cw_module *module = chain->library.module;
    const cw_value lane = cw_device(chain->memory, LANE_SIZE);
    cw_graph *graph;
    TRY(cw_graph_create(chain->library.context, NULL, &graph));
    if (work->has_constant) {
        const cw_value settings =
            CW_STRUCT(step_settings, CW_FIELD(step_settings, lane, lane),
                      CW_FIELD(step_settings, factor, cw_u32(STEP_FACTOR)),
                      CW_FIELD(step_settings, rounds, cw_u32(chain->shape.rounds)));
        TRY(cw_graph_add_constant(
            graph, CW_DESC(constant, .module = module, .symbol = "settings", .value = settings),
            NULL));
    }
    for (unsigned i = 0; i < chain->shape.length; i++) {
        if (work->has_constant)
            TRY(cw_graph_add_kernel(graph,
                                    CW_DESC(kernel, .module = module, .kernel = "step", .grid = {1},
                                            .block = {LANE_WORDS}, CW_ARGS(cw_u32(i))),
                                    NULL));
        else
            TRY(steps_describe(chain, graph, lane, cw_u32(i)));
    }
    return graph;
}

static side capture_with_library(const char *name, workload *work, uint32_t flags) {
    side captured = {.name = name, .work = work};
    cw_graph *graph = describe(work);
    TRY(cw_graph_instantiate(graph, CW_DESC(exec, .flags = flags), &captured.exec));
    TRY(cw_graph_release(graph));
    cw_stream *stream = work->chain.library.stream;
    bench_begin_capture(cw_stream_handle(stream));
    TRY(cw_exec_launch(captured.exec, stream, NULL));
    captured.replay = bench_end_capture(cw_stream_handle(stream));
    return captured;
}

static void keep(void *work) {
    (void)work;
}

static side capture_by_hand(const char *name, workload *work, source from, bool has_user_object) {
    const steps *chain = &work->chain;
    CUstream stream = chain->stream;
    bench_begin_capture(stream);
    if (work->has_constant && from == FROM_PINNED)
        CU(cuMemcpyHtoDAsync, work->constant, work->pinned, sizeof(step_settings), stream);
    else if (work->has_constant)
        CU(cuMemcpyDtoDAsync, work->constant, work->on_device, sizeof(step_settings), stream);
    for (unsigned i = 0; i < chain->shape.length; i++) {
        void *salt_alone[] = {&i};
        CU(cuLaunchKernel, chain->function, 1, 1, 1, LANE_WORDS, 1, 1, 0, stream,
           work->has_constant ? salt_alone : steps_params(chain, i)->kernelParams, NULL);
    }

    CUgraph graph;
    CU(cuStreamEndCapture, stream, &graph);
    if (has_user_object) {
        CUuserObject object;
        CU(cuUserObjectCreate, &object, work, keep, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
        CU(cuGraphRetainUserObject, graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
    }
    side captured = {.name = name, .work = work};
    CU(cuGraphInstantiateWithFlags, &captured.replay, graph, 0);
    CU(cuGraphDestroy, graph);
    return captured;
}

static comparison capture_sides(workload *work) {
    comparison all = {0};
    side *next = all.sides;
    *next++ = capture_with_library("cuwright", work, 0);
    *next++ = capture_with_library("cuwright, CW_EXEC_OUTLIVES_CAPTURES", work,
                                   CW_EXEC_OUTLIVES_CAPTURES);
    *next++ = capture_by_hand("by hand, with a user object", work, FROM_DEVICE, true);
    *next++ = capture_by_hand("by hand", work, FROM_DEVICE, false);
    if (work->has_constant) {
        *next++ = capture_by_hand("by hand, pinned, with a user object", work, FROM_PINNED, true);
        *next++ = capture_by_hand("by hand, pinned", work, FROM_PINNED, false);
    }
    all.count = (size_t)(next - all.sides);
    return all;
}

static void destroy_sides(const comparison *all) {
    for (size_t i = 0; i < all->count; i++) {
        CU(cuGraphExecDestroy, all->sides[i].replay);
        TRY(cw_exec_release(all->sides[i].exec));
    }
}

/* It spoils the constant, so that a graph that does not write it gives wrong results. */
static void prepare(void *self) {
    workload *work = ((side *)self)->work;
    const step_settings spoiled = {.lane = (unsigned *)work->chain.memory};
    if (work->has_constant) {
        TRY(cw_symbol_write(work->symbol, &spoiled, sizeof spoiled));
        CU(cuMemcpyHtoDAsync, work->constant, &spoiled, sizeof spoiled, work->chain.stream);
    }
    steps_prepare(&work->chain);
}

static bool check(void *self, int count) {
    return steps_check(&((side *)self)->work->chain, count);
}

static void queue(void *self, int count) {
    const side *one = self;
    while (count--)
        CU(cuGraphLaunch, one->replay, one->work->chain.stream);
}

static void queue_and_wait(void *self, int count) {
    queue(self, count);
    CU(cuStreamSynchronize, ((side *)self)->work->chain.stream);
}

static void wait_for_each(void *self, int count) {
    while (count--)
        queue_and_wait(self, 1);
}

static void measure(comparison *all, void (*run)(void *, int), int replays) {
    bench_contender timed[MOST_SIDES] = {0};
    for (size_t i = 0; i < all->count; i++)
        timed[i] = (bench_contender){.name = all->sides[i].name,
                                     .self = &all->sides[i],
                                     .prepare = prepare,
                                     .run = run,
                                     .check = check};
    bench_compete(timed, all->count, replays);

    /* Ratios are to the last, which has to be the fastest way by hand. */
    if (all->count == MOST_SIDES && timed[3].median < timed[5].median) {
        for (size_t i = 2; i < 4; i++) {
            const bench_contender faster = timed[i];
            timed[i] = timed[i + 2];
            timed[i + 2] = faster;
        }
    }
    bench_report(timed, all->count);
    bench_figure("cuwright, where both have a user object",
                 timed[0].median / timed[all->count - 2].median, "times as long");
}

static void measure_chain(cw_context *context, const char *kernels, steps_shape shape,
                          int replays) {
    workload work = {.chain = steps_open(context, shape)};
    comparison all = capture_sides(&work);
    bench_title("Captured replay of %s, %d queued", kernels, replays);
    measure(&all, queue_and_wait, replays);
    destroy_sides(&all);
    close_workload(&work);
}

static void measure_latency(cw_context *context, steps_shape shape) {
    workload work = {.chain = steps_open(context, shape)};
    comparison all = capture_sides(&work);
    bench_title("Captured replay of %u short kernels, host time to queue", shape.length);
    measure(&all, queue, 200); /* so few that no queue fills */
    bench_title("Captured replay of %u short kernels, waiting for each", shape.length);
    measure(&all, wait_for_each, 300);
    destroy_sides(&all);
    close_workload(&work);
}

static void measure_constant(cw_context *context, steps_shape shape, int replays) {
    shape.file = "step_settings.fatbin";
    workload work = {.chain = steps_open(context, shape)};
    open_constant(&work);
    comparison all = capture_sides(&work);
    bench_title("Captured replay of a struct in a constant and %u short kernels, %d queued",
                shape.length, replays);
    measure(&all, queue_and_wait, replays);
    destroy_sides(&all);
    close_workload(&work);
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    cw_context *context = bench_open();
    const steps_shape three = {.lanes = 1, .length = 3, .rounds = 1};
    measure_chain(context, "3 short kernels", three, 1200);
    measure_latency(context, three);
    measure_chain(context, "100 short kernels",
                  (steps_shape){.lanes = 1, .length = 100, .rounds = 1}, 60);
    measure_chain(context, "3 kernels of 20 us",
                  (steps_shape){.lanes = 1, .length = 3, .rounds = ROUNDS_FOR_20_US}, 80);
    measure_constant(context, three, 500);
    TRY(cw_context_release(context));
    return 0;
}
