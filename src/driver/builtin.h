/* The library's own kernels, which the driver compiles when a context first needs one. */
#ifndef CW_DRIVER_BUILTIN_H
#define CW_DRIVER_BUILTIN_H

#include "driver/api.h"
#include "driver/context.h"

/* fill64(uint64_t *to, uint64_t value, uint64_t count), for any grid. A memset node takes at most
 * four bytes, and two interleaved ones run at 6 GB/s on an H100. */
#define CW_BUILTIN_FILL64 "fill64"

cw_status cw_builtin_get(cw_context *context, const char *name, CUfunction *out);

#endif
