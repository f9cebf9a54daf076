/* What a context needs to time whole launches, and to measure its clock. It is made at first use.
 * Hold the context's instrument lock, with the context current. */
#ifndef CW_DRIVER_TIMER_H
#define CW_DRIVER_TIMER_H

#include "driver/hazard.h"

/* Comes before the next two. `*out_timestamps` is the address of a cw_launch_timestamps, which is
 * the same for the life of the context. */
cw_status cw_timer_prepare(cw_context *context, bool empties_l2, uint64_t *out_timestamps);

/* Queues a kernel that reads twice the size of the L2 cache. Writing would leave dirty lines, which
 * the next kernel would have to write back. */
cw_status cw_timer_empty_l2(cw_submission *submission);

/* Gives the time of a launch that has ended. */
cw_status cw_timer_read(cw_context *context, double *out_seconds);

/* For the context's destructor. */
void cw_timer_free(cw_context *context);

#endif
