/* From a stored target to a cw_code. */
#ifndef CW_IMAGE_UNPACK_H
#define CW_IMAGE_UNPACK_H

#include "image/unit.h"

/* `target` has passed cw_contents_check. `sm` is the GPU that PTX would be compiled for, or 0 for
 * its own target. `*out` is all zeros after a failure. */
cw_status cw_target_unpack(const cw_target *target, uint32_t sm, cw_code *out);

#endif
