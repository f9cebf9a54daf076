/* The host's copy of a unit's constants, as they will be once the queued work has run. It lets
 * neighbouring writes be merged into one upload, and writes that change nothing be skipped. Both
 * apply only to bytes whose value is known. */
#ifndef CW_MODULE_CONSTANT_CACHE_H
#define CW_MODULE_CONSTANT_CACHE_H

#include "base/range.h"

/* All zeros is a cache that covers nothing. Ranges outside the cache are ignored. */
typedef struct cw_constant_cache {
    cw_range range;
    unsigned char *bytes;
    unsigned char *states; /* a cw_validity for each byte */
    size_t invalid_count;  /* how many of those are not CW_CACHE_VALID: nearly always 0 */
    uint64_t version;      /* changes whenever bytes or states do, and is never 0 */
    cw_range changed;      /* covers the bytes stored since cw_stored_words_refresh */
    bool escaped; /* some bytes are volatile, so they can change while the version does not */
    unsigned char *replaced; /* what `bytes` held before cw_constant_cache_gather */
} cw_constant_cache;

typedef enum cw_validity {
    CW_CACHE_VALID,
    CW_CACHE_STALE,   /* the device wrote it */
    CW_CACHE_VOLATILE /* its address has escaped, so anything may write it */
} cw_validity;

typedef struct cw_constant_write {
    cw_range range;
    const void *data;
    bool undoable; /* cw_constant_cache_gather stored it, over known bytes */
} cw_constant_write;

/* Every byte starts as known: the caller fills `bytes`. */
cw_status cw_constant_cache_init(cw_constant_cache *cache, cw_range range);
void cw_constant_cache_free(cw_constant_cache *cache);

bool cw_constant_cache_covers(const cw_constant_cache *cache, cw_range range);

/* The cached bytes if all of them are known, and otherwise NULL. */
const void *cw_constant_cache_peek(const cw_constant_cache *cache, cw_range range);

/* Whether the write would change nothing. */
bool cw_constant_cache_holds(const cw_constant_cache *cache, const cw_constant_write *write);

/* Records a write that the caller uploads itself. */
void cw_constant_cache_store(cw_constant_cache *cache, cw_constant_write write);

void cw_constant_cache_invalidate(cw_constant_cache *cache, cw_range range, cw_validity validity);

/* Stores as many writes, from `*next` on, as one upload can cover, and returns that upload. Its
 * range is empty when none is left. The writes must be covered by the cache, sorted and
 * disjoint. */
cw_constant_write cw_constant_cache_gather(cw_constant_cache *cache, cw_constant_write *writes,
                                           size_t count, size_t *next);

/* The write that undoes an undoable one. */
cw_constant_write cw_constant_cache_inverse(const cw_constant_cache *cache,
                                            cw_constant_write write);

#endif
