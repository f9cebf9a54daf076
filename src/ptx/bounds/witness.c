/* Finds a thread that certainly does something. The bounds of ever smaller sets of threads say
 * which to try, and each is then run alone, with every loaded value unknown. */
#include "ptx/bounds/evaluate.h"

typedef cw_ptx_evaluator evaluator;
typedef cw_ptx_interval interval;
typedef cw_ptx_slice_block slice_block;

enum {
    MAX_RUN_STEPS = 1 << 15,    /* of one thread */
    MAX_SEARCH_STEPS = 1 << 18, /* of the bounds in a search from one end of the grid */
    SETS_PER_HALVING = 3, /* that a search may bound, where two would do if bounds were exact */
    MAX_SEARCH_RUNS = 3,
    MAX_PATHS = 64,       /* that have parted at an unknown branch, and not yet rejoined */
    SHORT_LOOP = 16,      /* iterations, none of which is skipped while steps are plentiful */
    MAX_ATTEMPTS = 8,     /* with one thread, each choosing other sides of its branches */
    INDEX_BITS = 40,      /* an unknown offset with more may be an address */
    NULL_REACH = 1 << 16, /* no memory is so near address 0 */
};

typedef enum goal { CERTAIN_ACCESS, POSSIBLE_ACCESS, NULL_ACCESS, GRID_SYNC } goal;

typedef struct search {
    evaluator e;
    cw_ptx_witness *out;
    uint32_t *visited; /* for each block, the last unknown branch whose paths went through it */
    uint32_t branch_count;

    bool *chosen; /* for each block, the side that was last chosen at its branch */
    bool has_chosen;

    /* What is looked for. */
    goal goal;
    uint64_t bases; /* `base` as a set, or 0 if the goal has none */
    size_t base;
    uint8_t access;
    cw_ptx_offsets allowed;

    cw_ptx_bounds *bounds;
    int sets_left;
    int runs_left;
} search;

/* ---- Running one thread ---- */

static bool report(search *s, uint32_t line) {
    s->out->found = true;
    s->out->line = line;
    memcpy(s->out->thread, &s->e.threads.first[CW_PTX_THREAD_ID], sizeof s->out->thread);
    memcpy(s->out->block, &s->e.threads.first[CW_PTX_BLOCK_ID], sizeof s->out->block);
    return true;
}

/* Whether an unknown predicate could go either way, if global memory held the right values. */
// NOLINTNEXTLINE(misc-no-recursion): nodes have a limit on their depth
static bool is_decided_by_memory(evaluator *e, uint32_t predicate) {
    const cw_ptx_node *node = &e->slice->nodes.items[predicate];
    if (!(node->depends & CW_PTX_ON_MEMORY) || --e->steps_left < 0)
        return false;
    const bool is_logic =
        node->kind == CW_PTX_AND || node->kind == CW_PTX_OR || node->kind == CW_PTX_XOR;
    for (int i = 0; i < 2 && is_logic; i++)
        if (cw_ptx_evaluate(e, node->operands[i]).span &&
            !is_decided_by_memory(e, node->operands[i]))
            return false;
    return true;
}

static bool can_choose(search *s, uint32_t predicate) {
    return s->goal == POSSIBLE_ACCESS && is_decided_by_memory(&s->e, predicate);
}

static bool passes_guard(search *s, uint32_t guard) {
    const interval value = cw_ptx_evaluate(&s->e, guard);
    return value.span ? can_choose(s, guard) : value.low;
}

/* An unknown offset of 64 bits may be the real pointer, unless it is a multiple of an item's size.
 * Even then it may lead to other memory on purpose. */
static bool is_through_base(const search *s, const interval *address) {
    if (s->goal == NULL_ACCESS)
        return cw_ptx_is_constant(address) && address->low + NULL_REACH < 2 * (uint64_t)NULL_REACH;
    return address->bases == s->bases &&
           (!(address->span >> INDEX_BITS) || (s->goal == POSSIBLE_ACCESS && address->alignment));
}

static bool check_access(search *s, const cw_ptx_access *access) {
    evaluator *e = &s->e;
    /* An instruction such as wmma.store has no certain part, as its extent is not known. */
    const bool takes_all = s->goal == POSSIBLE_ACCESS && !access->certain_access;
    const uint8_t made = (takes_all ? access->access : access->certain_access) & s->access;
    const bool is_global = access->space == CW_PTX_GLOBAL || access->space == CW_PTX_GENERIC;
    if (!made || (s->goal == NULL_ACCESS && !is_global) ||
        (access->guard && !passes_guard(s, access->guard)))
        return false;
    const interval address = cw_ptx_evaluate(e, access->address);
    const interval size =
        access->size ? cw_ptx_evaluate(e, access->size) : cw_ptx_between(32, takes_all, UINT32_MAX);
    const cw_ptx_int128 least_size = cw_ptx_limits_of(&size, false).min;
    if (!is_through_base(s, &address) || !least_size)
        return false;
    const cw_ptx_limits start = cw_ptx_limits_of(&address, true);
    if (s->allowed.begin < s->allowed.end && start.max >= s->allowed.begin &&
        start.min + least_size <= s->allowed.end)
        return false;
    s->out->access = made;
    s->out->offsets =
        address.span || size.span ? CW_PTX_UNBOUNDED : cw_ptx_offsets_of(&address, least_size);
    return report(s, access->line);
}

static void forget(evaluator *e, uint32_t phi) {
    const unsigned width = e->slice->nodes.items[e->slice->phis.items[phi].node].width;
    e->phis[phi].value = width == 64 ? cw_ptx_any_value(width) : cw_ptx_any_integer(width);
    cw_ptx_invalidate(e);
    e->steps_left--;
}

static void forget_phis(evaluator *e, uint32_t block) {
    const cw_ptx_run phis = e->slice->blocks.items[block].phis;
    for (uint32_t i = phis.first; i < phis.end; i++)
        forget(e, i);
}

/* The paths that have parted, each at the block that it has come to. */
typedef struct paths {
    uint32_t blocks[MAX_PATHS];
    uint32_t count;
} paths;

/* False if a path may end in the block, or never leave it. */
static bool add_successors(const search *s, paths *p, uint32_t from) {
    const cw_ptx_slice *slice = s->e.slice;
    const slice_block *block = &slice->blocks.items[from];
    for (int side = 0; side < 2 && block->edges[side].target; side++) {
        const uint32_t target = block->edges[side].target;
        bool is_known = s->visited[target] == s->branch_count;
        for (uint32_t i = 0; i < p->count; i++)
            is_known |= p->blocks[i] == target;
        if (p->count == MAX_PATHS)
            return false;
        if (!is_known)
            p->blocks[p->count++] = target;
    }
    return block->edges[0].target && (!block->loop || slice->loops.items[block->loop].exit_count);
}

/* Takes the path that is furthest behind: the first of those in the deepest loop. */
static uint32_t take_earliest(const cw_ptx_slice *slice, paths *p) {
    uint32_t best = 0, best_depth = 0;
    for (uint32_t i = 0; i < p->count; i++) {
        const uint32_t depth = slice->loops.items[slice->blocks.items[p->blocks[i]].loop].depth;
        if (depth > best_depth || (depth == best_depth && p->blocks[i] < p->blocks[best])) {
            best = i;
            best_depth = depth;
        }
    }
    const uint32_t block = p->blocks[best];
    p->blocks[best] = p->blocks[--p->count];
    return block;
}

/* Gives the block that every path from an unknown branch comes to, or 0. Loops are taken to end. */
static uint32_t rejoin(search *s, uint32_t from) {
    paths p = {.count = 0};
    s->branch_count++;
    while (add_successors(s, &p, from) && p.count && --s->e.steps_left >= 0) {
        from = take_earliest(s->e.slice, &p);
        forget_phis(&s->e, from);
        if (!p.count)
            return from;
        s->visited[from] = s->branch_count;
    }
    return 0;
}

/* Goes on to a loop's last iterations, if nothing but its exit tests could end it sooner. What an
 * induction variable addresses is furthest out in the first iteration or in the last. */
static void skip_iterations(evaluator *e, const slice_block *header) {
    const cw_ptx_slice *slice = e->slice;
    const cw_ptx_loop *loop = &slice->loops.items[header->loop];
    cw_ptx_int128 left = UINT64_MAX;
    if (!loop->exit_count || loop->tests.end - loop->tests.first != loop->exit_count)
        return;
    for (uint32_t i = loop->tests.first; i < loop->tests.end; i++) {
        const cw_ptx_exit_test *test = &slice->tests.items[i];
        cw_ptx_limits count;
        if (!test->is_whole_condition || !cw_ptx_count_iterations(e, test, &count))
            return;
        left = count.min < left ? count.min : left;
    }
    if (left < (e->steps_left > MAX_RUN_STEPS / 2 ? SHORT_LOOP : 2))
        return;
    for (uint32_t i = header->phis.first; i < header->phis.end; i++) {
        const cw_ptx_phi *phi = &slice->phis.items[i];
        if (phi->step)
            e->phis[i].value =
                cw_ptx_advance(e, phi, &e->phis[i].value, (cw_ptx_limits){left - 1, left - 1});
        else
            forget(e, i);
    }
    cw_ptx_invalidate(e);
}

static void take_edge(evaluator *e, uint32_t from, const cw_ptx_edge *edge) {
    const cw_ptx_move *moves = e->slice->moves.items;
    for (uint32_t i = edge->moves.first; i < edge->moves.end; i++)
        e->phis[moves[i].phi].incoming = cw_ptx_evaluate(e, moves[i].node);
    for (uint32_t i = edge->moves.first; i < edge->moves.end; i++) {
        e->phis[moves[i].phi].value = e->phis[moves[i].phi].incoming;
        cw_ptx_invalidate(e);
        e->steps_left--;
    }
    if (edge->target <= from)
        skip_iterations(e, &e->slice->blocks.items[edge->target]);
}

static bool run_steps(search *s) {
    evaluator *e = &s->e;
    bool tested_workspace = false; /* in the last branch */
    uint32_t at = 0;
    do {
        const slice_block *block = &e->slice->blocks.items[at];
        for (uint32_t i = block->accesses.first; i < block->accesses.end; i++)
            if (check_access(s, &e->slice->accesses.items[i]))
                return true;
        if (block->trap_line && tested_workspace && s->goal == GRID_SYNC)
            return report(s, block->trap_line);
        interval side = cw_ptx_exactly(1, 0);
        if (block->condition) {
            side = cw_ptx_evaluate(e, block->condition);
            tested_workspace =
                !side.span && e->slice->nodes.items[block->condition].depends & CW_PTX_ON_WORKSPACE;
        }
        if (side.span && can_choose(s, block->condition)) {
            s->chosen[at] = !s->chosen[at];
            s->has_chosen = true;
            side = cw_ptx_exactly(1, s->chosen[at]);
        }
        if (!side.span && block->edges[side.low].target)
            take_edge(e, at, &block->edges[side.low]);
        at = side.span ? rejoin(s, at) : block->edges[side.low].target;
        e->steps_left -= 1 + (block->accesses.end - block->accesses.first);
    } while (at && e->steps_left >= 0);
    return false;
}

/* Leaves the evaluator with the one thread that has some ids, and returns those that it had. */
static cw_ptx_threads select_thread(evaluator *e, const uint32_t *ids) {
    const cw_ptx_threads threads = e->threads;
    memmove(e->threads.first, ids, sizeof threads.first);
    memcpy(e->threads.last, e->threads.first, sizeof threads.last);
    return threads;
}

/* It leaves the evaluator as it was. */
static bool run_thread(search *s, const uint32_t *ids) {
    evaluator *e = &s->e;
    const cw_ptx_threads threads = select_thread(e, ids);
    const int64_t steps_left = e->steps_left;
    e->steps_left = MAX_RUN_STEPS;
    bool found = false;
    s->has_chosen = true;
    for (int i = 0; i < MAX_ATTEMPTS && s->has_chosen && !found && e->steps_left >= 0; i++) {
        s->has_chosen = false;
        cw_ptx_invalidate(e);
        found = run_steps(s);
    }
    e->threads = threads;
    e->steps_left = steps_left;
    return found;
}

/* ---- Choosing threads ---- */

static bool may_go_outside(search *s) {
    cw_ptx_bound_threads(&s->e, s->bounds);
    const cw_ptx_bounds *bounds = &s->bounds[s->base];
    return (s->access & CW_PTX_READ && cw_ptx_offsets_exceed(bounds->read, s->allowed)) ||
           (s->access & CW_PTX_WRITE && cw_ptx_offsets_exceed(bounds->written, s->allowed));
}

static bool may_go_outside_alone(search *s, const uint32_t *ids) {
    const cw_ptx_threads threads = select_thread(&s->e, ids);
    const bool may = may_go_outside(s);
    s->e.threads = threads;
    return may;
}

/* Halves the evaluator's threads, by their block first, for as long as some may go outside. */
// NOLINTNEXTLINE(misc-no-recursion): once for each bit of an id
static bool bisect(search *s, bool from_last) {
    if (s->sets_left-- <= 0 || !s->runs_left || !may_go_outside(s) || s->e.steps_left < 0)
        return false;
    cw_ptx_threads *threads = &s->e.threads;
    int id = CW_PTX_ID_COUNT - 1;
    while (id >= 0 && threads->first[id] == threads->last[id])
        id--;
    if (id < 0) {
        s->runs_left--;
        return run_thread(s, threads->first);
    }
    const uint32_t first = threads->first[id], last = threads->last[id];
    const uint32_t middle = first + (last - first) / 2;
    bool found = false;
    for (int half = 0; half < 2 && !found; half++) {
        const bool is_upper = half != from_last;
        threads->first[id] = is_upper ? middle + 1 : first;
        threads->last[id] = is_upper ? last : middle;
        found = bisect(s, from_last);
    }
    threads->first[id] = first;
    threads->last[id] = last;
    return found;
}

static bool run_first_and_last(search *s) {
    return run_thread(s, s->e.threads.first) || run_thread(s, s->e.threads.last);
}

static int count_halvings(const cw_ptx_threads *all) {
    int count = 0;
    for (int id = 0; id < CW_PTX_ID_COUNT; id++)
        count += all->last[id] ? 32 - __builtin_clz(all->last[id]) : 0;
    return count;
}

static void search_for_access(search *s) {
    s->e.steps_left = MAX_SEARCH_STEPS;
    if (!may_go_outside(s) || run_first_and_last(s))
        return;
    for (int from_last = 0; from_last < 2 && !s->out->found && s->e.steps_left >= 0; from_last++) {
        s->e.steps_left = MAX_SEARCH_STEPS;
        s->sets_left = SETS_PER_HALVING * (1 + count_halvings(&s->e.threads));
        s->runs_left = MAX_SEARCH_RUNS;
        /* If the thread at this end is in doubt, halving would only lead back to it. */
        if (!may_go_outside_alone(s, from_last ? s->e.threads.last : s->e.threads.first))
            (void)bisect(s, from_last);
    }
}

/* ---- The interface ---- */

static cw_status run_search(search *s, const cw_ptx_slice *slice, const cw_ptx_launch *launch) {
    if (!slice->blocks.count)
        return CW_OK;
    CW_TRY(cw_ptx_evaluator_init(&s->e, slice, launch));
    s->e.is_search = true;
    s->e.takes_possible_accesses = s->goal == POSSIBLE_ACCESS;
    s->chosen = calloc(slice->blocks.count, sizeof *s->chosen);
    s->visited = calloc(slice->blocks.count, sizeof *s->visited);
    s->bounds = calloc(slice->summary->bases.count + 1, sizeof *s->bounds);
    const cw_status status = s->chosen && s->visited && s->bounds ? CW_OK : cw_fail_memory();
    if (status == CW_OK && s->bases)
        search_for_access(s);
    else if (status == CW_OK)
        (void)run_first_and_last(s);
    free(s->bounds);
    free(s->visited);
    free(s->chosen);
    cw_ptx_evaluator_free(&s->e);
    return status;
}

static cw_status search_base(search *s, const cw_ptx_slice *slice, const cw_ptx_launch *launch) {
    *s->out = (cw_ptx_witness){0};
    const bool is_shared = s->base == slice->summary->bases.count;
    if (!is_shared && s->base >= CW_PTX_TRACKED_BASES)
        return CW_OK;
    s->bases = is_shared ? CW_PTX_DYNAMIC_SHARED : UINT64_C(1) << s->base;
    return run_search(s, slice, launch);
}

cw_status cw_ptx_find_access(const cw_ptx_slice *slice, const cw_ptx_launch *launch, size_t base,
                             uint8_t access, cw_ptx_offsets allowed, cw_ptx_witness *out) {
    search s = {
        .out = out, .goal = CERTAIN_ACCESS, .base = base, .access = access, .allowed = allowed};
    return search_base(&s, slice, launch);
}

cw_status cw_ptx_find_possible_access(const cw_ptx_slice *slice, const cw_ptx_launch *launch,
                                      size_t base, uint8_t access, cw_ptx_offsets allowed,
                                      cw_ptx_witness *out) {
    search s = {
        .out = out, .goal = POSSIBLE_ACCESS, .base = base, .access = access, .allowed = allowed};
    return search_base(&s, slice, launch);
}

cw_status cw_ptx_find_null_access(const cw_ptx_slice *slice, const cw_ptx_launch *launch,
                                  cw_ptx_witness *out) {
    *out = (cw_ptx_witness){0};
    search s = {.out = out, .goal = NULL_ACCESS, .access = CW_PTX_READ | CW_PTX_WRITE};
    return run_search(&s, slice, launch);
}

cw_status cw_ptx_find_grid_sync(const cw_ptx_slice *slice, const cw_ptx_launch *launch,
                                cw_ptx_witness *out) {
    *out = (cw_ptx_witness){0};
    if (launch->cooperative || !slice->summary->reads_grid_workspace)
        return CW_OK;
    search s = {.out = out, .goal = GRID_SYNC};
    return run_search(&s, slice, launch);
}
