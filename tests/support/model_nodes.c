/* Draws the nodes that hold no graph. A node that is not allowed is drawn again. */
#include "model_draft.h"

#include <stdio.h>

model_node draft_start_node(const draft *d, cw_node_kind kind) {
    model_node node = {.kind = kind};
    (void)snprintf(node.name, sizeof node.name, "n%u", d->part->node_count % MOST_NODES);
    node.by_address = one_in(d, 2);
    const bool holds = kind == CW_NODE_SUBGRAPH || is_conditional(kind);
    if (d->part->size && one_in(d, holds ? 5 : 10))
        node.after = 1 + model_random(d->model, d->part->size);
    if (one_in(d, 4))
        node.fields[ENABLED] = draft_scalar(d, SMALL);
    return node;
}

bool draft_accept(const draft *d, const model_node *node) {
    model_part *part = d->part;
    unsigned size = 1;
    for (unsigned b = 0; b < node->body_count; b++)
        size += node->bodies[b] ? node->bodies[b]->part->size : 0;
    if (part->size + size > d->room)
        return false;
    model_program program;
    part->nodes[part->node_count++] = *node;
    const bool allowed = model_expand(part, NULL, &program);
    part->node_count -= !allowed;
    part->size += allowed ? size : 0;
    return allowed;
}

/* A kernel that finds its span in a constant comes with the node that puts it there. */
static bool accept_with_constant(const draft *d, const model_node *node) {
    const field side = node->routes[TO] == IN_CONSTANT ? TO : FROM;
    if (node->routes[side] != IN_CONSTANT)
        return draft_accept(d, node);
    const model_node constant = {
        .kind = CW_NODE_CONSTANT,
        .unit = node->unit,
        .fields = {[FROM] = node->fields[side], [MEMBER] = node->fields[MEMBER]}};
    if (!draft_accept(d, &constant))
        return false;
    if (draft_accept(d, node))
        return true;
    d->part->node_count--;
    d->part->size--;
    return false;
}

/* The host needs the address, which it has only for the two buffers. */
static void choose_route(const draft *d, model_node *node) {
    const field side = one_in(d, 2) ? TO : FROM;
    operand *memory = &node->fields[side];
    const route way =
        one_in(d, 3) ? (side == FROM && one_in(d, 2) ? IN_TEXTURE : IN_TABLE) : IN_STRUCT;
    const uint64_t pools = BIT(BUFFER) | (way == IN_TEXTURE ? 0 : BIT(PINNED));
    if (!node->modulus || side == FROM)
        *memory = draft_in_pools(d, pools, memory->count);
    if (memory->form != MEMORY || !(BIT(memory->index) & pools))
        return;
    node->routes[side] = way;
    node->barrier = way != IN_STRUCT;
    /* The interpreter must know whether it stays an input, which a binding could change. */
    if (way == IN_STRUCT && (d->depth || node->fields[THREADS].form != INPUT))
        node->fields[THREADS] = (operand){0};
}

static void choose_derived_route(const draft *d, model_node *node) {
    static const route ways[] = {IN_POINTER, IN_SPAN,   IN_NEST,   IN_CONSTANT,
                                 IN_SPAN,    IN_LINEAR, IN_PITCHED};
    const route way = ways[model_random(d->model, sizeof ways / sizeof *ways)];
    const field side = way >= IN_LINEAR || one_in(d, 2) ? FROM : TO;
    operand *memory = &node->fields[side];
    const bool must_stay = side == TO && node->modulus;
    node->routes[side] = way;
    node->globals &= way == IN_POINTER;
    if (way >= IN_LINEAR) {
        *memory = draft_for_role(d, way == IN_LINEAR ? LINEAR_TEXTURE : PITCHED_TEXTURE);
        node->texels = INPUT_WORDS - 1 - model_random(d->model, 3);
    } else if (way != IN_POINTER) {
        *memory = must_stay ? draft_span_of(d, *memory) : draft_for_role(d, SPAN);
    } else if (!must_stay) {
        *memory = draft_derived_memory(d, memory->count, true);
    }
    if (way == IN_NEST || way == IN_CONSTANT)
        node->fields[MEMBER] = draft_scalar(d, SALT);
}

static void choose_shape(const draft *d, operand *fields) {
    if (fields[THREADS].form == ABSENT && one_in(d, 2)) {
        fields[GRID_X] = one_in(d, 2) ? draft_input(d, SMALL) : draft_arithmetic(d, 1, 1, 3);
        if (one_in(d, 2))
            fields[GRID_Y] = draft_scalar(d, SMALL);
    }
    if (one_in(d, 2)) {
        fields[BLOCK_X] = one_in(d, 2) ? draft_scalar(d, ROW_PITCH) : draft_arithmetic(d, 1, 1, 3);
        if (one_in(d, 2))
            fields[BLOCK_Y] = draft_arithmetic(d, 1, 1, 2);
    }
    /* The most is over the 48 KiB that a kernel has without asking. */
    if (one_in(d, 2))
        fields[SHARED_BYTES] =
            one_in(d, 2) ? draft_scalar(d, ROW_WIDTH) : draft_arithmetic(d, 0, 20000, 4);
}

static void choose_kernel(const draft *d, model_node *node, operand to) {
    node->unit = model_random(d->model, 2);
    node->keeps = one_in(d, 2);
    node->globals = one_in(d, 4);
    node->fields[TO] = to;
    node->fields[FROM] = draft_memory(d, model_random(d->model, INPUT_WORDS), true);
    if (one_in(d, 5))
        node->fields[THREADS] = draft_scalar(d, SMALL);
    if (draft_derives(d, 1) && !one_in(d, 4))
        choose_derived_route(d, node);
    else if (!d->model->annotated && !node->globals && one_in(d, 2))
        choose_route(d, node);
    if (node->routes[TO] != IN_STRUCT && node->routes[FROM] != IN_STRUCT && draft_derives(d, 3))
        choose_shape(d, node->fields);
}

static void choose_rectangle(const draft *d, model_node *node, unsigned grain) {
    operand *fields = node->fields;
    const unsigned width = grain * (1 + model_random(d->model, 8 / grain));
    fields[WIDTH] = one_in(d, 2) ? number(width) : draft_input(d, ROW_WIDTH);
    fields[HEIGHT] = one_in(d, 2) ? number(2 + model_random(d->model, 2)) : draft_input(d, SMALL);
    for (field side = TO; side <= (node->kind == CW_NODE_COPY ? FROM : TO); side++) {
        fields[side] = draft_block(d);
        if (one_in(d, 2))
            fields[TO_PITCH + side] = number(width + grain * model_random(d->model, 4));
        else if (!one_in(d, 3))
            fields[TO_PITCH + side] = draft_input(d, ROW_PITCH);
    }
}

static void choose_copy(const draft *d, model_node *node, unsigned count) {
    if (one_in(d, 3)) {
        choose_rectangle(d, node, 1);
    } else if (one_in(d, 5)) {
        node->fields[TO] = draft_memory(d, 1, false);
    } else if (draft_derives(d, 3)) {
        const operand size =
            one_in(d, 2) ? draft_input(d, ROW_WIDTH) : draft_arithmetic(d, 4, 8, 3);
        node->fields[TO] = draft_slice(d, size, false);
        node->fields[FROM] = draft_slice(d, size, false);
    } else {
        node->fields[TO] = draft_memory(d, count, false);
        node->fields[FROM] = draft_memory(d, count, false);
    }
}

static void choose_fill(const draft *d, model_node *node, unsigned count) {
    node->pattern = node->fields[SCALAR].form != NUMBER ? 4 : 1U << model_random(d->model, 4);
    if (one_in(d, 3))
        choose_rectangle(d, node, node->pattern);
    else if (draft_derives(d, 3))
        node->fields[TO] = draft_derived_memory(d, count, false);
    else
        node->fields[TO] = one_in(d, 4) ? draft_block(d) : draft_memory(d, count, false);
}

static model_node choose_plain(const draft *d, cw_node_kind kind) {
    model_node node = draft_start_node(d, kind);
    operand *to = &node.fields[TO];
    const unsigned count = 1 + model_random(d->model, INPUT_WORDS - 1);
    node.fields[SCALAR] =
        one_in(d, 2) ? number(model_random(d->model, UINT32_MAX)) : draft_scalar(d, SALT);
    switch (kind) {
    case CW_NODE_KERNEL:
        choose_kernel(d, &node, draft_memory(d, count, true));
        break;
    case CW_NODE_CONSTANT:
        if (draft_derives(d, 2))
            node.fields[MEMBER] = draft_scalar(d, SALT);
        *to = draft_in_pools(d, one_in(d, 6) ? BIT(G0) : BIT(K0) | BIT(K1),
                             node.fields[MEMBER].form == ABSENT ? 1 : 3);
        node.both = to->index != K1 && one_in(d, 2);
        break;
    case CW_NODE_COPY:
        choose_copy(d, &node, count);
        break;
    case CW_NODE_FILL:
        choose_fill(d, &node, count);
        break;
    case CW_NODE_HOST:
        node.fields[SCALAR] = number(model_random(d->model, UINT32_MAX));
        *to = draft_in_pools(d, BIT(PINNED) | BIT(PAGEABLE), count);
        node.barrier = one_in(d, 4);
        break;
    default: /* events and captures */
        *to = draft_memory(d, count, true);
        node.barrier = one_in(d, 5);
    }
    return node;
}

void draft_add_plain(const draft *d) {
    /* The last four cannot be in a body. */
    static const cw_node_kind kinds[] = {
        CW_NODE_KERNEL,    CW_NODE_KERNEL,   CW_NODE_KERNEL, CW_NODE_KERNEL,
        CW_NODE_KERNEL,    CW_NODE_KERNEL,   CW_NODE_KERNEL, CW_NODE_CONSTANT,
        CW_NODE_CONSTANT,  CW_NODE_CONSTANT, CW_NODE_COPY,   CW_NODE_COPY,
        CW_NODE_COPY,      CW_NODE_COPY,     CW_NODE_FILL,   CW_NODE_FILL,
        CW_NODE_CAPTURE,   CW_NODE_HOST,     CW_NODE_HOST,   CW_NODE_EVENT_RECORD,
        CW_NODE_EVENT_WAIT};
    const unsigned count = sizeof kinds / sizeof *kinds - (d->part->confined ? 4 : 0);
    /* Graphs tend to begin with constants. */
    const cw_node_kind kind = d->part->size < 4 && one_in(d, d->depth ? 8 : 2) ? CW_NODE_CONSTANT
                              : draft_derives(d, 4)                            ? CW_NODE_KERNEL
                                                    : kinds[model_random(d->model, count)];
    for (int try = 0; try < TRIES; try++) {
        const model_node node = choose_plain(d, kind);
        if (accept_with_constant(d, &node))
            return;
    }
}

void draft_add_alloc_or_free(draft *d) {
    model_part *part = d->part;
    operand whole = {.form = MEMORY, .index = FIRST_LOCAL + part->local_count, .count = WHOLE};
    if (d->allocations && one_in(d, 2)) {
        whole.index = model_choose_bit(d->model, d->allocations);
        if (draft_accept(d, &(model_node){.kind = CW_NODE_FREE, .fields[TO] = whole}))
            d->allocations &= ~BIT(whole.index);
    } else if (whole.index < POOLS && part->size + 2 <= d->room) {
        part->local_count++;
        d->allocations |= BIT(whole.index);
        draft_accept(d, &(model_node){.kind = CW_NODE_ALLOC, .fields[TO] = whole});
        draft_accept(d, &(model_node){.kind = CW_NODE_FILL,
                                      .fields = {[TO] = whole, [SCALAR] = number(9)},
                                      .pattern = 4});
    }
}

void draft_add_decision(const draft *d, operand block) {
    for (int try = 0; try < TRIES; try++) {
        model_node node = {.kind = CW_NODE_KERNEL, .modulus = 4};
        node.fields[SCALAR] = number(model_random(d->model, UINT32_MAX));
        choose_kernel(d, &node, words_of(block, 0, 2));
        node.keeps = true;
        if (accept_with_constant(d, &node))
            return;
    }
}
