/* The address space, cut into stretches that each have one past. They lie in a B+ tree, so that a
 * look-up among a million misses the cache only a few times. */
#ifndef CW_PLAN_STRETCHES_H
#define CW_PLAN_STRETCHES_H

#include "base/range.h"

typedef struct cw_past {
    cw_node writer;
    uint32_t readers; /* see cw_history */
} cw_past;

/* It is valid until the next cut or join. */
typedef struct cw_stretch {
    cw_range range;
    cw_past *past;
} cw_stretch;

typedef struct cw_leaf {
    struct cw_page *page;
    cw_range range;
} cw_leaf;

typedef struct cw_stretches {
    struct cw_page *root;
    cw_leaf recent[2]; /* most look-ups need no descent */
} cw_stretches;

/* Starts from all zeros, and makes one stretch with no past. */
cw_status cw_stretches_init(cw_stretches *all);
void cw_stretches_free(cw_stretches *all);

/* The one that holds `address`, which is not UINT64_MAX. */
cw_stretch cw_stretches_find(cw_stretches *all, uint64_t address);

/* Makes a stretch begin at `address`. Both halves keep the past. */
cw_status cw_stretches_cut(cw_stretches *all, uint64_t address);

/* Makes one stretch of all that begin in `range`, with the past of the first. */
void cw_stretches_join(cw_stretches *all, cw_range range);

#endif
