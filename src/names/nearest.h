/* The names most like one that matched nothing. */
#ifndef CW_NAMES_NEAREST_H
#define CW_NAMES_NEAREST_H

#include "names/table.h"

enum { CW_MAX_NEAREST = 8 };

typedef struct cw_nearest {
    const cw_thing *things[CW_MAX_NEAREST]; /* the best first */
    size_t count;
    size_t
        same_base; /* how many have the very base name asked for; if any, only those are listed */
} cw_nearest;

/* Takes time in proportion to the table, however long the names are. */
cw_nearest cw_name_nearest(const cw_name_table *table, const char *name, cw_name_kind kinds);

#endif
