#include "ancestors.h"

#include "plan/access_table.h"
#include "support.h"

void add_ancestor(node_set *sets, cw_node id, cw_node source, size_t node_count) {
    for (size_t i = 0; i < CW_COUNT_OF(sets->words); i++)
        sets[id].words[i] |= sets[source].words[i];
    if (source <= node_count)
        sets[id].words[source / 64] |= UINT64_C(1) << source % 64;
}

static bool conflict(const cw_access_list *a, const cw_access_list *b) {
    for (const cw_access *x = a->items; x < a->items + a->count; x++)
        for (const cw_access *y = b->items; y < b->items + b->count; y++)
            if (cw_ranges_overlap(x->range, y->range) && cw_access_touches(x) &&
                cw_access_touches(y) && (cw_access_writes(x) || cw_access_writes(y)))
                return true;
    return false;
}

/* The table uses no proxies here, so this checks the planner's too. */
void order_by_conflicts(const cw_program *program, node_set *sets) {
    static cw_access_list accesses[MOST_NODES];
    cw_access_table table = {.is_for_edges = true};
    OK(cw_access_table_init(&table, program));
    for (cw_node id = 1; id <= program->nodes.count; id++) {
        OK(cw_access_table_list(&table, id));
        OK(cw_vec_append(&accesses[id], table.entries.items, table.entries.count));
        for (cw_node earlier = id - 1; earlier; earlier--)
            if (!(sets[id].words[earlier / 64] >> earlier % 64 & 1) &&
                conflict(&accesses[earlier], &accesses[id]))
                add_ancestor(sets, id, earlier, program->nodes.count);
    }
    for (size_t id = 0; id < MOST_NODES; id++)
        cw_vec_free(&accesses[id]);
    cw_access_table_free(&table);
}
