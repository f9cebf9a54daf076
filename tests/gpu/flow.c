/* Subgraphs and conditionals. */
#include "../support/scene.h"

TestSuite(flow, .init = open_gpu_scene, .fini = close_scene);

/* Adds its input "amount" to its input "word". */
static cw_graph *incrementer(int amount) {
    cw_graph *body = new_graph();
    const cw_value word = new_input(body, "word", cw_null());
    add_increment(body, word, new_input(body, "amount", cw_i32(amount)));
    return body;
}

Test(flow, each_copy_of_a_subgraph_has_its_own_inputs_and_buffers) {
    cw_buffer *out = new_buffer(8, 0);
    cw_graph *tally;
    cw_value sum;
    OK(cw_graph_create(ctx, NULL, &tally));
    OK(cw_graph_add_buffer(tally, "sum", 4, &sum));
    add_increment(tally, sum, new_input(tally, "step", cw_i32(1)));
    OK(ADD_TO(tally, copy, .to = new_input(tally, "out", sum), .from = sum,
              .enabled = new_input(tally, "on", cw_u8(0))));
    OK(ADD(subgraph, .name = "a", .graph = tally,
           CW_BIND({"out", word_of(out, 0)}, {"on", cw_u8(1)})));
    OK(ADD(subgraph, .name = "b", .graph = tally,
           CW_BIND({"out", word_of(out, 1)}, {"on", cw_u8(1)})));
    OK(cw_graph_release(tally));

    cw_exec *exec = instantiate(graph);
    cw_value step;
    OK(cw_graph_find_input(graph, "b.step", &step));
    run(exec);
    OK(cw_exec_set(exec, step, cw_i32(10)));
    run(exec);
    SAME_TEXT(ints_of(out, 2), "2 11");
}

Test(flow, a_subgraphs_array_follows_its_parents_inputs_in_queued_launches) {
    enum { LAUNCHES = 6, MOST = 1 << 20 };
    static const uint32_t counts[LAUNCHES] = {3, 0, 1000, 7, MOST, 1001};
    cw_graph *inner = new_graph();
    const cw_value n = new_input(inner, "n", cw_u32(0));
    cw_value scratch;
    OK(cw_graph_add_array(inner, CW_DESC(array, .item_size = sizeof(int), .counts = {n}),
                          &scratch));
    OK(ADD_TO(inner, fill, .to = scratch, .value = n));
    OK(cw_graph_add_kernel(inner,
                           PROBE("add", .threads = {n}, .block = {256},
                                 CW_ARGS(scratch, cw_in(scratch), cw_i32(1), n)),
                           NULL));
    OK(ADD_TO(inner, copy, .to = new_input(inner, "out", cw_null()), .from = scratch));
    const cw_value count = new_input(graph, "count", cw_u32(0));
    const cw_value out = new_input(graph, "out", cw_null());
    OK(ADD(while, .max_iterations = cw_u8(2), .body = inner, CW_BIND({"n", count}, {"out", out})));
    cw_exec *exec = instantiate(graph);

    cw_buffer *results[LAUNCHES];
    for (size_t i = 0; i < LAUNCHES; i++)
        results[i] = new_buffer(sizeof(int[MOST + 1]), 0);
    for (size_t i = 0; i < LAUNCHES; i++) {
        OK(cw_exec_set(exec, count, cw_u32(counts[i])));
        OK(cw_exec_set(exec, out, cw_slice(cw_buf(results[i]), 0, counts[i] * sizeof(int))));
        OK(cw_exec_launch(exec, NULL, NULL));
    }
    for (size_t i = 0; i < LAUNCHES; i++) {
        cr_expect_eq(read_int(results[i], counts[i]), 0);
        if (counts[i])
            cr_expect_eq(read_int(results[i], counts[i] - 1), (int)counts[i] + 1);
    }
}

Test(flow, if_and_else_follow_what_the_launch_wrote) {
    cw_buffer *out = new_buffer(16, 0);
    const cw_value flag = graph_buffer(4);
    const cw_value wanted = new_input(graph, "wanted", cw_i32(0));
    cw_graph *other = new_graph();
    add_increment(other, word_of(out, 1), cw_i32(1));
    OK(ADD_PROBE("store", CW_ARGS(cw_out(flag), wanted)));
    OK(ADD(if, .condition = flag, .body = incrementer(1), .else_body = other,
           CW_BIND({"word", word_of(out, 0)})));
    OK(ADD(if, .name = "second", .condition = wanted, .body = incrementer(1),
           CW_BIND({"word", word_of(out, 2)})));
    OK(ADD(if, .condition = flag, .body = new_graph()));
    cw_exec *exec = instantiate(graph);

    count_builds();
    close_gate(NULL);
    static const int values[] = {0, 1, -7, 0, 256};
    for (size_t i = 0; i < 5; i++) {
        OK(cw_exec_set(exec, wanted, cw_i32(values[i])));
        OK(cw_exec_launch(exec, NULL, NULL));
    }
    open_gate();
    SAME_TEXT(ints_of(out, 3), "3 2 3");
    cr_assert_eq(builds, 0);
}

Test(flow, a_switch_runs_one_body_or_none) {
    cw_buffer *out = new_buffer(4, 0);
    const cw_value choice = new_input(graph, "choice", cw_u32(0));
    const cw_value index = graph_buffer(4);
    cw_graph *bodies[4] = {new_graph(), NULL, new_graph(), new_graph()};
    add_increment(bodies[0], cw_buf(out), cw_i32(1));
    add_increment(bodies[2], cw_buf(out), cw_i32(10));
    add_increment(bodies[3], cw_buf(out), cw_i32(100));
    OK(ADD(copy, .to = index, .from = choice));
    OK(ADD(switch, .condition = index, .bodies = bodies, .body_count = 4));
    cw_exec *exec = instantiate(graph);
    static const uint32_t choices[] = {0, 1, 2, 2, 3, 3, 3, 4, UINT32_MAX};
    for (size_t i = 0; i < 9; i++) {
        OK(cw_exec_set(exec, choice, cw_u32(choices[i])));
        OK(cw_exec_launch(exec, NULL, NULL));
    }
    cr_assert_eq(read_int(out, 0), 321);
}

Test(flow, a_loop_tests_its_condition_and_limit_before_each_iteration) {
    cw_buffer *out = new_buffer(8, CW_BUFFER_HOST);
    const cw_value start = new_input(graph, "start", cw_i32(0));
    const cw_value limit = new_input(graph, "limit", cw_u64(0));
    OK(ADD(copy, .to = word_of(out, 0), .from = start));
    OK(ADD(while, .condition = word_of(out, 0), .max_iterations = limit, .passes = word_of(out, 1),
           .body = incrementer(-1), CW_BIND({"word", word_of(out, 0)})));
    cw_exec *exec = instantiate(graph);
    static const struct {
        int start;
        uint64_t limit;
        const char *result;
    } rounds[] = {{5, 9, "0 5"},
                  {5, 3, "2 3"},
                  {0, 9, "0 0"},
                  {5, 0, "5 0"},
                  {1000, UINT64_C(1) << 32, "0 1000"}};
    for (size_t i = 0; i < 5; i++) {
        OK(cw_exec_set(exec, start, cw_i32(rounds[i].start)));
        OK(cw_exec_set(exec, limit, cw_u64(rounds[i].limit)));
        run(exec);
        SAME_TEXT(ints_of(out, 2), rounds[i].result);
    }
}

Test(flow, an_inner_loop_starts_anew_and_constants_change_between_iterations) {
    cw_buffer *list = new_buffer(64, 0);
    cw_graph *inner = new_graph();
    cw_value word;
    OK(cw_graph_add_buffer(inner, NULL, 4, &word));
    OK(ADD_TO(inner, copy, .to = cw_var(symbol_of(mod, "first")),
              .from = new_input(inner, "pass", word)));
    OK(cw_graph_add_kernel(inner, PROBE("log_first", ONE_THREAD, CW_ARGS(cw_buf(list))), NULL));

    cw_graph *outer = new_graph();
    OK(cw_graph_add_buffer(outer, NULL, 4, &word));
    OK(ADD_TO(outer, while, .max_iterations = cw_u32(3), .passes = word, .body = inner,
              CW_BIND({"pass", word})));
    OK(ADD_TO(outer, constant, .module = mod, .symbol = "first", .value = cw_i32(77)));
    OK(cw_graph_add_kernel(outer, PROBE("log_first", ONE_THREAD, CW_ARGS(cw_buf(list))), NULL));
    OK(ADD(while, .max_iterations = cw_u32(2), .body = outer));
    run(instantiate(graph));
    SAME_TEXT(ints_of(list, 9), "8 0 1 2 77 0 1 2 77");
}

Test(flow, a_constant_that_a_body_may_have_written_is_written_again) {
    cw_buffer *list = new_buffer(64, 0);
    const cw_value go = new_input(graph, "go", cw_u32(1));
    cw_graph *body = new_graph();
    OK(ADD_TO(body, constant, .module = mod, .symbol = "first", .value = cw_i32(6)));
    OK(ADD(constant, .module = mod, .symbol = "first", .value = cw_i32(5)));
    OK(ADD(if, .condition = go, .body = body));
    OK(ADD_PROBE("log_first", CW_ARGS(cw_buf(list))));
    cw_exec *exec = instantiate(graph);
    run(exec);
    OK(cw_exec_set(exec, go, cw_u32(0)));
    run(exec);
    SAME_TEXT(ints_of(list, 3), "2 6 5");
}

Test(flow, a_body_uses_allocations_pinned_memory_and_wide_fills) {
    cw_buffer *pinned = new_buffer(16, CW_BUFFER_HOST);
    int *host = cw_buffer_data(pinned);
    cw_graph *body = new_graph();
    const cw_value scratch = new_input(body, "scratch", cw_slice(cw_buf(new_buffer(8, 0)), 0, 8));
    const cw_value big = cw_slice(cw_var(symbol_of(mod, "target")), 0, 8);
    OK(ADD_TO(body, fill, .to = big, .value = cw_u64(UINT64_C(4) << 32 | 3)));
    OK(ADD_TO(body, copy, .to = scratch, .from = big));
    OK(ADD_TO(body, copy, .to = cw_host(host, 8), .from = scratch));
    OK(ADD_TO(body, copy, .to = cw_host(host + 2, 8), .from = cw_host(host, 8)));
    cw_value allocation;
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 8), &allocation, NULL));
    OK(ADD(if, .condition = cw_u32(1), .body = body, CW_BIND({"scratch", allocation})));
    run(instantiate(graph));
    SAME_TEXT(ints_of(pinned, 4), "3 4 3 4");
}

Test(flow, rebinding_a_body_to_pageable_memory_is_refused_at_launch) {
    cw_buffer *out = new_buffer(4, 0);
    cw_graph *body = new_graph();
    OK(ADD_TO(body, fill, .to = new_input(body, "to", cw_buf(out)), .value = cw_i32(9)));
    OK(ADD(if, .name = "maybe", .condition = cw_u32(1), .body = body));
    cw_exec *exec = instantiate(graph);
    cw_value to;
    int pageable = 0;
    OK(cw_graph_find_input(graph, "maybe.to", &to));
    OK(cw_exec_set(exec, to, cw_host(&pageable, sizeof pageable)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_INVALID, "node 1 (if maybe): node 2 (fill)",
          "'maybe.to'", "pageable");
    OK(cw_exec_set(exec, to, cw_buf(out)));
    run(exec);
    cr_assert(read_int(out, 0) == 9 && pageable == 0);
}

Test(flow, a_forgotten_binding_is_named_at_launch) {
    cw_buffer *out = new_buffer(8, 0);
    cw_graph *body = new_graph();
    add_increment(body, cw_slice(new_input(body, "state", cw_unset()), 4, 4), cw_i32(1));
    const cw_value on = new_input(graph, "on", cw_u8(1));
    const cw_value go = new_input(graph, "go", cw_unset());
    OK(ADD(while, .name = "solve", .enabled = on, .condition = go, .max_iterations = cw_u8(3),
           .body = body));
    cw_exec *exec = instantiate(graph);
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_INVALID, "node 1 (while solve)",
          "'go' has no value");
    OK(cw_buffer_write(out, 0, &(int){1}, 4));
    OK(cw_exec_set(exec, go, word_of(out, 0)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_INVALID, "node 2 (kernel add)",
          "'solve.state' has no value");
    OK(cw_exec_set(exec, on, cw_u8(0)));
    run(exec);

    cw_value state;
    OK(cw_graph_find_input(graph, "solve.state", &state));
    OK(cw_exec_set(exec, on, cw_u8(1)));
    OK(cw_exec_set(exec, state, cw_buf(out)));
    run(exec);
    SAME_TEXT(ints_of(out, 2), "1 3");
    OK(cw_exec_set(exec, state, cw_unset()));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_INVALID, "no value");
}

Test(overlap, execs_with_loops_run_side_by_side_on_their_own_streams, .init = open_gpu_scene,
     .fini = close_scene) {
    const cw_value word = new_input(graph, "word", cw_unset());
    cw_graph *body = incrementer(1);
    for (int i = 0; i < 3; i++)
        OK(ADD(while, .max_iterations = cw_i32(i), .body = body,
               CW_BIND({"word", word}, {"amount", cw_i32(1)})));
    cw_graph *idle = new_graph();
    const cw_value on = new_input(graph, "on", cw_u8(1));
    OK(ADD_TO(idle, fill, .to = cw_buf(new_buffer(4, 0)),
              .enabled = new_input(idle, "on", cw_u8(1))));
    OK(ADD(while, .max_iterations = cw_u8(3), .body = idle, CW_BIND({"on", on})));
    OK(ADD(while, .max_iterations = cw_u8(3), .body = new_graph()));
    SAME_TEXT(run_side_by_side(word, on), "150 150 150 150 150 150");
}

Test(flow, loops_nest_as_deep_as_the_limit) {
    cw_buffer *out = new_buffer(4, 0);
    cw_graph *body = new_graph();
    add_increment(body, cw_buf(out), cw_i32(1));
    for (int depth = 0; depth < 64; depth++) {
        cw_graph *outer = new_graph();
        OK(ADD_TO(outer, while, .max_iterations = cw_i32(depth % 16 ? 1 : 2), .body = body));
        body = outer;
    }
    run(instantiate(body));
    cr_assert_eq(read_int(out, 0), 16);
}

Test(flow, execs_with_independent_branches_run_on_their_own_streams) {
    enum { EXECS = 6, BRANCHES = 16, LAUNCHES = 400 };
    const cw_value words = new_input(graph, "words", cw_unset());
    cw_graph *body = incrementer(1);
    for (size_t i = 0; i < BRANCHES; i++)
        OK(ADD(if, .condition = cw_u32(i % 4 != 3), .body = i % 4 == 2 ? new_graph() : body,
               .else_body = i % 4 > 1 ? body : NULL,
               CW_BIND({"word", cw_slice(words, i * sizeof(int), sizeof(int))},
                       {"amount", cw_i32(1)})));
    SAME_TEXT(edges(), "");
    cw_buffer *outs[EXECS];
    cw_exec *execs[EXECS];
    cw_stream *streams[EXECS];
    for (size_t i = 0; i < EXECS; i++) {
        execs[i] = instantiate(graph);
        streams[i] = new_stream();
        OK(cw_exec_set(execs[i], words, cw_buf(outs[i] = new_buffer(sizeof(int[BRANCHES]), 0))));
    }
    for (size_t i = 0; i < (size_t)EXECS * LAUNCHES; i++)
        OK(cw_exec_launch(execs[i % EXECS], streams[i % EXECS], NULL));
    for (size_t i = 0; i < (size_t)EXECS * BRANCHES; i++)
        cr_assert_eq(read_int(outs[i / BRANCHES], i % BRANCHES), i % 4 == 2 ? 0 : LAUNCHES);
}
