/* What modules and symbols do with no GPU. */
#include "../support/scene.h"
#include "module/module.h"

#include <stdlib.h>
#include <string.h>

TestSuite(modules, .init = open_planned_scene, .fini = close_scene);

static cw_module *load_pair(const char *first, const char *second, const char *format) {
    const char *files[] = {built("modules/%s.%s", first, format),
                           built("modules/%s.%s", second, format)};
    cw_module *pair;
    OK(cw_module_load_files(ctx, files, 2, NULL, &pair));
    return pair;
}

static cw_symbol_info info_of(cw_module *module, const char *name) {
    cw_symbol_info info = {.struct_size = sizeof info};
    OK(cw_symbol_get_info(symbol_of(module, name), &info));
    return info;
}

Test(modules, symbols_know_their_name_size_and_space) {
    const cw_symbol_info table = info_of(load_module("table.ptx"), "table");
    cr_assert_str_eq(table.name, "ns::table");
    cr_assert_str_eq(table.symbol, "_ZN2ns5tableE");
    cr_assert(table.size == 40 && table.copy_count == 1 && table.space == CW_SPACE_CONSTANT);
    cr_assert_eq(info_of(mod, "counter").space, CW_SPACE_GLOBAL);
    cr_assert_eq(info_of(mod, "shared_with_host").space, CW_SPACE_MANAGED);
    cr_assert_eq(cw_symbol_size(symbol_of(mod, "nameless")), 4);
}

Test(modules, transfers_stay_inside_the_variable) {
    cw_symbol *first = symbol_of(mod, "first");
    double value = 0;
    FAILS(cw_symbol_write(first, &value, 8), CW_E_MISMATCH, "'first' is 4 bytes, not 8");
    FAILS(cw_symbol_read(first, &value, 2), CW_E_MISMATCH, "cw_symbol_read_at");
    FAILS(cw_symbol_write_at(first, 3, &value, 2), CW_E_MISMATCH, "2 bytes at offset 3");
    FAILS(cw_symbol_read_at(first, SIZE_MAX, &value, 2), CW_E_MISMATCH, "do not fit");
    FAILS(cw_symbol_write(first, NULL, 4), CW_E_INVALID, "NULL");
    FAILS(cw_buffer_write(new_buffer(4, 0), 0, &value, 8), CW_E_MISMATCH, "8 bytes");
}

Test(modules, header_constants_have_copies_and_linked_ones_do_not) {
    static const char *const formats[] = {"ptx", "cubin", "fatbin"};
    for (size_t i = 0; i < 3; i++) {
        cw_module *whole = load_pair("scene_locate", "scene_shade", formats[i]);
        cw_module *linked = load_pair("scene_locate_rdc", "scene_shade_rdc", formats[i]);
        cw_symbol *symbol;
        FAILS(cw_module_find_symbol(whole, "cells", &symbol), CW_E_AMBIGUOUS, "cells@0", "cells@1",
              "cells@*");
        cr_assert_eq(info_of(whole, "cells@*").copy_count, 2);
        cr_assert_eq(info_of(linked, "cells").copy_count, 1);
        FAILS(ADD(fill, .to = cw_var(symbol_of(whole, "cells@*"))), CW_E_AMBIGUOUS, "2 copies");
        OK(cw_module_release(whole));
        OK(cw_module_release(linked));
    }
}

Test(modules, a_missing_definition_is_named) {
    cw_module *module;
    FAILS(cw_module_load_file(ctx, built("modules/scene_shade_rdc.cubin"), NULL, &module),
          CW_E_COMPILE, "scene_shade_rdc.cubin", "materials");
    cr_assert_null(module);
}

Test(modules, a_launch_takes_one_copy_of_a_kernel) {
    mod = load_pair("probes", "probes", "cubin");
    FAILS(ADD_PROBE("count", .flags = 0), CW_E_AMBIGUOUS, "count()@0", "count()@1");
    FAILS(ADD_PROBE("count@*", .flags = 0), CW_E_AMBIGUOUS, "needs exactly one");
    OK(ADD_PROBE("count@1", .flags = 0));
    OK(cw_module_release(mod));
}

Test(modules, a_forgotten_copy_warns_once) {
    mod = load_pair("physics_setup", "physics_step", "fatbin");
    const cw_value state = graph_buffer(16);
    OK(ADD(constant, .module = mod, .symbol = "dt@0", .value = cw_f64(1)));
    OK(ADD(constant, .module = mod, .symbol = "mass@0", .value = cw_f64(1)));
    OK(ADD(constant, .module = mod, .symbol = "mass@1", .value = cw_f64(2)));
    OK(ADD_PROBE("place", CW_ARGS(state)));
    cr_assert_str_empty(warnings);
    OK(ADD_PROBE("step", CW_ARGS(state)));
    OK(ADD_PROBE("step", CW_ARGS(state)));
    cr_assert_not_null(strstr(warnings, "kernel step is in the same unit as 'dt@1'"), "%s",
                       warnings);
    cr_assert_eq(strchr(warnings, '\n'), strrchr(warnings, '\n'), "%s", warnings);
    OK(cw_module_release(mod));
}

Test(modules, a_constant_that_a_device_link_cut_off_is_refused) {
    cw_context *hopper;
    OK(cw_context_create(CW_DESC(context, .plan_for_sm = 90), &hopper));
    OK(cw_module_load_file(hopper, built("modules/formats/both.o"), NULL, &mod));
    OK(cw_context_release(hopper));
    cr_assert_eq(info_of(mod, "mixed@right.cu").size, 4);
    const cw_code *code = &mod->generation->catalog.units[0].code;
    bool cut_off = false;
    for (size_t i = 0; i < code->variables.count; i++)
        cut_off |= code->variables.items[i].cut_off;
    cw_symbol *symbol;
    if (cut_off)
        FAILS(cw_module_find_symbol(mod, "mixed@*", &symbol), CW_E_BAD_IMAGE, "'mixed@0.0'",
              "no memory");
    OK(cw_module_release(mod));
    if (!cut_off)
        cr_skip_test("this nvcc links the file whole");
}

Test(modules, memory_and_names_are_copied) {
    size_t size;
    char *bytes = read_file(built("modules/table.cubin"), &size);
    char name[] = "plugin";
    OK(cw_module_load_memory(ctx, bytes, size, CW_DESC(module, .name = name), &mod));
    memset(bytes, 0, size);
    free(bytes);
    name[0] = '?';
    cr_assert_eq(info_of(mod, "table").size, 40);
    FAILS(ADD_PROBE("totl", .flags = 0), CW_E_NOT_FOUND, "plugin", "ns::total");
    OK(cw_module_release(mod));
}

Test(modules, a_module_with_no_kernels_says_why_that_happens) {
    static const char ptx[] = ".version 8.0\n.target sm_75\n.address_size 64\n.const .u32 k;\n";
    OK(cw_module_load_memory(ctx, ptx, sizeof ptx, NULL, &mod));
    FAILS(ADD_PROBE("scale", .flags = 0), CW_E_NOT_FOUND, "no kernels at all", "device link");
    OK(cw_module_release(mod));
}

Test(modules, loading_refuses_what_is_not_there) {
    cw_module *module;
    FAILS(cw_module_load_file(ctx, built("absent.ptx"), NULL, &module), CW_E_IO, "absent.ptx");
    FAILS(cw_module_load_file(ctx, NULL, NULL, &module), CW_E_INVALID, "NULL");
    FAILS(cw_module_load_files(ctx, NULL, 0, NULL, &module), CW_E_INVALID, "at least one");
    FAILS(cw_module_load_images(ctx, (cw_image *[]){NULL}, 1, NULL, &module), CW_E_INVALID,
          "images[0]");

    cw_context *old;
    OK(cw_context_create(CW_DESC(context, .plan_for_sm = 70), &old));
    FAILS(cw_module_load_file(old, built("modules/fill.fatbin"), NULL, &module), CW_E_NO_TARGET,
          "compute_75", "sm_70");
    OK(cw_context_release(old));
}
