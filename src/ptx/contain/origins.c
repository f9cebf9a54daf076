#include "ptx/contain/origins.h"

typedef cw_ptx_origin origin;

enum { WORD_SIZE = 8, MOST_ZEROS = 32, MOST_PASSES = 64 };

static uint8_t least(unsigned a, unsigned b) {
    return (uint8_t)(a < b ? a : b);
}

static bool has_root(origin x) {
    return x.kind == CW_PTX_A_WORD || x.kind == CW_PTX_A_POINTER;
}

static origin integer(unsigned zeros) {
    return (origin){.kind = CW_PTX_AN_INTEGER, .zeros = least(zeros, MOST_ZEROS)};
}

static origin anything(uint32_t number) {
    return (origin){.kind = CW_PTX_ANYTHING, .root = number};
}

static unsigned zeros_of(uint64_t bits) {
    return bits ? (unsigned)__builtin_ctzll(bits) : MOST_ZEROS;
}

/* Of the whole value, and not of its offset from a root. */
static unsigned integer_zeros(origin x) {
    return x.kind == CW_PTX_AN_INTEGER ? x.zeros : 0;
}

static origin inherit(origin result, origin from) {
    result.is_loaded |= from.is_loaded;
    result.is_difference |= from.is_difference;
    result.is_quotient |= from.is_quotient;
    return result;
}

static origin at_offset(origin x, uint64_t offset) {
    x.zeros = least(x.zeros, zeros_of(offset));
    x.offset = (int64_t)((uint64_t)x.offset + offset);
    x.is_unmoved &= !offset;
    return x;
}

/* ---- Roots ---- */

static origin at_root(cw_ptx_origins *o, cw_ptx_root root) {
    const uint64_t key[] = {(uintptr_t)root.variable, root.is_word ? root.offset + UINT64_C(1) : 0};
    size_t index = o->roots.count;
    if (!cw_map_get(&o->roots_by_key, key, sizeof key, &index)) {
        const void *kept = cw_arena_copy(&o->arena, key, sizeof key);
        if (!kept || cw_vec_push(&o->roots, root) != CW_OK ||
            cw_map_put(&o->roots_by_key, kept, sizeof key, index) != CW_OK) {
            o->status = CW_E_NO_MEMORY;
            return anything(0);
        }
    }
    return (origin){.kind = root.is_word ? CW_PTX_A_WORD : CW_PTX_A_POINTER,
                    .zeros = MOST_ZEROS,
                    .is_exact = true,
                    .is_unmoved = true,
                    .root = (uint32_t)index};
}

/* NULL unless its size is known, and it can be named anywhere in the function. */
static const cw_ptx_variable *variable_of(const cw_ptx_origins *o, const cw_ptx_operand *name) {
    const cw_ptx_module *module = o->body->module;
    if (name->kind == CW_PTX_VARIABLE) {
        const cw_ptx_variable *variable = &o->body->variables.items[name->index];
        return variable->size && !o->is_nested[name->index] ? variable : NULL;
    }
    const cw_ptx_symbol *symbol = &module->symbols.items[name->index];
    if (symbol->kind != CW_PTX_SYMBOL_VARIABLE)
        return NULL;
    const cw_ptx_variable *variable = &module->variables.items[symbol->index];
    return variable->size || cw_ptx_is_dynamic_shared(variable) ? variable : NULL;
}

origin cw_ptx_origin_of(cw_ptx_origins *o, const cw_ptx_operand *operand) {
    const int64_t value = (int64_t)operand->value;
    if (operand->kind == CW_PTX_IMMEDIATE)
        return value >= INT32_MIN && value <= UINT32_MAX ? integer(zeros_of(operand->value))
                                                         : anything(0);
    if (operand->kind == CW_PTX_SPECIAL)
        return integer(0);
    if (operand->selector || operand->sign)
        return anything(0);
    if (operand->kind == CW_PTX_REGISTER)
        return at_offset(o->registers[operand->index], operand->value);
    if (operand->kind != CW_PTX_VARIABLE && operand->kind != CW_PTX_SYMBOL)
        return anything(0);
    const cw_ptx_root root = {.name = {.kind = operand->kind, .index = operand->index},
                              .variable = variable_of(o, operand)};
    return root.variable ? at_offset(at_root(o, root), operand->value) : anything(0);
}

/* ---- Arithmetic ---- */

/* What is added to a pointer is an offset. A word is the pointer only beside a sure integer. */
static origin add(origin x, origin y) {
    if (y.kind == CW_PTX_A_POINTER || x.kind == CW_PTX_AN_INTEGER) {
        const origin other = x;
        x = y;
        y = other;
    }
    const bool keeps_root =
        !y.is_difference &&
        (x.kind == CW_PTX_A_POINTER ? y.kind != CW_PTX_A_POINTER
                                    : y.kind == CW_PTX_AN_INTEGER && !y.is_quotient);
    origin sum = x;
    sum.zeros = least(x.zeros, integer_zeros(y));
    if (has_root(x) && !keeps_root)
        sum = anything(y.kind == CW_PTX_ANYTHING ? y.root : 0);
    return sum;
}

static origin subtract(origin x, origin y) {
    if (y.kind == CW_PTX_AN_INTEGER)
        return add(x, y);
    origin difference = anything(0);
    difference.is_difference = true;
    return difference;
}

/* Pointers are aligned with a mask, and offsets into aligned memory are added or swizzled. */
static origin combine_bits(const cw_ptx_statement *each, origin x, origin y, bool is_wide) {
    const bool masks = each->opcode == CW_PTX_OP_AND;
    const cw_ptx_operand *second = cw_ptx_operand_at(each, 2);
    const bool is_literal = second->kind == CW_PTX_IMMEDIATE && y.kind == CW_PTX_AN_INTEGER;
    const bool is_negative = second->value >> (is_wide ? 63 : 31) & 1;
    if (masks && is_literal && !is_negative)
        return integer(y.zeros > integer_zeros(x) ? y.zeros : integer_zeros(x));
    if (x.kind == CW_PTX_AN_INTEGER && y.kind == CW_PTX_AN_INTEGER)
        return integer(masks == (x.zeros > y.zeros) ? x.zeros : y.zeros);
    if (!is_literal || is_negative != masks)
        return anything(x.kind == CW_PTX_ANYTHING ? x.root : 0);
    x.zeros = 0;
    return x;
}

static origin join(origin x, origin y) {
    if (!x.kind || !y.kind)
        return x.kind ? x : y;
    origin both = x;
    both.zeros = least(x.zeros, y.zeros);
    if (has_root(x) && has_root(y) && x.root == y.root)
        both.kind = least(x.kind, y.kind);
    else if (x.kind != y.kind || has_root(x))
        both = anything(x.kind == CW_PTX_ANYTHING   ? x.root
                        : y.kind == CW_PTX_ANYTHING ? y.root
                                                    : 0);
    both.is_unmoved &= y.is_unmoved;
    both.is_exact &= y.is_exact && x.offset == y.offset;
    return inherit(inherit(both, x), y);
}

/* ---- Instructions ---- */

/* Of the register that is loaded from `skip` bytes past the address. */
static origin load(cw_ptx_origins *o, const cw_ptx_statement *each, uint32_t skip,
                   uint32_t number) {
    const cw_ptx_body *body = o->body;
    const cw_ptx_modifier type = cw_ptx_type_at(each, 0);
    const cw_ptx_operand *brackets = cw_ptx_operand_at(each, 1);
    origin loaded = type.value < WORD_SIZE ? integer(0) : anything(number);
    loaded.is_loaded = true;
    if (cw_ptx_space_at(each, 0) != CW_PTX_PARAM || brackets->kind != CW_PTX_ADDRESS ||
        !body->function->is_kernel)
        return loaded;
    const origin address = cw_ptx_origin_of(o, brackets + 1);
    const cw_ptx_root *root = cw_ptx_root_of(o, address);
    if (!address.kind)
        return address;
    const uint64_t offset = (uint64_t)address.offset + skip;
    if (!root || root->is_word || !address.is_exact || root->name.kind != CW_PTX_VARIABLE ||
        root->name.index >= body->param_count)
        return loaded;
    loaded.is_loaded = false;
    if (type.value != WORD_SIZE || offset % WORD_SIZE ||
        offset >= root->variable->size / WORD_SIZE * WORD_SIZE)
        return loaded;
    return at_root(o, (cw_ptx_root){root->name, root->variable, true, (uint32_t)offset, false});
}

static bool is_in_small_space(const cw_ptx_origins *o, origin x) {
    const cw_ptx_root *root = cw_ptx_root_of(o, x);
    return root && !root->is_word && root->variable->type.space != CW_PTX_GLOBAL;
}

/* `in` has the origins of the first three sources. */
static origin compute(const cw_ptx_origins *o, const cw_ptx_statement *each, const origin *in,
                      uint32_t number) {
    const cw_ptx_operand *second = cw_ptx_operand_at(each, 2);
    const bool is_wide = cw_ptx_type_at(each, 0).value >= WORD_SIZE;
    const bool is_high = cw_ptx_has_modifier(each, ".hi");
    origin result = integer(is_high ? 0 : integer_zeros(in[0]) + integer_zeros(in[1]));
    if (!cw_ptx_is_integer(cw_ptx_type_at(each, 0)) || cw_ptx_has_modifier(each, ".sat"))
        return anything(number);
    switch (each->opcode) {
    case CW_PTX_OP_MOV:
        return in[0];
    case CW_PTX_OP_CVTA:
        result = in[0];
        result.is_generic = !cw_ptx_has_modifier(each, ".to");
        result.kind = result.kind == CW_PTX_A_WORD ? CW_PTX_A_POINTER : result.kind;
        return result.kind == CW_PTX_AN_INTEGER ? anything(number) : result;
    case CW_PTX_OP_CVT:
        if (!cw_ptx_is_integer(cw_ptx_type_at(each, 1)))
            return integer(0);
        if (is_in_small_space(o, in[0]) || (is_wide && cw_ptx_type_at(each, 1).value == WORD_SIZE))
            return in[0];
        return integer(integer_zeros(in[0]));
    case CW_PTX_OP_ADD:
        return add(in[0], in[1]);
    case CW_PTX_OP_SUB:
        return subtract(in[0], in[1]);
    case CW_PTX_OP_MUL:
        result.is_quotient = is_high && is_wide;
        return result;
    case CW_PTX_OP_MAD:
        return add(in[2], inherit(inherit(result, in[0]), in[1]));
    case CW_PTX_OP_SHL:
        if (is_wide && (second->kind != CW_PTX_IMMEDIATE || second->value >= 32))
            return anything(number); /* it may be the upper half of an address */
        return integer(integer_zeros(in[0]) +
                       (second->kind == CW_PTX_IMMEDIATE ? (uint8_t)second->value : 0U));
    case CW_PTX_OP_SHR:
    case CW_PTX_OP_DIV:
    case CW_PTX_OP_REM:
        result = integer(0);
        result.is_quotient = is_wide && in[0].kind != CW_PTX_AN_INTEGER;
        return result;
    case CW_PTX_OP_NEG:
    case CW_PTX_OP_NOT:
        return subtract(integer(each->opcode == CW_PTX_OP_NEG ? MOST_ZEROS : 0), in[0]);
    case CW_PTX_OP_AND:
    case CW_PTX_OP_OR:
    case CW_PTX_OP_XOR:
        return combine_bits(each, in[0], in[1], is_wide);
    case CW_PTX_OP_SELP:
    case CW_PTX_OP_MIN:
    case CW_PTX_OP_MAX:
        return join(in[0], in[1]);
    default:
        return anything(number);
    }
}

static origin evaluate(cw_ptx_origins *o, const cw_ptx_statement *each, uint32_t at) {
    const uint32_t number = each->operands[at].index + 1;
    if (each->opcode == CW_PTX_OP_LD || each->opcode == CW_PTX_OP_LDU)
        return load(o, each, at ? (at - 1) * cw_ptx_type_at(each, 0).value : 0, number);
    origin result = anything(number);
    result.is_loaded = true;
    if (cw_ptx_flags_of(each) & (CW_PTX_CALLS | CW_PTX_SYNCHRONIZES) ||
        *cw_ptx_opcode_describe(each->opcode)->memory)
        return result;

    origin in[3];
    for (size_t i = 0; i < CW_COUNT_OF(in); i++) {
        in[i] = cw_ptx_origin_of(o, cw_ptx_operand_at(each, i + 1));
        if (!in[i].kind)
            return in[i];
        if (has_root(in[i]))
            o->roots.items[in[i].root].is_taken = true;
    }
    result = at ? anything(number) : compute(o, each, in, number); /* `at` is not 0 in a vector */
    const cw_ptx_operand *second = cw_ptx_operand_at(each, 2);
    const bool adds_literal = each->opcode == CW_PTX_OP_ADD && second->kind == CW_PTX_IMMEDIATE;
    const bool copies = each->opcode == CW_PTX_OP_MOV || each->opcode == CW_PTX_OP_CVTA;
    result.is_exact &= copies || adds_literal;
    result.is_unmoved &= copies;
    if (adds_literal)
        result = at_offset(result, second->value);
    for (size_t i = 0; i < (each->opcode == CW_PTX_OP_SELP ? 2 : CW_COUNT_OF(in)); i++)
        result = inherit(result, in[i]);
    return result;
}

/* Less than a word can be an address only in the small spaces, and nothing leads from one of their
 * variables to another. */
static origin fit(const cw_ptx_origins *o, origin value, uint32_t index) {
    if (!value.kind || cw_ptx_register_size(o->body, index) >= WORD_SIZE)
        return value;
    origin narrow = is_in_small_space(o, value) ? value : integer(integer_zeros(value));
    narrow.is_loaded = value.is_loaded;
    narrow.is_difference = value.is_difference;
    return narrow;
}

static bool are_same(origin x, origin y) {
    return x.kind == y.kind && x.zeros == y.zeros && x.is_loaded == y.is_loaded &&
           x.is_difference == y.is_difference && x.is_quotient == y.is_quotient &&
           x.is_exact == y.is_exact && x.is_unmoved == y.is_unmoved;
}

static bool is_written(const cw_ptx_operand *operand) {
    return operand->kind == CW_PTX_REGISTER && operand->access & CW_PTX_WRITE;
}

/* An offset is exact only if every thread has set it before any branch. Returns whether anything
 * changed. */
static bool run_pass(cw_ptx_origins *o) {
    bool changed = false, has_branched = false;
    for (size_t i = 0; i < o->body->statements.count; i++) {
        const cw_ptx_statement *each = &o->body->statements.items[i];
        has_branched |= cw_ptx_flags_of(each) & CW_PTX_BRANCHES;
        for (uint32_t at = 0; at < each->operand_count; at++) {
            const cw_ptx_operand *result = &each->operands[at];
            if (!is_written(result))
                continue;
            origin value = result->selector ? anything(0) : evaluate(o, each, at);
            value.is_exact &= o->writes[result->index] == 1 && !each->guard.kind && !has_branched;
            origin *known = &o->registers[result->index];
            value = fit(o, join(*known, fit(o, value, result->index)), result->index);
            changed |= !are_same(*known, value);
            *known = value;
        }
    }
    return changed;
}

static void survey(cw_ptx_origins *o) {
    const cw_ptx_body *body = o->body;
    for (size_t i = body->result_count + body->param_count; i < body->variables.count; i++)
        o->is_nested[i] = true;
    size_t depth = 0;
    for (size_t i = 0; i < body->statements.count; i++) {
        const cw_ptx_statement *each = &body->statements.items[i];
        depth += each->kind == CW_PTX_OPEN_SCOPE;
        depth -= each->kind == CW_PTX_CLOSE_SCOPE;
        if (each->kind == CW_PTX_DECLARATION)
            o->is_nested[each->index] = depth;
        for (uint32_t at = 0; at < each->operand_count; at++)
            if (is_written(&each->operands[at]))
                o->writes[each->operands[at].index]++;
    }
}

static void assume_anything(cw_ptx_origins *o, uint32_t index) {
    o->registers[index] = fit(o, anything(index + 1), index);
    o->registers[index].is_loaded = true;
    o->writes[index]++;
}

/* Returns whether there were any. */
static bool define_the_undefined(cw_ptx_origins *o) {
    bool changed = false;
    for (uint32_t i = 0; i < o->body->registers.count; i++) {
        changed |= !o->registers[i].kind;
        if (!o->registers[i].kind)
            assume_anything(o, i);
    }
    return changed;
}

cw_status cw_ptx_find_origins(const cw_ptx_body *body, cw_ptx_origins *out) {
    *out = (cw_ptx_origins){.body = body};
    out->registers = cw_arena_alloc(&out->arena, body->registers.count + 1, sizeof *out->registers);
    out->writes = cw_arena_alloc(&out->arena, body->registers.count + 1, sizeof *out->writes);
    out->is_nested = cw_arena_alloc(&out->arena, body->variables.count + 1, sizeof *out->is_nested);
    if (!out->registers || !out->writes || !out->is_nested)
        return CW_E_NO_MEMORY;
    survey(out);
    for (uint32_t i = 0; i < body->registers.count; i++)
        if (body->registers.items[i].variable < body->result_count + body->param_count)
            assume_anything(out, i);
    bool has_settled = false;
    for (int pass = 0; pass < MOST_PASSES && !has_settled; pass++)
        has_settled = !run_pass(out) && !define_the_undefined(out);
    for (uint32_t i = 0; !has_settled && i < body->registers.count; i++)
        assume_anything(out, i);
    return out->status;
}

void cw_ptx_origins_free(cw_ptx_origins *origins) {
    cw_vec_free(&origins->roots);
    cw_map_free(&origins->roots_by_key);
    cw_arena_free(&origins->arena);
    *origins = (cw_ptx_origins){0};
}
