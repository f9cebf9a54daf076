/* Puts operations together into each kind of chain. */
#include "base/vec.h"
#include "draft.h"

#include <criterion/criterion.h>

enum { MAX_TRIES = 2000 };

const char *const chain_kind_names[CHAIN_KINDS] = {
    "element-wise", "rebound",     "mixed sizes", "carried",        "constants", "branches",
    "one block",    "block-local", "repeated",    "one-block loop", "grid loop", "refused",
};

chain_kind kind_of_seed(unsigned seed) {
    static const chain_kind more[] = {ELEMENTWISE, ELEMENTWISE, ELEMENTWISE, REFUSED};
    const unsigned index = seed % (CHAIN_KINDS + CW_COUNT_OF(more));
    return index < CHAIN_KINDS ? (chain_kind)index : more[index - CHAIN_KINDS];
}

static void append_kernel(draft *d, access_pattern pattern, unsigned to) {
    for (int tries = 0; tries < 40; tries++)
        if (try_append(d, draw_kernel(d, pattern, to)))
            return;
}

/* Makes the latest result visible to the caller. */
static void append_result(draft *d) {
    append_kernel(d, OWN_ITEM, below(d, FIRST_GRAPH_SLOT));
}

static void append_elementwise(draft *d, unsigned count) {
    const unsigned rarity = d->chain->kind == MIXED_SIZES ? 4 : 16;
    for (; count; count--) {
        if (one_in(d, 6))
            d->latest = below(d, FIRST_GRAPH_SLOT);
        if (one_in(d, rarity))
            (void)try_append(d, draw_fill(d, ANY_SLOT));
        else if (one_in(d, rarity))
            (void)try_append(d, draw_copy(d, ANY_SLOT));
        append_kernel(d, OWN_ITEM, ANY_SLOT);
    }
}

/* Its threads depend on those of their block, and with `any_thread` on all. */
static void append_communicating(draft *d, bool any_thread) {
    static const access_pattern patterns[] = {OWN_ITEM,       SHARED_TILE, SHUFFLE,    BLOCK_SUM,
                                              BLOCK_REVERSED, OWN_ITEM,    NEIGHBOURS, REVERSED,
                                              GATHER,         BROADCAST,   ATOMIC,     NEIGHBOURS};
    access_pattern pattern = patterns[below(d, any_thread ? CW_COUNT_OF(patterns) : 5)];
    if (one_in(d, 24))
        pattern = EARLY_EXIT;
    append_kernel(d, d->chain->type == F64 ? OWN_ITEM : pattern, ANY_SLOT);
}

/* In later launches, a graph buffer is read where the launch has not written it. */
static void generate_carried(draft *d) {
    chain *c = d->chain;
    const unsigned slot = FIRST_GRAPH_SLOT;
    const unsigned way = below(d, 3);
    c->slots[slot] = GRAPH_BUFFER;
    c->launches[0].inputs[SWITCH_B] = 0;
    for (int tries = 0; way == 0 && tries < MAX_TRIES; tries++) {
        d->latest = slot;
        operation reader = draw_kernel(d, OWN_ITEM, 1);
        reader.enabled = input(SWITCH_B);
        if (reader.kernel->uses[INPUT] && try_append(d, reader))
            break;
    }
    d->latest = 0;
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        operation writer = one_in(d, 5) ? draw_fill(d, slot) : draw_kernel(d, OWN_ITEM, slot);
        if (way == 1)
            writer.enabled = input(SWITCH_A);
        if (way == 2 && writer.kind == KERNEL)
            writer.count = input(COUNT_B);
        if (try_append(d, writer))
            break;
    }
    if (one_in(d, 2))
        append_kernel(d, OWN_ITEM, one_in(d, 2) ? slot : slot + 1);
    append_kernel(d, OWN_ITEM, 2);
}

static void generate_constants(draft *d) {
    for (unsigned parts = 1 + below(d, 2); parts; parts--) {
        for (unsigned left = 1 + below(d, 5); left; left--)
            (void)try_append(d, draw_constant(d));
        append_elementwise(d, 1 + below(d, 2));
    }
    if (one_in(d, 4))
        (void)try_append(d, draw_constant(d));
    append_result(d);
}

static void generate_branches(draft *d) {
    d->chain->is_sliced = true;
    for (unsigned left = 2 + below(d, 7); left; left--) {
        d->latest = below(d, FIRST_GRAPH_SLOT);
        if (one_in(d, 3))
            append_communicating(d, true);
        append_result(d);
        d->offset += (d->count * 8 + 15) / 16 * 16;
    }
}

/* One or two kernels are repeated, and each takes the result of the one before. */
static void generate_repeated(draft *d) {
    chain *c = d->chain;
    const bool alternates = one_in(d, 2);
    const bool communicates = d->block && c->type != F64 && one_in(d, 2);
    const access_pattern local = one_in(d, 2) ? SHARED_TILE : BLOCK_REVERSED;
    const unsigned other = one_in(d, 2) ? 1 : FIRST_GRAPH_SLOT;
    for (int tries = 0; c->count < 2 && tries < MAX_TRIES; tries++)
        append_kernel(d, communicates && !c->count ? local : OWN_ITEM, c->count ? 0 : other);
    const bool varies = one_in(d, 3);
    for (unsigned left = 6 + below(d, 40); left; left--) {
        operation op = c->operations[alternates ? c->count % 2 : 0];
        op.operands[INPUT].slot = d->latest;
        op.operands[OUTPUT].slot = d->latest == other ? 0 : other;
        if (varies) {
            op.mode = literal(left % 4);
            op.scalars[0] = literal(random_scalar(d));
        }
        (void)try_append(d, op);
    }
    append_result(d);
}

static void generate_loop(draft *d) {
    chain *c = d->chain;
    loop *body = &c->loop;
    append_elementwise(d, below(d, 2));
    body->has_condition = one_in(d, 2);
    body->has_limit = !body->has_condition || one_in(d, 2);
    body->has_passes = one_in(d, 2);
    body->start = one_in(d, 2) ? input(LIMIT) : literal(1 + below(d, 5));
    body->limit = one_in(d, 2) ? input(LIMIT) : literal(1 + below(d, 5));
    const operand condition = {.slot = LOOP_SLOT};
    if (body->has_condition)
        cr_assert(try_append(d, (operation){.kind = FILL,
                                            .enabled = literal(1),
                                            .operands = {condition},
                                            .count = literal(4),
                                            .value = body->start,
                                            .value_size = 4}));

    /* The result goes where the body started, so that each iteration depends on the last. */
    const unsigned start = d->latest;
    body->first = c->count;
    for (unsigned left = 1 + below(d, 3); left; left--)
        append_communicating(d, true);
    append_kernel(d, OWN_ITEM, start);
    if (body->has_condition) {
        operation op = draw_kernel(d, COUNTDOWN, LOOP_SLOT);
        op.operands[OUTPUT] = op.operands[INPUT] = condition;
        op.enabled = op.count = literal(1);
        op.grid[0] = op.grid[1] = 0;
        op.block[0] = one_in(d, 2) ? 1 : op.block[0];
        cr_assert(try_append(d, op));
    }
    body->end = c->count;
    append_result(d);
}

/* One of a pair that must be refused: it reads the slot `from`, and has several blocks. */
static void append_hazard(draft *d, access_pattern pattern, operand from, unsigned to,
                          unsigned stride) {
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        operation op = draw_kernel(d, pattern, to);
        const pool_kernel *kernel = op.kernel;
        op.operands[INPUT] = from;
        if (stride > 1)
            op.pitches[1] = literal(stride);
        if (kernel->uses[INPUT] && kernel->lanes == 1 && element_size(kernel->type) == 4 &&
            op.grid[0] * op.grid[1] != 1 && (stride == 1 || kernel->idiom == STRIDED) &&
            try_append(d, op))
            return;
    }
    cr_assert_fail("seed %u: no kernel suits a pair that must be refused", d->chain->seed);
}

static void generate_refused(draft *d) {
    static const struct hazard {
        access_pattern first, second;
        unsigned to, shift, stride; /* of the second; the first is from slot 0 to slot 1 */
    } hazards[] = {
        {NEIGHBOURS, OWN_ITEM, 0, 0, 1},    {REVERSED, OWN_ITEM, 0, 0, 1},
        {OWN_ITEM, NEIGHBOURS, 2, 0, 1},    {OWN_ITEM, REVERSED, 2, 0, 1},
        {OWN_ITEM, GATHER, 2, 0, 1},        {OWN_ITEM, BROADCAST, 2, 0, 1},
        {OWN_ITEM, OWN_ITEM, 2, 1, 1},      {OWN_ITEM, OWN_ITEM, 2, 512, 1},
        {OWN_ITEM, OWN_ITEM, 2, 0, 2},      {ATOMIC, OWN_ITEM, 2, 0, 1},
        {EARLY_EXIT, SHARED_TILE, 2, 0, 1},
    };
    const struct hazard *hazard = &hazards[below(d, CW_COUNT_OF(hazards))];
    if (one_in(d, 2))
        append_kernel(d, OWN_ITEM, 0);
    d->chain->refused = d->chain->count;
    append_hazard(d, hazard->first, (operand){.slot = 0}, 1, 1);
    append_hazard(d, hazard->second, (operand){.slot = 1, .offset = 4 * hazard->shift}, hazard->to,
                  hazard->stride);
    if (one_in(d, 2))
        append_kernel(d, OWN_ITEM, ANY_SLOT);
}

static void choose_sizes(draft *d) {
    static const element_type types[] = {F32, F32, F32, F32, F32, F32, F64, U32, U32, U8};
    chain *c = d->chain;
    const chain_kind kind = c->kind;
    const bool is_one_block =
        kind == ONE_BLOCK || kind == ONE_BLOCK_LOOP || (kind == REPEATED && one_in(d, 2));
    const bool is_elementwise = kind <= CONSTANTS;
    c->type = types[below(d, CW_COUNT_OF(types))];
    if ((c->type == U8 && !is_elementwise) ||
        (c->type == F64 && (kind == MIXED_SIZES || kind == REFUSED || kind == BLOCK_LOCAL)))
        c->type = F32;
    if (is_one_block || kind == BLOCK_LOCAL || (kind != BRANCHES && one_in(d, 3)))
        d->block = random_block(d);

    const unsigned most = c->type == F64 ? MAX_COUNT / 2 : MAX_COUNT;
    d->count = 1 + below(d, is_one_block ? d->block : kind == BRANCHES ? 400 : most);
    if (kind == REFUSED)
        d->count = MAX_COUNT - below(d, MAX_COUNT / 2);
    c->width = 1 + below(d, d->count < 70 ? d->count : 70);
    if (one_in(d, 2))
        d->count -= d->count % c->width;
    else if (d->count > 256 && one_in(d, 3))
        d->count -= d->count % 256;

    d->layout = is_elementwise && one_in(d, 4) ? (data_layout)(1 + below(d, 2)) : DENSE;
    d->pitch = one_in(d, 3) ? input(STRIDE) : literal(2 + below(d, 2));
    if (d->layout == PADDED_ROWS)
        d->pitch = literal(c->width + 1 + below(d, c->width));
    d->prefers_vectors = is_elementwise && d->layout == DENSE && one_in(d, 8);
}

static void choose_inputs(draft *d) {
    chain *c = d->chain;
    launch_values *first = &c->launches[0];
    const bool has_pointers = one_in(d, 2);
    const bool has_graph_buffers = c->kind != REBOUND && !one_in(d, 4);
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        if (has_graph_buffers && slot >= FIRST_GRAPH_SLOT && !one_in(d, 4))
            c->slots[slot] = GRAPH_BUFFER;
        else if (c->kind == REBOUND || (has_pointers && !one_in(d, 3)))
            c->slots[slot] = POINTER_INPUT;
        first->addresses[slot] = (slot == LOOP_SLOT ? REGIONS - 1 : slot) * REGION_BYTES;
    }
    c->is_sliced = one_in(d, 2);
    d->has_count_inputs = one_in(d, c->kind == REBOUND ? 2 : 3);
    d->has_switches = c->kind != REFUSED && c->kind != CARRIED && one_in(d, 5);
    for (size_t i = 0; i < CW_COUNT_OF(d->scalars); i++)
        d->scalars[i] =
            i < 2 && one_in(d, 2) ? input((input_id)(SCALAR_A + i)) : literal(random_scalar(d));

    first->inputs[COUNT_A] = first->inputs[COUNT_B] = d->count;
    first->inputs[SWITCH_A] = first->inputs[SWITCH_B] = 1;
    first->inputs[MODE] = below(d, 4);
    first->inputs[STRIDE] = 1 + below(d, 3);
    first->inputs[LIMIT] = 1 + below(d, 5);
    first->inputs[SALT] = below(d, 9);
    for (int id = GAIN; id < INPUTS; id++)
        first->inputs[id] = random_scalar(d);
}

void generate_chain(const kernel_pool *pool, unsigned seed, chain *out) {
    draft *d = calloc(1, sizeof *d);
    cr_assert_not_null(d);
    d->state = 0xbf58476d1ce4e5b9U * (seed + 1);
    d->state ^= d->state >> 29;
    d->pool = pool;
    d->chain = out;
    *out = (chain){.seed = seed, .kind = kind_of_seed(seed)};
    choose_sizes(d);
    choose_inputs(d);
    switch (out->kind) {
    case CARRIED:
        generate_carried(d);
        break;
    case CONSTANTS:
        generate_constants(d);
        break;
    case BRANCHES:
        generate_branches(d);
        break;
    case ONE_BLOCK:
    case BLOCK_LOCAL:
        for (unsigned left = 2 + below(d, 4); left; left--)
            append_communicating(d, out->kind == ONE_BLOCK);
        append_result(d);
        break;
    case REPEATED:
        generate_repeated(d);
        break;
    case ONE_BLOCK_LOOP:
    case GRID_LOOP:
        generate_loop(d);
        break;
    case REFUSED:
        generate_refused(d);
        break;
    default:
        append_elementwise(d, 1 + below(d, 6));
        append_result(d);
    }
    choose_launches(d);
    measure_operands(out);
    free(d);
}
