/* Looks inside the solver's graph: prints each node's time in a short solve, and writes solver.dot
 * and solver.json to the present folder. */
#include "../example.h"
#include "graph.h"

enum { SIDE = 256 };

static void print_spans(const cw_profile *profile) {
    cw_profile_info info = {.struct_size = sizeof info};
    TRY(cw_profile_get_info(profile, &info));
    puts("start, us  length  node");
    for (size_t i = 0; i < info.span_count; i++) {
        cw_span_info span = {.struct_size = sizeof span};
        TRY(cw_profile_get_span(profile, i, &span));
        printf("%9.1f %7.1f  %u (%s%s%s)\n", 1e6 * span.start, 1e6 * (span.end - span.start),
               span.node, span.kind_name, *span.name ? " " : "", span.name);
    }
}

int main(int argc, char **argv) {
    static double heat[SIDE * SIDE] = {[SIDE * SIDE / 2] = 100};
    const char *files[] = {module_path("solver/stencil", argc, argv),
                           module_path("solver/vectors", argc, argv),
                           module_path("solver/scalars", argc, argv)};
    cw_context *ctx;
    cw_module *mod;
    cw_buffer *x, *b;
    TRY(cw_context_create(NULL, &ctx));
    TRY(cw_module_load_files(ctx, files, 3, NULL, &mod));
    TRY(cw_buffer_create(ctx, CW_DESC(buffer, .size = sizeof heat), &x));
    TRY(cw_buffer_create(ctx, CW_DESC(buffer, .size = sizeof heat), &b));
    TRY(cw_buffer_write(b, 0, heat, sizeof heat));
    /* It is not fused, so that each kernel has its own time. */
    const solver plate = solver_open(ctx, mod, cw_buf(x), cw_buf(b), 0);
    (void)solver_run(&plate,
                     &(problem){.width = SIDE, .height = SIDE, .diffusion = 20, .max_passes = 3});

    cw_profile *profile;
    TRY(cw_exec_write_dot(plate.exec, "solver.dot"));
    TRY(cw_exec_profile(plate.exec, NULL, &profile));
    TRY(cw_profile_write_trace(profile, "solver.json"));
    print_spans(profile);

    TRY(cw_profile_release(profile));
    solver_close(&plate);
    TRY(cw_buffer_release(b));
    TRY(cw_buffer_release(x));
    TRY(cw_module_release(mod));
    TRY(cw_context_release(ctx));
    return 0;
}
