/* Queueing work on a stream, in order with all other work that uses the same resources. Both
 * cw_exec_launch and cw_launch end here. Hold CW_LOCK_CODE, with the context current. */
#ifndef CW_EXEC_SUBMIT_H
#define CW_EXEC_SUBMIT_H

#include "exec/resource_set.h"
#include "graph/watch.h"

typedef struct cw_work {
    cw_resource_set *resources;
    const void *owner; /* the exec, or NULL; waits for one owner's work do not cover another's */
    cw_fence after;    /* it runs after this too */

    /* Makes the launch on the submission's stream, and adds its cost to the submission's. */
    cw_status (*queue)(void *data, cw_submission *submission);
    void *data;

    cw_watch *watch; /* or NULL; if its variables have changed, nothing is queued */
} cw_work;

/* What the caller needs once its locks are free again. */
typedef struct cw_submitted {
    cw_fence fence;                     /* after a failure too, it covers whatever was queued */
    uint64_t cost;                      /* for cw_timeline_throttle */
    const cw_function *pending_warning; /* for cw_warn_of_unwritten_copies */
    bool is_outdated;                   /* see `watch` */
} cw_submitted;

/* Writes the hoisted constants, and then queues the work. After a failure the constants have their
 * earlier values again, where those were known. */
cw_status cw_submit(const cw_work *work, cw_stream *stream, cw_submitted *out);

/* For work that goes into a capture, and so may run at any time from now on. Nothing is ordered,
 * and the constants that it writes are never known again. It has no hoisted constants. */
cw_status cw_submit_to_capture(const cw_work *work, cw_stream *stream);

#endif
