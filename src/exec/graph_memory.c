/* The driver gives allocations that follow each other the same addresses where it can, and a launch
 * maps all of a graph's addresses at once. The memory comes from a pool of the device's, which
 * keeps it afterwards. Launches on one stream share it, and so do those that do not overlap in
 * time. */
#include "exec/graph_memory.h"

#include "driver/api.h"
#include "driver/deferred.h"

enum { MIB = 1 << 20, CHUNK = 32 * MIB }; /* the pool grows by whole chunks */

/* An allocation that starts inside a chunk shares that chunk with another. The driver may still
 * take new chunks for its whole size, and so waste one. It reuses wasted chunks once they are
 * enough for an allocation, so the waste is at most one chunk for each that is shared, and at most
 * the size of the largest such allocation. */
cw_status cw_graph_memory_add(cw_graph_memory *memory, cw_range allocation) {
    const cw_range chunks = {allocation.begin / CHUNK * CHUNK, cw_round_up(allocation.end, CHUNK)};
    const uint64_t needed = chunks.end - cw_round_up(allocation.begin, CHUNK);
    if (needed && needed < cw_round_up(allocation.end - allocation.begin, CHUNK)) {
        CW_TRY(cw_vec_push(&memory->shared_chunks, chunks.begin));
        memory->slack = needed > memory->slack ? needed : memory->slack;
    }
    return cw_vec_push(&memory->chunks, chunks);
}

static void free_chunks(cw_graph_memory *memory) {
    cw_vec_free(&memory->chunks);
    cw_vec_free(&memory->shared_chunks);
}

void cw_graph_memory_seal(cw_graph_memory *memory, cw_context *context) {
    if (!memory->chunks.count)
        return;
    const size_t count = cw_ranges_merge(memory->chunks.items, memory->chunks.count, 0);
    for (size_t i = 0; i < count; i++)
        memory->size += memory->chunks.items[i].end - memory->chunks.items[i].begin;
    const uint64_t shared =
        CHUNK * cw_sort_unique(memory->shared_chunks.items, memory->shared_chunks.count);
    memory->slack = shared < memory->slack ? shared : memory->slack;
    free_chunks(memory);
    memory->context = context;
    CW_LOCK(&context->lock);
    LIST_INSERT_HEAD(&context->graph_memory, memory, link);
}

void cw_graph_memory_free(cw_graph_memory *memory) {
    free_chunks(memory);
    if (memory->context && !cw_context_forked(memory->context)) {
        CW_LOCK(&memory->context->lock);
        LIST_REMOVE(memory, link);
    }
    cw_release(memory->latest_launch.stream);
}

/* Releasing the previous stream may destroy it, so that is done without the lock. */
void cw_graph_memory_note_launch(cw_graph_memory *memory, cw_fence launch) {
    cw_stream *previous = memory->latest_launch.stream;
    if (previous != launch.stream)
        cw_retain(launch.stream);
    {
        CW_LOCK(&memory->context->lock);
        memory->latest_launch = launch;
    }
    if (previous != launch.stream)
        cw_release(previous);
}

/* Whether `other` may be using its memory at the same time as a launch of `memory` on `stream`. */
static bool competes(const cw_graph_memory *other, const cw_graph_memory *memory,
                     const cw_stream *stream) {
    return other != memory && other->latest_launch.stream != stream &&
           !cw_fence_passed(other->latest_launch);
}

/* An upper bound that needs no call of the driver. */
static uint64_t bound_busy_memory(const cw_graph_memory *memory, const cw_stream *stream) {
    uint64_t busy = 0;
    CW_LOCK(&memory->context->lock);
    for (const cw_graph_memory *other = LIST_FIRST(&memory->context->graph_memory); other;
         other = LIST_NEXT(other, link))
        busy += competes(other, memory, stream) ? other->size : 0;
    return busy;
}

typedef struct competitor {
    cw_fence launch; /* it retains its stream */
    uint64_t size;
} competitor;

typedef CW_VEC(competitor) competitor_list;

static cw_status list_competitors(const cw_graph_memory *memory, const cw_stream *stream,
                                  competitor_list *out) {
    CW_LOCK(&memory->context->lock);
    for (const cw_graph_memory *other = LIST_FIRST(&memory->context->graph_memory); other;
         other = LIST_NEXT(other, link)) {
        if (!competes(other, memory, stream))
            continue;
        CW_TRY(cw_vec_push(out, (competitor){other->latest_launch, other->size}));
        cw_retain(other->latest_launch.stream);
    }
    return CW_OK;
}

static int by_stream_and_largest_first(const void *a, const void *b) {
    const competitor *x = a, *y = b;
    const int order = cw_compare((uintptr_t)x->launch.stream, (uintptr_t)y->launch.stream);
    return order ? order : cw_compare(y->size, x->size);
}

/* Each other stream holds as much as the largest of its unfinished launches. */
static cw_status measure_busy_memory(const cw_graph_memory *memory, const cw_stream *stream,
                                     uint64_t *out) {
    competitor_list list = {0};
    cw_status status = list_competitors(memory, stream, &list);
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, by_stream_and_largest_first);
    *out = 0;
    const cw_stream *counted = NULL;
    for (size_t i = 0; status == CW_OK && i < list.count; i++) {
        bool passed = list.items[i].launch.stream == counted;
        if (!passed)
            status = cw_fence_poll(list.items[i].launch, &passed);
        if (!passed) {
            counted = list.items[i].launch.stream;
            *out += list.items[i].size;
        }
    }
    for (size_t i = 0; i < list.count; i++)
        cw_release(list.items[i].launch.stream);
    cw_vec_free(&list);
    return status;
}

/* How much free memory the launch takes. */
static uint64_t shortfall(const cw_graph_memory *memory, uint64_t pooled, uint64_t busy) {
    const uint64_t idle = pooled > busy ? pooled - busy : 0;
    return memory->size > idle ? memory->size - idle + memory->slack : 0;
}

/* Asking for the pool's size takes 0.03 us, and for the free memory 4 us. */
cw_status cw_graph_memory_check(const cw_graph_memory *memory, const cw_stream *stream) {
    cuuint64_t pooled = 0;
    CW_TRY(CW_CU(cuDeviceGetGraphMemAttribute, memory->context->device,
                 CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &pooled));
    uint64_t busy = bound_busy_memory(memory, stream);
    if (!shortfall(memory, pooled, busy))
        return CW_OK;

    CW_IGNORE_CAPTURES();
    size_t free_bytes, total;
    CW_TRY(CW_CU(cuMemGetInfo, &free_bytes, &total));
    if (shortfall(memory, pooled, busy) > free_bytes)
        CW_TRY(measure_busy_memory(memory, stream, &busy));
    const uint64_t missing = shortfall(memory, pooled, busy);
    if (missing <= free_bytes)
        return CW_OK;
    if (cw_deferred_free_all(memory->context))
        CW_TRY(CW_CU(cuMemGetInfo, &free_bytes, &total));
    if (missing <= free_bytes)
        return CW_OK;
    cw_error_set("its allocations need %" PRIu64
                 " MiB more of the device's memory, and %zu MiB are "
                 "free; nothing was launched",
                 missing / MIB, free_bytes / MIB);
    if (busy)
        cw_error_append(". Launches on other streams hold %" PRIu64 " MiB until they end",
                        busy / MIB);
    return CW_E_NO_MEMORY;
}
