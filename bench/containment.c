/* What CW_MODULE_CONTAIN_FAULTS costs: ordinary kernels with and without it, each as an exec of one
 * node, and then a tiny graph and the load.
 *
 * With --uncontained it only runs each kernel a few times, without containment. That is for timing
 * another checker: compute-sanitizer build/bench/containment --uncontained */
#include "harness.h"

#include <stdlib.h>
#include <string.h>

enum { ITEMS = 1 << 26, BYTES = 4 * ITEMS, LAUNCHES = 5 };
enum { TINY_ITEMS = 256, TINY_LAUNCHES = 200, TINY_CHAIN = 10 };
enum { TIME_LIMITED, CONTAINED, PLAIN, BUILDS };
enum { A, B, INDICES, TABLE, OUT, WANTED, DIFFERS, BUFFERS };

typedef struct workload {
    const char *title;
    const char *kernel;
    int size;
    bool is_square; /* it has `size` rows of `size` items */
    int operand;    /* its third argument */
} workload;

static const workload workloads[] = {
    {"Streaming add", "add<false>", ITEMS, false, B},
    {"Streaming add, size in a constant", "add<true>", ITEMS, false, B},
    {"Tiled matrix product", "tiled_product<false>", 2048, true, B},
    {"Tiled matrix product, size in a constant", "tiled_product<true>", 2048, true, B},
    {"5x5 stencil", "stencil<false>", 8192, true, B},
    {"5x5 stencil, size in a constant", "stencil<true>", 8192, true, B},
    {"Naive matrix product", "naive_product<false>", 2048, true, B},
    {"Naive matrix product, size in a constant", "naive_product<true>", 2048, true, B},
    {"Gather", "gather", ITEMS, false, INDICES},
    {"Streaming add through a table of pointers", "add_rows", ITEMS, false, TABLE},
};

static const char *const build_names[BUILDS] = {"contained, with a time limit", "contained",
                                                "not contained"};

static cw_context *context;
static cw_module *modules[BUILDS];
static cw_buffer *buffers[BUFFERS];
static uint32_t result_items; /* of the present workload */

static cw_value items_of(int buffer) {
    return buffer == TABLE ? cw_buf(buffers[TABLE])
                           : cw_slice(cw_buf(buffers[buffer]), 0, (size_t)4 * result_items);
}

static void make_data(void) {
    for (int i = 0; i < BUFFERS; i++)
        TRY(cw_buffer_create(context,
                             CW_DESC(buffer, .size = i == TABLE || i == DIFFERS ? 16 : BYTES),
                             &buffers[i]));
    const uint64_t rows[] = {cw_buffer_address(buffers[A]), cw_buffer_address(buffers[B])};
    TRY(cw_buffer_write(buffers[TABLE], 0, rows, sizeof rows));
    TRY(cw_launch(
        CW_DESC(kernel, .module = modules[PLAIN], .kernel = "make_data", .grid = {ITEMS / 256},
                .block = {256},
                CW_ARGS(cw_buf(buffers[A]), cw_buf(buffers[B]), cw_buf(buffers[INDICES]))),
        NULL));
}

static cw_exec *build_exec(const workload *w, cw_module *module, int out, int node_count) {
    cw_symbol *size;
    TRY(cw_module_find_symbol(module, "size", &size));
    TRY(cw_symbol_write(size, &w->size, sizeof w->size));
    TRY(cw_symbol_release(size));

    const cw_value rows[] = {cw_in(items_of(A)), cw_in(items_of(B))};
    cw_graph *graph;
    TRY(cw_graph_create(context, NULL, &graph));
    for (int i = 0; i < node_count; i++)
        TRY(cw_graph_add_kernel(
            graph,
            CW_DESC(kernel, .module = module, .kernel = w->kernel,
                    .threads = {cw_i32(w->size), cw_i32(w->is_square ? w->size : 1)},
                    .block = {w->is_square ? 16 : 256, w->is_square ? 16 : 1},
                    CW_ARGS(items_of(out), cw_in(items_of(A)), cw_in(items_of(w->operand)),
                            cw_i32(w->size)),
                    .uses = rows, .use_count = w->operand == TABLE ? 2 : 0),
            NULL));
    cw_exec *exec;
    TRY(cw_graph_instantiate(graph, NULL, &exec));
    TRY(cw_graph_release(graph));
    return exec;
}

static void prepare(void *exec) {
    (void)exec;
    CU(cuMemsetD8Async, cw_buffer_address(buffers[OUT]), 0xff, (size_t)4 * result_items, NULL);
    CU(cuStreamSynchronize, NULL);
}

static void run_queued(void *exec, int count) {
    for (int i = 0; i < count; i++)
        TRY(cw_exec_launch(exec, NULL, NULL));
    TRY(cw_exec_wait(exec, 0));
}

static void run_one_by_one(void *exec, int count) {
    for (int i = 0; i < count; i++)
        run_queued(exec, 1);
}

static bool check(void *exec, int count) {
    (void)exec, (void)count;
    uint32_t differs = 0;
    TRY(cw_buffer_write(buffers[DIFFERS], 0, &differs, sizeof differs));
    TRY(cw_launch(CW_DESC(kernel, .module = modules[PLAIN], .kernel = "find_difference",
                          .grid = {result_items / 256}, .block = {256},
                          CW_ARGS(cw_buf(buffers[DIFFERS]), items_of(OUT), items_of(WANTED))),
                  NULL));
    TRY(cw_buffer_read(buffers[DIFFERS], 0, &differs, sizeof differs));
    return !differs;
}

/* Times the builds from `first` on. Each must give the bits of a run without containment. */
static void compare(const workload *w, int first, int node_count, void (*run)(void *, int),
                    int launches) {
    result_items = (uint32_t)(w->is_square ? w->size * w->size : w->size);
    cw_exec *reference = build_exec(w, modules[PLAIN], WANTED, 1);
    run_queued(reference, 1);
    TRY(cw_exec_release(reference));

    bench_contender contenders[BUILDS];
    const size_t count = (size_t)(BUILDS - first);
    for (int i = first; i < BUILDS; i++)
        contenders[i] = (bench_contender){.name = build_names[i],
                                          .self = build_exec(w, modules[i], OUT, node_count),
                                          .prepare = prepare,
                                          .run = run,
                                          .check = check};
    bench_title("%s", w->title);
    bench_compete_for(first == PLAIN ? 1 : 15, contenders + first, count, launches);
    bench_report(contenders + first, count);
    for (int i = first; i < BUILDS; i++)
        TRY(cw_exec_release(contenders[i].self));
}

static void compare_tiny_graphs(void) {
    workload tiny = {"One tiny kernel, queued", "add<false>", TINY_ITEMS, false, B};
    compare(&tiny, CONTAINED, 1, run_queued, TINY_LAUNCHES);
    tiny.title = "One tiny kernel, each launch waited for";
    compare(&tiny, CONTAINED, 1, run_one_by_one, TINY_LAUNCHES);
    tiny.title = "A chain of 10 tiny kernels, queued";
    compare(&tiny, CONTAINED, TINY_CHAIN, run_queued, TINY_LAUNCHES);
}

/* Gives the milliseconds that it took. */
static double load(const char *file, const cw_module_desc *desc, cw_module **out) {
    const double start = bench_microseconds();
    TRY(cw_module_load_file(context, bench_module_path(file), desc, out));
    return (bench_microseconds() - start) / 1000;
}

/* The first load of PTX is not reported, since the driver opens its compiler then. */
static void load_contained(double cubin_time) {
    const uint32_t flags = CW_MODULE_CONTAIN_FAULTS;
    cw_module *compiled;
    load("workloads.fatbin", CW_DESC(module, .flags = flags, .time_limit = 10),
         &modules[TIME_LIMITED]);
    bench_title("Loading 12 kernels, without the driver's cache");
    bench_figure("a cubin", cubin_time, "ms");
    bench_figure("PTX", load("workloads.ptx", NULL, &compiled), "ms");
    bench_figure("PTX, contained",
                 load("workloads.fatbin", CW_DESC(module, .flags = flags), &modules[CONTAINED]),
                 "ms");
    TRY(cw_module_release(compiled));
}

int main(int argc, char **argv) {
    const bool only_plain = argc > 1 && strcmp(argv[1], "--uncontained") == 0;
    if (only_plain)
        argv[1] = argv[0];
    bench_begin(argc - only_plain, argv + only_plain);
    if (setenv("CUDA_CACHE_DISABLE", "1", 1) != 0)
        bench_give_up("setenv", "it failed");
    context = bench_open();
    const double cubin_time = load("workloads.fatbin", NULL, &modules[PLAIN]);
    if (!only_plain)
        load_contained(cubin_time);
    make_data();

    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++)
        compare(&workloads[i], only_plain ? PLAIN : TIME_LIMITED, 1, run_queued,
                only_plain ? 1 : LAUNCHES);
    if (!only_plain)
        compare_tiny_graphs();

    for (int i = 0; i < BUFFERS; i++)
        TRY(cw_buffer_release(buffers[i]));
    for (int i = 0; i < BUILDS; i++)
        TRY(cw_module_release(modules[i]));
    TRY(cw_context_release(context));
    return 0;
}
