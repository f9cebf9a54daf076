/* A fused kernel gives the results of its nodes if any two accesses to a byte, of which one writes,
 * still happen in the order of their nodes. They do if one thread makes both, if one block makes
 * both with a block barrier between, or if there is a grid barrier between. */
#include "fuse/group.h"

static cw_obstacle between(cw_obstacle_kind kind, const cw_fused_node *a, const cw_fused_node *b,
                           const cw_touch *touch) {
    return (cw_obstacle){kind, {a->node->id, b->node->id}, touch ? touch->given : NULL, NULL};
}

/* ---- Barriers ---- */

/* The user may know of a dependency that the code does not show, such as through aliased pages. */
static bool has_stated_order(const cw_program *program, const cw_graph_node *earlier,
                             const cw_graph_node *later) {
    if (program->in_order ||
        (earlier->type == &cw_kernel_node && cw_kernel_node_has_uses(earlier)) ||
        (later->type == &cw_kernel_node && cw_kernel_node_has_uses(later)))
        return true;
    for (; later; later = cw_program_parent(program, later))
        for (size_t i = 0; i < later->after_count; i++)
            if (later->after[i] <= earlier->id &&
                earlier->id < cw_program_skip(program, later->after[i]))
                return true;
    return false;
}

static cw_status find_barrier_between(cw_members *members, const cw_program *program,
                                      const cw_group *group, size_t first, size_t second,
                                      cw_ptx_barrier *needed, cw_obstacle *why) {
    const cw_ptx_branch *branch = cw_group_branch_of(group, first);
    const cw_fused_node *a = group->members.items[first];
    const cw_fused_node *b = group->members.items[second];
    const bool is_one_block = cw_group_member_blocks(group, branch, first) <= 1 &&
                              cw_group_member_blocks(group, branch, second) <= 1;
    if (!a->state.runs || !b->state.runs || (is_one_block && *needed))
        return CW_OK;
    const bool is_unidentified = a->state.unidentified || b->state.unidentified;
    if (is_unidentified || has_stated_order(program, a->node, b->node)) {
        *needed = is_one_block ? CW_PTX_BLOCK_BARRIER : CW_PTX_GRID_BARRIER;
        *why = between(is_unidentified ? CW_OBSTACLE_UNIDENTIFIED : CW_OBSTACLE_STATED_ORDER, a, b,
                       NULL);
        return CW_OK;
    }
    for (const cw_touch *x = a->touches.items; x < cw_vec_end(&a->touches); x++) {
        for (const cw_touch *y = b->touches.items; y < cw_vec_end(&b->touches); y++) {
            if (!cw_touches_conflict(x, y) || cw_touches_are(CW_STAYS_IN_THREAD, group, x, y))
                continue;
            bool stays = is_one_block;
            if (!stays)
                CW_TRY(cw_touches_stay_in_block(members, group, branch, x, y, &stays));
            *needed = stays ? CW_PTX_BLOCK_BARRIER : CW_PTX_GRID_BARRIER;
            *why = between(CW_OBSTACLE_OTHER_THREAD, a, b, y);
            if (!stays || is_one_block)
                return CW_OK;
        }
    }
    return CW_OK;
}

cw_status cw_find_barrier(cw_members *members, const cw_program *program, const cw_group *group,
                          size_t member, cw_ptx_barrier enough, cw_ptx_barrier *out,
                          cw_obstacle *why) {
    const size_t first = cw_group_branch_of(group, member)->first;
    *out = enough;
    for (size_t earlier = member; earlier-- > first && enough != CW_PTX_GRID_BARRIER;) {
        cw_ptx_barrier needed = enough;
        cw_obstacle obstacle;
        CW_TRY(find_barrier_between(members, program, group, earlier, member, &needed, &obstacle));
        if (needed > enough) {
            *out = enough = needed;
            *why = obstacle;
        }
        if (group->code.members.items[earlier].barrier > enough)
            enough = group->code.members.items[earlier].barrier;
    }
    return CW_OK;
}

/* ---- Memory that must not change during the kernel ---- */

const cw_fused_node *cw_group_find_writer(const cw_group *group, size_t first, cw_range range) {
    for (size_t i = first; i < group->members.count; i++) {
        const cw_fused_node *member = group->members.items[i];
        bool writes = member->state.unidentified & CW_PTX_WRITE;
        for (size_t k = 0; k < member->touches.count; k++) {
            const cw_touch *touch = &member->touches.items[k];
            writes |= touch->access & CW_PTX_WRITE && cw_ranges_overlap(touch->range, range);
        }
        if (writes)
            return member;
    }
    return NULL;
}

cw_obstacle cw_check_read_only(const cw_group *group) {
    for (size_t i = 0; i < group->members.count; i++) {
        const cw_fused_node *member = group->members.items[i];
        const bool keeps_loads = group->code.members.items[i].keeps_read_only_loads;
        /* Incomplete patterns may have left out such reads. */
        if (member->state.unidentified && (keeps_loads || member->code->source.constant_loads))
            return between(CW_OBSTACLE_UNIDENTIFIED, member, member, NULL);
        for (size_t k = 0; k < member->touches.count; k++) {
            const cw_touch *touch = &member->touches.items[k];
            const cw_fused_node *writer =
                touch->is_read_only || (keeps_loads && touch->is_non_coherent)
                    ? cw_group_find_writer(group, 0, touch->range)
                    : NULL;
            if (writer)
                return between(CW_OBSTACLE_READ_ONLY, writer, member, touch);
        }
    }
    return (cw_obstacle){0};
}

static const cw_touch *find_conflict(const cw_fused_node *a, const cw_fused_node *b) {
    for (size_t i = 0; i < a->touches.count; i++)
        for (size_t k = 0; k < b->touches.count; k++)
            if (cw_touches_conflict(&a->touches.items[i], &b->touches.items[k]))
                return &b->touches.items[k];
    return NULL;
}

cw_obstacle cw_check_independence(const cw_group *group) {
    for (size_t index = 1; index < group->code.branches.count; index++) {
        const cw_ptx_branch *branch = &group->code.branches.items[index];
        for (size_t i = 0; i < branch->first; i++) {
            for (size_t k = branch->first; k < branch->first + branch->count; k++) {
                const cw_fused_node *a = group->members.items[i], *b = group->members.items[k];
                if (a->state.unidentified || b->state.unidentified)
                    return between(CW_OBSTACLE_UNIDENTIFIED, a, b, NULL);
                const cw_touch *touch = find_conflict(a, b);
                if (touch)
                    return between(CW_OBSTACLE_OTHER_THREAD, a, b, touch);
            }
        }
    }
    return (cw_obstacle){0};
}

/* ---- Loops ---- */

static cw_range range_of(const cw_program *program, const cw_group *group, size_t operand) {
    const cw_operand value =
        cw_program_operand(program, cw_program_node(program, group->node), operand);
    return cw_kind_is_memory(value.kind) ? cw_operand_range(&value) : (cw_range){0};
}

/* Block 0 reads the condition, and writes the count, before the other blocks are known to be done.
 */
bool cw_loop_can_test_early(const cw_program *program, const cw_group *group) {
    size_t first = group->members.count - 1;
    while (first && group->code.members.items[first].barrier != CW_PTX_GRID_BARRIER)
        first--;
    if (cw_group_stage_blocks(group, first) == 1)
        return true;
    const cw_range count = range_of(program, group, CW_OPERAND_PASSES);
    for (size_t i = first; i < group->members.count; i++) {
        const cw_fused_node *member = group->members.items[i];
        if (member->state.unidentified)
            return false;
        for (size_t k = 0; k < member->touches.count; k++)
            if (cw_ranges_overlap(member->touches.items[k].range, count))
                return false;
    }
    return !cw_group_find_writer(group, first, range_of(program, group, CW_OPERAND_CONDITION));
}

/* ---- The whole group ---- */

cw_status cw_prove_group(cw_members *members, const cw_program *program, const cw_group *group,
                         cw_obstacle *out) {
    *out = cw_check_read_only(group);
    if (!out->kind)
        *out = cw_check_independence(group);
    for (size_t i = 0; !out->kind && i < group->members.count; i++) {
        const cw_ptx_barrier present = group->code.members.items[i].barrier;
        cw_ptx_barrier needed;
        cw_obstacle why = {0};
        CW_TRY(cw_find_barrier(members, program, group, i, present, &needed, &why));
        if (needed > present)
            *out = why;
    }
    if (!out->kind && !cw_forwarding_holds(group))
        out->kind = CW_OBSTACLE_FORWARDING;
    return CW_OK;
}
