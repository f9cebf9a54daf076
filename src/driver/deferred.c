#include "driver/deferred.h"

#include "driver/api.h"

enum { MAX_IDLE_PINNED_BYTES = 64 << 20 };
enum { CODE = 0 }; /* its `pinned_size` */

static cw_status append(cw_context *context, cw_deferred_free entry) {
    CW_LOCK(&context->lock);
    return cw_vec_push(&context->deferred, entry);
}

void cw_deferred_add(cw_context *context, cw_deferred_free entry) {
    if (append(context, entry) != CW_OK)
        entry.run(entry.handle);
}

/* Takes an entry whose `pinned_size` is within these bounds. */
static cw_deferred_free take(cw_context *context, size_t least, size_t most) {
    CW_LOCK(&context->lock);
    cw_deferred_free *entries = context->deferred.items;
    for (size_t i = context->deferred.count; i-- > 0;) {
        const cw_deferred_free entry = entries[i];
        if (least <= entry.pinned_size && entry.pinned_size <= most) {
            entries[i] = entries[--context->deferred.count];
            return entry;
        }
    }
    return (cw_deferred_free){0};
}

cw_deferred_free cw_deferred_take_pinned(cw_context *context, size_t size) {
    return take(context, size, 2 * size);
}

static bool free_each(cw_context *context, size_t least, size_t most) {
    CW_USE_DEVICE_IF_ANY(scope, context);
    bool any = false;
    for (cw_deferred_free entry; scope.entered && (entry = take(context, least, most)).handle;) {
        entry.run(entry.handle);
        any = true;
    }
    return any;
}

void cw_deferred_unload_code(cw_context *context) {
    (void)free_each(context, CODE, CODE);
}

static size_t count_pinned_bytes(cw_context *context) {
    CW_LOCK(&context->lock);
    size_t total = 0;
    for (size_t i = 0; i < context->deferred.count; i++)
        total += context->deferred.items[i].pinned_size;
    return total;
}

void cw_deferred_trim_pinned(cw_context *context) {
    if (!cw_context_forked(context) && count_pinned_bytes(context) > MAX_IDLE_PINNED_BYTES)
        (void)free_each(context, CODE + 1, SIZE_MAX);
}

bool cw_deferred_free_all(cw_context *context) {
    return free_each(context, CODE, SIZE_MAX);
}
