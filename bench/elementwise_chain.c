#include "elementwise_chain.h"

void add_elementwise_chain(kernel_list *list, const elementwise_chain *chain) {
    const array *odd = chain->odd, *even = chain->even, *y = chain->y;
    const unsigned blocks = (unsigned)(y->count / BLOCK_THREADS);
    const cw_value as_int = cw_i32((int32_t)y->count);
    const cw_value as_unsigned = cw_u32((uint32_t)y->count);
    const cw_value as_size = cw_u64(y->count);

    ADD_KERNEL(list, BLAS, "scale", blocks, 1, COUNT(as_int), VALUE(cw_f32(1.5F)), READS(chain->x),
               WRITES(odd));
    ADD_KERNEL(list, SIGNAL, "add_offset", blocks, 1, READS(odd), WRITES(even),
               VALUE(cw_f32(0.25F)), COUNT(as_unsigned));
    ADD_KERNEL(list, ACTIVATIONS, "leaky_relu", blocks, 1, WRITES(odd), READS(even), COUNT(as_size),
               VALUE(cw_f32(0.1F)));
    ADD_KERNEL(list, BLAS, "add_scaled", blocks, 1, COUNT(as_int), VALUE(cw_f32(0.75F)),
               READS(chain->z), READS(odd), WRITES(even));
    ADD_KERNEL(list, SIGNAL, "quadratic", blocks, 1, READS(even), WRITES(odd), VALUE(cw_f32(0.3F)),
               VALUE(cw_f32(0.9F)), VALUE(cw_f32(-0.2F)), COUNT(as_unsigned));
    ADD_KERNEL(list, ACTIVATIONS, "clamp", blocks, 1, WRITES(even), READS(odd), COUNT(as_size),
               VALUE(cw_f32(-0.7F)), VALUE(cw_f32(2.5F)));
    ADD_KERNEL(list, ACTIVATIONS, "standardize", blocks, 1, WRITES(odd), READS(even),
               COUNT(as_size), VALUE(cw_f32(0.4F)), VALUE(cw_f32(1.3F)));
    if (chain->accumulates)
        ADD_KERNEL(list, BLAS, "add_scaled", blocks, 1, COUNT(as_int), VALUE(cw_f32(0.5F)),
                   READS(odd), READS(y), WRITES(y));
    else
        ADD_KERNEL(list, SIGNAL, "signed_square", blocks, 1, READS(odd), WRITES(y),
                   COUNT(as_unsigned));
}
