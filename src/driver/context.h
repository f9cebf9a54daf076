/* The context record: the properties of one device, real or planned, and the user's log.
 *
 * The layers that need no driver may call everything here. No function of context.c names a driver
 * function; device.c creates contexts, and api.c makes them current. */
#ifndef CW_DRIVER_CONTEXT_H
#define CW_DRIVER_CONTEXT_H

#include "base/error.h"
#include "base/lock.h"
#include "base/object.h"
#include "base/regions.h"
#include "base/vec.h"

#include <sys/queue.h>

typedef enum cw_memory_kind {
    CW_MEMORY_DEVICE,
    CW_MEMORY_PINNED,
    CW_MEMORY_PAGEABLE
} cw_memory_kind;

typedef struct cw_memory_info {
    /* The whole allocation, or the reservations; empty if it is pageable or the context only plans.
     */
    cw_range range;
    cw_range mapped; /* a part of that which holds what was asked about, and has no holes */
    cw_memory_kind memory_kind;
    bool foreign;  /* copies can reach it, but this device's kernels may be unable to */
    bool unmapped; /* this device's kernels certainly cannot reach it at this address */
} cw_memory_info;

/* See driver/deferred.h. */
typedef struct cw_deferred_free {
    void (*run)(void *handle);
    void *handle;
    size_t pinned_size; /* 0 unless it is pinned memory */
} cw_deferred_free;

/* Of textures over linear and pitched memory. Widths are in texels. */
typedef struct cw_texture_limits {
    uint32_t alignment;
    uint32_t pitch_alignment;
    uint32_t linear_width;
    uint32_t width;
    uint32_t height;
    uint32_t pitch;
} cw_texture_limits;

enum { CW_FEATURE_COUNT = 9 };

struct cw_context {
    cw_object object;
    struct CUctx_st *handle; /* NULL if the context only plans */
    int device;
    bool primary;  /* `handle` is a primary context that we retained */
    bool checked;  /* CW_CHECK is set */
    bool strict;   /* CW_CONTEXT_STRICT, or CW_STRICT is set */
    bool in_order; /* CW_IN_ORDER is set */
    bool fuses;    /* CW_FUSE is set */

    char device_name[256];
    size_t memory_size;
    uint32_t l2_size;
    uint32_t sm;
    uint32_t multiprocessors;
    uint32_t shared_limit; /* the most shared memory that a block can opt into */
    cw_texture_limits texture_limits;
    uint32_t features;
    char feature_errors[CW_FEATURE_COUNT][320]; /* why a feature is missing, by its bit number */

    /* Answers cw_memory_query from the driver. NULL if the context only plans. */
    cw_status (*query_memory)(cw_context *self, unsigned kind, cw_range range, cw_memory_info *out);

    cw_stream *stream; /* what a NULL stream means */

    /* Substitutes for the events of disabled event nodes. */
    struct CUevent_st *never_recorded;
    struct CUevent_st *never_awaited;

    struct cw_builtin_code *builtins; /* see driver/builtin.h */
    struct cw_timer *timer;           /* see driver/timer.h */

    void (*log)(void *user, const char *message);
    void *user;
    void (*destroy)(void *user);

    /* Held throughout a checked, profiled or timed launch, and locked before any other lock. */
    pthread_mutex_t instrument_lock;
    pthread_rwlock_t reload_lock;     /* see module/code_users.h */
    pthread_rwlock_t code_lock;       /* see CW_LOCK_CODE in module/generation.h */
    _Atomic uint64_t buffers_version; /* changes when a buffer is created, exposed or freed */
    cw_regions regions;               /* where its known memory is */

    pthread_mutex_t lock;           /* protects the fields below */
    LIST_HEAD(, cw_buffer) buffers; /* the user's buffers; the list holds no references */
    void *buffers_by_address;       /* the same, as a tsearch tree: see driver/usage.h */
    struct cw_usage *unidentified;  /* or NULL; it holds no reference */
    LIST_HEAD(, cw_graph_memory) graph_memory; /* see exec/graph_memory.h */
    uint64_t planned_bytes;
    cw_stream *idle_streams; /* see driver/transfer.h */
    CW_VEC(cw_deferred_free) deferred;
    CW_VEC(struct cw_generated *) generated; /* see driver/generated.h */
    LIST_HEAD(, cw_code_user) code_users;    /* the list holds no references */
};

/* CUDA does not survive fork. This is set in the child of a process that had opened the driver. */
extern bool cw_process_forked;
cw_status cw_fail_forked(void);

static inline bool cw_context_forked(const cw_context *context) {
    return context->handle && cw_process_forked;
}

static inline cw_status cw_context_check_fork(const cw_context *context) {
    return cw_context_forked(context) ? cw_fail_forked() : CW_OK;
}

/* CW_LOCK for the mutex of one of the context's objects. It fails after a fork, when a thread that
 * no longer exists may hold the mutex. */
#define CW_LOCK_IN(context, mutex)          \
    CW_TRY(cw_context_check_fork(context)); \
    CW_LOCK(mutex)

/* Fails with CW_E_UNSUPPORTED, saying what is missing, unless the context has the feature. */
cw_status cw_feature_require(const cw_context *context, enum cw_feature feature);

/* Classifies the caller's memory, and fails if it does not match `kind`, which is CW_VALUE_DEVICE
 * or CW_VALUE_HOST. A planning-only context knows of no pinned memory but its own buffers. */
cw_status cw_memory_query(cw_context *context, unsigned kind, cw_range range, cw_memory_info *out);

/* Whether a word could be the address of any memory, known or not, and so is no mere integer. */
static inline bool cw_context_may_have(const cw_context *context, uint64_t word) {
    if (word >= CW_PLANNED_ADDRESSES)
        return !context->handle && word < CW_PLANNED_ADDRESSES + CW_MAX_MEMORY * 1024;
    return cw_may_be_address(word) &&
           (word >= CW_LOW_ADDRESSES_END || cw_regions_hold(&context->regions, word));
}

/* Whether it could be the address of known memory. Few pairs of 32-bit integers pass this. */
static inline bool cw_context_may_know(const cw_context *context, uint64_t word) {
    return cw_regions_hold(&context->regions, word) && cw_context_may_have(context, word);
}

/* For a planning-only context: reserves a made-up device address. */
cw_status cw_context_plan_memory(cw_context *context, uint64_t size, uint64_t *address);

/* Calls the user's log. The caller must hold no lock. */
void cw_context_warn(const cw_context *context, const char *format, ...) CW_PRINTF(2);

#endif
