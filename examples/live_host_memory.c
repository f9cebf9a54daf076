/* A host node writes 42 over an ordinary array of 3s, and the graph uploads and doubles it. A plain
 * memcpy node would have read the array at launch, and given 6. Here it is 84, on every launch.
 * Device code: modules/twice.cu */
#include "example.h"

enum { COUNT = 100, LAUNCHES = 3 };

static void set_all(int *numbers, int value) {
    for (int i = 0; i < COUNT; i++)
        numbers[i] = value;
}

static void write_42(void *user, const cw_value *args) {
    (void)user;
    set_all(args[0].as.pointer, 42);
}

int main(int argc, char **argv) {
    cw_context *ctx;
    cw_module *mod;
    cw_graph *graph;
    cw_exec *exec;
    cw_value scratch;
    int numbers[COUNT];
    const cw_value array = cw_host(numbers, sizeof numbers);

    TRY(cw_context_create(NULL, &ctx));
    TRY(cw_module_load_file(ctx, module_path("twice", argc, argv), NULL, &mod));
    TRY(cw_graph_create(ctx, NULL, &graph));

    TRY(cw_graph_add_host(graph, CW_DESC(host, .callback = write_42, CW_ARGS(cw_out(array))),
                          NULL));
    TRY(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = sizeof numbers), &scratch, NULL));
    TRY(cw_graph_add_copy(graph, CW_DESC(copy, .to = scratch, .from = array), NULL));

    /* The parameter is an int, so a size_t is refused. The graph is as it was. */
    REFUSED(cw_graph_add_kernel(graph,
                                CW_DESC(kernel, .module = mod, .kernel = "twice", .grid = {1},
                                        .block = {128}, CW_ARGS(scratch, cw_u64(COUNT))),
                                NULL),
            CW_E_MISMATCH);

    TRY(cw_graph_add_kernel(graph,
                            CW_DESC(kernel, .module = mod, .kernel = "twice", .grid = {1},
                                    .block = {128}, CW_ARGS(scratch, cw_i32(COUNT))),
                            NULL));
    TRY(cw_graph_add_copy(graph, CW_DESC(copy, .to = array, .from = scratch), NULL));
    TRY(cw_graph_add_free(graph, CW_DESC(free, .memory = scratch), NULL));
    TRY(cw_graph_instantiate(graph, NULL, &exec));

    bool right = true;
    for (int launch = 1; launch <= LAUNCHES; launch++) {
        set_all(numbers, 3);
        TRY(cw_exec_launch(exec, NULL, NULL));
        TRY(cw_exec_wait(exec, 0));
        printf("launch %d: %d\n", launch, numbers[0]);
        for (int i = 0; i < COUNT; i++)
            right &= numbers[i] == 84;
    }

    TRY(cw_exec_release(exec));
    TRY(cw_graph_release(graph));
    TRY(cw_module_release(mod));
    TRY(cw_context_release(ctx));
    return verdict(right);
}
