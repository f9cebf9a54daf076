/* Each operation on intervals, against the same operation on their members. */
#include "ptx/bounds/interval.h"

#include "../support/random.h"
#include "../support/support.h"

typedef cw_ptx_interval interval;
typedef cw_ptx_int128 int128;
__extension__ typedef unsigned __int128 uint128;

enum { ROUNDS = 20000 };

static uint64_t state = 1;

static unsigned below(unsigned bound) {
    return random_from(&state, bound);
}

/* Most are close to a power of two, or to its negation. */
static uint64_t draw_bits(unsigned width) {
    const uint64_t any =
        (uint64_t)below(1U << 31) << 33 ^ (uint64_t)below(1U << 31) << 2 ^ below(4);
    const uint64_t power = UINT64_C(1) << (below(2) ? width - 1 : below(width));
    const uint64_t near[] = {0, power, 0 - power, any};
    return (near[below(4)] + below(7) - 3) & cw_ptx_mask(width);
}

static unsigned draw_width(void) {
    static const unsigned widths[] = {1, 5, 8, 16, 32, 64};
    return widths[below(6)];
}

static interval draw_interval(unsigned width) {
    interval drawn = cw_ptx_exactly(width, draw_bits(width));
    const unsigned alignment = below(2) ? 0 : below(width);
    const uint64_t steps = below(2) ? below(4) : draw_bits(width);
    drawn.span = steps << alignment & cw_ptx_mask(width);
    if (drawn.span)
        drawn.alignment = (uint8_t)alignment;
    return drawn;
}

static uint64_t draw_member(const interval *of) {
    const uint64_t any = draw_bits(of->width);
    const uint64_t offsets[] = {0, of->span, any <= of->span ? any : any % (of->span + 1)};
    return (of->low + (offsets[below(3)] & ~cw_ptx_mask(of->alignment))) & cw_ptx_mask(of->width);
}

static bool is_member(uint64_t bits, const interval *of) {
    const uint64_t offset = (bits - of->low) & cw_ptx_mask(of->width);
    return offset <= of->span && !(offset & cw_ptx_mask(of->alignment));
}

static int128 number_of(uint64_t bits, unsigned width, bool is_signed) {
    return is_signed ? (int128)cw_ptx_sign_extend(bits, width) : (int128)bits;
}

static int128 result_of(cw_ptx_operation operation, unsigned width, int128 x, int128 y) {
    const uint128 product = (uint128)x * (uint128)y;
    const int128 results[CW_PTX_OPERATION_COUNT] = {
        [CW_PTX_RESIZE] = x,
        [CW_PTX_ADD] = x + y,
        [CW_PTX_SUBTRACT] = x - y,
        [CW_PTX_MULTIPLY] = (int128)product,
        [CW_PTX_MULTIPLY_HIGH] = (int128)(product >> width),
        [CW_PTX_DIVIDE] = y ? x / y : 0,
        [CW_PTX_REMAINDER] = y ? x % y : 0,
        [CW_PTX_MINIMUM] = x < y ? x : y,
        [CW_PTX_MAXIMUM] = x > y ? x : y,
        [CW_PTX_AND] = x & y,
        [CW_PTX_OR] = x | y,
        [CW_PTX_XOR] = x ^ y,
        [CW_PTX_SHIFT_LEFT] = y >= 0 && y < 64 ? (int128)((uint128)x << y) : 0,
        [CW_PTX_SHIFT_RIGHT] = x >> (y >= 0 && y < 64 ? y : 64),
        [CW_PTX_EQUAL] = x == y,
        [CW_PTX_LESS] = x < y,
    };
    return results[operation];
}

/* An assertion that holds takes Criterion longer than a round does. */
#define CHECK(holds, round)                                                     \
    do {                                                                        \
        if (!(holds))                                                           \
            cr_assert_fail("in round %d, it is not so that %s", round, #holds); \
    } while (0)

Test(intervals, hold_every_result_and_are_exact_on_constants) {
    for (int round = 0; round < ROUNDS * CW_PTX_OPERATION_COUNT; round++) {
        const cw_ptx_operation operation = (cw_ptx_operation)(round % CW_PTX_OPERATION_COUNT);
        const bool shifts = operation == CW_PTX_SHIFT_LEFT || operation == CW_PTX_SHIFT_RIGHT;
        const bool divides = operation == CW_PTX_DIVIDE || operation == CW_PTX_REMAINDER;
        const bool is_signed = below(2);
        const interval a = draw_interval(draw_width());
        const interval b = draw_interval(shifts ? 32 : a.width);
        const unsigned width = operation == CW_PTX_RESIZE  ? draw_width()
                               : operation >= CW_PTX_EQUAL ? 1
                                                           : a.width;
        const int128 x = number_of(draw_member(&a), a.width, is_signed);
        const int128 y = number_of(draw_member(&b), b.width, is_signed && !shifts);
        const interval result = cw_ptx_apply(operation, width, is_signed, &a, &b);
        CHECK(result.width == width && !result.bases, round);
        if (divides && (!y || (y == -1 && x == cw_ptx_limits_of_type(width, true).min))) {
            CHECK(result.span == cw_ptx_mask(width), round);
            continue;
        }
        CHECK(is_member((uint64_t)result_of(operation, width, x, y), &result), round);
        CHECK(a.span || b.span || !result.span, round);
    }
}

Test(intervals, keep_their_members_when_they_are_combined) {
    for (int round = 0; round < 4 * ROUNDS; round++) {
        const interval a = draw_interval(draw_width()), b = draw_interval(a.width);
        const uint64_t x = draw_member(&a), y = draw_member(&b);
        const interval either = cw_ptx_join(&a, &b), wider = cw_ptx_widen(&a, &either);
        CHECK(is_member(x, &either) && is_member(y, &either), round);
        CHECK(is_member(x, &wider) && is_member(y, &wider), round);
        CHECK(!cw_ptx_contains(&a, &b) || is_member(y, &a), round);

        interval both = a;
        const bool overlap = cw_ptx_meet(&both, &b);
        CHECK(!is_member(x, &b) || (overlap && is_member(x, &both)), round);
        CHECK(!is_member(y, &a) || (overlap && is_member(y, &both)), round);

        const bool is_signed = below(2);
        const cw_ptx_limits limits = cw_ptx_limits_of(&a, is_signed);
        const int128 number = number_of(x, a.width, is_signed);
        CHECK(limits.min <= number && number <= limits.max, round);
    }
}
