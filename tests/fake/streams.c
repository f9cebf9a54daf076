/* The fake driver's streams, which are nothing but a place to capture. */
#include "parts.h"

#include <sys/queue.h>

typedef struct stream {
    bool is_non_blocking;
    atomic_int status; /* a CUstreamCaptureStatus; the rest is for a stream that is captured */
    LIST_ENTRY(stream) link;
    CUstreamCaptureMode mode;
    pthread_t thread;
    CUgraph graph;
    CUgraphNode *frontier; /* the graph owns it */
    size_t frontier_count;
} stream;

/* The usual call does not take this lock, which would hide races from a thread sanitizer. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, stream) captured;
static atomic_size_t blocking_captures;

static _Thread_local CUstreamCaptureMode thread_mode;

static bool is_legacy(CUstream handle) {
    return !handle || handle == CU_STREAM_LEGACY;
}

static stream *stream_of(CUstream handle) {
    static stream legacy;
    static _Thread_local stream per_thread;
    if (is_legacy(handle))
        return &legacy;
    if (handle == CU_STREAM_PER_THREAD)
        return &per_thread;
    fake_check(handle);
    return (stream *)handle;
}

static CUstreamCaptureStatus status_of(const stream *s) {
    return (CUstreamCaptureStatus)atomic_load_explicit(&s->status, memory_order_relaxed);
}

static void set_status(stream *s, CUstreamCaptureStatus status) {
    atomic_store_explicit(&s->status, (int)status, memory_order_relaxed);
}

/* ---- What a capture does not survive ---- */

static CUresult invalidate_each(bool (*is_affected)(const stream *), CUresult error) {
    CW_LOCK(&lock);
    CUresult result = CUDA_SUCCESS;
    for (stream *s = LIST_FIRST(&captured); s; s = LIST_NEXT(s, link)) {
        if (is_affected(s)) {
            set_status(s, CU_STREAM_CAPTURE_STATUS_INVALIDATED);
            result = error;
        }
    }
    return result;
}

static bool forbids_unsafe_calls(const stream *s) {
    if (pthread_equal(s->thread, pthread_self()))
        return s->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return s->mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

CUresult fake_unsafe_call(void) {
    return thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED
               ? CUDA_SUCCESS
               : invalidate_each(forbids_unsafe_calls, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

static bool is_blocking(const stream *s) {
    return !s->is_non_blocking;
}

static bool would_join_a_capture(CUstream handle) {
    return is_legacy(handle) && atomic_load_explicit(&blocking_captures, memory_order_relaxed);
}

CUresult fake_use_stream(CUstream handle) {
    if (would_join_a_capture(handle))
        return invalidate_each(is_blocking, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    stream *s = stream_of(handle);
    if (status_of(s) == CU_STREAM_CAPTURE_STATUS_NONE)
        return CUDA_SUCCESS;
    set_status(s, CU_STREAM_CAPTURE_STATUS_INVALIDATED);
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

static CUresult synchronize(CUstream handle) {
    FAKE_TRY(fake_use_stream(handle));
    return fake_unsafe_call();
}

static CUresult exchange_mode(CUstreamCaptureMode *mode) {
    const CUstreamCaptureMode old = thread_mode;
    thread_mode = *mode;
    *mode = old;
    return CUDA_SUCCESS;
}

/* ---- Capturing ---- */

/* The caller gets the graph. */
static CUgraph stop_capturing(stream *s) {
    CW_LOCK(&lock);
    LIST_REMOVE(s, link);
    atomic_fetch_sub_explicit(&blocking_captures, is_blocking(s), memory_order_relaxed);
    set_status(s, CU_STREAM_CAPTURE_STATUS_NONE);
    return s->graph;
}

CUresult fake_discard_capture(CUstream handle) {
    stream *s = stream_of(handle);
    return status_of(s) == CU_STREAM_CAPTURE_STATUS_NONE ? CUDA_SUCCESS
                                                         : fake_destroy_graph(stop_capturing(s));
}

void fake_forget_captures(void) {
    while (!LIST_EMPTY(&captured))
        (void)stop_capturing(LIST_FIRST(&captured));
}

static CUresult begin_capture(CUstream handle, CUstreamCaptureMode mode) {
    if (is_legacy(handle))
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    stream *s = stream_of(handle);
    if (status_of(s) != CU_STREAM_CAPTURE_STATUS_NONE)
        return CUDA_ERROR_ILLEGAL_STATE;
    FAKE_TRY(fake_create_graph(&s->graph));
    s->frontier_count = 0;
    CW_LOCK(&lock);
    s->mode = mode;
    s->thread = pthread_self();
    LIST_INSERT_HEAD(&captured, s, link);
    atomic_fetch_add_explicit(&blocking_captures, is_blocking(s), memory_order_relaxed);
    set_status(s, CU_STREAM_CAPTURE_STATUS_ACTIVE);
    return CUDA_SUCCESS;
}

static CUresult check_active(const stream *s) {
    if (status_of(s) == CU_STREAM_CAPTURE_STATUS_NONE)
        return CUDA_ERROR_ILLEGAL_STATE;
    return status_of(s) == CU_STREAM_CAPTURE_STATUS_ACTIVE ? CUDA_SUCCESS
                                                           : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

static CUresult end_capture(CUstream handle, CUgraph *out) {
    stream *s = stream_of(handle);
    const CUresult result = check_active(s);
    *out = result == CUDA_SUCCESS ? stop_capturing(s) : NULL;
    FAKE_TRY(fake_discard_capture(handle));
    return result;
}

static CUresult is_capturing(CUstream handle, CUstreamCaptureStatus *status) {
    if (would_join_a_capture(handle))
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *status = status_of(stream_of(handle));
    return CUDA_SUCCESS;
}

static CUresult describe_capture(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id,
                                 CUgraph *graph, const CUgraphNode **frontier, size_t *count) {
    FAKE_TRY(is_capturing(handle, status));
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return CUDA_SUCCESS;
    const stream *s = stream_of(handle);
    if (id)
        *id = (uintptr_t)s->graph;
    if (graph)
        *graph = s->graph;
    if (frontier)
        *frontier = s->frontier;
    if (count)
        *count = s->frontier_count;
    return CUDA_SUCCESS;
}

static CUresult set_frontier(CUstream handle, const CUgraphNode *nodes, size_t count,
                             unsigned flags) {
    stream *s = stream_of(handle);
    FAKE_TRY(check_active(s));
    if (flags != CU_STREAM_SET_CAPTURE_DEPENDENCIES)
        return CUDA_ERROR_NOT_SUPPORTED;
    FAKE_TRY(fake_create(FAKE_HANDLE, count * sizeof(CUgraphNode), s->graph, (void *)&s->frontier));
    for (size_t i = 0; i < count; i++) {
        fake_check(nodes[i]);
        s->frontier[i] = nodes[i];
    }
    s->frontier_count = count;
    return CUDA_SUCCESS;
}

CUgraph fake_captured_graph(CUstream handle) {
    const stream *s = stream_of(handle);
    return status_of(s) == CU_STREAM_CAPTURE_STATUS_ACTIVE ? s->graph : NULL;
}

/* ---- Creating ---- */

static CUresult create_stream(stream **out, unsigned flags) {
    FAKE_TRY(fake_create(FAKE_HANDLE, sizeof **out, NULL, (void *)out));
    (*out)->is_non_blocking = flags & CU_STREAM_NON_BLOCKING;
    return CUDA_SUCCESS;
}

static CUresult destroy_stream(CUstream handle) {
    FAKE_TRY(fake_discard_capture(handle));
    return fake_destroy(handle);
}

/* ---- The table ---- */

#define FUNCTIONS(X)                                          \
    X(cuStreamBeginCapture, WORKS, begin_capture)             \
    X(cuStreamCreateWithPriority, WORKS, create_stream)       \
    X(cuStreamDestroy, FREES, destroy_stream)                 \
    X(cuStreamEndCapture, ENDS, end_capture)                  \
    X(cuStreamGetCaptureInfo, WORKS, describe_capture)        \
    X(cuStreamIsCapturing, WORKS, is_capturing)               \
    X(cuStreamSynchronize, WAITS, synchronize)                \
    X(cuStreamUpdateCaptureDependencies, WORKS, set_frontier) \
    X(cuStreamWaitEvent, WORKS, fake_use_stream)              \
    X(cuThreadExchangeStreamCaptureMode, INFALLIBLE, exchange_mode)

FAKE_TABLE(fake_stream_functions, FUNCTIONS);
