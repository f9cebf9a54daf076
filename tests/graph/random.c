/* A graph computes what its nodes would in program order, in whichever order its edges allow. */
#include "../support/model.h"

#include <string.h>

enum { SEEDS = 1500, ORDERS = 20 };

#define NODE(index) (UINT64_C(1) << (index))

/* For each node, the set of those that it follows. */
typedef struct edges {
    uint64_t sources[MOST_NODES];
} edges;

static edges plan_of(const model *m) {
    cw_context *context;
    model_graph g;
    OK(cw_context_create(CW_DESC(context, .plan_for_sm = 90), &context));
    model_graph_build(&g, context, m);
    cw_node from[MOST_NODES * MOST_NODES];
    cw_node to[MOST_NODES * MOST_NODES];
    size_t count = sizeof from / sizeof *from;
    OK(cw_graph_get_edges(g.graph, from, to, &count));
    model_graph_release(&g);
    OK(cw_context_release(context));

    edges plan = {{0}};
    for (size_t i = 0; i < count; i++) {
        cr_assert(from[i] >= 1 && from[i] < to[i] && to[i] <= m->count);
        cr_assert_not(plan.sources[to[i] - 1] & NODE(from[i] - 1), "an edge is listed twice");
        plan.sources[to[i] - 1] |= NODE(from[i] - 1);
    }
    return plan;
}

/* Runs a random ready node at each step, but none of `put_off` while another is ready. */
static bool order_agrees(model *m, const edges *plan, uint64_t put_off) {
    model_state wanted = {0};
    model_state got = {0};
    for (unsigned step = 0; step < m->count; step++) {
        model_run_node(m, step, &wanted);
        unsigned ready[MOST_NODES] = {0};
        unsigned count = 0;
        for (int pass = 0; pass < 2 && !count; pass++)
            for (unsigned i = 0; i < m->count; i++)
                if (!(got.ran & NODE(i)) && !(plan->sources[i] & ~got.ran) &&
                    (pass || !(put_off & NODE(i))))
                    ready[count++] = i;
        model_run_node(m, ready[model_random(m, count)], &got);
    }
    return memcmp(&wanted, &got, sizeof got) == 0;
}

Test(random_graphs, any_order_that_the_edges_allow_equals_program_order) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        model m;
        model_generate(&m, seed);
        const edges plan = plan_of(&m);
        bool agrees = true;
        for (int order = 0; order < ORDERS; order++)
            agrees &= order_agrees(&m, &plan, 0);
        for (unsigned late = 0; late < m.count; late++)
            agrees &= order_agrees(&m, &plan, NODE(late));
        cr_assert(agrees, "seed %d", (int)seed);
    }
}

/* This shows both that the test above can fail, and that no edge is redundant. */
Test(random_graphs, dropping_any_edge_gives_another_result) {
    size_t dropped = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        model m;
        model_generate(&m, seed);
        const edges plan = plan_of(&m);
        for (unsigned to = 0; to < m.count; to++) {
            for (unsigned from = 0; from < to; from++) {
                if (!(plan.sources[to] & NODE(from)))
                    continue;
                edges fewer = plan;
                fewer.sources[to] &= ~NODE(from);
                if (order_agrees(&m, &fewer, NODE(from)))
                    cr_assert_fail("seed %d: %u > %u is not needed", (int)seed, from + 1, to + 1);
                dropped++;
            }
        }
    }
    cr_assert_gt(dropped, (size_t)20 * SEEDS);
}
