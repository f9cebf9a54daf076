/* Making a slice.
 *
 *     flow.c       inlines calls, orders the blocks, and finds dominators and loops
 *     nodes.c      makes nodes, simplifies them, and forwards stores in local memory to loads
 *     remainder.c  recognises the ways in which compilers write a remainder
 *     translate.c  turns instructions into nodes and accesses
 *     induction.c  finds induction variables, and the tests that end their loops
 *     slice.c      puts the registers in SSA form, and then drops what is not needed */
#ifndef CW_PTX_BUILDER_H
#define CW_PTX_BUILDER_H

#include "ptx/bounds/slice.h"

/* Past these, which count what is inlined, the slice knows nothing. */
enum {
    CW_PTX_MAX_SLICE_STATEMENTS = 1 << 18,
    CW_PTX_MAX_SLICE_BLOCKS = 1 << 14,
    CW_PTX_MAX_SLICE_NODES = 1 << 18, /* and as many inputs of phis */
    CW_PTX_MAX_LOOP_DEPTH = 32
};

/* The kernel, or one inlined call. */
typedef struct cw_ptx_frame {
    const cw_ptx_body *body;
    size_t module;
    const struct cw_ptx_frame *caller;
    uint32_t first_register; /* its registers are numbered from here, across all frames */
    uint32_t *objects;       /* for each variable; a parameter is the same object as its argument */
} cw_ptx_frame;

/* The register that stands for all of local memory, and for the parameters of calls. */
enum { CW_PTX_MEMORY_REGISTER = 0 };

typedef enum cw_ptx_branch_kind {
    CW_PTX_NO_BRANCH,
    CW_PTX_BRANCH_ON_PREDICATE,
    CW_PTX_BRANCH_ON_CASE, /* one comparison of those that a brx.idx becomes */
    CW_PTX_BRANCH_ON_UNKNOWN
} cw_ptx_branch_kind;

/* Where a block comes from. */
typedef struct cw_ptx_block_source {
    const cw_ptx_frame *frame; /* NULL for a label that is not defined */
    cw_ptx_run statements;
    cw_ptx_branch_kind branch;
    const cw_ptx_operand *tested;
    uint32_t tested_case;
    uint32_t targets[2];
    uint32_t trap_line;
    uint32_t slots[2]; /* the place of each edge among its target's predecessors */
    uint32_t *predecessors;
    uint32_t predecessor_count;
} cw_ptx_block_source;

typedef struct cw_ptx_node_source {
    uint32_t block; /* the last that defines a value which it depends on */
    uint16_t depth;
    bool may_be_local; /* it may be an address in local memory */
} cw_ptx_node_source;

typedef struct cw_ptx_phi_source {
    uint32_t block;
    uint32_t register_index;
    uint32_t *inputs; /* for each predecessor */
} cw_ptx_phi_source;

/* A register's value before a block gave it another. */
typedef struct cw_ptx_overwritten {
    uint32_t register_index;
    uint32_t node;
} cw_ptx_overwritten;

typedef struct cw_ptx_builder {
    const cw_ptx_kernel *kernel;
    cw_ptx_slice *slice;
    cw_arena arena;

    /* The first failure, after which every new node is node 0. CW_E_LIMIT means that the kernel is
     * too large, or has control flow that a slice cannot express. */
    cw_status status;

    CW_VEC(cw_ptx_body *) bodies;
    cw_map bodies_by_function;
    size_t statement_count;
    uint32_t register_count;
    uint32_t object_count;
    bool reads_memory; /* the unknown values that are being made depend on global memory */

    /* These run in step with the slice's arrays. */
    CW_VEC(cw_ptx_block_source) blocks;
    CW_VEC(cw_ptx_node_source) nodes;
    CW_VEC(cw_ptx_phi_source) phis;
    cw_map nodes_by_content;
    cw_map inputs_by_location;

    uint32_t block;      /* that is being translated */
    uint32_t *registers; /* the node that each holds there, or 0 */
    CW_VEC(cw_ptx_overwritten) overwritten;
} cw_ptx_builder;

/* Notes a failure. True if there has been none. */
static inline bool cw_ptx_builder_check(cw_ptx_builder *b, cw_status status) {
    if (b->status == CW_OK)
        b->status = status;
    return b->status == CW_OK;
}

/* ---- flow.c ---- */

/* Fills the builder's blocks, and the slice's blocks and loops. */
cw_status cw_ptx_build_flow(cw_ptx_builder *b);

/* Finds the one definition of a symbol that `*module` names. NULL if there is none, or several. */
const cw_ptx_symbol *cw_ptx_find_definition(const cw_ptx_kernel *kernel, size_t *module,
                                            const cw_ptx_symbol *symbol);

/* The function that a call names, or a token of length 0. */
cw_ptx_token cw_ptx_callee_name(const cw_ptx_body *body, const cw_ptx_statement *call);

/* ---- nodes.c ---- */

static inline cw_ptx_node cw_ptx_node_at(const cw_ptx_builder *b, uint32_t node) {
    return b->slice->nodes.items[node];
}

static inline bool cw_ptx_is_literal(const cw_ptx_builder *b, uint32_t x, uint64_t *bits) {
    const cw_ptx_node n = cw_ptx_node_at(b, x);
    *bits = n.value;
    return n.kind == CW_PTX_LITERAL;
}

/* Whether `x` applies an operation to `*inner` and a literal. */
static inline bool cw_ptx_has_literal(const cw_ptx_builder *b, uint32_t x, unsigned operation,
                                      uint32_t *inner, uint64_t *bits) {
    const cw_ptx_node n = cw_ptx_node_at(b, x);
    if (n.kind != operation || !cw_ptx_is_literal(b, n.operands[1], bits))
        return false;
    *inner = n.operands[0];
    return true;
}

/* Equal nodes are one node. Each of these may give a simpler node that has the same value. */
uint32_t cw_ptx_leaf(cw_ptx_builder *b, unsigned kind, unsigned width, uint64_t value);
uint32_t cw_ptx_literal(cw_ptx_builder *b, unsigned width, uint64_t bits);
uint32_t cw_ptx_unknown(cw_ptx_builder *b, unsigned width, bool may_be_address);
uint32_t cw_ptx_binary(cw_ptx_builder *b, cw_ptx_operation operation, bool is_signed, uint32_t x,
                       uint32_t y);
uint32_t cw_ptx_binary_literal(cw_ptx_builder *b, cw_ptx_operation operation, bool is_signed,
                               uint32_t x, uint64_t bits);
uint32_t cw_ptx_not(cw_ptx_builder *b, uint32_t x);
uint32_t cw_ptx_negate(cw_ptx_builder *b, uint32_t x);
uint32_t cw_ptx_resize(cw_ptx_builder *b, uint32_t x, unsigned width, bool is_signed);
uint32_t cw_ptx_concatenate(cw_ptx_builder *b, uint32_t high, uint32_t low);
uint32_t cw_ptx_select(cw_ptx_builder *b, uint32_t condition, uint32_t x, uint32_t y);
uint32_t cw_ptx_convert_address(cw_ptx_builder *b, uint32_t x);

/* Whether an address is a fixed distance from a parameter or a local variable. */
bool cw_ptx_is_in_object(const cw_ptx_builder *b, uint32_t address);

/* Gives local memory after a store. */
uint32_t cw_ptx_store(cw_ptx_builder *b, uint32_t memory, uint32_t address, uint32_t value);

/* Gives an input of the slice or a value that was stored, or else 0. */
uint32_t cw_ptx_load(cw_ptx_builder *b, uint32_t memory, uint32_t address, unsigned width);

/* ---- remainder.c ---- */

/* Gives x % n if `product` is x / n * n, or x / n * -n with `is_negated`. Otherwise it gives 0. */
uint32_t cw_ptx_as_remainder(cw_ptx_builder *b, uint32_t x, uint32_t product, bool is_negated);

/* ---- translate.c ---- */

/* 0 if it is not a scalar of at most 64 bits. */
unsigned cw_ptx_register_width(const cw_ptx_body *body, uint32_t index);

bool cw_ptx_may_write_local_memory(const cw_ptx_statement *statement);
void cw_ptx_assign(cw_ptx_builder *b, uint32_t register_index, uint32_t node);

/* Translates the present block's instructions and its condition. */
void cw_ptx_translate_block(cw_ptx_builder *b);

/* ---- induction.c ---- */

void cw_ptx_find_induction(cw_ptx_builder *b, uint32_t loop);

#endif
