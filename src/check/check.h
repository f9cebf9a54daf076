/* Finding mistakes before a launch, from the PTX and the present values. It needs no GPU.
 *
 * The checks run under locks, and the user's log must not. So they collect findings, which the
 * caller logs afterwards. In a strict context the first certain mistake becomes the error instead.
 */
#ifndef CW_CHECK_CHECK_H
#define CW_CHECK_CHECK_H

#include "graph/launch_values.h"
#include "graph/variable_writes.h"

/* Nothing else here is to be called unless this is true. */
static inline bool cw_context_wants_checks(const cw_context *context) {
    return context->log || context->strict;
}

/* All zeros is an empty list. */
typedef CW_VEC(char *) cw_findings;

/* Adds a copy of the text. */
cw_status cw_findings_add(cw_findings *findings, const char *text);

/* Logs and frees them, whether or not the check failed. `graph` may be NULL. Hold no lock. */
void cw_findings_log(cw_findings *findings, const cw_context *context, const cw_graph *graph);

/* What the checks of one program keep from one launch to the next. All zeros has checked nothing.
 */
typedef struct cw_checks {
    struct cw_node_checks *nodes; /* by id */
    bool is_current;              /* every node has passed, with the values of the latest launch */

    cw_variable_writes writes;              /* see constants.c */
    CW_VEC(struct cw_cached_value) watched; /* what was read from the constant caches */

    cw_launch_values values;
    CW_VEC(cw_ptx_bounds) bounds;
} cw_checks;

void cw_checks_free(cw_checks *checks);

/* What has happened to an exec since its latest launch. */
typedef struct cw_changes {
    const cw_node *stale; /* the nodes that have an input with a new value */
    size_t stale_count;
    bool has_other_variables; /* an input was set to a variable, or away from one */
    bool was_reloaded;
} cw_changes;

/* The rest need CW_LOCK_CODE. */

/* Finds what is wrong whatever inputs and constants are set before a launch. */
cw_status cw_check_instantiation(cw_checks *checks, const cw_program *program, cw_findings *out);

/* Finds what is wrong with the present values, and has not been reported. Except for the first
 * launch, it looks only at the nodes that the changes, or new values of constants, can affect. */
cw_status cw_check_launch(cw_checks *checks, const cw_program *program, cw_changes changes,
                          cw_findings *out);

/* The same for the program of a cw_launch. `checks` only lends its arrays. */
cw_status cw_check_direct_launch(cw_checks *checks, const cw_program *program, cw_findings *out);

#endif
