/* The DOT of a plan, and the trace of a profile. */
#include "../support/scene.h"
#include "debug/profile.h"
#include "graph/graph.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define HOSTILE "a\"];}\\ <b>&amp;\x1b[2J\xff\n"

static char path[] = "/tmp/cuwright-XXXXXX";
static char *text;

static void open_all(void) {
    cr_assert_eq(close(mkstemp(path)), 0);
    open_planned_scene();
}

static void close_all(void) {
    free(text);
    (void)unlink(path);
    close_scene();
}

TestSuite(views, .init = open_all, .fini = close_all);

static void draw(void) {
    size_t size;
    OK(cw_graph_write_dot(graph, path));
    text = read_file(path, &size);
}

#define DRAWN(part) cr_assert_not_null(strstr(text, part), "%s is not in\n%s", part, text)

Test(views, a_buffer_is_labelled_with_its_name) {
    cw_buffer *rod;
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .name = "rod", .size = 4), &rod));
    OK(ADD(fill, .to = cw_buf(rod)));
    OK(ADD(fill, .to = cw_buf(rod)));
    OK(cw_buffer_release(rod));
    draw();
    DRAWN("also writes buffer 'rod'");
}

Test(views, a_shared_variable_is_named_if_the_ptx_shows_which) {
    for (int i = 0; i < 4; i++) {
        mod = i == 2 ? load_module("probes.cubin") : mod;
        OK(ADD_PROBE("count", .flags = 0));
    }
    draw();
    DRAWN("n1 -> n2 [label=\" also writes variable 'counter'\\l\"]");
    DRAWN("n3 -> n4 [label=\" also writes __device__ variables\\l\"]");
}

Test(views, each_edge_has_its_reason) {
    cw_value a;
    cw_value b;
    OK(cw_graph_add_buffer(graph, "a", 12, &a));
    OK(cw_graph_add_buffer(graph, "b", 12, &b));
    OK(ADD(constant, .name = "gain", .module = mod, .symbol = "first", .value = cw_i32(1)));
    OK(ADD_PROBE("read_constants", .name = "look", CW_ARGS(cw_out(a))));
    OK(ADD(copy, .to = b, .from = new_input(graph, "source", a)));
    OK(ADD(fill, .to = a));
    OK(ADD(fill, .to = a, .enabled = cw_u32(0)));
    OK(ADD_PROBE("count", CW_AFTER(1)));
    OK(ADD(fill, .to = graph_buffer(4), CW_AFTER(6)));
    OK(ADD(host, .callback = do_nothing));
    draw();
    DRAWN("n1 [label=\"1: constant\\ngain\\nfirst\"");
    DRAWN("n2 [label=\"2: kernel\\nlook\\nread_constants\"");
    DRAWN("n5 [label=\"5: fill\\n(off)\"");
    DRAWN("n1 -> n2 [label=\" reads variable 'first'\\l\"]");
    DRAWN("n2 -> n3 [label=\" reads input 'source'\\l\"]");
    DRAWN("n3 -> n4 [label=\" overwrites buffer 'a'\\l\"]");
    DRAWN("n4 -> n5 [label=\" also writes buffer 'a'\\l\"]");
    DRAWN("n6 -> n7 [label=\" .after\\l\"]");
    DRAWN("n7 -> n8 [label=\" no .uses\\l\"]");
}

Test(views, events_and_stored_addresses_are_reasons_too) {
    cw_event *event = new_event(0);
    cw_value pointee;
    OK(cw_graph_add_buffer(graph, "pointee", 4, &pointee));
    OK(ADD(event_record, .event = event, CW_USES(cw_null())));
    OK(ADD(event_wait, .event = event, CW_USES(cw_null())));
    OK(ADD(constant, .module = mod, .symbol = "target", .value = pointee));
    for (int i = 0; i < 2; i++)
        OK(ADD_PROBE("store_through_constant", .flags = CW_KERNEL_NO_GLOBALS, CW_ARGS(cw_i32(i))));
    draw();
    DRAWN("n1 -> n2 [label=\" reads an event\\l\"]");
    DRAWN("n4 -> n5 [label=\" also writes buffer 'pointee'\\l\"]");
}

Test(views, inputs_with_no_value_have_no_edges) {
    OK(ADD(fill, .to = cw_slice(new_input(graph, "a", cw_unset()), 0, 4)));
    OK(ADD(fill, .to = cw_slice(new_input(graph, "b", cw_unset()), 0, 4)));
    draw();
    cr_assert_null(strstr(text, "->"), "%s", text);
}

static void add_nested(const char *name) {
    cw_graph *inner = new_graph();
    cw_graph *body = new_graph();
    cw_value own;
    OK(cw_graph_add_buffer(inner, name, 4, &own));
    for (int i = 0; i < 2; i++)
        OK(ADD_TO(inner, fill, .name = name, .to = own));
    OK(ADD_TO(body, subgraph, .name = name, .graph = inner));
    OK(ADD(while, .body = body, .max_iterations = cw_u32(2)));
    OK(ADD(if, .condition = cw_u32(1), .body = inner, .else_body = inner));
    OK(ADD(switch, .condition = cw_u32(1), CW_BODIES(NULL, inner)));
}

Test(views, bodies_and_subgraphs_are_clusters) {
    add_nested("blur");
    draw();
    DRAWN("subgraph cluster_2 {\nstyle=\"rounded,dashed\"; margin=20; label=\"each iteration\";\n"
          "subgraph cluster_of_2 {\nstyle=rounded; label=\"2: subgraph\\nblur\";\nn3 [");
    DRAWN("}\n}\nn1 -> n3 [lhead=cluster_2,");
    DRAWN("label=\"then\";\nn6 [");
    DRAWN("label=\"else\";\nn8 [");
    DRAWN("label=\"case 1\";\nn11 [");
}

Test(views, graphviz_takes_any_name_as_text) {
    add_nested(HOSTILE);
    draw();
    DRAWN("a\\\"];}\\\\ <b>&amp;amp;\\\\x1b[2J\\\\xff\\n");
    if (!*expect_program((const char *const[]){"sh", "-c", "command -v dot; true", NULL}, 0, NULL))
        cr_skip_test("needs Graphviz");
    expect_program((const char *const[]){"dot", "-Tsvg", path, NULL}, 0,
                   (const char *const[]){">a&quot;];}\\ &lt;b&gt;&amp;amp;\\x1b[2J\\xff<", NULL});
}

Test(views, a_file_that_cannot_be_written_is_named) {
    FAILS(cw_graph_write_dot(graph, "/no/such/folder.dot"), CW_E_IO, "/no/such/folder.dot",
          "No such file");
    FAILS(cw_graph_write_dot(graph, "/dev/full"), CW_E_IO, "No space");
}

static void expect_event(json_t *events, size_t index, const char *name, int row, double start,
                         double length) {
    const char *got_name;
    int got_row;
    double got[2];
    cr_assert_eq(json_unpack(json_array_get(events, index), "{s:s, s:i, s:F, s:F}", "name",
                             &got_name, "tid", &got_row, "ts", &got[0], "dur", &got[1]),
                 0);
    SAME_TEXT(got_name, name);
    cr_assert(got_row == row && got[0] == start && got[1] == length, "event %zu", index);
}

Test(views, a_profile_is_sorted_and_its_trace_is_json) {
    OK(ADD(fill, .name = HOSTILE, .to = graph_buffer(4)));
    OK(ADD(fill, .to = graph_buffer(4)));
    const cw_timing spans[] = {{7500, 9000, 2}, {5000, 7500, 1}, {6000, 6250, 2}};
    cw_profile *profile;
    OK(cw_profile_create(&graph->program, HOSTILE, spans, 3, 4, &profile));
    close_scene(); /* it refers to nothing */

    cw_profile_info info = {.struct_size = sizeof info};
    cw_span_info span = {.struct_size = sizeof span};
    OK(cw_profile_get_info(profile, &info));
    cr_assert(info.span_count == 3 && info.lost_count == 4 && info.seconds == 4e-6);
    OK(cw_profile_get_span(profile, 1, &span));
    cr_assert(span.node == 2 && span.start == 1e-6 && span.end == 1.25e-6);
    FAILS(cw_profile_get_span(profile, 3, &span), CW_E_INVALID, "has 3");

    OK(cw_profile_write_trace(profile, path));
    OK(cw_profile_release(profile));
    json_t *trace = json_load_file(path, 0, NULL);
    json_t *events = json_object_get(trace, "traceEvents");
    cr_assert_eq(json_array_size(events), 6);
    expect_event(events, 1, "a\"];}\\ <b>&amp;\\x1b[2J\\xff\n", 2, 0, 2.5);
    expect_event(events, 2, "fill", 3, 1, 0.25);
    expect_event(events, 3, "fill", 2, 2.5, 1.5);
    json_decref(trace);
}
