#include "graph/operand.h"

#include "base/entry.h"
#include "driver/buffer.h"
#include "graph/derived.h"
#include "graph/label.h"
#include "graph/layout.h"
#include "module/symbol.h"

#include <string.h>

cw_status cw_fail_slice(uint64_t offset, uint64_t size, uint64_t extent) {
    return cw_fail(CW_E_MISMATCH,
                   "a slice of %" PRIu64 " bytes at offset %" PRIu64 " does not fit in %" PRIu64
                   " bytes",
                   size, offset, extent);
}

static cw_status check_address(const cw_value *value) {
    if (!value->as.address && value->size)
        return cw_fail(CW_E_INVALID, "%s of %" PRIu64 " bytes is at address 0",
                       cw_kind_name(value->kind), value->size);
    if (!cw_range_fits(value->offset_, value->size, CW_GRAPH_ADDRESSES) ||
        !cw_range_fits(value->as.address, value->offset_ + value->size, CW_GRAPH_ADDRESSES))
        return cw_fail(CW_E_INVALID, "%s of %" PRIu64 " bytes at 0x%" PRIx64 " cannot exist",
                       cw_kind_name(value->kind), value->size, value->as.address);
    return CW_OK;
}

static cw_status check_buffer(const cw_program *program, const cw_buffer *buffer) {
    if (!buffer)
        return cw_fail(CW_E_INVALID, "cw_buf was given NULL");
    if (buffer->context != program->context)
        return cw_fail(CW_E_INVALID, "the buffer belongs to another cw_context");
    return CW_OK;
}

static cw_status check_symbol(const cw_program *program, const cw_symbol *symbol) {
    if (!symbol)
        return cw_fail(CW_E_INVALID, "cw_var was given NULL");
    if (symbol->module->context != program->context)
        return cw_fail(CW_E_INVALID, "'%s' belongs to another cw_context", symbol->name);
    if (symbol->count > 1)
        return cw_fail(CW_E_AMBIGUOUS,
                       "'%s' refers to %zu copies of the variable, and cw_var needs one, such as "
                       "'%s%s'; a constant node can write them all",
                       symbol->name, symbol->count, symbol->name, symbol->first_selector.text);
    return CW_OK;
}

static cw_status check_object(const cw_value *value, cw_operand *out) {
    if (value->as.u64 && !value->spare_)
        return cw_fail(CW_E_INVALID,
                       "%s needs its CUarray, so that the nodes that use it can be ordered; for a "
                       "texture over linear or pitched memory, use cw_graph_add_texture",
                       cw_kind_name(value->kind));
    if (value->spare_ && (!value->as.u64 || !cw_may_be_address(value->spare_)))
        return cw_fail(CW_E_INVALID,
                       "%s was given the object 0x%" PRIx64 " and the CUarray 0x%" PRIx64
                       ", which are not a valid pair",
                       cw_kind_name(value->kind), value->as.u64, value->spare_);
    out->offset = value->spare_;
    return CW_OK;
}

static cw_status check_graph_value(const cw_program *program, const cw_value *value,
                                   cw_operand *out) {
    const bool is_input = out->kind == CW_VALUE_INPUT;
    if (value->as.u64 != program->serial)
        return cw_fail(
            CW_E_INVALID, "%s of %s cannot be used here%s", cw_kind_name(value->kind),
            program->serial ? "another graph" : "a graph",
            program->serial
                ? "; add an input to the subgraph or body, and pass the value to that with .bind"
                : "");
    if (value->index_ >= (is_input ? program->inputs.count : program->locals.count))
        return cw_fail(CW_E_INVALID, "%s was added to the graph after this exec was made",
                       cw_kind_name(value->kind));
    if (is_input)
        out->as.input = program->inputs.items[value->index_];
    else
        out->as.local = program->locals.items[value->index_];
    out->is_array = !is_input && out->as.local->counts;
    return CW_OK;
}

static cw_status check_value(const cw_program *program, const cw_value *value, cw_operand *out) {
    switch (value->kind) {
    case CW_VALUE_NONE:
        return cw_fail(CW_E_INVALID, "no value was given");
    case CW_VALUE_UNSET:
        return cw_fail(CW_E_INVALID, "only an input can be cw_unset");
    case CW_VALUE_BYTES:
        if (!value->as.bytes && value->size)
            return cw_fail(CW_E_INVALID, "cw_bytes was given NULL");
        return cw_check_memory_size(value->size);
    case CW_VALUE_NULL:
    case CW_VALUE_DEVICE:
    case CW_VALUE_HOST:
        if (value->size)
            cw_regions_add(&program->context->regions, value->as.address);
        return check_address(value);
    case CW_VALUE_BUFFER:
        return check_buffer(program, value->as.buffer);
    case CW_VALUE_VARIABLE:
        return check_symbol(program, value->as.symbol);
    case CW_VALUE_STRUCT:
        return cw_check_value_size(value->size);
    case CW_VALUE_TEXTURE:
    case CW_VALUE_SURFACE:
        return check_object(value, out);
    case CW_VALUE_GRAPH_BUFFER:
    case CW_VALUE_ALLOCATION:
    case CW_VALUE_INPUT:
    case CW_VALUE_DERIVED:
        return check_graph_value(program, value, out);
    default:
        if (!cw_kind_is_scalar(value->kind) ||
            (!out->sliced && value->size != cw_kind_size(value->kind)))
            return cw_fail(CW_E_INVALID,
                           "the value was not made by a cw_ function, such as cw_u32(100)");
        return CW_OK;
    }
}

cw_status cw_operand_from(const cw_program *program, const cw_value *value, cw_operand *out) {
    *out = (cw_operand){.kind =
                            value->kind == CW_VALUE_DERIVED ? CW_VALUE_INPUT : (uint8_t)value->kind,
                        .access = value->flags_ & CW_VALUE_ACCESS_BITS,
                        .sliced = value->flags_ & CW_VALUE_SLICED,
                        .as.bits = value->as.u64,
                        .offset = value->offset_,
                        .size = value->size};
    CW_TRY(check_value(program, value, out));
    const unsigned kind = cw_operand_kind(out);
    if (value->flags_ && !(out->sliced ? cw_kind_is_memory(kind) : cw_kind_has_range(kind)))
        return cw_fail(CW_E_MISMATCH, "cw_slice, cw_in, cw_out and cw_inout take memory, not %s",
                       cw_kind_name(kind));
    if (value->flags_ & CW_VALUE_BAD_SLICE)
        return cw_fail_slice(value->offset_, value->size, value->extent_);
    return CW_OK;
}

cw_status cw_operand_check_integer(const cw_operand *operand) {
    const unsigned kind = cw_operand_kind(operand);
    if (!cw_kind_is_integer(kind))
        return cw_fail(CW_E_MISMATCH, "an integer is needed, not %s", cw_kind_name(kind));
    if (cw_operand_is_from_memory(operand))
        return cw_fail(CW_E_MISMATCH,
                       "%s is derived from memory, so it has no value until the launch, and cannot "
                       "be a size or a condition",
                       cw_label_input(operand->as.input).text);
    return CW_OK;
}

/* An exec checks a texture as it creates it. */
static cw_status check_input(const cw_program *program, cw_operand operand) {
    const cw_input *input = operand.as.input;
    const cw_operand *value = &program->values.items[input->index];
    if (value->is_misfit || (input->is_from_memory && !program->addresses))
        CW_TRY(cw_derivation_check(program, input->derivation));
    const uint64_t extent = value->size;
    return !operand.sliced || cw_range_fits(operand.offset, operand.size, extent)
               ? CW_OK
               : cw_fail_slice(operand.offset, operand.size, extent);
}

cw_status cw_operand_check_binding(const cw_program *program, cw_operand operand) {
    if (operand.is_array)
        CW_TRY_AT(cw_array_check(program, operand.as.local, operand.offset + operand.size),
                  "array '%s'", operand.as.local->name);
    else if (operand.kind == CW_VALUE_INPUT)
        CW_TRY_AT(check_input(program, operand), "%s", cw_label_input(operand.as.input).text);
    return CW_OK;
}

cw_status cw_operand_substitute(cw_operand *operand, cw_operand value) {
    value.access = operand->access;
    if (operand->sliced) {
        const bool open_ended = (value.kind == CW_VALUE_INPUT || value.is_array) && !value.sliced;
        if (!open_ended && !cw_range_fits(operand->offset, operand->size, value.size))
            CW_TRY_AT(cw_fail_slice(operand->offset, operand->size, value.size), "input '%s'",
                      operand->as.input->name);
        value.sliced = true;
        value.offset += operand->offset;
        value.size = operand->size;
    }
    *operand = value;
    return CW_OK;
}

static uint64_t base_of(const cw_operand *memory) {
    switch (memory->kind) {
    case CW_VALUE_BUFFER:
        return memory->as.buffer->address;
    case CW_VALUE_VARIABLE:
        return cw_symbol_copy(memory->as.symbol, 0)->address;
    case CW_VALUE_GRAPH_BUFFER:
    case CW_VALUE_ALLOCATION:
        return memory->as.local->address;
    default:
        return memory->as.bits;
    }
}

cw_range cw_operand_range(const cw_operand *memory) {
    if (memory->kind == CW_VALUE_UNSET) /* a slice of it has a size, but no place */
        return (cw_range){0};
    if (cw_kind_is_texture_or_surface(memory->kind))
        return cw_range_at(memory->offset, memory->offset != 0);
    return cw_range_at(base_of(memory) + memory->offset, memory->size);
}

bool cw_operand_is_constant_memory(cw_operand memory) {
    return memory.kind == CW_VALUE_VARIABLE && memory.as.symbol->space == CW_SPACE_CONSTANT;
}

bool cw_operand_equal(const cw_operand *a, const cw_operand *b) {
    if (a->kind != b->kind || a->offset != b->offset || a->size != b->size)
        return false;
    return a->kind == CW_VALUE_BYTES ? memcmp(a->as.bytes, b->as.bytes, a->size) == 0
                                     : a->as.bits == b->as.bits;
}
