/* A kernel that calls a user's device function from another file, 64 times in each thread: linked
 * with CW_MODULE_LTO, and without it, beside hand-written launches of both built as one file. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ITEMS = 1 << 21, WINDOW = 64, THREADS = 256, LAUNCHES = 20, SKIPPED = 77 };
enum { SEED = 1, FACTOR = 3, BIAS = 100 }; /* as in tests/modules/lto */

static uint32_t input[ITEMS + WINDOW];
static uint32_t wanted[ITEMS];
static uint32_t got[ITEMS];

static CUstream stream;
static cw_stream *borrowed;
static CUdeviceptr in;
static CUdeviceptr out;

static void compute_on_host(void) {
    for (size_t i = 0; i < ITEMS; i++) {
        uint32_t sum = SEED;
        for (size_t k = 0; k < WINDOW; k++)
            sum = sum * FACTOR + input[i + k] + BIAS;
        wanted[i] = sum;
    }
}

static void prepare(void *self) {
    (void)self;
    CU(cuMemsetD8Async, out, 0xff, sizeof got, stream);
    CU(cuStreamSynchronize, stream);
}

static bool check(void *self, int count) {
    (void)self, (void)count;
    CU(cuMemcpyDtoH, got, out, sizeof got);
    return memcmp(got, wanted, sizeof got) == 0;
}

static void run_by_hand(void *function, int count) {
    for (int launch = 0; launch < count; launch++)
        CU(cuLaunchKernel, function, ITEMS / THREADS, 1, 1, THREADS, 1, 1, 0, stream,
           (void *[]){&out, &in}, NULL);
    CU(cuStreamSynchronize, stream);
}

static void run_with_library(void *module, int count) {
    for (int launch = 0; launch < count; launch++)
        TRY(cw_launch(CW_DESC(kernel, .module = module, .kernel = "window",
                              .grid = {ITEMS / THREADS}, .block = {THREADS},
                              CW_ARGS(cw_device(out, sizeof got), cw_device(in, sizeof input))),
                      borrowed));
    TRY(cw_stream_wait(borrowed));
}

/* Both files hold a cubin, PTX and LTO IR. */
static cw_module *load(cw_context *context, uint32_t flags, double *milliseconds) {
    char host[4096];
    (void)snprintf(host, sizeof host, "%s", bench_module_path("lto/host_all.fatbin"));
    const char *paths[] = {host, bench_module_path("lto/callback_all.fatbin")};
    cw_module *module;
    const double start = bench_microseconds();
    const cw_status status =
        cw_module_load_files(context, paths, 2, CW_DESC(module, .flags = flags), &module);
    *milliseconds = (bench_microseconds() - start) / 1000;
    if (status == CW_E_UNSUPPORTED) {
        printf("SKIPPED: %s\n", cw_last_error());
        exit(SKIPPED);
    }
    bench_check(status, "cw_module_load_files");
    return module;
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    cw_context *context = bench_open();
    double plain_load;
    double optimised_load;
    cw_module *plain = load(context, 0, &plain_load);
    cw_module *optimised = load(context, CW_MODULE_LTO, &optimised_load);
    CUmodule whole;
    CUfunction function;
    CU(cuModuleLoad, &whole, bench_module_path("lto/whole.fatbin"));
    CU(cuModuleGetFunction, &function, whole, "window");

    bench_random(input, sizeof input);
    compute_on_host();
    CU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    CU(cuMemAlloc, &in, sizeof input);
    CU(cuMemAlloc, &out, sizeof got);
    CU(cuMemcpyHtoDAsync, in, input, sizeof input, stream);
    TRY(cw_stream_borrow(context, stream, &borrowed));

    bench_contender contenders[] = {
        {.name = "cuwright, two files", .self = plain, .run = run_with_library},
        {.name = "cuwright, two files, CW_MODULE_LTO", .self = optimised, .run = run_with_library},
        {.name = "hand-written launches, one file", .self = function, .run = run_by_hand},
    };
    enum { COUNT = sizeof contenders / sizeof *contenders };
    for (size_t i = 0; i < COUNT; i++) {
        contenders[i].prepare = prepare;
        contenders[i].check = check;
    }
    bench_title("%d threads that each call a device function %d times", ITEMS, WINDOW);
    bench_compete(contenders, COUNT, LAUNCHES);
    bench_report(contenders, COUNT);
    bench_figure("first load", plain_load, "ms");
    bench_figure("first load with CW_MODULE_LTO", optimised_load, "ms");

    TRY(cw_stream_release(borrowed));
    TRY(cw_module_release(plain));
    TRY(cw_module_release(optimised));
    CU(cuModuleUnload, whole);
    CU(cuMemFree, in);
    CU(cuMemFree, out);
    CU(cuStreamDestroy, stream);
    TRY(cw_context_release(context));
    return 0;
}
