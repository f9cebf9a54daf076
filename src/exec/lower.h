/* From a node, with its inputs' present values, to the driver's steps. */
#ifndef CW_EXEC_LOWER_H
#define CW_EXEC_LOWER_H

#include "driver/builtin.h"
#include "exec/call.h"
#include "exec/emit.h"
#include "exec/job.h"
#include "exec/payload.h"
#include "exec/probe.h"

/* What is remembered of a node from one lowering to the next. */
typedef struct cw_lowered {
    cw_job *job; /* what its steps need, if anything */
    cw_recording *recording;
    uint64_t handle; /* of a conditional */
    bool leads;      /* it is a constant that travels ahead of the graph, and has no steps */
    bool on;         /* and none of its inputs is unset */
    bool rebound; /* its memory was set since it was last on, perhaps to a new allocation at the old
                     address */
    bool idle;    /* it has nothing to do, but steps that could do it */
    bool by_kernel; /* it is a copy or a fill that a kernel of the library's does */
} cw_lowered;

typedef struct cw_lowering {
    const cw_program *program;
    cw_payload *payload;
    cw_probe *probe;           /* or NULL; only while building */
    cw_locator locator;        /* alloc nodes fill in their addresses */
    cw_stream *capture_stream; /* made when first needed */
    cw_emitter emitter;
    cw_call call;
    CW_VEC(cw_value) callback_args;

    /* Of the present node. */
    cw_node id;
    cw_lowered *lowered; /* its job and recording start as NULL, and are the caller's even after a
                            failure */
    cw_lowered old;      /* from the last update or build */
    CUgraph *bodies;     /* set by adding a conditional */
    cw_steer loop_end;   /* likewise for a loop: its last step, which has only a place so far */
} cw_lowering;

/* When building, a node that is off or idle gets its steps if its values allow, so that giving it
 * work is only an update. Update it once the graph is instantiated, to switch them off. */
cw_status cw_lower_node(cw_lowering *l);

void cw_lowering_free(cw_lowering *lowering);

/* In lower_write.c. */
cw_status cw_lower_constant(cw_lowering *l, const cw_graph_node *node);
cw_status cw_lower_copy(cw_lowering *l, const cw_graph_node *node);
cw_status cw_lower_fill(cw_lowering *l, const cw_graph_node *node);

/* In lower_callback.c. */
cw_status cw_lower_host(cw_lowering *l, const cw_graph_node *node);
cw_status cw_lower_capture(cw_lowering *l, const cw_graph_node *node);

/* In lower_flow.c. */
cw_status cw_lower_conditional(cw_lowering *l, const cw_graph_node *node);
cw_status cw_lower_steer(cw_lowering *l, cw_steer *steer);

/* Runs one of the library's own kernels. */
cw_status cw_lower_builtin(cw_lowering *l, cw_builtin builtin, void *argument, uint32_t blocks,
                           uint32_t rows, uint32_t threads);

#endif
