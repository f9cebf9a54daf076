/* The step of a fused kernel. Its argument is gathered from the steps that its nodes would have
 * had.
 */
#include "lower/passes.h"

typedef struct filler {
    cw_lowering *lowering;
    const cw_group *group;
    cw_step_data *data;
    cw_step *step;
    cw_node lowered; /* the node whose steps are in `of_member`, or 0 */
} filler;

static char *place_of(const filler *f, uint32_t offset) {
    return (char *)(f->data->words.items + f->step->words.first) + offset;
}

/* Gives the last step that the node would have had, or NULL if it would do nothing. */
static cw_status lower_member(filler *f, cw_node id, const cw_step **out) {
    cw_lowering *l = f->lowering;
    const cw_graph_node *node = cw_program_node(l->program, id);
    if (f->lowered != id) {
        f->lowered = id;
        cw_steps_clear(&l->of_member);
        if (cw_node_can_run(l->program, node))
            CW_TRY(cw_node_prefix_error(cw_lower_node(&l->locator, id, true, 0, &l->of_member),
                                        l->program, node, id));
    }
    const cw_step_id count = cw_steps_count(&l->of_member);
    *out = count && !cw_steps_at(&l->of_member, count)->idle ? cw_steps_at(&l->of_member, count)
                                                             : NULL;
    return CW_OK;
}

/* Copies some of a step's bytes, with the addresses among them. */
static cw_status copy_bytes(const filler *f, const cw_step *from, size_t start, uint32_t offset,
                            size_t size) {
    const cw_step_data *data = &f->lowering->of_member.data;
    const char *bytes = (const char *)cw_step_words(data, from);
    memcpy(place_of(f, offset), bytes + start, size);
    for (uint32_t i = 0; i < from->relocations.count; i++) {
        const cw_step_relocation each = data->relocations.items[from->relocations.first + i];
        if (each.offset - start < size)
            CW_TRY(cw_step_put_address(
                f->data, f->step, offset + each.offset - start,
                (cw_address){.offset = cw_word_at(bytes, each.offset), .base = each.base}));
    }
    return CW_OK;
}

/* True if the value is plain bytes, which are then in place. */
static bool fill_plain(const filler *f, const cw_ptx_slot *slot, const cw_operand *operand) {
    const cw_operand *value = cw_program_value(f->lowering->program, operand);
    const bool is_plain = cw_kind_is_scalar(value->kind) || value->kind == CW_VALUE_BYTES;
    if (is_plain)
        memcpy(place_of(f, slot->offset), cw_operand_bytes(value), slot->size);
    return is_plain;
}

static cw_status fill_argument(filler *f, const cw_ptx_slot *slot, const cw_graph_node *node) {
    cw_lowering *l = f->lowering;
    if (fill_plain(f, slot, &node->operands[slot->index]))
        return CW_OK;
    cw_step own = {0};
    f->lowered = 0;
    cw_steps_clear(&l->of_member);
    const cw_status status =
        cw_lower_argument(&l->locator, node, slot->index, &l->of_member.data, &own);
    return status == CW_OK ? copy_bytes(f, &own, 0, slot->offset, slot->size)
                           : cw_node_prefix_error(status, l->program, node, node->id);
}

static cw_status fill_parameter(filler *f, const cw_ptx_slot *slot) {
    const cw_fused_node *member = f->group->members.items[slot->owner];
    if (!member->state.runs)
        return CW_OK;
    if (member->code->function)
        return fill_argument(f, slot, member->node);
    const cw_step *own;
    CW_TRY(lower_member(f, member->node->id, &own));
    if (!own)
        return CW_OK;
    if (slot->index == CW_OPERAND_TO ||
        (slot->index == CW_OPERAND_FROM && own->kind == CW_STEP_COPY))
        return cw_step_put_address(f->data, f->step, slot->offset,
                                   slot->index ? own->as.transfer.from : own->as.transfer.to);
    memcpy(place_of(f, slot->offset), &member->transfer_args[slot->index], slot->size);
    return CW_OK;
}

static cw_status fill_constant(filler *f, const cw_ptx_slot *slot) {
    const cw_program *program = f->lowering->program;
    const cw_node id = f->group->constants.items[slot->owner];
    if (fill_plain(f, slot, cw_program_node(program, id)->operands))
        return CW_OK;
    const cw_step *own;
    CW_TRY(lower_member(f, id, &own));
    return own ? copy_bytes(f, own, 0, slot->offset, slot->size) : CW_OK;
}

/* The kernel that would have set the first condition has all but the barrier. */
static cw_status fill_loop(filler *f, const cw_ptx_slot *slot) {
    static const struct {
        size_t from, to, size;
    } fields[] = {
        {offsetof(cw_set_condition_args, condition), offsetof(cw_ptx_loop_args, condition),
         CW_WORD},
        {offsetof(cw_set_condition_args, iterations), offsetof(cw_ptx_loop_args, iterations),
         CW_WORD},
        {offsetof(cw_set_condition_args, limit), offsetof(cw_ptx_loop_args, limit), CW_WORD},
        {offsetof(cw_set_condition_args, value), offsetof(cw_ptx_loop_args, value),
         sizeof(uint32_t)}};
    const cw_step *conditional;
    CW_TRY(lower_member(f, f->group->node, &conditional));
    for (size_t i = 0; conditional && i < CW_COUNT_OF(fields); i++)
        CW_TRY(copy_bytes(f, conditional - 1, fields[i].from, slot->offset + (uint32_t)fields[i].to,
                          fields[i].size));
    if (!f->group->code.blocks_per_multiprocessor)
        return CW_OK;
    return cw_step_put_address(f->data, f->step, slot->offset + offsetof(cw_ptx_loop_args, barrier),
                               (cw_address){.base = CW_BASE_UPLOAD});
}

static cw_status fill_slot(filler *f, const cw_ptx_slot *slot) {
    const cw_group *group = f->group;
    union {
        uint64_t address;
        uint32_t sizes[3];
        cw_ptx_preload_args preload;
    } value;
    switch (slot->kind) {
    case CW_PTX_SLOT_PARAMETER:
        return fill_parameter(f, slot);
    case CW_PTX_SLOT_CONSTANT:
        return fill_constant(f, slot);
    case CW_PTX_SLOT_LOOP:
        return fill_loop(f, slot);
    case CW_PTX_SLOT_VARIABLE:
        value.address = group->members.items[slot->owner]->code->variables[slot->index]->address;
        break;
    case CW_PTX_SLOT_GRID:
        memcpy(value.sizes, group->members.items[slot->owner]->state.grid, sizeof value.sizes);
        break;
    case CW_PTX_SLOT_BOX:
        memcpy(value.sizes, group->members.items[slot->owner]->state.box, sizeof value.sizes);
        break;
    case CW_PTX_SLOT_STAGE:
        value.sizes[0] = cw_group_stage_blocks(group, slot->owner);
        break;
    case CW_PTX_SLOT_PRELOAD:
        value.preload = cw_group_preload(group, slot->owner);
        break;
    case CW_PTX_SLOT_TARGET: {
        const cw_node id = group->constants.items[slot->owner];
        value.address =
            cw_constant_node_range(cw_program_node(f->lowering->program, id), slot->index).begin;
        break;
    }
    }
    memcpy(place_of(f, slot->offset), &value, slot->size);
    return CW_OK;
}

static cw_kernel_step describe_launch(const cw_group *group) {
    const cw_launch_sizes sizes = cw_group_sizes(group);
    const bool cooperates = group->code.blocks_per_multiprocessor;
    return (cw_kernel_step){
        .group = group,
        .grid = {sizes.grid[0], sizes.grid[1], sizes.grid[2]},
        .block = {(uint16_t)sizes.block[0], (uint16_t)sizes.block[1], (uint16_t)sizes.block[2]},
        .requirements = {.threads = (uint32_t)cw_ptx_volume(sizes.block),
                         .shared_bytes = group->shared_bytes,
                         .cluster_blocks = 1,
                         .cooperating_blocks = cooperates ? sizes.grid[0] : 0}};
}

cw_status cw_lower_fused(cw_lowering *l, const cw_group *group, uint32_t scope,
                         cw_step_list *list) {
    static const uint64_t zeros[CW_PTX_MAX_ARGUMENT_BYTES / CW_WORD];
    cw_step step = {
        .kind = CW_STEP_KERNEL, .enabled = !group->has_unset, .node = group->node, .scope = scope};
    if (group->code.blocks_per_multiprocessor && list == &l->list) {
        cw_step barrier = cw_step_like(&step, CW_STEP_UPLOAD);
        barrier.as.value.bytes = zeros;
        barrier.as.value.size = CW_PTX_BARRIER_SIZE;
        CW_TRY(cw_steps_add(list, &barrier));
    }
    step.as.kernel = describe_launch(group);
    CW_TRY(cw_step_put_bytes(&list->data, &step, zeros, group->kernel.argument_bytes));
    filler f = {.lowering = l, .group = group, .data = &list->data, .step = &step};
    for (size_t i = 0; step.enabled && i < group->kernel.slots.count; i++)
        CW_TRY(fill_slot(&f, &group->kernel.slots.items[i]));
    for (size_t i = 0; i < group->members.count; i++) {
        const cw_graph_node *node = group->members.items[i]->node;
        l->nodes[node->id].runs = cw_node_can_run(l->program, node);
    }
    return cw_steps_add(list, &step);
}

cw_status cw_lower_passed_constant(cw_lowering *l, cw_node id, cw_step_list *list) {
    const cw_graph_node *node = cw_program_node(l->program, id);
    cw_step step = {.kind = CW_STEP_PASSED, .node = id};
    step.enabled = l->nodes[id].runs = cw_node_can_run(l->program, node);
    CW_TRY(cw_node_prefix_error(cw_lower_constant_value(&l->locator, node, &list->data, &step),
                                l->program, node, id));
    return cw_steps_add(list, &step);
}
