/* Declarations of variables, parameters and registers. */
#ifndef CW_PTX_VARIABLE_H
#define CW_PTX_VARIABLE_H

#include "base/vec.h"
#include "ptx/isa.h"

/* What the names of one declaration share. A token has length 0 if that part is absent. */
typedef struct cw_ptx_type {
    cw_ptx_space space;
    cw_ptx_modifier scalar;
    uint32_t lanes;          /* 1 unless it is a vector */
    uint32_t alignment;      /* the largest that is stated, or 0 */
    bool managed;            /* it has .attribute(.managed) */
    cw_ptx_space points_to;  /* as .ptr states it */
    cw_ptx_token attributes; /* in their parentheses */
    cw_ptx_token pointer;    /* what follows the scalar type, as in ".ptr .global .align 16" */
} cw_ptx_type;

typedef struct cw_ptx_variable {
    cw_ptx_token name;
    cw_ptx_type type;
    uint64_t size; /* in bytes; 0 for an array of unknown length, or an opaque type */
    bool is_extern;
    bool is_range; /* %r<3> declares %r0, %r1 and %r2 */
    uint32_t range;
    cw_ptx_token dimensions; /* "[2][3]" */
    cw_ptx_token initializer;
    size_t initial_offset; /* where the initial value is, in the bytes that the reader was given */
    size_t initial_size;
    bool relocated; /* the initial value holds an address */
} cw_ptx_variable;

typedef CW_VEC(cw_ptx_variable) cw_ptx_variables;
typedef CW_VEC(uint8_t) cw_ptx_bytes;

/* The state space that a word names, or CW_PTX_GENERIC if it names none. */
cw_ptx_space cw_ptx_space_of(cw_ptx_token word);

/* Whether a declaration of variables starts with this word, after any linkage. */
bool cw_ptx_starts_variables(cw_ptx_token word);

/* Reads the directives up to the first name. */
cw_status cw_ptx_read_type(cw_ptx_lexer *lexer, cw_ptx_type *out);

/* Reads `name[2][3] = {...}`, and appends any initial value to `*data`. With a NULL `data` it stops
 * before the '='. */
cw_status cw_ptx_read_variable(cw_ptx_lexer *lexer, const cw_ptx_type *type, cw_ptx_bytes *data,
                               cw_ptx_variable *out);

/* Appends the parameters of a list in parentheses. A `list` of length 0 has none. */
cw_status cw_ptx_read_params(cw_ptx_token list, bool of_kernel, cw_ptx_variables *out);

/* Appends the parameters that a kernel's body declares, as is the rule before PTX 1.4. */
cw_status cw_ptx_read_params_in_body(cw_ptx_token body, cw_ptx_variables *out);

/* Splits a name as a member of a range, and returns its number, or UINT64_MAX if it has none. As in
 * ptxas, that is all of its final digits. `*stem` is the length of the rest. */
uint64_t cw_ptx_number_in_range(cw_ptx_token name, size_t *stem);

/* By the names that nvcc and clang give them, which no C++ name is mangled to. */
static inline bool cw_ptx_is_string_literal(const cw_ptx_variable *variable) {
    const cw_ptx_token name = variable->name;
    return variable->initializer.length &&
           (cw_ptx_token_starts_with(name, "$str") || cw_ptx_token_starts_with(name, "_$_str"));
}

/* The alignment that ptxas gives it, which is at least 1. */
uint32_t cw_ptx_alignment_of(const cw_ptx_type *type);

#endif
