/* Putting built-in kernels on each side of every node that does some work, or of the whole graph.
 * Kernels can be in a conditional's body, where events and host steps cannot. */
#include "lower/passes.h"

/* ---- Around each node ---- */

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
    const bool is_last = next == cw_vec_end(&list->old.steps) || next->node != step->node ||
                         next->scope != step->scope;
    return is_last ? add_kernel(state, list, step, true) : CW_OK;
}

cw_status cw_instrument_steps(cw_lowering *lowering, const cw_instrumentation *instrumentation) {
    return cw_steps_rewrite(&lowering->list, instrument,
                            &(instrumenter){lowering->program, instrumentation, 0});
}

/* ---- Around the whole graph ---- */

/* `offset` is that of a member of cw_launch_timestamps. */
static cw_status add_timestamp(cw_lowering *l, size_t offset) {
    cw_step step = {.kind = CW_STEP_KERNEL, .enabled = true, .added = true};
    const cw_timestamp_args args = {.start = l->timestamps + offset};
    CW_TRY(cw_step_set_builtin(&l->list.data, &step, CW_BUILTIN_TIMESTAMP, &args, sizeof args));
    return cw_steps_add(&l->list, &step);
}

/* They are the first two steps of the list. */
enum { START_STEP = 2 };

static cw_status add_first_timestamps(cw_lowering *l) {
    if (cw_steps_count(&l->list))
        return CW_OK;
    CW_TRY(add_timestamp(l, offsetof(cw_launch_timestamps, before)));
    return add_timestamp(l, offsetof(cw_launch_timestamps, start));
}

static cw_status follow_start(void *state, cw_step_list *list, const cw_step *step) {
    CW_TRY(add_first_timestamps(state));
    if (!step->scope && !cw_steps_pending_count(list))
        CW_TRY(cw_steps_follow(list, START_STEP));
    return cw_steps_add(list, step);
}

cw_status cw_add_launch_timestamps(cw_lowering *lowering) {
    CW_TRY(cw_steps_rewrite(&lowering->list, follow_start, lowering));
    CW_TRY(add_first_timestamps(lowering)); /* if the graph is empty */
    CW_TRY(cw_steps_follow_leaves(&lowering->list, 0));
    return add_timestamp(lowering, offsetof(cw_launch_timestamps, end));
}
