/* Loading modules, and reading and writing their variables. */
#include "../support/scene.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

TestSuite(loading, .init = open_gpu_scene, .fini = close_scene);

static int read_symbol(cw_module *module, const char *name) {
    int value = -1;
    OK(cw_symbol_read(symbol_of(module, name), &value, sizeof value));
    return value;
}

static void write_symbol(cw_module *module, const char *name, int value) {
    OK(cw_symbol_write(symbol_of(module, name), &value, sizeof value));
}

Test(loading, variables_of_every_kind_from_every_format) {
    static const char *const files[] = {"probes.ptx", "probes.cubin", "probes.fatbin"};
    cw_buffer *out = new_buffer(4, 0);
    for (size_t i = 0; i < 3; i++) { /* each load starts from the initial values */
        mod = load_module(files[i]);
        cr_assert(read_symbol(mod, "hidden") == 7 && read_symbol(mod, "nameless") == 8);
        cr_assert(read_symbol(mod, "counter") == 40 && read_symbol(mod, "shared_with_host") == 5);
        write_symbol(mod, "hidden", 3);
        write_symbol(mod, "nameless", 4);
        write_symbol(mod, "counter", 1);
        write_symbol(mod, "shared_with_host", 6);
        OK(cw_launch(PROBE("read_private", ONE_THREAD, CW_ARGS(cw_buf(out))), NULL));
        OK(cw_launch(
            PROBE("add", ONE_THREAD,
                  CW_ARGS(cw_var(symbol_of(mod, "counter")),
                          cw_var(symbol_of(mod, "shared_with_host")), cw_i32(1), cw_u32(1))),
            NULL));
        cr_assert_eq(read_int(out, 0), 34);
        cr_assert_eq(read_symbol(mod, "counter"), 7);
    }
}

Test(loading, copies_that_disagree_cannot_be_read_as_one) {
    const char *files[] = {built("modules/probes.cubin"), built("modules/probes.ptx")};
    OK(cw_module_load_files(ctx, files, 2, NULL, &mod));
    cr_assert_eq(read_symbol(mod, "first@*"), 1);
    write_symbol(mod, "first@probes.ptx", 5);
    int value = -1;
    FAILS(cw_symbol_read(symbol_of(mod, "first@*"), &value, sizeof value), CW_E_AMBIGUOUS,
          "first@0", "first@1");
    cr_assert(value == -1 && read_symbol(mod, "first@0") == 1 && read_symbol(mod, "first@1") == 5);
    OK(cw_module_release(mod));
}

Test(loading, a_copy_forgotten_after_instantiating_gives_a_warning_at_launch) {
    const char *files[] = {built("modules/probes.cubin"), built("modules/probes.cubin")};
    OK(cw_module_load_files(ctx, files, 2, NULL, &mod));
    OK(ADD_PROBE("count@1", .flags = 0));
    cw_exec *exec = instantiate(graph);
    write_symbol(mod, "last@0", 5);
    cr_assert_str_empty(warnings);
    run(exec);
    cr_assert_not_null(strstr(warnings, "kernel count is in the same unit as 'last@1'"), "%s",
                       warnings);
    OK(cw_module_release(mod));
}

#define PTX(version, body) ".version " version "\n.target sm_75\n.address_size 64\n" body

static cw_status load_text(const char *text, cw_module **out) {
    return cw_module_load_memory(ctx, text, strlen(text), CW_DESC(module, .name = "typed.ptx"),
                                 out);
}

Test(loading, ptx_as_people_save_it) {
    OK(load_text("\xef\xbb\xbf// caf\xc3\xa9\r\n" PTX("8.0", ".const .u32 k = 12;\r\n"), &mod));
    cr_assert_eq(read_symbol(mod, "k"), 12);
    OK(cw_module_release(mod));
}

static cw_status link_texts(const char *first, const char *second, cw_module **out) {
    cw_image *images[2];
    OK(cw_image_open_memory(first, strlen(first), CW_DESC(image, .name = "a.ptx"), &images[0]));
    OK(cw_image_open_memory(second, strlen(second), CW_DESC(image, .name = "b.ptx"), &images[1]));
    const cw_status status = cw_module_load_images(ctx, images, 2, NULL, out);
    OK(cw_image_release(images[0]));
    OK(cw_image_release(images[1]));
    return status;
}

#define USER_OF_K(own)                                                                  \
    PTX("8.0", ".extern .const .u32 k;\n.const .u32 " own " = 2;\n"                     \
               ".visible .entry sum(.param .u64 p) {\n.reg .u64 a; .reg .u32 x, y;\n"   \
               "ld.param.u64 a, [p]; ld.const.u32 x, [k]; ld.const.u32 y, [" own "];\n" \
               "add.u32 x, x, y; st.u32 [a], x; ret;\n}\n")

Test(loading, private_and_unused_variables_survive_linking) {
    static const char owner[] = PTX("8.0", ".visible .const .u32 k = 30;\n.const .u32 mine = 1;\n");
    OK(link_texts(owner, USER_OF_K("theirs"), &mod));
    cw_buffer *out = new_buffer(4, 0);
    write_symbol(mod, "theirs", 4);
    OK(cw_launch(PROBE("sum", ONE_THREAD, CW_ARGS(cw_buf(out))), NULL));
    cr_assert_eq(read_int(out, 0), 34);
    cr_assert_eq(read_symbol(mod, "mine"), 1);
    OK(cw_module_release(mod));

    cw_symbol *symbol;
    OK(link_texts(owner, USER_OF_K("mine"), &mod));
    FAILS(cw_module_find_symbol(mod, "mine@*", &symbol), CW_E_AMBIGUOUS, "mine");
    OK(cw_launch(PROBE("sum", ONE_THREAD, CW_ARGS(cw_buf(out))), NULL));
    cr_assert_eq(read_int(out, 0), 32);
    OK(cw_module_release(mod));
}

static void need_sm_90(void) {
    cw_context_info device = {.struct_size = sizeof device};
    OK(cw_context_get_info(ctx, &device));
    if (device.sm != 90)
        cr_skip_test("modules/formats is built for sm_90");
}

Test(loading, private_copies_in_linked_objects_are_all_reached) {
    need_sm_90();
    const char *files[] = {built("modules/formats/left.o"), built("modules/formats/right.o")};
    OK(cw_module_load_files(ctx, files, 2, NULL, &mod));
    cw_buffer *out = new_buffer(8, 0);
    OK(ADD(constant, .module = mod, .symbol = "mixed@*", .value = cw_i32(5)));
    OK(ADD_PROBE("left", CW_ARGS(cw_slice(cw_buf(out), 0, 4))));
    OK(ADD_PROBE("right", CW_ARGS(cw_slice(cw_buf(out), 4, 4))));
    run(instantiate(graph));
    cr_assert(read_int(out, 0) == 5 && read_int(out, 1) == 5);
    OK(cw_module_release(mod));
}

Test(loading, a_device_linked_object_loads) {
    need_sm_90();
    mod = load_module("formats/both.o");
    cw_buffer *out = new_buffer(4, 0);
    OK(ADD(constant, .module = mod, .symbol = "mixed@right.cu", .value = cw_i32(3)));
    OK(ADD_PROBE("right", CW_ARGS(cw_buf(out))));
    run(instantiate(graph));
    cr_assert_eq(read_int(out, 0), 3);
}

Test(provoked, ptx_that_does_not_compile_gives_the_log, .init = open_gpu_scene,
     .fini = close_scene) {
    FAILS(load_text(PTX("8.0", ".visible .entry k() {\nfrobnicate.u32;\nret;\n}\n"), &mod),
          CW_E_COMPILE, "typed.ptx", "line 5");
    FAILS(load_text(PTX("25.0", ".visible .entry k() { ret; }\n"), &mod), CW_E_NO_TARGET, "25.0",
          "this driver", "-gencode");
    FAILS(
        link_texts(PTX("8.0", ".visible .const .u32 k;\n.visible .entry bad() {\nfrobnicate;\n}\n"),
                   USER_OF_K("theirs"), &mod),
        CW_E_COMPILE, "a.ptx", "line 6");
}

/* The toolkit's own, or any that the dynamic loader finds. */
static const char *find_curand(void) {
    void *library = dlopen(CUDA_ROOT "/lib64/libcurand.so.10", RTLD_LAZY);
    library = library ? library : dlopen("libcurand.so.10", RTLD_LAZY);
    struct link_map *map = NULL;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        cr_skip_test("needs cuRAND");
    return map ? map->l_name : "";
}

static bool holds_initial_value(cw_module *module, size_t unit, const cw_variable_info *variable) {
    char name[64];
    (void)snprintf(name, sizeof name, "%s@%zu", variable->name, unit);
    unsigned char *got = calloc(3, variable->size);
    unsigned char *wanted = got + variable->size;
    const unsigned char *zeros = wanted + variable->size;
    memcpy(wanted, variable->initial, variable->initial_size);
    OK(cw_symbol_read(symbol_of(module, name), got, variable->size));
    const bool holds =
        memcmp(got, wanted, variable->size) == 0 && memcmp(got, zeros, variable->size) != 0;
    free(got);
    return holds;
}

Test(loading, curands_table_reads_as_its_image_says_in_every_unit) {
    cw_context_info device = {.struct_size = sizeof device};
    cw_image_info info = {.struct_size = sizeof info};
    cw_image *image;
    OK(cw_context_get_info(ctx, &device));
    OK(cw_image_open_file(find_curand(), CW_DESC(image, .sm = device.sm), &image));
    OK(cw_image_get_info(image, &info));
    OK(cw_module_load_file(ctx, info.name, NULL, &mod));

    size_t copies = 0;
    for (size_t u = 0; u < info.unit_count; u++) {
        cw_unit_info unit = {.struct_size = sizeof unit};
        OK(cw_image_get_unit(image, u, &unit));
        for (size_t v = 0; v < unit.variable_count; v++) {
            cw_variable_info variable = {.struct_size = sizeof variable};
            OK(cw_image_get_variable(image, u, v, &variable));
            if (strcmp(variable.name, "mrg32k3aM1") != 0)
                continue;
            cr_assert(holds_initial_value(mod, u, &variable), "unit %zu", u);
            copies++;
        }
    }
    cw_symbol_info every = {.struct_size = sizeof every};
    OK(cw_symbol_get_info(symbol_of(mod, "mrg32k3aM1@*"), &every));
    cr_assert(copies > 1 && every.copy_count == copies);
    cr_log_info("%zu copies of %zu bytes in %zu units", copies, every.size, info.unit_count);
    OK(cw_module_release(mod));
    OK(cw_image_release(image));
}
