#include "plugin.h"

#include <cuwright.h>

enum { COUNT = 100 };

static cw_context *context;
static cw_module *module;
static cw_symbol *symbol;
static cw_graph *graph;
static cw_exec *exec;
static cw_value input;
static double results[COUNT];

static cw_status add_nodes(cw_value out) {
    cw_status status = cw_graph_add_constant(
        graph, CW_DESC(constant, .module = module, .symbol = "level<double>", .value = input),
        NULL);
    if (status == CW_OK)
        status =
            cw_graph_add_kernel(graph,
                                CW_DESC(kernel, .module = module, .kernel = "fill<double>",
                                        .grid = {1}, .block = {COUNT}, CW_ARGS(out, cw_u32(COUNT))),
                                NULL);
    if (status == CW_OK)
        status = cw_graph_add_copy(
            graph, CW_DESC(copy, .to = cw_host(results, sizeof results), .from = out), NULL);
    return status;
}

static bool start(void) {
    cw_value out;
    return cw_context_create(NULL, &context) == CW_OK &&
           cw_module_load_file(context, "fill.fatbin", NULL, &module) == CW_OK &&
           cw_module_find_symbol(module, "level<double>", &symbol) == CW_OK &&
           cw_graph_create(context, NULL, &graph) == CW_OK &&
           cw_graph_add_input(graph, "level", cw_f64(0), &input) == CW_OK &&
           cw_graph_add_buffer(graph, "out", sizeof results, &out) == CW_OK &&
           add_nodes(out) == CW_OK && cw_graph_instantiate(graph, NULL, &exec) == CW_OK;
}

static bool run(double level, double *constant, double *result) {
    const bool ran = cw_exec_set(exec, input, cw_f64(level)) == CW_OK &&
                     cw_exec_launch(exec, NULL, NULL) == CW_OK && cw_exec_wait(exec, 0) == CW_OK &&
                     cw_symbol_read(symbol, constant, sizeof *constant) == CW_OK;
    *result = results[COUNT - 1];
    return ran;
}

static bool find(const char *name) {
    cw_symbol *found;
    return cw_module_find_symbol(module, name, &found) == CW_OK &&
           cw_symbol_release(found) == CW_OK;
}

static bool stop(void) {
    return cw_exec_release(exec) == CW_OK && cw_graph_release(graph) == CW_OK &&
           cw_symbol_release(symbol) == CW_OK && cw_module_release(module) == CW_OK &&
           cw_context_release(context) == CW_OK;
}

const plugin_api plugin = {start, run, find, cw_last_error, stop};
