/* A kernel step in the driver's terms, for a graph or for a stream. The context must be current. */
#ifndef CW_EXEC_LAUNCH_PARAMS_H
#define CW_EXEC_LAUNCH_PARAMS_H

#include "driver/api.h"
#include "lower/passes.h"

/* It starts as all zeros, and can be filled again and again. */
typedef struct cw_launch_params {
    CUDA_KERNEL_NODE_PARAMS kernel;
    CUlaunchAttribute attributes[3];
    unsigned attribute_count;
    CW_VEC(void *) arguments;

    /* What `kernel.func` was last prepared for. The function is NULL for a built-in or fused
     * kernel. */
    const cw_function *function;
    cw_launch_requirements requirements;
} cw_launch_params;

/* `words` are the step's, with their bases added. The parameters point into them. */
cw_status cw_launch_params_fill(cw_launch_params *params, cw_context *context,
                                const cw_kernel_step *kernel, const uint64_t *words);

/* Queues the kernel with no graph. */
cw_status cw_launch_params_queue(cw_launch_params *params, CUstream stream);

void cw_launch_params_free(cw_launch_params *params);

/* Answers the lowering's questions from the driver. */
extern const cw_device_queries cw_driver_queries;

#endif
