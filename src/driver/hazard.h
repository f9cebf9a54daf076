/* Cross-stream hazards: the queued work that uses a resource, on each stream. This orders launches
 * that would otherwise race, and tells when the resource can be freed. */
#ifndef CW_DRIVER_HAZARD_H
#define CW_DRIVER_HAZARD_H

#include "driver/stream.h"

typedef struct cw_stream_use {
    cw_stream *stream;
    _Atomic uint64_t last; /* a position on the stream */
    uint64_t last_write;   /* likewise, or 0 */
} cw_stream_use;

typedef struct cw_hazards {
    /* Held while work that uses the resource is being queued. Work that does not write it shares
     * the lock, and changes only the atomic fields. */
    pthread_rwlock_t lock;
    CW_VEC(cw_stream_use) streams;
    _Atomic uint32_t activity;
} cw_hazards;

void cw_hazards_init(cw_hazards *hazards);

/* A counter that each submission and each noted host write increments by one. */
uint32_t cw_hazards_activity(cw_hazards *hazards);
void cw_hazards_note_host_write(cw_hazards *hazards);

/* Waits for the work queued so far. */
cw_status cw_hazards_wait(cw_hazards *hazards);

/* Waits for the queued work, if the driver can still be used, and frees the record. */
void cw_hazards_destroy(cw_hazards *hazards, bool driver_usable);

typedef enum cw_use_mode {
    CW_RESOURCE_BOUND, /* only keep it alive, for as long as an input is bound to it */
    CW_RESOURCE_KEEP,  /* only keep it alive */
    CW_RESOURCE_READ,  /* wait for earlier writes */
    CW_RESOURCE_WRITE  /* wait for every earlier use */
} cw_use_mode;

typedef struct cw_resource_use {
    cw_hazards *hazards;
    cw_use_mode mode;
    bool writing; /* in the current submission */
} cw_resource_use;

/* Sorts uses into locking order, and merges those of the same resource. Returns the new count. */
size_t cw_resource_uses_sort(cw_resource_use *uses, size_t count);

/* Work that is queued on a stream atomically, as seen by other users of its resources. */
typedef struct cw_submission {
    cw_stream *stream;
    cw_resource_use *uses; /* sorted */
    size_t use_count;
    uint64_t cost;
    bool may_write; /* what it uses as CW_RESOURCE_READ */
} cw_submission;

/* Call cw_submission_end after this, or cw_submission_unlock if nothing was queued. */
void cw_submission_lock(cw_submission *submission);
void cw_submission_unlock(const cw_submission *submission);

/* Queues the waits for conflicting work on other streams. */
cw_status cw_submission_order(cw_submission *submission);

/* Call it before queueing an upload of `size` bytes. `hazards` is the resource among `uses` that it
 * writes, or NULL. */
cw_status cw_submission_prepare_upload(cw_submission *submission, const cw_hazards *hazards,
                                       size_t size);

/* Unlocks the resources, and returns the fence at which the work is done. */
cw_fence cw_submission_end(cw_submission *submission);

#endif
