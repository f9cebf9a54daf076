/* The owners of values that an exec's inputs no longer have, until the launches that saw those
 * values have run. Hold the exec's lock. The context must be current to poll. */
#ifndef CW_EXEC_OLD_OWNERS_H
#define CW_EXEC_OLD_OWNERS_H

#include "base/owner.h"
#include "base/vec.h"
#include "driver/stream.h"

typedef struct cw_old_owner {
    cw_owner *owner;
    cw_ticket ticket; /* of the last launch that saw its value */
    cw_fence fence;   /* likewise */
    uint64_t size;    /* of the memory that it holds */
} cw_old_owner;

typedef struct cw_old_owners {
    CW_VEC(cw_old_owner) queue; /* in the order of their launches */
    uint64_t size;
    size_t unpolled_count; /* these two are of what was added since the last poll */
    uint64_t unpolled_size;
} cw_old_owners;

/* Needs room in the queue. It takes over the reference to the owner. */
void cw_old_owners_add(cw_old_owners *owners, cw_old_owner entry);

/* Whether enough has been added to be worth a poll, which would slow a short launch down. */
bool cw_old_owners_want_poll(const cw_old_owners *owners);

/* Moves up to `capacity` owners whose launches have run to `out`, for the caller to release.
 * Returns how many. Those up to the ticket `done` are known to have run. */
size_t cw_old_owners_poll(cw_old_owners *owners, cw_ticket done, cw_owner **out, size_t capacity);

/* Stores, as cw_fence_store does, the fence after which the rest hold no more than `limit` bytes.
 */
void cw_old_owners_find_excess(const cw_old_owners *owners, uint64_t limit, cw_fence *out);

/* Releases them all. Call it once every launch has run. */
void cw_old_owners_free(cw_old_owners *owners);

#endif
