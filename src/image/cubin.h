/* Cubins: ELF files of machine code for one GPU. */
#ifndef CW_IMAGE_CUBIN_H
#define CW_IMAGE_CUBIN_H

#include "image/unit.h"

/* Whether a file that starts with these bytes is one. */
bool cw_cubin_detect(cw_span head);

/* Describes a cubin that is not in a fatbin. */
cw_status cw_cubin_identify(cw_span bytes, cw_target *out);

/* Checks that `code->bytes` is a whole cubin, and fills in the rest of `*code`. */
cw_status cw_cubin_read(cw_code *code);

/* Appends the final zero byte if only that is missing, as when CuPy has taken it for the end of a
 * string. `bytes` has room for it. */
void cw_cubin_restore_end(uint8_t *bytes, size_t *size);

#endif
