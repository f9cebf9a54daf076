/* Lanes of small kernels, each a chain over 32 words of its own, by hand and with cuwright. */
#ifndef BENCH_STEPS_H
#define BENCH_STEPS_H

#include "harness.h"

enum { LANE_WORDS = 32, LANE_SIZE = 4 * LANE_WORDS, MOST_LANES = 16, STEP_FACTOR = 1664525 };

typedef struct steps_shape {
    unsigned lanes;
    unsigned length;
    unsigned rounds; /* of work in each kernel */
    uint32_t module_flags;
    const char *file;   /* default: steps.fatbin */
    bool shares_factor; /* all kernels read their factor from one buffer */
} steps_shape;

typedef struct steps {
    steps_shape shape;
    uint32_t first_salt; /* of the first kernel; the others' are their numbers */
    CUdeviceptr memory;
    CUdeviceptr factor; /* if it is shared */
    uint32_t start[MOST_LANES][LANE_WORDS];

    CUstream stream;
    CUmodule module;
    CUfunction function;
    CUgraph graph;
    CUgraphNode first_node;
    CUgraphExec exec;

    struct {
        cw_context *context;
        cw_stream *stream;
        cw_module *module;
        cw_value first_salt;
        cw_exec *exec;
    } library;
} steps;

steps steps_open(cw_context *context, steps_shape shape);
void steps_close(steps *self);

/* With `one_line`, each kernel follows the one before, whatever its lane. */
void steps_build_by_hand(steps *self, bool one_line);
void steps_build_with_library(steps *self);
void steps_destroy_graphs(steps *self);

/* Of the kernel at `index`. They last until the next call. */
const CUDA_KERNEL_NODE_PARAMS *steps_params(const steps *self, unsigned index);
cw_status steps_describe(const steps *self, cw_graph *graph, cw_value lane, cw_value salt);

/* For contenders. The first two only queue their launches. The check waits for them. */
void steps_queue_by_hand(void *self, int count);
void steps_queue_with_library(void *self, int count);
void steps_run_by_hand(void *self, int count);
void steps_run_with_library(void *self, int count);
void steps_prepare(void *self);
bool steps_check(void *self, int count);

static inline bench_contender steps_contender(const char *name, steps *self,
                                              void (*run)(void *, int)) {
    return (bench_contender){
        .name = name, .self = self, .prepare = steps_prepare, .run = run, .check = steps_check};
}

#endif
