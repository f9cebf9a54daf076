/* Abstract interpretation of a slice. Blocks are visited below their dominators, whose facts still
 * hold there. A loop's induction variables follow from its number of iterations, and its other
 * phis from trial runs that widen them until they contain their next values. */
#include "ptx/bounds/evaluate.h"

typedef cw_ptx_evaluator evaluator;
typedef cw_ptx_interval interval;
typedef cw_ptx_slice_block slice_block;

enum {
    MAX_STEPS = 1 << 18,
    WIDENING_RUNS = 3 /* of a loop, after which the phis that still grow take any offset */
};

/* A visit to the blocks of a loop. Only loop 0, the whole kernel, has `out` or an observer. */
typedef struct walk {
    evaluator *e;
    uint32_t loop;
    cw_ptx_bounds *out;
    cw_ptx_observer *observer;
} walk;

/* ---- Accesses ---- */

static void add_offsets(cw_ptx_bounds *bounds, unsigned access, cw_ptx_offsets offsets) {
    if (access & CW_PTX_READ)
        bounds->read = cw_ptx_offsets_hull(bounds->read, offsets);
    if (access & CW_PTX_WRITE)
        bounds->written = cw_ptx_offsets_hull(bounds->written, offsets);
}

/* An access that may be through any base that the summary allows. */
static void add_lost_access(const cw_ptx_summary *summary, unsigned access, cw_ptx_space space,
                            cw_ptx_bounds *out) {
    const unsigned possible = summary->unreadable ? access : 0;
    for (size_t i = 0; i < summary->bases.count && space != CW_PTX_SHARED; i++)
        add_offsets(&out[i], access & (possible | summary->bases.items[i].access),
                    CW_PTX_UNBOUNDED);
    if (space == CW_PTX_SHARED || space == CW_PTX_GENERIC)
        add_offsets(&out[summary->bases.count], summary->uses_dynamic_shared ? access : possible,
                    CW_PTX_UNBOUNDED);
}

static void add_access(const walk *w, const cw_ptx_access *access) {
    const cw_ptx_summary *summary = w->e->slice->summary;
    const interval address = cw_ptx_evaluate(w->e, access->address);
    cw_ptx_offsets offsets = CW_PTX_UNBOUNDED;
    if (access->size) {
        const interval size = cw_ptx_evaluate(w->e, access->size);
        if (cw_ptx_is_constant(&size) && !size.low)
            return;
        if (!size.bases)
            offsets = cw_ptx_offsets_of(&address, cw_ptx_limits_of(&size, false).max);
    }
    if (!address.bases || address.bases == CW_PTX_ANY_BASE) {
        if (!w->e->is_search)
            add_lost_access(summary, access->access, access->space, w->out);
        return;
    }
    for (uint64_t left = address.bases & (CW_PTX_DYNAMIC_SHARED - 1); left; left &= left - 1)
        add_offsets(&w->out[__builtin_ctzll(left)], access->access, offsets);
    if (address.bases & CW_PTX_DYNAMIC_SHARED) /* its offsets may have wrapped at 32 bits */
        add_offsets(&w->out[summary->bases.count], access->access,
                    offsets.end > INT32_MAX ? CW_PTX_UNBOUNDED : offsets);
}

static void add_accesses(const walk *w, cw_ptx_run accesses) {
    evaluator *e = w->e;
    const uint32_t fact_count = e->fact_count;
    for (uint32_t i = accesses.first; i < accesses.end; i++) {
        const cw_ptx_access *access = &e->slice->accesses.items[i];
        if (e->is_search && !access->certain_access && !e->takes_possible_accesses)
            continue;
        if (w->observer && access->guard)
            w->observer->guard(w->observer, access);
        const bool is_possible =
            !access->guard || cw_ptx_assume(e, access->guard, cw_ptx_exactly(1, 1));
        if (is_possible && w->observer)
            w->observer->access(w->observer, access);
        else if (is_possible)
            add_access(w, access);
        cw_ptx_retract(e, fact_count);
    }
}

/* ---- Edges ---- */

/* Assumes that a thread takes an edge. One from a loop's test says in which iterations it can. */
static bool assume_edge(evaluator *e, uint32_t from, unsigned side) {
    const cw_ptx_slice *slice = e->slice;
    const slice_block *block = &slice->blocks.items[from];
    if (!block->condition)
        return true;
    if (!cw_ptx_assume(e, block->condition, cw_ptx_exactly(1, side)))
        return false;
    const uint32_t header = slice->loops.items[block->loop].header;
    const cw_ptx_block_state *test = &e->blocks[from];
    if (!test->is_counted)
        return true;
    const cw_ptx_limits iterations =
        cw_ptx_loop_contains(slice, block->loop, block->edges[side].target)
            ? (cw_ptx_limits){0, (cw_ptx_int128)test->most_passes - 1}
            : (cw_ptx_limits){test->least_passes, e->blocks[header].most_iterations};
    const cw_ptx_run phis = slice->blocks.items[header].phis;
    bool is_possible = iterations.min <= iterations.max;
    for (uint32_t i = phis.first; i < phis.end && is_possible; i++) {
        const cw_ptx_phi *phi = &slice->phis.items[i];
        if (phi->step)
            is_possible = cw_ptx_assume(e, phi->node,
                                        cw_ptx_advance(e, phi, &e->phis[i].initial, iterations));
    }
    return is_possible;
}

static void follow_edge(const walk *w, uint32_t from, unsigned side) {
    evaluator *e = w->e;
    const cw_ptx_slice *slice = e->slice;
    const slice_block *block = &slice->blocks.items[from];
    const cw_ptx_edge *edge = &block->edges[side];
    const slice_block *target = &slice->blocks.items[edge->target];
    const bool is_followed = edge->target > from
                                 ? cw_ptx_loop_contains(slice, w->loop, edge->target)
                                 : target->loop == w->loop; /* only a trial run goes back */
    if (!is_followed || !target->leads_to_access)
        return;
    bool *is_reached = &e->blocks[edge->target].is_reached;
    if (target->has_one_entry && edge->target > from) { /* the edge is assumed on entry */
        *is_reached = true;
        return;
    }
    const uint32_t fact_count = e->fact_count;
    if (assume_edge(e, from, side)) {
        for (uint32_t i = edge->moves.first; i < edge->moves.end; i++) {
            const cw_ptx_move move = slice->moves.items[i];
            const interval value = cw_ptx_evaluate(e, move.node);
            interval *incoming = &e->phis[move.phi].incoming;
            *incoming = *is_reached ? cw_ptx_join(incoming, &value) : value;
            if (w->observer)
                w->observer->move(w->observer, move, !*is_reached);
        }
        *is_reached = true;
    }
    cw_ptx_retract(e, fact_count);
}

/* Assumes the one edge that leads to a block, and makes its moves. */
static bool enter_from_dominator(const walk *w, uint32_t index) {
    evaluator *e = w->e;
    const uint32_t from = e->slice->blocks.items[index].dominator;
    const cw_ptx_edge *edges = e->slice->blocks.items[from].edges;
    const unsigned side = edges[1].target == index;
    if (!assume_edge(e, from, side))
        return false;
    for (uint32_t i = edges[side].moves.first; i < edges[side].moves.end; i++) {
        const cw_ptx_move move = e->slice->moves.items[i];
        e->phis[move.phi].incoming = cw_ptx_evaluate(e, move.node);
        if (w->observer)
            w->observer->move(w->observer, move, true);
    }
    return true;
}

/* ---- Loops ---- */

/* Sets the most iterations of a loop and the passes of each test. The phis are at their start. */
static bool count_loop(evaluator *e, const cw_ptx_loop *loop) {
    uint64_t *most = &e->blocks[loop->header].most_iterations;
    bool is_counted = false;
    for (uint32_t i = loop->tests.first; i < loop->tests.end; i++) {
        const cw_ptx_exit_test *test = &e->slice->tests.items[i];
        cw_ptx_limits count;
        cw_ptx_block_state *state = &e->blocks[test->block];
        state->is_counted = cw_ptx_count_iterations(e, test, &count);
        if (!state->is_counted)
            continue;
        state->least_passes = test->is_whole_condition ? (uint64_t)count.min : 0;
        state->most_passes = (uint64_t)count.max;
        if (!is_counted || count.max < *most)
            *most = (uint64_t)count.max;
        is_counted = true;
    }
    return is_counted;
}

/* After the first iteration, an induction variable has a value that the tests let through. */
static void bound_induction_variables(evaluator *e, const cw_ptx_loop *loop, cw_ptx_run phis) {
    const cw_ptx_slice *slice = e->slice;
    const cw_ptx_limits iterations = {0, e->blocks[loop->header].most_iterations};
    for (uint32_t i = phis.first; i < phis.end; i++)
        if (slice->phis.items[i].step)
            e->phis[i].value =
                cw_ptx_advance(e, &slice->phis.items[i], &e->phis[i].initial, iterations);
    cw_ptx_invalidate(e);
    const uint32_t fact_count = e->fact_count;
    bool repeats = iterations.max;
    for (uint32_t i = loop->tests.first; i < loop->tests.end && repeats; i++)
        repeats = cw_ptx_assume(e, slice->tests.items[i].comparison,
                                cw_ptx_exactly(1, slice->tests.items[i].to_continue));
    for (uint32_t i = phis.first; i < phis.end; i++) {
        cw_ptx_phi_state *phi = &e->phis[i];
        if (!slice->phis.items[i].step)
            continue;
        const interval next =
            repeats ? cw_ptx_evaluate(e, slice->phis.items[i].next) : phi->initial;
        const interval either = cw_ptx_join(&phi->initial, &next);
        (void)cw_ptx_meet(&phi->value, &either);
    }
    cw_ptx_retract(e, fact_count);
    cw_ptx_invalidate(e);
}

static void leave_block(const walk *w, uint32_t index);
static void walk_blocks(const walk *w, uint32_t first, uint32_t end);

static interval widened(const cw_ptx_phi_state *phi, unsigned run) {
    const interval grown = cw_ptx_join(&phi->value, &phi->incoming);
    if (run < WIDENING_RUNS)
        return cw_ptx_widen(&phi->value, &grown);
    interval any = cw_ptx_any_integer(grown.width);
    any.bases = grown.bases;
    return any;
}

// NOLINTBEGIN(misc-no-recursion): CW_PTX_MAX_LOOP_DEPTH bounds it
/* Finds the values of the phis that are not induction variables of a counted loop. */
static void run_trials(evaluator *e, uint32_t header, bool is_counted) {
    const slice_block *block = &e->slice->blocks.items[header];
    const cw_ptx_phi *phis = e->slice->phis.items;
    const walk trial = {.e = e, .loop = block->loop};
    const uint32_t fact_count = e->fact_count;
    bool is_stable = true, repeats = false;
    for (uint32_t i = block->phis.first; i < block->phis.end; i++)
        is_stable &= is_counted && phis[i].step;
    for (unsigned run = 0; !is_stable && e->steps_left >= 0; run++) {
        leave_block(&trial, header);
        walk_blocks(&trial, header + 1, block->dominated_end);
        cw_ptx_retract(e, fact_count);
        repeats = e->blocks[header].is_reached;
        e->blocks[header].is_reached = false;
        is_stable = true;
        for (uint32_t i = block->phis.first; i < block->phis.end && repeats; i++) {
            cw_ptx_phi_state *phi = &e->phis[i];
            if ((is_counted && phis[i].step) || cw_ptx_contains(&phi->value, &phi->incoming))
                continue;
            phi->value = widened(phi, run);
            is_stable = false;
        }
        cw_ptx_invalidate(e);
    }
    for (uint32_t i = block->phis.first; i < block->phis.end && repeats; i++) {
        const interval either = cw_ptx_join(&e->phis[i].initial, &e->phis[i].incoming);
        (void)cw_ptx_meet(&e->phis[i].value, &either);
    }
}

/* Tells whether the loop is counted. */
static bool enter_loop(evaluator *e, uint32_t header) {
    const slice_block *block = &e->slice->blocks.items[header];
    const cw_ptx_loop *loop = &e->slice->loops.items[block->loop];
    const bool is_counted = count_loop(e, loop);
    if (is_counted)
        bound_induction_variables(e, loop, block->phis);
    run_trials(e, header, is_counted);
    return is_counted;
}

/* ---- Blocks ---- */

static bool enter_block(const walk *w, uint32_t index) {
    evaluator *e = w->e;
    const slice_block *block = &e->slice->blocks.items[index];
    if (!e->blocks[index].is_reached)
        return false;
    e->blocks[index].is_reached = false;
    cw_ptx_retract(e, e->blocks[block->dominator].fact_count);
    if (--e->steps_left < 0 || (block->has_one_entry && !enter_from_dominator(w, index)))
        return false;
    for (uint32_t i = block->phis.first; i < block->phis.end; i++) {
        e->phis[i].value = e->phis[i].initial = e->phis[i].incoming;
        cw_ptx_invalidate(e);
        e->steps_left--;
    }
    const bool is_counted_loop = cw_ptx_is_header(e->slice, index) && enter_loop(e, index);
    if (w->observer)
        w->observer->enter(w->observer, index, is_counted_loop);
    return true;
}

static void leave_block(const walk *w, uint32_t index) {
    const slice_block *block = &w->e->slice->blocks.items[index];
    w->e->blocks[index].fact_count = w->e->fact_count;
    if (w->out || w->observer)
        add_accesses(w, block->accesses);
    if (w->observer)
        w->observer->branch(w->observer, index);
    for (unsigned side = 0; side < 2 && block->edges[side].target; side++)
        follow_edge(w, index, side);
}

static void walk_blocks(const walk *w, uint32_t first, uint32_t end) {
    const cw_ptx_slice *slice = w->e->slice;
    for (uint32_t at = first; at < end;) {
        w->e->steps_left--;
        if (cw_ptx_loop_contains(slice, w->loop, at) && enter_block(w, at))
            leave_block(w, at++);
        else
            at = slice->blocks.items[at].dominated_end;
    }
}
// NOLINTEND(misc-no-recursion)

/* ---- The interface ---- */

static void bound_nothing(const cw_ptx_summary *summary, cw_ptx_bounds *out) {
    memset(out, 0, (summary->bases.count + 1) * sizeof *out);
    add_lost_access(summary, CW_PTX_READ | CW_PTX_WRITE, CW_PTX_GENERIC, out);
}

static void walk_kernel(const walk *whole) {
    cw_ptx_invalidate(whole->e);
    leave_block(whole, 0);
    walk_blocks(whole, 1, (uint32_t)whole->e->slice->blocks.count);
    cw_ptx_retract(whole->e, 0);
}

void cw_ptx_bound_threads(evaluator *e, cw_ptx_bounds *out) {
    const cw_ptx_summary *summary = e->slice->summary;
    memset(out, 0, (summary->bases.count + 1) * sizeof *out);
    walk_kernel(&(walk){.e = e, .out = out});
    if (e->steps_left < 0)
        bound_nothing(summary, out);
}

void cw_ptx_observe(evaluator *e, cw_ptx_observer *observer) {
    e->steps_left = MAX_STEPS;
    walk_kernel(&(walk){.e = e, .observer = observer});
}

cw_status cw_ptx_bound(const cw_ptx_slice *slice, const cw_ptx_launch *launch, cw_ptx_bounds *out) {
    if (!slice->blocks.count) {
        bound_nothing(slice->summary, out);
        return CW_OK;
    }
    evaluator e;
    CW_TRY(cw_ptx_evaluator_init(&e, slice, launch));
    e.steps_left = MAX_STEPS;
    cw_ptx_bound_threads(&e, out);
    cw_ptx_evaluator_free(&e);
    return CW_OK;
}
