/* Copying graphs into a graph: a subgraph, or the bodies of a conditional. */
#ifndef CW_GRAPH_INLINE_H
#define CW_GRAPH_INLINE_H

#include "base/map.h"
#include "graph/program.h"

/* A graph as it stood. All zeros is an empty one. */
typedef struct cw_body {
    cw_program program; /* a snapshot that also holds all that the graph did */
    const char *name;   /* the graph's, or NULL */
} cw_body;

/* What the descriptors of the four kinds say. */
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

/* Adds the node and all that it holds. Inputs that it adds are not in `input_names` before, and are
 * the caller's to put there. After a failure, rewind the program. */
cw_status cw_program_inline(cw_program *program, const cw_map *input_names,
                            const cw_inline_desc *nested);

#endif
