/* Looking at what is fused, with no GPU. `mod` is kernels.cu. */
#ifndef CW_TESTS_FUSION_DECISIONS_H
#define CW_TESTS_FUSION_DECISIONS_H

#include "operators.h"

#define ALL cw_i32(COUNT)

void open_decisions(void);

/* COUNT floats in a buffer of the caller's. */
cw_value floats(void);

/* Gives the nodes of each step of the schedule, as "1+2 3", and releases it. Steps that only join
 * others are left out. */
const char *steps_of(cw_schedule *schedule);

/* The same for the graph, with CW_EXEC_FUSE and these flags. */
const char *steps_with(uint32_t flags);
#define STEPS(wanted) check_steps(steps_with(0), wanted, __FILE__, __LINE__)
void check_steps(const char *got, const char *wanted, const char *file, int line);

/* These describe the latest of those schedules: all its explanations, and its last fused kernel. */
extern char explanations[1 << 16];
extern char fused_ptx[1 << 18];
extern cw_step_info fused_step; /* without what it points to */

size_t count_in_ptx(const char *part);

#endif
