#include "graph/access.h"

#include "driver/event.h"
#include "graph/recognize.h"

static void set_owner(cw_access *access, const cw_operand *memory) {
    if (memory->kind == CW_VALUE_BUFFER) {
        access->owner = CW_OWNER_BUFFER;
        access->of.buffer = memory->as.buffer;
    } else if (cw_kind_is_local(memory->kind)) {
        access->owner = CW_OWNER_LOCAL;
        access->of.local = memory->as.local;
    } else if (memory->kind == CW_VALUE_VARIABLE) {
        access->owner = CW_OWNER_VARIABLE;
        access->of.variable = cw_symbol_copy(memory->as.symbol, 0);
    }
}

static inline cw_access *put_memory(cw_access_list *list, const cw_operand *given,
                                    const cw_operand *memory, cw_access_route route) {
    cw_access *access = cw_access_put(list, cw_operand_range(memory), route,
                                      memory->access ? memory->access : CW_ACCESS_BOTH);
    access->given = given;
    access->through_input = given->kind == CW_VALUE_INPUT;
    set_owner(access, memory);
    return access;
}

static cw_status add_operands(const cw_program *program, const cw_graph_node *node,
                              cw_access_list *list) {
    const bool stores = node->type == &cw_constant_node;
    const bool escapes = stores || node->type == &cw_kernel_node || node->type == &cw_capture_node;
    for (uint32_t i = 0; i < node->operand_count; i++) {
        const cw_operand *given = &node->operands[i];
        if (cw_kind_is_scalar(given->kind))
            continue;
        cw_operand present;
        const cw_operand *bound = given;
        if (cw_operand_needs_binding(given)) {
            present = cw_operand_bind(program, *given);
            bound = &present;
        }
        const size_t count = cw_operand_reference_count(bound);
        CW_TRY(cw_vec_reserve(list, count));
        for (size_t k = 0; k < count; k++) {
            const cw_reference reference = cw_operand_reference(bound, k);
            const cw_operand *memory = reference.memory;
            cw_access *access =
                put_memory(list, given, memory, stores ? CW_VIA_STORED : CW_VIA_OPERAND);
            access->index = i;
            access->offset = (uint32_t)reference.offset;
            access->escapes = escapes;
            access->is_stored =
                stores || (cw_node_has_callback(node) && i < node->as.user.arg_count);
            access->by_name = memory->kind == CW_VALUE_VARIABLE && i == CW_OPERAND_TO &&
                              cw_node_is_copy_or_fill(node);
        }
    }
    return CW_OK;
}

static cw_status add_recognized(const cw_program *program, const cw_graph_node *node,
                                cw_access_list *list) {
    const cw_recognition *recognition = program->recognition;
    if (!recognition || node->id >= recognition->ends.count)
        return CW_OK;
    const size_t *ends = &recognition->ends.items[node->id - 1];
    CW_TRY(cw_vec_reserve(list, ends[1] - ends[0]));
    for (size_t i = ends[0]; i < ends[1]; i++) {
        const cw_access *entry = &recognition->entries.items[i];
        if (!entry->given) {
            cw_vec_put(list, *entry);
            continue;
        }
        const cw_operand memory = cw_operand_bind(program, *entry->given);
        put_memory(list, entry->given, &memory, CW_VIA_POINTER)->inferred = entry->inferred;
    }
    return CW_OK;
}

static cw_status add_targets(const cw_graph_node *node, cw_access_list *list) {
    const cw_symbol *symbol = node->as.constant.symbol;
    CW_TRY(cw_vec_reserve(list, symbol->count));
    for (uint32_t i = 0; i < symbol->count; i++) {
        cw_access *access =
            cw_access_put(list, cw_constant_node_range(node, i), CW_VIA_TARGET, CW_ACCESS_WRITE);
        access->owner = CW_OWNER_VARIABLE;
        access->of.variable = cw_symbol_copy(symbol, i);
        access->index = i;
        access->by_name = i == 0;
    }
    return CW_OK;
}

static cw_status add_event(const cw_graph_node *node, cw_access_list *list) {
    const cw_event *event = node->as.event;
    CW_TRY(cw_vec_reserve(list, 1));
    cw_access_put(list, cw_range_at(event->handle ? (uintptr_t)event->handle : (uintptr_t)event, 1),
                  CW_VIA_EVENT,
                  node->type == &cw_event_record_node ? CW_ACCESS_WRITE : CW_ACCESS_READ);
    return CW_OK;
}

cw_status cw_node_accesses(const cw_program *program, const cw_graph_node *node,
                           cw_access_list *list) {
    const size_t first = list->count;
    CW_TRY(add_operands(program, node, list));
    if (node->type == &cw_kernel_node) {
        CW_TRY(cw_kernel_node_accesses(node, first, list));
        return add_recognized(program, node, list);
    }
    if (node->type == &cw_constant_node)
        return add_targets(node, list);
    return cw_node_is_event(node) ? add_event(node, list) : CW_OK;
}

const cw_symbol *cw_access_named_write(const cw_program *program, const cw_graph_node *node,
                                       const cw_access *access, cw_written *out) {
    const cw_operand first = cw_program_operand(program, node, 0);
    if (access->route == CW_VIA_OPERAND) {
        const cw_rect rect = cw_write_node_rect(program, node);
        *out = (cw_written){first.offset, rect.width, rect.height, rect.to_pitch, NULL};
        return first.as.symbol;
    }
    const cw_symbol *symbol = node->as.constant.symbol;
    const bool is_relocated =
        first.kind == CW_VALUE_VARIABLE && first.as.symbol->module == symbol->module;
    *out = (cw_written){.offset = node->as.constant.offset,
                        .width = node->as.constant.size,
                        .height = 1,
                        .pointee = is_relocated ? first.as.symbol->asked : NULL};
    return symbol;
}

const cw_operand *cw_access_written_value(const cw_program *program, const cw_graph_node *node,
                                          const cw_access *access) {
    if (access->route == CW_VIA_TARGET)
        return node->operands;
    if (!access->by_name || node->type != &cw_copy_node || cw_node_has_rect(node))
        return NULL;
    const cw_operand from = cw_program_operand(program, node, CW_OPERAND_FROM);
    const bool fills_range = from.size == access->range.end - access->range.begin;
    return fills_range && !cw_kind_is_memory(from.kind) ? &node->operands[CW_OPERAND_FROM] : NULL;
}
