/* Arranging a group: which threads stand for which, where the barriers go, and what the code looks
 * like. */
#include "fuse/group.h"

/* The compiler's time grows faster than the code. The rest of the argument is for preloads,
 * constants and a loop. */
enum {
    MAX_PASTED_MEMBERS = 64,
    MAX_PASTED_INSTRUCTIONS = 2 * CW_PTX_MAX_PASTED_INSTRUCTIONS,
    MAX_MEMBER_BYTES = 2816,
    MAX_SHARED_BYTES = 48 << 10,

    /* Members in a loop forward nothing, so shorter branches are pasted whole. */
    LONG_BRANCH = 32,
    MAX_PERIOD = 8,
    MIN_ROUNDS = 3
};

/* ---- Threads ---- */

typedef enum layout { SAME_IDS, RENUMBERED, SAME_BLOCKS, LAYOUT_COUNT } layout;

static bool has_one_dimension(const cw_ptx_member *member) {
    return member->grid[1] == 1 && member->grid[2] == 1 && member->block[1] == 1 &&
           member->block[2] == 1;
}

/* Whether its writes follow its threads' coordinates more simply than their ranks. */
static bool suits_coordinates(const cw_fused_node *member) {
    cw_launch_sizes sizes;
    memcpy(sizes.grid, member->state.grid, sizeof sizes.grid);
    memcpy(sizes.block, member->pasted.block, sizeof sizes.block);
    const uint64_t box[3] = {member->state.box[0], member->state.box[1], member->state.box[2]};
    bool is_simpler = false;
    for (size_t i = 0; !has_one_dimension(&member->pasted) && i < member->touches.count; i++) {
        const cw_touch *touch = &member->touches.items[i];
        if (!(touch->access & CW_PTX_WRITE))
            continue;
        cw_indexed_access by_rank, by_coordinates;
        cw_index_by_rank(touch->pattern, 0, &sizes, sizes.grid, cw_ptx_volume(sizes.block),
                         &by_rank);
        if (touch->pattern->threads.rank < cw_ptx_volume(sizes.grid) * cw_ptx_volume(sizes.block) ||
            !cw_index_by_coordinates(touch->pattern, 0, &sizes, box, &by_coordinates))
            return false;
        is_simpler |= by_rank.digit_count > 1 || by_coordinates.is_full > by_rank.is_full;
    }
    return is_simpler && !member->state.unidentified;
}

/* Members that need their own blocks decide the size, if there are any. */
static uint32_t choose_threads(const cw_group *group, layout kind) {
    uint32_t most[2] = {0};
    for (size_t i = 0; i < group->members.count; i++) {
        const cw_ptx_member *member = &group->code.members.items[i];
        uint32_t *threads = &most[kind != RENUMBERED || member->source->needs_own_blocks];
        if (cw_ptx_volume(member->block) > *threads)
            *threads = (uint32_t)cw_ptx_volume(member->block);
    }
    return most[1] ? most[1] : most[0];
}

static cw_ptx_mapping choose_mapping(const cw_fused_node *member, layout kind, uint32_t threads) {
    if (kind == SAME_IDS)
        return CW_PTX_SAME_IDS;
    if (kind == SAME_BLOCKS || member->code->source.needs_own_blocks)
        return CW_PTX_SAME_BLOCK;
    if (suits_coordinates(member))
        return CW_PTX_BY_COORDINATES;
    return cw_ptx_volume(member->pasted.block) == threads ? CW_PTX_SAME_BLOCK : CW_PTX_SAME_RANK;
}

/* False if the members cannot have that layout. `*settled` becomes 0 if any of those changes. */
static bool lay_out(cw_group *group, layout kind, size_t *settled) {
    cw_ptx_branch *branch = group->code.branches.items;
    cw_ptx_branch fresh = {.count = (uint32_t)group->members.count,
                           .block = {choose_threads(group, kind), 1, 1}};
    if (kind == SAME_IDS)
        memcpy(fresh.block, group->code.members.items->block, sizeof fresh.block);
    bool is_same = memcmp(fresh.block, branch->block, sizeof fresh.block) == 0;
    bool is_possible = true;
    bool varies[3] = {false};
    uint64_t most_blocks = 1;
    *branch = fresh;
    for (size_t i = 0; i < group->members.count; i++) {
        cw_ptx_member *member = &group->code.members.items[i];
        const cw_ptx_mapping mapping =
            choose_mapping(group->members.items[i], kind, fresh.block[0]);
        is_same &= i >= *settled || mapping == member->mapping;
        member->mapping = mapping;
        is_possible &=
            kind == SAME_IDS
                ? memcmp(member->block, fresh.block, sizeof fresh.block) == 0
                : !member->source->has_barriers || cw_ptx_volume(member->block) == fresh.block[0];
        for (size_t axis = 0; axis < 3; axis++)
            varies[kind == SAME_IDS ? axis : 0] |=
                !member->grid[axis] || (mapping == CW_PTX_BY_COORDINATES && !member->box[axis]);
        const uint64_t blocks = cw_group_member_blocks(group, branch, i);
        most_blocks = blocks > most_blocks ? blocks : most_blocks;
    }
    cw_group_place(group);
    for (size_t axis = 0; axis < 3; axis++)
        branch->grid[axis] = varies[axis] ? 0 : group->grid[axis];
    *settled = is_same ? *settled : 0;
    return is_possible && cw_ptx_volume(group->grid) <= 2 * most_blocks;
}

/* ---- Barriers ---- */

/* Barriers keep such a member's shared memory and its converged warps apart from the others'. */
static bool works_as_block(const cw_ptx_member *member) {
    return member->source->has_barriers || member->source->uses_shared;
}

static cw_status place_barriers(cw_members *members, const cw_program *program, cw_group *group,
                                size_t settled, cw_obstacle *out) {
    for (size_t i = settled; i < group->members.count; i++) {
        cw_ptx_member *member = &group->code.members.items[i];
        const bool is_separate = i && (works_as_block(member) || works_as_block(member - 1) ||
                                       member->source->has_warp_operations);
        cw_obstacle why = {0};
        CW_TRY(cw_find_barrier(members, program, group, i,
                               is_separate ? CW_PTX_BLOCK_BARRIER : CW_PTX_NO_BARRIER,
                               &member->barrier, &why));
        if (member->barrier == CW_PTX_GRID_BARRIER && !group->code.loops) {
            *out = why;
            return CW_OK;
        }
    }
    return CW_OK;
}

static bool have_same_options(const cw_group *group) {
    const cw_ptx_options *first = NULL;
    for (size_t i = 0; i < group->members.count; i++) {
        const cw_ptx_options *options = group->members.items[i]->code->options;
        first = first ? first : options;
        if (options && !cw_ptx_options_equal(first, options))
            return false;
    }
    return true;
}

cw_status cw_arrange_branch(cw_members *members, const cw_program *program, cw_group *group,
                            size_t settled, cw_obstacle *out) {
    *out = (cw_obstacle){.kind = CW_OBSTACLE_SHAPE};
    for (layout kind = group->code.loops ? SAME_BLOCKS : SAME_IDS; kind < LAYOUT_COUNT; kind++) {
        cw_obstacle why = {0};
        if (!lay_out(group, kind, &settled))
            continue;
        CW_TRY(place_barriers(members, program, group, settled, &why));
        if (!why.kind) {
            *out = cw_check_read_only(group);
            return CW_OK;
        }
        *out = out->kind == CW_OBSTACLE_SHAPE ? why : *out;
        settled = 0;
    }
    return CW_OK;
}

/* ---- The code ---- */

/* A pointer stays an argument, so that the kernel can be used again with other memory. */
static void choose_literals(const cw_fused_node *member) {
    const cw_ptx_summary *summary = member->code->summary;
    const cw_ptx_source *source = &member->code->source;
    const void **literals = member->pasted.literals;
    for (uint32_t i = 0; i < source->body.param_count; i++) {
        const cw_operand *given = member->code->function ? &member->node->operands[i] : NULL;
        const bool is_fixed = given && source->can_fold[i] &&
                              (cw_kind_is_scalar(given->kind) || given->kind == CW_VALUE_BYTES);
        literals[i] = is_fixed ? cw_operand_bytes(given) : NULL;
    }
    for (size_t i = 0; i < summary->bases.count; i++)
        if (summary->bases.items[i].location.space == CW_PTX_PARAM &&
            summary->bases.items[i].access)
            literals[summary->bases.items[i].location.index] = NULL;
}

static bool are_alike(const cw_ptx_member *a, const cw_ptx_member *b, size_t count) {
    for (; count--; a++, b++)
        if (a->source != b->source || a->mapping != b->mapping || a->barrier != b->barrier ||
            memcmp(a->grid, b->grid, sizeof a->grid) != 0 ||
            memcmp(a->block, b->block, sizeof a->block) != 0 ||
            (a->mapping == CW_PTX_BY_COORDINATES && memcmp(a->box, b->box, sizeof a->box) != 0))
            return false;
    return true;
}

/* Members that share code can fold only the arguments that they agree on. */
static void share_code(cw_ptx_member *members, size_t period, size_t rounds) {
    for (size_t i = period; i < period * rounds; i++) {
        cw_ptx_member *first = &members[i % period];
        const cw_ptx_body *body = &first->source->body;
        first->keeps_read_only_loads &= members[i].keeps_read_only_loads;
        if (first->decided_count != members[i].decided_count ||
            (first->decided_count && memcmp(first->decided, members[i].decided,
                                            first->decided_count * sizeof *first->decided) != 0))
            first->decided_count = 0;
        for (size_t k = 0; k < body->param_count; k++)
            if (first->literals[k] &&
                (!members[i].literals[k] || memcmp(first->literals[k], members[i].literals[k],
                                                   body->variables.items[k].size) != 0))
                first->literals[k] = NULL;
    }
    for (size_t i = period; i < period * rounds; i++) {
        const cw_ptx_member *first = &members[i % period];
        for (size_t k = 0; k < first->source->body.param_count; k++)
            members[i].literals[k] = first->literals[k];
    }
}

static void find_rounds(cw_ptx_member *members, size_t count) {
    for (size_t at = 0; at < count;) {
        cw_ptx_member *first = &members[at];
        for (uint32_t period = 1; period <= MAX_PERIOD && at + period <= count &&
                                  !first[period - 1].source->has_atomic_in_loop;
             period++) {
            uint32_t rounds = 1;
            while (at + (size_t)(rounds + 1) * period <= count &&
                   are_alike(first, first + (size_t)rounds * period, period))
                rounds++;
            if (rounds >= MIN_ROUNDS && rounds * period > first->rounds * first->period) {
                first->rounds = rounds;
                first->period = period;
            }
        }
        if (first->rounds)
            share_code(first, first->period, first->rounds);
        at += first->rounds ? first->rounds * first->period : 1;
    }
}

static bool are_twins(const cw_ptx_fusion *code, const cw_ptx_branch *a, const cw_ptx_branch *b) {
    return a->count == b->count && a->count <= LONG_BRANCH &&
           memcmp(a->grid, b->grid, sizeof a->grid) == 0 &&
           memcmp(a->block, b->block, sizeof a->block) == 0 &&
           are_alike(&code->members.items[a->first], &code->members.items[b->first], a->count);
}

/* What the code of a fused kernel adds up to. */
typedef struct totals {
    uint64_t members;
    uint64_t instructions;
    uint64_t shared_bytes;
} totals;

static void add_pasted(const cw_ptx_member *members, size_t count, totals *sum) {
    for (size_t at = 0; at < count;) {
        const cw_ptx_member *first = &members[at];
        for (size_t i = 0; i < (first->rounds ? first->period : 1); i++) {
            sum->members++;
            sum->instructions += first[i].source->instruction_count;
            sum->shared_bytes += first[i].source->static_shared_bytes;
        }
        at += first->rounds ? first->rounds * first->period : 1;
    }
}

cw_obstacle cw_arrange_code(cw_group *group) {
    cw_ptx_fusion *code = &group->code;
    for (size_t i = 0; i < group->members.count; i++) {
        code->members.items[i].rounds = code->members.items[i].period = 0;
        code->members.items[i].decided_count = group->members.items[i]->pasted.decided_count;
        choose_literals(group->members.items[i]);
    }
    totals sum = {.shared_bytes = group->shared_bytes};
    for (size_t i = 0; i < code->branches.count; i += 1 + code->branches.items[i].twins) {
        cw_ptx_branch *branch = &code->branches.items[i];
        cw_ptx_member *members = &code->members.items[branch->first];
        branch->twins = 0;
        while (i + branch->twins + 1 < code->branches.count &&
               are_twins(code, branch, branch + branch->twins + 1))
            branch->twins++;
        share_code(members, branch->count, branch->twins + 1);
        if (branch->count > LONG_BRANCH && !code->loops)
            find_rounds(members, branch->count);
        add_pasted(members, branch->count, &sum);
    }
    uint64_t bytes = 0;
    for (size_t i = 0; i < code->members.count; i++)
        bytes += cw_ptx_member_argument_bytes(&code->members.items[i]);
    if (sum.members > MAX_PASTED_MEMBERS || sum.instructions > MAX_PASTED_INSTRUCTIONS ||
        sum.shared_bytes > MAX_SHARED_BYTES || bytes > MAX_MEMBER_BYTES)
        return (cw_obstacle){.kind = CW_OBSTACLE_SIZE};
    return (cw_obstacle){.kind = have_same_options(group) ? CW_NO_OBSTACLE : CW_OBSTACLE_OPTIONS};
}
