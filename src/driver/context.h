/* One device, or the outline of one. */
#ifndef CW_DRIVER_CONTEXT_H
#define CW_DRIVER_CONTEXT_H

#include "base/error.h"
#include "base/lock.h"
#include "base/object.h"
#include "base/range.h"
#include "base/vec.h"
#include "driver/capture_mode.h"
#include "driver/scratch.h"

#include <sys/queue.h>

struct cw_context {
    cw_object object;
    struct CUctx_st *handle; /* NULL if it only plans */
    int device;
    bool primary; /* `handle` is a primary context that we retained */

    char device_name[256];
    size_t memory_size;
    uint32_t sm;
    uint32_t features;
    uint32_t multiprocessors;
    uint32_t shared_limit; /* the most shared memory that a block can opt into */

    bool checked; /* CW_CHECK is set */

    cw_stream *stream;    /* what a NULL stream means */
    cw_stream *transfers; /* for the reads and writes that callers wait for */

    void (*log)(void *user, const char *message);
    void *user;
    void (*destroy)(void *user);

    /* Held through a checked or profiled launch, and taken before any other lock. */
    pthread_mutex_t instrument_lock;
    pthread_rwlock_t code_lock; /* see CW_LOCK_CODE */

    pthread_mutex_t lock;           /* for what follows */
    LIST_HEAD(, cw_buffer) buffers; /* the user's; they are not the context's to release */
    uint64_t planned_bytes;
    CW_VEC(cw_range) planned_pins; /* its CW_BUFFER_HOST buffers, if it only plans */
    struct {
        struct CUmod_st *module;
        struct CUfunc_st *function;
    } builtins[4];
    struct CUevent_st *idle_events[2];
    cw_scratch spare;
};

/* True, or a failure, in the child of a process that had used the GPU. */
bool cw_context_forked(const cw_context *context);
cw_status cw_context_check_fork(const cw_context *context);

/* CW_LOCK for a mutex of one of the context's objects. After a fork, a thread that no longer exists
 * may hold it. */
#define CW_LOCK_IN(context, mutex)          \
    CW_TRY(cw_context_check_fork(context)); \
    CW_LOCK(mutex)

/* Keeps every module of the context on its present code, to the end of the enclosing block. Whoever
 * follows a kernel or a symbol to a unit or an address needs this. Take it before any lock but
 * `probe_lock`, and never twice. */
#define CW_LOCK_CODE(context)               \
    CW_TRY(cw_context_check_fork(context)); \
    CW_LOCK_SHARED(&(context)->code_lock)

/* Remembers how to give the thread its own CUDA context back. */
typedef struct cw_context_scope {
    bool entered;
    bool pushed;
    bool quiet;
    bool replays;
    cw_capture_mode capture_mode;
} cw_context_scope;

cw_status cw_context_enter(cw_context *context, cw_context_scope *scope);
cw_context_scope cw_context_enter_quietly(cw_context *context);
void cw_context_leave(cw_context_scope *scope);

/* Makes the context current to the end of the enclosing block, or returns why it cannot be. */
#define CW_USE_DEVICE(context)                                                \
    __attribute__((cleanup(cw_context_leave))) cw_context_scope scope_ = {0}; \
    CW_TRY(cw_context_enter(context, &scope_))

/* The same without CW_IGNORE_CAPTURES, which would be much of what a replay costs. All that a
 * launch may do besides queueing the graph has its own: updating, uploading, polling and waiting.
 */
#define CW_USE_DEVICE_TO_LAUNCH(context)                                                    \
    __attribute__((cleanup(cw_context_leave))) cw_context_scope scope_ = {.replays = true}; \
    CW_TRY(cw_context_enter(context, &scope_))

/* CW_USE_DEVICE for a destructor, which calls the driver only if `scope.entered`, and leaves the
 * error message alone. It is false when only planning, after a fork, and once the driver has shut
 * down.
 */
#define CW_USE_DEVICE_IF_ANY(scope, context)                            \
    __attribute__((cleanup(cw_context_leave))) cw_context_scope scope = \
        cw_context_enter_quietly(context)

/* An address for memory that a context which only plans pretends to have. */
cw_status cw_context_plan_memory(cw_context *context, uint64_t size, uint64_t *address);

/* Calls the user's log. Hold no lock. */
void cw_context_warn(const cw_context *context, const char *format, ...) CW_PRINTF(2);

#endif
