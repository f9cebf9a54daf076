/* Files in rare forms run as they do when the driver loads them itself. */
#include "../support/scene.h"

#include <stdlib.h>

TestSuite(formats, .init = open_gpu_scene, .fini = close_scene);

static void reload_from(const void *data, size_t size) {
    OK(cw_module_reload(mod, CW_DESC(reload, .data = data, .size = size)));
}

Test(formats, a_cubin_that_lacks_its_final_zero) {
    size_t size;
    char *cubin = read_file(built("modules/probes.cubin"), &size);
    cubin[size - 1] = 1;
    reload_from(cubin, size - 1);
    free(cubin);
    cw_buffer *out = new_buffer(4, 0);
    add_increment(graph, cw_buf(out), cw_i32(6));
    run(instantiate(graph));
    cr_assert_eq(read_int(out, 0), 6);
}

Test(formats, an_extensible_whole_program) {
    cw_buffer *left = new_buffer(4, 0);
    OK(ADD(kernel, .module = load_module("extensible.cubin"), .kernel = "count_down", ONE_THREAD,
           CW_ARGS(cw_buf(left))));
    cw_module *from_ptx;
    OK(cw_module_load_file(ctx, built("modules/extensible.fatbin"),
                           CW_DESC(module, .flags = CW_MODULE_OVERLAP_LAUNCHES), &from_ptx));
    OK(ADD(kernel, .module = from_ptx, .kernel = "count_down", ONE_THREAD, CW_ARGS(cw_buf(left))));
    OK(cw_module_release(from_ptx));
    run(instantiate(graph));
    cr_assert_eq(read_int(left, 0), -2);
}

Test(formats, parameters_in_the_body) {
    static const char text[] =
        ".version 1.2\n.target sm_13\n.entry add {\n"
        ".param .u8 amount;\n.reg .u32 a, b;\n.reg .u64 p;\n.param .u64 word;\n"
        "ld.param.u64 p, [word];\nld.param.u8 a, [amount];\n"
        "ld.global.u32 b, [p];\nadd.u32 a, a, b;\nst.global.u32 [p], a;\n}\n";
    reload_from(text, sizeof text);
    cw_buffer *out = new_buffer(4, 0);
    OK(ADD_PROBE("add", CW_ARGS(cw_u8(200), cw_buf(out))));
    OK(ADD_PROBE("add", CW_ARGS(cw_u8(100), cw_buf(out))));
    SAME_TEXT(edges(), "1>2");
    run(instantiate(graph));
    cr_assert_eq(read_int(out, 0), 300);
}

/* The constant is fixed, so the kernel is printed again. */
Test(formats, rare_declarations) {
    static const char text[] =
        ".version 7.0 .target sm_75 .address_size 64 .file 1 \"c:\\\" .func (.reg .u32 r) two()\n"
        ".align 8 .const .u32 gain; .attribute(.managed) .global .u32 offset = 30;\n"
        ".global .u32 slot<WARP_SZ>; .func (.reg .u32 r) two() { mov.u32 r, 2; ret; }\n"
        ".entry k(.align 16 .param .u32 n) { .align 4 .reg .u32 r<WARP_SZ>;\n"
        "ld.param.u32 r0, [n]; ld.const.u32 r1, [gain]; ld.global.u32 r2, [offset]; call (r3), "
        "two;\n"
        "mad.lo.u32 r0, r0, r1, r2; add.u32 r0, r0, r3; add.u32 r0, r0, (-16 | 1) >> 60;\n"
        "st.global.u32 [slot7], r0; }\n";
    const cw_binding fixed = {"gain", cw_u32(100)};
    cw_module *module;
    OK(cw_module_load_memory(ctx, text, sizeof text,
                             CW_DESC(module, .fixed = &fixed, .fixed_count = 1), &module));
    OK(ADD(kernel, .module = module, .kernel = "k", ONE_THREAD, CW_ARGS(cw_u32(4))));
    run(instantiate(graph));
    int value;
    OK(cw_symbol_read(symbol_of(module, "slot7"), &value, sizeof value));
    cr_assert_eq(value, 4 * 100 + 30 + 2 - 1);
    OK(cw_module_release(module));
}

Test(formats, an_array_in_shared_memory_that_another_file_defines) {
    const char *paths[] = {built("modules/formats/tile_user.ptx"),
                           built("modules/formats/tile_helper.ptx"),
                           built("modules/formats/tile_owner.ptx")};
    OK(cw_module_reload(mod, CW_DESC(reload, .paths = paths, .path_count = 3)));
    cw_buffer *out = new_buffer(4, 0);
    OK(cw_launch(PROBE("add_up", .grid = {1}, .block = {32}, CW_ARGS(cw_buf(out))), NULL));
    cr_assert_eq(read_int(out, 0), 31 * 32 / 2);
}
