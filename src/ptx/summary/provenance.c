#include "ptx/summary/provenance.h"

#include <string.h>

typedef cw_provenance_pool pool;

enum {
    MOST_TERMS = 1024,
    MOST_OFFSETS = 8, /* from one origin; a pointer that a loop advances soon has any offset */
    UPPER_HALF = 32,
    ADDRESS_BITS = 57,
    /* A shift to the left in this range may be the first step in removing a pointer's tag. */
    LEAST_TAG_BITS = 64 - ADDRESS_BITS,
    MOST_TAG_BITS = 24,
    LEADING_ROLES = CW_ROLE_ONLY | CW_ROLE_FIRST | CW_ROLE_OR_UNNAMED
};

const cw_provenance_data cw_any_integer = {.flags = CW_MAY_BE_INTEGER};
const cw_provenance_data cw_any_offset = {.flags = CW_MAY_BE_OFFSET};

static const cw_term computed = {CW_ORIGIN_COMPUTED, CW_ANY_OFFSET, 0, CW_ROLE_ONLY};

void cw_provenance_pool_free(pool *p) {
    cw_map_free(&p->by_content);
    cw_arena_free(&p->arena);
}

/* ---- Making provenances ---- */

/* Its bytes up to the last term are the key in the pool. */
typedef struct draft {
    uint64_t constant;
    cw_provenance differences;
    uint32_t flags;
    uint32_t count;
    cw_term terms[MOST_TERMS];
} draft;

static void start(draft *d, unsigned flags) {
    d->constant = 0;
    d->differences = NULL;
    d->flags = flags;
    d->count = 0;
}

static bool comes_before(cw_term a, cw_term b) {
    return a.origin != b.origin ? a.origin < b.origin : a.shift < b.shift;
}

/* Replaces the terms from `first` up to `end` with one. */
static void splice(pool *p, draft *d, uint32_t first, uint32_t end, cw_term term) {
    if (first == end && d->count == MOST_TERMS) {
        p->status = CW_E_LIMIT;
        return;
    }
    memmove(&d->terms[first + 1], &d->terms[end], (d->count - end) * sizeof term);
    d->terms[first] = term;
    d->count = d->count + 1 - (end - first);
}

static void put(pool *p, draft *d, cw_term term) {
    if (!term.roles)
        return;
    uint32_t end = d->count;
    while (end && comes_before(term, d->terms[end - 1]))
        end--;
    uint32_t first = end;
    while (first && !comes_before(d->terms[first - 1], term))
        first--;
    p->steps += 1 + (d->count - first) / 16;

    uint32_t at = first;
    while (at < end && d->terms[at].offset < term.offset)
        at++;
    if (at < end && d->terms[at].offset == term.offset) {
        d->terms[at].roles |= term.roles;
    } else if (term.offset == CW_ANY_OFFSET || end - first == MOST_OFFSETS ||
               (first < end && d->terms[first].offset == CW_ANY_OFFSET)) {
        term.offset = CW_ANY_OFFSET;
        for (uint32_t i = first; i < end; i++)
            term.roles |= d->terms[i].roles;
        splice(p, d, first, end, term);
    } else {
        splice(p, d, at, at, term);
    }
}

static void put_all(pool *p, draft *d, cw_provenance x) {
    for (uint32_t i = 0; i < x->count; i++)
        put(p, d, x->terms[i]);
}

static cw_provenance finish(pool *p, draft *d) {
    if (!d->count && !(d->flags & CW_IS_CONSTANT)) {
        const cw_provenance plain = d->flags & CW_MAY_BE_INTEGER ? &cw_any_integer : &cw_any_offset;
        if (!d->differences)
            return plain;
        d->flags = plain->flags;
    }
    const size_t size = offsetof(draft, terms) + d->count * sizeof(cw_term);
    size_t found;
    if (cw_map_get(&p->by_content, d, size, &found))
        return (cw_provenance)found; // NOLINT(performance-no-int-to-ptr)

    p->steps += 16 + 2 * (uint64_t)d->count;
    const char *key = cw_arena_copy(&p->arena, d, size);
    cw_provenance_data *made = cw_arena_alloc(&p->arena, 1, sizeof *made);
    if (!key || !made || cw_map_put(&p->by_content, key, size, (size_t)made) != CW_OK) {
        p->status = CW_E_NO_MEMORY;
        return &cw_any_integer;
    }
    *made = (cw_provenance_data){d->constant, d->flags, d->count,
                                 (const void *)(key + offsetof(draft, terms)), d->differences};
    return made;
}

static cw_provenance of_term(pool *p, unsigned flags, cw_term term) {
    draft d;
    start(&d, flags);
    put(p, &d, term);
    return finish(p, &d);
}

static bool looks_like_address(uint64_t bits) {
    return bits >> UPPER_HALF && !(bits >> ADDRESS_BITS);
}

cw_provenance cw_provenance_of_constant(pool *p, uint64_t bits) {
    draft d;
    start(&d, CW_IS_CONSTANT | (looks_like_address(bits) ? CW_IS_UNPROVEN : CW_MAY_BE_OFFSET));
    d.constant = bits;
    if (looks_like_address(bits))
        put(p, &d, computed);
    return finish(p, &d);
}

cw_provenance cw_provenance_of_address(pool *p, uint32_t origin, int32_t offset) {
    return of_term(p, 0, (cw_term){origin, offset, 0, CW_ROLE_ONLY});
}

cw_provenance cw_provenance_of_word(pool *p, uint32_t origin) {
    return of_term(p, CW_IS_UNPROVEN, (cw_term){origin, CW_ANY_OFFSET, 0, CW_ROLE_ONLY});
}

/* ---- Questions ---- */

static bool is_named(cw_term term) {
    return term.origin >= CW_FIRST_NAMED_ORIGIN;
}

/* What a value may bring to a sum. */
typedef struct addend {
    bool may_be_offset; /* rather than an address */
    bool has_named;     /* address */
    bool has_unnamed;   /* as its only address */
    bool hides_unnamed; /* behind a named one */
} addend;

static addend describe(cw_provenance x) {
    addend a = {.may_be_offset = x->flags & (CW_MAY_BE_INTEGER | CW_MAY_BE_OFFSET)};
    for (uint32_t i = 0; i < x->count; i++) {
        const cw_term term = x->terms[i];
        a.may_be_offset |= term.shift != 0;
        a.has_named |= cw_term_is_address(term) && is_named(term);
        a.has_unnamed |= cw_term_is_address(term) && !is_named(term);
        a.hides_unnamed |= !term.shift && term.roles & CW_ROLE_OR_UNNAMED;
    }
    return a;
}

bool cw_provenance_has_address(cw_provenance x) {
    const addend a = describe(x);
    return a.has_named || a.has_unnamed;
}

static bool is_proven(cw_provenance x) {
    return x->count && !(x->flags & (CW_MAY_BE_INTEGER | CW_IS_UNPROVEN));
}

/* Whether `x` subtracts a named origin that `y` adds, as in (b - a) + a. */
static bool cancels(pool *p, cw_provenance x, cw_provenance y) {
    for (uint32_t i = 0; i < x->count; i++) {
        const cw_term term = x->terms[i];
        if (!(term.roles & CW_ROLE_SUBTRACTED) || !is_named(term))
            continue;
        p->steps += y->count / 16;
        for (uint32_t k = 0; k < y->count; k++)
            if (y->terms[k].origin == term.origin && y->terms[k].roles & CW_ROLES_ADDED)
                return true;
    }
    return false;
}

bool cw_provenance_share_origin(pool *p, cw_provenance x, cw_provenance y) {
    for (uint32_t i = 0; i < x->count; i++) {
        p->steps += 1 + y->count / 16;
        for (uint32_t k = 0; k < y->count; k++)
            if (x->terms[i].origin == y->terms[k].origin && is_named(x->terms[i]))
                return true;
    }
    return false;
}

static bool have_one_origin(cw_provenance x, cw_provenance y) {
    return x->count == 1 && y->count == 1 && x->terms->origin == y->terms->origin &&
           x->terms->shift == y->terms->shift && is_named(*x->terms);
}

/* ---- Operations ---- */

/* NOLINTNEXTLINE(misc-no-recursion): differences have no differences of their own. */
cw_provenance cw_provenance_join(pool *p, cw_provenance x, cw_provenance y) {
    if (!x || !y || x == y)
        return x ? x : y;
    draft d;
    start(&d, (x->flags | y->flags) & ~(unsigned)CW_IS_CONSTANT);
    d.differences = cw_provenance_join(p, x->differences, y->differences);
    put_all(p, &d, x);
    put_all(p, &d, y);
    return finish(p, &d);
}

cw_provenance cw_provenance_prove(pool *p, cw_provenance x) {
    draft d;
    start(&d, x->flags & CW_MAY_BE_INTEGER);
    d.differences = x->differences;
    for (uint32_t i = 0; i < x->count; i++) {
        cw_term term = x->terms[i];
        term.roles &= CW_ROLES_ADDED;
        put(p, &d, term.shift && term.roles ? computed : term);
    }
    return finish(p, &d);
}

/* `bytes` is NULL if the distance is not known. */
static cw_term moved(cw_term term, const uint64_t *bytes) {
    if (!bytes || term.offset == CW_ANY_OFFSET ||
        __builtin_add_overflow(term.offset, (int64_t)*bytes, &term.offset))
        term.offset = CW_ANY_OFFSET;
    return term;
}

static cw_provenance move_all(pool *p, cw_provenance x, const uint64_t *bytes, unsigned flags) {
    flags = (x->flags | flags) & ~(unsigned)CW_IS_CONSTANT;
    if (flags == x->flags && x->count == 1 && x->terms->offset == CW_ANY_OFFSET)
        return x;
    draft d;
    start(&d, flags);
    d.differences = x->differences;
    for (uint32_t i = 0; i < x->count; i++)
        put(p, &d, moved(x->terms[i], bytes));
    return finish(p, &d);
}

cw_provenance cw_provenance_blur(pool *p, cw_provenance x) {
    return move_all(p, x, NULL, 0);
}

cw_provenance cw_provenance_add_bytes(pool *p, cw_provenance x, uint64_t bytes) {
    if (!bytes)
        return x;
    if (cw_provenance_is_constant(x) || looks_like_address(bytes))
        return cw_provenance_add(p, x, cw_provenance_of_constant(p, bytes));
    return move_all(p, x, &bytes, 0);
}

/* Whether a sum has an unnamed address is only recorded on its leftmost named term. One is enough,
 * and compilers put the pointer on the left. */
static unsigned roles_in_sum(cw_term term, bool is_left, addend other) {
    if (term.shift)
        return other.has_named || other.has_unnamed ? 0 : term.roles;
    const unsigned added = term.roles & CW_ROLES_ADDED;
    unsigned roles = other.may_be_offset ? term.roles : term.roles & CW_ROLE_SUBTRACTED;
    if (!is_named(term))
        return other.has_unnamed ? term.roles : roles;
    if (other.has_unnamed || (is_left && other.hides_unnamed))
        roles |= (added & CW_ROLE_LATER) | (added & LEADING_ROLES ? CW_ROLE_OR_UNNAMED : 0);
    if (other.has_named && is_left)
        roles |= (added & ~(unsigned)CW_ROLE_ONLY) | (added & CW_ROLE_ONLY ? CW_ROLE_FIRST : 0);
    else if (other.has_named && added)
        roles |= CW_ROLE_LATER;
    return roles;
}

static void put_addend(pool *p, draft *d, cw_provenance x, bool is_left, cw_provenance y) {
    const addend other = describe(y);
    for (uint32_t i = 0; i < x->count; i++) {
        cw_term term = moved(x->terms[i], cw_provenance_is_constant(y) ? &y->constant : NULL);
        term.roles = (uint16_t)roles_in_sum(term, is_left, other);
        put(p, d, term);
    }
}

static cw_provenance sum(pool *p, cw_provenance x, cw_provenance y) {
    const unsigned either = x->flags | y->flags;
    draft d;
    start(&d, (x->flags & y->flags & CW_MAY_BE_INTEGER) | (either & CW_IS_UNPROVEN));
    if (describe(x).may_be_offset && describe(y).may_be_offset) {
        d.flags |= either & CW_MAY_BE_OFFSET;
        if (!(either & CW_MAY_BE_OFFSET) &&
            (cw_provenance_has_address(x) || cw_provenance_has_address(y)))
            d.flags |= CW_MAY_BE_INTEGER; /* for the shifted terms, which are dropped */
    }
    d.differences = cw_provenance_join(p, x->differences, y->differences);
    put_addend(p, &d, x, true, y);
    put_addend(p, &d, y, false, x);
    return finish(p, &d);
}

/* Any of the origins may be what is left, or none. */
static cw_provenance mix(pool *p, cw_provenance x, cw_provenance y) {
    const cw_provenance both = cw_provenance_join(p, x, y);
    draft d;
    start(&d, (x->flags & y->flags & CW_MAY_BE_INTEGER) | CW_MAY_BE_OFFSET | CW_IS_UNPROVEN);
    for (uint32_t i = 0; i < both->count; i++) {
        cw_term term = moved(both->terms[i], NULL);
        if (is_named(term) && term.roles & CW_ROLE_ONLY)
            term.roles |= CW_ROLE_FIRST;
        put(p, &d, term);
    }
    return finish(p, &d);
}

/* What is left of a value that is added to an address. */
static cw_provenance as_offset(cw_provenance x) {
    return x->count ? &cw_any_integer : x;
}

static bool subtracts_address(cw_provenance x) {
    for (uint32_t i = 0; i < x->count; i++)
        if (!x->terms[i].shift && x->terms[i].roles & CW_ROLE_SUBTRACTED)
            return true;
    return false;
}

/* Whether it is an integer once it is added to an address: b - a is, but -a may make a difference.
 */
static bool is_whole_offset(cw_provenance x) {
    return !is_proven(x) && (cw_provenance_has_address(x) || !subtracts_address(x));
}

cw_provenance cw_provenance_add(pool *p, cw_provenance x, cw_provenance y) {
    if (cw_provenance_is_constant(x) && cw_provenance_is_constant(y))
        return cw_provenance_of_constant(p, x->constant + y->constant);
    if (have_one_origin(x, y) && x->terms->roles == CW_ROLE_ONLY &&
        y->terms->roles == CW_ROLE_SUBTRACTED && !(x->flags & CW_MAY_BE_OFFSET) &&
        !(y->flags & CW_MAY_BE_OFFSET))
        return &cw_any_integer;
    if (cancels(p, x, y) || cancels(p, y, x))
        return mix(p, x, y);
    if (is_proven(x) && is_whole_offset(y))
        return sum(p, x, as_offset(y));
    if (is_proven(y) && is_whole_offset(x))
        return sum(p, as_offset(x), y);
    const cw_provenance total = sum(p, x, y);
    const bool may_be_difference = (subtracts_address(x) && !cw_provenance_has_address(x)) ||
                                   (subtracts_address(y) && !cw_provenance_has_address(y));
    return may_be_difference && cw_provenance_has_address(total)
               ? move_all(p, total, NULL, CW_MAY_BE_OFFSET)
               : total;
}

cw_provenance cw_provenance_negate(pool *p, cw_provenance x) {
    if (cw_provenance_is_constant(x))
        return cw_provenance_of_constant(p, -x->constant);
    draft d;
    start(&d, CW_IS_UNPROVEN | (x->flags & CW_MAY_BE_OFFSET) |
                  (x->flags & CW_MAY_BE_OFFSET && x->count ? 0 : CW_MAY_BE_INTEGER));
    for (uint32_t i = 0; i < x->count; i++) {
        cw_term term = moved(x->terms[i], NULL);
        term.roles = (term.roles & CW_ROLES_ADDED ? CW_ROLE_SUBTRACTED : 0) |
                     (term.roles & CW_ROLE_SUBTRACTED ? CW_ROLE_ONLY | CW_ROLE_FIRST : 0);
        put(p, &d, term);
    }
    return finish(p, &d);
}

static void put_quotients(pool *p, draft *d, cw_provenance x) {
    for (uint32_t i = 0; i < x->count; i++) {
        cw_term term = x->terms[i];
        if (term.shift != CW_SHIFT_DIVIDED)
            continue;
        term.shift = 0;
        put(p, d, term);
    }
}

cw_provenance cw_provenance_multiply(pool *p, cw_provenance x, cw_provenance y) {
    if (cw_provenance_is_constant(x) && cw_provenance_is_constant(y))
        return cw_provenance_of_constant(p, x->constant * y->constant);
    draft d;
    start(&d, CW_MAY_BE_OFFSET | CW_IS_UNPROVEN);
    put_quotients(p, &d, x);
    put_quotients(p, &d, y);
    return d.count ? finish(p, &d) : &cw_any_integer;
}

static cw_provenance with_shift(pool *p, cw_provenance x, int16_t shift, unsigned flags) {
    draft d;
    start(&d, flags | CW_IS_UNPROVEN);
    d.differences = x->differences;
    for (uint32_t i = 0; i < x->count; i++) {
        cw_term term = moved(x->terms[i], NULL);
        if (term.shift > 0 && term.shift != shift) {
            d.flags |= CW_MAY_BE_INTEGER;
            continue;
        }
        term.shift = shift;
        put(p, &d, term);
    }
    return finish(p, &d);
}

cw_provenance cw_provenance_divide(pool *p, cw_provenance x) {
    return with_shift(p, x, CW_SHIFT_DIVIDED, CW_MAY_BE_INTEGER);
}

cw_provenance cw_provenance_any_piece(pool *p, cw_provenance x) {
    return with_shift(p, x, CW_SHIFT_ANY_PIECE, x->flags & (CW_MAY_BE_INTEGER | CW_MAY_BE_OFFSET));
}

/* Where the bits of the origin's upper half are. */
static uint64_t upper_half_of(cw_term term) {
    const uint64_t upper = UINT64_MAX << UPPER_HALF;
    if (term.shift >= CW_SHIFT_DIVIDED)
        return UINT64_MAX;
    return term.shift < 0 ? upper >> -term.shift : upper << term.shift;
}

static cw_provenance keep_bits(pool *p, cw_provenance x, uint64_t mask) {
    const uint64_t telling = UINT64_C(0xffff) << UPPER_HALF;
    draft d;
    start(&d, x->flags);
    for (uint32_t i = 0; i < x->count; i++) {
        const cw_term term = x->terms[i];
        if (!(mask & (term.shift ? upper_half_of(term) : UINT64_MAX << UPPER_HALF))) {
            d.flags |= CW_MAY_BE_INTEGER;
            continue;
        }
        if (!term.shift && (mask & telling) != telling)
            d.flags |= CW_MAY_BE_OFFSET | CW_IS_UNPROVEN;
        put(p, &d, moved(term, NULL));
    }
    return finish(p, &d);
}

cw_provenance cw_provenance_and(pool *p, cw_provenance x, cw_provenance y) {
    if (cw_provenance_is_constant(x) && cw_provenance_is_constant(y))
        return cw_provenance_of_constant(p, x->constant & y->constant);
    if (cw_provenance_is_constant(x) || cw_provenance_is_constant(y))
        return cw_provenance_is_constant(x) ? keep_bits(p, y, x->constant)
                                            : keep_bits(p, x, y->constant);
    /* The mask may keep the lower bits or the upper ones. */
    const cw_provenance both = sum(p, x, y);
    return both->count ? move_all(p, both, NULL, CW_MAY_BE_OFFSET | CW_IS_UNPROVEN) : both;
}

cw_provenance cw_provenance_or(pool *p, cw_provenance x, cw_provenance y) {
    enum { MOST_ALIGNMENT = 64 };
    if (cw_provenance_is_constant(x) && cw_provenance_is_constant(y))
        return cw_provenance_of_constant(p, x->constant | y->constant);
    if (cw_provenance_is_constant(y) && y->constant < MOST_ALIGNMENT) {
        draft d; /* Compilers write this for an offset from an aligned variable. */
        start(&d, x->flags);
        for (uint32_t i = 0; i < x->count; i++) {
            cw_term term = x->terms[i];
            term.offset |= term.offset == CW_ANY_OFFSET ? 0 : (int32_t)y->constant;
            put(p, &d, term);
        }
        return finish(p, &d);
    }
    if (have_one_origin(x, y)) /* as when it is put together from its bytes */
        return cw_provenance_blur(p, cw_provenance_join(p, x, y));
    return cw_provenance_blur(p, sum(p, x, y));
}

cw_provenance cw_provenance_xor(pool *p, cw_provenance x, cw_provenance y) {
    if (x->count && y->count)
        return mix(p, x, y);
    return cw_provenance_blur(p, sum(p, x, y));
}

/* False if the term does not survive. */
static bool move_term(cw_term *term, uint64_t taken, int distance, bool is_placed_high) {
    if (term->shift == CW_SHIFT_ANY_PIECE && is_placed_high)
        term->shift = 0;
    else if (term->shift >= CW_SHIFT_DIVIDED)
        return !is_placed_high && (term->shift == CW_SHIFT_ANY_PIECE || distance <= 0);
    else if (taken & upper_half_of(*term))
        term->shift = (int16_t)(term->shift + distance);
    else
        return false;
    if (is_placed_high)
        return !term->shift;
    return term->shift <= 0 ? term->shift > -64
                            : term->shift >= LEAST_TAG_BITS && term->shift <= MOST_TAG_BITS;
}

cw_provenance cw_provenance_move_bits(pool *p, cw_provenance x, unsigned from, unsigned count,
                                      unsigned to) {
    if (count == 64)
        return x;
    const uint64_t taken = ((UINT64_C(1) << count) - 1) << from;
    if (cw_provenance_is_constant(x))
        return cw_provenance_of_constant(p, (x->constant & taken) >> from << to);
    const bool is_placed_high = to >= UPPER_HALF;
    if (!x->count && !x->differences && !is_placed_high)
        return &cw_any_integer;

    draft d;
    start(&d, x->flags | CW_IS_UNPROVEN | (x->count ? 0 : CW_MAY_BE_INTEGER));
    d.differences = x->differences;
    for (uint32_t i = 0; i < x->count; i++) {
        cw_term term = moved(x->terms[i], NULL);
        if (move_term(&term, taken, (int)to - (int)from, is_placed_high))
            put(p, &d, term);
        else if (term.roles & CW_ROLES_ADDED)
            d.flags |= CW_MAY_BE_INTEGER;
    }
    if (is_placed_high && d.flags & CW_MAY_BE_INTEGER) { /* it may be half of any address */
        d.flags &= ~(unsigned)CW_MAY_BE_INTEGER;
        put(p, &d, computed);
    }
    return finish(p, &d);
}

/* ---- Differences ---- */

/* That of two loaded values is taken for an index. */
static bool is_difference(cw_provenance x) {
    unsigned roles = 0;
    for (uint32_t i = 0; i < x->count; i++)
        roles |= x->terms[i].roles;
    return roles & CW_ROLES_ADDED && roles & CW_ROLE_SUBTRACTED && is_named(x->terms[x->count - 1]);
}

/* Whether `x` may be a difference whose terms `result` has lost. While it has them, it may as well
 * be an address less an offset. In b - (a - n), the term b may be all that is left to lose. */
static bool loses_difference(cw_provenance result, cw_provenance x, cw_ptx_input_role use) {
    if (is_difference(x))
        return !subtracts_address(result);
    return use == CW_INPUT_OTHER && x->count && x->differences &&
           !cw_provenance_has_address(result);
}

static cw_provenance origins_of(pool *p, cw_provenance x) {
    draft d;
    start(&d, 0);
    for (uint32_t i = 0; i < x->count; i++)
        put(p, &d, (cw_term){x->terms[i].origin, CW_ANY_OFFSET, 0, x->terms[i].roles});
    return finish(p, &d);
}

cw_provenance cw_provenance_inherit(pool *p, cw_provenance result, cw_provenance x,
                                    cw_ptx_input_role use) {
    cw_provenance more = x->differences;
    if (loses_difference(result, x, use))
        more = cw_provenance_join(p, more, origins_of(p, x));
    if (!more || cw_provenance_is_constant(result))
        return result;
    if (use == CW_INPUT_SUBTRACTED)
        more = cw_provenance_negate(p, more);
    draft d;
    start(&d, result->flags);
    d.differences = cw_provenance_join(p, result->differences, more);
    put_all(p, &d, result);
    return finish(p, &d);
}
