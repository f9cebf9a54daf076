#include "driver/stream.h"

#include "base/entry.h"
#include "driver/api.h"
#include "driver/timeline.h"

static void close_stream(cw_stream *stream) {
    CW_USE_DEVICE_IF_ANY(scope, stream->context);
    cw_timeline_free(stream, scope.entered);
    if (scope.entered && stream->handle && !stream->borrowed)
        (void)cw_cuda.cuStreamDestroy(stream->handle);
}

static void destroy_stream(cw_object *object) {
    cw_stream *stream = (cw_stream *)object;
    close_stream(stream);
    pthread_mutex_destroy(&stream->lock);
    if (!stream->inner)
        cw_release(stream->context);
}

static cw_stream *new_stream(cw_context *context, bool inner) {
    cw_stream *stream = cw_object_create(sizeof *stream, destroy_stream);
    if (stream) {
        stream->context = inner ? context : cw_retain(context);
        stream->inner = inner;
        pthread_mutex_init(&stream->lock, NULL);
    }
    return stream;
}

static cw_status create_stream(cw_context *context, bool inner, int priority, cw_stream **out) {
    CW_USE_DEVICE(context);
    cw_stream *stream = new_stream(context, inner);
    if (!stream)
        return cw_fail_memory();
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

cw_status cw_stream_borrow(cw_context *context, struct CUstream_st *handle, cw_stream **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(context);
    if (handle == CU_STREAM_PER_THREAD)
        return cw_fail(CW_E_INVALID, "CU_STREAM_PER_THREAD is another stream in each thread, so it "
                                     "cannot be borrowed; create a stream for each thread");
    CW_USE_DEVICE(context);
    CUcontext owner;
    CW_TRY(CW_CU(cuStreamGetCtx, handle, &owner));
    if (owner != context->handle)
        return cw_fail(CW_E_INVALID, "the stream belongs to another CUcontext");

    cw_stream *stream = new_stream(context, false);
    if (!stream)
        return cw_fail_memory();
    stream->handle = handle;
    stream->borrowed = true;
    atomic_store(&stream->shared, true);
    *out = stream;
    return CW_OK;
}

cw_status cw_stream_release(cw_stream *stream) {
    CW_ENTER();
    if (stream && stream->borrowed) {
        CW_USE_DEVICE_IF_ANY(scope, stream->context);
        if (scope.entered)
            cw_timeline_record_end(stream);
    }
    cw_release(stream);
    return CW_OK;
}

/* Captured work does not run now, or only once, so none of the order kept here would hold. And a
 * wait would spoil the capture. */
static cw_status refuse_capture(const cw_stream *stream) {
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    if (atomic_load(&stream->shared))
        CW_TRY(CW_CU(cuStreamIsCapturing, stream->handle, &capture));
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return cw_fail(CW_E_UNSUPPORTED,
                       "the stream is being captured, and launches and waits cannot be");
    return CW_OK;
}

cw_status cw_stream_wait(cw_stream *stream) {
    CW_ENTER();
    CW_REQUIRE(stream);
    CW_USE_DEVICE(stream->context);
    CW_TRY(refuse_capture(stream));
    return cw_timeline_synchronize(stream);
}

struct CUstream_st *cw_stream_handle(cw_stream *stream) {
    if (!stream)
        return NULL;
    if (!atomic_exchange(&stream->shared, true) && !cw_in_callback) {
        CW_USE_DEVICE_IF_ANY(scope, stream->context);
        if (scope.entered)
            cw_timeline_record_end(stream);
    }
    return stream->handle;
}

cw_status cw_stream_choose(cw_context *context, cw_stream **stream) {
    if (!*stream)
        *stream = context->stream;
    if ((*stream)->context != context)
        return cw_fail(CW_E_INVALID, "the stream belongs to another cw_context");
    return refuse_capture(*stream);
}
