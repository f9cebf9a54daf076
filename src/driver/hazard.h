/* Which queued work uses a resource, on each stream. That orders launches which would race, and
 * tells when the resource can be freed. */
#ifndef CW_DRIVER_HAZARD_H
#define CW_DRIVER_HAZARD_H

#include "base/vec.h"
#include "driver/stream.h"

typedef struct cw_stream_use {
    cw_fence last;
    uint64_t last_write; /* a position on the same stream, or 0 */
} cw_stream_use;

typedef struct cw_hazards {
    pthread_mutex_t lock; /* held while work that uses the resource is being queued */
    CW_VEC(cw_stream_use) streams;
    uint32_t activity;
} cw_hazards;

void cw_hazards_init(cw_hazards *hazards);

/* A number that moves on by one with each submission, and with each write that is noted. */
uint32_t cw_hazards_activity(cw_hazards *hazards);
void cw_hazards_note_host_write(cw_hazards *hazards);

/* Waits for the work queued so far. */
cw_status cw_hazards_wait(cw_hazards *hazards);

/* Waits likewise, if the driver is there. */
void cw_hazards_destroy(cw_hazards *hazards, bool driver_is_there);

typedef enum cw_use_mode {
    CW_RESOURCE_BOUND, /* only keep it alive, for as long as an input stands for it */
    CW_RESOURCE_KEEP,  /* only keep it alive */
    CW_RESOURCE_READ,  /* follow earlier writes */
    CW_RESOURCE_WRITE  /* follow every earlier use */
} cw_use_mode;

typedef struct cw_resource_use {
    cw_hazards *hazards;
    cw_use_mode mode;
    bool writing; /* in the present submission */
} cw_resource_use;

/* Puts claims in the order in which their locks are taken, and merges those of one resource. Gives
 * the new count. */
size_t cw_resource_uses_sort(cw_resource_use *uses, size_t count);

/* Work queued on a stream as one step, as far as other users of its resources can tell. */
typedef struct cw_submission {
    cw_stream *stream;
    cw_resource_use *uses; /* sorted */
    size_t use_count;
    uint64_t cost;
} cw_submission;

/* Locks the resources and orders the stream. Call cw_submission_end even if it fails. */
cw_status cw_submission_begin(cw_submission *submission);

/* Queues a copy from the host. Unless `data` is pinned, it has been read when this returns. `usage`
 * is the claimed resource that it writes, or NULL. */
cw_status cw_submission_upload(cw_submission *submission, const cw_hazards *hazards,
                               uint64_t address, const void *data, size_t size);

/* All of that but the copy itself. */
cw_status cw_submission_prepare_upload(cw_submission *submission, const cw_hazards *hazards,
                                       size_t size);

/* Unlocks. Gives the point at which the work is done. */
cw_fence cw_submission_end(cw_submission *submission);

#endif
