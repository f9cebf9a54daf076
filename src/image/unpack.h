/* From a stored target to a cw_code. */
#ifndef CW_IMAGE_UNPACK_H
#define CW_IMAGE_UNPACK_H

#include "image/unit.h"

/* Memory in which targets of up to `size` bytes can be unpacked, or NULL. The caller frees it. */
void *cw_unpack_room(uint64_t size);

/* Writes the target's `size` bytes to `out`. */
cw_status cw_target_decompress(const cw_target *target, void *out);

/* `target` has passed cw_contents_check. `sm` is the GPU that PTX would be compiled for, or 0 for
 * its own target. `*out` is all zeros after a failure.
 *
 * `scratch` is NULL, or room that serves one target after another. Then `*out` keeps no bytes. */
cw_status cw_target_unpack(const cw_target *target, uint32_t sm, void *scratch, cw_code *out);

#endif
