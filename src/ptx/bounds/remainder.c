/* Compilers expand x % n into x - x / n * n, whose interval is far wider than that of a remainder.
 * If n is a constant, they also replace the division by a multiplication and shifts, as Granlund
 * and Montgomery describe. This recognises both. */
#include "ptx/bounds/builder.h"

typedef cw_ptx_builder builder;
typedef cw_ptx_node node;

/* The value dividend * multiplier / 2^shift, rounded down. */
typedef struct fraction {
    uint32_t dividend;
    cw_ptx_int128 multiplier;
    uint64_t shift;
} fraction;

/* Takes a right shift by a literal away from `*x`, and gives its count. */
static uint64_t split_shift(const builder *b, uint32_t *x, bool is_signed) {
    const node n = cw_ptx_node_at(b, *x);
    uint64_t count;
    return n.is_signed == is_signed && cw_ptx_has_literal(b, *x, CW_PTX_SHIFT_RIGHT, x, &count)
               ? count
               : 0;
}

/* The high half of a product with a literal, whose bits are read as unsigned. */
static bool read_high_product(const builder *b, uint32_t x, bool is_signed, fraction *out) {
    const node n = cw_ptx_node_at(b, x);
    uint64_t multiplier = 0;
    bool matches = n.is_signed == is_signed &&
                   cw_ptx_has_literal(b, x, CW_PTX_MULTIPLY_HIGH, &out->dividend, &multiplier);
    out->shift = n.width;
    if (n.kind == CW_PTX_RESIZE && !is_signed) { /* mul.wide, shr and cvt */
        x = n.operands[0];
        out->shift = split_shift(b, &x, false);
        matches = cw_ptx_has_literal(b, x, CW_PTX_MULTIPLY, &x, &multiplier);
        const node factor = cw_ptx_node_at(b, x);
        out->dividend = factor.operands[0];
        matches &= factor.kind == CW_PTX_RESIZE && !factor.is_signed &&
                   factor.width == 2 * n.width && out->shift >= n.width &&
                   cw_ptx_node_at(b, out->dividend).width == n.width &&
                   multiplier <= cw_ptx_mask(n.width);
    }
    out->multiplier = multiplier;
    return matches;
}

/* A multiplier may need one more bit. The high product t then becomes t + (x - t) / 2. */
static bool read_unsigned_quotient(builder *b, uint32_t quotient, fraction *out) {
    const uint64_t shift = split_shift(b, &quotient, false);
    const node n = cw_ptx_node_at(b, quotient);
    const bool is_sum = n.kind == CW_PTX_ADD;
    if (!read_high_product(b, is_sum ? n.operands[0] : quotient, false, out))
        return false;
    if (is_sum) {
        uint32_t rest = n.operands[1];
        if (out->shift != n.width || split_shift(b, &rest, false) != 1 ||
            rest != cw_ptx_binary(b, CW_PTX_SUBTRACT, false, out->dividend, n.operands[0]))
            return false;
        out->multiplier += (cw_ptx_int128)1 << out->shift++;
    }
    out->shift += shift;
    return true;
}

/* The high product's sign bit is added, to round towards 0. Where the multiplier is negative as a
 * signed number, the dividend has been added to make up for that. */
static bool read_signed_quotient(const builder *b, uint32_t rounded_down, uint32_t sign,
                                 fraction *out) {
    const uint64_t shift = split_shift(b, &rounded_down, true);
    const node n = cw_ptx_node_at(b, rounded_down);
    const bool is_sum = n.kind == CW_PTX_ADD;
    if (split_shift(b, &sign, false) != n.width - 1U || sign != rounded_down ||
        !read_high_product(b, is_sum ? n.operands[1] : rounded_down, true, out))
        return false;
    out->shift += shift;
    return is_sum == out->multiplier >> (n.width - 1) &&
           (!is_sum || out->dividend == n.operands[0]);
}

/* Whether a fraction equals the quotient for every dividend of so many bits. */
static bool is_exact(fraction f, uint64_t divisor, uint64_t bits) {
    if (divisor > UINT32_MAX || f.shift > 100)
        return false;
    const cw_ptx_int128 excess = f.multiplier * divisor - ((cw_ptx_int128)1 << f.shift);
    return excess > 0 && excess <= (cw_ptx_int128)1 << (f.shift - bits);
}

static bool is_quotient(builder *b, uint32_t quotient, uint32_t x, uint32_t divisor,
                        bool *is_signed) {
    const node n = cw_ptx_node_at(b, quotient);
    *is_signed = n.is_signed;
    if (n.kind == CW_PTX_DIVIDE)
        return n.operands[0] == x && n.operands[1] == divisor;
    uint64_t by;
    fraction f;
    if (!cw_ptx_is_literal(b, divisor, &by))
        return false;
    *is_signed = true;
    for (int i = 0; i < 2 && n.kind == CW_PTX_ADD; i++)
        if (read_signed_quotient(b, n.operands[i], n.operands[1 - i], &f))
            return f.dividend == x && by <= cw_ptx_mask(n.width - 1U) &&
                   is_exact(f, by, n.width - 1U);
    *is_signed = false;
    if (!read_unsigned_quotient(b, quotient, &f))
        return false;
    /* The factors of two in a divisor may have been shifted out of the dividend first. */
    const uint64_t twos = f.dividend == x ? 0 : split_shift(b, &f.dividend, false);
    return f.dividend == x && twos < n.width && !(by & cw_ptx_mask((unsigned)twos)) &&
           is_exact(f, by >> twos, n.width - twos);
}

uint32_t cw_ptx_as_remainder(builder *b, uint32_t x, uint32_t product, bool is_negated) {
    const node factors = cw_ptx_node_at(b, product);
    for (int i = 0; i < 2 && factors.kind == CW_PTX_MULTIPLY; i++) {
        const uint32_t quotient = factors.operands[i], other = factors.operands[1 - i];
        if (cw_ptx_node_at(b, quotient).kind != CW_PTX_DIVIDE &&
            cw_ptx_node_at(b, other).kind != CW_PTX_LITERAL)
            continue;
        const uint32_t divisor = is_negated ? cw_ptx_negate(b, other) : other;
        bool is_signed;
        if (is_quotient(b, quotient, x, divisor, &is_signed))
            return cw_ptx_binary(b, CW_PTX_REMAINDER, is_signed, x, divisor);
    }
    return 0;
}
