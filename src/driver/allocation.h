/* Device or pinned memory that the library allocates for itself. Releasing it does not wait for the
 * device, so its owner must know that no queued work uses it any more. */
#ifndef CW_DRIVER_ALLOCATION_H
#define CW_DRIVER_ALLOCATION_H

#include "driver/context.h"

typedef struct cw_allocation {
    cw_object object;
    cw_context *context; /* its owner keeps it alive */
    cw_memory_kind memory_kind;
    uint64_t address; /* for pinned memory, also on the host */
    size_t size;      /* at least what was asked for */
    bool has_escaped; /* see cw_free_device_memory */
} cw_allocation;

/* Its contents are undefined. The context must be current, for every function here. */
cw_status cw_allocation_create(cw_context *context, cw_memory_kind memory_kind, size_t size,
                               cw_allocation **out);

/* Allocates memory that the caller frees itself. If there is too little, this carries out the
 * deferred frees and tries again. */
cw_status cw_allocate(cw_context *context, cw_memory_kind memory_kind, size_t size, uint64_t *out);

/* `has_escaped` says that work which the caller does not know of may have the address. Then this
 * waits for the whole device, and holds up other threads' launches meanwhile. */
void cw_free_device_memory(cw_context *context, uint64_t address, bool has_escaped);

/* The first cuMemFreeAsync of a process takes some 15 ms, which is better spent outside a launch.
 */
void cw_allocation_warm_up(cw_context *context);

static inline void *cw_allocation_data(const cw_allocation *pinned) {
    return (void *)(uintptr_t)pinned->address;
}

#endif
