/* Handing code to the driver's compiler, linker and loader, and explaining their refusals. */
#ifndef CW_MODULE_COMPILE_H
#define CW_MODULE_COMPILE_H

#include "module/generation.h"

/* Sets `unit->handle`. The context must be current. */
cw_status cw_unit_compile(cw_unit *unit);

#endif
