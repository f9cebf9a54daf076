/* How often a unit's PTX names each of its variables. A declaration is one time, so a variable with
 * no other is used by no code. */
#ifndef CW_IMAGE_MENTIONS_H
#define CW_IMAGE_MENTIONS_H

#include "image/code.h"

/* `code` is the unit's target for `sm`, with its bytes. If that is a cubin, the PTX beside it is
 * read. `counts` has a zero for each of its variables, and stays so if there is no PTX to tell. */
cw_status cw_count_mentions(const cw_image *image, size_t unit, uint32_t sm, const cw_code *code,
                            size_t *counts);

#endif
