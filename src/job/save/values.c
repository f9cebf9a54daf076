/* Values, as a job file spells them. All memory is declared as bytes, so slices count bytes. */
#include "graph/layout.h"
#include "job/save/saver.h"
#include "job/text/types.h"
#include "module/symbol.h"

#include <math.h>

/* ---- Scalars and bytes ---- */

cw_operand cw_operand_of_bytes(const void *bytes, size_t size, bool is_float) {
    static const uint8_t kinds[][CW_WORD + 1] = {
        {[1] = CW_VALUE_U8, [2] = CW_VALUE_U16, [4] = CW_VALUE_U32, [8] = CW_VALUE_U64},
        {[4] = CW_VALUE_F32, [8] = CW_VALUE_F64}};
    if (size > CW_WORD || !kinds[is_float][size])
        return (cw_operand){.kind = CW_VALUE_BYTES, .as.bytes = bytes, .size = size};
    cw_operand out = {.kind = kinds[is_float][size], .size = size};
    memcpy(&out.as.bits, bytes, size);
    return out;
}

static json_t *scalar(cw_operand value) {
    const cw_job_type *type = cw_job_type_of_kind(value.kind);
    const long double number = cw_job_decode(type, &value.as.bits);
    const char *sign = value.as.bits >> (8 * type->size - 1) & 1 ? "-" : "";
    const uint64_t fractions = UINT64_C(1) << type->fraction_bits;
    const uint64_t payload = value.as.bits % fractions;
    if (isnan(number))
        return payload == fractions / 2
                   ? json_sprintf("%s(%snan)", type->name, sign)
                   : json_sprintf("%s(%snan(0x%" PRIx64 "))", type->name, sign, payload);
    if (number == 0 && *sign)
        return json_sprintf("%s(-0.0)", type->name);
    return json_sprintf("%s(%s)", type->name, cw_job_print_item(type, &value.as.bits).text);
}

static json_t *hex(const unsigned char *bytes, size_t size) {
    char *text = malloc(2 * size + sizeof "hex()");
    if (!text)
        return NULL;
    char *end = stpcpy(text, "hex(");
    for (size_t i = 0; i < 2 * size; i++)
        *end++ = "0123456789abcdef"[i % 2 ? bytes[i / 2] & 15 : bytes[i / 2] >> 4];
    stpcpy(end, ")");
    json_t *out = json_string_nocheck(text);
    free(text);
    return out;
}

json_t *cw_saver_integer(cw_saver *saver, cw_operand operand) {
    uint64_t number;
    return cw_kind_is_integer(operand.kind) && cw_operand_count(operand, &number) &&
                   number <= UINT64_C(1) << 53 /* as far as every reader of JSON is exact */
               ? json_integer((json_int_t)number)
               : cw_saver_value(saver, operand, false);
}

/* ---- Memory ---- */

/* Takes over `whole`. Its `size` is 0 if that is not known. */
static json_t *part_of(json_t *whole, cw_range offsets, uint64_t size) {
    if (!whole || (size && !offsets.begin && offsets.end == size))
        return whole;
    json_t *out = json_sprintf("%s[%" PRIu64 ":%" PRIu64 "]", json_string_value(whole),
                               offsets.begin, offsets.end);
    json_decref(whole);
    return out;
}

/* Takes over `memory`. */
static json_t *with_access(json_t *memory, unsigned access) {
    static const char *const words[] = {
        [CW_ACCESS_READ] = "in", [CW_ACCESS_WRITE] = "out", [CW_ACCESS_BOTH] = "inout"};
    if (!memory || !access)
        return memory;
    json_t *out = json_sprintf("%s(%s)", words[access], json_string_value(memory));
    json_decref(memory);
    return out;
}

static json_t *in_buffer(const cw_saved *buffer, cw_range range) {
    const uint64_t offset = range.begin - buffer->range.begin + buffer->padding;
    return part_of(json_string(buffer->spelling), cw_range_at(offset, range.end - range.begin),
                   cw_saved_size(buffer));
}

/* An empty slice that is in no buffer has nothing to point to. */
static json_t *addressed_memory(const cw_saver *saver, const cw_operand *memory, unsigned access) {
    const cw_range range = cw_operand_range(memory);
    const bool may_be_at_end = !memory->size && memory->offset;
    const cw_saved *buffer = cw_saver_find_buffer(saver, range.begin - may_be_at_end);
    return buffer && cw_range_holds(buffer->range, range)
               ? with_access(in_buffer(buffer, range), access)
               : json_string("null");
}

json_t *cw_saver_variable(cw_saver *saver, const cw_saved *module, const char *symbol,
                          cw_range offsets, uint64_t size) {
    const char *quoted = cw_saver_quote(saver, symbol, "'", "'{}");
    if (!quoted)
        return NULL;
    return part_of(cw_saved_is_main(module) ? json_sprintf("var(%s)", quoted)
                                            : json_sprintf("var(%s, %s)", quoted, module->spelling),
                   offsets, size);
}

/* An input, a texture, a scratch buffer or an allocation. */
static json_t *declared(const cw_saver *saver, const cw_operand *operand) {
    const bool is_input = operand->kind == CW_VALUE_INPUT;
    json_t *name = json_string(
        cw_saver_find(saver, is_input ? (const void *)operand->as.input : operand->as.local)
            ->spelling);
    uint64_t size = 0;
    if (is_input || cw_local_follows_inputs(operand->as.local, &size))
        return operand->sliced ? part_of(name, cw_range_at(operand->offset, operand->size), 0)
                               : name;
    return part_of(name, cw_range_at(operand->offset, operand->sliced ? operand->size : size),
                   size);
}

/* ---- Any value ---- */

/* Anything but a struct. */
static json_t *plain_value(cw_saver *saver, cw_operand operand, bool states_access) {
    operand = cw_operand_fold_slices(operand);
    const unsigned access = states_access ? operand.access : CW_ACCESS_UNSTATED;
    switch (operand.kind) {
    case CW_VALUE_BYTES:
        return hex(operand.as.bytes, operand.size);
    case CW_VALUE_NULL:
        return json_string("null");
    case CW_VALUE_UNSET:
        return json_string("unset");
    case CW_VALUE_BUFFER:
    case CW_VALUE_DEVICE:
    case CW_VALUE_HOST:
        return addressed_memory(saver, &operand, access);
    case CW_VALUE_VARIABLE: {
        const cw_symbol *symbol = operand.as.symbol;
        return with_access(cw_saver_variable(saver, cw_saver_find(saver, symbol->module),
                                             cw_saver_find(saver, symbol)->name,
                                             cw_range_at(operand.offset, operand.size),
                                             symbol->size),
                           access);
    }
    case CW_VALUE_INPUT:
    case CW_VALUE_GRAPH_BUFFER:
    case CW_VALUE_ALLOCATION:
        return with_access(declared(saver, &operand), access);
    default:
        return scalar(operand);
    }
}

/* Appends the bytes from `begin` to `end`, unless they are zeros that C would put there anyway. */
static bool append_gap(json_t *list, const cw_layout *layout, uint64_t begin, uint64_t end,
                       uint64_t alignment) {
    const unsigned char *bytes = layout->base.as.bytes;
    bool is_padding = cw_round_up(begin, alignment) == end;
    for (uint64_t at = begin; is_padding && at < end; at++)
        is_padding = !bytes[at];
    return is_padding || begin == end ||
           json_array_append_new(list, hex(bytes + begin, end - begin)) == 0;
}

static json_t *structure(cw_saver *saver, const cw_layout *layout) {
    json_t *list = json_array();
    const uint64_t size = layout->base.size;
    uint64_t end = 0;
    uint64_t most_alignment = 1;
    bool is_whole = list;
    for (size_t i = 0; is_whole && i < layout->count; i++) {
        const cw_member *member = &layout->members[i];
        const uint64_t alignment =
            cw_operand_kind(&member->value) == CW_VALUE_BYTES ? 1 : member->width;
        is_whole = append_gap(list, layout, end, member->offset, alignment) &&
                   json_array_append_new(list, plain_value(saver, member->value, true)) == 0;
        end = member->offset + member->width;
        most_alignment = alignment > most_alignment ? alignment : most_alignment;
    }
    if (!is_whole || !append_gap(list, layout, end, size, most_alignment)) {
        json_decref(list);
        return NULL;
    }
    return size % most_alignment ? json_pack("{s:o, s:I}", "struct", list, "size", (json_int_t)size)
                                 : list;
}

json_t *cw_saver_value(cw_saver *saver, cw_operand operand, bool states_access) {
    return operand.kind == CW_VALUE_STRUCT ? structure(saver, operand.as.layout)
                                           : plain_value(saver, operand, states_access);
}

/* An address is given as all the memory from there on. */
json_t *cw_saver_written_value(cw_saver *saver, const cw_saved_write *write) {
    if (!write->pointer)
        return plain_value(saver, write->value, false);
    if (!write->pointee) {
        const cw_saved *buffer = cw_saver_find_buffer(saver, write->pointer);
        return in_buffer(buffer, (cw_range){write->pointer, buffer->range.end});
    }
    const cw_variable *variable = write->pointee->variable;
    const uint64_t size = variable->code->size;
    return with_access(cw_saver_variable(saver, write->pointee->module, write->pointee->symbol,
                                         (cw_range){write->pointer - variable->address, size},
                                         size),
                       variable->fixed ? CW_ACCESS_READ : CW_ACCESS_UNSTATED);
}
