#include "exec/host_capture.h"

#include "exec/submit.h"

/* All of this lasts only for the call. */
typedef struct joining {
    cw_exec *exec;
    cw_user_object *kept;
    cw_program *program; /* it borrows everything from the exec's */
    cw_launch_log log;
    cw_storage storage;
    const cw_fusion *fusion;
    cw_plan plan;
    cw_lowering lowering;
    cw_cuda_graph nodes;
    cw_resource_set resources;
    cw_access_list accesses;
    cw_cuda_node_list frontier;
} joining;

/* ---- What the CUgraph keeps alive ---- */

static cw_status keep_memory(joining *j, const cw_access *access) {
    if (access->owner == CW_OWNER_BUFFER)
        return cw_user_object_hold(j->kept, access->of.buffer);
    if (access->owner != CW_OWNER_USAGE)
        return CW_OK;
    return cw_vec_push(&j->kept->held, cw_usage_get_buffer(access->of.usage));
}

static cw_status keep_node(joining *j, const cw_graph_node *node) {
    if (cw_node_has_callback(node))
        CW_TRY(cw_user_object_hold(j->kept, node->as.user.callback));
    if (cw_node_is_event(node))
        CW_TRY(cw_user_object_hold(j->kept, node->as.event));
    CW_TRY(cw_user_object_hold(j->kept, j->storage.kept[node->id]));
    j->accesses.count = 0;
    CW_TRY(cw_node_accesses(j->program, node, &j->accesses));
    for (size_t i = 0; i < j->accesses.count; i++)
        CW_TRY(keep_memory(j, &j->accesses.items[i]));
    return CW_OK;
}

static cw_status keep_owners(joining *j) {
    const cw_inputs *inputs = &j->exec->inputs;
    for (size_t i = 0; i < inputs->count; i++)
        CW_TRY(cw_user_object_hold(j->kept, inputs->settings[i].owner));
    for (size_t i = 0; i < j->program->held.count; i++)
        if (cw_is_owner(j->program->held.items[i]))
            CW_TRY(cw_user_object_hold(j->kept, j->program->held.items[i]));
    return CW_OK;
}

/* Not the graph or its modules, which would keep a reload from dropping a kernel that they name. */
static cw_status keep_everything(joining *j) {
    const cw_program *program = j->program;
    const cw_inputs *inputs = &j->exec->inputs;
    for (size_t i = 0; i < j->resources.units.count; i++)
        CW_TRY(cw_user_object_hold(j->kept, j->resources.units.items[i].unit->generation));
    for (size_t i = 0; j->fusion && i < j->fusion->groups.count; i++)
        CW_TRY(cw_user_object_hold(j->kept, j->fusion->groups.items[i]->compiled));
    for (size_t i = 0; i < program->locals.count; i++)
        CW_TRY(cw_user_object_hold(j->kept, j->storage.allocations[i]));
    CW_TRY(cw_user_object_hold(j->kept, j->storage.upload.on_device));
    CW_TRY(cw_user_object_hold(j->kept, j->nodes.regions.on_device));
    CW_TRY(cw_user_object_hold(j->kept, j->storage.fault_records));
    for (size_t i = 0; i < program->nodes.count; i++)
        if (cw_node_can_run(program, program->nodes.items[i]))
            CW_TRY(keep_node(j, program->nodes.items[i]));
    for (size_t i = 0; i < inputs->derived.count; i++)
        CW_TRY(
            cw_user_object_hold(j->kept, inputs->settings[inputs->derived.items[i]->index].held));
    CW_TRY(keep_owners(j));
    return cw_vec_reserve(&j->kept->held, j->nodes.step_count); /* for the host tasks */
}

/* ---- Adding the nodes ---- */

static cw_status append(joining *j, CUgraph graph, CUstream stream) {
    const cw_status status =
        cw_cuda_graph_append(&j->nodes, &j->lowering.list, graph, &j->frontier);
    for (size_t id = 1; id <= j->nodes.step_count; id++)
        if (j->nodes.nodes[id].held)
            cw_vec_put(&j->kept->held, cw_retain(j->nodes.nodes[id].held));
    CW_TRY(status);
    return CW_CU(cuStreamUpdateCaptureDependencies, stream, j->frontier.items, j->frontier.count,
                 CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

static cw_status join(void *data, cw_submission *submission) {
    joining *j = data;
    CUstream stream = submission->stream->handle;
    CUstreamCaptureStatus capture;
    CUgraph graph;
    const CUgraphNode *frontier;
    size_t count;
    CW_TRY(CW_CU(cuStreamGetCaptureInfo, stream, &capture, NULL, &graph, &frontier, &count));
    if (capture != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return cw_fail(CW_E_CAPTURE,
                       "the stream's capture was ended or invalidated during this call");
    CW_TRY(cw_vec_append(&j->frontier, frontier, count));
    CW_TRY(cw_vec_reserve(&j->exec->captures, 1));
    if (!j->exec->outlives_captures)
        CW_TRY(cw_user_object_attach(j->kept, graph));

    const cw_status status = append(j, graph, stream);
    if (status == CW_OK && j->exec->outlives_captures)
        cw_vec_put(&j->exec->captures, cw_retain(j->kept));
    if (status != CW_OK) {
        (void)cw_cuda.cuStreamSynchronize(stream); /* which a capture does not survive */
        cw_error_append(
            "; the capture has been invalidated, as it holds only a part of the launch");
    }
    return status;
}

/* Edges that follow from the pointers now in a module's variables would be wrong for a replay that
 * finds others there, so such a graph runs in a line, and unfused. */
static cw_status lower(joining *j) {
    cw_exec *exec = j->exec;
    exec->storage.must_recognize = true;
    CW_TRY(cw_exec_update(exec, NULL));
    *j->program = exec->program;
    const bool follows_variables = exec->storage.recognition.watch.units.count;
    j->program->in_order |= follows_variables;
    j->fusion = follows_variables ? NULL : exec->fusion;
    CW_TRY(cw_storage_share(&j->storage, &exec->storage, j->program, &j->log));
    CW_TRY(cw_plan_make(j->program, &j->plan));
    const cw_lower_options options = {
        .device = &cw_driver_queries, .fusion = j->fusion, .is_captured = true};
    return cw_lower(j->program, &j->plan, &options, &j->lowering);
}

/* A replay can run beside a launch of the exec, so it has records of its own. */
static cw_status add_fault_records(joining *j) {
    cw_exec *exec = j->exec;
    CW_TRY(cw_fault_records_prepare(&j->storage.fault_records, &exec->program, &j->lowering,
                                    (cw_fence){0}));
    if (!j->storage.fault_records)
        return CW_OK;
    CW_TRY(cw_fault_log_read(&exec->faults, exec->storage.fault_records, &exec->log));
    CW_TRY(cw_vec_reserve(&exec->faults.captured, 1));
    cw_vec_put(&exec->faults.captured, cw_retain(j->storage.fault_records));
    return CW_OK;
}

static cw_status run(joining *j, cw_stream *stream) {
    CW_TRY(lower(j));
    CW_TRY(add_fault_records(j));
    CW_TRY(cw_cuda_graph_prepare(&j->storage, &j->lowering.list, &j->nodes));
    CW_TRY(cw_find_resources(&j->storage, &j->lowering, &j->exec->inputs, &j->resources));
    CW_TRY(keep_everything(j));
    return cw_submit_to_capture(&(cw_work){.resources = &j->resources, .queue = join, .data = j},
                                stream);
}

cw_status cw_exec_join_capture(cw_exec *exec, cw_stream *stream, cw_user_object *kept) {
    CW_IGNORE_CAPTURES();
    cw_program program = {0};
    joining j = {.exec = exec, .program = &program, .kept = kept};
    const cw_status status = run(&j, stream);
    cw_vec_free(&j.frontier);
    cw_vec_free(&j.accesses);
    cw_resource_set_free(&j.resources);
    cw_cuda_graph_free(&j.nodes);
    cw_lowering_free(&j.lowering);
    cw_plan_free(&j.plan);
    cw_storage_free(&j.storage);
    cw_launch_log_free(&j.log, true);
    return status;
}
