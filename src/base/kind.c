#include "base/kind.h"

#include "base/vec.h"

static const struct {
    const char *name;
    size_t size;
} kinds[] = {
    [CW_VALUE_NONE] = {"nothing", 0},
    [CW_VALUE_I8] = {"a cw_i8", 1},
    [CW_VALUE_U8] = {"a cw_u8", 1},
    [CW_VALUE_I16] = {"a cw_i16", 2},
    [CW_VALUE_U16] = {"a cw_u16", 2},
    [CW_VALUE_I32] = {"a cw_i32", 4},
    [CW_VALUE_U32] = {"a cw_u32", 4},
    [CW_VALUE_I64] = {"a cw_i64", 8},
    [CW_VALUE_U64] = {"a cw_u64", 8},
    [CW_VALUE_F32] = {"a cw_f32", 4},
    [CW_VALUE_F64] = {"a cw_f64", 8},
    [CW_VALUE_BYTES] = {"cw_bytes", 0},
    [CW_VALUE_NULL] = {"cw_null", 0},
    [CW_VALUE_DEVICE] = {"device memory", 0},
    [CW_VALUE_HOST] = {"host memory", 0},
    [CW_VALUE_BUFFER] = {"a buffer", 0},
    [CW_VALUE_VARIABLE] = {"a variable", 0},
    [CW_VALUE_GRAPH_BUFFER] = {"a graph's buffer", 0},
    [CW_VALUE_ALLOCATION] = {"an allocation", 0},
    [CW_VALUE_UNSET] = {"cw_unset", 0},
    [CW_VALUE_INPUT] = {"an input", 0},
    [CW_VALUE_STRUCT] = {"a cw_struct", 0},
    [CW_VALUE_DERIVED] = {"a derived value", 0},
    [CW_VALUE_TEXTURE] = {"a texture", 0},
    [CW_VALUE_SURFACE] = {"a surface", 0},
};

size_t cw_kind_size(unsigned kind) {
    return kind < CW_COUNT_OF(kinds) ? kinds[kind].size : 0;
}

const char *cw_kind_name(unsigned kind) {
    return kind < CW_COUNT_OF(kinds) ? kinds[kind].name : "not a value";
}
