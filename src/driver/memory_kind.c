#include "driver/memory_kind.h"

#include "base/entry.h"
#include "driver/api.h"

static cw_status ask_driver(const cw_context *context, unsigned kind, uint64_t address,
                            uint64_t size, cw_memory_info *out) {
    unsigned type = 0; /* stays 0 for memory that CUDA does not know */
    unsigned managed = 0;
    CUdeviceptr start = 0;
    size_t extent = 0;
    int device = -1;
    CUdeviceptr mapped = 0;
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
    void *answers[] = {&type, &managed, &start, &extent, &device, &mapped};
    CW_TRY(CW_CU(cuPointerGetAttributes, CW_COUNT_OF(attributes), attributes, answers, address));

    const bool fits = type && cw_range_fits(address - start, size, extent);
    const bool on_device = type == CU_MEMORYTYPE_DEVICE || managed;
    *out =
        (cw_memory_info){cw_range_at(start, fits ? extent : 0),
                         on_device ? CW_MEMORY_DEVICE
                         : fits    ? CW_MEMORY_PINNED
                                   : CW_MEMORY_PAGEABLE,
                         device != context->device || mapped != address, fits && mapped != address};

    if (kind == CW_VALUE_HOST && on_device && !managed)
        return cw_fail(CW_E_INVALID,
                       "cw_host was given 0x%" PRIx64 ", which is device memory; use cw_device",
                       address);
    if (kind == CW_VALUE_DEVICE && !type)
        return cw_fail(CW_E_INVALID,
                       "cw_device was given 0x%" PRIx64
                       ", which CUDA did not allocate or has freed; for host memory, use cw_host",
                       address);
    if (!fits && (on_device || kind == CW_VALUE_DEVICE))
        return cw_fail(CW_E_MISMATCH,
                       "%" PRIu64 " bytes at 0x%" PRIx64 " run %" PRIu64
                       " past the end of their allocation",
                       size, address, address + size - (uint64_t)start - extent);
    return CW_OK;
}

static cw_memory_kind planned_memory_kind(cw_context *context, cw_range range) {
    CW_LOCK(&context->lock);
    for (size_t i = 0; i < context->planned_pins.count; i++)
        if (cw_range_holds(context->planned_pins.items[i], range))
            return CW_MEMORY_PINNED;
    return CW_MEMORY_PAGEABLE;
}

cw_status cw_memory_query(cw_context *context, unsigned kind, cw_range range, cw_memory_info *out) {
    if (!context->handle) {
        *out = (cw_memory_info){.memory_kind = kind == CW_VALUE_HOST
                                                   ? planned_memory_kind(context, range)
                                                   : CW_MEMORY_DEVICE};
        return CW_OK;
    }
    CW_USE_DEVICE(context);
    return ask_driver(context, kind, range.begin, range.end - range.begin, out);
}

cw_status cw_memory_plan_pinned(cw_context *context, cw_range range) {
    CW_LOCK(&context->lock);
    return cw_vec_push(&context->planned_pins, range);
}

void cw_memory_forget_pinned(cw_context *context, uint64_t address) {
    CW_LOCK(&context->lock);
    cw_range *pins = context->planned_pins.items;
    for (size_t i = context->planned_pins.count; i-- > 0;)
        if (pins[i].begin == address)
            pins[i] = pins[--context->planned_pins.count];
}
