#include "graph/access.h"

#include "driver/event.h"

/* Appends to reserved room. */
static inline cw_access *put(cw_access_list *list, cw_range range, cw_access_route route,
                             uint8_t mode) {
    cw_access *access = &list->items[list->count++];
    *access =
        (cw_access){.range = range, .declared = mode, .inferred = mode, .route = (uint8_t)route};
    return access;
}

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
                put(list, cw_operand_range(memory), stores ? CW_VIA_STORED : CW_VIA_OPERAND,
                    memory->access ? memory->access : CW_ACCESS_BOTH);
            access->given = given;
            access->index = i;
            access->offset = (uint32_t)reference.offset;
            access->through_input = given->kind == CW_VALUE_INPUT;
            access->escapes = escapes;
            access->by_name = memory->kind == CW_VALUE_VARIABLE && i == CW_OPERAND_TO &&
                              cw_node_is_copy_or_fill(node);
            set_owner(access, memory);
        }
    }
    return CW_OK;
}

static void put_unit_range(cw_access_list *list, const cw_function *function, cw_range range,
                           cw_access_route route) {
    cw_access *access =
        put(list, range, route, route == CW_VIA_GLOBALS ? CW_ACCESS_BOTH : CW_ACCESS_READ);
    access->owner = CW_OWNER_UNIT;
    access->of.function = function;
}

static cw_status add_unit(const cw_graph_node *node, cw_access_list *list) {
    const cw_function *function = cw_kernel_node_function(node);
    const cw_unit *unit = function->unit;
    const size_t globals = node->as.kernel.touches_globals ? unit->globals.count : 0;
    CW_TRY(cw_vec_reserve(list, unit->constants.count + globals + 1));
    for (size_t i = 0; i < globals; i++)
        put_unit_range(list, function, unit->globals.items[i], CW_VIA_GLOBALS);
    for (size_t i = 0; i < unit->constants.count; i++)
        put_unit_range(list, function, unit->constants.items[i], CW_VIA_CONSTANTS);
    if (!unit->constants.count)
        put_unit_range(list, function, (cw_range){0}, CW_VIA_CONSTANTS);
    return CW_OK;
}

static cw_status add_targets(const cw_graph_node *node, cw_access_list *list) {
    const cw_symbol *symbol = node->as.constant.symbol;
    CW_TRY(cw_vec_reserve(list, symbol->count));
    for (uint32_t i = 0; i < symbol->count; i++) {
        cw_access *access =
            put(list, cw_constant_node_range(node, i), CW_VIA_TARGET, CW_ACCESS_WRITE);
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
    put(list, cw_range_at(event->handle ? (uintptr_t)event->handle : (uintptr_t)event, 1),
        CW_VIA_EVENT, node->type == &cw_event_record_node ? CW_ACCESS_WRITE : CW_ACCESS_READ);
    return CW_OK;
}

cw_status cw_node_accesses(const cw_program *program, const cw_graph_node *node,
                           cw_access_list *list) {
    CW_TRY(add_operands(program, node, list));
    if (node->type == &cw_kernel_node)
        return add_unit(node, list);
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
