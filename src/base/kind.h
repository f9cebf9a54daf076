/* The properties of each cw_value_kind. */
#ifndef CW_BASE_KIND_H
#define CW_BASE_KIND_H

#include <cuwright.h>

static inline bool cw_kind_is_integer(unsigned kind) {
    return kind >= CW_VALUE_I8 && kind <= CW_VALUE_U64;
}

static inline bool cw_kind_is_signed(unsigned kind) {
    return kind == CW_VALUE_I8 || kind == CW_VALUE_I16 || kind == CW_VALUE_I32 ||
           kind == CW_VALUE_I64;
}

static inline bool cw_kind_is_scalar(unsigned kind) {
    return kind >= CW_VALUE_I8 && kind <= CW_VALUE_F64;
}

static inline bool cw_kind_is_memory(unsigned kind) {
    return kind >= CW_VALUE_NULL && kind <= CW_VALUE_UNSET;
}

static inline bool cw_kind_is_texture_or_surface(unsigned kind) {
    return kind == CW_VALUE_TEXTURE || kind == CW_VALUE_SURFACE;
}

/* Whether it stands for something that nodes are ordered by. */
static inline bool cw_kind_has_range(unsigned kind) {
    return cw_kind_is_memory(kind) || cw_kind_is_texture_or_surface(kind);
}

static inline bool cw_kind_is_local(unsigned kind) {
    return kind == CW_VALUE_GRAPH_BUFFER || kind == CW_VALUE_ALLOCATION;
}

/* Returns 0 for a kind that is not a scalar. */
size_t cw_kind_size(unsigned kind);

/* For messages: "a cw_f64", "device memory". */
const char *cw_kind_name(unsigned kind);

#endif
