#include "exec/old_owners.h"

#include <string.h>

enum { POLL_COUNT = 16, POLL_SIZE = 1 << 20 };

void cw_old_owners_add(cw_old_owners *owners, cw_old_owner entry) {
    cw_retain(entry.fence.stream);
    cw_vec_put(&owners->queue, entry);
    owners->size += entry.size;
    owners->unpolled_count++;
    owners->unpolled_size += entry.size;
}

bool cw_old_owners_want_poll(const cw_old_owners *owners) {
    return owners->unpolled_count > POLL_COUNT || owners->unpolled_size > POLL_SIZE;
}

/* Launches end in order, so a few questions to the driver answer for all of them. */
static size_t count_passed(const cw_old_owner *entries, size_t count, cw_ticket done) {
    size_t passed = 0;
    while (passed < count && entries[passed].ticket <= done)
        passed++;
    while (passed < count) {
        const size_t middle = passed + (count - passed) / 2;
        bool has_passed;
        if (cw_fence_poll(entries[middle].fence, &has_passed) == CW_OK && has_passed)
            passed = middle + 1;
        else
            count = middle;
    }
    return passed;
}

size_t cw_old_owners_poll(cw_old_owners *owners, cw_ticket done, cw_owner **out, size_t capacity) {
    cw_old_owner *entries = owners->queue.items;
    owners->unpolled_count = owners->unpolled_size = 0;
    const size_t passed = count_passed(
        entries, owners->queue.count < capacity ? owners->queue.count : capacity, done);
    for (size_t i = 0; i < passed; i++) {
        out[i] = entries[i].owner;
        owners->size -= entries[i].size;
        cw_fence_store(&entries[i].fence, (cw_fence){0});
    }
    owners->queue.count -= passed;
    if (passed)
        memmove(entries, entries + passed, owners->queue.count * sizeof *entries);
    return passed;
}

void cw_old_owners_find_excess(const cw_old_owners *owners, uint64_t limit, cw_fence *out) {
    size_t count = 0;
    for (uint64_t size = owners->size; size > limit; count++)
        size -= owners->queue.items[count].size;
    if (count)
        cw_fence_store(out, owners->queue.items[count - 1].fence);
}

void cw_old_owners_free(cw_old_owners *owners) {
    for (size_t i = 0; i < owners->queue.count; i++) {
        cw_release(owners->queue.items[i].owner);
        cw_fence_store(&owners->queue.items[i].fence, (cw_fence){0});
    }
    cw_vec_free(&owners->queue);
}
