/* The steps of each kind of node, and the edges between them. */
#include "common.h"

TestSuite(lower_nodes, .init = open_lowering, .fini = close_lowering);

Test(lower_nodes, kernels_have_their_launch_shape_and_arguments) {
    const cw_value buffer = graph_buffer(256);
    STORE(graph, cw_slice(buffer, 64, 4), cw_i32(7), .grid = {8, 2}, .shared_bytes = 32);
    STORE(graph, AT(0x1000, 4), cw_i32(8), .threads = {cw_u32(5)});
    STORE(graph, cw_out(buffer), cw_i32(9), .grid = {1});
    SAME_TEXT(listing(),
              "1: node 1: kernel store <<<(8,2,1), (1,1,1), 32>>> (local0+0x40, 0x7)\n"
              "2: node 2: kernel store <<<(5,1,1), (1,1,1), 0>>> (0x1000, 0x8)\n"
              "3: node 3: kernel store <<<(1,1,1), (1,1,1), 0>>> (local0, 0x9) after 1\n");
}

Test(lower_nodes, disabled_and_empty_kernels_keep_their_place) {
    const cw_value word = AT(0x1000, 4);
    STORE(graph, word, cw_i32(1), .threads = {new_input(graph, "count", cw_u32(0))});
    STORE(graph, word, cw_i32(2), .grid = {1}, .enabled = new_input(graph, "on", cw_u8(0)));
    STORE(graph, word, cw_i32(3), .grid = {1});
    SAME_TEXT(outline(), "1: node 1: disabled kernel store\n"
                         "2: node 2: disabled kernel store after 1\n"
                         "3: node 3: kernel store after 2\n");
}

Test(lower_nodes, values_need_to_make_sense_only_while_the_node_is_enabled) {
    static int pageable;
    const cw_value on = new_input(graph, "on", cw_u8(0));
    const cw_value to = new_input(graph, "to", AT(0x1000, 4));
    STORE(graph, to, cw_i32(1), .grid = {1}, .enabled = on, .name = "writer");
    ctx->features &= ~(unsigned)CW_FEATURE_PAGEABLE_ARGUMENTS;
    set_input(to, cw_host(&pageable, sizeof pageable));
    SAME_TEXT(outline(), "1: node 1: disabled empty\n");
    set_input(on, cw_u8(1));
    FAILS(try_to_lower(), CW_E_INVALID, "writer", ".args[0]", "not pinned");
}

static int capture_nothing(void *user, struct CUstream_st *stream, const cw_value *args) {
    (void)user, (void)stream, (void)args;
    return 0;
}

Test(lower_nodes, host_capture_event_and_allocation_nodes) {
    cw_event *event = new_event(0);
    cw_value memory;
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 100), &memory, NULL));
    OK(ADD(capture, .callback = capture_nothing, CW_ARGS(memory)));
    OK(ADD(free, .memory = memory));
    OK(ADD(host, .callback = do_nothing, CW_ARGS(cw_i32(1))));
    OK(ADD(event_record, .event = event));
    OK(ADD(event_wait, .event = event));
    OK(ADD(subgraph, .graph = new_graph()));
    SAME_TEXT(outline(), "1: node 1: alloc local0 of\n"
                         "2: node 2: capture after 1\n"
                         "3: node 3: free local0 of after 2\n"
                         "4: node 4: callback after 3\n"
                         "5: node 5: event record after 4\n"
                         "6: node 6: event wait after 5\n"
                         "7: node 7: empty after 6\n");
}

Test(lower_nodes, each_body_is_a_scope_behind_a_kernel_that_sets_the_condition) {
    cw_graph *bodies[] = {new_graph(), NULL, new_graph()};
    STORE(bodies[0], AT(0x1000, 4), cw_i32(1), .grid = {1});
    STORE(bodies[2], AT(0x1000, 4), cw_i32(2), .grid = {1});
    OK(ADD(switch, .condition = AT(0x2000, 4), .bodies = bodies, .body_count = 3));
    SAME_TEXT(outline(), "1: node 1: conditional handle\n"
                         "2: node 1: kernel built-in set_condition\n"
                         "3: node 1: conditional switch after 2\n"
                         "  4: node 2: kernel store\n"
                         "  5: node 3: kernel store\n");
    HOLDS(listing(), "set_condition <<<(1,1,1), (1,1,1), 0>>> (handle, 0x2000, ");
    cr_assert_eq(lowered.list.scopes.items[cw_steps_at(&lowered.list, 4)->scope].body, 0);
    cr_assert_eq(lowered.list.scopes.items[cw_steps_at(&lowered.list, 5)->scope].body, 2);
}

Test(lower_nodes, many_readers_of_many_writers_meet_in_one_empty_step) {
    enum { WIDTH = 200 };
    const cw_value shared = graph_buffer(sizeof(int) * WIDTH);
    for (size_t i = 0; i < WIDTH; i++)
        STORE(graph, cw_slice(shared, 4 * i, 4), cw_i32(1), .grid = {1});
    for (size_t i = 0; i < WIDTH; i++)
        STORE(graph, AT(0x1000 + 4 * i, 4), cw_i32(2), .grid = {1}, CW_USES(cw_in(shared)));
    OK(try_to_lower());

    cr_assert_eq(cw_steps_count(&lowered.list), 2 * WIDTH + 1);
    const cw_step *join = cw_steps_at(&lowered.list, WIDTH + 1);
    cr_assert(join->kind == CW_STEP_EMPTY && join->sources.count == WIDTH);
    for (cw_step_id id = WIDTH + 2; id <= 2 * WIDTH + 1; id++) {
        const cw_step *reader = cw_steps_at(&lowered.list, id);
        cr_assert(reader->sources.count == 1 &&
                  cw_steps_source(&lowered.list, reader, 0) == WIDTH + 1);
    }
}
