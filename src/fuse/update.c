/* Testing a fusion's assumptions again, when inputs have changed. */
#include "fuse/group.h"

/* How many launches' patterns are kept, besides one for each node. */
enum { KEPT_PATTERNS = 4096 };

/* ---- What a proof depends on ----
 *
 * It depends on the members' patterns, and on where touches lie relative to those that they
 * overlap. So other memory that overlaps in the same way needs no new proof. Narrowed patterns
 * differ only as their touches do, but a barrier also relies on the patterns of whole blocks, which
 * follow from the member's values. */

typedef struct placed_touch {
    const cw_touch *touch;
    size_t index;
} placed_touch;

enum { WORDS_OF_TOUCH = 5 };

static int compare_touches(const void *first, const void *second) {
    const placed_touch *a = first, *b = second;
    const int order = cw_compare(a->touch->range.begin, b->touch->range.begin);
    return order ? order : cw_compare(a->index, b->index);
}

static void describe_touches(placed_touch *touches, size_t count, uint64_t *out) {
    qsort(touches, count, sizeof *touches, compare_touches);
    const placed_touch *first = touches; /* of those that overlap, directly or through others */
    uint64_t end = 0;
    for (const placed_touch *each = touches; each < touches + count; each++) {
        const cw_range range = each->touch->range;
        first = range.begin < end ? first : each;
        end = range.end > end ? range.end : end;
        const uint64_t origin = first->touch->range.begin;
        const uint64_t statement = each->touch->pattern ? each->touch->pattern->statement : 0;
        const uint64_t words[WORDS_OF_TOUCH] = {
            first->index, each->touch->base - origin, range.begin - origin, range.end - origin,
            statement << 32 | each->touch->indexed.thread_count};
        memcpy(out + WORDS_OF_TOUCH * each->index, words, sizeof words);
    }
}

/* Fills the members' `key`. */
static cw_status describe(cw_members *members, const cw_group *group) {
    size_t count = 0;
    members->key.count = 0;
    bool has_barrier = false;
    for (size_t i = 0; i < group->members.count; i++)
        has_barrier |= group->code.members.items[i].barrier != CW_PTX_NO_BARRIER;
    for (size_t i = 0; i < group->members.count; i++) {
        const cw_fused_node *member = group->members.items[i];
        const uint64_t words[] = {(uintptr_t)member->state.patterns,
                                  (uint64_t)member->state.grid[0] << 32 |
                                      member->touches.count << 8 | member->state.unidentified};
        CW_TRY(cw_vec_append(&members->key, words, CW_COUNT_OF(words)));
        if (has_barrier && member->state.patterns == &member->narrowed && member->values.count)
            CW_TRY(cw_vec_append(&members->key, member->values.items, 2 * member->values.count));
        count += member->touches.count;
    }
    /* The room after the key's end serves for sorting. */
    CW_TRY(
        cw_vec_reserve(&members->key, (WORDS_OF_TOUCH + sizeof(placed_touch) / CW_WORD) * count));
    uint64_t *words = members->key.items + members->key.count;
    placed_touch *touches = (void *)(words + WORDS_OF_TOUCH * count);
    for (size_t i = 0, at = 0; i < group->members.count; i++)
        for (size_t k = 0; k < group->members.items[i]->touches.count; k++, at++)
            touches[at] = (placed_touch){&group->members.items[i]->touches.items[k], at};
    describe_touches(touches, count, words);
    members->key.count += WORDS_OF_TOUCH * count;
    return CW_OK;
}

static cw_status prove(cw_members *members, const cw_program *program, cw_group *group) {
    CW_TRY(describe(members, group));
    if (members->key.count == group->proved_for.count &&
        memcmp(members->key.items, group->proved_for.items, members->key.count * CW_WORD) == 0)
        return CW_OK;
    /* The proof uses the key for other things. Its copy counts only once the proof is complete. */
    const size_t count = members->key.count;
    group->proved_for.count = 0;
    CW_TRY(cw_vec_reserve(&group->proved_for, count));
    memcpy(group->proved_for.items, members->key.items, count * CW_WORD);
    CW_TRY(cw_prove_group(members, program, group, &group->proved));
    group->proved_for.count = count;
    return CW_OK;
}

/* ---- The other assumptions ---- */

/* The variable has its new value only some time after the kernel starts. */
static cw_obstacle check_passed_constants(const cw_program *program, const cw_group *group,
                                          const cw_fused_node *member) {
    for (size_t k = 0; k < member->touches.count; k++) {
        const cw_touch *touch = &member->touches.items[k];
        const bool is_by_name = touch->is_read_only && !touch->given;
        for (size_t i = 0; touch->is_constant && !is_by_name && i < group->constants.count; i++) {
            const cw_graph_node *writer = cw_program_node(program, group->constants.items[i]);
            for (size_t copy = 0; copy < writer->as.constant.symbol->count; copy++)
                if (cw_ranges_overlap(touch->range, cw_constant_node_range(writer, copy)))
                    return (cw_obstacle){
                        CW_OBSTACLE_READ_ONLY, {writer->id, member->node->id}, touch->given, NULL};
        }
    }
    return (cw_obstacle){0};
}

static cw_obstacle check_members(const cw_program *program, const cw_group *group) {
    for (size_t i = 0; i < group->members.count; i++) {
        const cw_fused_node *member = group->members.items[i];
        if (member->state.misfits && !member->code->function)
            return (cw_obstacle){.kind = CW_OBSTACLE_CODE,
                                 .nodes = {member->node->id},
                                 .detail = "its memory is less aligned than when the exec was "
                                           "created, or is not on this device"};
        if (member->state.misfits)
            return (cw_obstacle){.kind = CW_OBSTACLE_SHAPE, .nodes = {member->node->id}};
        if ((group->code.waits && member->state.may_write_constants) ||
            (group->constants.count && member->state.unidentified))
            return (cw_obstacle){.kind = CW_OBSTACLE_UNIDENTIFIED, .nodes = {member->node->id}};
        const cw_obstacle obstacle = check_passed_constants(program, group, member);
        if (obstacle.kind)
            return obstacle;
    }
    return (cw_obstacle){0};
}

static cw_obstacle_kind check_grid(const cw_program *program, const cw_group *group) {
    const cw_launch_sizes sizes = cw_group_sizes(group);
    if (cw_ptx_volume(sizes.grid) > (UINT64_C(1) << 31) / cw_ptx_volume(sizes.block) ||
        sizes.grid[0] > INT32_MAX)
        return CW_OBSTACLE_SHAPE;
    if (!group->code.loops)
        return CW_NO_OBSTACLE;
    if (sizes.grid[0] > group->max_blocks)
        return CW_OBSTACLE_LOOP_SIZE;
    return group->code.tests_in_own_stage || cw_loop_can_test_early(program, group)
               ? CW_NO_OBSTACLE
               : CW_OBSTACLE_OTHER_THREAD;
}

static bool has_unset(const cw_program *program, const cw_group *group) {
    const cw_graph_node *own = cw_program_node(program, group->node);
    bool found = cw_node_is_enabled(program, own) && !cw_node_can_run(program, own);
    for (size_t i = 0; i < group->members.count; i++)
        found |= group->members.items[i]->state.has_unset;
    for (size_t i = 0; i < group->constants.count; i++)
        found |= !cw_node_can_run(program, cw_program_node(program, group->constants.items[i]));
    return found;
}

static cw_status update_group(cw_fusion *fusion, const cw_program *program, cw_group *group) {
    for (size_t i = 0; i < group->members.count; i++)
        if (group->members.items[i]->is_stale)
            CW_TRY(cw_member_update(&fusion->members, program, group->members.items[i],
                                    &group->needs_proof));
    const bool had_unset = group->has_unset;
    group->has_unset = !program->inputs_are_set && has_unset(program, group);
    group->needs_proof |= group->code.loops || had_unset || group->has_unset;
    group->version++;
    if (!group->needs_proof)
        return CW_OK;

    cw_group_place(group);
    cw_obstacle obstacle = check_members(program, group);
    if (group->failure)
        obstacle = (cw_obstacle){.kind = CW_OBSTACLE_COMPILER, .detail = group->failure};
    if (!obstacle.kind)
        obstacle.kind = check_grid(program, group);
    if (!obstacle.kind && !group->has_unset) {
        CW_TRY(prove(&fusion->members, program, group));
        obstacle = group->proved;
    }
    group->obstacle = obstacle;
    group->needs_proof = false;
    return CW_OK;
}

/* ---- Which groups to test ---- */

static bool is_relied_on(const cw_members *members, cw_node id) {
    for (size_t i = 0; members->relies_on_constants && i < members->constants.count; i++) {
        const cw_known_constant *constant = &members->constants.items[i];
        if (constant->is_relied_on && constant->writer->id == id)
            return true;
    }
    return false;
}

static void mark_all(const cw_fusion *fusion, bool forgets_proofs) {
    for (size_t i = 0; i < fusion->groups.count; i++) {
        cw_group *group = fusion->groups.items[i];
        group->is_stale = true;
        group->needs_proof |= forgets_proofs;
        group->proved_for.count = forgets_proofs ? 0 : group->proved_for.count;
        for (size_t k = 0; k < group->members.count; k++)
            group->members.items[k]->is_stale = true;
    }
}

cw_status cw_fusion_update(cw_fusion *fusion, const cw_program *program, const cw_node *stale,
                           size_t count, bool memory_changed) {
    cw_members *members = &fusion->members;
    if (!fusion->groups.count)
        return CW_OK;
    if (memory_changed)
        CW_TRY(cw_check_scratch(fusion, program));
    bool affects_all = false;
    if (members->relies_on_constants && (memory_changed || fusion->is_new)) {
        const bool were_known = members->constants_are_known;
        CW_TRY(cw_members_check_constants(members, program));
        affects_all = were_known != members->constants_are_known;
    }
    for (size_t i = 0; i < count; i++) {
        affects_all |= is_relied_on(members, stale[i]);
        if (fusion->user_of[stale[i]])
            fusion->user_of[stale[i]]->is_stale = true;
        if (members->by_node[stale[i]])
            members->by_node[stale[i]]->is_stale = true;
    }
    const bool has_too_many = members->patterns.count > KEPT_PATTERNS + 2 * members->node_count;
    if (has_too_many)
        cw_members_forget_patterns(members);
    if (affects_all || has_too_many || fusion->is_new)
        mark_all(fusion, has_too_many || fusion->is_new);
    fusion->is_new = false;

    for (size_t i = 0; i < fusion->groups.count; i++) {
        cw_group *group = fusion->groups.items[i];
        if (group->is_stale)
            CW_TRY(update_group(fusion, program, group));
        group->is_stale = false;
    }
    return CW_OK;
}
