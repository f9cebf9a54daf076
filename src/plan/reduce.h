/* Leaving out the edges that others imply, at a bounded cost for each node.
 *
 * Nodes fall into chains, in which each follows the one before. To reach a node is then to reach
 * all before it in its chain, so a search for ancestors need visit only joins: the nodes that start
 * a chain or have several sources. A search that runs out of steps keeps its edges, which is safe.
 *
 * The hard case is an old writer that node after node reads, as with constants. Two short cuts lead
 * there: the writer remembers its latest follower, and a node remembers the distant edges that it
 * did not need. */
#ifndef CW_PLAN_REDUCE_H
#define CW_PLAN_REDUCE_H

#include "plan/plan.h"

typedef struct cw_reducer {
    struct cw_lineage *nodes;
    cw_node_list frontier; /* a heap of joins to search from, the latest on top */
    cw_node_list distant;  /* the nodes' lists of distant ancestors, which they often share */
    cw_node_list implied;  /* that list, for the present node */
} cw_reducer;

/* Starts from all zeros. */
cw_status cw_reducer_init(cw_reducer *reducer, size_t node_count);
void cw_reducer_free(cw_reducer *reducer);

/* Adds the plan's next node, with those of `candidates` that it needs as sources. Reorders them. */
cw_status cw_reducer_add(cw_reducer *reducer, cw_plan *plan, cw_node_list *candidates);

#endif
