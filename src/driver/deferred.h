/* Frees that wait for all of the device's work: those of pinned memory and of loaded code. Most
 * also hold up every other thread's launches for as long. So a destructor only lists them, since it
 * may run inside a launch or a wait, and a call that has to wait anyway carries them out. */
#ifndef CW_DRIVER_DEFERRED_H
#define CW_DRIVER_DEFERRED_H

#include "driver/context.h"

/* If memory runs out, this frees at once. The context must be current. */
void cw_deferred_add(cw_context *context, cw_deferred_free entry);

/* Takes pinned memory off the list to use it again: at least `size` bytes, and not far more. The
 * handle is NULL if there is none. */
cw_deferred_free cw_deferred_take_pinned(cw_context *context, size_t size);

void cw_deferred_unload_code(cw_context *context);

/* Frees the pinned memory, if there is more than is worth keeping. */
void cw_deferred_trim_pinned(cw_context *context);

/* Frees everything on the list, and tells whether there was anything. */
bool cw_deferred_free_all(cw_context *context);

#endif
