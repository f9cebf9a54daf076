/* The steps of a launch, as the user is shown them. */
#ifndef CW_DEBUG_SCHEDULE_H
#define CW_DEBUG_SCHEDULE_H

#include "lower/lower.h"

/* Lowers the program, and copies what it needs. `name` may be NULL. Hold CW_LOCK_CODE. */
cw_status cw_schedule_create(const cw_program *program, const cw_plan *plan,
                             const cw_lower_options *options, const char *name, cw_schedule **out);

#endif
