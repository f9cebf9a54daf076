/* Constant nodes. */
#include "base/entry.h"
#include "graph/program.h"
#include "module/symbol.h"

static cw_status take_symbol(cw_program *program, const cw_constant_desc *desc,
                             cw_graph_node *node) {
    CW_TRY(cw_node_hold_module(program, desc->module));
    if (!desc->symbol)
        return cw_fail(CW_E_INVALID, ".symbol is NULL");
    CW_TRY(cw_symbol_create(desc->module, desc->symbol, &node->as.constant.symbol));
    CW_TRY(cw_program_adopt(program, node->as.constant.symbol));
    return cw_symbol_check_writable(node->as.constant.symbol);
}

static cw_status describe_constant(cw_program *program, const void *desc, cw_graph_node *node) {
    cw_constant_desc d;
    CW_TRY(cw_import(cw_constant_desc, size, &d, desc));
    CW_TRY(cw_node_set_head(program, node, CW_HEAD_OF(d)));
    CW_TRY(take_symbol(program, &d, node));
    const cw_symbol *symbol = node->as.constant.symbol;
    if (!d.name)
        node->name = symbol->name;

    if (!cw_range_fits(d.offset, d.size ? d.size : 1, symbol->size))
        return cw_fail(CW_E_MISMATCH,
                       ".offset %zu and .size %zu leave the variable's %" PRIu64 " bytes", d.offset,
                       d.size, symbol->size);
    node->as.constant.offset = d.offset;
    node->as.constant.size = d.size ? d.size : symbol->size - d.offset;

    CW_TRY(cw_node_reserve_operands(program, node, 1));
    CW_TRY_AT(cw_node_add_operand(program, node, &d.value), ".value");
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
    return cw_range_at(cw_symbol_copy(node->as.constant.symbol, copy)->address +
                           node->as.constant.offset,
                       node->as.constant.size);
}

const cw_node_type cw_constant_node = {
    .kind = CW_NODE_CONSTANT, .name = "constant", .describe = describe_constant, .fits_body = true};
