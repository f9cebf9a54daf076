#include "plan/plan.h"

#include "base/entry.h"
#include "graph/graph.h"
#include "plan/access_table.h"
#include "plan/reduce.h"

#include <string.h>

typedef struct planner {
    const cw_program *program;
    cw_plan *plan;
    cw_access_table table;
    cw_reducer reducer;
    cw_node_list candidates;
} planner;

/* To follow a subgraph is to follow its nodes. */
static cw_status follow(planner *p, const cw_node *after, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const cw_node end = cw_program_skip(p->program, after[i]);
        for (cw_node id = after[i]; id < end; id = cw_program_next_in_scope(p->program, id))
            if (!cw_node_is_inlined(cw_program_node(p->program, id)))
                CW_TRY(cw_vec_push(&p->candidates, id));
    }
    return CW_OK;
}

/* A node that follows another inside its subgraph follows all that the subgraph does already. */
static cw_status follow_for_subgraphs(planner *p, const cw_graph_node *node) {
    cw_node latest = 0;
    for (size_t i = 0; node->parent && i < p->candidates.count; i++)
        latest = p->candidates.items[i] > latest ? p->candidates.items[i] : latest;
    while (node->parent > latest) {
        node = cw_program_node(p->program, node->parent);
        if (!cw_node_is_inlined(node))
            break;
        CW_TRY(follow(p, node->after, node->after_count));
    }
    return CW_OK;
}

static cw_status plan_node(planner *p, cw_history *history, cw_node id) {
    const cw_graph_node *node = cw_program_node(p->program, id);
    p->candidates.count = 0;
    if (cw_node_is_inlined(node))
        return cw_reducer_add(&p->reducer, p->plan, &p->candidates);

    CW_TRY(cw_access_table_list(&p->table, id));
    const cw_access *accesses = p->table.entries.items;
    const size_t count = p->table.entries.count;
    CW_TRY(follow(p, node->after, node->after_count));
    for (size_t i = 0; i < count; i++)
        if (cw_access_touches(&accesses[i]))
            CW_TRY(cw_history_conflicts(history, accesses[i].range, cw_access_writes(&accesses[i]),
                                        &p->candidates));
    CW_TRY(follow_for_subgraphs(p, node));
    CW_TRY(cw_reducer_add(&p->reducer, p->plan, &p->candidates));

    const size_t sources = cw_plan_source_count(p->plan, id);
    const cw_node latest_source = sources ? cw_plan_source(p->plan, id, sources - 1) : 0;
    for (size_t i = 0; i < count; i++)
        if (cw_access_touches(&accesses[i]))
            CW_TRY(cw_access_writes(&accesses[i])
                       ? cw_history_write(history, accesses[i].range, id)
                       : cw_history_read(history, accesses[i].range, id, latest_source));
    return CW_OK;
}

/* The whole graph and each body have a history of their own, so no edge leaves a body. */
// NOLINTNEXTLINE(misc-no-recursion): nesting is limited
static cw_status plan_scope(planner *p, cw_node first, cw_node end) {
    cw_history history = {0};
    cw_status status = cw_history_init(&history);
    for (cw_node id = first; status == CW_OK && id < end; id = (cw_node)p->plan->node_count + 1) {
        const cw_node parent = cw_program_node(p->program, id)->parent;
        const bool begins_body =
            parent >= first && cw_program_node(p->program, parent)->type->conditional;
        status = begins_body ? plan_scope(p, id, cw_program_body_end(p->program, id))
                             : plan_node(p, &history, id);
    }
    cw_history_free(&history);
    return status;
}

static cw_status plan_nodes(planner *p) {
    const size_t count = p->program->nodes.count;
    p->plan->ends = calloc(count + 1, sizeof *p->plan->ends);
    if (!p->plan->ends)
        return cw_fail_memory();
    CW_TRY(cw_access_table_init(&p->table, p->program));
    CW_TRY(cw_access_table_use_proxies(&p->table, 4));
    CW_TRY(cw_reducer_init(&p->reducer, count));
    return plan_scope(p, 1, (cw_node)count + 1);
}

cw_status cw_plan_make(const cw_program *program, cw_plan *out) {
    *out = (cw_plan){0};
    planner p = {.program = program, .plan = out};
    const cw_status status = plan_nodes(&p);
    cw_access_table_free(&p.table);
    cw_reducer_free(&p.reducer);
    cw_vec_free(&p.candidates);
    if (status != CW_OK)
        cw_plan_free(out);
    return status;
}

cw_status cw_plan_make_without_joins(const cw_program *program, cw_plan *out) {
    return cw_plan_make(program, out);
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
    const size_t room = from ? *count : SIZE_MAX;
    *count = plan->sources.count;
    if (room < *count)
        return cw_fail(CW_E_INVALID, "the graph has %zu edges, and *count gives room for %zu",
                       *count, room);
    for (cw_node node = 1; from && node <= plan->node_count; node++) {
        for (size_t i = 0; i < cw_plan_source_count(plan, node); i++) {
            *from++ = cw_plan_source(plan, node, i);
            *to++ = node;
        }
    }
    return CW_OK;
}

cw_status cw_graph_get_edges(const cw_graph *graph, cw_node *from, cw_node *to, size_t *count) {
    CW_ENTER();
    CW_REQUIRE(graph);
    CW_REQUIRE(count);
    if (!from != !to)
        return cw_fail(CW_E_INVALID, "give both `from` and `to`, or neither");
    CW_LOCK_CODE(graph->program.context);
    CW_LOCK(&graph->lock);
    cw_plan plan;
    CW_TRY(cw_plan_make(&graph->program, &plan));
    const cw_status status = list_edges(&plan, from, to, count);
    cw_plan_free(&plan);
    return status;
}
