/* Reads PTX as a target of an image. Function bodies are not parsed here. */
#ifndef CW_IMAGE_PTX_H
#define CW_IMAGE_PTX_H

#include "image/unit.h"

/* Drops a byte-order mark and any padding at the end, and turns every line end into LF. `text` has
 * room for a NUL after `*size` bytes. It gets one, which `*size` does not count. */
cw_status cw_ptx_normalize(char *text, size_t *size);

/* Describes normalized text as a target. */
cw_status cw_ptx_identify(const char *text, cw_target *out);

/* Normalizes `code->bytes`, which has room for a NUL after it, and fills in the rest of `*code`.
 * Parameters get the offsets that they have on `sm`. */
cw_status cw_ptx_read(cw_code *code, uint32_t sm);

/* Replaces the code's bytes by its PTX module as the passes have left it, and frees that module. */
cw_status cw_ptx_commit(cw_code *code);

#endif
