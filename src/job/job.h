/* A job that has been loaded. It never changes after that.
 *
 *     text/      the words of the format, which need no driver
 *     load/      makes a job of a file
 *     contents.c moves the contents of its buffers
 *     verify.c   compares those with what is expected */
#ifndef CW_JOB_JOB_H
#define CW_JOB_JOB_H

#include "job/text/data.h"

typedef struct cw_expectation {
    cw_job_items that;
    cw_job_data equals; /* not a file: that has been read into a list */
    double atol;
    double rtol;
    bool is_of_baseline; /* a NaN then passes where the baseline has one */
} cw_expectation;

typedef CW_VEC(const char *) cw_strings;

struct cw_job {
    cw_object object;
    cw_context *context;
    const char *name;
    cw_job_names names;
    cw_graph *graph;
    cw_exec *reset; /* NULL if there is nothing to put back */
    CW_VEC(cw_expectation) expectations;
    CW_VEC(struct cw_job_function *) functions; /* that the program provided */
    uint64_t setup_hash;                        /* of that part of the file; 0 if it has none */

    cw_strings sweep;
    cw_strings host_functions;
    cw_strings capture_functions;
    double bytes;
    double flops;
    bool is_skipped;

    cw_arena arena;
};

cw_status cw_job_create(cw_context *context, const char *name, cw_job **out);

/* ---- contents.c. These need a GPU. ---- */

/* How many items are moved at a time, and the room that they take at most. */
enum { CW_JOB_CHUNK = 1 << 18, CW_JOB_CHUNK_BYTES = CW_JOB_CHUNK * sizeof(uint64_t) };

/* Some of the items, counted from the start of their slice. */
cw_status cw_job_read_items(const cw_job_items *items, uint64_t first, size_t count, void *out);

/* As cw_job_data_get, for any data. */
cw_status cw_job_read_data(const cw_job_data *data, uint64_t first, size_t count, void *out);

cw_status cw_job_fill(const cw_job_name *buffer, const cw_job_data *data);

/* Reads all the items now, and makes the data a list of them. */
cw_status cw_job_keep_data(cw_job *job, uint64_t count, cw_job_data *data);

/* Sets each buffer's `access` to what the graph does with it. */
cw_status cw_job_find_accesses(cw_job *job, const cw_graph *graph);

/* Copies the buffers that the graph both reads and writes, and makes `reset`. */
cw_status cw_job_prepare_reset(cw_job *job);

/* Instantiates a graph, launches it and waits. */
cw_status cw_job_run_once(cw_graph *graph);

#endif
