/* Forwarding. Where several members load and store the same address in each thread, and nothing
 * else writes there, the thread keeps a copy of those bytes in registers. */
#include "fuse/group.h"

enum { MAX_PRELOADED_WORDS = 32 };

typedef cw_ptx_forwarded forwarded;

static bool is_store(const forwarded *use) {
    return use->how >= CW_PTX_STORE_TO_BOTH;
}

static const forwarded *first_use(const cw_group *group, size_t copy) {
    const forwarded *use = group->code.forwarded.items;
    while (use->copy != copy)
        use++;
    return use;
}

/* ---- The assumptions ---- */

/* `own` is the touch of `use`. Memory lags behind the copy if a store to it was dropped. */
static bool keeps_copy_right(const cw_group *group, const forwarded *use, const cw_touch *own,
                             const cw_touch *other) {
    const forwarded *other_use = other->use ? &group->code.forwarded.items[other->use - 1] : NULL;
    const bool writes = other->access & CW_PTX_WRITE;
    if (other_use && other_use->copy == use->copy)
        return (other->use > own->use || cw_touches_are(CW_IS_SAME_ADDRESS, group, own, other)) &&
               (!writes || cw_touches_are(CW_STAYS_IN_THREAD, group, own, other));
    return !(writes || use->how == CW_PTX_STORE_TO_COPY) ||
           cw_touches_are(CW_IS_DISJOINT, group, own, other);
}

bool cw_use_holds(const cw_group *group, size_t index) {
    const forwarded *uses = group->code.forwarded.items, *use = &uses[index];
    const cw_touch *own = cw_group_find_touch(group, use);
    if (!own)
        return true;
    const cw_ptx_branch *branch = cw_group_branch_of(group, use->member);
    for (size_t i = branch->first; i < branch->first + branch->count; i++) {
        const cw_touches *touches = &group->members.items[i]->touches;
        for (size_t k = 0; k < touches->count; k++)
            if (!keeps_copy_right(group, use, own, &touches->items[k]))
                return false;
    }
    const cw_local *scratch = group->reliances.items[index].scratch;
    if (scratch)
        return own->given && cw_kind_is_local(own->given->kind) && own->given->as.local == scratch;
    const uint32_t covered_by = group->reliances.items[index].covered_by;
    if (covered_by == index + 1)
        return cw_touch_is_linear(own, &(cw_ptx_preload_args){0});
    const cw_touch *cover = covered_by ? cw_group_find_touch(group, &uses[covered_by - 1]) : NULL;
    return !covered_by || (cover && cw_touches_are(CW_COVERS, group, cover, own));
}

static bool has_unidentified(const cw_group *group) {
    for (size_t i = 0; i < group->members.count; i++)
        if (group->members.items[i]->state.unidentified)
            return true;
    return false;
}

/* A loop keeps only constants, which cw_check_read_only covers. */
bool cw_forwarding_holds(const cw_group *group) {
    if (group->code.loops || !group->code.forwarded.count)
        return true;
    for (size_t i = 0; i < group->code.forwarded.count; i++)
        if (!cw_use_holds(group, i))
            return false;
    return !has_unidentified(group);
}

cw_ptx_preload_args cw_group_preload(const cw_group *group, size_t copy) {
    const forwarded *use = first_use(group, copy);
    const cw_touch *touch = cw_group_find_touch(group, use);
    cw_ptx_preload_args args = {0};
    if (touch)
        (void)cw_touch_is_linear(touch, &args);
    return args;
}

/* ---- Choosing the copies ---- */

static cw_status add_use(cw_group *group, forwarded use, cw_ptx_lanes lanes) {
    if (use.copy == group->code.copies.count)
        CW_TRY(cw_vec_push(
            &group->code.copies,
            (cw_ptx_copy){.lanes = lanes.count, .size = lanes.size, .member = use.member}));
    CW_TRY(cw_vec_push(&group->reliances, (cw_reliance){0}));
    return cw_vec_push(&group->code.forwarded, use);
}

/* Puts an access with those of the same address, or else with none. */
static cw_status add_statement(cw_group *group, const cw_ptx_branch *branch, forwarded use) {
    const cw_ptx_statement *statement =
        &group->members.items[use.member]->code->source.body.statements.items[use.statement];
    const cw_ptx_lanes lanes = cw_ptx_lanes_of(statement);
    if (!lanes.first || cw_ptx_space_at(statement, 0) != CW_PTX_GLOBAL)
        return CW_OK;
    const cw_touch *touch = cw_group_find_touch(group, &use);
    if (!touch || touch->pattern->step_count || touch->pattern->has_other_bases)
        return CW_OK;
    use.how = statement->opcode == CW_PTX_OP_ST ? CW_PTX_STORE_TO_BOTH : CW_PTX_LOAD_UNLESS_COPIED;
    for (use.copy = 0; use.copy < group->code.copies.count; use.copy++) {
        const cw_ptx_copy *copy = &group->code.copies.items[use.copy];
        if (copy->member >= branch->first && copy->size == lanes.size &&
            cw_touches_are(CW_IS_SAME_ADDRESS, group,
                           cw_group_find_touch(group, first_use(group, use.copy)), touch))
            break;
    }
    return add_use(group, use, lanes);
}

static cw_status add_branch(cw_group *group, const cw_ptx_branch *branch) {
    enum { MAX_USES = 512 };
    for (uint32_t i = branch->first; branch->count > 1 && i < branch->first + branch->count;) {
        const cw_ptx_member *member = &group->code.members.items[i];
        for (uint32_t k = 0; !member->rounds && k < member->source->body.statements.count &&
                             group->code.forwarded.count < MAX_USES;
             k++)
            CW_TRY(add_statement(group, branch, (forwarded){.member = i, .statement = k}));
        i += member->rounds ? member->rounds * member->period : 1;
    }
    return CW_OK;
}

/* A member's first load cannot start before the members ahead of it have ended, unless it is moved.
 */
static void try_to_preload(cw_group *group, size_t index, uint32_t *words) {
    cw_ptx_copy *copy = &group->code.copies.items[index];
    const forwarded *use = first_use(group, index);
    const cw_ptx_branch *branch = cw_group_branch_of(group, use->member);
    const cw_touch *touch = cw_group_find_touch(group, use);
    const cw_ptx_base *base =
        &group->members.items[use->member]->code->summary->bases.items[touch->pattern->base];
    const uint32_t needed = copy->lanes * (copy->size > sizeof(uint32_t) ? 2 : 1);
    if (is_store(use) || (use->member == branch->first && !group->code.prefetch_distance) ||
        base->location.space != CW_PTX_PARAM || base->location.offset % CW_WORD ||
        *words + needed > MAX_PRELOADED_WORDS ||
        !cw_touch_is_linear(touch, &(cw_ptx_preload_args){0}))
        return;
    *words += needed;
    copy->preload = CW_PTX_THROUGH_PARAMETER;
    copy->index = base->location.index;
    copy->offset = base->location.offset;
    const cw_fused_node *member = group->members.items[use->member];
    if (member->fixed_values && !member->node->has_enable && cw_ptx_volume(branch->grid))
        (void)cw_touch_is_linear(touch, &copy->fixed);
}

static bool is_worth_keeping(cw_group *group, size_t copy, uint32_t *preloaded_words) {
    bool is_shared = false;
    for (size_t i = 0; i < group->code.forwarded.count; i++) {
        const forwarded *use = &group->code.forwarded.items[i];
        if (use->copy == copy && !cw_use_holds(group, i))
            return false;
        is_shared |= use->copy == copy && use->member != group->code.copies.items[copy].member;
    }
    try_to_preload(group, copy, preloaded_words);
    return is_shared || group->code.copies.items[copy].preload;
}

static void remove_copy(cw_ptx_fusion *code, size_t copy) {
    size_t kept = 0;
    for (size_t i = 0; i < code->forwarded.count; i++) {
        forwarded use = code->forwarded.items[i];
        if (use.copy == copy)
            continue;
        use.copy -= use.copy > copy;
        code->forwarded.items[kept++] = use;
    }
    code->forwarded.count = kept;
    code->copies.count--;
    memmove(&code->copies.items[copy], &code->copies.items[copy + 1],
            (code->copies.count - copy) * sizeof *code->copies.items);
}

/* A load that an earlier access covers need not ask whether the copy has been filled, and a store
 * that a later one covers can be dropped. Members that may be switched off cover nothing. */
static void try_to_cover(cw_group *group, uint32_t index) {
    forwarded *uses = group->code.forwarded.items, *use = &uses[index];
    const forwarded original = *use;
    uint32_t *covered_by = &group->reliances.items[index].covered_by;
    if (group->code.copies.items[use->copy].preload && use == first_use(group, use->copy))
        *covered_by = index + 1;
    for (uint32_t i = 0; !*covered_by && i < group->code.forwarded.count; i++) {
        const forwarded *other = &uses[i];
        if (other->copy == use->copy && !group->members.items[other->member]->node->has_enable &&
            (is_store(use) ? is_store(other) && other->member > use->member
                           : other->member < use->member) &&
            cw_touches_are(CW_COVERS, group, cw_group_find_touch(group, other),
                           cw_group_find_touch(group, use)))
            *covered_by = i + 1;
    }
    if (!*covered_by)
        return;
    use->how = is_store(use) ? CW_PTX_STORE_TO_COPY : CW_PTX_LOAD_FROM_COPY;
    if (!cw_use_holds(group, index)) {
        *use = original;
        *covered_by = 0;
    }
}

/* Every grid barrier empties the L1 cache, so a loop loads its constants once. */
static cw_status keep_constants(cw_group *group, uint32_t index, uint32_t *words) {
    const cw_ptx_member *member = &group->code.members.items[index];
    const cw_fusible_code *code = group->members.items[index]->code;
    for (uint32_t i = 0; i < member->source->body.statements.count; i++) {
        const cw_ptx_statement *statement = &member->source->body.statements.items[i];
        const cw_ptx_lanes lanes = cw_ptx_lanes_of(statement);
        const size_t variable = lanes.first ? cw_ptx_source_variable(member->source, lanes.address)
                                            : member->source->variables.count;
        if (variable == member->source->variables.count || member->constants[variable] ||
            !member->source->variables.items[variable].is_only_loaded)
            continue;
        const cw_ptx_copy wanted = {.lanes = lanes.count,
                                    .size = lanes.size,
                                    .preload = CW_PTX_FROM_CONSTANT,
                                    .member = index,
                                    .index = (uint32_t)variable,
                                    .offset = (uint32_t)lanes.address->value};
        forwarded use = {index, i, 0, CW_PTX_LOAD_FROM_COPY};
        for (; use.copy < group->code.copies.count; use.copy++) {
            const cw_ptx_copy *copy = &group->code.copies.items[use.copy];
            if (copy->lanes == wanted.lanes && copy->size == wanted.size &&
                copy->offset == wanted.offset &&
                group->members.items[copy->member]->code->variables[copy->index] ==
                    code->variables[variable])
                break;
        }
        const bool is_new = use.copy == group->code.copies.count;
        *words += is_new ? (lanes.count * lanes.size + 3) / 4 : 0;
        if (*words > MAX_PRELOADED_WORDS / 2)
            return CW_OK;
        CW_TRY(add_use(group, use, lanes));
        if (is_new)
            group->code.copies.items[use.copy] = wanted;
    }
    return CW_OK;
}

/* Threads that each load only a few bytes cannot keep the device's memory busy, since too few of
 * them are resident. So in a large grid each also fetches into L2 for a thread of the next wave. */
static uint32_t prefetch_distance(const cw_program *program, const cw_group *group) {
    enum { RESIDENT_THREADS = 2048, MIN_WAVES = 16, FEW_BYTES = 16 };
    const uint32_t wave = RESIDENT_THREADS * cw_multiprocessor_count(program);
    const cw_launch_sizes sizes = cw_group_sizes(group);
    uint64_t bytes = 0;
    for (size_t i = 0; i < group->code.copies.count; i++)
        if (!is_store(first_use(group, i)))
            bytes += (uint64_t)cw_ptx_magnitude(cw_group_preload(group, i).stride);
    const uint64_t waves = cw_ptx_volume(sizes.grid) * cw_ptx_volume(sizes.block) / wave;
    return waves >= MIN_WAVES && bytes <= FEW_BYTES ? wave : 0;
}

cw_status cw_choose_forwarding(const cw_program *program, cw_group *group) {
    uint32_t words = 0;
    for (uint32_t i = 0; group->code.loops && i < group->members.count; i++)
        CW_TRY(keep_constants(group, i, &words));
    if (group->code.loops || has_unidentified(group))
        return CW_OK;
    for (size_t i = 0; i < group->code.branches.count; i += 1 + group->code.branches.items[i].twins)
        if (!group->code.branches.items[i].twins)
            CW_TRY(add_branch(group, &group->code.branches.items[i]));
    cw_group_place(group);
    group->code.prefetch_distance = prefetch_distance(program, group);
    for (size_t copy = 0; copy < group->code.copies.count;) {
        if (is_worth_keeping(group, copy, &words)) {
            copy++;
        } else {
            remove_copy(&group->code, copy);
            cw_group_place(group);
        }
    }
    group->reliances.count = group->code.forwarded.count;
    for (uint32_t i = 0; i < group->code.forwarded.count; i++)
        try_to_cover(group, i);
    return CW_OK;
}
