/* The warning for a node that reads a graph's own memory, which no earlier node writes. */
#include "graph/access.h"
#include "graph/graph.h"
#include "graph/label.h"

typedef struct finding {
    cw_label node;
    cw_label memory;
    bool is_allocation;
} finding;

/* NULL unless the memory is a graph buffer or an allocation. A whole array counts at any size. */
static cw_local *local_of(const cw_program *program, const cw_access *access, cw_range *offsets) {
    if (access->owner != CW_OWNER_LOCAL)
        return NULL;
    cw_local *local = program->locals.items[access->of.local->index];
    *offsets =
        access->given->is_array && !access->given->sliced
            ? (cw_range){0, local->size}
            : (cw_range){access->range.begin - local->address, access->range.end - local->address};
    return local;
}

/* Only a write that is given as cw_out, or is that of a copy or a fill, is known to come after the
 * node's reads. */
static void note_writes(const cw_program *program, const cw_access_list *accesses, bool is_late) {
    for (size_t i = 0; i < accesses->count; i++) {
        const cw_access *access = &accesses->items[i];
        cw_range offsets;
        cw_local *local = local_of(program, access, &offsets);
        if (local && cw_access_writes(access) && (access->declared == CW_ACCESS_WRITE) == is_late)
            local->written = cw_ranges_hull(local->written, offsets);
    }
}

static const cw_local *find_early_read(const cw_program *program, const cw_access_list *accesses) {
    for (size_t i = 0; i < accesses->count; i++) {
        const cw_access *access = &accesses->items[i];
        cw_range offsets;
        cw_local *local = local_of(program, access, &offsets);
        if (local && !local->warned && access->route != CW_VIA_STORED &&
            access->inferred == CW_ACCESS_READ && offsets.begin < offsets.end &&
            !cw_ranges_overlap(local->written, offsets)) {
            local->warned = true;
            return local;
        }
    }
    return NULL;
}

/* A node that both reads and writes some memory, or is given it as cw_inout, may count on what it
 * holds. A node that may store an address counts as a writer, since any later kernel may write
 * through it. */
static cw_status find_next(cw_graph *graph, cw_access_list *accesses, finding *out) {
    const cw_program *program = &graph->program;
    CW_LOCK_CODE(program->context);
    CW_LOCK(&graph->lock);
    for (; graph->inspected < program->nodes.count; graph->inspected++) {
        const cw_graph_node *node = program->nodes.items[graph->inspected];
        if (cw_node_is_alloc_or_free(node))
            continue;
        accesses->count = 0;
        CW_TRY(cw_node_accesses(program, node, accesses));
        note_writes(program, accesses, false);
        const cw_local *read = find_early_read(program, accesses);
        if (read) {
            const cw_operand memory = {.kind = (uint8_t)read->kind, .as.local = read};
            *out = (finding){cw_label_node(program, graph->inspected + 1), cw_label_memory(memory),
                             read->kind == CW_VALUE_ALLOCATION};
            return CW_OK;
        }
        note_writes(program, accesses, true);
    }
    return CW_E_NOT_FOUND;
}

/* If memory runs out, the next call goes on from the same node. */
void cw_graph_warn_of_unwritten(cw_graph *graph) {
    const cw_context *context = graph->program.context;
    if (!context->log)
        return;
    cw_access_list accesses = {0};
    for (finding found; find_next(graph, &accesses, &found) == CW_OK;)
        cw_context_warn(
            context, "%s%s%s%s reads bytes of %s that no earlier node writes, and so %s",
            graph->name ? cw_graph_word(graph) : "", graph->name ? graph->name : "",
            graph->name ? ": " : "", found.node.text, found.memory.text,
            found.is_allocation ? "gets undefined bytes" : "gets zeros in the first launch");
    cw_vec_free(&accesses);
}
