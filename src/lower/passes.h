/* The passes over steps, in the order in which cw_lower runs them, and the state that they share.
 */
#ifndef CW_LOWER_PASSES_H
#define CW_LOWER_PASSES_H

#include "fuse/fusion.h"
#include "lower/proof.h"
#include "plan/plan.h"

/* What only the driver knows of a compiled kernel. */
typedef struct cw_kernel_attributes {
    uint32_t registers; /* for each thread */
    uint32_t static_shared_bytes;
    bool has_clusters;
} cw_kernel_attributes;

typedef struct cw_device_queries {
    /* False where the driver has no PTX compiler. */
    bool (*has_copy_kernel)(cw_context *context);
    cw_status (*get_attributes)(cw_context *context, const cw_step *kernel,
                                cw_kernel_attributes *out);
} cw_device_queries;

/* A built-in kernel on each side of every node. */
typedef struct cw_instrumentation {
    bool in_order;  /* nodes run one at a time */
    uint32_t guard; /* bytes to add on each side of an allocation */
    cw_status (*fill_step)(void *state, bool after, cw_step_data *data, cw_step *kernel);
    void *state;
} cw_instrumentation;

/* Each may be NULL or 0. */
typedef struct cw_lower_options {
    /* Without a device, the built-in kernels are assumed to compile, and no kernel is launched
     * before the blocks of the one ahead of it have ended. */
    const cw_device_queries *device;
    const struct cw_lowering *previous; /* of the same program; its history is carried on */
    const cw_instrumentation *instrumentation;
    const cw_fusion *fusion; /* up to date; it must outlive the lowering */
    bool is_captured; /* the library will not launch it, so nothing can be done ahead of a launch */
    uint64_t timestamps; /* for a timed launch, the address of its cw_launch_timestamps */
} cw_lower_options;

typedef enum cw_transfer_choice {
    CW_TRANSFER_UNDECIDED,
    CW_TRANSFER_BY_DRIVER, /* a memcpy or a memset node */
    CW_TRANSFER_BY_KERNEL
} cw_transfer_choice;

/* What passes from one lowering of a node to the next. It keeps an input that goes back and forth
 * from causing a new CUgraph every time. */
typedef struct cw_node_history {
    uint8_t transfer; /* a cw_transfer_choice */
    bool was_idle;

    bool pdl_edge;     /* it is at one end of a programmatic edge */
    bool pdl_blocked;  /* its values rule out such an edge */
    bool pdl_promoted; /* they have stopped doing so, which is worth one new CUgraph */
    bool pdl_barred;   /* they have cost it an edge, so it keeps full edges for good */
} cw_node_history;

typedef struct cw_lowered_node {
    cw_step_id first; /* its first step in the CUgraph, or 0 */
    bool runs;        /* when it was last lowered */
    bool hoisted;
    bool rebound; /* see cw_lower_again */
    cw_node_history history;
} cw_lowered_node;

typedef struct cw_lowered_group {
    uint64_t version; /* of the group, when its step was last lowered */
    bool held;        /* its assumptions did, when the program was lowered */
    bool is_fused;    /* and no other step had to run between its nodes */
} cw_lowered_group;

typedef struct cw_checked_node {
    cw_proof proof;
    uint64_t table_room; /* in bytes */
} cw_checked_node;

/* For the kernels that have checks. It is all zeros if there are none. */
typedef struct cw_containment {
    bool has_contained;
    bool has_observed;
    cw_checked_node *nodes; /* by id */
    size_t node_count;
    cw_node_list followers; /* those that are cw_limits_follow_other_nodes */

    /* For the node at hand. */
    cw_limits limits;
    cw_launch_values values;
} cw_containment;

typedef struct cw_lowering {
    const cw_program *program;
    const cw_device_queries *device;
    cw_step_list list;      /* as first lowered; updates leave it as it is */
    cw_lowered_node *nodes; /* by id */
    uint64_t timestamps;    /* as in its options */
    bool is_captured;
    bool uses_pdl;
    bool has_programmatic; /* some node has CW_KERNEL_PROGRAMMATIC */

    const cw_fusion *fusion;  /* or NULL */
    cw_lowered_group *groups; /* in step with its groups */
    cw_step_list of_member;   /* the steps that a member would have had */

    cw_containment containment;

    cw_step_list update; /* see cw_lower_again */
    cw_locator locator;
    cw_access_list accesses;
} cw_lowering;

/* The group whose fused kernel does a node's work here, or NULL. */
static inline const cw_group *cw_lowering_group_of(const cw_lowering *lowering, cw_node id) {
    const cw_group *group = lowering->fusion ? lowering->fusion->user_of[id] : NULL;
    return group && lowering->groups[group->index].is_fused ? group : NULL;
}

/* If a node is a constant that a fused kernel takes, and its input is a number: where the program
 * has that. An update then needs no step to keep the value. Otherwise it is NULL. */
static inline const void *cw_lowering_passed_number(const cw_lowering *lowering, cw_node id) {
    const cw_graph_node *node = cw_program_node(lowering->program, id);
    if (node->type != &cw_constant_node || !cw_lowering_group_of(lowering, id))
        return NULL;
    const cw_operand *value = cw_program_value(lowering->program, node->operands);
    return cw_kind_is_scalar(value->kind) ? &value->as.bits : NULL;
}

/* link.c: adds the steps of every node and fused kernel, joined by the plan's edges. */
cw_status cw_link_steps(cw_lowering *lowering, const cw_plan *plan);

/* fused.c: adds the step of a fused kernel. */
cw_status cw_lower_fused(cw_lowering *lowering, const cw_group *group, uint32_t scope,
                         cw_step_list *list);

/* fused.c: adds the step that keeps the value of a constant which such a kernel takes. */
cw_status cw_lower_passed_constant(cw_lowering *lowering, cw_node id, cw_step_list *list);

/* transfers.c: decides how each copy and fill is done. */
cw_status cw_choose_transfers(cw_lowering *lowering, cw_step_list *list);

/* constants.c: hoists constant steps out of the CUgraph, or turns them into copies. In an update,
 * each goes the way that it went before. */
cw_status cw_hoist_constants(cw_lowering *lowering, cw_step_list *list);

/* containment.c: gives the kernels that have checks their last parameter and their regions, and
 * makes loops end at a fault. The first function comes before any step is added. */
cw_status cw_containment_init(cw_lowering *lowering);
cw_status cw_add_containment_args(cw_lowering *lowering, cw_step_list *list);
void cw_containment_free(cw_containment *containment);

/* order.c: makes a conditional that is a loop, is in a body or holds another follow all steps
 * before it, and all steps after it follow it. */
cw_status cw_fence_conditionals(cw_lowering *lowering);
bool cw_conditional_is_fenced(const cw_program *program, cw_node conditional);

/* order.c: makes each step follow the one before it in its scope, and no other. */
cw_status cw_run_in_order(cw_step_list *list);

/* order.c: adds kernels that do nothing to short loops. A step's `depth` is how many kernels in a
 * row are sure to have run in each iteration by its end, and `must_run` marks those kernels. */
cw_status cw_pad_loops(cw_lowering *lowering);

/* instrument.c */
cw_status cw_instrument_steps(cw_lowering *lowering, const cw_instrumentation *instrumentation);

/* containment.c: if a kernel is contained, adds a built-in one after all other steps. */
cw_status cw_add_fault_collector(cw_lowering *lowering);

/* instrument.c: adds two timestamps ahead of all other steps, and one after them. */
cw_status cw_add_launch_timestamps(cw_lowering *lowering);

/* pdl.c: picks the edges for programmatic dependent launch. */
cw_status cw_add_pdl_edges(cw_lowering *lowering);

/* pdl.c: whether those edges still suit a node whose first step in the CUgraph is now `step`. */
cw_status cw_check_pdl_edges(cw_lowering *lowering, const cw_step *step, bool *hold);

#endif
