/* PTX kernels that take structs, textures and surfaces. The fake driver runs the first three:
 *
 *     store_member(store_params)                 stores the value
 *     fetch_first_texel(int *to, texture)        stores the first four bytes of the texture
 *     add_up_shape(int *to)                      stores gridDim.x + blockDim.x + its shared bytes
 *     store_setting()                            stores through the constant `setting`
 *     paint(surface)                             writes a texel
 */
#ifndef CW_TESTS_DRIVER_KERNELS_H
#define CW_TESTS_DRIVER_KERNELS_H

#include "../support/scene.h"

typedef struct store_params {
    uint64_t to;
    int32_t value;
    int32_t unused;
} store_params;

/* The type of the constant. */
typedef struct store_setting {
    int32_t value;
    int32_t unused;
    uint64_t to;
} store_setting;

#define STORE(type, memory, number) \
    CW_STRUCT(type, CW_FIELD(type, to, memory), CW_FIELD(type, value, number))

/* The caller releases the module. */
cw_module *load_kernels(void);
cw_status reload_kernels(cw_module *module);

#endif
