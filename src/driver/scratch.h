/* Pinned memory for a transfer that is queued under a lock: with pageable memory the driver would
 * wait for the stream right there. The context must be current. */
#ifndef CW_DRIVER_SCRATCH_H
#define CW_DRIVER_SCRATCH_H

#include <cuwright.h>

typedef struct cw_scratch {
    void *bytes;
    size_t size;
} cw_scratch;

cw_status cw_scratch_acquire(cw_context *context, size_t size, cw_scratch *out);

/* The context keeps one for next time, since freeing pinned memory waits for the whole device. */
void cw_scratch_release(cw_context *context, cw_scratch scratch);

#endif
