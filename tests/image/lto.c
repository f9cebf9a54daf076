/* CW_MODULE_LTO in a context that only plans, with the real nvJitLink. */
#include "../support/lto.h"
#include "common.h"
#include "image/lto.h"
#include "image/span.h"
#include "module/analysis.h"
#include "module/kernel.h"

#include <pthread.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#define IGNORING_LEAKS(statement) \
    do {                          \
        __lsan_disable();         \
        statement;                \
        __lsan_enable();          \
    } while (0)
#else
#define IGNORING_LEAKS(statement) statement
#endif

static void open_with_nvjitlink(void) {
    need_nvjitlink();
    open_planned_scene();
}

TestSuite(lto, .init = open_with_nvjitlink, .fini = close_lto_scene);
TestSuite(without_lto, .init = open_planned_scene, .fini = close_lto_scene);

static const cw_function *function_of(const char *name) {
    cw_function *function;
    OK(cw_generation_find_function(mod->generation, name, &function));
    return function;
}

static const cw_variable *variable_of(const char *name) {
    cw_name_result found;
    OK(cw_generation_find_variable(mod->generation, name, &found));
    return cw_generation_variable(mod->generation, found.chosen[0]);
}

static uint64_t initial_value(const char *name) {
    return cw_variable_initial_bits(variable_of(name), 0, 4);
}

static bool reaches(const char *kernel, const char *variable) {
    const cw_analysis *analysis = function_of(kernel)->analysis;
    for (size_t i = 0; i < analysis->summary.bases.count; i++)
        if (analysis->variables[i] == variable_of(variable))
            return true;
    return false;
}

/* Links two files of modules/lto. The catalog still has its bytes. */
static cw_status link_files(const char *first, const char *second, uint32_t sm, cw_catalog *out) {
    cw_image *images[2];
    OK(cw_image_scan_file(built("modules/lto/%s", first), first, &images[0]));
    OK(cw_image_scan_file(built("modules/lto/%s", second), second, &images[1]));
    const cw_status status =
        cw_catalog_read(images, 2, &(cw_catalog_request){.sm = sm, .lto = true}, out);
    OK(cw_image_release(images[0]));
    OK(cw_image_release(images[1]));
    return status;
}

/* Whatever form they came in, host.cu is unit 0 and callback.cu is unit 1. */
static void expect_names(void) {
    cr_assert_eq(function_of("window")->code->param_count, 2);
    cr_assert_eq(function_of("once@0")->code->param_count, 1);
    cr_assert_eq(function_of("store<3>")->code->param_count, 1);
    cr_assert_eq(initial_value("fx::seed"), 1);
    cr_assert_eq(initial_value("never_read"), 7);
    cr_assert_eq(initial_value("bias@0"), 10);
    cr_assert_eq(initial_value("bias@1"), 100);
    cr_assert_eq(mod->generation->unit_count, 1);
    cr_assert(reaches("once", "bias@0") && reaches("once", "launches"));
    cr_assert(reaches("window", "bias@1") && !reaches("window", "bias@0"));
}

static void expect_optimised(void) {
    expect_names();
    cr_assert(cw_analysis_is_complete(function_of("window")->analysis));
    cr_assert(cw_analysis_is_complete(function_of("store<3>")->analysis));
    SAME_TEXT(warnings, "");
}

Test(lto, links_fatbins_objects_and_archives) {
    OK(LOAD(WITH_LTO, "host.fatbin", "callback.fatbin"));
    expect_optimised();
    OK(LOAD(WITH_LTO, "host_all.fatbin", "callback_all.fatbin"));
    expect_optimised();
    OK(LOAD(WITH_LTO, "host.o", "callback.o"));
    expect_optimised();
    OK(LOAD(WITH_LTO, "host.fatbin", "callback_kernel.fatbin"));
    expect_optimised();
    OK(LOAD(WITH_LTO, "both.a"));
    expect_optimised();
}

Test(lto, links_raw_ir_from_nvcc) {
    if (CUDA_VERSION < 13000)
        cr_skip_test("needs nvcc -ltoir");
    OK(LOAD(WITH_LTO, "host.fatbin", "callback.ltoir"));
    expect_optimised();
    FAILS(LOAD(NULL, "callback.ltoir"), CW_E_NO_TARGET, "only LTO IR (lto_75)", "CW_MODULE_LTO");
}

Test(lto, inlines_the_callback) {
    cw_catalog catalog;
    OK(link_files("host.fatbin", "callback.fatbin", 90, &catalog));
    const char *ptx = catalog.lto->code.bytes;
    HOLDS(ptx, ".target sm_90\n");
    HOLDS(ptx, "fma.rn.f32");
    LACKS(ptx, "combine");
    LACKS(ptx, "call.uni");
    cw_catalog_free(&catalog);
}

Test(lto, selectors_name_the_files_in_any_order) {
    OK(LOAD(WITH_LTO, "callback.fatbin", "../probes.fatbin", "host.fatbin"));
    cr_assert_eq(initial_value("bias@callback.fatbin"), 100);
    cr_assert_eq(initial_value("bias@host.fatbin"), 10);
    cr_assert_eq(initial_value("bias@2"), 10);
    cr_assert(reaches("window@host.fatbin", "bias@0"));
    cr_assert_neq(function_of("count")->unit, function_of("window")->unit);
    cw_symbol *symbol;
    FAILS(cw_module_find_symbol(mod, "bias", &symbol), CW_E_AMBIGUOUS, "bias@0", "bias@2");
    cw_symbol_info info = {.struct_size = sizeof info};
    OK(cw_symbol_get_info(symbol_of(mod, "bias@*"), &info));
    cr_assert_eq(info.copy_count, 2);
}

Test(lto, edges_follow_the_linked_code) {
    OK(LOAD(WITH_LTO, "host.fatbin", "callback.fatbin"));
    const cw_value in = graph_buffer(65 * sizeof(int));
    OK(ADD(fill, .to = in));
    OK(ADD_PROBE("window", CW_ARGS(graph_buffer(4), in)));
    OK(ADD_PROBE("window", CW_ARGS(graph_buffer(4), in)));
    OK(ADD(constant, .module = mod, .symbol = "bias@1", .value = cw_u32(1)));
    SAME_TEXT(edges(), "1>2 1>3 2>4 3>4");
    SAME_TEXT(warnings, "");
}

Test(lto, a_constant_that_was_folded_away_can_be_written_with_a_warning) {
    OK(LOAD(WITH_LTO, "host.fatbin", "callback.fatbin"));
    OK(ADD(constant, .module = mod, .symbol = "folded", .value = cw_u32(1)));
    HOLDS(warnings, "'folded' is written, but its PTX never reads it");
}

Test(lto, code_without_ir_may_be_the_caller_or_the_callee) {
    static const char *const pairs[][3] = {{"host.fatbin", "callback.cubin", "callback.cubin"},
                                           {"host.fatbin", "callback.ptx", "callback.ptx"},
                                           {"host.cubin", "callback.fatbin", "host.cubin"}};
    for (size_t i = 0; i < CW_COUNT_OF(pairs); i++) {
        OK(LOAD(WITH_LTO, pairs[i][0], pairs[i][1]));
        HOLDS(warnings, pairs[i][2]);
        HOLDS(warnings, "has no LTO IR");
        cr_assert_eq(initial_value("bias@0"), 10);
        cr_assert_eq(initial_value("bias@1"), 100);
        cr_assert_eq(function_of("once@0")->code->restrictions.known, CW_KNOWN_WITH_CALLEES);
        cr_assert_not(function_of("window")->analysis->is_usable);
        cr_assert_not(function_of("store<3>")->analysis->is_usable);
    }
    OK(LOAD(WITH_LTO, "host.fatbin", "callback.ptx"));
    expect_names();
}

Test(lto, floats_are_treated_as_the_files_say) {
    cw_catalog catalog;
    OK(link_files("host.fatbin", "callback_exact.fatbin", mod->context->sm, &catalog));
    const cw_code *code = &catalog.lto->code;
    HOLDS((const char *)code->bytes, "mul.rn.f32");
    LACKS((const char *)code->bytes, "fma.");
    SAME_TEXT(cw_ptx_options_print(&code->options).text, "-dlcm=cg -fmad=false -maxrregcount=40 ");
    cw_catalog_free(&catalog);

    OK(link_files("host_fast.fatbin", "callback_fast.fatbin", 90, &catalog));
    HOLDS((const char *)catalog.lto->code.bytes, "fma.rn.ftz.f32");
    cr_assert_not(catalog.lto->options_differ);
    cw_catalog_free(&catalog);

    OK(link_files("host_fast.fatbin", "callback.fatbin", 90, &catalog));
    HOLDS((const char *)catalog.lto->code.bytes, "fma.rn.f32");
    cw_catalog_free(&catalog);
    OK(LOAD(WITH_LTO, "host_fast.fatbin", "callback.fatbin"));
    HOLDS(warnings, "built with different options");
}

/* A cubin has a note of the command line that ptxas had. */
Test(lto, ptxas_options_reach_a_cubin_of_nvjitlink) {
    if (CUDA_VERSION < 13000)
        cr_skip_test("needs the note of CUDA 13");
    cw_catalog catalog;
    OK(link_files("host.fatbin", "callback_exact.fatbin", mod->context->sm, &catalog));
    void *cubin;
    size_t size;
    OK(cw_lto_compile(catalog.lto, 0, &cubin, &size));
    cr_assert(cw_span_holds((cw_span){cubin, size}, "-dlcm cg"));
    free(cubin);
    cw_catalog_free(&catalog);

    OK(link_files("host.cubin", "callback_exact.fatbin", mod->context->sm, &catalog));
    const cw_code *code = &catalog.lto->code;
    cr_assert(cw_span_holds((cw_span){code->bytes, code->size}, "-dlcm cg"));
    cw_catalog_free(&catalog);
}

Test(lto, ir_suits_the_gpus_that_ptx_would) {
    cw_catalog catalog;
    OK(link_files("host.fatbin", "callback_90a.fatbin", 90, &catalog));
    HOLDS((const char *)catalog.lto->code.bytes, ".target sm_90a\n");
    cw_catalog_free(&catalog);
    FAILS(link_files("host.fatbin", "callback_90a.fatbin", 89, &catalog), CW_E_NO_TARGET,
          "callback_90a.fatbin: has code for lto_90a, but the GPU is sm_89");
    FAILS(link_files("host.fatbin", "callback.fatbin", 990, &catalog), CW_E_UNSUPPORTED, "sm_990",
          "supports this GPU");
}

Test(lto, the_result_is_rewritten) {
    const cw_module_desc *desc =
        CW_DESC(module, .flags = CW_MODULE_LTO | CW_MODULE_OVERLAP_LAUNCHES,
                CW_FIXED({"bias@1", cw_u32(123456)}));
    OK(LOAD(desc, "host.fatbin", "callback_all.fatbin"));
    cr_assert_eq(initial_value("bias@1"), 123456);
    cr_assert_eq(initial_value("bias@0"), 10);
    cr_assert_eq(function_of("window")->waits, mod->context->sm >= 90);
    cr_assert_eq(function_of("store<3>")->waits, mod->context->sm >= 90);

    FAILS(LOAD(desc, "host.fatbin", "callback.ptx"), CW_E_NO_TARGET, "every linked unit has LTO IR",
          "callback.ptx");
    FAILS(LOAD(CW_DESC(module, .flags = CW_MODULE_LTO | CW_MODULE_OVERLAP_LAUNCHES), "host.cubin",
               "callback.fatbin"),
          CW_E_NO_TARGET, "every linked unit has LTO IR", "host.cubin");
}

Test(lto, a_reload_links_again) {
    OK(LOAD(WITH_LTO, "host.fatbin", "callback.fatbin"));
    OK(ADD_PROBE("once", CW_ARGS(graph_buffer(4))));
    (void)symbol_of(mod, "bias@1");
    const char *paths[] = {built("modules/lto/host.fatbin"), built("modules/lto/callback.o")};
    OK(cw_module_reload(mod, CW_DESC(reload, .paths = paths, .path_count = 2)));
    FAILS(cw_module_reload(mod, CW_DESC(reload, .path = paths[0])), CW_E_COMPILE, "needs");
    OK(cw_module_reload(mod, NULL));
    expect_names();
}

Test(lto, link_errors_say_what_is_wrong) {
    FAILS(LOAD(WITH_LTO, "host.fatbin"), CW_E_COMPILE, "host.fatbin: needs ", "no image defines");
    /* nvJitLink 13.0 leaks when it finds an undefined reference. */
    IGNORING_LEAKS(FAILS(LOAD(WITH_LTO, "host.cubin", "callback_kernel.fatbin"), CW_E_COMPILE,
                         "Undefined reference to '_Z7combinejj'", "host.cubin calls one"));
    FAILS(LOAD(WITH_LTO, "host.fatbin", "callback.fatbin", "callback_5.fatbin"), CW_E_COMPILE,
          "CW_MODULE_LTO", "callback_5.fatbin", "multiply defined");
}

static void *load_a_few_times(void *paths) {
    for (int i = 0; i < 3; i++) {
        cw_module *module;
        OK(cw_module_load_files(ctx, (const char *const *)paths, 2, WITH_LTO, &module));
        OK(cw_module_release(module));
    }
    return NULL;
}

Test(lto, threads_link_at_once) {
    const char *paths[] = {built("modules/lto/host.fatbin"), built("modules/lto/callback.fatbin")};
    pthread_t threads[3];
    for (size_t i = 0; i < CW_COUNT_OF(threads); i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, load_a_few_times, (void *)paths), 0);
    for (size_t i = 0; i < CW_COUNT_OF(threads); i++)
        cr_assert_eq(pthread_join(threads[i], NULL), 0);
}

/* ---- NVRTC ---- */

static void find_in_nvrtc(const char *name, void *slot) {
    void *library = dlopen(CUDA_VERSION >= 13000 ? "libnvrtc.so.13" : "libnvrtc.so.12", RTLD_NOW);
    if (!library)
        cr_skip_test("needs NVRTC");
    void *function = dlsym(library, name);
    cr_assert_not_null(function);
    memcpy(slot, (void *)&function, sizeof function);
}

/* The caller frees the result. */
static char *compile_to_ir(const char *source, size_t *size) {
    int (*create)(void **, const char *, const char *, int, const void *, const void *);
    int (*compile)(void *, int, const char *const *);
    int (*get_size)(void *, size_t *);
    int (*get)(void *, char *);
    int (*destroy)(void **);
    find_in_nvrtc("nvrtcCreateProgram", (void *)&create);
    find_in_nvrtc("nvrtcCompileProgram", (void *)&compile);
    find_in_nvrtc("nvrtcGetLTOIRSize", (void *)&get_size);
    find_in_nvrtc("nvrtcGetLTOIR", (void *)&get);
    find_in_nvrtc("nvrtcDestroyProgram", (void *)&destroy);
    void *program;
    cr_assert_eq(create(&program, source, "user.cu", 0, NULL, NULL), 0);
    cr_assert_eq(compile(program, 3, (const char *[]){"-dlto", "-rdc=true", "-arch=compute_75"}),
                 0);
    cr_assert_eq(get_size(program, size), 0);
    char *ir = malloc(*size);
    cr_assert_eq(get(program, ir), 0);
    cr_assert_eq(destroy(&program), 0);
    return ir;
}

static cw_image *open_source(const char *source) {
    size_t size;
    char *ir = compile_to_ir(source, &size);
    cw_image *image;
    OK(cw_image_open_memory(ir, size, NULL, &image));
    free(ir);
    return image;
}

static void load_pair(cw_image *first, cw_image *second) {
    OK(cw_module_load_images(ctx, (cw_image *[]){first, second}, 2, WITH_LTO, &loaded));
    mod = loaded;
    OK(cw_image_release(first));
    OK(cw_image_release(second));
}

Test(lto, links_a_callback_from_nvrtc) {
    cw_image *callback =
        open_source("__constant__ unsigned step = 4;\n"
                    "__device__ unsigned combine(unsigned a, unsigned b) { return a + b + step; }\n"
                    "__device__ float multiply(float a, float b) { return a * b; }\n");
    cw_image *host;
    OK(cw_image_open_file(built("modules/lto/host.fatbin"), NULL, &host));
    load_pair(host, callback);
    cr_assert_eq(initial_value("step@1"), 4);
    cr_assert(reaches("window", "step"));
}

/* NVRTC does not make private symbols unique, and the linker renames one of them. */
Test(lto, private_symbols_that_clash_are_ambiguous) {
    load_pair(open_source("static __constant__ int n; __global__ void a(int *p) { *p = n; }"),
              open_source("static __constant__ int n; __global__ void b(int *p) { *p = n; }"));
    cr_assert_eq(function_of("b@1")->unit, function_of("a@0")->unit);
    cw_symbol *symbol;
    FAILS(cw_module_find_symbol(mod, "n@1", &symbol), CW_E_AMBIGUOUS, "n");
}

Test(lto, ir_that_is_cut_short_is_refused) {
    size_t size;
    char *ir = compile_to_ir("__global__ void a(int *p) { *p = 1; }", &size);
    cw_module *module;
    FAILS(cw_module_load_memory(ctx, ir, 30, WITH_LTO, &module), CW_E_BAD_IMAGE, "cut short");
    FAILS(cw_module_load_memory(ctx, ir, 100, WITH_LTO, &module), CW_E_COMPILE, "nvJitLink");
    free(ir);
}

/* ---- What needs no nvJitLink ---- */

Test(without_lto, the_flag_is_suggested_where_it_would_help) {
    OK(LOAD(NULL, "host_all.fatbin", "callback_all.fatbin"));
    HOLDS(warnings, "2 units are linked without their LTO IR");
    HOLDS(warnings, "CW_MODULE_LTO would make those calls faster");
    OK(LOAD(NULL, "both.a"));
    HOLDS(warnings, "CW_MODULE_LTO");
    OK(LOAD(NULL, "host_all.fatbin", "callback.cubin"));
    SAME_TEXT(warnings, "");
    OK(LOAD(NULL, "callback_all.fatbin"));
    SAME_TEXT(warnings, "");
}

Test(without_lto, an_image_of_ir_alone_opens_but_needs_the_flag) {
    FAILS(LOAD(NULL, "host_all.fatbin", "callback.fatbin"), CW_E_NO_TARGET,
          "callback.fatbin: holds only LTO IR (lto_75)", "CW_MODULE_LTO");
    cw_image *image;
    OK(cw_image_open_file(built("modules/lto/host.fatbin"),
                          CW_DESC(image, .flags = CW_IMAGE_DESCRIBE_ONLY), &image));
    const cw_unit_info unit = unit_of(image, 0);
    cr_assert(unit.target_count == 1 && unit.target == 1 && unit.kernel_count == 0);
    FAILS(cw_image_resolve(&image, 1, "window", NULL, &(size_t){0}), CW_E_NOT_FOUND,
          "CW_MODULE_LTO");
    cw_module *module;
    FAILS(cw_module_load_images(ctx, &image, 1, WITH_LTO, &module), CW_E_INVALID,
          "CW_IMAGE_DESCRIBE_ONLY");
    OK(cw_image_release(image));
}

Test(without_lto, nvjitlink_is_needed_only_for_ir) {
    static const char *const others[] = {"/no/such/libnvJitLink.so.13", "libc.so.6"};
    for (size_t i = 0; i < CW_COUNT_OF(others); i++) {
        cr_assert_eq(setenv("CW_NVJITLINK", others[i], 1), 0);
        FAILS(LOAD(WITH_LTO, "host.fatbin", "callback.fatbin"), CW_E_UNSUPPORTED, others[i],
              "needs nvJitLink", "toolkit");
        OK(LOAD(WITH_LTO, "host.cubin", "callback.ptx"));
    }
}
