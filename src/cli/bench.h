/* What the bench command measures, and its two forms of report. */
#ifndef CW_CLI_BENCH_H
#define CW_CLI_BENCH_H

#include "job.h"
#include "statistics.h"

typedef enum cw_cli_result {
    CW_CLI_RIGHT,
    CW_CLI_UNCHECKED, /* nothing is expected */
    CW_CLI_WRONG,
    CW_CLI_BASELINE_WRONG
} cw_cli_result;

typedef struct cw_cli_measurement {
    size_t point;
    cw_cli_result result;
    char *problem; /* why the result is wrong, or NULL. A wrong point has nothing more. */
    double bytes, flops;
    size_t samples; /* in a round */
    double times[CW_CLI_MOST_ROUNDS];
    double baseline_times[CW_CLI_MOST_ROUNDS]; /* these two only with --vs */
    cw_cli_comparison comparison;
    double clock_before, clock_after; /* in hertz */
    bool clock_changed;
} cw_cli_measurement;

typedef struct cw_cli_columns {
    bool has_bytes, has_flops;
    int result_width;
} cw_cli_columns;

/* The first point settles the columns, so that each row can be printed once it is measured. */
cw_cli_columns cw_cli_print_headings(const cw_cli_job *job, const cw_cli_measurement *first);
void cw_cli_print_row(const cw_cli_job *job, cw_cli_columns columns,
                      const cw_cli_measurement *measured);

/* Google Benchmark's JSON. `index` counts the points that have been added. */
json_t *cw_cli_benchmark_context(const cw_cli_job *job);
void cw_cli_add_benchmarks(json_t *list, const cw_cli_job *job, const cw_cli_measurement *measured,
                           size_t index);

#endif
