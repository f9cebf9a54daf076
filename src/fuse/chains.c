/* Growing chains. Each node in turn is merged with the groups that it follows, for as long as the
 * result can be proved right and should not be slower. */
#include "fuse/group.h"

enum { MAX_MEMBERS = 512, MAX_SEARCH = 1 << 14 };

static cw_group *group_at(const cw_selection *s, cw_node id) {
    return id <= s->plan->node_count ? s->fusion->group_of[id] : NULL;
}

/* The nodes that stand for a group in the plan. */
static size_t node_count_of(const cw_group *group) {
    return group->code.loops ? 1 : group->members.count;
}

static cw_node node_of(const cw_group *group, size_t index) {
    return group->code.loops ? group->node : group->members.items[index]->node->id;
}

/* ---- Whether two groups can be one step ---- */

/* No path from either group leads below the result, since no group has nodes on both sides of it.
 * It is 0 if the outside world could order a node in between, which a host or event node allows. */
static cw_node find_horizon(const cw_selection *s, const cw_group *a, const cw_group *b,
                            cw_node latest) {
    const cw_node first = node_of(a, 0) < node_of(b, 0) ? node_of(a, 0) : node_of(b, 0);
    cw_node horizon = first;
    for (cw_node id = latest; id >= horizon; id--) {
        const cw_graph_node *node = cw_program_node(s->program, id);
        if (latest - id > MAX_SEARCH ||
            (id >= first && (cw_node_is_event(node) || cw_node_has_callback(node))))
            return 0;
        if (group_at(s, id) && node_of(group_at(s, id), 0) < horizon)
            horizon = node_of(group_at(s, id), 0);
    }
    return horizon;
}

/* A group goes on the stack once, as its `node`. */
static cw_status push_sources(cw_selection *s, cw_node id, cw_node horizon, const cw_group *a,
                              const cw_group *b, bool *reaches_them) {
    for (size_t i = 0; i < cw_plan_source_count(s->plan, id); i++) {
        const cw_node source = cw_plan_source(s->plan, id, i);
        const cw_group *group = group_at(s, source);
        const cw_node step = group ? group->node : source;
        if (group == a || group == b) {
            *reaches_them = true;
        } else if (source >= horizon && s->marks[step] != s->stamp) {
            s->marks[step] = s->stamp;
            CW_TRY(cw_vec_push(&s->pending, step));
        }
    }
    return CW_OK;
}

/* Whether some other step follows one of the groups and is followed by one. */
static cw_status find_step_between(cw_selection *s, const cw_group *a, const cw_group *b,
                                   cw_node latest, bool *out) {
    const cw_node horizon = find_horizon(s, a, b, latest);
    *out = !horizon;
    s->stamp++;
    s->pending.count = 0;
    bool is_direct;
    for (size_t i = 0; horizon && i < a->members.count + b->members.count; i++)
        CW_TRY(push_sources(s,
                            i < a->members.count ? node_of(a, i) : node_of(b, i - a->members.count),
                            horizon, a, b, &is_direct));
    for (size_t visited = 0; !*out && s->pending.count;) {
        const cw_node id = s->pending.items[--s->pending.count];
        const cw_group *group = group_at(s, id);
        for (size_t i = 0; i < (group ? node_count_of(group) : 1); i++, visited++)
            CW_TRY(push_sources(s, group ? node_of(group, i) : id, horizon, a, b, out));
        *out |= visited > MAX_SEARCH;
    }
    return CW_OK;
}

/* ---- Whether that could be slower ---- */

static cw_duration longer(cw_duration a, cw_duration b) {
    return a > b ? a : b;
}

static cw_duration duration_of_group(const cw_group *group) {
    cw_duration most = group->code.loops ? CW_LINGERS : CW_IS_BRIEF;
    for (size_t i = 0; i < group->members.count; i++)
        most = longer(most, group->members.items[i]->duration);
    return most;
}

static cw_duration duration_of(const cw_selection *s, cw_node id) {
    if (id > s->plan->node_count)
        return CW_LINGERS;
    if (group_at(s, id))
        return duration_of_group(group_at(s, id));
    const cw_graph_node *node = cw_program_node(s->program, id);
    const cw_fused_node *member = s->fusion->members.by_node[id];
    if (member)
        return member->duration;
    return node->type == &cw_constant_node || cw_node_is_alloc_or_free(node) ? CW_IS_BRIEF
                                                                             : CW_LINGERS;
}

/* The nodes that a merge would newly order against one of its two groups. */
typedef struct bystanders {
    bool exist;
    cw_duration duration;
} bystanders;

/* Sources that only `later` has, or else followers that only `earlier` has. */
static bystanders find_bystanders(cw_selection *s, const cw_group *earlier, const cw_group *later,
                                  bool of_sources) {
    const size_t *ends = of_sources ? s->plan->ends : s->follower_ends;
    const cw_node *neighbours = of_sources ? s->plan->sources.items : s->followers;
    const cw_group *const order[2] = {of_sources ? earlier : later, of_sources ? later : earlier};
    bystanders found = {0};
    s->stamp++;
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < order[side]->members.count; i++) {
            const cw_node id = node_of(order[side], i);
            for (size_t k = ends[id - 1]; k < ends[id]; k++) {
                const cw_node other = neighbours[k];
                const bool is_new = side && s->marks[other] != s->stamp;
                s->marks[other] = s->stamp;
                if (is_new && group_at(s, other) != earlier && group_at(s, other) != later &&
                    !cw_selection_is_hoisted(s, other))
                    found = (bystanders){true, longer(found.duration, duration_of(s, other))};
            }
        }
    }
    return found;
}

/* One kernel waits for the sources of both groups, and keeps the followers of both waiting. */
static bool may_lose_concurrency(cw_selection *s, const cw_group *earlier, const cw_group *later) {
    const bystanders sources = find_bystanders(s, earlier, later, true);
    const bystanders followers = find_bystanders(s, earlier, later, false);
    const cw_duration first = duration_of_group(earlier), second = duration_of_group(later);
    return (sources.duration == CW_LINGERS && (first != CW_IS_BRIEF || followers.exist)) ||
           (first == CW_LINGERS && sources.duration != CW_IS_BRIEF) ||
           (second == CW_LINGERS && followers.exist) ||
           (second != CW_IS_BRIEF && followers.duration == CW_LINGERS);
}

/* ---- Merging ---- */

/* Makes the trial of the members of both, in the order of their nodes, and arranges it. */
static cw_status arrange_merged(cw_selection *s, const cw_group *a, const cw_group *b,
                                cw_obstacle *out) {
    cw_group *trial = &s->trial;
    cw_group_clear(trial);
    for (size_t i = 0, k = 0; i < a->members.count || k < b->members.count;) {
        const bool takes_a =
            k == b->members.count || (i < a->members.count && node_of(a, i) < node_of(b, k));
        const cw_group *from = takes_a ? a : b;
        const size_t at = takes_a ? i++ : k++;
        CW_TRY(cw_group_add_member(trial, from->members.items[at], &from->code.members.items[at]));
    }
    CW_TRY(cw_vec_push(&trial->code.branches, *a->code.branches.items));
    const size_t settled = a->node < node_of(b, 0) ? a->members.count : 0;
    CW_TRY(cw_arrange_branch(&s->fusion->members, s->program, trial, settled, out));
    if (!out->kind)
        *out = cw_arrange_code(trial);
    return CW_OK;
}

static cw_status set_element_size(cw_selection *s, cw_group *lone, uint32_t size) {
    cw_fused_node *member = lone->members.items[0];
    CW_TRY(cw_member_set_element_size(&s->fusion->members, s->program, member, size));
    lone->code.members.items[0] = member->pasted;
    if (member->state.misfits)
        return CW_OK;
    cw_obstacle none;
    return cw_arrange_branch(&s->fusion->members, s->program, lone, 0, &none);
}

/* A copy or a fill joins a kernel if its threads move elements of the size that the kernel's do. */
static cw_status try_element_sizes(cw_selection *s, cw_group *a, cw_group *b, cw_group *lone,
                                   cw_obstacle *out) {
    enum { WIDEST = 16 };
    const cw_fused_node *member = lone->members.items[0];
    const uint32_t original = member->element_size;
    if (lone->members.count > 1 || !original)
        return CW_OK;
    for (uint32_t size = WIDEST; size; size /= 2) {
        CW_TRY(set_element_size(s, lone, size));
        cw_obstacle why = *out;
        if (size != original && !member->state.misfits)
            CW_TRY(arrange_merged(s, a, b, &why));
        if (!why.kind) {
            *out = why;
            return CW_OK;
        }
    }
    return set_element_size(s, lone, original);
}

static cw_status try_to_merge(cw_selection *s, cw_group *earlier, cw_group *later, cw_node latest,
                              cw_obstacle *out) {
    *out = (cw_obstacle){.kind = CW_OBSTACLE_SIZE};
    if (earlier->members.count + later->members.count > MAX_MEMBERS)
        return CW_OK;
    bool has_step_between;
    CW_TRY(find_step_between(s, earlier, later, latest, &has_step_between));
    out->kind = CW_OBSTACLE_NODE_BETWEEN;
    if (has_step_between)
        return CW_OK;
    CW_TRY(arrange_merged(s, earlier, later, out));
    for (size_t i = 0; i < 2 && out->kind == CW_OBSTACLE_OTHER_THREAD; i++)
        CW_TRY(try_element_sizes(s, earlier, later, i ? earlier : later, out));
    if (!out->kind && may_lose_concurrency(s, earlier, later))
        out->kind = CW_OBSTACLE_CONCURRENCY;
    return out->kind ? CW_OK : cw_selection_accept(s);
}

static cw_status add_lone_group(cw_selection *s, cw_fused_node *member) {
    cw_group_clear(&s->trial);
    CW_TRY(cw_group_add_member(&s->trial, member, &member->pasted));
    CW_TRY(cw_vec_push(&s->trial.code.branches, (cw_ptx_branch){0}));
    cw_obstacle unimportant; /* a later proof finds it again */
    CW_TRY(cw_arrange_branch(&s->fusion->members, s->program, &s->trial, 0, &unimportant));
    return cw_selection_accept(s);
}

/* A merge can remove what stood between the node and another of its sources. */
static cw_status add_node(cw_selection *s, cw_node id) {
    enum { MAX_SOURCES = 256, MAX_PASSES = 2 };
    cw_obstacle *noted = &s->fusion->obstacles[id];
    CW_TRY(add_lone_group(s, s->fusion->members.by_node[id]));
    const size_t count = cw_plan_source_count(s->plan, id);
    bool has_merged = count <= MAX_SOURCES;
    for (int pass = 0; has_merged && pass < MAX_PASSES; pass++) {
        has_merged = false;
        *noted = (cw_obstacle){0};
        for (size_t i = count; i--;) {
            const cw_node source = cw_plan_source(s->plan, id, i);
            cw_group *earlier = group_at(s, source);
            cw_obstacle why = {0};
            if (source <= s->plan->node_count && s->fusion->members.refusals[source])
                why = (cw_obstacle){
                    CW_OBSTACLE_CODE, {source}, NULL, s->fusion->members.refusals[source]};
            else if (!earlier || earlier->code.loops || earlier == group_at(s, id))
                continue;
            else
                CW_TRY(try_to_merge(s, earlier, group_at(s, id), id, &why));
            has_merged |= !why.kind;
            if (why.kind && !noted->kind) {
                *noted = why;
                s->fusion->neighbours[id] = source;
            }
        }
        has_merged &= noted->kind != CW_NO_OBSTACLE;
    }
    return CW_OK;
}

cw_status cw_select_chains(cw_selection *s) {
    for (cw_node id = 1; id <= s->program->nodes.count; id++) {
        if (s->fusion->group_of[id]) /* it is a loop */
            id = cw_program_skip(s->program, id) - 1;
        else if (s->fusion->members.by_node[id])
            CW_TRY(add_node(s, id));
    }
    return CW_OK;
}
