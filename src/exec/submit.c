#include "exec/submit.h"

#include "driver/batch.h"

static bool may_lack_hoisted(const cw_unit_use *entry) {
    const cw_constant_cache *cache = &entry->unit->constant_cache;
    return entry->hoisted.count && (entry->version != cache->version || cache->escaped);
}

static cw_status gather_hoisted(cw_unit_use *entry, cw_submission *submission, cw_batch *batch) {
    cw_constant_cache *cache = &entry->unit->constant_cache;
    while (entry->gathered < entry->hoisted.count) {
        const cw_constant_write copy = cw_constant_cache_gather(
            cache, entry->hoisted.items, entry->hoisted.count, &entry->gathered);
        const size_t size = copy.range.end - copy.range.begin;
        if (!size)
            continue;
        CW_TRY(cw_submission_prepare_upload(submission, &entry->unit->hazards, size));
        CW_TRY(cw_batch_add(batch, copy.range.begin, copy.data, size));
    }
    entry->version = cache->version;
    return CW_OK;
}

static cw_status send_hoisted(cw_resource_set *set, cw_submission *submission) {
    cw_batch batch;
    batch.stream = submission->stream->handle;
    batch.count = 0;
    for (size_t u = 0; u < set->units.count; u++)
        if (may_lack_hoisted(&set->units.items[u]))
            CW_TRY(gather_hoisted(&set->units.items[u], submission, &batch));
    return cw_batch_flush(&batch);
}

/* The write may or may not have been sent. One that cannot be undone is sent again, so that the
 * device agrees with the cache either way. */
static void undo_write(cw_unit *unit, cw_submission *submission, cw_constant_write write) {
    cw_constant_cache *cache = &unit->constant_cache;
    const size_t size = write.range.end - write.range.begin;
    if (write.undoable)
        cw_constant_cache_store(cache, cw_constant_cache_inverse(cache, write));
    if (cw_submission_prepare_upload(submission, &unit->hazards, size) != CW_OK ||
        cw_batch_send(submission->stream->handle, write.range.begin,
                      cache->bytes + (write.range.begin - cache->range.begin), size) != CW_OK)
        cw_constant_cache_invalidate(cache, write.range, CW_CACHE_STALE);
}

static void undo_hoisted(const cw_resource_set *set, cw_submission *submission) {
    cw_error_keep(true);
    for (size_t u = 0; u < set->units.count; u++) {
        const cw_unit_use *entry = &set->units.items[u];
        for (size_t i = 0; i < entry->gathered; i++)
            undo_write(entry->unit, submission, entry->hoisted.items[i]);
    }
    cw_error_keep(false);
}

/* Either for the changes whose bytes the host has, or for the others. */
static void invalidate_changes(const cw_unit_use *entry, bool with_data) {
    for (size_t i = 0; i < entry->changes.count; i++) {
        const cw_variable_change *change = &entry->changes.items[i];
        if (!change->write.data != with_data)
            cw_constant_cache_invalidate(&entry->unit->constant_cache, change->write.range,
                                         change->validity ? change->validity : CW_CACHE_STALE);
    }
}

static void finish_changes(const cw_unit_use *entry) {
    for (size_t i = 0; entry->changed_bytes && i < entry->changes.count; i++) {
        const cw_variable_change *change = &entry->changes.items[i];
        if (change->write.data)
            cw_variable_note_write(change->variable, change->write);
        else /* a write that was just noted may overlap it */
            cw_constant_cache_invalidate(&entry->unit->constant_cache, change->write.range,
                                         change->validity);
    }
}

static bool has_all_hoisted(cw_unit_use *entry) {
    const cw_constant_cache *cache = &entry->unit->constant_cache;
    if (!may_lack_hoisted(entry))
        return true;
    for (size_t i = 0; i < entry->hoisted.count; i++)
        if (!cw_constant_cache_holds(cache, &entry->hoisted.items[i]))
            return false;
    entry->version = cache->version;
    return true;
}

/* Whether the work changes nothing in the records of its units. */
static bool only_reads_units(const cw_work *work) {
    cw_resource_set *set = work->resources;
    for (size_t u = 0; u < set->units.count; u++)
        if (set->units.items[u].changes.count || !has_all_hoisted(&set->units.items[u]))
            return false;
    return !work->watch || cw_watch_units_are_current(work->watch);
}

/* Threads that only read a unit launch side by side. Whether this one does shows only under the
 * locks, so it starts by assuming the same as last time. */
static void lock_resources(const cw_work *work, cw_submission *submission) {
    submission->use_count = work->resources->uses.count;
    submission->may_write = work->resources->wrote_units;
    cw_submission_lock(submission);
    if (submission->may_write || only_reads_units(work))
        return;
    cw_submission_unlock(submission);
    submission->may_write = true;
    cw_submission_lock(submission);
}

/* `*reserved` counts the writes for which room has been made in the write logs. */
static cw_status reserve_writes(const cw_resource_set *set, size_t *reserved) {
    for (; *reserved < set->unlogged.count; ++*reserved) {
        const cw_named_write *write = &set->unlogged.items[*reserved];
        CW_TRY(cw_symbol_reserve_write(write->symbol, write->written));
    }
    return CW_OK;
}

static void commit_writes(const cw_resource_set *set, size_t reserved, bool happened) {
    for (size_t i = 0; i < reserved; i++)
        cw_symbol_commit_write(set->unlogged.items[i].symbol, set->unlogged.items[i].written,
                               happened);
}

static cw_status queue(const cw_work *work, cw_submission *submission, size_t *reserved,
                       bool *is_outdated) {
    cw_resource_set *set = work->resources;
    for (size_t u = 0; u < set->units.count; u++)
        set->units.items[u].gathered = 0;
    CW_TRY(reserve_writes(set, reserved));

    lock_resources(work, submission);
    CW_TRY(cw_submission_order(submission));
    if (!submission->may_write)
        return work->queue(work->data, submission);
    *is_outdated = work->watch && cw_watch_units_changed(work->watch);
    if (*is_outdated)
        return CW_OK;
    CW_TRY(send_hoisted(set, submission));
    set->wrote_units = submission->cost != 0;
    for (size_t u = 0; u < set->units.count; u++) {
        set->wrote_units |= set->units.items[u].changes.count != 0;
        invalidate_changes(&set->units.items[u], false);
        CW_TRY(cw_stored_words_reserve(&set->units.items[u].unit->stored_words,
                                       set->units.items[u].changed_bytes));
    }
    const cw_status status = work->queue(work->data, submission);
    for (size_t u = 0; u < set->units.count; u++) {
        if (status == CW_OK)
            finish_changes(&set->units.items[u]);
        else /* it may have been queued all the same */
            invalidate_changes(&set->units.items[u], true);
    }
    return status;
}

cw_status cw_submit(const cw_work *work, cw_stream *stream, cw_submitted *out) {
    cw_resource_set *set = work->resources;
    *out = (cw_submitted){.fence = work->after};
    cw_timeline_begin(stream, set->signature + (uintptr_t)work->owner);
    CW_TRY(cw_timeline_wait_for(stream, work->after));

    cw_submission submission = {.stream = stream, .uses = set->uses.items};
    size_t reserved = 0;
    const cw_status status = queue(work, &submission, &reserved, &out->is_outdated);
    if (status != CW_OK)
        undo_hoisted(set, &submission);
    out->fence = cw_submission_end(&submission);
    commit_writes(set, reserved, status == CW_OK && !out->is_outdated);
    if (out->is_outdated)
        return CW_OK;
    if (status != CW_OK) {
        cw_timeline_abandon(out->fence);
        return status;
    }
    set->unlogged.count = 0;
    out->cost = submission.cost;
    out->pending_warning = cw_resource_set_pending_warning(set);
    return CW_OK;
}

static void note_possible_changes(const cw_unit_use *entry) {
    for (size_t i = 0; i < entry->changes.count; i++) {
        const cw_constant_write write = entry->changes.items[i].write;
        cw_constant_cache_invalidate(&entry->unit->constant_cache, write.range, CW_CACHE_VOLATILE);
        if (write.data)
            cw_stored_words_note_possible(&entry->unit->stored_words, write);
    }
}

cw_status cw_submit_to_capture(const cw_work *work, cw_stream *stream) {
    const cw_resource_set *set = work->resources;
    size_t reserved = 0;
    cw_status status = reserve_writes(set, &reserved);
    if (status == CW_OK) {
        cw_submission submission = {.stream = stream,
                                    .uses = set->uses.items,
                                    .use_count = set->uses.count,
                                    .may_write = true};
        cw_submission_lock(&submission);
        status = work->queue(work->data, &submission);
        for (size_t u = 0; status == CW_OK && u < set->units.count; u++)
            note_possible_changes(&set->units.items[u]);
        cw_submission_unlock(&submission);
    }
    commit_writes(set, reserved, status == CW_OK);
    return status;
}
