#include "kernels.h"

#include "../graph/pointers.h"

// clang-format off
static const char kernels[] =
    ".version 8.0\n.target sm_75\n.address_size 64\n"
    ".const .align 8 .b8 setting[16];\n"
    KERNEL("store_member", ".param .align 8 .b8 s[16]",
           "ld.param.u64 %a, [s]; ld.param.u32 %x, [s+8]; st.global.u32 [%a], %x;")
    KERNEL("fetch_first_texel", ".param .u64 to, .param .u64 texture",
           "ld.param.u64 %a, [to]; ld.param.u64 %b, [texture]; mov.u32 %x, 0;"
           "tex.1d.v4.u32.s32 {%x, %y, %z, %w}, [%b, {%x}]; st.global.u32 [%a], %x;")
    KERNEL("add_up_shape", ".param .u64 to",
           "mov.u32 %x, %nctaid.x; mov.u32 %y, %ntid.x; mov.u32 %z, %dynamic_smem_size;"
           "add.u32 %x, %x, %y; add.u32 %x, %x, %z; ld.param.u64 %a, [to]; st.global.u32 [%a], %x;")
    KERNEL("store_setting", "",
           "ld.const.u32 %x, [setting]; ld.const.u64 %a, [setting+8]; st.global.u32 [%a], %x;")
    KERNEL("paint", ".param .u64 surface",
           "ld.param.u64 %a, [surface]; mov.u32 %x, 0; sust.b.1d.b32.trap [%a, {%x}], {%x};");
// clang-format on

cw_module *load_kernels(void) {
    cw_module *module;
    OK(cw_module_load_memory(ctx, kernels, sizeof kernels - 1, NULL, &module));
    return module;
}

cw_status reload_kernels(cw_module *module) {
    return cw_module_reload(module, CW_DESC(reload, .data = kernels, .size = sizeof kernels - 1));
}
