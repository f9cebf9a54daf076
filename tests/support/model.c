#include "model.h"

#include <string.h>

/* Memory inputs are bound to at least this many words. */
enum { INPUT_WORDS = 8 };

/* Inputs 0 and 1 are always memory that kernels can use. Input 2 may be any. None is ever G1, K1 or
 * an allocation, so a copy between an input and those cannot come to overlap. */
enum { LAST_INPUT = FIRST_INPUT + MEMORY_INPUTS - 1 };

unsigned model_random(model *m, unsigned bound) {
    m->random = m->random * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(m->random >> 33) % bound;
}

void model_choose_memory_input(model *m, unsigned index) {
    static const pool choices[] = {GRAPH_A, GRAPH_B, BUFFER, PINNED, G0, K0, PAGEABLE};
    span *input = &m->memory_inputs[index];
    input->pool = choices[model_random(m, FIRST_INPUT + index == LAST_INPUT ? 7 : 5)];
    input->offset = 2 * model_random(m, 3);
    input->count = INPUT_WORDS + 2 * model_random(m, 3);
}

#define BIT(pool) (1U << (pool))

static const unsigned inputs = BIT(LAST_INPUT + 1) - BIT(FIRST_INPUT);
static const unsigned allocations = BIT(POOLS) - BIT(FIRST_ALLOCATION);

static span choose_span(model *m, unsigned pools, unsigned count) {
    span s = {.count = count};
    do
        s.pool = model_random(m, LAST_INPUT + 1);
    while (!(pools & BIT(s.pool)));
    s.offset = model_random(m, (s.pool >= FIRST_INPUT ? INPUT_WORDS : WORDS) - count + 1);
    return s;
}

static void choose_copy(model *m, model_node *node, unsigned live, unsigned count) {
    if (model_random(m, 5) == 0) {
        node->to = choose_span(m, live, 1);
        return;
    }
    const unsigned apart = live & (BIT(G1) | BIT(K1) | allocations);
    node->to = choose_span(m, live, count);
    const unsigned to = BIT(node->to.pool);
    node->from = choose_span(m,
                             (to & inputs  ? apart
                              : to & apart ? live
                                           : live & ~inputs) &
                                 ~to,
                             count);
}

static void choose_fill(model *m, model_node *node, unsigned live, unsigned count) {
    node->width = node->input < 0 ? 1U << model_random(m, 4) : 4;
    node->to = choose_span(m, live, count + count % 2);
    node->to.offset -= node->to.offset % 2;
    if (node->to.pool >= FIRST_INPUT && model_random(m, 2))
        node->to = (span){.pool = node->to.pool}; /* all of it, whatever its size */
}

static void choose_node(model *m, unsigned live) {
    static const cw_node_kind kinds[] = {
        CW_NODE_KERNEL,   CW_NODE_KERNEL, CW_NODE_KERNEL, CW_NODE_KERNEL, CW_NODE_CONSTANT,
        CW_NODE_CONSTANT, CW_NODE_COPY,   CW_NODE_COPY,   CW_NODE_FILL,   CW_NODE_HOST};
    model_node *node = &m->nodes[m->count];
    /* Graphs tend to begin with constants. */
    node->kind = m->count < 4 && model_random(m, 2) ? CW_NODE_CONSTANT : kinds[model_random(m, 10)];
    node->scalar = model_random(m, UINT32_MAX);
    node->input = (int)model_random(m, SCALAR_INPUTS + 1) - 1;
    node->by_address = model_random(m, 2);
    node->after = m->count && model_random(m, 12) == 0 ? 1 + model_random(m, m->count) : 0;
    m->count++;

    const unsigned count = 1 + model_random(m, INPUT_WORDS - 1);
    const unsigned for_kernels = live & ~(BIT(K0) | BIT(K1) | BIT(PAGEABLE) | BIT(LAST_INPUT));
    if (node->kind == CW_NODE_KERNEL) {
        node->unit = model_random(m, 2);
        node->keeps = model_random(m, 2);
        node->globals = model_random(m, 4) == 0;
        node->to = choose_span(m, for_kernels, count);
        node->from = choose_span(m, for_kernels, model_random(m, INPUT_WORDS));
    } else if (node->kind == CW_NODE_CONSTANT) {
        node->to = choose_span(m, model_random(m, 6) ? BIT(K0) | BIT(K1) : BIT(G0), 1);
        node->both = node->to.pool != K1 && model_random(m, 2);
    } else if (node->kind == CW_NODE_COPY) {
        choose_copy(m, node, live, count);
    } else if (node->kind == CW_NODE_FILL) {
        choose_fill(m, node, live, count);
    } else {
        node->barrier = model_random(m, 4) == 0;
        node->to = choose_span(m, BIT(PINNED) | BIT(PAGEABLE), count);
    }
}

void model_generate(model *m, uint64_t seed) {
    *m = (model){.random = seed * 0x9e3779b97f4a7c15U};
    for (unsigned i = 0; i < MEMORY_INPUTS; i++)
        model_choose_memory_input(m, i);
    unsigned live = (BIT(FIRST_ALLOCATION) - 1) | inputs;
    unsigned unused = model_random(m, 2) ? allocations : 0;
    for (const unsigned wanted = 2 + model_random(m, MOST_NODES - 3); m->count < wanted;) {
        const span whole = {FIRST_ALLOCATION + model_random(m, ALLOCATIONS), 0, WORDS};
        if (model_random(m, 8) || !((live | unused) & BIT(whole.pool))) {
            choose_node(m, live);
        } else if (live & BIT(whole.pool)) {
            m->nodes[m->count++] = (model_node){.kind = CW_NODE_FREE, .to = whole, .input = -1};
            live &= ~BIT(whole.pool);
        } else {
            m->nodes[m->count++] = (model_node){.kind = CW_NODE_ALLOC, .to = whole, .input = -1};
            m->nodes[m->count++] = (model_node){
                .kind = CW_NODE_FILL, .to = whole, .width = 4, .scalar = 9, .input = -1};
            live |= BIT(whole.pool);
            unused &= ~BIT(whole.pool);
        }
    }
}

/* ---- The interpreter ---- */

typedef struct turn {
    const model *model;
    model_state *state;
    unsigned index;
} turn;

static span bind(const model *m, span s) {
    if (s.pool < FIRST_INPUT)
        return s;
    const span input = m->memory_inputs[s.pool - FIRST_INPUT];
    return (span){input.pool, input.offset + s.offset, s.count};
}

static uint32_t *reads(turn t, span s) {
    s = bind(t.model, s);
    for (unsigned i = 0; i < s.count; i++)
        t.state->saw[t.index] =
            t.state->saw[t.index] * 1000003 + t.state->writers[s.pool][s.offset + i];
    return &t.state->words[s.pool][s.offset];
}

static uint32_t *writes(turn t, span s) {
    uint32_t *words = reads(t, s);
    s = bind(t.model, s);
    for (unsigned i = 0; i < s.count; i++)
        t.state->writers[s.pool][s.offset + i] = t.index + 1;
    return words;
}

static void run_kernel(turn t, const model_node *node, uint32_t hash) {
    const uint32_t *k = reads(t, (span){K0 + node->unit, 0, WORDS});
    for (unsigned i = 0; i < WORDS; i++)
        hash = hash * 31 + k[i];
    const uint32_t *in = reads(t, node->from);
    for (unsigned i = 0; i < node->from.count; i++)
        hash = hash * 31 + in[i];
    if (node->globals) {
        uint32_t *g = writes(t, (span){G0 + node->unit, 0, WORDS});
        for (unsigned i = 0; i < WORDS; i++)
            g[i] = hash = hash * 31 + g[i];
    }
    uint32_t *out = writes(t, node->to);
    for (unsigned i = 0; i < node->to.count; i++)
        out[i] = hash = hash * 31 + (node->keeps ? out[i] : i);
}

static void run_fill(turn t, const model_node *node, uint32_t scalar) {
    span to = node->to;
    if (!to.count)
        to.count = t.model->memory_inputs[to.pool - FIRST_INPUT].count;
    const uint32_t pattern[2] = {scalar, ~scalar};
    unsigned char *bytes = (unsigned char *)writes(t, to);
    for (size_t at = 0; at < sizeof(uint32_t) * to.count; at += node->width)
        memcpy(bytes + at, pattern, node->width);
}

void model_stir(uint32_t *words, unsigned count, uint32_t salt) {
    for (unsigned i = 0; i < count; i++)
        words[i] = words[i] * 17 + salt + i;
}

/* The nodes that this one has to follow, whatever memory says. */
static uint64_t required_by(const model *m, unsigned index) {
    uint64_t nodes = m->nodes[index].after ? UINT64_C(1) << (m->nodes[index].after - 1) : 0;
    for (unsigned i = 0; i < index; i++)
        if (m->nodes[i].barrier || m->nodes[index].barrier)
            nodes |= UINT64_C(1) << i;
    return nodes;
}

void model_run_node(const model *m, unsigned index, model_state *state) {
    const turn t = {m, state, index};
    const model_node *node = &m->nodes[index];
    const uint32_t scalar = node->input < 0 ? node->scalar : m->scalar_inputs[node->input];
    state->saw[index] = (required_by(m, index) & ~state->ran) != 0;
    state->ran |= UINT64_C(1) << index;

    if (node->kind == CW_NODE_KERNEL) {
        run_kernel(t, node, scalar);
    } else if (node->kind == CW_NODE_FILL) {
        run_fill(t, node, scalar);
    } else if (node->kind == CW_NODE_HOST) {
        model_stir(writes(t, node->to), node->to.count, node->scalar);
    } else if (node->kind == CW_NODE_ALLOC || node->kind == CW_NODE_FREE) {
        memset(writes(t, node->to), 0xdd, sizeof *state->words);
    } else if (node->from.count) {
        const uint32_t *from = reads(t, node->from);
        memcpy(writes(t, node->to), from, sizeof *from * node->to.count);
    } else {
        *writes(t, node->to) = scalar;
        if (node->both)
            *writes(t, (span){node->to.pool + 1, node->to.offset, 1}) = scalar;
    }
}
