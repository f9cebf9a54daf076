#include "graph/value.h"

#include "base/entry.h"

#include <string.h>

#define SCALAR(name, type, value_kind)                                                 \
    cw_value cw_##name(type value) {                                                   \
        uint64_t bits = 0;                                                             \
        memcpy(&bits, &value, sizeof value);                                           \
        return (cw_value){.kind = (value_kind), .as.u64 = bits, .size = sizeof value}; \
    }

SCALAR(i8, int8_t, CW_VALUE_I8)
SCALAR(u8, uint8_t, CW_VALUE_U8)
SCALAR(i16, int16_t, CW_VALUE_I16)
SCALAR(u16, uint16_t, CW_VALUE_U16)
SCALAR(i32, int32_t, CW_VALUE_I32)
SCALAR(u32, uint32_t, CW_VALUE_U32)
SCALAR(i64, int64_t, CW_VALUE_I64)
SCALAR(u64, uint64_t, CW_VALUE_U64)
SCALAR(f32, float, CW_VALUE_F32)
SCALAR(f64, double, CW_VALUE_F64)

cw_value cw_bytes(const void *data, size_t size) {
    return (cw_value){.kind = CW_VALUE_BYTES, .as.bytes = data, .size = size};
}

cw_value cw_null(void) {
    return (cw_value){.kind = CW_VALUE_NULL, .as.address = 0};
}

cw_value cw_unset(void) {
    return (cw_value){.kind = CW_VALUE_UNSET};
}

cw_value cw_buf(cw_buffer *buffer) {
    return (cw_value){.kind = CW_VALUE_BUFFER, .as.buffer = buffer, .size = cw_buffer_size(buffer)};
}

cw_value cw_var(cw_symbol *symbol) {
    return (cw_value){
        .kind = CW_VALUE_VARIABLE, .as.symbol = symbol, .size = cw_symbol_size(symbol)};
}

cw_value cw_device(uint64_t address, size_t size) {
    return (cw_value){.kind = CW_VALUE_DEVICE, .as.address = address, .size = size};
}

cw_value cw_host(void *data, size_t size) {
    return (cw_value){.kind = CW_VALUE_HOST, .as.pointer = data, .size = size};
}

static cw_value object_over(cw_value_kind kind, uint64_t object, const void *array) {
    return (cw_value){.kind = (uint16_t)kind,
                      .as.u64 = object,
                      .size = sizeof object,
                      .spare_ = (uintptr_t)array};
}

cw_value cw_texture_object(uint64_t object, const void *array) {
    return object_over(CW_VALUE_TEXTURE, object, array);
}

cw_value cw_surface_object(uint64_t object, const void *array) {
    return object_over(CW_VALUE_SURFACE, object, array);
}

cw_value cw_struct(const void *data, size_t size, const cw_field *fields, size_t count) {
    return (cw_value){.kind = CW_VALUE_STRUCT,
                      .as.bytes = data,
                      .size = size,
                      .extent_ = count,
                      .spare_ = (uintptr_t)fields};
}

cw_value cw_value_of_graph(cw_value_kind kind, uint64_t serial, size_t index, uint64_t size) {
    return (cw_value){
        .kind = (uint16_t)kind, .index_ = (uint32_t)index, .as.u64 = serial, .size = size};
}

static cw_value with_access(cw_value memory, cw_access_mode access) {
    memory.flags_ = (uint16_t)((memory.flags_ & ~(unsigned)CW_VALUE_ACCESS_BITS) | access);
    return memory;
}

cw_value cw_in(cw_value memory) {
    return with_access(memory, CW_ACCESS_READ);
}

cw_value cw_out(cw_value memory) {
    return with_access(memory, CW_ACCESS_WRITE);
}

cw_value cw_inout(cw_value memory) {
    return with_access(memory, CW_ACCESS_BOTH);
}

cw_value cw_slice(cw_value memory, size_t offset, size_t size) {
    if (memory.flags_ & CW_VALUE_BAD_SLICE)
        return memory;
    /* The size of an input, a derived slice or an array is known only in an exec. */
    const bool open_ended = (memory.kind == CW_VALUE_INPUT || memory.kind == CW_VALUE_DERIVED ||
                             memory.flags_ & CW_VALUE_ARRAY) &&
                            !(memory.flags_ & CW_VALUE_SLICED);
    const uint64_t extent = open_ended ? UINT64_MAX : memory.size;
    if (cw_range_fits(offset, size, extent)) {
        memory.offset_ += offset;
    } else {
        memory.flags_ |= CW_VALUE_BAD_SLICE;
        memory.offset_ = offset;
        memory.extent_ = extent;
    }
    memory.flags_ |= CW_VALUE_SLICED;
    memory.size = size;
    return memory;
}
