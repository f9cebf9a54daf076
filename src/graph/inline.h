/* The nodes that contain other nodes: subgraph, if, switch and while. The graphs that they are
 * given are inlined, which means that their nodes are copied into the parent. */
#ifndef CW_GRAPH_INLINE_H
#define CW_GRAPH_INLINE_H

#include "base/map.h"
#include "graph/program.h"

/* A graph as it was when it was added. All zeros is an empty one. */
typedef struct cw_body {
    cw_program program; /* a snapshot that also retains everything that the graph retained */
    const char *name;   /* the graph's, or NULL */
} cw_body;

/* The fields of all four descriptors. */
typedef struct cw_inline_desc {
    const cw_node_type *type;
    cw_node_head head;
    const cw_binding *bind;
    size_t bind_count;
    cw_value condition;
    cw_value max_iterations;
    cw_value passes;
    cw_body *bodies;
    size_t body_count;
} cw_inline_desc;

/* Adds the node and everything inside it. The inputs that this adds are not yet in `input_names`,
 * and the caller must put them there. After a failure, rewind the program. */
cw_status cw_program_inline(cw_program *program, const cw_map *input_names,
                            const cw_inline_desc *desc);

#endif
