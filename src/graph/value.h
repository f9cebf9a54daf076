/* The private side of cw_value. */
#ifndef CW_GRAPH_VALUE_H
#define CW_GRAPH_VALUE_H

#include "base/kind.h"

typedef enum cw_access_mode {
    CW_ACCESS_UNSTATED = 0, /* as CW_ACCESS_BOTH */
    CW_ACCESS_READ = 1,
    CW_ACCESS_WRITE = 2,
    CW_ACCESS_BOTH = 3
} cw_access_mode;

/* cw_value.flags_ */
enum {
    CW_VALUE_ACCESS_BITS = 3,
    CW_VALUE_SLICED = 4, /* it starts `offset_` bytes into the memory */
    /* cw_slice cannot fail, so it records the error for the function that receives the value:
     * `size` bytes at `offset_` were requested from memory of `extent_` bytes. */
    CW_VALUE_BAD_SLICE = 8,
    CW_VALUE_ARRAY = 16 /* an array, whose size follows inputs */
};

/* A struct has its fields in `spare_`, and their count in `extent_`. A texture or a surface has its
 * CUarray in `spare_`.
 *
 * Inputs, derived values, graph buffers and allocations have their graph's serial number in
 * `as.u64`, and their index in that graph in `index_`. */
cw_value cw_value_of_graph(cw_value_kind kind, uint64_t serial, size_t index, uint64_t size);

#endif
