/* Launches from several threads that share a module, each with a stream and a buffer of its own. */
#include "steps.h"

enum { MOST_THREADS = 16, LAUNCHES = 16000 };

typedef struct worker {
    cw_stream *stream;
    cw_buffer *lane;
    cw_exec *exec;
    CUstream raw_stream;
    CUdeviceptr raw_lane;
    CUgraphExec raw_exec;
    const struct team *team;
} worker;

typedef struct team {
    size_t size;
    bool by_hand;
    bool with_graphs;
    int launches; /* of each thread */
} team;

static worker workers[MOST_THREADS];
static cw_module *module;
static CUfunction function;

/* With these arguments, the kernel adds 1 to each word of the lane. */
static unsigned one = 1;
#define STEP(w)                                                                             \
    CW_DESC(kernel, .module = module, .kernel = "step", .grid = {1}, .block = {LANE_WORDS}, \
            CW_ARGS(cw_buf((w)->lane), cw_u32(one), cw_u32(one), cw_u32(one)))

static void step_by_hand(worker *w) {
    CU(cuLaunchKernel, function, 1, 1, 1, LANE_WORDS, 1, 1, 0, w->raw_stream,
       (void *[]){&w->raw_lane, &one, &one, &one}, NULL);
}

static void open_worker(worker *w, cw_context *context) {
    TRY(cw_stream_create(context, NULL, &w->stream));
    TRY(cw_buffer_create(context, CW_DESC(buffer, .size = LANE_SIZE), &w->lane));
    cw_graph *graph;
    TRY(cw_graph_create(context, NULL, &graph));
    TRY(cw_graph_add_kernel(graph, STEP(w), NULL));
    TRY(cw_graph_instantiate(graph, NULL, &w->exec));
    TRY(cw_graph_release(graph));

    CUgraph raw_graph;
    w->raw_lane = cw_buffer_address(w->lane);
    CU(cuStreamCreate, &w->raw_stream, CU_STREAM_NON_BLOCKING);
    CU(cuStreamBeginCapture, w->raw_stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    step_by_hand(w);
    CU(cuStreamEndCapture, w->raw_stream, &raw_graph);
    CU(cuGraphInstantiateWithFlags, &w->raw_exec, raw_graph, 0);
    CU(cuGraphDestroy, raw_graph);
}

static void close_worker(worker *w) {
    CU(cuGraphExecDestroy, w->raw_exec);
    CU(cuStreamDestroy, w->raw_stream);
    TRY(cw_exec_release(w->exec));
    TRY(cw_buffer_release(w->lane));
    TRY(cw_stream_release(w->stream));
}

static void *work(void *argument) {
    worker *w = argument;
    const team t = *w->team;
    for (int i = 0; i < t.launches; i++) {
        if (!t.by_hand)
            TRY(t.with_graphs ? cw_exec_launch(w->exec, w->stream, NULL)
                              : cw_launch(STEP(w), w->stream));
        else if (t.with_graphs)
            CU(cuGraphLaunch, w->raw_exec, w->raw_stream);
        else
            step_by_hand(w);
    }
    if (t.by_hand)
        CU(cuStreamSynchronize, w->raw_stream);
    else
        TRY(cw_stream_wait(w->stream));
    return NULL;
}

static void prepare(void *self) {
    const team *t = self;
    for (size_t i = 0; i < t->size; i++) {
        workers[i].team = t;
        TRY(cw_buffer_write(workers[i].lane, 0, (uint32_t[LANE_WORDS]){0}, LANE_SIZE));
    }
}

static void run(void *self, int count) {
    team *t = self;
    pthread_t threads[MOST_THREADS];
    t->launches = count / (int)t->size;
    for (size_t i = 0; i < t->size; i++)
        threads[i] = bench_start_thread(work, &workers[i]);
    for (size_t i = 0; i < t->size; i++)
        (void)pthread_join(threads[i], NULL);
}

static bool check(void *self, int count) {
    const team *t = self;
    uint32_t total = 0;
    for (size_t i = 0; i < t->size; i++) {
        uint32_t word;
        TRY(cw_buffer_read(workers[i].lane, LANE_SIZE - sizeof word, &word, sizeof word));
        total += word;
    }
    return total == (uint32_t)count;
}

static void measure(size_t threads, bool with_graphs) {
    team teams[] = {{.size = threads, .with_graphs = with_graphs},
                    {.size = threads, .with_graphs = with_graphs, .by_hand = true}};
    const char *const names[2][2] = {{"cw_launch", "cuLaunchKernel"},
                                     {"cw_exec_launch", "cuGraphLaunch"}};
    bench_contender contenders[2];
    for (size_t i = 0; i < 2; i++)
        contenders[i] = (bench_contender){.name = names[with_graphs][i],
                                          .self = &teams[i],
                                          .prepare = prepare,
                                          .run = run,
                                          .check = check};
    bench_title("Time for each %s launch, over %zu thread%s", with_graphs ? "graph" : "kernel",
                threads, threads > 1 ? "s" : "");
    bench_compete_for(9, contenders, 2, LAUNCHES);
    bench_report(contenders, 2);
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    cw_context *context = bench_open();
    CUmodule raw_module;
    TRY(cw_module_load_file(context, bench_module_path("steps.fatbin"), NULL, &module));
    CU(cuModuleLoad, &raw_module, bench_module_path("steps.fatbin"));
    CU(cuModuleGetFunction, &function, raw_module, "step");
    for (size_t i = 0; i < MOST_THREADS; i++)
        open_worker(&workers[i], context);

    for (int with_graphs = 0; with_graphs < 2; with_graphs++)
        for (size_t threads = 1; threads <= MOST_THREADS; threads *= 4)
            measure(threads, with_graphs);

    for (size_t i = 0; i < MOST_THREADS; i++)
        close_worker(&workers[i]);
    CU(cuModuleUnload, raw_module);
    TRY(cw_module_release(module));
    TRY(cw_context_release(context));
    return 0;
}
