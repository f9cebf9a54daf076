/* What the steps that choose groups have in common. */
#include "fuse/group.h"

bool cw_selection_is_hoisted(const cw_selection *s, cw_node id) {
    const cw_graph_node *node = id <= s->plan->node_count ? cw_program_node(s->program, id) : NULL;
    return node && node->type == &cw_constant_node && !node->in_body &&
           !cw_plan_source_count(s->plan, id);
}

/* A group that has been merged into another stays in the list, with no members. */
cw_status cw_selection_accept(cw_selection *s) {
    cw_fusion *fusion = s->fusion;
    cw_group *trial = &s->trial;
    cw_group *group =
        trial->code.loops ? NULL : fusion->group_of[trial->members.items[0]->node->id];
    if (!group) {
        group = cw_arena_alloc(&fusion->arena, 1, sizeof *group);
        if (!group)
            return CW_E_NO_MEMORY;
        CW_TRY(cw_vec_push(&fusion->groups, group));
    }
    for (size_t i = 0; !trial->code.loops && i < trial->members.count; i++) {
        cw_group **its = &fusion->group_of[trial->members.items[i]->node->id];
        if (*its && (*its)->members.count)
            cw_group_clear(*its);
        *its = group;
    }
    fusion->group_of[trial->node] = group;
    *group = *trial;
    *trial = (cw_group){0};
    return CW_OK;
}
