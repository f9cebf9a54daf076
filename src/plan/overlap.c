#include "plan/overlap.h"

/* Later kernels may read constants before they wait. */
static bool may_write_constants(const cw_program *program, const cw_graph_node *node) {
    for (size_t i = 0; i < node->operand_count; i++) {
        const cw_operand operand = cw_program_operand(program, node, i);
        if (cw_operand_is_constant_memory(operand) && cw_operand_writes(operand))
            return true;
    }
    return false;
}

static bool waits(const cw_graph_node *node) {
    return node->type == &cw_kernel_node && cw_kernel_node_function(node)->waits;
}

bool cw_program_overlaps(const cw_program *program) {
    for (size_t i = 0; i < program->nodes.count; i++)
        if (waits(program->nodes.items[i]))
            return true;
    return false;
}

/* A kernel that is switched off or has no blocks does not wait. CUDA promises nothing for such
 * edges beside a cooperative launch. */
bool cw_node_may_overlap(const cw_program *program, const cw_graph_node *node) {
    if (!cw_node_can_run(program, node) || may_write_constants(program, node))
        return false;
    if (cw_node_is_copy_or_fill(node))
        return cw_write_node_rect(program, node).width;
    uint32_t grid[3];
    return waits(node) && !node->as.kernel.cooperative &&
           cw_kernel_node_grid(program, node, grid) == CW_OK && grid[0] && grid[1] && grid[2];
}

static bool follows(const cw_plan *plan, cw_node id, cw_node source) {
    for (size_t i = cw_plan_source_count(plan, id); i-- > 0;)
        if (cw_plan_source(plan, id, i) == source)
            return true;
    return false;
}

/* Leading constants go ahead of the graph, and a conditional runs beside nothing. */
bool cw_plan_is_line(const cw_plan *plan, const cw_program *program, cw_node first, cw_node end) {
    cw_node previous = 0;
    for (cw_node id = first; id < end; id = cw_program_next_in_scope(program, id)) {
        const cw_graph_node *node = cw_program_node(program, id);
        if (cw_node_is_inlined(node) ||
            (node->type == &cw_constant_node && !cw_plan_source_count(plan, id)))
            continue;
        if (previous && !node->type->conditional && !follows(plan, id, previous))
            return false;
        previous = node->type->conditional ? 0 : id;
    }
    return true;
}
