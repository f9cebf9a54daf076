/* The address space, cut into stretches that each have one past. They lie in a B+ tree, so that a
 * look-up among a million misses the cache only a few times. */
#ifndef CW_PLAN_INTERVAL_MAP_H
#define CW_PLAN_INTERVAL_MAP_H

#include "base/range.h"

typedef struct cw_last_access {
    cw_node writer;
    uint32_t readers; /* see cw_history */
} cw_last_access;

/* It is valid until the next cut or join. */
typedef struct cw_interval {
    cw_range range;
    cw_last_access *last_access;
} cw_interval;

typedef struct cw_leaf {
    struct cw_page *page;
    cw_range range;
} cw_leaf;

typedef struct cw_interval_map {
    struct cw_page *root;
    cw_leaf recent[2]; /* most look-ups need no descent */
} cw_interval_map;

/* Starts from all zeros, and makes one stretch with no past. */
cw_status cw_interval_map_init(cw_interval_map *all);
void cw_interval_map_free(cw_interval_map *all);

/* The one that holds `address`, which is not UINT64_MAX. */
cw_interval cw_interval_map_find(cw_interval_map *all, uint64_t address);

/* Makes a stretch begin at `address`. Both halves keep the past. */
cw_status cw_interval_map_split(cw_interval_map *all, uint64_t address);

/* Makes one stretch of all that begin in `range`, with the past of the first. */
void cw_interval_map_merge(cw_interval_map *all, cw_range range);

#endif
