#include "driver/transfer.h"

#include "driver/api.h"

static cw_stream *take_idle(cw_context *context) {
    CW_LOCK(&context->lock);
    cw_stream *stream = context->idle_streams;
    if (stream)
        context->idle_streams = stream->next_idle;
    return stream;
}

static void put_idle(cw_stream *stream) {
    CW_LOCK(&stream->context->lock);
    stream->next_idle = stream->context->idle_streams;
    stream->context->idle_streams = stream;
}

cw_status cw_transfer_begin(cw_context *context, cw_stream **out) {
    *out = take_idle(context);
    return *out ? CW_OK : cw_stream_create_inner(context, out);
}

cw_status cw_transfer_end(cw_stream *stream, cw_status status) {
    if (status == CW_OK) {
        status = cw_timeline_synchronize(stream);
    } else {
        cw_error_keep(true);
        (void)cw_timeline_synchronize(stream);
        cw_error_keep(false);
    }
    put_idle(stream);
    return status;
}

cw_status cw_upload(cw_context *context, uint64_t address, const void *data, size_t size) {
    if (!size)
        return CW_OK;
    cw_stream *stream;
    CW_TRY(cw_transfer_begin(context, &stream));
    return cw_transfer_end(stream, CW_CU(cuMemcpyHtoDAsync, address, data, size, stream->handle));
}

cw_status cw_download(cw_context *context, void *data, uint64_t address, size_t size) {
    if (!size)
        return CW_OK;
    cw_stream *stream;
    CW_TRY(cw_transfer_begin(context, &stream));
    return cw_transfer_end(stream, CW_CU(cuMemcpyDtoHAsync, data, address, size, stream->handle));
}

cw_status cw_fill_with_zeros(cw_context *context, uint64_t address, size_t size) {
    cw_stream *stream;
    CW_TRY(cw_transfer_begin(context, &stream));
    return cw_transfer_end(stream, CW_CU(cuMemsetD8Async, address, 0, size, stream->handle));
}

cw_status cw_transfer_streams_create(cw_context *context) {
    enum { IN_ADVANCE = 2 };
    for (size_t i = 0; i < IN_ADVANCE; i++) {
        cw_stream *stream;
        CW_TRY(cw_stream_create_inner(context, &stream));
        put_idle(stream);
    }
    return CW_OK;
}

void cw_transfer_streams_destroy(cw_context *context) {
    while (context->idle_streams) {
        cw_stream *stream = context->idle_streams;
        context->idle_streams = stream->next_idle;
        cw_release(stream);
    }
}
