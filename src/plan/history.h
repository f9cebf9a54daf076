/* For every address, the node that last wrote it and the nodes that have read it since. Nodes are
 * numbered from 1, so 0 means none.
 *
 * A read that spans many intervals does not visit them all. For each page of the tree that it
 * covers, it takes the group of that page's writers, and is recorded as a reader of the whole page.
 * A write first moves such readers down to the intervals that it overlaps. */
#ifndef CW_PLAN_HISTORY_H
#define CW_PLAN_HISTORY_H

#include "graph/access.h"
#include "plan/groups.h"
#include "plan/interval_map.h"

/* Starts from all zeros. */
typedef struct cw_history {
    cw_groups *groups;
    cw_interval_map intervals;
    CW_VEC(struct cw_reader_link) links; /* an interval has the index of its newest reader, or 0 */
    CW_VEC(struct cw_located_access) located; /* the present node's */
    bool uses_pages;                          /* the `whole` of some page may be in use */
} cw_history;

cw_status cw_history_init(cw_history *history, cw_groups *groups);
void cw_history_free(cw_history *history);

/* Appends the nodes and groups that a node with these accesses has to follow, perhaps more than
 * once. */
cw_status cw_history_conflicts(cw_history *history, const cw_access_list *accesses,
                               cw_node_list *out);

/* Records the accesses that were last given to cw_history_conflicts. `source` is a node that `node`
 * follows, or 0. Where it is the newest reader, `node` replaces it. */
cw_status cw_history_record(cw_history *history, cw_node node, cw_node source);

#endif
