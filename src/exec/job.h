/* What a host step does: a copy, a fill, or a call of the user's.
 *
 * The driver reads a memcpy node's pageable source when the graph is launched, before the nodes
 * ahead of it have run. So pageable memory is touched only by a job, and reaches the device through
 * pinned staging memory. A job never changes, as queued launches may still run it: new values get a
 * new job. */
#ifndef CW_EXEC_JOB_H
#define CW_EXEC_JOB_H

#include "driver/buffer.h"
#include "graph/node.h"

typedef struct cw_job {
    cw_object object;
    unsigned char *to;
    const unsigned char *from; /* NULL to repeat the pattern */
    cw_rect rect;
    uint64_t pattern;
    size_t pattern_size;
    cw_buffer *staging; /* or NULL */

    const cw_callback *callback; /* or NULL; the exec keeps it alive */
    cw_value *args;              /* from cw_arguments_copy */
} cw_job;

cw_status cw_job_create(cw_rect rect, cw_job **out);

/* Gives the job staging memory for its rows, packed: that of the job it replaces, if that is
 * enough. */
cw_status cw_job_stage(cw_job *job, cw_context *context, const cw_job *replaced);

/* A CUhostFn. */
void cw_job_run(void *job);

#endif
