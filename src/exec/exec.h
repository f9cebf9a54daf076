/* A snapshot of a graph, with values and memory of its own and a build that follows them.
 *
 * Locks are taken in this order: the context's `probe_lock`, CW_LOCK_CODE, an exec's, a module's,
 * those of its claims, a stream's. */
#ifndef CW_EXEC_EXEC_H
#define CW_EXEC_EXEC_H

#include "exec/build.h"
#include "exec/footprint.h"
#include "exec/inputs.h"
#include "exec/launch_log.h"
#include "graph/graph.h"

struct cw_exec {
    cw_object object;
    cw_graph *graph; /* owns the nodes, and keeps alive all that they use */
    cw_context *context;
    bool checked;
    atomic_bool warned_of_guards;

    pthread_mutex_t lock; /* for the rest */
    cw_program program;
    cw_inputs inputs;
    cw_buffer **buffers; /* one for each local; NULL for an allocation or an array still empty */
    cw_payload payload;
    cw_launch_log log;

    cw_probe *probe; /* of the launch being made, or NULL */
    cw_build *build;
    cw_footprint footprint;
    bool must_rebuild; /* other code or edges are needed, or a failure left these out of step */
};

/* For one of the program's locals. */
cw_status cw_exec_make_buffer(const cw_exec *exec, size_t size, cw_buffer **out);

/* Brings the build and the footprint up to date with the inputs and the modules. Hold CW_LOCK_CODE
 * and the lock, with the context current. After a failure the next call tries it all again. */
cw_status cw_exec_refresh(cw_exec *exec);

#endif
