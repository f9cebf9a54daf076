/* The bench command's table, and its JSON. */
#include "bench.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char *const result_names[] = {[CW_CLI_RIGHT] = "ok",
                                           [CW_CLI_UNCHECKED] = "unchecked",
                                           [CW_CLI_WRONG] = "wrong",
                                           [CW_CLI_BASELINE_WRONG] = "baseline wrong"};

/* The caller frees it. */
static char *cuda_version(void) {
    cw_driver_info driver = {.struct_size = sizeof driver};
    cw_cli_must(cw_driver_get_info(&driver));
    return cw_cli_format("%u.%u", driver.version / 1000, driver.version % 1000 / 10);
}

/* ---- The table ------------------------------------------------------------------------------- */

enum { TIME_WIDTH = sizeof "99.99 us" - 1, RATE_WIDTH = sizeof "GFLOP/s" - 1 };

static int width_of(const char *text) {
    return (int)cw_cli_width(text, strlen(text));
}

static void print_right(const char *text, int width) {
    const int padding = width - width_of(text);
    printf("  %*s%s", padding > 0 ? padding : 0, "", cw_cli_plain(text));
}

/* With SIZE_MAX for `point`, it prints the names. */
static void print_axes(const cw_cli_sweep *sweep, size_t point) {
    for (size_t i = 0; i < sweep->axis_count; i++) {
        const cw_cli_axis *axis = &sweep->axes[i];
        if (!axis->names_points)
            continue;
        int width = width_of(axis->name);
        for (size_t value = 0; value < axis->count; value++)
            if (width_of(axis->values[value]) > width)
                width = width_of(axis->values[value]);
        print_right(point == SIZE_MAX ? axis->name : cw_cli_sweep_value(sweep, point, i), width);
    }
}

/* A long path is shown by its file's name. */
static const char *baseline_heading(const cw_cli_job *job) {
    enum { LONGEST = 24 };
    const char *other = job->request->other;
    return width_of(other) <= LONGEST             ? other
           : width_of(basename(other)) <= LONGEST ? basename(other)
                                                  : "BASELINE";
}

static int baseline_width(const cw_cli_job *job) {
    const int width = width_of(baseline_heading(job));
    return width > TIME_WIDTH ? width : TIME_WIDTH;
}

cw_cli_columns cw_cli_print_headings(const cw_cli_job *job, const cw_cli_measurement *first) {
    const cw_cli_request *request = job->request;
    const char *widest = first->result == CW_CLI_UNCHECKED ? result_names[first->result] : "RESULT";
    const cw_cli_columns columns = {first->bytes > 0, first->flops > 0,
                                    request->other ? width_of(widest) : 0};
    char *title = cuda_version();
    cw_cli_append(&title, ", %s L2, %u round%s%s", request->warm ? "warm" : "cold", request->rounds,
                  cw_cli_plural(request->rounds), job->ours.exec.flags ? ", fused" : "");
    for (size_t i = 0; i < job->sweep.axis_count; i++)
        if (!job->sweep.axes[i].names_points)
            cw_cli_append(&title, ", %s=%s", job->sweep.axes[i].name, job->sweep.axes[i].values[0]);
    printf("%s, ", cw_cli_plain(job->device.device_name));
    printf("CUDA %s\n", cw_cli_plain(title));
    free(title);

    print_axes(&job->sweep, SIZE_MAX);
    printf("  %*s  NOISE", TIME_WIDTH, "TIME");
    if (columns.has_bytes)
        print_right("GB/s", RATE_WIDTH);
    if (columns.has_flops)
        print_right("GFLOP/s", RATE_WIDTH);
    printf("  %-*s", columns.result_width, "RESULT");
    if (request->other) {
        print_right(baseline_heading(job), baseline_width(job));
        printf("  %7s  %16s  VERDICT", "CHANGE", "INTERVAL");
    }
    printf("\n");
    return columns;
}

static void print_time(double seconds, int width) {
    const double scale = seconds < 999.95e-6 ? 1e6 : seconds < 999.95e-3 ? 1e3 : 1;
    const double scaled = seconds * scale;
    printf("  %*.*f %s", width - 3, scaled < 99.995 ? 2 : 1, scaled,
           scale > 1e3 ? "us"
           : scale > 1 ? "ms"
                       : " s");
}

static void print_rate(double amount, double seconds) {
    if (seconds <= 0) {
        print_right("-", RATE_WIDTH);
        return;
    }
    const double rate = amount / seconds / 1e9;
    printf("  %*.*f", RATE_WIDTH, rate < 10 ? 2 : rate < 100 ? 1 : 0, rate);
}

void cw_cli_print_row(const cw_cli_job *job, cw_cli_columns columns, const cw_cli_measurement *m) {
    print_axes(&job->sweep, m->point);
    if (m->problem) {
        printf("  %*s  %5s", TIME_WIDTH, "-", "-");
        for (int rates = columns.has_bytes + columns.has_flops; rates; rates--)
            print_right("-", RATE_WIDTH);
        printf("  %s\n", result_names[m->result]);
        return;
    }
    const size_t rounds = job->request->rounds;
    const cw_cli_estimate time = cw_cli_estimate_median(m->times, rounds);
    print_time(time.median, TIME_WIDTH);
    printf("  %4.1f%%", 100 * cw_cli_noise(time));
    if (columns.has_bytes)
        print_rate(m->bytes, time.median);
    if (columns.has_flops)
        print_rate(m->flops, time.median);
    printf("  %-*s", columns.result_width, result_names[m->result]);
    if (job->request->other) {
        const cw_cli_estimate change = m->comparison.change;
        print_time(cw_cli_estimate_median(m->baseline_times, rounds).median, baseline_width(job));
        printf("  %+6.1f%%  %+6.1f to %+6.1f  %s", 100 * change.median, 100 * change.low,
               100 * change.high, cw_cli_verdict_name(m->comparison.verdict));
    }
    if (m->clock_changed)
        printf("  (the SM clock went from %.0f to %.0f MHz)", m->clock_before / 1e6,
               m->clock_after / 1e6);
    printf("\n");
}

/* ---- JSON: a key that has been released keeps its name and its meaning ----------------------- */

json_t *cw_cli_benchmark_context(const cw_cli_job *job) {
    const cw_cli_request *request = job->request;
    char date[32] = "";
    struct tm now;
    if (gmtime_r(&(const time_t){time(NULL)}, &now))
        (void)strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S+00:00", &now);
    char *version = cuda_version();
    json_t *context =
        json_pack("{ss ss si so so ss sb sb so}", "date", date, "executable", "cuwright",
                  "json_schema_version", 1, "job", cw_cli_json_text(request->files[0]), "gpu",
                  cw_cli_json_text(job->device.device_name), "cuda_version", version, "cold_l2",
                  !request->warm, "fused", job->ours.exec.flags != 0, "baseline",
                  cw_cli_json_text(request->other));
    free(version);
    return context;
}

/* Such as "blur/r:2/block:128". A one-liner is named after its kernel and not its image, so that
 * two builds have the same names. */
static json_t *json_name(const cw_cli_job *job, size_t point) {
    const char *stem =
        job->one_liner ? cw_cli_one_liner_kernel(job->one_liner) : basename(job->ours.path);
    const char *suffix = job->one_liner ? NULL : strrchr(stem, '.');
    char *label = cw_cli_sweep_label(&job->sweep, point, "/", ":");
    char *name =
        cw_cli_format("%.*s%s", suffix ? (int)(suffix - stem) : (int)strlen(stem), stem, label);
    json_t *string = cw_cli_json_text(name);
    free(name);
    free(label);
    return string;
}

/* A value is a number if it is written as JSON would write one. */
static json_t *json_params(const cw_cli_sweep *sweep, size_t point) {
    json_t *params = json_object();
    for (size_t i = 0; i < sweep->axis_count; i++) {
        const char *text = cw_cli_sweep_value(sweep, point, i);
        json_t *number = json_loads(text, JSON_DECODE_ANY, NULL);
        json_t *value = json_is_number(number) ? json_incref(number) : cw_cli_json_text(text);
        json_object_set_new(params, cw_cli_plain(sweep->axes[i].name), value);
        json_decref(number);
    }
    return params;
}

static void add_timing(json_t *entry, const cw_cli_job *job, const cw_cli_measurement *m,
                       size_t round) {
    const double seconds = m->times[round];
    if (m->bytes > 0 && seconds > 0)
        json_object_set_new(entry, "bytes_per_second", json_real(m->bytes / seconds));
    if (m->flops > 0 && seconds > 0)
        json_object_set_new(entry, "flops_per_second", json_real(m->flops / seconds));
    json_object_set_new(entry, "clock_changed", json_boolean(m->clock_changed));
    if (job->request->other)
        json_object_update_new(entry,
                               json_pack("{sf ss}", "baseline_time", 1e9 * m->baseline_times[round],
                                         "verdict", cw_cli_verdict_name(m->comparison.verdict)));
}

/* A wrong point is one entry with times of 0, as Google Benchmark writes a failed run. */
void cw_cli_add_benchmarks(json_t *list, const cw_cli_job *job, const cw_cli_measurement *m,
                           size_t index) {
    const size_t rounds = m->problem ? 1 : job->request->rounds;
    json_t *name = json_name(job, m->point);
    json_t *params = json_params(&job->sweep, m->point);
    for (size_t i = 0; i < rounds; i++) {
        json_t *entry = json_pack(
            "{sO si si sO ss si si si si sf sf ss sO ss}", "name", name, "family_index", 0,
            "per_family_instance_index", (int)index, "run_name", name, "run_type", "iteration",
            "repetitions", (int)rounds, "repetition_index", (int)i, "threads", 1, "iterations",
            (int)m->samples, "real_time", 1e9 * m->times[i], "cpu_time", 1e9 * m->times[i],
            "time_unit", "ns", "params", params, "result", result_names[m->result]);
        if (m->problem)
            json_object_update_new(entry, json_pack("{sb so}", "error_occurred", true,
                                                    "error_message", cw_cli_json_text(m->problem)));
        else
            add_timing(entry, job, m, i);
        json_array_append_new(list, entry);
    }
    json_decref(params);
    json_decref(name);
}
