/* Uploads of values, which must have been read by the time that they are queued, since the next
 * launch may change them. Small ones to different addresses are queued by one call where the driver
 * supports that, and three then take as long as one. */
#ifndef CW_DRIVER_BATCH_H
#define CW_DRIVER_BATCH_H

#include "driver/api.h"

enum { CW_BATCH_ROOM = 16 };

/* Only `stream` and `count` need to be initialised. */
typedef struct cw_batch {
    CUstream stream;
    size_t count;
    CUdeviceptr to[CW_BATCH_ROOM];
    CUdeviceptr from[CW_BATCH_ROOM];
    size_t sizes[CW_BATCH_ROOM];
} cw_batch;

/* `data` is from cw_pages_alloc, and is read no later than the next flush. Destinations must not
 * overlap. */
cw_status cw_batch_add(cw_batch *batch, uint64_t address, const void *data, size_t size);
cw_status cw_batch_flush(cw_batch *batch);

/* A batch of one upload. */
cw_status cw_batch_send(CUstream stream, uint64_t address, const void *data, size_t size);

#endif
