#include "fuse/indexing.h"

typedef cw_ptx_int128 int128;
typedef cw_indexed_access indexed;

static uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

/* ---- From ids to numbers ---- */

static indexed start(const cw_ptx_pattern *pattern, uint64_t base) {
    return (indexed){.address = (int128)base + pattern->first,
                     .step = pattern->step,
                     .step_count = pattern->step_count,
                     .size = pattern->size};
}

/* A digit is left out if no thread reaches it, or if it only continues the one before. */
static void add_digit(indexed *access, uint64_t weight, int64_t stride) {
    const cw_digit *last = access->digit_count ? &access->digits[access->digit_count - 1] : NULL;
    if (weight < access->thread_count &&
        !(last && weight % last->weight == 0 &&
          (int128)last->stride * (weight / last->weight) == stride))
        access->digits[access->digit_count++] = (cw_digit){weight, stride};
}

/* A pattern's rows become a digit where ranks are the numbers. Elsewhere they count as steps. */
static void add_rows(const cw_ptx_pattern *pattern, uint64_t ranks, bool ranks_are_numbers,
                     indexed *access) {
    if (!pattern->row_length || pattern->row_length >= ranks)
        return;
    const int128 stride = (int128)access->digits->stride * pattern->row_length + pattern->row_gap;
    if (ranks_are_numbers && access->digit_count == 1 && access->digits->weight == 1 &&
        pattern->row_length > 1 && cw_ptx_magnitude(stride) <= INT64_MAX) {
        add_digit(access, pattern->row_length, (int64_t)stride);
        return;
    }
    const int128 reach = (int128)pattern->row_gap * ((ranks - 1) / pattern->row_length);
    const int128 span = cw_ptx_magnitude(reach) + (int128)access->step * access->step_count;
    access->address += reach < 0 ? reach : 0;
    access->step = (uint64_t)cw_ptx_gcd(access->step, pattern->row_gap);
    access->step_count =
        span / access->step < UINT64_MAX ? (uint64_t)(span / access->step) : UINT64_MAX;
}

static uint64_t span_of(const cw_launch_sizes *sizes, size_t axis) {
    return (uint64_t)sizes->grid[axis] * sizes->block[axis];
}

static bool is_flat(const cw_launch_sizes *sizes) {
    return span_of(sizes, 1) == 1 && span_of(sizes, 2) == 1;
}

void cw_index_by_rank(const cw_ptx_pattern *pattern, uint64_t base, const cw_launch_sizes *own,
                      const uint32_t grid[3], uint64_t threads, indexed *out) {
    const cw_ptx_thread_set *set = &pattern->threads;
    const uint64_t own_threads = (uint64_t)own->block[0] * own->block[1] * own->block[2];
    uint64_t ranks = least(set->rank, span_of(own, 0) * span_of(own, 1) * span_of(own, 2));
    bool is_prefix = set->is_exact;
    for (size_t axis = 0; axis < 3; axis++)
        is_prefix &= is_flat(own) || set->coordinates[axis] >= span_of(own, axis);
    if (is_flat(own))
        ranks = least(ranks, set->coordinates[0]);
    *out = start(pattern, base);
    if (!ranks)
        return;

    uint64_t weights[3];
    uint64_t last = (ranks - 1) % own_threads;
    for (uint64_t axis = 0, weight = threads, block = (ranks - 1) / own_threads; axis < 3; axis++) {
        weights[axis] = weight;
        last += block % own->grid[axis] * weight;
        block /= own->grid[axis];
        weight *= grid[axis];
    }
    out->thread_count = last + 1;
    out->is_full = is_prefix && out->thread_count == ranks;
    for (uint64_t axis = 0, weight = 1; axis < 3; weight *= own->block[axis++])
        if (own->block[axis] > 1)
            add_digit(out, weight, pattern->of_thread[axis]);
    for (size_t axis = 0; axis < 3; axis++)
        if (own->grid[axis] > 1)
            add_digit(out, weights[axis], pattern->of_block[axis]);
    add_rows(pattern, ranks, out->thread_count == ranks, out);
}

bool cw_index_by_coordinates(const cw_ptx_pattern *pattern, uint64_t base,
                             const cw_launch_sizes *own, const uint64_t box[3], indexed *out) {
    const cw_ptx_thread_set *set = &pattern->threads;
    const uint64_t ranks = span_of(own, 0) * span_of(own, 1) * span_of(own, 2);
    uint64_t limits[3];
    *out = start(pattern, base);
    out->thread_count = 1;
    for (uint64_t axis = 0, weight = 1; axis < 3; weight *= box[axis++]) {
        limits[axis] = least(set->coordinates[axis], box[axis]);
        if (!limits[axis]) {
            out->thread_count = 0;
            return true;
        }
        out->thread_count += (limits[axis] - 1) * weight;
    }
    out->is_full = set->is_exact && set->rank >= ranks &&
                   out->thread_count == limits[0] * limits[1] * limits[2];
    for (uint64_t axis = 0, weight = 1; axis < 3; weight *= box[axis++]) {
        const int64_t stride =
            own->block[axis] > 1 ? pattern->of_thread[axis] : pattern->of_block[axis];
        if (limits[axis] > own->block[axis] && pattern->of_block[axis] != stride * own->block[axis])
            return false;
        if (limits[axis] > 1)
            add_digit(out, weight, stride);
    }
    add_rows(pattern, ranks, is_flat(own), out);
    return true;
}

/* ---- Comparing two accesses ---- */

/* The access whose digits describe both, or NULL. The other may have too few threads for some. */
static const indexed *common_digits(const indexed *a, const indexed *b) {
    const indexed *more = a->digit_count > b->digit_count ? a : b;
    const indexed *fewer = more == a ? b : a;
    const size_t count = fewer->digit_count;
    const bool agree =
        memcmp(a->digits, b->digits, count * sizeof *a->digits) == 0 &&
        (count == more->digit_count || fewer->thread_count <= more->digits[count].weight);
    return agree ? more : NULL;
}

/* One unknown of the equation below. */
typedef struct term {
    int128 factor; /* not negative */
    cw_ptx_limits values;
    cw_ptx_limits of_later; /* the sum of the terms after it */
    bool is_digit;
} term;

/* Two accesses share a byte if the sum of (factor * value) lies in some range. The unknowns are the
 * differences between two threads' digits, and between the steps that the accesses have taken. */
typedef struct equation {
    term terms[7]; /* by falling factor */
    size_t count;
    int tries_left;
} equation;

static void add_term(equation *e, term added) {
    size_t at = e->count++;
    for (; at && e->terms[at - 1].factor < added.factor; at--)
        e->terms[at] = e->terms[at - 1];
    e->terms[at] = added;
}

/* `differs` says that the threads need not differ in any more digits. */
// NOLINTNEXTLINE(misc-no-recursion): once for each term
static bool may_be_solved(equation *e, size_t at, cw_ptx_limits sum, bool differs) {
    if (at == e->count)
        return differs && sum.min <= 0 && sum.max >= 0;
    const term *t = &e->terms[at];
    cw_ptx_limits values = t->values;
    if (t->factor) {
        const int128 min = -cw_ptx_floor(t->of_later.max - sum.min, t->factor);
        const int128 max = cw_ptx_floor(sum.max - t->of_later.min, t->factor);
        values = (cw_ptx_limits){min > values.min ? min : values.min,
                                 max < values.max ? max : values.max};
    } else {
        values.min = values.max;
    }
    for (int128 value = values.min; value <= values.max; value++) {
        const cw_ptx_limits rest = {sum.min - value * t->factor, sum.max - value * t->factor};
        if (--e->tries_left < 0 ||
            may_be_solved(e, at + 1, rest, differs || (t->is_digit && value)))
            return true;
    }
    return false;
}

static bool may_share_bytes(const indexed *a, const indexed *b, bool only_between_threads) {
    if (!a->thread_count || !b->thread_count)
        return false;
    const indexed *both = common_digits(a, b);
    if (!both)
        return true;
    /* The usual case: each thread has one element of an array. */
    if (a->address == b->address && !a->step && !b->step && both->digit_count == 1 &&
        cw_ptx_magnitude(both->digits->stride) >= (a->size > b->size ? a->size : b->size))
        return !only_between_threads;
    equation e = {.tries_left = 256};
    uint64_t above = a->thread_count > b->thread_count ? a->thread_count : b->thread_count;
    for (size_t i = both->digit_count; i--; above = both->digits[i].weight) {
        const int128 most = (above - 1) / both->digits[i].weight;
        add_term(&e, (term){cw_ptx_magnitude(both->digits[i].stride), {-most, most}, {0}, true});
    }
    const int128 step = cw_ptx_gcd(a->step, b->step);
    if (step)
        add_term(&e, (term){.factor = step,
                            .values = {-(b->step / step) * b->step_count,
                                       a->step / step * a->step_count}});
    for (size_t i = e.count; i-- > 1;) {
        const term *t = &e.terms[i];
        e.terms[i - 1].of_later = (cw_ptx_limits){t->of_later.min + t->factor * t->values.min,
                                                  t->of_later.max + t->factor * t->values.max};
    }
    const int128 distance = b->address - a->address;
    return may_be_solved(&e, 0, (cw_ptx_limits){distance - a->size + 1, distance + b->size - 1},
                         !only_between_threads);
}

bool cw_may_cross_threads(const indexed *a, const indexed *b) {
    return may_share_bytes(a, b, true);
}

bool cw_may_overlap(const indexed *a, const indexed *b) {
    return may_share_bytes(a, b, false);
}

bool cw_have_same_address(const indexed *a, const indexed *b) {
    return !a->step_count && !b->step_count && a->address == b->address && a->size == b->size &&
           common_digits(a, b);
}
