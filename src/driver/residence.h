/* What kind of memory an address of the caller's is. */
#ifndef CW_DRIVER_RESIDENCE_H
#define CW_DRIVER_RESIDENCE_H

#include "driver/context.h"

typedef enum cw_residence { CW_ON_DEVICE, CW_PINNED, CW_PAGEABLE } cw_residence;

typedef struct cw_allocation {
    cw_range range; /* all of it, or empty if it is pageable or the context only plans */
    cw_residence residence;
    bool foreign;  /* copies can reach it, but this device's kernels may not */
    bool unmapped; /* they surely cannot, at this address */
} cw_allocation;

/* `kind` is CW_VALUE_DEVICE or CW_VALUE_HOST, and memory that is not what it says is refused. A
 * context that only plans knows no pinned memory but its own buffers. */
cw_status cw_residence_of(cw_context *context, unsigned kind, cw_range range, cw_allocation *out);

/* For the host buffers of a context that only plans. */
cw_status cw_residence_pin(cw_context *context, cw_range range);
void cw_residence_unpin(cw_context *context, uint64_t address);

#endif
