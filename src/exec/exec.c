#include "exec/exec.h"

#include "base/entry.h"
#include "debug/dot.h"
#include "debug/schedule.h"
#include "driver/deferred.h"
#include "driver/nvtx.h"
#include "driver/user_object.h"
#include "exec/faults.h"
#include "exec/fusing.h"
#include "graph/label.h"

static void wait_and_free(cw_exec *exec) {
    CW_USE_DEVICE_IF_ANY(scope, exec->context);
    if (scope.entered && exec->storage.fault_records)
        cw_exec_warn_of_unreported_faults(exec);
    cw_launch_log_free(&exec->log, scope.entered);
    cw_old_owners_free(&exec->old_owners);
    cw_fault_log_free(&exec->faults);
    free(exec->warned_of_records);
    for (size_t i = 0; i < CW_MAX_INSTANCES; i++)
        cw_release(exec->instances[i]);
    cw_release(exec->fusion);
    cw_release(exec->next_fusion);
    cw_storage_free(&exec->storage);
    cw_checks_free(&exec->checks);
    cw_inputs_free(&exec->inputs);
    cw_program_free(&exec->program);
}

static void join_graph(cw_exec *exec) {
    CW_LOCK(&exec->graph->lock);
    LIST_INSERT_HEAD(&exec->graph->execs, exec, in_graph);
    exec->has_joined = true;
}

/* After a fork the lock may never be free again, and nothing reads the list any more. */
static void leave_graph(cw_exec *exec) {
    if (!exec->has_joined || cw_context_forked(exec->context))
        return;
    CW_LOCK(&exec->graph->lock);
    LIST_REMOVE(exec, in_graph);
}

static void destroy_exec(cw_object *object) {
    cw_exec *exec = (cw_exec *)object;
    leave_graph(exec);
    cw_code_user_remove(exec->context, &exec->code_user);
    wait_and_free(exec);
    while (exec->captures.count)
        cw_release(exec->captures.items[--exec->captures.count]);
    cw_vec_free(&exec->captures);
    cw_deferred_trim_pinned(exec->context);
    pthread_mutex_destroy(&exec->lock);
    cw_release(exec->graph);
}

static cw_status check_snapshot(cw_exec *exec, cw_findings *out) {
    CW_LOCK_CODE(exec->context);
    return cw_check_instantiation(&exec->checks, &exec->program, out);
}

static cw_status find_mistakes(cw_exec *exec) {
    cw_findings findings = {0};
    const cw_status status = check_snapshot(exec, &findings);
    cw_findings_log(&findings, exec->context, exec->graph);
    return status;
}

static cw_status build_first(cw_exec *exec) {
    CW_LOCK_CODE(exec->context);
    CW_LOCK(&exec->lock); /* a reload may already know of it */
    return cw_exec_update(exec, NULL);
}

/* The work then ran once, on some other stream, and would be missing from every launch. */
static void warn_of_empty_captures(const cw_exec *exec) {
    for (cw_node id = 1; id <= exec->program.nodes.count; id++) {
        const cw_captured_graph *captured = exec->storage.kept[id];
        if (cw_program_node(&exec->program, id)->type == &cw_capture_node && captured &&
            !captured->node_count)
            cw_context_warn(
                exec->context,
                "%s does nothing: its callback queued no work on the stream that it was given",
                cw_label_node(&exec->program, id).text);
    }
}

static cw_status instantiate(cw_exec *exec, uint32_t flags) {
    CW_USE_DEVICE(exec->context);
    CW_TRY(cw_graph_take_snapshot(exec->graph, flags, &exec->program));
    if (exec->finds_mistakes)
        CW_TRY(find_mistakes(exec));
    CW_TRY(cw_inputs_init(&exec->inputs, &exec->program));
    CW_TRY(cw_storage_init(&exec->storage, &exec->program, &exec->log, exec->checked));
    exec->program.addresses = exec->storage.addresses;
    if (cw_exec_flags_fuse(exec->context, flags))
        CW_TRY(cw_exec_start_fusing(exec));
    CW_TRY(build_first(exec));
    CW_TRY(cw_upload_buffer_send_now(&exec->storage.upload));
    if (cw_program_may_have(&exec->program, CW_NODE_CAPTURE))
        warn_of_empty_captures(exec);
    return CW_OK;
}

cw_status cw_graph_instantiate(cw_graph *graph, const cw_exec_desc *desc, cw_exec **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(graph);
    cw_exec_desc d;
    CW_TRY(cw_exec_desc_import(desc, &d));
    CW_NVTX_RANGE("instantiate", graph->name);
    cw_user_objects_collect();
    if (!graph->program.context->handle) /* there will be no launch to finish the checks */
        CW_TRY(cw_graph_check(graph, desc));

    cw_exec *exec = cw_object_create(sizeof *exec, destroy_exec);
    if (!exec)
        return cw_fail_memory();
    exec->graph = cw_retain(graph);
    exec->context = graph->program.context;
    exec->checked = d.flags & CW_EXEC_CHECKED || exec->context->checked;
    exec->finds_mistakes = cw_context_wants_checks(exec->context) && !graph->skips_checks;
    exec->outlives_captures = d.flags & CW_EXEC_OUTLIVES_CAPTURES;
    pthread_mutex_init(&exec->lock, NULL);
    cw_launch_log_init(&exec->log);
    const cw_status status = cw_graph_prefix_error(instantiate(exec, d.flags), graph);
    if (status == CW_OK)
        join_graph(exec);
    return CW_PUBLISH(status, exec, out);
}

cw_exec *cw_exec_retain(cw_exec *exec) {
    return cw_retain(exec);
}

cw_status cw_exec_release(cw_exec *exec) {
    CW_ENTER();
    cw_user_objects_collect();
    cw_release(exec);
    return CW_OK;
}

const cw_graph *cw_exec_graph(const cw_exec *exec) {
    return exec ? exec->graph : NULL;
}

cw_status cw_exec_get(const cw_exec *exec, cw_value input, cw_value *out) {
    CW_ENTER();
    CW_REQUIRE(exec);
    CW_REQUIRE(out);
    CW_LOCK_IN(exec->context, &exec->lock);
    return cw_graph_prefix_error(cw_inputs_get(&exec->inputs, &exec->program, input, out),
                                 exec->graph);
}

/* Bringing the derived values up to date changes nothing that the user can see. */
static cw_status draw_exec(cw_exec *exec, cw_document *out) {
    CW_LOCK_CODE(exec->context);
    CW_LOCK(&exec->lock);
    CW_TRY(cw_inputs_derive(&exec->inputs, &exec->program));
    return cw_draw_program(&exec->program, exec->graph->name, out);
}

cw_status cw_exec_write_dot(const cw_exec *exec, const char *path) {
    CW_ENTER();
    CW_REQUIRE(exec);
    CW_REQUIRE(path);
    cw_document document = {0};
    return cw_document_save(&document, draw_exec((cw_exec *)exec, &document), path);
}

static cw_status make_schedule(cw_exec *exec, cw_schedule **out) {
    CW_USE_DEVICE(exec->context);
    CW_LOCK_CODE(exec->context);
    CW_LOCK(&exec->lock);
    CW_TRY(cw_inputs_derive(&exec->inputs, &exec->program));
    CW_TRY(cw_exec_update(exec, NULL));

    /* The instance's own steps are those of the values that it was created with. */
    const cw_instance *instance = exec->instances[0];
    const cw_lower_options options = {
        .device = &cw_driver_queries, .previous = &instance->lowering, .fusion = exec->fusion};
    return cw_schedule_create(&exec->program, &instance->plan, &options, exec->graph->name, out);
}

cw_status cw_exec_get_schedule(cw_exec *exec, cw_schedule **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(exec);
    return cw_graph_prefix_error(make_schedule(exec, out), exec->graph);
}
