#include "graph/launch_values.h"

#include "base/entry.h"
#include "graph/launch_shape.h"
#include "graph/layout.h"

static cw_ptx_value bits_at(const void *bytes, uint64_t offset, uint32_t size) {
    cw_ptx_value value = {.kind = CW_PTX_VALUE_BITS};
    memcpy(&value.bits, (const char *)bytes + offset, size);
    return value;
}

cw_ptx_value cw_operand_value(const cw_operand *operand, uint64_t offset, uint32_t size) {
    if (operand->kind == CW_VALUE_UNSET || !cw_range_fits(offset, size, cw_operand_width(operand)))
        return (cw_ptx_value){0};
    if (!cw_kind_is_memory(operand->kind))
        return bits_at(cw_operand_bytes(operand), offset, size);
    if (!cw_operand_range(operand).begin)
        return (cw_ptx_value){.kind = CW_PTX_VALUE_BITS};
    return (cw_ptx_value){.kind = size == CW_WORD ? CW_PTX_VALUE_ADDRESS : CW_PTX_VALUE_UNKNOWN};
}

cw_ptx_value cw_given_value(const cw_program *program, const cw_operand **given, uint64_t offset,
                            uint32_t size) {
    *given = cw_operand_at(*given, &offset, size);
    if (!*given || cw_operand_is_from_memory(*given))
        return (cw_ptx_value){0};
    if ((*given)->kind != CW_VALUE_INPUT)
        return cw_operand_value(*given, offset, size);
    const cw_operand bound = cw_operand_bind(program, **given);
    return cw_operand_value(&bound, offset, size);
}

static cw_status read_value(const cw_program *program, const cw_graph_node *node,
                            const cw_value_sources *sources, const cw_ptx_location *location,
                            cw_ptx_value *out) {
    *out = (cw_ptx_value){0};
    if (location->space == CW_PTX_PARAM) {
        const cw_operand *given = &node->operands[location->index];
        const cw_ptx_value value =
            cw_given_value(program, &given, location->offset, location->size);
        if (given && (given->kind != CW_VALUE_INPUT || sources->binds_inputs))
            *out = value;
        return CW_OK;
    }
    const cw_variable *variable =
        cw_function_find_variable(cw_kernel_node_function(node), location);
    if (!variable || !cw_range_fits(location->offset, location->size, variable->code->size))
        return CW_OK;
    if (variable->fixed)
        *out = bits_at(variable->fixed, location->offset, location->size);
    else if (sources->read_constant)
        return sources->read_constant(sources->user, variable, location, out);
    return CW_OK;
}

/* A shape that is not valid is reported when its node is lowered. */
static bool read_shape(const cw_program *program, const cw_graph_node *node, bool binds_inputs,
                       cw_launch_shape *out) {
    const cw_code_kernel *code = cw_kernel_node_function(node)->code;
    for (size_t i = 0; i < cw_kernel_node_shape_operand_count(node); i++) {
        const cw_operand *count = &node->operands[code->param_count + i];
        if (count->kind == CW_VALUE_INPUT &&
            (!binds_inputs || cw_operand_bind(program, *count).kind == CW_VALUE_UNSET))
            return false;
    }
    cw_error_keep(true);
    const cw_status status = cw_kernel_node_shape(program, node, out);
    cw_error_keep(false);
    return status == CW_OK && !code->grid_counts_clusters && out->grid[0] && out->grid[1] &&
           out->grid[2];
}

cw_status cw_launch_values_read(const cw_program *program, const cw_graph_node *node,
                                const cw_value_sources *sources, cw_launch_values *out) {
    out->slice = NULL;
    cw_launch_shape shape;
    if (!read_shape(program, node, sources->binds_inputs, &shape))
        return CW_OK;
    out->launch = (cw_ptx_launch){.grid = {shape.grid[0], shape.grid[1], shape.grid[2]},
                                  .block = {shape.block[0], shape.block[1], shape.block[2]},
                                  .shared_bytes = shape.shared_bytes,
                                  .cooperative = node->as.kernel.cooperative};
    const cw_ptx_slice *slice = NULL;
    CW_TRY(cw_function_get_slice(cw_kernel_node_function(node), &slice));
    if (!slice)
        return CW_OK;

    size_t count;
    const cw_ptx_location *inputs = cw_ptx_slice_inputs(slice, &count);
    out->values.count = 0;
    CW_TRY(cw_vec_reserve(&out->values, count));
    for (; out->values.count < count; out->values.count++)
        CW_TRY(read_value(program, node, sources, &inputs[out->values.count],
                          &out->values.items[out->values.count]));
    out->launch.values = out->values.items;
    out->slice = slice;
    return CW_OK;
}

void cw_launch_values_free(cw_launch_values *values) {
    cw_vec_free(&values->values);
}
