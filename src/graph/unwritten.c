/* The warning for a node that reads a graph's own memory, which no earlier node writes. */
#include "graph/graph.h"
#include "graph/label.h"

typedef struct finding {
    cw_label node;
    cw_label memory;
    bool is_allocation;
} finding;

/* NULL unless the operand is a graph buffer or an allocation. */
static cw_local *local_of(const cw_program *program, cw_operand operand, cw_range *offsets) {
    const cw_operand memory = cw_operand_bind(program, operand);
    if (!cw_kind_is_local(memory.kind))
        return NULL;
    *offsets = cw_range_at(memory.offset, memory.sliced ? memory.size : CW_LARGEST_MEMORY);
    return program->locals.items[memory.as.local->index];
}

/* Of the operands with this access. What is not stated is CW_ACCESS_BOTH. */
static void note_writes(const cw_program *program, const cw_graph_node *node,
                        cw_access_mode access) {
    for (size_t i = 0; i < node->operand_count; i++) {
        const cw_operand operand = node->operands[i];
        cw_range offsets;
        cw_local *local = local_of(program, operand, &offsets);
        if (local && (operand.access ? operand.access : CW_ACCESS_BOTH) == access)
            local->written = cw_ranges_hull(local->written, offsets);
    }
}

static const cw_operand *find_early_read(const cw_program *program, const cw_graph_node *node) {
    for (size_t i = 0; i < node->operand_count; i++) {
        const cw_operand *operand = &node->operands[i];
        cw_range offsets;
        cw_local *local = local_of(program, *operand, &offsets);
        if (local && !local->warned && !cw_operand_writes(*operand) &&
            offsets.begin < offsets.end && !cw_ranges_overlap(local->written, offsets)) {
            local->warned = true;
            return operand;
        }
    }
    return NULL;
}

/* cw_inout is how a node says that it counts on what the memory holds. A constant node only stores
 * an address, through which any later kernel may write. */
static bool find_next(cw_graph *graph, finding *out) {
    CW_LOCK(&graph->lock);
    const cw_program *program = &graph->program;
    for (; graph->inspected < program->nodes.count; graph->inspected++) {
        const cw_graph_node *node = program->nodes.items[graph->inspected];
        if (cw_node_is_alloc_or_free(node))
            continue;
        note_writes(program, node, CW_ACCESS_BOTH);
        const cw_operand *read =
            node->type == &cw_constant_node ? NULL : find_early_read(program, node);
        if (read) {
            const cw_operand memory = cw_operand_bind(program, *read);
            *out = (finding){cw_label_node(program, graph->inspected + 1), cw_label_memory(memory),
                             memory.kind == CW_VALUE_ALLOCATION};
            return true;
        }
        note_writes(program, node, CW_ACCESS_WRITE);
    }
    return false;
}

void cw_graph_warn_of_unwritten(cw_graph *graph) {
    const cw_context *context = graph->program.context;
    for (finding found; context->log && find_next(graph, &found);)
        cw_context_warn(context, "%s%s%s%s reads %s where no earlier node writes it, and so %s",
                        graph->name ? "graph " : "", graph->name ? graph->name : "",
                        graph->name ? ": " : "", found.node.text, found.memory.text,
                        found.is_allocation ? "gets undefined bytes"
                                            : "gets zeros in the first launch");
}
