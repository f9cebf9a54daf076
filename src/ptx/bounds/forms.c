#include "ptx/bounds/forms.h"

typedef cw_ptx_form form;
typedef cw_ptx_limits limits;
typedef cw_ptx_int128 int128;

typedef struct cw_ptx_found_form {
    form value;
    uint32_t epoch; /* in which it was found; for a phi, 0 if it has no form */
} found_form;

/* These keep every product and sum here within 128 bits. */
#define MAX_COEFFICIENT ((int128)1 << 44)
#define MAX_REST ((int128)1 << 72)

cw_status cw_ptx_forms_init(cw_ptx_forms *forms, cw_ptx_evaluator *evaluator, bool by_block) {
    const cw_ptx_slice *slice = evaluator->slice;
    *forms = (cw_ptx_forms){.evaluator = evaluator, .by_block = by_block};
    for (size_t i = 0; i < CW_PTX_ID_COUNT; i++)
        forms->ranges[i].max = evaluator->threads.last[i];
    forms->nodes = calloc(slice->nodes.count + slice->phis.count, sizeof *forms->nodes);
    if (!forms->nodes)
        return cw_fail_memory();
    forms->phis = forms->nodes + slice->nodes.count;
    return CW_OK;
}

void cw_ptx_forms_free(cw_ptx_forms *forms) {
    free(forms->nodes);
}

/* ---- Arithmetic on forms ---- */

static limits scaled(limits range, int128 factor) {
    return factor < 0 ? (limits){range.max * factor, range.min * factor}
                      : (limits){range.min * factor, range.max * factor};
}

static limits sum_of(limits a, limits b) {
    return (limits){a.min + b.min, a.max + b.max};
}

static limits hull_of(limits a, limits b) {
    return (limits){a.min < b.min ? a.min : b.min, a.max > b.max ? a.max : b.max};
}

static form between(limits range, int128 step) {
    return (form){.rest = range, .step = range.min < range.max ? step : 0};
}

bool cw_ptx_form_add(form *f, const form *other, int128 factor) {
    if (cw_ptx_magnitude(factor) > MAX_COEFFICIENT)
        return false;
    for (size_t i = 0; i < CW_PTX_VARIABLE_COUNT; i++) {
        const int128 sum = f->coefficients[i] + other->coefficients[i] * factor;
        if (cw_ptx_magnitude(sum) > MAX_COEFFICIENT)
            return false;
        f->coefficients[i] = (int64_t)sum;
    }
    f->rest = sum_of(f->rest, scaled(other->rest, factor));
    f->step = cw_ptx_gcd(f->step, other->step * factor);
    return f->rest.min >= -MAX_REST && f->rest.max <= MAX_REST;
}

void cw_ptx_form_forget(const cw_ptx_forms *forms, form *f, size_t variable) {
    const limits range = forms->ranges[variable];
    f->rest = sum_of(f->rest, scaled(range, f->coefficients[variable]));
    if (range.min < range.max)
        f->step = cw_ptx_gcd(f->step, f->coefficients[variable]);
    f->coefficients[variable] = 0;
}

static limits range_of_terms(const cw_ptx_forms *forms, const form *f) {
    limits range = {0};
    for (size_t i = 0; i < CW_PTX_VARIABLE_COUNT; i++)
        if (f->coefficients[i])
            range = sum_of(range, scaled(forms->ranges[i], f->coefficients[i]));
    return range;
}

limits cw_ptx_form_range(const cw_ptx_forms *forms, const form *f) {
    return sum_of(range_of_terms(forms, f), f->rest);
}

bool cw_ptx_form_is_linear(const form *f) {
    for (size_t i = CW_PTX_ID_COUNT; i < CW_PTX_VARIABLE_COUNT; i++)
        if (f->coefficients[i])
            return false;
    return !f->step;
}

static bool have_same_terms(const form *a, const form *b) {
    return memcmp(a->coefficients, b->coefficients, sizeof a->coefficients) == 0;
}

/* Makes `*f` describe either value. */
static bool join(form *f, const form *other) {
    f->step = cw_ptx_gcd(cw_ptx_gcd(f->step, other->step), f->rest.min - other->rest.min);
    f->rest = hull_of(f->rest, other->rest);
    return have_same_terms(f, other);
}

/* Narrows the rest, given the limits of the whole value. */
static void narrow(const cw_ptx_forms *forms, form *f, limits value) {
    if (!f->step)
        return;
    const limits allowed = sum_of(value, scaled(range_of_terms(forms, f), -1));
    limits rest = f->rest;
    if (allowed.min > rest.min)
        rest.min -= cw_ptx_floor(rest.min - allowed.min, f->step) * f->step;
    if (allowed.max < rest.max)
        rest.max += cw_ptx_floor(allowed.max - rest.max, f->step) * f->step;
    if (rest.min > rest.max) /* no thread gets here */
        return;
    f->rest = rest;
    f->step = rest.min < rest.max ? f->step : 0;
}

/* Splits a form into divisor * `*high` + `*low`, with as little as it can in the latter. */
static void split(const form *f, int64_t divisor, form *high, form *low) {
    *high = *low = (form){0};
    for (size_t i = 0; i < CW_PTX_VARIABLE_COUNT; i++) {
        if (f->coefficients[i] % divisor)
            low->coefficients[i] = f->coefficients[i];
        else
            high->coefficients[i] = f->coefficients[i] / divisor;
    }
    const int128 least = cw_ptx_floor(f->rest.min, divisor);
    const bool steps_are_high = f->step % divisor == 0;
    high->rest = (limits){least, steps_are_high ? cw_ptx_floor(f->rest.max, divisor) : least};
    high->step = steps_are_high ? f->step / divisor : 0;
    low->rest = (limits){f->rest.min - least * divisor, f->rest.max - high->rest.max * divisor};
    low->step = steps_are_high ? 0 : f->step;
}

/* ---- Quotients ---- */

/* Under other facts, one node may have another form. So an exact dividend goes by its form alone.
 */
static bool is_quotient_of(const cw_ptx_quotient *quotient, uint32_t node, const form *dividend) {
    const form *known = &quotient->dividend;
    if (known->step || dividend->step)
        return known->step && dividend->step && quotient->node == node;
    return known->rest.min == dividend->rest.min && have_same_terms(known, dividend);
}

/* The dividend is the form of `node`. The result is rounded down. */
static bool divide(cw_ptx_forms *forms, uint32_t node, const form *dividend, int128 by, form *out) {
    if (by <= 0 || by > MAX_COEFFICIENT)
        return false;
    const int64_t divisor = (int64_t)by;
    form low;
    split(dividend, divisor, out, &low);
    const limits remainder = cw_ptx_form_range(forms, &low);
    if (remainder.min >= 0 && remainder.max < divisor)
        return true;

    const limits whole = cw_ptx_form_range(forms, dividend);
    const limits range = {cw_ptx_floor(whole.min, divisor), cw_ptx_floor(whole.max, divisor)};
    size_t at = 0;
    while (at < forms->quotient_count && !(forms->quotients[at].divisor == divisor &&
                                           is_quotient_of(&forms->quotients[at], node, dividend)))
        at++;
    if (at == CW_PTX_MAX_QUOTIENTS || range.min < -MAX_REST || range.max > MAX_REST)
        return false;
    limits *known = &forms->ranges[CW_PTX_ID_COUNT + at];
    *known = at < forms->quotient_count ? hull_of(*known, range) : range;
    if (at == forms->quotient_count)
        forms->quotients[forms->quotient_count++] = (cw_ptx_quotient){*dividend, node, divisor};
    *out = (form){0};
    out->coefficients[CW_PTX_ID_COUNT + at] = 1;
    return true;
}

/* Adds factor * (dividend / divisor). */
static bool add_quotient(cw_ptx_forms *forms, uint32_t node, const form *dividend, int128 divisor,
                         int128 factor, form *out) {
    form quotient;
    return divide(forms, node, dividend, divisor, &quotient) &&
           cw_ptx_form_add(out, &quotient, factor);
}

/* A mask of the bits from l up to h gives x / 2^l * 2^l - x / 2^h * 2^h. */
static bool apply_mask(cw_ptx_forms *forms, uint32_t node, const form *x, int128 mask, form *out) {
    const int128 lowest = mask & -mask;
    const int128 above = mask + lowest;
    if (!mask || above < 0 || above & (above - 1))
        return false;
    return add_quotient(forms, node, x, lowest, lowest, out) &&
           (!above || add_quotient(forms, node, x, above, -above, out));
}

/* Whether `x` has zeros wherever `bits` may have a one. */
static bool has_room_for(const cw_ptx_forms *forms, const form *x, const form *bits, limits range) {
    if (range.min < 0 || range.max >= MAX_COEFFICIENT / 2)
        return false;
    int64_t above = 1;
    while (above <= range.max)
        above *= 2;
    int128 any = bits->rest.min | bits->step | above;
    for (size_t i = 0; i < CW_PTX_VARIABLE_COUNT; i++)
        any |= bits->coefficients[i];
    form high, low;
    split(x, above, &high, &low);
    const limits below = cw_ptx_form_range(forms, &low);
    return below.min >= 0 && below.max < (any & -any);
}

/* ---- Nodes ---- */

typedef struct operand {
    uint32_t node;
    form value;
    limits range;
    bool is_address;
} operand;

// NOLINTBEGIN(misc-no-recursion): nodes have a limit on their depth
static const form *find(cw_ptx_forms *forms, uint32_t index);

static operand read_operand(cw_ptx_forms *forms, uint32_t node) {
    const cw_ptx_interval value = cw_ptx_evaluate(forms->evaluator, node);
    return (operand){node, *find(forms, node), cw_ptx_limits_of(&value, true), value.bases != 0};
}

static bool is_constant(const operand *x) {
    return x->range.min == x->range.max;
}

/* `*exact` becomes the limits of the result before it wraps around. */
static bool add_scaled(const operand *x, int128 factor, form *out, limits *exact) {
    if (!cw_ptx_form_add(out, &x->value, factor))
        return false;
    *exact = sum_of(*exact, scaled(x->range, factor));
    return true;
}

static bool apply_to_integers(cw_ptx_forms *forms, const cw_ptx_node *node, const operand *x,
                              const operand *y, form *out, limits *exact) {
    const int128 constant = y->range.min;
    const bool is_count = is_constant(y) && constant >= 0 && constant < node->width;
    const bool divides = is_constant(y) && x->range.min >= 0;
    switch (node->kind) {
    case CW_PTX_MULTIPLY:
        return is_constant(y) ? add_scaled(x, constant, out, exact)
                              : is_constant(x) && add_scaled(y, x->range.min, out, exact);
    case CW_PTX_SHIFT_LEFT:
        return is_count && add_scaled(x, (int128)1 << constant, out, exact);
    case CW_PTX_OR:
        return (has_room_for(forms, &x->value, &y->value, y->range) ||
                has_room_for(forms, &y->value, &x->value, x->range)) &&
               add_scaled(x, 1, out, exact) && add_scaled(y, 1, out, exact);
    case CW_PTX_MINIMUM:
    case CW_PTX_MAXIMUM: {
        const bool x_is_less = x->range.max <= y->range.min;
        return (node->is_signed || (x->range.min >= 0 && y->range.min >= 0)) &&
               (x_is_less || y->range.max <= x->range.min) &&
               add_scaled(x_is_less == (node->kind == CW_PTX_MINIMUM) ? x : y, 1, out, exact);
    }
    /* The rest cannot wrap around. */
    case CW_PTX_DIVIDE:
        return divides && divide(forms, x->node, &x->value, constant, out);
    case CW_PTX_SHIFT_RIGHT:
        return divides && is_count && divide(forms, x->node, &x->value, (int128)1 << constant, out);
    case CW_PTX_REMAINDER:
        *out = x->value;
        return divides && add_quotient(forms, x->node, &x->value, constant, -constant, out);
    case CW_PTX_AND:
        return is_constant(y) && apply_mask(forms, x->node, &x->value, constant, out);
    default:
        return false;
    }
}

static bool apply(cw_ptx_forms *forms, const cw_ptx_node *node, form *out, limits *exact) {
    const operand x = read_operand(forms, node->operands[0]);
    if (node->kind == CW_PTX_CONVERT_ADDRESS)
        return x.is_address && add_scaled(&x, 1, out, exact);
    if (node->kind == CW_PTX_RESIZE) {
        const unsigned from = forms->evaluator->slice->nodes.items[x.node].width;
        return !x.is_address && (node->width < from || node->is_signed || x.range.min >= 0) &&
               add_scaled(&x, 1, out, exact);
    }
    const operand y = read_operand(forms, node->operands[1]);
    if (node->kind == CW_PTX_ADD || node->kind == CW_PTX_SUBTRACT) {
        const bool adds = node->kind == CW_PTX_ADD;
        return !(y.is_address && (x.is_address || !adds)) && add_scaled(&x, 1, out, exact) &&
               add_scaled(&y, adds ? 1 : -1, out, exact);
    }
    return !x.is_address && !y.is_address && apply_to_integers(forms, node, &x, &y, out, exact);
}

static bool choose(cw_ptx_forms *forms, const cw_ptx_node *node, form *out) {
    const cw_ptx_interval condition = cw_ptx_evaluate(forms->evaluator, node->operands[0]);
    *out = *find(forms, node->operands[condition.span ? 1 : 2 - condition.low]);
    return !condition.span || join(out, find(forms, node->operands[2]));
}

/* The form equals the value modulo 2^width, so they are the same if they cannot be that far apart.
 */
static bool cannot_wrap(limits exact, limits value, unsigned width) {
    const int128 period = (int128)1 << width;
    return exact.max - value.min < period && value.max - exact.min < period;
}

static bool derive(cw_ptx_forms *forms, const cw_ptx_node *node, limits value, form *out) {
    *out = (form){0};
    if (node->kind == CW_PTX_LAUNCH_VALUE) {
        if (node->value >= CW_PTX_ID_COUNT || (forms->by_block && node->value < CW_PTX_BLOCK_ID))
            return false;
        out->coefficients[node->value] = 1;
        return true;
    }
    if (node->kind == CW_PTX_PHI) {
        *out = forms->phis[node->value].value;
        return forms->phis[node->value].epoch &&
               cannot_wrap(cw_ptx_form_range(forms, out), value, node->width);
    }
    if (node->kind == CW_PTX_SELECT)
        return choose(forms, node, out);
    limits exact = {0};
    return (node->kind < CW_PTX_OPERATION_COUNT || node->kind == CW_PTX_CONVERT_ADDRESS) &&
           apply(forms, node, out, &exact) &&
           (cannot_wrap(exact, value, node->width) ||
            cannot_wrap(cw_ptx_form_range(forms, out), value, node->width));
}

static const form *find(cw_ptx_forms *forms, uint32_t index) {
    found_form *found = &forms->nodes[index];
    if (found->epoch == forms->epoch)
        return &found->value;
    found->epoch = forms->epoch;
    const cw_ptx_node *node = &forms->evaluator->slice->nodes.items[index];
    const cw_ptx_interval interval = cw_ptx_evaluate(forms->evaluator, index);
    const limits value = cw_ptx_limits_of(&interval, true);
    if (interval.span && node->width > 1 && --forms->evaluator->steps_left >= 0 &&
        derive(forms, node, value, &found->value)) {
        narrow(forms, &found->value, value);
    } else {
        const bool is_whole = value.max - value.min == interval.span && interval.alignment < 64;
        found->value = between(value, is_whole ? (int128)1 << interval.alignment : 1);
    }
    return &found->value;
}
// NOLINTEND(misc-no-recursion)

form cw_ptx_form_of(cw_ptx_forms *forms, uint32_t node) {
    forms->epoch++;
    return *find(forms, node);
}

/* ---- Phis ---- */

void cw_ptx_forms_move(cw_ptx_forms *forms, cw_ptx_move move, bool is_first) {
    const form value = cw_ptx_form_of(forms, move.node);
    found_form *phi = &forms->phis[move.phi];
    if (is_first)
        *phi = (found_form){value, 1};
    else if (!join(&phi->value, &value))
        phi->epoch = 0;
}

void cw_ptx_forms_enter_loop(cw_ptx_forms *forms, uint32_t header, bool is_counted) {
    cw_ptx_evaluator *e = forms->evaluator;
    const form count = between((limits){0, e->blocks[header].most_iterations}, 1);
    const cw_ptx_run phis = e->slice->blocks.items[header].phis;
    for (uint32_t i = phis.first; i < phis.end && !(is_counted && !count.step); i++) {
        const uint32_t node = e->slice->phis.items[i].step;
        const cw_ptx_interval step = node ? cw_ptx_evaluate(e, node) : cw_ptx_any_integer(1);
        if (!is_counted || !cw_ptx_is_constant(&step) ||
            !cw_ptx_form_add(&forms->phis[i].value, &count, cw_ptx_limits_of(&step, true).min))
            forms->phis[i].epoch = 0;
    }
}
