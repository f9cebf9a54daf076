/* While nodes that become one kernel. */
#include "fuse/group.h"

/* A grid barrier takes longer than an edge between kernels, and longer still with many blocks. What
 * pays for it is the time that a while node needs between iterations. */
enum {
    MAX_GRID_BARRIERS = 6,
    MAX_BLOCKS_EACH = 4, /* on a multiprocessor */
    MAX_THREADS_EACH = 1024,
    MAX_MEMBERS = 32
};

static bool follows(const cw_plan *plan, cw_node id, cw_node source) {
    const size_t count = cw_plan_source_count(plan, id);
    return count && cw_plan_source(plan, id, count - 1) == source;
}

static const char *refusal_in_loop(const cw_members *members, cw_node id) {
    if (!members->by_node[id])
        return members->refusals[id] ? members->refusals[id]
                                     : "it is not a kernel, a copy or a fill";
    return members->by_node[id]->code->source.has_atomic_in_loop
               ? "it has an atomic operation in a loop of its own"
               : NULL;
}

static cw_status add_body(cw_selection *s, cw_node loop, cw_obstacle *out) {
    const cw_members *members = &s->fusion->members;
    cw_group *group = &s->trial;
    bool is_line = true;
    bool is_brief = true;
    for (cw_node id = loop + 1, previous = 0; id < cw_program_skip(s->program, loop); id++) {
        if (cw_node_is_inlined(cw_program_node(s->program, id)))
            continue;
        cw_fused_node *member = members->by_node[id];
        const char *refusal = refusal_in_loop(members, id);
        if (refusal) {
            *out = (cw_obstacle){CW_OBSTACLE_CODE, {id}, NULL, refusal};
            return CW_OK;
        }
        if (group->members.count == MAX_MEMBERS) {
            out->kind = CW_OBSTACLE_SIZE;
            return CW_OK;
        }
        CW_TRY(cw_group_add_member(group, member, &member->pasted));
        is_line &= !previous || follows(s->plan, id, previous);
        is_brief &= member->duration == CW_IS_BRIEF;
        previous = id;
    }
    if (!is_line && !is_brief)
        out->kind = CW_OBSTACLE_CONCURRENCY;
    return cw_vec_push(&group->code.branches, (cw_ptx_branch){0});
}

/* The blocks of a loop must all be on the device together. */
static cw_obstacle_kind fit_to_device(const cw_program *program, cw_group *group) {
    const cw_context *context = program->context;
    const cw_ptx_branch *branch = group->code.branches.items;
    group->max_blocks = 1;
    if (branch->grid[0] == 1)
        return CW_NO_OBSTACLE;
    if (cw_program_node(program, group->node)->in_body || context->sm < 70 ||
        !(context->features & CW_FEATURE_COOPERATIVE))
        return group->grid[0] == 1 ? CW_NO_OBSTACLE : CW_OBSTACLE_LOOP_IN_BODY;

    const uint32_t multiprocessors = cw_multiprocessor_count(program);
    const uint32_t each = (group->grid[0] + multiprocessors - 1) / multiprocessors;
    group->code.blocks_per_multiprocessor = each;
    group->code.tests_in_own_stage = !cw_loop_can_test_early(program, group);
    group->max_blocks = MAX_BLOCKS_EACH * multiprocessors;
    size_t barriers = 1 + group->code.tests_in_own_stage;
    for (size_t i = 0; i < group->members.count; i++)
        barriers += group->code.members.items[i].barrier == CW_PTX_GRID_BARRIER;
    return each > MAX_BLOCKS_EACH || each * branch->block[0] > MAX_THREADS_EACH ||
                   barriers > MAX_GRID_BARRIERS
               ? CW_OBSTACLE_LOOP_SIZE
               : CW_NO_OBSTACLE;
}

static cw_status try_loop(cw_selection *s, cw_node id, cw_obstacle *out) {
    cw_group *group = &s->trial;
    cw_group_clear(group);
    group->code.loops = true;
    group->node = id;
    CW_TRY(add_body(s, id, out));
    if (out->kind || !group->members.count)
        return CW_OK;
    CW_TRY(cw_arrange_branch(&s->fusion->members, s->program, group, 0, out));
    if (!out->kind)
        *out = cw_arrange_code(group);
    if (!out->kind)
        out->kind = fit_to_device(s->program, group);
    return out->kind ? CW_OK : cw_selection_accept(s);
}

cw_status cw_select_loops(cw_selection *s) {
    for (cw_node id = 1; id <= s->program->nodes.count; id++)
        if (cw_program_node(s->program, id)->type == &cw_while_node)
            CW_TRY(try_loop(s, id, &s->fusion->obstacles[id]));
    return CW_OK;
}
