#include "statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int compare_doubles(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

static void sort_into(double *sorted, const double *values, size_t count) {
    qsort(memcpy(sorted, values, count * sizeof *values), count, sizeof *values, compare_doubles);
}

double cw_cli_interquartile_mean(const double *values, size_t count) {
    double sorted[CW_CLI_MOST_ROUNDS];
    sort_into(sorted, values, count);
    const double quarter = (double)count / 4;
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += sorted[i] * fmax(0, fmin((double)i + 1, 3 * quarter) - fmax((double)i, quarter));
    return sum / (2 * quarter);
}

/* How many values lie below the interval. The number that fall below the true median is that of
 * heads in `count` tosses of a coin, and the interval misses if there are no more than this. */
static size_t count_outside(size_t count) {
    size_t outside = 0;
    double chance = ldexp(1, -(int)count);
    double total = chance;
    for (;; outside++) {
        chance *= (double)(count - outside) / (double)(outside + 1);
        total += chance;
        if (total > 0.025)
            return outside;
    }
}

cw_cli_estimate cw_cli_estimate_median(const double *values, size_t count) {
    double sorted[CW_CLI_MOST_ROUNDS];
    sort_into(sorted, values, count);
    const size_t outside = count_outside(count);
    return (cw_cli_estimate){.median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2,
                             .low = sorted[outside],
                             .high = sorted[count - 1 - outside]};
}

double cw_cli_noise(cw_cli_estimate time) {
    return time.median > 0 ? (time.high - time.low) / 2 / time.median : 0;
}

cw_cli_comparison cw_cli_compare(const double *times, const double *baseline_times, size_t count,
                                 double gate) {
    /* An empty kernel may take no measurable time. */
    const double shortest = 1e-9;
    const double least_difference = 0.1e-6;

    double changes[CW_CLI_MOST_ROUNDS];
    double differences[CW_CLI_MOST_ROUNDS];
    for (size_t i = 0; i < count; i++) {
        differences[i] = times[i] - baseline_times[i];
        changes[i] = differences[i] / fmax(baseline_times[i], shortest);
    }
    const cw_cli_estimate change = cw_cli_estimate_median(changes, count);
    const cw_cli_estimate difference = cw_cli_estimate_median(differences, count);
    cw_cli_verdict verdict = CW_CLI_UNSURE;
    if (change.low > gate && difference.low > least_difference)
        verdict = CW_CLI_SLOWER;
    else if (change.high < -gate && difference.high < -least_difference)
        verdict = CW_CLI_FASTER;
    else if (change.low >= -gate && change.high <= gate)
        verdict = CW_CLI_SAME;
    return (cw_cli_comparison){change, verdict};
}

const char *cw_cli_verdict_name(cw_cli_verdict verdict) {
    static const char *const names[] = {[CW_CLI_SAME] = "same",
                                        [CW_CLI_FASTER] = "faster",
                                        [CW_CLI_SLOWER] = "slower",
                                        [CW_CLI_UNSURE] = "unsure"};
    return names[verdict];
}
