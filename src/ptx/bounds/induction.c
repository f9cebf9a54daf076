/* Induction variables, which change by the same step in each iteration of a loop, and the tests of
 * them that end it. From these a launch's values give the number of iterations. */
#include "ptx/bounds/builder.h"

typedef cw_ptx_builder builder;
typedef cw_ptx_node node;

enum { MAX_TESTS = 16, MAX_CONDITION_DEPTH = 4 };

static bool is_invariant(const builder *b, uint32_t header, uint32_t x) {
    return b->nodes.items[x].block < header;
}

/* Which operand of a node changes in the loop, or -1 unless just one does. */
static int changing_operand(const builder *b, uint32_t header, node n) {
    if (n.kind >= CW_PTX_OPERATION_COUNT)
        return -1;
    const bool first = !is_invariant(b, header, n.operands[0]);
    const bool second = !is_invariant(b, header, n.operands[1]);
    return first == second ? -1 : second;
}

// NOLINTBEGIN(misc-no-recursion): no deeper than the nodes
/* What `x` adds to a phi, if that does not change in the loop, or else 0. */
static uint32_t increment_of(builder *b, uint32_t header, uint32_t x, uint32_t phi) {
    const node n = cw_ptx_node_at(b, x);
    if (x == phi)
        return cw_ptx_literal(b, n.width, 0);
    const int changing = changing_operand(b, header, n);
    if (changing < 0 || !(n.kind == CW_PTX_ADD || (n.kind == CW_PTX_SUBTRACT && !changing)))
        return 0;
    return cw_ptx_binary(b, n.kind, false, increment_of(b, header, n.operands[changing], phi),
                         n.operands[!changing]);
}

/* By how much `x` changes in each iteration, if that is always the same, or else 0. */
static uint32_t step_of(builder *b, uint32_t header, uint32_t x) {
    const node n = cw_ptx_node_at(b, x);
    if (n.kind == CW_PTX_PHI)
        return b->phis.items[n.value].block == header ? b->slice->phis.items[n.value].step : 0;
    const int changing = changing_operand(b, header, n);
    const uint32_t step = changing < 0 ? 0 : step_of(b, header, n.operands[changing]);
    switch (step ? n.kind : CW_PTX_OPERATION_COUNT) {
    case CW_PTX_ADD:
        return step;
    case CW_PTX_SUBTRACT:
        return changing ? cw_ptx_negate(b, step) : step;
    case CW_PTX_MULTIPLY:
        return cw_ptx_binary(b, CW_PTX_MULTIPLY, false, step, n.operands[!changing]);
    case CW_PTX_RESIZE:
        return n.width < cw_ptx_node_at(b, step).width ? cw_ptx_resize(b, step, n.width, false) : 0;
    default:
        return 0;
    }
}

static void find_step(builder *b, uint32_t header, uint32_t index) {
    const cw_ptx_block_source *source = &b->blocks.items[header];
    cw_ptx_phi *phi = &b->slice->phis.items[index];
    const uint32_t *inputs = b->phis.items[index].inputs;
    const uint32_t next = inputs[source->predecessor_count - 1];
    for (uint32_t i = 0; i < source->predecessor_count; i++)
        if (source->predecessors[i] >= header && inputs[i] != next)
            return;
    phi->step = phi->node ? increment_of(b, header, next, phi->node) : 0;
    phi->next = phi->step ? next : 0;
}

/* The loop goes on only if `condition` is `test.to_continue`. */
static void add_tests(builder *b, uint32_t loop, cw_ptx_exit_test test, uint32_t condition,
                      unsigned depth) {
    cw_ptx_slice *slice = b->slice;
    const uint32_t header = slice->loops.items[loop].header;
    const node n = cw_ptx_node_at(b, condition);
    if (depth > MAX_CONDITION_DEPTH ||
        slice->tests.count - slice->loops.items[loop].tests.first == MAX_TESTS)
        return;
    if (n.kind == CW_PTX_XOR && cw_ptx_node_at(b, n.operands[1]).kind == CW_PTX_LITERAL) {
        test.to_continue = !test.to_continue;
        add_tests(b, loop, test, n.operands[0], depth + 1);
    } else if (n.kind == (test.to_continue ? CW_PTX_AND : CW_PTX_OR)) {
        test.is_whole_condition = false;
        add_tests(b, loop, test, n.operands[0], depth + 1);
        add_tests(b, loop, test, n.operands[1], depth + 1);
    }
    const int changing = changing_operand(b, header, n);
    if (changing < 0 || !(n.kind == CW_PTX_LESS || (n.kind == CW_PTX_EQUAL && !test.to_continue)))
        return;
    test.comparison = condition;
    test.counter = n.operands[changing];
    test.limit = n.operands[!changing];
    test.counts_down = test.to_continue == changing;
    const node counter = cw_ptx_node_at(b, test.counter);
    if (counter.kind == CW_PTX_RESIZE &&
        counter.width > cw_ptx_node_at(b, counter.operands[0]).width) {
        test.counter = counter.operands[0];
        test.extends_sign = counter.is_signed;
    }
    test.step = step_of(b, header, test.counter);
    if (test.step)
        (void)cw_ptx_builder_check(b, cw_vec_push(&slice->tests, test));
}
// NOLINTEND(misc-no-recursion)

/* The last block that every iteration goes through. */
static uint32_t last_common_block(const builder *b, uint32_t header) {
    const cw_ptx_block_source *source = &b->blocks.items[header];
    uint32_t common = source->predecessors[source->predecessor_count - 1];
    for (uint32_t i = 0; i < source->predecessor_count; i++)
        while (source->predecessors[i] >= header &&
               !cw_ptx_dominates(b->slice, common, source->predecessors[i]))
            common = b->slice->blocks.items[common].dominator;
    return common;
}

void cw_ptx_find_induction(builder *b, uint32_t loop) {
    cw_ptx_slice *slice = b->slice;
    const cw_ptx_slice_block *blocks = slice->blocks.items;
    const uint32_t header = slice->loops.items[loop].header;
    for (uint32_t i = blocks[header].phis.first; i < blocks[header].phis.end; i++)
        find_step(b, header, i);
    slice->loops.items[loop].tests.first = (uint32_t)slice->tests.count;
    for (uint32_t at = last_common_block(b, header); at >= header; at = blocks[at].dominator) {
        if (!blocks[at].condition || blocks[at].loop != loop)
            continue;
        const bool stays = cw_ptx_loop_contains(slice, loop, blocks[at].edges[1].target);
        const cw_ptx_exit_test test = {
            .block = at, .to_continue = stays, .is_whole_condition = true};
        if (stays != cw_ptx_loop_contains(slice, loop, blocks[at].edges[0].target))
            add_tests(b, loop, test, blocks[at].condition, 0);
    }
    slice->loops.items[loop].tests.end = (uint32_t)slice->tests.count;
}
