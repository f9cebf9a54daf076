/* A program's edges, for the present values of its inputs. */
#ifndef CW_PLAN_PLAN_H
#define CW_PLAN_PLAN_H

#include "graph/program.h"

typedef CW_VEC(cw_node) cw_node_list;

/* Node n follows sources.items[ends[n - 1]] up to sources.items[ends[n]], in rising order.
 *
 * Where many nodes follow the same many, the plan has a join between them, which does no work. The
 * joins have the ids from node_count + 1 to node_count + join_count, and have sources as nodes do.
 * A join's sources and followers are all in one conditional body, or all outside any. Its sources
 * are nodes that come before its first follower, or joins with lower ids. */
typedef struct cw_plan {
    size_t node_count;
    size_t join_count;
    size_t *ends;
    cw_node_list sources;
} cw_plan;

/* Leaves all zeros if it fails. Hold CW_LOCK_CODE. */
cw_status cw_plan_make(const cw_program *program, cw_plan *out);

/* The same order with no joins, as the user is shown it. It may have far more edges. */
cw_status cw_plan_make_without_joins(const cw_program *program, cw_plan *out);

void cw_plan_free(cw_plan *plan);

bool cw_plan_equal(const cw_plan *a, const cw_plan *b);

static inline size_t cw_plan_source_count(const cw_plan *plan, cw_node node) {
    return plan->ends[node] - plan->ends[node - 1];
}

static inline cw_node cw_plan_source(const cw_plan *plan, cw_node node, size_t index) {
    return plan->sources.items[plan->ends[node - 1] + index];
}

#endif
