#include "driver/buffer.h"

#include "base/entry.h"
#include "driver/allocation.h"
#include "driver/api.h"
#include "driver/transfer.h"
#include "driver/user_object.h"

cw_status cw_buffer_wait(cw_buffer *buffer) {
    CW_TRY(cw_hazards_wait(&buffer->usage->hazards));
    return atomic_load(&buffer->usage->exposed) ? cw_wait_for_unidentified(buffer->context) : CW_OK;
}

static void free_memory(cw_buffer *buffer) {
    CW_USE_DEVICE_IF_ANY(scope, buffer->context);
    if (!buffer->context->handle)
        free(buffer->planned_data);
    if (!scope.entered || !buffer->address)
        return;
    const bool is_idle =
        cw_buffer_wait(buffer) == CW_OK && !buffer->usage->exposed && !buffer->usage->has_escaped;
    if (buffer->is_borrowed)
        return;
    if (buffer->data)
        (void)cw_cuda.cuMemFreeHost((char *)buffer->data - buffer->guard);
    else
        cw_free_device_memory(buffer->context, buffer->address - buffer->guard, !is_idle);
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
    if (buffer->destroy)
        buffer->destroy(buffer->user);
    cw_release(buffer->usage);
}

static cw_status plan_memory(cw_buffer *buffer, bool host) {
    if (!host)
        return cw_context_plan_memory(buffer->context, buffer->size, &buffer->address);
    const uint32_t alignment = buffer->context->texture_limits.alignment;
    buffer->planned_data = calloc(1, buffer->size + alignment);
    if (!buffer->planned_data)
        return cw_fail_memory();
    buffer->address = cw_round_up((uintptr_t)buffer->planned_data, alignment);
    buffer->data = (void *)(uintptr_t)buffer->address;
    return CW_OK;
}

static cw_status allocate_memory(cw_buffer *buffer, bool host) {
    CW_USE_DEVICE(buffer->context);
    const size_t room = buffer->size + 2 * buffer->guard;
    uint64_t base;
    CW_TRY(cw_allocate(buffer->context, host ? CW_MEMORY_PINNED : CW_MEMORY_DEVICE, room, &base));
    buffer->address = base + buffer->guard;
    if (!host)
        return cw_fill_with_zeros(buffer->context, base, room);
    buffer->data = (char *)memset((void *)(uintptr_t)base, 0, room) + buffer->guard;
    return CW_OK;
}

static cw_status list_buffer(cw_buffer *buffer) {
    cw_regions_add(&buffer->context->regions, buffer->address);
    buffer->usage->range = cw_range_at(buffer->address, buffer->size);
    CW_TRY(cw_usage_index(buffer->usage, buffer));
    CW_LOCK(&buffer->context->lock);
    LIST_INSERT_HEAD(&buffer->context->buffers, buffer, link);
    return CW_OK;
}

static cw_status new_buffer(cw_context *context, const char *name, size_t size, cw_buffer **out) {
    cw_user_objects_collect();
    name = name ? name : "";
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
    *out = buffer;
    return CW_OK;
}

cw_status cw_buffer_create(cw_context *context, const cw_buffer_desc *desc, cw_buffer **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(context);
    cw_buffer_desc d;
    CW_TRY(cw_import(cw_buffer_desc, reserved, &d, desc));
    CW_TRY(cw_check_bits(".flags", d.flags, CW_BUFFER_HOST | CW_BUFFER_GUARDED | CW_BUFFER_IPC));
    CW_TRY(cw_check_bits(".reserved", d.reserved, 0));
    if (d.flags & CW_BUFFER_IPC && d.flags != CW_BUFFER_IPC)
        return cw_fail(CW_E_INVALID, ".flags: CW_BUFFER_IPC cannot be combined with other flags");

    cw_buffer *buffer;
    CW_TRY(new_buffer(context, d.name, d.size, &buffer));
    buffer->is_shared = d.flags & CW_BUFFER_IPC;
    if (d.flags & CW_BUFFER_GUARDED || (context->checked && !buffer->is_shared))
        buffer->guard = CW_GUARD_SIZE;
    const bool host = d.flags & CW_BUFFER_HOST;
    cw_status status = context->handle ? allocate_memory(buffer, host) : plan_memory(buffer, host);
    if (status == CW_OK)
        status = list_buffer(buffer);
    return CW_PUBLISH(status, buffer, out);
}

static cw_status borrow_memory(cw_buffer *buffer, const cw_foreign_desc *desc) {
    if (!cw_may_be_address(desc->address))
        return cw_fail(CW_E_INVALID, ".address is 0x%" PRIx64 ", which is not a valid address",
                       desc->address);
    CW_TRY_AT(cw_memory_query(buffer->context, CW_VALUE_DEVICE,
                              cw_range_at(desc->address, desc->size), &buffer->borrowed),
              ".address");
    buffer->is_borrowed = buffer->is_shared = true;
    buffer->usage->exposed = true;
    buffer->address = desc->address;
    if (buffer->borrowed.memory_kind == CW_MEMORY_PINNED)
        buffer->data = (void *)(uintptr_t)desc->address;
    CW_TRY_AT(list_buffer(buffer), ".address");
    buffer->destroy = desc->destroy;
    buffer->user = desc->user;
    return CW_OK;
}

cw_status cw_buffer_borrow(cw_context *context, const cw_foreign_desc *desc, cw_buffer **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(context);
    CW_REQUIRE(desc);
    cw_foreign_desc d;
    CW_TRY(cw_import(cw_foreign_desc, destroy, &d, desc));
    CW_USE_DEVICE(context);
    cw_buffer *buffer;
    CW_TRY(new_buffer(context, d.name, d.size, &buffer));
    const cw_status status = borrow_memory(buffer, &d);
    return CW_PUBLISH(status, buffer, out);
}

cw_buffer *cw_buffer_retain(cw_buffer *buffer) {
    return cw_retain(buffer);
}

cw_status cw_buffer_release(cw_buffer *buffer) {
    CW_ENTER();
    cw_user_objects_collect();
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

static cw_status write_bytes(cw_buffer *buffer, size_t offset, const void *data, size_t size) {
    if (buffer->data) {
        memmove((char *)buffer->data + offset, data, size);
        return CW_OK;
    }
    return cw_upload(buffer->context, buffer->address + offset, data, size);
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
