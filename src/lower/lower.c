#include "lower/lower.h"

#include <string.h>

/* Chaining the nodes' steps together by the plan's edges. */

typedef struct linker {
    cw_lowering *lowering;
    const cw_plan *plan;
    cw_step_id *last; /* by the id of a node or a join: the step that its followers follow, or 0 */
    cw_node_list stack; /* of nodes and joins whose own joins are being added */
} linker;

static cw_status follow_sources(const linker *k, cw_node id) {
    cw_step_list *list = &k->lowering->list;
    cw_steps_drop_pending(list);
    for (size_t i = 0; i < cw_plan_source_count(k->plan, id); i++)
        CW_TRY(cw_steps_follow(list, k->last[cw_plan_source(k->plan, id, i)]));
    return CW_OK;
}

/* A join among the sources of `id` that has no step yet, or 0. Joins have the highest ids. */
static cw_node find_missing_join(const linker *k, cw_node id) {
    for (size_t i = cw_plan_source_count(k->plan, id); i-- > 0;) {
        const cw_node source = cw_plan_source(k->plan, id, i);
        if (source <= k->plan->node_count)
            break;
        if (!k->last[source])
            return source;
    }
    return 0;
}

/* Each join becomes an empty step, just ahead of its first follower. */
static cw_status add_joins(linker *k, cw_node id, uint32_t scope) {
    cw_step_list *list = &k->lowering->list;
    for (cw_node missing; (missing = find_missing_join(k, id)) || k->stack.count;) {
        if (missing) {
            CW_TRY(cw_vec_push(&k->stack, id));
            id = missing;
            continue;
        }
        CW_TRY(follow_sources(k, id));
        CW_TRY(cw_steps_add(list, &(cw_step){.enabled = true, .added = true, .scope = scope}));
        k->last[id] = cw_steps_chain_end(list);
        id = k->stack.items[--k->stack.count];
    }
    return CW_OK;
}

static cw_status add_node(linker *k, cw_node id, uint32_t scope) {
    cw_lowering *l = k->lowering;
    CW_TRY(add_joins(k, id, scope));
    CW_TRY(follow_sources(k, id));
    l->nodes[id].runs = cw_node_can_run(l->program, cw_program_node(l->program, id));
    CW_TRY(cw_lower_node(&l->locator, id, l->nodes[id].runs, scope, &l->list));
    k->last[id] = cw_steps_chain_end(&l->list);
    return CW_OK;
}

static cw_status add_scope(linker *k, cw_step_scope scope, cw_node first, cw_node end);

// NOLINTNEXTLINE(misc-no-recursion): nesting is limited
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

// NOLINTNEXTLINE(misc-no-recursion)
static cw_status add_scope(linker *k, cw_step_scope scope, cw_node first, cw_node end) {
    cw_lowering *l = k->lowering;
    const uint32_t index = (uint32_t)l->list.scopes.count;
    CW_TRY(cw_vec_push(&l->list.scopes, scope));
    for (cw_node id = first; id < end; id = cw_program_next_in_scope(l->program, id)) {
        const cw_graph_node *node = cw_program_node(l->program, id);
        const cw_status status = add_node(k, id, index);
        if (status != CW_OK)
            return cw_node_prefix_error(status, l->program, node, id);
        if (node->type->conditional)
            CW_TRY(add_bodies(k, id));
    }
    if (!scope.is_loop)
        return CW_OK;
    CW_TRY(cw_steps_follow_leaves(&l->list, index));
    return cw_lower_loop_end(&l->locator, scope.conditional, index, &l->list);
}

static cw_status link_nodes(cw_lowering *l, const cw_plan *plan) {
    CW_TRY(cw_vec_reserve(&l->list.now.steps, plan->node_count + plan->join_count));
    CW_TRY(cw_vec_reserve(&l->list.now.sources, plan->sources.count + 1));
    linker k = {.lowering = l,
                .plan = plan,
                .last = calloc(plan->node_count + plan->join_count + 1, sizeof *k.last)};
    const cw_status status =
        k.last ? add_scope(&k, (cw_step_scope){0}, 1, (cw_node)plan->node_count + 1)
               : cw_fail_memory();
    free(k.last);
    cw_vec_free(&k.stack);
    return status;
}

/* The pipeline. */

static cw_status init_nodes(cw_lowering *l, const cw_lowering *previous) {
    l->nodes = calloc(l->program->nodes.count + 1, sizeof *l->nodes);
    if (!l->nodes)
        return cw_fail_memory();
    for (size_t id = 1; previous && id <= l->program->nodes.count; id++) {
        cw_node_history *history = &l->nodes[id].history;
        *history = previous->nodes[id].history;
        if (history->transfer == CW_TRANSFER_BY_DRIVER)
            history->transfer = CW_TRANSFER_UNDECIDED;
    }
    return CW_OK;
}

/* Links each node to its own steps in the CUgraph, and looks for kernels that can use PDL. */
static void index_steps(cw_lowering *l, bool may_use_pdl) {
    for (cw_step_id id = cw_steps_count(&l->list); id > 0; id--) {
        cw_step *step = cw_steps_at(&l->list, id);
        if (!cw_step_is_in_graph(step) || step->added)
            continue;
        step->next = l->nodes[step->node].first;
        l->nodes[step->node].first = id;
        if (!may_use_pdl || step->kind != CW_STEP_KERNEL || !step->as.kernel.function)
            continue;
        l->has_programmatic |= cw_program_node(l->program, step->node)->as.kernel.programmatic;
        l->uses_pdl |= l->has_programmatic || step->as.kernel.function->waits;
    }
}

cw_status cw_lower(const cw_program *program, const cw_plan *plan, const cw_lower_options *options,
                   cw_lowering *out) {
    const cw_instrumentation *instrumentation = options->instrumentation;
    out->program = out->locator.program = program;
    out->device = options->device;
    out->is_captured = options->is_captured;
    CW_TRY(init_nodes(out, options->previous));
    CW_TRY(link_nodes(out, plan));

    CW_TRY(cw_choose_transfers(out, &out->list));
    CW_TRY(cw_hoist_constants(out, &out->list));
    CW_TRY(cw_fence_conditionals(out));
    if (instrumentation && instrumentation->in_order)
        CW_TRY(cw_run_in_order(&out->list));
    CW_TRY(cw_pad_loops(out));
    if (instrumentation)
        CW_TRY(cw_instrument_steps(out, instrumentation));
    cw_vec_free(&out->list.old.steps);
    cw_vec_free(&out->list.old.sources);

    index_steps(out, !instrumentation && !program->in_order);
    return cw_add_pdl_edges(out);
}

void cw_lowering_free(cw_lowering *lowering) {
    cw_steps_free(&lowering->list);
    cw_steps_free(&lowering->update);
    cw_vec_free(&lowering->accesses);
    free(lowering->nodes);
}

/* Updates. */

static bool is_2d(const cw_step *step) {
    return step->as.transfer.rect.height > 1;
}

static bool same_address(cw_address a, cw_address b) {
    return a.offset == b.offset && a.base == b.base;
}

/* The driver refuses to update a 2D copy, even to the parameters that it has. */
static bool can_update_copy(const cw_step *built, cw_step *step, bool rebound) {
    const cw_transfer_step *old = &built->as.transfer;
    const cw_transfer_step *now = &step->as.transfer;
    if (old->from.memory_kind != now->from.memory_kind)
        return false;
    if (!is_2d(step))
        return true;
    step->unchanged = true;
    return !rebound && same_address(old->to, now->to) && same_address(old->from, now->from) &&
           memcmp(&old->rect, &now->rect, sizeof now->rect) == 0;
}

/* A node's kernel and its launch attributes never change, and host steps take any values. */
static bool can_update(const cw_step *built, cw_step *step, bool rebound) {
    if (built->kind != step->kind)
        return false;
    if (step->kind != CW_STEP_COPY && step->kind != CW_STEP_MEMSET)
        return true;
    return built->as.transfer.to.memory_kind == step->as.transfer.to.memory_kind &&
           is_2d(built) == is_2d(step) &&
           (step->kind == CW_STEP_MEMSET || can_update_copy(built, step, rebound));
}

static bool pair_steps(cw_lowering *l, cw_node id) {
    cw_step_id built = l->nodes[id].first;
    for (cw_step_id at = 1; at <= cw_steps_count(&l->update); at++) {
        cw_step *step = cw_steps_at(&l->update, at);
        if (!cw_step_is_in_graph(step))
            continue;
        if (!built || !can_update(cw_steps_at(&l->list, built), step, l->nodes[id].rebound))
            return false;
        step->replaces = built;
        built = cw_steps_at(&l->list, built)->next;
    }
    return !built;
}

/* The update of a node that is off or idle disables the steps that it has, whatever they are. */
static cw_status disable_steps(cw_lowering *l, cw_node id, bool *fits) {
    cw_steps_clear(&l->update);
    *fits = true;
    for (cw_step_id at = l->nodes[id].first; at; at = cw_steps_at(&l->list, at)->next) {
        const cw_step *built = cw_steps_at(&l->list, at);
        *fits &= built->kind != CW_STEP_MEMSET && !(built->must_run && l->nodes[id].runs);
        CW_TRY(
            cw_steps_add(&l->update, &(cw_step){.kind = built->kind, .node = id, .replaces = at}));
    }
    return CW_OK;
}

static cw_status lower_update(cw_lowering *l, cw_node id, bool *fits) {
    const cw_graph_node *node = cw_program_node(l->program, id);
    cw_step_list *list = &l->update;
    l->nodes[id].runs = cw_node_can_run(l->program, node);
    if (!l->nodes[id].runs && !node->type->conditional)
        return disable_steps(l, id, fits);

    cw_steps_clear(list);
    l->locator.known_count = 0;
    CW_TRY(cw_lower_node(&l->locator, id, l->nodes[id].runs, 0, list));
    if (cw_steps_count(list) && cw_steps_at(list, 1)->idle)
        return disable_steps(l, id, fits);
    if (node->type == &cw_while_node)
        CW_TRY(cw_lower_loop_end(&l->locator, id, 0, list));
    if (l->nodes[id].hoisted) /* the most frequent update, so it is spared the rewrite */
        cw_steps_at(list, 1)->kind = CW_STEP_HOISTED;
    else if (node->type == &cw_constant_node)
        CW_TRY(cw_hoist_constants(l, list));
    else
        CW_TRY(cw_choose_transfers(l, list));
    *fits = pair_steps(l, id);
    return CW_OK;
}

cw_status cw_lower_again(cw_lowering *lowering, cw_node id, bool rebound, bool *fits) {
    lowering->nodes[id].rebound |= rebound;
    CW_TRY(lower_update(lowering, id, fits));
    if (!lowering->uses_pdl || !*fits)
        return CW_OK;
    for (cw_step_id at = 1; at <= cw_steps_count(&lowering->update); at++)
        if (cw_steps_at(&lowering->update, at)->replaces)
            return cw_check_pdl_edges(lowering, cw_steps_at(&lowering->update, at), fits);
    return CW_OK;
}

/* A kernel takes any update, so it is worth trying in place of a memset or a 2D copy. */
void cw_lowering_note_failed_update(cw_lowering *lowering, cw_node id) {
    const cw_graph_node *node = cw_program_node(lowering->program, id);
    if (!cw_node_is_copy_or_fill(node))
        return;
    const cw_step *built = cw_steps_at(&lowering->list, lowering->nodes[id].first);
    const bool is_2d_now =
        lowering->nodes[id].runs && cw_write_node_rect(lowering->program, node).height > 1;
    if (built->kind == CW_STEP_MEMSET ||
        (built->kind == CW_STEP_COPY && (is_2d(built) || is_2d_now)))
        lowering->nodes[id].history.transfer = CW_TRANSFER_BY_KERNEL;
}
