/* Launching an exec, and waiting for it. */
#include "base/entry.h"
#include "driver/nvtx.h"
#include "exec/exec.h"
#include "module/oversight.h"

/* What is left to do once the exec's lock is free again. */
typedef struct aftermath {
    cw_point point;
    uint64_t cost;
    bool has_garbage;
    const cw_function *suspect;
} aftermath;

static cw_status queue_work(cw_exec *exec, cw_stream *stream, cw_submission *submission) {
    CW_TRY(cw_footprint_begin(&exec->footprint, stream, submission));
    CW_TRY(cw_payload_upload(&exec->payload, submission));
    submission->cost += exec->build->cost;
    return CW_CU(cuGraphLaunch, exec->build->exec, stream->handle);
}

static cw_status submit(cw_exec *exec, cw_stream *stream, cw_ticket *out_ticket, aftermath *out) {
    cw_ledger *ledger = &exec->ledger;
    CW_TRY(cw_inputs_check_set(&exec->inputs, &exec->program));
    CW_TRY(cw_exec_refresh(exec));
    if (out_ticket)
        CW_TRY(cw_ledger_reserve_ticket(ledger));
    cw_timeline_begin(stream, exec->footprint.signature + (uintptr_t)exec);
    CW_TRY(cw_timeline_follow(stream, ledger->last));

    cw_submission submission;
    const cw_status status = queue_work(exec, stream, &submission);
    if (status != CW_OK)
        cw_footprint_undo(&exec->footprint, &submission);
    cw_point_store(&ledger->last, cw_submission_end(&submission));
    cw_footprint_settle(&exec->footprint, status == CW_OK);
    if (status != CW_OK) {
        cw_timeline_give_up(ledger->last);
        return status;
    }

    ledger->latest++;
    if (out_ticket)
        *out_ticket = cw_ledger_issue_ticket(ledger);
    *out = (aftermath){.point = ledger->last,
                       .cost = submission.cost,
                       .has_garbage = ledger->retired.count,
                       .suspect = cw_footprint_suspect(&exec->footprint)};
    return CW_OK;
}

static cw_status launch_plain(cw_exec *exec, cw_stream *stream, cw_ticket *out_ticket,
                              aftermath *out) {
    CW_PIN_CODE(exec->context);
    CW_LOCK(&exec->lock);
    return submit(exec, stream, out_ticket, out);
}

static cw_status run_probed(cw_exec *exec, cw_stream *stream, cw_probe *probe,
                            cw_ticket *out_ticket, aftermath *out) {
    CW_PIN_CODE(exec->context);
    CW_LOCK(&exec->lock);
    exec->probe = probe;
    exec->must_rebuild = true;
    const cw_status status = submit(exec, stream, out_ticket, out);
    exec->probe = NULL;
    exec->must_rebuild = true;
    return status == CW_OK ? probe->conclude(probe, exec, cw_point_wait(out->point)) : status;
}

static cw_status launch_probed(cw_exec *exec, cw_stream *stream, cw_probe *probe,
                               cw_ticket *out_ticket, aftermath *out) {
    CW_LOCK(&exec->context->probe_lock);
    if (probe->begin)
        CW_TRY(probe->begin(probe, exec));
    return run_probed(exec, stream, probe, out_ticket, out);
}

static void *take_garbage(cw_exec *exec) {
    CW_LOCK(&exec->lock);
    return cw_ledger_take_garbage(&exec->ledger);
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
    for (; after.suspect; after.suspect = find_suspect(exec))
        cw_oversight_warn(after.suspect);
}

cw_status cw_exec_launch_with(cw_exec *exec, cw_stream *stream, cw_probe *probe,
                              cw_ticket *out_ticket) {
    CW_TRY(cw_stream_choose(exec->context, &stream));
    aftermath after = {0};
    const cw_status status = probe ? launch_probed(exec, stream, probe, out_ticket, &after)
                                   : launch_plain(exec, stream, out_ticket, &after);
    if (status == CW_OK) {
        if (after.has_garbage || after.suspect)
            tidy_up(exec, after);
        return cw_timeline_pace(after.point, after.cost);
    }
    cw_error_keep(true); /* a probe may fail a launch that ran */
    tidy_up(exec, after);
    cw_error_keep(false);
    return cw_graph_blame(status, exec->graph);
}

cw_status cw_exec_launch(cw_exec *exec, cw_stream *stream, cw_ticket *out_ticket) {
    CW_ENTER();
    CW_REQUIRE(exec);
    CW_NVTX_RANGE("launch", exec->graph->name);
    CW_USE_DEVICE_TO_LAUNCH(exec->context);
    return exec->checked ? cw_exec_launch_checked(exec, stream, out_ticket)
                         : cw_exec_launch_with(exec, stream, NULL, out_ticket);
}

static cw_status find_launch(cw_exec *exec, cw_ticket ticket, cw_point *out) {
    CW_LOCK(&exec->lock);
    return cw_ledger_find(&exec->ledger, ticket, out);
}

/* Polls if there is `out_done`, and else waits. */
static cw_status await(cw_exec *exec, cw_ticket ticket, bool *out_done) {
    CW_USE_DEVICE(exec->context);
    cw_point point = {0};
    CW_TRY(find_launch(exec, ticket, &point));
    const cw_status status = out_done ? cw_point_poll(point, out_done) : cw_point_wait(point);
    cw_point_store(&point, (cw_point){0});
    if (status == CW_OK && !out_done)
        collect_garbage(exec);
    return cw_graph_blame(status, exec->graph);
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
