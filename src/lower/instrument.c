/* Putting a built-in kernel on each side of every node that does some work. Kernels can be in a
 * conditional's body, where events and host steps cannot. */
#include "lower/passes.h"

typedef struct instrumenter {
    const cw_program *program;
    const cw_instrumentation *instrumentation;
    cw_node open; /* the node whose first kernel has been added, and whose second has not */
} instrumenter;

static cw_status add_kernel(const instrumenter *state, cw_step_list *list, const cw_step *like,
                            bool after) {
    cw_step step = {.kind = CW_STEP_KERNEL,
                    .enabled = true,
                    .added = true,
                    .node = like->node,
                    .scope = like->scope};
    CW_TRY(state->instrumentation->fill_step(state->instrumentation->state, after, &list->data,
                                             &step));
    return cw_steps_add(list, &step);
}

static cw_status instrument(void *data, cw_step_list *list, const cw_step *step) {
    instrumenter *state = data;
    if (step->kind == CW_STEP_ALLOC || step->kind == CW_STEP_FREE) {
        cw_step guarded = *step;
        guarded.as.allocation.guard = state->instrumentation->guard;
        return cw_steps_add(list, &guarded);
    }
    if (!cw_step_is_in_graph(step) || step->added || step->ends_loop)
        return cw_steps_add(list, step);
    const cw_graph_node *node = cw_program_node(state->program, step->node);
    if (!cw_step_group(step) &&
        (node->type == &cw_subgraph_node || !cw_node_can_run(state->program, node)))
        return cw_steps_add(list, step);

    if (state->open != step->node)
        CW_TRY(add_kernel(state, list, step, false));
    state->open = step->node;
    CW_TRY(cw_steps_add(list, step));
    const cw_step *next = step + 1;
    const bool is_last = next == list->old.steps.items + list->old.steps.count ||
                         next->node != step->node || next->scope != step->scope;
    return is_last ? add_kernel(state, list, step, true) : CW_OK;
}

cw_status cw_instrument_steps(cw_lowering *lowering, const cw_instrumentation *instrumentation) {
    return cw_steps_rewrite(&lowering->list, instrument,
                            &(instrumenter){lowering->program, instrumentation, 0});
}
