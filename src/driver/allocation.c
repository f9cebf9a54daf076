#include "driver/allocation.h"

#include "driver/api.h"
#include "driver/deferred.h"
#include "driver/transfer.h"

static cw_status ask_driver(cw_memory_kind memory_kind, size_t size, uint64_t *out) {
    CUdeviceptr address = 0;
    void *bytes = NULL;
    CW_TRY(memory_kind == CW_MEMORY_PINNED
               ? CW_CU(cuMemHostAlloc, &bytes, size, CU_MEMHOSTALLOC_DEVICEMAP)
               : CW_CU(cuMemAlloc, &address, size));
    *out = bytes ? (uintptr_t)bytes : address;
    return CW_OK;
}

cw_status cw_allocate(cw_context *context, cw_memory_kind memory_kind, size_t size, uint64_t *out) {
    cw_status status = ask_driver(memory_kind, size, out);
    if (status == CW_E_NO_MEMORY && cw_deferred_free_all(context))
        status = ask_driver(memory_kind, size, out);
    if (status != CW_OK)
        cw_error_prefix("%zu bytes of %s memory", size,
                        memory_kind == CW_MEMORY_PINNED ? "pinned" : "device");
    return status;
}

static void free_pinned(void *bytes) {
    (void)cw_cuda.cuMemFreeHost(bytes);
}

/* cuMemFreeAsync also takes memory from cuMemAlloc, if the device has memory pools. The wait for
 * its stream then gives the memory back. */
static bool free_in_stream_order(cw_context *context, uint64_t address) {
    cw_stream *stream;
    if (!(context->features & CW_FEATURE_ALLOC_NODES) ||
        cw_transfer_begin(context, &stream) != CW_OK)
        return false;
    const bool freed = cw_cuda.cuMemFreeAsync(address, stream->handle) == CUDA_SUCCESS;
    (void)cw_transfer_end(stream, CW_OK);
    return freed;
}

void cw_free_device_memory(cw_context *context, uint64_t address, bool has_escaped) {
    if (has_escaped || !free_in_stream_order(context, address))
        (void)cw_cuda.cuMemFree(address);
}

void cw_allocation_warm_up(cw_context *context) {
    CUdeviceptr address;
    if (context->features & CW_FEATURE_ALLOC_NODES &&
        cw_cuda.cuMemAlloc(&address, 1) == CUDA_SUCCESS)
        cw_free_device_memory(context, address, false);
}

static void destroy_allocation(cw_object *object) {
    const cw_allocation *self = (cw_allocation *)object;
    CW_USE_DEVICE_IF_ANY(scope, self->context);
    if (!scope.entered || !self->address)
        return;
    if (self->memory_kind == CW_MEMORY_PINNED)
        cw_deferred_add(self->context,
                        (cw_deferred_free){free_pinned, cw_allocation_data(self), self->size});
    else
        cw_free_device_memory(self->context, self->address, self->has_escaped);
}

/* Small sizes become powers of two, so that the few blocks that are kept serve them all. */
static size_t round_pinned_size(size_t size) {
    enum { LEAST = 4096, STEP = 1 << 20 };
    size_t rounded = LEAST;
    while (rounded < size && rounded < STEP)
        rounded *= 2;
    return cw_round_up(size, rounded);
}

static cw_status allocate(cw_allocation *self) {
    if (self->memory_kind == CW_MEMORY_PINNED) {
        self->size = round_pinned_size(self->size);
        const cw_deferred_free idle = cw_deferred_take_pinned(self->context, self->size);
        if (idle.handle) {
            self->address = (uintptr_t)idle.handle;
            self->size = idle.pinned_size;
            return CW_OK;
        }
    }
    return cw_allocate(self->context, self->memory_kind, self->size, &self->address);
}

cw_status cw_allocation_create(cw_context *context, cw_memory_kind memory_kind, size_t size,
                               cw_allocation **out) {
    cw_allocation *self = cw_object_create(sizeof *self, destroy_allocation);
    if (!self)
        return cw_fail_memory();
    self->context = context;
    self->memory_kind = memory_kind;
    self->size = size;
    const cw_status status = allocate(self);
    return CW_PUBLISH(status, self, out);
}
