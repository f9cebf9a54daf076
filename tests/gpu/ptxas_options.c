/* A fatbin's ptxas options hold on every path by which its PTX is compiled. */
#include "../support/scene.h"
#include "driver/api.h"
#include "image/fatbin.h"

TestSuite(ptxas_options, .init = open_gpu_scene, .fini = close_scene);

/* (1 + 2^-10) * (1 - 2^-10) - 1 is -2^-20, and 0 if the product is rounded first. */
static const uint16_t halves[4] = {0x3c01, 0x3bfe, 0xbc00, 0xffff};
enum { CONTRACTED = 0x8010, ROUNDED = 0 };

static cw_buffer *new_halves(void) {
    cw_buffer *x = new_buffer(sizeof halves, 0);
    OK(cw_buffer_write(x, 0, halves, sizeof halves));
    return x;
}

static unsigned last_half(cw_buffer *x) {
    return (unsigned)read_int(x, 1) >> 16;
}

static unsigned multiply_add(cw_module *module) {
    cw_buffer *x = new_halves();
    OK(cw_launch(
        CW_DESC(kernel, .module = module, .kernel = "multiply_add", ONE_THREAD, CW_ARGS(cw_buf(x))),
        NULL));
    return last_half(x);
}

static unsigned multiply_add_with_the_driver(const char *path) {
    cw_buffer *x = new_halves();
    uint64_t address = cw_buffer_address(x);
    size_t size;
    char *bytes = read_file(path, &size);
    CW_USE_DEVICE_IF_ANY(scope, ctx);
    cr_assert(scope.entered);
    CUmodule module;
    CUfunction function;
    const CUlaunchConfig one_thread = {1, 1, 1, 1, 1, 1, .hStream = NULL};
    OK(CW_CU(cuModuleLoadDataEx, &module, bytes, 0, NULL, NULL));
    OK(CW_CU(cuModuleGetFunction, &function, module, "multiply_add"));
    OK(CW_CU(cuLaunchKernelEx, &one_thread, function, (void *[]){&address}, NULL));
    OK(CW_CU(cuStreamSynchronize, NULL));
    OK(CW_CU(cuModuleUnload, module));
    free(bytes);
    return last_half(x);
}

static cw_status launch_1024_threads(cw_module *module) {
    return cw_launch(CW_DESC(kernel, .module = module, .kernel = "many_registers", .grid = {1},
                             .block = {1024},
                             CW_ARGS(cw_buf(new_buffer(sizeof(int[80][1024]), 0)), cw_i32(2))),
                     NULL);
}

static int read_twice(cw_module *module) {
    cw_buffer *words = new_buffer(1024, 0);
    OK(cw_launch(CW_DESC(kernel, .module = module, .kernel = "read_twice", .grid = {2},
                         .block = {1}, CW_ARGS(cw_buf(words), cw_i32(0))),
                 NULL));
    return read_int(words, 192);
}

static void check_all_options(cw_module *module, const char *file) {
    cr_expect_eq(multiply_add(module), ROUNDED, "%s", file);
    cr_expect_eq(read_twice(module), 42, "%s", file);
    OK(launch_1024_threads(module));
}

Test(ptxas_options, give_the_drivers_own_bits) {
    static const char *const files[] = {"options.ptx", "options_ptx.fatbin",
                                        "options_debug.fatbin"};
    for (size_t i = 0; i < CW_COUNT_OF(files); i++)
        cr_expect_eq(multiply_add(load_module(files[i])),
                     multiply_add_with_the_driver(built("modules/%s", files[i])), "%s", files[i]);
}

Test(ptxas_options, make_a_difference_to_these_kernels) {
    cw_module *module = load_module("options.ptx");
    cr_expect_eq(multiply_add(module), CONTRACTED);
    FAILS(launch_1024_threads(module), CW_E_LIMIT, "register use");
}

Test(ptxas_options, hold_alone_linked_rewritten_and_reloaded) {
    static const char *const files[] = {"options_ptx.fatbin", "options_both.fatbin", "options.o",
                                        "options_rdc.fatbin"};
    for (size_t i = 0; i < CW_COUNT_OF(files); i++) {
        for (unsigned rewrites = 0; rewrites < 4; rewrites++) {
            cw_module *module;
            OK(cw_module_load_file(
                ctx, built("modules/%s", files[i]),
                CW_DESC(module, .flags = rewrites & 1 ? CW_MODULE_OVERLAP_LAUNCHES : 0,
                        .fixed = &(cw_binding){"zero", cw_i32(0)}, .fixed_count = rewrites / 2),
                &module));
            check_all_options(module, files[i]);
            OK(cw_module_reload(module, NULL));
            check_all_options(module, files[i]);
            OK(cw_module_release(module));
        }
    }
    LACKS(warnings, "not folded"); /* as multiply_add would not be, without -fmad=false */
}

Test(ptxas_options, are_those_of_the_new_file_after_a_reload) {
    cw_module *module = load_module("options_ptx.fatbin");
    OK(cw_module_reload(module, CW_DESC(reload, .path = built("modules/options.ptx"))));
    cr_expect_eq(multiply_add(module), CONTRACTED);
}

Test(ptxas_options, let_a_debug_build_be_rewritten) {
    cw_module *module;
    const char *path = built("modules/options_debug.fatbin");
    OK(cw_module_load_file(
        ctx, path,
        CW_DESC(module, .flags = CW_MODULE_OVERLAP_LAUNCHES, CW_FIXED({"zero", cw_i32(0)})),
        &module));
    cr_expect_eq(multiply_add(module), multiply_add_with_the_driver(path));
    OK(cw_module_release(module));
}

Test(ptxas_options, leave_the_compilers_messages) {
    static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                              ".visible .entry k() {\nwobble;\n}\n";
    const cw_ptx_options options = cw_ptx_options_read("-O1", 3);
    void *fatbin;
    size_t size;
    cw_module *module;
    OK(cw_fatbin_wrap(ptx, &options, &fatbin, &size));
    FAILS(cw_module_load_memory(ctx, fatbin, size, NULL, &module), CW_E_COMPILE, "line 5",
          "wobble");
    FAILS(cw_module_load_memory(ctx, ptx, sizeof ptx, NULL, &module), CW_E_COMPILE, "line 5");
    free(fatbin);
}
