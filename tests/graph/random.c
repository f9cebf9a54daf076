/* A graph computes what its nodes would in program order, in whichever order its edges allow. */
#include "../support/model_graph.h"
#include "../support/scene.h"
#include "driver/context.h"

#include <stdio.h>
#include <string.h>

enum { SEEDS = 1000, ORDERS = 10 };

static model m;
static model_graph g;
static model_program program;
static uint64_t sources[MOST_NODES]; /* for each node, the set of those that it follows */

static void open_model(void) {
    open_planned_scene();
    model_graph_open(&g, ctx, 0, true);
}

static void close_model(void) {
    model_graph_close(&g);
    close_scene();
}

TestSuite(random_graphs, .init = open_model, .fini = close_model);

/* Not in the message, which Criterion would cut short. */
#define REQUIRE(holds, seed, format, ...)                          \
    do {                                                           \
        if (!(holds)) {                                            \
            (void)fputs(model_print(&program), stderr);            \
            cr_assert_fail("seed %u: " format, seed, __VA_ARGS__); \
        }                                                          \
    } while (0)

/* Other seeds need not reach every feature. */
static bool has_usual_seeds(void) {
    return choose_seeds(SEEDS, &(unsigned){0}, &(unsigned){0});
}

/* Every other seed has derived values. CW_TEST_SEEDS=FIRST-LAST names others. */
static bool find_seed(unsigned index, unsigned count_of_each, unsigned *seed) {
    unsigned first;
    unsigned last;
    const bool is_usual = choose_seeds(2 * count_of_each, &first, &last);
    *seed = is_usual ? index / 2 + index % 2 * FIRST_DERIVED_SEED : first + index;
    return first + index <= last;
}

static void build(unsigned seed) {
    model_generate(&m, seed);
    cr_assert(model_expand(m.parts, NULL, &program));
    REQUIRE(model_graph_build(&g, &m) == CW_OK, seed, "%s", cw_last_error());
}

/* Whether both are ordered in one body, or outside any. A subgraph that has nodes is in neither. */
static bool are_peers(cw_node a, cw_node b) {
    const uint64_t both = BIT(a - 1) | BIT(b - 1);
    const cw_node holder = program.steps[a - 1].holder;
    for (unsigned body = 0; holder && body < MOST_BODIES; body++)
        if ((program.steps[holder - 1].members[body] & both) == both)
            return true;
    return (program.members & both) == both;
}

static void plan(unsigned seed) {
    build(seed);
    cw_node from[MOST_NODES * MOST_NODES];
    cw_node to[MOST_NODES * MOST_NODES];
    size_t count = sizeof from / sizeof *from;
    OK(cw_graph_get_edges(g.parts->graph, from, to, &count));
    memset(sources, 0, sizeof sources);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(from[i] >= 1 && from[i] < to[i] && to[i] <= program.count &&
                    are_peers(from[i], to[i]),
                seed, "%u > %u cannot be an edge", from[i], to[i]);
        REQUIRE(!i || to[i - 1] < to[i] || (to[i - 1] == to[i] && from[i - 1] < from[i]), seed,
                "%u > %u is out of order", from[i], to[i]);
        sources[to[i] - 1] |= BIT(from[i] - 1);
    }
}

static model_state in_program_order(bool as_planned, model_tally *tally) {
    model_state state = {0};
    model_run(&program, (model_manner){.as_planned = as_planned, .tally = tally}, &state);
    return state;
}

static bool order_agrees(const model_state *wanted, bool as_planned, uint64_t put_off) {
    model_state got = {0};
    model_run(&program,
              (model_manner){
                  .sources = sources, .dice = &m, .put_off = put_off, .as_planned = as_planned},
              &got);
    return memcmp(wanted, &got, sizeof got) == 0;
}

Test(random_graphs, nodes_and_inputs_are_listed_as_they_were_nested) {
    for (unsigned at = 0, seed; find_seed(at, SEEDS / 4, &seed); at++) {
        build(seed);
        cw_graph_info info = {.struct_size = sizeof info};
        OK(cw_graph_get_info(g.parts->graph, &info));
        REQUIRE(info.node_count == program.count && info.input_count == m.parts->input_count, seed,
                "%zu nodes and %zu inputs", info.node_count, info.input_count);
        for (unsigned i = 0; i < program.count; i++) {
            const model_step *step = &program.steps[i];
            cw_node_info node = {.struct_size = sizeof node};
            REQUIRE(cw_graph_get_node(g.parts->graph, i + 1, &node) == CW_OK &&
                        node.kind == step->node->kind && node.parent == step->parent &&
                        node.body == step->body && node.inner_count == step->inner_count,
                    seed, "node %u", i + 1);
        }
    }
}

Test(random_graphs, a_strict_context_finds_no_mistake_in_them) {
    ctx->strict = true;
    for (unsigned at = 0, seed; find_seed(at, SEEDS / 4, &seed); at++) {
        build(seed);
        REQUIRE(cw_graph_check(g.parts->graph, NULL) == CW_OK, seed, "%s", cw_last_error());
    }
}

/* Once with the values deciding what runs, and once with everything running. */
Test(random_graphs, any_order_that_the_edges_allow_equals_program_order) {
    model_tally tally = {0};
    for (unsigned at = 0, seed; find_seed(at, SEEDS, &seed); at++) {
        plan(seed);
        model_tally_shape(&tally, &m, &program);
        const model_state by_values = in_program_order(false, &tally);
        const model_state in_full = in_program_order(true, NULL);
        for (int order = 0; order < ORDERS; order++)
            REQUIRE(order_agrees(&by_values, false, 0), seed, "order %d differs", order);
        for (unsigned late = 0; late < program.count; late++)
            REQUIRE(order_agrees(&in_full, true, BIT(late)), seed, "node %u lacks an edge from it",
                    late + 1);
    }
    if (has_usual_seeds())
        model_tally_expect(&tally, BROUGHT_INPUT_SET, 5);
}

static bool may_be_left_out(const model_step *step) {
    while (step->parent && !step->holder && step->fields[ENABLED].form == ABSENT)
        step = &program.steps[step->parent - 1];
    return step->holder || step->fields[ENABLED].form != ABSENT;
}

/* An address whose store may be left out counts for every kernel that takes one from that constant,
 * wherever it is. So such a kernel, and what holds it, can have more edges than it needs. */
static uint64_t find_cautious_steps(void) {
    uint64_t cautious = 0;
    for (unsigned unit = 0; unit < 2; unit++) {
        uint64_t steps = 0;
        unsigned stores = 0;
        bool has_optional = false;
        for (unsigned i = 0; i < program.count; i++) {
            const model_node *node = program.steps[i].node;
            if (node->kind != CW_NODE_CONSTANT || node->fields[TO].form != ABSENT ||
                node->unit != unit)
                continue;
            stores++;
            has_optional |= may_be_left_out(&program.steps[i]);
            for (cw_node kernel = i + 2; kernel; kernel = program.steps[kernel - 1].holder)
                steps |= BIT(kernel - 1);
        }
        cautious |= has_optional && stores > 1 ? steps : 0;
    }
    return cautious;
}

/* This shows both that the test above can fail, and that no edge is redundant. */
Test(random_graphs, dropping_any_edge_gives_another_result) {
    unsigned dropped = 0;
    unsigned in_bodies = 0;
    for (unsigned at = 0, seed; find_seed(at, SEEDS, &seed); at++) {
        plan(seed);
        const model_state wanted = in_program_order(true, NULL);
        const uint64_t cautious = find_cautious_steps();
        for (unsigned to = 0; to < program.count; to++) {
            for (unsigned from = 0; from < to; from++) {
                if (!(sources[to] & BIT(from)) || cautious & (BIT(from) | BIT(to)))
                    continue;
                sources[to] ^= BIT(from);
                REQUIRE(!order_agrees(&wanted, true, BIT(from)), seed, "%u > %u is not needed",
                        from + 1, to + 1);
                sources[to] ^= BIT(from);
                dropped++;
                in_bodies += program.steps[to].holder != 0;
            }
        }
    }
    if (has_usual_seeds())
        cr_assert(dropped > 40 * SEEDS && in_bodies > 6 * SEEDS, "%u, %u", dropped, in_bodies);
}

static bool is_plain_branch(unsigned index) {
    const model_step *step = &program.steps[index];
    for (unsigned i = 1; i <= step->inner_count; i++)
        if (is_conditional(step[i].node->kind))
            return false;
    return !step->holder && (step->node->kind == CW_NODE_IF || step->node->kind == CW_NODE_SWITCH);
}

/* Whether two if or switch nodes have no edge, and no fenced conditional, between them. */
static bool has_branches_side_by_side(void) {
    uint64_t branches = 0;
    for (unsigned i = 0; i < program.count; i++) {
        for (unsigned from = 0; from < i; from++)
            sources[i] |= sources[i] & BIT(from) ? sources[from] : 0;
        if (is_plain_branch(i) && branches & ~sources[i])
            return true;
        if (is_conditional(program.steps[i].node->kind))
            branches = is_plain_branch(i) ? branches | BIT(i) : 0;
    }
    return false;
}

Test(random_graphs, most_branchy_seeds_have_branches_side_by_side) {
    unsigned count = 0;
    for (unsigned seed = FIRST_BRANCHY_SEED; seed < FIRST_BRANCHY_SEED + SEEDS / 4; seed++) {
        plan(seed);
        count += has_branches_side_by_side();
    }
    cr_assert_gt(count, SEEDS / 8);
}

Test(random_graphs, the_seeds_for_the_device_reach_every_feature) {
    static model_script script;
    model_tally tally = {0};
    for (unsigned seed = 0; seed < DEVICE_SEEDS; seed++) {
        model_generate(&m, seed);
        model_write_script(&m, &script, &tally);
    }
    model_tally_expect(&tally, FEATURES, 10);
    for (cw_node_kind kind = CW_NODE_KERNEL; (int)kind < NODE_KINDS; kind++)
        if (kind != CW_NODE_ALLOC && kind != CW_NODE_FREE)
            cr_expect_geq(tally.toggled[kind], 10, "kind %d was toggled %u times", kind,
                          tally.toggled[kind]);
}

Test(random_graphs, the_derived_seeds_for_the_device_use_each_value_everywhere) {
    static model_script script;
    model_tally tally = {0};
    for (unsigned i = 0; i < DERIVED_DEVICE_SEEDS; i++) {
        model_generate(&m, FIRST_DERIVED_SEED + i);
        model_write_script(&m, &script, &tally);
    }
    model_tally_expect_uses(&tally, 10);
}
