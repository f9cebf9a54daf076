/* A launch with kernels of the library's around each node, to check it or to time it. Each such
 * launch has a build of its own, so the probe need follow no change of inputs or of code. */
#ifndef CW_EXEC_PROBE_H
#define CW_EXEC_PROBE_H

#include <cuwright.h>

struct cw_lowering;

/* Its functions are called in this order, with the context current, and all but the first under
 * the exec's lock. A context has one such launch at a time. */
typedef struct cw_probe cw_probe;
struct cw_probe {
    bool checks; /* nodes run one at a time, and allocations get guard zones */
    cw_status (*begin)(cw_probe *self, cw_exec *exec); /* may be NULL */
    cw_status (*prepare)(cw_probe *self, cw_exec *exec);
    cw_status (*emit)(cw_probe *self, struct cw_lowering *lowering, bool after);
    cw_status (*arm)(cw_probe *self, cw_exec *exec); /* once it is built; may be NULL */
    cw_status (*conclude)(cw_probe *self, cw_exec *exec, cw_status of_wait);
};

/* In launch.c. With a probe it waits, and with NULL it is a plain launch. The context must be
 * current. */
cw_status cw_exec_launch_with(cw_exec *exec, cw_stream *stream, cw_probe *probe,
                              cw_ticket *out_ticket);

/* In checked.c. */
cw_status cw_exec_launch_checked(cw_exec *exec, cw_stream *stream, cw_ticket *out_ticket);

#endif
