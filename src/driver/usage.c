#include "driver/usage.h"

#include <search.h>
#include <string.h>

static void destroy_usage(cw_object *object) {
    cw_usage *usage = (cw_usage *)object;
    if (!cw_context_forked(usage->context)) {
        CW_LOCK(&usage->context->lock);
        if (usage->context->unidentified == usage)
            usage->context->unidentified = NULL;
    }
    cw_hazards_destroy(&usage->hazards, false);
    cw_release(usage->context);
}

cw_usage *cw_usage_create(cw_context *context, const char *name) {
    cw_usage *usage = cw_object_create(sizeof *usage + strlen(name) + 1, destroy_usage);
    if (!usage)
        return NULL;
    usage->context = cw_retain(context);
    cw_hazards_init(&usage->hazards);
    (void)stpcpy(usage->name, name);
    return usage;
}

/* Ranges that overlap count as equal. */
static int compare_ranges(const void *a, const void *b) {
    const cw_range *x = a;
    const cw_range *y = b;
    return (x->begin >= y->end) - (y->begin >= x->end);
}

cw_status cw_usage_index(cw_usage *usage, cw_buffer *buffer) {
    cw_context *context = usage->context;
    CW_LOCK(&context->lock);
    cw_range *const *entry = tsearch(&usage->range, &context->buffers_by_address, compare_ranges);
    if (!entry)
        return cw_fail_memory();
    if (*entry != &usage->range)
        return cw_fail(CW_E_INVALID,
                       "it overlaps the buffer of %" PRIu64 " bytes at 0x%" PRIx64
                       "; make one buffer, and take parts of it with cw_slice",
                       (*entry)->end - (*entry)->begin, (*entry)->begin);
    usage->buffer = buffer;
    atomic_fetch_add(&context->buffers_version, 1);
    return CW_OK;
}

void cw_usage_forget(cw_usage *usage) {
    cw_context *context = usage->context;
    CW_LOCK(&context->lock);
    if (!usage->buffer)
        return;
    usage->buffer = NULL;
    (void)tdelete(&usage->range, &context->buffers_by_address, compare_ranges);
    atomic_fetch_add(&context->buffers_version, 1);
}

cw_usage *cw_usage_find(cw_context *context, uint64_t address) {
    const cw_range byte = cw_range_at(address, 1);
    CW_LOCK(&context->lock);
    char *const *entry = tfind(&byte, &context->buffers_by_address, compare_ranges);
    return entry ? cw_retain(*entry - offsetof(cw_usage, range)) : NULL;
}

cw_buffer *cw_usage_get_buffer(cw_usage *usage) {
    CW_LOCK(&usage->context->lock);
    return cw_retain_if_alive(usage->buffer);
}

cw_status cw_usage_of_unidentified(cw_context *context, cw_usage **out) {
    CW_LOCK(&context->lock);
    if (!cw_retain_if_alive(context->unidentified))
        context->unidentified = cw_usage_create(context, "");
    *out = context->unidentified;
    return *out ? CW_OK : cw_fail_memory();
}

static cw_usage *find_unidentified(cw_context *context) {
    CW_LOCK(&context->lock);
    return cw_retain_if_alive(context->unidentified);
}

cw_status cw_wait_for_unidentified(cw_context *context) {
    cw_usage *usage = find_unidentified(context);
    const cw_status status = usage ? cw_hazards_wait(&usage->hazards) : CW_OK;
    cw_release(usage);
    return status;
}
