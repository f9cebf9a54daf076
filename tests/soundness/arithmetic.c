#include "arithmetic.h"

#include "../support/support.h"

/* It holds every operand's value exactly, with or without a sign. */
__extension__ typedef __int128 exact;
__extension__ typedef unsigned __int128 product;

enum { LESS = 1, EQUAL = 2, GREATER = 4 };

scalar_type type_of(cw_ptx_modifier modifier) {
    const bool has_bytes = modifier.value && modifier.kind != CW_PTX_MOD_PREDICATE;
    return (scalar_type){.bits = has_bytes ? 8U * modifier.value : 1,
                         .is_signed = modifier.kind == CW_PTX_MOD_SIGNED,
                         .is_float = modifier.kind == CW_PTX_MOD_FLOAT};
}

operation decode_operation(const cw_ptx_statement *instruction) {
    const cw_ptx_modifier first = cw_ptx_type_at(instruction, 0);
    const cw_ptx_modifier second = cw_ptx_type_at(instruction, 1);
#define HAS(words) cw_ptx_has_modifier(instruction, words)
    return (operation){
        .opcode = instruction->opcode,
        .type = type_of(first),
        .source = type_of(second.text ? second : first),
        .orders = (uint8_t)(HAS(".lt .le .ne .lo .ls") * LESS + HAS(".eq .le .ge .ls .hs") * EQUAL +
                            HAS(".gt .ge .ne .hi .hs") * GREATER),
        .combiner = (char)(HAS(".and") * '&' + HAS(".or") * '|' + HAS(".xor") * '^'),
        .is_high = HAS(".hi"),
        .is_wide = HAS(".wide"),
        .is_left = HAS(".l"),
        .saturates = HAS(".sat"),
        .sets_carry = HAS(".cc"),
    };
#undef HAS
}

static uint64_t low_bits(uint64_t count) {
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

uint64_t extend(uint64_t bits, scalar_type type) {
    const bool is_negative = type.is_signed && (bits >> (type.bits - 1) & 1);
    return is_negative ? bits | ~low_bits(type.bits) : bits & low_bits(type.bits);
}

/* Generated kernels have only floats that are whole numbers. */
static exact value_of(uint64_t bits, scalar_type type) {
    if (type.is_float) {
        float number;
        memcpy(&number, &bits, sizeof number);
        return (exact)number;
    }
    return type.is_signed ? (exact)(int64_t)extend(bits, type) : (exact)extend(bits, type);
}

static exact clamp(exact value, scalar_type type) {
    const exact most = low_bits(type.bits - type.is_signed);
    const exact least = type.is_signed ? -most - 1 : 0;
    return value < least ? least : value > most ? most : value;
}

static uint64_t convert(const operation *op, exact value) {
    if (!op->type.is_float)
        return (uint64_t)(op->saturates || op->source.is_float ? clamp(value, op->type) : value);
    const float number = (float)value;
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static uint64_t add(const operation *op, exact sum, status_flags *flags) {
    if (op->sets_carry)
        flags->carry = sum != clamp(sum, op->type);
    return (uint64_t)(op->saturates ? clamp(sum, op->type) : sum);
}

static uint64_t multiply(const operation *op, exact a, exact b) {
    return (uint64_t)((product)a * (product)b >> (op->is_high ? op->type.bits : 0));
}

static uint64_t divide(const operation *op, exact a, exact b, status_flags *flags) {
    if (b == 0 || a / b != clamp(a / b, op->type))
        flags->has_unspecified_result = true;
    return b == 0 ? UINT64_MAX : (uint64_t)(op->opcode == CW_PTX_OP_DIV ? a / b : a % b);
}

static bool combine(char combiner, bool a, bool b) {
    return combiner == '&' ? a && b : combiner == '|' ? a || b : combiner == '^' ? a != b : a;
}

static bool compare(const operation *op, exact a, exact b) {
    return op->orders & (a < b ? LESS : a == b ? EQUAL : GREATER);
}

static uint64_t extract_field(scalar_type type, exact from, unsigned position, unsigned length) {
    type.bits = length;
    return length ? extend((uint64_t)(from >> position), type) : 0;
}

static uint64_t count_bits(cw_ptx_opcode opcode, uint64_t bits, unsigned width) {
    uint64_t ones = 0;
    uint64_t leading_zeros = width;
    uint64_t reversed = 0;
    for (unsigned i = 0; i < width; i++)
        if (bits >> i & 1) {
            ones++;
            leading_zeros = width - 1 - i;
            reversed |= UINT64_C(1) << leading_zeros;
        }
    return opcode == CW_PTX_OP_POPC ? ones : opcode == CW_PTX_OP_CLZ ? leading_zeros : reversed;
}

uint64_t compute(const operation *op, const uint64_t operands[4], status_flags *flags) {
    const exact a = value_of(operands[0], op->source);
    const exact b = value_of(operands[1], op->source);
    const uint64_t c = operands[2];
    const uint32_t shift = (uint32_t)operands[1] < 64 ? (uint32_t)operands[1] : 64;
    const scalar_type type_24 = {.bits = 24, .is_signed = op->type.is_signed};
    switch (op->opcode) {
    case CW_PTX_OP_ADD:
        return add(op, a + b, flags);
    case CW_PTX_OP_ADDC:
        return add(op, a + b + flags->carry, flags);
    case CW_PTX_OP_SUB:
        return add(op, a - b, flags);
    case CW_PTX_OP_MUL:
        return multiply(op, a, b);
    case CW_PTX_OP_MAD:
        return multiply(op, a, b) + c;
    case CW_PTX_OP_MUL24:
        return multiply(op, value_of(operands[0], type_24), value_of(operands[1], type_24));
    case CW_PTX_OP_DIV:
    case CW_PTX_OP_REM:
        return divide(op, a, b, flags);
    case CW_PTX_OP_NEG:
        return (uint64_t)-a;
    case CW_PTX_OP_ABS:
        return (uint64_t)(a < 0 ? -a : a);
    case CW_PTX_OP_MIN:
        return (uint64_t)(a < b ? a : b);
    case CW_PTX_OP_MAX:
        return (uint64_t)(a > b ? a : b);
    case CW_PTX_OP_AND:
        return (uint64_t)(a & b);
    case CW_PTX_OP_OR:
        return (uint64_t)(a | b);
    case CW_PTX_OP_XOR:
        return (uint64_t)(a ^ b);
    case CW_PTX_OP_NOT:
        return (uint64_t)~a;
    case CW_PTX_OP_CNOT:
        return !a;
    case CW_PTX_OP_SHL:
        return (uint64_t)((product)a << shift);
    case CW_PTX_OP_SHR:
        return (uint64_t)(a >> shift);
    case CW_PTX_OP_SHF:
        return (uint64_t)((b << 32 | a) >> (op->is_left ? 32 - c % 32 : c % 32));
    case CW_PTX_OP_BFE:
        return extract_field(op->type, a, shift, (unsigned)c);
    case CW_PTX_OP_BFI:
        return (operands[1] & ~(low_bits(operands[3]) << c)) | (operands[0] & low_bits(operands[3]))
                                                                   << c;
    case CW_PTX_OP_POPC:
    case CW_PTX_OP_CLZ:
    case CW_PTX_OP_BREV:
        return count_bits(op->opcode, operands[0], op->type.bits);
    case CW_PTX_OP_SELP:
        return operands[c ? 0 : 1];
    case CW_PTX_OP_SLCT:
        return operands[value_of(c, op->source) >= 0 ? 0 : 1];
    case CW_PTX_OP_SET:
        return compare(op, a, b) ? UINT64_MAX : 0;
    case CW_PTX_OP_SETP:
        return combine(op->combiner, compare(op, a, b), c) +
               2U * combine(op->combiner, !compare(op, a, b), c);
    case CW_PTX_OP_CVT:
        return convert(op, a);
    default:
        cr_assert_fail("the evaluator lacks opcode %d", op->opcode);
        return 0;
    }
}
