/* What linking would make of some units, worked out from their symbols alone. */
#ifndef CW_IMAGE_LINKAGE_H
#define CW_IMAGE_LINKAGE_H

#include "image/catalog.h"

/* Sets `linked` in each unit that takes part, and indexes the names that a module of the units
 * would have. With `strict`, a symbol that is missing or defined twice is CW_E_COMPILE. */
cw_status cw_linkage_index(cw_catalog_unit *units, size_t count, bool strict, cw_names **out);

/* Only sets `linked`. */
cw_status cw_linkage_group(cw_catalog_unit *units, size_t count);

#endif
