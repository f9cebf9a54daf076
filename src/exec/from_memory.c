#include "exec/from_memory.h"

#include "graph/label.h"
#include "graph/launch_shape.h"
#include "lower/nodes.h"

typedef struct computation {
    cw_inputs *inputs;
    cw_program *program;
    cw_storage *storage;
    cw_locator locator;
} computation;

static cw_status compute_texture(computation *c, const cw_input *input) {
    const cw_derivation *derivation = input->derivation;
    const cw_operand memory = cw_operand_bind(c->program, derivation->args[CW_TEXTURE_MEMORY]);
    cw_texture_extent extent;
    CW_TRY(cw_texture_get_extent(c->program, derivation->args, derivation->sampling, &extent));
    cw_texture *texture;
    CW_TRY(cw_texture_cache_get(&c->storage->textures[input->index], c->program->context,
                                c->storage->log, cw_program_real_address(c->program, &memory),
                                extent, derivation->sampling, &texture));
    void **held = &c->inputs->settings[input->index].held;
    cw_release(*held); /* the cache or the log still has it */
    *held = cw_retain(texture);
    c->program->values.items[input->index].as.bits = texture->handle;
    return CW_OK;
}

static cw_status check_memory(computation *c, const cw_input *input, cw_operand memory) {
    cw_address address;
    CW_TRY(cw_locate_for_device(&c->locator, &memory, &address));
    if (input->derivation->kind == CW_DERIVED_TEXTURE && address.memory_kind == CW_MEMORY_PAGEABLE)
        return cw_fail(CW_E_INVALID, "a texture cannot be over host memory that is not pinned");
    return CW_OK;
}

static cw_status update_value(computation *c, const cw_operand *value);

// NOLINTNEXTLINE(misc-no-recursion): chains of derived values are limited
static cw_status compute(computation *c, const cw_input *input) {
    const cw_derivation *derivation = input->derivation;
    for (size_t i = 0; i < derivation->arg_count; i++) {
        const cw_operand *arg = &derivation->args[i];
        CW_TRY(update_value(c, arg));
        if (cw_kind_is_memory(cw_operand_kind(arg)))
            CW_TRY_AT(check_memory(c, input, cw_operand_bind(c->program, *arg)), "%s",
                      cw_label_derivation_argument(derivation, i).text);
    }
    return derivation->kind == CW_DERIVED_TEXTURE
               ? compute_texture(c, input)
               : cw_derive(c->program, input, &c->program->values.items[input->index],
                           &(bool){false});
}

static bool is_outdated(const computation *c, const cw_operand *value) {
    return value->kind == CW_VALUE_INPUT && c->inputs->settings[value->as.input->index].is_outdated;
}

// NOLINTNEXTLINE(misc-no-recursion)
static cw_status update_value(computation *c, const cw_operand *value) {
    if (!is_outdated(c, value))
        return CW_OK;
    CW_TRY_AT(compute(c, value->as.input), "%s", cw_label_input(value->as.input).text);
    c->inputs->settings[value->as.input->index].is_outdated = false;
    return CW_OK;
}

static cw_status update_node(computation *c, cw_node id) {
    const cw_graph_node *node = cw_program_node(c->program, id);
    const size_t count = node->part_count ? cw_node_value_count(node) : 0;
    size_t next = 0;
    while (next < count && !is_outdated(c, cw_node_value(node, next)))
        next++;
    if (next == count || !cw_node_can_run(c->program, node))
        return CW_OK;
    cw_status status = CW_OK;
    for (; next < count && status == CW_OK; next++)
        status = update_value(c, cw_node_value(node, next));
    if (cw_status_blames_values(status) && cw_node_has_no_blocks(c->program, node))
        return CW_OK;
    return cw_node_prefix_error(status, c->program, node, id);
}

cw_status cw_compute_values_from_memory(cw_inputs *inputs, cw_program *program, cw_storage *storage,
                                        bool for_all) {
    computation c = {inputs, program, storage, {.program = program}};
    for (size_t i = 0; for_all && i < inputs->derived.count; i++) {
        const cw_input *input = inputs->derived.items[i];
        inputs->settings[input->index].is_outdated = input->is_from_memory;
    }
    const size_t count = for_all ? program->nodes.count : inputs->stale.count;
    for (size_t i = 0; i < count; i++)
        CW_TRY(update_node(&c, for_all ? (cw_node)i + 1 : inputs->stale.items[i]));
    return CW_OK;
}
