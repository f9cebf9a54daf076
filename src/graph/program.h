/* Nodes in the order they were added, and the values that their inputs have. A graph has one, each
 * exec has a snapshot of that with values of its own, and cw_launch makes one of a single node. */
#ifndef CW_GRAPH_PROGRAM_H
#define CW_GRAPH_PROGRAM_H

#include "graph/node.h"

struct cw_program {
    cw_context *context; /* its owner keeps this alive */
    uint64_t serial;     /* in the values that it hands out; 0 if it has none */

    CW_VEC(const cw_graph_node *) nodes;
    CW_VEC(const cw_input *) inputs;
    CW_VEC(cw_operand) values; /* one for each input */
    CW_VEC(cw_local *) locals;
    uint64_t local_bytes;

    cw_arena arena;      /* for all that the lists point to */
    CW_VEC(void *) held; /* cw_objects */
};

/* The snapshot points into `program`, which must outlive it. Free it even after a failure. */
cw_status cw_program_snapshot(const cw_program *program, cw_program *out);
void cw_program_free(cw_program *program);

/* After a failure of one of these, rewind the program or free it. */
cw_status cw_program_add_node(cw_program *program, const cw_node_type *type, const void *desc);
cw_status cw_program_add_input(cw_program *program, const char *name, cw_value initial);
cw_status cw_program_add_local(cw_program *program, cw_value_kind kind, const char *name,
                               uint64_t size, cw_value *out);

/* Ends a snapshot with a free node for each allocation that has none. Hold the graph's lock. */
cw_status cw_program_free_leftovers(cw_program *program);

/* A state to go back to, from which no node has been added. */
typedef struct cw_program_mark {
    cw_arena arena;
    size_t held;
    size_t inputs;
    size_t locals;
    uint64_t local_bytes;
} cw_program_mark;

cw_program_mark cw_program_get_mark(const cw_program *program);
void cw_program_rewind(cw_program *program, cw_program_mark mark);

/* Checks a value that an input is to stand for. The operand borrows, as in cw_operand_from. */
cw_status cw_program_check_input_value(const cw_program *program, cw_value value, cw_operand *out);

/* These make things last as long as the program. */
cw_status cw_program_hold(cw_program *program, void *object);
cw_status cw_program_keep(cw_program *program, cw_operand *operand);
cw_status cw_program_copy_name(cw_program *program, const char *name, const char **out);

/* Puts an input's present value in its place. */
static inline cw_operand cw_operand_bind(const cw_program *program, cw_operand operand) {
    if (operand.kind != CW_VALUE_INPUT)
        return operand;
    cw_operand bound = program->values.items[operand.as.input->index];
    bound.access = operand.access;
    if (operand.sliced) {
        bound.offset += operand.offset;
        bound.size = operand.size;
    }
    return bound;
}

/* A node's operand, bound. */
static inline cw_operand cw_program_operand(const cw_program *program, const cw_graph_node *node,
                                            size_t index) {
    return cw_operand_bind(program, node->operands[index]);
}

#endif
