#include "pointers.h"

#define COPY "ld.global.u32 %x, [%b]; st.global.u32 [%a], %x;"

// clang-format off
const char pointer_kernels[] =
    ".version 8.0\n.target sm_75\n.address_size 64\n"
    ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);\n"
    ".const .align 8 .b64 slots[4];\n"
    ".const .align 8 .b64 many[100];\n"
    ".global .align 4 .u32 left;\n"
    ".global .align 4 .u32 right;\n"
    ".global .align 4 .u32 table[32];\n"
    KERNEL("copy", ".param .u64 to, .param .u64 from",
           "ld.param.u64 %a, [to]; ld.param.u64 %b, [from];" COPY)
    KERNEL("copy_and_print", ".param .u64 to, .param .u64 from",
           "ld.param.u64 %a, [to]; ld.param.u64 %b, [from];" COPY
           "{ .param .b64 f; .param .b64 a; .param .b32 r; st.param.b64 [f], 0;"
           " st.param.b64 [a], 0; call (r), vprintf, (f, a); }")
    KERNEL("ignore", ".param .u64 unused", "")
    KERNEL("store_address", ".param .u64 to, .param .u64 address",
           "ld.param.u64 %a, [to]; ld.param.u64 %b, [address]; st.global.u64 [%a], %b;")
    KERNEL("copy_in_struct", ".param .align 8 .b8 s[24]",
           "ld.param.u64 %a, [s+8]; ld.param.u64 %b, [s+16];" COPY)
    KERNEL("copy_in_constant", "",
           "ld.const.u64 %a, [slots]; ld.const.u64 %b, [slots+8];" COPY)
    KERNEL("store_to_any_slot", ".param .u64 index",
           "ld.param.u64 %b, [index]; shl.b64 %b, %b, 3; mov.u64 %a, many; add.u64 %a, %a, %b;"
           "ld.const.u64 %a, [%a]; st.global.u32 [%a], 1;")
    KERNEL("store_through_table", ".param .u64 table",
           "ld.param.u64 %b, [table]; ld.global.u64 %a, [%b]; st.global.u32 [%a], 1;")
    KERNEL("store_relative", ".param .u64 base, .param .u64 table",
           "ld.param.u64 %b, [table]; ld.global.u64 %b, [%b]; ld.param.u64 %a, [base];"
           "add.u64 %a, %a, %b; st.global.u32 [%a], 1;")
    KERNEL("sample", ".param .u64 to, .param .u64 texture",
           "ld.param.u64 %a, [to]; ld.param.u64 %b, [texture]; mov.u32 %x, 0;"
           "tex.1d.v4.u32.s32 {%x, %y, %z, %w}, [%b, {%x}]; st.global.u32 [%a], %x;")
    KERNEL("write_left", "", "st.global.u32 [left], 1;")
    KERNEL("write_right", "", "st.global.u32 [right], 1;")
    KERNEL("read_left", ".param .u64 to", "ld.param.u64 %a, [to]; mov.u64 %b, left;" COPY)
    KERNEL("take_ticket", "", ".global .align 4 .u32 next; atom.global.add.u32 %x, [next], 1;")
    KERNEL("fill_row", ".param .u64 to, .param .s32 row",
           "ld.param.u64 %a, [to]; ld.param.s32 %y, [row]; mov.u32 %x, %tid.x; mov.u32 %z, %ntid.x;"
           "mad.lo.s32 %x, %y, %z, %x; mul.wide.s32 %b, %x, 4; add.u64 %a, %a, %b;"
           "st.global.u32 [%a], %x;");
// clang-format on

static cw_module *loaded;

void load_pointer_kernels(void) {
    OK(cw_module_load_memory(ctx, pointer_kernels, sizeof pointer_kernels, NULL, &loaded));
    mod = loaded;
}

void release_pointer_kernels(void) {
    OK(cw_module_release(loaded));
    close_scene();
}
