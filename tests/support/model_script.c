/* Makes a series of launches, and works out what each leaves in memory. */
#include "model.h"

#include <string.h>

enum { TRIES = 20 };

static unsigned choose_input(model *m, bool memory) {
    const model_part *top = m->parts;
    for (;;) {
        const unsigned i = model_random(m, model_random(m, 3) ? top->input_count : top->own_inputs);
        if (top->inputs[i].role != WITNESS && (top->inputs[i].role == ANY_MEMORY) == memory)
            return i;
    }
}

static bool same_work(const model_program *a, const model_program *b) {
    for (unsigned i = 0; i < a->count; i++)
        if (memcmp(a->steps[i].fields, b->steps[i].fields, sizeof a->steps[i].fields) != 0)
            return false;
    return true;
}

/* Sets one input, or swaps two, so that some node notices and the header still allows it. */
static void change_something(model *m, operand *values, model_program *program,
                             model_tally *tally) {
    const model_part *top = m->parts;
    const enum { REBIND, SWAP, ALIAS } what = model_random(m, 7);
    for (int try = 0; try < TRIES; try++) {
        const unsigned i = choose_input(m, what <= ALIAS);
        const unsigned other = choose_input(m, true);
        const operand old = values[i];
        const operand others = values[other];
        values[i] = what == SWAP || what == ALIAS ? others
                                                  : model_choose_value(m, top, top->inputs[i].role);
        if (what == SWAP)
            values[other] = old;

        model_program changed;
        if (model_expand(top, values, &changed) && !same_work(program, &changed)) {
            tally->reached[INPUTS_SWAPPED] += what == SWAP;
            tally->reached[BROUGHT_INPUT_SET] += i >= top->own_inputs;
            *program = changed;
            return;
        }
        values[other] = others;
        values[i] = old;
    }
}

static operand choose_poke(model *m) {
    operand poke = {.form = MEMORY, .index = G0 + model_random(m, PAGEABLE - G0), .count = 1};
    poke.offset = model_random(m, WORDS);
    poke.number = model_random(m, 3);
    return poke;
}

void model_write_script(model *m, model_script *out, model_tally *tally) {
    const model_part *top = m->parts;
    operand values[MOST_INPUTS] = {0};
    for (unsigned i = 0; i < top->input_count; i++)
        values[i] = top->inputs[i].initial;
    model_program program;
    model_expand(top, values, &program);
    model_program launched = program;
    model_state state = {0};
    model_tally_shape(tally, m, &program);

    out->count = 0;
    for (int try = 0; try < TRIES && out->count < MOST_LAUNCHES; try++) {
        model_launch *launch = &out->launches[out->count];
        model_tally counted = *tally;
        model_state next = state;
        for (unsigned changes = model_random(m, 4); changes; changes--)
            change_something(m, values, &program, &counted);
        launch->poke = model_random(m, 8) ? (operand){0} : choose_poke(m);
        if (launch->poke.form != ABSENT)
            next.words[launch->poke.index][launch->poke.offset] = launch->poke.number;
        model_run(&program, (model_manner){.tally = &counted}, &next);
        if (next.endless)
            continue;

        if (out->count++)
            model_tally_change(&counted, &launched, &program);
        *tally = counted;
        state = next;
        launched = program;
        launch->stream = model_random(m, 2);
        memcpy(launch->values, values, sizeof values);
        memcpy(launch->result, state.words, sizeof launch->result);
    }
}
