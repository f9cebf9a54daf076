#include "decisions.h"

#include <stdarg.h>
#include <stdio.h>

char explanations[1 << 16];
char fused_ptx[1 << 18];
cw_step_info fused_step;

void open_decisions(void) {
    open_planned_scene();
    load_operators();
}

cw_value floats(void) {
    return cw_buf(new_floats(COUNT));
}

__attribute__((format(printf, 3, 4))) static void append(char *text, size_t size,
                                                         const char *format, ...) {
    const size_t used = strlen(text);
    va_list args;
    va_start(args, format);
    const int added = vsnprintf(text + used, size - used, format, args);
    va_end(args);
    cr_assert_lt((size_t)added, size - used);
}

const char *steps_of(cw_schedule *schedule) {
    static char text[8192];
    text[0] = explanations[0] = fused_ptx[0] = '\0';
    cw_schedule_info info = {.struct_size = sizeof info};
    OK(cw_schedule_get_info(schedule, &info));
    for (size_t i = 0; i < info.step_count; i++) {
        cw_step_info step = {.struct_size = sizeof step};
        OK(cw_schedule_get_step(schedule, i, &step));
        for (size_t k = 0; k < step.node_count; k++)
            append(text, sizeof text, "%s%u", k ? "+" : *text ? " " : "", step.nodes[k]);
        if (*step.explanation)
            append(explanations, sizeof explanations, "%s\n", step.explanation);
        if (step.ptx) {
            fused_ptx[0] = '\0';
            append(fused_ptx, sizeof fused_ptx, "%s", step.ptx);
            fused_step = step;
        }
    }
    OK(cw_schedule_release(schedule));
    return text;
}

const char *steps_with(uint32_t flags) {
    cw_schedule *schedule;
    OK(cw_graph_get_schedule(graph, CW_DESC(exec, .flags = CW_EXEC_FUSE | flags), &schedule));
    return steps_of(schedule);
}

void check_steps(const char *got, const char *wanted, const char *file, int line) {
    cr_assert_str_eq(got, wanted, "%s:%d: the steps are %s, not %s:\n%s", file, line, got, wanted,
                     explanations);
}

size_t count_in_ptx(const char *part) {
    size_t count = 0;
    for (const char *at = fused_ptx; (at = strstr(at, part)); at++)
        count++;
    return count;
}
