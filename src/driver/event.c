#include "driver/event.h"

#include "base/entry.h"
#include "driver/api.h"
#include "driver/stream.h"

static void destroy_event(cw_object *object) {
    cw_event *event = (cw_event *)object;
    if (event->handle && !event->borrowed) {
        CW_USE_DEVICE_IF_ANY(scope, event->context);
        if (scope.entered)
            (void)cw_cuda.cuEventDestroy(event->handle);
    }
    cw_release(event->context);
}

static cw_status new_event(cw_context *context, cw_event **out) {
    *out = cw_object_create(sizeof **out, destroy_event);
    if (!*out)
        return cw_fail_memory();
    (*out)->context = cw_retain(context);
    return CW_OK;
}

static cw_status open_event(cw_event *event) {
    CW_USE_DEVICE(event->context);
    return cw_driver_create_event(event->untimed ? CU_EVENT_DISABLE_TIMING : CU_EVENT_DEFAULT,
                                  &event->handle);
}

cw_status cw_event_create(cw_context *context, const cw_event_desc *desc, cw_event **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(context);
    cw_event_desc d;
    CW_TRY(cw_import(cw_event_desc, reserved, &d, desc));
    CW_TRY(cw_check_bits(".flags", d.flags, CW_EVENT_TIMING));
    CW_TRY(cw_check_bits(".reserved", d.reserved, 0));
    cw_event *event;
    CW_TRY(new_event(context, &event));
    event->untimed = !(d.flags & CW_EVENT_TIMING);
    const cw_status status = context->handle ? open_event(event) : CW_OK;
    return CW_PUBLISH(status, event, out);
}

cw_status cw_event_borrow(cw_context *context, struct CUevent_st *handle, cw_event **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(context);
    CW_REQUIRE(handle);
    CW_USE_DEVICE(context);
    CW_TRY(new_event(context, out));
    (*out)->handle = handle;
    (*out)->borrowed = true;
    return CW_OK;
}

cw_event *cw_event_retain(cw_event *event) {
    return cw_retain(event);
}

cw_status cw_event_release(cw_event *event) {
    CW_ENTER();
    cw_release(event);
    return CW_OK;
}

cw_status cw_event_record(cw_event *event, cw_stream *stream) {
    CW_ENTER();
    CW_REQUIRE(event);
    CW_USE_DEVICE(event->context);
    CW_TRY(cw_stream_choose(event->context, &stream, NULL));
    return CW_CU(cuEventRecord, event->handle, stream->handle);
}

cw_status cw_stream_wait_event(cw_stream *stream, cw_event *event) {
    CW_ENTER();
    CW_REQUIRE(event);
    cw_context *context = stream && event->handle ? stream->context : event->context;
    CW_USE_DEVICE(context);
    CW_TRY(cw_stream_choose(context, &stream, NULL));
    cw_timeline_begin(stream, (uintptr_t)event); /* earlier launches do not depend on it */
    return CW_CU(cuStreamWaitEvent, stream->handle, event->handle, 0);
}

cw_status cw_event_wait(cw_event *event) {
    CW_ENTER();
    CW_REQUIRE(event);
    CW_USE_DEVICE(event->context);
    return CW_CU(cuEventSynchronize, event->handle);
}

cw_status cw_event_poll(cw_event *event, bool *out_done) {
    CW_ENTER();
    CW_REQUIRE(event);
    CW_REQUIRE(out_done);
    CW_USE_DEVICE(event->context);
    const CUresult result = cw_cuda.cuEventQuery(event->handle);
    if (result != CUDA_ERROR_NOT_READY)
        CW_TRY(cw_driver_status(result, "cuEventQuery"));
    *out_done = result == CUDA_SUCCESS;
    return CW_OK;
}

cw_status cw_event_elapsed(cw_event *from, cw_event *to, double *out_seconds) {
    CW_ENTER();
    CW_REQUIRE(from);
    CW_REQUIRE(to);
    CW_REQUIRE(out_seconds);
    if (from->untimed || to->untimed)
        return cw_fail(CW_E_INVALID, "`%s` was made without CW_EVENT_TIMING",
                       from->untimed ? "from" : "to");
    CW_TRY(cw_event_wait(from));
    CW_TRY(cw_event_wait(to));
    CW_USE_DEVICE(from->context);
    float milliseconds = 0;
    const CUresult result = cw_cuda.cuEventElapsedTime(&milliseconds, from->handle, to->handle);
    if (result == CUDA_ERROR_INVALID_HANDLE)
        return cw_fail(CW_E_INVALID, "both events must have timing enabled, have been recorded, "
                                     "and belong to one CUcontext");
    CW_TRY(cw_driver_status(result, "cuEventElapsedTime"));
    *out_seconds = (double)milliseconds / 1000;
    return CW_OK;
}

struct CUevent_st *cw_event_handle(const cw_event *event) {
    return event ? event->handle : NULL;
}
