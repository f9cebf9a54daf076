/* For every address, the node that last wrote it and those that have read it since. Nodes are
 * numbered from 1, so that 0 is none. */
#ifndef CW_PLAN_HISTORY_H
#define CW_PLAN_HISTORY_H

#include "base/vec.h"
#include "plan/interval_map.h"

typedef CW_VEC(cw_node) cw_node_list;

/* Cells never change, so the halves of a split stretch can share their list. */
typedef struct cw_reader_link {
    cw_node node;
    uint32_t older;
} cw_reader_link;

typedef struct cw_history {
    cw_interval_map intervals;
    CW_VEC(cw_reader_link) readers; /* a stretch has the index of its newest, or 0 */
} cw_history;

/* Starts from all zeros. */
cw_status cw_history_init(cw_history *history);
void cw_history_free(cw_history *history);

/* Appends the nodes that an access to `range` has to follow, perhaps more than once. */
cw_status cw_history_conflicts(cw_history *history, cw_range range, bool writes, cw_node_list *out);

cw_status cw_history_write(cw_history *history, cw_range range, cw_node node);

/* `covered` is a node that `node` follows, or 0. It need not be remembered as a reader beside it.
 */
cw_status cw_history_read(cw_history *history, cw_range range, cw_node node, cw_node covered);

#endif
