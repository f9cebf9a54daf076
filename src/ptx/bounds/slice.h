/* What a slice is made of. It is a kernel in SSA form, with its calls inlined, that keeps only what
 * feeds an address or a branch. Its values are a graph of nodes, which belong to no block and are
 * evaluated where they are used, so that a guard also narrows what was computed before it.
 *
 *     builder.h    lists the files that make a slice
 *     interval.c   the values that nodes have
 *     evaluate.c   evaluates nodes, given the branches that were taken
 *     bound.c      runs many threads at once, by abstract interpretation
 *     forms.c      describes a node's value as a function of the thread's ids
 *     patterns.c   gives each access such a description
 *     witness.c    runs one thread, and searches for the one to run */
#ifndef CW_PTX_SLICE_H
#define CW_PTX_SLICE_H

#include "ptx/bounds/bounds.h"
#include "ptx/bounds/interval.h"

/* The kinds of node that follow those of cw_ptx_operation. */
enum {
    CW_PTX_SELECT = CW_PTX_OPERATION_COUNT, /* the operands are those of C's ?: */
    CW_PTX_CONVERT_ADDRESS,                 /* to or from the generic address space */

    /* These have no operands. Their `value` is: */
    CW_PTX_LITERAL,         /* the bits */
    CW_PTX_INPUT,           /* an index in the slice's inputs */
    CW_PTX_LAUNCH_VALUE,    /* a cw_ptx_launch_value */
    CW_PTX_BASE_ADDRESS,    /* a set of one base */
    CW_PTX_OBJECT_ADDRESS,  /* the number of a parameter or a local variable */
    CW_PTX_PHI,             /* an index in the slice's phis */
    CW_PTX_UNKNOWN_INTEGER, /* a number that tells it from the others */
    CW_PTX_UNKNOWN_VALUE,   /* likewise; it may have been computed from any address */

    /* grid.sync() finds its workspace in two special registers, and traps if that is null. */
    CW_PTX_WORKSPACE_HALF, /* `value` is 1 for the high half */
    CW_PTX_WORKSPACE,
    CW_PTX_WORKSPACE_IS_NULL,

    /* Only while a slice is made: local memory, an address in it, and what was stored there. */
    CW_PTX_STORE
};

/* Each has an x, a y and a z, but for the last. */
typedef enum cw_ptx_launch_value {
    CW_PTX_THREAD_ID = 0,
    CW_PTX_BLOCK_ID = 3,
    CW_PTX_ID_COUNT = 6,
    CW_PTX_BLOCK_SIZE = 6,
    CW_PTX_GRID_SIZE = 9,
    CW_PTX_SHARED_SIZE = 12
} cw_ptx_launch_value;

/* What a node may depend on. */
enum {
    CW_PTX_ON_WORKSPACE = 1, /* a CW_PTX_WORKSPACE_IS_NULL */
    CW_PTX_ON_MEMORY = 2     /* a value that was loaded from global memory */
};

/* Node 0 stands for none. Operands come before the nodes that use them. It has no padding. */
typedef struct cw_ptx_node {
    uint8_t kind;
    uint8_t width;
    bool is_signed;
    uint8_t depends;
    uint32_t operands[3];
    uint64_t value;
} cw_ptx_node;

/* A run of items in one of the slice's arrays. */
typedef struct cw_ptx_run {
    uint32_t first;
    uint32_t end;
} cw_ptx_run;

typedef struct cw_ptx_access {
    uint32_t address;
    uint32_t size;  /* a node, or 0 if the access may reach any distance from its address */
    uint32_t guard; /* or 0 */
    uint32_t line;
    uint32_t statement; /* its index in the body of the function that has it */
    uint8_t space;
    uint8_t access;
    uint8_t certain_access; /* the part that is done to every byte, whatever memory holds */
} cw_ptx_access;

typedef struct cw_ptx_phi {
    uint32_t node;
    uint32_t step; /* what each iteration adds to an induction variable, or 0 */
    uint32_t next; /* the sum of the two */
} cw_ptx_phi;

/* What an edge gives to a phi. */
typedef struct cw_ptx_move {
    uint32_t phi;
    uint32_t node;
} cw_ptx_move;

/* Each iteration of a loop compares `counter` with `limit`, which does not change, and leaves the
 * loop unless `comparison` is `to_continue`. */
typedef struct cw_ptx_exit_test {
    uint32_t block;
    uint32_t comparison;
    uint32_t counter; /* if it is narrower than the limit, it is extended first */
    uint32_t limit;
    uint32_t step; /* of the counter */
    bool to_continue;
    bool extends_sign;
    bool counts_down;
    bool is_whole_condition; /* nothing else makes its block leave the loop */
} cw_ptx_exit_test;

/* Loop 0 is the whole kernel. */
typedef struct cw_ptx_loop {
    uint32_t header;
    uint32_t parent;
    uint32_t depth;
    uint32_t exit_count; /* of edges */
    cw_ptx_run tests;
} cw_ptx_loop;

typedef struct cw_ptx_edge {
    uint32_t target; /* 0 if there is no such edge, since none leads to the entry */
    cw_ptx_run moves;
} cw_ptx_edge;

/* Blocks are in the preorder of the dominator tree, in which only a loop's back edges go back. */
typedef struct cw_ptx_slice_block {
    uint32_t dominator;
    uint32_t dominated_end; /* it dominates the blocks from itself up to this one */
    uint32_t loop;          /* the innermost */
    cw_ptx_run phis;
    cw_ptx_run accesses;
    uint32_t condition;   /* its value chooses the edge; without one it is the first */
    cw_ptx_edge edges[2]; /* a block with none ends the thread */
    uint32_t branch;      /* the statement whose guard that is, plus 1; or 0 */
    uint32_t trap_line;   /* of the trap that ends it, or 0 */
    bool has_one_entry;   /* back edges aside, only one edge leads to it */
    bool leads_to_access; /* or to a loop; its own accesses count */
} cw_ptx_slice_block;

/* The base that an input is, if any. */
typedef struct cw_ptx_input_base {
    uint64_t bases;
    bool may_be_integer;
} cw_ptx_input_base;

/* One with no blocks knows nothing. */
struct cw_ptx_slice {
    const cw_ptx_summary *summary;
    CW_VEC(cw_ptx_location) inputs;
    CW_VEC(cw_ptx_input_base) input_bases;
    CW_VEC(cw_ptx_node) nodes;
    CW_VEC(cw_ptx_slice_block) blocks;
    CW_VEC(cw_ptx_access) accesses;
    CW_VEC(cw_ptx_phi) phis;
    CW_VEC(cw_ptx_move) moves;
    CW_VEC(cw_ptx_loop) loops;
    CW_VEC(cw_ptx_exit_test) tests;
    bool reads_shared_bytes;
};

static inline bool cw_ptx_is_header(const cw_ptx_slice *slice, uint32_t block) {
    return block && slice->loops.items[slice->blocks.items[block].loop].header == block;
}

static inline bool cw_ptx_loop_contains(const cw_ptx_slice *slice, uint32_t loop, uint32_t block) {
    uint32_t around = slice->blocks.items[block].loop;
    while (around > loop) /* a loop comes after those around it */
        around = slice->loops.items[around].parent;
    return around == loop;
}

static inline bool cw_ptx_dominates(const cw_ptx_slice *slice, uint32_t block, uint32_t other) {
    return block <= other && other < slice->blocks.items[block].dominated_end;
}

#endif
