/* How the result of link-time optimisation reaches the driver. The fake one starts variables as
 * ones if it was given PTX, and as zeros if it was given a cubin. */
#include "../support/lto.h"
#include "common.h"
#include "driver/api.h"

TestSuite(lto, .init = need_nvjitlink, .fini = close_lto_scene);

static uint32_t launches(void) {
    uint32_t value;
    OK(cw_symbol_read(symbol_of(mod, "launches"), &value, sizeof value));
    return value;
}

Test(lto, the_driver_compiles_the_ptx_unless_other_code_is_linked) {
    use_fake_driver(CUDA_VERSION, NULL);
    open_fake_scene();
    OK(LOAD(WITH_LTO, "host.fatbin", "callback.fatbin"));
    cr_assert_eq(launches(), 0x01010101);
    OK(LOAD(WITH_LTO, "host.fatbin", "callback.ptx"));
    cr_assert_eq(launches(), 0);
}

static __typeof__(cw_cuda.cuLibraryLoadData) load_library;
static char *compiled;

static CUresult keep_text(CUlibrary *library, const void *code, CUjit_option *options,
                          void **values, unsigned count, CUlibraryOption *library_options,
                          void **library_values, unsigned library_count) {
    compiled = strdup(code);
    return load_library(library, code, options, values, count, library_options, library_values,
                        library_count);
}

Test(lto, the_driver_gets_the_rewritten_ptx) {
    use_fake_driver(12030 > CUDA_VERSION ? 12030 : CUDA_VERSION, NULL);
    open_fake_scene();
    load_library = cw_cuda.cuLibraryLoadData;
    cw_cuda.cuLibraryLoadData = keep_text;
    OK(LOAD(CW_DESC(module, .flags = CW_MODULE_LTO | CW_MODULE_OVERLAP_LAUNCHES,
                    CW_FIXED({"bias@1", cw_u32(123456)})),
            "host.fatbin", "callback.fatbin"));
    cr_assert(strstr(compiled, "123456") || strstr(compiled, "0x1e240"), "%s", compiled);
    HOLDS(compiled, "griddepcontrol.wait");
    SAME_TEXT(warnings, "");
    free(compiled);
}

Test(lto, a_driver_that_is_too_old_for_the_ptx_gets_a_cubin) {
    if (CUDA_VERSION < 13000)
        cr_skip_test("the fake driver refuses only the PTX of a later major version");
    use_fake_driver(12080, NULL);
    open_fake_scene();
    OK(LOAD(WITH_LTO, "host.fatbin", "callback.fatbin"));
    cr_assert_eq(launches(), 0);
}
