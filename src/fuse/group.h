/* What the files of this folder share.
 *
 *     candidates.c    the nodes that could be fused, with code.c and constants.c
 *     member.c        the bytes that each of those touches
 *     indexing.c      whether two accesses meet
 *     group.c         a group's threads, and how two of its touches relate
 *     proof.c         the barriers that a group needs, and the test of its assumptions
 *     forwarding.c    values that stay in registers; scratch.c finds the stores that nothing needs
 *     arrange.c       the shape and the barriers of a branch, and the size of the code
 *     sample.c        the values that groups are chosen for
 *     fusion.c        choosing them, by loops.c, chains.c, side_by_side.c and passed_constants.c,
 *                     which share select.c
 *     update.c        testing them again
 *     explain.c       saying what was decided */
#ifndef CW_FUSE_GROUP_H
#define CW_FUSE_GROUP_H

#include "fuse/fusion.h"

/* A planning-only context is taken to have those of an H100. */
static inline uint32_t cw_multiprocessor_count(const cw_program *program) {
    return program->context->handle ? program->context->multiprocessors : 132;
}

/* ---- group.c ---- */

/* Leaves it all zeros. */
void cw_group_clear(cw_group *group);

cw_status cw_group_add_member(cw_group *group, cw_fused_node *member, const cw_ptx_member *pasted);

/* Finds the present grid, and fills in the touches. Call it whenever a member or a mapping has
 * changed. */
void cw_group_place(cw_group *group);

/* How many of the branch's blocks a member has threads in, for a branch of one dimension. */
uint64_t cw_group_member_blocks(const cw_group *group, const cw_ptx_branch *branch, size_t member);

typedef enum cw_relation {
    CW_STAYS_IN_THREAD, /* no byte is touched by two threads */
    CW_IS_DISJOINT,
    CW_IS_SAME_ADDRESS,
    CW_COVERS /* that, and every thread that makes the second access makes the first */
} cw_relation;

/* Whether that is proved of two touches of one branch. */
bool cw_touches_are(cw_relation relation, const cw_group *group, const cw_touch *a,
                    const cw_touch *b);

cw_status cw_touches_stay_in_block(cw_members *members, const cw_group *group,
                                   const cw_ptx_branch *branch, const cw_touch *a,
                                   const cw_touch *b, bool *out);

/* Whether the first threads of a branch all make it, each a fixed stride after the one before. */
bool cw_touch_is_linear(const cw_touch *touch, cw_ptx_preload_args *out);

const cw_ptx_branch *cw_group_branch_of(const cw_group *group, size_t member);

/* The first touch of a forwarded access, or NULL if no thread makes it. */
cw_touch *cw_group_find_touch(const cw_group *group, const cw_ptx_forwarded *use);

static inline bool cw_touches_conflict(const cw_touch *a, const cw_touch *b) {
    return (a->access | b->access) & CW_PTX_WRITE && cw_ranges_overlap(a->range, b->range);
}

/* ---- proof.c ---- */

/* The barrier that must be ahead of a member, given those between the members before it, and at
 * least `enough`. If it is more, `*why` is set to what needs it. */
cw_status cw_find_barrier(cw_members *members, const cw_program *program, const cw_group *group,
                          size_t member, cw_ptx_barrier enough, cw_ptx_barrier *out,
                          cw_obstacle *why);

/* A member, from number `first` on, that may write some of a range; or NULL. */
const cw_fused_node *cw_group_find_writer(const cw_group *group, size_t first, cw_range range);

/* Finds a texture or a constant that the group both reads and may write. */
cw_obstacle cw_check_read_only(const cw_group *group);

/* Finds bytes that one branch writes and another touches. */
cw_obstacle cw_check_independence(const cw_group *group);

/* Whether the members from the last grid barrier on keep off the loop's condition and count. */
bool cw_loop_can_test_early(const cw_program *program, const cw_group *group);

/* Tests all that follows from the members' touches, relative to each other. */
cw_status cw_prove_group(cw_members *members, const cw_program *program, const cw_group *group,
                         cw_obstacle *out);

/* ---- forwarding.c ---- */

/* Chooses the copies, and the stores that later ones overwrite. */
cw_status cw_choose_forwarding(const cw_program *program, cw_group *group);

/* These test the assumptions of one forwarded access, and of all. */
bool cw_use_holds(const cw_group *group, size_t index);
bool cw_forwarding_holds(const cw_group *group);

/* ---- arrange.c ---- */

/* Gives a group of one branch its shape and barriers. The first `settled` members already have
 * theirs, which are kept if the shape stays. */
cw_status cw_arrange_branch(cw_members *members, const cw_program *program, cw_group *group,
                            size_t settled, cw_obstacle *out);

/* Finds loops, twins and the arguments to fold. Gives an obstacle if the kernel is too large. */
cw_obstacle cw_arrange_code(cw_group *group);

/* ---- sample.c ---- */

/* A program that borrows all but its values from another. It cannot move. */
typedef struct cw_sample {
    cw_program program;
    struct cw_recognition *recognition;
    cw_plan plan;
} cw_sample;

/* Gives made-up memory to the inputs that are cw_unset, and a typical value to the integers that
 * are 0: to all of those, or else to the ones that would keep a node from running. `*out` starts as
 * all zeros, and is to be freed even after a failure. */
cw_status cw_sample_create(const cw_program *program, bool replaces_all_zeros, cw_sample *out);
void cw_sample_free(cw_sample *sample);

/* ---- Choosing groups ---- */

typedef struct cw_selection {
    cw_fusion *fusion;
    const cw_program *program; /* the sample's */
    const cw_plan *plan;

    /* Node n is followed by followers[follower_ends[n - 1]] up to followers[follower_ends[n]]. */
    size_t *follower_ends;
    cw_node *followers;

    uint32_t *marks; /* by node or join; a search marks them with a new `stamp` */
    uint32_t stamp;
    cw_node_list pending;
    cw_group trial;
    cw_arena arena;
} cw_selection;

/* Makes `s->trial` one of the fusion's groups, in place of those that its members were in. */
cw_status cw_selection_accept(cw_selection *s);

/* Whether a node is in no body and follows nothing, as a hoisted constant does. */
bool cw_selection_is_hoisted(const cw_selection *s, cw_node id);

/* In loops.c, chains.c and side_by_side.c. The second leaves every member in some group. */
cw_status cw_select_loops(cw_selection *s);
cw_status cw_select_chains(cw_selection *s);
cw_status cw_select_side_by_side(cw_selection *s);

/* In passed_constants.c. */
cw_status cw_select_passed_constants(cw_selection *s);

/* In scratch.c. Drops the stores to a graph's own memory that no launch can need. */
cw_status cw_drop_scratch_stores(cw_selection *s);

/* Fails if an input has been set to such memory, whose bytes are not what its nodes stored. */
cw_status cw_check_scratch(const cw_fusion *fusion, const cw_program *program);

#endif
