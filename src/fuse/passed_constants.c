/* Constants that change between launches become arguments of the fused kernel that reads them. That
 * spares the launch a copy. The kernel also stores them, for whoever reads the variables later. */
#include "fuse/group.h"

enum { MAX_SIZE = 256, MAX_BYTES = 640 }; /* of one constant, and of a kernel's slots for all */

typedef struct readers {
    cw_group *group; /* that has all those found so far */
    bool rule_it_out;
} readers;

static bool is_changing(const cw_selection *s, const cw_graph_node *writer) {
    return writer && cw_selection_is_hoisted(s, writer->id) &&
           writer->as.constant.size <= MAX_SIZE &&
           (writer->operands->kind == CW_VALUE_INPUT || writer->operands->kind == CW_VALUE_STRUCT);
}

/* A kernel in a conditional body may not run, and a long one would gain too little. */
static bool can_take_constants(const cw_selection *s, const cw_group *group) {
    return group && !cw_program_node(s->program, group->node)->in_body &&
           (group->members.count > 1 || group->code.loops ||
            group->members.items[0]->duration == CW_IS_BRIEF);
}

static bool only_loads(const cw_fused_node *member, const cw_variable *variable) {
    const cw_ptx_source *source = &member->code->source;
    for (size_t i = 0; i < source->variables.count; i++)
        if (member->code->variables[i] == variable && !source->variables.items[i].is_only_loaded)
            return false;
    return !member->state.unidentified;
}

/* `found` is by the id of the constant's node. */
static cw_status find_readers(cw_selection *s, cw_node id, readers *found) {
    cw_members *members = &s->fusion->members;
    cw_group *group = s->fusion->user_of[id];
    members->accesses.count = 0;
    CW_TRY(cw_node_accesses(s->program, cw_program_node(s->program, id), &members->accesses));
    for (size_t i = 0; i < members->constants.count; i++) {
        const cw_known_constant *constant = &members->constants.items[i];
        for (size_t k = 0;
             constant->writer && constant->writer->id != id && k < members->accesses.count; k++) {
            const cw_access *access = &members->accesses.items[k];
            if (!cw_ranges_overlap(access->range, cw_variable_range(constant->variable)))
                continue;
            readers *own = &found[constant->writer->id];
            own->rule_it_out |= access->route != CW_VIA_CONSTANTS ||
                                !can_take_constants(s, group) ||
                                (own->group && own->group != group) ||
                                !only_loads(members->by_node[id], constant->variable);
            own->group = group;
        }
    }
    return CW_OK;
}

static uint32_t bytes_of(const cw_ptx_passed_constant *constant) {
    return (uint32_t)cw_round_up(constant->size, CW_WORD) + CW_WORD * constant->copy_count +
           (constant->size > CW_WORD ? CW_WORD : 0);
}

static cw_status pass(cw_selection *s, cw_group *group, const cw_graph_node *writer) {
    const cw_symbol *symbol = writer->as.constant.symbol;
    cw_ptx_passed_constant passed = {(uint32_t)symbol->size, (uint32_t)symbol->count, 0};
    uint64_t bits = symbol->size | CW_WORD;
    for (size_t copy = 0; copy < symbol->count; copy++)
        bits |= cw_symbol_copy(symbol, copy)->address;
    passed.alignment = (uint32_t)(bits & -bits);
    uint64_t bytes = bytes_of(&passed);
    for (size_t i = 0; i < group->code.constants.count; i++)
        bytes += bytes_of(&group->code.constants.items[i]);
    if (bytes > MAX_BYTES)
        return CW_OK;

    CW_TRY(cw_vec_push(&group->constants, writer->id));
    CW_TRY(cw_vec_push(&group->code.constants, passed));
    s->fusion->group_of[writer->id] = s->fusion->user_of[writer->id] = group;
    for (size_t i = 0; i < group->members.count; i++) {
        const cw_fused_node *member = group->members.items[i];
        for (size_t k = 0; k < member->code->source.variables.count; k++)
            for (size_t copy = 0; copy < symbol->count; copy++)
                if (member->code->variables[k] == cw_symbol_copy(symbol, copy))
                    member->pasted.constants[k] = (uint32_t)group->constants.count;
    }
    return CW_OK;
}

cw_status cw_select_passed_constants(cw_selection *s) {
    const cw_members *members = &s->fusion->members;
    if (!members->constants_are_known)
        return CW_OK;
    readers *found = cw_arena_alloc(&s->arena, s->program->nodes.count + 1, sizeof *found);
    size_t *known_copies = cw_arena_alloc(&s->arena, s->program->nodes.count + 1, sizeof(size_t));
    if (!found || !known_copies)
        return CW_E_NO_MEMORY;
    for (cw_node id = 1; id <= s->program->nodes.count; id++)
        CW_TRY(find_readers(s, id, found));
    for (size_t i = 0; i < members->constants.count; i++) {
        const cw_graph_node *writer = members->constants.items[i].writer;
        if (is_changing(s, writer) &&
            ++known_copies[writer->id] == writer->as.constant.symbol->count &&
            found[writer->id].group && !found[writer->id].rule_it_out)
            CW_TRY(pass(s, found[writer->id].group, writer));
    }
    return CW_OK;
}
