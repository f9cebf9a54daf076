/* The values inside a node's operands, and the places where such operands may stand. */
#include "graph/label.h"
#include "graph/layout.h"

/* Whether the user's device code gets the operand's bytes, or the operand only names what it uses.
 */
static bool is_for_device_code(const cw_graph_node *node, size_t index) {
    if (node->type == &cw_kernel_node) {
        const size_t args = cw_kernel_node_function(node)->code->param_count;
        return index < args || index >= args + cw_kernel_node_shape_operand_count(node);
    }
    if (node->type == &cw_host_node)
        return index >= node->as.user.arg_count;
    return node->type == &cw_constant_node || node->type == &cw_capture_node ||
           cw_node_is_event(node);
}

static cw_status check_place(const cw_graph_node *node, size_t index) {
    const cw_operand *operand = &node->operands[index];
    if (operand->kind == CW_VALUE_STRUCT && node->type != &cw_kernel_node &&
        node->type != &cw_constant_node)
        return cw_fail(CW_E_MISMATCH, "a cw_struct that holds memory or inputs can only be a "
                                      "kernel's argument or a constant's value");
    const unsigned kind = cw_operand_kind(operand);
    if (is_for_device_code(node, index))
        return CW_OK;
    if (cw_operand_is_from_memory(operand))
        return cw_fail(CW_E_MISMATCH,
                       "%s is derived from memory, so only a kernel, a capture or a constant node "
                       "can take it, and not as a size",
                       cw_label_input(operand->as.input).text);
    if (cw_kind_is_texture_or_surface(kind))
        return cw_fail(CW_E_MISMATCH, "only a kernel, a capture or a constant node can take %s",
                       cw_kind_name(kind));
    return CW_OK;
}

/* With NULL `parts` it only counts. */
typedef struct lister {
    cw_part *parts;
    size_t count;
} lister;

static void add_part(lister *l, cw_part part) {
    if (l->parts)
        l->parts[l->count] = part;
    l->count++;
}

static void add_sources(lister *l, const cw_operand *value, uint32_t operand, uint32_t offset) {
    if (!cw_operand_is_from_memory(value))
        return;
    const cw_derivation *derivation = value->as.input->derivation;
    for (size_t i = 0; i < derivation->memory_count; i++)
        add_part(l, (cw_part){derivation->memory[i], operand, offset, true});
}

static void add_parts(lister *l, const cw_graph_node *node) {
    for (uint32_t i = 0; i < node->operand_count; i++) {
        const cw_operand *operand = &node->operands[i];
        add_sources(l, operand, i, 0);
        for (size_t k = 0; operand->kind == CW_VALUE_STRUCT && k < operand->as.layout->count; k++) {
            const cw_member *member = &operand->as.layout->members[k];
            add_part(l, (cw_part){&member->value, i, member->offset, false});
            add_sources(l, &member->value, i, member->offset);
        }
    }
}

static bool is_plain(const cw_operand *operand) {
    return operand->kind == CW_VALUE_INPUT ? !operand->as.input->is_from_memory &&
                                                 operand->as.input->initial.kind < CW_VALUE_STRUCT
                                           : operand->kind < CW_VALUE_STRUCT;
}

cw_status cw_node_find_parts(cw_program *program, cw_graph_node *node) {
    enum { MAX_PARTS = 1 << 24 };
    node->parts = NULL;
    node->part_count = 0;
    if (node->enabled)
        CW_TRY_AT(cw_operand_check_integer(node->enabled), ".enabled");
    bool are_plain = true;
    for (size_t i = 0; i < node->operand_count; i++) {
        if (is_plain(&node->operands[i]))
            continue;
        are_plain = false;
        CW_TRY_AT(check_place(node, i), "%s", cw_label_field(node, i).text);
    }
    if (are_plain)
        return CW_OK;

    lister l = {0};
    add_parts(&l, node);
    if (l.count > MAX_PARTS)
        return cw_fail(CW_E_LIMIT,
                       "it has %zu struct members and memory ranges, and the limit is %d", l.count,
                       MAX_PARTS);
    l = (lister){.parts = cw_arena_alloc(&program->arena, l.count, sizeof *l.parts)};
    if (!l.parts)
        return CW_E_NO_MEMORY;
    add_parts(&l, node);
    node->parts = l.parts;
    node->part_count = (uint32_t)l.count;
    return CW_OK;
}
