/* Filters images with a kernel that loads its tiles through a tensor map, which needs sm_90. Every
 * launch has other memory and another size. The maps, the pitch, the scratch memory and the grid
 * are all derived from those.
 *
 * Device code: modules/tiles.cu */
#include "example.h"
#include "tiles.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { RING = 3, MOST_WIDTH = 1920, MOST_HEIGHT = 1080, MOST_PIXELS = MOST_WIDTH * MOST_HEIGHT };

typedef struct size {
    uint32_t width, height;
} size;

typedef struct filter {
    cw_exec *exec;
    cw_value in, out, width, height; /* its inputs */
} filter;

static __typeof__(cuTensorMapEncodeTiled) *encode_tiled;

/* Linking with -lcuda would do as well, but this program also starts where there is no driver. */
static void find_encode_tiled(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    void *function = driver ? dlsym(driver, "cuTensorMapEncodeTiled") : NULL;
    if (!function) {
        (void)fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    memcpy(&encode_tiled, &function, sizeof function);
}

/* In pixels. A tensor's rows must be a multiple of 16 bytes apart. */
static uint32_t pitch_of(uint32_t width) {
    return (width + 3) / 4 * 4;
}

static int derive_pitch(void *user, const cw_value *args, void *result) {
    (void)user;
    *(uint32_t *)result = pitch_of(args[0].as.u32);
    return 0;
}

/* From a width, a height and the blocks that fit on the device: one for each tile, up to those. */
static int derive_blocks(void *user, const cw_value *args, void *result) {
    (void)user;
    const uint32_t tiles =
        (args[0].as.u32 + TILE - 1) / TILE * ((args[1].as.u32 + TILE - 1) / TILE);
    *(uint32_t *)result = tiles < args[2].as.u32 ? tiles : args[2].as.u32;
    return 0;
}

/* From memory, a width, a height and a pitch. */
static int derive_map(void *user, const cw_value *args, void *result) {
    (void)user;
    const cuuint64_t extent[] = {args[1].as.u32, args[2].as.u32};
    const cuuint64_t row_bytes = args[3].as.u32 * sizeof(uint32_t);
    if (row_bytes * extent[1] > args[0].size)
        return CUDA_ERROR_INVALID_VALUE; /* the driver does not know where the memory ends */
    return (int)encode_tiled(result, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2, args[0].as.pointer, extent,
                             &row_bytes, (const cuuint32_t[]){BOX_WIDTH, BOX_HEIGHT},
                             (const cuuint32_t[]){1, 1}, CU_TENSOR_MAP_INTERLEAVE_NONE,
                             CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

/* Two passes. The second follows the first because its map is derived from what the first writes.
 */
static filter make_filter(cw_context *ctx, cw_module *mod, uint32_t resident_blocks) {
    filter f;
    cw_graph *graph;
    cw_value pitch, blocks, scratch;
    TRY(cw_graph_create(ctx, NULL, &graph));
    TRY(cw_graph_add_input(graph, "in", cw_unset(), &f.in));
    TRY(cw_graph_add_input(graph, "out", cw_unset(), &f.out));
    TRY(cw_graph_add_input(graph, "width", cw_u32(1), &f.width));
    TRY(cw_graph_add_input(graph, "height", cw_u32(1), &f.height));
    TRY(cw_graph_add_derived(graph,
                             CW_DESC(derived, .name = "pitch", .callback = derive_pitch,
                                     .kind = CW_VALUE_U32, CW_ARGS(f.width)),
                             &pitch));
    TRY(cw_graph_add_derived(graph,
                             CW_DESC(derived, .name = "blocks", .callback = derive_blocks,
                                     .kind = CW_VALUE_U32,
                                     CW_ARGS(f.width, f.height, cw_u32(resident_blocks))),
                             &blocks));
    TRY(cw_graph_add_array(graph,
                           CW_DESC(array, .name = "scratch", .item_size = sizeof(uint32_t),
                                   .counts = {pitch, f.height}),
                           &scratch));

    const cw_value images[] = {f.in, scratch, f.out};
    for (size_t pass = 0; pass < 2; pass++) {
        cw_value map;
        TRY(cw_graph_add_derived(graph,
                                 CW_DESC(derived, .name = pass ? "map of scratch" : "map of in",
                                         .callback = derive_map, .kind = CW_VALUE_BYTES,
                                         .size = sizeof(CUtensorMap),
                                         CW_ARGS(images[pass], f.width, f.height, pitch)),
                                 &map));
        TRY(cw_graph_add_kernel(graph,
                                CW_DESC(kernel, .module = mod, .kernel = "box_sum",
                                        .grid_from = {blocks}, .block = {TILE_THREADS},
                                        CW_ARGS(images[pass + 1], map, f.width, f.height, pitch)),
                                NULL));
    }
    TRY(cw_graph_instantiate(graph, NULL, &f.exec));
    TRY(cw_graph_release(graph));
    return f;
}

static cw_status launch(const filter *f, cw_buffer *out, cw_buffer *in, size of) {
    TRY(cw_exec_set(f->exec, f->in, cw_buf(in)));
    TRY(cw_exec_set(f->exec, f->out, cw_buf(out)));
    TRY(cw_exec_set(f->exec, f->width, cw_u32(of.width)));
    TRY(cw_exec_set(f->exec, f->height, cw_u32(of.height)));
    return cw_exec_launch(f->exec, NULL, NULL);
}

static void box_sum_on_cpu(uint32_t *out, const uint32_t *in, size of) {
    const size_t pitch = pitch_of(of.width);
    for (size_t y = 0; y < of.height; y++) {
        for (size_t x = 0; x < of.width; x++) {
            uint32_t sum = 0;
            for (size_t row = y ? y - 1 : 0; row <= y + 1 && row < of.height; row++)
                for (size_t column = x ? x - 1 : 0; column <= x + 1 && column < of.width; column++)
                    sum += in[row * pitch + column];
            out[y * pitch + x] = sum;
        }
    }
}

static bool agrees(cw_buffer *out, const uint32_t *in, size of) {
    static uint32_t got[MOST_PIXELS], scratch[MOST_PIXELS], wanted[MOST_PIXELS];
    const size_t pitch = pitch_of(of.width);
    box_sum_on_cpu(scratch, in, of);
    box_sum_on_cpu(wanted, scratch, of);
    TRY(cw_buffer_read(out, 0, got, pitch * of.height * sizeof *got));
    uint32_t wrong = 0;
    for (size_t i = 0; i < pitch * of.height; i++)
        if (i % pitch < of.width && got[i] != wanted[i] && wrong++ == 0)
            printf("pixel %zu of row %zu is %u, and not %u\n", i % pitch, i / pitch, got[i],
                   wanted[i]);
    printf("%u x %u: %u pixels differ from the CPU's\n", of.width, of.height, wrong);
    return wrong == 0;
}

/* Queues a launch for each place in the ring before it waits for any. */
static bool filter_images(cw_context *ctx, const filter *f) {
    static const size sizes[][RING] = {{{64, 64}, {333, 101}, {MOST_WIDTH, MOST_HEIGHT}},
                                       {{1001, 700}, {5, 3}, {333, 101}}};
    static uint32_t pixels[RING][MOST_PIXELS];
    cw_buffer *in[RING], *out[RING];
    unsigned short seed[3] = {1, 2, 3};
    for (size_t i = 0; i < RING; i++) {
        for (size_t pixel = 0; pixel < MOST_PIXELS; pixel++)
            pixels[i][pixel] = (uint32_t)nrand48(seed) % 256;
        TRY(cw_buffer_create(ctx, CW_DESC(buffer, .size = sizeof pixels[i]), &in[i]));
        TRY(cw_buffer_create(ctx, CW_DESC(buffer, .size = sizeof pixels[i]), &out[i]));
        TRY(cw_buffer_write(in[i], 0, pixels[i], sizeof pixels[i]));
    }

    bool right = true;
    for (size_t round = 0; round < sizeof sizes / sizeof *sizes; round++) {
        for (size_t i = 0; i < RING; i++)
            TRY(launch(f, out[i], in[i], sizes[round][i]));
        for (size_t i = 0; i < RING; i++)
            right &= agrees(out[i], pixels[i], sizes[round][i]);
    }

    cw_buffer *too_small;
    TRY(cw_buffer_create(ctx, CW_DESC(buffer, .size = 1024), &too_small));
    REFUSED(launch(f, out[0], too_small, sizes[0][0]), CW_E_INVALID);
    TRY(cw_buffer_release(too_small));
    for (size_t i = 0; i < RING; i++) {
        TRY(cw_buffer_release(in[i]));
        TRY(cw_buffer_release(out[i]));
    }
    return right;
}

int main(int argc, char **argv) {
    cw_context *ctx;
    cw_context_info device = {.struct_size = sizeof device};
    TRY(cw_context_create(NULL, &ctx));
    TRY(cw_context_get_info(ctx, &device));
    if (device.sm < 90) {
        printf("Nothing ran. Tensor maps need sm_90, and %s is sm_%u.\n", device.device_name,
               device.sm);
        TRY(cw_context_release(ctx));
        return 77;
    }
    find_encode_tiled();

    cw_module *mod;
    uint32_t occupancy;
    TRY(cw_module_load_file(ctx, module_path("tiles", argc, argv), NULL, &mod));
    TRY(cw_module_get_occupancy(mod, "box_sum", TILE_THREADS, 0, &occupancy));
    printf("%u blocks fit on each of %u multiprocessors\n", occupancy, device.sm_count);

    const filter f = make_filter(ctx, mod, occupancy * device.sm_count);
    const bool right = filter_images(ctx, &f);
    TRY(cw_exec_release(f.exec));
    TRY(cw_module_release(mod));
    TRY(cw_context_release(ctx));
    return verdict(right);
}
