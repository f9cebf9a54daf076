/* A program: nodes in the order in which they were added, and the values of their inputs. A graph
 * has one, each exec has a snapshot with its own values, and cw_launch makes one with a single
 * node. */
#ifndef CW_GRAPH_PROGRAM_H
#define CW_GRAPH_PROGRAM_H

#include "graph/node.h"

typedef struct cw_recognition cw_recognition;

/* Where a job file has each of its nodes, such as "nodes[2].body[0]", for messages. */
typedef struct cw_node_places {
    cw_object object;
    CW_VEC(const char *) list;
    cw_arena arena;
} cw_node_places;

struct cw_program {
    cw_context *context; /* its owner keeps this alive */
    uint64_t serial;     /* identifies it in the values that it hands out; 0 if there are none */

    CW_VEC(const cw_graph_node *) nodes;
    CW_VEC(const cw_input *) inputs; /* with the derived values */
    CW_VEC(cw_operand) values;       /* one for each input */
    CW_VEC(cw_local *) locals;
    uint64_t local_bytes;
    uint32_t depth; /* the nesting depth of inlined graphs */

    /* These let a pass over the nodes be skipped. A failed addition may leave them set. */
    uint32_t kinds; /* a bit for each cw_node_kind among them */
    bool has_barriers;

    const cw_node_places *places; /* or NULL; a graph holds it */
    uint32_t first_place;         /* that of node 1 */

    /* It is a job's body that may be disabled, so its nodes are checked only as they are inlined.
     */
    bool defers_checks;

    bool in_order;       /* it is an exec's, with CW_EXEC_IN_ORDER */
    bool inputs_are_set; /* it is an exec's, and no input is cw_unset */

    /* An exec's program has these, and owns neither. Others have NULL. */
    const cw_recognition *recognition; /* see recognize.h */
    const uint64_t *addresses;         /* the real address of each local */

    cw_arena arena;      /* holds everything that the lists point to */
    CW_VEC(void *) held; /* cw_objects */
};

/* The snapshot points into `program`, which must outlive it. Free it even after a failure. */
cw_status cw_program_snapshot(const cw_program *program, cw_program *out);
void cw_program_free(cw_program *program);

/* After a failure of one of these, rewind the program or free it. */
cw_status cw_program_reserve_nodes(cw_program *program, size_t more);
cw_status cw_program_add_node(cw_program *program, const cw_node_type *type, const void *desc);
cw_status cw_program_add_input(cw_program *program, const char *name, cw_value initial,
                               cw_node node);
cw_status cw_program_append_input(cw_program *program, cw_input input,
                                  cw_operand value); /* copies its name */
cw_status cw_program_add_callback(cw_program *program, void *user, void (*destroy)(void *user),
                                  cw_callback **out);
cw_status cw_program_add_local(cw_program *program, cw_value_kind kind, const char *name,
                               uint64_t size, cw_value *out);

/* An array is a graph buffer whose size depends on inputs. `counts` are integers, and must live as
 * long as the program. */
cw_status cw_program_add_array(cw_program *program, const char *name, uint64_t item_size,
                               const cw_operand *counts, uint32_t count_count, cw_value *out);

/* An array's size for the inputs' current values, or 0 if a count is negative or too large. */
uint64_t cw_array_size(const cw_program *program, const cw_local *array);
cw_status cw_array_check(const cw_program *program, const cw_local *array, uint64_t least_size);

/* Appends to a snapshot a free node for each allocation that has none. It needs the graph's
 * lock. */
cw_status cw_program_free_leftovers(cw_program *program);

/* A state to rewind to. Allocations made before the mark must not have been freed since. */
typedef struct cw_program_mark {
    cw_arena arena;
    size_t nodes;
    size_t held;
    size_t inputs;
    size_t locals;
    uint64_t local_bytes;
    uint32_t depth;
} cw_program_mark;

cw_program_mark cw_program_get_mark(const cw_program *program);
void cw_program_rewind(cw_program *program, cw_program_mark mark);

/* Checks a value to be bound to an input. The operand borrows, as in cw_operand_from. */
cw_status cw_program_check_input_value(const cw_program *program, cw_value value, cw_operand *out);

/* Checks a value for a node, and copies or retains what it refers to. */
cw_status cw_program_import(cw_program *program, const cw_value *value, cw_operand *out);
cw_status cw_program_import_integer(const cw_program *program, cw_value value, cw_operand *out);

/* Whether an input takes values of this kind and size. */
cw_status cw_input_check_type(const cw_input *input, unsigned kind, uint64_t size);

/* Fails with CW_E_NOT_FOUND, listing the inputs that there are. */
cw_status cw_program_fail_no_input(const cw_program *program, const char *name);

/* The input that a value from cw_graph_add_input stands for. */
cw_status cw_program_find_input(const cw_program *program, cw_value value, const cw_input **out);

/* These make things live as long as the program. cw_program_adopt takes over the caller's
 * reference. */
cw_status cw_program_hold(cw_program *program, void *object);
cw_status cw_program_adopt(cw_program *program, void *object);
cw_status cw_program_keep(cw_program *program, cw_operand *operand);
cw_status cw_program_copy_name(cw_program *program, const char *name, const char **out);

/* Appends a node. Room for it must have been reserved. */
static inline void cw_program_put_node(cw_program *program, cw_graph_node *node) {
    cw_vec_put(&program->nodes, node);
    node->id = (cw_node)program->nodes.count;
    program->kinds |= 1U << node->type->kind;
    program->has_barriers |= node->barrier;
}

static inline bool cw_program_may_have(const cw_program *program, cw_node_kind kind) {
    return program->kinds >> kind & 1;
}

static inline const cw_graph_node *cw_program_node(const cw_program *program, cw_node id) {
    return program->nodes.items[id - 1];
}

/* Returns NULL for a top-level node. */
static inline const cw_graph_node *cw_program_parent(const cw_program *program,
                                                     const cw_graph_node *node) {
    return node->parent ? cw_program_node(program, node->parent) : NULL;
}

/* The node after `id` and everything inside it. */
static inline cw_node cw_program_skip(const cw_program *program, cw_node id) {
    return id + 1 + cw_program_node(program, id)->inner_count;
}

/* The next node in the same CUgraph. This enters subgraphs, and skips the bodies of
 * conditionals. */
static inline cw_node cw_program_next_in_scope(const cw_program *program, cw_node id) {
    return cw_program_node(program, id)->type->conditional ? cw_program_skip(program, id) : id + 1;
}

/* The node after the body that `first` begins. */
cw_node cw_program_body_end(const cw_program *program, cw_node first);

/* Replaces an input with its current value, and gives an array its current size. */
static inline cw_operand cw_operand_bind(const cw_program *program, cw_operand operand) {
    if (operand.is_array && !operand.sliced)
        operand.size = cw_array_size(program, operand.as.local);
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

/* As cw_operand_bind with no copy, and so without the operand's own slice and access. */
static inline const cw_operand *cw_program_value(const cw_program *program,
                                                 const cw_operand *operand) {
    return operand->kind == CW_VALUE_INPUT ? &program->values.items[operand->as.input->index]
                                           : operand;
}

/* A node's operand, bound. */
static inline cw_operand cw_program_operand(const cw_program *program, const cw_graph_node *node,
                                            size_t index) {
    return cw_operand_bind(program, node->operands[index]);
}

#endif
