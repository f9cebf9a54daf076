#include "module/constant_cache.h"

#include "base/pages.h"

/* Up to this gap, uploading known bytes again is cheaper than a second copy. */
enum { MAX_GAP = 4096 };

cw_status cw_constant_cache_init(cw_constant_cache *cache, cw_range range) {
    const size_t size = range.end - range.begin;
    unsigned char *block = cw_pages_alloc(3 * size);
    if (!block)
        return cw_fail_memory();
    *cache = (cw_constant_cache){.range = range,
                                 .bytes = block,
                                 .states = block + size,
                                 .version = 1,
                                 .changed = range,
                                 .replaced = block + 2 * size};
    return CW_OK;
}

void cw_constant_cache_free(cw_constant_cache *cache) {
    free(cache->bytes);
    *cache = (cw_constant_cache){0};
}

bool cw_constant_cache_covers(const cw_constant_cache *cache, cw_range range) {
    return cache->bytes && cw_range_holds(cache->range, range);
}

void cw_constant_cache_store(cw_constant_cache *cache, cw_constant_write write) {
    if (!cw_constant_cache_covers(cache, write.range))
        return;
    const size_t offset = write.range.begin - cache->range.begin;
    const size_t size = write.range.end - write.range.begin;
    memcpy(cache->bytes + offset, write.data, size);
    cache->changed = cw_ranges_hull(cache->changed, write.range);
    unsigned char *states = cache->states + offset;
    for (size_t i = 0; cache->invalid_count && i < size; i++) {
        if (states[i] == CW_CACHE_STALE) {
            states[i] = CW_CACHE_VALID;
            cache->invalid_count--;
        }
    }
    cache->version++;
}

void cw_constant_cache_invalidate(cw_constant_cache *cache, cw_range range, cw_validity validity) {
    if (!cw_constant_cache_covers(cache, range))
        return;
    unsigned char *states = cache->states + (range.begin - cache->range.begin);
    for (size_t i = 0; i < range.end - range.begin; i++) {
        cache->invalid_count += !states[i] && validity;
        states[i] = states[i] > validity ? states[i] : (unsigned char)validity;
    }
    cache->escaped |= validity == CW_CACHE_VOLATILE;
    cache->version++;
}

static bool is_known(const cw_constant_cache *cache, cw_range range) {
    if (!cache->invalid_count)
        return true;
    const unsigned char *states = cache->states + (range.begin - cache->range.begin);
    unsigned any = 0;
    for (size_t i = 0; i < range.end - range.begin; i++)
        any |= states[i];
    return !any;
}

const void *cw_constant_cache_peek(const cw_constant_cache *cache, cw_range range) {
    if (!cw_constant_cache_covers(cache, range) || !is_known(cache, range))
        return NULL;
    return cache->bytes + (range.begin - cache->range.begin);
}

bool cw_constant_cache_holds(const cw_constant_cache *cache, const cw_constant_write *write) {
    const void *bytes = cw_constant_cache_peek(cache, write->range);
    return bytes && memcmp(bytes, write->data, write->range.end - write->range.begin) == 0;
}

cw_constant_write cw_constant_cache_gather(cw_constant_cache *cache, cw_constant_write *writes,
                                           size_t count, size_t *next) {
    cw_constant_write copy = {0};
    for (; *next < count; ++*next) {
        cw_constant_write *write = &writes[*next];
        const size_t offset = write->range.begin - cache->range.begin;
        const size_t size = write->range.end - write->range.begin;
        write->undoable = false;
        if (cw_constant_cache_holds(cache, write))
            continue;
        if (copy.data) {
            const cw_range gap = {copy.range.end, write->range.begin};
            if (gap.end - gap.begin > MAX_GAP || !is_known(cache, gap))
                break;
        } else {
            copy = (cw_constant_write){.range = write->range, .data = cache->bytes + offset};
        }
        copy.range.end = write->range.end;
        memcpy(cache->replaced + offset, cache->bytes + offset, size);
        write->undoable = is_known(cache, write->range);
        cw_constant_cache_store(cache, *write);
    }
    return copy;
}

cw_constant_write cw_constant_cache_inverse(const cw_constant_cache *cache,
                                            cw_constant_write write) {
    return (cw_constant_write){.range = write.range,
                               .data = cache->replaced + (write.range.begin - cache->range.begin)};
}
