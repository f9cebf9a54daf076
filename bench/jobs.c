/* Loading job files of more and more nodes, beside parsing their JSON and making the same calls
 * from C. It needs no GPU. */
#include "harness.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NODES_OF_BUFFER = 10, ITEMS = 32, ROUNDS = 5 };

typedef struct workload {
    cw_context *context;
    cw_module *probes;
    size_t nodes;
    char *text;
    size_t size;
    cw_job *job;
    cw_graph *graph;
    json_t *json;
} workload;

/* Each node reads one buffer and writes the next, and names the node before it. */
static void write_job(workload *work) {
    const size_t buffers = work->nodes / NODES_OF_BUFFER;
    json_t *declared = json_object(), *nodes = json_array();
    for (size_t i = 0; i < work->nodes; i++) {
        json_t *to = json_sprintf("b%zu", i % buffers);
        json_object_set_new(declared, json_string_value(to), json_string("i32[n] = iota"));
        json_array_append_new(nodes,
                              json_pack("{ss so so* ss si s[o o i s]}", "kernel", "add", "name",
                                        json_sprintf("node %zu", i), "after",
                                        i ? json_sprintf("node %zu", i - 1) : NULL, "threads", "n",
                                        "block", ITEMS, "args", to,
                                        json_sprintf("in(b%zu)", (i + 1) % buffers), 1, "n"));
    }
    json_t *root = json_pack("{si s{si} so so}", "cuwright", 1, "params", "n", ITEMS, "buffers",
                             declared, "nodes", nodes);
    work->text = json_dumps(root, 0);
    if (!work->text)
        bench_give_up("json_dumps", "out of memory");
    work->size = strlen(work->text);
    json_decref(root);
}

static void release(void *self) {
    workload *work = self;
    TRY(cw_job_release(work->job));
    TRY(cw_graph_release(work->graph));
    json_decref(work->json);
    work->job = NULL;
    work->graph = NULL;
    work->json = NULL;
}

static void load_job(void *self, int count) {
    workload *work = self;
    const cw_provided_desc *provided = CW_DESC(provided, .name = "main", .module = work->probes);
    (void)count;
    TRY(cw_job_load_memory(work->context, work->text, work->size,
                           CW_DESC(job, .provided = &provided, .provided_count = 1), &work->job));
}

static void parse_and_call(void *self, int count) {
    workload *work = self;
    const size_t buffer_count = work->nodes / NODES_OF_BUFFER;
    cw_buffer **buffers = (cw_buffer **)calloc(buffer_count, sizeof(void *));
    work->json = json_loadb(work->text, work->size, JSON_REJECT_DUPLICATES, NULL);
    if (!buffers || !work->json)
        bench_give_up("parsing", "out of memory");
    TRY(cw_graph_create(work->context, NULL, &work->graph));
    for (size_t i = 0; i < buffer_count; i++)
        TRY(cw_buffer_create(work->context, CW_DESC(buffer, .size = ITEMS * sizeof(int)),
                             &buffers[i]));
    for (cw_node id = 0; id < (cw_node)count; id++)
        TRY(cw_graph_add_kernel(work->graph,
                                CW_DESC(kernel, .after = &id, .after_count = id > 0,
                                        .module = work->probes, .kernel = "add",
                                        .threads = {cw_u32(ITEMS)}, .block = {ITEMS},
                                        CW_ARGS(cw_buf(buffers[id % buffer_count]),
                                                cw_in(cw_buf(buffers[(id + 1) % buffer_count])),
                                                cw_i32(1), cw_u32(ITEMS))),
                                NULL));
    for (size_t i = 0; i < buffer_count; i++)
        TRY(cw_buffer_release(buffers[i]));
    free((void *)buffers);
}

static bool is_a_chain(void *self, int count) {
    const workload *work = self;
    size_t edges = 0;
    TRY(cw_graph_get_edges(work->job ? cw_job_graph(work->job) : work->graph, NULL, NULL, &edges));
    return edges == (size_t)count - 1;
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    workload work = {0};
    TRY(cw_context_create(CW_DESC(context, .plan_for_sm = 90), &work.context));
    TRY(cw_module_load_file(work.context, bench_module_path("probes.fatbin"), NULL, &work.probes));
    for (work.nodes = 1000; work.nodes <= 100000; work.nodes *= 10) {
        write_job(&work);
        bench_contender contenders[] = {
            {"parsing the JSON, and the same calls from C", &work, release, parse_and_call,
             is_a_chain, .count = 0},
            {"cw_job_load_memory", &work, release, load_job, is_a_chain, .count = 0}};
        bench_compete_for(ROUNDS, contenders, 2, (int)work.nodes);
        bench_title("Loading %zu nodes and %zu buffers, for each node", work.nodes,
                    work.nodes / NODES_OF_BUFFER);
        bench_report(contenders, 2);
        release(&work);
        free(work.text);
    }
    TRY(cw_module_release(work.probes));
    TRY(cw_context_release(work.context));
    return 0;
}
