/* The analyses of a loaded module's kernels, and the variables that they lead to. */
#include "../support/scene.h"
#include "common.h"
#include "module/analysis.h"
#include "module/kernel.h"

#include <pthread.h>

TestSuite(module_analysis, .init = open_planned_scene, .fini = close_scene);

/* Each input is a file of modules/formats, or PTX if it has a newline. The images are released. */
#define LOAD(desc, ...) load_inputs((const char *const[]){__VA_ARGS__, NULL}, desc)

static cw_module *load_inputs(const char *const *inputs, const cw_module_desc *desc) {
    cw_image *images[4];
    size_t count = 0;
    for (; inputs[count]; count++)
        OK(strchr(inputs[count], '\n')
               ? cw_image_open_memory(inputs[count], strlen(inputs[count]), NULL, &images[count])
               : cw_image_open_file(fixture(inputs[count]), NULL, &images[count]));
    cw_module *module;
    OK(cw_module_load_images(ctx, images, count, desc, &module));
    while (count)
        OK(cw_image_release(images[--count]));
    return module;
}

static cw_function *function_of(cw_module *module, const char *name) {
    cw_function *function;
    OK(cw_generation_find_function(module->generation, name, &function));
    cr_assert_not_null(function->analysis);
    return function;
}

/* The access to the copy of a variable that a name finds, or -1 if the kernel cannot reach it. */
static int access_to(cw_module *module, const char *kernel, const char *name) {
    const cw_function *function = function_of(module, kernel);
    cw_name_result found;
    OK(cw_generation_find_variable(module->generation, name, &found));
    const cw_variable *wanted = cw_generation_variable(module->generation, found.chosen[0]);
    int access = -1;
    for (size_t i = 0; i < function->analysis->summary.bases.count; i++) {
        const cw_ptx_base *base = &function->analysis->summary.bases.items[i];
        cr_assert_eq(cw_function_find_variable(function, &base->location),
                     function->analysis->variables[i]);
        if (function->analysis->variables[i] == wanted)
            access = (access < 0 ? 0 : access) | base->access;
    }
    return access;
}

enum { BOTH = CW_PTX_READ | CW_PTX_WRITE };

Test(module_analysis, the_ptx_beside_a_cubin_is_kept) {
    cw_module *module = LOAD(NULL, "sample_lz4.fatbin");
    const cw_function *fill = function_of(module, "fill<double>");
    cr_assert(cw_analysis_is_complete(fill->analysis));
    cr_assert_eq(function_of(module, "fx::fill<double>")->analysis, fill->analysis);
    cr_assert_eq(access_to(module, "fill<double>", "gain"), CW_PTX_READ);
    cr_assert_eq(access_to(module, "fill<double>", "counters"), -1);

    const cw_ptx_slice *slice = NULL;
    const cw_ptx_slice *again = NULL;
    OK(cw_function_get_slice(fill, &slice));
    OK(cw_function_get_slice(fill, &again));
    cr_assert(slice && slice == again);
    OK(cw_module_release(module));
}

Test(module_analysis, a_cubin_alone_has_an_empty_one) {
    cw_module *module = LOAD(NULL, "sample.cubin");
    const cw_function *fill = function_of(module, "fill<double>");
    cr_assert(!fill->analysis->has_ptx && !cw_analysis_is_complete(fill->analysis));
    const cw_ptx_slice *slice;
    OK(cw_function_get_slice(fill, &slice));
    cr_assert_null(slice);
    OK(cw_module_release(module));
}

Test(module_analysis, ptx_for_another_architecture_is_read_but_not_usable) {
    cw_module *module = LOAD(NULL, "several.fatbin");
    const cw_analysis *analysis = function_of(module, "shaped")->analysis;
    cr_assert(analysis->has_ptx && !analysis->is_usable);
    OK(cw_module_release(module));
}

Test(module_analysis, a_fixed_constant_is_still_seen_to_be_read) {
    cw_module *module =
        LOAD(CW_DESC(module, CW_FIXED({"c", cw_u32(3)})), PTX_HEAD
             ".const .u32 c;\n.global .u32 g;\n"
             ".entry k() { .reg .u32 %r; ld.const.u32 %r, [c]; st.global.u32 [g], %r; }\n");
    cr_assert(cw_analysis_is_complete(function_of(module, "k")->analysis));
    cr_assert_eq(access_to(module, "k", "c"), CW_PTX_READ);
    OK(cw_module_release(module));
}

Test(module_analysis, linked_units_share_weak_variables_but_not_static_ones) {
    cw_module *module = LOAD(NULL, "owner.o", "user.o");
    cr_assert(cw_analysis_is_complete(function_of(module, "step")->analysis));
    cr_assert_eq(access_to(module, "step", "dt"), CW_PTX_READ);
    cr_assert_eq(access_to(module, "step", "steps@0"), BOTH);
    cr_assert_eq(access_to(module, "step", "steps@1"), BOTH);
    OK(cw_module_release(module));

    module = LOAD(NULL, PTX_HEAD ".weak .global .u32 w;\n.visible .global .u32 x;\n",
                  PTX_HEAD ".weak .global .u32 w;\n.extern .global .u32 x;\n"
                           ".entry k() { st.global.u32 [w], 1; st.global.u32 [x], 1; }\n");
    cr_assert_eq(access_to(module, "k", "w"), CW_PTX_WRITE);
    OK(cw_module_release(module));
}

Test(module_analysis, the_inputs_of_a_device_link_lead_to_the_variables_of_its_result) {
    cw_module *module = LOAD(NULL, "linked.so");
    cr_assert(cw_analysis_is_complete(function_of(module, "step")->analysis));
    cr_assert_eq(access_to(module, "step", "twin<int>"), CW_PTX_READ);
    cr_assert_eq(access_to(module, "step", "steps@0.0"), BOTH);
    cr_assert_eq(access_to(module, "step", "steps@0.1"), BOTH);
    OK(cw_module_release(module));
}

Test(module_analysis, a_linked_cubin_makes_all_the_ptx_unusable) {
    cw_module *module = LOAD(NULL, "user.o", "owner.cubin");
    const cw_analysis *analysis = function_of(module, "step")->analysis;
    cr_assert(analysis->has_ptx && !analysis->is_usable);
    OK(cw_module_release(module));
}

#define DEFINES_K(linkage, variable)                        \
    PTX_HEAD ".extern .global .u32 " variable ";\n" linkage \
             " .entry k() { st.global.u32 [" variable "], 1; }\n"
#define DEFINES_X_AND_Y PTX_HEAD ".visible .global .u32 x;\n.visible .global .u32 y;\n"

Test(module_analysis, only_a_strong_kernel_is_sure_to_be_the_one_that_is_linked) {
    cw_module *module =
        LOAD(NULL, DEFINES_K(".weak", "x"), DEFINES_K(".visible", "y"), DEFINES_X_AND_Y);
    cr_assert(function_of(module, "k")->analysis->is_usable);
    cr_assert_eq(access_to(module, "k", "y"), CW_PTX_WRITE);
    OK(cw_module_release(module));

    module = LOAD(NULL, DEFINES_K(".weak", "x"), DEFINES_K(".weak", "y"), DEFINES_X_AND_Y);
    cr_assert(!function_of(module, "k")->analysis->is_usable);
    OK(cw_module_release(module));
}

Test(module_analysis, a_reload_analyses_the_new_code) {
    cw_module *module = LOAD(NULL, "sample.cubin");
    cw_kernel *kernel;
    OK(cw_module_find_kernel(module, "mixed", &kernel));
    cr_assert(!kernel->function->analysis->has_ptx);
    OK(cw_module_reload(module, CW_DESC(reload, .path = fixture("sample_raw.fatbin"))));
    cr_assert(cw_analysis_is_complete(kernel->function->analysis));
    cw_release(kernel);
    OK(cw_module_release(module));
}

static void *find_slice(void *module) {
    cw_kernel *kernel;
    const cw_ptx_slice *slice = NULL;
    if (cw_module_find_kernel(module, "mixed", &kernel) != CW_OK)
        return NULL;
    (void)cw_function_get_slice(kernel->function, &slice);
    cw_release(kernel);
    return (void *)slice;
}

Test(module_analysis, threads_that_race_get_the_same_one) {
    cw_module *module = LOAD(NULL, "sample_lz4.fatbin");
    pthread_t threads[4];
    for (size_t i = 0; i < CW_COUNT_OF(threads); i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, find_slice, module), 0);
    const void *own = find_slice(module);
    for (size_t i = 0; i < CW_COUNT_OF(threads); i++) {
        void *theirs;
        cr_assert_eq(pthread_join(threads[i], &theirs), 0);
        cr_assert(own && theirs == own);
    }
    cr_assert_eq(module->kernels.count, 1);
    OK(cw_module_release(module));
}
