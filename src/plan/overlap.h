/* Which edges may be programmatic: the later kernel starts early, and waits for the earlier itself.
 *
 * A plan leaves out the edges that others imply. That stays right because a kernel with such an
 * edge on either side always runs, and none of its threads ends without waiting: so it ends after
 * all that it follows. */
#ifndef CW_PLAN_OVERLAP_H
#define CW_PLAN_OVERLAP_H

#include "plan/plan.h"

/* For all three, hold CW_LOCK_CODE. */

/* Whether any of its kernels was rewritten to wait. */
bool cw_program_overlaps(const cw_program *program);

/* Whether the node may be at either end, for the inputs' present values. For a copy or a fill, that
 * is if a kernel of the library's does it. */
bool cw_node_may_overlap(const cw_program *program, const cw_graph_node *node);

/* Whether the nodes of a graph or a body run one at a time. Only then can blocks that start early
 * and wait keep no other branch off the device. */
bool cw_plan_is_line(const cw_plan *plan, const cw_program *program, cw_node first, cw_node end);

#endif
