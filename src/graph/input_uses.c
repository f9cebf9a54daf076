/* cw_graph_get_input_uses. */
#include "base/entry.h"
#include "graph/derived.h"
#include "graph/graph.h"

/* Whether the operand is the input, or a slice of it at any depth. */
static bool is_part_of(const cw_operand *operand, const cw_input *input) {
    while (operand->kind == CW_VALUE_INPUT && cw_input_is_slice(operand->as.input))
        operand = &operand->as.input->derivation->args[CW_SLICE_MEMORY];
    return operand->kind == CW_VALUE_INPUT && operand->as.input == input;
}

/* The pointer type that a fill, or a copy of a number, implies. Zero suits any, and a shorter
 * number is as likely to be a pattern of bytes, or the bits of a half. */
static const char *type_written(const cw_graph_node *node) {
    static const char *const types[] = {
        [CW_VALUE_I32] = "int*",  [CW_VALUE_U32] = "unsigned int*",  [CW_VALUE_F32] = "float*",
        [CW_VALUE_I64] = "long*", [CW_VALUE_U64] = "unsigned long*", [CW_VALUE_F64] = "double*"};
    const cw_operand *value = &node->operands[CW_OPERAND_FROM];
    const unsigned kind = cw_operand_kind(value);
    const bool is_zero = value->kind != CW_VALUE_INPUT && !value->as.bits;
    return kind < CW_COUNT_OF(types) && !is_zero ? types[kind] : NULL;
}

/* `index` counts as in cw_node_value. A struct's member has no type, and of the memory behind it
 * only what the node states is known. */
static cw_status describe_use(const cw_graph_node *node, size_t index, cw_input_use *out) {
    const uint8_t stated = cw_node_value(node, index)->access;
    *out = (cw_input_use){.node = node->id,
                          .access = (stated & CW_ACCESS_READ ? CW_PARAM_READ : 0) |
                                    (stated & CW_ACCESS_WRITE ? CW_PARAM_WRITTEN : 0)};
    if (node->type == &cw_kernel_node && index < cw_kernel_node_function(node)->code->param_count) {
        cw_param_info param;
        CW_TRY(cw_module_describe_param(node->as.kernel.record->module,
                                        cw_kernel_node_function(node), index, &param));
        out->type = param.type;
        out->access |= param.access;
    } else if (cw_node_is_copy_or_fill(node) && index == CW_OPERAND_TO) {
        out->type = type_written(node);
    } else if (!stated) {
        out->access = CW_PARAM_ACCESS_UNKNOWN;
    }
    return CW_OK;
}

typedef CW_VEC(cw_input_use) use_list;

static cw_status list_uses(const cw_graph *graph, cw_value value, use_list *out) {
    const cw_program *program = &graph->program;
    CW_LOCK_CODE(program->context);
    CW_LOCK(&graph->lock);
    const cw_input *input;
    CW_TRY(cw_program_find_input(program, value, &input));
    if (!cw_kind_is_memory(input->initial.kind))
        return cw_fail(CW_E_MISMATCH, "input '%s' is not memory", input->name);
    for (size_t n = 0; n < program->nodes.count; n++) {
        const cw_graph_node *node = program->nodes.items[n];
        for (size_t i = 0; i < cw_node_value_count(node); i++) {
            if (!is_part_of(cw_node_value(node, i), input))
                continue;
            cw_input_use use;
            CW_TRY(describe_use(node, i, &use));
            CW_TRY(cw_vec_push(out, use));
        }
    }
    return CW_OK;
}

cw_status cw_graph_get_input_uses(const cw_graph *graph, cw_value input, cw_input_use *uses,
                                  size_t *count) {
    CW_ENTER();
    CW_REQUIRE(graph);
    CW_REQUIRE(count);
    use_list list = {0};
    cw_status status = list_uses(graph, input, &list);
    if (status == CW_OK) {
        if (uses && *count < list.count)
            status =
                cw_fail(CW_E_INVALID, "there are %zu uses, and room for %zu", list.count, *count);
        for (size_t i = 0; uses && status == CW_OK && i < list.count; i++)
            uses[i] = list.items[i];
        *count = list.count;
    }
    cw_vec_free(&list);
    return cw_graph_prefix_error(status, graph);
}
