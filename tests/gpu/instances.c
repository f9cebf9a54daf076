/* An exec keeps a few CUgraphExecs with different edges, and goes back to one when its inputs
 * overlap in the same way again. */
#include "../support/scene.h"

static cw_buffer *words;
static cw_value from, to;

/* Nodes 1 and 2 add to `from` and `to`, so they have an edge only if those are the same. */
static void open_two_increments(void) {
    open_gpu_scene();
    words = new_buffer(64, 0);
    from = new_input(graph, "from", word_of(words, 0));
    to = new_input(graph, "to", word_of(words, 1));
    add_increment(graph, from, cw_i32(1));
    add_increment(graph, to, cw_i32(1));
    count_builds();
}

TestSuite(instances, .init = open_two_increments, .fini = close_scene);

static void set_in_place(cw_exec *exec, bool in_place) {
    OK(cw_exec_set(exec, to, word_of(words, in_place ? 0 : 1)));
}

Test(instances, two_ways_to_overlap_need_two_graphs) {
    cw_exec *exec = instantiate(graph);
    for (int i = 0; i < 20; i++) {
        set_in_place(exec, i % 2);
        OK(cw_exec_launch(exec, NULL, NULL));
    }
    SAME_TEXT(ints_of(words, 2), "30 10");
    cr_assert_eq(builds, 2);
}

static void store_argument(void *user, const cw_value *args) {
    *(int *)user = (int)args[0].as.i64;
}

Test(instances, an_earlier_graph_learns_of_what_was_set_while_another_ran) {
    int seen = 0;
    cw_buffer *out = new_buffer(24, 0);
    const cw_value value = new_input(graph, "value", cw_i32(1));
    const cw_value on = new_input(graph, "on", cw_u8(1));
    OK(ADD(constant, .module = mod, .symbol = "first", .value = value));
    OK(ADD_PROBE("store", CW_ARGS(word_of(out, 3), value)));
    OK(ADD(constant, .module = mod, .symbol = "middle", .value = value));
    OK(ADD_PROBE("read_constants", CW_ARGS(cw_slice(cw_buf(out), 0, 12))));
    OK(ADD(fill, .to = word_of(out, 4), .value = value));
    OK(ADD_PROBE("store", CW_ARGS(word_of(out, 5), value), .enabled = on));
    OK(ADD(host, .callback = store_argument, .user = &seen, CW_ARGS(value)));
    cw_exec *exec = instantiate(graph);
    run(exec);

    set_in_place(exec, true);
    OK(cw_exec_set(exec, value, cw_i32(2)));
    run(exec);
    OK(cw_exec_set(exec, value, cw_i32(7)));
    OK(cw_exec_set(exec, on, cw_u8(0)));
    run(exec);
    OK(cw_buffer_write(out, 0, (int[6]){0}, 24));
    seen = 0;

    set_in_place(exec, false);
    run(exec);
    SAME_TEXT(ints_of(out, 6), "7 7 3 7 7 0");
    cr_assert_eq(seen, 7);
    cr_assert_eq(builds, 2);
}

/* The first graph's 2D copy has the right shape again, but the memory that it names is gone. */
Test(instances, an_earlier_graph_does_not_use_staging_memory_that_was_replaced) {
    static int rows[1 << 16];
    cw_buffer *out = new_buffer(2 * sizeof rows, 0);
    const cw_value height = new_input(graph, "height", cw_u32(2));
    OK(ADD(copy, .to = cw_buf(out), .from = cw_host(rows, sizeof rows), .width = cw_u32(4),
           .height = height, .to_pitch = cw_u32(8)));
    cw_exec *exec = instantiate(graph);
    run(exec);
    set_in_place(exec, true);
    OK(cw_exec_set(exec, height, cw_u32(1 << 16)));
    run(exec);

    set_in_place(exec, false);
    OK(cw_exec_set(exec, height, cw_u32(2)));
    rows[0] = 5;
    rows[1] = 6;
    run(exec);
    SAME_TEXT(ints_of(out, 3), "5 0 6");
}

/* The failed launch gets as far as enabling the constant in the first graph. */
Test(instances, an_earlier_graph_finishes_an_update_that_failed) {
    cw_buffer *out = new_buffer(12, 0);
    const cw_value on = new_input(graph, "on", cw_u8(0));
    const cw_value value = new_input(graph, "value", cw_i32(5));
    const cw_value threads = new_input(graph, "threads", cw_i32(1));
    OK(ADD(constant, .module = mod, .symbol = "first", .value = value, .enabled = on));
    OK(cw_graph_add_kernel(
        graph, PROBE("read_constants", .threads = {threads}, .block = {1}, CW_ARGS(cw_buf(out))),
        NULL));
    cw_exec *exec = instantiate(graph);
    OK(cw_exec_set(exec, on, cw_u8(1)));
    OK(cw_exec_set(exec, threads, cw_i32(-1)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_INVALID, "read_constants");

    OK(cw_exec_set(exec, threads, cw_i32(1)));
    set_in_place(exec, true);
    run(exec);
    set_in_place(exec, false);
    OK(cw_exec_set(exec, value, cw_i32(42)));
    run(exec);
    SAME_TEXT(ints_of(out, 3), "42 2 3");
    cr_assert_eq(builds, 2);
}

Test(instances, the_graph_that_was_used_longest_ago_is_dropped) {
    for (size_t i = 2; i < 5; i++)
        add_increment(graph, word_of(words, i), cw_i32(1));
    cw_exec *exec = instantiate(graph);
    static const struct {
        size_t word;
        unsigned builds;
    } turns[] = {{0, 2}, {2, 3}, {3, 4}, {1, 4}, {4, 5}, {2, 5}, {3, 5}, {1, 5}, {0, 6}};
    for (size_t i = 0; i < sizeof turns / sizeof *turns; i++) {
        OK(cw_exec_set(exec, to, word_of(words, turns[i].word)));
        OK(cw_exec_launch(exec, NULL, NULL));
        cr_assert_eq(builds, turns[i].builds, "turn %zu: %u", i, builds);
    }
    SAME_TEXT(ints_of(words, 5), "11 2 11 11 10");
}

Test(instances, a_reload_drops_them_all) {
    cw_exec *exec = instantiate(graph);
    set_in_place(exec, true);
    run(exec);
    OK(cw_module_reload(mod, CW_DESC(reload, .path = built("modules/probes.fatbin"))));
    run(exec);
    set_in_place(exec, false);
    run(exec);
    SAME_TEXT(ints_of(words, 2), "5 1");
    cr_assert_eq(builds, 4);
}

Test(instances, graphs_that_allocate_are_not_kept) {
    cw_value memory;
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 4), &memory, NULL));
    OK(ADD_PROBE("store", CW_ARGS(memory, cw_i32(9))));
    OK(ADD(copy, .to = to, .from = memory));
    cw_exec *exec = instantiate(graph);
    for (int i = 1; i <= 2; i++) {
        set_in_place(exec, i % 2);
        run(exec);
    }
    SAME_TEXT(ints_of(words, 2), "10 9");
    cr_assert_eq(builds, 3);
}
