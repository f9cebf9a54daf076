/* What the bench command makes of its samples. Times are in seconds, and every count is at least 1
 * and at most CW_CLI_MOST_ROUNDS. */
#ifndef CW_CLI_STATISTICS_H
#define CW_CLI_STATISTICS_H

#include <stddef.h>

enum { CW_CLI_MOST_ROUNDS = 1000 };

/* The mean of the middle half. A value that lies across a quartile counts in part. */
double cw_cli_interquartile_mean(const double *values, size_t count);

/* A median, and the narrowest two ranks that hold the true one with 95% confidence, whatever the
 * distribution: the 6th and the 15th of 20. Fewer than 6 values give their whole range. */
typedef struct cw_cli_estimate {
    double median, low, high;
} cw_cli_estimate;

cw_cli_estimate cw_cli_estimate_median(const double *values, size_t count);

/* Half the interval, as a fraction of the median. */
double cw_cli_noise(cw_cli_estimate time);

typedef enum cw_cli_verdict {
    CW_CLI_SAME,
    CW_CLI_FASTER,
    CW_CLI_SLOWER,
    CW_CLI_UNSURE
} cw_cli_verdict;

typedef struct cw_cli_comparison {
    cw_cli_estimate change; /* 0.1 is 10% slower than the baseline */
    cw_cli_verdict verdict;
} cw_cli_comparison;

/* Compares each round with the baseline's of the same index. `gate` is a fraction. */
cw_cli_comparison cw_cli_compare(const double *times, const double *baseline_times, size_t count,
                                 double gate);

const char *cw_cli_verdict_name(cw_cli_verdict verdict);

#endif
