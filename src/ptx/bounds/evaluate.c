#include "ptx/bounds/evaluate.h"

typedef cw_ptx_evaluator evaluator;
typedef cw_ptx_interval interval;
typedef cw_ptx_limits limits;
typedef cw_ptx_int128 int128;

/* The epoch of a value that the launch alone decides. */
#define FOR_EVER UINT32_MAX

enum { MAX_NARROWING_DEPTH = 12 };

/* Past this many, further facts are ignored. */
static size_t fact_capacity(const cw_ptx_slice *slice) {
    return slice->nodes.count + 16;
}

cw_status cw_ptx_evaluator_init(evaluator *e, const cw_ptx_slice *slice,
                                const cw_ptx_launch *launch) {
    memset(e, 0, offsetof(evaluator, room));
    const size_t size =
        slice->nodes.count * sizeof *e->nodes + fact_capacity(slice) * sizeof *e->facts +
        slice->phis.count * sizeof *e->phis + slice->blocks.count * sizeof *e->blocks;
    if (size > sizeof e->room && !(e->allocated = malloc(size)))
        return cw_fail_memory();
    e->nodes = e->allocated ? e->allocated : (void *)e->room;
    e->blocks = (void *)(e->nodes + slice->nodes.count);
    e->phis = (void *)(e->blocks + slice->blocks.count);
    e->facts = (void *)(e->phis + slice->phis.count);
    memset(e->nodes, 0, (size_t)((char *)e->phis - (char *)e->nodes));
    e->slice = slice;
    e->launch = launch;
    e->epoch = 1;
    for (int axis = 0; axis < 3; axis++) {
        e->threads.last[CW_PTX_THREAD_ID + axis] = launch->block[axis] - 1;
        e->threads.last[CW_PTX_BLOCK_ID + axis] = launch->grid[axis] - 1;
    }
    return CW_OK;
}

void cw_ptx_evaluator_free(evaluator *e) {
    free(e->allocated);
}

/* ---- Evaluating ---- */

static interval address_of(uint64_t bases) {
    return (interval){.bases = bases, .width = 64, .alignment = 64};
}

static interval input_value(const evaluator *e, const cw_ptx_node *node) {
    const cw_ptx_value given = e->launch->values[node->value];
    const cw_ptx_input_base base = e->slice->input_bases.items[node->value];
    const bool is_pointer = base.bases && !base.may_be_integer;
    if (given.kind == CW_PTX_VALUE_BITS)
        return is_pointer && given.bits ? address_of(base.bases)
                                        : cw_ptx_exactly(node->width, given.bits);
    if (!base.bases)
        return cw_ptx_any_integer(node->width);
    if (given.kind == CW_PTX_VALUE_ADDRESS)
        return address_of(base.bases);
    return is_pointer ? address_of(base.bases | CW_PTX_MAY_BE_NULL) : cw_ptx_any_value(64);
}

static interval launch_value(const evaluator *e, uint64_t which) {
    if (which < CW_PTX_ID_COUNT)
        return cw_ptx_between(32, e->threads.first[which], e->threads.last[which]);
    if (which == CW_PTX_SHARED_SIZE)
        return cw_ptx_exactly(32, e->launch->shared_bytes);
    if (which >= CW_PTX_GRID_SIZE && e->grid_may_be_smaller)
        return cw_ptx_between(32, 1, e->launch->grid[which - CW_PTX_GRID_SIZE]);
    return cw_ptx_exactly(32, which < CW_PTX_GRID_SIZE ? e->launch->block[which - CW_PTX_BLOCK_SIZE]
                                                       : e->launch->grid[which - CW_PTX_GRID_SIZE]);
}

static interval leaf_value(const evaluator *e, const cw_ptx_node *node) {
    switch (node->kind) {
    case CW_PTX_LITERAL:
        return cw_ptx_exactly(node->width, node->value);
    case CW_PTX_INPUT:
        return input_value(e, node);
    case CW_PTX_LAUNCH_VALUE:
        return launch_value(e, node->value);
    case CW_PTX_BASE_ADDRESS:
        return address_of(node->value);
    case CW_PTX_OBJECT_ADDRESS:
    case CW_PTX_WORKSPACE:
        return address_of(CW_PTX_OTHER_MEMORY);
    case CW_PTX_PHI:
        return e->phis[node->value].value;
    case CW_PTX_WORKSPACE_IS_NULL:
        return e->is_search ? cw_ptx_exactly(1, !e->launch->cooperative) : cw_ptx_any_integer(1);
    case CW_PTX_UNKNOWN_VALUE:
        return cw_ptx_any_value(node->width);
    default:
        return cw_ptx_any_integer(node->width);
    }
}

// NOLINTBEGIN(misc-no-recursion): nodes and narrowing have limits on their depth
/* Each choice is evaluated given its condition, as in `i < n ? i : i - n`, unless this is inside
 * another choice, where the cost would multiply. */
static interval select_value(evaluator *e, const cw_ptx_node *node) {
    const interval condition = cw_ptx_evaluate(e, node->operands[0]);
    if (!condition.span)
        return cw_ptx_evaluate(e, node->operands[2 - condition.low]);
    const bool is_nested = e->is_in_select;
    const uint32_t fact_count = e->fact_count;
    interval choices[2];
    int count = 0;
    e->is_in_select = true;
    for (unsigned side = 0; side < 2; side++) {
        if (is_nested || cw_ptx_assume(e, node->operands[0], cw_ptx_exactly(1, side)))
            choices[count++] = cw_ptx_evaluate(e, node->operands[2 - side]);
        cw_ptx_retract(e, fact_count);
    }
    e->is_in_select = is_nested;
    return count ? cw_ptx_join(&choices[0], &choices[count - 1]) : cw_ptx_any_value(node->width);
}

static const interval *value_of(evaluator *e, uint32_t index);

/* Whether an integer is subtracted that may be an address, and so may cancel the base of a sum. No
 * device memory lies in the first 4 GiB, or in the last. */
static bool may_cancel_base(evaluator *e, const cw_ptx_node *node) {
    if (node->kind != CW_PTX_SUBTRACT || node->width != 64)
        return false;
    const interval *taken = value_of(e, node->operands[1]);
    return !taken->bases && taken->low > UINT32_MAX && ~taken->low > UINT32_MAX;
}

static void update(evaluator *e, uint32_t index) {
    const cw_ptx_node *node = &e->slice->nodes.items[index];
    cw_ptx_node_state *state = &e->nodes[index];
    bool is_fixed = false;
    if (!node->operands[0]) {
        state->value = leaf_value(e, node);
        is_fixed = node->kind != CW_PTX_PHI &&
                   (node->kind != CW_PTX_LAUNCH_VALUE || node->value >= CW_PTX_ID_COUNT);
    } else if (--e->steps_left < 0 || (e->is_search && may_cancel_base(e, node))) {
        state->value = cw_ptx_any_value(node->width);
    } else if (node->kind == CW_PTX_SELECT) {
        state->value = select_value(e, node);
    } else if (node->kind == CW_PTX_CONVERT_ADDRESS) {
        const interval address = *value_of(e, node->operands[0]);
        state->value = address.bases ? address : cw_ptx_any_value(node->width);
    } else {
        const uint32_t first = node->operands[0];
        const uint32_t second = node->operands[1] ? node->operands[1] : first;
        const interval x = *value_of(e, first);
        state->value =
            cw_ptx_apply(node->kind, node->width, node->is_signed, &x, value_of(e, second));
        is_fixed = e->nodes[first].epoch == FOR_EVER && e->nodes[second].epoch == FOR_EVER;
    }
    state->epoch = is_fixed && !state->value.span ? FOR_EVER : e->epoch;
    if (state->fact)
        (void)cw_ptx_meet(&state->value, &e->facts[state->fact - 1].value);
}

/* It lasts until another node is evaluated. */
static inline const interval *value_of(evaluator *e, uint32_t index) {
    if (e->nodes[index].epoch < e->epoch)
        update(e, index);
    return &e->nodes[index].value;
}

interval cw_ptx_evaluate(evaluator *e, uint32_t node) {
    return *value_of(e, node);
}

/* ---- Facts ---- */

static bool narrow(evaluator *e, uint32_t index, interval values, unsigned depth);

static bool narrow_between(evaluator *e, uint32_t index, const interval *like, int128 min,
                           int128 max, unsigned depth) {
    if (min > max)
        return false;
    interval values = cw_ptx_between(like->width, min, max);
    values.bases = like->bases;
    return narrow(e, index, values, depth);
}

/* Every value but one. */
static interval all_but(interval one) {
    one.low = (one.low + 1) & cw_ptx_mask(one.width);
    one.span = cw_ptx_mask(one.width) - 1;
    one.alignment = one.span ? 0 : 64;
    return one;
}

static bool narrow_comparison(evaluator *e, const cw_ptx_node *node, bool holds, const interval *x,
                              const interval *y, unsigned depth) {
    const uint32_t first = node->operands[0], second = node->operands[1];
    if (node->kind == CW_PTX_EQUAL && holds)
        return narrow(e, first, *y, depth) && narrow(e, second, *x, depth);
    if (node->kind == CW_PTX_EQUAL)
        return (y->span || narrow(e, first, all_but(*y), depth)) &&
               (x->span || narrow(e, second, all_but(*x), depth));
    if (!cw_ptx_can_order(x, y))
        return true;
    const limits a = cw_ptx_limits_of(x, node->is_signed), b = cw_ptx_limits_of(y, node->is_signed);
    if (holds)
        return (a.max < b.max || narrow_between(e, first, x, a.min, b.max - 1, depth)) &&
               (b.min > a.min || narrow_between(e, second, y, a.min + 1, b.max, depth));
    return (a.min >= b.min || narrow_between(e, first, x, b.min, a.max, depth)) &&
           (b.max <= a.max || narrow_between(e, second, y, b.min, a.max, depth));
}

/* Narrows x, given x * factor or x / factor. The factor is positive. */
static bool narrow_scaled(evaluator *e, const cw_ptx_node *node, const interval *result,
                          const interval *x, int128 factor, unsigned depth) {
    const bool multiplies = node->kind == CW_PTX_MULTIPLY;
    const limits a = cw_ptx_limits_of(x, multiplies || node->is_signed);
    const limits r = cw_ptx_limits_of(result, multiplies || node->is_signed);
    const limits type = cw_ptx_limits_of_type(x->width, true);
    if (!multiplies)
        return a.min < 0 || narrow_between(e, node->operands[0], x, r.min * factor,
                                           r.max * factor + factor - 1, depth);
    return a.min * factor < type.min || a.max * factor > type.max ||
           narrow_between(e, node->operands[0], x, -cw_ptx_floor(-r.min, factor),
                          cw_ptx_floor(r.max, factor), depth);
}

/* A result that is no more than its operands, as a minimum is, or that is no less. */
static bool narrow_extreme(evaluator *e, const cw_ptx_node *node, const interval *result,
                           bool is_least, unsigned depth) {
    const limits r = cw_ptx_limits_of(result, node->is_signed);
    const limits type = cw_ptx_limits_of_type(node->width, node->is_signed);
    const interval values = is_least ? cw_ptx_between(node->width, r.min, type.max)
                                     : cw_ptx_between(node->width, type.min, r.max);
    return narrow(e, node->operands[0], values, depth) &&
           narrow(e, node->operands[1], values, depth);
}

static bool narrow_resized(evaluator *e, const cw_ptx_node *node, const interval *result,
                           const interval *x, unsigned depth) {
    const bool is_negative = cw_ptx_limits_of(x, true).min < 0;
    const limits a = cw_ptx_limits_of(x, is_negative);
    const limits type = cw_ptx_limits_of_type(node->width, is_negative);
    if (node->width < x->width && (a.min < type.min || a.max > type.max))
        return true;
    return narrow(e, node->operands[0],
                  cw_ptx_apply(CW_PTX_RESIZE, x->width, is_negative, result, result), depth);
}

/* Whether an `and` or an `or` of predicates is the other one, since this one decides nothing. */
static bool is_neutral(const cw_ptx_node *node, const interval *predicate) {
    return !predicate->span && predicate->low == (node->kind == CW_PTX_AND);
}

/* Narrows one operand of a sum. A constant cannot be narrowed. */
static bool narrow_addend(evaluator *e, uint32_t index, const interval *sum, const interval *other,
                          unsigned depth) {
    return !e->nodes[index].value.span ||
           narrow(e, index, cw_ptx_apply(CW_PTX_SUBTRACT, sum->width, false, sum, other), depth);
}

static bool narrow_operands(evaluator *e, const cw_ptx_node *node, const interval *result,
                            unsigned depth) {
    const uint32_t first = node->operands[0], second = node->operands[1];
    const interval x = *value_of(e, first), y = second ? *value_of(e, second) : x;
    const unsigned width = node->width;
    const bool is_small_factor = !y.span && y.low && y.low <= INT32_MAX && width >= 32;
    if (node->kind == CW_PTX_EQUAL || node->kind == CW_PTX_LESS)
        return narrow_comparison(e, node, result->low, &x, &y, depth);
    if (node->kind == CW_PTX_ADD)
        return narrow_addend(e, first, result, &y, depth) &&
               narrow_addend(e, second, result, &x, depth);
    if (x.bases || y.bases)
        return true;
    switch (node->kind) {
    case CW_PTX_SUBTRACT:
        return narrow(e, first, cw_ptx_apply(CW_PTX_ADD, width, false, result, &y), depth) &&
               narrow(e, second, cw_ptx_apply(CW_PTX_SUBTRACT, width, false, &x, result), depth);
    case CW_PTX_XOR:
        return y.span ||
               narrow(e, first, cw_ptx_apply(CW_PTX_XOR, width, false, result, &y), depth);
    case CW_PTX_AND:
    case CW_PTX_OR:
        if (width == 1 && (is_neutral(node, &x) || is_neutral(node, &y)))
            return narrow(e, is_neutral(node, &x) ? second : first, *result, depth);
        return narrow_extreme(e, node, result, node->kind == CW_PTX_AND, depth);
    case CW_PTX_MINIMUM:
    case CW_PTX_MAXIMUM:
        return narrow_extreme(e, node, result, node->kind == CW_PTX_MINIMUM, depth);
    case CW_PTX_RESIZE:
        return narrow_resized(e, node, result, &x, depth);
    case CW_PTX_MULTIPLY:
    case CW_PTX_DIVIDE:
        return !is_small_factor || narrow_scaled(e, node, result, &x, y.low, depth);
    case CW_PTX_SHIFT_RIGHT:
        return y.span || y.low > 32 ||
               narrow_scaled(e, node, result, &x, (int128)1 << y.low, depth);
    default:
        return true;
    }
}

static bool narrow(evaluator *e, uint32_t index, interval values, unsigned depth) {
    const interval old = *value_of(e, index);
    interval narrowed = old;
    if (!cw_ptx_meet(&narrowed, &values))
        return false;
    if (narrowed.span == old.span || e->fact_count == fact_capacity(e->slice) ||
        --e->steps_left < 0)
        return true;
    cw_ptx_node_state *state = &e->nodes[index];
    e->facts[e->fact_count++] = (cw_ptx_fact){narrowed, index, state->fact};
    state->fact = e->fact_count;
    state->value = narrowed;
    const cw_ptx_node *node = &e->slice->nodes.items[index];
    return node->kind >= CW_PTX_OPERATION_COUNT || depth == MAX_NARROWING_DEPTH ||
           narrow_operands(e, node, &narrowed, depth + 1);
}

bool cw_ptx_assume(evaluator *e, uint32_t node, interval values) {
    const uint32_t fact_count = e->fact_count;
    const bool is_possible = narrow(e, node, values, 0);
    if (e->fact_count != fact_count)
        cw_ptx_invalidate(e);
    return is_possible;
}
// NOLINTEND(misc-no-recursion)

void cw_ptx_retract(evaluator *e, uint32_t count) {
    if (e->fact_count > count)
        cw_ptx_invalidate(e);
    while (e->fact_count > count) {
        const cw_ptx_fact *fact = &e->facts[--e->fact_count];
        e->nodes[fact->node].fact = fact->earlier;
    }
}

/* ---- Loops ---- */

/* The counter must meet its limit exactly, or else it goes past and wraps around. */
static bool count_until_equal(const interval *counter, const interval *limit, limits step,
                              limits *out) {
    if (!cw_ptx_have_same_base(counter, limit) || step.min != step.max || !step.min)
        return false;
    const bool rises = step.min > 0;
    const uint64_t stride = (uint64_t)(rises ? step.min : -step.min);
    const interval distance = cw_ptx_apply(CW_PTX_SUBTRACT, counter->width, false,
                                           rises ? limit : counter, rises ? counter : limit);
    if (distance.low % stride || (distance.span && (UINT64_C(1) << distance.alignment) % stride))
        return false;
    const limits range = cw_ptx_limits_of(&distance, false);
    *out = (limits){(uint64_t)range.min / stride, (uint64_t)range.max / stride};
    return true;
}

static limits negated(limits range) {
    return (limits){-range.max, -range.min};
}

static int128 steps_to_cover(int128 distance, int128 step) {
    return distance > 0 ? (uint64_t)(distance - 1) / (uint64_t)step + 1 : 0;
}

/* The counter must pass its limit before it leaves `type`. */
static bool count_until_passed(const cw_ptx_exit_test *test, limits counter, limits limit,
                               limits step, limits type, limits *out) {
    if (test->counts_down) {
        counter = negated(counter);
        limit = negated(limit);
        step = negated(step);
        type = negated(type);
    }
    const int includes_limit = !test->to_continue;
    const int128 longest = limit.max + includes_limit - counter.min;
    if (longest > 0 && (step.min <= 0 || limit.max + includes_limit - 1 + step.max > type.max))
        return false;
    const int128 shortest = limit.min + includes_limit - counter.max;
    *out = (limits){steps_to_cover(shortest, step.max), steps_to_cover(longest, step.min)};
    return true;
}

bool cw_ptx_count_iterations(evaluator *e, const cw_ptx_exit_test *test, limits *out) {
    const cw_ptx_node *comparison = &e->slice->nodes.items[test->comparison];
    const interval counter = *value_of(e, test->counter), step = *value_of(e, test->step);
    interval limit = *value_of(e, test->limit);
    bool is_signed = comparison->is_signed;
    if (limit.width > counter.width) { /* extension keeps the order of what it extends */
        const limits range = cw_ptx_limits_of(&limit, test->extends_sign);
        const limits type = cw_ptx_limits_of_type(counter.width, test->extends_sign);
        if (limit.bases || range.min < type.min || range.max > type.max)
            return false;
        limit = cw_ptx_apply(CW_PTX_RESIZE, counter.width, false, &limit, &limit);
        is_signed &= test->extends_sign;
    }
    if (step.bases)
        return false;
    if (comparison->kind == CW_PTX_EQUAL)
        return count_until_equal(&counter, &limit, cw_ptx_limits_of(&step, true), out);
    const limits type = counter.bases ? cw_ptx_limits_of_type(counter.width - 2U, false)
                                      : cw_ptx_limits_of_type(counter.width, is_signed);
    return cw_ptx_can_order(&counter, &limit) &&
           count_until_passed(test, cw_ptx_limits_of(&counter, is_signed),
                              cw_ptx_limits_of(&limit, is_signed), cw_ptx_limits_of(&step, true),
                              type, out);
}

interval cw_ptx_advance(evaluator *e, const cw_ptx_phi *phi, const interval *start,
                        limits iterations) {
    const interval count = cw_ptx_between(start->width, iterations.min, iterations.max);
    const interval total =
        cw_ptx_apply(CW_PTX_MULTIPLY, start->width, false, &count, value_of(e, phi->step));
    return cw_ptx_apply(CW_PTX_ADD, start->width, false, start, &total);
}

/* ---- Accesses ---- */

cw_ptx_offsets cw_ptx_offsets_of(const interval *address, int128 size) {
    const limits range = cw_ptx_limits_of(address, true);
    if (range.max - range.min > INT64_MAX || range.max + size > INT64_MAX)
        return CW_PTX_UNBOUNDED;
    return (cw_ptx_offsets){(int64_t)range.min, (int64_t)(range.max + size)};
}
