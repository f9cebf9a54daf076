/* The kernels that stand for copies and fills in a fused kernel. */
#include "ptx/fuse/source.h"

#include <stdio.h>

void cw_ptx_write_transfer(bool copies, uint32_t element_size, char out[CW_PTX_TRANSFER_ROOM]) {
    static const struct {
        const char *type, *registers;
    } elements[] = {{".u8", "%h"}, {".u16", "%h"}, {".u32", "%w"}, {".u64", "%d"}};
    /* Floats come in fours far more often than doubles do in pairs. */
    const bool is_vector = element_size == 16;
    const char *type = is_vector ? ".v4.u32" : elements[__builtin_ctz(element_size)].type;
    const char *value =
        is_vector ? "{%w, %x, %y, %z}" : elements[__builtin_ctz(element_size)].registers;

    char read[128];
    if (copies)
        (void)snprintf(read, sizeof read,
                       "ld.param.u64 %%a, [from];\nadd.s64 %%a, %%a, %%offset;\n"
                       "ld.global%s %s, [%%a];",
                       type, value);
    else if (is_vector)
        (void)snprintf(read, sizeof read, "ld.param.v2.u32 {%%w, %%x}, [from];\n%s",
                       "ld.param.v2.u32 {%y, %z}, [from];");
    else
        (void)snprintf(read, sizeof read, "ld.param%s %s, [from];", type, value);
    (void)snprintf(out, CW_PTX_TRANSFER_ROOM,
                   ".version 6.0\n.target sm_50\n.address_size 64\n"
                   ".entry transfer(.param .u64 to, .param .u64 from, .param .u32 count) {\n"
                   ".reg .pred %%done; .reg .b16 %%h; .reg .b64 %%d, %%a, %%offset;\n"
                   ".reg .b32 %%w, %%x, %%y, %%z, %%i, %%block, %%size, %%count;\n"
                   "mov.u32 %%i, %%tid.x; mov.u32 %%block, %%ctaid.x; mov.u32 %%size, %%ntid.x;\n"
                   "mad.lo.u32 %%i, %%block, %%size, %%i;\n"
                   "ld.param.u32 %%count, [count];\n"
                   "setp.ge.u32 %%done, %%i, %%count;\n"
                   "@%%done ret;\n"
                   "mul.wide.u32 %%offset, %%i, %u;\n"
                   "%s\n"
                   "ld.param.u64 %%a, [to];\n"
                   "add.s64 %%a, %%a, %%offset;\n"
                   "st.global%s [%%a], %s;\n"
                   "}\n",
                   element_size, read, type, value);
}
