/* Graphs inside graphs: their inputs, their edges, and what is refused. */
#include "../support/scene.h"

#include <stdio.h>
#include <string.h>

TestSuite(nesting, .init = open_planned_scene, .fini = close_scene);

static const char *inputs_of(cw_graph *owner) {
    static char text[512];
    cw_graph_info counts = {.struct_size = sizeof counts};
    OK(cw_graph_get_info(owner, &counts));
    text[0] = '\0';
    for (size_t i = 0; i < counts.input_count; i++) {
        cw_input_info input = {.struct_size = sizeof input};
        OK(cw_graph_get_input(owner, i, &input));
        (void)snprintf(text + strlen(text), sizeof text - strlen(text), "%s%s", i ? " " : "",
                       input.name);
    }
    return text;
}

static size_t node_count(void) {
    cw_graph_info info = {.struct_size = sizeof info};
    OK(cw_graph_get_info(graph, &info));
    return info.node_count;
}

/* Two nodes: fills its own buffer with "level", and copies that to "out". */
static cw_graph *stage(int level) {
    cw_graph *inner = new_graph();
    cw_value own;
    cw_value spare;
    OK(cw_graph_add_buffer(inner, "own", 8, &own));
    OK(cw_graph_add_buffer(inner, "spare", 8, &spare));
    OK(ADD_TO(inner, fill, .to = own, .value = new_input(inner, "level", cw_i32(level))));
    OK(ADD_TO(inner, copy, .to = new_input(inner, "out", spare), .from = own));
    return inner;
}

Test(nesting, inputs_that_are_not_bound_get_the_nodes_name) {
    cw_graph *middle = new_graph();
    OK(ADD_TO(middle, subgraph, .name = "blur", .graph = stage(1)));
    OK(ADD(subgraph, .name = "left", .graph = middle, CW_BIND({"blur.out", graph_buffer(8)})));
    OK(ADD(subgraph, .graph = stage(2)));
    SAME_TEXT(inputs_of(graph), "left.blur.level level out");
    cw_input_info info = {.struct_size = sizeof info};
    OK(cw_graph_get_input(graph, 1, &info));
    cr_assert(info.initial.as.i32 == 2 && info.node == 5);

    /* The buffer that an input starts as is now the parent's own. */
    OK(cw_graph_get_input(graph, 2, &info));
    OK(ADD(fill, .to = info.initial));
    SAME_TEXT(edges(), "3>4 6>7 7>8");
}

Test(nesting, nodes_know_what_holds_them) {
    cw_node id;
    OK(ADD(fill, .to = graph_buffer(4)));
    OK(cw_graph_add_switch(graph,
                           CW_DESC(switch, .name = "pick", .condition = cw_u32(0),
                                   CW_BODIES(stage(1), NULL, stage(1)),
                                   CW_BIND({"out", graph_buffer(8)})),
                           &id));
    cr_assert(id == 2 && node_count() == 6);
    cw_node_info info = {.struct_size = sizeof info};
    OK(cw_graph_get_node(graph, 2, &info));
    cr_assert(info.kind == CW_NODE_SWITCH && info.inner_count == 4 && info.parent == 0);
    OK(cw_graph_get_node(graph, 6, &info));
    cr_assert(info.kind == CW_NODE_COPY && info.parent == 2 && info.body == 2);
    SAME_TEXT(inputs_of(graph), "pick.level");
}

Test(nesting, a_subgraphs_nodes_are_ordered_one_by_one) {
    const cw_value both = graph_buffer(16);
    cw_graph *inner = stage(1);
    OK(ADD(fill, .to = both));
    OK(ADD(subgraph, .name = "a", .graph = inner, CW_BIND({"out", cw_slice(both, 0, 8)})));
    OK(ADD(subgraph, .name = "b", .graph = inner, CW_BIND({"out", cw_slice(both, 8, 8)})));
    OK(ADD(fill, .to = cw_slice(both, 12, 4)));
    SAME_TEXT(edges(), "1>4 3>4 1>7 6>7 7>8");
}

Test(nesting, a_conditional_is_ordered_as_one_node) {
    const cw_value out = graph_buffer(8);
    const cw_value flag = graph_buffer(4);
    const cw_value passes = graph_buffer(4);
    OK(ADD(fill, .to = out));
    OK(ADD(fill, .to = flag));
    OK(ADD(while, .condition = flag, .passes = passes, .body = stage(1), CW_BIND({"out", out})));
    OK(ADD(copy, .to = graph_buffer(4), .from = flag));
    OK(ADD(copy, .to = graph_buffer(4), .from = passes));
    SAME_TEXT(edges(), "1>3 2>3 4>5 2>6 3>7");
    FAILS(ADD(fill, .to = out, CW_AFTER(4)), CW_E_INVALID, "inside a body");
}

Test(nesting, after_holds_for_every_node_of_a_subgraph) {
    cw_graph *pair = new_graph();
    OK(ADD_TO(pair, subgraph, .name = "a", .graph = stage(1)));
    OK(ADD_TO(pair, subgraph, .name = "b", .graph = stage(1)));
    OK(ADD(fill, .to = graph_buffer(4)));
    OK(ADD(subgraph, .graph = pair, CW_AFTER(1)));
    OK(ADD(subgraph, .graph = new_graph(), CW_AFTER(2)));
    OK(ADD(fill, .to = graph_buffer(4), CW_AFTER(9)));
    SAME_TEXT(edges(), "1>4 4>5 1>7 7>8 5>9 8>9 9>10");
}

Test(nesting, a_pointer_that_may_not_be_stored_does_not_hide_the_one_before) {
    const cw_value first = graph_buffer(4);
    const cw_value second = graph_buffer(4);
    OK(ADD(constant, .module = mod, .symbol = "target", .value = first));
    OK(ADD(constant, .module = mod, .symbol = "target", .value = second,
           .enabled = new_input(graph, "on", cw_u8(1))));
    OK(ADD_PROBE("store_through_constant", CW_ARGS(cw_i32(1))));
    OK(ADD(fill, .to = first));
    OK(ADD(fill, .to = second));
    SAME_TEXT(edges(), "1>2 2>3 3>4 3>5");
}

Test(nesting, events_are_ordered_by_their_memory_and_by_themselves) {
    const cw_value handed = graph_buffer(4);
    cw_event *event = new_event(0);
    OK(ADD(fill, .to = handed));
    OK(ADD(fill, .to = graph_buffer(4)));
    OK(ADD(event_record, .event = event, CW_USES(cw_in(handed))));
    OK(ADD(event_wait, .event = event, CW_USES(cw_null())));
    OK(ADD(event_wait, .event = new_event(0)));
    SAME_TEXT(edges(), "1>3 3>4 2>5 4>5");
    FAILS(ADD(event_wait, .name = "idle"), CW_E_INVALID, "node 6 (event_wait idle)", ".event");
}

Test(nesting, bindings_are_checked) {
    cw_graph *inner = stage(1);
#define BOUND(...) ADD(subgraph, .name = "s", .graph = inner, CW_BIND(__VA_ARGS__))
    FAILS(BOUND({"levl", cw_i32(1)}), CW_E_NOT_FOUND, "node 1 (subgraph s)", "'levl'",
          "'level', 'out'");
    FAILS(BOUND({"level", cw_f32(1)}), CW_E_MISMATCH, "'level'", "a cw_i32, not a cw_f32");
    FAILS(BOUND({"out", new_input(graph, "n", cw_i32(1))}), CW_E_MISMATCH, "takes memory");
    FAILS(BOUND({"level", cw_i32(1)}, {"level", cw_i32(2)}), CW_E_INVALID, ".bind[1]", "twice");
    FAILS(BOUND({NULL, cw_i32(1)}), CW_E_INVALID, ".name is NULL");
    FAILS(BOUND({"out", graph_buffer(4)}), CW_E_MISMATCH, "node 2 (copy)", ".to is 4 bytes");
    cw_value theirs;
    OK(cw_graph_find_input(inner, "level", &theirs));
    FAILS(BOUND({"level", theirs}), CW_E_INVALID, "another graph");
}

Test(nesting, slices_of_slices_stay_inside_what_was_bound) {
    cw_graph *inner = new_graph();
    cw_value own;
    OK(cw_graph_add_buffer(inner, NULL, 16, &own));
    OK(ADD_TO(inner, fill, .to = cw_slice(new_input(inner, "m", own), 8, 4)));
    const cw_value whole = graph_buffer(32);
    const cw_value input = new_input(graph, "whole", whole);
    FAILS(ADD(subgraph, .graph = inner, CW_BIND({"m", cw_slice(input, 4, 11)})), CW_E_MISMATCH,
          "does not fit in 11");
    OK(ADD(subgraph, .graph = inner, CW_BIND({"m", cw_slice(input, 4, 12)})));
    OK(ADD(fill, .to = cw_slice(whole, 0, 12)));
    OK(ADD(fill, .to = cw_slice(whole, 15, 1)));
    OK(ADD(fill, .to = cw_slice(whole, 16, 16)));
    SAME_TEXT(edges(), "2>4");
}

Test(nesting, an_unset_input_defers_the_checks_until_it_is_bound) {
    cw_graph *inner = new_graph();
    OK(ADD_TO(inner, copy, .to = cw_slice(new_input(inner, "m", cw_unset()), 8, 4),
              .from = cw_i32(1)));
    FAILS(ADD(subgraph, .graph = inner, CW_BIND({"m", graph_buffer(11)})), CW_E_MISMATCH,
          "does not fit in 11");
    FAILS(ADD(subgraph, .graph = inner, CW_BIND({"m", cw_unset()})), CW_E_INVALID, "only an input");
    OK(ADD(subgraph, .graph = inner, CW_BIND({"m", new_input(graph, "later", cw_unset())})));
    OK(ADD(subgraph, .graph = inner, CW_BIND({"m", graph_buffer(12)})));
}

static void count_destroy(void *count) {
    ++*(int *)count;
}

Test(nesting, a_graph_is_inlined_whole_or_not_at_all) {
    int destroyed = 0;
    cw_graph *inner;
    OK(cw_graph_create(ctx, CW_DESC(graph, .name = "plugin"), &inner));
    OK(ADD_TO(inner, subgraph, .graph = stage(1)));
    OK(ADD_TO(inner, host, .name = "log", .callback = do_nothing, .user = &destroyed,
              .destroy = count_destroy));
    FAILS(ADD(if, .name = "maybe", .condition = cw_u32(1), .body = inner), CW_E_INVALID,
          "node 1 (if maybe): .body: graph plugin: node 4 (host log): a conditional body cannot "
          "hold");
    cr_assert(node_count() == 0 && !*inputs_of(graph));

    cw_graph *outer;
    OK(cw_graph_create(ctx, NULL, &outer));
    OK(ADD_TO(outer, subgraph, .name = "maybe", .graph = inner));
    FAILS(ADD_TO(outer, subgraph, .name = "maybe", .graph = inner), CW_E_INVALID,
          "already has an input 'maybe.level'");
    SAME_TEXT(inputs_of(outer), "maybe.level maybe.out");
    OK(cw_graph_release(inner));
    cr_assert_eq(destroyed, 0);
    OK(cw_graph_release(outer));
    cr_assert_eq(destroyed, 1);
}

Test(nesting, bodies_share_an_input_only_if_they_agree_on_it) {
#define EITHER(...) \
    ADD(if, .condition = cw_u32(1), .body = stage(1), .else_body = stage(2), CW_BIND(__VA_ARGS__))
    FAILS(EITHER({"out", graph_buffer(8)}), CW_E_MISMATCH, ".else_body", "'level'",
          "set its value with .bind");
    OK(EITHER({"out", graph_buffer(8)}, {"level", cw_i32(3)}));
}

Test(nesting, an_allocation_is_bound_only_until_it_is_freed) {
    cw_value memory;
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 8), &memory, NULL));
    OK(ADD(subgraph, .name = "a", .graph = stage(1), CW_BIND({"out", memory})));
    OK(ADD(free, .memory = memory));
    SAME_TEXT(edges(), "1>4 3>4 4>5");
    FAILS(ADD(subgraph, .name = "b", .graph = stage(1), CW_BIND({"out", memory})), CW_E_INVALID,
          "freed by node 5");
}

Test(nesting, conditions_and_limits_are_checked) {
    cw_graph *body = new_graph();
    const cw_value word = graph_buffer(4);
#define LOOP(...) ADD(while, .body = body, __VA_ARGS__)
    FAILS(ADD(if, .body = body), CW_E_INVALID, ".condition");
    FAILS(ADD(if, .condition = word), CW_E_INVALID, ".body");
    FAILS(ADD(switch, .condition = word), CW_E_INVALID, ".bodies");
    FAILS(LOOP(.name = "solve"), CW_E_INVALID, "(while solve)", ".max_iterations");
    FAILS(LOOP(.condition = cw_u32(1)), CW_E_INVALID, "no iteration can change");
    FAILS(LOOP(.condition = cw_f32(1)), CW_E_MISMATCH, "a cw_f32");
    FAILS(LOOP(.condition = graph_buffer(8)), CW_E_MISMATCH, "8 bytes, and must be 4");
    FAILS(LOOP(.condition = cw_slice(graph_buffer(8), 1, 4)), CW_E_MISMATCH, "aligned");
    FAILS(LOOP(.max_iterations = cw_i32(-1)), CW_E_INVALID, "negative");
    FAILS(LOOP(.max_iterations = word), CW_E_MISMATCH, "an integer");
    FAILS(LOOP(.condition = word, .passes = word), CW_E_INVALID, "the same memory");
    FAILS(LOOP(.condition = word, .passes = cw_var(symbol_of(mod, "first"))), CW_E_INVALID,
          "__constant__");
    FAILS(LOOP(.condition = word, .enabled = word), CW_E_MISMATCH, ".enabled", "an integer");
    cr_assert_eq(node_count(), 0);
}

Test(nesting, a_graph_can_be_added_to_itself_until_a_limit_stops_it) {
    OK(ADD(fill, .to = graph_buffer(4)));
    OK(ADD(subgraph, .graph = graph));
    cr_assert_eq(node_count(), 3);

    cw_graph *inner = new_graph();
    for (int depth = 0; depth < 64; depth++) {
        cw_graph *outer = new_graph();
        OK(ADD_TO(outer, subgraph, .graph = inner));
        inner = outer;
    }
    FAILS(ADD(subgraph, .graph = inner), CW_E_LIMIT, "64 deep");
    FAILS(ADD(switch, .condition = cw_u32(0), .bodies = &inner, .body_count = 4097), CW_E_LIMIT,
          "4096");
}

Test(nesting, a_graph_of_another_context_is_refused) {
    cw_context *other;
    cw_graph *theirs;
    OK(cw_context_create(CW_DESC(context, .plan_for_sm = 80), &other));
    OK(cw_graph_create(other, NULL, &theirs));
    FAILS(ADD(subgraph, .graph = theirs), CW_E_INVALID, "another cw_context");
    FAILS(ADD_TO(theirs, event_record, .event = new_event(0)), CW_E_INVALID, "another cw_context");
    OK(cw_graph_release(theirs));
    OK(cw_context_release(other));
}
