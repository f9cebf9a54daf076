#include "lower/nodes.h"

#include "driver/buffer.h"
#include "graph/launch_shape.h"
#include "graph/layout.h"

#include <string.h>

/* Addresses. */

static cw_status find_allocation(cw_locator *locator, unsigned kind, cw_range range,
                                 cw_memory_info *out) {
    const size_t room = CW_COUNT_OF(locator->known);
    for (size_t i = 0; kind == CW_VALUE_DEVICE && i < locator->known_count && i < room; i++) {
        *out = locator->known[i];
        if (cw_range_holds(out->mapped, range))
            return CW_OK;
    }
    CW_TRY(cw_memory_query(locator->program->context, kind, range, out));
    if (kind == CW_VALUE_DEVICE)
        locator->known[locator->known_count++ % room] = *out;
    return CW_OK;
}

static cw_status locate(cw_locator *locator, const cw_operand *memory, cw_address *out) {
    if (cw_kind_is_local(memory->kind)) {
        *out = (cw_address){.offset = memory->offset,
                            .base = CW_BASE_LOCALS + memory->as.local->index};
        return CW_OK;
    }
    const cw_range range = cw_operand_range(memory);
    cw_memory_info info = {.memory_kind = CW_MEMORY_DEVICE};
    if (memory->kind == CW_VALUE_BUFFER && memory->as.buffer->is_borrowed)
        info = memory->as.buffer->borrowed;
    else if (memory->kind == CW_VALUE_BUFFER && memory->as.buffer->data)
        info.memory_kind = CW_MEMORY_PINNED;
    else if ((memory->kind == CW_VALUE_DEVICE || memory->kind == CW_VALUE_HOST) && memory->size &&
             !memory->is_plain)
        CW_TRY(find_allocation(locator, memory->kind, range, &info));
    *out = (cw_address){.offset = range.begin,
                        .memory_kind = (uint8_t)info.memory_kind,
                        .foreign = info.foreign,
                        .unmapped = info.unmapped,
                        .constant = cw_operand_is_constant_memory(*memory)};
    return CW_OK;
}

cw_status cw_locate_for_device(cw_locator *locator, const cw_operand *memory, cw_address *out) {
    CW_TRY(locate(locator, memory, out));
    if (out->memory_kind == CW_MEMORY_PAGEABLE &&
        !(locator->program->context->features & CW_FEATURE_PAGEABLE_ARGUMENTS))
        return cw_fail(CW_E_INVALID,
                       "device code cannot access host memory that is not pinned; use a buffer "
                       "made with CW_BUFFER_HOST, or copy the memory to a buffer first");
    if (out->unmapped)
        return cw_fail(CW_E_INVALID,
                       "kernels on this device cannot access 0x%" PRIx64
                       ": it is on another GPU with no peer access, or is host memory that is "
                       "mapped at a different device address; a copy node can read and write it",
                       out->offset);
    return CW_OK;
}

/* Stores an address among a step's words, for device code to use. */
static cw_status put_device_address(cw_locator *locator, const cw_operand *memory,
                                    cw_step_data *data, cw_step *step, size_t offset) {
    cw_address address;
    CW_TRY(cw_locate_for_device(locator, memory, &address));
    return cw_step_put_address(data, step, offset, address);
}

static cw_status put_struct(cw_locator *locator, const cw_layout *layout, cw_step_data *data,
                            cw_step *step) {
    const size_t start = step->words.count * sizeof(uint64_t);
    CW_TRY(cw_step_put_bytes(data, step, layout->base.as.bytes, layout->base.size));
    for (const cw_member *member = layout->members; member < layout->members + layout->count;
         member++) {
        const cw_operand value = cw_operand_bind(locator->program, member->value);
        if (cw_kind_is_memory(value.kind))
            CW_TRY_AT(put_device_address(locator, &value, data, step, start + member->offset),
                      "the member at offset %u", member->offset);
        else
            memcpy((char *)(data->words.items + step->words.first) + start + member->offset,
                   cw_operand_bytes(&value), member->width);
    }
    return CW_OK;
}

/* Appends a bound operand's bytes to a step's words, with the addresses that they hold. */
static inline cw_status put_operand(cw_locator *locator, const cw_operand *operand,
                                    cw_step_data *data, cw_step *step) {
    if (operand->kind == CW_VALUE_STRUCT)
        return put_struct(locator, operand->as.layout, data, step);
    if (operand->kind == CW_VALUE_BYTES)
        return cw_step_put_bytes(data, step, operand->as.bytes, operand->size);
    const size_t start = step->words.count * sizeof(uint64_t);
    CW_TRY(cw_step_put_word(data, step, operand->as.bits));
    return cw_kind_is_memory(operand->kind)
               ? put_device_address(locator, operand, data, step, start)
               : CW_OK;
}

/* Kernels. */

cw_status cw_lower_argument(cw_locator *locator, const cw_graph_node *node, size_t index,
                            cw_step_data *data, cw_step *step) {
    const cw_operand argument = cw_program_operand(locator->program, node, index);
    CW_TRY_AT(put_operand(locator, &argument, data, step), ".args[%zu]", index);
    return CW_OK;
}

cw_status cw_lower_kernel(cw_locator *locator, const cw_graph_node *node, cw_step_data *data,
                          cw_step *step) {
    cw_kernel_step *kernel = &step->as.kernel;
    step->kind = CW_STEP_KERNEL;
    cw_launch_shape shape;
    CW_TRY(cw_kernel_node_shape(locator->program, node, &shape));
    if (!shape.grid[0] || !shape.grid[1] || !shape.grid[2]) {
        step->idle = true;
        step->enabled = false;
        for (size_t i = 0; i < 3; i++)
            shape.grid[i] = cw_kernel_node_cluster(node, i);
    }
    kernel->function = node->as.kernel.record->function;
    memcpy(kernel->grid, shape.grid, sizeof kernel->grid);
    memcpy(kernel->block, shape.block, sizeof kernel->block);
    memcpy(kernel->cluster, node->as.kernel.cluster, sizeof kernel->cluster);
    kernel->priority = node->as.kernel.priority;
    kernel->requirements = cw_kernel_node_requirements(node, &shape);

    for (size_t i = 0; i < kernel->function->code->param_count; i++) {
        const cw_operand *value = cw_program_value(locator->program, &node->operands[i]);
        if (cw_kind_is_scalar(value->kind)) { /* most are, and they need no binding */
            CW_TRY(cw_step_put_word(data, step, value->as.bits));
            continue;
        }
        CW_TRY(cw_lower_argument(locator, node, i, data, step));
    }
    return CW_OK;
}

/* Constants, copies and fills. Each checks its values before it adds a step. */

/* Plain bytes may be many, so they are not copied. */
static cw_status set_value(cw_locator *locator, const cw_operand *value, cw_step_data *data,
                           cw_step *step) {
    step->as.value.size = cw_operand_width(value);
    if (value->kind != CW_VALUE_BYTES)
        return put_operand(locator, value, data, step);
    step->as.value.bytes = value->as.bytes;
    return CW_OK;
}

cw_status cw_lower_constant_value(cw_locator *locator, const cw_graph_node *node,
                                  cw_step_data *data, cw_step *step) {
    const cw_operand value = cw_program_operand(locator->program, node, 0);
    if (step->enabled)
        CW_TRY_AT(set_value(locator, &value, data, step), ".value");
    return CW_OK;
}

static cw_status lower_transfer(cw_locator *locator, const cw_graph_node *node, cw_step_list *list,
                                cw_step *step) {
    const cw_operand to = cw_program_operand(locator->program, node, CW_OPERAND_TO);
    const cw_operand from = cw_program_operand(locator->program, node, CW_OPERAND_FROM);
    cw_transfer_step *transfer = &step->as.transfer;
    step->kind = node->type == &cw_copy_node ? CW_STEP_COPY : CW_STEP_MEMSET;
    transfer->rect = cw_write_node_rect(locator->program, node);
    if (!transfer->rect.width) {
        step->idle = true;
        step->enabled = false;
        return CW_OK;
    }

    CW_TRY_AT(locate(locator, &to, &transfer->to), ".to");
    if (step->kind == CW_STEP_MEMSET) {
        transfer->value = from.as.bits;
        transfer->value_size = (uint32_t)from.size;
        return CW_OK;
    }
    if (cw_kind_is_memory(from.kind)) {
        CW_TRY_AT(locate(locator, &from, &transfer->from), ".from");
        return CW_OK;
    }
    transfer->from = (cw_address){.base = CW_BASE_UPLOAD};
    cw_step upload = cw_step_like(step, CW_STEP_UPLOAD);
    CW_TRY(set_value(locator, &from, &list->data, &upload));
    return cw_steps_add(list, &upload);
}

/* Host and capture nodes. */

static cw_status put_callback_argument(cw_locator *locator, const cw_operand *operand,
                                       cw_step_data *data, cw_step *step) {
    cw_value value = {.kind = operand->kind, .as.u64 = operand->as.bits, .size = operand->size};
    if (!cw_kind_is_memory(operand->kind) || operand->kind == CW_VALUE_NULL)
        return cw_step_put_bytes(data, step, &value, sizeof value);

    cw_address address;
    CW_TRY(locate(locator, operand, &address));
    const bool captures = step->kind == CW_STEP_CAPTURE;
    /* A captured copy would read it at launch, before the nodes ahead of this one had run. */
    if (captures && address.memory_kind == CW_MEMORY_PAGEABLE)
        return cw_fail(CW_E_INVALID, "captured work cannot use host memory that is not pinned; use "
                                     "a buffer made with CW_BUFFER_HOST");
    value.kind =
        captures && address.memory_kind == CW_MEMORY_DEVICE ? CW_VALUE_DEVICE : CW_VALUE_HOST;
    const size_t start = step->words.count * sizeof(uint64_t);
    CW_TRY(cw_step_put_bytes(data, step, &value, sizeof value));
    return cw_step_put_address(data, step, start + offsetof(cw_value, as), address);
}

static cw_status lower_callback(cw_locator *locator, const cw_graph_node *node, cw_step_data *data,
                                cw_step *step) {
    step->kind = node->type == &cw_capture_node ? CW_STEP_CAPTURE : CW_STEP_CALLBACK;
    step->as.user.callback = node->as.user.callback;
    step->as.user.arg_count = node->as.user.arg_count;
    for (size_t i = 0; i < node->as.user.arg_count; i++) {
        const cw_operand argument = cw_program_operand(locator->program, node, i);
        CW_TRY_AT(put_callback_argument(locator, &argument, data, step), ".args[%zu]", i);
    }
    return CW_OK;
}

/* If, switch and while nodes. A built-in kernel sets the condition just ahead of each, and for a
 * loop once more at the end of its body. */

/* A value that does not fit counts as true, and as past a switch's last body. */
static uint32_t condition_value(cw_operand integer) {
    uint64_t value;
    return cw_operand_count(integer, &value) && value < UINT32_MAX ? (uint32_t)value : UINT32_MAX;
}

static cw_status put_condition_address(cw_locator *locator, const cw_graph_node *node, size_t index,
                                       cw_step_data *data, cw_step *step, size_t offset) {
    if (index >= node->operand_count)
        return CW_OK;
    const cw_operand memory = cw_program_operand(locator->program, node, index);
    return cw_kind_is_memory(memory.kind) ? put_device_address(locator, &memory, data, step, offset)
                                          : CW_OK;
}

/* The condition of a node that cannot run is 0. That may select an else or a first body, but the
 * nodes there are disabled too. */
static cw_status add_set_condition(cw_locator *locator, const cw_graph_node *node,
                                   cw_step_list *list, cw_step step) {
    const cw_program *program = locator->program;
    const bool runs = cw_node_can_run(program, node);
    cw_set_condition_args args = {.limit = runs ? UINT64_MAX : 0,
                                  .after_iteration = step.ends_loop};
    const cw_operand condition = cw_program_operand(program, node, CW_OPERAND_CONDITION);
    if (runs && !cw_kind_is_memory(condition.kind))
        args.value = condition_value(condition);
    if (runs && node->type == &cw_while_node)
        (void)cw_operand_count(cw_program_operand(program, node, CW_OPERAND_LIMIT), &args.limit);

    cw_step_data *data = &list->data;
    step.kind = CW_STEP_KERNEL;
    CW_TRY(cw_step_set_builtin(data, &step, CW_BUILTIN_SET_CONDITION, &args, sizeof args));
    CW_TRY(cw_step_put_address(data, &step, offsetof(cw_set_condition_args, handle),
                               (cw_address){.base = CW_BASE_HANDLE}));
    if (runs) {
        CW_TRY_AT(put_condition_address(locator, node, CW_OPERAND_CONDITION, data, &step,
                                        offsetof(cw_set_condition_args, condition)),
                  ".condition");
        CW_TRY_AT(put_condition_address(locator, node, CW_OPERAND_PASSES, data, &step,
                                        offsetof(cw_set_condition_args, iterations)),
                  ".passes");
        CW_TRY(put_condition_address(locator, node, CW_OPERAND_COUNTER, data, &step,
                                     offsetof(cw_set_condition_args, counter)));
    }
    return cw_steps_add(list, &step);
}

static cw_status lower_conditional(cw_locator *locator, const cw_graph_node *node,
                                   cw_step_list *list, cw_step *step) {
    step->kind = CW_STEP_HANDLE;
    CW_TRY(cw_steps_add(list, step));
    CW_TRY(add_set_condition(locator, node, list, *step));
    step->kind = CW_STEP_CONDITIONAL;
    step->as.conditional.kind = node->type->kind;
    step->as.conditional.body_count = node->as.body_count;
    return CW_OK;
}

cw_status cw_lower_loop_end(cw_locator *locator, cw_node id, uint32_t scope, cw_step_list *list) {
    return add_set_condition(
        locator, cw_program_node(locator->program, id), list,
        (cw_step){.enabled = true, .ends_loop = true, .node = id, .scope = scope});
}

/* Fills in the last step of the node's chain, after adding any others. */
static cw_status lower_by_kind(cw_locator *locator, const cw_graph_node *node, cw_step_list *list,
                               cw_step *step) {
    switch (node->type->kind) {
    case CW_NODE_KERNEL:
        return cw_lower_kernel(locator, node, &list->data, step);
    case CW_NODE_CONSTANT:
        step->kind = CW_STEP_CONSTANT;
        return cw_lower_constant_value(locator, node, &list->data, step);
    case CW_NODE_COPY:
    case CW_NODE_FILL:
        return lower_transfer(locator, node, list, step);
    case CW_NODE_HOST:
    case CW_NODE_CAPTURE:
        return lower_callback(locator, node, &list->data, step);
    case CW_NODE_ALLOC:
    case CW_NODE_FREE:
        step->kind = node->type == &cw_alloc_node ? CW_STEP_ALLOC : CW_STEP_FREE;
        step->as.allocation.local = node->operands->as.local->index;
        step->as.allocation.size = node->operands->size;
        break;
    case CW_NODE_EVENT_RECORD:
    case CW_NODE_EVENT_WAIT:
        step->kind = node->type == &cw_event_wait_node ? CW_STEP_EVENT_WAIT : CW_STEP_EVENT_RECORD;
        step->as.event = node->as.event;
        break;
    case CW_NODE_SUBGRAPH: /* with no nodes */
        step->kind = CW_STEP_EMPTY;
        break;
    case CW_NODE_IF:
    case CW_NODE_SWITCH:
    case CW_NODE_WHILE:
        return lower_conditional(locator, node, list, step);
    }
    return CW_OK;
}

cw_status cw_lower_node(cw_locator *locator, cw_node id, bool runs, uint32_t scope,
                        cw_step_list *list) {
    const cw_graph_node *node = cw_program_node(locator->program, id);
    if (cw_node_is_inlined(node))
        return CW_OK;
    const bool enabled = runs || node->type->conditional;
    cw_step step = {.enabled = enabled, .node = id, .scope = scope};

    /* The caller has checked the nodes that can run. A disabled constant's value is not used. */
    cw_status status =
        enabled || node->type == &cw_constant_node ? CW_OK : cw_node_check(locator->program, node);
    if (status == CW_OK)
        status = lower_by_kind(locator, node, list, &step);
    if (!enabled && cw_status_blames_values(status))
        step = cw_step_like(&step, CW_STEP_EMPTY);
    else
        CW_TRY(status);
    return cw_steps_add(list, &step);
}
