/* Groups of nodes. When a node has to follow many others, they are named by one id, so that the
 * next node to follow the same ones costs no more than if it followed one. Group ids come after the
 * ids of all nodes, and a group may contain other groups. */
#ifndef CW_PLAN_GROUPS_H
#define CW_PLAN_GROUPS_H

#include "base/arena.h"
#include "base/map.h"
#include "plan/plan.h"

/* A shorter list is cheaper to go through than to look up, and so is any list of a small graph. */
enum { CW_LONG_LIST = 8, CW_SMALL_GRAPH = 32 };

typedef struct cw_plan_group {
    const cw_node *members;
    uint32_t count;
    cw_node latest; /* the last node in it, at any depth */

    /* For plan/reduce.c. */
    cw_node same_as;     /* what is left without the members that other members follow, or 0 */
    uint32_t expansions; /* how many nodes have gone through its members */
    cw_node named_by; /* the latest node that had it as a candidate, and not inside another group */
    bool is_reduced;  /* it is what is left of some group */
    bool is_join;
} cw_plan_group;

/* Starts from all zeros but for the first three fields. */
typedef struct cw_groups {
    size_t node_count;
    size_t long_list; /* the least length for which a list is made into a group */
    bool may_join;
    bool has_joins;
    CW_VEC(cw_plan_group) list;
    cw_map by_members;
    cw_arena arena;
} cw_groups;

void cw_groups_free(cw_groups *groups);

/* Replaces the ids from index `first` on with the id of their group. The same list always gives the
 * same group. */
cw_status cw_groups_make(cw_groups *groups, cw_node_list *ids, size_t first);

/* The id of the group with exactly these members, or 0 if it has not been made. */
cw_node cw_groups_find(const cw_groups *groups, const cw_node *members, size_t count);

/* The same as cw_groups_make, but only if there are at least `least` ids. */
static inline cw_status cw_groups_collapse(cw_groups *groups, cw_node_list *ids, size_t first,
                                           size_t least) {
    return ids->count - first < least ? CW_OK : cw_groups_make(groups, ids, first);
}

/* NULL if `id` is a node's. The pointer is valid until the next group is made. */
static inline cw_plan_group *cw_plan_group_of(const cw_groups *groups, cw_node id) {
    return id > groups->node_count ? &groups->list.items[id - groups->node_count - 1] : NULL;
}

/* A node itself, or the last node in a group. */
static inline cw_node cw_latest_node(const cw_groups *groups, cw_node id) {
    return id > groups->node_count ? cw_plan_group_of(groups, id)->latest : id;
}

#endif
