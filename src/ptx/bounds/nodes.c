/* Making nodes. An interval does not know that two operands are related, as in x - (x & 3), so the
 * common expressions of that kind are simplified here. */
#include "ptx/bounds/builder.h"

typedef cw_ptx_builder builder;
typedef cw_ptx_node node;

enum {
    MAX_DEPTH = 256,      /* of a node, since evaluation is recursive */
    MAX_LOAD_STEPS = 1024 /* through the stores before a load */
};

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH and MAX_LOAD_STEPS bound it
static uint32_t intern(builder *b, node made) {
    cw_ptx_slice *slice = b->slice;
    const bool is_opaque = made.kind == CW_PTX_PHI || made.kind == CW_PTX_UNKNOWN_INTEGER ||
                           made.kind == CW_PTX_UNKNOWN_VALUE;
    cw_ptx_node_source source = {.block = is_opaque ? b->block : 0,
                                 .may_be_local = is_opaque || made.kind == CW_PTX_OBJECT_ADDRESS};
    made.depends = made.kind == CW_PTX_WORKSPACE_IS_NULL ? CW_PTX_ON_WORKSPACE : 0;
    made.depends |= is_opaque && b->reads_memory ? CW_PTX_ON_MEMORY : 0;
    for (int i = 0; i < 3 && made.operands[i] && made.kind != CW_PTX_STORE; i++) {
        const cw_ptx_node_source *operand = &b->nodes.items[made.operands[i]];
        source.block = operand->block > source.block ? operand->block : source.block;
        source.depth = operand->depth >= source.depth ? operand->depth + 1 : source.depth;
        const node *used = &slice->nodes.items[made.operands[i]];
        const bool is_index =
            made.kind == CW_PTX_MULTIPLY && used->kind == CW_PTX_RESIZE && used->width == 64;
        source.may_be_local |= operand->may_be_local && !is_index;
        made.depends |= used->depends;
    }
    if (source.depth > MAX_DEPTH)
        return cw_ptx_unknown(b, made.width, true);

    size_t index = slice->nodes.count;
    if (!cw_ptx_builder_check(b, index < CW_PTX_MAX_SLICE_NODES ? CW_OK : CW_E_LIMIT))
        return 0;
    if (!is_opaque && cw_map_get(&b->nodes_by_content, &made, sizeof made, &index))
        return (uint32_t)index;
    if (!is_opaque) {
        const node *key = cw_arena_copy(&b->arena, &made, sizeof made);
        (void)cw_ptx_builder_check(
            b, key ? cw_map_put(&b->nodes_by_content, key, sizeof *key, index) : CW_E_NO_MEMORY);
    }
    const bool added = cw_ptx_builder_check(b, cw_vec_push(&b->nodes, source)) &&
                       cw_ptx_builder_check(b, cw_vec_push(&slice->nodes, made));
    return added ? (uint32_t)index : 0;
}

uint32_t cw_ptx_leaf(builder *b, unsigned kind, unsigned width, uint64_t value) {
    return intern(b, (node){.kind = (uint8_t)kind, .width = (uint8_t)width, .value = value});
}

uint32_t cw_ptx_literal(builder *b, unsigned width, uint64_t bits) {
    return cw_ptx_leaf(b, CW_PTX_LITERAL, width, bits & cw_ptx_mask(width));
}

uint32_t cw_ptx_unknown(builder *b, unsigned width, bool may_be_address) {
    return cw_ptx_leaf(b, may_be_address ? CW_PTX_UNKNOWN_VALUE : CW_PTX_UNKNOWN_INTEGER, width, 0);
}

/* Takes away a literal that is added to `*x`, and gives it. */
static uint64_t split_offset(const builder *b, uint32_t *x) {
    uint64_t offset;
    return cw_ptx_has_literal(b, *x, CW_PTX_ADD, x, &offset) ? offset : 0;
}

/* ---- Simplification. Each function gives 0 if it finds nothing simpler. ---- */

/* An unrolled loop may test whether n % 4 is 3, and otherwise run (n + 1) % 4 times. That test is
 * made one of the count itself, so that the count is known not to be 0. */
static uint32_t simplify_equality(builder *b, uint32_t x, uint64_t bits) {
    if (!bits)
        return cw_ptx_node_at(b, x).kind == CW_PTX_WORKSPACE
                   ? cw_ptx_leaf(b, CW_PTX_WORKSPACE_IS_NULL, 1, 0)
                   : 0;
    const unsigned zeros = (unsigned)__builtin_ctzll(bits);
    const uint64_t ones = bits >> zeros;
    uint64_t mask;
    if (!cw_ptx_has_literal(b, x, CW_PTX_AND, &x, &mask) || mask != bits || ones == 1 ||
        ones & (ones + 1))
        return 0;
    x = cw_ptx_binary_literal(b, CW_PTX_SHIFT_RIGHT, false, x, zeros);
    x = cw_ptx_binary_literal(b, CW_PTX_ADD, false, x, 1);
    x = cw_ptx_binary_literal(b, CW_PTX_AND, false, x, ones);
    return cw_ptx_binary_literal(b, CW_PTX_EQUAL, false, x, 0);
}

static uint32_t simplify_with_literal(builder *b, cw_ptx_operation operation, uint32_t x,
                                      uint64_t bits) {
    const unsigned width = cw_ptx_node_at(b, x).width;
    uint32_t inner;
    uint64_t earlier;
    switch (operation) {
    case CW_PTX_SUBTRACT:
        return cw_ptx_binary_literal(b, CW_PTX_ADD, false, x, 0 - bits);
    case CW_PTX_SHIFT_LEFT:
        return cw_ptx_binary_literal(b, CW_PTX_MULTIPLY, false, x,
                                     bits < width ? UINT64_C(1) << bits : 0);
    case CW_PTX_ADD:
    case CW_PTX_XOR:
        if (cw_ptx_has_literal(b, x, operation, &inner, &earlier))
            return cw_ptx_binary_literal(b, operation, false, inner,
                                         operation == CW_PTX_ADD ? earlier + bits : earlier ^ bits);
        return bits ? 0 : x;
    case CW_PTX_OR:
    case CW_PTX_SHIFT_RIGHT:
        return bits ? 0 : x;
    case CW_PTX_AND:
        return bits == cw_ptx_mask(width) ? x : 0;
    case CW_PTX_MULTIPLY:
        return bits == 1 ? x : 0;
    case CW_PTX_EQUAL:
        return simplify_equality(b, x, bits);
    default:
        return 0;
    }
}

/* What a sum adds to `x`, or 0. */
static uint32_t addend_of(const builder *b, uint32_t sum, uint32_t x) {
    const node n = cw_ptx_node_at(b, sum);
    const bool has_x = n.kind == CW_PTX_ADD && (n.operands[0] == x || n.operands[1] == x);
    return has_x ? n.operands[n.operands[0] == x] : 0;
}

/* The number of iterations of an unrolled loop may have max(n, i) - (i + (i < n)) in it. */
static uint32_t subtract_from_maximum(builder *b, node maximum, uint32_t y) {
    for (int i = 0; i < 2 && maximum.kind == CW_PTX_MAXIMUM; i++) {
        const uint32_t common = maximum.operands[i], other = maximum.operands[1 - i];
        const uint32_t addend =
            common == y ? cw_ptx_literal(b, maximum.width, 0) : addend_of(b, y, common);
        if (addend)
            return cw_ptx_select(b, cw_ptx_binary(b, CW_PTX_LESS, maximum.is_signed, common, other),
                                 cw_ptx_binary(b, CW_PTX_SUBTRACT, false, other, y),
                                 cw_ptx_negate(b, addend));
    }
    return 0;
}

static uint32_t simplify_difference(builder *b, uint32_t x, uint32_t y) {
    const unsigned width = cw_ptx_node_at(b, x).width;
    uint32_t inner;
    uint64_t mask;
    if (x == y)
        return cw_ptx_literal(b, width, 0);
    if (addend_of(b, x, y))
        return addend_of(b, x, y);
    if (cw_ptx_has_literal(b, y, CW_PTX_AND, &inner, &mask)) {
        /* A signed x % 8 is x - ((x + bias) & -8), where the bias is 0 or 7. */
        const uint32_t bias = inner == x ? cw_ptx_literal(b, width, 0) : addend_of(b, inner, x);
        if (bias)
            return cw_ptx_binary(b, CW_PTX_SUBTRACT, false,
                                 cw_ptx_binary_literal(b, CW_PTX_AND, false, inner, ~mask), bias);
    }
    if (cw_ptx_has_literal(b, x, CW_PTX_AND, &inner, &mask) && inner == y)
        return cw_ptx_negate(b, cw_ptx_binary_literal(b, CW_PTX_AND, false, y, ~mask));
    const uint32_t choice = subtract_from_maximum(b, cw_ptx_node_at(b, x), y);
    return choice ? choice : cw_ptx_as_remainder(b, x, y, false);
}

/* What `x` extends with zeros, or 0. */
static uint32_t unextended(const builder *b, uint32_t x) {
    const node n = cw_ptx_node_at(b, x);
    const bool extends =
        n.kind == CW_PTX_RESIZE && !n.is_signed && cw_ptx_node_at(b, n.operands[0]).width < n.width;
    return extends ? n.operands[0] : 0;
}

/* The sum of a value's two halves, each extended and in its place, is that value. */
static uint32_t join_halves(builder *b, uint32_t shifted, uint32_t extended) {
    const node upper = cw_ptx_node_at(b, shifted);
    const node low = cw_ptx_node_at(b, unextended(b, extended));
    uint32_t inner;
    uint64_t bits;
    if (upper.width != 64 || low.width != 32 ||
        !cw_ptx_has_literal(b, shifted, CW_PTX_MULTIPLY, &inner, &bits) ||
        bits != UINT64_C(1) << 32)
        return 0;
    const node high = cw_ptx_node_at(b, unextended(b, inner));
    if (high.kind == CW_PTX_WORKSPACE_HALF && low.kind == high.kind && high.value > low.value)
        return cw_ptx_leaf(b, CW_PTX_WORKSPACE, 64, 0);
    const bool are_halves =
        high.kind == CW_PTX_RESIZE && high.width == 32 && low.kind == CW_PTX_RESIZE &&
        cw_ptx_has_literal(b, high.operands[0], CW_PTX_SHIFT_RIGHT, &inner, &bits) && bits == 32 &&
        inner == low.operands[0] && cw_ptx_node_at(b, inner).width == 64;
    return are_halves ? inner : 0;
}

static uint32_t simplify_halves(builder *b, uint32_t x, uint32_t y) {
    const uint32_t whole = join_halves(b, x, y);
    return whole ? whole : join_halves(b, y, x);
}

static uint32_t simplify_sum(builder *b, uint32_t x, uint32_t y) {
    const node difference = cw_ptx_node_at(b, y);
    if (difference.kind == CW_PTX_SUBTRACT && difference.operands[1] == x)
        return difference.operands[0];
    const uint32_t whole = simplify_halves(b, x, y);
    return whole ? whole : cw_ptx_as_remainder(b, x, y, true);
}

static bool commutes(cw_ptx_operation operation) {
    return operation == CW_PTX_ADD || operation == CW_PTX_MULTIPLY || operation == CW_PTX_AND ||
           operation == CW_PTX_OR || operation == CW_PTX_XOR || operation == CW_PTX_EQUAL ||
           operation == CW_PTX_MULTIPLY_HIGH;
}

static bool depends_on_sign(cw_ptx_operation operation) {
    return operation == CW_PTX_MULTIPLY_HIGH ||
           (!commutes(operation) && operation != CW_PTX_SUBTRACT && operation != CW_PTX_SHIFT_LEFT);
}

/* Gives the literal that an operation on literals is, or else the node itself. */
static uint32_t fold(builder *b, node made) {
    const node x = cw_ptx_node_at(b, made.operands[0]);
    const node y = made.operands[1] ? cw_ptx_node_at(b, made.operands[1]) : x;
    if (x.kind != CW_PTX_LITERAL || y.kind != CW_PTX_LITERAL)
        return intern(b, made);
    const cw_ptx_interval first = cw_ptx_exactly(x.width, x.value);
    const cw_ptx_interval second = cw_ptx_exactly(y.width, y.value);
    const cw_ptx_interval result =
        cw_ptx_apply(made.kind, made.width, made.is_signed, &first, &second);
    return result.span ? intern(b, made) : cw_ptx_literal(b, made.width, result.low);
}

uint32_t cw_ptx_binary(builder *b, cw_ptx_operation operation, bool is_signed, uint32_t x,
                       uint32_t y) {
    if (!x || !y)
        return 0;
    uint64_t bits;
    if (commutes(operation) && !cw_ptx_is_literal(b, y, &bits) &&
        (cw_ptx_is_literal(b, x, &bits) || x > y))
        return cw_ptx_binary(b, operation, is_signed, y, x);
    uint32_t simpler = 0;
    if (cw_ptx_is_literal(b, y, &bits))
        simpler = simplify_with_literal(b, operation, x, bits);
    else if (operation == CW_PTX_SUBTRACT)
        simpler = simplify_difference(b, x, y);
    else if (operation == CW_PTX_ADD)
        simpler = simplify_sum(b, x, y);
    else if (operation == CW_PTX_OR)
        simpler = simplify_halves(b, x, y);
    if (simpler)
        return simpler;
    const bool compares = operation == CW_PTX_EQUAL || operation == CW_PTX_LESS;
    return fold(b, (node){.kind = (uint8_t)operation,
                          .width = compares ? 1 : cw_ptx_node_at(b, x).width,
                          .is_signed = is_signed && depends_on_sign(operation),
                          .operands = {x, y}});
}

uint32_t cw_ptx_binary_literal(builder *b, cw_ptx_operation operation, bool is_signed, uint32_t x,
                               uint64_t bits) {
    const bool shifts = operation == CW_PTX_SHIFT_LEFT || operation == CW_PTX_SHIFT_RIGHT;
    const uint32_t y = cw_ptx_literal(b, shifts ? 32 : cw_ptx_node_at(b, x).width, bits);
    return cw_ptx_binary(b, operation, is_signed, x, y);
}

uint32_t cw_ptx_not(builder *b, uint32_t x) {
    return cw_ptx_binary_literal(b, CW_PTX_XOR, false, x, UINT64_MAX);
}

uint32_t cw_ptx_negate(builder *b, uint32_t x) {
    const node n = cw_ptx_node_at(b, x);
    uint64_t bits;
    if (n.kind == CW_PTX_SUBTRACT && cw_ptx_is_literal(b, n.operands[0], &bits) && !bits)
        return n.operands[1];
    return cw_ptx_binary(b, CW_PTX_SUBTRACT, false, cw_ptx_literal(b, n.width, 0), x);
}

uint32_t cw_ptx_resize(builder *b, uint32_t x, unsigned width, bool is_signed) {
    const node n = cw_ptx_node_at(b, x);
    if (!x || n.width == width)
        return x;
    if (n.kind == CW_PTX_RESIZE && width < n.width)
        return cw_ptx_resize(b, n.operands[0], width, n.is_signed);
    return fold(b, (node){.kind = CW_PTX_RESIZE,
                          .width = (uint8_t)width,
                          .is_signed = is_signed && width > n.width,
                          .operands = {x}});
}

uint32_t cw_ptx_concatenate(builder *b, uint32_t high, uint32_t low) {
    const unsigned shift = cw_ptx_node_at(b, low).width;
    const unsigned width = cw_ptx_node_at(b, high).width + shift;
    const uint32_t shifted = cw_ptx_binary_literal(b, CW_PTX_SHIFT_LEFT, false,
                                                   cw_ptx_resize(b, high, width, false), shift);
    return cw_ptx_binary(b, CW_PTX_ADD, false, shifted, cw_ptx_resize(b, low, width, false));
}

uint32_t cw_ptx_select(builder *b, uint32_t condition, uint32_t x, uint32_t y) {
    uint64_t bits;
    if (cw_ptx_is_literal(b, condition, &bits) || x == y)
        return bits ? x : y;
    return intern(b, (node){.kind = CW_PTX_SELECT,
                            .width = cw_ptx_node_at(b, x).width,
                            .operands = {condition, x, y}});
}

uint32_t cw_ptx_convert_address(builder *b, uint32_t x) {
    uint32_t start = x;
    (void)split_offset(b, &start);
    const node n = cw_ptx_node_at(b, start);
    if (n.kind == CW_PTX_OBJECT_ADDRESS || n.kind == CW_PTX_BASE_ADDRESS)
        return x;
    return intern(b, (node){.kind = CW_PTX_CONVERT_ADDRESS, .width = n.width, .operands = {x}});
}

/* ---- Memory ---- */

bool cw_ptx_is_in_object(const builder *b, uint32_t address) {
    (void)split_offset(b, &address);
    return cw_ptx_node_at(b, address).kind == CW_PTX_OBJECT_ADDRESS;
}

uint32_t cw_ptx_store(builder *b, uint32_t memory, uint32_t address, uint32_t value) {
    if (!b->nodes.items[address].may_be_local)
        return memory;
    return intern(b, (node){.kind = CW_PTX_STORE, .operands = {memory, address, value}});
}

/* If a larger base has the same word, the summary may give an access to either, so it is neither.
 * That base is sorted no later than next. */
static cw_ptx_input_base base_at(const cw_ptx_summary *summary, const cw_ptx_location *location) {
    cw_ptx_input_base found = {0};
    for (size_t i = 0; i < summary->bases.count && i <= CW_PTX_TRACKED_BASES; i++) {
        const cw_ptx_base *base = &summary->bases.items[i];
        const cw_ptx_location *at = &base->location;
        if (base->kind != CW_PTX_BASE_POINTER || at->space != location->space ||
            at->index != location->index || at->is_in_body ||
            (at->space != CW_PTX_PARAM && strcmp(at->name, location->name) != 0))
            continue;
        if (at->size > sizeof(uint64_t) && location->offset - at->offset < at->size)
            return (cw_ptx_input_base){0};
        if (at->offset == location->offset && at->size == location->size &&
            i < CW_PTX_TRACKED_BASES)
            found = (cw_ptx_input_base){UINT64_C(1) << i, base->may_be_integer};
    }
    return found;
}

/* `address` names the same bytes as `location`. */
static uint32_t input(builder *b, uint32_t address, cw_ptx_location location) {
    cw_ptx_slice *slice = b->slice;
    const uint32_t pair[2] = {address, location.size};
    size_t index = slice->inputs.count;
    if (!cw_map_get(&b->inputs_by_location, pair, sizeof pair, &index)) {
        const void *key = cw_arena_copy(&b->arena, pair, sizeof pair);
        const cw_ptx_input_base base = base_at(slice->summary, &location);
        (void)cw_ptx_builder_check(
            b, key ? cw_map_put(&b->inputs_by_location, key, sizeof pair, index) : CW_E_NO_MEMORY);
        (void)cw_ptx_builder_check(b, cw_vec_push(&slice->inputs, location));
        (void)cw_ptx_builder_check(b, cw_vec_push(&slice->input_bases, base));
    }
    return cw_ptx_leaf(b, CW_PTX_INPUT, 8 * location.size, index);
}

/* A load from a parameter of a call, or from a local variable. */
typedef struct local_load {
    uint32_t object;
    uint64_t offset;
    unsigned size;
} local_load;

static uint32_t forward(builder *b, uint32_t memory, local_load load, unsigned *steps);

/* The value that every path into a block has stored. A loop's back edges have no inputs yet. */
static uint32_t forward_through_phi(builder *b, node phi, local_load load, unsigned *steps) {
    const cw_ptx_phi_source source = b->phis.items[phi.value];
    uint32_t common = 0;
    for (uint32_t i = 0; i < b->blocks.items[source.block].predecessor_count; i++) {
        const uint32_t found = forward(b, source.inputs[i], load, steps);
        if (!found || (common && found != common))
            return 0;
        common = found;
    }
    return common;
}

static uint32_t forward_halves(builder *b, uint32_t memory, local_load load, unsigned *steps) {
    load.size /= 2;
    const uint32_t low = forward(b, memory, load, steps);
    load.offset += load.size;
    const uint32_t high = forward(b, memory, load, steps);
    return low && high ? cw_ptx_concatenate(b, high, low) : 0;
}

static uint32_t forward(builder *b, uint32_t memory, local_load load, unsigned *steps) {
    for (node n; ++*steps < MAX_LOAD_STEPS; memory = n.operands[0]) {
        n = cw_ptx_node_at(b, memory);
        if (n.kind == CW_PTX_PHI && !cw_ptx_is_header(b->slice, b->phis.items[n.value].block))
            return forward_through_phi(b, n, load, steps);
        if (n.kind != CW_PTX_STORE)
            break;
        uint32_t object = n.operands[1];
        const uint64_t start = split_offset(b, &object);
        const unsigned size = cw_ptx_node_at(b, n.operands[2]).width / 8U;
        if (cw_ptx_node_at(b, object).kind != CW_PTX_OBJECT_ADDRESS)
            break;
        const uint64_t within = load.offset - start;
        if (object != load.object || (within >= size && 0 - within >= load.size))
            continue;
        if (within >= size || within + load.size > size)
            return forward_halves(b, memory, load, steps);
        const uint32_t shifted =
            cw_ptx_binary_literal(b, CW_PTX_SHIFT_RIGHT, false, n.operands[2], 8 * within);
        return cw_ptx_resize(b, shifted, 8 * load.size, false);
    }
    return 0;
}
// NOLINTEND(misc-no-recursion)

uint32_t cw_ptx_load(builder *b, uint32_t memory, uint32_t address, unsigned width) {
    const cw_ptx_body *kernel = b->bodies.items[0];
    uint32_t object = address;
    const uint64_t offset = split_offset(b, &object);
    const node start = cw_ptx_node_at(b, object);
    cw_ptx_location location = {.space = CW_PTX_PARAM, .index = (uint32_t)start.value};
    const bool is_variable =
        start.kind == CW_PTX_BASE_ADDRESS && start.value < CW_PTX_DYNAMIC_SHARED;
    if (offset > INT32_MAX || (!is_variable && start.kind != CW_PTX_OBJECT_ADDRESS))
        return 0;
    if (is_variable) {
        location = b->slice->summary->bases.items[__builtin_ctzll(start.value)].location;
        if (location.space != CW_PTX_CONST)
            return 0;
    } else if (start.value >= kernel->param_count) {
        unsigned steps = 0;
        return forward(b, memory, (local_load){object, offset, width / 8}, &steps);
    } else if (offset + width / 8 > kernel->variables.items[start.value].size) {
        return 0;
    }
    location.offset = (uint32_t)offset;
    location.size = width / 8;
    return input(b, address, location);
}
