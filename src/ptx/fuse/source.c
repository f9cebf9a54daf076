#include "ptx/fuse/source.h"

#include "ptx/floats.h"

typedef struct reader {
    cw_ptx_source *source;
    const cw_ptx_summary *summary;
    cw_ptx_floats floats;
} reader;

#define UNUSUAL "its PTX uses a form that compilers do not generate"

static void refuse(const reader *r, const char *reason) {
    if (!r->source->refusal)
        r->source->refusal = reason;
}

cw_ptx_lanes cw_ptx_lanes_of(const cw_ptx_statement *statement) {
    const bool stores = statement->opcode == CW_PTX_OP_ST;
    const cw_ptx_operand *value = cw_ptx_operand_at(statement, stores);
    const cw_ptx_operand *address = cw_ptx_operand_at(statement, !stores);
    const cw_ptx_modifier *vector = cw_ptx_modifier_of(statement, CW_PTX_MOD_VECTOR);
    const bool is_list = value->kind == CW_PTX_VECTOR;
    const cw_ptx_lanes lanes = {value + is_list, address + 1, is_list ? value->index : 1,
                                cw_ptx_type_at(statement, 0).value};
    bool is_plain = (stores || statement->opcode == CW_PTX_OP_LD) &&
                    address->kind == CW_PTX_ADDRESS && address->index == 1 && lanes.size &&
                    lanes.size <= sizeof(uint64_t) && lanes.count == (vector ? vector->value : 1);
    for (uint32_t i = 0; is_plain && i < lanes.count; i++) {
        const cw_ptx_operand *lane = &lanes.first[i];
        is_plain = lane->kind == CW_PTX_REGISTER ? !lane->sign && !lane->value && !lane->selector
                                                 : stores && lane->kind == CW_PTX_IMMEDIATE;
    }
    return is_plain ? lanes : (cw_ptx_lanes){0};
}

size_t cw_ptx_source_variable(const cw_ptx_source *source, const cw_ptx_operand *operand) {
    size_t at = operand->kind == CW_PTX_SYMBOL ? 0 : source->variables.count;
    while (at < source->variables.count && source->variables.items[at].symbol != operand->index)
        at++;
    return at;
}

/* ---- Operands ---- */

/* Whether the instruction does nothing but put the address of a name in a 64-bit register. */
static bool takes_address(const cw_ptx_statement *each, const cw_ptx_operand *name) {
    return (each->opcode == CW_PTX_OP_MOV || each->opcode == CW_PTX_OP_CVTA) &&
           each->operand_count == 2 && name == each->operands + 1 &&
           cw_ptx_type_at(each, 0).value == sizeof(uint64_t);
}

static bool is_address(const cw_ptx_statement *each, const cw_ptx_operand *name) {
    return name > each->operands && name[-1].kind == CW_PTX_ADDRESS && name[-1].index == 1;
}

static bool is_load_of(const cw_ptx_statement *each, cw_ptx_space space, uint64_t size) {
    const cw_ptx_lanes lanes = cw_ptx_lanes_of(each);
    return lanes.first && each->opcode == CW_PTX_OP_LD && cw_ptx_space_at(each, 0) == space &&
           lanes.address->value <= size &&
           (uint64_t)lanes.count * lanes.size <= size - lanes.address->value;
}

static void read_parameter(const reader *r, const cw_ptx_statement *each,
                           const cw_ptx_operand *name) {
    bool *can_fold = &r->source->can_fold[name->index];
    if (!is_load_of(each, CW_PTX_PARAM, r->source->body.variables.items[name->index].size)) {
        *can_fold = false;
        if (each->opcode != CW_PTX_OP_MOV || !takes_address(each, name))
            refuse(r, UNUSUAL);
        return;
    }
    const cw_ptx_lanes lanes = cw_ptx_lanes_of(each);
    *can_fold &= cw_ptx_is_integer(cw_ptx_type_at(each, 0));
    for (uint32_t i = 0; i < lanes.count; i++)
        *can_fold &= !cw_ptx_may_hold_float(&r->floats, lanes.first[i].index);
}

static cw_status read_own_symbol(cw_ptx_source *source, uint32_t symbol,
                                 const cw_ptx_variable *variable) {
    for (size_t i = 0; i < source->own_symbols.count; i++)
        if (source->own_symbols.items[i] == symbol)
            return CW_OK;
    if (variable->type.space == CW_PTX_SHARED) {
        source->uses_shared = true;
        source->static_shared_bytes += variable->size + cw_ptx_alignment_of(&variable->type);
    }
    return cw_vec_push(&source->own_symbols, symbol);
}

static bool is_math_table(const cw_ptx_variable *variable) {
    return cw_ptx_token_starts_with(variable->name, "__cudart_") &&
           variable->type.space == CW_PTX_GLOBAL && variable->initializer.length &&
           !variable->relocated;
}

static cw_status read_symbol(const reader *r, const cw_ptx_statement *each,
                             const cw_ptx_operand *name) {
    cw_ptx_source *source = r->source;
    const cw_ptx_module *module = source->body.module;
    const cw_ptx_symbol *symbol = &module->symbols.items[name->index];
    if (symbol->kind != CW_PTX_SYMBOL_VARIABLE || symbol->is_in_range) {
        refuse(r, "it takes the address of a function");
        return CW_OK;
    }
    const cw_ptx_variable *variable = &module->variables.items[symbol->index];
    const cw_ptx_space space = variable->type.space;
    if ((space == CW_PTX_SHARED && !(variable->is_extern && variable->size)) ||
        is_math_table(variable))
        return read_own_symbol(source, name->index, variable);
    if (variable->type.managed)
        refuse(r, "it uses a __managed__ variable");
    if ((space != CW_PTX_GLOBAL && space != CW_PTX_CONST) ||
        !(is_address(each, name) || takes_address(each, name)))
        refuse(r, UNUSUAL);

    const size_t at = cw_ptx_source_variable(source, name);
    if (at == source->variables.count)
        CW_TRY(cw_vec_push(&source->variables, (cw_ptx_used_variable){name->index, space, true}));
    source->variables.items[at].is_only_loaded &= is_load_of(each, CW_PTX_CONST, variable->size);
    return CW_OK;
}

static void read_special(const reader *r, const cw_ptx_statement *each,
                         const cw_ptx_operand *special) {
    const cw_ptx_token name = cw_ptx_name_of(&r->source->body, special);
    if (special->detail <= CW_PTX_SPECIAL_NCTAID) {
        const char *axis = special->selector;
        if (!axis || axis[1] < 'x' || axis[1] > 'z' || axis[2] ||
            (each->opcode == CW_PTX_OP_MOV && cw_ptx_type_at(each, 0).value != sizeof(uint32_t)))
            refuse(r, UNUSUAL);
        else
            r->source->ids_read |= 1U
                                   << (3 * (special->detail - CW_PTX_SPECIAL_TID) + axis[1] - 'x');
    } else if (cw_ptx_token_is(name, "%laneid") || cw_ptx_token_starts_with(name, "%lanemask_")) {
        r->source->has_warp_operations = true;
    } else {
        refuse(r, special->detail == CW_PTX_SPECIAL_COUNTER
                      ? "it reads a clock"
                      : "it reads a special register that fusion would change");
    }
}

static cw_status read_operand(const reader *r, const cw_ptx_statement *each,
                              const cw_ptx_operand *operand) {
    if (operand->kind == CW_PTX_SYMBOL)
        return read_symbol(r, each, operand);
    if (operand->kind == CW_PTX_SPECIAL)
        read_special(r, each, operand);
    else if (operand->kind == CW_PTX_VARIABLE && operand->index < r->source->body.param_count)
        read_parameter(r, each, operand);
    else if (operand->kind == CW_PTX_UNDECLARED)
        refuse(r, UNUSUAL);
    return CW_OK;
}

/* ---- Statements ---- */

static const char *refusal_of(const cw_ptx_statement *each) {
    const unsigned flags = cw_ptx_opcode_describe(each->opcode)->flags;
    if (flags & CW_PTX_CALLS)
        return "it calls a function that was not inlined";
    if (flags & (CW_PTX_IS_ASYNC | CW_PTX_USES_TENSOR_MAP))
        return "it uses asynchronous operations";
    switch (each->opcode) {
    case CW_PTX_OP_GRIDDEPCONTROL:
        return "it has its own griddepcontrol";
    case CW_PTX_OP_SULD:
    case CW_PTX_OP_SURED:
    case CW_PTX_OP_SUST:
        return "it uses a surface";
    case CW_PTX_OP_ADDC:
    case CW_PTX_OP_SUBC:
    case CW_PTX_OP_MADC:
    case CW_PTX_OP_TRAP:
    case CW_PTX_OP_BAR_WARP_SYNC:
        return NULL;
    case CW_PTX_OP_SHFL:
    case CW_PTX_OP_VOTE:
        return cw_ptx_has_modifier(each, ".sync") ? NULL
                                                  : "it has warp-level operations with no mask";
    case CW_PTX_OP_ACTIVEMASK:
        return "it queries which threads are active";
    case CW_PTX_OP_ISSPACEP:
    case CW_PTX_OP_MAPA:
    case CW_PTX_OP_GETCTARANK:
        return "it queries the state space or the block of an address";
    default:
        break;
    }
    if (cw_ptx_is_block_barrier(each->opcode))
        return cw_ptx_has_modifier(each, ".arrive") ? "its warps arrive at barriers without waiting"
                                                    : NULL;
    if (flags & (CW_PTX_FENCES | CW_PTX_HAS_STATE) ||
        cw_ptx_has_modifier(each, ".acquire .release .acq_rel .mmio") ||
        (!cw_ptx_is_atomic(each->opcode) && cw_ptx_has_modifier(each, ".volatile .relaxed")))
        return "it has fences or volatile accesses, so its threads may wait for each other";
    return NULL;
}

static cw_status read_instruction(const reader *r, const cw_ptx_statement *each) {
    cw_ptx_source *source = r->source;
    const unsigned flags = cw_ptx_flags_of(each);
    const bool is_barrier = cw_ptx_is_block_barrier(each->opcode);
    refuse(r, refusal_of(each));
    source->instruction_count++;
    source->is_non_coherent[each - source->body.statements.items] =
        each->opcode == CW_PTX_OP_LDU || cw_ptx_has_modifier(each, ".nc");
    source->has_atomics |= cw_ptx_is_atomic(each->opcode);
    source->has_barriers |= is_barrier;
    source->has_warp_operations |= flags & CW_PTX_SYNCHRONIZES && !is_barrier;
    source->uses_textures |= (flags & CW_PTX_USES_TEXTURE) != 0;
    source->needs_own_blocks |= each->opcode == CW_PTX_OP_ATOM || each->opcode == CW_PTX_OP_TRAP;
    if (cw_ptx_space_at(each, 0) == CW_PTX_CONST) {
        source->constant_loads++;
        if (r->summary->besides_handles.cause ||
            (each->opcode != CW_PTX_OP_LD && each->opcode != CW_PTX_OP_CVTA))
            refuse(r, "it may read constant memory through an address that is not known");
    }
    for (uint32_t i = 0; i < each->operand_count; i++)
        CW_TRY(read_operand(r, each, &each->operands[i]));
    return CW_OK;
}

static void read_declaration(const reader *r, const cw_ptx_variable *variable) {
    const cw_ptx_type *type = &variable->type;
    if (type->space == CW_PTX_GLOBAL || type->space == CW_PTX_CONST)
        refuse(r, "it has a static variable, which the host cannot find");
    if (type->points_to == CW_PTX_CONST || cw_ptx_alignment_of(type) > 1024 ||
        (type->space == CW_PTX_PARAM && cw_ptx_alignment_of(type) > 16))
        refuse(r, UNUSUAL);
    if (type->space == CW_PTX_REG && type->scalar.kind != CW_PTX_MOD_PREDICATE &&
        (type->lanes > 1 || type->scalar.value < 2 || type->scalar.value > sizeof(uint64_t)))
        refuse(r, "it has vector, 8-bit or 128-bit registers");
    if (type->space == CW_PTX_SHARED) {
        r->source->uses_shared = true;
        r->source->static_shared_bytes += variable->size + cw_ptx_alignment_of(type);
    }
}

static cw_status read_body(reader *r, const cw_ptx_options *options) {
    cw_ptx_source *source = r->source;
    cw_ptx_body *body = &source->body;
    if (strstr(body->text, CW_PTX_FUSED_MARK))
        refuse(r, "it has a name that contains " CW_PTX_FUSED_MARK);
    CW_TRY(cw_ptx_analyze_floats(body, options, &r->floats));
    source->is_sensitive = r->floats.risk;
    source->can_fold = cw_arena_alloc(&body->arena, body->param_count, sizeof(bool));
    source->is_non_coherent = cw_arena_alloc(&body->arena, body->statements.count, sizeof(bool));
    if (!source->can_fold || !source->is_non_coherent)
        return CW_E_NO_MEMORY;
    memset(source->can_fold, true, body->param_count);
    for (size_t i = 0; i < body->statements.count && !source->refusal; i++)
        if (body->statements.items[i].kind == CW_PTX_INSTRUCTION)
            CW_TRY(read_instruction(r, &body->statements.items[i]));
    for (size_t i = 0; i < body->variables.count; i++)
        read_declaration(r, &body->variables.items[i]);
    if (source->instruction_count > CW_PTX_MAX_PASTED_INSTRUCTIONS)
        refuse(r, "it has over 4,096 instructions");
    if (source->refusal)
        return CW_OK;

    const bool synchronizes = source->has_barriers || source->has_warp_operations;
    source->needs_own_blocks |= synchronizes || source->uses_shared;
    if (source->has_atomics)
        CW_TRY(cw_ptx_find_atomic_in_loop(body, &source->has_atomic_in_loop));
    bool converges = true;
    if (synchronizes)
        CW_TRY(cw_ptx_check_convergence(body, &converges));
    if (!converges)
        refuse(r, "some of its threads may exit before a barrier or a warp-level operation");
    CW_TRY(cw_ptx_check_sensitivity(source, !cw_ptx_options_have(options, "-fmad=false")));
    if (!source->can_be_specialized)
        memset(source->can_fold, false, body->param_count);
    return CW_OK;
}

cw_status cw_ptx_source_read(const cw_ptx_kernel *kernel, const cw_ptx_summary *summary,
                             const cw_ptx_options *options, cw_ptx_source *out) {
    enum { MAX_BODY_BYTES = 1 << 20 };
    *out = (cw_ptx_source){.refusal = summary->unreadable};
    reader r = {.source = out, .summary = summary};
    if (options->debug)
        refuse(&r, "it was built with -G");
    if (summary->uses_references)
        refuse(&r, "it uses a texture or surface reference");
    if (kernel->function->cluster[0] || kernel->function->blocks_are_clusters)
        refuse(&r, "it runs in clusters");
    if (kernel->function->body.length > MAX_BODY_BYTES)
        refuse(&r, "it has over 4,096 instructions");
    if (out->refusal)
        return CW_OK;
    bool parsed;
    CW_TRY(
        cw_ptx_parse_body(kernel->modules[kernel->module], kernel->function, &out->body, &parsed));
    if (!parsed || out->body.unknown_count) {
        refuse(&r, "its PTX cannot be read");
        return CW_OK;
    }
    const cw_status status = read_body(&r, options);
    cw_ptx_floats_free(&r.floats);
    return status;
}

void cw_ptx_source_free(cw_ptx_source *source) {
    cw_ptx_body_free(&source->body);
    cw_vec_free(&source->variables);
    cw_vec_free(&source->own_symbols);
}
