/* Transitive reduction: leaving out the edges that others imply, at a bounded cost for each node.
 *
 * Nodes fall into chains, in which each follows the one before. Reaching a node then reaches all
 * before it in its chain, so a search for ancestors visits only the nodes that start a chain or
 * have several sources. A search that runs out of steps keeps its edges, which is safe.
 *
 * The hard case is an old writer that node after node reads, as with constants. Two shortcuts lead
 * there: the writer remembers its latest follower, and a node remembers the distant edges that it
 * did not need.
 *
 * A group is found by the same shortcuts, and so are its members by way of it. A group that is not
 * found is expanded into its members. If that happens again, the members are reduced among
 * themselves. If nodes keep expanding a group that is still wide after that, it becomes a join. */
#ifndef CW_PLAN_REDUCE_H
#define CW_PLAN_REDUCE_H

#include "plan/groups.h"

/* Ids of nodes and groups, which come out latest first. Most go in nearly in order, and only the
 * others need the heap. */
typedef struct cw_id_queue {
    CW_VEC(uint64_t) sorted;
    CW_VEC(uint64_t) heap;
} cw_id_queue;

typedef struct cw_reducer {
    cw_groups *groups;
    cw_plan *plan; /* its joins have the ids of their groups */

    CW_VEC(struct cw_lineage) lineages; /* by the id of a node or a group */
    cw_node_list distant;               /* the nodes' lists of distant ancestors, often shared */
    uint32_t searches;

    /* For the present search. */
    cw_id_queue pending;   /* the candidates that have yet to be judged */
    cw_node_list judged;   /* the others, but for the groups that were expanded */
    cw_id_queue frontier;  /* the ancestors whose sources have yet to be visited */
    cw_node_list implied;  /* the node's list of distant ancestors */
    cw_node_list expanded; /* groups, the outer ones first */
} cw_reducer;

/* Starts from all zeros but for the first two fields. */
cw_status cw_reducer_init(cw_reducer *reducer);
void cw_reducer_free(cw_reducer *reducer);

/* Adds the plan's next node, with the `candidates` that it needs as sources. Overwrites them. */
cw_status cw_reducer_add(cw_reducer *reducer, cw_node_list *candidates);

#endif
