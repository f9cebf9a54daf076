/* The pass that picks edges for programmatic dependent launch. */
#include "common.h"

static cw_module *relay;
static cw_kernel_attributes attributes[16]; /* by node */

static bool has_kernel(cw_context *context) {
    (void)context;
    return true;
}

static cw_status get_attributes(cw_context *context, const cw_step *step,
                                cw_kernel_attributes *out) {
    (void)context;
    *out = attributes[step->node];
    return CW_OK;
}

static void open_relay(void) {
    static const cw_device_queries device = {has_kernel, get_attributes};
    open_lowering();
    options.device = &device;
    OK(cw_module_load_file(ctx, built("modules/relay.fatbin"),
                           CW_DESC(module, .flags = CW_MODULE_OVERLAP_LAUNCHES), &relay));
}

static void close_relay(void) {
    OK(cw_module_release(relay));
    close_lowering();
}

TestSuite(lower_pdl, .init = open_relay, .fini = close_relay);

#define WORD AT(0x1000, 4)
#define PASS_IN(owner, first, second, ...)                                              \
    OK(ADD_TO(owner, kernel, .module = relay, .kernel = "pass", CW_ARGS(first, second), \
              __VA_ARGS__))
#define PASS(...) PASS_IN(graph, WORD, cw_null(), __VA_ARGS__)
#define RELAY(to, from)                                            \
    OK(ADD(kernel, .module = relay, .kernel = "relay", ONE_THREAD, \
           CW_ARGS(to, from, from, cw_u32(0))))

/* The nodes that have a programmatic edge in, as "2 3*". A star marks one that starts once the
 * blocks before it have started. */
static const char *followers(void) {
    static char text[128];
    OK(try_to_lower());
    *text = '\0';
    for (cw_step_id id = 1; id <= cw_steps_count(&lowered.list); id++) {
        const cw_step *step = cw_steps_at(&lowered.list, id);
        if (step->edge != CW_EDGE_FULL)
            (void)snprintf(text + strlen(text), sizeof text - strlen(text), "%s%u%s",
                           *text ? " " : "", step->node,
                           step->edge == CW_EDGE_AFTER_BLOCKS_START ? "*" : "");
    }
    return text;
}

Test(lower_pdl, a_line_of_kernels_and_small_copies_starts_early) {
    OK(ADD(constant, .module = relay, .symbol = "key", .value = cw_u32(1)));
    PASS(ONE_THREAD);
    PASS(ONE_THREAD);
    OK(ADD(copy, .to = WORD, .from = AT(0x2000, 4)));
    SAME_TEXT(outline(), "1: node 1: hoisted constant\n"
                         "2: node 2: kernel pass\n"
                         "3: node 3: kernel pass after the blocks start of 2\n"
                         "4: node 4: kernel built-in copy_fill after the blocks start of 3\n");
}

Test(lower_pdl, kernels_start_earliest_only_where_nothing_runs_beside_them) {
    PASS(ONE_THREAD);
    PASS(ONE_THREAD);
    OK(ADD(while, .max_iterations = cw_u32(1), .body = new_graph()));
    RELAY(cw_null(), WORD);
    SAME_TEXT(followers(), "2*");
    RELAY(cw_null(), WORD);
    SAME_TEXT(followers(), "2");
}

/* The constant cannot be hoisted, and stands beside the kernels. */
Test(lower_pdl, a_timed_launch_has_the_edges_of_an_ordinary_one) {
    OK(ADD(constant, .module = mod, .symbol = "counter", .value = cw_i32(1)));
    PASS(ONE_THREAD);
    PASS(ONE_THREAD);
    SAME_TEXT(followers(), "3*");
    options.timestamps = 0x500;
    SAME_TEXT(followers(), "3*");
}

Test(lower_pdl, a_branch_runs_beside_the_kernels_that_do_not_follow_it) {
    PASS(ONE_THREAD);
    PASS(ONE_THREAD);
    OK(ADD(if, .condition = WORD, .body = new_graph()));
    SAME_TEXT(followers(), "2*");
    RELAY(cw_null(), WORD);
    SAME_TEXT(followers(), "2 4");
}

Test(lower_pdl, a_kernel_leads_one_other_and_joins_have_full_edges) {
    const cw_value other = AT(0x2000, 4);
    PASS_IN(graph, WORD, other, ONE_THREAD);
    PASS_IN(graph, WORD, cw_null(), ONE_THREAD);
    PASS_IN(graph, other, cw_null(), ONE_THREAD);
    PASS_IN(graph, WORD, other, ONE_THREAD);
    PASS(ONE_THREAD);
    SAME_TEXT(followers(), "2 5");
}

Test(lower_pdl, blocks_that_could_pass_the_earlier_ones_wait_for_their_end) {
    for (size_t i = 0; i < 8; i++)
        PASS(.grid = {1}, .block = {i ? 32 : 64}, .priority = i == 7 ? -1 : 0);
    attributes[3].registers = 64;
    attributes[4].static_shared_bytes = 4096;
    attributes[6].has_clusters = true;
    SAME_TEXT(followers(), "2 3* 4 5 6 7 8");
    options.device = NULL;
    SAME_TEXT(followers(), "2 3 4 5 6 7 8");
}

/* Whether the node or nodes that `add` puts in a line of kernels take part. */
#define TAKES_PART(expected, add)                                 \
    do {                                                          \
        graph = new_graph();                                      \
        PASS(ONE_THREAD);                                         \
        add;                                                      \
        PASS(ONE_THREAD);                                         \
        cr_expect_eq(*followers() != '\0', expected, "%s", #add); \
        cw_lowering_free(&lowered);                               \
        lowered = (cw_lowering){0};                               \
    } while (0)

Test(lower_pdl, only_kernels_that_surely_wait_take_part) {
    const cw_value key = cw_var(symbol_of(relay, "key"));
    cw_graph *body = new_graph();
    PASS_IN(body, WORD, cw_null(), ONE_THREAD);

    TAKES_PART(true, RELAY(WORD, cw_in(key)));
    TAKES_PART(false, PASS_IN(graph, WORD, cw_in(key), ONE_THREAD));
    TAKES_PART(true, PASS(.block = {1}, .threads = {new_input(graph, "some", cw_i32(1))}));
    TAKES_PART(true, OK(ADD(subgraph, .graph = body)));
    TAKES_PART(true, OK(ADD(subgraph, .graph = body, .enabled = cw_i32(1))));
    TAKES_PART(false, PASS(.block = {1}, .threads = {new_input(graph, "none", cw_i32(0))}));
    TAKES_PART(false, PASS(ONE_THREAD, .enabled = new_input(graph, "on", cw_i32(0))));
    TAKES_PART(false, PASS(ONE_THREAD, .flags = CW_KERNEL_COOPERATIVE));
    TAKES_PART(false, PASS_IN(graph, WORD, key, ONE_THREAD));
    TAKES_PART(false, PASS_IN(graph, WORD, new_input(graph, "later", cw_unset()), ONE_THREAD));
    TAKES_PART(false, OK(ADD(kernel, .module = relay, .kernel = "textured", ONE_THREAD,
                             CW_ARGS(WORD, cw_u64(0)))));
    TAKES_PART(false, add_increment(graph, WORD, cw_i32(1)));
}

Test(lower_pdl, the_end_of_a_loop_has_a_full_edge) {
    cw_graph *body = new_graph();
    PASS_IN(body, WORD, cw_null(), ONE_THREAD);
    PASS_IN(body, WORD, cw_null(), ONE_THREAD);
    OK(ADD(while, .max_iterations = cw_u32(3), .body = body));
    SAME_TEXT(followers(), "3*");
}

Test(lower_pdl, a_kernel_that_is_switched_on_and_off_costs_two_new_graphs_at_most) {
    const cw_value on = new_input(graph, "on", cw_u8(0));
    PASS(ONE_THREAD);
    PASS(ONE_THREAD, .enabled = on);
    SAME_TEXT(followers(), "");
    set_input(on, cw_u8(1));
    SAME_TEXT(update(2), "does not fit");
    SAME_TEXT(followers(), "2*");
    set_input(on, cw_u8(0));
    SAME_TEXT(update(2), "does not fit");
    SAME_TEXT(followers(), "");
    set_input(on, cw_u8(1));
    HOLDS(update(2), "1: node 2: kernel pass");
    SAME_TEXT(followers(), "");
}
