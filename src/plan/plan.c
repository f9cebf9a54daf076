#include "plan/plan.h"

#include "base/entry.h"
#include "graph/graph.h"
#include "graph/recognize.h"
#include "plan/access_table.h"
#include "plan/history.h"
#include "plan/reduce.h"

#include <string.h>

/* Each is a node or a group, or 0 until it is first needed. */
typedef struct subgraph_groups {
    cw_node inside; /* the subgraph's own nodes */
    cw_node after;  /* the nodes that its `.after` names */
} subgraph_groups;

typedef struct planner {
    const cw_program *program;
    cw_plan *plan;
    cw_access_table table;
    cw_reducer reducer;
    cw_groups *groups;
    subgraph_groups *subgraphs; /* by id; NULL if there are none */
    cw_node_list candidates;
} planner;

/* Makes a long list of candidates into a group, and remembers it in `*memo`. */
static cw_status remember_group(planner *p, size_t first, cw_node *memo) {
    if (p->candidates.count - first < p->groups->long_list)
        return CW_OK;
    CW_TRY(cw_groups_make(p->groups, &p->candidates, first));
    *memo = p->candidates.items[first];
    return CW_OK;
}

/* To follow a subgraph is to follow its nodes. */
static cw_status follow_subgraph(planner *p, cw_node subgraph) {
    cw_node *group = &p->subgraphs[subgraph].inside;
    if (*group)
        return cw_vec_push(&p->candidates, *group);
    const size_t first = p->candidates.count;
    const cw_node end = cw_program_skip(p->program, subgraph);
    for (cw_node id = subgraph; id < end; id = cw_program_next_in_scope(p->program, id))
        if (!cw_node_is_inlined(cw_program_node(p->program, id)))
            CW_TRY(cw_vec_push(&p->candidates, id));
    return remember_group(p, first, group);
}

static cw_status follow_after(planner *p, const cw_graph_node *node) {
    for (size_t i = 0; i < node->after_count; i++) {
        if (cw_node_is_inlined(cw_program_node(p->program, node->after[i])))
            CW_TRY(follow_subgraph(p, node->after[i]));
        else
            CW_TRY(cw_vec_push(&p->candidates, node->after[i]));
    }
    return CW_OK;
}

/* A node follows the `.after` of the subgraphs that it is in. It does so already if it follows
 * another node of the same subgraph. */
static cw_status follow_for_subgraphs(planner *p, const cw_graph_node *node) {
    cw_node latest = 0;
    for (size_t i = 0; node->parent && i < p->candidates.count; i++) {
        const cw_node candidate = cw_latest_node(p->groups, p->candidates.items[i]);
        latest = candidate > latest ? candidate : latest;
    }
    for (cw_node id = node->parent; id > latest; id = node->parent) {
        node = cw_program_node(p->program, id);
        if (!cw_node_is_inlined(node))
            break;
        cw_node *group = &p->subgraphs[id].after;
        const size_t first = p->candidates.count;
        if (*group)
            CW_TRY(cw_vec_push(&p->candidates, *group));
        else
            CW_TRY(follow_after(p, node));
        CW_TRY(remember_group(p, first, group));
    }
    return CW_OK;
}

static cw_status plan_node(planner *p, cw_history *history, cw_node id) {
    enum { MANY_CANDIDATES = 32 };
    const cw_graph_node *node = cw_program_node(p->program, id);
    p->candidates.count = 0;
    if (cw_node_is_inlined(node))
        return cw_reducer_add(&p->reducer, &p->candidates);

    CW_TRY(cw_access_table_list(&p->table, id));
    CW_TRY(follow_after(p, node));
    CW_TRY(cw_groups_collapse(p->groups, &p->candidates, 0, p->groups->long_list));
    CW_TRY(cw_history_conflicts(history, &p->table.entries, &p->candidates));
    CW_TRY(follow_for_subgraphs(p, node));
    CW_TRY(cw_groups_collapse(p->groups, &p->candidates, 0, MANY_CANDIDATES));
    CW_TRY(cw_reducer_add(&p->reducer, &p->candidates));

    const size_t sources = cw_plan_source_count(p->plan, id);
    const cw_node source =
        sources ? cw_latest_node(p->groups, cw_plan_source(p->plan, id, sources - 1)) : 0;
    return cw_history_record(history, id, source);
}

/* The whole graph and each body have a history of their own, so no edge leaves a body. */
// NOLINTNEXTLINE(misc-no-recursion): nesting is limited
static cw_status plan_scope(planner *p, cw_node first, cw_node end) {
    cw_history history = {0};
    cw_status status = cw_history_init(&history, p->groups);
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
    const bool has_subgraphs = cw_program_may_have(p->program, CW_NODE_SUBGRAPH);
    p->plan->ends = calloc(count + 1, sizeof *p->plan->ends);
    p->subgraphs = has_subgraphs ? calloc(count + 1, sizeof *p->subgraphs) : NULL;
    if (!p->plan->ends || (has_subgraphs && !p->subgraphs))
        return cw_fail_memory();
    CW_TRY(cw_access_table_init(&p->table, p->program));
    CW_TRY(cw_access_table_use_proxies(&p->table, 4));
    CW_TRY(cw_reducer_init(&p->reducer));
    return plan_scope(p, 1, (cw_node)count + 1);
}

/* Adds all the nodes to an empty plan, whose joins then have the ids of their groups. */
static cw_status plan_once(const cw_program *program, cw_groups *groups, cw_plan *plan) {
    planner p = {.program = program,
                 .plan = plan,
                 .table.is_for_edges = true,
                 .groups = groups,
                 .reducer = {.groups = groups, .plan = plan}};
    const cw_status status = plan_nodes(&p);
    cw_access_table_free(&p.table);
    cw_reducer_free(&p.reducer);
    cw_vec_free(&p.candidates);
    free(p.subgraphs);
    return status;
}

static int compare_ids(const void *a, const void *b) {
    return cw_compare(*(const cw_node *)a, *(const cw_node *)b);
}

/* Adds the joins that have followers to the plan, with ids that leave no gaps. `new_ids` has an
 * item for each node and group, all 0 at first. */
static cw_status append_joins(const cw_groups *groups, cw_plan *plan, cw_node *new_ids) {
    const cw_node first = (cw_node)groups->node_count + 1;
    const cw_node end = first + (cw_node)groups->list.count;
    for (size_t i = 0; i < plan->sources.count; i++)
        new_ids[plan->sources.items[i]] = plan->sources.items[i];
    for (cw_node id = end; id-- > first;) {
        const cw_plan_group *group = cw_plan_group_of(groups, id);
        for (size_t i = 0; new_ids[id] && i < group->count; i++)
            new_ids[group->members[i]] = group->members[i];
    }
    for (cw_node id = first; id < end; id++) {
        if (!new_ids[id])
            continue;
        const cw_plan_group *join = cw_plan_group_of(groups, id);
        new_ids[id] = first + (cw_node)plan->join_count++;
        CW_TRY(cw_vec_append(&plan->sources, join->members, join->count));
        plan->ends[new_ids[id]] = plan->sources.count;
    }
    for (size_t i = 0; i < plan->sources.count; i++)
        plan->sources.items[i] = new_ids[plan->sources.items[i]];
    for (cw_node id = 1; id < first + plan->join_count; id++)
        if (cw_plan_source_count(plan, id) > 1)
            qsort(plan->sources.items + plan->ends[id - 1], cw_plan_source_count(plan, id),
                  sizeof(cw_node), compare_ids);
    return CW_OK;
}

/* A group becomes a join only after a few nodes have followed its members directly. Planning again
 * with the same groups makes those nodes follow the join too. */
static cw_status plan_with_joins(const cw_program *program, cw_groups *groups, cw_plan *plan) {
    cw_plan_free(plan);
    for (size_t i = 0; i < groups->list.count; i++)
        groups->list.items[i].expansions = 0;
    CW_TRY(plan_once(program, groups, plan));

    const size_t count = plan->node_count + groups->list.count + 1;
    size_t *ends = realloc(plan->ends, count * sizeof *ends);
    if (!ends)
        return cw_fail_memory();
    plan->ends = ends;
    cw_node *new_ids = calloc(count, sizeof *new_ids);
    const cw_status status = new_ids ? append_joins(groups, plan, new_ids) : cw_fail_memory();
    free(new_ids);
    return status;
}

static cw_status plan_recognized(const cw_program *program, bool may_join, cw_plan *out) {
    const size_t count = program->nodes.count;
    cw_groups groups = {.node_count = count,
                        .long_list = count > CW_SMALL_GRAPH ? CW_LONG_LIST : SIZE_MAX,
                        .may_join = may_join};
    cw_status status = plan_once(program, &groups, out);
    if (status == CW_OK && groups.has_joins)
        status = plan_with_joins(program, &groups, out);
    cw_groups_free(&groups);
    if (status != CW_OK)
        cw_plan_free(out);
    return status;
}

/* Each node follows the one before it in its body, or outside any. */
// NOLINTNEXTLINE(misc-no-recursion): nesting is limited
static void plan_line(const cw_program *program, cw_node first, cw_node end, cw_plan *plan) {
    cw_node previous = 0;
    for (cw_node id = first; id < end; id = cw_program_next_in_scope(program, id)) {
        const cw_graph_node *node = cw_program_node(program, id);
        if (!cw_node_is_inlined(node)) {
            if (previous)
                cw_vec_put(&plan->sources, previous);
            previous = id;
        }
        plan->ends[id] = plan->sources.count;
        for (cw_node body = id + 1; node->type->conditional && body < cw_program_skip(program, id);
             body = cw_program_body_end(program, body))
            plan_line(program, body, cw_program_body_end(program, body), plan);
    }
}

static cw_status plan_in_order(const cw_program *program, cw_plan *out) {
    out->node_count = program->nodes.count;
    out->ends = calloc(out->node_count + 1, sizeof *out->ends);
    if (!out->ends || cw_vec_reserve(&out->sources, out->node_count) != CW_OK) {
        cw_plan_free(out);
        return cw_fail_memory();
    }
    plan_line(program, 1, (cw_node)out->node_count + 1, out);
    return CW_OK;
}

static cw_status make_plan(const cw_program *program, bool may_join, cw_plan *out) {
    *out = (cw_plan){0};
    if (program->in_order)
        return plan_in_order(program, out);
    if (program->recognition)
        return plan_recognized(program, may_join, out);
    cw_recognized_program now;
    cw_status status = cw_recognize_now(program, &now);
    if (status == CW_OK)
        status = plan_recognized(&now.program, may_join, out);
    cw_recognition_free(&now.recognition);
    return status;
}

cw_status cw_plan_make(const cw_program *program, cw_plan *out) {
    return make_plan(program, true, out);
}

cw_status cw_plan_make_without_joins(const cw_program *program, cw_plan *out) {
    return make_plan(program, false, out);
}

void cw_plan_free(cw_plan *plan) {
    free(plan->ends);
    free(plan->sources.items);
    *plan = (cw_plan){0};
}

bool cw_plan_equal(const cw_plan *a, const cw_plan *b) {
    return a->node_count == b->node_count && a->join_count == b->join_count &&
           memcmp(a->ends, b->ends, (a->node_count + a->join_count + 1) * sizeof *a->ends) == 0 &&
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
    CW_TRY(cw_plan_make_without_joins(&graph->program, &plan));
    const cw_status status = list_edges(&plan, from, to, count);
    cw_plan_free(&plan);
    return status;
}
