/* The warning for a graph's own memory that is read before it is written. */
#include "../support/scene.h"

TestSuite(unwritten, .init = open_planned_scene, .fini = close_scene);

static int result[2];

static void add_download(cw_graph *owner, cw_value from) {
    OK(ADD_TO(owner, copy, .to = cw_host(result, sizeof result), .from = from));
}

Test(unwritten, an_early_read_is_named_once) {
    cw_value out;
    OK(cw_graph_add_buffer(graph, "out", sizeof result, &out));
    add_download(graph, out);
    add_download(graph, out);
    SAME_TEXT(warnings,
              "node 1 (copy) reads bytes of buffer 'out' that no earlier node writes, and so "
              "gets zeros in the first launch\n");
}

Test(unwritten, an_allocation_and_another_slice_count_too) {
    cw_value scratch;
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .name = "scratch", .size = 16), &scratch, NULL));
    OK(ADD(fill, .to = cw_slice(scratch, 0, 8)));
    add_download(graph, cw_slice(scratch, 0, 8));
    SAME_TEXT(warnings, "");
    add_download(graph, cw_slice(scratch, 8, 8));
    SAME_TEXT(warnings,
              "node 4 (copy) reads bytes of allocation 'scratch' that no earlier node writes, "
              "and so gets undefined bytes\n");
}

Test(unwritten, a_node_reads_before_it_writes) {
    const cw_value word = graph_buffer(4);
    OK(ADD_PROBE("add", CW_ARGS(cw_out(word), cw_in(word), cw_i32(1), cw_u32(1))));
    SAME_TEXT(warnings, "node 1 (kernel add) reads bytes of unnamed buffer 1 that no earlier node "
                        "writes, and so gets zeros in the first launch\n");
}

Test(unwritten, cw_inout_and_a_stored_address_are_quiet) {
    const cw_value sum = graph_buffer(sizeof result);
    const cw_value pointee = graph_buffer(sizeof result);
    add_increment(graph, sum, cw_i32(1));
    OK(ADD(constant, .module = mod, .symbol = "target", .value = pointee));
    add_download(graph, sum);
    add_download(graph, pointee);
    add_download(graph, cw_buf(new_buffer(sizeof result, 0)));
    SAME_TEXT(warnings, "");
}

Test(unwritten, a_subgraph_is_judged_by_what_is_bound_to_it) {
    cw_graph *inner = new_graph();
    cw_value own;
    OK(cw_graph_add_buffer(inner, "own", sizeof result, &own));
    add_download(inner, own);
    add_download(inner, new_input(inner, "source", cw_unset()));
    *warnings = '\0';
    cw_value frame;
    OK(cw_graph_add_buffer(graph, "frame", sizeof result, &frame));
    OK(ADD(subgraph, .graph = inner, CW_BIND({"source", frame})));
    SAME_TEXT(warnings,
              "node 3 (copy) reads bytes of buffer 'frame' that no earlier node writes, and "
              "so gets zeros in the first launch\n");
}

Test(unwritten, a_slice_of_an_input_is_only_those_bytes) {
    const cw_value memory = new_input(graph, "memory", graph_buffer(16));
    OK(ADD(fill, .to = cw_slice(memory, 0, 8)));
    add_download(graph, cw_slice(memory, 0, 8));
    SAME_TEXT(warnings, "");
    add_download(graph, cw_slice(memory, 8, 8));
    SAME_TEXT(warnings,
              "node 3 (copy) reads bytes of unnamed buffer 1 that no earlier node writes, and "
              "so gets zeros in the first launch\n");
}

Test(unwritten, a_whole_array_is_written_whatever_its_size) {
    cw_value array;
    const cw_value count = new_input(graph, "count", cw_u32(0));
    OK(cw_graph_add_array(graph, CW_DESC(array, .item_size = 1, .counts = {count}), &array));
    OK(ADD(fill, .to = array));
    OK(ADD(copy, .to = cw_host(result, 8), .from = cw_slice(array, 8, 8), .enabled = count));
    SAME_TEXT(warnings, "");
}
