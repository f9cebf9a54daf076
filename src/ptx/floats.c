/* The analysis ignores the order of instructions. It marks registers, and spreads the marks along
 * copy edges, which join two registers if bits may pass from one to the other unchanged. */
#include "ptx/floats.h"

enum {
    USED_AS_FLOAT = 1,
    IS_PRODUCT = 2,   /* of a mul that states no rounding */
    MAY_CONTRACT = 4, /* it is used where the compiler could absorb a product */
    IS_FACTOR = 8,    /* of a mul that states no rounding */
    MAY_BE_ONE = 16   /* a literal 1 may be copied into it */
};
enum { FORWARD, BACKWARD };

/* Edges are numbered from 1, and listed for each register in both directions. */
typedef struct cw_ptx_float_register {
    unsigned marks;
    size_t first_edge[2];
} float_register;

typedef struct copy_edge {
    size_t to[2];
    size_t next[2];
} copy_edge;

typedef CW_VEC(size_t) register_list;

typedef struct analysis {
    const cw_ptx_body *body;
    cw_ptx_floats *floats;
    bool contracts;
    bool reorders_atomics;
    size_t count; /* of registers; the last one stands for all undeclared names */
    CW_VEC(copy_edge) edges;
    bool has_stack; /* a generic address may be one that the compiler turns into a register */
    register_list results; /* of the present instruction */
    register_list sources;
} analysis;

static cw_status list_registers(analysis *a, const cw_ptx_statement *instruction) {
    a->results.count = a->sources.count = 0;
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        const cw_ptx_operand *each = &instruction->operands[i];
        if ((each->kind != CW_PTX_REGISTER && each->kind != CW_PTX_UNDECLARED) ||
            each->access & CW_PTX_IN_ADDRESS)
            continue;
        register_list *list = each->access & CW_PTX_WRITE ? &a->results : &a->sources;
        CW_TRY(cw_vec_push(list, each->kind == CW_PTX_REGISTER ? each->index : a->count - 1));
    }
    return CW_OK;
}

static void mark(analysis *a, const register_list *list, unsigned marks) {
    for (size_t i = 0; i < list->count; i++)
        a->floats->registers[list->items[i]].marks |= marks;
}

static cw_status add_edge(analysis *a, size_t from, size_t to) {
    size_t *forward = &a->floats->registers[from].first_edge[FORWARD];
    size_t *backward = &a->floats->registers[to].first_edge[BACKWARD];
    CW_TRY(cw_vec_push(&a->edges, (copy_edge){{to, from}, {*forward, *backward}}));
    *forward = *backward = a->edges.count;
    return CW_OK;
}

/* Edges go through the first result, so that long lists on both sides do not multiply. */
static cw_status connect(analysis *a) {
    for (size_t i = 0; a->results.count && i < a->sources.count; i++)
        CW_TRY(add_edge(a, a->sources.items[i], a->results.items[0]));
    for (size_t i = 1; i < a->results.count; i++)
        CW_TRY(add_edge(a, a->results.items[0], a->results.items[i]));
    return CW_OK;
}

static cw_status add_conversion(analysis *a, const cw_ptx_statement *cvt) {
    const bool to_float = cw_ptx_type_at(cvt, 0).kind == CW_PTX_MOD_FLOAT;
    const bool from_float = cw_ptx_type_at(cvt, 1).kind == CW_PTX_MOD_FLOAT;
    mark(a, &a->sources, from_float ? USED_AS_FLOAT : 0);
    return to_float == from_float ? connect(a) : CW_OK;
}

/* After inlining, or once an array is in registers, anything may be added to such a value. */
static bool sources_escape(const analysis *a, const cw_ptx_statement *instruction) {
    if (instruction->opcode != CW_PTX_OP_ST)
        return instruction->opcode == CW_PTX_OP_CALL;
    const cw_ptx_space space = cw_ptx_space_at(instruction, 0);
    return space == CW_PTX_PARAM || space == CW_PTX_LOCAL ||
           (a->has_stack && space == CW_PTX_GENERIC);
}

static bool is_unrounded_product(const cw_ptx_statement *each) {
    return each->opcode == CW_PTX_OP_MUL && cw_ptx_modifier_of(each, CW_PTX_MOD_FLOAT) &&
           !cw_ptx_modifier_of(each, CW_PTX_MOD_ROUNDING);
}

/* In any float format, as a pair of halves, or as an integer that is to be converted. */
static bool is_one(const cw_ptx_operand *operand, bool as_integer) {
    static const uint64_t ones[] = {0x3c00,     0x3f80,     0x3c003c00,
                                    0x3f803f80, 0x3f800000, UINT64_C(0x3ff) << 52};
    if (operand->kind != CW_PTX_IMMEDIATE)
        return false;
    for (size_t i = 0; i < CW_COUNT_OF(ones); i++)
        if (operand->value == ones[i])
            return true;
    return as_integer && operand->value == 1;
}

static void mark_copied_one(analysis *a, const cw_ptx_statement *instruction) {
    const bool converts = instruction->opcode == CW_PTX_OP_CVT;
    const bool copies = cw_ptx_flags_of(instruction) & (CW_PTX_COPIES_BITS | CW_PTX_COPIES_FLOAT);
    for (uint32_t i = 0; (converts || copies) && i < instruction->operand_count; i++)
        if (is_one(&instruction->operands[i], converts))
            mark(a, &a->results, MAY_BE_ONE);
}

static cw_status add_instruction(analysis *a, const cw_ptx_statement *instruction) {
    const unsigned flags = cw_ptx_flags_of(instruction);
    CW_TRY(list_registers(a, instruction));
    mark_copied_one(a, instruction);
    if (instruction->opcode == CW_PTX_OP_CVT)
        return add_conversion(a, instruction);
    if (sources_escape(a, instruction))
        mark(a, &a->sources, MAY_CONTRACT);
    if (flags & CW_PTX_COPIES_BITS)
        CW_TRY(connect(a));
    if (!cw_ptx_modifier_of(instruction, CW_PTX_MOD_FLOAT))
        return CW_OK;

    mark(a, &a->sources, USED_AS_FLOAT);
    if (cw_ptx_modifier_of(instruction, CW_PTX_MOD_APPROXIMATE))
        a->floats->risk = "approximate math, as in expf";
    if (a->reorders_atomics &&
        (instruction->opcode == CW_PTX_OP_ATOM || instruction->opcode == CW_PTX_OP_RED))
        a->floats->risk = "a float atomic under -opt-fp-atomics";
    if (is_unrounded_product(instruction))
        mark(a, &a->sources, IS_FACTOR);
    if (a->contracts && is_unrounded_product(instruction))
        mark(a, &a->results, IS_PRODUCT);
    /* A product with a power of two becomes a scale on the mul before it, even if it is rounded. */
    if (instruction->opcode == CW_PTX_OP_MUL ||
        (flags & CW_PTX_CONTRACTS && !cw_ptx_modifier_of(instruction, CW_PTX_MOD_ROUNDING)))
        mark(a, &a->sources, MAY_CONTRACT);
    return flags & CW_PTX_COPIES_FLOAT ? connect(a) : CW_OK;
}

static cw_status spread(analysis *a, unsigned bit, int direction) {
    float_register *all = a->floats->registers;
    register_list *pending = &a->sources;
    pending->count = 0;
    for (size_t i = 0; i < a->count; i++)
        if (all[i].marks & bit)
            CW_TRY(cw_vec_push(pending, i));
    while (pending->count) {
        for (size_t at = all[pending->items[--pending->count]].first_edge[direction]; at;) {
            const copy_edge *edge = &a->edges.items[at - 1];
            const size_t reached = edge->to[direction];
            if (!(all[reached].marks & bit))
                CW_TRY(cw_vec_push(pending, reached));
            all[reached].marks |= bit;
            at = edge->next[direction];
        }
    }
    return CW_OK;
}

static cw_status analyze(analysis *a) {
    const cw_ptx_body *body = a->body;
    float_register *all = a->floats->registers;
    for (size_t i = 0; i < body->registers.count; i++) /* a function may return in registers */
        if (body->registers.items[i].variable < body->result_count + body->param_count)
            all[i].marks |= MAY_CONTRACT;
    for (size_t i = 0; i < body->variables.count; i++)
        a->has_stack |= body->variables.items[i].type.space == CW_PTX_LOCAL;

    for (size_t i = 0; i < body->statements.count; i++) {
        const cw_ptx_statement *each = &body->statements.items[i];
        a->has_stack |= each->opcode == CW_PTX_OP_ALLOCA;
        if (each->kind == CW_PTX_INSTRUCTION)
            CW_TRY(add_instruction(a, each));
    }
    CW_TRY(spread(a, USED_AS_FLOAT, BACKWARD));
    CW_TRY(spread(a, IS_PRODUCT, FORWARD));
    CW_TRY(spread(a, MAY_BE_ONE, FORWARD));
    for (size_t i = 0; !a->floats->risk && i < a->count; i++) {
        if (all[i].marks & IS_PRODUCT && all[i].marks & MAY_CONTRACT)
            a->floats->risk = "a float multiplication that feeds an addition or another "
                              "multiplication, without -fmad=false";
        else if (all[i].marks & MAY_BE_ONE && all[i].marks & IS_FACTOR)
            a->floats->risk = "a float multiplication by a variable that may be set to 1";
    }
    return CW_OK;
}

cw_status cw_ptx_analyze_floats(const cw_ptx_body *body, const cw_ptx_options *options,
                                cw_ptx_floats *out) {
    analysis a = {.body = body,
                  .floats = out,
                  .contracts = !cw_ptx_options_have(options, "-fmad=false"),
                  .reorders_atomics = cw_ptx_options_have(options, "-opt-fp-atomics"),
                  .count = body->registers.count + 1,
                  .has_stack = !body->function->is_kernel};
    *out = (cw_ptx_floats){.risk = body->unknown_count ? CW_PTX_UNKNOWN_RISK : NULL,
                           .registers = calloc(a.count, sizeof *out->registers)};
    const cw_status status = out->registers ? analyze(&a) : cw_fail_memory();
    cw_vec_free(&a.edges);
    cw_vec_free(&a.results);
    cw_vec_free(&a.sources);
    return status;
}

void cw_ptx_floats_free(cw_ptx_floats *floats) {
    free(floats->registers);
    *floats = (cw_ptx_floats){0};
}

bool cw_ptx_may_hold_float(const cw_ptx_floats *floats, uint32_t register_index) {
    return floats->registers[register_index].marks & USED_AS_FLOAT;
}

/* A product with a literal 1 is dropped without folding too, and so it has to stay as it is. */
cw_status cw_ptx_state_roundings(cw_ptx_body *body) {
    for (size_t i = 0; i < body->statements.count; i++) {
        cw_ptx_statement *mul = &body->statements.items[i];
        if (!is_unrounded_product(mul) || is_one(cw_ptx_operand_at(mul, 1), false) ||
            is_one(cw_ptx_operand_at(mul, 2), false))
            continue;
        cw_ptx_modifier *all = cw_arena_alloc(&body->arena, mul->modifier_count + 1, sizeof *all);
        if (!all)
            return CW_E_NO_MEMORY;
        all[0] = (cw_ptx_modifier){".rn", sizeof ".rn" - 1, CW_PTX_MOD_ROUNDING, 0};
        memcpy(all + 1, mul->modifiers, mul->modifier_count++ * sizeof *all);
        mul->modifiers = all;
    }
    return CW_OK;
}
