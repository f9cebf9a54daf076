#include "plan/groups.h"

void cw_groups_free(cw_groups *groups) {
    cw_vec_free(&groups->list);
    cw_map_free(&groups->by_members);
    cw_arena_free(&groups->arena);
}

static cw_status add_group(cw_groups *groups, const cw_node *members, size_t count, cw_node *out) {
    const size_t id = groups->node_count + groups->list.count + 1;
    if (id > INT32_MAX || count > UINT32_MAX)
        return cw_fail(CW_E_LIMIT, "the graph has too many overlapping accesses to plan");
    cw_plan_group group = {.members =
                               cw_arena_copy(&groups->arena, members, count * sizeof *members),
                           .count = (uint32_t)count};
    if (!group.members)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const cw_node latest = cw_latest_node(groups, members[i]);
        group.latest = latest > group.latest ? latest : group.latest;
    }
    CW_TRY(cw_vec_push(&groups->list, group));
    *out = (cw_node)id;
    return cw_map_put(&groups->by_members, group.members, count * sizeof *members, id);
}

cw_node cw_groups_find(const cw_groups *groups, const cw_node *members, size_t count) {
    size_t id;
    return cw_map_get(&groups->by_members, members, count * sizeof *members, &id) ? (cw_node)id : 0;
}

cw_status cw_groups_make(cw_groups *groups, cw_node_list *ids, size_t first) {
    cw_node id = cw_groups_find(groups, ids->items + first, ids->count - first);
    if (!id)
        CW_TRY(add_group(groups, ids->items + first, ids->count - first, &id));
    ids->items[first] = id;
    ids->count = first + 1;
    return CW_OK;
}
