#include "driver/hazard.h"

void cw_hazards_init(cw_hazards *hazards) {
    cw_rwlock_init(&hazards->lock);
}

/* The lock lets the submissions that have begun count themselves first. */
uint32_t cw_hazards_activity(cw_hazards *hazards) {
    CW_LOCK_EXCLUSIVE(&hazards->lock);
    return hazards->activity;
}

void cw_hazards_note_host_write(cw_hazards *hazards) {
    hazards->activity++;
}

static cw_fence last_use(const cw_stream_use *entry) {
    return (cw_fence){entry->stream, entry->last};
}

enum { FEW_STREAMS = 16 };

/* `*fences` starts as room for FEW_STREAMS, and is allocated if that is too little. */
static cw_status copy_fences(cw_hazards *hazards, cw_fence **fences, size_t *count) {
    CW_LOCK_SHARED(&hazards->lock);
    if (hazards->streams.count > FEW_STREAMS)
        *fences = calloc(hazards->streams.count, sizeof **fences);
    if (!*fences)
        return cw_fail_memory();
    *count = hazards->streams.count;
    for (size_t i = 0; i < *count; i++)
        cw_fence_store(&(*fences)[i], last_use(&hazards->streams.items[i]));
    return CW_OK;
}

cw_status cw_hazards_wait(cw_hazards *hazards) {
    cw_fence few[FEW_STREAMS] = {0};
    cw_fence *fences = few;
    size_t count = 0;
    cw_status status = copy_fences(hazards, &fences, &count);
    for (size_t i = 0; i < count; i++) {
        if (status == CW_OK)
            status = cw_fence_wait(fences[i]);
        cw_fence_store(&fences[i], (cw_fence){0});
    }
    if (fences != few)
        free(fences);
    return status;
}

void cw_hazards_destroy(cw_hazards *hazards, bool driver_usable) {
    for (size_t i = 0; i < hazards->streams.count; i++) {
        if (driver_usable)
            (void)cw_fence_wait(last_use(&hazards->streams.items[i]));
        cw_release(hazards->streams.items[i].stream);
    }
    cw_vec_free(&hazards->streams);
    pthread_rwlock_destroy(&hazards->lock);
}

static cw_stream_use *find_use(cw_hazards *hazards, const cw_stream *stream) {
    for (size_t i = 0; i < hazards->streams.count; i++)
        if (hazards->streams.items[i].stream == stream)
            return &hazards->streams.items[i];
    return NULL;
}

static void drop_use(cw_hazards *hazards, size_t index) {
    cw_release(hazards->streams.items[index].stream);
    hazards->streams.items[index] = hazards->streams.items[--hazards->streams.count];
}

/* Adding an entry locks the other threads out, so a stream keeps its own for as long as it may be
 * used again, unless there are so many that they would slow every launch. */
static bool keeps_entry(const cw_hazards *hazards, const cw_stream_use *entry) {
    enum { MAX_KEPT = 128 };
    return !entry->stream->released && hazards->streams.count <= MAX_KEPT;
}

/* Adds an entry for the stream now, so that nothing can fail once work is queued. Finished entries
 * are dropped before the list grows, or a program that keeps creating streams would leak. */
static cw_status add_use(cw_hazards *hazards, cw_stream *stream) {
    if (find_use(hazards, stream))
        return CW_OK;
    if (hazards->streams.count == hazards->streams.capacity) {
        for (size_t i = hazards->streams.count; i-- > 0;) {
            bool passed = false;
            if (!keeps_entry(hazards, &hazards->streams.items[i]))
                CW_TRY(cw_fence_poll(last_use(&hazards->streams.items[i]), &passed));
            if (passed)
                drop_use(hazards, i);
        }
    }
    CW_TRY(cw_vec_reserve(&hazards->streams, 1));
    cw_vec_put(&hazards->streams, (cw_stream_use){.stream = cw_retain(stream)});
    return CW_OK;
}

static cw_status wait_for_uses(cw_stream *stream, cw_resource_use *use, bool to_write) {
    const cw_hazards *hazards = use->hazards;
    for (size_t i = 0; i < hazards->streams.count; i++) {
        const cw_stream_use *entry = &hazards->streams.items[i];
        const uint64_t position = to_write ? entry->last : entry->last_write;
        if (position)
            CW_TRY(cw_timeline_wait_for(stream, (cw_fence){entry->stream, position}));
    }
    use->writing = to_write;
    return CW_OK;
}

static void note_use(const cw_resource_use *use, cw_fence fence) {
    cw_hazards *hazards = use->hazards;
    cw_stream_use *entry = find_use(hazards, fence.stream);
    if (!entry)
        return; /* the submission failed before it reached this use */
    /* Another thread that shares the lock and the stream may have got further. */
    uint64_t last = entry->last;
    while (last < fence.position &&
           !atomic_compare_exchange_weak(&entry->last, &last, fence.position))
        ;
    hazards->activity++;
    if (!use->writing)
        return;
    entry->last_write = fence.position;
    /* A write has waited for every other use, so it now replaces them. */
    for (size_t i = hazards->streams.count; i-- > 0;) {
        cw_stream_use *other = &hazards->streams.items[i];
        if (other->stream == fence.stream)
            continue;
        if (keeps_entry(hazards, other))
            *other = (cw_stream_use){.stream = other->stream};
        else
            drop_use(hazards, i);
    }
}

static int compare_uses(const void *a, const void *b) {
    return cw_compare((uintptr_t)((const cw_resource_use *)a)->hazards,
                      (uintptr_t)((const cw_resource_use *)b)->hazards);
}

size_t cw_resource_uses_sort(cw_resource_use *uses, size_t count) {
    if (count < 2)
        return count;
    /* Most launches have a few, which an insertion sort orders far sooner than qsort does. */
    enum { FEW = 16 };
    if (count > FEW)
        qsort(uses, count, sizeof *uses, compare_uses);
    for (size_t i = 1; count <= FEW && i < count; i++) {
        const cw_resource_use use = uses[i];
        size_t at = i;
        for (; at && compare_uses(&uses[at - 1], &use) > 0; at--)
            uses[at] = uses[at - 1];
        uses[at] = use;
    }
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        if (uses[i].hazards != uses[last].hazards)
            uses[++last] = uses[i];
        else if (uses[i].mode > uses[last].mode)
            uses[last].mode = uses[i].mode;
    }
    return last + 1;
}

static void lock_use(const cw_submission *submission, const cw_resource_use *use) {
    pthread_rwlock_t *lock = &use->hazards->lock;
    if (use->mode < (submission->may_write ? CW_RESOURCE_READ : CW_RESOURCE_WRITE)) {
        pthread_rwlock_rdlock(lock);
        if (find_use(use->hazards, submission->stream))
            return;
        pthread_rwlock_unlock(lock); /* add_use will change the list */
    }
    pthread_rwlock_wrlock(lock);
}

void cw_submission_lock(cw_submission *submission) {
    for (size_t i = 0; i < submission->use_count; i++) {
        lock_use(submission, &submission->uses[i]);
        submission->uses[i].writing = false;
    }
}

void cw_submission_unlock(const cw_submission *submission) {
    for (size_t i = 0; i < submission->use_count; i++)
        pthread_rwlock_unlock(&submission->uses[i].hazards->lock);
}

cw_status cw_submission_order(cw_submission *submission) {
    for (size_t i = 0; i < submission->use_count; i++) {
        cw_resource_use *use = &submission->uses[i];
        CW_TRY(add_use(use->hazards, submission->stream));
        if (use->mode >= CW_RESOURCE_READ)
            CW_TRY(wait_for_uses(submission->stream, use, use->mode == CW_RESOURCE_WRITE));
    }
    return CW_OK;
}

cw_status cw_submission_prepare_upload(cw_submission *submission, const cw_hazards *hazards,
                                       size_t size) {
    const cw_resource_use key = {.hazards = (cw_hazards *)hazards};
    cw_resource_use *use =
        hazards && submission->use_count
            ? bsearch(&key, submission->uses, submission->use_count, sizeof key, compare_uses)
            : NULL;
    if (use && !use->writing)
        CW_TRY(wait_for_uses(submission->stream, use, true));
    submission->cost += CW_COST_CALL + size / CW_UPLOAD_BYTES_PER_COST;
    return CW_OK;
}

cw_fence cw_submission_end(cw_submission *submission) {
    const cw_fence fence = cw_timeline_advance(submission->stream, submission->cost);
    for (size_t i = 0; i < submission->use_count; i++) {
        note_use(&submission->uses[i], fence);
        pthread_rwlock_unlock(&submission->uses[i].hazards->lock);
    }
    return fence;
}
