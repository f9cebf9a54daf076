/* Adding the kernels of kernels.cu to the scene's graph, once they are its `mod`. */
#ifndef CW_TESTS_FUSION_OPERATORS_H
#define CW_TESTS_FUSION_OPERATORS_H

#include "../support/scene.h"

enum { COUNT = 5003, BLOCK = 256 };

/* A kernel with a thread for each of `count` elements. The count is its last argument. */
#define ELEMENTWISE(name, count, ...) \
    PROBE(name, .threads = {count}, .block = {BLOCK}, CW_ARGS(__VA_ARGS__, count))
#define ADD_ELEMENTWISE(owner, ...) OK(cw_graph_add_kernel(owner, ELEMENTWISE(__VA_ARGS__), NULL))

static inline void load_operators(void) {
    mod = load_module("../tests/fusion/kernels.fatbin");
}

static inline cw_buffer *new_floats(size_t count) {
    return new_buffer(count * sizeof(float), 0);
}

static inline cw_value own_floats(size_t count) {
    return graph_buffer(count * sizeof(float));
}

/* Adds two kernels that compute out = 2 * in + 3 through `middle`. */
static inline void add_pair(cw_value out, cw_value middle, cw_value in, cw_value count) {
    ADD_ELEMENTWISE(graph, "scale", count, middle, in, cw_f32(2));
    ADD_ELEMENTWISE(graph, "add_scalar", count, out, middle, cw_f32(3));
}

#endif
