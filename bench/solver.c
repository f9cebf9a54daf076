/* The conjugate-gradient solver of examples/solver/, beside hand-written Driver API code that runs
 * the same kernels and reads the flag on the host. The baselines write their constants once,
 * outside the timing. Every contender must make as many passes, and give the same bits. */
#include "../examples/solver/graph.h"
#include "capture.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STENCIL, VECTORS, SCALARS, FILES };
enum { START, SET_GOAL, APPLY, SET_ALPHA, ADVANCE, SET_BETA, TURN, KERNELS };

static const char *const files[FILES] = {"solver/stencil.fatbin", "solver/vectors.fatbin",
                                         "solver/scalars.fatbin"};
static const struct {
    int file;
    const char *symbol;
} kernels[KERNELS] = {
    [START] = {VECTORS, "_Z5startPdS_S_S_PKd"},
    [SET_GOAL] = {SCALARS, "_Z8set_goalP12solver_statePKd"},
    [APPLY] = {STENCIL, "_Z5applyPdS_PKd"},
    [SET_ALPHA] = {SCALARS, "_Z9set_alphaP12solver_statePKd"},
    [ADVANCE] = {VECTORS, "_Z7advancePdS_S_PKdS1_PK12solver_state"},
    [SET_BETA] = {SCALARS, "_Z8set_betaP12solver_statePKd"},
    [TURN] = {VECTORS, "_Z4turnPdPKdPK12solver_state"},
};

/* One problem. The contenders take turns, so they share it. */
static struct {
    problem plate;
    size_t size; /* of a vector */
    CUstream stream;
    CUdeviceptr x, b;
    double *host_b;
    double *host_x;
    double *answer;  /* the first solution, which the CPU checks */
    unsigned passes; /* that it took */
    unsigned passes_made;
} work;

static double *pinned_vector(void) {
    void *memory;
    CU(cuMemAllocHost, &memory, work.size);
    return memory;
}

static void open_work(problem plate) {
    const size_t cells = (size_t)plate.width * plate.height;
    work.plate = plate;
    work.size = cells * sizeof(double);
    work.passes = 0;
    work.host_b = pinned_vector();
    work.host_x = pinned_vector();
    work.answer = pinned_vector();
    CU(cuStreamCreate, &work.stream, CU_STREAM_NON_BLOCKING);
    CU(cuMemAlloc, &work.x, work.size);
    CU(cuMemAlloc, &work.b, work.size);

    uint32_t *numbers = malloc(cells * sizeof *numbers);
    if (!numbers)
        bench_give_up("the plate", "out of memory");
    bench_random(numbers, cells * sizeof *numbers);
    for (size_t i = 0; i < cells; i++)
        work.host_b[i] = numbers[i] / (double)UINT32_MAX;
    free(numbers);
    CU(cuMemcpyHtoDAsync, work.b, work.host_b, work.size, work.stream);
}

static void close_work(void) {
    CU(cuMemFree, work.b);
    CU(cuMemFree, work.x);
    CU(cuStreamDestroy, work.stream);
    CU(cuMemFreeHost, work.answer);
    CU(cuMemFreeHost, work.host_x);
    CU(cuMemFreeHost, work.host_b);
}

static void prepare(void *self) {
    (void)self;
    work.passes_made = 0;
    CU(cuMemsetD8Async, work.x, 0xff, work.size, work.stream);
    CU(cuStreamSynchronize, work.stream);
}

/* Whether |b - A x| is within the tolerance, with 1% to spare for rounding. */
static bool solves(const double *x) {
    const size_t width = work.plate.width, height = work.plate.height;
    double rr = 0, bb = 0;
    for (size_t row = 0, i = 0; row < height; row++) {
        for (size_t column = 0; column < width; column++, i++) {
            const double around = (column ? x[i - 1] : 0) + (column + 1 < width ? x[i + 1] : 0) +
                                  (row ? x[i - width] : 0) + (row + 1 < height ? x[i + width] : 0);
            const double r = work.host_b[i] - x[i] - work.plate.diffusion * (4 * x[i] - around);
            rr += r * r;
            bb += work.host_b[i] * work.host_b[i];
        }
    }
    const double allowed = 1.01 * work.plate.tolerance;
    return rr <= allowed * allowed * bb;
}

static bool check(void *self, int count) {
    (void)self;
    CU(cuMemcpyDtoH, work.host_x, work.x, work.size);
    if (!work.passes) {
        work.passes = work.passes_made / (unsigned)count;
        memcpy(work.answer, work.host_x, work.size);
        return solves(work.answer);
    }
    return work.passes_made == work.passes * (unsigned)count &&
           memcmp(work.host_x, work.answer, work.size) == 0;
}

/* ---- By hand ---- */

/* Plainly, the host queues a pass and a copy of the flag, and waits for the stream, so the GPU
 * idles between passes. But the kernels from `turn` to `set_alpha` leave x alone, and can be queued
 * before the flag is known. A way that works ahead waits for the copy alone, while those run. */
typedef struct method {
    bool captured;
    bool works_ahead;
} method;

typedef struct by_hand {
    method how;
    CUmodule modules[FILES];
    CUfunction functions[KERNELS];
    CUdeviceptr r, p, q, sums, state;
    unsigned *unsolved; /* pinned */
    CUevent flag_read;
    CUgraphExec start, pass;
} by_hand;

#define LAUNCH(hand, kernel, blocks, ...)                                                \
    CU(cuLaunchKernel, (hand)->functions[kernel], blocks, 1, 1, SOLVER_THREADS, 1, 1, 0, \
       work.stream, (void *[]){__VA_ARGS__}, NULL)

static void queue_flag(const by_hand *hand) {
    CU(cuMemcpyDtoHAsync, hand->unsolved, hand->state + offsetof(solver_state, unsolved),
       sizeof *hand->unsolved, work.stream);
    if (hand->how.works_ahead)
        CU(cuEventRecordWithFlags, hand->flag_read, work.stream,
           hand->how.captured ? CU_EVENT_RECORD_EXTERNAL : CU_EVENT_RECORD_DEFAULT);
}

static void queue_alpha(by_hand *hand) {
    LAUNCH(hand, APPLY, SOLVER_BLOCKS, &hand->q, &hand->sums, &hand->p);
    LAUNCH(hand, SET_ALPHA, 1, &hand->state, &hand->sums);
}

static void queue_start(by_hand *hand) {
    LAUNCH(hand, START, SOLVER_BLOCKS, &work.x, &hand->r, &hand->p, &hand->sums, &work.b);
    LAUNCH(hand, SET_GOAL, 1, &hand->state, &hand->sums);
    queue_flag(hand);
    if (hand->how.works_ahead)
        queue_alpha(hand);
}

static void queue_pass(by_hand *hand) {
    if (!hand->how.works_ahead)
        queue_alpha(hand);
    LAUNCH(hand, ADVANCE, SOLVER_BLOCKS, &work.x, &hand->r, &hand->sums, &hand->p, &hand->q,
           &hand->state);
    LAUNCH(hand, SET_BETA, 1, &hand->state, &hand->sums);
    if (hand->how.works_ahead)
        queue_flag(hand);
    LAUNCH(hand, TURN, SOLVER_BLOCKS, &hand->p, &hand->r, &hand->state);
    if (hand->how.works_ahead)
        queue_alpha(hand);
    else
        queue_flag(hand);
}

static void write_constant(CUmodule module, const char *name, const void *value) {
    CUdeviceptr address;
    size_t size;
    CU(cuModuleGetGlobal, &address, &size, module, name);
    CU(cuMemcpyHtoDAsync, address, value, size, work.stream);
}

static by_hand open_by_hand(method how) {
    by_hand hand = {.how = how};
    for (int i = 0; i < FILES; i++) {
        CU(cuModuleLoad, &hand.modules[i], bench_module_path(files[i]));
        write_constant(hand.modules[i], "width", &work.plate.width);
        write_constant(hand.modules[i], "height", &work.plate.height);
        write_constant(hand.modules[i], "diffusion", &work.plate.diffusion);
        write_constant(hand.modules[i], "tolerance", &work.plate.tolerance);
    }
    for (int i = 0; i < KERNELS; i++)
        CU(cuModuleGetFunction, &hand.functions[i], hand.modules[kernels[i].file],
           kernels[i].symbol);
    CU(cuMemAlloc, &hand.r, work.size);
    CU(cuMemAlloc, &hand.p, work.size);
    CU(cuMemAlloc, &hand.q, work.size);
    CU(cuMemAlloc, &hand.sums, SOLVER_BLOCKS * sizeof(double));
    CU(cuMemAlloc, &hand.state, sizeof(solver_state));
    void *flag;
    CU(cuMemAllocHost, &flag, sizeof *hand.unsolved);
    hand.unsolved = flag;
    CU(cuEventCreate, &hand.flag_read, CU_EVENT_DISABLE_TIMING);
    if (how.captured) {
        bench_begin_capture(work.stream);
        queue_start(&hand);
        hand.start = bench_end_capture(work.stream);
        bench_begin_capture(work.stream);
        queue_pass(&hand);
        hand.pass = bench_end_capture(work.stream);
    }
    return hand;
}

static void close_by_hand(const by_hand *hand) {
    if (hand->how.captured) {
        CU(cuGraphExecDestroy, hand->start);
        CU(cuGraphExecDestroy, hand->pass);
    }
    CU(cuEventDestroy, hand->flag_read);
    CU(cuMemFreeHost, hand->unsolved);
    const CUdeviceptr memory[] = {hand->r, hand->p, hand->q, hand->sums, hand->state};
    for (size_t i = 0; i < sizeof memory / sizeof *memory; i++)
        CU(cuMemFree, memory[i]);
    for (int i = 0; i < FILES; i++)
        CU(cuModuleUnload, hand->modules[i]);
}

/* Queues the start or a pass, and gives the flag that it leaves. */
static bool step(by_hand *hand, void (*queue)(by_hand *), CUgraphExec captured) {
    if (captured)
        CU(cuGraphLaunch, captured, work.stream);
    else
        queue(hand);
    if (hand->how.works_ahead)
        CU(cuEventSynchronize, hand->flag_read);
    else
        CU(cuStreamSynchronize, work.stream);
    return *hand->unsolved;
}

static void run_by_hand(void *self, int count) {
    by_hand *hand = self;
    for (int i = 0; i < count; i++) {
        unsigned passes = 0;
        for (bool unsolved = step(hand, queue_start, hand->start);
             unsolved && passes < work.plate.max_passes; passes++)
            unsolved = step(hand, queue_pass, hand->pass);
        work.passes_made += passes;
    }
    CU(cuStreamSynchronize, work.stream);
}

/* ---- With cuwright ---- */

static solver open_with_library(cw_context *context, uint32_t module_flags, uint32_t exec_flags) {
    char paths[FILES][PATH_MAX];
    for (int i = 0; i < FILES; i++)
        (void)snprintf(paths[i], PATH_MAX, "%s", bench_module_path(files[i]));
    cw_module *module;
    TRY(cw_module_load_files(context, (const char *[]){paths[0], paths[1], paths[2]}, FILES,
                             CW_DESC(module, .flags = module_flags), &module));
    const solver lib = solver_open(context, module, cw_device(work.x, work.size),
                                   cw_device(work.b, work.size), exec_flags);
    TRY(cw_module_release(module));
    return lib;
}

static void run_with_library(void *self, int count) {
    for (int i = 0; i < count; i++)
        work.passes_made += solver_run(self, &work.plate).passes;
}

static void measure(cw_context *context, unsigned side, int solves_in_a_turn) {
    open_work((problem){
        .width = side, .height = side, .diffusion = 20, .tolerance = 1e-9, .max_passes = 1000});
    by_hand hands[] = {open_by_hand((method){0}), open_by_hand((method){.works_ahead = true}),
                       open_by_hand((method){.captured = true}),
                       open_by_hand((method){.captured = true, .works_ahead = true})};
    solver plain = open_with_library(context, 0, 0);
    solver lib = open_with_library(context, CW_MODULE_OVERLAP_LAUNCHES, 0);
    solver fused = open_with_library(context, CW_MODULE_OVERLAP_LAUNCHES, CW_EXEC_FUSE);

    bench_contender contenders[] = {
        {.name = "stream", .self = &hands[0], .run = run_by_hand},
        {.name = "stream, working ahead of the flag", .self = &hands[1], .run = run_by_hand},
        {.name = "captured pass", .self = &hands[2], .run = run_by_hand},
        {.name = "captured pass, working ahead of the flag", .self = &hands[3], .run = run_by_hand},
        {.name = "cuwright, not overlapped", .self = &plain, .run = run_with_library},
        {.name = "cuwright", .self = &lib, .run = run_with_library},
        {.name = "cuwright, fused", .self = &fused, .run = run_with_library},
    };
    const size_t count = sizeof contenders / sizeof *contenders;
    for (size_t i = 0; i < count; i++) {
        contenders[i].prepare = prepare;
        contenders[i].check = check;
    }
    bench_title("One solve by conjugate gradients, %u x %u cells", side, side);
    bench_compete(contenders, count, solves_in_a_turn);
    bench_report(contenders, count);
    bench_figure("length of a solve", work.passes, "passes");
    bench_report_steps("cuwright, fused", fused.exec);

    solver_close(&fused);
    solver_close(&lib);
    solver_close(&plain);
    for (size_t i = 0; i < sizeof hands / sizeof *hands; i++)
        close_by_hand(&hands[i]);
    close_work();
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    cw_context *context = bench_open();
    cw_context_info info = {.struct_size = sizeof info};
    TRY(cw_context_get_info(context, &info));
    const bool can_loop = info.features & CW_FEATURE_CONDITIONALS;
    if (can_loop) {
        measure(context, 128, 4);
        measure(context, 2048, 1);
        puts("\nEvery way gave the same bits, and they solve the equation.");
    } else {
        puts("Nothing was measured: while nodes need CUDA 12.4");
    }
    TRY(cw_context_release(context));
    return can_loop ? 0 : 77;
}
