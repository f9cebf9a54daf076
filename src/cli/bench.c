/* The bench command: verifying and timing each point. */
#include "bench.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { SAMPLES = 10 };

/* One side of one point. */
typedef struct runner {
    cw_cli_side *side;
    cw_job *loaded;
    cw_exec *exec;
    size_t samples; /* in a round; 0 before the first */
} runner;

static cw_status take_sample(const cw_cli_job *job, const runner *r, double *seconds) {
    CW_CLI_TRY(cw_job_reset(r->loaded, NULL));
    return cw_exec_time(r->exec, NULL,
                        CW_DESC(time, .flags = job->request->warm ? 0 : CW_TIME_COLD), seconds);
}

/* The first sample is dropped, because the other side ran last. */
static cw_status run_round(cw_cli_job *job, runner *r, double *seconds) {
    const double long_launch = 10e-3;
    double samples[SAMPLES];
    job->active = r->side;
    CW_CLI_TRY(take_sample(job, r, &samples[0]));
    if (!r->samples)
        r->samples = samples[0] > long_launch ? 1 : SAMPLES;
    for (size_t i = 0; i < r->samples; i++)
        CW_CLI_TRY(take_sample(job, r, &samples[i]));
    *seconds = cw_cli_interquartile_mean(samples, r->samples);
    return CW_OK;
}

/* The sides take turns to go first, so that a drift favours neither. */
static cw_status time_rounds(cw_cli_job *job, runner *ours, runner *other, cw_cli_measurement *m) {
    const size_t rounds = job->request->rounds;
    CW_CLI_TRY(cw_context_measure_clock(job->context, &m->clock_before));
    for (size_t i = 0; i < rounds; i++) {
        cw_cli_show_progress((double)(m->point * rounds + i) / (double)(job->point_count * rounds),
                             m->point, job->point_count);
        if (other->exec && i % 2 == 0)
            CW_CLI_TRY(run_round(job, other, &m->baseline_times[i]));
        CW_CLI_TRY(run_round(job, ours, &m->times[i]));
        if (other->exec && i % 2 == 1)
            CW_CLI_TRY(run_round(job, other, &m->baseline_times[i]));
    }
    CW_CLI_TRY(cw_context_measure_clock(job->context, &m->clock_after));
    m->clock_changed = fabs(m->clock_after - m->clock_before) > 0.05 * m->clock_before;
    m->samples = ours->samples;
    if (other->exec)
        m->comparison =
            cw_cli_compare(m->times, m->baseline_times, rounds, job->request->gate / 100);
    return CW_OK;
}

static cw_status load_and_verify(cw_cli_job *job, runner *r, cw_job *baseline,
                                 cw_cli_measurement *m) {
    CW_CLI_TRY(cw_cli_load(job, r->side, m->point, baseline, &r->loaded));
    CW_CLI_TRY(cw_graph_instantiate(cw_job_graph(r->loaded), &r->side->exec, &r->exec));
    CW_CLI_TRY(cw_exec_launch(r->exec, NULL, NULL));
    CW_CLI_TRY(cw_exec_wait(r->exec, 0));
    const cw_status status = cw_job_verify(r->loaded);
    if (status != CW_E_WRONG_RESULT)
        return status;
    free(m->problem);
    m->problem = cw_cli_explain_error(job, m->point);
    m->result = r->side == &job->ours ? CW_CLI_WRONG : CW_CLI_BASELINE_WRONG;
    return CW_OK;
}

static cw_status measure(cw_cli_job *job, runner *ours, runner *other, cw_cli_measurement *m) {
    if (job->request->other)
        CW_CLI_TRY(load_and_verify(job, other, NULL, m));
    CW_CLI_TRY(load_and_verify(job, ours, other->loaded, m));
    const cw_job_info info = cw_cli_job_info(ours->loaded);
    m->bytes = info.bytes;
    m->flops = info.flops;
    if (m->problem)
        return CW_OK;
    m->result = info.expectation_count ? CW_CLI_RIGHT : CW_CLI_UNCHECKED;
    return time_rounds(job, ours, other, m);
}

typedef struct tally {
    size_t points, slower, unsure;
    cw_cli_columns columns;
    json_t *problems;   /* they are printed after the table */
    json_t *benchmarks; /* for --json */
} tally;

static void record(const cw_cli_job *job, const cw_cli_measurement *m, tally *t) {
    if (job->request->json) {
        cw_cli_add_benchmarks(t->benchmarks, job, m, t->points);
    } else {
        cw_cli_hide_progress();
        if (!t->points)
            t->columns = cw_cli_print_headings(job, m);
        cw_cli_print_row(job, t->columns, m);
        (void)cw_cli_flush();
    }
    if (m->problem)
        json_array_append_new(t->problems, json_string_nocheck(m->problem));
    t->points++;
    t->slower += m->comparison.verdict == CW_CLI_SLOWER;
    t->unsure += m->comparison.verdict == CW_CLI_UNSURE;
}

static cw_status bench_point(cw_cli_job *job, size_t point, void *so_far) {
    runner ours = {.side = &job->ours};
    runner other = {.side = &job->other};
    cw_cli_measurement measured = {.point = point};
    cw_cli_show_progress((double)point / (double)job->point_count, point, job->point_count);
    const cw_status status = measure(job, &ours, &other, &measured);
    if (status == CW_OK)
        record(job, &measured, so_far);
    free(measured.problem);
    (void)cw_exec_release(ours.exec);
    (void)cw_exec_release(other.exec);
    (void)cw_job_release(ours.loaded);
    (void)cw_job_release(other.loaded);
    return status;
}

/* What kernels and plugins print goes to standard error meanwhile, and so stays out of the JSON. */
static cw_cli_exit bench_as_json(cw_cli_job *job, tally *t) {
    const int output = dup(STDOUT_FILENO);
    (void)dup2(STDERR_FILENO, STDOUT_FILENO);
    const cw_cli_exit result = cw_cli_each_point(job, bench_point, t, NULL);
    (void)cw_cli_flush();
    (void)dup2(output, STDOUT_FILENO);
    (void)close(output);
    if (t->points)
        cw_cli_print_json(json_pack("{so sO}", "context", cw_cli_benchmark_context(job),
                                    "benchmarks", t->benchmarks));
    return result;
}

static cw_cli_exit judge(const cw_cli_request *request, const tally *t) {
    for (size_t i = 0; i < json_array_size(t->problems); i++)
        (void)cw_cli_complain("%s", json_string_value(json_array_get(t->problems, i)));
    if (request->has_gate && t->unsure)
        (void)cw_cli_complain("warning: the verdict is unsure for %zu of %zu point%s, which --gate "
                              "does not count as slower; more --rounds may give a clear verdict",
                              t->unsure, t->points, cw_cli_plural(t->points));
    const bool is_too_slow = request->has_gate && t->slower;
    if (is_too_slow)
        (void)cw_cli_complain("%zu of %zu point%s %s more than %g%% slower than %s", t->slower,
                              t->points, cw_cli_plural(t->points), t->slower == 1 ? "is" : "are",
                              request->gate, request->other);
    return json_array_size(t->problems) ? CW_CLI_WRONG_RESULT
           : is_too_slow                ? CW_CLI_TOO_SLOW
                                        : CW_CLI_DONE;
}

static cw_cli_exit bench_job(cw_cli_job *job) {
    const bool json = job->request->json;
    tally t = {.problems = json_array(), .benchmarks = json_array()};
    const cw_cli_exit result =
        json ? bench_as_json(job, &t) : cw_cli_each_point(job, bench_point, &t, NULL);
    if (result == CW_CLI_DONE)
        cw_cli_print_skipped(job, json ? stderr : stdout);
    const cw_cli_exit verdict = judge(job->request, &t);
    json_decref(t.problems);
    json_decref(t.benchmarks);
    return result == CW_CLI_DONE ? verdict : result;
}

cw_cli_exit cw_cli_bench(const cw_cli_request *request) {
    return cw_cli_with_job(request, CW_CLI_SWEEPS, bench_job);
}
