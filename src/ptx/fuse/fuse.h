/* Writing a fused kernel. It does as it is told: src/fuse proves that the result is right.
 *
 * A fused kernel has one or more *branches*, each on blocks of its own. A branch is a list of
 * *members*, which are the bodies that each of its threads goes through. */
#ifndef CW_PTX_FUSE_H
#define CW_PTX_FUSE_H

#include "ptx/bounds/patterns.h"
#include "ptx/fuse/source.h"

#define CW_PTX_FUSED_NAME "cuwright_fused"

/* Which of a member's threads a thread of the branch stands for. Except with the first, the branch
 * has one dimension. Ranks and coordinates are as in ptx/bounds/patterns.h. */
typedef enum cw_ptx_mapping {
    CW_PTX_SAME_IDS,
    CW_PTX_SAME_BLOCK,    /* the n-th thread of the n-th block */
    CW_PTX_SAME_RANK,     /* the n-th thread of the grid */
    CW_PTX_BY_COORDINATES /* the n-th thread of a box of coordinates, row by row */
} cw_ptx_mapping;

typedef enum cw_ptx_barrier {
    CW_PTX_NO_BARRIER,
    CW_PTX_BLOCK_BARRIER,
    CW_PTX_GRID_BARRIER /* only in a loop */
} cw_ptx_barrier;

/* The threads of a rank below `count` load from the pointer + first + stride * rank. */
typedef struct cw_ptx_preload_args {
    int64_t first;
    int32_t stride;
    uint32_t count;
} cw_ptx_preload_args;

/* Registers in which a thread keeps its copy of a few bytes of memory. */
typedef struct cw_ptx_copy {
    uint32_t lanes;
    uint32_t size; /* of a lane */

    /* It may be loaded before the first member runs, so that the latencies of all such loads
     * overlap. The address then comes from one of that member's parameters or constants. */
    enum { CW_PTX_NOT_PRELOADED, CW_PTX_THROUGH_PARAMETER, CW_PTX_FROM_CONSTANT } preload;
    uint32_t member;
    uint32_t index;            /* of the parameter, or among the source's variables */
    uint32_t offset;           /* in that */
    cw_ptx_preload_args fixed; /* in place of a slot, unless the count is 0 */
} cw_ptx_copy;

typedef enum cw_ptx_forwarding {
    CW_PTX_LOAD_UNLESS_COPIED,
    CW_PTX_LOAD_FROM_COPY,
    CW_PTX_STORE_TO_BOTH,
    CW_PTX_STORE_TO_COPY
} cw_ptx_forwarding;

/* A load or a store that goes through a copy. */
typedef struct cw_ptx_forwarded {
    uint32_t member;
    uint32_t statement;
    uint32_t copy;
    cw_ptx_forwarding how;
} cw_ptx_forwarded;

typedef struct cw_ptx_member {
    const cw_ptx_source *source;
    uint32_t grid[3]; /* 0 where an argument gives it */
    uint32_t block[3];
    uint32_t box[3]; /* for CW_PTX_BY_COORDINATES; 0 likewise */
    cw_ptx_mapping mapping;
    cw_ptx_barrier barrier;     /* ahead of it */
    bool keeps_read_only_loads; /* no member writes what it reads with ld.global.nc */
    const void **literals;      /* for each parameter: the bytes to fold, or NULL */
    uint32_t *constants; /* for each of the source's variables: 1 + a passed constant, or 0 */
    const cw_ptx_decided_branch *decided; /* to be taken out, if the source can be specialized */
    size_t decided_count;

    /* If `rounds` is not 0, this member and the next `period` - 1 become the body of a loop, which
     * also stands for the members of the later rounds. Those differ only in their arguments. */
    uint32_t period;
    uint32_t rounds;
} cw_ptx_member;

typedef struct cw_ptx_branch {
    uint32_t first; /* of its members */
    uint32_t count;
    uint32_t grid[3]; /* all 0 if it varies, which only a sole branch may */
    uint32_t block[3];
    uint32_t twins; /* this many branches after it differ only in their arguments */
} cw_ptx_branch;

/* A __constant__ whose new value is an argument. The kernel also stores it in the variable. */
typedef struct cw_ptx_passed_constant {
    uint32_t size;
    uint32_t copy_count;
    uint32_t alignment; /* of its size and its copies' addresses, up to 8 */
} cw_ptx_passed_constant;

/* All zeros is an empty one. */
typedef struct cw_ptx_fusion {
    CW_VEC(cw_ptx_member) members;
    CW_VEC(cw_ptx_branch) branches;
    CW_VEC(cw_ptx_copy) copies;
    CW_VEC(cw_ptx_forwarded) forwarded; /* sorted by member and statement */
    CW_VEC(cw_ptx_passed_constant) constants;
    bool waits; /* it starts with griddepcontrol.wait */

    /* Or 0. Each thread prefetches what the one that is so many ranks further on will preload. */
    uint32_t prefetch_distance;

    /* The sole branch is the body of a while node. */
    bool loops;
    bool tests_in_own_stage; /* a grid barrier comes between the last member and the condition */
    uint32_t blocks_per_multiprocessor; /* that must fit, if it has more than one block */
} cw_ptx_fusion;

/* What the host puts in the kernel's one argument. The bytes between slots must be zeros. */
typedef enum cw_ptx_slot_kind {
    /* `owner` is a member. */
    CW_PTX_SLOT_PARAMETER, /* number `index` */
    CW_PTX_SLOT_VARIABLE,  /* the address of the source's variable number `index` */
    CW_PTX_SLOT_GRID,      /* three sizes, all 0 if it is not to run */
    CW_PTX_SLOT_BOX,       /* likewise, for CW_PTX_BY_COORDINATES */
    CW_PTX_SLOT_STAGE,     /* how many blocks work from this member up to the next grid barrier */
    /* `owner` is a copy. */
    CW_PTX_SLOT_PRELOAD,
    /* `owner` is a passed constant. */
    CW_PTX_SLOT_CONSTANT,
    CW_PTX_SLOT_TARGET, /* the address of its copy number `index` */
    CW_PTX_SLOT_LOOP
} cw_ptx_slot_kind;

typedef struct cw_ptx_slot {
    cw_ptx_slot_kind kind;
    uint32_t owner;
    uint32_t index;
    uint32_t offset;
    uint32_t size;
} cw_ptx_slot;

/* The first four are as in cw_set_condition_args. */
typedef struct cw_ptx_loop_args {
    uint64_t condition;
    uint64_t iterations;
    uint64_t limit;
    uint32_t value;
    uint32_t unused;
    uint64_t barrier; /* the address of CW_PTX_BARRIER_SIZE zeros, which it leaves as zeros */
} cw_ptx_loop_args;

enum { CW_PTX_BARRIER_SIZE = 16, CW_PTX_MAX_ARGUMENT_BYTES = 4096 };

/* All zeros is an empty one. */
typedef struct cw_ptx_fused_kernel {
    char *text;
    CW_VEC(cw_ptx_slot) slots; /* in the order of their offsets, so a member's are together */
    uint32_t argument_bytes;
} cw_ptx_fused_kernel;

/* Fails only if memory runs out. Free `*out` in every case. */
cw_status cw_ptx_write_fused(const cw_ptx_fusion *fusion, cw_ptx_fused_kernel *out);
void cw_ptx_fused_kernel_free(cw_ptx_fused_kernel *kernel);

/* No less than a member's slots take. */
uint32_t cw_ptx_member_argument_bytes(const cw_ptx_member *member);

static inline uint64_t cw_ptx_volume(const uint32_t sizes[3]) {
    return (uint64_t)sizes[0] * sizes[1] * sizes[2];
}

#endif
