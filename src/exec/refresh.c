/* Keeping an exec's build true to its inputs, by the cheapest means that works. */
#include "exec/exec.h"

static cw_status trace_footprint(cw_exec *exec) {
    cw_footprint_free(&exec->footprint);
    for (cw_node id = 1; id <= exec->program.nodes.count; id++) {
        const bool leads = cw_build_leads_with(exec->build, id);
        CW_TRY(cw_footprint_add(&exec->footprint, &exec->program, exec->program.nodes.items[id - 1],
                                leads ? cw_payload_slot(&exec->payload, id) : NULL));
    }
    cw_footprint_seal(&exec->footprint);
    return CW_OK;
}

static cw_status rebuild(cw_exec *exec, cw_plan *plan) {
    exec->must_rebuild = true;
    CW_TRY(cw_ledger_reserve_garbage(&exec->ledger));
    if (!plan->ends)
        CW_TRY(cw_plan_make(&exec->program, plan));
    cw_build *build;
    CW_TRY(cw_build_create(&exec->program, plan, exec->buffers, &exec->payload, &build));
    cw_ledger_retire(&exec->ledger, exec->build);
    exec->build = build;
    CW_TRY(trace_footprint(exec));
    exec->must_rebuild = false;
    return CW_OK;
}

static cw_status update_in_place(cw_exec *exec, cw_plan *plan, bool *done) {
    const cw_inputs *inputs = &exec->inputs;
    *done = true;
    if (inputs->memory_changed) { /* other memory can overlap in other ways */
        CW_TRY(cw_plan_make(&exec->program, plan));
        *done = cw_plan_equal(plan, &exec->build->plan);
    }
    for (size_t i = 0; *done && i < inputs->stale.count; i++) {
        CW_TRY(cw_ledger_reserve_garbage(&exec->ledger));
        void *garbage;
        const cw_status status =
            cw_build_update(exec->build, inputs->stale.items[i], done, &garbage);
        cw_ledger_retire(&exec->ledger, garbage);
        CW_TRY(status);
    }
    cw_footprint_forget_versions(&exec->footprint);
    return *done && inputs->memory_changed ? trace_footprint(exec) : CW_OK;
}

/* `*plan` is all zeros until one of the two needs it, so that it is made at most once. */
static cw_status update_or_rebuild(cw_exec *exec, cw_plan *plan) {
    bool done = false;
    if (!exec->must_rebuild)
        CW_TRY(update_in_place(exec, plan, &done));
    return done ? CW_OK : rebuild(exec, plan);
}

cw_status cw_exec_refresh(cw_exec *exec) {
    if (!exec->inputs.stale.count && !exec->must_rebuild)
        return CW_OK;
    for (size_t i = 0; i < exec->inputs.stale.count; i++) {
        const size_t index = exec->inputs.stale.items[i] - 1;
        const cw_graph_node *node = exec->program.nodes.items[index];
        if (node->type->check || exec->inputs.memory_changed)
            CW_TRY(cw_node_blame(cw_node_check(&exec->program, node), node, index));
    }
    cw_plan plan = {0};
    const cw_status status = update_or_rebuild(exec, &plan);
    cw_plan_free(&plan);
    if (status == CW_OK)
        cw_inputs_settle(&exec->inputs);
    return status;
}
