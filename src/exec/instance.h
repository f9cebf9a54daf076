/* One CUgraphExec, with the plan and the steps that it was made from. An exec needs another when
 * new values need other edges or other steps, and after a reload. Hold CW_LOCK_CODE, with the
 * context current. */
#ifndef CW_EXEC_INSTANCE_H
#define CW_EXEC_INSTANCE_H

#include "debug/instrument.h"
#include "exec/cuda_graph.h"
#include "exec/resource_set.h"
#include "lower/lower.h"
#include "plan/rebind.h"

typedef struct cw_instance {
    cw_object object;
    cw_cuda_graph graph;
    cw_resource_set resources;
    cw_lowering lowering;
    cw_fusion *fusion; /* that it was lowered with, or NULL */
    cw_plan plan;
    cw_rebinder rebinder;
    uint64_t version;     /* of the inputs, when it was last brought up to date */
    bool resources_stale; /* its nodes use other variables, or write other bytes of them */
} cw_instance;

/* Takes over `*plan` and leaves it all zeros. The storage must outlive the instance. `fusion`,
 * `previous` and `instrument` may be NULL. */
cw_status cw_instance_create(cw_storage *storage, const cw_inputs *inputs, cw_plan *plan,
                             cw_fusion *fusion, const cw_instance *previous,
                             cw_instrument *instrument, cw_instance **out);

/* Updates the stale nodes for later launches. The plan must still hold, and the lowering must suit
 * the fusion. `*refused` is 0, or the node that needs another instance. */
cw_status cw_instance_update(cw_instance *instance, const cw_inputs *inputs, cw_node *refused);

/* What a launch of these steps uses. `*out` starts as all zeros, and is to be freed in any case. */
cw_status cw_find_resources(cw_storage *storage, const cw_lowering *lowering,
                            const cw_inputs *inputs, cw_resource_set *out);

#endif
