/* The parts of a PTX variable's or parameter's declaration: type, name, shape and initial value. */
#ifndef CW_IMAGE_PTX_DECLARATION_H
#define CW_IMAGE_PTX_DECLARATION_H

#include "base/vec.h"
#include "image/ptx_lexer.h"

typedef struct cw_ptx_type {
    uint32_t scalar_size; /* 0 for a texture, surface or sampler, which has no bytes */
    uint32_t size;        /* of a whole vector */
    uint64_t alignment;
    bool managed;
} cw_ptx_type;

typedef struct cw_ptx_declarator {
    cw_token name;
    uint64_t size;     /* 0 while the first dimension is open */
    uint64_t row_size; /* what each step of an open first dimension takes, else 0 */
} cw_ptx_declarator;

typedef struct cw_ptx_initial {
    CW_VEC(uint8_t) bytes;
    bool relocated;
} cw_ptx_initial;

/* Reads the directives between the state space and the first name. */
cw_status cw_ptx_read_type(cw_lexer *lexer, cw_ptx_type *out);

/* Reads `name[2][3]`. */
cw_status cw_ptx_read_declarator(cw_lexer *lexer, const cw_ptx_type *type, cw_ptx_declarator *out);

/* Reads what follows the '=', appends it to `*out`, and closes an open dimension. */
cw_status cw_ptx_read_initial(cw_lexer *lexer, const cw_ptx_type *type,
                              cw_ptx_declarator *declarator, cw_ptx_initial *out);

#endif
