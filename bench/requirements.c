/* Describes and plans chains of one kernel in which every node has another .shared_bytes, with no
 * GPU. The module records each distinct set of launch requirements, so that a reload can check
 * them. The time for one node should not depend on how many there are. */
#include "harness.h"

enum { SM = 90, ROUNDS = 5 };

static const int node_counts[] = {1000, 10000, 100000};

typedef struct workload {
    cw_context *context;
    cw_module *module;
    bool distinct;
    size_t edges;
} workload;

/* A new module each time, so that no round finds the records of the one before. */
static void load_module(void *self) {
    workload *w = self;
    TRY(cw_module_load_file(w->context, bench_module_path("table.fatbin"), NULL, &w->module));
}

static void describe_and_plan(void *self, int count) {
    workload *w = self;
    cw_graph *graph;
    cw_value sum;
    TRY(cw_graph_create(w->context, NULL, &graph));
    TRY(cw_graph_add_buffer(graph, "sum", sizeof(float), &sum));
    for (uint32_t i = 0; i < (uint32_t)count; i++)
        TRY(cw_graph_add_kernel(graph,
                                CW_DESC(kernel, .module = w->module, .kernel = "ns::total",
                                        .grid = {1}, .block = {1},
                                        .shared_bytes = w->distinct ? i : 0, CW_ARGS(sum)),
                                NULL));
    TRY(cw_graph_get_edges(graph, NULL, NULL, &w->edges));
    TRY(cw_graph_release(graph));
    TRY(cw_module_release(w->module));
}

static bool is_chain(void *self, int count) {
    return ((const workload *)self)->edges == (size_t)count - 1;
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    cw_context *context;
    TRY(cw_context_create(CW_DESC(context, .plan_for_sm = SM), &context));
    workload distinct = {.context = context, .distinct = true};
    workload same = {.context = context};
    for (size_t i = 0; i < sizeof node_counts / sizeof *node_counts; i++) {
        bench_contender contenders[] = {
            {.name = "distinct .shared_bytes", &distinct, load_module, describe_and_plan, is_chain},
            {.name = "the same .shared_bytes", &same, load_module, describe_and_plan, is_chain},
        };
        bench_title("Describing, planning and releasing, for each node of %d", node_counts[i]);
        bench_compete_for(ROUNDS, contenders, 2, node_counts[i]);
        bench_report(contenders, 2);
    }
    TRY(cw_context_release(context));
    return 0;
}
