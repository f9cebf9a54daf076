/* Lowering: from a program and its plan to the steps of one CUgraph, and from changed inputs to
 * updates of those steps. It needs no GPU. Hold CW_LOCK_CODE. */
#ifndef CW_LOWER_LOWER_H
#define CW_LOWER_LOWER_H

#include "lower/passes.h"
#include "plan/plan.h"

/* `*out` starts as all zeros, and is to be freed even after a failure. The program must outlive
 * it. The nodes that can run must have passed cw_node_check. */
cw_status cw_lower(const cw_program *program, const cw_plan *plan, const cw_lower_options *options,
                   cw_lowering *out);
void cw_lowering_free(cw_lowering *lowering);

/* Lowers one node again, into `lowering->update`. If `*fits` is true, each step there that is in
 * the CUgraph names the step that it replaces. Otherwise the whole program has to be lowered again.
 * `rebound` says that the node's memory has been set, perhaps to a new allocation at the old
 * address. */
cw_status cw_lower_again(cw_lowering *lowering, cw_node id, bool rebound, bool *fits);

/* Call it ahead of those updates if any node's memory, or what is recognised, may have changed. It
 * gives the nodes that must then be lowered again, whether or not their own inputs have changed. */
const cw_node_list *cw_lowering_note_new_memory(cw_lowering *lowering);

/* Whether the same groups hold as when the program was lowered. If not, it cannot be updated. */
bool cw_lowering_suits_fusion(const cw_lowering *lowering);

/* As cw_lower_again, which leaves the steps of fused kernels to this. */
cw_status cw_lower_group_again(cw_lowering *lowering, const cw_group *group, bool *fits);

/* Notes that an update of the node did not fit, or that the driver refused it. */
void cw_lowering_note_failed_update(cw_lowering *lowering, cw_node id);

#endif
