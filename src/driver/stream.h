/* A CUstream, and what is known of its progress. */
#ifndef CW_DRIVER_STREAM_H
#define CW_DRIVER_STREAM_H

#include "driver/context.h"

struct cw_stream {
    cw_object object;
    cw_context *context;
    struct CUstream_st *handle;
    bool borrowed;      /* after cw_stream_release, `handle` must not be used */
    bool inner;         /* the context owns it, so it does not own the context */
    atomic_bool shared; /* the user has the handle, and may queue work of their own */

    /* Positions, as timeline.h explains them. */
    _Atomic uint64_t queued;
    _Atomic uint64_t recorded; /* of the newest mark */
    _Atomic uint64_t done;
    _Atomic uint64_t signature; /* of the latest work */

    pthread_mutex_t lock; /* for the marks */
    struct cw_timeline_event *oldest;
    struct cw_timeline_event *newest;
    struct cw_timeline_event *spare;
};

cw_status cw_stream_create_inner(cw_context *context, cw_stream **out);

/* Puts the context's own stream in place of NULL, and refuses one that cannot take a launch. The
 * context must be current. */
cw_status cw_stream_choose(cw_context *context, cw_stream **stream);

#endif
