#include "exec/place.h"

#include "driver/buffer.h"

static cw_status find_allocation(cw_locator *locator, unsigned kind, cw_range range,
                                 cw_memory_info *out) {
    const size_t room = CW_COUNT_OF(locator->known);
    for (size_t i = 0; kind == CW_VALUE_DEVICE && i < locator->known_count && i < room; i++) {
        *out = locator->known[i];
        if (cw_range_holds(out->range, range))
            return CW_OK;
    }
    CW_TRY(cw_memory_query(locator->context, kind, range, out));
    if (kind == CW_VALUE_DEVICE)
        locator->known[locator->known_count++ % room] = *out;
    return CW_OK;
}

static cw_status place_own_memory(cw_locator *locator, unsigned kind, cw_range range,
                                  cw_place *out) {
    cw_memory_info allocation;
    CW_TRY(find_allocation(locator, kind, range, &allocation));
    *out = (cw_place){range.begin, allocation.memory_kind, allocation.foreign, allocation.unmapped};
    return CW_OK;
}

cw_status cw_place_of(cw_locator *locator, cw_operand memory, cw_place *out) {
    const cw_range range = cw_operand_range(memory);
    *out = (cw_place){.address = range.begin, .memory_kind = CW_MEMORY_DEVICE};
    switch (memory.kind) {
    case CW_VALUE_GRAPH_BUFFER:
    case CW_VALUE_ALLOCATION:
        out->address = locator->locals[memory.as.local->index] + memory.offset;
        return CW_OK;
    case CW_VALUE_BUFFER:
        out->memory_kind = memory.as.buffer->data ? CW_MEMORY_PINNED : CW_MEMORY_DEVICE;
        return CW_OK;
    case CW_VALUE_DEVICE:
    case CW_VALUE_HOST:
        return memory.size ? place_own_memory(locator, memory.kind, range, out) : CW_OK;
    default:
        return CW_OK;
    }
}

cw_status cw_device_address_of(cw_locator *locator, cw_operand memory, uint64_t *out) {
    cw_place place;
    CW_TRY(cw_place_of(locator, memory, &place));
    if (place.memory_kind == CW_MEMORY_PAGEABLE &&
        !(locator->context->features & CW_FEATURE_PAGEABLE_ARGUMENTS))
        return cw_fail(CW_E_INVALID,
                       "device code cannot reach host memory that is not pinned; use a buffer made "
                       "with CW_BUFFER_HOST, or copy the memory to a buffer first");
    if (place.unmapped)
        return cw_fail(CW_E_INVALID,
                       "this device's code cannot reach 0x%" PRIx64
                       ": it is on another GPU with no peer access, "
                       "or is host memory that the device has at another address; a copy node can "
                       "read and write it",
                       place.address);
    *out = place.address;
    return CW_OK;
}
