/* The work that a capture node's callback queued, for one set of arguments. It becomes a child
 * graph. The context must be current. */
#ifndef CW_EXEC_CAPTURED_GRAPH_H
#define CW_EXEC_CAPTURED_GRAPH_H

#include "driver/api.h"
#include "graph/node.h"

typedef struct cw_captured_graph {
    cw_object object;
    cw_context *context; /* the exec keeps this alive */
    CUgraph graph;       /* NULL once it has been moved into a parent, as it must if it allocates */
    cw_value *args;      /* from cw_arguments_copy */

    CW_VEC(CUlaunchAttributeValue) attributes; /* of each kernel in turn */
    CW_VEC(cw_range) allocations;              /* on the context's device */

    size_t node_count;
    size_t host_nodes;
    ptrdiff_t unfreed; /* allocations less frees */
    bool allocates;
    bool needs_host;  /* it has host or event nodes, which cannot be in a body */
    bool always_runs; /* it has those or memsets, which cannot be disabled */
    bool is_opaque;   /* it has a node that an update might change only in part */
} cw_captured_graph;

/* Runs the callback on `stream`, which is idle. */
cw_status cw_captured_graph_create(const cw_callback *callback, const cw_value *args,
                                   size_t arg_count, cw_stream *stream, cw_captured_graph **out);

/* Whether the driver can be trusted to update a child graph from one to the other, or to refuse. */
bool cw_captured_graph_may_update(const cw_captured_graph *from, const cw_captured_graph *to);

/* Fails if a conditional's body cannot hold it. */
cw_status cw_captured_graph_check_for_body(const cw_captured_graph *captured);

/* Enables or disables the kernels and copies inside a child graph node. */
cw_status cw_child_graph_set_enabled(CUgraphExec exec, CUgraphNode node, bool enabled);

#endif
