/* Where the addresses in one function come from.
 *
 * Safety does not rest on this: an address is compared with the limits of its origin at run time.
 * An origin only makes that check quick, and the report exact. A wrong one would fault a correct
 * kernel, so in any doubt there is none, and the address is searched for. The kernel's summary
 * answers another question, which is every origin that an address may have, and so errs the other
 * way. */
#ifndef CW_PTX_CONTAIN_ORIGINS_H
#define CW_PTX_CONTAIN_ORIGINS_H

#include "ptx/ir.h"

/* A variable, or a word in a kernel's parameter. */
typedef struct cw_ptx_root {
    cw_ptx_operand name;
    const cw_ptx_variable *variable;
    bool is_word;
    uint32_t offset; /* of the word */
    bool is_taken;   /* a register gets the address */
} cw_ptx_root;

typedef enum cw_ptx_origin_kind {
    CW_PTX_NO_ORIGIN_YET,
    CW_PTX_AN_INTEGER,
    CW_PTX_A_WORD,    /* the root's, plus an integer; it may be a pointer or an integer */
    CW_PTX_A_POINTER, /* into the root's memory */
    CW_PTX_ANYTHING
} cw_ptx_origin_kind;

typedef struct cw_ptx_origin {
    uint8_t kind;
    uint8_t zeros;      /* the integer, or the offset from the root, ends in this many zero bits */
    bool is_loaded : 1; /* it depends on memory */
    bool is_difference : 1; /* of what may be addresses, so a sum with it may lead anywhere */
    bool is_quotient : 1;   /* of what may be an address, so a multiple may be one again */
    bool is_exact : 1;      /* it is always `offset` bytes from the root */
    bool is_unmoved : 1;    /* where it has been set at all, it is the root itself */
    bool is_generic : 1;    /* a cvta has taken it out of its variable's space */
    uint32_t root;          /* for CW_PTX_ANYTHING, a number that related addresses share */
    int64_t offset;
} cw_ptx_origin;

/* All zeros is an empty one. */
typedef struct cw_ptx_origins {
    const cw_ptx_body *body;
    CW_VEC(cw_ptx_root) roots;
    cw_map roots_by_key;
    cw_arena arena;
    cw_ptx_origin *registers;
    uint32_t *writes; /* how many instructions write each register */
    bool *is_nested;  /* for each variable: it is declared in an inner scope, or in a range */
    cw_status status;
} cw_ptx_origins;

/* The body must have no unknown instruction. Free `*out` even after a failure. */
cw_status cw_ptx_find_origins(const cw_ptx_body *body, cw_ptx_origins *out);
void cw_ptx_origins_free(cw_ptx_origins *origins);

/* With the operand's offset. A failure is kept in `status`. */
cw_ptx_origin cw_ptx_origin_of(cw_ptx_origins *origins, const cw_ptx_operand *operand);

static inline const cw_ptx_root *cw_ptx_root_of(const cw_ptx_origins *origins,
                                                cw_ptx_origin origin) {
    return origin.kind == CW_PTX_A_WORD || origin.kind == CW_PTX_A_POINTER
               ? &origins->roots.items[origin.root]
               : NULL;
}

static inline bool cw_ptx_is_dynamic_shared(const cw_ptx_variable *variable) {
    return variable->type.space == CW_PTX_SHARED && variable->is_extern && !variable->size;
}

/* In bytes. That of a predicate is 1. */
static inline uint32_t cw_ptx_register_size(const cw_ptx_body *body, size_t index) {
    return cw_ptx_register_type(body, index)->scalar.value;
}

#endif
