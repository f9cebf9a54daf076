/* Chaining the steps of nodes and fused kernels together, by the plan's edges.
 *
 * A fused group counts as one vertex of the plan, which has the id of its `node` and the sources of
 * all its nodes. Steps are added in the order of their ids, except that sources go first. */
#include "lower/passes.h"

typedef enum progress { UNSEEN, OPEN, DONE } progress;

/* A vertex whose sources are being gone through. */
typedef struct frame {
    cw_node id;
    size_t part; /* which of its nodes */
    size_t edge;
} frame;

typedef struct linker {
    cw_lowering *lowering;
    const cw_plan *plan;

    /* By the id of a node or a join. */
    cw_step_id *last; /* the step that its followers follow, or 0 */
    uint8_t *progress;

    CW_VEC(frame) stack;
} linker;

/* ---- Vertices ---- */

static const cw_group *group_at(const linker *k, cw_node id) {
    const cw_lowering *l = k->lowering;
    return id <= k->plan->node_count && l->fusion && l->fusion->group_of[id]
               ? cw_lowering_group_of(l, id)
               : NULL;
}

static cw_node vertex_of(const linker *k, cw_node id) {
    const cw_group *group = group_at(k, id);
    return group ? group->node : id;
}

/* One of the nodes of a vertex, or 0 past the last. */
static cw_node part_of(const linker *k, cw_node id, size_t part) {
    const cw_group *group = group_at(k, id);
    if (!group)
        return part ? 0 : id;
    if (part < group->constants.count)
        return group->constants.items[part];
    part -= group->constants.count;
    if (group->code.loops)
        return part ? 0 : id;
    return part < group->members.count ? group->members.items[part]->node->id : 0;
}

/* The next vertex that the frame's follows, or 0. It may come several times. */
static cw_node next_source(const linker *k, frame *at) {
    for (cw_node id; (id = part_of(k, at->id, at->part)); at->part++, at->edge = 0) {
        while (at->edge < cw_plan_source_count(k->plan, id)) {
            const cw_node source = vertex_of(k, cw_plan_source(k->plan, id, at->edge++));
            if (source != at->id)
                return source;
        }
    }
    return 0;
}

typedef cw_status visitor(linker *k, cw_node id, uint32_t scope);

/* Visits a vertex, after all that it follows. It stops at a cycle, and leaves that on the stack. */
// NOLINTNEXTLINE(misc-no-recursion): nesting is limited
static cw_status walk(linker *k, cw_node first, uint32_t scope, visitor *visit) {
    const size_t depth = k->stack.count;
    for (cw_node next = k->progress[first] ? 0 : first; next || k->stack.count > depth;) {
        if (next && k->progress[next] == OPEN)
            return CW_OK;
        if (next && k->progress[next] == UNSEEN) {
            CW_TRY(cw_vec_push(&k->stack, (frame){.id = next}));
            k->progress[next] = OPEN;
        }
        next = next_source(k, &k->stack.items[k->stack.count - 1]);
        if (next)
            continue;
        const cw_node id = k->stack.items[--k->stack.count].id;
        k->progress[id] = DONE;
        if (visit)
            CW_TRY(visit(k, id, scope));
    }
    return CW_OK;
}

/* ---- Which groups are fused ---- */

/* With other inputs, a step may have to run between two nodes of a group. That shows as a cycle. */
static cw_status choose_groups(linker *k) {
    cw_lowering *l = k->lowering;
    for (size_t i = 0; i < l->fusion->groups.count; i++) {
        const cw_group *group = l->fusion->groups.items[i];
        l->groups[i] =
            (cw_lowered_group){group->version, cw_group_holds(group), cw_group_holds(group)};
    }
    for (size_t i = 0; i < l->fusion->groups.count;) {
        CW_TRY(walk(k, l->fusion->groups.items[i]->node, 0, NULL));
        i += !k->stack.count;
        for (const cw_group *found = NULL; k->stack.count;) {
            const cw_node id = k->stack.items[--k->stack.count].id;
            k->progress[id] = UNSEEN;
            if (!found && (found = group_at(k, id)))
                l->groups[found->index].is_fused = false;
        }
    }
    memset(k->progress, UNSEEN, k->plan->node_count + k->plan->join_count + 1);
    return CW_OK;
}

/* ---- Adding the steps ---- */

static int compare_steps(const void *a, const void *b) {
    return cw_compare(*(const cw_step_id *)a, *(const cw_step_id *)b);
}

static cw_status follow_sources(const linker *k, cw_node id) {
    cw_step_list *list = &k->lowering->list;
    cw_steps_drop_pending(list);
    frame at = {.id = id};
    for (cw_node source; (source = next_source(k, &at));)
        CW_TRY(cw_steps_follow(list, k->last[source]));
    if (!k->lowering->fusion || cw_steps_pending_count(list) < 2)
        return CW_OK;
    cw_step_id *sources = list->now.sources.items + list->pending;
    qsort(sources, cw_steps_pending_count(list), sizeof *sources, compare_steps);
    size_t kept = 1;
    for (size_t i = 1; i < cw_steps_pending_count(list); i++)
        if (sources[i] != sources[kept - 1])
            sources[kept++] = sources[i];
    list->now.sources.count = list->pending + kept;
    return CW_OK;
}

static cw_status add_group(linker *k, const cw_group *group, uint32_t scope) {
    cw_lowering *l = k->lowering;
    for (size_t i = 0; i < group->constants.count; i++)
        CW_TRY(cw_lower_passed_constant(l, group->constants.items[i], &l->list));
    return cw_lower_fused(l, group, scope, &l->list);
}

// NOLINTBEGIN(misc-no-recursion): nesting is limited
static cw_status add_scope(linker *k, cw_step_scope scope, cw_node first, cw_node end);

static cw_status add_bodies(linker *k, cw_node id) {
    const cw_program *program = k->lowering->program;
    const cw_node end = cw_program_skip(program, id);
    if (cw_program_node(program, id)->type == &cw_while_node)
        return add_scope(k, (cw_step_scope){.conditional = id, .is_loop = true}, id + 1, end);
    for (cw_node first = id + 1, next; first < end; first = next) {
        next = cw_program_body_end(program, first);
        const cw_step_scope body = {.conditional = id,
                                    .body = cw_program_node(program, first)->body};
        CW_TRY(add_scope(k, body, first, next));
    }
    return CW_OK;
}

/* A join becomes an empty step. */
static cw_status add_vertex(linker *k, cw_node id, uint32_t scope) {
    cw_lowering *l = k->lowering;
    const cw_group *group = group_at(k, id);
    const cw_graph_node *node =
        id <= k->plan->node_count && !group ? cw_program_node(l->program, id) : NULL;
    CW_TRY(follow_sources(k, id));
    if (group) {
        CW_TRY(add_group(k, group, scope));
    } else if (node) {
        l->nodes[id].runs = cw_node_can_run(l->program, node);
        CW_TRY(
            cw_node_prefix_error(cw_lower_node(&l->locator, id, l->nodes[id].runs, scope, &l->list),
                                 l->program, node, id));
    } else {
        CW_TRY(cw_steps_add(&l->list, &(cw_step){.enabled = true, .added = true, .scope = scope}));
    }
    k->last[id] = cw_steps_chain_end(&l->list);
    return node && node->type->conditional ? add_bodies(k, id) : CW_OK;
}

static cw_status add_scope(linker *k, cw_step_scope scope, cw_node first, cw_node end) {
    cw_lowering *l = k->lowering;
    const uint32_t index = (uint32_t)l->list.scopes.count;
    CW_TRY(cw_vec_push(&l->list.scopes, scope));
    for (cw_node id = first; id < end; id = cw_program_next_in_scope(l->program, id))
        if (vertex_of(k, id) == id)
            CW_TRY(walk(k, id, index, add_vertex));
    if (!scope.is_loop)
        return CW_OK;
    CW_TRY(cw_steps_follow_leaves(&l->list, index));
    return cw_lower_loop_end(&l->locator, scope.conditional, index, &l->list);
}
// NOLINTEND(misc-no-recursion)

static cw_status link_all(linker *k) {
    cw_lowering *l = k->lowering;
    CW_TRY(cw_vec_reserve(&l->list.now.steps, k->plan->node_count + k->plan->join_count));
    CW_TRY(cw_vec_reserve(&l->list.now.sources, k->plan->sources.count + 1));
    if (l->fusion)
        CW_TRY(choose_groups(k));
    return add_scope(k, (cw_step_scope){0}, 1, (cw_node)k->plan->node_count + 1);
}

cw_status cw_link_steps(cw_lowering *lowering, const cw_plan *plan) {
    const size_t count = plan->node_count + plan->join_count + 1;
    linker k = {.lowering = lowering, .plan = plan, .last = calloc(count, sizeof *k.last + 1)};
    if (!k.last)
        return cw_fail_memory();
    k.progress = (uint8_t *)(k.last + count);
    const cw_status status = link_all(&k);
    free(k.last);
    cw_vec_free(&k.stack);
    return status;
}
