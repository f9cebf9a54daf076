/* Launching an exec, and waiting for it. */
#include "base/entry.h"
#include "driver/nvtx.h"
#include "exec/exec.h"
#include "module/warnings.h"

/* What is left to do once the exec's lock is free again. */
typedef struct aftermath {
    cw_fence fence;
    uint64_t cost;
    bool has_garbage;
    const cw_function *pending;
} aftermath;

static cw_status queue_work(cw_exec *exec, cw_stream *stream, cw_submission *submission) {
    CW_TRY(cw_footprint_begin(&exec->footprint, stream, submission));
    CW_TRY(cw_payload_upload(&exec->payload, submission));
    submission->cost += exec->build->cost;
    return CW_CU(cuGraphLaunch, exec->build->exec, stream->handle);
}

static cw_status submit(cw_exec *exec, cw_stream *stream, cw_ticket *out_ticket, aftermath *out) {
    cw_launch_log *log = &exec->log;
    CW_TRY(cw_inputs_check_set(&exec->inputs, &exec->program));
    CW_TRY(cw_exec_refresh(exec));
    if (out_ticket)
        CW_TRY(cw_launch_log_reserve_ticket(log));
    cw_timeline_begin(stream, exec->footprint.signature + (uintptr_t)exec);
    CW_TRY(cw_timeline_wait_for(stream, log->last));

    cw_submission submission;
    const cw_status status = queue_work(exec, stream, &submission);
    if (status != CW_OK)
        cw_footprint_undo(&exec->footprint, &submission);
    cw_fence_store(&log->last, cw_submission_end(&submission));
    cw_footprint_settle(&exec->footprint, status == CW_OK);
    if (status != CW_OK) {
        cw_timeline_abandon(log->last);
        return status;
    }

    log->latest++;
    if (out_ticket)
        *out_ticket = cw_launch_log_issue_ticket(log);
    *out = (aftermath){.fence = log->last,
                       .cost = submission.cost,
                       .has_garbage = log->retired.count,
                       .pending = cw_footprint_suspect(&exec->footprint)};
    return CW_OK;
}

static cw_status launch_plain(cw_exec *exec, cw_stream *stream, cw_ticket *out_ticket,
                              aftermath *out) {
    CW_LOCK_CODE(exec->context);
    CW_LOCK(&exec->lock);
    return submit(exec, stream, out_ticket, out);
}

static cw_status run_probed(cw_exec *exec, cw_stream *stream, cw_probe *probe,
                            cw_ticket *out_ticket, aftermath *out) {
    CW_LOCK_CODE(exec->context);
    CW_LOCK(&exec->lock);
    exec->probe = probe;
    exec->must_rebuild = true;
    const cw_status status = submit(exec, stream, out_ticket, out);
    exec->probe = NULL;
    exec->must_rebuild = true;
    return status == CW_OK ? probe->conclude(probe, exec, cw_fence_wait(out->fence)) : status;
}

static cw_status launch_probed(cw_exec *exec, cw_stream *stream, cw_probe *probe,
                               cw_ticket *out_ticket, aftermath *out) {
    CW_LOCK(&exec->context->instrument_lock);
    if (probe->begin)
        CW_TRY(probe->begin(probe, exec));
    return run_probed(exec, stream, probe, out_ticket, out);
}

static void *take_garbage(cw_exec *exec) {
    CW_LOCK(&exec->lock);
    return cw_launch_log_take_garbage(&exec->log);
}

static void collect_garbage(cw_exec *exec) {
    for (void *garbage; (garbage = take_garbage(exec));)
        cw_release(garbage);
}

static const cw_function *find_suspect(cw_exec *exec) {
    CW_LOCK(&exec->lock);
    return cw_footprint_suspect(&exec->footprint);
}

static void tidy_up(cw_exec *exec, aftermath after) {
    if (after.has_garbage)
        collect_garbage(exec);
    for (; after.pending; after.pending = find_suspect(exec))
        cw_warn_of_unwritten_copies(after.pending);
}

cw_status cw_exec_launch_with(cw_exec *exec, cw_stream *stream, cw_probe *probe,
                              cw_ticket *out_ticket) {
    CW_TRY(cw_stream_choose(exec->context, &stream));
    aftermath after = {0};
    const cw_status status = probe ? launch_probed(exec, stream, probe, out_ticket, &after)
                                   : launch_plain(exec, stream, out_ticket, &after);
    if (status == CW_OK) {
        if (after.has_garbage || after.pending)
            tidy_up(exec, after);
        return cw_timeline_throttle(after.fence, after.cost);
    }
    cw_error_keep(true); /* a probe may fail a launch that ran */
    tidy_up(exec, after);
    cw_error_keep(false);
    return cw_graph_prefix_error(status, exec->graph);
}

cw_status cw_exec_launch(cw_exec *exec, cw_stream *stream, cw_ticket *out_ticket) {
    CW_ENTER();
    CW_REQUIRE(exec);
    CW_NVTX_RANGE("launch", exec->graph->name);
    CW_USE_DEVICE_TO_LAUNCH(exec->context);
    return exec->checked ? cw_exec_launch_checked(exec, stream, out_ticket)
                         : cw_exec_launch_with(exec, stream, NULL, out_ticket);
}

static cw_status find_launch(cw_exec *exec, cw_ticket ticket, cw_fence *out) {
    CW_LOCK(&exec->lock);
    return cw_launch_log_find(&exec->log, ticket, out);
}

/* Polls if there is `out_done`, and else waits. */
static cw_status await(cw_exec *exec, cw_ticket ticket, bool *out_done) {
    CW_USE_DEVICE(exec->context);
    cw_fence fence = {0};
    CW_TRY(find_launch(exec, ticket, &fence));
    const cw_status status = out_done ? cw_fence_poll(fence, out_done) : cw_fence_wait(fence);
    cw_fence_store(&fence, (cw_fence){0});
    if (status == CW_OK && !out_done)
        collect_garbage(exec);
    return cw_graph_prefix_error(status, exec->graph);
}

cw_status cw_exec_wait(cw_exec *exec, cw_ticket ticket) {
    CW_ENTER();
    CW_REQUIRE(exec);
    return await(exec, ticket, NULL);
}

cw_status cw_exec_poll(cw_exec *exec, cw_ticket ticket, bool *out_done) {
    CW_ENTER();
    CW_REQUIRE(exec);
    CW_REQUIRE(out_done);
    return await(exec, ticket, out_done);
}
