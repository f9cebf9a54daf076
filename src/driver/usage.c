#include "driver/usage.h"

#include "base/range.h"
#include "driver/api.h"

void cw_usage_init(cw_usage *usage) {
    pthread_mutex_init(&usage->lock, NULL);
}

uint32_t cw_usage_activity(cw_usage *usage) {
    CW_LOCK(&usage->lock);
    return usage->activity;
}

void cw_usage_note_host_write(cw_usage *usage) {
    CW_LOCK(&usage->lock);
    usage->activity++;
}

static cw_status copy_points(cw_usage *usage, cw_point **points, size_t *count) {
    CW_LOCK(&usage->lock);
    *points = calloc(usage->uses.count + 1, sizeof **points);
    if (!*points)
        return cw_fail_memory();
    *count = usage->uses.count;
    for (size_t i = 0; i < *count; i++)
        cw_point_store(&(*points)[i], usage->uses.items[i].last);
    return CW_OK;
}

cw_status cw_usage_wait(cw_usage *usage) {
    cw_point *points;
    size_t count = 0;
    cw_status status = copy_points(usage, &points, &count);
    for (size_t i = 0; i < count; i++) {
        if (status == CW_OK)
            status = cw_point_wait(points[i]);
        cw_point_store(&points[i], (cw_point){0});
    }
    free(points);
    return status;
}

void cw_usage_destroy(cw_usage *usage, bool driver_is_there) {
    for (size_t i = 0; i < usage->uses.count; i++) {
        cw_point *last = &usage->uses.items[i].last;
        if (driver_is_there)
            (void)cw_point_wait(*last);
        cw_point_store(last, (cw_point){0});
    }
    cw_vec_free(&usage->uses);
    pthread_mutex_destroy(&usage->lock);
}

static cw_use *find_use(cw_usage *usage, const cw_stream *stream) {
    for (size_t i = 0; i < usage->uses.count; i++)
        if (usage->uses.items[i].last.stream == stream)
            return &usage->uses.items[i];
    return NULL;
}

static void drop_use(cw_usage *usage, size_t index) {
    cw_point_store(&usage->uses.items[index].last, (cw_point){0});
    usage->uses.items[index] = usage->uses.items[--usage->uses.count];
}

/* Makes sure of an entry for the stream, so that nothing can fail once work is queued. Finished
 * entries go before the list grows, or a program that keeps making streams would grow for ever. */
static cw_status add_use(cw_usage *usage, cw_stream *stream) {
    if (find_use(usage, stream))
        return CW_OK;
    if (usage->uses.count == usage->uses.capacity) {
        for (size_t i = usage->uses.count; i-- > 0;) {
            bool passed;
            CW_TRY(cw_point_poll(usage->uses.items[i].last, &passed));
            if (passed)
                drop_use(usage, i);
        }
    }
    CW_TRY(cw_vec_reserve(&usage->uses, 1));
    cw_vec_put(&usage->uses, (cw_use){.last.stream = cw_retain(stream)});
    return CW_OK;
}

static cw_status follow_uses(cw_stream *stream, cw_claim *claim, bool to_write) {
    const cw_usage *usage = claim->usage;
    for (size_t i = 0; i < usage->uses.count; i++) {
        cw_point point = usage->uses.items[i].last;
        if (!to_write)
            point.position = usage->uses.items[i].last_write;
        CW_TRY(cw_timeline_follow(stream, point));
    }
    claim->writing = to_write;
    return CW_OK;
}

static void note_use(const cw_claim *claim, cw_point point) {
    cw_usage *usage = claim->usage;
    cw_use *use = find_use(usage, point.stream);
    if (!use)
        return; /* the submission failed before it came to this claim */
    use->last = point;
    usage->activity++;
    if (!claim->writing)
        return;
    use->last_write = point.position;
    /* A write has followed every other use, so it now stands for them. */
    for (size_t i = usage->uses.count; i-- > 0;)
        if (usage->uses.items[i].last.stream != point.stream)
            drop_use(usage, i);
}

static int compare_claims(const void *a, const void *b) {
    return cw_compare((uintptr_t)((const cw_claim *)a)->usage,
                      (uintptr_t)((const cw_claim *)b)->usage);
}

size_t cw_claims_sort(cw_claim *claims, size_t count) {
    if (count < 2)
        return count;
    qsort(claims, count, sizeof *claims, compare_claims);
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        if (claims[i].usage != claims[last].usage)
            claims[++last] = claims[i];
        else if (claims[i].mode > claims[last].mode)
            claims[last].mode = claims[i].mode;
    }
    return last + 1;
}

cw_status cw_submission_begin(cw_submission *submission) {
    for (size_t i = 0; i < submission->claim_count; i++) {
        pthread_mutex_lock(&submission->claims[i].usage->lock);
        submission->claims[i].writing = false;
    }
    for (size_t i = 0; i < submission->claim_count; i++) {
        cw_claim *claim = &submission->claims[i];
        CW_TRY(add_use(claim->usage, submission->stream));
        if (claim->mode >= CW_CLAIM_READ)
            CW_TRY(follow_uses(submission->stream, claim, claim->mode == CW_CLAIM_WRITE));
    }
    return CW_OK;
}

cw_status cw_submission_prepare_upload(cw_submission *submission, const cw_usage *usage,
                                       size_t size) {
    for (size_t i = 0; usage && i < submission->claim_count; i++)
        if (submission->claims[i].usage == usage && !submission->claims[i].writing)
            CW_TRY(follow_uses(submission->stream, &submission->claims[i], true));
    submission->cost += CW_COST_CALL + size / CW_UPLOAD_BYTES_PER_COST;
    return CW_OK;
}

cw_status cw_submission_upload(cw_submission *submission, const cw_usage *usage, uint64_t address,
                               const void *data, size_t size) {
    CW_IGNORE_CAPTURES();
    CW_TRY(cw_submission_prepare_upload(submission, usage, size));
    return CW_CU(cuMemcpyHtoDAsync, address, data, size, submission->stream->handle);
}

cw_point cw_submission_end(cw_submission *submission) {
    const cw_point point = cw_timeline_advance(submission->stream, submission->cost);
    for (size_t i = 0; i < submission->claim_count; i++) {
        note_use(&submission->claims[i], point);
        pthread_mutex_unlock(&submission->claims[i].usage->lock);
    }
    return point;
}
