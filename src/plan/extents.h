/* The bytes that a kernel node really touches through its arguments, which is what edges follow. A
 * kernel that is given a whole buffer may touch one row of it, and one that is given a slice may go
 * past it. The result depends on no input, so a plan stays right when their values change. Hold
 * CW_LOCK_CODE. */
#ifndef CW_PLAN_EXTENTS_H
#define CW_PLAN_EXTENTS_H

#include "base/map.h"
#include "graph/access.h"
#include "graph/launch_values.h"

/* It remembers the answer for each distinct launch. All zeros is an empty one. */
typedef struct cw_extents {
    cw_launch_values values;
    CW_VEC(unsigned char) key;
    cw_map launches; /* from a key to the first of its `bases` */
    cw_arena keys;
    CW_VEC(struct cw_base_extent) bases;
    CW_VEC(cw_ptx_bounds) bounds;
} cw_extents;

/* Like cw_node_accesses, with the ranges that edges follow. */
cw_status cw_node_extents(cw_extents *extents, const cw_program *program, const cw_graph_node *node,
                          cw_access_list *list);

void cw_extents_free(cw_extents *extents);

/* The index of the only base that a word of a parameter can be, or else `bases.count`. */
size_t cw_find_only_base(const cw_ptx_summary *summary, uint32_t param, uint32_t offset);

#endif
