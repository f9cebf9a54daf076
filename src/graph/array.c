/* Arrays: graph buffers whose size follows inputs. */
#include "graph/program.h"

/* Gives the index of a count that is negative or makes it too large, or else `count_count`. */
static size_t multiply(const cw_program *program, const cw_local *array, uint64_t *size,
                       bool *negative) {
    *size = array->item_size;
    for (size_t i = 0; i < array->count_count; i++) {
        const cw_operand given = array->counts[i];
        uint64_t count;
        *negative = !cw_operand_count(
            given.kind == CW_VALUE_INPUT ? program->values.items[given.as.input->index] : given,
            &count);
        if (*negative || __builtin_mul_overflow(*size, count, size) || *size > CW_LARGEST_MEMORY)
            return i;
    }
    return array->count_count;
}

uint64_t cw_array_size(const cw_program *program, const cw_local *array) {
    uint64_t size;
    bool negative;
    return multiply(program, array, &size, &negative) == array->count_count ? size : 0;
}

cw_status cw_array_check(const cw_program *program, const cw_local *array, uint64_t least_size) {
    uint64_t size;
    bool negative = false;
    const size_t bad = multiply(program, array, &size, &negative);
    if (negative)
        return cw_fail(CW_E_INVALID, ".counts[%zu] is negative", bad);
    if (bad < array->count_count)
        return cw_fail(CW_E_LIMIT, ".counts[%zu] takes it over the limit of 16 TiB", bad);
    if (size < least_size)
        return cw_fail(CW_E_MISMATCH, "it is %" PRIu64 " bytes, and a slice of it ends at %" PRIu64,
                       size, least_size);
    return CW_OK;
}

cw_status cw_program_add_array(cw_program *program, const char *name, uint64_t item_size,
                               const cw_operand *counts, uint32_t count_count, cw_value *out) {
    CW_TRY_AT(cw_check_memory_size(item_size), ".item_size");
    cw_value value;
    CW_TRY(cw_program_add_local(program, CW_VALUE_GRAPH_BUFFER, name, CW_LARGEST_MEMORY, &value));
    cw_local *array = program->locals.items[value.index_];
    array->item_size = item_size;
    array->counts = counts;
    array->count_count = count_count;
    value.flags_ = CW_VALUE_ARRAY;
    value.size = 0;
    *out = value;
    return CW_OK;
}
