/* Bringing a unit onto the device, and finding out where its variables are. */
#ifndef CW_MODULE_UNIT_H
#define CW_MODULE_UNIT_H

#include "module/generation.h"

/* In a context that only plans, it makes up addresses. */
cw_status cw_unit_load(cw_unit *unit);

/* Waits for the launches that use it. */
void cw_unit_destroy(cw_unit *unit, bool driver_is_there);

#endif
