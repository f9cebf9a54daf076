/* The work that constants.c and against_cupy.py time, and cuwright's way of doing it. Launch n of a
 * turn sets constant i to `start.first[i] + n`, and runs the kernels in order. */
#ifndef BENCH_CONSTANTS_WORKLOAD_H
#define BENCH_CONSTANTS_WORKLOAD_H

#include "harness.h"
#include "seven.h"

enum { LAUNCHES = 2000, KERNELS = 3 };

typedef struct kernel_shape {
    const char *name;
    unsigned blocks;
    unsigned threads;
} kernel_shape;

extern const char *const constant_names[SEVEN];
extern const kernel_shape kernels[KERNELS];

/* What every contender's `self` starts with. */
typedef struct workload {
    CUstream stream;
    CUdeviceptr state; /* a seven_state: each kernel's one argument */
    seven_state start;
    bool waits_for_each;
} workload;

workload open_workload(void);
void close_workload(const workload *work);
void prepare_workload(void *self);
bool check_workload(void *self, int count);

typedef struct with_library {
    workload work;
    cw_stream *stream;
    cw_exec *exec;
    cw_value inputs[SEVEN];
} with_library;

/* The first runs `kernels`. The second runs others that do the same work. */
with_library open_with_library(cw_context *context, const char *fatbin);
with_library open_kernels_with_library(cw_context *context, const char *fatbin,
                                       const kernel_shape *shapes, int shape_count,
                                       uint32_t exec_flags);
void close_with_library(const with_library *lib);
void run_with_library(void *self, int count);

#endif
