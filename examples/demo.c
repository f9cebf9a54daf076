/* The main job: load a module, set a constant by name, build a graph and run it. With no GPU it
 * does all but the last. */
#include "example.h"

enum { COUNT = 100, MOST_EDGES = 16 };

static void print_plan(cw_graph *graph) {
    cw_node from[MOST_EDGES];
    cw_node to[MOST_EDGES];
    size_t edges = MOST_EDGES;
    cw_graph_info info = {.struct_size = sizeof info};
    TRY(cw_graph_get_edges(graph, from, to, &edges));
    TRY(cw_graph_get_info(graph, &info));

    puts("The plan, with edges from what each node reads and writes:");
    for (cw_node node = 1; node <= info.node_count; node++) {
        cw_node_info about = {.struct_size = sizeof about};
        TRY(cw_graph_get_node(graph, node, &about));
        printf("  %u  %-8s %s", node, about.kind_name, about.name);
        for (size_t i = 0; i < edges; i++)
            if (to[i] == node)
                printf("  (after %u)", from[i]);
        puts("");
    }
}

static void show_names(cw_module *mod) {
    cw_symbol *symbol;
    cw_symbol_info info = {.struct_size = sizeof info};
    TRY(cw_module_find_symbol(mod, "level<double>", &symbol));
    TRY(cw_symbol_get_info(symbol, &info));
    printf("\"level<double>\" is %s, or %s: %zu bytes\n", info.name, info.symbol, info.size);
    TRY(cw_symbol_release(symbol));
}

static void show_mistakes(cw_graph *graph, cw_module *mod, cw_value out) {
    puts("\nTwo mistakes, on purpose:");
    REFUSED(cw_graph_add_constant(
                graph,
                CW_DESC(constant, .module = mod, .symbol = "levle<double>", .value = cw_f64(1)),
                NULL),
            CW_E_NOT_FOUND);
    REFUSED(cw_graph_add_kernel(graph,
                                CW_DESC(kernel, .module = mod, .kernel = "fill<double>",
                                        .grid = {1}, .block = {128}, CW_ARGS(out, cw_u64(COUNT))),
                                NULL),
            CW_E_MISMATCH);
    puts("");
}

static bool run(cw_graph *graph, cw_value level, const double *result) {
    cw_exec *exec;
    TRY(cw_graph_instantiate(graph, NULL, &exec));
    bool right = true;
    for (int value = 11; value <= 13; value++) {
        TRY(cw_exec_set(exec, level, cw_f64(value)));
        TRY(cw_exec_launch(exec, NULL, NULL));
        TRY(cw_exec_wait(exec, 0));
        int equal = 0;
        for (int i = 0; i < COUNT; i++)
            equal += result[i] == value;
        printf("level = %d: %d of %d results are %d\n", value, equal, COUNT, value);
        right &= equal == COUNT;
    }
    TRY(cw_exec_release(exec));
    return right;
}

int main(int argc, char **argv) {
    cw_context *ctx;
    const cw_status status = cw_context_create(NULL, &ctx);
    const bool has_gpu = status != CW_E_NO_DEVICE;
    if (has_gpu) {
        TRY(status);
    } else {
        printf("No GPU: %s\n", cw_last_error());
        TRY(cw_context_create(CW_DESC(context, .plan_for_sm = 90), &ctx));
    }
    cw_context_info device = {.struct_size = sizeof device};
    TRY(cw_context_get_info(ctx, &device));

    cw_module *mod;
    const char *path = module_path("fill", argc, argv);
    TRY(cw_module_load_file(ctx, path, CW_DESC(module, .name = "fill"), &mod));
    printf("Loaded %s for sm_%u\n", path, device.sm);
    show_names(mod);

    cw_graph *graph;
    cw_value level;
    cw_value out;
    double result[COUNT] = {0};
    TRY(cw_graph_create(ctx, NULL, &graph));
    TRY(cw_graph_add_input(graph, "level", cw_f64(10), &level));
    TRY(cw_graph_add_buffer(graph, "out", sizeof result, &out));
    TRY(cw_graph_add_constant(
        graph, CW_DESC(constant, .module = mod, .symbol = "fx::level<double>", .value = level),
        NULL));
    TRY(cw_graph_add_kernel(graph,
                            CW_DESC(kernel, .module = mod, .kernel = "fx::fill<double>",
                                    .grid = {1}, .block = {128}, CW_ARGS(out, cw_u32(COUNT))),
                            NULL));
    TRY(cw_graph_add_copy(
        graph, CW_DESC(copy, .name = "download", .to = cw_host(result, sizeof result), .from = out),
        NULL));
    print_plan(graph);
    show_mistakes(graph, mod, out);

    int exit_status = 0;
    if (has_gpu)
        exit_status = verdict(run(graph, level, result));
    else
        puts("Nothing ran, as there is no GPU. The graph was checked and planned only.");

    TRY(cw_graph_release(graph));
    TRY(cw_module_release(mod));
    TRY(cw_context_release(ctx));
    return exit_status;
}
