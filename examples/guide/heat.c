/* The program of docs/guide.md. Run it beside heat.fatbin, as `heat 0.25 0.5`: each argument is the
 * rate of one launch. With no GPU it checks and draws the graph, and exits with 77. */
#include <cuwright.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 9 };

static void check(cw_status status) {
    if (status != CW_OK) {
        (void)fprintf(stderr, "%s: %s\n", cw_status_name(status), cw_last_error());
        exit(status == CW_E_NO_DEVICE ? 77 : 1);
    }
}

static void print_warning(void *user, const char *message) {
    (void)user;
    (void)fprintf(stderr, "warning: %s\n", message);
}

static cw_context *open_context(void) {
    cw_context *ctx;
    cw_status status = cw_context_create(CW_DESC(context, .log = print_warning), &ctx);
    if (status == CW_E_NO_DEVICE)
        status = cw_context_create(CW_DESC(context, .log = print_warning, .plan_for_sm = 90), &ctx);
    check(status);
    return ctx;
}

static void add_step(cw_graph *graph, cw_module *mod, cw_value next, cw_value now) {
    check(cw_graph_add_kernel(graph,
                              CW_DESC(kernel, .module = mod, .kernel = "heat::step<float>",
                                      .threads = {cw_u32(COUNT)}, .block = {128},
                                      CW_ARGS(next, now, cw_u32(COUNT))),
                              NULL));
}

int main(int argc, char **argv) {
    cw_context *ctx = open_context();
    cw_module *mod;
    check(cw_module_load_file(ctx, "heat.fatbin", NULL, &mod));

    float cells[COUNT] = {[COUNT / 2] = 256};
    cw_buffer *rod;
    check(cw_buffer_create(ctx, CW_DESC(buffer, .size = sizeof cells), &rod));

    cw_graph *graph;
    cw_value rate;
    cw_value scratch;
    check(cw_graph_create(ctx, NULL, &graph));
    check(cw_graph_add_input(graph, "rate", cw_f32(0), &rate));
    check(cw_graph_add_buffer(graph, "scratch", sizeof cells, &scratch));
    check(cw_graph_add_constant(
        graph, CW_DESC(constant, .module = mod, .symbol = "heat::rate", .value = rate), NULL));
    add_step(graph, mod, scratch, cw_buf(rod));
    add_step(graph, mod, cw_buf(rod), scratch);

    check(cw_graph_write_dot(graph, "heat.dot"));

    cw_exec *exec;
    check(cw_graph_instantiate(graph, NULL, &exec));
    check(cw_buffer_write(rod, 0, cells, sizeof cells));
    for (int i = 1; i < argc; i++) {
        check(cw_exec_set(exec, rate, cw_f32(strtof(argv[i], NULL))));
        check(cw_exec_launch(exec, NULL /* stream */, NULL /* ticket */));
    }
    check(cw_buffer_read(rod, 0, cells, sizeof cells));
    for (int i = 0; i < COUNT; i++)
        printf("%g%c", cells[i], i + 1 < COUNT ? ' ' : '\n');

    cw_exec_release(exec);
    cw_graph_release(graph);
    cw_buffer_release(rod);
    cw_module_release(mod);
    cw_context_release(ctx);
}
