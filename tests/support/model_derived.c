/* Draws derived values, arrays, structs and textures. One that does not fit its memory, or is over
 * the wrong kind, is refused with the node that takes it. */
#include "model_draft.h"

enum { WORD = sizeof(uint32_t), SPARE_DERIVED = 64 };

bool draft_derives(const draft *d, unsigned chances) {
    return d->model->derives && d->model->derived_count < MOST_DERIVED - SPARE_DERIVED &&
           one_in(d, chances);
}

static operand whole(form of, unsigned index) {
    return (operand){.form = of, .index = index, .count = WHOLE};
}

static operand add(const draft *d, model_derived derived) {
    model *m = d->model;
    cr_assert_lt(m->derived_count, MOST_DERIVED);
    derived.part = d->part->id;
    m->derived[m->derived_count] = derived;
    return whole(DERIVED, m->derived_count++);
}

/* One of the part's earlier values, so that nodes share it, or else ABSENT. */
static operand find_earlier(const draft *d, role of, bool is_array) {
    operand found = {0};
    for (unsigned i = 0, count = 0; i < d->model->derived_count; i++) {
        const model_derived *derived = &d->model->derived[i];
        if (derived->part == d->part->id && derived->role == of &&
            (derived->recipe == ARRAY) == is_array && one_in(d, ++count))
            found = whole(DERIVED, i);
    }
    return found;
}

/* NOLINTBEGIN(misc-no-recursion): each level is less likely than not */

static operand add_arithmetic(const draft *d, model_derived derived) {
    derived.recipe = ARITHMETIC;
    derived.args[0] = draft_input(d, one_in(d, 4) ? SALT : SMALL);
    derived.args[1] = one_in(d, 2) ? number(1) : draft_scalar(d, one_in(d, 2) ? ROW_WIDTH : SMALL);
    return add(d, derived);
}

operand draft_arithmetic(const draft *d, unsigned least, unsigned step, unsigned choices) {
    return add_arithmetic(
        d, (model_derived){.role = NO_ROLE, .least = least, .step = step, .choices = choices});
}

operand draft_derived_scalar(const draft *d, role of) {
    static const model_derived ranges[] = {
        [SALT] = {.role = SALT, .least = 11, .step = 1000003, .choices = 1021},
        [SMALL] = {.role = SMALL, .step = 1, .choices = 4},
        [ROW_WIDTH] = {.role = ROW_WIDTH, .step = 4, .choices = 3},
        [ROW_PITCH] = {.role = ROW_PITCH, .least = 8, .step = 4, .choices = 3}};
    const operand earlier = one_in(d, 3) ? find_earlier(d, of, false) : (operand){0};
    return earlier.form != ABSENT ? earlier : add_arithmetic(d, ranges[of]);
}

operand draft_slice(const draft *d, operand size, bool for_kernel) {
    operand memory = one_in(d, 2) ? find_earlier(d, ANY_MEMORY, !one_in(d, 4)) : (operand){0};
    if (memory.form == ABSENT) {
        memory = draft_memory(d, INPUT_WORDS, for_kernel);
        memory = whole(memory.form, memory.index);
    }
    const operand offset = one_in(d, 2)   ? draft_arithmetic(d, 0, 2 * WORD, 3)
                           : one_in(d, 4) ? number(WORD)
                                          : draft_input(d, ROW_WIDTH);
    return add(
        d, (model_derived){.recipe = SLICE, .role = ANY_MEMORY, .args = {memory, offset, size}});
}

operand draft_derived_memory(const draft *d, unsigned count, bool for_kernel) {
    const operand earlier =
        one_in(d, 3) ? find_earlier(d, ANY_MEMORY, !one_in(d, 3)) : (operand){0};
    if (earlier.form != ABSENT)
        return earlier;
    return draft_slice(
        d, one_in(d, 4) ? number(count * WORD) : draft_arithmetic(d, count * WORD, WORD, 3),
        for_kernel);
}

operand draft_span_of(const draft *d, operand memory) {
    const bool may_be_freed = memory.form == MEMORY && BIT(memory.index) & d->allocations;
    return add(d, (model_derived){.recipe = one_in(d, 2) ? SPAN_STRUCT : SPAN_BYTES,
                                  .role = may_be_freed ? NO_ROLE : SPAN,
                                  .args = {memory}});
}

static operand draft_frame(const draft *d) {
    operand frame = one_in(d, 4) ? find_earlier(d, ANY_MEMORY, true) : (operand){0};
    if (frame.form == ABSENT)
        frame = draft_scalar(d, FRAME);
    if (!draft_derives(d, 6))
        return frame;
    const operand size = draft_arithmetic(d, (WORDS - 2) * WORD, WORD, 3);
    return add(d,
               (model_derived){.recipe = SLICE, .role = NO_ROLE, .args = {frame, number(0), size}});
}

static operand draft_texture(const draft *d, role of) {
    model_derived texture = {.recipe = of == LINEAR_TEXTURE ? LINEAR : PITCHED, .role = of};
    texture.args[0] = draft_frame(d);
    if (of == LINEAR_TEXTURE) {
        texture.args[1] = one_in(d, 3) ? (operand){0} : draft_arithmetic(d, INPUT_WORDS - 1, 1, 3);
        return add(d, texture);
    }
    texture.args[1] = one_in(d, 4) ? number(3) : draft_arithmetic(d, 2, 1, 5);
    texture.args[2] = one_in(d, 2) ? number(2) : draft_arithmetic(d, 1, 1, 2);
    texture.args[3] = number(32);
    if (texture.args[2].form == DERIVED && one_in(d, 4))
        texture.args[3] = draft_arithmetic(d, 32, 32, 2);
    return add(d, texture);
}

operand draft_for_role(const draft *d, role of) {
    if (of == FRAME)
        return draft_frame(d);
    if (d->depth && one_in(d, 2))
        return draft_input(d, of);
    const operand earlier =
        draft_derives(d, 1) && !one_in(d, 4) ? (operand){0} : find_earlier(d, of, false);
    if (earlier.form != ABSENT)
        return earlier;
    if (of != SPAN)
        return draft_texture(d, of);
    const unsigned count = 1 + model_random(d->model, INPUT_WORDS - 1);
    return draft_span_of(d, one_in(d, 3) ? draft_derived_memory(d, count, true)
                                         : draft_memory(d, count, true));
}

/* NOLINTEND(misc-no-recursion) */

void draft_add_array(const draft *d) {
    const operand local = whole(MEMORY, FIRST_LOCAL + d->part->local_count);
    if (local.index >= POOLS)
        return;
    d->part->local_count++;
    const operand pairs = draft_arithmetic(d, WORDS / 2 - 3, 1, 4);
    const operand array =
        add(d, (model_derived){.recipe = ARRAY, .role = ANY_MEMORY, .args = {local, pairs}});
    cr_assert(draft_accept(d, &(model_node){.kind = CW_NODE_FILL,
                                            .fields = {[TO] = array, [SCALAR] = number(6)},
                                            .pattern = WORD}));
}
