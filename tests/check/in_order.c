/* CW_EXEC_IN_ORDER. The fake driver runs nothing side by side, so these look at the steps. */
#include "../driver/common.h"
#include "exec/exec.h"

#include <stdio.h>

static cw_exec *exec;

static void open_in_order(void) {
    (void)use_fake_driver(CUDA_VERSION, NULL);
    open_fake_scene();
}

static void close_in_order(void) {
    OK(cw_exec_release(exec));
    close_scene();
}

TestSuite(in_order, .init = open_in_order, .fini = close_in_order);

static void add_store(cw_graph *owner, cw_value to) {
    OK(cw_graph_add_kernel(
        owner, PROBE("store", ONE_THREAD, .flags = CW_KERNEL_NO_GLOBALS, CW_ARGS(to, cw_i32(1))),
        NULL));
}

static cw_graph *graph_of_stores(size_t count) {
    cw_graph *stores = new_graph();
    for (size_t i = 0; i < count; i++)
        add_store(stores, cw_buf(new_buffer(sizeof(int), 0)));
    return stores;
}

static void make_exec(uint32_t flags) {
    OK(cw_exec_release(exec));
    OK(cw_graph_instantiate(graph, CW_DESC(exec, .flags = flags), &exec));
}

/* The edges between the steps of different nodes, as "1>2 2>3". A star marks a programmatic one. */
static const char *built_edges(void) {
    static char text[512];
    const cw_step_list *list = &exec->instances[0]->lowering.list;
    *text = '\0';
    for (cw_step_id id = 1; id <= cw_steps_count(list); id++) {
        const cw_step *step = cw_steps_at(list, id);
        for (size_t i = 0; i < step->sources.count; i++) {
            const cw_node from = cw_steps_at(list, cw_steps_source(list, step, i))->node;
            if (from != step->node)
                (void)snprintf(text + strlen(text), sizeof text - strlen(text), "%s%u>%u%s",
                               *text ? " " : "", from, step->node, step->edge ? "*" : "");
        }
    }
    return text;
}

Test(in_order, independent_nodes_form_a_line) {
    graph = graph_of_stores(4);
    make_exec(0);
    SAME_TEXT(built_edges(), "");
    make_exec(CW_EXEC_IN_ORDER);
    SAME_TEXT(built_edges(), "1>2 2>3 3>4");
    SAME_TEXT(edges(), "");
}

Test(in_order, subgraphs_join_the_line_and_each_body_has_its_own) {
    cw_graph *body = graph_of_stores(1);
    OK(ADD_TO(body, subgraph, .graph = graph_of_stores(2)));
    OK(ADD(subgraph, .graph = graph_of_stores(2)));
    OK(ADD(if, .condition = cw_u32(1), .body = body, .else_body = graph_of_stores(2)));
    add_store(graph, cw_buf(new_buffer(sizeof(int), 0)));
    make_exec(CW_EXEC_IN_ORDER);
    SAME_TEXT(built_edges(), "2>3 3>4 5>7 7>8 9>10 4>11");
}

Test(in_order, the_line_holds_when_inputs_change) {
    cw_buffer *words = new_buffer(sizeof(int[3]), 0);
    const cw_value moving = new_input(graph, "moving", word_of(words, 0));
    const cw_value on = new_input(graph, "on", cw_u32(1));
    add_store(graph, word_of(words, 0));
    OK(ADD(fill, .to = word_of(words, 1), .enabled = on));
    add_store(graph, moving);
    make_exec(CW_EXEC_IN_ORDER);
    for (uint32_t i = 0; i < 6; i++) {
        OK(cw_exec_set(exec, moving, word_of(words, i % 3)));
        OK(cw_exec_set(exec, on, cw_u32(i % 2)));
        run(exec);
        SAME_TEXT(built_edges(), "1>2 2>3");
    }
}

Test(in_order, no_kernel_starts_early) {
    cw_module *relay;
    OK(cw_module_load_file(ctx, built("modules/relay.fatbin"),
                           CW_DESC(module, .flags = CW_MODULE_OVERLAP_LAUNCHES), &relay));
    const cw_value word = cw_buf(new_buffer(sizeof(int), 0));
    for (int i = 0; i < 2; i++)
        OK(ADD(kernel, .module = relay, .kernel = "pass", ONE_THREAD, CW_ARGS(word, word)));
    OK(cw_module_release(relay));
    make_exec(0);
    SAME_TEXT(built_edges(), "1>2*");
    make_exec(CW_EXEC_IN_ORDER);
    SAME_TEXT(built_edges(), "1>2");
}

Test(in_order, the_picture_gives_the_reason) {
    const cw_value word = cw_buf(new_buffer(sizeof(int), 0));
    graph = graph_of_stores(1);
    add_store(graph, word);
    add_store(graph, word);
    make_exec(CW_EXEC_IN_ORDER);
    const char *path = built("tests/in_order.dot");
    OK(cw_exec_write_dot(exec, path));
    size_t size;
    char *text = read_file(path, &size);
    HOLDS(text, "n1 -> n2 [label=\" CW_EXEC_IN_ORDER\\l\"]");
    HOLDS(text, "n2 -> n3 [label=\" also writes the buffer at");
    free(text);
}

Test(in_order, the_environment_sets_it_for_a_new_context) {
    cr_assert_eq(setenv("CW_IN_ORDER", "1", 1), 0);
    close_scene();
    open_fake_scene();
    graph = graph_of_stores(3);
    make_exec(0);
    SAME_TEXT(built_edges(), "1>2 2>3");
}
