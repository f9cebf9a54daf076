/* Telling, without planning again, that new memory leaves a plan as it is. It does if each input
 * that moved kept its size, and overlaps nothing else of the program's, before or after. */
#ifndef CW_PLAN_REBIND_H
#define CW_PLAN_REBIND_H

#include "graph/access.h"

typedef struct cw_bound_range {
    uint32_t input;
    cw_range planned;
    cw_range present;
} cw_bound_range;

/* All zeros is an empty one. It knows nothing of reloads, or of the sizes of arrays. */
typedef struct cw_rebinder {
    CW_VEC(cw_bound_range) inputs; /* those that take memory */
    CW_VEC(cw_range) fixed; /* all other memory, sorted and merged; gathered when first needed */
    cw_access_list accesses;
    bool gathered;
} cw_rebinder;

/* Notes that the plan is right for the inputs' present values. */
cw_status cw_rebinder_note(cw_rebinder *rebinder, const cw_program *program);

/* `*holds` is true if that plan is sure to be right still. */
cw_status cw_rebinder_check(cw_rebinder *rebinder, const cw_program *program, bool *holds);

void cw_rebinder_free(cw_rebinder *rebinder);

#endif
