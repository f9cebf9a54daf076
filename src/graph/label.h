/* The names of memory and nodes in messages and pictures. Variables and fields need
 * CW_LOCK_CODE. */
#ifndef CW_GRAPH_LABEL_H
#define CW_GRAPH_LABEL_H

#include "base/shorten.h"
#include "driver/usage.h"
#include "graph/derived.h"

/* Long names are cut. */
typedef struct cw_label {
    char text[512];
} cw_label;

cw_label cw_label_format(const char *format, ...) CW_PRINTF(1);

/* "input 'pixels'", "texture 'luma'", "a slice of input 'frame'". */
cw_label cw_label_input(const cw_input *input);
cw_label cw_label_derived(cw_derivation_kind kind, const char *name);

/* Where a descriptor gave one of its arguments: ".args[2]", ".pitch". */
cw_label cw_label_derivation_argument(const cw_derivation *derivation, size_t index);

/* For an unbound operand: "buffer 'out'", "input 'pixels'", "the buffer at 0x7f30a0000". */
cw_label cw_label_memory(cw_operand memory);

/* The same for a buffer that may since have been freed. */
cw_label cw_label_buffer(const cw_usage *usage);

/* "variable 'fx::gain'". */
cw_label cw_label_variable(const cw_variable *variable);
cw_label cw_label_symbol(const char *mangled);

/* Where a descriptor gave an operand: ".args[2]", ".uses[0]", ".from". */
cw_label cw_label_field(const cw_graph_node *node, size_t operand);

/* If a node is named after its kernel, the result keeps what tells that from other kernels. */
cw_short_name cw_label_node_name(const cw_graph_node *node);

/* Where a job file has the node, or NULL. */
const char *cw_node_place(const cw_program *program, cw_node id);

/* "node 3 (kernel blur)", or "nodes[2] (kernel blur)" if it has a place. The second also takes a
 * node that is still being added. */
cw_label cw_label_node(const cw_program *program, cw_node id);
cw_label cw_label_new_node(const cw_program *program, const cw_graph_node *node, cw_node id);

/* The same, with `place` for "node 3". */
cw_label cw_label_node_at(const cw_graph_node *node, const char *place);

#endif
