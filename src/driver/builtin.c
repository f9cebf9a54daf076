#include "driver/builtin.h"

static const char source[] = ".version 6.0\n"
                             ".target sm_50\n"
                             ".address_size 64\n"
                             ".visible .entry " CW_BUILTIN_FILL64 "(\n"
                             "    .param .u64 p_to, .param .u64 p_value, .param .u64 p_count)\n"
                             "{\n"
                             "    .reg .u32 block, blocks, threads, thread;\n"
                             "    .reg .u64 to, value, count, i, step, address;\n"
                             "    .reg .pred finished;\n"
                             "    ld.param.u64 to, [p_to];\n"
                             "    ld.param.u64 value, [p_value];\n"
                             "    ld.param.u64 count, [p_count];\n"
                             "    cvta.to.global.u64 to, to;\n"
                             "    mov.u32 block, %ctaid.x;\n"
                             "    mov.u32 blocks, %nctaid.x;\n"
                             "    mov.u32 threads, %ntid.x;\n"
                             "    mov.u32 thread, %tid.x;\n"
                             "    cvt.u64.u32 i, thread;\n"
                             "    mad.wide.u32 i, block, threads, i;\n"
                             "    mul.wide.u32 step, blocks, threads;\n"
                             "again:\n"
                             "    setp.ge.u64 finished, i, count;\n"
                             "    @finished ret;\n"
                             "    mad.lo.u64 address, i, 8, to;\n"
                             "    st.global.u64 [address], value;\n"
                             "    add.u64 i, i, step;\n"
                             "    bra again;\n"
                             "}\n";

cw_status cw_builtin_get(cw_context *context, const char *name, CUfunction *out) {
    CW_LOCK(&context->lock);
    if (!context->builtins)
        CW_TRY_AT(CW_CU(cuModuleLoadDataEx, &context->builtins, source, 0, NULL, NULL),
                  "compiling cuwright's own kernels");
    return CW_CU(cuModuleGetFunction, out, context->builtins, name);
}
