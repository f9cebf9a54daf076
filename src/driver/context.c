#include "driver/context.h"

#include "base/entry.h"
#include "base/shorten.h"
#include "driver/buffer.h"

#include <stdarg.h>
#include <stdio.h>

bool cw_process_forked;

cw_status cw_fail_forked(void) {
    return cw_fail(CW_E_FORKED, "this process was forked after its parent had used the GPU, and "
                                "CUDA does not survive that; fork first, or exec in the child");
}

cw_status cw_feature_require(const cw_context *context, enum cw_feature feature) {
    if (context->features & feature)
        return CW_OK;
    return cw_fail(CW_E_UNSUPPORTED, "%s", context->feature_errors[__builtin_ctz(feature)]);
}

cw_status cw_memory_query(cw_context *context, unsigned kind, cw_range range, cw_memory_info *out) {
    if (context->query_memory)
        return context->query_memory(context, kind, range, out);
    const bool host = kind == CW_VALUE_HOST;
    *out = (cw_memory_info){.memory_kind = host ? CW_MEMORY_PAGEABLE : CW_MEMORY_DEVICE};
    CW_LOCK(&context->lock);
    for (const cw_buffer *buffer = LIST_FIRST(&context->buffers); host && buffer;
         buffer = LIST_NEXT(buffer, link))
        if (buffer->data && cw_range_holds(cw_range_at(buffer->address, buffer->size), range))
            out->memory_kind = CW_MEMORY_PINNED;
    return CW_OK;
}

cw_status cw_context_plan_memory(cw_context *context, uint64_t size, uint64_t *address) {
    CW_LOCK(&context->lock);
    if (!cw_range_fits(context->planned_bytes, size, CW_GRAPH_ADDRESSES - CW_PLANNED_ADDRESSES))
        return cw_fail(CW_E_LIMIT, "the context's buffers do not fit in the address space");
    *address = CW_PLANNED_ADDRESSES + context->planned_bytes;
    context->planned_bytes += cw_round_up(size, 256);
    return CW_OK;
}

void cw_context_warn(const cw_context *context, const char *format, ...) {
    if (!context->log)
        return;
    char text[CW_MESSAGE_SIZE];
    char escaped[CW_MESSAGE_SIZE];
    va_list args;
    va_start(args, format);
    cw_format_message(text, sizeof text, format, args);
    va_end(args);
    cw_escape(escaped, sizeof escaped, text);
    context->log(context->user, escaped);
}

cw_status cw_context_get_info(const cw_context *context, cw_context_info *info) {
    CW_ENTER();
    CW_REQUIRE(context);
    const cw_context_info ours = {.device_name = context->device_name,
                                  .handle = context->handle,
                                  .memory_size = context->memory_size,
                                  .sm = context->sm,
                                  .features = context->features,
                                  .sm_count = context->multiprocessors,
                                  .max_shared_bytes = context->shared_limit,
                                  .l2_size = context->l2_size,
                                  .device = context->handle ? (uint32_t)context->device : 0};
    return cw_export(cw_context_info, features, &ours, info);
}
