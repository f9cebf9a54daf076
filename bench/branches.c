/* Independent branches, which cuwright is given as one sequence of nodes with no annotations. */
#include "steps.h"

#include <string.h>

enum { ROUNDS_FOR_5_US = 1700 };

static void measure(cw_context *context, const char *title, steps_shape shape, int launches) {
    steps line = steps_open(context, shape);
    steps apart = steps_open(context, shape);
    steps_build_by_hand(&line, true);
    steps_build_by_hand(&apart, false);
    steps_build_with_library(&apart);

    bench_title("%s", title);
    bench_contender contenders[] = {
        steps_contender("one line of edges", &line, steps_run_by_hand),
        steps_contender("edges placed by hand", &apart, steps_run_by_hand),
        steps_contender("cuwright", &apart, steps_run_with_library)};
    bench_compete(contenders, 3, launches);
    bench_report(contenders, 3);
    steps_close(&line);
    steps_close(&apart);
}

#if CUDA_VERSION >= 13000
/* Its conditions are the handles' default values, so it needs no kernels to set them. */
static void build_ifs_by_hand(steps *self, bool one_line) {
    cw_context_info info = {.struct_size = sizeof info};
    TRY(cw_context_get_info(self->library.context, &info));
    CU(cuGraphCreate, &self->graph, 0);
    CUgraphNode previous = NULL;
    for (unsigned i = 0; i < self->shape.lanes; i++) {
        CUgraphNodeParams params;
        memset(&params, 0, sizeof params);
        params.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
        params.conditional.type = CU_GRAPH_COND_TYPE_IF;
        params.conditional.size = 1;
        params.conditional.ctx = info.handle;
        CU(cuGraphConditionalHandleCreate, &params.conditional.handle, self->graph, info.handle, 1,
           CU_GRAPH_COND_ASSIGN_DEFAULT);
        CUgraphNode node;
        CU(cuGraphAddNode, &node, self->graph, &previous, NULL, one_line && i, &params);
        previous = node;
        CU(cuGraphAddKernelNode, &node, *params.conditional.phGraph_out, NULL, 0,
           steps_params(self, i));
    }
    CU(cuGraphInstantiateWithFlags, &self->exec, self->graph, 0);
}

static void build_ifs_with_library(steps *self) {
    cw_context *context = self->library.context;
    cw_graph *graph;
    cw_buffer *condition;
    TRY(cw_graph_create(context, NULL, &graph));
    TRY(cw_buffer_create(context, CW_DESC(buffer, .size = sizeof(uint32_t)), &condition));
    TRY(cw_buffer_write(condition, 0, &(uint32_t){1}, sizeof(uint32_t)));
    for (unsigned i = 0; i < self->shape.lanes; i++) {
        cw_graph *body;
        TRY(cw_graph_create(context, NULL, &body));
        TRY(steps_describe(self, body, cw_device(self->memory + (size_t)i * LANE_SIZE, LANE_SIZE),
                           cw_u32(i)));
        TRY(cw_graph_add_if(graph, CW_DESC(if, .condition = cw_buf(condition), .body = body),
                            NULL));
        TRY(cw_graph_release(body));
    }
    TRY(cw_graph_instantiate(graph, NULL, &self->library.exec));
    TRY(cw_graph_release(graph));
    TRY(cw_buffer_release(condition));
}

static void measure_ifs(cw_context *context) {
    const steps_shape shape = {.lanes = 16, .length = 1, .rounds = 10 * ROUNDS_FOR_5_US};
    steps line = steps_open(context, shape);
    steps apart = steps_open(context, shape);
    steps plain = steps_open(context, shape);
    build_ifs_by_hand(&line, true);
    build_ifs_by_hand(&apart, false);
    steps_build_by_hand(&plain, false);
    build_ifs_with_library(&apart);

    bench_title("16 independent if nodes, each with a kernel of 50 us");
    bench_contender contenders[] = {
        steps_contender("if nodes in a line", &line, steps_run_by_hand),
        steps_contender("if nodes with no edges", &apart, steps_run_by_hand),
        steps_contender("the kernels alone", &plain, steps_run_by_hand),
        steps_contender("cuwright", &apart, steps_run_with_library)};
    bench_compete(contenders, 4, 20);
    bench_report(contenders, 4);
    steps_close(&line);
    steps_close(&apart);
    steps_close(&plain);
}
#endif

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    cw_context *context = bench_open();
    measure(context, "16 branches of 4 kernels",
            (steps_shape){.lanes = 16, .length = 4, .rounds = ROUNDS_FOR_5_US}, 200);

    /* Only the PTX shows that these are independent. */
    measure(context, "16 kernels of 50 us from a file that includes a CUB header",
            (steps_shape){.lanes = 16,
                          .length = 1,
                          .rounds = 10 * ROUNDS_FOR_5_US,
                          .file = "steps_with_cub.fatbin"},
            50);
    measure(context, "16 kernels of 50 us that read one buffer",
            (steps_shape){
                .lanes = 16, .length = 1, .rounds = 10 * ROUNDS_FOR_5_US, .shares_factor = true},
            50);
#if CUDA_VERSION >= 13000
    if (bench_driver.cuGraphAddNode)
        measure_ifs(context);
#endif
    TRY(cw_context_release(context));
    return 0;
}
