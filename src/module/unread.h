/* The warning for a write to a constant that no code reads. */
#ifndef CW_MODULE_UNREAD_H
#define CW_MODULE_UNREAD_H

#include "module/load.h"

/* Takes a load that has its records, and whose code has not been rewritten. */
cw_status cw_load_find_unread(cw_load *load, cw_image *const *images, size_t count);

/* Call it after a write. Warns once, if no copy of the symbol is read. Takes NULL. Hold no lock. */
void cw_warn_if_unread(const cw_symbol *symbol);

#endif
