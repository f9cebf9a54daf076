/* Telling, without planning again, that a plan is still right after inputs have changed. The edges
 * depend only on which accesses overlap. So the plan holds if each input or array that moved or
 * changed size overlaps the same accesses as before. */
#ifndef CW_PLAN_REBIND_H
#define CW_PLAN_REBIND_H

#include "graph/access.h"

/* Accesses can overlap in several ways that all give one plan, as when a chain runs in place on
 * every other launch. */
enum { CW_KNOWN_BINDINGS = 4 };

/* The range of each of a rebinder's `sources`. */
typedef CW_VEC(cw_range) cw_binding_ranges;

/* It belongs to one plan, and knows nothing of reloads. All zeros is an empty one. */
typedef struct cw_rebinder {
    CW_VEC(cw_operand) sources;                 /* the memory inputs and the arrays */
    cw_binding_ranges known[CW_KNOWN_BINDINGS]; /* that give the plan, the most recent first */
    size_t known_count;
    cw_binding_ranges replaced; /* the latest to drop out of those; a ping-pong comes back to it */
    cw_binding_ranges present;
    struct cw_access_index *index; /* made by the first check */
} cw_rebinder;

/* Notes that the plan is right for the inputs' present values too. Hold CW_LOCK_CODE. */
cw_status cw_rebinder_note(cw_rebinder *rebinder, const cw_program *program);

/* `*holds` is true if the plan is sure to be right for the present values, which are then noted.
 * Only the first check visits the nodes. A later one glances at each memory input and array, and
 * compares the accesses of just those that changed. Hold CW_LOCK_CODE. */
cw_status cw_rebinder_check(cw_rebinder *rebinder, const cw_program *program, bool *holds);

/* Leaves it empty. */
void cw_rebinder_free(cw_rebinder *rebinder);

#endif
