/* From a node, with its inputs' present values, to the driver's steps. */
#ifndef CW_EXEC_LOWER_H
#define CW_EXEC_LOWER_H

#include "exec/call.h"
#include "exec/emit.h"
#include "exec/job.h"
#include "exec/payload.h"

typedef struct cw_lowering {
    const cw_program *program;
    cw_payload *payload;
    uint64_t *locals; /* their addresses; alloc nodes fill in theirs */
    cw_emitter emitter;
    cw_call call;

    /* Of the present node. */
    cw_node id;
    bool leads;            /* it is a constant node that travels ahead of the graph: no steps */
    const cw_job *old_job; /* when updating */
    cw_job *job;           /* if it needs one: the caller's, even after a failure */
} cw_lowering;

cw_status cw_lower_node(cw_lowering *lowering);

#endif
