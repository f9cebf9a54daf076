#include "exec/arguments.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

/* Bytes may be any struct, so each gets the alignment of malloc. */
static size_t room_for(const cw_value *value) {
    const size_t unit = _Alignof(max_align_t);
    _Static_assert(sizeof *value % _Alignof(max_align_t) == 0, "bytes follow the values");
    return value->kind == CW_VALUE_BYTES ? (value->size + unit - 1) / unit * unit : 0;
}

cw_status cw_arguments_copy(const cw_value *args, size_t count, cw_value **out) {
    *out = NULL;
    if (!count)
        return CW_OK;
    size_t size = (count + 1) * sizeof *args;
    for (size_t i = 0; i < count; i++)
        size += room_for(&args[i]);
    cw_value *copy = malloc(size);
    if (!copy)
        return cw_fail_memory();
    copy[count] = (cw_value){.kind = CW_VALUE_NONE};
    char *bytes = (char *)(copy + count + 1);
    for (size_t i = 0; i < count; bytes += room_for(&args[i++])) {
        copy[i] = args[i];
        if (room_for(&args[i]))
            copy[i].as.bytes = memcpy(bytes, args[i].as.bytes, args[i].size);
    }
    *out = copy;
    return CW_OK;
}

static bool is_equal(const cw_value *a, const cw_value *b) {
    if (a->kind != b->kind || a->size != b->size)
        return false;
    if (a->kind == CW_VALUE_BYTES)
        return !a->size || memcmp(a->as.bytes, b->as.bytes, a->size) == 0;
    return a->as.u64 == b->as.u64;
}

bool cw_arguments_equal(const cw_value *a, const cw_value *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!is_equal(&a[i], &b[i]))
            return false;
    return true;
}
