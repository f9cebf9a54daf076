/* What the compiler must not learn about a kernel, for its floats to keep their bits.
 *
 * It contracts a product that states no rounding into the sums that use it, if it has no other use
 * and they are in its block. Whether it first moves the product to another block depends on all the
 * code around. It also evaluates instructions whose operands it knows, and drops some, such as
 * min(x, x), which changes the payload of a NaN. See also ptx/floats.h. */
#include "ptx/floats.h"
#include "ptx/fuse/source.h"

/* What the compiler knows of a register, whichever integers and branches it is told of. */
typedef enum knowledge {
    DATA,     /* nothing, since it depends on memory */
    ARGUMENT, /* nothing, since it is a float that is not folded */
    LITERAL,  /* its value, as it always did */
    MAY_LEARN
} knowledge;

typedef struct register_state {
    uint32_t writes;
    uint8_t knowledge;
    bool is_walked; /* while the uses of one product are followed */
} register_state;

/* A place that a product reaches, in one register. */
typedef struct place {
    uint32_t statement;
    uint32_t block;
    uint32_t holder;
    bool is_local; /* it has got here within its block, and only by moves and changes of sign */
    bool is_plain; /* only the second half of that holds */
} place;

typedef struct uses {
    bool contractible;
    bool other;
    bool contractible_elsewhere; /* and plain */
    bool all_local;
} uses;

typedef struct analysis {
    cw_ptx_source *source;
    const cw_ptx_body *body;
    cw_ptx_cfg cfg;
    register_state *registers;
    uint32_t *visits; /* by block: the number of the last walk that entered it */
    uint32_t walk;
    CW_VEC(place) pending;
    CW_VEC(place) copies;
    int64_t steps_left;
} analysis;

static bool is_read(const cw_ptx_operand *operand) {
    return operand->kind == CW_PTX_REGISTER && operand->access & CW_PTX_READ;
}

static bool is_written(const cw_ptx_operand *operand) {
    return operand->kind == CW_PTX_REGISTER && operand->access & CW_PTX_WRITE;
}

static bool is_float(const cw_ptx_statement *each) {
    return cw_ptx_modifier_of(each, CW_PTX_MOD_FLOAT);
}

/* ---- What is known of registers ---- */

static knowledge knowledge_at(const analysis *a, const cw_ptx_operand *operand) {
    return operand->kind == CW_PTX_REGISTER    ? a->registers[operand->index].knowledge
           : operand->kind == CW_PTX_IMMEDIATE ? LITERAL
                                               : MAY_LEARN;
}

/* One operand that it may learn is enough, since that could be the 0 in x * 0. */
static knowledge knowledge_of_result(const analysis *a, const cw_ptx_statement *each,
                                     const cw_ptx_operand *result) {
    if (*cw_ptx_opcode_describe(each->opcode)->memory) {
        const cw_ptx_space space = cw_ptx_space_at(each, 0);
        if (space == CW_PTX_PARAM)
            return is_float(each) ? ARGUMENT : MAY_LEARN;
        return space == CW_PTX_LOCAL ? MAY_LEARN : DATA;
    }
    const bool selects = each->opcode == CW_PTX_OP_SELP || each->opcode == CW_PTX_OP_SLCT;
    if (selects && knowledge_at(a, cw_ptx_operand_at(each, 3)) > ARGUMENT)
        return MAY_LEARN;
    knowledge least = LITERAL;
    for (uint32_t i = 0; i < each->operand_count; i++) {
        const cw_ptx_operand *operand = &each->operands[i];
        if (!(operand->access & CW_PTX_READ) || cw_ptx_is_group(operand))
            continue;
        const knowledge own = knowledge_at(a, operand);
        if (own == MAY_LEARN)
            return MAY_LEARN;
        least = own < least ? own : least;
    }
    return least == LITERAL && a->registers[result->index].writes > 1 ? MAY_LEARN : least;
}

static void find_writers(analysis *a) {
    for (uint32_t i = 0; i < a->body->statements.count; i++) {
        const cw_ptx_statement *each = &a->body->statements.items[i];
        for (uint32_t k = 0; k < each->operand_count; k++) {
            if (!is_written(&each->operands[k]))
                continue;
            const uint32_t index = each->operands[k].index;
            const bool is_parameter = each->opcode == CW_PTX_OP_LD && !each->guard.kind && !k &&
                                      each->operands[k + 2].kind == CW_PTX_VARIABLE &&
                                      each->operands[k + 2].index < a->body->param_count;
            a->source->loaded_by[index] = !a->registers[index].writes++ && is_parameter ? i + 1 : 0;
        }
    }
}

static void find_knowledge(analysis *a) {
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < a->body->statements.count; i++) {
            const cw_ptx_statement *each = &a->body->statements.items[i];
            for (uint32_t k = 0; k < each->operand_count; k++) {
                if (!is_written(&each->operands[k]))
                    continue;
                uint8_t *known = &a->registers[each->operands[k].index].knowledge;
                const knowledge fresh = knowledge_of_result(a, each, &each->operands[k]);
                changed |= fresh > *known;
                *known = fresh > *known ? (uint8_t)fresh : *known;
            }
        }
    }
}

/* ---- The uses of products ---- */

/* A product with a power of two becomes a scale on the one before it. */
static bool could_absorb(const analysis *a, const cw_ptx_statement *each) {
    if (!is_float(each) || !(cw_ptx_flags_of(each) & CW_PTX_CONTRACTS))
        return false;
    if (each->opcode != CW_PTX_OP_MUL)
        return !cw_ptx_modifier_of(each, CW_PTX_MOD_ROUNDING);
    for (size_t i = 1; i <= 2; i++) {
        const cw_ptx_operand *factor = cw_ptx_operand_at(each, i);
        const unsigned fraction_bits = factor->detail == CW_PTX_CONSTANT_SINGLE ? 23 : 52;
        if (factor->kind == CW_PTX_IMMEDIATE ? !(factor->value << (64 - fraction_bits))
                                             : knowledge_at(a, factor) > ARGUMENT)
            return true;
    }
    return false;
}

static cw_status note_use(analysis *a, const cw_ptx_statement *each, place at, uses *out) {
    const bool only_moves = each->opcode == CW_PTX_OP_MOV || each->opcode == CW_PTX_OP_NEG ||
                            each->opcode == CW_PTX_OP_ABS;
    at.is_local &= !each->guard.kind;
    if (could_absorb(a, each)) {
        out->contractible = true;
        out->contractible_elsewhere |= at.is_plain && !at.is_local;
    } else if (!only_moves) {
        out->other |= at.is_plain;
    }
    out->all_local &= at.is_local;
    const cw_ptx_operand *result = each->operands;
    if (!(only_moves || each->opcode == CW_PTX_OP_SELP) || !is_written(result) ||
        a->registers[result->index].is_walked)
        return CW_OK;
    a->registers[result->index].is_walked = true;
    return cw_vec_push(&a->copies, (place){at.statement + 1, at.block, result->index,
                                           at.is_local && only_moves, at.is_plain && only_moves});
}

/* Goes on to the end of the block, unless the register gets another value first. */
static cw_status walk_block(analysis *a, place at, uses *out) {
    const cw_ptx_block *block = &a->cfg.blocks.items[at.block];
    for (; at.statement < block->end; at.statement++, a->steps_left--) {
        const cw_ptx_statement *each = &a->body->statements.items[at.statement];
        bool reads = false, overwrites = false;
        for (uint32_t i = 0; i < each->operand_count; i++) {
            reads |= is_read(&each->operands[i]) && each->operands[i].index == at.holder;
            overwrites |= is_written(&each->operands[i]) && each->operands[i].index == at.holder;
        }
        if (reads)
            CW_TRY(note_use(a, each, at, out));
        if (overwrites && !each->guard.kind)
            return CW_OK;
        at.is_local &= !overwrites;
    }
    for (uint32_t i = 0; i < block->successor_count; i++) {
        const uint32_t next = block->successors[i];
        if (a->visits[next] != a->walk)
            CW_TRY(cw_vec_push(&a->pending, (place){a->cfg.blocks.items[next].first, next,
                                                    at.holder, false, at.is_plain}));
        a->visits[next] = a->walk;
    }
    return CW_OK;
}

static cw_status find_uses(analysis *a, place start, uses *out) {
    *out = (uses){.all_local = true};
    a->copies.count = 0;
    CW_TRY(cw_vec_push(&a->copies, start));
    for (size_t i = 0; i < a->copies.count; i++) {
        a->walk++;
        CW_TRY(cw_vec_push(&a->pending, a->copies.items[i]));
        while (a->pending.count)
            CW_TRY(walk_block(a, a->pending.items[--a->pending.count], out));
    }
    for (size_t i = 0; i < a->copies.count; i++)
        a->registers[a->copies.items[i].holder].is_walked = false;
    return CW_OK;
}

/* ---- The whole kernel ---- */

static cw_status check_instruction(analysis *a, uint32_t block, uint32_t index, bool contracts) {
    cw_ptx_source *source = a->source;
    const cw_ptx_statement *each = &a->body->statements.items[index];
    if (!is_float(each) || each->opcode == CW_PTX_OP_MOV || each->opcode == CW_PTX_OP_SELP ||
        *cw_ptx_opcode_describe(each->opcode)->memory)
        return CW_OK;
    size_t data_count = 0;
    for (uint32_t i = 0; i < each->operand_count; i++) {
        const cw_ptx_operand *operand = &each->operands[i];
        source->can_be_specialized &= !is_read(operand) || knowledge_at(a, operand) != MAY_LEARN;
        data_count += is_read(operand) && knowledge_at(a, operand) == DATA;
    }
    source->is_sensitive |=
        (each->opcode == CW_PTX_OP_MIN || each->opcode == CW_PTX_OP_MAX) && data_count > 1;
    if (!contracts || !cw_ptx_is_product(each) || !is_written(each->operands))
        return CW_OK;

    uses found;
    const place start = {index + 1, block, each->operands->index, !each->guard.kind, true};
    CW_TRY(find_uses(a, start, &found));
    source->can_be_specialized &= !found.contractible || (found.all_local && !found.other);
    if ((found.contractible_elsewhere && !found.other) || a->steps_left < 0)
        source->refusal = "it adds a product in another basic block, so that the compiler's choice "
                          "of an FMA depends on the code around it";
    return CW_OK;
}

static cw_status analyse(analysis *a, bool contracts) {
    cw_ptx_source *source = a->source;
    CW_TRY(cw_ptx_build_cfg(a->body, &a->cfg));
    source->loaded_by =
        cw_arena_alloc(&source->body.arena, a->body->registers.count, sizeof *source->loaded_by);
    a->registers = cw_arena_alloc(&a->cfg.arena, a->body->registers.count, sizeof *a->registers);
    a->visits = cw_arena_alloc(&a->cfg.arena, a->cfg.blocks.count, sizeof *a->visits);
    if (!source->loaded_by || !a->registers || !a->visits)
        return CW_E_NO_MEMORY;
    if (a->cfg.is_incomplete)
        source->refusal = "its control flow cannot be analysed";
    find_writers(a);
    find_knowledge(a);
    source->can_be_specialized = true;
    for (uint32_t block = 0; block < a->cfg.blocks.count; block++)
        for (uint32_t i = a->cfg.blocks.items[block].first;
             i < a->cfg.blocks.items[block].end && !source->refusal; i++)
            CW_TRY(check_instruction(a, block, i, contracts));
    source->is_sensitive |= !source->can_be_specialized;
    return CW_OK;
}

cw_status cw_ptx_check_sensitivity(cw_ptx_source *source, bool contracts) {
    enum { MAX_STEPS = 1 << 23 };
    analysis a = {.source = source, .body = &source->body, .steps_left = MAX_STEPS};
    const cw_status status = analyse(&a, contracts);
    cw_vec_free(&a.pending);
    cw_vec_free(&a.copies);
    cw_ptx_cfg_free(&a.cfg);
    return status;
}
