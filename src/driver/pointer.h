/* What the driver knows of the caller's own memory. */
#ifndef CW_DRIVER_POINTER_H
#define CW_DRIVER_POINTER_H

#include "driver/context.h"

/* cw_memory_query for a context that has a device. */
cw_status cw_pointer_query(cw_context *context, unsigned kind, cw_range range, cw_memory_info *out);

#endif
