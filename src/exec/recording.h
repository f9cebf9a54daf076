/* The work that a capture node's callback queued, for one set of arguments. */
#ifndef CW_EXEC_RECORDING_H
#define CW_EXEC_RECORDING_H

#include "driver/api.h"
#include "graph/node.h"

typedef struct cw_recording {
    cw_object object;
    cw_context *context; /* the exec keeps this alive */
    CUgraph graph;       /* NULL once a build has taken it, as it must if it allocates */
    cw_value *args;      /* from cw_arguments_copy */

    size_t node_count;
    size_t host_nodes;
    ptrdiff_t unfreed; /* allocations less frees */
    bool allocates;
    bool needs_host;  /* it has host or event nodes, which cannot be in a body */
    bool always_runs; /* it has those or memsets, which cannot be switched off */
} cw_recording;

/* Runs the node's callback on `stream`, which is idle. The context must be current. */
cw_status cw_recording_create(const cw_graph_node *node, const cw_value *args, cw_stream *stream,
                              cw_recording **out);

/* Calls `visit` for each node of a CUgraph and of its children, until one fails. */
cw_status cw_visit_nodes(CUgraph graph,
                         cw_status (*visit)(void *data, CUgraphNode node, CUgraphNodeType type),
                         void *data);

#endif
