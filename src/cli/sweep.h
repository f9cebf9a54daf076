/* A sweep: names with one or more values each. Its points are all their combinations. */
#ifndef CW_CLI_SWEEP_H
#define CW_CLI_SWEEP_H

#include <stdbool.h>
#include <stddef.h>

enum { CW_CLI_MOST_AXES = 256, CW_CLI_MOST_POINTS = 10000 };

typedef struct cw_cli_axis {
    char *name;
    char **values;
    size_t count;
    bool names_points; /* it has several values, or the job's own sweep has it */
} cw_cli_axis;

/* All zeros is a sweep of one point. */
typedef struct cw_cli_sweep {
    cw_cli_axis axes[CW_CLI_MOST_AXES];
    size_t axis_count;
} cw_cli_sweep;

/* Adds NAME=VALUE[,VALUE...], or replaces that name's values. Returns NULL, or what is wrong, which
 * the caller frees. */
char *cw_cli_sweep_add(cw_cli_sweep *sweep, const char *setting, bool from_job);

/* Returns NULL if the sweep has no such axis. */
const cw_cli_axis *cw_cli_sweep_find(const cw_cli_sweep *sweep, const char *name);

/* The number of points, or CW_CLI_MOST_POINTS + 1 if there are more than that limit. */
size_t cw_cli_sweep_size(const cw_cli_sweep *sweep);

/* The last axis changes fastest. */
const char *cw_cli_sweep_value(const cw_cli_sweep *sweep, size_t point, size_t axis);

/* Joins `lead`, a name, `equals` and its value for each axis that names points, as in
 * "/r:2/block:128". The caller frees it. */
char *cw_cli_sweep_label(const cw_cli_sweep *sweep, size_t point, const char *lead,
                         const char *equals);

void cw_cli_sweep_free(cw_cli_sweep *sweep);

/* The length of `text` up to the first `stop` that is outside brackets and single quotes. */
size_t cw_cli_length_until(const char *text, char stop);

#endif
