#include "driver/stream.h"

#include "base/entry.h"
#include "driver/api.h"
#include "driver/thread_streams.h"

enum { EVENT_INTERVAL = 256, BACKLOG_LIMIT = 896, LOOKAHEAD = 32 };

typedef struct cw_timeline_event {
    struct cw_timeline_event *next;
    CUevent handle;
    uint64_t position;
    uint32_t waiters; /* it cannot be recorded again while a thread waits for it */
} cw_timeline_event;

/* From here to wait_for_event, the caller holds the stream's lock. */

static void note_done(cw_stream *stream, uint64_t position) {
    if (position > atomic_load(&stream->done))
        atomic_store(&stream->done, position);
    while (stream->oldest && stream->oldest->position <= position && !stream->oldest->waiters) {
        cw_timeline_event *event = stream->oldest;
        stream->oldest = event->next;
        event->next = stream->spare;
        stream->spare = event;
    }
    if (!stream->oldest)
        stream->newest = NULL;
}

static cw_status add_spare(cw_stream *stream) {
    CW_IGNORE_CAPTURES();
    cw_timeline_event *event = calloc(1, sizeof *event);
    if (!event)
        return cw_fail_memory();
    const cw_status status = cw_driver_create_event(CU_EVENT_DISABLE_TIMING, &event->handle);
    if (status == CW_OK)
        stream->spare = event;
    else
        free(event);
    return status;
}

static cw_status record_event(cw_stream *stream, cw_timeline_event **out) {
    if (!stream->spare)
        CW_TRY(add_spare(stream));
    cw_timeline_event *event = stream->spare;
    event->position = atomic_load(&stream->queued); /* read first: all of this is queued already */
    CW_TRY(CW_CU(cuEventRecord, event->handle, stream->handle));

    stream->spare = event->next;
    event->next = NULL;
    *(stream->newest ? &stream->newest->next : &stream->oldest) = event;
    stream->newest = event;
    atomic_store(&stream->recorded, event->position);
    *out = event;
    return CW_OK;
}

/* Finds the first event that covers `fence`, recording one if needed. Gives NULL if it has
 * passed. */
static cw_status find_event(cw_fence fence, cw_timeline_event **out) {
    cw_stream *stream = fence.stream;
    *out = NULL;
    if (cw_fence_passed(fence))
        return CW_OK;
    if (!stream->newest || stream->newest->position < fence.position)
        return record_event(stream, out);
    *out = stream->newest->position == fence.position ? stream->newest : stream->oldest;
    while ((*out)->position < fence.position)
        *out = (*out)->next;
    return CW_OK;
}

/* Like find_event, but it also asks the driver whether the event has completed. */
static cw_status find_pending_event(cw_fence fence, cw_timeline_event **out) {
    CW_TRY(find_event(fence, out));
    if (!*out)
        return CW_OK;
    CW_IGNORE_CAPTURES();
    const CUresult result = cw_cuda.cuEventQuery((*out)->handle);
    if (result != CUDA_ERROR_NOT_READY) {
        CW_TRY(cw_driver_status(result, "cuEventQuery"));
        note_done(fence.stream, (*out)->position);
        *out = NULL;
    }
    return CW_OK;
}

/* This releases the lock while it waits. */
static cw_status wait_for_event(cw_stream *stream, cw_timeline_event *event) {
    CW_IGNORE_CAPTURES();
    event->waiters++;
    pthread_mutex_unlock(&stream->lock);
    const cw_status status = CW_CU(cuEventSynchronize, event->handle);
    pthread_mutex_lock(&stream->lock);
    event->waiters--;
    if (status == CW_OK)
        note_done(stream, event->position);
    return status;
}

void cw_timeline_begin(cw_stream *stream, uint64_t signature) {
    if (atomic_load(&stream->signature) == signature)
        return;
    atomic_store(&stream->signature, signature);
    cw_fence_record((cw_fence){stream, atomic_load(&stream->queued)});
}

cw_status cw_timeline_wait_for(cw_stream *stream, cw_fence fence) {
    if (fence.stream == stream || cw_fence_passed(fence))
        return CW_OK;
    CW_LOCK(&fence.stream->lock);
    cw_timeline_event *event;
    CW_TRY(find_pending_event(fence, &event));
    if (event) {
        CW_TRY(CW_CU(cuStreamWaitEvent, stream->handle, event->handle, 0));
        atomic_fetch_add(&stream->queued, CW_COST_CALL);
    }
    return CW_OK;
}

cw_status cw_timeline_throttle(cw_fence fence, uint64_t cost) {
    cw_stream *stream = fence.stream;
    if (atomic_load(&stream->shared) ||
        fence.position >= atomic_load(&stream->recorded) + EVENT_INTERVAL)
        cw_fence_record(fence);
    const uint64_t allowed = 2 * cost < BACKLOG_LIMIT ? BACKLOG_LIMIT - cost : cost;
    if (fence.position <= allowed)
        return CW_OK;
    const cw_fence needed = {stream, fence.position - allowed};

    /* A shared stream has an event for each launch, and each launch would wait for the next one in
     * turn. One that is a little newer has usually passed too, and spares those calls. */
    bool has_passed;
    if (atomic_load(&stream->shared) && allowed - cost > LOOKAHEAD && !cw_fence_passed(needed))
        CW_TRY(cw_fence_poll((cw_fence){stream, needed.position + LOOKAHEAD}, &has_passed));
    return cw_fence_wait(needed);
}

/* The user may capture the stream later, and then no event could be recorded. */
void cw_timeline_abandon(cw_fence fence) {
    cw_error_keep(true);
    if (atomic_load(&fence.stream->shared))
        cw_fence_record(fence);
    cw_error_keep(false);
}

cw_status cw_timeline_synchronize(cw_stream *stream) {
    CW_IGNORE_CAPTURES();
    const uint64_t position = atomic_load(&stream->queued);
    CW_TRY(CW_CU(cuStreamSynchronize, stream->handle));
    CW_LOCK(&stream->lock);
    note_done(stream, position);
    return CW_OK;
}

static cw_status record_fence(cw_fence fence) {
    CW_LOCK(&fence.stream->lock);
    cw_timeline_event *event;
    return find_event(fence, &event);
}

/* After this, the fence can be waited for without its stream's handle. */
static void cover(cw_fence fence) {
    cw_error_keep(true);
    if (record_fence(fence) != CW_OK) {
        (void)cw_timeline_synchronize(
            fence.stream); /* if this fails too, the work will never run */
        CW_LOCK(&fence.stream->lock);
        note_done(fence.stream, fence.position);
    }
    cw_error_keep(false);
}

static void record_end(cw_stream *stream) {
    CW_USE_DEVICE_IF_ANY(scope, stream->context);
    if (scope.entered)
        cover((cw_fence){stream, atomic_load(&stream->queued)});
}

cw_fence cw_timeline_advance(cw_stream *stream, uint64_t cost) {
    const cw_fence fence = {stream, atomic_fetch_add(&stream->queued, cost) + cost};
    if (stream->is_of_one_thread)
        cover(fence);
    return fence;
}

static void free_events(cw_timeline_event *event, bool driver_usable) {
    while (event) {
        cw_timeline_event *next = event->next;
        if (driver_usable)
            (void)cw_cuda.cuEventDestroy(event->handle);
        free(event);
        event = next;
    }
}

void cw_fence_record(cw_fence fence) {
    (void)record_fence(fence); /* on failure, whoever waits tries again */
}

/* Destructors rely on this wait, so it must work even with no memory left for an event. */
cw_status cw_fence_wait(cw_fence fence) {
    if (cw_fence_passed(fence))
        return CW_OK;
    {
        CW_LOCK(&fence.stream->lock);
        cw_timeline_event *event;
        if (find_event(fence, &event) == CW_OK)
            return event ? wait_for_event(fence.stream, event) : CW_OK;
    }
    return cw_timeline_synchronize(fence.stream);
}

cw_status cw_flush_printf(cw_context *context) {
    return CW_CU(cuEventSynchronize, context->never_recorded);
}

cw_status cw_fence_poll(cw_fence fence, bool *passed) {
    cw_timeline_event *event = NULL;
    if (!cw_fence_passed(fence)) {
        CW_LOCK(&fence.stream->lock);
        CW_TRY(find_pending_event(fence, &event));
    }
    *passed = !event;
    return CW_OK;
}

void cw_fence_store(cw_fence *slot, cw_fence fence) {
    if (slot->stream != fence.stream) {
        cw_retain(fence.stream);
        cw_release(slot->stream);
    }
    *slot = fence;
}

/* ---- Creating streams, and the public functions ---------------------------------------------- */

static void close_stream(cw_stream *stream) {
    CW_USE_DEVICE_IF_ANY(scope, stream->context);
    free_events(stream->oldest, scope.entered);
    free_events(stream->spare, scope.entered);
    if (scope.entered && stream->handle && !stream->borrowed)
        (void)cw_cuda.cuStreamDestroy(stream->handle);
}

static void destroy_stream(cw_object *object) {
    cw_stream *stream = (cw_stream *)object;
    cw_thread_streams_free(stream);
    close_stream(stream);
    cw_release(stream->launch_memory);
    pthread_mutex_destroy(&stream->lock);
    if (!stream->inner)
        cw_release(stream->context);
}

static cw_status new_stream(cw_context *context, bool inner, cw_stream **out) {
    *out = cw_object_create(sizeof **out, destroy_stream);
    if (!*out)
        return cw_fail_memory();
    (*out)->context = inner ? context : cw_retain(context);
    (*out)->inner = inner;
    pthread_mutex_init(&(*out)->lock, NULL);
    return CW_OK;
}

static cw_status create_stream(cw_context *context, bool inner, int priority, cw_stream **out) {
    CW_USE_DEVICE(context);
    cw_stream *stream;
    CW_TRY(new_stream(context, inner, &stream));
    const cw_status status =
        CW_CU_CREATE(cuStreamCreateWithPriority, &stream->handle, CU_STREAM_NON_BLOCKING, priority);
    return CW_PUBLISH(status, stream, out);
}

cw_status cw_stream_create_inner(cw_context *context, cw_stream **out) {
    return create_stream(context, true, 0, out);
}

cw_status cw_stream_create(cw_context *context, const cw_stream_desc *desc, cw_stream **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(context);
    cw_stream_desc d;
    CW_TRY(cw_import(cw_stream_desc, reserved, &d, desc));
    CW_TRY(cw_check_bits(".reserved", d.reserved, 0));
    return create_stream(context, false, d.priority, out);
}

cw_status cw_stream_wrap(cw_context *context, struct CUstream_st *handle, cw_stream **out) {
    CW_TRY(new_stream(context, false, out));
    (*out)->handle = handle;
    (*out)->borrowed = true;
    atomic_store(&(*out)->shared, true);
    return CW_OK;
}

cw_status cw_stream_borrow(cw_context *context, struct CUstream_st *handle, cw_stream **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(context);
    CW_USE_DEVICE(context);
    CUcontext owner;
    CW_TRY(CW_CU(cuStreamGetCtx, handle, &owner));
    if (owner != context->handle)
        return cw_fail(CW_E_INVALID,
                       "the stream belongs to another CUcontext; for a green context's stream, "
                       "borrow the CUcontext that cuCtxFromGreenCtx gives");
    return cw_stream_wrap(context, handle, out);
}

cw_stream *cw_stream_retain(cw_stream *stream) {
    if (stream)
        atomic_fetch_add(&stream->retained, 1);
    return stream;
}

cw_status cw_stream_release(cw_stream *stream) {
    CW_ENTER();
    if (!stream || atomic_fetch_sub(&stream->retained, 1))
        return CW_OK;
    if (stream->borrowed)
        record_end(stream);
    stream->released = true;
    cw_release(stream);
    return CW_OK;
}

cw_status cw_stream_wait(cw_stream *stream) {
    CW_ENTER();
    CW_REQUIRE(stream);
    CW_USE_DEVICE(stream->context);
    CW_TRY(cw_stream_choose(stream->context, &stream, NULL));
    return cw_timeline_synchronize(stream);
}

struct CUstream_st *cw_stream_handle(cw_stream *stream) {
    if (!stream)
        return NULL;
    if (!atomic_exchange(&stream->shared, true) && !cw_in_callback)
        record_end(stream);
    return stream->handle;
}

/* A wait would invalidate the capture, and so would one for an event that was recorded in it. */
static cw_status check_capture(const cw_stream *stream, bool *out_is_captured) {
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUresult result = cw_cuda.cuStreamIsCapturing(stream->handle, &capture);
    if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
        return cw_fail(CW_E_UNSUPPORTED, "the legacy default stream cannot be used while a stream "
                                         "that synchronises with it is being captured");
    CW_TRY(cw_driver_status(result, "cuStreamIsCapturing"));
    if (capture == CU_STREAM_CAPTURE_STATUS_NONE)
        return CW_OK;
    if (!out_is_captured)
        return cw_fail(CW_E_UNSUPPORTED, "the stream is being captured, and cuwright cannot wait "
                                         "or use events on it until the capture ends");
    if (capture == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
        return cw_fail(
            CW_E_CAPTURE,
            "an earlier call has invalidated the stream's capture; end it with cuStreamEndCapture");
    *out_is_captured = true;
    return CW_OK;
}

cw_status cw_stream_choose(cw_context *context, cw_stream **stream, bool *out_is_captured) {
    if (out_is_captured)
        *out_is_captured = false;
    if (!*stream)
        *stream = context->stream;
    if ((*stream)->context != context)
        return cw_fail(CW_E_INVALID, "the stream belongs to another cw_context");
    if (!atomic_load(&(*stream)->shared))
        return CW_OK;
    if ((*stream)->handle == CU_STREAM_PER_THREAD)
        CW_TRY(cw_thread_streams_find(*stream, stream));
    return check_capture(*stream, out_is_captured);
}
