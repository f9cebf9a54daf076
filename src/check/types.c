/* Where a C++ name shows a parameter's type, adding the node has checked it. The PTX shows the
 * rest, and the types of scalar variables. */
#include "check/pass.h"

/* As a float, a small integer is subnormal. Nobody means that as a bit pattern. */
static bool is_subnormal(uint64_t bits, uint64_t size) {
    return (size == 4 && bits < UINT64_C(1) << 23) || (size == 8 && bits < UINT64_C(1) << 52);
}

typedef struct type_check {
    cw_mistake mistake;
    bool wants_float;
    bool may_be_pointer;
    cw_operand value; /* bound */
} type_check;

/* Zero has the same bits either way, and an unsigned integer is how to give a float's bits. */
static bool is_mistaken(const cw_check_pass *pass, const cw_operand *given, type_check *check) {
    if ((given->kind == CW_VALUE_INPUT && pass->time == CW_AT_INSTANTIATION) ||
        cw_operand_is_from_memory(given))
        return false;
    const cw_operand value = check->value = cw_operand_bind(pass->program, *given);
    if (!cw_kind_is_scalar(value.kind) || cw_kind_is_integer(value.kind) != check->wants_float)
        return false;
    const uint64_t bits = cw_operand_value(&value, 0, (uint32_t)value.size).bits;
    const bool may_be_bits = check->wants_float && !cw_kind_is_signed(value.kind);
    check->mistake.is_certain &= !may_be_bits;
    return bits && (!may_be_bits || is_subnormal(bits, value.size)) &&
           cw_mistake_matters(pass, check->mistake);
}

static cw_status report(cw_check_pass *pass, const type_check *check, cw_label place) {
    const unsigned width = 8 * (unsigned)check->value.size;
    const char *given = cw_kind_name(check->value.kind);
    if (check->may_be_pointer)
        return cw_report(pass, check->mistake,
                         "gives %s for %s, which is an integer or a pointer. The bits are not "
                         "converted, so use cw_i64, cw_u64 or memory.",
                         given, place.text);
    if (!check->wants_float)
        return cw_report(pass, check->mistake,
                         "gives %s for %s, which is an integer. The bits are not converted, so use "
                         "cw_i%u or cw_u%u.",
                         given, place.text, width, width);
    return cw_report(pass, check->mistake,
                     "gives %s for %s, which is a float. The bits are not converted, so use %s.",
                     given, place.text,
                     width == 64   ? "cw_f64"
                     : width == 32 ? "cw_f32"
                                   : "an unsigned integer that holds the float's bits");
}

/* PTX declares a pointer and a size_t alike, and its instructions seldom tell them apart. */
static cw_status check_arguments(cw_check_pass *pass) {
    const cw_function *function = cw_kernel_node_function(pass->node);
    const cw_ptx_summary *summary = &function->analysis->summary;
    for (size_t i = 0; i < summary->param_count; i++) {
        const cw_ptx_param_class wanted = summary->params[i];
        const bool is_number = wanted == CW_PTX_PARAM_FLOAT || wanted == CW_PTX_PARAM_INTEGER;
        if (function->types[i].type_class != CW_TYPE_UNKNOWN ||
            (!is_number && wanted != CW_PTX_PARAM_POINTER && !summary->refuses_float[i]))
            continue;
        type_check check = {
            {CW_MISTAKE_TYPE, i, is_number && cw_analysis_is_complete(function->analysis)},
            .wants_float = wanted == CW_PTX_PARAM_FLOAT,
            .may_be_pointer = !is_number};
        if (is_mistaken(pass, &pass->node->operands[i], &check) &&
            (is_number || check.value.size == CW_WORD))
            CW_TRY(report(pass, &check, cw_label_field(pass->node, i)));
    }
    return CW_OK;
}

/* A kernel may test for it, so it is only a warning. */
static cw_status check_handles(cw_check_pass *pass) {
    const cw_ptx_summary *summary = &cw_kernel_node_function(pass->node)->analysis->summary;
    for (size_t i = 0; pass->time == CW_AT_LAUNCH && i < summary->handles.count; i++) {
        const cw_ptx_location *location = &summary->handles.items[i].location;
        const cw_operand *given = &pass->node->operands[location->index];
        const cw_ptx_value value = cw_given_value(pass->program, &given, location->offset, CW_WORD);
        const cw_mistake mistake = {CW_MISTAKE_TYPE, location->index, false};
        if (value.kind == CW_PTX_VALUE_BITS && !value.bits && given->kind == CW_VALUE_INPUT &&
            cw_kind_is_texture_or_surface(cw_operand_kind(given)) &&
            cw_mistake_matters(pass, mistake))
            CW_TRY(cw_report(pass, mistake,
                             "uses %s in %s, which has no texture or surface object yet. Bind the "
                             "input or set it.",
                             cw_label_input(given->as.input).text,
                             cw_label_field(pass->node, location->index).text));
    }
    return CW_OK;
}

static cw_status check_written_value(cw_check_pass *pass, const cw_symbol *symbol) {
    const cw_graph_node *node = pass->node;
    const cw_operand *given =
        &node->operands[node->type == &cw_constant_node ? 0 : CW_OPERAND_FROM];
    cw_variable *variable = cw_symbol_copy(symbol, 0);
    cw_declaration declared;
    CW_TRY(cw_variable_get_declaration(variable, &declared));
    type_check check = {{CW_MISTAKE_TYPE, 0, declared.is_usable}, .wants_float = declared.is_float};
    if (!declared.scalar_size || !is_mistaken(pass, given, &check) ||
        check.value.size != declared.scalar_size)
        return CW_OK;
    return report(pass, &check, cw_label_variable(variable));
}

cw_status cw_check_types(cw_check_pass *pass) {
    const cw_graph_node *node = pass->node;
    if (node->type == &cw_kernel_node) {
        CW_TRY(check_handles(pass));
        return check_arguments(pass);
    }
    const cw_symbol *symbol = cw_node_written_symbol(pass->program, node);
    if (!symbol || (pass->time == CW_AT_INSTANTIATION && node->operands->kind == CW_VALUE_INPUT))
        return CW_OK;
    return check_written_value(pass, symbol);
}
