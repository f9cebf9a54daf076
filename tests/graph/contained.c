/* Loading a module whose faults are to be contained. */
#include "../support/scene.h"

#include <math.h>

TestSuite(contained_modules, .init = open_planned_scene, .fini = close_scene);

#define CONTAINED(...) CW_DESC(module, .flags = CW_MODULE_CONTAIN_FAULTS, __VA_ARGS__)
#define HEAD ".version 7.0\n.target sm_75\n.address_size 64\n"

static void load_text(const char *text, double time_limit) {
    mod = load_module_with("scalar.ptx", CONTAINED(.time_limit = time_limit));
    OK(cw_module_reload(mod, CW_DESC(reload, .data = text, .size = strlen(text))));
}

Test(contained_modules, need_ptx_and_a_sensible_limit) {
    cw_module *none;
    const char *ptx = built("modules/scalar.ptx");
    FAILS(cw_module_load_file(ctx, built("modules/scalar.cubin"), CONTAINED(.name = NULL), &none),
          CW_E_NO_TARGET, "CW_MODULE_CONTAIN_FAULTS", "-gencode");
    FAILS(cw_module_load_file(ctx, ptx, CONTAINED(.time_limit = -1), &none), CW_E_INVALID,
          ".time_limit");
    FAILS(cw_module_load_file(ctx, ptx, CONTAINED(.time_limit = NAN), &none), CW_E_INVALID,
          ".time_limit");
    FAILS(cw_module_load_file(ctx, ptx, CW_DESC(module, .time_limit = 1), &none), CW_E_INVALID,
          "needs CW_MODULE_CONTAIN_FAULTS");
    load_module_with("scalar.ptx", CW_DESC(module, .flags = CW_MODULE_CONTAIN_FAULTS |
                                                            CW_MODULE_OVERLAP_LAUNCHES));
    HOLDS(warnings, "CW_MODULE_OVERLAP_LAUNCHES has no effect");
}

Test(contained_modules, refuse_only_the_kernels_that_cannot_be_checked) {
    load_text(HEAD ".visible .entry good() { ret; }\n.visible .entry bad() { bar.sync 1, 64; }\n",
              0);
    OK(ADD(kernel, .module = mod, .kernel = "good", ONE_THREAD));
    FAILS(ADD(kernel, .module = mod, .kernel = "bad", ONE_THREAD), CW_E_UNSUPPORTED, "kernel bad",
          "the instruction bar, at line 5");
    static const char worse[] = HEAD ".visible .entry good() { bar.sync 1, 64; }\n";
    FAILS(cw_module_reload(mod, CW_DESC(reload, .data = worse, .size = sizeof worse)),
          CW_E_UNSUPPORTED, "good", "cannot be contained");
}

Test(contained_modules, refuse_a_kernel_that_is_linked_with_a_cubin) {
    static const char *const libraries[] = {"fixed_owner.ptx", "fixed_owner.cubin"};
    for (size_t i = 0; i < 2; i++) {
        const char *paths[] = {built("modules/fixed_user.ptx"), built("modules/%s", libraries[i])};
        cw_module *linked;
        OK(cw_module_load_files(ctx, paths, 2, CONTAINED(.name = NULL), &linked));
        const cw_status status = ADD(kernel, .module = linked, .kernel = "in_user", ONE_THREAD,
                                     CW_ARGS(cw_buf(new_buffer(64, 0))));
        if (i)
            FAILS(status, CW_E_UNSUPPORTED, "cannot be contained", "fixed_owner.cubin");
        else
            OK(status);
        OK(cw_module_release(linked));
    }
}

Test(contained_modules, warn_if_a_loop_may_be_rounded_differently) {
    static const char text[] =
        HEAD ".visible .entry decay(.param .u64 p, .param .u32 n) {\n"
             ".reg .b64 %p; .reg .b32 %n; .reg .f32 %x, %y; .reg .pred %c;\n"
             "ld.param.u64 %p, [p]; ld.param.u32 %n, [n]; ld.f32 %x, [%p];\n"
             "L: add.f32 %y, %x, 0f3f800000; mul.f32 %x, %y, 0f3f000001;\n"
             "sub.u32 %n, %n, 1; setp.ne.u32 %c, %n, 0; @%c bra L; st.f32 [%p], %x; }\n";
    load_text(text, 0);
    SAME_TEXT(warnings, "");
    load_text(text, 1);
    HOLDS(warnings, "may change the last bits of results in 1 function, starting with decay");
}
