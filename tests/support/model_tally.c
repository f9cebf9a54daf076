/* Counts the features that can be read off a program. The interpreter counts what it runs. */
#include "model.h"

#include <string.h>

static void tally_bindings(unsigned *reached, const model_part *caller, const model_call *call) {
    for (unsigned i = 0; i < call->part->input_count; i++) {
        const operand value = call->values[i];
        if (!call->bound[i])
            continue;
        reached[BOUND_TO_NUMBER] += value.form == NUMBER;
        reached[BOUND_TO_SLICE] += value.form == MEMORY && value.offset;
        reached[BOUND_TO_INPUT] += value.form == INPUT && value.count == WHOLE;
        reached[BOUND_TO_SLICE_OF_INPUT] += value.form == INPUT && value.offset;
        reached[BOUND_TO_ALLOCATION] += value.form == MEMORY && value.index >= FIRST_LOCAL &&
                                        !(caller->buffers & BIT(value.index));
        reached[BROUGHT_INPUT_BOUND] += i >= call->part->own_inputs;
    }
}

static void tally_after(unsigned *reached, const model_program *program, const model_step *step) {
    if (!step->node->after || step->parent)
        return;
    const cw_node_kind named = program->steps[step->node->after - 1].node->kind;
    reached[AFTER_ON_SUBGRAPH] += step->node->kind == CW_NODE_SUBGRAPH;
    reached[AFTER_ON_CONDITIONAL] += is_conditional(step->node->kind);
    reached[AFTER_NAMES_SUBGRAPH] += named == CW_NODE_SUBGRAPH;
    reached[AFTER_NAMES_CONDITIONAL] += is_conditional(named);
}

void model_tally_shape(model_tally *tally, const model *m, const model_program *program) {
    unsigned *reached = tally->reached;
    const model_part *parts[MOST_NODES][MOST_BODIES] = {0};
    uint64_t used = 0;
    for (unsigned i = 0; i < program->count; i++) {
        const model_step *step = &program->steps[i];
        const model_node *node = step->node;
        const model_part *caller = step->parent ? parts[step->parent - 1][step->body] : m->parts;
        tally_after(reached, program, step);
        reached[EMPTY_SUBGRAPH] += node->kind == CW_NODE_SUBGRAPH && !step->inner_count;
        reached[ALLOCATION_IN_SUBGRAPH] += node->kind == CW_NODE_ALLOC && step->parent;
        for (unsigned b = 0; b < node->body_count; b++) {
            const model_call *call = node->bodies[b];
            if (!call)
                continue;
            parts[i][b] = call->part;
            tally_bindings(reached, caller, call);
            for (unsigned at = 0; b && node->bodies[0] && at < call->part->own_inputs; at++)
                reached[BODIES_SHARE_INPUT] +=
                    !call->bound[at] && call->part->inputs[at].role != WITNESS;
            reached[GRAPH_USED_TWICE] += call->part->size && used & BIT(call->part - m->parts);
            used |= BIT(call->part - m->parts);
        }
    }
}

static uint64_t bit_if(use which, bool is_so) {
    return is_so ? BIT(which) : 0;
}

static uint64_t uses_of_memory(const model_step *step, field side) {
    const model_node *node = step->node;
    const uint64_t history = step->fields[side].history;
    const route way = side <= FROM ? node->routes[side] : IN_POINTER;
    const bool is_argument = way == IN_SPAN || way == IN_NEST;
    const uint64_t bound = history & BIT(VIA_BOUND_VALUE) ? history : 0;
    const use slice = history & BIT(ARRAY)                ? SLICE_OF_ARRAY
                      : history & BIT(VIA_SLICE_OF_INPUT) ? SLICE_OF_INPUT
                                                          : SLICE_OF_BUFFER;
    return bit_if(slice, history & BIT(SLICE)) |
           bit_if(SLICE_COPIED_OR_FILLED, history & BIT(SLICE) && (node->kind == CW_NODE_COPY ||
                                                                   node->kind == CW_NODE_FILL)) |
           bit_if(ARRAY_USED, history & BIT(ARRAY) && node->kind == CW_NODE_KERNEL) |
           bit_if(COUNT_FROM_MEMORY, node->kind == CW_NODE_KERNEL && way == IN_POINTER &&
                                         node->fields[side].count == WHOLE) |
           bit_if(history & BIT(SPAN_BYTES) ? BYTES_FROM_MEMORY : STRUCT_ARGUMENT, is_argument) |
           bit_if(NESTED_ARGUMENT, way == IN_NEST) |
           bit_if(MEMORY_IN_CONSTANT, way == IN_CONSTANT) | bit_if(LINEAR_READ, way == IN_LINEAR) |
           bit_if(PITCHED_READ, way == IN_PITCHED) |
           bit_if(BOUND_TO_STRUCT, bound & BIT(SPAN_STRUCT)) |
           bit_if(BOUND_TO_BYTES, bound & BIT(SPAN_BYTES)) |
           bit_if(BOUND_TO_TEXTURE, bound & (BIT(LINEAR) | BIT(PITCHED)));
}

static uint64_t uses_of(const model_step *step, field which) {
    const operand value = step->fields[which];
    const bool is_derived = value.history & BIT(ARITHMETIC);
    if (value.form != NUMBER)
        return value.form == MEMORY ? uses_of_memory(step, which) : 0;
    switch (which) {
    case SCALAR:
        return bit_if(DERIVED_ARGUMENT, is_derived && step->node->kind == CW_NODE_KERNEL);
    case MEMBER:
        return bit_if(DERIVED_MEMBER, is_derived) |
               bit_if(NUMBERS_IN_CONSTANT,
                      step->node->kind == CW_NODE_CONSTANT && step->fields[TO].count);
    case ENABLED:
        return bit_if(DERIVED_ENABLED, is_derived);
    case CONDITION:
    case LIMIT:
        return bit_if(DERIVED_CONTROL, is_derived);
    case GRID_X:
    case GRID_Y:
        return BIT(GRID_FROM);
    case BLOCK_X:
    case BLOCK_Y:
        return BIT(BLOCK_FROM);
    case SHARED_BYTES:
        return BIT(SHARED_BYTES_FROM);
    default:
        return bit_if(DERIVED_SIZE, is_derived);
    }
}

void model_tally_run(model_tally *tally, const model_program *program, const model_step *step) {
    const place where = !step->holder ? (step->parent ? IN_SUBGRAPH : AT_TOP)
                        : program->steps[step->holder - 1].node->kind == CW_NODE_WHILE ? IN_LOOP
                                                                                       : IN_BRANCH;
    for (field i = 0; step->enabled && i < FIELDS; i++)
        for (uint64_t uses = uses_of(step, i); uses; uses &= uses - 1)
            tally->ran[__builtin_ctzll(uses)][where]++;
}

static bool differ(const model_step *a, const model_step *b, field first, field last) {
    return memcmp(&a->fields[first], &b->fields[first], (last - first + 1) * sizeof(operand)) != 0;
}

static bool conflict(const model_step *a, const model_step *b) {
    return model_overlap(a->fields[TO], b->fields[TO]) ||
           model_overlap(a->fields[TO], b->fields[FROM]) ||
           model_overlap(a->fields[FROM], b->fields[TO]);
}

void model_tally_change(model_tally *tally, const model_program *before, const model_program *now) {
    unsigned *reached = tally->reached;
    for (unsigned i = 0; i < now->count; i++) {
        const model_step *was = &before->steps[i];
        const model_step *is = &now->steps[i];
        tally->toggled[is->node->kind] +=
            was->enabled != is->enabled && differ(was, is, ENABLED, ENABLED);
        if (!is->enabled)
            continue;
        for (field f = 0; f < FIELDS; f++)
            for (uint64_t uses = uses_of(is, f); uses; uses &= uses - 1)
                tally->changed[__builtin_ctzll(uses)] += differ(was, is, f, f);
        reached[REBOUND_IN_BODY] += is->holder && differ(was, is, TO, FROM);
        reached[CONDITION_CHANGED] += differ(was, is, CONDITION, CONDITION);
        reached[LIMIT_CHANGED] += differ(was, is, LIMIT, LIMIT);
        reached[THREADS_CHANGED] += differ(was, is, THREADS, THREADS);
        reached[RECTANGLE_CHANGED] += differ(was, is, WIDTH, FROM_PITCH);
        for (unsigned j = 0; is->parent && j < i; j++) {
            const model_step *other = &now->steps[j];
            if (other->enabled && other->parent == is->parent && other->body == is->body)
                reached[is->holder ? NEW_OVERLAP_IN_BODY : NEW_OVERLAP_IN_SUBGRAPH] +=
                    conflict(is, other) && !conflict(was, &before->steps[j]);
        }
    }
}

#define NAME(name) #name,

void model_tally_expect_uses(const model_tally *tally, unsigned least) {
    static const char *const names[] = {MODEL_USES(NAME)};
    static const char *const places[] = {"at the top", "in a subgraph", "in a branch", "in a loop"};
    for (use i = 0; i < USES; i++) {
        for (place at = i < FIRST_BOUND_USE ? AT_TOP : IN_SUBGRAPH; at < PLACES; at++)
            cr_expect_geq(tally->ran[i][at], least, "%s ran %u times %s", names[i],
                          tally->ran[i][at], places[at]);
        cr_expect_geq(tally->changed[i], least, "%s changed %u times", names[i], tally->changed[i]);
    }
}

void model_tally_expect(const model_tally *tally, feature end, unsigned least) {
    static const char *const names[] = {MODEL_FEATURES(NAME)};
    for (feature i = 0; i < end; i++)
        cr_expect_geq(tally->reached[i], least, "%s was reached %u times", names[i],
                      tally->reached[i]);
}
