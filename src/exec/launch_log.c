#include "exec/launch_log.h"

#include <inttypes.h>
#include <string.h>

static void drop_first(cw_launch_log_list *list, size_t count) {
    if (!count)
        return;
    for (size_t i = 0; i < count; i++)
        cw_fence_store(&list->items[i].fence, (cw_fence){0});
    list->count -= count;
    memmove(list->items, list->items + count, list->count * sizeof *list->items);
}

static void append(cw_launch_log_list *list, cw_launch_log_entry entry) {
    cw_retain(entry.fence.stream);
    cw_vec_put(list, entry);
}

static bool has_passed(const cw_launch_log_entry *entry) {
    bool passed;
    return cw_fence_poll(entry->fence, &passed) == CW_OK && passed;
}

/* Steps of the golden ratio keep any number of starts as far apart as they can be. */
void cw_launch_log_init(cw_launch_log *log) {
    static _Atomic uint64_t log_count;
    log->start = atomic_fetch_add(&log_count, 1) * 0x9e3779b97f4a7c15U >> 1;
    log->latest = log->finished = log->start;
}

void cw_launch_log_note_launch(cw_launch_log *log, cw_fence fence) {
    cw_fence_store(&log->last, fence);
    if (!log->newly_retired || !fence.stream)
        return;
    cw_fence_record(fence);
    for (; log->newly_retired; log->newly_retired--)
        cw_fence_store(&log->retired.items[log->retired.count - log->newly_retired].fence, fence);
}

static void release_all_retired(cw_launch_log *log) {
    for (size_t i = 0; i < log->retired.count; i++)
        cw_release(log->retired.items[i].as.object);
    drop_first(&log->retired, log->retired.count);
    log->newly_retired = 0;
}

cw_status cw_launch_log_release_retired(cw_launch_log *log) {
    CW_TRY(cw_fence_wait(log->last));
    release_all_retired(log);
    return CW_OK;
}

void cw_launch_log_free(cw_launch_log *log, bool driver_usable) {
    if (driver_usable && log->last.stream && cw_fence_wait(log->last) == CW_OK)
        (void)cw_flush_printf(log->last.stream->context);
    cw_fence_store(&log->last, (cw_fence){0});
    release_all_retired(log);
    drop_first(&log->tickets, log->tickets.count);
    cw_vec_free(&log->retired);
    cw_vec_free(&log->tickets);
}

cw_status cw_launch_log_reserve_ticket(cw_launch_log *log) {
    cw_launch_log_list *tickets = &log->tickets;
    if (tickets->count < tickets->capacity)
        return CW_OK;
    size_t passed = 0;
    for (; passed < tickets->count && has_passed(&tickets->items[passed]); passed++)
        log->finished = tickets->items[passed].as.ticket;
    drop_first(tickets, passed);
    /* As much room again, so that the next sweep is far off. */
    return cw_vec_reserve(tickets, tickets->count + 1);
}

cw_ticket cw_launch_log_issue_ticket(cw_launch_log *log) {
    if (log->last.stream) /* every launch so far may have gone into a capture */
        cw_fence_record(log->last);
    append(&log->tickets, (cw_launch_log_entry){.fence = log->last, .as.ticket = log->latest});
    return log->latest;
}

cw_status cw_launch_log_reserve_retired(cw_launch_log *log, size_t count) {
    return cw_vec_reserve(&log->retired, count);
}

void cw_launch_log_retire(cw_launch_log *log, void *object) {
    if (!object)
        return;
    log->newly_retired++;
    append(&log->retired, (cw_launch_log_entry){.fence = log->last, .as.object = object});
}

void *cw_launch_log_pop_retired(cw_launch_log *log) {
    if (!log->retired.count || !has_passed(log->retired.items))
        return NULL;
    void *object = log->retired.items->as.object;
    log->newly_retired -= log->newly_retired == log->retired.count;
    drop_first(&log->retired, 1);
    return object;
}

cw_status cw_launch_log_find(const cw_launch_log *log, cw_ticket ticket, cw_fence *out) {
    if (ticket && (ticket <= log->start || ticket > log->latest))
        return cw_fail(CW_E_INVALID, "ticket %" PRIu64 " does not belong to this exec", ticket);
    if (ticket && ticket <= log->finished)
        return CW_OK;
    size_t at = 0;
    while (ticket && at < log->tickets.count && log->tickets.items[at].as.ticket < ticket)
        at++;
    cw_fence_store(out,
                   ticket && at < log->tickets.count ? log->tickets.items[at].fence : log->last);
    return CW_OK;
}
