#include "graph.h"

#include "../example.h"

#define SUMS_SIZE (SOLVER_BLOCKS * sizeof(double))
#define FIELD(state, name) cw_slice(state, offsetof(solver_state, name), sizeof(unsigned))

#define ADD_KERNEL(graph, mod, function, blocks, ...)                              \
    TRY(cw_graph_add_kernel(graph,                                                 \
                            CW_DESC(kernel, .module = (mod), .kernel = (function), \
                                    .grid = {blocks}, .block = {SOLVER_THREADS},   \
                                    CW_ARGS(__VA_ARGS__)),                         \
                            NULL))

static cw_value add_input(cw_graph *graph, const char *name, cw_value initial) {
    cw_value input;
    TRY(cw_graph_add_input(graph, name, initial, &input));
    return input;
}

static cw_value add_buffer(cw_graph *graph, const char *name, size_t size) {
    cw_value buffer;
    TRY(cw_graph_add_buffer(graph, name, size, &buffer));
    return buffer;
}

/* Adds an input, and a node that writes it to `symbol`. */
static void add_setting(cw_graph *graph, cw_module *mod, const char *name, const char *symbol,
                        cw_value initial) {
    const cw_value value = add_input(graph, name, initial);
    TRY(cw_graph_add_constant(
        graph, CW_DESC(constant, .module = mod, .symbol = symbol, .value = value), NULL));
}

/* One pass. What lasts from pass to pass comes in through inputs, which the loop binds. */
static cw_graph *make_pass(cw_context *ctx, cw_module *mod, size_t vector_size) {
    cw_graph *pass;
    TRY(cw_graph_create(ctx, CW_DESC(graph, .name = "pass"), &pass));
    const cw_value x = add_input(pass, "x", cw_unset());
    const cw_value r = add_input(pass, "r", cw_unset());
    const cw_value p = add_input(pass, "p", cw_unset());
    const cw_value state = add_input(pass, "state", cw_unset());
    const cw_value q = add_buffer(pass, "q", vector_size);
    const cw_value sums = add_buffer(pass, "sums", SUMS_SIZE);

    ADD_KERNEL(pass, mod, "apply", SOLVER_BLOCKS, q, sums, p);
    ADD_KERNEL(pass, mod, "set_alpha", 1, state, sums);
    ADD_KERNEL(pass, mod, "advance", SOLVER_BLOCKS, x, r, sums, p, q, state);
    ADD_KERNEL(pass, mod, "set_beta", 1, state, sums);
    ADD_KERNEL(pass, mod, "turn", SOLVER_BLOCKS, p, r, state);
    return pass;
}

solver solver_open(cw_context *ctx, cw_module *mod, cw_value x, cw_value b, uint32_t flags) {
    solver self;
    TRY(cw_buffer_create(ctx,
                         CW_DESC(buffer, .size = sizeof(solver_state), .flags = CW_BUFFER_HOST),
                         &self.outcome));
    cw_graph *graph;
    TRY(cw_graph_create(ctx, CW_DESC(graph, .name = "solver"), &graph));
    const cw_value r = add_buffer(graph, "r", x.size);
    const cw_value p = add_buffer(graph, "p", x.size);
    const cw_value sums = add_buffer(graph, "sums", SUMS_SIZE);
    const cw_value state = add_buffer(graph, "state", sizeof(solver_state));
    const cw_value max_passes = add_input(graph, "max_passes", cw_u32(0));
    add_setting(graph, mod, "width", "width@*", cw_u32(0));
    add_setting(graph, mod, "height", "height@*", cw_u32(0));
    add_setting(graph, mod, "diffusion", "diffusion@*", cw_f64(0));
    add_setting(graph, mod, "tolerance", "tolerance@*", cw_f64(0));

    ADD_KERNEL(graph, mod, "start", SOLVER_BLOCKS, x, r, p, sums, b);
    ADD_KERNEL(graph, mod, "set_goal", 1, state, sums);
    cw_graph *pass = make_pass(ctx, mod, x.size);
    TRY(cw_graph_add_while(graph,
                           CW_DESC(while, .body = pass, .condition = FIELD(state, unsolved),
                                   .max_iterations = max_passes, .passes = FIELD(state, passes),
                                   CW_BIND({"x", x}, {"r", r}, {"p", p}, {"state", state})),
                           NULL));
    TRY(cw_graph_add_copy(graph, CW_DESC(copy, .to = cw_buf(self.outcome), .from = state), NULL));

    TRY(cw_graph_instantiate(graph, CW_DESC(exec, .flags = flags), &self.exec));
    TRY(cw_graph_release(pass));
    TRY(cw_graph_release(graph));
    return self;
}

void solver_close(const solver *self) {
    TRY(cw_exec_release(self->exec));
    TRY(cw_buffer_release(self->outcome));
}

static void set(cw_exec *exec, const char *name, cw_value value) {
    cw_value input;
    TRY(cw_graph_find_input(cw_exec_graph(exec), name, &input));
    TRY(cw_exec_set(exec, input, value));
}

solver_state solver_run(const solver *self, const problem *plate) {
    set(self->exec, "width", cw_u32(plate->width));
    set(self->exec, "height", cw_u32(plate->height));
    set(self->exec, "diffusion", cw_f64(plate->diffusion));
    set(self->exec, "tolerance", cw_f64(plate->tolerance));
    set(self->exec, "max_passes", cw_u32(plate->max_passes));
    TRY(cw_exec_launch(self->exec, NULL, NULL));
    TRY(cw_exec_wait(self->exec, 0));
    return *(const solver_state *)cw_buffer_data(self->outcome);
}
