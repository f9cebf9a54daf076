/* Fusion: groups of nodes that run as one kernel. It needs no GPU. Hold CW_LOCK_CODE.
 *
 * The groups are chosen once, from sample values of the inputs, and each gets the PTX of its
 * kernel. That code is right only under some assumptions, such as which thread touches which bytes.
 * They are tested again whenever an input of the group changes. */
#ifndef CW_FUSE_FUSION_H
#define CW_FUSE_FUSION_H

#include "fuse/member.h"
#include "graph/label.h"
#include "plan/plan.h"

/* Why nodes cannot run as one kernel. */
typedef enum cw_obstacle_kind {
    CW_NO_OBSTACLE,
    CW_OBSTACLE_OTHER_THREAD,
    CW_OBSTACLE_UNIDENTIFIED,
    CW_OBSTACLE_STATED_ORDER,
    CW_OBSTACLE_READ_ONLY,
    CW_OBSTACLE_FORWARDING,
    CW_OBSTACLE_SHAPE,
    CW_OBSTACLE_OPTIONS,
    CW_OBSTACLE_SIZE,
    CW_OBSTACLE_NODE_BETWEEN,
    CW_OBSTACLE_CONCURRENCY,
    CW_OBSTACLE_LOOP_SIZE,
    CW_OBSTACLE_LOOP_IN_BODY,
    CW_OBSTACLE_CODE, /* of one node */
    CW_OBSTACLE_COMPILER
} cw_obstacle_kind;

typedef struct cw_obstacle {
    cw_obstacle_kind kind;
    cw_node nodes[2];         /* that it concerns; either may be 0 */
    const cw_operand *memory; /* likewise, and not bound; or NULL */
    const char *detail;       /* a clause, for the last two kinds */
} cw_obstacle;

/* What a forwarded load or store relies on. */
typedef struct cw_reliance {
    /* 1 + the forwarded access that every thread which makes this one also makes, or 0. For a load
     * it has filled the copy, and for a store it will overwrite the bytes. */
    uint32_t covered_by;

    /* Or NULL. The store goes to this memory of the graph's own, and nothing needs it there. */
    const cw_local *scratch;
} cw_reliance;

typedef struct cw_group {
    CW_VEC(cw_fused_node *) members; /* in step with `code.members` */
    CW_VEC(cw_reliance) reliances;   /* in step with `code.forwarded` */
    cw_node_list constants;          /* in step with `code.constants` */
    cw_ptx_fusion code;
    cw_node node; /* that its step goes by: the while node that it replaces, or its last member */
    uint32_t index;
    uint32_t shared_bytes; /* of dynamic shared memory */
    uint32_t max_blocks;   /* of a loop, that fit the device together */
    const char *name;
    cw_ptx_fused_kernel kernel;

    /* Whoever compiles the kernel sets these. */
    struct CUfunc_st *handle;
    void *compiled;      /* a cw_object that keeps the handle valid */
    const char *failure; /* NULL, or why it cannot be used */

    /* For the inputs' present values. */
    cw_obstacle obstacle; /* it runs fused only if there is none */
    cw_obstacle proved;   /* the part of that which follows from `proved_for` */
    CW_VEC(uint64_t) proved_for;
    uint32_t grid[3]; /* of the sole branch */
    uint64_t version; /* changes with its arguments */
    bool has_unset;   /* so that there can be no launch */
    bool is_stale;
    bool needs_proof;
} cw_group;

typedef struct cw_fusion {
    cw_object object;
    cw_members members;
    CW_VEC(cw_group *) groups;
    cw_group **group_of; /* by node; the nodes in a fused loop have none */
    cw_group **user_of;  /* by node: the group whose arguments follow from its values, or NULL */
    cw_node *neighbours; /* by node: one that it follows and was not fused with, or 0 */
    cw_obstacle
        *obstacles;   /* by node: the reason for that, or why a while node is not one kernel */
    bool *is_scratch; /* by local: a store to it is dropped, though nothing overwrites it */
    bool is_new;      /* the next update tests everything */
    cw_arena arena;
} cw_fusion;

/* Chooses the groups, and writes their kernels. It points into the program's nodes, and keeps their
 * present code loaded. Update it before it is used. */
cw_status cw_fusion_create(const cw_program *program, cw_fusion **out);

/* Tests the assumptions of the groups that have one of these nodes. After a failure, the same nodes
 * must be given again. */
cw_status cw_fusion_update(cw_fusion *fusion, const cw_program *program, const cw_node *stale,
                           size_t count, bool memory_changed);

static inline bool cw_group_holds(const cw_group *group) {
    return !group->obstacle.kind;
}

/* The sizes of the fused kernel's launch. */
cw_launch_sizes cw_group_sizes(const cw_group *group);

/* How many blocks work in the stage of a loop that starts with this member. */
uint32_t cw_group_stage_blocks(const cw_group *group, size_t member);

cw_ptx_preload_args cw_group_preload(const cw_group *group, size_t copy);

/* In explain.c. Each gives a sentence, or "". */
cw_label cw_explain_group(const cw_group *group);
cw_label cw_explain_node(const cw_fusion *fusion, const cw_program *program, cw_node id);

/* Logs the modules that lack usable PTX, and the kernels that could not be compiled. Hold no lock.
 */
void cw_fusion_warn(const cw_fusion *fusion, const cw_context *context);

#endif
