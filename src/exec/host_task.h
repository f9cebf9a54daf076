/* What a host node of the CUgraph does: a copy, a fill, or a call of the user's function. A task
 * never changes, since queued launches may still run it. New values get a new task. */
#ifndef CW_EXEC_HOST_TASK_H
#define CW_EXEC_HOST_TASK_H

#include "driver/api.h"
#include "lower/step.h"

/* Both fill in `*out`. Its `userData` is then the task, a cw_object for the caller to release. */

cw_status cw_host_task_for_callback(const cw_step *step, const cw_value *args,
                                    CUDA_HOST_NODE_PARAMS *out);

/* `from` is 0 for a fill. */
cw_status cw_host_task_for_transfer(const cw_step *step, uint64_t to, uint64_t from,
                                    CUDA_HOST_NODE_PARAMS *out);

#endif
