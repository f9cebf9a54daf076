/* The interpreter. */
#include "model.h"

#include <string.h>

/* A loop that would go on for longer counts as endless. */
enum { WORD = sizeof(uint32_t), MOST_PASSES = 10 };

typedef struct machine {
    const model_program *program;
    model_manner manner;
    model_state *state;
    uint64_t looped; /* the loops that have made a pass */
} machine;

typedef struct turn {
    machine *machine;
    const model_step *step;
    unsigned index;
} turn;

static void note(turn t, feature reached, bool is_so) {
    if (t.machine->manner.tally)
        t.machine->manner.tally->reached[reached] += is_so;
}

static uint32_t *reads(turn t, operand memory) {
    model_state *state = t.machine->state;
    for (unsigned i = memory.offset; i < memory.offset + memory.count; i++)
        state->saw[t.index] = state->saw[t.index] * 1000003 + state->writers[memory.index][i];
    return &state->words[memory.index][memory.offset];
}

static uint32_t *writes(turn t, operand memory) {
    uint32_t *words = reads(t, memory);
    memset(&t.machine->state->writers[memory.index][memory.offset], (int)t.index + 1, memory.count);
    return words;
}

static operand all_of(unsigned index) {
    return (operand){.form = MEMORY, .index = index, .count = WORDS};
}

static void follow_routes(turn t) {
    const route *routes = t.step->node->routes;
    note(t, WRITE_THROUGH_STRUCT, routes[TO] == IN_STRUCT);
    note(t, READ_THROUGH_STRUCT, routes[FROM] == IN_STRUCT);
    note(t, WRITE_THROUGH_TABLE, routes[TO] == IN_TABLE);
    note(t, READ_THROUGH_TABLE, routes[FROM] == IN_TABLE);
    note(t, READ_THROUGH_TEXTURE, routes[FROM] == IN_TEXTURE);
    note(t, t.step->barrier ? TABLE_OR_TEXTURE_IN_BODY : STRUCT_IN_BODY,
         t.step->holder && (routes[TO] || routes[FROM]) && routes[TO] < IN_SPAN &&
             routes[FROM] < IN_SPAN);
    if (routes[TO] == IN_CONSTANT || routes[FROM] == IN_CONSTANT)
        reads(t, all_of(NEST0 + t.step->node->unit));
    const bool has_bounds = t.step->node->fields[THREADS].form == ABSENT;
    for (field side = TO; t.machine->manner.as_planned && !has_bounds && side <= FROM; side++)
        if (routes[side] == IN_STRUCT)
            (side == TO ? writes : reads)(t, all_of(t.step->fields[side].index));
}

static uint32_t or_one(operand size) {
    return size.form == ABSENT ? 1 : size.number;
}

static uint32_t hash_input(turn t, uint32_t hash) {
    const operand from = t.step->fields[FROM];
    const unsigned texels = t.step->node->texels;
    const uint32_t *in = reads(t, from);
    for (unsigned i = 0; i < (texels ? texels : from.count); i++) {
        const unsigned x = from.height && i >= from.width ? from.width - 1U : i;
        const unsigned y = from.height > 1 ? i % 2 : 0;
        hash = hash * 31 + in[y * from.pitch + x];
    }
    return hash;
}

static void run_kernel(turn t) {
    const model_node *node = t.step->node;
    const operand *fields = t.step->fields;
    const uint32_t block = or_one(fields[BLOCK_X]);
    const uint32_t columns = fields[THREADS].form == ABSENT
                                 ? or_one(fields[GRID_X])
                                 : (fields[THREADS].number + block - 1) / block;
    const uint32_t rows = or_one(fields[GRID_Y]);
    const uint32_t blocks = columns * rows;
    note(t, NO_THREADS, !blocks);
    if (!blocks && !t.machine->manner.as_planned)
        return;
    for (cw_node holder = t.step->holder; holder;) {
        const model_step *loop = &t.machine->program->steps[holder - 1];
        note(t, PASSES_READ_IN_BODY, model_overlap(loop->fields[PASSES], fields[FROM]));
        holder = loop->holder;
    }
    follow_routes(t);

    uint32_t hash = fields[SCALAR].number + fields[MEMBER].number + columns + 5 * (rows - 1) +
                    29 * (block - 1) + 601 * (or_one(fields[BLOCK_Y]) - 1) +
                    3001 * fields[SHARED_BYTES].number;
    const uint32_t *k = reads(t, all_of(K0 + node->unit));
    for (unsigned i = 0; i < WORDS; i++)
        hash = hash * 31 + k[i];
    hash = hash_input(t, hash);
    if (node->globals) {
        uint32_t *g = writes(t, all_of(G0 + node->unit));
        for (unsigned i = 0; i < WORDS; i++)
            g[i] = hash = hash * 31 + g[i];
    }
    uint32_t *out = writes(t, fields[TO]);
    for (unsigned i = 0; i < fields[TO].count; i++)
        out[i] = hash = hash * 31 + (node->keeps ? out[i] : i);
    if (node->modulus)
        out[fields[TO].count - 1] = (hash >> 8) % node->modulus;
}

static void run_constant(turn t) {
    const operand *fields = t.step->fields;
    const uint32_t value[] = {fields[SCALAR].number, CONSTANT_FILLER, fields[MEMBER].number};
    operand to = fields[TO];
    if (to.form == ABSENT)
        writes(t, all_of(NEST0 + t.step->node->unit));
    for (int copy = 0; to.form != ABSENT && copy <= t.step->node->both; copy++, to.index++)
        memcpy(writes(t, to), value, to.count * sizeof *value);
}

/* The bytes of one row of a side. Only the words that hold them are touched. */
static unsigned char *row_of(turn t, field side, unsigned row, unsigned width) {
    const unsigned start = row * model_pitch(t.step, side);
    operand words = t.step->fields[side];
    words.offset += start / WORD;
    words.count = (start % WORD + width + WORD - 1) / WORD;
    return (unsigned char *)(side == TO ? writes(t, words) : reads(t, words)) + start % WORD;
}

static void run_copy_or_fill(turn t) {
    const operand *fields = t.step->fields;
    const bool copies = fields[FROM].form != ABSENT;
    const bool pitched = fields[WIDTH].form != ABSENT;
    if (pitched && t.machine->manner.as_planned) {
        reads(t, fields[FROM]);
        writes(t, fields[TO]);
        return;
    }
    const unsigned width = pitched ? fields[WIDTH].number : WORD * fields[TO].count;
    const unsigned height = pitched ? fields[HEIGHT].number : 1;
    const bool gaps = width && height > 1 && model_pitch(t.step, TO) > width;
    note(t, copies ? COPY_WITH_GAPS : FILL_WITH_GAPS, gaps);
    note(t, PAGEABLE_COPY_WITH_GAPS, copies && gaps && fields[TO].index == PAGEABLE);

    const uint64_t pattern = fields[SCALAR].number | (uint64_t)~fields[SCALAR].number << 32;
    const unsigned size = t.step->node->pattern ? t.step->node->pattern : WORD;
    for (unsigned row = 0; width && row < height; row++) {
        const unsigned char *from = copies ? row_of(t, FROM, row, width) : NULL;
        unsigned char *to = row_of(t, TO, row, width);
        for (unsigned at = 0; at < width; at++)
            to[at] = (unsigned char)(copies ? from[at] : pattern >> at % size * 8);
    }
}

void model_stir(uint32_t *words, unsigned count, uint32_t salt) {
    for (unsigned i = 0; i < count; i++)
        words[i] = words[i] * 17 + salt + i;
}

static uint32_t condition_of(turn t) {
    const operand condition = t.step->fields[CONDITION];
    note(t, SCALAR_CONDITION, condition.form == NUMBER);
    if (condition.form == MEMORY)
        return *reads(t, condition);
    return condition.form == NUMBER ? condition.number : 1;
}

static void store_passes(turn t, uint32_t passes) {
    if (t.step->fields[PASSES].form != ABSENT)
        *writes(t, t.step->fields[PASSES]) = passes;
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the bodies are nested */

static void run_members(machine *m, uint64_t members);

static void run_choice(turn t) {
    const model_node *node = t.step->node;
    const uint32_t condition = condition_of(t);
    const uint32_t body = node->kind == CW_NODE_IF ? !condition : condition;
    const bool exists = body < node->body_count;
    if (node->kind == CW_NODE_IF)
        note(t, condition ? IF_TAKEN : exists ? ELSE_TAKEN : IF_SKIPPED, true);
    else if (exists)
        note(t, node->bodies[body] ? LATER_CASE_TAKEN : NULL_CASE_TAKEN, body > 0);
    else
        note(t, NO_CASE_TAKEN, true);
    if (exists)
        run_members(t.machine, t.step->members[body]);
}

static void run_loop(turn t) {
    const operand limit = t.step->fields[LIMIT];
    const uint32_t most = limit.form == ABSENT ? MOST_PASSES : limit.number;
    uint32_t passes = 0;
    for (store_passes(t, 0); condition_of(t) && passes < most; store_passes(t, ++passes))
        run_members(t.machine, t.step->members[0]);
    t.machine->state->endless |= passes == MOST_PASSES;

    note(t, LOOP_OF_NO_PASS, passes == 0);
    note(t, LOOP_OF_SEVERAL_PASSES, passes > 2);
    note(t, passes < most ? LOOP_ENDED_BY_ITS_BODY : LOOP_ENDED_BY_ITS_LIMIT, passes > 0);
    note(t, LOOP_WITH_NO_LIMIT, passes > 0 && limit.form == ABSENT);
    note(t, LOOP_ENTERED_AGAIN, passes > 0 && t.machine->looped & BIT(t.index));
    t.machine->looped |= passes ? BIT(t.index) : 0;
}

static void run_every_body(turn t) {
    condition_of(t);
    store_passes(t, 0);
    for (unsigned b = 0; b < t.step->node->body_count; b++)
        run_members(t.machine, t.step->members[b]);
}

static void run_step(turn t) {
    const model_step *step = t.step;
    const cw_node_kind kind = step->node->kind;
    const operand to = step->fields[TO];
    note(t, RAN_THREE_BODIES_DEEP, step->depth >= 3);
    note(t, SUBGRAPH_IN_BODY, step->holder && step->holder != step->parent);
    note(t, CONSTANT_IN_BODY, step->holder && kind == CW_NODE_CONSTANT);

    if (is_conditional(kind)) {
        (t.machine->manner.as_planned ? run_every_body
         : kind == CW_NODE_WHILE      ? run_loop
                                      : run_choice)(t);
    } else if (kind == CW_NODE_KERNEL) {
        run_kernel(t);
    } else if (kind == CW_NODE_COPY || kind == CW_NODE_FILL || kind == CW_NODE_CAPTURE) {
        run_copy_or_fill(t);
    } else if (kind == CW_NODE_CONSTANT) {
        run_constant(t);
    } else if (kind == CW_NODE_HOST) {
        model_stir(writes(t, to), to.count, step->fields[SCALAR].number);
    } else if (kind == CW_NODE_ALLOC || kind == CW_NODE_FREE) {
        memset(writes(t, to), 0xdd, sizeof *t.machine->state->words);
    } else {
        writes(t, to); /* an event hands memory over, and an empty subgraph has none */
    }
}

static unsigned next_of(const model_manner *manner, uint64_t waiting) {
    if (!manner->sources)
        return (unsigned)__builtin_ctzll(waiting);
    uint64_t ready = 0;
    for (uint64_t rest = waiting; rest; rest &= rest - 1)
        if (!(manner->sources[__builtin_ctzll(rest)] & waiting))
            ready |= rest & -rest;
    return model_choose_bit(manner->dice,
                            ready & ~manner->put_off ? ready & ~manner->put_off : ready);
}

static void run_members(machine *m, uint64_t members) {
    for (uint64_t waiting = members; waiting;) {
        const unsigned index = next_of(&m->manner, waiting);
        const model_step *step = &m->program->steps[index];
        waiting &= ~BIT(index);
        m->state->saw[index] += (step->follows & waiting) != 0;
        if (m->manner.tally)
            model_tally_run(m->manner.tally, m->program, step);
        if (step->enabled || m->manner.as_planned)
            run_step((turn){m, step, index});
    }
}

/* NOLINTEND(misc-no-recursion) */

void model_run(const model_program *program, model_manner manner, model_state *state) {
    run_members(&(machine){.program = program, .manner = manner, .state = state}, program->members);
}
