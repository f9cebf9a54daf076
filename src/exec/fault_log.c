#include "exec/fault_log.h"

void cw_fault_log_free(cw_fault_log *log) {
    for (size_t i = 0; i < log->faults.count; i++)
        cw_fault_free(&log->faults.items[i].fault);
    for (size_t i = 0; i < log->captured.count; i++)
        cw_release(log->captured.items[i]);
    for (size_t i = 0; i < CW_COUNT_OF(log->checkpoints); i++)
        cw_fence_store(&log->checkpoints[i], (cw_fence){0});
    cw_vec_free(&log->faults);
    cw_vec_free(&log->captured);
    free(log->tickets);
}

/* ---- Reading the rings ---- */

static void lose(cw_fault_log *log, cw_logged_fault *old) {
    log->lost_unreported += !old->is_reported;
    if (old->ticket && (!log->first_lost || old->ticket < log->first_lost))
        log->first_lost = old->ticket;
    if (old->ticket > log->last_lost)
        log->last_lost = old->ticket;
    cw_fault_free(&old->fault);
}

/* The earliest unreported fault stays, since a wait with ticket 0 has to describe it. */
static void lose_oldest(cw_fault_log *log) {
    cw_logged_fault *faults = log->faults.items;
    const size_t end = log->faults.count - CW_KEPT_FAULTS;
    size_t kept = 0;
    for (size_t i = 0; i < end; i++) {
        if (!kept && !faults[i].is_reported)
            faults[kept++] = faults[i];
        else
            lose(log, &faults[i]);
    }
    memmove(faults + kept, faults + end, CW_KEPT_FAULTS * sizeof *faults);
    log->faults.count = kept + CW_KEPT_FAULTS;
    log->reported_until = 0;
}

static cw_status read_ring(cw_fault_log *log, cw_fault_records *records, bool has_replays) {
    while (cw_fault_records_have_unread(records)) {
        if (log->faults.count == (size_t)2 * CW_KEPT_FAULTS)
            lose_oldest(log);
        CW_TRY(cw_vec_reserve(&log->faults, 1));
        const cw_fault fault = cw_fault_records_take(records);
        const cw_ticket ticket =
            has_replays || !log->tickets ? 0 : log->tickets[fault.slot.launch % records->room];
        cw_vec_put(&log->faults, (cw_logged_fault){.fault = fault, .ticket = ticket});
    }
    log->lost_unreported += cw_fault_records_take_dropped(records);
    cw_fault_records_trim(records);
    return CW_OK;
}

cw_status cw_fault_log_read(cw_fault_log *log, cw_fault_records *records, cw_launch_log *launches) {
    CW_TRY(read_ring(log, records, false));
    for (size_t i = 0; i < log->captured.count;) {
        cw_fault_records *captured = log->captured.items[i];
        const bool is_gone = !cw_in_use(&captured->object); /* so its last replay has ended */
        CW_TRY(read_ring(log, captured, true));
        if (is_gone) {
            CW_TRY(cw_launch_log_reserve_retired(launches, 1));
            cw_launch_log_retire(launches, captured);
            log->captured.items[i] = log->captured.items[--log->captured.count];
        } else {
            i++;
        }
    }
    return CW_OK;
}

/* ---- Launches ---- */

cw_status cw_fault_log_make_room(cw_fault_log *log, cw_fault_records *records, cw_fence latest) {
    if (!log->tickets)
        log->tickets = calloc(records->room, sizeof *log->tickets);
    if (!log->tickets)
        return cw_fail_memory();
    CW_TRY(cw_fence_wait(log->is_count_unsure ? latest : log->checkpoints[0]));
    CW_TRY(read_ring(log, records, false));
    if (log->is_count_unsure)
        CW_TRY(cw_fault_records_count_launches(records, &log->launches));
    log->is_count_unsure = false;
    log->tickets[(log->launches + 1) % records->room] = 0; /* in case it fails and still runs */
    return CW_OK;
}

void cw_fault_log_note_launch(cw_fault_log *log, const cw_fault_records *records, cw_ticket ticket,
                              cw_fence fence) {
    log->tickets[++log->launches % records->room] = ticket;
    if (++log->since_checkpoint < records->room / 2)
        return;
    log->since_checkpoint = 0;
    cw_fence_record(fence);
    cw_fence_store(&log->checkpoints[0], log->checkpoints[1]);
    cw_fence_store(&log->checkpoints[1], fence);
}

/* ---- Answers ---- */

static void report(cw_logged_fault *logged, cw_fault_answer *out) {
    out->is_found = logged->is_reported = true;
    out->fault = cw_fault_copy(&logged->fault);
    out->is_replay = !logged->ticket;
}

static cw_status take_all(cw_fault_log *log, cw_fault_answer *out) {
    out->more = log->lost_unreported;
    log->lost_unreported = 0;
    for (size_t i = log->reported_until; i < log->faults.count; i++) {
        cw_logged_fault *logged = &log->faults.items[i];
        if (out->is_found)
            out->more += !logged->is_reported;
        else if (!logged->is_reported)
            report(logged, out);
        logged->is_reported = true;
    }
    log->reported_until = log->faults.count;
    if (out->is_found || !out->more)
        return CW_OK;
    return cw_fail(CW_E_LIMIT,
                   "%" PRIu64 " launch%s had a contained fault whose details were discarded, "
                   "because too many faults were waiting to be reported",
                   out->more, out->more == 1 ? "" : "es");
}

cw_status cw_fault_log_take(cw_fault_log *log, cw_ticket ticket, cw_fault_answer *out) {
    *out = (cw_fault_answer){0};
    if (!ticket)
        return take_all(log, out);
    for (size_t i = log->faults.count; i-- > 0;) {
        cw_logged_fault *logged = &log->faults.items[i];
        if (logged->ticket == ticket) {
            report(logged, out);
            return CW_OK;
        }
        if (logged->ticket && logged->ticket < ticket)
            break;
    }
    if (ticket < log->first_lost || ticket > log->last_lost)
        return CW_OK;
    return cw_fail(CW_E_LIMIT,
                   "it is no longer known whether the launch of ticket %" PRIu64
                   " had a contained fault: an exec keeps the latest %d",
                   ticket, CW_KEPT_FAULTS);
}
