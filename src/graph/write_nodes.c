/* The nodes that write bytes: constant, copy and fill. */
#include "base/entry.h"
#include "graph/program.h"
#include "module/symbol.h"

static cw_status take_symbol(cw_program *program, const cw_constant_desc *desc,
                             cw_graph_node *node) {
    CW_TRY(cw_node_take_module(program, desc->module));
    if (!desc->symbol)
        return cw_fail(CW_E_INVALID, ".symbol is NULL");
    CW_TRY(cw_module_find_symbol(desc->module, desc->symbol, &node->as.constant.symbol));
    const cw_status status = cw_program_hold(program, node->as.constant.symbol);
    cw_release(node->as.constant.symbol);
    return status;
}

static cw_status describe_constant(cw_program *program, const void *desc, cw_graph_node *node) {
    cw_constant_desc d;
    CW_TRY(cw_import(cw_constant_desc, size, &d, desc));
    CW_TRY(cw_node_take_name(program, node, d.name, d.after, d.after_count));
    CW_TRY(take_symbol(program, &d, node));
    const cw_symbol *symbol = node->as.constant.symbol;
    if (!d.name)
        node->name = symbol->found.name;

    if (!cw_range_fits(d.offset, d.size ? d.size : 1, symbol->size))
        return cw_fail(CW_E_MISMATCH,
                       ".offset %zu and .size %zu leave the variable's %" PRIu64 " bytes", d.offset,
                       d.size, symbol->size);
    node->as.constant.offset = d.offset;
    node->as.constant.size = d.size ? d.size : symbol->size - d.offset;

    CW_TRY(cw_node_make_room(program, node, 1));
    CW_TRY_AT(cw_node_take(program, node, d.value), ".value");
    const cw_operand value = cw_program_operand(program, node, 0);
    if (cw_operand_width(value) == node->as.constant.size)
        return CW_OK;
    cw_error_set("the %s is %" PRIu64 " bytes, and .value is %s of %" PRIu64,
                 d.offset || d.size ? "range" : "variable", node->as.constant.size,
                 cw_kind_is_memory(value.kind) ? "an address" : cw_kind_name(value.kind),
                 cw_operand_width(value));
    if (cw_kind_is_memory(value.kind))
        cw_error_append("; to write what the memory holds, use cw_bytes, or copy it to cw_var");
    else if (!d.size && value.size < node->as.constant.size)
        cw_error_append("; to write a part, give .offset and .size");
    return CW_E_MISMATCH;
}

cw_range cw_constant_node_range(const cw_graph_node *node, size_t copy) {
    return cw_range_at(node->as.constant.symbol->variables[copy]->address +
                           node->as.constant.offset,
                       node->as.constant.size);
}

static cw_status take_sides(cw_program *program, cw_graph_node *node, cw_value to,
                            const char *source_field, cw_value source) {
    CW_TRY(cw_node_make_room(program, node, 2));
    CW_TRY_AT(cw_node_take_memory(program, node, to), ".to");
    CW_TRY_AT(cw_node_take(program, node, source), "%s", source_field);
    node->operands[CW_OPERAND_TO].access = CW_ACCESS_WRITE;
    node->operands[CW_OPERAND_FROM].access = CW_ACCESS_READ;
    return CW_OK;
}

static cw_status describe_copy(cw_program *program, const void *desc, cw_graph_node *node) {
    cw_copy_desc d;
    CW_TRY(cw_import(cw_copy_desc, from, &d, desc));
    CW_TRY(cw_node_take_name(program, node, d.name, d.after, d.after_count));
    return take_sides(program, node, d.to, ".from", d.from);
}

static cw_status check_copy(const cw_program *program, const cw_graph_node *node) {
    const cw_operand to = cw_program_operand(program, node, CW_OPERAND_TO);
    const cw_operand from = cw_program_operand(program, node, CW_OPERAND_FROM);
    if (to.size != from.size)
        return cw_fail(CW_E_MISMATCH,
                       ".to is %" PRIu64 " bytes and .from is %" PRIu64
                       "; to copy a part, use cw_slice",
                       to.size, from.size);
    if (cw_kind_is_memory(from.kind) &&
        cw_ranges_overlap(cw_operand_range(to), cw_operand_range(from)))
        return cw_fail(CW_E_INVALID,
                       ".to and .from overlap, and CUDA leaves such a copy undefined");
    return CW_OK;
}

static cw_status describe_fill(cw_program *program, const void *desc, cw_graph_node *node) {
    cw_fill_desc d;
    CW_TRY(cw_import(cw_fill_desc, value, &d, desc));
    CW_TRY(cw_node_take_name(program, node, d.name, d.after, d.after_count));
    return take_sides(program, node, d.to, ".value",
                      d.value.kind == CW_VALUE_NONE ? cw_u8(0) : d.value);
}

static cw_status check_fill(const cw_program *program, const cw_graph_node *node) {
    const cw_operand to = cw_program_operand(program, node, CW_OPERAND_TO);
    const cw_operand value = cw_program_operand(program, node, CW_OPERAND_FROM);
    if (!cw_kind_is_scalar(value.kind))
        return cw_fail(CW_E_MISMATCH, ".value must be a scalar, not %s", cw_kind_name(value.kind));
    if (to.size % value.size)
        return cw_fail(CW_E_MISMATCH,
                       ".to is %" PRIu64 " bytes, which values of %" PRIu64 " do not fill", to.size,
                       value.size);
    if (cw_operand_range(to).begin % value.size)
        return cw_fail(CW_E_MISMATCH, ".to is not aligned to the value's %" PRIu64 " bytes",
                       value.size);
    return CW_OK;
}

const cw_node_type cw_constant_node = {CW_NODE_CONSTANT, "constant", describe_constant, NULL};
const cw_node_type cw_copy_node = {CW_NODE_COPY, "copy", describe_copy, check_copy};
const cw_node_type cw_fill_node = {CW_NODE_FILL, "fill", describe_fill, check_fill};
