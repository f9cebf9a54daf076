#include "exec/place.h"

#include "base/entry.h"
#include "driver/api.h"
#include "driver/buffer.h"

static cw_status ask_driver(cw_operand memory, cw_place *place) {
    unsigned type = 0; /* stays 0 for memory that CUDA does not know */
    unsigned managed = 0;
    CUdeviceptr start = 0;
    size_t extent = 0;
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *answers[] = {&type, &managed, &start, &extent};
    CW_TRY(CW_CU(cuPointerGetAttributes, CW_COUNT_OF(attributes), attributes, answers,
                 place->address));

    const bool fits = type && cw_range_fits(place->address - start, memory.size, extent);
    const bool on_device = type == CU_MEMORYTYPE_DEVICE || managed;
    place->residence = on_device ? CW_ON_DEVICE : fits ? CW_PINNED : CW_PAGEABLE;

    if (memory.kind == CW_VALUE_HOST && on_device && !managed)
        return cw_fail(CW_E_INVALID,
                       "cw_host was given 0x%" PRIx64 ", which is device memory; use cw_device",
                       place->address);
    if (memory.kind == CW_VALUE_DEVICE && !type)
        return cw_fail(CW_E_INVALID,
                       "cw_device was given 0x%" PRIx64
                       ", which CUDA did not allocate or has freed; for host memory, use cw_host",
                       place->address);
    if (!fits && (on_device || memory.kind == CW_VALUE_DEVICE))
        return cw_fail(
            CW_E_MISMATCH,
            "%" PRIu64 " bytes at 0x%" PRIx64 " run %" PRIu64 " past the end of their allocation",
            memory.size, place->address, place->address + memory.size - (uint64_t)start - extent);
    return CW_OK;
}

cw_status cw_place_of(cw_operand memory, const uint64_t *locals, cw_place *out) {
    *out = (cw_place){cw_operand_range(memory).begin, CW_ON_DEVICE};
    switch (memory.kind) {
    case CW_VALUE_GRAPH_BUFFER:
    case CW_VALUE_ALLOCATION:
        out->address = locals[memory.as.local->index] + memory.offset;
        return CW_OK;
    case CW_VALUE_BUFFER:
        out->residence = memory.as.buffer->data ? CW_PINNED : CW_ON_DEVICE;
        return CW_OK;
    case CW_VALUE_DEVICE:
    case CW_VALUE_HOST:
        return memory.size ? ask_driver(memory, out) : CW_OK;
    default:
        return CW_OK;
    }
}

cw_status cw_device_address_of(const cw_context *context, cw_operand memory, const uint64_t *locals,
                               uint64_t *out) {
    cw_place place;
    CW_TRY(cw_place_of(memory, locals, &place));
    if (place.residence == CW_PAGEABLE && !(context->features & CW_FEATURE_PAGEABLE_ARGUMENTS))
        return cw_fail(CW_E_INVALID,
                       "device code cannot reach host memory that is not pinned; use a buffer made "
                       "with CW_BUFFER_HOST, or copy the memory to a buffer first");
    *out = place.address;
    return CW_OK;
}
