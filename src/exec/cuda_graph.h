/* The back end: creates a CUgraph and its CUgraphExec from steps, and updates the CUgraphExec from
 * later steps. Hold CW_LOCK_CODE, with the context current. */
#ifndef CW_EXEC_CUDA_GRAPH_H
#define CW_EXEC_CUDA_GRAPH_H

#include "exec/graph_memory.h"
#include "exec/launch_params.h"
#include "exec/storage.h"

typedef struct cw_cuda_node {
    CUgraphNode handle;
    void *held;       /* its host task or its cw_captured_graph, or NULL */
    bool placeholder; /* it is an empty node, whatever its step is */
    bool disabled;
} cw_cuda_node;

typedef struct cw_cuda_conditional {
    uint64_t handle;
    CUgraph *bodies;
} cw_cuda_conditional;

typedef CW_VEC(CUgraphNode) cw_cuda_node_list;

typedef struct cw_cuda_graph {
    cw_storage *storage;
    CUgraph graph; /* updates name its nodes */
    CUgraphExec exec;
    cw_cuda_node *nodes; /* by step id */
    size_t step_count;
    cw_cuda_conditional *conditionals; /* by node id */
    uint64_t cost;                     /* of a launch: see CW_COST_CALL */
    cw_graph_memory memory;
    cw_upload_buffer regions; /* all zeros unless a kernel has a table of them */
    bool allocates;
    bool has_priorities;

    /* For the step at hand. */
    cw_launch_params launch;
    CW_VEC(uint64_t) words;
    cw_cuda_node_list sources;
} cw_cuda_graph;

/* `*out` starts as all zeros, and is to be freed even after a failure. */
cw_status cw_cuda_graph_create(cw_storage *storage, const cw_step_list *list, cw_cuda_graph *out);
void cw_cuda_graph_free(cw_cuda_graph *graph);

/* Putting steps into somebody else's CUgraph, from which CUDA cannot remove them again. So the
 * first of these does all that is likely to fail, with no such graph. Its `*out` is as above. The
 * second adds the nodes after those of `frontier`, and replaces these with the new leaves. */
cw_status cw_cuda_graph_prepare(cw_storage *storage, const cw_step_list *list, cw_cuda_graph *out);
cw_status cw_cuda_graph_append(cw_cuda_graph *prepared, const cw_step_list *list, CUgraph graph,
                               cw_cuda_node_list *frontier);

/* Applies the steps that cw_lower_again gave, for later launches. `*done` is false if the driver
 * cannot. After that or a failure, the same node must be updated again before the next launch. */
cw_status cw_cuda_graph_update(cw_cuda_graph *graph, const cw_step_list *update, bool *done);

#endif
