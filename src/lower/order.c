/* Passes that order steps more strictly than the plan does. Fencing conditionals and padding
 * loops work around faults of the driver: see "Driver workarounds" in docs/architecture.md. */
#include "lower/passes.h"

/* The driver's faults need a loop, or a conditional inside a body. */
bool cw_conditional_is_fenced(const cw_program *program, cw_node conditional) {
    const cw_graph_node *node = cw_program_node(program, conditional);
    if (node->in_body || node->type == &cw_while_node)
        return true;
    for (cw_node id = conditional + 1; id < cw_program_skip(program, conditional); id++)
        if (cw_program_node(program, id)->type->conditional)
            return true;
    return false;
}

/* A scope's mark is its latest fenced conditional. */
static cw_status fence(void *state, cw_step_list *list, const cw_step *step) {
    const cw_program *program = ((const cw_lowering *)state)->program;
    if (!cw_step_is_in_graph(step))
        return cw_steps_add(list, step);
    cw_step_id *latest = &list->scopes.items[step->scope].mark;
    if (cw_step_is_builtin(step, CW_BUILTIN_SET_CONDITION) &&
        cw_conditional_is_fenced(program, step->node)) {
        CW_TRY(cw_steps_follow_leaves(list, step->scope));
        return cw_steps_add(list, step);
    }

    /* An edge from before that conditional is now implied. */
    cw_step_id *sources = list->now.sources.items;
    size_t kept = list->pending;
    for (size_t i = list->pending; i < list->now.sources.count; i++)
        if (sources[i] > *latest)
            sources[kept++] = sources[i];
    list->now.sources.count = kept;
    if (!cw_steps_pending_count(list))
        CW_TRY(cw_steps_follow(list, *latest));
    CW_TRY(cw_steps_add(list, step));
    if (step->kind == CW_STEP_CONDITIONAL && cw_conditional_is_fenced(program, step->node))
        *latest = cw_steps_chain_end(list);
    return CW_OK;
}

cw_status cw_fence_conditionals(cw_lowering *lowering) {
    if (!cw_steps_have(&lowering->list, CW_STEP_CONDITIONAL))
        return CW_OK;
    return cw_steps_rewrite(&lowering->list, fence, lowering);
}

/* A scope's mark is its latest step. */
static cw_status follow_previous(void *state, cw_step_list *list, const cw_step *step) {
    (void)state;
    cw_step_id *latest = &list->scopes.items[step->scope].mark;
    cw_steps_drop_pending(list);
    CW_TRY(cw_steps_follow(list, *latest));
    CW_TRY(cw_steps_add(list, step));
    *latest = cw_steps_chain_end(list);
    return CW_OK;
}

cw_status cw_run_in_order(cw_step_list *list) {
    return cw_steps_rewrite(list, follow_previous, NULL);
}

/* How many kernels each iteration must run, one after another, before it sets the condition. */
enum { LOOP_DEPTH = 2 };

/* An `.enabled` on the loop itself, or further out, stops the iterations too. */
static bool has_enable_in_loop(const cw_program *program, const cw_graph_node *node) {
    do {
        if (node->enabled)
            return true;
        node = cw_program_parent(program, node);
    } while (node && node->type != &cw_while_node);
    return false;
}

static bool surely_runs(cw_lowering *l, const cw_step *step) {
    bool *was_idle = &l->nodes[step->node].history.was_idle;
    *was_idle |= step->idle;
    return step->kind == CW_STEP_KERNEL && !*was_idle &&
           !has_enable_in_loop(l->program, cw_program_node(l->program, step->node));
}

static cw_status add_padding(cw_step_list *list, const cw_step *like) {
    cw_step step = cw_step_like(like, CW_STEP_KERNEL);
    step.added = true;
    CW_TRY(cw_step_set_builtin(&list->data, &step, CW_BUILTIN_COPY_FILL, &(cw_copy_fill_args){0},
                               sizeof(cw_copy_fill_args)));
    return cw_steps_add(list, &step);
}

static cw_status pad(void *state, cw_step_list *list, const cw_step *old) {
    if (!list->scopes.items[old->scope].is_loop)
        return cw_steps_add(list, old);
    cw_step step = *old;
    for (size_t i = list->pending; i < list->now.sources.count; i++) {
        const uint8_t depth = cw_steps_at(list, list->now.sources.items[i])->depth;
        step.depth = depth > step.depth ? depth : step.depth;
    }
    for (; step.ends_loop && step.depth < LOOP_DEPTH; step.depth++)
        CW_TRY(add_padding(list, &step));
    step.must_run = surely_runs(state, &step) && step.depth < LOOP_DEPTH;
    step.depth += step.must_run;
    return cw_steps_add(list, &step);
}

cw_status cw_pad_loops(cw_lowering *lowering) {
    if (!cw_program_may_have(lowering->program, CW_NODE_WHILE))
        return CW_OK;
    return cw_steps_rewrite(&lowering->list, pad, lowering);
}
