/* Lowering host and capture nodes. A recording is used for as long as its arguments stay the same.
 */
#include "exec/arguments.h"
#include "exec/lower.h"

static cw_status resolve(cw_lowering *l, const cw_graph_node *node, cw_operand operand,
                         cw_value *out) {
    *out = (cw_value){.kind = operand.kind, .as.u64 = operand.as.bits, .size = operand.size};
    if (!cw_kind_is_memory(operand.kind) || operand.kind == CW_VALUE_NULL)
        return CW_OK;
    cw_place place;
    CW_TRY(cw_place_of(&l->locator, operand, &place));
    const bool on_device = node->type == &cw_capture_node && place.memory_kind == CW_MEMORY_DEVICE;
    out->kind = on_device ? CW_VALUE_DEVICE : CW_VALUE_HOST;
    out->as.address = place.address;
    /* A captured copy would read it at launch, before the nodes ahead of this one had run. */
    if (node->type == &cw_capture_node && place.memory_kind == CW_MEMORY_PAGEABLE)
        return cw_fail(CW_E_INVALID, "captured work cannot use host memory that is not pinned; use "
                                     "a buffer made with CW_BUFFER_HOST");
    return CW_OK;
}

static cw_status resolve_args(cw_lowering *l, const cw_graph_node *node) {
    const size_t count = node->as.user.arg_count;
    CW_TRY(cw_vec_reserve(&l->callback_args, count));
    for (size_t i = 0; i < count; i++)
        CW_TRY_AT(
            resolve(l, node, cw_program_operand(l->program, node, i), &l->callback_args.items[i]),
            ".args[%zu]", i);
    return CW_OK;
}

cw_status cw_lower_host(cw_lowering *l, const cw_graph_node *node) {
    CW_TRY(resolve_args(l, node));
    CW_TRY(cw_job_create((cw_rect){0}, &l->lowered->job));
    cw_job *job = l->lowered->job;
    job->callback = node->as.user.callback;
    CW_TRY(cw_arguments_copy(l->callback_args.items, node->as.user.arg_count, &job->args));
    return cw_emit_host(&l->emitter, cw_job_run, job);
}

static cw_status record(cw_lowering *l, const cw_graph_node *node, cw_recording **out) {
    if (!l->capture_stream)
        CW_TRY(cw_stream_create(l->program->context, NULL, &l->capture_stream));
    return cw_recording_create(node, l->callback_args.items, l->capture_stream, out);
}

static cw_status check_fits_body(const cw_recording *recording) {
    if (recording->allocates)
        return cw_fail(
            CW_E_INVALID,
            "a conditional body cannot hold alloc or free nodes, and the captured work allocates; "
            "give cuBLAS a workspace with cublasSetWorkspace, after cublasSetStream");
    if (recording->needs_host)
        return cw_fail(
            CW_E_INVALID,
            "a conditional body cannot hold host or event nodes, and the captured work has some");
    return CW_OK;
}

cw_status cw_lower_capture(cw_lowering *l, const cw_graph_node *node) {
    CW_TRY(resolve_args(l, node));
    cw_recording *recording = l->old.rebound ? NULL : l->old.recording;
    const bool updating = l->emitter.exec;
    const bool current =
        recording && (updating || recording->graph) &&
        cw_arguments_equal(recording->args, l->callback_args.items, node->as.user.arg_count);
    if (current)
        cw_retain(recording);
    else if (l->lowered->on)
        CW_TRY(record(l, node, &recording));
    else
        return cw_emit_nothing(&l->emitter);
    l->lowered->recording = recording;

    if (!recording->node_count || (!l->lowered->on && recording->always_runs))
        return cw_emit_nothing(&l->emitter);
    if (node->in_body)
        CW_TRY(check_fits_body(recording));
    return current && updating ? cw_emit_same(&l->emitter)
                               : cw_emit_recording(&l->emitter, recording);
}
