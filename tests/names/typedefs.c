/* CUDA's typedefs, and the other names that a symbol does not record. */
#include "fixture.h"

#include <stdio.h>

TestSuite(typedefs, .fini = drop_entries);

static void expect_symbol(cw_image *image, const char *name, const char *symbol) {
    cw_match match;
    cw_kernel_info found_kernel = {.struct_size = sizeof found_kernel};
    OK(cw_image_resolve(&image, 1, name, &match, &(size_t){1}));
    OK(cw_image_get_kernel(image, 0, match.index, &found_kernel));
    SAME_TEXT(found_kernel.symbol, symbol);
}

Test(typedefs, each_finds_what_nvcc_makes_of_it) {
    cw_image *image;
    OK(cw_image_open_file(built("modules/names/typedefs.ptx"), NULL, &image));
    cw_unit_info unit = {.struct_size = sizeof unit};
    OK(cw_image_get_unit(image, 0, &unit));
    cr_assert_gt(unit.kernel_count, 120);
    for (size_t i = 0; i < unit.kernel_count; i++) {
        cw_kernel_info kernel = {.struct_size = sizeof kernel};
        OK(cw_image_get_kernel(image, 0, i, &kernel));
        if (strstr(kernel.name, "<void>"))
            continue;
        char type[64];
        char name[512];
        cr_assert_eq(sscanf(kernel.name, "of_%63[^:]", type), 1);
        (void)snprintf(name, sizeof name, "of_%s::k<%s>", type, type);
        expect_symbol(image, name, kernel.symbol);
        (void)snprintf(name, sizeof name, "of_%s::k(Box<const %s>, const ::%s *in, %s *const *)",
                       type, type, type, type);
        expect_symbol(image, name, kernel.symbol);
    }
    OK(cw_image_release(image));
}

Test(typedefs, a_type_of_that_name_wins) {
    static const char *const own[] = {"_Z4castI4halfEvv", "_Z4castIN5Eigen4halfEEvv",
                                      "_Z4castIN10half_float4halfEEvv"};
    for (size_t i = 0; i < CW_COUNT_OF(own); i++) {
        INDEX(KERNEL("_Z4castI6__halfEvv"), KERNEL(own[i]));
        FINDS("cast<half>", 1);
        FINDS("cast<half, ...>", 1);
        FINDS("cast<nv_half>", 0);
    }
    INDEX(KERNEL("_Z4castI6__halfEvv"), KERNEL(own[1]), KERNEL(own[2]));
    LISTS("cast<half>", CW_E_AMBIGUOUS, 1, 2);
    FINDS("cast<::half>", 0);
}

Test(typedefs, other_types_stay_different) {
    INDEX(KERNEL("_Z1kI6__halfEvv"), KERNEL("_Z1kIN2my7__half2EEvv"), KERNEL("_Z1kImEvv"),
          KERNEL("_Z1kI11CUstream_stEvv"), KERNEL("_Z1kIPK9cudaArrayEvv"));
    MISSES("k<const half>");
    MISSES("k<half*>");
    MISSES("k<Eigen::half>");
    MISSES("k<half<int>>");
    MISSES("k<half2>");
    MISSES("k<cudaTextureObject_t>");
    MISSES("k<cudaStream_t>");
    MISSES("k<const cudaArray_t>");
    FINDS("k<cudaArray_const_t>", 4);
}

Test(typedefs, they_work_in_casts_and_declarations) {
    INDEX(KERNEL("_Z1kIL14cudaDataType_t2EEvv"), KERNEL("_Z4loady14CUtensorMap_stP11CUstream_st"));
    FINDS("k<(cudaDataType)2>", 0);
    FINDS("__global__ void load(cudaTextureObject_t in, const __grid_constant__ CUtensorMap map, "
          "const cudaStream_t stream)",
          1);
}

Test(typedefs, an_enumerator_is_not_guessed_and_its_value_is_shown) {
    INDEX(KERNEL("_Z4blurIL4Mode1EEvPi"));
    FAILS(find("blur<Mode::Fast>"), CW_E_NOT_FOUND, "value of an enumerator", "  blur<(Mode)1>(");
    LISTS("blur<Mode::Fast>", CW_E_NOT_FOUND, 0);
    MISSES("blur<2>");
    LACKS(cw_last_error(), "enumerator");
}
