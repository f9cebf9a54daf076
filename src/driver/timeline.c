#include "driver/timeline.h"

#include "driver/api.h"

#include <stdlib.h>

enum { MARK_INTERVAL = 256, BACKLOG_LIMIT = 896 };

typedef struct cw_mark {
    struct cw_mark *next;
    CUevent event;
    uint64_t position;
    uint32_t waiters; /* it cannot be recorded again while a thread waits for it */
} cw_mark;

/* Down to wait_for, the caller holds the stream's lock. */

static void note_done(cw_stream *stream, uint64_t position) {
    if (position > atomic_load(&stream->done))
        atomic_store(&stream->done, position);
    while (stream->oldest && stream->oldest->position <= position && !stream->oldest->waiters) {
        cw_mark *mark = stream->oldest;
        stream->oldest = mark->next;
        mark->next = stream->spare;
        stream->spare = mark;
    }
    if (!stream->oldest)
        stream->newest = NULL;
}

static cw_status add_spare(cw_stream *stream) {
    CW_IGNORE_CAPTURES();
    cw_mark *mark = calloc(1, sizeof *mark);
    if (!mark)
        return cw_fail_memory();
    const cw_status status = CW_CU(cuEventCreate, &mark->event, CU_EVENT_DISABLE_TIMING);
    if (status == CW_OK)
        stream->spare = mark;
    else
        free(mark);
    return status;
}

static cw_status record_mark(cw_stream *stream, cw_mark **out) {
    if (!stream->spare)
        CW_TRY(add_spare(stream));
    cw_mark *mark = stream->spare;
    mark->position = atomic_load(&stream->queued); /* read first: all of this is queued already */
    CW_TRY(CW_CU(cuEventRecord, mark->event, stream->handle));

    stream->spare = mark->next;
    mark->next = NULL;
    *(stream->newest ? &stream->newest->next : &stream->oldest) = mark;
    stream->newest = mark;
    atomic_store(&stream->marked, mark->position);
    *out = mark;
    return CW_OK;
}

/* The first mark that covers `point`, recorded now if need be, or NULL if the point has passed. */
static cw_status find_mark(cw_point point, cw_mark **out) {
    cw_stream *stream = point.stream;
    *out = NULL;
    if (cw_point_passed(point))
        return CW_OK;
    if (!stream->newest || stream->newest->position < point.position)
        return record_mark(stream, out);
    *out = stream->newest->position == point.position ? stream->newest : stream->oldest;
    while ((*out)->position < point.position)
        *out = (*out)->next;
    return CW_OK;
}

/* As find_mark, but it asks the driver whether the mark has passed. */
static cw_status find_pending_mark(cw_point point, cw_mark **out) {
    CW_TRY(find_mark(point, out));
    if (!*out)
        return CW_OK;
    CW_IGNORE_CAPTURES();
    const CUresult result = cw_cuda.cuEventQuery((*out)->event);
    if (result != CUDA_ERROR_NOT_READY) {
        CW_TRY(cw_driver_status(result, "cuEventQuery"));
        note_done(point.stream, (*out)->position);
        *out = NULL;
    }
    return CW_OK;
}

/* Lets go of the lock while it waits. */
static cw_status wait_for(cw_stream *stream, cw_mark *mark) {
    if (!mark)
        return CW_OK;
    CW_IGNORE_CAPTURES();
    mark->waiters++;
    pthread_mutex_unlock(&stream->lock);
    const cw_status status = CW_CU(cuEventSynchronize, mark->event);
    pthread_mutex_lock(&stream->lock);
    mark->waiters--;
    if (status == CW_OK)
        note_done(stream, mark->position);
    return status;
}

void cw_timeline_begin(cw_stream *stream, uint64_t signature) {
    if (atomic_load(&stream->signature) == signature)
        return;
    atomic_store(&stream->signature, signature);
    cw_point_mark((cw_point){stream, atomic_load(&stream->queued)});
}

cw_point cw_timeline_advance(cw_stream *stream, uint64_t cost) {
    return (cw_point){stream, atomic_fetch_add(&stream->queued, cost) + cost};
}

cw_status cw_timeline_follow(cw_stream *stream, cw_point point) {
    if (point.stream == stream || cw_point_passed(point))
        return CW_OK;
    CW_LOCK(&point.stream->lock);
    cw_mark *mark;
    CW_TRY(find_pending_mark(point, &mark));
    if (mark) {
        CW_TRY(CW_CU(cuStreamWaitEvent, stream->handle, mark->event, 0));
        (void)cw_timeline_advance(stream, CW_COST_CALL);
    }
    return CW_OK;
}

cw_status cw_timeline_pace(cw_point point, uint64_t cost) {
    cw_stream *stream = point.stream;
    if (atomic_load(&stream->shared) ||
        point.position >= atomic_load(&stream->marked) + MARK_INTERVAL)
        cw_point_mark(point);
    const uint64_t allowed = 2 * cost < BACKLOG_LIMIT ? BACKLOG_LIMIT - cost : cost;
    return point.position > allowed ? cw_point_wait((cw_point){stream, point.position - allowed})
                                    : CW_OK;
}

/* Later, the user may be capturing the stream, and then no mark can be recorded. */
void cw_timeline_give_up(cw_point point) {
    cw_error_keep(true);
    if (atomic_load(&point.stream->shared))
        cw_point_mark(point);
    cw_error_keep(false);
}

cw_status cw_timeline_drain(cw_stream *stream) {
    CW_IGNORE_CAPTURES();
    const uint64_t position = atomic_load(&stream->queued);
    CW_TRY(CW_CU(cuStreamSynchronize, stream->handle));
    CW_LOCK(&stream->lock);
    note_done(stream, position);
    return CW_OK;
}

static cw_status mark_point(cw_point point) {
    CW_LOCK(&point.stream->lock);
    cw_mark *mark;
    return find_mark(point, &mark);
}

void cw_timeline_mark_end(cw_stream *stream) {
    const cw_point end = {stream, atomic_load(&stream->queued)};
    if (mark_point(end) == CW_OK)
        return;
    (void)cw_timeline_drain(stream); /* if this fails too, the work will never run */
    CW_LOCK(&stream->lock);
    note_done(stream, end.position);
}

static void free_marks(cw_mark *mark, bool driver_is_there) {
    while (mark) {
        cw_mark *next = mark->next;
        if (driver_is_there)
            (void)cw_cuda.cuEventDestroy(mark->event);
        free(mark);
        mark = next;
    }
}

void cw_timeline_free(cw_stream *stream, bool driver_is_there) {
    free_marks(stream->oldest, driver_is_there);
    free_marks(stream->spare, driver_is_there);
}

void cw_point_mark(cw_point point) {
    (void)mark_point(point); /* on failure, whoever waits tries again */
}

/* False if no mark could be recorded. */
static bool wait_by_mark(cw_point point, cw_status *status) {
    CW_LOCK(&point.stream->lock);
    cw_mark *mark;
    if (find_mark(point, &mark) != CW_OK)
        return false;
    *status = wait_for(point.stream, mark);
    return true;
}

/* Destructors rely on this wait, so it has to work with no memory left for a mark. */
cw_status cw_point_wait(cw_point point) {
    cw_status status = CW_OK;
    if (cw_point_passed(point) || wait_by_mark(point, &status))
        return status;
    return cw_timeline_drain(point.stream);
}

cw_status cw_point_poll(cw_point point, bool *passed) {
    cw_mark *mark = NULL;
    if (!cw_point_passed(point)) {
        CW_LOCK(&point.stream->lock);
        CW_TRY(find_pending_mark(point, &mark));
    }
    *passed = !mark;
    return CW_OK;
}

void cw_point_store(cw_point *place, cw_point point) {
    if (place->stream != point.stream) {
        cw_retain(point.stream);
        cw_release(place->stream);
    }
    *place = point;
}
