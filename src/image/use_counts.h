/* How often a unit's PTX names each of its variables. The declaration counts as one use, so no code
 * uses a variable whose count is 1. */
#ifndef CW_IMAGE_USE_COUNTS_H
#define CW_IMAGE_USE_COUNTS_H

#include "image/catalog.h"

/* `read` has the unit's target for `sm`, with its bytes. If that is a cubin, the PTX beside it is
 * read. `counts` has a zero for each of its variables, and stays so if the unit has no PTX. */
cw_status cw_image_count_uses(const cw_image *image, size_t unit, uint32_t sm,
                              const cw_catalog_unit *read, size_t *counts);

#endif
