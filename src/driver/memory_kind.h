/* What kind of memory an address of the caller's is. */
#ifndef CW_DRIVER_MEMORY_KIND_H
#define CW_DRIVER_MEMORY_KIND_H

#include "driver/context.h"

typedef enum cw_memory_kind {
    CW_MEMORY_DEVICE,
    CW_MEMORY_PINNED,
    CW_MEMORY_PAGEABLE
} cw_memory_kind;

typedef struct cw_memory_info {
    cw_range range; /* all of it, or empty if it is pageable or the context only plans */
    cw_memory_kind memory_kind;
    bool foreign;  /* copies can reach it, but this device's kernels may not */
    bool unmapped; /* they surely cannot, at this address */
} cw_memory_info;

/* `kind` is CW_VALUE_DEVICE or CW_VALUE_HOST, and memory that is not what it says is refused. A
 * context that only plans knows no pinned memory but its own buffers. */
cw_status cw_memory_query(cw_context *context, unsigned kind, cw_range range, cw_memory_info *out);

/* For the host buffers of a context that only plans. */
cw_status cw_memory_plan_pinned(cw_context *context, cw_range range);
void cw_memory_forget_pinned(cw_context *context, uint64_t address);

#endif
