/* Streams, and waiting for their work without the cost of an event after every launch.
 *
 * Queued work advances a stream's position by its cost, and a fence names a position. An event
 * covers every earlier fence. One is recorded only when somebody has to wait, or when a later event
 * would also cover unrelated work: when the work changes, and on a stream that the user shares.
 *
 * The context must be current for every function that calls the driver. */
#ifndef CW_DRIVER_STREAM_H
#define CW_DRIVER_STREAM_H

#include "driver/context.h"

struct cw_stream {
    cw_object object;
    cw_context *context;
    struct CUstream_st *handle;
    bool borrowed;                 /* after cw_stream_release, `handle` must not be used */
    bool inner;                    /* the context owns it, so it does not own the context */
    atomic_bool shared;            /* the user has the handle, and may queue work of their own */
    atomic_bool released;          /* by the user, so that no more work is queued on it */
    atomic_size_t retained;        /* the user's references after the first, which share that one */
    _Atomic(void *) launch_memory; /* a cw_object that one cw_launch leaves for the next, or NULL */

    /* See driver/thread_streams.h. Only its own thread can record an event on such a stream. */
    CW_VEC(struct cw_thread_stream) threads;
    bool is_of_one_thread;

    /* Positions on the stream's timeline. */
    _Atomic uint64_t queued;
    _Atomic uint64_t recorded; /* the position of the newest event */
    _Atomic uint64_t done;
    _Atomic uint64_t signature; /* of the latest work */

    pthread_mutex_t lock; /* protects `threads` and the lists of events */
    struct cw_timeline_event *oldest;
    struct cw_timeline_event *newest;
    struct cw_timeline_event *spare;

    cw_stream *next_idle; /* see driver/transfer.h */
};

cw_status cw_stream_create_inner(cw_context *context, cw_stream **out);

cw_status cw_stream_wrap(cw_context *context, struct CUstream_st *handle, cw_stream **out);

/* Replaces NULL with the context's own stream, and CU_STREAM_PER_THREAD with the calling thread's.
 * If `out_is_captured` is NULL, it refuses a stream that is being captured. */
cw_status cw_stream_choose(cw_context *context, cw_stream **stream, bool *out_is_captured);

/* Costs, in entries of the driver's queue. On an H100 with driver 580, a stalled stream takes 1,021
 * launches or small copies, 4 MB of uploads, or 27 launches with a host node, and then the next
 * call blocks inside the driver. cw_timeline_throttle waits before that, with no lock held. */
enum { CW_COST_CALL = 1, CW_COST_HOST_NODE = 38, CW_UPLOAD_BYTES_PER_COST = 4096 };

/* All zeros is a fence that has passed. */
typedef struct cw_fence {
    cw_stream *stream;
    uint64_t position;
} cw_fence;

/* Call it before queueing work. All work with one signature uses the same resources, so anybody who
 * waits for some of it would wait for the rest too. */
void cw_timeline_begin(cw_stream *stream, uint64_t signature);

/* Call it after queueing work. Returns the fence at which that work is done. */
cw_fence cw_timeline_advance(cw_stream *stream, uint64_t cost);

/* Makes the stream's later work wait for `fence`. */
cw_status cw_timeline_wait_for(cw_stream *stream, cw_fence fence);

/* Call it after work of this cost, with no lock held. Waits until the stream has room for the same
 * again, but never for that work itself. */
cw_status cw_timeline_throttle(cw_fence fence, uint64_t cost);

/* Call it instead of cw_timeline_throttle after a failure, which may have queued some work. */
void cw_timeline_abandon(cw_fence fence);

/* Waits for all the stream's work, the user's own included. */
cw_status cw_timeline_synchronize(cw_stream *stream);

/* Records an event now, so that waiting for `fence` will not wait for later work too. */
void cw_fence_record(cw_fence fence);

cw_status cw_fence_wait(cw_fence fence);
cw_status cw_fence_poll(cw_fence fence, bool *passed);

/* Prints what finished kernels gave to printf. Only a call that synchronises does that, and waiting
 * for a fence that a poll has seen pass makes none. */
cw_status cw_flush_printf(cw_context *context);

/* Whether the fence is known to have passed, without asking the driver. */
static inline bool cw_fence_passed(cw_fence fence) {
    return !fence.stream || fence.position <= atomic_load(&fence.stream->done);
}

/* Stores a fence for later, and retains its stream. Store all zeros to release it. */
void cw_fence_store(cw_fence *slot, cw_fence fence);

#endif
