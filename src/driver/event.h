/* An event that the user created or borrowed. */
#ifndef CW_DRIVER_EVENT_H
#define CW_DRIVER_EVENT_H

#include "driver/context.h"

struct cw_event {
    cw_object object;
    cw_context *context;
    struct CUevent_st *handle; /* NULL if the context only plans */
    bool borrowed;
    bool untimed;
};

/* Gives a substitute for the event of a disabled event node: one that nothing waits for, or one
 * that is never recorded. The context must be current. */
cw_status cw_event_get_idle(cw_context *context, bool to_record, struct CUevent_st **out);

#endif
