/* What the directed tests of fusion share. In their scene, `mod` is tests/fusion/kernels.cu. Their
 * floats are small multiples of 1/4, so that the host can state each result exactly. */
#ifndef CW_TESTS_GPU_FUSION_H
#define CW_TESTS_GPU_FUSION_H

#include "../fusion/operators.h"

/* How often the driver has been asked to compile PTX since the scene was opened. */
extern unsigned compilations;

void open_fusion_scene(void);
void close_fusion_scene(void);

/* `flags` are added to CW_EXEC_FUSE. The scene releases the exec. */
cw_exec *instantiate_fused(cw_graph *of, uint32_t flags);

/* Launches and waits, and fails if that compiles anything. */
void run_without_compiling(cw_exec *exec);

/* The most nodes in one fused kernel that the next launch would run, or 0. */
size_t fused_nodes(cw_exec *exec);

/* Fails with the schedule's explanations unless that is `count`. */
#define FUSES(exec, count) check_fused_nodes(exec, count, __FILE__, __LINE__)
void check_fused_nodes(cw_exec *exec, size_t count, const char *file, int line);

/* Element i of a ramp is ramp(i). */
float ramp(size_t index);
cw_buffer *new_ramp(size_t count);
void write_ramp(cw_buffer *buffer);

/* The buffer's contents, which last until the next call. */
const float *floats_of(cw_buffer *buffer);

/* The first `count` floats must equal `wanted`, which is an expression in the index `i`. */
#define EXPECT_FLOATS(buffer, count, wanted)                                              \
    do {                                                                                  \
        const float *const got = floats_of(buffer);                                       \
        for (size_t i = 0; i < (size_t)(count); i++)                                      \
            if (got[i] != (wanted))                                                       \
                cr_assert_fail("element %zu is %g, not %g", i, got[i], (double)(wanted)); \
    } while (0)

/* Adds a while node whose body reverses `data` and adds 1 to it. If `desc` has a condition, the
 * body also counts that down. */
void add_reversing_loop(cw_buffer *data, cw_while_desc *desc);

/* What that makes of a ramp. */
float reversed_ramp(size_t index, size_t count, unsigned iterations);

#endif
