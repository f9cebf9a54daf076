#include "graph/known_memory.h"

#include "driver/buffer.h"

static cw_status add_unit(cw_known_memory *known, const cw_unit *unit) {
    for (size_t i = known->units.count; i-- > 0;)
        if (known->units.items[i] == unit)
            return CW_OK;
    return cw_vec_push(&known->units, unit);
}

/* A kernel may go anywhere in the allocation, and not only in the part that another node names.
 * Memory that the driver does not know is reported when its node is lowered. */
static cw_status add_allocation(cw_known_memory *known, const cw_operand *memory) {
    const cw_range range = cw_operand_range(memory);
    const size_t count = known->allocations.count;
    if (!memory->size || (count && cw_range_holds(known->allocations.items[count - 1], range)))
        return CW_OK;
    cw_memory_info info = {0};
    cw_error_keep(true);
    const cw_status status = cw_memory_query(known->program->context, memory->kind, range, &info);
    cw_error_keep(false);
    if (status != CW_OK && status != CW_E_INVALID && status != CW_E_MISMATCH)
        return cw_memory_query(known->program->context, memory->kind, range, &info);
    return cw_vec_push(&known->allocations, cw_ranges_hull(info.range, range));
}

static cw_status add_node(cw_known_memory *known, const cw_graph_node *node) {
    if (node->type == &cw_kernel_node)
        CW_TRY(add_unit(known, cw_kernel_node_function(node)->unit));
    for (size_t i = 0; node->type == &cw_constant_node && i < node->as.constant.symbol->count; i++)
        CW_TRY(add_unit(known, cw_symbol_copy(node->as.constant.symbol, i)->unit));
    for (size_t i = 0; i < cw_node_value_count(node); i++) {
        const cw_operand operand = cw_operand_bind(known->program, *cw_node_value(node, i));
        if (operand.kind == CW_VALUE_VARIABLE)
            CW_TRY(add_unit(known, cw_symbol_copy(operand.as.symbol, 0)->unit));
        else if (operand.kind == CW_VALUE_DEVICE || operand.kind == CW_VALUE_HOST)
            CW_TRY(add_allocation(known, &operand));
    }
    return CW_OK;
}

static cw_status list_memory(cw_known_memory *known) {
    for (size_t i = 0; i < known->program->nodes.count; i++)
        CW_TRY(add_node(known, known->program->nodes.items[i]));
    known->allocations.count =
        cw_ranges_merge(known->allocations.items, known->allocations.count, 0);
    known->is_listed = true;
    return CW_OK;
}

static bool find_buffer(cw_context *context, uint64_t byte, cw_access *out) {
    cw_usage *usage = cw_usage_find(context, byte);
    if (usage)
        *out = (cw_access){.range = usage->range, .owner = CW_OWNER_USAGE, .of.usage = usage};
    return usage;
}

static bool find_variable(const cw_unit *unit, cw_range byte, cw_access *out) {
    if (!cw_ranges_meet(unit->constants.items, unit->constants.count, byte) &&
        !cw_ranges_meet(unit->globals.items, unit->globals.count, byte))
        return false;
    const cw_variable *variable = cw_unit_variable_at(unit, byte);
    if (variable)
        *out = (cw_access){.range = cw_variable_range(variable),
                           .owner = CW_OWNER_VARIABLE,
                           .of.variable = variable};
    return variable;
}

/* An array or an allocation may move, after which its old address means nothing. */
static bool find_graph_buffer(const cw_program *program, cw_range byte, cw_access *out) {
    for (size_t i = 0; program->addresses && i < program->locals.count; i++) {
        const cw_local *local = program->locals.items[i];
        if (local->kind != CW_VALUE_GRAPH_BUFFER || local->counts ||
            !cw_range_holds(cw_range_at(program->addresses[i], local->size), byte))
            continue;
        *out = (cw_access){.range = cw_range_at(local->address, local->size),
                           .owner = CW_OWNER_LOCAL,
                           .of.local = local};
        return true;
    }
    return false;
}

static bool find_named(const cw_known_memory *known, uint64_t address, cw_access *out) {
    const cw_range byte = cw_range_at(address, 1);
    for (size_t i = 0; i < known->units.count; i++)
        if (find_variable(known->units.items[i], byte, out))
            return true;
    if (find_graph_buffer(known->program, byte, out))
        return true;
    const cw_range *allocations = known->allocations.items;
    if (!cw_ranges_meet(allocations, known->allocations.count, byte))
        return false;
    *out = (cw_access){
        .range = allocations[cw_ranges_search(allocations, known->allocations.count, byte.end)]};
    return true;
}

static cw_status find_byte(cw_known_memory *known, uint64_t address, cw_access *matches,
                           size_t *count) {
    bool found = find_buffer(known->program->context, address, &matches[*count]);
    if (!found && !known->is_listed)
        CW_TRY(list_memory(known));
    *count += found || find_named(known, address, &matches[*count]);
    return CW_OK;
}

/* Nobody can have made an address from a buffer whose own has not been handed out. */
static bool is_concealed(const cw_access *match) {
    return match->owner == CW_OWNER_USAGE && !atomic_load(&match->of.usage->exposed);
}

cw_status cw_known_memory_find(cw_known_memory *known, uint64_t address,
                               cw_access matches[CW_MAX_MATCHES], size_t *count) {
    *count = 0;
    CW_TRY(find_byte(known, address, matches, count));
    known->was_needed |= !*count || matches->owner != CW_OWNER_USAGE;
    if (*count && matches->range.begin < address)
        return CW_OK;
    const cw_status status = find_byte(known, address - 1, matches, count);
    if (*count == CW_MAX_MATCHES && (is_concealed(&matches[0]) || is_concealed(&matches[1]))) {
        const size_t dropped = is_concealed(&matches[1]);
        cw_release(matches[dropped].of.usage);
        matches[0] = matches[1 - dropped];
        *count = 1;
    }
    return status;
}

void cw_known_memory_free(cw_known_memory *known) {
    cw_vec_free(&known->allocations);
    cw_vec_free(&known->units);
}
