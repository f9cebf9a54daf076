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

#endif
