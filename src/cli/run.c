/* The check and run commands. */
#include "job.h"

#include <stdlib.h>
#include <string.h>

static cw_status check_point(cw_cli_job *job, size_t point, void *unused) {
    (void)unused;
    cw_cli_show_progress((double)point / (double)job->point_count, point, job->point_count);
    cw_job *loaded;
    CW_CLI_TRY(cw_cli_load(job, &job->ours, point, NULL, &loaded));
    const cw_status status = cw_graph_check(cw_job_graph(loaded), &job->ours.exec);
    (void)cw_job_release(loaded);
    return status;
}

static cw_cli_exit check_job(cw_cli_job *job) {
    const cw_cli_exit result = cw_cli_each_point(job, check_point, NULL, NULL);
    if (result != CW_CLI_DONE)
        return result;
    const size_t points = job->point_count - job->skipped_count;
    const size_t warnings = json_object_size(job->warnings);
    printf("%s: ok for sm_%u, %zu point%s", cw_cli_plain(job->request->files[0]), job->device.sm,
           points, cw_cli_plural(points));
    if (warnings)
        printf(", with %zu warning%s", warnings, cw_cli_plural(warnings));
    printf("\n");
    cw_cli_print_skipped(job, stdout);
    return CW_CLI_DONE;
}

cw_cli_exit cw_cli_check(const cw_cli_request *request) {
    return cw_cli_with_job(request, CW_CLI_PLANS | CW_CLI_SWEEPS, check_job);
}

/* What has gone wrong so far, without ending the sweep. */
typedef struct outcome {
    bool is_wrong;
    bool lacks_output;
} outcome;

static void report_output(const cw_cli_job *job, cw_status status, outcome *so_far) {
    if (status == CW_OK)
        return;
    (void)cw_cli_report_point(job, 0);
    so_far->lacks_output = true;
}

static cw_status launch(const cw_cli_job *job, cw_exec *exec, outcome *so_far) {
    if (!job->request->trace) {
        CW_CLI_TRY(cw_exec_launch(exec, NULL, NULL));
        return cw_exec_wait(exec, 0);
    }
    cw_profile *profile;
    CW_CLI_TRY(cw_exec_profile(exec, NULL, &profile));
    report_output(job, cw_profile_write_trace(profile, job->request->trace), so_far);
    return cw_profile_release(profile);
}

/* One that fails does not keep the others from being written. */
static void write_buffers(const cw_cli_job *job, cw_job *loaded, outcome *so_far) {
    const cw_cli_request *request = job->request;
    for (size_t i = 0; i < request->prints.count; i++) {
        char text[1024];
        const char *name = request->prints.items[i];
        const cw_status status = cw_job_format_buffer(loaded, name, text, sizeof text);
        if (status == CW_OK)
            printf("%s = %s\n", cw_cli_plain(name), text);
        report_output(job, status, so_far);
    }
    for (size_t i = 0; i < request->saves.count; i++) {
        const char *given = request->saves.items[i];
        const size_t length = cw_cli_length_until(given, '=');
        char *name = cw_cli_format("%.*s", (int)length, given);
        report_output(job, cw_job_save_buffer(loaded, name, given + length + 1), so_far);
        free(name);
    }
}

static cw_status verify(const cw_cli_job *job, size_t point, cw_job *loaded, outcome *so_far) {
    const cw_status status = cw_job_verify(loaded);
    if (status == CW_E_WRONG_RESULT) {
        (void)cw_cli_report_point(job, point);
        so_far->is_wrong = true;
        return CW_OK;
    }
    CW_CLI_TRY(status);
    char *label = cw_cli_sweep_label(&job->sweep, point, " ", "=");
    if (*label)
        printf("%s: ", cw_cli_plain(label + 1));
    free(label);
    const size_t count = cw_cli_job_info(loaded).expectation_count;
    if (count)
        printf("ok: %zu expectation%s\n", count, count == 1 ? " holds" : "s hold");
    else
        printf("ran; the job has no expected result, so the output is unchecked\n");
    return CW_OK;
}

static cw_status run_point(cw_cli_job *job, size_t point, void *so_far) {
    cw_job *loaded;
    cw_exec *exec;
    CW_CLI_TRY(cw_cli_load(job, &job->ours, point, NULL, &loaded));
    cw_status status = cw_graph_instantiate(cw_job_graph(loaded), &job->ours.exec, &exec);
    if (status == CW_OK)
        status = launch(job, exec, so_far);
    if (status == CW_OK)
        status = verify(job, point, loaded, so_far);
    if (status == CW_OK)
        write_buffers(job, loaded, so_far);
    (void)cw_exec_release(exec);
    (void)cw_job_release(loaded);
    return status;
}

static cw_cli_exit run_job(cw_cli_job *job) {
    if (job->point_count > 1 && (job->request->saves.count || job->request->trace))
        return cw_cli_misuse(
            "run",
            "--save and --trace need a single run, but --set gives %zu combinations of values",
            job->point_count);
    outcome so_far = {0};
    const cw_cli_exit result = cw_cli_each_point(job, run_point, &so_far, NULL);
    if (result != CW_CLI_DONE)
        return result;
    cw_cli_print_skipped(job, stdout);
    return so_far.is_wrong       ? CW_CLI_WRONG_RESULT
           : so_far.lacks_output ? CW_CLI_BAD_INPUT
                                 : CW_CLI_DONE;
}

cw_cli_exit cw_cli_run(const cw_cli_request *request) {
    return cw_cli_with_job(request, 0, run_job);
}
