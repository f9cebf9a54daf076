/* The layout of a fused kernel's argument. */
#include "ptx/fuse/writer.h"

#include "base/range.h"

enum { WIDEST = 16, SIZES = 3 * sizeof(uint32_t) };

static uint32_t reserve(cw_ptx_writer *w, uint32_t size, uint32_t alignment) {
    const uint32_t offset = (uint32_t)cw_round_up(w->out->argument_bytes, alignment);
    w->out->argument_bytes = offset + size;
    return offset;
}

static cw_status add(cw_ptx_writer *w, cw_ptx_slot slot, uint32_t alignment, uint32_t *offset) {
    *offset = slot.offset = reserve(w, slot.size, alignment);
    return cw_vec_push(&w->out->slots, slot);
}

/* A vector load may rely on the offset that the parameter had. */
static uint32_t alignment_of(const cw_ptx_variable *parameter) {
    const uint32_t stated = cw_ptx_alignment_of(&parameter->type);
    return parameter->size > stated && stated < CW_WORD ? CW_WORD : stated;
}

static bool has_variable_box(const cw_ptx_member *member) {
    return member->mapping == CW_PTX_BY_COORDINATES && cw_ptx_has_variable_grid(member->box);
}

uint32_t cw_ptx_member_argument_bytes(const cw_ptx_member *member) {
    const cw_ptx_source *source = member->source;
    uint64_t size = source->variables.count * CW_WORD;
    uint32_t most = CW_WORD;
    for (size_t i = 0; i < source->body.param_count; i++) {
        const cw_ptx_variable *parameter = &source->body.variables.items[i];
        if (member->literals[i])
            continue;
        size = cw_round_up(size, alignment_of(parameter)) + parameter->size;
        most = alignment_of(parameter) > most ? alignment_of(parameter) : most;
    }
    size = cw_round_up(size, sizeof(uint32_t)) + source->is_sensitive * sizeof(uint32_t);
    size += cw_ptx_has_variable_grid(member->grid) ? SIZES : 0;
    size += has_variable_box(member) ? SIZES : 0;
    return (uint32_t)cw_round_up(size, CW_WORD) + (most > CW_WORD ? WIDEST : 0);
}

static cw_status add_member(cw_ptx_writer *w, uint32_t index) {
    const cw_ptx_member *member = &w->fusion->members.items[index];
    const cw_ptx_body *body = &member->source->body;
    cw_ptx_member_slots *own = &w->members[index];
    own->parameters = cw_arena_alloc(&w->arena, body->param_count, sizeof *own->parameters);
    if (!own->parameters)
        return CW_E_NO_MEMORY;
    own->start = own->variables = reserve(w, 0, CW_WORD);
    for (uint32_t i = 0, unused; i < member->source->variables.count; i++)
        CW_TRY(add(w, (cw_ptx_slot){CW_PTX_SLOT_VARIABLE, index, i, 0, CW_WORD}, CW_WORD, &unused));
    for (uint32_t i = 0; i < body->param_count; i++) {
        const cw_ptx_variable *parameter = &body->variables.items[i];
        const cw_ptx_slot slot = {CW_PTX_SLOT_PARAMETER, index, i, 0, (uint32_t)parameter->size};
        if (!member->literals[i])
            CW_TRY(add(w, slot, alignment_of(parameter), &own->parameters[i]));
    }
    if (member->source->is_sensitive)
        own->zero = reserve(w, sizeof(uint32_t), sizeof(uint32_t));
    if (cw_ptx_has_variable_grid(member->grid))
        CW_TRY(add(w, (cw_ptx_slot){CW_PTX_SLOT_GRID, index, 0, 0, SIZES}, sizeof(uint32_t),
                   &own->grid));
    if (has_variable_box(member))
        CW_TRY(add(w, (cw_ptx_slot){CW_PTX_SLOT_BOX, index, 0, 0, SIZES}, sizeof(uint32_t),
                   &own->box));
    return CW_OK;
}

static bool has_wide_parameter(const cw_ptx_member *member) {
    const cw_ptx_body *body = &member->source->body;
    for (size_t i = 0; i < body->param_count; i++)
        if (alignment_of(&body->variables.items[i]) > CW_WORD)
            return true;
    return false;
}

/* The rounds of a loop, and twin branches, must have rows of one length. So where any parameter
 * needs 16 bytes of alignment, every member starts with as many. */
static cw_status add_members(cw_ptx_writer *w) {
    const cw_ptx_fusion *fusion = w->fusion;
    uint32_t alignment = CW_WORD;
    for (size_t i = 0; i < fusion->members.count; i++)
        alignment = has_wide_parameter(&fusion->members.items[i]) ? WIDEST : alignment;
    for (uint32_t i = 0; i < fusion->members.count; i++) {
        (void)reserve(w, 0, alignment);
        CW_TRY(add_member(w, i));
    }
    for (uint32_t i = 0; fusion->loops && i < fusion->members.count; i++)
        if (!i || fusion->members.items[i].barrier == CW_PTX_GRID_BARRIER)
            CW_TRY(add(w, (cw_ptx_slot){CW_PTX_SLOT_STAGE, i, 0, 0, sizeof(uint32_t)},
                       sizeof(uint32_t), &w->members[i].stage));
    return CW_OK;
}

static cw_status add_constant(cw_ptx_writer *w, uint32_t index) {
    const cw_ptx_passed_constant *constant = &w->fusion->constants.items[index];
    CW_TRY(add(w, (cw_ptx_slot){CW_PTX_SLOT_CONSTANT, index, 0, 0, constant->size},
               constant->size > CW_WORD ? WIDEST : CW_WORD, &w->constants[index]));
    for (uint32_t i = 0, unused; i < constant->copy_count; i++)
        CW_TRY(add(w, (cw_ptx_slot){CW_PTX_SLOT_TARGET, index, i, 0, CW_WORD}, CW_WORD, &unused));
    return CW_OK;
}

cw_status cw_ptx_lay_out_slots(cw_ptx_writer *w) {
    const cw_ptx_fusion *fusion = w->fusion;
    w->members = cw_arena_alloc(&w->arena, fusion->members.count, sizeof *w->members);
    w->preloads = cw_arena_alloc(&w->arena, fusion->copies.count, sizeof *w->preloads);
    w->constants = cw_arena_alloc(&w->arena, fusion->constants.count, sizeof *w->constants);
    if (!w->members || !w->preloads || !w->constants)
        return CW_E_NO_MEMORY;
    (void)reserve(w, sizeof(uint32_t), sizeof(uint32_t));
    for (uint32_t i = 0; i < fusion->constants.count; i++)
        CW_TRY(add_constant(w, i));
    for (uint32_t i = 0; i < fusion->copies.count; i++)
        if (fusion->copies.items[i].preload == CW_PTX_THROUGH_PARAMETER &&
            !fusion->copies.items[i].fixed.count)
            CW_TRY(add(w, (cw_ptx_slot){CW_PTX_SLOT_PRELOAD, i, 0, 0, sizeof(cw_ptx_preload_args)},
                       CW_WORD, &w->preloads[i]));
    if (fusion->loops)
        CW_TRY(add(w, (cw_ptx_slot){CW_PTX_SLOT_LOOP, 0, 0, 0, sizeof(cw_ptx_loop_args)}, CW_WORD,
                   &w->loop));
    CW_TRY(add_members(w));
    (void)reserve(w, 0, CW_WORD);
    return CW_OK;
}
