#include "driver/pointer.h"

#include "base/entry.h"
#include "driver/api.h"

/* The memory at one address. */
typedef struct pointer {
    unsigned type; /* a CUmemorytype, or 0 where CUDA has mapped nothing */
    unsigned managed;
    int device;
    bool reachable; /* by this context's kernels, at this address */
    cw_range range; /* the allocation, or the reservation from cuMemAddressReserve */
    cw_range mapping;
} pointer;

static cw_status describe(uint64_t address, pointer *out) {
    *out = (pointer){.device = -1};
    CUdeviceptr start = 0, mapping_start = 0, device_address = 0;
    size_t size = 0, mapping_size = 0;
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,       CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,    CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,  CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, CU_POINTER_ATTRIBUTE_MAPPING_SIZE};
    void *answers[] = {&out->type, &out->managed, &out->device,   &device_address,
                       &start,     &size,         &mapping_start, &mapping_size};
    CW_TRY(CW_CU(cuPointerGetAttributes, CW_COUNT_OF(attributes), attributes, answers, address));
    out->reachable = device_address == address;
    out->range = cw_range_at(start, out->type ? size : 0);
    out->mapping = cw_ranges_intersect(out->range, cw_range_at(mapping_start, mapping_size));
    if (!cw_range_holds(out->mapping, cw_range_at(address, 1)))
        out->mapping = out->range;
    return CW_OK;
}

/* Whether cuMemMap put the memory there. */
static bool is_in_reservation(uint64_t address) {
    CUmemGenericAllocationHandle handle;
    if (cw_cuda.cuMemRetainAllocationHandle(&handle, (void *)(uintptr_t)address) != CUDA_SUCCESS)
        return false;
    (void)cw_cuda.cuMemRelease(handle);
    return true;
}

/* Extends `out->mapped` to `end`, or as far as there is memory that belongs with it. Reservations
 * may be joined, but to leave any other allocation is a mistake, whatever lies next to it. */
static cw_status follow_mappings(const cw_context *context, uint64_t end, cw_memory_info *out) {
    /* A pool's allocation has many mappings and no holes, and this gives all of it at once. */
    if (!out->unmapped && out->mapped.end < out->range.end) {
        CUdeviceptr start;
        size_t size;
        CW_TRY(CW_CU(cuMemGetAddressRange, &start, &size, out->mapped.begin));
        out->mapped = cw_ranges_hull(out->mapped, cw_range_at(start, size));
    }
    while (out->mapped.end < end) {
        const uint64_t at = out->mapped.end;
        pointer next;
        CW_TRY(describe(at, &next));
        if (next.mapping.end <= at ||
            (at == out->range.end && !(is_in_reservation(at - 1) && is_in_reservation(at))))
            break;
        out->range = cw_ranges_hull(out->range, next.range);
        out->mapped.end = next.mapping.end;
        out->foreign |= next.device != context->device || !next.reachable;
        out->unmapped |= !next.reachable;
    }
    return CW_OK;
}

cw_status cw_pointer_query(cw_context *context, unsigned kind, cw_range range,
                           cw_memory_info *out) {
    CW_USE_DEVICE(context);
    pointer first;
    CW_TRY(describe(range.begin, &first));
    const bool on_device = first.type == CU_MEMORYTYPE_DEVICE || first.managed;
    if (kind == CW_VALUE_HOST && on_device && !first.managed)
        return cw_fail(CW_E_INVALID,
                       "cw_host was given 0x%" PRIx64 ", which is device memory; use cw_device",
                       range.begin);
    if (kind == CW_VALUE_DEVICE && !first.type)
        return cw_fail(CW_E_INVALID,
                       "cw_device was given 0x%" PRIx64
                       ", which CUDA did not allocate or has freed; for host memory, use cw_host",
                       range.begin);

    cw_memory_info info = {.range = first.range,
                           .mapped = first.mapping,
                           .memory_kind = on_device ? CW_MEMORY_DEVICE : CW_MEMORY_PINNED,
                           .foreign = first.device != context->device || !first.reachable,
                           .unmapped = !first.reachable};
    if (first.type && info.mapped.end < range.end)
        CW_TRY(follow_mappings(context, range.end, &info));
    const uint64_t size = range.end - range.begin;
    if (first.type && cw_range_fits(range.begin, size, info.mapped.end))
        *out = info;
    else if (!on_device && kind == CW_VALUE_HOST)
        *out = (cw_memory_info){.memory_kind = CW_MEMORY_PAGEABLE, .foreign = info.foreign};
    else if (info.mapped.end < info.range.end)
        return cw_fail(CW_E_MISMATCH,
                       "%" PRIu64 " bytes at 0x%" PRIx64 " include 0x%" PRIx64
                       ", which is reserved but not mapped",
                       size, range.begin, info.mapped.end);
    else
        return cw_fail(CW_E_MISMATCH,
                       "%" PRIu64 " bytes at 0x%" PRIx64 " run %" PRIu64
                       " past the end of their allocation",
                       size, range.begin, range.end - info.mapped.end);
    return CW_OK;
}
