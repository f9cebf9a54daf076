#include "driver/buffer.h"

#include "base/entry.h"
#include "driver/api.h"

cw_status cw_buffer_wait(cw_buffer *buffer) {
    CW_TRY(cw_hazards_wait(&buffer->usage->hazards));
    return atomic_load(&buffer->usage->exposed) ? cw_wait_for_unidentified(buffer->context) : CW_OK;
}

static void free_memory(cw_buffer *buffer) {
    CW_USE_DEVICE_IF_ANY(scope, buffer->context);
    cw_error_keep(true);
    if (scope.entered && buffer->address)
        (void)cw_buffer_wait(buffer);
    cw_error_keep(false);
    if (!buffer->context->handle)
        free(buffer->data);
    else if (scope.entered && buffer->data)
        (void)cw_cuda.cuMemFreeHost((char *)buffer->data - buffer->guard);
    else if (scope.entered && buffer->address)
        (void)cw_cuda.cuMemFree(buffer->address - buffer->guard);
}

cw_status cw_context_list_buffers(cw_context *context, cw_buffer_list *out) {
    CW_LOCK(&context->lock);
    for (cw_buffer *buffer = LIST_FIRST(&context->buffers); buffer;
         buffer = LIST_NEXT(buffer, link)) {
        CW_TRY(cw_vec_reserve(out, 1));
        if (cw_retain_if_alive(buffer))
            cw_vec_put(out, buffer);
    }
    return CW_OK;
}

static void forget_buffer(cw_buffer *buffer) {
    cw_usage_forget(buffer->usage);
    CW_LOCK(&buffer->context->lock);
    if (buffer->link.le_prev)
        LIST_REMOVE(buffer, link);
}

static void destroy_buffer(cw_object *object) {
    cw_buffer *buffer = (cw_buffer *)object;
    if (!buffer->usage)
        return;
    if (!cw_context_forked(buffer->context))
        forget_buffer(buffer);
    free_memory(buffer);
    cw_release(buffer->usage);
}

static cw_status plan_memory(cw_buffer *buffer, bool host) {
    if (!host)
        return cw_context_plan_memory(buffer->context, buffer->size, &buffer->address);
    buffer->data = calloc(1, buffer->size);
    buffer->address = (uintptr_t)buffer->data;
    return buffer->data ? CW_OK : cw_fail_memory();
}

static cw_status allocate_memory(cw_buffer *buffer, bool host) {
    CW_USE_DEVICE(buffer->context);
    const size_t room = buffer->size + 2 * buffer->guard;
    if (host) {
        void *block;
        CW_TRY(CW_CU(cuMemHostAlloc, &block, room, CU_MEMHOSTALLOC_DEVICEMAP));
        buffer->data = (char *)memset(block, 0, room) + buffer->guard;
        buffer->address = (uintptr_t)buffer->data;
        return CW_OK;
    }
    CUdeviceptr block;
    CW_TRY(CW_CU(cuMemAlloc, &block, room));
    buffer->address = block + buffer->guard;
    cw_stream *stream = buffer->context->transfers;
    CW_TRY(CW_CU(cuMemsetD8Async, block, 0, room, stream->handle));
    return cw_timeline_synchronize(stream);
}

static cw_status create_buffer(cw_context *context, const char *name, size_t size, uint32_t flags,
                               cw_buffer **out) {
    CW_TRY(cw_check_name(name));
    CW_TRY_AT(cw_check_memory_size(size), "buffer");
    cw_buffer *buffer = cw_object_create(sizeof *buffer, destroy_buffer);
    if (!buffer || !(buffer->usage = cw_usage_create(context, name))) {
        cw_release(buffer);
        return cw_fail_memory();
    }
    buffer->context = context;
    buffer->name = buffer->usage->name;
    buffer->size = size;
    buffer->guard = flags & CW_BUFFER_GUARDED ? CW_GUARD_SIZE : 0;
    const bool host = flags & CW_BUFFER_HOST;
    const cw_status status =
        context->handle ? allocate_memory(buffer, host) : plan_memory(buffer, host);
    if (status != CW_OK)
        cw_error_prefix("%zu bytes of %s memory", size, host ? "pinned" : "device");
    else
        cw_regions_add(&context->regions, buffer->address);
    return CW_PUBLISH(status, buffer, out);
}

cw_status cw_buffer_make(cw_context *context, size_t size, uint32_t flags, cw_buffer **out) {
    return create_buffer(context, "", size, flags, out);
}

static cw_status list_buffer(cw_buffer *buffer) {
    buffer->usage->range = cw_range_at(buffer->address, buffer->size);
    CW_TRY(cw_usage_index(buffer->usage));
    CW_LOCK(&buffer->context->lock);
    LIST_INSERT_HEAD(&buffer->context->buffers, buffer, link);
    return CW_OK;
}

cw_status cw_buffer_create(cw_context *context, const cw_buffer_desc *desc, cw_buffer **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(context);
    cw_buffer_desc d;
    CW_TRY(cw_import(cw_buffer_desc, reserved, &d, desc));
    CW_TRY(cw_check_bits(".flags", d.flags, CW_BUFFER_HOST | CW_BUFFER_GUARDED));
    CW_TRY(cw_check_bits(".reserved", d.reserved, 0));
    const uint32_t flags = d.flags | (context->checked ? CW_BUFFER_GUARDED : 0);
    cw_buffer *buffer;
    CW_TRY(create_buffer(context, d.name ? d.name : "", d.size, flags, &buffer));
    const cw_status status = list_buffer(buffer);
    return CW_PUBLISH(status, buffer, out);
}

cw_status cw_buffer_release(cw_buffer *buffer) {
    CW_ENTER();
    cw_release(buffer);
    return CW_OK;
}

cw_status cw_check_transfer(size_t offset, const void *data, size_t size, uint64_t total) {
    if (!data && size)
        return cw_fail(CW_E_INVALID, "data is NULL");
    if (!cw_range_fits(offset, size, total))
        return cw_fail(CW_E_MISMATCH, "%zu bytes at offset %zu do not fit in its %" PRIu64, size,
                       offset, total);
    return CW_OK;
}

cw_status cw_download(cw_context *context, void *data, uint64_t address, size_t size) {
    CW_TRY(CW_CU(cuMemcpyDtoHAsync, data, address, size, context->transfers->handle));
    return cw_timeline_synchronize(context->transfers);
}

static cw_status write_bytes(cw_buffer *buffer, size_t offset, const void *data, size_t size) {
    if (buffer->data) {
        memmove((char *)buffer->data + offset, data, size);
        return CW_OK;
    }
    cw_stream *stream = buffer->context->transfers;
    CW_TRY(CW_CU(cuMemcpyHtoDAsync, buffer->address + offset, data, size, stream->handle));
    return cw_timeline_synchronize(stream);
}

cw_status cw_buffer_write(cw_buffer *buffer, size_t offset, const void *data, size_t size) {
    CW_ENTER();
    CW_REQUIRE(buffer);
    CW_TRY_AT(cw_check_transfer(offset, data, size, buffer->size), "buffer");
    CW_USE_DEVICE(buffer->context);
    CW_TRY(cw_buffer_wait(buffer));
    /* This is noted before and after, for a checked launch that begins or ends in between. */
    cw_hazards_note_host_write(&buffer->usage->hazards);
    const cw_status status = size ? write_bytes(buffer, offset, data, size) : CW_OK;
    cw_hazards_note_host_write(&buffer->usage->hazards);
    return status;
}

cw_status cw_buffer_read(cw_buffer *buffer, size_t offset, void *data, size_t size) {
    CW_ENTER();
    CW_REQUIRE(buffer);
    CW_TRY_AT(cw_check_transfer(offset, data, size, buffer->size), "buffer");
    CW_USE_DEVICE(buffer->context);
    CW_TRY(cw_buffer_wait(buffer));
    if (!size)
        return CW_OK;
    if (!buffer->data)
        return cw_download(buffer->context, data, buffer->address + offset, size);
    memmove(data, (const char *)buffer->data + offset, size);
    return CW_OK;
}

size_t cw_buffer_size(const cw_buffer *buffer) {
    return buffer ? buffer->size : 0;
}

uint64_t cw_buffer_address(const cw_buffer *buffer) {
    if (!buffer)
        return 0;
    cw_usage_expose(buffer->usage);
    return buffer->address;
}

void *cw_buffer_data(const cw_buffer *buffer) {
    if (!buffer || !buffer->data)
        return NULL;
    cw_usage_expose(buffer->usage);
    return buffer->data;
}

enum { SIZE_STEP = 64 << 10, MAX_SPARE_SIZE = 16 << 20 };

static cw_scratch swap_spare(cw_context *context, cw_scratch scratch) {
    CW_LOCK(&context->lock);
    const cw_scratch spare = context->spare;
    context->spare = scratch;
    return spare;
}

cw_status cw_scratch_acquire(cw_context *context, size_t size, cw_scratch *out) {
    *out = swap_spare(context, (cw_scratch){0});
    if (out->size >= size)
        return CW_OK;
    cw_scratch_release(context, *out);
    *out = (cw_scratch){0};
    void *bytes;
    CW_TRY(CW_CU(cuMemHostAlloc, &bytes, cw_round_up(size, SIZE_STEP), CU_MEMHOSTALLOC_DEVICEMAP));
    *out = (cw_scratch){bytes, cw_round_up(size, SIZE_STEP)};
    return CW_OK;
}

void cw_scratch_release(cw_context *context, cw_scratch scratch) {
    if (scratch.bytes && scratch.size <= MAX_SPARE_SIZE)
        scratch = swap_spare(context, scratch);
    if (scratch.bytes)
        (void)cw_cuda.cuMemFreeHost(scratch.bytes);
}
