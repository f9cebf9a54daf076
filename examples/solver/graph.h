/* Conjugate gradients in one launch. A while node repeats five kernels until one of them clears a
 * word in device memory. A call that fails ends the program. */
#ifndef SOLVER_GRAPH_H
#define SOLVER_GRAPH_H

#include <cuwright.h>
#include <solver/state.h>

typedef struct problem {
    unsigned width, height;
    double diffusion, tolerance;
    unsigned max_passes;
} problem;

typedef struct solver {
    cw_exec *exec;
    cw_buffer *outcome; /* pinned, as a copy to pageable memory would add a step on the host */
} solver;

/* `mod` has the three files of modules/solver/. `x` and `b` are device memory of one size, with a
 * double for each cell of the largest plate. `flags` are cw_exec_flag bits. */
solver solver_open(cw_context *ctx, cw_module *mod, cw_value x, cw_value b, uint32_t flags);
void solver_close(const solver *self);

/* Solves for `x` from `b`, waits, and gives the last state. */
solver_state solver_run(const solver *self, const problem *plate);

#endif
