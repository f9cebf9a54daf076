#include "driver/builtin.h"

#include <stdio.h>

/* Each source is in two parts: before it touches memory, and from there on. */
typedef struct source {
    const char *name;
    const char *prologue;
    const char *rest;
} source;

static const source write_rectangle = {
    "write",
    ".visible .entry write(.param .align 8 .b8 p[64])\n"
    "{\n"
    "    .reg .u32 block, blocks, threads, thread;\n"
    "    .reg .u64 to, to_pitch, from, from_pitch, value, size, count, rows;\n"
    "    .reg .u64 first, step, row, row_step, i, source, target;\n"
    "    .reg .pred finished, copies, ld1, ld2, ld4, ld8, st1, st2, st4, st8;\n"
    "    ld.param.u64 to, [p + 0];\n"
    "    ld.param.u64 to_pitch, [p + 8];\n"
    "    ld.param.u64 from, [p + 16];\n"
    "    ld.param.u64 from_pitch, [p + 24];\n"
    "    ld.param.u64 value, [p + 32];\n"
    "    ld.param.u64 size, [p + 40];\n"
    "    ld.param.u64 count, [p + 48];\n"
    "    ld.param.u64 rows, [p + 56];\n"
    "    setp.ne.u64 copies, from, 0;\n"
    "    setp.eq.u64 st1, size, 1;\n"
    "    and.pred ld1, st1, copies;\n"
    "    setp.eq.u64 st2, size, 2;\n"
    "    and.pred ld2, st2, copies;\n"
    "    setp.eq.u64 st4, size, 4;\n"
    "    and.pred ld4, st4, copies;\n"
    "    setp.eq.u64 st8, size, 8;\n"
    "    and.pred ld8, st8, copies;\n"
    "    mov.u32 block, %ctaid.x;\n"
    "    mov.u32 blocks, %nctaid.x;\n"
    "    mov.u32 threads, %ntid.x;\n"
    "    mov.u32 thread, %tid.x;\n"
    "    cvt.u64.u32 first, thread;\n"
    "    mad.wide.u32 first, block, threads, first;\n"
    "    mul.wide.u32 step, blocks, threads;\n"
    "    mov.u32 block, %ctaid.y;\n"
    "    mov.u32 blocks, %nctaid.y;\n"
    "    cvt.u64.u32 row, block;\n"
    "    cvt.u64.u32 row_step, blocks;\n",
    "each_row:\n"
    "    setp.ge.u64 finished, row, rows;\n"
    "    @finished ret;\n"
    "    mov.u64 i, first;\n"
    "each_piece:\n"
    "    setp.ge.u64 finished, i, count;\n"
    "    @finished add.u64 row, row, row_step;\n"
    "    @finished bra each_row;\n"
    "    mad.lo.u64 source, row, from_pitch, from;\n"
    "    mad.lo.u64 source, i, size, source;\n"
    "    mad.lo.u64 target, row, to_pitch, to;\n"
    "    mad.lo.u64 target, i, size, target;\n"
    "    @ld1 ld.global.u8 value, [source];\n"
    "    @ld2 ld.global.u16 value, [source];\n"
    "    @ld4 ld.global.u32 value, [source];\n"
    "    @ld8 ld.global.u64 value, [source];\n"
    "    @st1 st.global.u8 [target], value;\n"
    "    @st2 st.global.u16 [target], value;\n"
    "    @st4 st.global.u32 [target], value;\n"
    "    @st8 st.global.u64 [target], value;\n"
    "    add.u64 i, i, step;\n"
    "    bra each_piece;\n"
    "}\n"};

/* A module of its own, since older drivers cannot link it. */
static const source steer = {
    "steer",
    ".extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);\n"
    ".visible .entry steer(.param .align 8 .b8 p[48])\n"
    "{\n"
    "    .reg .u64 handle, condition, counter, passes, limit, count;\n"
    "    .reg .u32 value, after_pass;\n"
    "    .reg .pred has_condition, has_counter, has_passes, goes_on, at_limit;\n"
    "    ld.param.u64 handle, [p];\n"
    "    ld.param.u64 condition, [p + 8];\n"
    "    ld.param.u64 counter, [p + 16];\n"
    "    ld.param.u64 passes, [p + 24];\n"
    "    ld.param.u64 limit, [p + 32];\n"
    "    ld.param.u32 value, [p + 40];\n"
    "    ld.param.u32 after_pass, [p + 44];\n"
    "    setp.ne.u64 has_condition, condition, 0;\n"
    "    setp.ne.u64 has_counter, counter, 0;\n"
    "    setp.ne.u64 has_passes, passes, 0;\n"
    "    setp.ne.and.u32 goes_on, after_pass, 0, has_counter;\n"
    "    mov.u64 count, 0;\n",
    "    @has_condition ld.u32 value, [condition];\n"
    "    @goes_on ld.u64 count, [counter];\n"
    "    mad.wide.u32 count, after_pass, 1, count;\n"
    "    @has_counter st.u64 [counter], count;\n"
    "    @has_passes st.u32 [passes], count;\n"
    "    setp.ge.u64 at_limit, count, limit;\n"
    "    @at_limit mov.u32 value, 0;\n"
    "    {\n"
    "        .param .b64 first;\n"
    "        .param .b32 second;\n"
    "        st.param.b64 [first], handle;\n"
    "        st.param.b32 [second], value;\n"
    "        call.uni cudaGraphSetConditional, (first, second);\n"
    "    }\n"
    "}\n"};

_Static_assert(sizeof(cw_write) == 64 && sizeof(cw_steer) == 48, "the PTX has these layouts");

/* Where kernels can overlap it waits between its parts, which after a full edge costs nothing. */
static cw_status compile(const cw_context *context, const source *kernel, CUmodule *out) {
    const bool waits = context->features & CW_FEATURE_OVERLAP;
    char text[4096];
    (void)snprintf(text, sizeof text, "%s\n.address_size 64\n%s%s%s",
                   waits ? ".version 7.8\n.target sm_90" : ".version 6.0\n.target sm_50",
                   kernel->prologue, waits ? "    griddepcontrol.wait;\n" : "", kernel->rest);
    return CW_CU(cuModuleLoadDataEx, out, text, 0, NULL, NULL);
}

cw_status cw_builtin_get(cw_context *context, cw_builtin builtin, CUfunction *out) {
    static const source *const sources[] = {
        [CW_BUILTIN_WRITE] = &write_rectangle, [CW_BUILTIN_STEER] = &steer};
    _Static_assert(CW_COUNT_OF(sources) == CW_COUNT_OF(context->builtins), "one module each");

    CW_LOCK(&context->lock);
    CUmodule *module = &context->builtins[builtin].module;
    CUfunction *function = &context->builtins[builtin].function;
    if (!*module)
        CW_TRY_AT(compile(context, sources[builtin], module), "compiling cuwright's own kernels");
    if (!*function)
        CW_TRY(CW_CU(cuModuleGetFunction, function, *module, sources[builtin]->name));
    *out = *function;
    return CW_OK;
}
