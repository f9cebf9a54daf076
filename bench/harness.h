/* What the benchmarks share: a driver table of their own, so that baselines owe nothing to the
 * library, and a way to time contenders in turns. */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <cuda.h>
#include <cuwright.h>
#include <pthread.h>

#define BENCH_DRIVER_FUNCTIONS(X)     \
    X(cuCtxSetCurrent)                \
    X(cuEventCreate)                  \
    X(cuEventDestroy)                 \
    X(cuEventRecord)                  \
    X(cuEventRecordWithFlags)         \
    X(cuEventSynchronize)             \
    X(cuGraphAddEmptyNode)            \
    X(cuGraphAddKernelNode)           \
    X(cuGraphAddMemcpyNode)           \
    X(cuGraphCreate)                  \
    X(cuGraphDestroy)                 \
    X(cuGraphExecDestroy)             \
    X(cuGraphExecKernelNodeSetParams) \
    X(cuGraphExecMemcpyNodeSetParams) \
    X(cuGraphInstantiateWithFlags)    \
    X(cuGraphLaunch)                  \
    X(cuGraphRetainUserObject)        \
    X(cuLaunchKernel)                 \
    X(cuLinkAddData)                  \
    X(cuLinkComplete)                 \
    X(cuLinkCreate)                   \
    X(cuLinkDestroy)                  \
    X(cuMemAlloc)                     \
    X(cuMemAllocHost)                 \
    X(cuMemFree)                      \
    X(cuMemFreeAsync)                 \
    X(cuMemFreeHost)                  \
    X(cuMemcpyDtoDAsync)              \
    X(cuMemcpy2DAsync)                \
    X(cuMemcpyDtoH)                   \
    X(cuMemcpyDtoHAsync)              \
    X(cuMemcpyHtoDAsync)              \
    X(cuMemsetD2D8Async)              \
    X(cuMemsetD8Async)                \
    X(cuModuleGetFunction)            \
    X(cuModuleGetGlobal)              \
    X(cuModuleLoad)                   \
    X(cuModuleLoadData)               \
    X(cuModuleUnload)                 \
    X(cuStreamBeginCapture)           \
    X(cuStreamCreate)                 \
    X(cuStreamDestroy)                \
    X(cuStreamEndCapture)             \
    X(cuStreamSynchronize)            \
    X(cuTexObjectCreate)              \
    X(cuTexObjectDestroy)             \
    X(cuUserObjectCreate)

/* These are NULL where the driver lacks them. */
#if CUDA_VERSION >= 13000
#define BENCH_NEWER_FUNCTIONS(X) \
    X(cuGraphAddNode) X(cuGraphConditionalHandleCreate) X(cuMemcpyBatchAsync)
#else
#define BENCH_NEWER_FUNCTIONS(X)
#endif

extern struct bench_driver {
#define BENCH_SLOT(name) __typeof__(name) *(name);
    BENCH_DRIVER_FUNCTIONS(BENCH_SLOT)
    BENCH_NEWER_FUNCTIONS(BENCH_SLOT)
#undef BENCH_SLOT
} bench_driver;

/* Both end the program if the call fails. */
#define CU(name, ...) bench_check_driver(bench_driver.name(__VA_ARGS__), #name)
#define TRY(call) bench_check(call, #call)

void bench_check_driver(CUresult result, const char *call);
void bench_check(cw_status status, const char *call);

/* Call it first. With `--json FILE`, the program also writes all that it reports there. */
void bench_begin(int argc, char **argv);

/* Gives a context on the first GPU, which is also made current. Exits with 77 if there is none. */
cw_context *bench_open(void);

/* The path of a prebuilt module, until the next call. */
const char *bench_module_path(const char *file);

void bench_random(void *data, size_t size);
double bench_microseconds(void);
void bench_sort(double *times, size_t count);

/* The new thread has the same CUDA context current as the one that called bench_open. */
pthread_t bench_start_thread(void *(*run)(void *), void *argument);

/* Ends the program. */
_Noreturn void bench_give_up(const char *what, const char *why);

typedef struct bench_contender {
    const char *name;
    void *self;
    void (*prepare)(void *self);        /* not timed */
    void (*run)(void *self, int count); /* timed: does the work `count` times and waits for it */
    bool (*check)(void *self, int count);
    int count; /* in place of the one that all are given, or 0 */

    /* Microseconds for one time, over the rounds. */
    double median;
    double least;
    double most;
} bench_contender;

/* Sorts the times of the rounds, and fills in the last three fields. */
void bench_summarize(bench_contender *contender, double *times, size_t rounds);

/* Gives every contender a turn in each round, and ends the program at a wrong result. */
void bench_compete(bench_contender *contenders, size_t contender_count, int count);

/* The same with up to 201 rounds, in place of the usual 15. */
void bench_compete_for(size_t rounds, bench_contender *contenders, size_t contender_count,
                       int count);

/* For bench_open. */
void bench_report_device(const char *name, uint32_t driver_version);

/* Heads the reports that follow. */
void bench_title(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints a table, with each time as a ratio to the last contender's. */
void bench_report(const bench_contender *contenders, size_t contender_count);

/* Reports a figure that is not a time. */
void bench_figure(const char *name, double value, const char *unit);

/* Reports how many steps the exec has with its present inputs, and how many are fused kernels. */
void bench_report_steps(const char *name, cw_exec *exec);

#endif
