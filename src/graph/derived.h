/* Values that follow other values: the results of callbacks, slices and textures. Each is an input
 * of its program, which the library sets, and comes after every input that it follows.
 *
 * Most need no GPU, and so have a value in a graph too. Those that are `is_from_memory` need real
 * addresses, and are zeros until an exec computes them. */
#ifndef CW_GRAPH_DERIVED_H
#define CW_GRAPH_DERIVED_H

#include "graph/texture.h"

typedef enum cw_derivation_kind {
    CW_DERIVED_BY_CALLBACK,
    CW_DERIVED_SLICE,
    CW_DERIVED_TEXTURE
} cw_derivation_kind;

/* The arguments of a slice. Those of a texture are in graph/texture.h. */
enum { CW_SLICE_MEMORY, CW_SLICE_OFFSET, CW_SLICE_SIZE, CW_SLICE_ARG_COUNT };

typedef struct cw_derivation {
    cw_derivation_kind kind;
    const cw_operand *args;
    size_t arg_count;
    const cw_callback *callback;
    cw_sampling sampling; /* of a texture */

    /* cw_program_add_derived fills these in. */
    const cw_operand *const *memory; /* what it refers to, directly or through its arguments */
    size_t memory_count;
    unsigned depth; /* of the chain of derived values that ends in it */
} cw_derivation;

/* Adds an input with the kind and size of `type`. The arguments must live as long as the program.
 * After a failure, rewind the program. */
cw_status cw_program_add_derived(cw_program *program, const char *name, cw_value type,
                                 cw_derivation derivation);

/* Whether a slice or a texture fits its memory, for the inputs' present values. */
cw_status cw_derivation_check(const cw_program *program, const cw_derivation *derivation);

/* Computes anything but a texture. `*value` is its former value, whose bytes are overwritten. After
 * a failure they are as they were. */
cw_status cw_derive(const cw_program *program, const cw_input *input, cw_operand *value,
                    bool *has_changed);

/* The address of bound memory in an exec. Hold CW_LOCK_CODE. */
uint64_t cw_program_real_address(const cw_program *program, const cw_operand *memory);

static inline bool cw_input_is_slice(const cw_input *input) {
    return input->derivation && input->derivation->kind == CW_DERIVED_SLICE;
}

#endif
