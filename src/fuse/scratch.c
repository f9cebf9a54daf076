/* Stores to a graph's own memory that no launch can need.
 *
 * Such a store is dropped only if no read of that memory could ever see its bytes from an earlier
 * launch. A later launch may have other inputs, and may run unfused. So every read must follow a
 * store of the same launch whatever the inputs are, and no other node or input may have the
 * address. */
#include "fuse/group.h"
#include "graph/derived.h"

typedef struct local_state {
    uint32_t users; /* how often the nodes outside the group at hand name it */
    bool is_needed;
} local_state;

static const cw_local *local_of(const cw_operand *operand) {
    return operand && cw_kind_is_local(operand->kind) ? operand->as.local : NULL;
}

static void count_uses(const cw_graph_node *node, local_state *locals, uint32_t change) {
    for (size_t i = 0; !cw_node_is_alloc_or_free(node) && i < cw_node_value_count(node); i++)
        if (local_of(cw_node_value(node, i)))
            locals[local_of(cw_node_value(node, i))->index].users += change;
}

static void note_inputs(const cw_program *program, local_state *locals) {
    for (size_t i = 0; i < program->inputs.count; i++) {
        const cw_value *initial = &program->inputs.items[i]->initial;
        if (cw_kind_is_local(initial->kind) && !program->inputs.items[i]->derivation)
            locals[initial->index_].is_needed = true;
        if (local_of(&program->values.items[i]))
            locals[local_of(&program->values.items[i])->index].is_needed = true;
        const cw_derivation *derivation = program->inputs.items[i]->derivation;
        for (size_t k = 0; derivation && k < derivation->arg_count; k++)
            if (local_of(&derivation->args[k]))
                locals[local_of(&derivation->args[k])->index].is_needed = true;
        for (size_t k = 0; derivation && k < derivation->memory_count; k++)
            if (local_of(derivation->memory[k]))
                locals[local_of(derivation->memory[k])->index].is_needed = true;
    }
}

/* ---- Whether a store covers a load, whatever the inputs ---- */

static const cw_input *input_of(const cw_operand *operand) {
    return operand && operand->kind == CW_VALUE_INPUT ? operand->as.input : NULL;
}

/* The input that a touch's threads stay below, or NULL. */
static const cw_input *limit_of(const cw_fused_node *member, const cw_touch *touch) {
    size_t count;
    const cw_ptx_location *inputs = cw_ptx_slice_inputs(member->code->slice, &count);
    const uint32_t limit = touch->pattern->threads.unknown_limit;
    const cw_input *input = limit ? input_of(cw_member_argument(member, &inputs[limit - 1])) : NULL;
    return input && input->initial.size == inputs[limit - 1].size ? input : NULL;
}

/* The input that gives a kernel's grid, or NULL. */
static const cw_input *grid_input_of(const cw_fused_node *member) {
    const cw_function *function = member->code->function;
    return function && member->node->as.kernel.shape_operands.grid
               ? input_of(&member->node->operands[function->code->param_count])
               : NULL;
}

/* The patterns take a grid that varies at its largest, and leave out a limit that is an input. */
static bool has_as_many_threads(const cw_fused_node *writer, const cw_touch *store,
                                const cw_fused_node *reader, const cw_touch *load) {
    const cw_input *limit = limit_of(reader, load);
    if (store->pattern->threads.unknown_limit &&
        (!limit || limit != limit_of(writer, store) ||
         store->pattern->threads.limit_is_signed != load->pattern->threads.limit_is_signed))
        return false;
    if (writer->pasted.grid[0])
        return true;
    const cw_input *grid = grid_input_of(writer);
    if (!grid)
        return false;
    const bool counts_threads = writer->node->as.kernel.shape_operands.counts_threads;
    return (counts_threads && grid == limit) ||
           (grid == grid_input_of(reader) && writer->pasted.block[0] == reader->pasted.block[0] &&
            counts_threads == reader->node->as.kernel.shape_operands.counts_threads);
}

static bool is_flat(const cw_fused_node *member) {
    return member->state.grid[0] == cw_ptx_volume(member->state.grid) &&
           member->pasted.block[0] == cw_ptx_volume(member->pasted.block);
}

static bool follows_a_store(const cw_group *group, const cw_touch *load) {
    const cw_ptx_branch *branch = cw_group_branch_of(group, load->member);
    const cw_fused_node *reader = group->members.items[load->member];
    for (size_t i = branch->first; i < load->member; i++) {
        const cw_fused_node *writer = group->members.items[i];
        for (size_t k = 0; !writer->node->has_enable && k < writer->touches.count; k++) {
            const cw_touch *store = &writer->touches.items[k];
            if (store->access == CW_PTX_WRITE && local_of(store->given) &&
                ((is_flat(writer) && is_flat(reader)) ||
                 (writer->pasted.grid[0] && !store->pattern->threads.unknown_limit)) &&
                has_as_many_threads(writer, store, reader, load) &&
                cw_touches_are(CW_COVERS, group, store, load))
                return true;
        }
    }
    return false;
}

static bool lets_addresses_escape(const cw_fused_node *member) {
    const cw_ptx_summary *summary = member->code->summary;
    for (size_t i = 0; i < summary->bases.count; i++)
        if (summary->bases.items[i].escapes)
            return true;
    return summary->has_side_effects ||
           (member->code->function && cw_kernel_node_has_uses(member->node));
}

/* The members must have been updated for any inputs. */
static void note_needs(const cw_group *group, local_state *locals) {
    for (size_t i = 0; i < group->members.count; i++) {
        const cw_fused_node *member = group->members.items[i];
        const bool is_unknown =
            member->state.misfits || member->state.unidentified || lets_addresses_escape(member);
        for (size_t k = 0; is_unknown && k < cw_node_value_count(member->node); k++)
            if (local_of(cw_node_value(member->node, k)))
                locals[local_of(cw_node_value(member->node, k))->index].is_needed = true;
        for (size_t k = 0; k < member->touches.count; k++) {
            const cw_touch *touch = &member->touches.items[k];
            if (local_of(touch->given) && touch->access & CW_PTX_READ &&
                !(touch->pattern && follows_a_store(group, touch)))
                locals[local_of(touch->given)->index].is_needed = true;
        }
    }
}

/* ---- Dropping the stores ---- */

static cw_status update_members(cw_selection *s, cw_group *group, bool for_any_inputs) {
    bool has_changed = false;
    for (size_t i = 0; i < group->members.count; i++) {
        cw_members *members = &s->fusion->members;
        cw_fused_node *member = group->members.items[i];
        CW_TRY(for_any_inputs ? cw_member_update_for_any_inputs(members, s->program, member)
                              : cw_member_update(members, s->program, member, &has_changed));
    }
    cw_group_place(group);
    return CW_OK;
}

/* The memory of a store that could be dropped, or NULL. */
static const cw_local *target_of(const cw_group *group, size_t index, const local_state *locals) {
    const cw_ptx_forwarded *use = &group->code.forwarded.items[index];
    const cw_local *local =
        use->how == CW_PTX_STORE_TO_BOTH ? local_of(cw_group_find_touch(group, use)->given) : NULL;
    return local && !locals[local->index].users && !locals[local->index].is_needed ? local : NULL;
}

static cw_status drop_in_group(cw_selection *s, cw_group *group, local_state *locals) {
    bool has_candidates = false;
    for (size_t i = 0; i < group->code.forwarded.count; i++)
        has_candidates |= target_of(group, i, locals) != NULL;
    if (!has_candidates)
        return CW_OK;
    CW_TRY(update_members(s, group, true));
    note_needs(group, locals);
    CW_TRY(update_members(s, group, false));
    for (size_t i = 0; i < group->code.forwarded.count; i++) {
        const cw_local *local = target_of(group, i, locals);
        if (!local)
            continue;
        group->code.forwarded.items[i].how = CW_PTX_STORE_TO_COPY;
        if (!cw_use_holds(group, i)) {
            group->code.forwarded.items[i].how = CW_PTX_STORE_TO_BOTH;
            continue;
        }
        group->reliances.items[i].scratch = local;
        s->fusion->is_scratch[local->index] = true;
    }
    return CW_OK;
}

cw_status cw_drop_scratch_stores(cw_selection *s) {
    const cw_program *program = s->program;
    local_state *locals = cw_arena_alloc(&s->arena, program->locals.count, sizeof *locals);
    s->fusion->is_scratch = cw_arena_alloc(&s->fusion->arena, program->locals.count, sizeof(bool));
    if (!locals || !s->fusion->is_scratch)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < program->nodes.count; i++)
        count_uses(program->nodes.items[i], locals, 1);
    note_inputs(program, locals);
    for (size_t index = 0; index < s->fusion->groups.count; index++) {
        cw_group *group = s->fusion->groups.items[index];
        for (size_t i = 0; i < group->members.count; i++)
            count_uses(group->members.items[i]->node, locals, UINT32_MAX);
        CW_TRY(drop_in_group(s, group, locals));
        for (size_t i = 0; i < group->members.count; i++)
            count_uses(group->members.items[i]->node, locals, 1);
    }
    return CW_OK;
}

cw_status cw_check_scratch(const cw_fusion *fusion, const cw_program *program) {
    for (size_t i = 0; i < program->values.count; i++) {
        const cw_operand *value = &program->values.items[i];
        if (local_of(value) && fusion->is_scratch[local_of(value)->index])
            return cw_fail(
                CW_E_UNSUPPORTED,
                "%s cannot be set to %s, whose values a fused kernel keeps in registers; make that "
                "the input's initial value, or do not use CW_EXEC_FUSE",
                cw_label_input(program->inputs.items[i]).text, cw_label_memory(*value).text);
    }
    return CW_OK;
}
