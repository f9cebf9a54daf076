/* The values that a register may hold: an interval of integers that wraps around as the hardware's
 * arithmetic does, and that may be an offset from some bases. An operation gives an interval that
 * contains every possible result. On constants it is exact. */
#ifndef CW_PTX_INTERVAL_H
#define CW_PTX_INTERVAL_H

#include <stdbool.h>
#include <stdint.h>

/* A set of bases has a bit for each of the summary's first bases, and these. */
enum { CW_PTX_TRACKED_BASES = 61 };
#define CW_PTX_DYNAMIC_SHARED (UINT64_C(1) << 61)
#define CW_PTX_OTHER_MEMORY (UINT64_C(1) << 62) /* local memory, static shared memory and so on */
#define CW_PTX_MAY_BE_NULL (UINT64_C(1) << 63)
#define CW_PTX_ANY_BASE UINT64_MAX /* the value may be an integer, or any address */

/* The values from `low` up to `low + span`, modulo 2^width, in steps of 2^alignment. */
typedef struct cw_ptx_interval {
    uint64_t low;
    uint64_t span;
    uint64_t bases;    /* the value is added to one of these; 0 for an integer */
    uint8_t width;     /* in bits; a predicate has 1 */
    uint8_t alignment; /* 64 for a constant */
} cw_ptx_interval;

/* It holds any signed or unsigned value of 64 bits, and the sum of two. */
__extension__ typedef __int128 cw_ptx_int128;

typedef struct cw_ptx_limits {
    cw_ptx_int128 min;
    cw_ptx_int128 max;
} cw_ptx_limits;

/* They mean what PTX's instructions do. */
typedef enum cw_ptx_operation {
    CW_PTX_RESIZE, /* it truncates or extends its one operand */
    CW_PTX_ADD,
    CW_PTX_SUBTRACT,
    CW_PTX_MULTIPLY,
    CW_PTX_MULTIPLY_HIGH,
    CW_PTX_DIVIDE,
    CW_PTX_REMAINDER,
    CW_PTX_MINIMUM,
    CW_PTX_MAXIMUM,
    CW_PTX_AND,
    CW_PTX_OR,
    CW_PTX_XOR,
    CW_PTX_SHIFT_LEFT,
    CW_PTX_SHIFT_RIGHT,
    CW_PTX_EQUAL,
    CW_PTX_LESS,
    CW_PTX_OPERATION_COUNT
} cw_ptx_operation;

static inline uint64_t cw_ptx_mask(unsigned width) {
    return width >= 64 ? UINT64_MAX : (UINT64_C(1) << width) - 1;
}

static inline int64_t cw_ptx_sign_extend(uint64_t bits, unsigned width) {
    return (int64_t)(bits << (64 - width)) >> (64 - width);
}

/* A quotient, rounded towards minus infinity. The divisor is positive. */
static inline cw_ptx_int128 cw_ptx_floor(cw_ptx_int128 dividend, cw_ptx_int128 divisor) {
    return dividend / divisor - (dividend % divisor < 0);
}

static inline cw_ptx_int128 cw_ptx_magnitude(cw_ptx_int128 value) {
    return value < 0 ? -value : value;
}

/* The greatest common divisor of two magnitudes, which is 0 only if both are. */
static inline cw_ptx_int128 cw_ptx_gcd(cw_ptx_int128 a, cw_ptx_int128 b) {
    while (b) {
        const cw_ptx_int128 rest = a % b;
        a = b;
        b = rest;
    }
    return cw_ptx_magnitude(a);
}

static inline cw_ptx_interval cw_ptx_exactly(unsigned width, uint64_t bits) {
    return (cw_ptx_interval){
        .low = bits & cw_ptx_mask(width), .width = (uint8_t)width, .alignment = 64};
}

static inline cw_ptx_interval cw_ptx_any_integer(unsigned width) {
    return (cw_ptx_interval){.span = cw_ptx_mask(width), .width = (uint8_t)width};
}

/* What is left of a value that may have been computed from an address in any way. */
static inline cw_ptx_interval cw_ptx_any_value(unsigned width) {
    cw_ptx_interval any = cw_ptx_any_integer(width);
    any.bases = width > 16 ? CW_PTX_ANY_BASE : 0;
    return any;
}

static inline bool cw_ptx_is_constant(const cw_ptx_interval *value) {
    return !value->span && !value->bases;
}

/* Whether both are integers, or offsets from one and the same address. */
static inline bool cw_ptx_have_same_base(const cw_ptx_interval *a, const cw_ptx_interval *b) {
    return a->bases == b->bases && !(a->bases & (a->bases - 1)) && a->bases != CW_PTX_OTHER_MEMORY;
}

static inline cw_ptx_limits cw_ptx_limits_of_type(unsigned width, bool is_signed) {
    const cw_ptx_int128 min = is_signed ? -(cw_ptx_int128)(UINT64_C(1) << (width - 1)) : 0;
    return (cw_ptx_limits){min, min + cw_ptx_mask(width)};
}

/* The least and the greatest value, or offset, when the bits are read as signed or as unsigned. */
cw_ptx_limits cw_ptx_limits_of(const cw_ptx_interval *value, bool is_signed);

/* The integers from `min` to `max`, which is not less, wrapped to the width. */
cw_ptx_interval cw_ptx_between(unsigned width, cw_ptx_int128 min, cw_ptx_int128 max);

/* `width` is that of the result. A resize ignores `b`. */
cw_ptx_interval cw_ptx_apply(cw_ptx_operation operation, unsigned width, bool is_signed,
                             const cw_ptx_interval *a, const cw_ptx_interval *b);

/* Whether `a` and `b` are ordered as their integers or offsets are. */
bool cw_ptx_can_order(const cw_ptx_interval *a, const cw_ptx_interval *b);

/* An interval that contains both. */
cw_ptx_interval cw_ptx_join(const cw_ptx_interval *a, const cw_ptx_interval *b);

/* Narrows `*value`, given that it is also in `other`. False if they have nothing in common. */
bool cw_ptx_meet(cw_ptx_interval *value, const cw_ptx_interval *other);

bool cw_ptx_contains(const cw_ptx_interval *outer, const cw_ptx_interval *inner);

/* Extends `grown`, which contains `old`, far past each end at which it has grown. */
cw_ptx_interval cw_ptx_widen(const cw_ptx_interval *old, const cw_ptx_interval *grown);

#endif
