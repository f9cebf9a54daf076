/* Setting several inputs of an exec, all or none. The calls go in the order given here. */
#ifndef CW_EXEC_ASSIGNMENTS_H
#define CW_EXEC_ASSIGNMENTS_H

#include "exec/exec.h"

typedef struct cw_applied_assignment {
    cw_old_value old;
    bool has_changed_owner;
    cw_owner *owner; /* the new one, or NULL */
    cw_owner *old_owner;
    cw_ticket old_owner_since;
} cw_applied_assignment;

typedef struct cw_assignments {
    const cw_assignment *given;
    size_t count;
    cw_applied_assignment *applied;
    size_t applied_count;
    bool is_kept;
    cw_ticket latest; /* these two are of the exec's last launch with the old values */
    cw_fence last;
    cw_applied_assignment few[8];
} cw_assignments;

/* Call cw_assignments_free even if it fails. */
cw_status cw_assignments_init(cw_assignments *assignments, const cw_assignment *given,
                              size_t count);

/* Hold the exec's lock from the first of these to the end of the second. That keeps the new values,
 * or puts the old ones back, which it must if the first failed. */
cw_status cw_assignments_apply(cw_assignments *assignments, cw_exec *exec);
void cw_assignments_finish(cw_assignments *assignments, cw_exec *exec, bool keeps);

/* It calls the user's functions, so hold no lock. It returns `status`, the result of the call,
 * and those functions cannot replace the message of a failure. */
cw_status cw_assignments_free(cw_assignments *assignments, cw_status status);

/* Hold no lock, and have the context current. The first waits for launches while their old values
 * hold too much memory. For the second, those up to `ticket`, which may be 0, are known to be done.
 */
void cw_exec_wait_for_old_owners(cw_exec *exec);
void cw_exec_release_old_owners(cw_exec *exec, cw_ticket ticket);

#endif
