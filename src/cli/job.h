/* What check, plan, run and bench share: the context, the job, and the walk over its sweep. */
#ifndef CW_CLI_JOB_H
#define CW_CLI_JOB_H

#include "one_liner.h"
#include "plugin.h"

/* The job, or what --vs compares it with. */
typedef struct cw_cli_side {
    const char *path;             /* of a job file, or NULL for the one-liner */
    char *setting;                /* NAME=VALUE, which replaces the sweep's, or NULL */
    bool lacks[CW_CLI_MOST_AXES]; /* another job file need not have every name of the sweep */
    cw_exec_desc exec;
    cw_cli_functions functions;
} cw_cli_side;

enum cw_cli_job_flag {
    CW_CLI_PLANS = 1, /* with no GPU */
    CW_CLI_SWEEPS = 2 /* over the file's own sweep too, and not only over --set */
};

typedef struct cw_cli_job {
    const cw_cli_request *request;
    uint32_t flags;
    cw_context *context;
    cw_context_info device;
    bool keeps_context; /* no other compute capability will be tried */
    void **plugins;
    cw_cli_one_liner *one_liner; /* or NULL */
    char *text;                  /* the one-liner as a job file */
    cw_cli_side ours, other;
    const cw_cli_side *active; /* the side that a message of the library is about */
    cw_cli_sweep sweep;
    size_t point_count;
    json_t *warnings; /* those printed so far, as keys */
    json_t *skipped;  /* reason: number of points */
    size_t skipped_count;
} cw_cli_job;

/* Opens the request's job, with these cw_cli_job_flag bits, and calls `run` with it. */
cw_cli_exit cw_cli_with_job(const cw_cli_request *request, uint32_t flags,
                            cw_cli_exit (*run)(cw_cli_job *));

/* `baseline` may be NULL. */
cw_status cw_cli_load(cw_cli_job *job, cw_cli_side *side, size_t point, cw_job *baseline,
                      cw_job **out);

/* Calls `visit` for each point that `where` does not skip, until `*stop` if that is not NULL. A
 * point that fails with CW_E_LIMIT is skipped too. It reports any other failure and stops there,
 * and also fails if every point is skipped. */
cw_cli_exit cw_cli_each_point(cw_cli_job *job, cw_status (*visit)(cw_cli_job *, size_t, void *),
                              void *user, const bool *stop);

/* A line for each reason. */
void cw_cli_print_skipped(const cw_cli_job *job, FILE *stream);

/* The library's latest error, with the point and the side that it is about, and for a one-liner
 * with a caret. The caller frees it. */
char *cw_cli_explain_error(const cw_cli_job *job, size_t point);

/* Writes that to standard error. */
cw_cli_exit cw_cli_report_point(const cw_cli_job *job, size_t point);

cw_job_info cw_cli_job_info(const cw_job *loaded);

#endif
