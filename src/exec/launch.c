/* Launching an exec, and waiting for it. */
#include "base/entry.h"
#include "driver/nvtx.h"
#include "driver/timer.h"
#include "exec/assignments.h"
#include "exec/faults.h"
#include "exec/host_capture.h"
#include "exec/submit.h"
#include "module/warnings.h"

/* What a timed launch needs, and its result. */
typedef struct timing {
    bool is_cold;
    uint64_t timestamps;
    double seconds;
} timing;

/* What is left to do once the exec's lock is free again. */
typedef struct deferred {
    cw_submitted submitted;
    cw_ticket ticket; /* whether or not it is handed out */
    bool has_retired;
    bool has_old_owners;
    cw_assignments *assignments; /* that go with the launch, or NULL */
    cw_findings findings;
    cw_user_object *kept; /* NULL unless it goes into a capture */
} deferred;

static cw_status send_uploads(cw_exec *exec, cw_submission *submission) {
    cw_upload_buffer *regions = &exec->instances[0]->graph.regions;
    if (regions->size)
        CW_TRY(cw_upload_buffer_send(regions, submission));
    return cw_upload_buffer_send(&exec->storage.upload, submission);
}

static cw_status queue_graph(void *data, cw_submission *submission) {
    cw_exec *exec = data;
    const cw_cuda_graph *graph = &exec->instances[0]->graph;
    CW_TRY(send_uploads(exec, submission));
    submission->cost += graph->cost;
    const cw_status status = CW_CU(cuGraphLaunch, graph->exec, submission->stream->handle);
    if (status != CW_OK)
        exec->faults.is_count_unsure = true;
    return status;
}

/* The uploads go first, as they pass through the L2 cache. */
static cw_status queue_cold_graph(void *data, cw_submission *submission) {
    CW_TRY(send_uploads(data, submission));
    CW_TRY(cw_timer_empty_l2(submission));
    return queue_graph(data, submission);
}

/* Whether a pointer in a variable has changed is only certain once the launch has locked its
 * resources. If another thread keeps changing one, its writes and this launch race anyway. */
static cw_status update_and_submit(cw_exec *exec, cw_stream *stream, cw_instrument *instrument,
                                   bool is_cold, cw_submitted *out) {
    enum { MAX_TRIES = 4 };
    cw_watch *watch = &exec->storage.recognition.watch;
    for (int tries = 1;; tries++) {
        CW_TRY(cw_exec_update(exec, instrument));
        cw_instance *instance = exec->instances[0];
        const bool watches = watch->units.count && !instrument && tries < MAX_TRIES;
        const cw_work work = {&instance->resources,
                              exec,
                              exec->log.last,
                              is_cold ? queue_cold_graph : queue_graph,
                              exec,
                              watches ? watch : NULL};
        cw_graph_memory *memory = &instance->graph.memory;
        if (memory->size)
            CW_TRY(cw_graph_memory_check(memory, stream));
        cw_fault_records *records =
            instance->lowering.containment.has_contained ? exec->storage.fault_records : NULL;
        if (records)
            CW_TRY(cw_fault_log_make_room(&exec->faults, records, exec->log.last));
        const cw_status status = cw_submit(&work, stream, out);
        if (records && status == CW_OK && !out->is_outdated)
            cw_fault_log_note_launch(&exec->faults, records, exec->log.latest + 1, out->fence);
        if (memory->size)
            cw_graph_memory_note_launch(memory, out->fence);
        cw_launch_log_note_launch(&exec->log, out->fence);
        if (!out->is_outdated)
            return status;
        exec->storage.must_recognize = true;
    }
}

static cw_status find_mistakes(cw_exec *exec, cw_findings *out) {
    const cw_inputs *inputs = &exec->inputs;
    const cw_changes changes = {inputs->stale.items, inputs->stale.count, inputs->modules_changed,
                                cw_resource_set_is_outdated(&exec->instances[0]->resources)};
    return cw_check_launch(&exec->checks, &exec->program, changes, out);
}

/* Hold CW_LOCK_CODE and the exec's lock. */
static cw_status queue_launch(cw_exec *exec, cw_stream *stream, cw_instrument *instrument,
                              const timing *timed, cw_ticket *out_ticket, deferred *out) {
    cw_launch_log *log = &exec->log;
    if (out->assignments)
        CW_TRY(cw_assignments_apply(out->assignments, exec));
    if (exec->inputs.must_derive)
        CW_TRY(cw_inputs_derive(&exec->inputs, &exec->program));
    CW_TRY(cw_inputs_check_set(&exec->inputs, &exec->program));
    if (exec->finds_mistakes)
        CW_TRY(find_mistakes(exec, &out->findings));
    if (out_ticket)
        CW_TRY(cw_launch_log_reserve_ticket(log));
    exec->storage.timestamps = timed ? timed->timestamps : 0;
    CW_TRY(out->kept ? cw_exec_join_capture(exec, stream, out->kept)
                     : update_and_submit(exec, stream, instrument, timed && timed->is_cold,
                                         &out->submitted));
    out->ticket = ++log->latest;
    if (out_ticket)
        *out_ticket = cw_launch_log_issue_ticket(log);
    out->has_retired = log->retired.count;
    return CW_OK;
}

static cw_status submit(cw_exec *exec, cw_stream *stream, cw_instrument *instrument,
                        const timing *timed, cw_ticket *out_ticket, deferred *out) {
    CW_LOCK_CODE(exec->context);
    CW_LOCK(&exec->lock);
    const cw_status status = queue_launch(exec, stream, instrument, timed, out_ticket, out);
    if (out->assignments)
        cw_assignments_finish(out->assignments, exec, status == CW_OK);
    out->has_old_owners = cw_old_owners_want_poll(&exec->old_owners);
    if (status != CW_OK || !instrument)
        return status;
    const cw_resource_set *resources = &exec->instances[0]->resources;
    return instrument->conclude(instrument, resources->uses.items, resources->uses.count,
                                cw_fence_wait(exec->log.last));
}

/* For a launch that has been waited for, with `status` as the result. If a node made a stray write,
 * a contained fault is left for a wait to report. */
static cw_status report_faults(cw_exec *exec, cw_status status, const cw_stray_write *stray,
                               deferred *out) {
    if (status != CW_OK && status != CW_E_STRAY_WRITE)
        return status;
    CW_TRY(cw_exec_report_observed(exec, status, stray, &out->findings));
    return cw_exec_report_fault(exec, out->ticket);
}

static cw_status submit_instrumented(cw_exec *exec, cw_stream *stream, cw_instrument *instrument,
                                     cw_ticket *out_ticket, deferred *out) {
    CW_LOCK(&exec->context->instrument_lock);
    if (instrument->begin)
        CW_TRY(instrument->begin(instrument));
    const cw_status status = submit(exec, stream, instrument, NULL, out_ticket, out);
    return report_faults(exec, status, &instrument->stray, out);
}

/* The instrument lock keeps other timed launches away from the timestamps. */
static cw_status submit_timed(cw_exec *exec, cw_stream *stream, timing *timed, deferred *out) {
    CW_LOCK(&exec->context->instrument_lock);
    CW_TRY(cw_timer_prepare(exec->context, timed->is_cold, &timed->timestamps));
    CW_TRY(submit(exec, stream, NULL, timed, NULL, out));
    CW_TRY(cw_fence_wait(out->submitted.fence));
    return report_faults(exec, cw_timer_read(exec->context, &timed->seconds), NULL, out);
}

static void *pop_retired(cw_exec *exec) {
    CW_LOCK(&exec->lock);
    return cw_launch_log_pop_retired(&exec->log);
}

static void release_retired(cw_exec *exec) {
    for (void *object; (object = pop_retired(exec));)
        cw_release(object);
}

static const cw_function *next_warning(cw_exec *exec) {
    CW_LOCK(&exec->lock);
    return cw_resource_set_pending_warning(&exec->instances[0]->resources);
}

static void run_deferred(cw_exec *exec, deferred *work) {
    cw_findings_log(&work->findings, exec->context, exec->graph);
    if (work->has_retired)
        release_retired(exec);
    if (work->has_old_owners && !work->kept)
        cw_exec_wait_for_old_owners(exec);
    if (work->has_old_owners)
        cw_exec_release_old_owners(exec, 0);
    for (const cw_function *pending = work->submitted.pending_warning; pending;
         pending = next_warning(exec))
        cw_warn_of_unwritten_copies(pending);
}

static cw_status launch_into_capture(cw_exec *exec, cw_assignments *assignments, cw_stream *stream,
                                     cw_ticket *out_ticket) {
    CW_IGNORE_CAPTURES();
    cw_user_objects_collect();
    deferred after = {.assignments = assignments};
    CW_TRY(cw_user_object_create(exec->context, &after.kept));
    const cw_status status = submit(exec, stream, NULL, NULL, out_ticket, &after);
    cw_error_keep(true);
    run_deferred(exec, &after);
    cw_error_keep(false);
    cw_release(after.kept);
    return status;
}

static cw_status refuse_capture(const cw_exec *exec, bool is_timed) {
    return cw_fail(CW_E_UNSUPPORTED,
                   "the stream is being captured, and a %s cannot be captured, because it waits "
                   "for its nodes to finish",
                   is_timed        ? "timed launch"
                   : exec->checked ? "checked launch (CW_EXEC_CHECKED, or CW_CHECK=1)"
                                   : "profiled launch");
}

/* With an instrument or with `timed` it waits for the launch. The context must be current. */
static cw_status launch(cw_exec *exec, cw_assignments *assignments, cw_stream *stream,
                        cw_instrument *instrument, timing *timed, cw_ticket *out_ticket) {
    bool is_captured;
    CW_TRY(cw_stream_choose(exec->context, &stream, &is_captured));
    if (is_captured)
        return cw_graph_prefix_error(
            instrument || timed ? refuse_capture(exec, timed)
                                : launch_into_capture(exec, assignments, stream, out_ticket),
            exec->graph);
    deferred after = {.assignments = assignments};
    const cw_status status = timed ? submit_timed(exec, stream, timed, &after)
                             : instrument
                                 ? submit_instrumented(exec, stream, instrument, out_ticket, &after)
                                 : submit(exec, stream, NULL, NULL, out_ticket, &after);
    if (status == CW_OK) {
        if (after.has_retired || after.has_old_owners || after.submitted.pending_warning ||
            after.findings.items)
            run_deferred(exec, &after);
        return cw_timeline_throttle(after.submitted.fence, after.submitted.cost);
    }
    cw_error_keep(true); /* an instrument may fail a launch that ran */
    run_deferred(exec, &after);
    cw_error_keep(false);
    return cw_graph_prefix_error(status, exec->graph);
}

static cw_status launch_checked(cw_exec *exec, cw_assignments *assignments, cw_stream *stream,
                                cw_ticket *out_ticket) {
    CW_IGNORE_CAPTURES();
    cw_label unguarded = {0};
    cw_instrument *checker;
    CW_TRY(cw_checker_create(&exec->program, &unguarded, &checker));
    const cw_status status = launch(exec, assignments, stream, checker, NULL, out_ticket);
    cw_release(checker);
    if (status == CW_OK && *unguarded.text && !atomic_exchange(&exec->warned_of_guards, true))
        cw_context_warn(exec->context,
                        "a checked launch cannot see writes past the ends of %s; create it with "
                        "CW_BUFFER_GUARDED, or set CW_CHECK=1",
                        unguarded.text);
    return status;
}

static cw_status launch_with(cw_exec *exec, cw_assignments *assignments, cw_stream *stream,
                             cw_ticket *out_ticket) {
    CW_NVTX_RANGE("launch", exec->graph->name);
    CW_USE_DEVICE_TO_LAUNCH(exec->context);
    return exec->checked ? launch_checked(exec, assignments, stream, out_ticket)
                         : launch(exec, assignments, stream, NULL, NULL, out_ticket);
}

cw_status cw_exec_launch(cw_exec *exec, cw_stream *stream, cw_ticket *out_ticket) {
    CW_ENTER();
    CW_REQUIRE(exec);
    return launch_with(exec, NULL, stream, out_ticket);
}

static cw_status set_and_launch(cw_exec *exec, cw_assignments *assignments, cw_stream *stream,
                                cw_ticket *out_ticket) {
    CW_ENTER_AS("cw_exec_set_and_launch");
    if (!exec)
        return cw_fail(CW_E_INVALID, "cw_exec_set_and_launch: exec is NULL");
    return launch_with(exec, assignments, stream, out_ticket);
}

cw_status cw_exec_set_and_launch(cw_exec *exec, const cw_assignment *assignments, size_t count,
                                 cw_stream *stream, cw_ticket *out_ticket) {
    cw_assignments changes;
    cw_status status = cw_assignments_init(&changes, assignments, count);
    if (status == CW_OK)
        status = set_and_launch(exec, &changes, stream, out_ticket);
    return cw_assignments_free(&changes, status);
}

cw_status cw_exec_profile(cw_exec *exec, cw_stream *stream, cw_profile **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(exec);
    CW_NVTX_RANGE("profile", exec->graph->name);
    CW_USE_DEVICE(exec->context);
    cw_profile *profile = NULL;
    cw_instrument *profiler;
    CW_TRY(cw_profiler_create(&exec->program, exec->graph->name, &profile, &profiler));
    const cw_status status = launch(exec, NULL, stream, profiler, NULL, NULL);
    cw_release(profiler);
    return CW_PUBLISH(status, profile, out);
}

cw_status cw_exec_time(cw_exec *exec, cw_stream *stream, const cw_time_desc *desc,
                       double *out_seconds) {
    CW_ENTER();
    CW_REQUIRE(exec);
    CW_REQUIRE(out_seconds);
    cw_time_desc d;
    CW_TRY(cw_import(cw_time_desc, reserved, &d, desc));
    CW_TRY(cw_check_bits(".flags", d.flags, CW_TIME_COLD));
    CW_TRY(cw_check_bits(".reserved", d.reserved, 0));
    CW_NVTX_RANGE("time", exec->graph->name);
    CW_USE_DEVICE(exec->context);
    timing timed = {.is_cold = d.flags & CW_TIME_COLD};
    CW_TRY(launch(exec, NULL, stream, NULL, &timed, NULL));
    *out_seconds = timed.seconds;
    return CW_OK;
}

/* What a wait or a poll needs to know of the exec. */
typedef struct awaited {
    cw_ticket ticket; /* never 0 */
    cw_fence fence;
    bool may_fault;
    bool has_old_owners;
} awaited;

static cw_status find_launch(cw_exec *exec, cw_ticket ticket, awaited *out) {
    CW_LOCK(&exec->lock);
    out->ticket = ticket ? ticket : exec->log.latest;
    out->may_fault = exec->storage.fault_records;
    out->has_old_owners = exec->old_owners.queue.count;
    return cw_launch_log_find(&exec->log, ticket, &out->fence);
}

/* Polls if there is `out_done`, and otherwise waits. */
static cw_status await(cw_exec *exec, cw_ticket ticket, bool reports_faults, bool *out_done) {
    CW_USE_DEVICE(exec->context);
    awaited found = {0};
    CW_TRY(find_launch(exec, ticket, &found));
    cw_status status = out_done ? cw_fence_poll(found.fence, out_done) : cw_fence_wait(found.fence);
    if (status == CW_OK && !out_done)
        status = cw_flush_printf(exec->context);
    cw_fence_store(&found.fence, (cw_fence){0});
    if (status == CW_OK && !out_done)
        release_retired(exec);
    if (status == CW_OK && found.has_old_owners)
        cw_exec_release_old_owners(exec, !out_done || *out_done ? found.ticket : 0);
    if (status == CW_OK && reports_faults && found.may_fault && (!ticket || !out_done || *out_done))
        status = cw_exec_report_fault(exec, ticket);
    return status;
}

cw_status cw_exec_wait_for_launches(cw_exec *exec) {
    return await(exec, 0, false, NULL);
}

cw_status cw_exec_wait(cw_exec *exec, cw_ticket ticket) {
    CW_ENTER();
    CW_REQUIRE(exec);
    return cw_graph_prefix_error(await(exec, ticket, true, NULL), exec->graph);
}

cw_status cw_exec_poll(cw_exec *exec, cw_ticket ticket, bool *out_done) {
    CW_ENTER();
    CW_REQUIRE(exec);
    CW_REQUIRE(out_done);
    return cw_graph_prefix_error(await(exec, ticket, true, out_done), exec->graph);
}
