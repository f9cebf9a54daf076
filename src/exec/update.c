/* Keeping an exec true to its inputs and its modules, by the cheapest means that works: updating
 * its instance, going back to an earlier instance and updating that, or creating a new one. */
#include "exec/exec.h"
#include "exec/from_memory.h"
#include "exec/fusing.h"

/* Lowering checks a kernel's shape anyway. */
static cw_status check_node(const cw_program *program, cw_node id) {
    const cw_graph_node *node = cw_program_node(program, id);
    if (!cw_node_can_run(program, node))
        return CW_OK;
    const cw_status status = node->type == &cw_kernel_node ? cw_node_check_values(program, node)
                                                           : cw_node_check(program, node);
    return cw_node_prefix_error(status, program, node, id);
}

static cw_status check_stale_nodes(cw_exec *exec) {
    for (size_t i = 0; i < exec->inputs.stale.count; i++) {
        const cw_node id = exec->inputs.stale.items[i];
        const cw_graph_node *node = cw_program_node(&exec->program, id);
        const bool rebound = exec->inputs.staleness[id] == CW_NEW_MEMORY;
        if (rebound && node->type == &cw_capture_node)
            cw_storage_forget_capture(&exec->storage, id);
        /* In a kernel, a new number can only spoil the shape. */
        if (rebound || node->has_enable || (node->type->check && node->type != &cw_kernel_node))
            CW_TRY(check_node(&exec->program, id));
    }
    return CW_OK;
}

static bool buffers_changed(const cw_exec *exec) {
    const cw_watch *watch = &exec->storage.recognition.watch;
    return watch->buffers && watch->buffers_version != atomic_load(&exec->context->buffers_version);
}

/* Whether new values of inputs may be other addresses, or make other memory known. */
static bool addresses_changed(const cw_exec *exec) {
    const cw_watch *watch = &exec->storage.recognition.watch;
    const cw_inputs *inputs = &exec->inputs;
    if ((inputs->modules_changed && watch->variables) ||
        (inputs->memory_changed &&
         (watch->named_memory || watch->regions != cw_regions_bits(&exec->context->regions))))
        return true;
    for (size_t i = 0; watch->inputs && i < inputs->stale.count; i++)
        if (cw_watch_inputs_changed(watch, &exec->program,
                                    cw_program_node(&exec->program, inputs->stale.items[i])))
            return true;
    return false;
}

/* With other accesses, what the instances know of their plans and resources no longer holds. */
static cw_status recognize(cw_exec *exec) {
    cw_program *program = &exec->program;
    cw_recognition *present = &exec->storage.recognition;
    program->recognition = present;
    cw_recognition fresh = {0};
    const cw_status status = cw_recognize(program, &fresh);
    if (status == CW_OK && !exec->must_rebuild && !cw_recognition_equal(&fresh, present)) {
        exec->inputs.memory_changed = true;
        bool uses_pdl = false;
        for (size_t i = 0; i < CW_MAX_INSTANCES && exec->instances[i]; i++) {
            cw_rebinder_free(&exec->instances[i]->rebinder);
            exec->instances[i]->resources_stale = true;
            uses_pdl |= exec->instances[i]->lowering.uses_pdl;
        }
        exec->must_rebuild = uses_pdl && !cw_recognition_same_constant_writers(&fresh, present);
    }
    cw_recognition unused = status == CW_OK ? *present : fresh;
    if (status == CW_OK)
        *present = fresh;
    cw_recognition_free(&unused);
    return status;
}

/* Makes room at the front of the instances, by moving those ahead of position `from` back. */
static void move_to_front(cw_exec *exec, size_t from, cw_instance *instance) {
    for (; from > 0; from--)
        exec->instances[from] = exec->instances[from - 1];
    exec->instances[0] = instance;
}

/* Needs room in the log for them. */
static void retire_instances(cw_exec *exec, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) {
        cw_launch_log_retire(&exec->log, exec->instances[i]);
        exec->instances[i] = NULL;
    }
}

static bool has_right_timestamps(const cw_exec *exec, const cw_instance *instance) {
    return instance->lowering.timestamps == exec->storage.timestamps;
}

/* No update adds or removes a timestamp or a fused kernel. */
static bool has_right_steps(const cw_exec *exec, const cw_instance *instance) {
    return has_right_timestamps(exec, instance) && cw_lowering_suits_fusion(&instance->lowering);
}

/* Other memory can overlap in other ways, and so need other edges. Gives the position of an
 * instance that has the right ones, or CW_MAX_INSTANCES. It plans only if it has to. */
static cw_status find_instance(cw_exec *exec, cw_plan *plan, size_t *out) {
    cw_instance *const *instances = exec->instances;
    for (*out = 0; *out < CW_MAX_INSTANCES && instances[*out]; ++*out) {
        bool holds;
        CW_TRY(cw_rebinder_check(&instances[*out]->rebinder, &exec->program, &holds));
        if (holds && has_right_steps(exec, instances[*out]))
            return CW_OK;
    }
    CW_TRY(cw_plan_make(&exec->program, plan));
    for (*out = 0; *out < CW_MAX_INSTANCES && instances[*out]; ++*out)
        if (cw_plan_equal(plan, &instances[*out]->plan) && has_right_steps(exec, instances[*out]))
            return cw_rebinder_note(&instances[*out]->rebinder, &exec->program);
    *out = CW_MAX_INSTANCES;
    return CW_OK;
}

/* The new instance replaces the present one, unless that is to be kept for later. */
static cw_status add_instance(cw_exec *exec, cw_plan *plan, cw_instrument *instrument, bool keep) {
    const bool had_to = exec->must_rebuild;
    exec->must_rebuild = true;
    if (!plan->ends)
        CW_TRY(cw_plan_make(&exec->program, plan));
    cw_instance *instance;
    CW_TRY(cw_instance_create(&exec->storage, &exec->inputs, plan, exec->fusion, exec->instances[0],
                              instrument, &instance));
    const cw_status status = cw_launch_log_reserve_retired(&exec->log, CW_MAX_INSTANCES);
    if (status != CW_OK) {
        cw_release(instance);
        return status;
    }
    /* An instance that allocates is always the only one. A second would hold on to as much memory
     * again, and the storage has room for only one address of each allocation. */
    const bool alone = had_to || instance->graph.allocates || exec->instances[0]->graph.allocates;
    const size_t dropped = keep && !alone ? CW_MAX_INSTANCES - 1 : 0;
    retire_instances(exec, dropped, alone ? CW_MAX_INSTANCES : dropped + 1);
    move_to_front(exec, dropped, instance);
    exec->must_rebuild = instrument != NULL;
    return CW_OK;
}

/* For captured work that the present instance cannot take. A library picks other kernels for other
 * sizes, and earlier sizes often come back. */
static cw_status try_earlier_instances(cw_exec *exec, cw_node *refused) {
    cw_instance *const *instances = exec->instances;
    for (size_t i = 1; *refused && i < CW_MAX_INSTANCES && instances[i]; i++) {
        if (!cw_plan_equal(&instances[0]->plan, &instances[i]->plan) ||
            !has_right_steps(exec, instances[i]))
            continue;
        cw_inputs_mark_since(&exec->inputs, instances[i]->version);
        CW_TRY(cw_instance_update(instances[i], &exec->inputs, refused));
        if (!*refused)
            move_to_front(exec, i, instances[i]);
    }
    return CW_OK;
}

/* `*plan` is all zeros until it is needed, so that it is made at most once. */
static cw_status update_or_add(cw_exec *exec, cw_plan *plan, cw_instrument *instrument) {
    cw_inputs *inputs = &exec->inputs;
    if (exec->must_rebuild)
        return add_instance(exec, plan, instrument, false);

    /* An earlier instance would keep modules loaded that the inputs no longer use. */
    if (inputs->modules_changed) {
        CW_TRY(cw_launch_log_reserve_retired(&exec->log, CW_MAX_INSTANCES));
        retire_instances(exec, 1, CW_MAX_INSTANCES);
    }
    if (inputs->memory_changed || !has_right_steps(exec, exec->instances[0])) {
        size_t found;
        CW_TRY(find_instance(exec, plan, &found));
        if (found == CW_MAX_INSTANCES)
            return add_instance(exec, plan, NULL, !inputs->modules_changed);
        if (found) {
            move_to_front(exec, found, exec->instances[found]);
            cw_inputs_mark_since(inputs, exec->instances[0]->version);
        }
    }
    cw_node refused;
    CW_TRY(cw_instance_update(exec->instances[0], inputs, &refused));
    if (!refused)
        return CW_OK;
    if (cw_program_node(&exec->program, refused)->type != &cw_capture_node ||
        inputs->modules_changed)
        return add_instance(exec, plan, NULL, false);

    CW_TRY(try_earlier_instances(exec, &refused));
    return refused ? add_instance(exec, plan, NULL, true) : CW_OK;
}

/* Not inlined, so that a launch with nothing to update does not pay for its stack frame. */
__attribute__((noinline)) static cw_status update(cw_exec *exec, bool reloaded,
                                                  cw_instrument *instrument) {
    CW_IGNORE_CAPTURES();
    /* A reload moves variables. */
    for (cw_node id = 1; reloaded && id <= exec->program.nodes.count; id++)
        CW_TRY(check_node(&exec->program, id));
    CW_TRY(check_stale_nodes(exec));
    if (exec->inputs.array_changed)
        CW_TRY(cw_storage_fit_arrays(&exec->storage));
    if (exec->inputs.has_values_from_memory)
        CW_TRY(cw_compute_values_from_memory(&exec->inputs, &exec->program, &exec->storage,
                                             reloaded || !exec->instances[0]));

    bool *must_recognize = &exec->storage.must_recognize;
    *must_recognize |= exec->must_rebuild || buffers_changed(exec) || addresses_changed(exec);
    if (*must_recognize)
        CW_TRY(recognize(exec));

    if (exec->fusion)
        CW_TRY(cw_exec_update_fusion(exec, reloaded));

    cw_plan plan = {0};
    const cw_status status = update_or_add(exec, &plan, instrument);
    cw_plan_free(&plan);
    CW_TRY(status);
    exec->instances[0]->version = cw_inputs_clear_stale(&exec->inputs);
    *must_recognize = false;
    return CW_OK;
}

cw_status cw_exec_update(cw_exec *exec, cw_instrument *instrument) {
    const cw_instance *instance = exec->instances[0];
    const bool reloaded = instance && cw_resource_set_is_outdated(&instance->resources);
    if (!instance || reloaded || instrument)
        exec->must_rebuild = true;
    if (exec->must_rebuild || exec->inputs.stale.count || exec->storage.must_recognize ||
        buffers_changed(exec) || !has_right_timestamps(exec, instance))
        return update(exec, reloaded, instrument);
    return CW_OK;
}
