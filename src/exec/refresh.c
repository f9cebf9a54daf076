/* Keeping an exec's build true to its inputs and its modules, by the cheapest means that works. */
#include "exec/exec.h"

static cw_status trace_nodes(const cw_exec *exec, cw_footprint *footprint) {
    for (cw_node id = 1; id <= exec->program.nodes.count; id++) {
        const bool leads = exec->build->nodes[id - 1].lowered.leads;
        CW_TRY(cw_footprint_add(footprint, &exec->program, cw_program_node(&exec->program, id),
                                leads ? cw_payload_slot(&exec->payload, id) : NULL));
    }
    cw_footprint_seal(footprint);
    return cw_footprint_bind(footprint, &exec->inputs);
}

static bool has_unit(const cw_footprint *footprint, const cw_unit *unit) {
    for (size_t i = 0; i < footprint->units.count; i++)
        if (footprint->units.items[i].unit == unit)
            return true;
    return false;
}

/* Code that is no longer used stays loaded until the queued launches have run. */
static void replace_footprint(cw_exec *exec, cw_footprint fresh) {
    const cw_footprint *old = &exec->footprint;
    for (size_t i = 0; i < old->units.count; i++)
        if (!has_unit(&fresh, old->units.items[i].unit))
            cw_launch_log_retire(&exec->log, cw_retain(old->units.items[i].unit->generation));
    cw_footprint_free(&exec->footprint);
    exec->footprint = fresh;
}

static cw_status trace_footprint(cw_exec *exec) {
    CW_TRY(cw_launch_log_reserve_garbage(&exec->log, exec->footprint.units.count));
    cw_footprint fresh = {0};
    const cw_status status = trace_nodes(exec, &fresh);
    if (status == CW_OK)
        replace_footprint(exec, fresh);
    else
        cw_footprint_free(&fresh);
    return status;
}

static cw_status rebuild(cw_exec *exec, cw_plan *plan) {
    exec->must_rebuild = true;
    CW_TRY(cw_launch_log_reserve_garbage(&exec->log, 1));
    if (!plan->ends)
        CW_TRY(cw_plan_make_without_joins(&exec->program, plan));
    cw_probe *probe = exec->probe;
    if (probe)
        CW_TRY(probe->prepare(probe, exec));
    cw_build *build;
    CW_TRY(cw_build_create(&exec->program, plan, exec->buffers, &exec->payload, probe, exec->build,
                           &build));
    cw_launch_log_retire(&exec->log, exec->build);
    exec->build = build;
    if (probe && probe->arm)
        CW_TRY(probe->arm(probe, exec));
    CW_TRY(trace_footprint(exec));
    exec->must_rebuild = false;
    return CW_OK;
}

/* Whether the node now writes other bytes of the same variable. */
static bool changes_named_write(const cw_exec *exec, cw_node id) {
    const cw_graph_node *node = cw_program_node(&exec->program, id);
    if ((!node->has_enable && !cw_node_has_rect(node) && !exec->inputs.memory_changed) ||
        !cw_node_written_symbol(&exec->program, node))
        return false;
    return cw_node_has_rect(node) ||
           cw_node_can_run(&exec->program, node) != exec->build->nodes[id - 1].lowered.on;
}

static cw_status update_node(cw_exec *exec, cw_node id, bool *done) {
    exec->inputs.footprint_changed |= changes_named_write(exec, id);
    CW_TRY(cw_launch_log_reserve_garbage(&exec->log, 1));
    void *garbage;
    const cw_status status = cw_build_update(exec->build, id, done, &garbage);
    cw_launch_log_retire(&exec->log, garbage);
    return status;
}

/* Other memory can overlap in other ways. */
static cw_status check_plan(cw_exec *exec, cw_plan *plan, bool *holds) {
    cw_build *build = exec->build;
    *holds = false;
    if (!exec->inputs.array_changed)
        CW_TRY(cw_rebinder_check(&build->rebinder, &exec->program, holds));
    if (!*holds) {
        CW_TRY(cw_plan_make_without_joins(&exec->program, plan));
        *holds = cw_plan_equal(plan, &build->plan);
    }
    return *holds ? cw_rebinder_note(&build->rebinder, &exec->program) : CW_OK;
}

static cw_status update_in_place(cw_exec *exec, cw_plan *plan, bool *done) {
    const cw_inputs *inputs = &exec->inputs;
    *done = true;
    if (inputs->memory_changed)
        CW_TRY(check_plan(exec, plan, done));
    for (size_t i = 0; *done && i < inputs->stale.count; i++)
        CW_TRY(update_node(exec, inputs->stale.items[i], done));
    cw_footprint_forget_versions(&exec->footprint);
    if (*done && inputs->footprint_changed)
        return trace_footprint(exec);
    return *done && inputs->memory_changed ? cw_footprint_bind(&exec->footprint, inputs) : CW_OK;
}

/* `*plan` is all zeros until one of the two needs it, so that it is made at most once. */
static cw_status update_or_rebuild(cw_exec *exec, cw_plan *plan) {
    bool done = false;
    if (!exec->must_rebuild)
        CW_TRY(update_in_place(exec, plan, &done));
    return done ? CW_OK : rebuild(exec, plan);
}

static cw_status check_node(const cw_program *program, cw_node id) {
    const cw_graph_node *node = cw_program_node(program, id);
    return cw_node_can_run(program, node)
               ? cw_node_prefix_error(cw_node_check(program, node), program, node, id)
               : CW_OK;
}

static cw_status look_at_stale_nodes(cw_exec *exec) {
    for (size_t i = 0; i < exec->inputs.stale.count; i++) {
        const cw_node id = exec->inputs.stale.items[i];
        const cw_graph_node *node = cw_program_node(&exec->program, id);
        const bool rebound = exec->inputs.staleness[id] == CW_NEW_MEMORY;
        exec->build->nodes[id - 1].lowered.rebound |= rebound;
        if (rebound || node->has_enable || node->type->check)
            CW_TRY(check_node(&exec->program, id));
        exec->must_rebuild |= !cw_overlap_holds(exec->build, id);
    }
    return CW_OK;
}

/* Arrays only grow, and by a margin, since freeing memory waits for the whole device. */
static cw_status fit_array(cw_exec *exec, const cw_local *array) {
    cw_buffer **buffer = &exec->buffers[array->index];
    const uint64_t size = cw_array_size(&exec->program, array);
    const uint64_t room = cw_buffer_size(*buffer);
    if (size <= room)
        return CW_OK;
    CW_TRY(cw_launch_log_reserve_garbage(&exec->log, 1));
    cw_buffer *larger;
    CW_TRY_AT(cw_exec_make_buffer(exec, size > room + room / 4 ? size : room + room / 4, &larger),
              "array '%s'", array->name);
    cw_launch_log_retire(&exec->log, *buffer);
    *buffer = larger;
    if (exec->build)
        exec->build->lowering.locator.locals[array->index] = larger->address;
    return CW_OK;
}

static cw_status refresh(cw_exec *exec, bool reloaded) {
    CW_IGNORE_CAPTURES();
    exec->must_rebuild |= reloaded;
    /* A reload moves variables. */
    for (cw_node id = 1; reloaded && id <= exec->program.nodes.count; id++)
        CW_TRY(check_node(&exec->program, id));
    CW_TRY(look_at_stale_nodes(exec));
    for (size_t i = 0;
         (exec->inputs.array_changed || !exec->build) && i < exec->program.locals.count; i++)
        if (exec->program.locals.items[i]->counts)
            CW_TRY(fit_array(exec, exec->program.locals.items[i]));
    cw_plan plan = {0};
    const cw_status status = update_or_rebuild(exec, &plan);
    cw_plan_free(&plan);
    if (status == CW_OK)
        cw_inputs_settle(&exec->inputs);
    return status;
}

cw_status cw_exec_refresh(cw_exec *exec) {
    const bool reloaded = cw_footprint_is_outdated(&exec->footprint);
    return reloaded || exec->inputs.stale.count || exec->must_rebuild ? refresh(exec, reloaded)
                                                                      : CW_OK;
}
