#include "ptx/bounds/patterns.h"

#include "ptx/bounds/forms.h"

typedef cw_ptx_thread_set thread_set;
typedef cw_ptx_int128 int128;

/* A kernel with more has no patterns. */
enum { MAX_NODES = 1 << 14, MAX_BLOCKS = 1 << 10 };

typedef struct finder {
    cw_ptx_observer observer;
    cw_ptx_evaluator evaluator;
    cw_ptx_forms forms;
    cw_ptx_patterns *out;
    cw_status status;

    /* What each id is multiplied by, in the three coordinates and in the rank. */
    int128 weights[4][CW_PTX_ID_COUNT];

    thread_set *sets;     /* by block: the threads that reach it */
    uint64_t *iterations; /* by loop: how often its header may run */
    uint32_t block;
    thread_set guarded; /* those that pass the guard of the next access */
} finder;

enum { RANK = 3 };

/* ---- Which threads get where ---- */

/* The positive factor by which the form's terms are those weights, or else 0. */
static int128 factor_of(const finder *f, const cw_ptx_form *form, const int128 *weights) {
    int128 factor = 0;
    for (size_t i = 0; i < CW_PTX_ID_COUNT; i++) {
        if (!f->forms.ranges[i].max)
            continue;
        if (!factor && weights[i])
            factor = form->coefficients[i] / weights[i];
        if (form->coefficients[i] != factor * weights[i] || (weights[i] && factor <= 0))
            return 0;
    }
    return factor;
}

/* Keeps the threads for which a form is negative. False if the set cannot express that. */
static bool keep_negative(const finder *f, const cw_ptx_form *form, thread_set *set) {
    for (size_t which = 0; which <= RANK && cw_ptx_form_is_linear(form); which++) {
        const int128 factor = factor_of(f, form, f->weights[which]);
        if (!factor)
            continue;
        const int128 limit = -cw_ptx_floor(form->rest.min, factor);
        uint64_t *known = which == RANK ? &set->rank : &set->coordinates[which];
        if (limit < *known)
            *known = limit > 0 ? (uint64_t)limit : 0;
        return true;
    }
    return false;
}

/* For x < n, where x is the coordinate and n is an input. */
static bool keep_below_input(const finder *f, const cw_ptx_node *comparison, const cw_ptx_form *x,
                             thread_set *set) {
    const cw_ptx_node *nodes = f->evaluator.slice->nodes.items;
    const cw_ptx_node *limit = &nodes[comparison->operands[1]];
    bool is_signed = comparison->is_signed;
    if (limit->kind == CW_PTX_RESIZE && limit->width > nodes[limit->operands[0]].width) {
        if (limit->is_signed && !is_signed) /* a negative one would then let every thread pass */
            return false;
        is_signed = limit->is_signed;
        limit = &nodes[limit->operands[0]];
    }
    if (limit->kind != CW_PTX_INPUT || set->unknown_limit || !cw_ptx_form_is_linear(x) ||
        x->rest.min || factor_of(f, x, f->weights[0]) != 1)
        return false;
    set->unknown_limit = (uint32_t)limit->value + 1;
    set->limit_is_signed = is_signed;
    return true;
}

static bool keep_compared(finder *f, const cw_ptx_node *node, bool holds, thread_set *set) {
    cw_ptx_form forms[2];
    bool may_be_negative = false;
    for (size_t i = 0; i < 2; i++) {
        const cw_ptx_interval value = cw_ptx_evaluate(&f->evaluator, node->operands[i]);
        if (value.bases)
            return false;
        may_be_negative |= cw_ptx_limits_of(&value, true).min < 0;
        forms[i] = cw_ptx_form_of(&f->forms, node->operands[i]);
    }
    const bool is_less = node->kind == CW_PTX_LESS;
    if (is_less && holds && forms[1].step)
        return cw_ptx_form_range(&f->forms, &forms[0]).min >= 0 &&
               keep_below_input(f, node, &forms[0], set);
    cw_ptx_form difference = forms[!holds];
    if (!cw_ptx_form_add(&difference, &forms[holds], -1))
        return false;
    if (is_less ? may_be_negative && !node->is_signed
                : !holds || cw_ptx_form_range(&f->forms, &difference).min != 0)
        return false;
    /* In the other cases the difference is at most 0. */
    difference.rest.min = difference.rest.max -= !(is_less && holds);
    return keep_negative(f, &difference, set);
}

/* Keeps the threads for which a predicate has a value. */
// NOLINTNEXTLINE(misc-no-recursion): nodes have a limit on their depth
static void keep_where(finder *f, uint32_t predicate, bool holds, thread_set *set) {
    cw_ptx_evaluator *e = &f->evaluator;
    const cw_ptx_node *node = &e->slice->nodes.items[predicate];
    if (!cw_ptx_evaluate(e, predicate).span || --e->steps_left < 0)
        return;
    if (node->kind == CW_PTX_LESS || node->kind == CW_PTX_EQUAL) {
        set->is_exact &= keep_compared(f, node, holds, set);
        return;
    }
    if (node->kind != CW_PTX_AND && node->kind != CW_PTX_OR && node->kind != CW_PTX_XOR) {
        set->is_exact = false;
        return;
    }
    const cw_ptx_interval values[2] = {cw_ptx_evaluate(e, node->operands[0]),
                                       cw_ptx_evaluate(e, node->operands[1])};
    if (!values[0].span || !values[1].span) {
        const bool first_is_known = !values[0].span;
        const bool inverts = node->kind == CW_PTX_XOR && values[!first_is_known].low;
        keep_where(f, node->operands[first_is_known], holds != inverts, set);
    } else if (node->kind == (holds ? CW_PTX_AND : CW_PTX_OR)) {
        keep_where(f, node->operands[0], holds, set);
        keep_where(f, node->operands[1], holds, set);
    } else {
        set->is_exact = false;
    }
}

/* Whether every path from a block's dominator leads to it. Loops are taken to end. */
static bool always_follows_dominator(const cw_ptx_slice *slice, uint32_t target) {
    const uint32_t first = slice->blocks.items[target].dominator;
    bool is_reached[MAX_BLOCKS] = {false};
    is_reached[first] = true;
    for (uint32_t at = first; at < target; at++) {
        const cw_ptx_edge *edges = slice->blocks.items[at].edges;
        if (is_reached[at] && !edges[0].target)
            return false;
        for (size_t side = 0; is_reached[at] && side < 2 && edges[side].target; side++) {
            if (edges[side].target < first || edges[side].target > target)
                return false;
            is_reached[edges[side].target] = true;
        }
    }
    return true;
}

static uint64_t saturate(int128 count) {
    return count < UINT32_MAX ? (uint64_t)count : UINT32_MAX;
}

static void on_enter(cw_ptx_observer *self, uint32_t index, bool is_counted_loop) {
    finder *f = (finder *)self;
    const cw_ptx_slice *slice = f->evaluator.slice;
    const cw_ptx_slice_block *block = &slice->blocks.items[index];
    f->block = index;
    if (!block->has_one_entry) {
        f->sets[index] = f->sets[block->dominator];
        f->sets[index].is_exact &= always_follows_dominator(slice, index);
    }
    if (!cw_ptx_is_header(slice, index))
        return;
    cw_ptx_forms_enter_loop(&f->forms, index, is_counted_loop);
    const int128 own =
        is_counted_loop ? f->evaluator.blocks[index].most_iterations + (int128)1 : UINT32_MAX;
    f->iterations[block->loop] =
        saturate(own * f->iterations[slice->loops.items[block->loop].parent]);
    f->out->iterations = saturate(f->out->iterations + f->iterations[block->loop]);
}

static void on_branch(cw_ptx_observer *self, uint32_t index) {
    finder *f = (finder *)self;
    const cw_ptx_slice_block *blocks = f->evaluator.slice->blocks.items;
    if (blocks[index].branch) {
        const cw_ptx_interval value = cw_ptx_evaluate(&f->evaluator, blocks[index].condition);
        const cw_ptx_decided_branch branch = {blocks[index].branch - 1, (uint32_t)value.low};
        if (!value.span && cw_vec_push(&f->out->decided, branch) != CW_OK)
            f->status = CW_E_NO_MEMORY;
    }
    for (unsigned side = 0; side < 2; side++) {
        const uint32_t target = blocks[index].edges[side].target;
        if (target <= index || !blocks[target].has_one_entry)
            continue;
        f->sets[target] = f->sets[index];
        if (blocks[index].condition && !f->forms.by_block)
            keep_where(f, blocks[index].condition, side, &f->sets[target]);
    }
}

static void on_guard(cw_ptx_observer *self, const cw_ptx_access *access) {
    finder *f = (finder *)self;
    f->guarded = f->sets[f->block];
    if (!f->forms.by_block)
        keep_where(f, access->guard, true, &f->guarded);
}

static void on_move(cw_ptx_observer *self, cw_ptx_move move, bool is_first) {
    cw_ptx_forms_move(&((finder *)self)->forms, move, is_first);
}

/* ---- Addresses ---- */

/* A pattern can keep one quotient of the rank. */
static void read_quotients(const finder *f, cw_ptx_form *form, cw_ptx_pattern *out) {
    for (size_t i = 0; i < f->forms.quotient_count; i++) {
        const cw_ptx_quotient *quotient = &f->forms.quotients[i];
        int64_t *coefficient = &form->coefficients[CW_PTX_ID_COUNT + i];
        if (*coefficient && !out->row_length && !f->forms.by_block &&
            cw_ptx_form_is_linear(&quotient->dividend) && !quotient->dividend.rest.min &&
            factor_of(f, &quotient->dividend, f->weights[RANK]) == 1) {
            out->row_length = (uint64_t)quotient->divisor;
            out->row_gap = *coefficient;
            *coefficient = 0;
        }
        cw_ptx_form_forget(&f->forms, form, CW_PTX_ID_COUNT + i);
    }
}

static void read_address(finder *f, uint32_t address, cw_ptx_pattern *out) {
    const int64_t far = INT64_C(1) << 60; /* from any memory */
    cw_ptx_form form = cw_ptx_form_of(&f->forms, address);
    read_quotients(f, &form, out);
    if (form.rest.min < -far || form.rest.max > far) {
        form = (cw_ptx_form){.rest = {-far, far}, .step = 1};
        out->row_length = 0;
    }
    memcpy(out->of_thread, form.coefficients + CW_PTX_THREAD_ID, sizeof out->of_thread);
    memcpy(out->of_block, form.coefficients + CW_PTX_BLOCK_ID, sizeof out->of_block);
    out->first = (int64_t)form.rest.min;
    out->step = (uint64_t)form.step;
    out->step_count = form.step ? (uint64_t)((form.rest.max - form.rest.min) / form.step) : 0;
}

static void on_access(cw_ptx_observer *self, const cw_ptx_access *access) {
    finder *f = (finder *)self;
    if (access->space == CW_PTX_SHARED)
        return;
    const cw_ptx_interval address = cw_ptx_evaluate(&f->evaluator, access->address);
    const cw_ptx_interval size =
        access->size ? cw_ptx_evaluate(&f->evaluator, access->size) : cw_ptx_any_integer(32);
    if (!address.bases || address.bases == CW_PTX_ANY_BASE || !cw_ptx_is_constant(&size)) {
        f->out->is_incomplete = true;
        return;
    }
    cw_ptx_pattern pattern = {.offsets = cw_ptx_offsets_of(&address, size.low),
                              .threads = access->guard ? f->guarded : f->sets[f->block],
                              .statement = access->statement,
                              .size = (uint32_t)size.low,
                              .access = access->access};
    read_address(f, access->address, &pattern);
    const uint64_t bases = address.bases & ~CW_PTX_MAY_BE_NULL;
    pattern.has_other_bases = bases & (bases - 1);
    for (uint64_t left = bases & (CW_PTX_DYNAMIC_SHARED - 1); left; left &= left - 1) {
        pattern.base = (uint32_t)__builtin_ctzll(left);
        if (cw_vec_push(&f->out->list, pattern) != CW_OK)
            f->status = CW_E_NO_MEMORY;
    }
}

/* ---- The interface ---- */

static void observe(finder *f, const cw_ptx_launch *launch) {
    int128 rank = 1;
    for (size_t axis = 0; axis < 3; axis++) {
        f->weights[axis][CW_PTX_THREAD_ID + axis] = 1;
        f->weights[axis][CW_PTX_BLOCK_ID + axis] = launch->block[axis];
        f->weights[RANK][CW_PTX_THREAD_ID + axis] = rank;
        rank *= launch->block[axis];
        f->sets->coordinates[axis] = (uint64_t)launch->grid[axis] * launch->block[axis];
    }
    for (size_t axis = 0; axis < 3; axis++) {
        f->weights[RANK][CW_PTX_BLOCK_ID + axis] = rank;
        rank *= launch->grid[axis];
    }
    f->sets->rank = (uint64_t)rank;
    f->sets->is_exact = !f->forms.by_block;
    f->iterations[0] = 1;
    if (rank <= INT64_MAX)
        cw_ptx_observe(&f->evaluator, &f->observer);
    f->out->is_incomplete |= rank > INT64_MAX || f->evaluator.steps_left < 0;
}

cw_status cw_ptx_find_patterns(const cw_ptx_slice *slice, const cw_ptx_launch *launch,
                               unsigned flags, cw_ptx_patterns *out) {
    *out = (cw_ptx_patterns){0};
    if (!slice->blocks.count || slice->blocks.count > MAX_BLOCKS ||
        slice->nodes.count > MAX_NODES) {
        *out = (cw_ptx_patterns){.is_incomplete = true, .iterations = UINT32_MAX};
        return CW_OK;
    }
    finder f = {.observer = {on_move, on_enter, on_guard, on_access, on_branch}, .out = out};
    CW_TRY(cw_ptx_evaluator_init(&f.evaluator, slice, launch));
    f.evaluator.grid_may_be_smaller = flags & CW_PTX_GRID_MAY_BE_SMALLER;
    f.sets = calloc(slice->blocks.count, sizeof *f.sets);
    f.iterations = calloc(slice->loops.count + 1, sizeof *f.iterations);
    f.status = f.sets && f.iterations
                   ? cw_ptx_forms_init(&f.forms, &f.evaluator, flags & CW_PTX_BY_BLOCK)
                   : cw_fail_memory();
    if (f.status == CW_OK)
        observe(&f, launch);
    cw_ptx_forms_free(&f.forms);
    free(f.iterations);
    free(f.sets);
    cw_ptx_evaluator_free(&f.evaluator);
    return f.status;
}

void cw_ptx_patterns_free(cw_ptx_patterns *patterns) {
    cw_vec_free(&patterns->list);
    cw_vec_free(&patterns->decided);
}

static void narrow_offsets(const cw_ptx_launch *launch, cw_ptx_pattern *pattern) {
    const int128 stride = launch->block[0] > 1 ? pattern->of_thread[0] : pattern->of_block[0];
    if (pattern->step_count || pattern->row_length ||
        pattern->of_block[0] != stride * launch->block[0])
        return;
    const int128 reach = stride * (pattern->threads.coordinates[0] - 1);
    const int128 begin = pattern->first + (reach < 0 ? reach : 0);
    const int128 end = pattern->first + (reach > 0 ? reach : 0) + pattern->size;
    if (begin > pattern->offsets.begin)
        pattern->offsets.begin = (int64_t)begin;
    if (end < pattern->offsets.end)
        pattern->offsets.end = (int64_t)end;
}

bool cw_ptx_narrow_pattern(const cw_ptx_slice *slice, const cw_ptx_launch *launch,
                           cw_ptx_pattern *pattern) {
    thread_set *set = &pattern->threads;
    set->rank = (uint64_t)launch->grid[0] * launch->block[0];
    int128 limit = set->rank < set->coordinates[0] ? set->rank : set->coordinates[0];
    if (set->unknown_limit) {
        const uint64_t bits = launch->values[set->unknown_limit - 1].bits;
        const unsigned width = 8 * slice->inputs.items[set->unknown_limit - 1].size;
        const int128 value = set->limit_is_signed ? cw_ptx_sign_extend(bits, width) : (int128)bits;
        limit = value < limit ? value : limit;
    }
    if (limit <= 0)
        return false;
    set->coordinates[0] = (uint64_t)limit;
    set->unknown_limit = 0;
    set->limit_is_signed = false;
    narrow_offsets(launch, pattern);
    return true;
}
