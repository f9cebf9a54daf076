/* Draws numbers, memory and inputs. */
#include "model_draft.h"
#include "random.h"

unsigned model_random(model *m, unsigned bound) {
    return random_from(&m->random, bound);
}

unsigned model_choose_bit(model *m, uint64_t set) {
    for (unsigned skip = model_random(m, (unsigned)__builtin_popcountll(set)); skip; skip--)
        set &= set - 1;
    return (unsigned)__builtin_ctzll(set);
}

static uint64_t lasting_pools(model *m, const model_part *part) {
    if (m->branchy && part->confined && model_random(m, 16))
        return part->buffers;
    return ((BIT(FIRST_LOCAL) - 1) | part->buffers) & ~(part->confined ? BIT(PAGEABLE) : 0);
}

operand model_choose_value(model *m, const model_part *part, role of) {
    switch (of) {
    case SALT:
        return number(model_random(m, 2) ? model_random(m, 3) : model_random(m, UINT32_MAX));
    case SMALL:
        return number(model_random(m, 4));
    case ROW_WIDTH:
        return number(model_random(m, 8) ? 4 + 4 * model_random(m, 2) : 0);
    case ROW_PITCH:
        return number(8 + 4 * model_random(m, 3));
    case FRAME:
        return (operand){.form = MEMORY,
                         .index = model_choose_bit(m, BIT(BUFFER) | BIT(PINNED) | part->buffers),
                         .count = WORDS};
    case SPAN:
    case LINEAR_TEXTURE:
    case PITCHED_TEXTURE:
        return (operand){0};
    default: {
        const uint64_t pools = lasting_pools(m, part);
        operand memory = {.form = MEMORY, .index = model_choose_bit(m, pools)};
        memory.offset = 2 * model_random(m, 3);
        memory.count = INPUT_WORDS + 2 * model_random(m, 3);
        return memory;
    }
    }
}

operand draft_input(const draft *d, role of) {
    if (of >= SALT && of <= ROW_PITCH && draft_derives(d, 4))
        return draft_derived_scalar(d, of);
    const unsigned count = one_in(d, 6) ? d->part->input_count : d->part->own_inputs;
    operand input = {.form = INPUT, .count = WHOLE};
    do
        input.index = model_random(d->model, count);
    while (d->part->inputs[input.index].role != of);
    return input;
}

operand draft_scalar(const draft *d, role of) {
    return one_in(d, 3) ? model_choose_value(d->model, d->part, of) : draft_input(d, of);
}

operand draft_in_pools(const draft *d, uint64_t pools, unsigned count) {
    operand memory = {.form = MEMORY, .index = model_choose_bit(d->model, pools), .count = count};
    memory.offset = model_random(d->model, WORDS - count + 1);
    return memory;
}

operand draft_memory(const draft *d, unsigned count, bool for_kernel) {
    if (draft_derives(d, 5))
        return words_of(draft_derived_memory(d, count, for_kernel), 0, count);
    if (model_random(d->model, 5) < 3) {
        const uint64_t pools = lasting_pools(d->model, d->part) | d->allocations;
        return draft_in_pools(d, pools & ~(for_kernel ? NOT_FOR_KERNELS : 0), count);
    }
    operand input;
    do
        input = draft_input(d, ANY_MEMORY);
    while (for_kernel && input.index == SPARE_INPUT);
    input.offset = model_random(d->model, INPUT_WORDS - count + 1);
    input.count = count;
    return input;
}

operand draft_block(const draft *d) {
    operand block = d->allocations && one_in(d, 3) ? draft_in_pools(d, d->allocations, INPUT_WORDS)
                                                   : draft_memory(d, INPUT_WORDS, !one_in(d, 3));
    block.offset -= block.offset % 2;
    if (one_in(d, 3))
        return (operand){.form = block.form, .index = block.index, .count = WHOLE};
    if (block.form == INPUT && one_in(d, 3))
        block.offset = 2;
    return block;
}
