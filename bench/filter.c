/* A 3x3 filter on a 4K image of floats, with its size and radius in constants: cuwright with those
 * fixed, beside hand-written launches of the same file's cubin. Each side gets the shape of block
 * that suits it best, and must give the host's result bit for bit. */
#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { WIDTH = 3840, HEIGHT = 2160, RADIUS = 1, SIDE = 2 * RADIUS + 1, LAUNCHES = 200 };
enum { PIXELS = WIDTH * HEIGHT, BYTES = PIXELS * sizeof(float) };

static const uint32_t shapes[][2] = {{32, 4}, {32, 8},  {32, 16}, {64, 4},  {64, 2},
                                     {64, 8}, {128, 1}, {128, 2}, {128, 4}, {256, 1}};

static float weights[SIDE * SIDE];
static float image[PIXELS];
static uint32_t wanted[PIXELS];
static uint32_t got[PIXELS];

static CUstream stream;
static CUdeviceptr in;
static CUdeviceptr out;

/* From 0 to 1. */
static void choose_at_random(float *numbers, size_t count) {
    bench_random(got, count * sizeof *got);
    for (size_t i = 0; i < count; i++)
        numbers[i] = (float)got[i] * 0x1p-32F;
}

static int clamp(int at, int size) {
    return at < 0 ? 0 : at < size ? at : size - 1;
}

static int wrap(int at, int size) {
    return (at + size) % size;
}

static void filter_on_host(int (*edge)(int at, int size)) {
    for (int i = 0; i < PIXELS; i++) {
        float sum = 0;
        for (int k = 0; k < SIDE * SIDE; k++)
            sum = fmaf(weights[k],
                       image[edge(i / WIDTH + k / SIDE - RADIUS, HEIGHT) * WIDTH +
                             edge(i % WIDTH + k % SIDE - RADIUS, WIDTH)],
                       sum);
        memcpy(&wanted[i], &sum, sizeof sum);
    }
}

static void prepare(void *self) {
    (void)self;
    CU(cuMemsetD8Async, out, 0xff, BYTES, stream);
    CU(cuStreamSynchronize, stream);
}

static bool check(void *self, int count) {
    (void)self, (void)count;
    CU(cuMemcpyDtoH, got, out, BYTES);
    return memcmp(got, wanted, BYTES) == 0;
}

typedef struct launcher {
    const char *kernel;
    const uint32_t *block;
    CUmodule by_hand;
    cw_module *module;
    cw_stream *stream;
} launcher;

/* ---- By hand ---- */

static void write_by_hand(CUmodule module, const char *name, const void *data, size_t size) {
    CUdeviceptr address;
    CU(cuModuleGetGlobal, &address, NULL, module, name);
    CU(cuMemcpyHtoDAsync, address, data, size, stream);
}

static CUmodule load_by_hand(void) {
    CUmodule module;
    CU(cuModuleLoad, &module, bench_module_path("filter.fatbin"));
    write_by_hand(module, "width", &(int){WIDTH}, sizeof(int));
    write_by_hand(module, "height", &(int){HEIGHT}, sizeof(int));
    write_by_hand(module, "radius", &(int){RADIUS}, sizeof(int));
    write_by_hand(module, "weights", weights, sizeof weights);
    return module;
}

static void run_by_hand(void *self, int count) {
    const launcher *l = self;
    const uint32_t *block = l->block;
    CUfunction function;
    CU(cuModuleGetFunction, &function, l->by_hand, l->kernel);
    for (int launch = 0; launch < count; launch++)
        CU(cuLaunchKernel, function, WIDTH / block[0], HEIGHT / block[1], 1, block[0], block[1], 1,
           0, stream, (void *[]){&out, &in}, NULL);
    CU(cuStreamSynchronize, stream);
}

/* ---- With the library ---- */

static cw_module *load_fixed(cw_context *context) {
    cw_module *module;
    cw_symbol *symbol;
    TRY(cw_module_load_file(
        context, bench_module_path("filter.fatbin"),
        CW_DESC(module, CW_FIXED({"width", cw_i32(WIDTH)}, {"height", cw_i32(HEIGHT)},
                                 {"radius", cw_i32(RADIUS)})),
        &module));
    TRY(cw_module_find_symbol(module, "weights", &symbol));
    TRY(cw_symbol_write_at(symbol, 0, weights, sizeof weights));
    TRY(cw_symbol_release(symbol));
    return module;
}

static void run_with_library(void *self, int count) {
    const launcher *l = self;
    for (int launch = 0; launch < count; launch++)
        TRY(cw_launch(CW_DESC(kernel, .module = l->module, .kernel = l->kernel,
                              .grid = {WIDTH / l->block[0], HEIGHT / l->block[1]},
                              .block = {l->block[0], l->block[1]},
                              CW_ARGS(cw_device(out, BYTES), cw_device(in, BYTES))),
                      l->stream));
    TRY(cw_stream_wait(l->stream));
}

/* ---- The contest ---- */

static bench_contender tune(const char *name, launcher *l, void (*run)(void *self, int count)) {
    enum { SHAPES = sizeof shapes / sizeof *shapes };
    const bench_contender model = {
        .name = name, .self = l, .prepare = prepare, .run = run, .check = check};
    launcher launchers[SHAPES];
    bench_contender trials[SHAPES];
    for (size_t i = 0; i < SHAPES; i++) {
        launchers[i] = *l;
        launchers[i].block = shapes[i];
        trials[i] = model;
        trials[i].self = &launchers[i];
    }
    bench_compete(trials, SHAPES, LAUNCHES / 5);
    size_t best = 0;
    for (size_t i = 1; i < SHAPES; i++)
        best = trials[i].median < trials[best].median ? i : best;
    l->block = shapes[best];
    return model;
}

static void measure(launcher hand, const char *kernel, int (*edge)(int at, int size)) {
    filter_on_host(edge);
    hand.kernel = kernel;
    launcher lib = hand;
    bench_contender contenders[] = {tune("hand-written launches, not fixed", &hand, run_by_hand),
                                    tune("cuwright", &lib, run_with_library)};
    bench_title("A %dx%d filter on %dx%d floats, %s at the edges; blocks of %ux%u, and %ux%u", SIDE,
                SIDE, WIDTH, HEIGHT, kernel, hand.block[0], hand.block[1], lib.block[0],
                lib.block[1]);
    bench_compete(contenders, 2, LAUNCHES);
    bench_report(contenders, 2);
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    cw_context *context = bench_open();
    choose_at_random(weights, sizeof weights / sizeof *weights);
    choose_at_random(image, PIXELS);
    CU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    CU(cuMemAlloc, &in, BYTES);
    CU(cuMemAlloc, &out, BYTES);
    CU(cuMemcpyHtoDAsync, in, image, BYTES, stream);

    launcher both = {.by_hand = load_by_hand(), .module = load_fixed(context)};
    TRY(cw_stream_borrow(context, stream, &both.stream));
    measure(both, "clamped", clamp);
    measure(both, "wrapped", wrap);
    puts("\nEvery pixel had the same bits.");

    TRY(cw_stream_release(both.stream));
    TRY(cw_module_release(both.module));
    CU(cuModuleUnload, both.by_hand);
    CU(cuMemFree, in);
    CU(cuMemFree, out);
    CU(cuStreamDestroy, stream);
    TRY(cw_context_release(context));
    return 0;
}
