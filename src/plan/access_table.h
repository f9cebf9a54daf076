/* The memory that each node of a program touches: its own entries (graph/access.h), those of the
 * nodes inside it, and the memory whose addresses constant nodes have stored in a kernel's unit.
 * Hold CW_LOCK_CODE. */
#ifndef CW_PLAN_ACCESS_TABLE_H
#define CW_PLAN_ACCESS_TABLE_H

#include "plan/extents.h"

/* No memory is at address 0. Barriers, and kernels that reach unidentified memory, write this byte
 * as a CW_VIA_PROXY entry. If a program has any, all other nodes read it. */
static const cw_range cw_all_memory = {0, 1};

typedef struct cw_access_table {
    const cw_program *program;
    bool is_for_edges; /* kernels have the ranges of plan/extents.h, and not those they are given */
    bool has_barriers;
    cw_extents extents;
    CW_VEC(struct cw_stored_pointer) pointers;
    CW_VEC(struct cw_pointer_set) sets;      /* in the order of their first kernels */
    size_t started;                          /* how many of them have been made live */
    CW_VEC(struct cw_pointer_set *) live;    /* those that the next node may follow */
    CW_VEC(struct cw_pointer_set *) proxied; /* those that are replaced by proxies */

    /* Of the latest node that was listed. */
    cw_access_list entries;
    size_t own_count; /* how many of the first entries are from cw_node_accesses for that node */
    bool barrier;     /* it is declared to be ordered against every other node */
} cw_access_table;

/* Starts from all zeros but for `is_for_edges`, and is to be freed even after a failure. */
cw_status cw_access_table_init(cw_access_table *table, const cw_program *program);
void cw_access_table_free(cw_access_table *table);

/* For planning, where only conflicts matter. A set of stored pointers that would add more than
 * `entries_per_node` for each node of the program is from now on listed as a few CW_VIA_PROXY
 * entries, which conflict in exactly the same pairs of nodes. */
cw_status cw_access_table_use_proxies(cw_access_table *table, size_t entries_per_node);

/* Lists a node. Each call must have a higher `id` than the one before. */
cw_status cw_access_table_list(cw_access_table *table, cw_node id);

/* Appends only the stored pointers that a kernel follows. The calls may come in any order. */
cw_status cw_access_table_list_stored(const cw_access_table *table, cw_node kernel,
                                      cw_access_list *list);

#endif
