/* Fatbin containers. Each is one unit, and each of its entries one target. */
#ifndef CW_IMAGE_FATBIN_H
#define CW_IMAGE_FATBIN_H

#include "image/reader.h"

#define CW_FATBIN_MAGIC "\x50\xed\x55\xba"

/* Adds the containers that lie one after another in `bytes`.
 * `source` serves for those that do not name theirs, and may be NULL. */
cw_status cw_fatbin_scan(cw_extent bytes, const char *source, cw_contents *contents);

/* Makes a fatbin that holds only this PTX, with its options. The caller frees `*out`. */
cw_status cw_fatbin_wrap(const char *ptx, const cw_ptx_options *options, void **out, size_t *size);

/* Makes one that holds only this entry of another. */
cw_status cw_fatbin_wrap_entry(cw_span entry, cw_arena *arena, cw_span *out);

#endif
