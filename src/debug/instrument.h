/* Checking or timing one launch, with built-in kernels around each node. Such a launch has a
 * CUgraph of its own, so an instrument need follow no change of inputs or of code. */
#ifndef CW_DEBUG_INSTRUMENT_H
#define CW_DEBUG_INSTRUMENT_H

#include "driver/hazard.h"
#include "graph/label.h"
#include "lower/passes.h"

/* What the message of CW_E_STRAY_WRITE names. */
typedef struct cw_stray_write {
    cw_node node;
    cw_range memory; /* the device addresses of the whole buffer, allocation or variable */
} cw_stray_write;

/* Its functions are called in this order, with the context current. All but the first run under
 * CW_LOCK_CODE and the lock of the program. A context has one such launch at a time. */
typedef struct cw_instrument cw_instrument;
struct cw_instrument {
    cw_object object;
    const cw_program *program;
    cw_status (*begin)(cw_instrument *self); /* may be NULL */
    cw_status (*prepare)(cw_instrument *self);
    cw_instrumentation steps;

    const cw_lowering *lowering; /* of the launch; it is set from here on */

    /* Once the CUgraph exists, with the address of each local. It may be NULL. */
    cw_status (*arm)(cw_instrument *self, const uint64_t *addresses);

    /* With the resources that the launch used, and the result of waiting for it. */
    cw_status (*conclude)(cw_instrument *self, const cw_resource_use *uses, size_t use_count,
                          cw_status of_wait);
    cw_stray_write stray; /* if that gives CW_E_STRAY_WRITE */
};

/* `*unguarded` is set if the program has a buffer with no guard regions. */
cw_status cw_checker_create(const cw_program *program, cw_label *unguarded, cw_instrument **out);

/* `*profile` is set when the launch concludes. `name` is the graph's, or NULL. */
cw_status cw_profiler_create(const cw_program *program, const char *name, cw_profile **profile,
                             cw_instrument **out);

#endif
