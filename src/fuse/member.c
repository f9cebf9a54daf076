/* What a member does, for the inputs' present values or for any. */
#include "fuse/member.h"

#include "base/entry.h"
#include "driver/buffer.h"
#include "graph/launch_shape.h"
#include "graph/launch_values.h"
#include "graph/layout.h"

/* One update of one member. */
typedef struct reading {
    cw_members *members;
    const cw_program *program;
    cw_fused_node *member;
    bool binds_inputs;
    cw_member_state state;
} reading;

/* ---- Shapes ---- */

cw_status cw_member_read_shape(const cw_program *program, const cw_graph_node *node,
                               cw_launch_shape *out) {
    cw_error_keep(true);
    const cw_status status = cw_kernel_node_shape(program, node, out);
    cw_error_keep(false);
    return status;
}

static void read_kernel(reading *r) {
    const cw_fused_node *member = r->member;
    cw_launch_shape shape;
    r->state.misfits = cw_member_read_shape(r->program, member->node, &shape) != CW_OK ||
                       shape.shared_bytes > member->shared_bytes;
    for (size_t axis = 0; axis < 3; axis++) {
        r->state.misfits |= shape.block[axis] != member->pasted.block[axis];
        r->state.grid[axis] = shape.grid[axis];
    }
}

static bool is_device_memory(const reading *r, const cw_operand *memory) {
    if (memory->kind == CW_VALUE_BUFFER && memory->as.buffer->is_borrowed) {
        const cw_memory_info *info = &memory->as.buffer->borrowed;
        return info->memory_kind == CW_MEMORY_DEVICE && !info->foreign && !info->unmapped;
    }
    if (memory->kind == CW_VALUE_BUFFER)
        return !memory->as.buffer->data;
    if (memory->kind != CW_VALUE_DEVICE)
        return cw_kind_is_local(memory->kind) ||
               (memory->kind == CW_VALUE_VARIABLE && !cw_operand_is_constant_memory(*memory));
    cw_memory_info info = {0};
    return cw_memory_is_made_up(*memory) ||
           (cw_memory_query(r->program->context, memory->kind, cw_operand_range(memory), &info) ==
                CW_OK &&
            info.memory_kind == CW_MEMORY_DEVICE && !info.foreign && !info.unmapped);
}

static bool transfer_fits(const reading *r, uint64_t *size) {
    cw_fused_node *member = r->member;
    const cw_operand to = cw_program_operand(r->program, member->node, CW_OPERAND_TO);
    const cw_operand from = cw_program_operand(r->program, member->node, CW_OPERAND_FROM);
    if (cw_node_check(r->program, member->node) != CW_OK)
        return false;
    *size = cw_write_node_rect(r->program, member->node).width;
    if (!*size)
        return true;
    uint64_t bits = cw_operand_range(&to).begin | *size;
    if (member->node->type == &cw_copy_node) {
        bits |= cw_operand_range(&from).begin;
        if (!is_device_memory(r, &from))
            return false;
    }
    for (size_t at = 0; member->node->type == &cw_fill_node && at < CW_WORD; at += from.size)
        memcpy((char *)&member->transfer_args[CW_TRANSFER_FROM] + at, &from.as.bits, from.size);
    return bits % member->element_size == 0 && *size <= INT32_MAX && is_device_memory(r, &to) &&
           (member->node->type == &cw_copy_node || from.size <= member->element_size);
}

static void read_transfer(reading *r) {
    uint64_t size = 0;
    cw_error_keep(true);
    r->state.misfits = !transfer_fits(r, &size);
    cw_error_keep(false);
    const uint64_t count = r->member->transfer_args[CW_TRANSFER_COUNT] =
        size / r->member->element_size;
    r->state.grid[0] = (uint32_t)((count + CW_TRANSFER_THREADS - 1) / CW_TRANSFER_THREADS);
    r->state.grid[1] = r->state.grid[2] = 1;
}

static bool transfer_size_varies(const cw_graph_node *node) {
    const cw_operand *from = &node->operands[CW_OPERAND_FROM];
    return cw_operand_needs_binding(node->operands) ||
           (node->type == &cw_copy_node && cw_operand_needs_binding(from));
}

bool cw_member_grid_varies(const cw_graph_node *node, size_t axis) {
    if (node->type != &cw_kernel_node)
        return !axis && transfer_size_varies(node);
    const cw_operand *shape = node->operands + cw_kernel_node_function(node)->code->param_count;
    return axis < node->as.kernel.shape_operands.grid && shape[axis].kind == CW_VALUE_INPUT;
}

/* ---- Values ---- */

static const cw_operand *operand_at(const cw_operand *operand, const cw_ptx_location *location) {
    uint64_t offset = location->offset;
    return operand ? cw_operand_at(operand, &offset, location->size) : NULL;
}

const cw_operand *cw_member_argument(const cw_fused_node *member, const cw_ptx_location *location) {
    const bool is_own =
        !member->code->function &&
        (location->index == CW_TRANSFER_COUNT ||
         (location->index == CW_TRANSFER_FROM && member->node->type == &cw_fill_node));
    return location->space != CW_PTX_PARAM || is_own
               ? NULL
               : operand_at(&member->node->operands[location->index], location);
}

/* The operand, not bound, that gives a whole parameter or constant; or NULL. */
static const cw_operand *whole_value(const reading *r, const cw_ptx_location *location) {
    const cw_fused_node *member = r->member;
    if (location->space == CW_PTX_PARAM)
        return &member->node->operands[location->index];
    const cw_variable *variable = cw_function_find_variable(member->code->function, location);
    return variable && r->binds_inputs
               ? cw_members_rely_on_constant(r->members, variable, member->node->id)
               : NULL;
}

static cw_ptx_value read_value(const reading *r, const cw_ptx_location *location) {
    const cw_fused_node *member = r->member;
    if (!member->code->function && location->index == CW_TRANSFER_COUNT)
        return r->binds_inputs || !transfer_size_varies(member->node)
                   ? (cw_ptx_value){CW_PTX_VALUE_BITS, member->transfer_args[CW_TRANSFER_COUNT]}
                   : (cw_ptx_value){0};
    const cw_variable *variable = location->space == CW_PTX_PARAM
                                      ? NULL
                                      : cw_function_find_variable(member->code->function, location);
    if (variable && variable->fixed &&
        cw_range_fits(location->offset, location->size, variable->code->size))
        return (cw_ptx_value){CW_PTX_VALUE_BITS,
                              cw_variable_initial_bits(variable, location->offset, location->size)};
    const cw_operand *given = whole_value(r, location);
    if (!given)
        return (cw_ptx_value){0};
    const cw_ptx_value value = cw_given_value(r->program, &given, location->offset, location->size);
    return r->binds_inputs || (given && given->kind != CW_VALUE_INPUT) ? value : (cw_ptx_value){0};
}

static cw_status read_values(const reading *r) {
    cw_fused_node *member = r->member;
    size_t count;
    const cw_ptx_location *inputs = cw_ptx_slice_inputs(member->code->slice, &count);
    member->values.count = 0;
    CW_TRY(cw_vec_reserve(&member->values, count));
    for (size_t i = 0; i < count; i++)
        cw_vec_put(&member->values, read_value(r, &inputs[i]));
    return CW_OK;
}

/* ---- Patterns ---- */

static cw_ptx_launch launch_of(const cw_fused_node *member, const uint32_t grid[3]) {
    const uint32_t *block = member->pasted.block;
    return (cw_ptx_launch){.grid = {grid[0], grid[1], grid[2]},
                           .block = {block[0], block[1], block[2]},
                           .values = member->values.items};
}

/* It has room for all the general patterns. */
static void narrow_patterns(cw_fused_node *member, const uint32_t grid[3]) {
    const cw_ptx_launch launch = launch_of(member, grid);
    cw_ptx_patterns *narrowed = &member->narrowed;
    narrowed->list.count = 0;
    for (size_t i = 0; i < member->general->list.count; i++) {
        cw_ptx_pattern *pattern = &narrowed->list.items[narrowed->list.count];
        *pattern = member->general->list.items[i];
        narrowed->list.count += cw_ptx_narrow_pattern(member->code->slice, &launch, pattern);
    }
}

static cw_status get_patterns(cw_members *members, const cw_fused_node *member,
                              const uint32_t grid[3], unsigned flags, const cw_ptx_patterns **out) {
    const uint32_t *block = member->pasted.block;
    const uint64_t head[] = {(uintptr_t)member->code, (uint64_t)grid[0] << 32 | flags,
                             (uint64_t)grid[1] << 32 | grid[2],
                             (uint64_t)block[0] << 32 | block[1] << 16 | block[2]};
    members->key.count = 0;
    CW_TRY(cw_vec_append(&members->key, head, CW_COUNT_OF(head)));
    if (member->values.count)
        CW_TRY(cw_vec_append(&members->key, member->values.items, 2 * member->values.count));
    const size_t key_size = members->key.count * sizeof *members->key.items;
    size_t index;
    if (cw_map_get(&members->patterns_by_launch, members->key.items, key_size, &index)) {
        *out = members->patterns.items[index];
        return CW_OK;
    }

    const void *key = cw_arena_copy(&members->pattern_arena, members->key.items, key_size);
    cw_ptx_patterns *patterns = cw_arena_alloc(&members->pattern_arena, 1, sizeof *patterns);
    if (!key || !patterns)
        return CW_E_NO_MEMORY;
    CW_TRY(cw_vec_push(&members->patterns, patterns));
    const cw_ptx_launch launch = launch_of(member, grid);
    CW_TRY(cw_ptx_find_patterns(member->code->slice, &launch, flags, patterns));
    *out = patterns;
    return cw_map_put(&members->patterns_by_launch, key, key_size, members->patterns.count - 1);
}

cw_status cw_member_get_block_patterns(cw_members *members, const cw_fused_node *member,
                                       const cw_ptx_patterns **out) {
    return get_patterns(members, member, member->state.grid, CW_PTX_BY_BLOCK, out);
}

void cw_members_forget_patterns(cw_members *members) {
    for (size_t id = 1; id <= members->node_count; id++) {
        if (members->by_node[id]) {
            members->by_node[id]->state.patterns = NULL;
            members->by_node[id]->touches.count = 0;
        }
    }
    while (members->patterns.count)
        cw_ptx_patterns_free(members->patterns.items[--members->patterns.count]);
    cw_map_free(&members->patterns_by_launch);
    cw_arena_free(&members->pattern_arena);
}

/* ---- Touches ---- */

/* Touches give a graph's own memory its made-up addresses, so they cannot describe the real ones.
 */
static bool is_in_local(const cw_program *program, uint64_t address) {
    for (size_t i = 0; program->addresses && i < program->locals.count; i++) {
        const cw_local *local = program->locals.items[i];
        const uint64_t size = local->count_count ? cw_array_size(program, local) : local->size;
        if (program->addresses[i] && address - program->addresses[i] <= size)
            return true;
    }
    return false;
}

/* A member's other variables have all been found. */
static bool is_math_table(const cw_fusible_code *code, const cw_ptx_pattern *pattern) {
    return code->function &&
           code->summary->bases.items[pattern->base].kind == CW_PTX_BASE_VARIABLE &&
           !code->function->analysis->variables[pattern->base] && pattern->access == CW_PTX_READ;
}

/* Sets the base, and the range of all its memory. False if it is not known. */
static bool find_memory(const reading *r, size_t index, cw_touch *out) {
    const cw_fusible_code *code = r->member->code;
    const cw_ptx_base *base = &code->summary->bases.items[index];
    if (base->kind == CW_PTX_BASE_VARIABLE) {
        const cw_variable *variable =
            code->function ? code->function->analysis->variables[index] : NULL;
        if (!variable)
            return false;
        out->range = cw_variable_range(variable);
        out->base = variable->address;
        out->is_read_only = out->is_constant = base->location.space == CW_PTX_CONST;
        return true;
    }
    if (base->location.size != CW_WORD)
        return false;
    const cw_operand *given = operand_at(whole_value(r, &base->location), &base->location);
    if (given && cw_kind_is_memory(cw_operand_kind(given))) {
        const cw_operand memory = cw_operand_bind(r->program, *given);
        out->given = given;
        out->range = cw_operand_range(&memory);
        out->base = out->range.begin;
        out->is_constant = cw_operand_is_constant_memory(memory);
        return true;
    }
    const cw_ptx_value value = read_value(r, &base->location);
    out->base = value.bits;
    out->range = (cw_range){0, UINT64_MAX};
    out->is_constant = true; /* for all that is known */
    return value.kind == CW_PTX_VALUE_BITS && !is_in_local(r->program, value.bits);
}

static uint64_t offset_by(uint64_t address, int64_t offset) {
    const cw_ptx_int128 sum = (cw_ptx_int128)address + offset;
    return sum < 0 ? 0 : sum > UINT64_MAX ? UINT64_MAX : (uint64_t)sum;
}

/* Where the offsets are not exact, the access is taken to stay in its memory, as edges take it. */
static cw_status add_touch(reading *r, const cw_ptx_pattern *pattern) {
    cw_touch touch = {0};
    if (is_math_table(r->member->code, pattern))
        return CW_OK;
    if (!find_memory(r, pattern->base, &touch)) {
        r->state.unidentified |= pattern->access;
        return CW_OK;
    }
    const cw_range reached = {offset_by(touch.base, pattern->offsets.begin),
                              offset_by(touch.base, pattern->offsets.end)};
    touch.range = pattern->step_count ? cw_ranges_intersect(touch.range, reached) : reached;
    touch.pattern = pattern;
    touch.access = pattern->access;
    touch.is_non_coherent = r->member->code->source.is_non_coherent[pattern->statement];
    if (touch.access & CW_PTX_WRITE) {
        r->state.may_write_constants |= touch.is_constant;
        for (size_t axis = 0; axis < 3; axis++)
            if (pattern->threads.coordinates[axis] > r->state.box[axis])
                r->state.box[axis] = (uint32_t)pattern->threads.coordinates[axis];
    }
    return cw_vec_push(&r->members->touches, touch);
}

static cw_status add_textures(const reading *r) {
    cw_members *members = r->members;
    members->accesses.count = 0;
    CW_TRY(cw_node_accesses(r->program, r->member->node, &members->accesses));
    CW_TRY(cw_vec_reserve(&members->touches, members->accesses.count));
    for (size_t i = 0; i < members->accesses.count; i++) {
        const cw_access *access = &members->accesses.items[i];
        if (access->is_indirect)
            cw_vec_put(&members->touches, (cw_touch){.given = access->given,
                                                     .base = access->range.begin,
                                                     .range = access->range,
                                                     .access = CW_PTX_READ,
                                                     .is_read_only = true});
    }
    return CW_OK;
}

static bool has_all_values(const cw_fused_node *member) {
    for (size_t i = 0; i < member->values.count; i++)
        if (member->values.items[i].kind == CW_PTX_VALUE_UNKNOWN)
            return false;
    return true;
}

static cw_status read_touches(reading *r, unsigned flags) {
    cw_fused_node *member = r->member;
    cw_member_state *state = &r->state;
    CW_TRY(read_values(r));
    if (r->binds_inputs && member->fixed_values && member->values.count)
        state->misfits = memcmp(member->values.items, member->fixed_values,
                                member->values.count * sizeof *member->fixed_values) != 0;
    if (r->binds_inputs && member->general && has_all_values(member)) {
        narrow_patterns(member, state->grid);
        state->patterns = &member->narrowed;
    } else {
        CW_TRY(get_patterns(r->members, member, state->grid, flags, &state->patterns));
    }
    if (member->code->function)
        state->unidentified = cw_kernel_node_unidentified(member->node).access;
    if (state->patterns->is_incomplete)
        state->unidentified = CW_ACCESS_BOTH;
    for (size_t i = 0; i < state->patterns->list.count; i++)
        CW_TRY(add_touch(r, &state->patterns->list.items[i]));
    for (size_t axis = 0; state->unidentified & CW_PTX_WRITE && axis < 3; axis++)
        state->box[axis] = state->grid[axis] * member->pasted.block[axis];
    state->may_write_constants |= (state->unidentified & CW_PTX_WRITE) != 0;
    return member->code->source.uses_textures ? add_textures(r) : CW_OK;
}

/* ---- Updates ---- */

static void read_shape(reading *r) {
    const cw_fused_node *member = r->member;
    cw_member_state *state = &r->state;
    *state = (cw_member_state){0};
    r->members->touches.count = 0;
    if (!cw_node_can_run(r->program, member->node)) {
        state->has_unset = cw_node_is_enabled(r->program, member->node);
        return;
    }
    (member->code->function ? read_kernel : read_transfer)(r);
    /* A fused kernel counts its threads in 32 bits. */
    state->misfits |=
        cw_ptx_volume(state->grid) > (UINT64_C(1) << 31) / cw_ptx_volume(member->pasted.block);
    state->runs = !state->misfits && cw_ptx_volume(state->grid);
    if (!state->runs)
        memset(state->grid, 0, sizeof state->grid);
}

/* True if anything may have changed. */
static bool keep(const reading *r) {
    cw_fused_node *member = r->member;
    const cw_touches fresh = r->members->touches;
    const cw_member_state *old = &member->state, *now = &r->state;
    bool is_same = old->patterns == now->patterns && now->patterns != &member->narrowed &&
                   old->unidentified == now->unidentified && old->misfits == now->misfits &&
                   old->has_unset == now->has_unset && fresh.count == member->touches.count;
    for (size_t i = 0; is_same && i < fresh.count; i++) {
        const cw_touch *a = &fresh.items[i], *b = &member->touches.items[i];
        is_same = a->base == b->base && a->range.begin == b->range.begin &&
                  a->range.end == b->range.end && a->is_constant == b->is_constant;
    }
    member->is_stale = false;
    if (is_same && r->binds_inputs)
        return false;
    r->members->touches = member->touches;
    member->touches = fresh;
    member->state = r->state;
    return true;
}

cw_status cw_member_update(cw_members *members, const cw_program *program, cw_fused_node *member,
                           bool *has_changed) {
    reading r = {.members = members, .program = program, .member = member, .binds_inputs = true};
    read_shape(&r);
    if (r.state.runs)
        CW_TRY(read_touches(&r, 0));
    *has_changed |= keep(&r);
    return CW_OK;
}

cw_status cw_member_update_for_any_inputs(cw_members *members, const cw_program *program,
                                          cw_fused_node *member) {
    reading r = {.members = members, .program = program, .member = member};
    read_shape(&r);
    const cw_graph_node *node = member->node;
    const uint32_t *block = member->pasted.block;
    const bool varies = cw_member_grid_varies(node, 0);
    r.state.misfits |=
        !r.state.runs || cw_member_grid_varies(node, 1) || cw_member_grid_varies(node, 2) ||
        (member->code->function && node->as.kernel.shape_operands.block) ||
        (varies &&
         (r.state.grid[0] < cw_ptx_volume(r.state.grid) || block[0] < cw_ptx_volume(block)));
    if (varies)
        r.state.grid[0] = (UINT32_C(1) << 31) / block[0];
    if (!r.state.misfits)
        CW_TRY(read_touches(&r, varies ? CW_PTX_GRID_MAY_BE_SMALLER : 0));
    (void)keep(&r);
    return CW_OK;
}
