/* A snapshot of a graph, with values and memory of its own, and a CUgraphExec that follows them.
 *
 * The order of the locks is in docs/architecture.md. */
#ifndef CW_EXEC_EXEC_H
#define CW_EXEC_EXEC_H

#include "check/check.h"
#include "exec/fault_log.h"
#include "exec/instance.h"
#include "exec/old_owners.h"
#include "graph/graph.h"
#include "module/code_users.h"

enum { CW_MAX_INSTANCES = 4 };

struct cw_exec {
    cw_object object;
    cw_graph *graph; /* owns the nodes, and keeps alive all that they use */
    cw_context *context;
    bool checked;
    bool finds_mistakes;
    bool outlives_captures;
    atomic_bool warned_of_guards;

    pthread_mutex_t lock; /* for the rest */
    cw_program program;
    cw_inputs inputs;
    cw_storage storage;
    cw_launch_log log;
    cw_old_owners old_owners;
    cw_fault_log faults;
    LIST_ENTRY(cw_exec) in_graph; /* under the graph's lock */
    bool has_joined;              /* that list, which it does once it is complete */
    bool *warned_of_records;      /* NULL, or one for each record of an observed kernel */
    cw_fusion *fusion;            /* NULL unless it fuses */
    cw_checks checks;             /* if it finds mistakes */
    CW_VEC(void *) captures; /* the cw_user_object of each launch into one, if it outlives them */

    /* The first is the one to launch. Any others have different edges, fused kernels or
     * timestamps, and are kept in case those are needed again. The one used longest ago comes last.
     */
    cw_instance *instances[CW_MAX_INSTANCES];
    bool must_rebuild; /* after a reload, an instrumented launch, or a failure to create one */

    cw_code_user code_user; /* it is in the context's list if the exec fuses */
    cw_fusion *next_fusion; /* made by a reload, under the exclusive code lock; or NULL */
};

/* Brings the first instance up to date with the inputs and the modules. With an instrument, that is
 * a new instance for one launch. Hold CW_LOCK_CODE and the lock, with the context current. After a
 * failure the next call tries it all again. */
cw_status cw_exec_update(cw_exec *exec, cw_instrument *instrument);

/* Waits for every launch so far, and reports no contained fault. */
cw_status cw_exec_wait_for_launches(cw_exec *exec);

#endif
