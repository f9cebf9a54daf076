/* Copies and fills that the caller waits for. Each takes a stream that nothing else is using, so it
 * queues behind no other thread's. The context must be current. */
#ifndef CW_DRIVER_TRANSFER_H
#define CW_DRIVER_TRANSFER_H

#include "driver/stream.h"

/* Gives a stream with no work on it. */
cw_status cw_transfer_begin(cw_context *context, cw_stream **out);

/* Waits for the stream and gives it back. Returns `status`, unless that is CW_OK and the wait
 * fails. */
cw_status cw_transfer_end(cw_stream *stream, cw_status status);

/* These wait for no launch. */
cw_status cw_upload(cw_context *context, uint64_t address, const void *data, size_t size);
cw_status cw_download(cw_context *context, void *data, uint64_t address, size_t size);
cw_status cw_fill_with_zeros(cw_context *context, uint64_t address, size_t size);

/* Creating a stream can wait for the whole device, so a new context makes a few in advance. */
cw_status cw_transfer_streams_create(cw_context *context);
void cw_transfer_streams_destroy(cw_context *context);

#endif
