/* Small independent groups, as the branches of one kernel. They must have the same sources and the
 * same followers, so that no step comes to wait for more than it did. */
#include "fuse/group.h"

/* All blocks get the registers of the largest branch, so long ones should still fit the device. */
enum { MAX_LONG_THREADS = 1 << 17, MAX_THREADS = 1 << 21, MAX_BRANCHES = 128 };

typedef struct candidate {
    cw_group *group;
    const uint64_t *key; /* its body, and the steps around it */
    size_t key_count;
    size_t code; /* the index of its first member's code */
} candidate;

typedef CW_VEC(candidate) candidates;
typedef CW_VEC(uint64_t) words;

static uint64_t most_threads(const cw_group *group) {
    for (size_t i = 0; i < group->members.count; i++)
        if (group->members.items[i]->duration != CW_IS_BRIEF)
            return MAX_LONG_THREADS;
    return MAX_THREADS;
}

static bool is_candidate(const cw_group *group) {
    if (!group->members.count || group->code.loops)
        return false;
    for (size_t i = 0; i < group->members.count; i++) {
        const cw_fused_node *member = group->members.items[i];
        if (member->state.unidentified ||
            (member->code->function && cw_kernel_node_has_uses(member->node)))
            return false;
    }
    const cw_ptx_branch *branch = group->code.branches.items;
    const uint64_t threads = cw_ptx_volume(branch->grid) * cw_ptx_volume(branch->block);
    return threads && threads <= most_threads(group) / 4;
}

static uint64_t body_of(const cw_program *program, const cw_graph_node *node) {
    while (node->in_body && !cw_program_parent(program, node)->type->conditional)
        node = cw_program_parent(program, node);
    return node->in_body ? (uint64_t)node->parent << 32 | node->body : 0;
}

static cw_status add_neighbours(const cw_selection *s, const cw_group *group, bool of_sources,
                                words *key) {
    const size_t *ends = of_sources ? s->plan->ends : s->follower_ends;
    const cw_node *neighbours = of_sources ? s->plan->sources.items : s->followers;
    const size_t first = key->count;
    for (size_t i = 0; i < group->members.count; i++) {
        const cw_node id = group->members.items[i]->node->id;
        for (size_t k = ends[id - 1]; k < ends[id]; k++) {
            const cw_node other = neighbours[k];
            const cw_group *its = other <= s->plan->node_count ? s->fusion->group_of[other] : NULL;
            if (its != group && !cw_selection_is_hoisted(s, other))
                CW_TRY(cw_vec_push(key, its ? its->node : other));
        }
    }
    key->count = first + cw_sort_unique(key->items + first, key->count - first);
    return cw_vec_push(key, 0);
}

static cw_status add_candidate(cw_selection *s, cw_group *group, words *key, candidates *out) {
    const cw_fused_node *first = group->members.items[0];
    key->count = 0;
    CW_TRY(cw_vec_push(key, body_of(s->program, first->node)));
    CW_TRY(add_neighbours(s, group, true, key));
    CW_TRY(add_neighbours(s, group, false, key));
    candidate added = {group, cw_arena_copy(&s->arena, key->items, key->count * sizeof *key->items),
                       key->count, 0};
    while (s->fusion->members.codes.items[added.code] != first->code)
        added.code++;
    return added.key ? cw_vec_push(out, added) : CW_E_NO_MEMORY;
}

static int compare_keys(const candidate *a, const candidate *b) {
    return a->key_count != b->key_count ? cw_compare(a->key_count, b->key_count)
                                        : memcmp(a->key, b->key, a->key_count * sizeof *a->key);
}

/* Branches of the same code come together, so that they can be twins. */
static int compare_candidates(const void *first, const void *second) {
    const candidate *a = first, *b = second;
    const int order = compare_keys(a, b);
    return order                ? order
           : a->code != b->code ? cw_compare(a->code, b->code)
                                : cw_compare(a->group->node, b->group->node);
}

static cw_status add_branch(cw_group *trial, const cw_group *group) {
    cw_ptx_branch branch = *group->code.branches.items;
    branch.first = (uint32_t)trial->members.count;
    CW_TRY(cw_vec_push(&trial->code.branches, branch));
    for (size_t i = 0; i < group->members.count; i++)
        CW_TRY(cw_group_add_member(trial, group->members.items[i], &group->code.members.items[i]));
    return CW_OK;
}

static cw_status make_trial(cw_selection *s, const candidate *first, size_t count, bool *fits) {
    cw_group *trial = &s->trial;
    cw_group_clear(trial);
    for (size_t i = 0; i < count; i++)
        CW_TRY(add_branch(trial, first[i].group));
    const cw_launch_sizes sizes = cw_group_sizes(trial);
    *fits = (uint64_t)sizes.grid[0] * sizes.block[0] <= most_threads(trial) &&
            !cw_arrange_code(trial).kind && !cw_check_independence(trial).kind &&
            !cw_check_read_only(trial).kind;
    return CW_OK;
}

/* Merges as many of the candidates as fit, and says how many it has dealt with. */
static cw_status merge(cw_selection *s, const candidate *first, size_t count, size_t *out) {
    *out = 1;
    bool fits = false;
    for (size_t too_many = count + 1, tried = count; *out + 1 < too_many;
         tried = (*out + too_many) / 2) {
        CW_TRY(make_trial(s, first, tried, &fits));
        *(fits ? out : &too_many) = tried;
    }
    if (*out == 1)
        return CW_OK;
    if (!fits)
        CW_TRY(make_trial(s, first, *out, &fits));
    return cw_selection_accept(s);
}

static cw_status merge_all(cw_selection *s, candidates *all, words *key) {
    for (size_t i = 0; i < s->fusion->groups.count; i++)
        if (is_candidate(s->fusion->groups.items[i]))
            CW_TRY(add_candidate(s, s->fusion->groups.items[i], key, all));
    if (all->count)
        qsort(all->items, all->count, sizeof *all->items, compare_candidates);
    for (size_t at = 0, merged; at < all->count; at += merged) {
        size_t count = 1;
        while (count < MAX_BRANCHES && at + count < all->count &&
               compare_keys(&all->items[at], &all->items[at + count]) == 0)
            count++;
        CW_TRY(merge(s, &all->items[at], count, &merged));
    }
    return CW_OK;
}

cw_status cw_select_side_by_side(cw_selection *s) {
    candidates all = {0};
    words key = {0};
    const cw_status status = merge_all(s, &all, &key);
    cw_vec_free(&key);
    cw_vec_free(&all);
    return status;
}
