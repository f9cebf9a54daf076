#include "fuse/group.h"

void cw_group_clear(cw_group *group) {
    cw_vec_free(&group->members);
    cw_vec_free(&group->reliances);
    cw_vec_free(&group->constants);
    cw_vec_free(&group->code.members);
    cw_vec_free(&group->code.branches);
    cw_vec_free(&group->code.copies);
    cw_vec_free(&group->code.forwarded);
    cw_vec_free(&group->code.constants);
    cw_vec_free(&group->proved_for);
    cw_ptx_fused_kernel_free(&group->kernel);
    cw_release(group->compiled);
    *group = (cw_group){0};
}

cw_status cw_group_add_member(cw_group *group, cw_fused_node *member, const cw_ptx_member *pasted) {
    CW_TRY(cw_vec_reserve(&group->members, 1));
    CW_TRY(cw_vec_push(&group->code.members, *pasted));
    cw_vec_put(&group->members, member);
    if (!group->code.loops && member->node->id > group->node)
        group->node = member->node->id;
    if (member->shared_bytes > group->shared_bytes)
        group->shared_bytes = member->shared_bytes;
    return CW_OK;
}

const cw_ptx_branch *cw_group_branch_of(const cw_group *group, size_t member) {
    const cw_ptx_branch *branch = group->code.branches.items;
    while (member >= branch->first + branch->count)
        branch++;
    return branch;
}

cw_touch *cw_group_find_touch(const cw_group *group, const cw_ptx_forwarded *use) {
    const cw_touches *touches = &group->members.items[use->member]->touches;
    for (size_t i = 0; i < touches->count; i++)
        if (touches->items[i].pattern && touches->items[i].pattern->statement == use->statement)
            return &touches->items[i];
    return NULL;
}

/* ---- Sizes ---- */

uint64_t cw_group_member_blocks(const cw_group *group, const cw_ptx_branch *branch, size_t member) {
    const cw_ptx_member *pasted = &group->code.members.items[member];
    const cw_member_state *state = &group->members.items[member]->state;
    if (pasted->mapping <= CW_PTX_SAME_BLOCK)
        return cw_ptx_volume(state->grid);
    const uint64_t threads = pasted->mapping == CW_PTX_SAME_RANK
                                 ? cw_ptx_volume(state->grid) * cw_ptx_volume(pasted->block)
                                 : cw_ptx_volume(state->box);
    return (threads + branch->block[0] - 1) / branch->block[0];
}

static uint32_t greater(uint64_t a, uint64_t b) {
    return (uint32_t)(a > b ? a : b);
}

static void find_grid(cw_group *group) {
    uint32_t *grid = group->grid;
    grid[0] = grid[1] = grid[2] = 1;
    for (uint32_t i = 0; i < group->members.count; i++) {
        if (group->code.members.items[i].mapping != CW_PTX_SAME_IDS)
            grid[0] =
                greater(grid[0], cw_group_member_blocks(group, group->code.branches.items, i));
        else
            for (size_t axis = 0; axis < 3; axis++)
                grid[axis] = greater(grid[axis], group->members.items[i]->state.grid[axis]);
    }
}

/* Only a sole branch can have a grid that varies. */
static const uint32_t *grid_of(const cw_group *group, const cw_ptx_branch *branch) {
    return group->code.branches.count == 1 ? group->grid : branch->grid;
}

cw_launch_sizes cw_group_sizes(const cw_group *group) {
    const cw_ptx_branch *branches = group->code.branches.items;
    cw_launch_sizes sizes = {.grid = {0, 1, 1}, .block = {0, 1, 1}};
    if (group->code.branches.count == 1) {
        memcpy(sizes.grid, group->grid, sizeof sizes.grid);
        memcpy(sizes.block, branches->block, sizeof sizes.block);
        return sizes;
    }
    for (size_t i = 0; i < group->code.branches.count; i++) {
        sizes.grid[0] += (uint32_t)cw_ptx_volume(branches[i].grid);
        sizes.block[0] = greater(sizes.block[0], cw_ptx_volume(branches[i].block));
    }
    return sizes;
}

/* Block 0 takes part in every stage. */
uint32_t cw_group_stage_blocks(const cw_group *group, size_t member) {
    uint32_t blocks = 1;
    do
        blocks = greater(blocks, cw_group_member_blocks(group, group->code.branches.items, member));
    while (++member < group->members.count &&
           group->code.members.items[member].barrier != CW_PTX_GRID_BARRIER);
    return blocks;
}

/* ---- Relations between touches ---- */

static cw_launch_sizes sizes_of(const cw_group *group, const cw_touch *touch) {
    const cw_fused_node *member = group->members.items[touch->member];
    cw_launch_sizes sizes;
    memcpy(sizes.grid, member->state.grid, sizeof sizes.grid);
    memcpy(sizes.block, member->pasted.block, sizeof sizes.block);
    return sizes;
}

/* Numbers the threads by their ranks in the branch. */
static bool index_in_branch(const cw_group *group, const cw_ptx_branch *branch,
                            const cw_touch *touch, cw_indexed_access *out) {
    const cw_launch_sizes own = sizes_of(group, touch);
    const cw_ptx_mapping mapping = group->code.members.items[touch->member].mapping;
    if (mapping == CW_PTX_BY_COORDINATES) {
        const uint32_t *box = group->members.items[touch->member]->state.box;
        return cw_index_by_coordinates(touch->pattern, touch->base, &own,
                                       (uint64_t[]){box[0], box[1], box[2]}, out);
    }
    cw_index_by_rank(touch->pattern, touch->base, &own,
                     mapping == CW_PTX_SAME_IDS ? grid_of(group, branch) : own.grid,
                     cw_ptx_volume(mapping == CW_PTX_SAME_RANK ? own.block : branch->block), out);
    return true;
}

void cw_group_place(cw_group *group) {
    find_grid(group);
    const cw_ptx_branch *branch = group->code.branches.items;
    for (uint32_t i = 0; i < group->members.count; i++) {
        branch += i == branch->first + branch->count;
        const cw_touches *touches = &group->members.items[i]->touches;
        for (cw_touch *touch = touches->items; touch < cw_vec_end(touches); touch++) {
            touch->member = i;
            touch->use = 0;
            touch->is_indexed =
                touch->pattern && index_in_branch(group, branch, touch, &touch->indexed);
        }
    }
    for (uint32_t i = 0; i < group->code.forwarded.count; i++) {
        cw_touch *touch = cw_group_find_touch(group, &group->code.forwarded.items[i]);
        if (touch)
            touch->use = i + 1;
    }
}

static bool holds(cw_relation relation, const cw_indexed_access *a, const cw_indexed_access *b) {
    switch (relation) {
    case CW_STAYS_IN_THREAD:
        return !cw_may_cross_threads(a, b);
    case CW_IS_DISJOINT:
        return !cw_may_overlap(a, b);
    default:
        return cw_have_same_address(a, b) &&
               (relation != CW_COVERS || (a->is_full && a->thread_count >= b->thread_count));
    }
}

/* Where members keep their ids, any numbering will do that is the same for both. */
bool cw_touches_are(cw_relation relation, const cw_group *group, const cw_touch *a,
                    const cw_touch *b) {
    const bool are_about_overlap = relation <= CW_IS_DISJOINT;
    if (!cw_ranges_overlap(a->range, b->range) || !a->pattern || !b->pattern)
        return are_about_overlap && !cw_ranges_overlap(a->range, b->range);
    if (!are_about_overlap && (a->pattern->has_other_bases || b->pattern->has_other_bases))
        return false;
    if (a->is_indexed && b->is_indexed && holds(relation, &a->indexed, &b->indexed))
        return true;
    cw_indexed_access x, y;
    uint64_t box[3];
    for (size_t axis = 0; axis < 3; axis++)
        box[axis] =
            greater(a->pattern->threads.coordinates[axis], b->pattern->threads.coordinates[axis]);
    const cw_launch_sizes sizes[2] = {sizes_of(group, a), sizes_of(group, b)};
    return group->code.members.items[a->member].mapping == CW_PTX_SAME_IDS && box[1] * box[2] > 1 &&
           cw_index_by_coordinates(a->pattern, a->base, &sizes[0], box, &x) &&
           cw_index_by_coordinates(b->pattern, b->base, &sizes[1], box, &y) &&
           holds(relation, &x, &y);
}

/* Each block then counts as one thread. */
static cw_status index_blocks(cw_members *members, const cw_group *group,
                              const cw_ptx_branch *branch, const cw_touch *touch,
                              cw_indexed_access *out, bool *is_possible) {
    const cw_fused_node *member = group->members.items[touch->member];
    const cw_ptx_mapping mapping = group->code.members.items[touch->member].mapping;
    *is_possible &= touch->pattern && mapping <= CW_PTX_SAME_BLOCK;
    if (!*is_possible)
        return CW_OK;
    const cw_ptx_patterns *patterns;
    CW_TRY(cw_member_get_block_patterns(members, member, &patterns));
    const cw_ptx_pattern *pattern = patterns->list.items, *end = cw_vec_end(&patterns->list);
    while (pattern < end && (pattern->statement != touch->pattern->statement ||
                             pattern->base != touch->pattern->base))
        pattern++;
    *is_possible = !patterns->is_incomplete && pattern < end;
    if (!*is_possible)
        return CW_OK;
    cw_launch_sizes own = sizes_of(group, touch);
    own.block[0] = own.block[1] = own.block[2] = 1;
    cw_index_by_rank(pattern, touch->base, &own,
                     mapping == CW_PTX_SAME_IDS ? grid_of(group, branch) : own.grid, 1, out);
    return CW_OK;
}

cw_status cw_touches_stay_in_block(cw_members *members, const cw_group *group,
                                   const cw_ptx_branch *branch, const cw_touch *a,
                                   const cw_touch *b, bool *out) {
    cw_indexed_access x, y;
    *out = true;
    CW_TRY(index_blocks(members, group, branch, a, &x, out));
    CW_TRY(index_blocks(members, group, branch, b, &y, out));
    *out = *out && !cw_may_cross_threads(&x, &y);
    return CW_OK;
}

bool cw_touch_is_linear(const cw_touch *touch, cw_ptx_preload_args *out) {
    const cw_indexed_access *access = &touch->indexed;
    if (touch->pattern->has_other_bases || !touch->is_indexed || !access->is_full ||
        access->step_count || access->digit_count > 1 ||
        (access->digit_count && access->digits->weight != 1) ||
        cw_ptx_magnitude(access->digits->stride) > INT32_MAX)
        return false;
    *out = (cw_ptx_preload_args){touch->pattern->first, (int32_t)access->digits->stride,
                                 (uint32_t)access->thread_count};
    return true;
}
