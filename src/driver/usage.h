/* Which queued work uses a resource, on each stream. That orders launches which would race, and
 * tells when the resource can be freed. */
#ifndef CW_DRIVER_USAGE_H
#define CW_DRIVER_USAGE_H

#include "base/vec.h"
#include "driver/timeline.h"

typedef struct cw_use {
    cw_point last;
    uint64_t last_write; /* a position on the same stream, or 0 */
} cw_use;

typedef struct cw_usage {
    pthread_mutex_t lock; /* held while work that uses the resource is being queued */
    CW_VEC(cw_use) uses;
    uint32_t activity;
} cw_usage;

void cw_usage_init(cw_usage *usage);

/* A number that moves on by one with each submission, and with each write that is noted. */
uint32_t cw_usage_activity(cw_usage *usage);
void cw_usage_note_host_write(cw_usage *usage);

/* Waits for the work queued so far. */
cw_status cw_usage_wait(cw_usage *usage);

/* Waits likewise, if the driver is there. */
void cw_usage_destroy(cw_usage *usage, bool driver_is_there);

typedef enum cw_claim_mode {
    CW_CLAIM_BOUND, /* only keep it alive, for as long as an input stands for it */
    CW_CLAIM_KEEP,  /* only keep it alive */
    CW_CLAIM_READ,  /* follow earlier writes */
    CW_CLAIM_WRITE  /* follow every earlier use */
} cw_claim_mode;

typedef struct cw_claim {
    cw_usage *usage;
    cw_claim_mode mode;
    bool writing; /* in the present submission */
} cw_claim;

/* Puts claims in the order in which their locks are taken, and merges those of one resource. Gives
 * the new count. */
size_t cw_claims_sort(cw_claim *claims, size_t count);

/* Work queued on a stream as one step, as far as other users of its resources can tell. */
typedef struct cw_submission {
    cw_stream *stream;
    cw_claim *claims; /* sorted */
    size_t claim_count;
    uint64_t cost;
} cw_submission;

/* Locks the resources and orders the stream. Call cw_submission_end even if it fails. */
cw_status cw_submission_begin(cw_submission *submission);

/* Queues a copy from the host. Unless `data` is pinned, it has been read when this returns. `usage`
 * is the claimed resource that it writes, or NULL. */
cw_status cw_submission_upload(cw_submission *submission, const cw_usage *usage, uint64_t address,
                               const void *data, size_t size);

/* All of that but the copy itself. */
cw_status cw_submission_prepare_upload(cw_submission *submission, const cw_usage *usage,
                                       size_t size);

/* Unlocks. Gives the point at which the work is done. */
cw_point cw_submission_end(cw_submission *submission);

#endif
