#include "lower/lower.h"

#include <string.h>

/* The pipeline. */

static cw_status init_nodes(cw_lowering *l, const cw_lowering *previous) {
    l->nodes = calloc(l->program->nodes.count + 1, sizeof *l->nodes);
    l->groups = l->fusion ? calloc(l->fusion->groups.count, sizeof *l->groups) : NULL;
    if (!l->nodes || (l->fusion && !l->groups))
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
        l->uses_pdl |= may_use_pdl && cw_step_group(step) && cw_step_group(step)->code.waits;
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
    out->timestamps = options->timestamps;
    out->fusion = options->fusion && options->fusion->groups.count ? options->fusion : NULL;
    CW_TRY(init_nodes(out, options->previous));
    CW_TRY(cw_containment_init(out));
    CW_TRY(cw_link_steps(out, plan));

    CW_TRY(cw_choose_transfers(out, &out->list));
    CW_TRY(cw_hoist_constants(out, &out->list));
    CW_TRY(cw_add_containment_args(out, &out->list));
    CW_TRY(cw_fence_conditionals(out));
    if (instrumentation && instrumentation->in_order)
        CW_TRY(cw_run_in_order(&out->list));
    CW_TRY(cw_pad_loops(out));
    if (instrumentation)
        CW_TRY(cw_instrument_steps(out, instrumentation));
    CW_TRY(cw_add_fault_collector(out));
    if (out->timestamps)
        CW_TRY(cw_add_launch_timestamps(out));
    cw_vec_free(&out->list.old.steps);
    cw_vec_free(&out->list.old.sources);

    index_steps(out, !instrumentation && !program->in_order);
    return cw_add_pdl_edges(out);
}

void cw_lowering_free(cw_lowering *lowering) {
    cw_steps_free(&lowering->list);
    cw_steps_free(&lowering->update);
    cw_vec_free(&lowering->accesses);
    cw_steps_free(&lowering->of_member);
    cw_containment_free(&lowering->containment);
    free(lowering->groups);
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
        if (step->kind == CW_STEP_REGIONS && step->as.value.size > step->as.value.room)
            return false;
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
    CW_TRY(cw_add_containment_args(l, list));
    *fits = pair_steps(l, id);
    return CW_OK;
}

cw_status cw_lower_again(cw_lowering *lowering, cw_node id, bool rebound, bool *fits) {
    lowering->nodes[id].rebound |= rebound;
    if (cw_lowering_group_of(lowering, id)) {
        *fits = true;
        cw_steps_clear(&lowering->update);
        return cw_program_node(lowering->program, id)->type == &cw_constant_node &&
                       !cw_lowering_passed_number(lowering, id)
                   ? cw_lower_passed_constant(lowering, id, &lowering->update)
                   : CW_OK;
    }
    CW_TRY(lower_update(lowering, id, fits));
    if (!lowering->uses_pdl || !*fits)
        return CW_OK;
    for (cw_step_id at = 1; at <= cw_steps_count(&lowering->update); at++)
        if (cw_steps_at(&lowering->update, at)->replaces)
            return cw_check_pdl_edges(lowering, cw_steps_at(&lowering->update, at), fits);
    return CW_OK;
}

const cw_node_list *cw_lowering_note_new_memory(cw_lowering *lowering) {
    if (lowering->containment.limits.stored.program)
        cw_limits_forget(&lowering->containment.limits);
    return &lowering->containment.followers;
}

bool cw_lowering_suits_fusion(const cw_lowering *lowering) {
    for (size_t i = 0; lowering->fusion && i < lowering->fusion->groups.count; i++)
        if (lowering->groups[i].held != cw_group_holds(lowering->fusion->groups.items[i]))
            return false;
    return true;
}

cw_status cw_lower_group_again(cw_lowering *lowering, const cw_group *group, bool *fits) {
    cw_steps_clear(&lowering->update);
    lowering->locator.known_count = 0;
    CW_TRY(cw_lower_fused(lowering, group, 0, &lowering->update));
    cw_step *step = cw_steps_at(&lowering->update, 1);
    step->replaces = lowering->nodes[group->node].first;
    *fits = true;
    return lowering->uses_pdl ? cw_check_pdl_edges(lowering, step, fits) : CW_OK;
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
