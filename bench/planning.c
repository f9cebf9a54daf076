/* Describing and planning large graphs, checking new inputs against a plan, and loading many units.
 * None of it needs a GPU. */
#include "graph/graph.h"
#include "harness.h"
#include "heap.h"
#include "plan/plan.h"
#include "plan/rebind.h"

#include <stdio.h>
#include <string.h>

enum { MOST_SIZES = 4, SLICE = 128, TABLE_ENTRIES = 50000 };

static cw_context *context;
static cw_module *probes;
static cw_module *steps;
static cw_module *with_table;

static const char ptx_header[] = ".version 8.0\n.target sm_90\n.address_size 64\n";

/* ---- Shapes ---------------------------------------------------------------------------------- */

typedef struct drawing {
    cw_graph *graph;
    cw_value narrow; /* one slice */
    cw_value wide;   /* a slice for each node */
    size_t nodes;
} drawing;

static cw_value slices(cw_value memory, size_t first, size_t count) {
    return cw_slice(memory, SLICE * first, SLICE * count);
}

static void add_with_shared(cw_graph *graph, cw_value to, cw_value from, uint32_t shared_bytes) {
    TRY(cw_graph_add_kernel(graph,
                            CW_DESC(kernel, .module = probes, .kernel = "add", .grid = {1},
                                    .block = {32}, .shared_bytes = shared_bytes,
                                    CW_ARGS(to, from, cw_i32(1), cw_u32(32))),
                            NULL));
}

static void add(cw_graph *graph, cw_value to, cw_value from) {
    add_with_shared(graph, to, from, 0);
}

/* Edges follow the bytes that a kernel really reads, so this one reads all of `count` slices. */
static void sum(cw_graph *graph, cw_value to, cw_value from, size_t count) {
    TRY(cw_graph_add_kernel(graph,
                            CW_DESC(kernel, .module = steps, .kernel = "sum_lanes", .grid = {1},
                                    .block = {32}, CW_ARGS(to, from, cw_u32((uint32_t)count))),
                            NULL));
}

/* Each of these describes a graph, and gives the number of edges that its plan must have. */

static size_t chain(drawing d) {
    for (size_t i = 0; i < d.nodes; i++)
        add(d.graph, d.narrow, d.narrow);
    return d.nodes - 1;
}

static size_t fan(drawing d) {
    for (size_t i = 0; i < d.nodes; i++)
        add(d.graph, i && i + 1 < d.nodes ? slices(d.wide, i, 1) : d.narrow, d.narrow);
    return 2 * (d.nodes - 2);
}

static size_t scattered(drawing d) {
    for (size_t i = 0; i < d.nodes; i++)
        add(d.graph, slices(d.wide, i * 7919 % (d.nodes / 2), 1), d.narrow);
    return d.nodes / 2;
}

static size_t gather_in_a_chain(drawing d) {
    for (size_t i = 0; i < d.nodes / 2; i++)
        sum(d.graph, slices(d.wide, i, 1), cw_null(), 0);
    for (size_t i = 0; i < d.nodes / 2; i++)
        sum(d.graph, d.narrow, d.wide, d.nodes);
    return d.nodes - 1;
}

static size_t all_to_all(drawing d) {
    for (size_t i = 0; i < d.nodes / 2; i++)
        add(d.graph, slices(d.wide, i, 1), d.narrow);
    for (size_t i = d.nodes / 2; i < d.nodes; i++)
        sum(d.graph, slices(d.wide, i, 1), slices(d.wide, 0, d.nodes / 2), d.nodes / 2);
    return d.nodes;
}

static size_t prefix(drawing d) {
    for (size_t i = 0; i < d.nodes; i++)
        sum(d.graph, slices(d.wide, i, 1), slices(d.wide, 0, i), i);
    return d.nodes - 1;
}

static size_t wide_subgraphs(drawing d) {
    cw_graph *inner;
    cw_value memory;
    TRY(cw_graph_create(context, NULL, &inner));
    TRY(cw_graph_add_input(inner, "memory", cw_unset(), &memory));
    for (size_t i = 0; i < d.nodes / 2; i++)
        sum(inner, slices(memory, i, 1), cw_null(), 0);
    cw_node previous = 0;
    for (size_t half = 0; half < 2; half++)
        TRY(cw_graph_add_subgraph(
            d.graph,
            CW_DESC(subgraph, .graph = inner, .after = &(cw_node){previous}, .after_count = half,
                    CW_BIND({"memory", slices(d.wide, half * d.nodes / 2, d.nodes / 2)})),
            &previous));
    TRY(cw_graph_release(inner));
    return d.nodes;
}

static size_t switched_pointers(drawing d) {
    cw_value on;
    TRY(cw_graph_add_input(d.graph, "on", cw_u32(1), &on));
    for (size_t i = 0; i < d.nodes / 2; i++) {
        TRY(cw_graph_add_constant(d.graph,
                                  CW_DESC(constant, .module = probes, .symbol = "target",
                                          .value = slices(d.wide, i, 1), .enabled = on),
                                  NULL));
        TRY(cw_graph_add_kernel(d.graph,
                                CW_DESC(kernel, .module = probes,
                                        .kernel = "store_through_constant", .grid = {1},
                                        .block = {1}, CW_ARGS(cw_i32(1))),
                                NULL));
    }
    return d.nodes - 1;
}

static size_t pointer_table(drawing d) {
    for (size_t i = 0; i < d.nodes / 2; i++)
        TRY(cw_graph_add_constant(d.graph,
                                  CW_DESC(constant, .module = with_table, .symbol = "table",
                                          .offset = 8 * i, .size = 8,
                                          .value = slices(d.wide, i, 1)),
                                  NULL));
    for (size_t i = 0; i < d.nodes / 2; i++)
        TRY(cw_graph_add_kernel(
            d.graph,
            CW_DESC(kernel, .module = with_table, .kernel = "follow", .grid = {1}, .block = {32}),
            NULL));
    return d.nodes - 1;
}

static size_t shared_sizes(drawing d) {
    for (uint32_t i = 0; i < d.nodes; i++)
        add_with_shared(d.graph, d.narrow, d.narrow, i);
    return d.nodes - 1;
}

typedef struct shape {
    const char *name;
    size_t (*describe)(drawing d);
    size_t most_nodes;
} shape;

static const shape shapes[] = {
    {"a chain", chain, 1000000},
    {"a fan: one writer, then readers, then a writer", fan, 1000000},
    {"slices of one buffer, written in a scattered order and then again", scattered, 1000000},
    {"writers of slices, then a chain that reads them all", gather_in_a_chain, 100000},
    {"writers of slices, then independent readers of them all", all_to_all, 100000},
    {"a chain that appends a slice and reads all so far", prefix, 100000},
    {"a wide subgraph after another", wide_subgraphs, 100000},
    {"constant nodes that may store a pointer, each with a kernel", switched_pointers, 100000},
    {"a table of pointers that constant nodes fill, then kernels", pointer_table, 100000},
    {"a chain with as many sizes of shared memory", shared_sizes, 100000},
};

static drawing begin_drawing(size_t nodes) {
    drawing d = {.nodes = nodes};
    TRY(cw_graph_create(context, NULL, &d.graph));
    TRY(cw_graph_add_buffer(d.graph, "narrow", SLICE, &d.narrow));
    TRY(cw_graph_add_buffer(d.graph, "wide", nodes * SLICE, &d.wide));
    return d;
}

/* ---- Work of several sizes ------------------------------------------------------------------- */

typedef struct job {
    bool (*run_once)(const struct job *job); /* gives whether the result was right */
    const void *subject;
    size_t size;
    bool is_right;
    char name[32];
} job;

static void prepare_job(void *self) {
    ((job *)self)->is_right = true;
}

/* `count` is in the job's own items. */
static void run_job(void *self, int count) {
    job *j = self;
    for (size_t done = 0; done < (size_t)count; done += j->size)
        j->is_right &= j->run_once(j);
}

static bool check_job(void *self, int count) {
    (void)count;
    return ((job *)self)->is_right;
}

/* Measures the job at its size, and at each tenth of that down to about 1,000. */
static void measure_sizes(job model, const char *item) {
    const size_t most = model.size;
    job jobs[MOST_SIZES];
    bench_contender contenders[MOST_SIZES];
    size_t count = 0;
    for (; model.size >= 500; model.size /= 10, count++) {
        jobs[count] = model;
        (void)snprintf(jobs[count].name, sizeof model.name, "%zu %ss", model.size, item);
        contenders[count] = (bench_contender){.name = jobs[count].name,
                                              .self = &jobs[count],
                                              .prepare = prepare_job,
                                              .run = run_job,
                                              .check = check_job,
                                              .count = count ? 0 : (int)most};
    }
    bench_compete_for(5, contenders, count, (int)(most / 10));
    bench_report(contenders, count);
    char unit[32];
    (void)snprintf(unit, sizeof unit, "bytes a %s at the peak", item);
    for (size_t i = 0; i < count; i++) {
        bench_heap_use = (bench_heap){0};
        (void)model.run_once(&jobs[i]);
        bench_figure(jobs[i].name, (double)bench_heap_use.peak / (double)jobs[i].size, unit);
    }
}

static bool describe_and_plan(const job *j) {
    const shape *of = j->subject;
    const drawing d = begin_drawing(j->size);
    const size_t edges = of->describe(d);
    cw_plan plan;
    TRY(cw_plan_make(&d.graph->program, &plan));
    const bool is_right = plan.sources.count == edges;
    cw_plan_free(&plan);
    TRY(cw_graph_release(d.graph));
    return is_right;
}

static bool load_units(const job *j) {
    cw_module *module;
    cw_symbol *last;
    char name[32];
    (void)snprintf(name, sizeof name, "v%zu", j->size - 1);
    TRY(cw_module_load_images(context, j->subject, j->size, NULL, &module));
    const bool is_right = cw_module_find_symbol(module, name, &last) == CW_OK;
    TRY(cw_symbol_release(last));
    TRY(cw_module_release(module));
    return is_right;
}

static void measure_units(void) {
    enum { UNITS = 50000 };
    static cw_image *images[UNITS];
    for (size_t i = 0; i < UNITS; i++) {
        char ptx[200];
        (void)snprintf(ptx, sizeof ptx, "%s.const .u32 v%zu;\n.entry k%zu() { ret; }\n", ptx_header,
                       i, i);
        TRY(cw_image_open_memory(ptx, strlen(ptx) + 1, NULL, &images[i]));
    }
    bench_title("Loading and releasing a module, for each of its units");
    measure_sizes((job){load_units, (const void *)images, .size = UNITS}, "unit");
    for (size_t i = 0; i < UNITS; i++)
        TRY(cw_image_release(images[i]));
}

/* ---- New inputs ------------------------------------------------------------------------------ */

/* The graph reads one input, runs a long chain, and writes another input. */
typedef struct rebinding {
    cw_program *program;
    cw_operand outputs[4]; /* taken in turn */
    cw_plan plan;
    cw_rebinder rebinder;
    int held;
    bool plans_again;
} rebinding;

static void prepare_rebinding(void *self) {
    ((rebinding *)self)->held = 0;
}

static void rebind(void *self, int count) {
    rebinding *r = self;
    for (int i = 0; i < count; i++) {
        r->program->values.items[1] = r->outputs[i % 4];
        bool holds = false;
        if (r->plans_again) {
            cw_plan fresh;
            TRY(cw_plan_make(r->program, &fresh));
            holds = cw_plan_equal(&fresh, &r->plan);
            cw_plan_free(&fresh);
        } else {
            TRY(cw_rebinder_check(&r->rebinder, r->program, &holds));
        }
        r->held += holds;
    }
}

static bool check_rebinding(void *self, int count) {
    return ((rebinding *)self)->held == count;
}

static void measure_rebinding(void) {
    enum { NODES = 10000, CHANGES = 4 };
    static const char *const names[CHANGES] = {"an input moves", "an input changes size",
                                               "in place on every other launch", "planning again"};
    const drawing d = begin_drawing(NODES);
    cw_value in, out;
    TRY(cw_graph_add_input(d.graph, "in", slices(d.wide, 0, 1), &in));
    TRY(cw_graph_add_input(d.graph, "out", slices(d.wide, 1, 1), &out));
    add(d.graph, d.narrow, in);
    (void)chain(d);
    add(d.graph, out, d.narrow);

    cw_program *program = &d.graph->program;
    rebinding changes[CHANGES];
    bench_contender contenders[CHANGES];
    for (size_t i = 0; i < CHANGES; i++) {
        rebinding *r = &changes[i];
        *r = (rebinding){.program = program, .plans_again = i + 1 == CHANGES};
        for (size_t k = 0; k < 4; k++) {
            const cw_value values[CHANGES] = {slices(d.wide, 1 + k, 1), slices(d.wide, 1, 1 + k),
                                              slices(d.wide, k % 2 ? 0 : 1 + k, 1),
                                              slices(d.wide, 1, 1 + k)};
            TRY(cw_operand_from(program, &values[i], &r->outputs[k]));
        }
        program->values.items[1] = r->outputs[0];
        TRY(cw_plan_make(program, &r->plan));
        for (size_t k = 0; k < (i == 2 ? 2 : 1); k++) {
            program->values.items[1] = r->outputs[k];
            TRY(cw_rebinder_note(&r->rebinder, program));
        }
        contenders[i] = (bench_contender){.name = names[i],
                                          .self = r,
                                          .prepare = prepare_rebinding,
                                          .run = rebind,
                                          .check = check_rebinding,
                                          .count = r->plans_again ? 4 : 0};
    }
    bench_title("Finding that the plan of %d nodes still holds", NODES);
    bench_compete_for(5, contenders, CHANGES, 100000);
    bench_report(contenders, CHANGES);
    for (size_t i = 0; i < CHANGES; i++) {
        cw_plan_free(&changes[i].plan);
        cw_rebinder_free(&changes[i].rebinder);
    }
    TRY(cw_graph_release(d.graph));
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    TRY(cw_context_create(CW_DESC(context, .plan_for_sm = 90), &context));
    TRY(cw_module_load_file(context, bench_module_path("probes.fatbin"), NULL, &probes));
    TRY(cw_module_load_file(context, bench_module_path("steps.fatbin"), NULL, &steps));
    char ptx[400];
    (void)snprintf(ptx, sizeof ptx,
                   "%s.global .u64 table[%d];\n"
                   ".entry follow() {\n"
                   "    .reg .u64 %%pointer;\n"
                   "    ld.global.u64 %%pointer, [table];\n"
                   "    st.u32 [%%pointer], 1;\n"
                   "}\n",
                   ptx_header, TABLE_ENTRIES);
    TRY(cw_module_load_memory(context, ptx, strlen(ptx) + 1, NULL, &with_table));

    for (size_t i = 0; i < CW_COUNT_OF(shapes); i++) {
        bench_title("Describing, planning and releasing, for each node of %s", shapes[i].name);
        measure_sizes((job){describe_and_plan, &shapes[i], .size = shapes[i].most_nodes}, "node");
    }
    measure_units();
    measure_rebinding();
    TRY(cw_module_release(with_table));
    TRY(cw_module_release(probes));
    TRY(cw_module_release(steps));
    TRY(cw_context_release(context));
    return 0;
}
