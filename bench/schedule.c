/* Reports what fusion made of an exec. */
#include "harness.h"

#include <stdio.h>

void bench_report_steps(const char *name, cw_exec *exec) {
    cw_schedule *schedule;
    cw_schedule_info info = {.struct_size = sizeof info};
    TRY(cw_exec_get_schedule(exec, &schedule));
    TRY(cw_schedule_get_info(schedule, &info));
    TRY(cw_schedule_release(schedule));

    char label[128];
    (void)snprintf(label, sizeof label, "%s: schedule", name);
    bench_figure(label, (double)info.step_count, "steps");
    bench_figure(label, (double)info.fused_count, "fused kernels");
}
