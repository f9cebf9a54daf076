/* How near cw_exec_time comes to CUPTI's kernel records, beside events around a graph launch. */
#include "harness.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* As in `cuwright bench`, a round drops its first sample. */
enum { ROUNDS = 20, ROUND_SAMPLES = 11, SAMPLES = ROUNDS * ROUND_SAMPLES };

typedef struct point {
    const char *title;
    uint32_t rounds; /* of one warp's arithmetic, or 0 */
    uint32_t floats; /* in each of three arrays that are streamed, or 0 */
    uint32_t flags;

    bench_contender timed, with_events, with_cupti, timed_under_cupti;
    double milliseconds; /* that the host took for all the timed launches */
} point;

static cw_context *context;
static cw_module *steps, *blas;
static double samples[SAMPLES]; /* in microseconds */

/* The median over the rounds of the mean of the middle half of each. */
static bench_contender summarize(const char *name) {
    enum { KEPT = ROUND_SAMPLES - 1, QUARTER = KEPT / 4 };
    double means[ROUNDS] = {0};
    for (size_t round = 0; round < ROUNDS; round++) {
        double *kept = samples + round * ROUND_SAMPLES + 1;
        bench_sort(kept, KEPT);
        for (size_t i = QUARTER; i < KEPT - QUARTER; i++)
            means[round] += kept[i] / (KEPT - 2 * QUARTER);
    }
    bench_contender summary = {.name = name};
    bench_summarize(&summary, means, ROUNDS);
    return summary;
}

static cw_value add_array(cw_graph *graph, const char *name, size_t size) {
    cw_value array;
    TRY(cw_graph_add_buffer(graph, name, size, &array));
    return cw_inout(array);
}

static cw_exec *make_exec(const point *p) {
    cw_graph *graph;
    cw_exec *exec;
    TRY(cw_graph_create(context, NULL, &graph));
    const size_t size = p->floats * sizeof(float);
    if (p->floats)
        TRY(cw_graph_add_kernel(
            graph,
            CW_DESC(kernel, .module = blas, .kernel = "add_scaled", .grid = {p->floats / 256},
                    .block = {256},
                    CW_ARGS(cw_u32(p->floats), cw_f32(2), add_array(graph, "x", size),
                            add_array(graph, "y", size), add_array(graph, "sum", size))),
            NULL));
    else
        TRY(cw_graph_add_kernel(graph,
                                CW_DESC(kernel, .module = steps, .kernel = "step", .grid = {1},
                                        .block = {32},
                                        CW_ARGS(add_array(graph, "lane", 128), cw_u32(3), cw_u32(1),
                                                cw_u32(p->rounds))),
                                NULL));
    TRY(cw_graph_instantiate(graph, NULL, &exec));
    TRY(cw_graph_release(graph));
    return exec;
}

static void take_timed_samples(cw_exec *exec, uint32_t flags) {
    for (size_t i = 0; i < SAMPLES; i++) {
        TRY(cw_exec_time(exec, NULL, CW_DESC(time, .flags = flags), &samples[i]));
        samples[i] *= 1e6;
    }
}

static void take_event_samples(cw_exec *exec) {
    cw_event *events[2];
    for (size_t i = 0; i < 2; i++)
        TRY(cw_event_create(context, CW_DESC(event, .flags = CW_EVENT_TIMING), &events[i]));
    for (size_t i = 0; i < SAMPLES; i++) {
        TRY(cw_event_record(events[0], NULL));
        TRY(cw_exec_launch(exec, NULL, NULL));
        TRY(cw_event_record(events[1], NULL));
        TRY(cw_event_elapsed(events[0], events[1], &samples[i]));
        samples[i] *= 1e6;
    }
    for (size_t i = 0; i < 2; i++)
        TRY(cw_event_release(events[i]));
}

static void measure(point *p) {
    cw_exec *exec = make_exec(p);
    const double start = bench_microseconds();
    take_timed_samples(exec, p->flags);
    p->milliseconds = (bench_microseconds() - start) / 1e3;
    p->timed = summarize("cw_exec_time");
    if (!p->flags) {
        take_event_samples(exec);
        p->with_events = summarize("events around a graph launch");
    }
    TRY(cw_exec_release(exec));
}

/* ---- CUPTI ---- */

#if __has_include(<cupti_activity.h>)
#include <cupti_activity.h>

#define CUPTI_FUNCTIONS(X)        \
    X(cuptiActivityEnable)        \
    X(cuptiActivityFlushAll)      \
    X(cuptiActivityGetNextRecord) \
    X(cuptiActivityRegisterCallbacks)

static struct {
#define SLOT(name) __typeof__(name) *(name);
    CUPTI_FUNCTIONS(SLOT)
} cupti;

static double recorded[SAMPLES];
static size_t record_count;

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records) {
    *size = 1 << 20;
    *buffer = malloc(*size);
    *most_records = 0;
}

/* Later versions of the record only add to it. */
static void read_buffer(CUcontext unused, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t used) {
    (void)unused, (void)stream, (void)size;
    for (CUpti_Activity *record = NULL;
         cupti.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
        const CUpti_ActivityKernel9 *kernel = (const void *)record;
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL &&
            (strcmp(kernel->name, "step") == 0 || strcmp(kernel->name, "add_scaled") == 0))
            recorded[record_count++ % SAMPLES] = (double)(kernel->end - kernel->start) / 1e3;
    }
    free(buffer);
}

static bool start_cupti(void) {
    char name[32];
    (void)snprintf(name, sizeof name, "libcupti.so.%d", CUDA_VERSION / 1000);
    void *library = dlopen(name, RTLD_NOW);
    bool found = library;
#define FIND(name) found = found && (*(void **)&cupti.name = dlsym(library, #name));
    CUPTI_FUNCTIONS(FIND)
    return found &&
           cupti.cuptiActivityRegisterCallbacks(give_buffer, read_buffer) == CUPTI_SUCCESS &&
           cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS;
}

static void collect_records(void) {
    if (cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != CUPTI_SUCCESS ||
        record_count != SAMPLES)
        bench_give_up("CUPTI", "it did not record each launch once");
    record_count = 0;
}

/* The first launches show how much CUPTI itself slows the kernel. Its records are then taken from
 * ordinary launches, unless the cache has to be emptied. */
static void measure_with_cupti(point *p) {
    cw_exec *exec = make_exec(p);
    take_timed_samples(exec, p->flags);
    p->timed_under_cupti = summarize("cw_exec_time while CUPTI records");
    collect_records();
    if (!p->flags) {
        for (size_t i = 0; i < SAMPLES; i++) {
            TRY(cw_exec_launch(exec, NULL, NULL));
            TRY(cw_exec_wait(exec, 0));
        }
        collect_records();
    }
    memcpy(samples, recorded, sizeof samples);
    p->with_cupti = summarize("CUPTI's kernel records");
    TRY(cw_exec_release(exec));
}
#else
#define start_cupti() false
#define measure_with_cupti(p) (void)(p)
#endif

static void report(const point *p) {
    bench_contender all[4] = {p->timed};
    size_t count = 1;
    if (p->with_events.name)
        all[count++] = p->with_events;
    if (p->with_cupti.name) {
        all[count++] = p->timed_under_cupti;
        all[count++] = p->with_cupti;
    }
    bench_title("%s, %s L2", p->title, p->flags ? "cold" : "warm");
    bench_report(all, count);
    if (p->with_cupti.name)
        bench_figure("cw_exec_time less CUPTI", p->timed.median - p->with_cupti.median, "us");
    bench_figure("host time for 220 timed launches", p->milliseconds, "ms");
}

int main(int argc, char **argv) {
    static point points[] = {{"One warp, short", .rounds = 400},
                             {"One warp, short", .rounds = 400, .flags = CW_TIME_COLD},
                             {"One warp, long", .rounds = 9000},
                             {"One warp, long", .rounds = 9000, .flags = CW_TIME_COLD},
                             {"Streaming 3 MiB", .floats = 1 << 18},
                             {"Streaming 3 MiB", .floats = 1 << 18, .flags = CW_TIME_COLD},
                             {"Streaming 48 MiB", .floats = 1 << 22},
                             {"Streaming 48 MiB", .floats = 1 << 22, .flags = CW_TIME_COLD}};
    enum { POINTS = sizeof points / sizeof *points };
    bench_begin(argc, argv);
    context = bench_open();
    TRY(cw_module_load_file(context, bench_module_path("steps.fatbin"), NULL, &steps));
    TRY(cw_module_load_file(context, bench_module_path("fusion/blas.fatbin"), NULL, &blas));
    double hertz;
    TRY(cw_context_measure_clock(context, &hertz));
    bench_title("Before the first launch");
    bench_figure("a multiprocessor's clock", hertz / 1e6, "MHz");

    /* CUPTI slows launches down, so it starts only after the other methods have finished. */
    for (size_t i = 0; i < POINTS; i++)
        measure(&points[i]);
    if (start_cupti())
        for (size_t i = 0; i < POINTS; i++)
            measure_with_cupti(&points[i]);
    else
        printf("\nCUPTI is not available, so there is nothing to compare the times with.\n");
    for (size_t i = 0; i < POINTS; i++)
        report(&points[i]);

    TRY(cw_module_release(blas));
    TRY(cw_module_release(steps));
    TRY(cw_context_release(context));
    return 0;
}
