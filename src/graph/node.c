#include "graph/node.h"

#include "graph/program.h"

enum { LONGEST_LIST = 1 << 24 };

cw_status cw_node_check(const cw_program *program, const cw_graph_node *node) {
    for (size_t i = 0; i < node->operand_count; i++)
        CW_TRY(cw_operand_check_binding(program, node->operands[i]));
    return node->type->check ? node->type->check(program, node) : CW_OK;
}

cw_status cw_node_blame(cw_status status, const cw_graph_node *node, size_t index) {
    if (status != CW_OK)
        cw_error_prefix("node %zu (%s%s%s)", index + 1, node->type->name, *node->name ? " " : "",
                        node->name);
    return status;
}

cw_status cw_node_check_list(const char *field, const void *items, size_t count) {
    if (count && !items)
        return cw_fail(CW_E_INVALID, ".%s is NULL, but its count is %zu", field, count);
    if (count > LONGEST_LIST)
        return cw_fail(CW_E_LIMIT, ".%s has %zu items, and the limit is %d", field, count,
                       LONGEST_LIST);
    return CW_OK;
}

cw_status cw_node_take_name(cw_program *program, cw_graph_node *node, const char *name,
                            const cw_node *after, size_t after_count) {
    if (name)
        CW_TRY(cw_program_copy_name(program, name, &node->name));
    CW_TRY(cw_node_check_list("after", after, after_count));
    if (!after_count)
        return CW_OK;
    for (size_t i = 0; i < after_count; i++)
        if (!after[i] || after[i] > program->nodes.count)
            return cw_fail(CW_E_INVALID, ".after[%zu] is %u, which is not an earlier node", i,
                           after[i]);
    node->after = cw_arena_copy(&program->arena, after, after_count * sizeof *after);
    node->after_count = (uint32_t)after_count;
    return node->after ? CW_OK : CW_E_NO_MEMORY;
}

cw_status cw_node_take_module(cw_program *program, cw_module *module) {
    if (!module)
        return cw_fail(CW_E_INVALID, ".module is NULL");
    if (module->context != program->context)
        return cw_fail(CW_E_INVALID, "module %s belongs to another cw_context", module->name);
    return cw_program_hold(program, module);
}

cw_status cw_node_make_room(cw_program *program, cw_graph_node *node, size_t count) {
    node->operands = cw_arena_alloc(&program->arena, count, sizeof *node->operands);
    return node->operands ? CW_OK : CW_E_NO_MEMORY;
}

cw_status cw_node_take(cw_program *program, cw_graph_node *node, cw_value value) {
    cw_operand *operand = &node->operands[node->operand_count];
    CW_TRY(cw_operand_from(program, value, operand));
    if (operand->kind == CW_VALUE_ALLOCATION && operand->as.local->freed_by)
        return cw_fail(CW_E_INVALID, "the allocation was freed by node %u",
                       operand->as.local->freed_by);
    CW_TRY(cw_program_keep(program, operand));
    node->operand_count++;
    return CW_OK;
}

cw_status cw_node_take_memory(cw_program *program, cw_graph_node *node, cw_value value) {
    CW_TRY(cw_node_take(program, node, value));
    const unsigned kind = cw_program_operand(program, node, node->operand_count - 1).kind;
    if (!cw_kind_is_memory(kind))
        return cw_fail(CW_E_MISMATCH, "memory is needed, not %s", cw_kind_name(kind));
    return CW_OK;
}

cw_status cw_node_take_uses(cw_program *program, cw_graph_node *node, const cw_value *uses,
                            size_t count) {
    for (size_t i = 0; i < count; i++)
        CW_TRY_AT(cw_node_take_memory(program, node, uses[i]), ".uses[%zu]", i);
    return CW_OK;
}
