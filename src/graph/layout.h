/* Structs whose members are memory or inputs. */
#ifndef CW_GRAPH_LAYOUT_H
#define CW_GRAPH_LAYOUT_H

#include "graph/program.h"

typedef struct cw_member {
    cw_operand value; /* never a struct, a scalar or bytes */
    uint32_t offset;
    uint32_t width;
} cw_member;

/* Nested structs are flattened. A struct with no such member becomes plain bytes. */
typedef struct cw_layout {
    cw_operand base;          /* the bytes that never change, with zeros where the members are */
    const cw_member *members; /* sorted by offset */
    size_t count;
} cw_layout;

/* The limit for a struct, and for a derived value. */
cw_status cw_check_value_size(uint64_t size);

/* Checks a cw_struct, and copies or retains all that it refers to. */
cw_status cw_layout_import(cw_program *program, const cw_value *value, cw_operand *out);

/* Copies a struct of another program to this one, with `translate` applied to each member. */
typedef cw_status cw_operand_translator(void *state, cw_operand *operand);
cw_status cw_layout_copy(cw_program *program, cw_operand *operand, cw_operand_translator *translate,
                         void *state);

const cw_operand *cw_layout_find(const cw_layout *layout, uint64_t *offset, uint64_t size);

/* What gives `size` bytes at `*offset` of an argument or of a constant's value: the operand itself,
 * a member, or a struct's base. `*offset` becomes relative to that. NULL if several give them. */
static inline const cw_operand *cw_operand_at(const cw_operand *operand, uint64_t *offset,
                                              uint64_t size) {
    return operand->kind == CW_VALUE_STRUCT ? cw_layout_find(operand->as.layout, offset, size)
                                            : operand;
}

#endif
