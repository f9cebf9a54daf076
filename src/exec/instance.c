#include "exec/instance.h"

static void destroy_instance(cw_object *object) {
    cw_instance *instance = (cw_instance *)object;
    cw_cuda_graph_free(&instance->graph);
    cw_resource_set_free(&instance->resources);
    cw_lowering_free(&instance->lowering);
    cw_release(instance->fusion);
    cw_plan_free(&instance->plan);
    cw_rebinder_free(&instance->rebinder);
}

cw_status cw_find_resources(cw_storage *storage, const cw_lowering *lowering,
                            const cw_inputs *inputs, cw_resource_set *out) {
    for (cw_node id = 1; id <= storage->program->nodes.count; id++) {
        const void *number = cw_lowering_passed_number(lowering, id);
        CW_TRY(cw_resource_set_add(out, storage->program, cw_program_node(storage->program, id),
                                   number ? number : cw_upload_buffer_slot(&storage->upload, id),
                                   lowering->nodes[id].hoisted));
    }
    cw_resource_set_seal(out);
    storage->locals_escape |= out->locals_escape;
    return cw_resource_set_bind(out, storage->program, inputs);
}

static cw_status build(cw_instance *instance, cw_storage *storage, const cw_inputs *inputs,
                       const cw_instance *previous, cw_instrument *instrument) {
    const cw_lower_options options = {.device = &cw_driver_queries,
                                      .previous = previous ? &previous->lowering : NULL,
                                      .instrumentation = instrument ? &instrument->steps : NULL,
                                      .fusion = instance->fusion,
                                      .timestamps = storage->timestamps};
    CW_TRY(cw_rebinder_note(&instance->rebinder, storage->program));
    if (instrument)
        CW_TRY(instrument->prepare(instrument));
    CW_TRY(cw_lower(storage->program, &instance->plan, &options, &instance->lowering));
    CW_TRY(cw_fault_records_prepare(&storage->fault_records, storage->program, &instance->lowering,
                                    storage->log->last));
    CW_TRY(cw_cuda_graph_create(storage, &instance->lowering.list, &instance->graph));
    if (instrument)
        instrument->lowering = &instance->lowering;
    if (instrument && instrument->arm)
        CW_TRY(instrument->arm(instrument, storage->addresses));
    return cw_find_resources(storage, &instance->lowering, inputs, &instance->resources);
}

cw_status cw_instance_create(cw_storage *storage, const cw_inputs *inputs, cw_plan *plan,
                             cw_fusion *fusion, const cw_instance *previous,
                             cw_instrument *instrument, cw_instance **out) {
    cw_instance *instance = cw_object_create(sizeof *instance, destroy_instance);
    if (!instance) {
        cw_plan_free(plan);
        return cw_fail_memory();
    }
    instance->fusion = cw_retain(fusion);
    instance->plan = *plan;
    *plan = (cw_plan){0};
    const cw_status status = build(instance, storage, inputs, previous, instrument);
    return CW_PUBLISH(status, instance, out);
}

/* Code that is no longer used stays loaded until the queued launches have run. */
static cw_status replace_resources(cw_instance *instance, const cw_inputs *inputs) {
    cw_launch_log *log = instance->graph.storage->log;
    CW_TRY(cw_launch_log_reserve_retired(log, instance->resources.units.count));
    cw_resource_set fresh = {0};
    const cw_status status =
        cw_find_resources(instance->graph.storage, &instance->lowering, inputs, &fresh);
    cw_resource_set unused = status == CW_OK ? instance->resources : fresh;
    if (status == CW_OK) {
        instance->resources = fresh;
        instance->resources_stale = false;
        for (size_t i = 0; i < unused.units.count; i++)
            if (!cw_resource_set_has_unit(&fresh, unused.units.items[i].unit))
                cw_launch_log_retire(log, cw_retain(unused.units.items[i].unit->generation));
    }
    cw_resource_set_free(&unused);
    return status;
}

/* Whether the node may now write other bytes of the same variable. */
static bool changes_named_write(const cw_instance *instance, const cw_inputs *inputs, cw_node id) {
    const cw_program *program = instance->lowering.program;
    const cw_graph_node *node = cw_program_node(program, id);
    if ((!node->has_enable && !cw_node_has_rect(node) && !inputs->memory_changed) ||
        !cw_node_written_symbol(program, node))
        return false;
    return cw_node_has_rect(node) ||
           cw_node_can_run(program, node) != instance->lowering.nodes[id].runs;
}

static cw_status update_node(cw_instance *instance, cw_node id, bool rebound, bool *done) {
    CW_TRY(cw_lower_again(&instance->lowering, id, rebound, done));
    if (*done)
        CW_TRY(cw_cuda_graph_update(&instance->graph, &instance->lowering.update, done));
    if (!*done)
        cw_lowering_note_failed_update(&instance->lowering, id);
    return CW_OK;
}

/* `*refused` is left alone if the update succeeds. */
static cw_status update_or_refuse(cw_instance *instance, const cw_inputs *inputs, cw_node id,
                                  cw_node *refused) {
    const cw_program *program = instance->lowering.program;
    bool done = false;
    const cw_status status =
        update_node(instance, id, inputs->staleness[id] == CW_NEW_MEMORY, &done);
    if (status == CW_OK && done)
        return CW_OK;
    *refused = id;
    return cw_node_prefix_error(status, program, cw_program_node(program, id), id);
}

static cw_status update_nodes(cw_instance *instance, const cw_inputs *inputs, cw_node *refused) {
    const cw_node_list *followers =
        inputs->memory_changed ? cw_lowering_note_new_memory(&instance->lowering) : NULL;
    for (size_t i = 0; !*refused && i < inputs->stale.count; i++) {
        const cw_node id = inputs->stale.items[i];
        instance->resources_stale |= changes_named_write(instance, inputs, id);
        CW_TRY(update_or_refuse(instance, inputs, id, refused));
    }
    for (size_t i = 0; followers && !*refused && i < followers->count; i++)
        if (inputs->staleness[followers->items[i]] == CW_FRESH)
            CW_TRY(update_or_refuse(instance, inputs, followers->items[i], refused));
    return CW_OK;
}

static cw_status update_groups(cw_instance *instance, cw_node *refused) {
    cw_lowering *lowering = &instance->lowering;
    for (size_t i = 0; lowering->fusion && i < lowering->fusion->groups.count; i++) {
        const cw_group *group = lowering->fusion->groups.items[i];
        if (!lowering->groups[i].is_fused || lowering->groups[i].version == group->version)
            continue;
        bool done;
        CW_TRY(cw_lower_group_again(lowering, group, &done));
        if (done)
            CW_TRY(cw_cuda_graph_update(&instance->graph, &lowering->update, &done));
        if (!done) {
            *refused = group->node;
            return CW_OK;
        }
        lowering->groups[i].version = group->version;
    }
    return CW_OK;
}

cw_status cw_instance_update(cw_instance *instance, const cw_inputs *inputs, cw_node *refused) {
    const cw_program *program = instance->lowering.program;
    *refused = 0;
    cw_resource_set_forget_versions(&instance->resources);
    CW_TRY(update_nodes(instance, inputs, refused));
    if (!*refused)
        CW_TRY(update_groups(instance, refused));
    if (*refused)
        return CW_OK;
    if (instance->resources_stale || inputs->modules_changed)
        return replace_resources(instance, inputs);
    return inputs->memory_changed ? cw_resource_set_bind(&instance->resources, program, inputs)
                                  : CW_OK;
}
