/* The code of the kernels in builtin.h. */
#include "driver/builtin.h"

/* Threads stride along x, from `first` by `step`, and blocks along y, from `y` by `y`_step. */
#define PLACE_IN_GRID(y)                               \
    "    mov.u32 block, %ctaid.x;\n"                   \
    "    mov.u32 blocks, %nctaid.x;\n"                 \
    "    mov.u32 threads, %ntid.x;\n"                  \
    "    mov.u32 thread, %tid.x;\n"                    \
    "    cvt.u64.u32 first, thread;\n"                 \
    "    mad.wide.u32 first, block, threads, first;\n" \
    "    mul.wide.u32 step, blocks, threads;\n"        \
    "    mov.u32 block, %ctaid.y;\n"                   \
    "    mov.u32 blocks, %nctaid.y;\n"                 \
    "    cvt.u64.u32 " y ", block;\n"                  \
    "    cvt.u64.u32 " y "_step, blocks;\n"

static const cw_builtin_source write_rectangle = {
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
    "    and.pred ld8, st8, copies;\n" PLACE_IN_GRID("row"),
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
static const cw_builtin_source steer = {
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

static const cw_builtin_source watch = {
    "watch",
    ".visible .entry watch(.param .align 8 .b8 p[48])\n"
    "{\n"
    "    .reg .u32 block, blocks, threads, thread, node, after, born, dead, now, then, culprit;\n"
    "    .reg .u64 marker, regions, region_count, allowed, allowed_count;\n"
    "    .reg .u64 first, step, r, r_step, region, address, planned, size, mirror, i, j, at, end;\n"
    "    .reg .pred q, is_before, is_guard;\n"
    "    ld.param.u64 marker, [p + 0];\n"
    "    ld.param.u64 regions, [p + 8];\n"
    "    ld.param.u64 region_count, [p + 16];\n"
    "    ld.param.u64 allowed, [p + 24];\n"
    "    ld.param.u64 allowed_count, [p + 32];\n"
    "    ld.param.u32 node, [p + 40];\n"
    "    ld.param.u32 after, [p + 44];\n"
    "    setp.eq.u32 is_before, after, 0;\n" PLACE_IN_GRID("r"),
    "    or.b64 i, first, r;\n"
    "    setp.eq.u64 q, i, 0;\n"
    "    selp.u32 now, node, 0, is_before;\n"
    "    @q st.volatile.u32 [marker], now;\n"
    "    @q membar.sys;\n"
    "    sub.u64 r, r, r_step;\n"
    "each_region:\n"
    "    add.u64 r, r, r_step;\n"
    "    setp.ge.u64 q, r, region_count;\n"
    "    @q ret;\n"
    "    mad.lo.u64 region, r, 64, regions;\n"
    "    ld.u64 address, [region + 0];\n"
    "    ld.u64 planned, [region + 8];\n"
    "    ld.u64 size, [region + 16];\n"
    "    ld.u64 mirror, [region + 24];\n"
    "    ld.u32 born, [region + 32];\n"
    "    ld.u32 dead, [region + 36];\n"
    "    setp.le.u32 q, node, born;\n"
    "    setp.ge.or.u32 q, node, dead, q;\n"
    "    @q bra each_region;\n"
    "    setp.eq.u64 is_guard, mirror, 0;\n"
    "    sub.u64 i, first, step;\n"
    "each_byte:\n"
    "    add.u64 i, i, step;\n"
    "    setp.ge.u64 q, i, size;\n"
    "    @q bra each_region;\n"
    "    add.u64 at, address, i;\n"
    "    add.u64 j, mirror, i;\n"
    "    mov.u32 then, 0xa5;\n"
    "    ld.u8 now, [at];\n"
    "    @!is_before bra compare;\n"
    "    @is_guard st.u8 [at], then;\n"
    "    @!is_guard st.u8 [j], now;\n"
    "    bra each_byte;\n"
    "compare:\n"
    "    @!is_guard ld.u8 then, [j];\n"
    "    setp.eq.u32 q, now, then;\n"
    "    @q bra each_byte;\n"
    "    selp.u64 j, 0, allowed_count, is_guard;\n"
    "each_range:\n"
    "    setp.eq.u64 q, j, 0;\n"
    "    @q bra stray;\n"
    "    sub.u64 j, j, 1;\n"
    "    mad.lo.u64 at, j, 16, allowed;\n"
    "    ld.u64 end, [at + 8];\n"
    "    ld.u64 at, [at];\n"
    "    sub.u64 end, end, at;\n"
    "    sub.u64 at, planned, at;\n"
    "    add.u64 at, at, i;\n"
    "    setp.lt.u64 q, at, end;\n"
    "    @q bra each_byte;\n"
    "    bra each_range;\n"
    "stray:\n"
    "    atom.global.cas.b32 culprit, [region + 56], 0, node;\n"
    "    setp.eq.u32 q, culprit, 0;\n"
    "    setp.eq.or.u32 q, culprit, node, q;\n"
    "    add.u64 end, i, 1;\n"
    "    @q red.global.min.u64 [region + 40], i;\n"
    "    @q red.global.max.u64 [region + 48], end;\n"
    "    bra each_byte;\n"
    "}\n"};

static const cw_builtin_source stamp = {
    "stamp",
    ".visible .entry stamp(.param .align 8 .b8 p[40])\n"
    "{\n"
    "    .reg .u32 after;\n"
    "    .reg .u64 start, count, spans, room, node, now, then, slot;\n"
    "    .reg .pred q;\n"
    "    ld.param.u64 start, [p + 0];\n"
    "    ld.param.u64 count, [p + 8];\n"
    "    ld.param.u64 spans, [p + 16];\n"
    "    ld.param.u64 room, [p + 24];\n"
    "    ld.param.u32 node, [p + 32];\n"
    "    ld.param.u32 after, [p + 36];\n",
    "    mov.u64 now, %globaltimer;\n"
    "    setp.eq.u32 q, after, 0;\n"
    "    @q st.global.u64 [start], now;\n"
    "    @q ret;\n"
    "    ld.global.u64 then, [start];\n"
    "    atom.global.add.u64 slot, [count], 1;\n"
    "    setp.ge.u64 q, slot, room;\n"
    "    @q ret;\n"
    "    mad.lo.u64 slot, slot, 24, spans;\n"
    "    st.global.u64 [slot + 0], then;\n"
    "    st.global.u64 [slot + 8], now;\n"
    "    st.global.u64 [slot + 16], node;\n"
    "}\n"};

_Static_assert(sizeof(cw_write) == 64 && sizeof(cw_steer) == 48 && sizeof(cw_watch) == 48 &&
                   sizeof(cw_region) == 64 && sizeof(cw_stamp) == 40,
               "the PTX has these layouts");

const cw_builtin_source *const cw_builtin_sources[CW_BUILTIN_COUNT] = {
    [CW_BUILTIN_WRITE] = &write_rectangle,
    [CW_BUILTIN_STEER] = &steer,
    [CW_BUILTIN_WATCH] = &watch,
    [CW_BUILTIN_STAMP] = &stamp,
};
