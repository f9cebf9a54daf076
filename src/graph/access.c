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
    const uint8_t stated = memory->kind == CW_VALUE_TEXTURE ? CW_ACCESS_READ : memory->access;
    cw_access *access =
        cw_access_put(list, cw_operand_range(memory), route, stated ? stated : CW_ACCESS_BOTH);
    access->given = given;
    access->through_input = given->kind == CW_VALUE_INPUT;
    set_owner(access, memory);
    return access;
}

/* Whether a reload has to update the address that a constant node stores. */
static bool is_relocated(const cw_graph_node *node, const cw_operand *memory) {
    return memory->kind == CW_VALUE_VARIABLE &&
           memory->as.symbol->module == node->as.constant.symbol->module;
}

static inline cw_status add_value(const cw_program *program, const cw_graph_node *node,
                                  cw_part part, cw_access_list *list) {
    if (!cw_kind_has_range(cw_operand_kind(part.value)) || cw_operand_is_from_memory(part.value))
        return CW_OK;
    const cw_operand memory = cw_operand_bind(program, *part.value);
    const bool stores = node->type == &cw_constant_node;
    CW_TRY(cw_vec_reserve(list, 1));
    cw_access *access =
        put_memory(list, part.value, &memory, stores ? CW_VIA_STORED : CW_VIA_OPERAND);
    access->index = part.operand;
    access->offset = part.offset;
    access->is_indirect = part.is_source || !cw_kind_is_memory(memory.kind);
    access->escapes = stores || node->type == &cw_kernel_node || node->type == &cw_capture_node;
    access->is_stored =
        stores || (cw_node_has_callback(node) && part.operand < node->as.user.arg_count);
    access->by_name = stores ? !access->is_indirect && is_relocated(node, &memory)
                             : memory.kind == CW_VALUE_VARIABLE && part.operand == CW_OPERAND_TO &&
                                   cw_node_is_copy_or_fill(node);
    return CW_OK;
}

static cw_status add_operands(const cw_program *program, const cw_graph_node *node,
                              cw_access_list *list) {
    const cw_part *part = node->parts;
    size_t parts_left = node->part_count;
    for (uint32_t i = 0; i < node->operand_count; i++) {
        CW_TRY(add_value(program, node, (cw_part){&node->operands[i], i, 0, false}, list));
        for (; parts_left && part->operand == i; parts_left--)
            CW_TRY(add_value(program, node, *part++, list));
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
    if (access->route == CW_VIA_OPERAND) {
        const cw_operand to = cw_program_operand(program, node, CW_OPERAND_TO);
        const cw_rect rect = cw_write_node_rect(program, node);
        *out = (cw_written){to.offset, rect.width, rect.height, rect.to_pitch, NULL};
        return to.as.symbol;
    }
    *out = (cw_written){
        .offset = node->as.constant.offset, .width = node->as.constant.size, .height = 1};
    if (access->route == CW_VIA_STORED) {
        out->offset += access->offset;
        out->width = CW_WORD;
        out->pointee = cw_operand_bind(program, *access->given).as.symbol->asked;
    }
    return node->as.constant.symbol;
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
