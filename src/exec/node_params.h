/* From a step to the parameters of its node, with the addresses that they have in one CUgraph. The
 * rules of cuda_graph.h apply. */
#ifndef CW_EXEC_NODE_PARAMS_H
#define CW_EXEC_NODE_PARAMS_H

#include "exec/cuda_graph.h"

typedef struct cw_node_params {
    union { /* those of a kernel are in the graph's `launch` */
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS memset;
        CUDA_HOST_NODE_PARAMS host;
        CUevent event;
    };
    void *held; /* a reference for the node to keep, or NULL */
} cw_node_params;

static inline cw_context *cw_cuda_graph_context(const cw_cuda_graph *g) {
    return g->storage->program->context;
}

/* For a step that is in the graph. `out->held` must start as NULL. */
cw_status cw_node_params_fill(cw_cuda_graph *g, const cw_step_data *data, const cw_step *step,
                              cw_node_params *out);

/* For the steps that are done on the host, but for CW_STEP_HANDLE. */
cw_status cw_cuda_graph_store(cw_cuda_graph *g, const cw_step_data *data, const cw_step *step);

#endif
