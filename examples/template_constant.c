/* Set a template constant and a length by name, then fill a buffer from more threads than it has
 * elements. Arguments are values, so there is no array of addresses to get wrong.
 * Device code: modules/scalar.cu */
#include "example.h"

enum { COUNT = 100 };

int main(int argc, char **argv) {
    cw_context *ctx;
    cw_module *mod;
    cw_graph *graph;
    cw_exec *exec;
    cw_value out;
    double result[COUNT] = {0};

    TRY(cw_context_create(NULL, &ctx));
    TRY(cw_module_load_file(ctx, module_path("scalar", argc, argv), NULL, &mod));
    TRY(cw_graph_create(ctx, NULL, &graph));
    TRY(cw_graph_add_buffer(graph, "out", sizeof result, &out));

    /* A value must fill its constant: an int would leave half of this size_t as it was. */
    REFUSED(cw_graph_add_constant(
                graph, CW_DESC(constant, .module = mod, .symbol = "length", .value = cw_i32(COUNT)),
                NULL),
            CW_E_MISMATCH);

    TRY(cw_graph_add_constant(
        graph, CW_DESC(constant, .module = mod, .symbol = "length", .value = cw_u64(COUNT)), NULL));
    TRY(cw_graph_add_constant(
        graph, CW_DESC(constant, .module = mod, .symbol = "scalar<double>", .value = cw_f64(10)),
        NULL));
    TRY(cw_graph_add_kernel(graph,
                            CW_DESC(kernel, .module = mod, .kernel = "spread<double>", .grid = {1},
                                    .block = {512}, CW_ARGS(out)),
                            NULL));
    TRY(cw_graph_add_copy(graph, CW_DESC(copy, .to = cw_host(result, sizeof result), .from = out),
                          NULL));

    TRY(cw_graph_instantiate(graph, NULL, &exec));
    TRY(cw_exec_launch(exec, NULL, NULL));
    TRY(cw_exec_wait(exec, 0));

    int tens = 0;
    for (int i = 0; i < COUNT; i++)
        tens += result[i] == 10;
    printf("%d tens\n", tens);

    TRY(cw_exec_release(exec));
    TRY(cw_graph_release(graph));
    TRY(cw_module_release(mod));
    TRY(cw_context_release(ctx));
    return verdict(tens == COUNT);
}
