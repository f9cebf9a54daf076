/* Seven constants are defined in a header that two .cu files include, so each file has its own
 * copy. Writing one copy leaves zeros in the other file's kernels, while reading it back looks
 * right. Device code: modules/physics.cuh, physics_setup.cu and physics_step.cu */
#include "example.h"

static void print_warning(void *count, const char *message) {
    printf("warning: %s\n", message);
    ++*(int *)count;
}

static void write_double(cw_module *mod, const char *name, double value) {
    cw_symbol *symbol;
    TRY(cw_module_find_symbol(mod, name, &symbol));
    TRY(cw_symbol_write(symbol, &value, sizeof value));
    TRY(cw_symbol_release(symbol));
}

static void launch(cw_module *mod, const char *kernel, cw_buffer *state) {
    TRY(cw_launch(CW_DESC(kernel, .module = mod, .kernel = kernel, .grid = {1}, .block = {1},
                          CW_ARGS(cw_buf(state))),
                  NULL));
}

int main(int argc, char **argv) {
    cw_context *ctx;
    cw_module *mod;
    cw_buffer *state;
    cw_symbol *symbol;
    int warnings = 0;
    double result[2];
    const char *files[] = {module_path("physics_setup", argc, argv),
                           module_path("physics_step", argc, argv)};

    TRY(cw_context_create(CW_DESC(context, .log = print_warning, .user = &warnings), &ctx));
    TRY(cw_module_load_files(ctx, files, 2, CW_DESC(module, .name = "physics"), &mod));
    TRY(cw_buffer_create(ctx, CW_DESC(buffer, .size = sizeof result), &state));

    /* The plain name does not say which copy is meant. */
    REFUSED(cw_module_find_symbol(mod, "dt", &symbol), CW_E_AMBIGUOUS);

    /* @* reaches them all. */
    write_double(mod, "gravity@*", 10);
    write_double(mod, "drag@*", 1);
    write_double(mod, "mass@*", 2);
    write_double(mod, "stiffness@*", 4);
    write_double(mod, "rest_length@*", 3);
    write_double(mod, "floor_height@*", 20);

    /* Writing the first file's copy and running the second file's kernel gives a warning. */
    write_double(mod, "dt@0", 0.5);
    launch(mod, "step", state);

    write_double(mod, "dt@*", 0.5);
    launch(mod, "place", state);
    launch(mod, "step", state);
    launch(mod, "step", state);
    TRY(cw_buffer_read(state, 0, result, sizeof result));
    printf("height %g, speed %g\n", result[0], result[1]);

    TRY(cw_buffer_release(state));
    TRY(cw_module_release(mod));
    TRY(cw_context_release(ctx));
    return verdict(result[0] == 17 && result[1] == -10 && warnings == 1);
}
