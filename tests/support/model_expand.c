/* Turns a part into a program, and holds it against the header's rules. */
#include "model.h"

enum { WORD = sizeof(uint32_t) };

/* One copy of a part. */
typedef struct frame {
    const model_part *part;
    operand values[MOST_INPUTS];
    unsigned locals_before;
    model_step around; /* what its steps inherit */
    uint64_t *members; /* where they are ordered */
} frame;

bool model_overlap(operand a, operand b) {
    return a.form == MEMORY && b.form == MEMORY && a.index == b.index && a.count && b.count &&
           a.offset < b.offset + b.count && b.offset < a.offset + a.count;
}

unsigned model_pitch(const model_step *step, field side) {
    const operand pitch = step->fields[TO_PITCH + side];
    return pitch.form == ABSENT ? step->fields[WIDTH].number : pitch.number;
}

static bool is_in(operand memory, uint64_t pools) {
    return memory.form == MEMORY && BIT(memory.index) & pools;
}

/* ---- Operands ---- */

static bool narrow(operand *memory, unsigned offset, unsigned count) {
    const bool fits = offset + count <= memory->count;
    memory->offset += offset;
    memory->count = count;
    return fits;
}

static bool make_texture(const operand *args, operand *out) {
    out->width = (uint8_t)(args[1].form == ABSENT ? out->count : args[1].number);
    out->height = (uint8_t)args[2].number;
    out->pitch = (uint16_t)(args[3].number / WORD);
    const unsigned end = (out->height ? out->height - 1U : 0) * out->pitch + out->width;
    return !out->offset && !is_in(*out, BIT(G0) | BIT(G1) | NOT_FOR_KERNELS) && end <= out->count;
}

/* `*out` starts as the first argument. */
static bool follow_recipe(const model_derived *derived, const operand *args, operand *out) {
    if (out->history & BIT(VIA_ALLOCATION) && derived->recipe != SPAN_STRUCT)
        return false;
    switch (derived->recipe) {
    case ARITHMETIC:
        out->number = model_compute(derived, args[0].number, args[1].number);
        return true;
    case SLICE:
        return narrow(out, args[1].number / WORD, args[2].number / WORD);
    case ARRAY:
        return narrow(out, 0, 2 * args[1].number);
    case LINEAR:
    case PITCHED:
        return make_texture(args, out);
    default:
        return !is_in(*out, NOT_FOR_KERNELS);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as values are derived from others */
static bool resolve(const frame *f, operand given, operand *out) {
    *out = given;
    if (given.form == MEMORY) {
        if (given.index >= FIRST_LOCAL) {
            out->index += f->locals_before;
            out->history = f->part->buffers & BIT(given.index) ? 0 : BIT(VIA_ALLOCATION);
        }
        out->count = given.count == WHOLE ? WORDS : given.count;
        return true;
    }
    if (given.form == INPUT) {
        *out = f->values[given.index];
        out->history |= f->part->inputs[given.index].role >= SPAN ? BIT(VIA_BOUND_VALUE) : 0;
    } else if (given.form == DERIVED) {
        const model_derived *derived = &f->part->derived[given.index];
        operand args[sizeof derived->args / sizeof(operand)];
        for (size_t i = 0; i < sizeof args / sizeof *args; i++)
            if (!resolve(f, derived->args[i], &args[i]))
                return false;
        *out = args[0];
        if (derived->recipe == ARRAY) /* its local is not an allocation */
            out->history = 0;
        out->history |= 1U << derived->recipe;
        if (derived->recipe == SLICE && derived->args[0].form == INPUT)
            out->history |= BIT(VIA_SLICE_OF_INPUT);
        if (!follow_recipe(derived, args, out))
            return false;
    } else {
        return true;
    }
    return given.count == WHOLE || narrow(out, given.offset, given.count);
}

/* ---- Steps ---- */

static bool rectangle_fits(const model_step *step, field side, unsigned grain) {
    const unsigned width = step->fields[WIDTH].number;
    const unsigned height = step->fields[HEIGHT].number;
    const unsigned pitch = model_pitch(step, side);
    return pitch >= width && width % grain == 0 && pitch % grain == 0 &&
           (!height || (height - 1) * pitch + width <= WORD * step->fields[side].count);
}

/* The library does not know where a callback's bytes lead once they are in a constant. */
static bool is_unidentified(const model_step *step, field side) {
    return step->node->routes[side] == IN_CONSTANT && step->fields[side].history & BIT(SPAN_BYTES);
}

static bool is_allowed(const model_step *step, bool in_body) {
    const operand *fields = step->fields;
    const bool unchecked = fields[WIDTH].form == ABSENT || !step->enabled;
    const unsigned pattern = step->node->pattern;
    if (in_body && (is_in(fields[TO], BIT(PAGEABLE)) || is_in(fields[FROM], BIT(PAGEABLE))))
        return false;
    switch (step->node->kind) {
    case CW_NODE_KERNEL:
    case CW_NODE_CAPTURE:
        return !is_in(fields[TO], NOT_FOR_KERNELS) && !is_in(fields[FROM], NOT_FOR_KERNELS) &&
               !is_unidentified(step, TO); /* a checked launch would blame it */
    case CW_NODE_COPY:
        return !model_overlap(fields[TO], fields[FROM]) &&
               (unchecked || (rectangle_fits(step, TO, 1) && rectangle_fits(step, FROM, 1)));
    case CW_NODE_FILL:
        return WORD * fields[TO].offset % pattern == 0 && WORD * fields[TO].count % pattern == 0 &&
               (unchecked || rectangle_fits(step, TO, pattern));
    case CW_NODE_IF:
    case CW_NODE_SWITCH:
    case CW_NODE_WHILE:
        return !is_in(fields[CONDITION], BIT(PAGEABLE)) &&
               !is_in(fields[PASSES], NOT_FOR_KERNELS) &&
               !model_overlap(fields[CONDITION], fields[PASSES]);
    case CW_NODE_CONSTANT:
        return !(fields[FROM].history & BIT(VIA_ALLOCATION));
    case CW_NODE_SUBGRAPH:
        return true;
    default:
        return !in_body;
    }
}

/* To follow a subgraph is to follow its nodes. A node in a body cannot be named from outside. */
static bool follow(const model_program *p, const frame *f, model_step *step, unsigned index) {
    step->follows |= *f->members & (BIT(index + p->steps[index].inner_count + 1) - BIT(index));
    return p->steps[index].holder == step->holder;
}

/* The records of one event keep their order. Only the copies of one node have the same event. */
static uint64_t earlier_records(const model_program *p, unsigned index) {
    const model_node *node = p->steps[index].node;
    uint64_t records = 0;
    for (unsigned i = 0; node->kind == CW_NODE_EVENT_RECORD && i < index; i++)
        records |= p->steps[i].node == node ? BIT(i) : 0;
    return records;
}

/* A barrier follows every step before it in its body, and every step follows a barrier. */
static void add_barriers(model_program *p, uint64_t members) {
    uint64_t barriers = 0;
    for (unsigned i = 0; i < p->count; i++) {
        if (!(members & BIT(i)))
            continue;
        p->steps[i].follows |= p->steps[i].barrier ? members & (BIT(i) - 1) : barriers;
        barriers |= p->steps[i].barrier ? BIT(i) : 0;
    }
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the parts are nested */

static bool expand_part(model_program *p, const frame *f, bool confined);

static bool expand_body(model_program *p, const frame *f, unsigned index, unsigned body,
                        bool confined) {
    model_step *step = &p->steps[index];
    const model_call *call = step->node->bodies[body];
    const bool holds = is_conditional(step->node->kind);
    frame inner;
    inner.part = call->part;
    inner.locals_before = f->locals_before + call->locals_before;
    inner.members = holds ? &step->members[body] : f->members;
    inner.around = (model_step){.parent = index + 1,
                                .body = body,
                                .holder = holds ? index + 1 : step->holder,
                                .depth = step->depth + holds,
                                .follows = holds ? 0 : step->follows,
                                .enabled = step->enabled};
    for (unsigned i = 0; i < call->part->input_count; i++)
        if (!resolve(f, call->values[i], &inner.values[i]))
            return false;
    if (!expand_part(p, &inner, confined || holds))
        return false;
    if (holds)
        add_barriers(p, step->members[body]);
    return true;
}

static bool expand_part(model_program *p, const frame *f, bool confined) {
    const unsigned first = p->count;
    for (unsigned n = 0; n < f->part->node_count; n++) {
        const model_node *node = &f->part->nodes[n];
        const unsigned index = p->count++;
        model_step *step = &p->steps[index];
        *step = f->around;
        step->node = node;
        for (field i = 0; i < FIELDS; i++)
            if (!resolve(f, node->fields[i], &step->fields[i]))
                return false;
        step->enabled &= step->fields[ENABLED].form == ABSENT || step->fields[ENABLED].number;
        if (node->after && !follow(p, f, step, first + node->after - 1))
            return false;
        step->follows |= earlier_records(p, index);
        if (!is_allowed(step, confined))
            return false;

        for (unsigned b = 0; b < node->body_count; b++)
            if (node->bodies[b] && !expand_body(p, f, index, b, confined))
                return false;
        step->inner_count = p->count - index - 1;
        step->barrier = node->barrier || is_unidentified(step, FROM);
        for (unsigned i = index; i < p->count; i++)
            step->barrier |= p->steps[i].barrier;
        if (node->kind != CW_NODE_SUBGRAPH || !step->inner_count)
            *f->members |= BIT(index);
    }
    return true;
}

/* NOLINTEND(misc-no-recursion) */

bool model_expand(const model_part *part, const operand *values, model_program *out) {
    frame f = {.part = part, .around.enabled = true, .members = &out->members};
    out->count = 0;
    out->members = 0;
    for (unsigned i = 0; i < part->input_count; i++)
        f.values[i] = values ? values[i] : part->inputs[i].initial;
    if (!expand_part(out, &f, part->confined))
        return false;
    add_barriers(out, out->members);
    return true;
}
