#include "ptx/bounds/interval.h"

typedef cw_ptx_interval interval;
typedef cw_ptx_limits limits;
typedef cw_ptx_int128 int128;
__extension__ typedef unsigned __int128 uint128;

static int128 least(int128 a, int128 b) {
    return a < b ? a : b;
}

static int128 greatest(int128 a, int128 b) {
    return a > b ? a : b;
}

static unsigned fewer(unsigned a, unsigned b) {
    return a < b ? a : b;
}

static unsigned trailing_zeros(uint64_t bits) {
    return bits ? (unsigned)__builtin_ctzll(bits) : 64;
}

/* Sets every bit below the highest that is set. */
static uint64_t fill_down(uint64_t bits) {
    return bits ? UINT64_MAX >> __builtin_clzll(bits) : 0;
}

/* ---- Making and reading intervals ---- */

static inline interval make(unsigned width, uint64_t low, uint128 span, unsigned alignment) {
    const uint64_t mask = cw_ptx_mask(width);
    const uint64_t steps = mask & ~cw_ptx_mask(alignment);
    if (span >= steps)
        low &= ~steps;
    const uint64_t kept = span >= steps ? steps : (uint64_t)span & steps;
    return (interval){.low = low & mask,
                      .span = kept,
                      .width = (uint8_t)width,
                      .alignment = (uint8_t)(kept ? alignment : 64)};
}

static interval from_limits(unsigned width, limits range, unsigned alignment) {
    return make(width, (uint64_t)range.min, (uint128)(range.max - range.min), alignment);
}

interval cw_ptx_between(unsigned width, int128 min, int128 max) {
    return from_limits(width, (limits){min, max}, 0);
}

limits cw_ptx_limits_of(const interval *value, bool is_signed) {
    const uint64_t mask = cw_ptx_mask(value->width);
    const uint64_t bias = is_signed ? mask ^ (mask >> 1) : 0;
    uint64_t low = value->low ^ bias;
    uint64_t span = value->span;
    if (span > mask - low) {
        span = mask & ~cw_ptx_mask(value->alignment);
        low &= ~span;
    }
    return (limits){(int128)low - bias, (int128)low - bias + span};
}

static limits hull_of_four(int128 a, int128 b, int128 c, int128 d) {
    return (limits){least(least(a, b), least(c, d)), greatest(greatest(a, b), greatest(c, d))};
}

/* ---- Arithmetic on integers ---- */

static interval add(const interval *a, const interval *b) {
    return make(a->width, a->low + b->low, (uint128)a->span + b->span,
                fewer(a->alignment, b->alignment));
}

static interval subtract(const interval *a, const interval *b) {
    return make(a->width, a->low - b->low - b->span, (uint128)a->span + b->span,
                fewer(a->alignment, b->alignment));
}

/* The low bits of a product do not depend on whether its factors wrap, or are signed. */
static interval multiply(const interval *a, const interval *b) {
    const unsigned alignment =
        fewer(fewer(a->alignment + trailing_zeros(b->low), b->alignment + trailing_zeros(a->low)),
              (unsigned)a->alignment + b->alignment);
    const int64_t x = cw_ptx_sign_extend(a->low, a->width);
    const int64_t y = cw_ptx_sign_extend(b->low, b->width);
    int64_t last_x, last_y;
    if (__builtin_add_overflow(x, a->span, &last_x) || __builtin_add_overflow(y, b->span, &last_y))
        return make(a->width, a->low * b->low, UINT64_MAX, alignment);
    return from_limits(a->width,
                       hull_of_four((int128)x * y, (int128)x * last_y, (int128)last_x * y,
                                    (int128)last_x * last_y),
                       alignment);
}

static interval multiply_high(unsigned width, bool is_signed, limits a, limits b) {
    if (!is_signed)
        return cw_ptx_between(width, (int128)((uint128)a.min * (uint128)b.min >> width),
                              (int128)((uint128)a.max * (uint128)b.max >> width));
    const limits whole = hull_of_four(a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max);
    return cw_ptx_between(width, whole.min >> width, whole.max >> width);
}

/* The result of a division by zero is unspecified, as is one that overflows. */
static bool division_is_defined(unsigned width, limits a, limits b) {
    return b.min > 0 || b.max < -1 ||
           (b.max == -1 && a.min > cw_ptx_limits_of_type(width, true).min);
}

// NOLINTBEGIN(clang-analyzer-core.DivideZero): the limits are both positive, or both negative
static interval divide(unsigned width, limits a, limits b) {
    if (!division_is_defined(width, a, b))
        return cw_ptx_any_integer(width);
    return from_limits(width,
                       hull_of_four(a.min / b.min, a.min / b.max, a.max / b.min, a.max / b.max), 0);
}

static interval remainder_of(unsigned width, limits a, limits b) {
    if (!division_is_defined(width, a, b))
        return cw_ptx_any_integer(width);
    if (b.min == b.max && a.min / b.min == a.max / b.min)
        return cw_ptx_between(width, a.min % b.min, a.max % b.min);
    const int128 most = greatest(b.max, -b.min) - 1;
    return cw_ptx_between(width, greatest(least(a.min, 0), -most), least(greatest(a.max, 0), most));
}
// NOLINTEND(clang-analyzer-core.DivideZero)

static interval shift_left(const interval *a, const interval *count) {
    const limits n = cw_ptx_limits_of(count, false);
    if (n.min >= a->width)
        return cw_ptx_exactly(a->width, 0);
    const int128 first = (int128)1 << n.min;
    const limits powers = {first, (int128)1 << least(n.max, 65)};
    const interval factor = from_limits(a->width, powers, (unsigned)n.min);
    return multiply(a, &factor);
}

static interval shift_right(const interval *a, const interval *count, bool is_signed) {
    const limits x = cw_ptx_limits_of(a, is_signed);
    const limits n = cw_ptx_limits_of(count, false);
    const unsigned few = (unsigned)least(n.min, 64);
    const unsigned many = (unsigned)least(n.max, 64);
    return from_limits(a->width,
                       hull_of_four(x.min >> few, x.min >> many, x.max >> few, x.max >> many),
                       few == many && a->alignment > few ? a->alignment - few : 0);
}

static interval resize(const interval *a, unsigned width, bool is_signed) {
    return width <= a->width ? make(width, a->low, a->span, a->alignment)
                             : from_limits(width, cw_ptx_limits_of(a, is_signed), a->alignment);
}

/* ---- Logic on integers ---- */

/* The bits that are set in every value, and those that are set in some. */
typedef struct known_bits {
    uint64_t always;
    uint64_t sometimes;
} known_bits;

static known_bits bits_of(const interval *value) {
    const limits range = cw_ptx_limits_of(value, false);
    const uint64_t min = (uint64_t)range.min;
    const uint64_t varying = fill_down(min ^ (uint64_t)range.max) & ~cw_ptx_mask(value->alignment);
    return (known_bits){min & ~varying, min | varying};
}

static interval from_bits(unsigned width, uint64_t always, uint64_t sometimes, int128 most) {
    return from_limits(width, (limits){always, least(sometimes, most)},
                       trailing_zeros(always ^ sometimes));
}

/* The result contains `a` with the bits below `count` cleared. */
static interval round_down(const interval *a, unsigned count) {
    const uint64_t below = cw_ptx_mask(count);
    return make(a->width, a->low & ~below, (uint128)(a->low & below) + a->span,
                count > a->alignment ? count : a->alignment);
}

/* If one of them is a constant, it should be `b`. */
static interval and_of(const interval *a, const interval *b) {
    const uint64_t filled = fill_down(b->low);
    const unsigned zeros = trailing_zeros(b->low);
    if (!b->span && b->low && (b->low | cw_ptx_mask(zeros)) == filled) { /* one run of ones */
        const interval cut = resize(a, (unsigned)__builtin_popcountll(filled), false);
        const interval kept = resize(&cut, a->width, false);
        return round_down(&kept, zeros);
    }
    const known_bits x = bits_of(a), y = bits_of(b);
    return from_bits(a->width, x.always & y.always, x.sometimes & y.sometimes,
                     least(cw_ptx_limits_of(a, false).max, cw_ptx_limits_of(b, false).max));
}

static interval or_of(const interval *a, const interval *b, bool is_exclusive) {
    if (is_exclusive && !b->span && b->low == cw_ptx_mask(b->width))
        return subtract(b, a);
    const known_bits x = bits_of(a), y = bits_of(b);
    if (!(x.sometimes & y.sometimes))
        return add(a, b);
    const int128 most = cw_ptx_limits_of(a, false).max + cw_ptx_limits_of(b, false).max;
    if (!is_exclusive)
        return from_bits(a->width, x.always | y.always, x.sometimes | y.sometimes, most);
    return from_bits(a->width, (x.always & ~y.sometimes) | (y.always & ~x.sometimes),
                     (x.sometimes | y.sometimes) & ~(x.always & y.always), most);
}

/* ---- Comparisons ---- */

static interval truth(bool always, bool never) {
    return always || never ? cw_ptx_exactly(1, always) : cw_ptx_any_integer(1);
}

/* No memory lies so high that such an offset takes its address past the sign bit. */
static bool has_small_offsets(const interval *value) {
    return cw_ptx_limits_of(value, false).max <= cw_ptx_mask(value->width) >> 3;
}

bool cw_ptx_can_order(const interval *a, const interval *b) {
    return cw_ptx_have_same_base(a, b) &&
           (!a->bases || (has_small_offsets(a) && has_small_offsets(b)));
}

/* Shared, constant and local memory may start at address 0, but the caller says of a pointer in a
 * parameter that it is not null. */
static bool is_null_test(const interval *pointer, const interval *zero) {
    return cw_ptx_is_constant(zero) && !zero->low && pointer->bases &&
           pointer->bases < CW_PTX_DYNAMIC_SHARED && has_small_offsets(pointer);
}

static interval equal(const interval *a, const interval *b) {
    if (!cw_ptx_have_same_base(a, b))
        return truth(false, is_null_test(a, b) || is_null_test(b, a));
    interval common = *a;
    const bool can_be_equal = cw_ptx_meet(&common, b);
    return truth(can_be_equal && !a->span && !b->span, !can_be_equal);
}

static interval less(const interval *a, const interval *b, bool is_signed) {
    if (!cw_ptx_can_order(a, b))
        return cw_ptx_any_integer(1);
    const limits x = cw_ptx_limits_of(a, is_signed), y = cw_ptx_limits_of(b, is_signed);
    return truth(x.max < y.min, x.min >= y.max);
}

/* ---- Operations ---- */

static interval apply_to_limits(cw_ptx_operation operation, unsigned width, bool is_signed,
                                limits a, limits b) {
    switch (operation) {
    case CW_PTX_MULTIPLY_HIGH:
        return multiply_high(width, is_signed, a, b);
    case CW_PTX_DIVIDE:
        return divide(width, a, b);
    case CW_PTX_REMAINDER:
        return remainder_of(width, a, b);
    case CW_PTX_MINIMUM:
        return cw_ptx_between(width, least(a.min, b.min), least(a.max, b.max));
    default:
        return cw_ptx_between(width, greatest(a.min, b.min), greatest(a.max, b.max));
    }
}

/* It takes no notice of the bases. */
static interval apply_to_integers(cw_ptx_operation operation, unsigned width, bool is_signed,
                                  const interval *a, const interval *b) {
    switch (operation) {
    case CW_PTX_RESIZE:
        return resize(a, width, is_signed);
    case CW_PTX_ADD:
        return add(a, b);
    case CW_PTX_SUBTRACT:
        return subtract(a, b);
    case CW_PTX_MULTIPLY:
        return multiply(a, b);
    case CW_PTX_AND:
        return a->span ? and_of(a, b) : and_of(b, a);
    case CW_PTX_OR:
    case CW_PTX_XOR:
        return or_of(a, b, operation == CW_PTX_XOR);
    case CW_PTX_SHIFT_LEFT:
        return shift_left(a, b);
    case CW_PTX_SHIFT_RIGHT:
        return shift_right(a, b, is_signed);
    default:
        return apply_to_limits(operation, width, is_signed, cw_ptx_limits_of(a, is_signed),
                               cw_ptx_limits_of(b, is_signed));
    }
}

static interval with_bases(interval offsets, uint64_t bases) {
    offsets.bases = bases;
    return bases == CW_PTX_ANY_BASE ? cw_ptx_any_value(offsets.width) : offsets;
}

/* Whether `mask` rounds an address down to a power of two. */
static bool is_alignment_mask(const interval *mask) {
    const uint64_t cleared = ~mask->low & cw_ptx_mask(mask->width);
    return cw_ptx_is_constant(mask) && cleared == fill_down(cleared) && cleared <= UINT16_MAX;
}

static interval apply_to_addresses(cw_ptx_operation operation, unsigned width, bool is_signed,
                                   const interval *a, const interval *b) {
    const bool is_shared = !(a->bases & ~(CW_PTX_DYNAMIC_SHARED | CW_PTX_OTHER_MEMORY));
    if (operation == CW_PTX_ADD && !(a->bases && b->bases))
        return with_bases(add(a, b), a->bases | b->bases);
    if (operation == CW_PTX_SUBTRACT && (!b->bases || cw_ptx_have_same_base(a, b)))
        return with_bases(subtract(a, b), a->bases ^ b->bases);
    if (operation == CW_PTX_RESIZE && is_shared && width >= 32) /* such addresses have 32 bits */
        return with_bases(resize(a, width, true), a->bases);
    if (operation == CW_PTX_AND && is_alignment_mask(b)) {
        const interval cleared = cw_ptx_between(width, 0, ~b->low & cw_ptx_mask(width));
        return with_bases(subtract(a, &cleared), a->bases);
    }
    /* A result with so few values, such as the misalignment of a pointer, holds no address. */
    const interval x = a->bases ? cw_ptx_any_integer(a->width) : *a;
    const interval y = b->bases ? cw_ptx_any_integer(b->width) : *b;
    const interval result = apply_to_integers(operation, width, is_signed, &x, &y);
    return result.span <= UINT16_MAX ? result : cw_ptx_any_value(width);
}

interval cw_ptx_apply(cw_ptx_operation operation, unsigned width, bool is_signed, const interval *a,
                      const interval *b) {
    if (operation == CW_PTX_EQUAL)
        return equal(a, b);
    if (operation == CW_PTX_LESS)
        return less(a, b, is_signed);
    if (a->bases || (operation != CW_PTX_RESIZE && b->bases))
        return apply_to_addresses(operation, width, is_signed, a, b);
    return apply_to_integers(operation, width, is_signed, a, b);
}

/* ---- The lattice ---- */

static uint64_t distance(const interval *from, const interval *to) {
    return (to->low - from->low) & cw_ptx_mask(from->width);
}

/* The span of an interval that starts where `a` does, and contains both. */
static uint128 span_from(const interval *a, const interval *b) {
    return (uint128)greatest(a->span, (int128)distance(a, b) + b->span);
}

interval cw_ptx_join(const interval *a, const interval *b) {
    if (!a->bases != !b->bases)
        return cw_ptx_any_value(a->width);
    const unsigned alignment =
        fewer(fewer(a->alignment, b->alignment), trailing_zeros(distance(a, b)));
    const uint128 from_a = span_from(a, b), from_b = span_from(b, a);
    return with_bases(from_a <= from_b ? make(a->width, a->low, from_a, alignment)
                                       : make(a->width, b->low, from_b, alignment),
                      a->bases | b->bases);
}

static bool intersect(interval *value, const interval *other) {
    const bool is_coarser = value->alignment >= other->alignment;
    const interval a = is_coarser ? *value : *other, b = is_coarser ? *other : *value;
    const uint64_t start = distance(&a, &b);
    if (start & cw_ptx_mask(b.alignment))
        return false;

    /* Measured from the start of `a`, `b` covers a head and, if it wraps around, a tail. */
    const int128 below = cw_ptx_mask(a.alignment);
    const int128 first = (start + below) & ~below;
    const int128 last = least((int128)start + b.span, a.span);
    const int128 tail_last = (int128)start + b.span - cw_ptx_mask(a.width) - 1;
    const uint64_t bases = value->bases;
    if (first > last && tail_last < 0)
        return false;
    if (tail_last < 0)
        *value = make(a.width, a.low + (uint64_t)first, (uint128)(last - first), a.alignment);
    else if (first > last)
        *value = make(a.width, a.low, (uint128)least(tail_last, a.span), a.alignment);
    else if (other->span < value->span)
        *value = *other;
    value->bases = bases;
    return true;
}

/* It takes no notice of the bases, and may miss that an interval of all values holds another. */
static inline bool lies_inside(const interval *inner, const interval *outer) {
    const uint64_t start = distance(outer, inner);
    return start <= outer->span && inner->span <= outer->span - start &&
           inner->alignment >= outer->alignment && !(start & cw_ptx_mask(outer->alignment));
}

bool cw_ptx_meet(interval *value, const interval *other) {
    if (!cw_ptx_have_same_base(value, other) || lies_inside(value, other))
        return true;
    if (!lies_inside(other, value))
        return intersect(value, other);
    *value = *other;
    return true;
}

bool cw_ptx_contains(const interval *outer, const interval *inner) {
    const interval both = cw_ptx_join(outer, inner);
    return both.span == outer->span && both.alignment == outer->alignment &&
           both.bases == outer->bases;
}

interval cw_ptx_widen(const interval *old, const interval *grown) {
    const int64_t far = (int64_t)(cw_ptx_mask(old->width) >> 2) + 1;
    const int64_t low = cw_ptx_sign_extend(grown->low, old->width);
    limits range = {low, (int128)low + grown->span};
    if (grown->low != old->low)
        range.min = low >= 0 ? 0 : range.min - far;
    if (distance(grown, old) + old->span != grown->span)
        range.max += far;
    return with_bases(from_limits(old->width, range, 0), grown->bases);
}
