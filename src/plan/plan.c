#include "plan/plan.h"

#include "base/entry.h"
#include "graph/graph.h"
#include "plan/access.h"
#include "plan/reduce.h"

#include <string.h>

typedef struct planner {
    cw_access_walk walk;
    cw_history history;
    cw_reducer reducer;
    cw_node_list candidates;
} planner;

static cw_status plan_node(planner *p, cw_plan *plan, const cw_graph_node *node) {
    CW_TRY(cw_access_next(&p->walk, node));
    const cw_touch *touches = p->walk.touches.items;
    const size_t count = p->walk.touches.count;

    p->candidates.count = 0;
    CW_TRY(cw_vec_append(&p->candidates, node->after, node->after_count));
    for (size_t i = 0; i < count; i++)
        CW_TRY(
            cw_history_conflicts(&p->history, touches[i].range, touches[i].writes, &p->candidates));
    CW_TRY(cw_reducer_add(&p->reducer, plan, &p->candidates));

    const cw_node id = (cw_node)plan->node_count;
    const size_t sources = cw_plan_source_count(plan, id);
    const cw_node latest_source = sources ? cw_plan_source(plan, id, sources - 1) : 0;
    for (size_t i = 0; i < count; i++)
        CW_TRY(touches[i].writes
                   ? cw_history_write(&p->history, touches[i].range, id)
                   : cw_history_read(&p->history, touches[i].range, id, latest_source));
    return CW_OK;
}

static cw_status plan_nodes(planner *p, const cw_program *program, cw_plan *plan) {
    plan->ends = calloc(program->nodes.count + 1, sizeof *plan->ends);
    if (!plan->ends)
        return cw_fail_memory();
    CW_TRY(cw_access_begin(&p->walk, program));
    CW_TRY(cw_history_init(&p->history));
    CW_TRY(cw_reducer_init(&p->reducer, program->nodes.count));
    for (size_t i = 0; i < program->nodes.count; i++)
        CW_TRY(plan_node(p, plan, program->nodes.items[i]));
    return CW_OK;
}

cw_status cw_plan_make(const cw_program *program, cw_plan *out) {
    *out = (cw_plan){0};
    planner p = {0};
    const cw_status status = plan_nodes(&p, program, out);
    cw_access_end(&p.walk);
    cw_history_free(&p.history);
    cw_reducer_free(&p.reducer);
    cw_vec_free(&p.candidates);
    if (status != CW_OK)
        cw_plan_free(out);
    return status;
}

void cw_plan_free(cw_plan *plan) {
    free(plan->ends);
    free(plan->sources.items);
    *plan = (cw_plan){0};
}

bool cw_plan_equal(const cw_plan *a, const cw_plan *b) {
    return a->node_count == b->node_count &&
           memcmp(a->ends, b->ends, (a->node_count + 1) * sizeof *a->ends) == 0 &&
           (!a->sources.count ||
            memcmp(a->sources.items, b->sources.items, a->sources.count * sizeof(cw_node)) == 0);
}

static cw_status list_edges(const cw_plan *plan, cw_node *from, cw_node *to, size_t *count) {
    if (from && *count < plan->sources.count)
        return cw_fail(CW_E_INVALID, "the graph has %zu edges, and *count gives room for %zu",
                       plan->sources.count, *count);
    *count = plan->sources.count;
    for (cw_node node = 1; from && node <= plan->node_count; node++) {
        for (size_t i = 0; i < cw_plan_source_count(plan, node); i++) {
            *from++ = cw_plan_source(plan, node, i);
            *to++ = node;
        }
    }
    return CW_OK;
}

cw_status cw_graph_get_edges(cw_graph *graph, cw_node *from, cw_node *to, size_t *count) {
    CW_ENTER();
    CW_REQUIRE(graph);
    CW_REQUIRE(count);
    if (!from != !to)
        return cw_fail(CW_E_INVALID, "give both `from` and `to`, or neither");
    CW_LOCK_IN(graph->program.context, &graph->lock);
    cw_plan plan;
    CW_TRY(cw_plan_make(&graph->program, &plan));
    const cw_status status = list_edges(&plan, from, to, count);
    cw_plan_free(&plan);
    return status;
}
