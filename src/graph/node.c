#include "graph/node.h"

#include "graph/label.h"
#include "graph/launch_shape.h"
#include "module/symbol.h"

enum { MAX_LIST_LENGTH = 1 << 24 };

bool cw_node_is_enabled(const cw_program *program, const cw_graph_node *node) {
    if (cw_node_is_alloc_or_free(node))
        return true;
    for (; node && node->has_enable; node = cw_program_parent(program, node)) {
        uint64_t value = 1;
        if (node->enabled)
            (void)cw_operand_count(cw_operand_bind(program, *node->enabled), &value);
        if (!value)
            return false;
    }
    return true;
}

bool cw_node_can_run(const cw_program *program, const cw_graph_node *node) {
    if (node->has_enable && !cw_node_is_enabled(program, node))
        return false;
    for (size_t i = 0; !program->inputs_are_set && i < cw_node_value_count(node); i++) {
        const cw_operand *operand = cw_node_value(node, i);
        if (operand->kind == CW_VALUE_INPUT &&
            program->values.items[operand->as.input->index].kind == CW_VALUE_UNSET)
            return false;
    }
    return true;
}

/* `memory` is a bound operand. */
static cw_status check_memory(const cw_program *program, const cw_graph_node *node,
                              cw_operand memory) {
    if (memory.kind == CW_VALUE_VARIABLE && cw_operand_writes(memory) &&
        cw_symbol_check_writable(memory.as.symbol) != CW_OK) {
        if (memory.access != CW_ACCESS_WRITE)
            cw_error_append("; if it is only read, say so with cw_in");
        return CW_E_INVALID;
    }
    if (!node->in_body || memory.kind != CW_VALUE_HOST || !memory.size)
        return CW_OK;
    /* Pageable memory needs a host step, which a body cannot have. */
    cw_memory_info allocation;
    CW_TRY(cw_memory_query(program->context, memory.kind, cw_operand_range(&memory), &allocation));
    if (allocation.memory_kind == CW_MEMORY_PAGEABLE)
        return cw_fail(CW_E_INVALID, "a conditional body cannot use pageable host memory, only "
                                     "pinned; use a buffer made with CW_BUFFER_HOST");
    return CW_OK;
}

static bool needs_checking(const cw_program *program, const cw_operand *operand) {
    if (operand->kind == CW_VALUE_INPUT) {
        if (operand->sliced || (operand->as.input->is_from_memory && !program->addresses))
            return true;
        operand = cw_program_value(program, operand);
    } else if (operand->is_array) {
        return true;
    }
    return operand->is_misfit || operand->kind == CW_VALUE_VARIABLE ||
           operand->kind == CW_VALUE_HOST;
}

static cw_status check_value(const cw_program *program, const cw_graph_node *node,
                             cw_operand value) {
    if (cw_operand_is_from_memory(&value) && cw_node_has_no_blocks(program, node))
        return CW_OK;
    CW_TRY(cw_operand_check_binding(program, value));
    const cw_status status = check_memory(program, node, cw_operand_bind(program, value));
    if (status != CW_OK && value.kind == CW_VALUE_INPUT)
        cw_error_prefix("%s", cw_label_input(value.as.input).text);
    return status;
}

cw_status cw_node_check_values(const cw_program *program, const cw_graph_node *node) {
    for (size_t i = 0; i < cw_node_value_count(node); i++)
        if (needs_checking(program, cw_node_value(node, i)))
            CW_TRY(check_value(program, node, *cw_node_value(node, i)));
    return CW_OK;
}

cw_status cw_node_check(const cw_program *program, const cw_graph_node *node) {
    CW_TRY(cw_node_check_values(program, node));
    return node->type->check ? node->type->check(program, node) : CW_OK;
}

cw_status cw_node_prefix_error(cw_status status, const cw_program *program,
                               const cw_graph_node *node, cw_node id) {
    for (; status != CW_OK && node; id = node->parent, node = cw_program_parent(program, node)) {
        cw_error_prefix("%s", cw_label_new_node(program, node, id).text);
        if (cw_node_place(program, id)) /* that shows its ancestors */
            break;
    }
    return status;
}

const cw_symbol *cw_node_written_symbol(const cw_program *program, const cw_graph_node *node) {
    if (node->type == &cw_constant_node)
        return node->as.constant.symbol;
    if (!cw_node_is_copy_or_fill(node))
        return NULL;
    const cw_operand to = cw_program_operand(program, node, CW_OPERAND_TO);
    return to.kind == CW_VALUE_VARIABLE ? to.as.symbol : NULL;
}

cw_status cw_node_check_list(const char *field, const void *items, size_t count) {
    if (count && !items)
        return cw_fail(CW_E_INVALID, ".%s is NULL, but its count is %zu", field, count);
    if (count > MAX_LIST_LENGTH)
        return cw_fail(CW_E_LIMIT, ".%s has %zu items, and the limit is %d", field, count,
                       MAX_LIST_LENGTH);
    return CW_OK;
}

static cw_status import_after(cw_program *program, cw_graph_node *node, const cw_node *after,
                              size_t count) {
    CW_TRY(cw_node_check_list("after", after, count));
    if (!count)
        return CW_OK;
    for (size_t i = 0; i < count; i++) {
        if (!after[i] || after[i] > program->nodes.count)
            return cw_fail(CW_E_INVALID, ".after[%zu] is %u, which is not an earlier node", i,
                           after[i]);
        if (cw_program_node(program, after[i])->in_body)
            return cw_fail(CW_E_INVALID,
                           ".after[%zu] is %u, which is inside a body; name the node that holds it",
                           i, after[i]);
    }
    node->after = cw_arena_copy(&program->arena, after, count * sizeof *after);
    node->after_count = (uint32_t)count;
    return node->after ? CW_OK : CW_E_NO_MEMORY;
}

static cw_status import_enabled(cw_program *program, cw_graph_node *node, cw_value value) {
    cw_operand operand;
    CW_TRY(cw_program_import_integer(program, value, &operand));
    node->enabled = cw_arena_copy(&program->arena, &operand, sizeof operand);
    node->has_enable = true;
    return node->enabled ? CW_OK : CW_E_NO_MEMORY;
}

cw_status cw_node_set_head(cw_program *program, cw_graph_node *node, cw_node_head head) {
    if (head.name)
        CW_TRY(cw_program_copy_name(program, head.name, &node->name));
    if (head.enabled.kind != CW_VALUE_NONE)
        CW_TRY_AT(import_enabled(program, node, head.enabled), ".enabled");
    return import_after(program, node, head.after, head.after_count);
}

cw_status cw_node_hold_module(cw_program *program, cw_module *module) {
    if (!module)
        return cw_fail(CW_E_INVALID, ".module is NULL");
    if (module->context != program->context)
        return cw_fail(CW_E_INVALID, "module %s belongs to another cw_context", module->name);
    return cw_program_hold(program, module);
}

cw_status cw_node_reserve_operands(cw_program *program, cw_graph_node *node, size_t count) {
    node->operands = cw_arena_alloc(&program->arena, count, sizeof *node->operands);
    return node->operands ? CW_OK : CW_E_NO_MEMORY;
}

cw_status cw_node_add_operand(cw_program *program, cw_graph_node *node, const cw_value *value) {
    CW_TRY(cw_program_import(program, value, &node->operands[node->operand_count]));
    node->operand_count++;
    return CW_OK;
}

cw_status cw_node_add_integer(cw_program *program, cw_graph_node *node, cw_value value) {
    CW_TRY(cw_program_import_integer(program, value, &node->operands[node->operand_count]));
    node->operand_count++;
    return CW_OK;
}

cw_status cw_node_add_memory(cw_program *program, cw_graph_node *node, cw_value value) {
    CW_TRY(cw_node_add_operand(program, node, &value));
    const unsigned kind = cw_program_operand(program, node, node->operand_count - 1).kind;
    if (!cw_kind_is_memory(kind))
        return cw_fail(CW_E_MISMATCH, "memory is needed, not %s", cw_kind_name(kind));
    return CW_OK;
}

static cw_status add_use(cw_program *program, cw_graph_node *node, const cw_value *value) {
    CW_TRY(cw_node_add_operand(program, node, value));
    const cw_operand *use = &node->operands[node->operand_count - 1];
    if (!cw_kind_has_range(cw_operand_kind(use)) && !cw_operand_is_from_memory(use))
        return cw_fail(CW_E_MISMATCH, "memory is needed, not %s",
                       cw_kind_name(cw_operand_kind(use)));
    return CW_OK;
}

cw_status cw_node_add_uses(cw_program *program, cw_graph_node *node, const cw_value *uses,
                           size_t count) {
    for (size_t i = 0; i < count; i++)
        CW_TRY_AT(add_use(program, node, &uses[i]), ".uses[%zu]", i);
    return CW_OK;
}
