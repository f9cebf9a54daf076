/* Draws graphs, and the nodes that put one inside another. */
#include "model_draft.h"

#include <stdio.h>
#include <string.h>

enum { DEEPEST = 4 };

static const operand first_input = {.form = INPUT, .count = WHOLE};

static const model_part *write_part(model *m, unsigned room, unsigned depth, bool confined,
                                    bool decides);

/* The input that a node brings for one of a body's, or MOST_INPUTS if there is no room. */
static unsigned bring(model_part *part, const model_node *node, const model_call *call,
                      const model_input *inner) {
    model_input outer = *inner;
    if (snprintf(outer.name, sizeof outer.name, "%s.%s", node->name, inner->name) >=
        (int)sizeof outer.name)
        return MOST_INPUTS;
    for (unsigned i = 0; i < part->input_count; i++)
        if (strcmp(part->inputs[i].name, outer.name) == 0)
            return i;
    if (part->input_count == MOST_INPUTS)
        return MOST_INPUTS;
    if (outer.initial.form == MEMORY && outer.initial.index >= FIRST_LOCAL)
        outer.initial.index += call->locals_before;
    if (outer.role == WITNESS)
        part->buffers |= BIT(outer.initial.index);
    part->inputs[part->input_count] = outer;
    return part->input_count++;
}

/* What an earlier body of the node got for the input of this name, if one has it. */
static bool follow_sibling(const model_node *node, model_call *call, unsigned input) {
    for (unsigned b = 0; node->bodies[b] != call; b++) {
        const model_call *sibling = node->bodies[b];
        for (unsigned i = 0; sibling && i < sibling->part->input_count; i++) {
            if (strcmp(sibling->part->inputs[i].name, call->part->inputs[input].name) == 0) {
                call->values[input] = sibling->values[i];
                call->bound[input] = sibling->bound[i];
                return true;
            }
        }
    }
    return false;
}

/* Whether every body that has an input of this name starts it alike. If not, it has to be bound. */
static bool can_be_shared(const model_node *node, const model_part *owner,
                          const model_input *input) {
    const bool is_local = input->initial.form == MEMORY && input->initial.index >= FIRST_LOCAL;
    for (unsigned b = 0; b < node->body_count; b++) {
        const model_part *other = node->bodies[b] ? node->bodies[b]->part : owner;
        for (unsigned i = 0; other != owner && i < other->input_count; i++)
            if (strcmp(other->inputs[i].name, input->name) == 0 &&
                (is_local ||
                 memcmp(&other->inputs[i].initial, &input->initial, sizeof(operand)) != 0))
                return false;
    }
    return true;
}

/* Draws bindings from `before`, which is the part as it was without this node. `block` goes to the
 * first input, unless it is ABSENT. */
static bool bind_inputs(const draft *d, const draft *before, const model_node *node,
                        model_call *call, operand block) {
    call->locals_before = d->part->local_count;
    d->part->local_count += call->part->local_count;
    if (FIRST_LOCAL + d->part->local_count > POOLS)
        return false;
    for (unsigned i = 0; i < call->part->input_count; i++) {
        const model_input *input = &call->part->inputs[i];
        if (follow_sibling(node, call, i))
            continue;
        const bool must_bind = !can_be_shared(node, call->part, input);
        if (must_bind && input->role == WITNESS)
            return false;
        call->bound[i] = true;
        if (i == 0 && block.form != ABSENT) {
            call->values[i] = block;
        } else if (input->role >= SPAN || (input->role == FRAME && (must_bind || one_in(d, 2)))) {
            call->values[i] = draft_for_role(before, input->role);
        } else if (must_bind ||
                   (input->role != WITNESS && !(d->model->branchy && input->role == ANY_MEMORY) &&
                    (i < call->part->own_inputs) != one_in(d, node->body_count > 1 ? 2 : 4))) {
            call->values[i] =
                input->role == ANY_MEMORY ? draft_block(before) : draft_scalar(before, input->role);
        } else {
            call->bound[i] = false;
            call->values[i] = first_input;
            call->values[i].index = bring(d->part, node, call, input);
            if (call->values[i].index == MOST_INPUTS)
                return false;
        }
    }
    return true;
}

/* NOLINTBEGIN(misc-no-recursion): to DEEPEST */

static const model_part *choose_body(const draft *d, unsigned room, bool confined, bool decides) {
    model *m = d->model;
    const model_part *old = &m->parts[model_random(m, m->part_count)];
    if (old->finished && old->size <= room && old->confined >= confined && !decides && one_in(d, 2))
        return old;
    if (m->part_count == MOST_PARTS)
        return NULL;
    room = one_in(d, 12) ? 0 : room / 3 + model_random(m, room - room / 3 + 1);
    return write_part(m, room, d->depth + 1, confined, decides);
}

static void choose_control(const draft *d, model_node *node, operand block) {
    operand *fields = node->fields;
    if (block.form != ABSENT)
        fields[CONDITION] = words_of(block, 1, 1);
    else if (node->kind != CW_NODE_WHILE || one_in(d, 2))
        fields[CONDITION] = one_in(d, 4) ? draft_memory(d, 1, false) : draft_scalar(d, SMALL);
    if (node->kind != CW_NODE_WHILE)
        return;
    if (block.form == ABSENT || one_in(d, 2))
        fields[LIMIT] = draft_scalar(d, SMALL);
    if (!one_in(d, 3))
        fields[PASSES] =
            block.form != ABSENT && one_in(d, 2) ? words_of(block, 2, 1) : draft_memory(d, 1, true);
}

static void add_container(const draft *d) {
    static const cw_node_kind kinds[] = {CW_NODE_SUBGRAPH, CW_NODE_SUBGRAPH, CW_NODE_IF,
                                         CW_NODE_SWITCH,   CW_NODE_WHILE,    CW_NODE_WHILE};
    model *m = d->model;
    const cw_node_kind kind = !m->branchy || one_in(d, 12)
                                  ? kinds[model_random(m, sizeof kinds / sizeof *kinds)]
                              : one_in(d, 3) ? CW_NODE_SWITCH
                                             : CW_NODE_IF;
    const unsigned count = 1 + model_random(m, kind == CW_NODE_SWITCH ? MOST_BODIES
                                               : kind == CW_NODE_IF   ? 2
                                                                      : 1);
    if (m->call_count + count > MOST_CALLS)
        return;
    model_call *calls = &m->calls[m->call_count];
    m->call_count += count;

    operand block = {0}; /* where a kernel leaves the condition */
    if (is_conditional(kind) && !one_in(d, 3)) {
        block = draft_memory(d, INPUT_WORDS, true);
        block.offset -= block.offset % 2;
        draft_add_decision(d, block);
    }
    unsigned left = d->room - d->part->size;
    if (m->branchy && left > 8 * count)
        left = 8 * count;
    const unsigned room = left ? (d->depth ? left - 1 : left / 2) / count : 0;
    for (unsigned b = 0; b < count; b++) {
        if (kind == CW_NODE_SWITCH && count > 1 && one_in(d, 5))
            continue;
        calls[b].part = choose_body(d, room, d->part->confined || is_conditional(kind),
                                    kind == CW_NODE_WHILE && block.form != ABSENT);
        if (!calls[b].part)
            return;
    }

    model_part saved = *d->part;
    const draft before = {
        .model = m, .part = &saved, .depth = d->depth, .allocations = d->allocations};
    for (int try = 0; try < 2 * TRIES; try++) {
        model_node node = draft_start_node(d, kind);
        if (is_conditional(kind))
            choose_control(d, &node, block);
        node.body_count = count;
        for (unsigned b = 0; b < count; b++)
            node.bodies[b] = calls[b].part ? &calls[b] : NULL;
        bool fits = true;
        for (unsigned b = 0; fits && b < count; b++)
            fits = !calls[b].part || bind_inputs(d, &before, &node, &calls[b], block);
        if (fits && draft_accept(d, &node))
            return;
        d->part->input_count = saved.input_count;
        d->part->local_count = saved.local_count;
        d->part->buffers = saved.buffers;
    }
}

static void add_own_inputs(model *m, model_part *part, unsigned buffer_count) {
    static const model_input own[] = {
        {.name = "m0"},
        {.name = "m1"},
        {.name = "m2"},
        {.name = "salt", .role = SALT},
        {.name = "a", .role = SMALL},
        {.name = "b", .role = SMALL},
        {.name = "width", .role = ROW_WIDTH},
        {.name = "pitch", .role = ROW_PITCH},
        {.name = "frame", .role = FRAME},
        {.name = "span", .role = SPAN},
        {.name = "linear", .role = LINEAR_TEXTURE},
        {.name = "pitched", .role = PITCHED_TEXTURE},
    };
    const role last = !m->derives ? ROW_PITCH : part->id ? PITCHED_TEXTURE : FRAME;
    part->local_count = buffer_count;
    part->buffers = (BIT(buffer_count) - 1) << FIRST_LOCAL;
    for (unsigned i = 0; i < sizeof own / sizeof *own && own[i].role <= last; i++) {
        model_input *input = &part->inputs[part->input_count++];
        *input = own[i];
        do
            input->initial = model_choose_value(m, part, input->role);
        while (i < SPARE_INPUT && BIT(input->initial.index) & NOT_FOR_KERNELS);
    }
    for (unsigned i = 0; i < buffer_count; i++) {
        model_input *input = &part->inputs[part->input_count++];
        (void)snprintf(input->name, sizeof input->name, "buffer%td_%u", part - m->parts, i);
        input->role = WITNESS;
        input->initial = (operand){.form = MEMORY, .index = FIRST_LOCAL + i, .count = WORDS};
    }
    part->own_inputs = part->input_count;
}

/* One that `decides` ends by leaving a condition in its first input. */
static const model_part *write_part(model *m, unsigned room, unsigned depth, bool confined,
                                    bool decides) {
    model_part *part = &m->parts[m->part_count++];
    draft d = {.model = m, .part = part, .room = room - (decides && room), .depth = depth};
    part->id = m->part_count - 1;
    part->derived = m->derived;
    part->confined = confined;
    add_own_inputs(m, part, depth ? 1 : 2);

    const bool flat = depth == DEEPEST || one_in(&d, 8);
    const bool allocates = !confined && one_in(&d, 2);
    if (d.room > 2 && draft_derives(&d, 2))
        draft_add_array(&d);
    while (part->size < d.room) {
        if (allocates && one_in(&d, 7))
            draft_add_alloc_or_free(&d);
        else if (!flat && d.room - part->size > 2 &&
                 (m->branchy && !depth ? m->call_count < MOST_CALLS / 2 && !one_in(&d, 4)
                                       : one_in(&d, depth ? 3 : 5)))
            add_container(&d);
        else
            draft_add_plain(&d);
    }
    d.room = room;
    if (decides)
        draft_add_decision(&d, first_input);
    part->finished = true;
    return part;
}

/* NOLINTEND(misc-no-recursion) */

void model_generate(model *m, uint64_t seed) {
    memset(m, 0, sizeof *m);
    m->random = seed * 0x9e3779b97f4a7c15U;
    m->derives = seed >= FIRST_DERIVED_SEED;
    m->branchy = seed >= FIRST_BRANCHY_SEED && !m->derives;
    m->annotated = m->branchy ? seed % 4 != 1 : seed % 3 == 1;
    const unsigned first = model_random(m, MOST_NODES - 1);
    const unsigned second = model_random(m, MOST_NODES - 1);
    write_part(m, 2 + (first > second ? first : second), 0, false, false);
}
