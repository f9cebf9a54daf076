/* PTX's constant expressions: C's operators over 64-bit integers and doubles, and addresses. */
#ifndef CW_PTX_CONSTANT_H
#define CW_PTX_CONSTANT_H

#include "ptx/lexer.h"

/* How deeply expressions, and the scopes of a function, may be nested. */
enum { CW_PTX_MAX_NESTING = 64 };

typedef enum cw_ptx_constant_kind {
    CW_PTX_CONSTANT_SIGNED,
    CW_PTX_CONSTANT_UNSIGNED,
    CW_PTX_CONSTANT_DOUBLE,
    CW_PTX_CONSTANT_SINGLE, /* 0f3F800000, whose 32 bits stay as they are */
    CW_PTX_CONSTANT_ADDRESS /* not known until the code is loaded; `bits` is 0 */
} cw_ptx_constant_kind;

typedef struct cw_ptx_constant {
    cw_ptx_constant_kind kind;
    uint64_t bits;
} cw_ptx_constant;

/* ptxas takes WARP_SZ wherever it takes an integer literal. */
static inline bool cw_ptx_is_number(cw_ptx_token token) {
    return token.kind == CW_PTX_TOKEN_NUMBER || cw_ptx_token_is(token, "WARP_SZ");
}

cw_status cw_ptx_read_constant(cw_ptx_lexer *lexer, cw_ptx_constant *out);

/* Reads one integer literal, of at most `most`. */
cw_status cw_ptx_read_count(cw_ptx_lexer *lexer, uint64_t most, uint64_t *out);

static inline bool cw_ptx_constant_is_integer(cw_ptx_constant value) {
    return value.kind == CW_PTX_CONSTANT_SIGNED || value.kind == CW_PTX_CONSTANT_UNSIGNED;
}

/* The bits that ptxas stores for it in an element of `size` bytes. */
uint64_t cw_ptx_constant_bits(cw_ptx_constant value, size_t size);

#endif
