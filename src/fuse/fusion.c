/* Creating a fusion: choosing its groups, and then finishing each. */
#include "fuse/group.h"

static void destroy_fusion(cw_object *object) {
    cw_fusion *fusion = (cw_fusion *)object;
    for (size_t i = 0; i < fusion->groups.count; i++)
        cw_group_clear(fusion->groups.items[i]);
    cw_vec_free(&fusion->groups);
    cw_members_free(&fusion->members);
    cw_arena_free(&fusion->arena);
}

/* ---- Finishing a group ---- */

static cw_status make_name(cw_selection *s, cw_group *group) {
    enum { MOST_NAMES = 8 };
    cw_label name = {0};
    for (size_t i = 0; i < group->members.count && i < MOST_NAMES; i++) {
        const cw_graph_node *node = group->members.items[i]->node;
        name = cw_label_format("%s%s%.48s", name.text, i ? " + " : "",
                               *node->name ? cw_label_node_name(node).text : node->type->name);
    }
    if (group->members.count > MOST_NAMES)
        name = cw_label_format("%s + %zu more", name.text, group->members.count - MOST_NAMES);
    group->name = cw_arena_string(&s->fusion->arena, name.text);
    return group->name ? CW_OK : CW_E_NO_MEMORY;
}

/* It takes part in programmatic dependent launch if its kernels would have. */
static bool can_wait(const cw_group *group) {
    bool has_kernel = false;
    for (size_t i = 0; i < group->members.count; i++) {
        const cw_fused_node *member = group->members.items[i];
        const cw_function *function = member->code->function;
        if (member->state.may_write_constants || (function && !function->waits))
            return false;
        has_kernel |= function != NULL;
    }
    return has_kernel && !group->code.loops && !group->constants.count;
}

static bool can_keep_read_only_loads(const cw_group *group, const cw_fused_node *member) {
    bool has_any = false;
    for (size_t i = 0; i < member->touches.count; i++) {
        const cw_touch *touch = &member->touches.items[i];
        if (touch->is_non_coherent && cw_group_find_writer(group, 0, touch->range))
            return false;
        has_any |= touch->is_non_coherent;
    }
    return has_any && !member->state.unidentified && !group->code.waits && !group->code.loops;
}

static cw_status finish(cw_selection *s, cw_group *group) {
    cw_group_place(group);
    group->code.waits = can_wait(group);
    for (size_t i = 0; i < group->members.count; i++)
        group->code.members.items[i].keeps_read_only_loads =
            can_keep_read_only_loads(group, group->members.items[i]);
    if (cw_arrange_code(group).kind)
        group->failure = "it is too large";
    CW_TRY(make_name(s, group));
    return cw_choose_forwarding(s->program, group);
}

/* A lone kernel gains nothing, unless it is a loop or takes constants. */
static void drop_lone_groups(cw_fusion *fusion) {
    size_t kept = 0;
    for (size_t i = 0; i < fusion->groups.count; i++) {
        cw_group *group = fusion->groups.items[i];
        if (group->members.count > 1 || group->code.loops || group->constants.count) {
            group->index = (uint32_t)kept;
            fusion->groups.items[kept++] = group;
        } else {
            fusion->group_of[group->node] = fusion->user_of[group->node] = NULL;
            cw_group_clear(group);
        }
    }
    fusion->groups.count = kept;
}

/* ---- Choosing the groups ---- */

static cw_status list_followers(cw_selection *s) {
    const cw_plan *plan = s->plan;
    const size_t count = plan->node_count + plan->join_count;
    s->marks = cw_arena_alloc(&s->arena, count + 1, sizeof *s->marks);
    s->follower_ends = cw_arena_alloc(&s->arena, count + 2, sizeof *s->follower_ends);
    s->followers = cw_arena_alloc(&s->arena, plan->sources.count, sizeof *s->followers);
    if (!s->marks || !s->follower_ends || !s->followers)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < plan->sources.count; i++)
        s->follower_ends[plan->sources.items[i] + 1]++;
    for (size_t id = 1; id <= count; id++)
        s->follower_ends[id + 1] += s->follower_ends[id];
    for (cw_node id = 1; id <= count; id++)
        for (size_t i = 0; i < cw_plan_source_count(plan, id); i++)
            s->followers[s->follower_ends[cw_plan_source(plan, id, i)]++] = id;
    return CW_OK;
}

static cw_status select_groups(cw_selection *s) {
    cw_fusion *fusion = s->fusion;
    CW_TRY(list_followers(s));
    CW_TRY(cw_select_loops(s));
    CW_TRY(cw_select_chains(s));
    CW_TRY(cw_select_side_by_side(s));
    for (size_t i = 0; i < fusion->groups.count; i++) {
        cw_group *group = fusion->groups.items[i];
        fusion->user_of[group->node] = group->node ? group : NULL;
        for (size_t k = 0; k < group->members.count; k++)
            fusion->user_of[group->members.items[k]->node->id] = group;
    }
    CW_TRY(cw_select_passed_constants(s));
    drop_lone_groups(fusion);
    for (size_t i = 0; i < fusion->groups.count; i++)
        CW_TRY(finish(s, fusion->groups.items[i]));
    CW_TRY(cw_drop_scratch_stores(s));
    for (size_t i = 0; i < fusion->groups.count; i++) {
        cw_group *group = fusion->groups.items[i];
        CW_TRY(cw_ptx_write_fused(&group->code, &group->kernel));
        if (group->kernel.argument_bytes > CW_PTX_MAX_ARGUMENT_BYTES)
            group->failure = "its arguments take over 4 KiB";
    }
    return CW_OK;
}

/* A kernel that writes nothing probably has a count of 0. */
static bool has_idle_member(const cw_members *members) {
    for (size_t id = 1; id <= members->node_count; id++)
        if (members->by_node[id] && !cw_ptx_volume(members->by_node[id]->state.box))
            return true;
    return false;
}

static cw_status find_members(cw_fusion *fusion, const cw_program *program, bool replaces_all_zeros,
                              cw_sample *sample) {
    cw_sample_free(sample);
    cw_members_free(&fusion->members);
    CW_TRY(cw_sample_create(program, replaces_all_zeros, sample));
    return cw_members_find(&fusion->members, &sample->program);
}

static cw_status build(cw_selection *s, const cw_program *program, cw_sample *sample) {
    cw_fusion *fusion = s->fusion;
    const size_t count = program->nodes.count + 1;
    fusion->group_of = cw_arena_alloc(&fusion->arena, count, sizeof(void *));
    fusion->user_of = cw_arena_alloc(&fusion->arena, count, sizeof(void *));
    fusion->neighbours = cw_arena_alloc(&fusion->arena, count, sizeof *fusion->neighbours);
    fusion->obstacles = cw_arena_alloc(&fusion->arena, count, sizeof *fusion->obstacles);
    if (!fusion->group_of || !fusion->user_of || !fusion->neighbours || !fusion->obstacles)
        return CW_E_NO_MEMORY;
    CW_TRY(find_members(fusion, program, false, sample));
    if (has_idle_member(&fusion->members))
        CW_TRY(find_members(fusion, program, true, sample));
    CW_TRY(select_groups(s));
    fusion->is_new = true;
    return CW_OK;
}

cw_status cw_fusion_create(const cw_program *program, cw_fusion **out) {
    cw_fusion *fusion = cw_object_create(sizeof *fusion, destroy_fusion);
    if (!fusion)
        return cw_fail_memory();
    cw_sample sample = {0};
    cw_selection s = {.fusion = fusion, .program = &sample.program, .plan = &sample.plan};
    const cw_status status = build(&s, program, &sample);
    cw_group_clear(&s.trial);
    cw_vec_free(&s.pending);
    cw_arena_free(&s.arena);
    cw_sample_free(&sample);
    return CW_PUBLISH(status, fusion, out);
}
