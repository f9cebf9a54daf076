/* Vectors, structs and a table of device pointers, shared by the kernels of two files and set from
 * plain C. The same code serves files that each have a copy of the constants, and files built with
 * -rdc around `extern __constant__`, which are linked as they load.
 * Device code: modules/scene.cuh, scene_locate.cu and scene_shade.cu */
#include "example.h"

typedef struct material {
    float gain;
    int layer;
} material;

static cw_symbol *find(cw_module *mod, const char *name) {
    cw_symbol *symbol;
    cw_symbol_info info = {.struct_size = sizeof info};
    TRY(cw_module_find_symbol(mod, name, &symbol));
    TRY(cw_symbol_get_info(symbol, &info));
    printf("  %-9s %2zu bytes, copies: %zu\n", info.name, info.size, info.copy_count);
    return symbol;
}

/* Gives the origin's z, as the device has it. */
static float set_constants(cw_module *mod, cw_buffer *layers) {
    cw_symbol *cells = find(mod, "cells@*");
    cw_symbol *origin = find(mod, "origin@*");
    cw_symbol *materials = find(mod, "materials@*");
    cw_symbol *table = find(mod, "layers@*");

    TRY(cw_symbol_write(cells, (int[]){1, 2, 3}, 3 * sizeof(int)));
    TRY(cw_symbol_write(origin, (float[]){10, 20, 0}, 3 * sizeof(float)));
    TRY(cw_symbol_write_at(origin, 2 * sizeof(float), &(float){30}, sizeof(float)));
    TRY(cw_symbol_write(materials, (material[]){{2, 1}, {3, 0}}, 2 * sizeof(material)));
    const uint64_t addresses[] = {cw_buffer_address(layers),
                                  cw_buffer_address(layers) + 2 * sizeof(float)};
    TRY(cw_symbol_write(table, addresses, sizeof addresses));

    float read_back[3];
    TRY(cw_symbol_read(origin, read_back, sizeof read_back));
    TRY(cw_symbol_release(cells));
    TRY(cw_symbol_release(origin));
    TRY(cw_symbol_release(materials));
    TRY(cw_symbol_release(table));
    return read_back[2];
}

static bool run(cw_context *ctx, const char *locate_file, const char *shade_file) {
    cw_module *mod;
    cw_buffer *layers;
    cw_buffer *out;
    float result[5];
    TRY(cw_module_load_files(ctx, (const char *[]){locate_file, shade_file}, 2, NULL, &mod));
    TRY(cw_buffer_create(ctx, CW_DESC(buffer, .size = 4 * sizeof(float)), &layers));
    TRY(cw_buffer_create(ctx, CW_DESC(buffer, .size = sizeof result), &out));
    TRY(cw_buffer_write(layers, 0, (float[]){4, 5, 6, 7}, 4 * sizeof(float)));
    const float z = set_constants(mod, layers);

    const cw_value corner = cw_slice(cw_buf(out), 0, 3 * sizeof(float));
    const cw_value shades = cw_slice(cw_buf(out), 3 * sizeof(float), 2 * sizeof(float));
    TRY(cw_launch(CW_DESC(kernel, .module = mod, .kernel = "locate", .grid = {1}, .block = {1},
                          CW_ARGS(corner)),
                  NULL));
    /* This kernel reaches the layers through the table, where cuwright finds their address. */
    TRY(cw_launch(CW_DESC(kernel, .module = mod, .kernel = "shade", .grid = {1}, .block = {2},
                          CW_ARGS(shades)),
                  NULL));
    TRY(cw_buffer_read(out, 0, result, sizeof result));
    printf("  corner %g %g %g, shades %g %g\n", result[0], result[1], result[2], result[3],
           result[4]);

    TRY(cw_buffer_release(layers));
    TRY(cw_buffer_release(out));
    TRY(cw_module_release(mod));
    return z == 30 && result[0] == 11 && result[1] == 22 && result[2] == 33 && result[3] == 44 &&
           result[4] == 45;
}

int main(int argc, char **argv) {
    cw_context *ctx;
    TRY(cw_context_create(NULL, &ctx));
    puts("A copy in each file:");
    bool right =
        run(ctx, module_path("scene_locate", argc, argv), module_path("scene_shade", argc, argv));
    puts("Linked at load:");
    right &= run(ctx, module_path("scene_locate_rdc", argc, argv),
                 module_path("scene_shade_rdc", argc, argv));
    TRY(cw_context_release(ctx));
    return verdict(right);
}
