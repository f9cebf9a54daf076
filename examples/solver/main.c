/* An implicit step of the heat equation on a plate, A x = b, solved by the graph of graph.c and
 * checked against the same method on the CPU.
 * Device code: modules/solver/, three files that each have a copy of the constants. */
#include "../example.h"
#include "graph.h"

#include <math.h>
#include <string.h>

enum { MOST_CELLS = 320 * 240 };

static double dot(const double *u, const double *v, unsigned cells) {
    double sum = 0;
    for (unsigned i = 0; i < cells; i++)
        sum += u[i] * v[i];
    return sum;
}

static void multiply(const problem *plate, double *q, const double *p) {
    const unsigned width = plate->width, cells = width * plate->height;
    for (unsigned i = 0; i < cells; i++)
        q[i] = (1 + 4 * plate->diffusion) * p[i];
    for (unsigned i = width; i < cells; i++) { /* each pair of cells, one above the other */
        q[i] -= plate->diffusion * p[i - width];
        q[i - width] -= plate->diffusion * p[i];
    }
    for (unsigned row = 0; row < cells; row += width) {
        for (unsigned i = row + 1; i < row + width; i++) { /* and side by side */
            q[i] -= plate->diffusion * p[i - 1];
            q[i - 1] -= plate->diffusion * p[i];
        }
    }
}

static bool agrees(const problem *plate, const double *b, const double *got, solver_state outcome) {
    static double x[MOST_CELLS], r[MOST_CELLS], p[MOST_CELLS], q[MOST_CELLS];
    const unsigned cells = plate->width * plate->height;
    memset(x, 0, sizeof x);
    memcpy(r, b, sizeof r);
    memcpy(p, b, sizeof p);
    double rr = dot(r, r, cells);
    const double goal = plate->tolerance * plate->tolerance * rr;
    unsigned passes = 0;
    for (; rr > goal && passes < plate->max_passes; passes++) {
        multiply(plate, q, p);
        const double alpha = rr / dot(p, q, cells);
        for (unsigned i = 0; i < cells; i++) {
            x[i] += alpha * p[i];
            r[i] -= alpha * q[i];
        }
        const double before = rr;
        rr = dot(r, r, cells);
        for (unsigned i = 0; i < cells; i++)
            p[i] = r[i] + rr / before * p[i];
    }

    for (unsigned i = 0; i < cells; i++)
        q[i] = got[i] - x[i];
    const double error = sqrt(dot(q, q, cells));
    printf("%u x %u: %s after %u passes; the CPU took %u, and differs by %.1e\n", plate->width,
           plate->height, outcome.unsolved ? "stopped" : "solved", outcome.passes, passes, error);
    return outcome.passes == passes && outcome.unsolved == (rr > goal) &&
           error <= 1e-10 * sqrt(dot(x, x, cells));
}

int main(int argc, char **argv) {
    static const problem plates[] = {
        {.width = 320, .height = 240, .diffusion = 20, .tolerance = 1e-9, .max_passes = 1000},
        {.width = 101, .height = 333, .diffusion = 2.5, .tolerance = 1e-6, .max_passes = 1000},
        {.width = 200, .height = 200, .diffusion = 20, .tolerance = 1e-9, .max_passes = 10},
    };
    static double before[MOST_CELLS], after[MOST_CELLS];
    const char *files[] = {module_path("solver/stencil", argc, argv),
                           module_path("solver/vectors", argc, argv),
                           module_path("solver/scalars", argc, argv)};
    cw_context *ctx;
    cw_module *mod;
    cw_buffer *x, *b;
    TRY(cw_context_create(NULL, &ctx));
    const bool has_ptx = !strstr(*files, ".cubin"); /* PDL and fusion both need it */
    const uint32_t flags = has_ptx ? CW_MODULE_OVERLAP_LAUNCHES : 0;
    TRY(cw_module_load_files(ctx, files, 3, CW_DESC(module, .name = "solver", .flags = flags),
                             &mod));
    TRY(cw_buffer_create(ctx, CW_DESC(buffer, .size = sizeof after), &x));
    TRY(cw_buffer_create(ctx, CW_DESC(buffer, .size = sizeof before), &b));
    const solver heat = solver_open(ctx, mod, cw_buf(x), cw_buf(b), has_ptx ? CW_EXEC_FUSE : 0);

    bool right = true;
    for (unsigned n = 0; n < sizeof plates / sizeof *plates; n++) {
        for (unsigned i = 0; i < MOST_CELLS; i++)
            before[i] = (i + n) % 97 == 0 ? 100 : 1; /* hot spots */
        TRY(cw_buffer_write(b, 0, before, sizeof before));
        const solver_state outcome = solver_run(&heat, &plates[n]);
        TRY(cw_buffer_read(x, 0, after, sizeof after));
        right &= agrees(&plates[n], before, after, outcome);
    }

    solver_close(&heat);
    TRY(cw_buffer_release(b));
    TRY(cw_buffer_release(x));
    TRY(cw_module_release(mod));
    TRY(cw_context_release(ctx));
    return verdict(right);
}
