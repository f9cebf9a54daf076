/* Wide graphs: their plans have joins where many nodes follow the same many, and order exactly the
 * nodes that conflict. */
#include "../support/ancestors.h"
#include "../support/random.h"
#include "../support/scene.h"
#include "graph/graph.h"
#include "plan/plan.h"

#include <string.h>

static cw_plan plan;

static void close_plan(void) {
    cw_plan_free(&plan);
    close_scene();
}

TestSuite(joins, .init = open_cubin_scene, .fini = close_plan);

static void add_to(cw_graph *owner, cw_value out, cw_value in) {
    OK(cw_graph_add_kernel(owner,
                           PROBE("add", ONE_THREAD, .flags = CW_KERNEL_NO_GLOBALS,
                                 CW_ARGS(cw_out(out), cw_in(in), cw_i32(1), cw_u32(1))),
                           NULL));
}

static void add(cw_value out, cw_value in) {
    add_to(graph, out, in);
}

static void make_plan(const cw_graph *of) {
    cw_plan_free(&plan);
    OK(cw_plan_make(&of->program, &plan));
}

static size_t listed_edges(void) {
    size_t count;
    OK(cw_graph_get_edges(graph, NULL, NULL, &count));
    return count;
}

#define EXPECT_PLAN(joins, edges)                                               \
    do {                                                                        \
        make_plan(graph);                                                       \
        cr_expect(plan.join_count == (joins) && plan.sources.count == (edges),  \
                  "%zu joins, %zu edges", plan.join_count, plan.sources.count); \
    } while (0)

static const size_t wide = 1500; /* enough intervals for a tree of three levels */

Test(joins, readers_of_many_slices_follow_one_join) {
    const cw_value x = graph_buffer(wide);
    const cw_value y = graph_buffer(wide);
    for (size_t i = 0; i < wide; i++)
        add(cw_slice(x, i * 7919 % wide, 1), cw_null());
    for (size_t i = 0; i < wide; i++)
        add(cw_slice(y, i, 1), x);
    EXPECT_PLAN(1, 2 * wide);
    cr_expect_eq(listed_edges(), wide * wide);
}

Test(joins, writers_of_slices_follow_one_join_of_the_readers) {
    const cw_value x = graph_buffer(wide);
    const cw_value y = graph_buffer(wide);
    for (size_t i = 0; i < wide; i++)
        add(cw_slice(y, i, 1), x);
    for (size_t i = 0; i < wide; i++)
        add(cw_slice(x, i, 1), cw_null());
    EXPECT_PLAN(1, 2 * wide);
}

Test(joins, each_stage_of_a_ping_pong_has_one_join) {
    enum { STAGES = 6 };
    const cw_value sides[] = {graph_buffer(wide), graph_buffer(wide)};
    for (size_t stage = 0; stage < STAGES; stage++)
        for (size_t i = 0; i < wide; i++)
            add(cw_slice(sides[stage % 2], i, 1), sides[1 - stage % 2]);
    EXPECT_PLAN(STAGES - 1, 2 * wide * (STAGES - 1));
}

Test(joins, a_wide_subgraph_follows_another_through_one_join) {
    cw_graph *inner = new_graph();
    const cw_value memory = new_input(inner, "memory", cw_unset());
    for (size_t i = 0; i < wide; i++)
        add_to(inner, cw_slice(memory, i, 1), cw_null());
    cw_node first;
    OK(cw_graph_add_subgraph(
        graph, CW_DESC(subgraph, .graph = inner, CW_BIND({"memory", graph_buffer(wide)})), &first));
    OK(ADD(subgraph, .graph = inner, CW_BIND({"memory", graph_buffer(wide)}), CW_AFTER(first)));
    EXPECT_PLAN(1, 2 * wide);
}

Test(joins, each_body_has_its_own_join) {
    cw_graph *body = new_graph();
    const cw_value x = cw_buf(new_buffer(wide, 0));
    const cw_value y = cw_buf(new_buffer(wide, 0));
    for (size_t i = 0; i < wide; i++)
        add_to(body, cw_slice(x, i, 1), cw_null());
    for (size_t i = 0; i < wide; i++)
        add_to(body, cw_slice(y, i, 1), x);
    for (size_t i = 0; i < 2; i++)
        OK(ADD(if, .condition = graph_buffer(4), .body = body));
    EXPECT_PLAN(2, 4 * wide + 1);
}

Test(joins, updates_between_readers_of_everything_leave_no_redundant_edge) {
    enum { READERS = 3 };
    const cw_value x = graph_buffer(wide);
    const cw_value y = graph_buffer(READERS);
    for (size_t i = 0; i < wide; i++)
        add(cw_slice(x, i, 1), cw_null());
    add(y, x);
    for (size_t i = 0; i < wide; i++) {
        add(cw_slice(x, i * 7919 % wide, 1), cw_null());
        for (size_t k = 0; k < READERS; k++)
            add(cw_slice(y, k, 1), x);
    }
    EXPECT_PLAN(0, wide + 1 + (2 * wide - 1) * READERS);
}

Test(joins, a_chain_that_reads_many_slices_needs_none) {
    const cw_value x = graph_buffer(wide);
    const cw_value sum = graph_buffer(4);
    for (size_t i = 0; i < wide; i++)
        add(cw_slice(x, i, 1), cw_null());
    for (size_t i = 0; i < wide; i++)
        add(sum, x);
    EXPECT_PLAN(0, 2 * wide - 1);
}

Test(joins, appending_and_reading_all_so_far_is_a_plain_chain) {
    const cw_value x = graph_buffer(wide + 1);
    for (size_t i = 1; i <= wide; i++)
        add(cw_slice(x, i, 1), cw_slice(x, 0, i));
    EXPECT_PLAN(0, wide - 1);
}

Test(joins, readers_of_what_a_chain_wrote_follow_its_last_node) {
    const cw_value x = graph_buffer(wide + 1);
    const cw_value y = graph_buffer(wide);
    for (size_t i = 0; i < wide; i++)
        add(cw_slice(x, i + 1, 1), cw_slice(x, i, 1));
    for (size_t i = 0; i < wide; i++)
        add(cw_slice(y, i, 1), x);
    EXPECT_PLAN(0, 2 * wide - 1);
}

Test(joins, a_few_edges_are_not_worth_a_join) {
    enum { FEW = 8, UNRELATED = 100 };
    for (size_t i = 0; i < UNRELATED; i++)
        add(graph_buffer(4), cw_null());
    const cw_value x = graph_buffer(FEW);
    for (size_t i = 0; i < FEW; i++)
        add(cw_slice(x, i, 1), cw_null());
    for (size_t i = 0; i < FEW; i++)
        add(graph_buffer(4), x);
    EXPECT_PLAN(0, (size_t)FEW * FEW);
}

/* ---- Random graphs, against a comparison of every pair of nodes ------------------------------ */

enum { BYTES = 1400 };

/* Also checks the rules of plan.h. `node` is the first node to follow `id`, or is `id`. */
// NOLINTNEXTLINE(misc-no-recursion): joins nest only a few deep here
static void order_by_plan(cw_node id, cw_node node, node_set *sets, bool *visited) {
    visited[id] = true;
    for (size_t i = 0; i < cw_plan_source_count(&plan, id); i++) {
        const cw_node source = cw_plan_source(&plan, id, i);
        const bool is_join = source > plan.node_count;
        const size_t end = !is_join ? node : id > node ? id : plan.node_count + plan.join_count + 1;
        if (source >= end || (i && source <= cw_plan_source(&plan, id, i - 1)))
            cr_assert_fail("%u > %u is out of order", source, id);
        if (!visited[source])
            order_by_plan(source, node, sets, visited);
        add_ancestor(sets, id, source, plan.node_count);
    }
}

static void expect_order(const node_set *wanted, int round) {
    const size_t count = plan.node_count + plan.join_count;
    node_set *sets = calloc(count + 1, sizeof *sets);
    bool *visited = calloc(count + 1, sizeof *visited);
    cr_assert(sets && visited);
    for (cw_node id = 1; id <= plan.node_count; id++) {
        order_by_plan(id, id, sets, visited);
        if (memcmp(&sets[id], &wanted[id], sizeof *sets) != 0)
            cr_assert_fail("round %d: node %u has other ancestors", round, id);
    }
    cr_assert_null(memchr(visited + 1, false, count), "round %d: a join has no follower", round);
    free(sets);
    free(visited);
}

/* How the nodes of one stage choose their bytes of a buffer. */
typedef struct pattern {
    cw_value buffer;
    enum { SLICES, SCATTERED, SAME, PREFIX, WINDOW, RANDOM, KINDS } kind;
    size_t start;
    size_t size;
} pattern;

static pattern draw_pattern(const cw_value *buffers, bool narrow) {
    const size_t start = random_below(2) ? 0 : random_below(BYTES / 2);
    return (pattern){buffers[random_below(3)], narrow ? random_below(2) : random_below(KINDS),
                     start, random_below(2) ? BYTES - start : 1 + random_below(BYTES / 2)};
}

static cw_value follow_pattern(pattern p, size_t i) {
    const size_t anywhere = random_below(BYTES);
    switch (p.kind) {
    case SLICES:
        return cw_slice(p.buffer, (p.start + i) % BYTES, 1);
    case SCATTERED:
        return cw_slice(p.buffer, (p.start + i * 7919) % BYTES, 1);
    case SAME:
        return cw_slice(p.buffer, p.start, p.size);
    case PREFIX:
        return cw_slice(p.buffer, 0, 1 + (p.start + i) % BYTES);
    case WINDOW:
        return cw_slice(p.buffer, i % (BYTES - p.size + 1), p.size);
    default:
        return cw_slice(p.buffer, anywhere, random_below((unsigned)(BYTES - anywhere)) / 4);
    }
}

/* Each stage has two kinds of node, which it mixes in some proportion. */
static void add_stage(cw_graph *owner, const cw_value *buffers, cw_value on) {
    const pattern to[] = {draw_pattern(buffers, true), draw_pattern(buffers, random_below(2))};
    const pattern from[] = {draw_pattern(buffers, false), draw_pattern(buffers, false)};
    const unsigned rarity = random_below(2) ? 1000 : 2 + random_below(30);
    const bool stores_pointers = !random_below(12);
    const size_t room = MOST_NODES - 1 - owner->program.nodes.count;
    const size_t count = 1 + random_below(stores_pointers ? 40 : random_below(3) ? 200 : 1000);
    for (size_t i = 0; i < count && i < room; i++) {
        const size_t kind = !random_below(rarity);
        const cw_value out = follow_pattern(to[kind], i);
        if (stores_pointers)
            OK(ADD_TO(owner, constant, .module = mod, .symbol = "target",
                      .value = random_below(4) ? cw_in(out) : out,
                      .enabled = random_below(2) ? on : (cw_value){0}));
        else
            add_to(owner, out, follow_pattern(from[kind], i));
    }
}

Test(joins, random_wide_graphs_order_exactly_the_nodes_that_conflict) {
    static node_set wanted[MOST_NODES];
    size_t joins = 0;
    for (int round = 0; round < 30; round++) {
        cw_graph *owner = new_graph();
        cw_value buffers[3];
        for (size_t i = 0; i < 3; i++)
            OK(cw_graph_add_buffer(owner, "bytes", BYTES, &buffers[i]));
        const cw_value on = new_input(owner, "on", cw_u8(1));
        while (owner->program.nodes.count < MOST_NODES - 1)
            add_stage(owner, buffers, on);
        memset(wanted, 0, sizeof wanted);
        order_by_conflicts(&owner->program, wanted);

        make_plan(owner);
        expect_order(wanted, round);
        joins += plan.join_count;
        cw_plan_free(&plan);
        OK(cw_plan_make_without_joins(&owner->program, &plan));
        cr_assert_eq(plan.join_count, 0);
        expect_order(wanted, round);
    }
    cr_assert_gt(joins, 100);
}
