/* PTX text. Only declarations are parsed: what is inside a function is for the driver's compiler to
 * judge. */
#ifndef CW_IMAGE_PTX_H
#define CW_IMAGE_PTX_H

#include "image/unit.h"

/* Drops a byte-order mark and what pads the end, and turns every line end into LF. `text` has room
 * for a NUL after `*size` bytes; it gets one, which `*size` does not count. */
cw_status cw_ptx_tidy(char *text, size_t *size);

/* Replaces what the compiler refuses even in a comment: bytes outside printable ASCII. */
void cw_ptx_make_ascii(char *text);

/* Both take tidy text. The first tells whether it starts as PTX does. */
bool cw_ptx_detect(const char *text);
cw_status cw_ptx_identify(const char *text, cw_target *out);

/* Cleans `code->bytes`, which has room for a NUL after it, and fills in the rest of `*code`, with
 * parameters placed as for `sm`. */
cw_status cw_ptx_read(cw_code *code, uint32_t sm);

#endif
