/* Most idioms are written as nvcc writes them. The others are legal PTX that an analysis could get
 * wrong. launch.c gives the parameters (k_), the constants (c_) and the globals (g_) their values.
 */
#include "idioms.h"

#include "base/vec.h"

// clang-format off
#define THREAD_ID(to, axis)                                                                       \
    "mov.u32 $r7, %ctaid." axis "; mov.u32 $r8, %ntid." axis "; mov.u32 $r9, %tid." axis "; "    \
    "mad.lo.s32 " to ", $r7, $r8, $r9; "

/* $x9 is the address of element `index` of the 32-bit array at `base`. */
#define ELEMENT(base, index) "mul.wide.$t32 $x8, " index ", 4; add.s64 $x9, " base ", $x8; "

#define TOUCH(address)                                                                            \
    "<ld$g.u32 $r6, [" address "]|st$g.u32 [" address "], 7|red$g.add.u32 [" address "], 1>; "

/* A call of a function that takes a pointer and an integer, and returns `bits` bits in `to`. */
#define CALL(name, pointer, integer, bits, to)                                                    \
    "{ .param .b64 param0; st.param.b64 [param0], " pointer "; "                                  \
    ".param .b32 param1; st.param.b32 [param1], " integer "; .param .b" bits " retval0; "         \
    "call (retval0), " name ", (param0, param1); ld.param.b" bits " " to ", [retval0]; } "

/* A function of that type. Its body has the arguments in %p and %i. */
#define FUNCTION(name, bits, body)                                                                \
    {name, ".func (.param .b" bits " result) " name "(.param .b64 p, .param .b32 i) { "           \
           ".reg .b64 %p, %x; .reg .b32 %i; .reg .pred %q; "                                      \
           "ld.param.u64 %p, [p]; ld.param.u32 %i, [i]; " body " ret; } "}

const declaration declarations[] = {
    {"g_data", ".visible .global .align 256 .b8 g_data[4096];"},
    {"g_other", ".visible .global .align 256 .b8 g_other[4096];"},
    {"g_indices", ".visible .global .align 4 .u32 g_indices[4] = {1, 2, 3, 4};"},
    {"g_pointer", ".visible .global .align 8 .u64 g_pointer;"},
    {"c_pointers", ".visible .const .align 16 .b8 c_pointers[16];"},
    {"c_struct", ".visible .const .align 8 .b8 c_struct[16];"},
    {"c_ints", ".visible .const .align 16 .u32 c_ints[8] = {1, 2, 3};"},
    {"s_tile", ".shared .align 16 .b8 s_tile[1024];"},
    {"s_dynamic", ".extern .shared .align 16 .b8 s_dynamic[];"},

    FUNCTION("f_advance", "64", "mul.wide.s32 %x, %i, 16; add.s64 %p, %p, %x; "
             "st.param.b64 [result], %p;"),
    FUNCTION("f_variable", "64", "mov.u64 %x, g_other; cvta.global.u64 %x, %x; "
             "setp.lt.s32 %q, %i, 3; selp.b64 %p, %p, %x, %q; st.param.b64 [result], %p;"),
    FUNCTION("f_twice", "32", "shl.b32 %i, %i, 1; st.param.b32 [result], %i;"),
    FUNCTION("f_load", "32", "ld.u32 %i, [%p]; st.param.b32 [result], %i;"),
    FUNCTION("f_store", "32", "st.u32 [%p], %i; st.param.b32 [result], %i;"),
    FUNCTION("f_through", "32", "ld.u64 %x, [%p]; st.u32 [%x+8], 7; st.param.b32 [result], %i;"),
    FUNCTION("f_redirect", "32", "mov.u64 %x, g_data; cvta.global.u64 %x, %x; st.u64 [%p], %x; "
             "st.param.b32 [result], %i;"),
    FUNCTION("f_leave", "32", "setp.gt.s32 %q, %i, 2; @%q exit; st.param.b32 [result], %i;"),
    FUNCTION("f_recurse", "32", "st.u32 [%p], 7; setp.eq.s32 %q, %i, 0; @%q bra DONE; "
             "add.s64 %p, %p, 4; sub.s32 %i, %i, 1; " CALL("f_recurse", "%p", "%i", "32", "%i")
             "DONE: st.param.b32 [result], %i;"),
    {"f_swap", ".func (.param .align 8 .b8 result[16]) f_swap(.param .align 8 .b8 pair[16]) { "
               ".reg .b64 %a, %b; ld.param.u64 %a, [pair]; ld.param.u64 %b, [pair+8]; "
               "st.param.b64 [result], %b; st.param.b64 [result+8], %a; ret; } "},
    {"f_registers", ".func (.reg .b64 %to) f_registers(.reg .b64 %from) { "
                    "add.s64 %to, %from, 32; ret; } "},
};

const idiom idioms[] = {
    /* ---- Counts, divisors and strides ---- */
    {COUNT, 12, 0, "ld.param.u32 $=, [<k_n0|k_n1>];"},
    {COUNT, 2, 0, "ld.param.u32 $=, [k_struct+8];"},
    {COUNT, 1, 0, "ld.const.u32 $=, [c_struct];"},
    {COUNT, 1, 0, "mov.u32 $=, $k;"},
    {COUNT, 1, 0, "<and.b32|min.u32|rem.u32> $=, $i, 7;"},
    {DIVISOR, 6, 0, "ld.param.u32 $=, [k_divisor];"},
    {DIVISOR, 1, 0, "mov.u32 $=, <1|2|3|8|%ntid.y>;"},
    {DIVISOR, 1, 0, "and.b32 $r, $i, 3; add.s32 $=, $r, 1;"},
    {STRIDE, 6, 0, "ld.param.u32 $=, [<k_stride|k_struct+12>];"},
    {STRIDE, 1, 0, "mov.u32 $=, <-1|-3|2|5>;"},
    {STRIDE, 1, 0, "neg.s32 $=, $n;"},

    /* ---- Integers: ids and arguments ---- */
    {INTEGER, 50, 0, THREAD_ID("$=", "x")},
    {INTEGER, 6, 0, THREAD_ID("$=", "y")},
    {INTEGER, 3, 0, THREAD_ID("$=", "z")},
    {INTEGER, 14, 0, "mov.u32 $=, <%tid|%tid|%ctaid|%ntid|%nctaid>.<x|x|y|z>;"},
    {INTEGER, 6, 0, THREAD_ID("$r0", "x") THREAD_ID("$r1", "y") "mad.lo.s32 $=, $r1, <$n|$s>, $r0;"},
    {INTEGER, 4, 0, "mov.u32 $r0, %ctaid.y; mov.u32 $r1, %nctaid.x; mov.u32 $r2, %ctaid.x; "
        "mad.lo.s32 $r3, $r0, $r1, $r2; mov.u32 $r4, %ntid.x; mov.u32 $r5, %tid.x; "
        "mad.lo.s32 $=, $r3, $r4, $r5;"},
    {INTEGER, 2, 0, "mov.u32 $=, <%laneid|%dynamic_smem_size|WARP_SZ>;"},
    {INTEGER, 5, 0, "ld.param.u32 $=, [k_any];"},
    {INTEGER, 3, 0, "mov.u32 $=, <$n|$s|$k|$K>;"},
    {INTEGER, 2, 0, "ld.param.$t<8 $=, [k_byte]|16 $=, [k_short]|8 $=, [k_any+1]>;"},
    {INTEGER, 1, 0, "ld.param.$t8 $h, [k_byte]; cvt.$T32.$T16 $=, $h;"},
    {INTEGER, 1, 0, "ld.param.v2.u32 {$r0, $r1}, [k_struct+8]; sub.s32 $=, $r0, $r1;"},
    {INTEGER, 2, 0, "ld.const.u32 $=, [c_ints+<0|4|28>];"},
    {INTEGER, 1, 0, "and.b32 $r, $i, 7; mov.u64 $x, c_ints; " ELEMENT("$x", "$r")
        "ld.const.u32 $=, [$x9];"},

    /* ---- Integers: arithmetic, which may wrap ---- */
    {INTEGER, 14, 0, "<add|add|sub>.s32 $=, $i, <$k|$k|$K|$i1|$n>;"},
    {INTEGER, 4, 0, "sub.s32 $=, <$n|$k|$K>, $i;"},
    {INTEGER, 8, 0, "mul.lo.s32 $=, $i, <$s|$s|$n|$k|$K|$i1>;"},
    {INTEGER, 8, 0, "mad.lo.s32 $=, $i, <$s|$n|$K>, <$i1|$k|$K1>;"},
    {INTEGER, 2, 0, "ld.param.u32 $r0, [k_any]; add.s32 $r1, $i, $r0; sub.s32 $=, $r1, <$r0|$K>;"},
    {INTEGER, 2, 0, "mul.hi.$t32 $=, $i, <$K|$i1>;"},
    {INTEGER, 1, 0, "<mul24.lo.$t32 $=, $i, $s|mad.hi.$t32 $=, $i, $K, $k>;"},
    {INTEGER, 1, 0, "<add|sub>.sat.s32 $=, $i, $K;"},
    {INTEGER, 3, 0, "<neg.s32|abs.s32|not.b32> $=, $i;"},
    {INTEGER, 6, 0, "<min|max>.$t32 $=, $i, <$n|$k|$K|$i1>;"},
    {INTEGER, 2, 0, "max.$t32 $r0, <$i, $n|$n, $i>; setp.lt.$T32 $q, $i, $n; selp.u32 $r1, 1, 0, $q; "
        "add.s32 $r2, $i, <$r1|$r1|0|$i1>; sub.s32 $=, $r0, $r2;"},
    {INTEGER, 2, 0, "add.s32 $r0, $n, -1; min.s32 $r1, $i, $r0; max.s32 $=, $r1, 0;"},
    {INTEGER, 4, 0, "selp.b32 $=, $i, <$i1|$k|$K>, $c;"},
    {INTEGER, 1, 0, "<slct.s32.s32 $=, $i, $k, $i1|set.$o.u32.$t32 $=, $i, $n|cnot.b32 $=, $i>;"},
    {INTEGER, 8, 0, "<and|and|or|xor>.b32 $=, $i, <$k|$K|31|-4|$i1|$s>;"},
    {INTEGER, 6, 0, "<shl.b32|shr.$t32> $=, $i, <1|2|5|30|31|32|$n|$i1>;"},
    {INTEGER, 2, 0, "shl.b32 $r, $i, 2; or.b32 $=, $r, <1|3|4|$i1>;"},
    {INTEGER, 1, 0, "and.b32 $r, $i, <-4|7|$K>; sub.s32 $=, <$r, $i|$i, $r>;"},
    {INTEGER, 1, 0, "<popc|clz|brev>.b32 $=, $i;"},
    {INTEGER, 1, 0, "bfe.$t32 $=, $i, <0|1|28>, <0|1|3|8>;"},
    {INTEGER, 1, 0, "bfi.b32 $=, $i, $i1, <0|2|30>, <1|4>;"},
    {INTEGER, 1, 0, "shf.<l|r>.wrap.b32 $=, $i, $i1, <1|31|$n>;"},
    {INTEGER, 2, 0, "cvt.<|sat.>$t32.s64 $=, $w;"},
    {INTEGER, 2, 0, "cvt.$t32.$T<8|16> $=, $i;"},
    {INTEGER, 1, 0, "cvt.<|sat.>$t<8|16>.$T32 $=, $i;"},
    {INTEGER, 2, 0, "cvt.u16.u32 $h0, $i; <add.s16|mul.lo.s16|shr.s16|and.b16> $h1, $h0, <3|32767>; "
        "<cvt.$t32.$t16 $=, $h1|mul.wide.$t16 $=, $h1, 3|mov.b32 $=, {$h1, $h0}>;"},
    {INTEGER, 1, 0, "cvt.rn.f32.$t32 $f, $i; cvt.rzi.s32.f32 $=, $f;"},
    {INTEGER, 1, 0, "mov.b64 {$r0, $r1}, $w; mov.u32 $=, <$r0|$r1>;"},

    /* ---- Integers: division ---- */
    {INTEGER, 8, 0, "<div|rem>.$t32 $=, $i, <$d|$d|$d|-3>;"},
    {INTEGER, 1, 0, "<div|rem>.$t32 $=, <$i|$n1>, <$s|$n>;"},
    {INTEGER, 4, 0, "div.$t32 $r0, $i, $d; mul.lo.s32 $r1, $r0, <$d|$d|$d1>; "
        "sub.s32 $=, <$i|$i|$i1>, $r1;"},
    {INTEGER, 3, 0, "div.$t32 $r0, $i, $d; rem.<$t|$t|$T>32 $r1, $i, $d; "
        "mad.lo.s32 $=, $r0, <$d|$s|$n>, $r1;"},
    {INTEGER, 2, 0, "mul.hi.s32 $r0, $i, 1431655766; shr.u32 $r1, $r0, 31; add.s32 $r2, $r0, $r1; "
        "<mov.u32 $=, $r2|mad.lo.s32 $=, $r2, -3, $i>;"},
    {INTEGER, 2, 0, "mul.wide.u32 $x0, $i, -858993459; shr.u64 $x1, $x0, <34|34|33>; "
        "cvt.u32.u64 $r0, $x1; mul.lo.s32 $r1, $r0, <5|5|4>; sub.s32 $=, $i, $r1;"},
    {INTEGER, 2, 0, "mul.hi.<s|s|u>32 $r0, $i, <-1840700269|-1840700269|-1840700268>; "
        "add.s32 $r1, $r0, <$i|$i|$i|0>; shr.<u|u|s>32 $r2, $r1, 31; shr.<s|s|u>32 $r3, $r1, 2; "
        "add.s32 $r4, $r3, $r2; mad.lo.s32 $=, $r4, -7, $i;"},
    {INTEGER, 2, 0, "mul.wide.<u|u|s>32 $x0, $i, <613566757|613566757|613566756>; shr.u64 $x1, $x0, 32; "
        "cvt.u32.u64 $r0, $x1; sub.s32 $r1, $i, $r0; shr.<u|u|s>32 $r2, $r1, 1; add.s32 $r3, $r2, $r0; "
        "shr.u32 $r4, $r3, 2; mad.lo.s32 $=, $r4, -7, $i;"},
    {INTEGER, 1, 0, "shr.<u|u|s>32 $r0, $i, <1|1|0>; mul.hi.u32 $r1, $r0, -1840700269; "
        "shr.u32 $r2, $r1, 2; mad.lo.s32 $=, $r2, <-14|-14|-15|-7>, $i;"},
    {INTEGER, 2, 0, "shr.s32 $r0, $i, 31; shr.u32 $r1, $r0, 29; add.s32 $r2, $i, $r1; "
        "and.b32 $r3, $r2, -8; <sub.s32 $=, $i, $r3|shr.s32 $=, $r2, 3>;"},

    /* ---- Integers: from memory, calls and branches ---- */
    {INTEGER, 4, 0, "ld.param.u64 $x, [k_indices]; " ELEMENT("$x", "$i")
        "ld<|.global|.global.nc>.<u32|u32|u8|s8|s16> $=, [$x9];"},
    {INTEGER, 1, 0, "ld.global.u32 $=, [g_indices+<0|8>];"},
    {INTEGER, 1, IS_CPU_ONLY, "st$g.u32 [$a], $k; <ld$g.u32 $=, [$a1]|atom$g.add.u32 $=, [$a], 1>;"},
    {INTEGER, 1, IS_CPU_ONLY, "st.shared.u32 [s_tile], $i; bar.sync 0; "
        "ld.shared.u32 $=, [s_tile+<0|4>];"},
    {INTEGER, 2, 0, ".local .align 8 .b8 $L[8]; mov.u64 $x, $L; st.local.v2.u32 [$x], {$i, $k}; "
        "and.b32 $r, $i1, 1; " ELEMENT("$x", "$r") "<st.local.u32 [$x9], $n|st.local.u8 [$x+1], 1>; "
        "ld.local.<u32|u32|s16> $=, [<$x|$x+4|$x9>];"},
    {INTEGER, 2, 0, ".local .align 8 .b8 $L0[8]; st.local.v2.u32 [$L0], {$i, $k}; @$c bra $L1; "
        "st.local.<u32|u16> [$L0+<0|4>], 5; $L1: ld.local.u32 $=, [$L0+<0|4>];"},
    {INTEGER, 1, 0, ".local .align 4 .b8 $L[4]; mov.u64 $x0, $L; cvta.local.u64 $x1, $x0; "
        "st.local.u32 [$x0], $k; " CALL("f_store", "$x1", "$i", "32", "$r") "ld.local.u32 $=, [$x0];"},
    {INTEGER, 2, 0, CALL("<f_twice|f_leave>", "0", "$i", "32", "$=")},
    {INTEGER, 2, 0, "mov.u32 $=, $i; @$c bra $L; add.s32 $=, $i1, $k; $L: "},
    {INTEGER, 2, 0, "mov.u32 $=, $i; @<|!>$c <add|mul.lo>.s32 $=, $=, $s;"},
    {INTEGER, 2, IS_LOOP, "mov.u32 $=, $i; mov.u32 $r, 0; $L: "
        "<add.s32 $=, $=, $s|add.s32 $=, $=, $K|add.s32 $=, $=, $r|shl.b32 $=, $=, 1>; "
        "add.s32 $r, $r, 1; setp.lt.s32 $q, $r, $n; @$q bra $L;"},
    {INTEGER, 1, 0, "ld.param.u64 $x0, [k_p0]; ld.param.u64 $x1, [k_end]; sub.s64 $x2, $x1, $x0; "
        "shr.u64 $x3, $x2, 2; cvt.u32.u64 $=, $x3;"},

    /* ---- 64-bit indices ---- */
    {WIDE, 10, 0, "cvt.$t64.$t32 $=, $i;"},
    {WIDE, 4, 0, "mul.wide.s32 $=, $i, $s;"},
    {WIDE, 4, 0, "ld.param.u64 $=, [<k_wide|k_wide|k_struct+32>];"},
    {WIDE, 1, 0, "ld.param.$t32 $=, [<k_any|k_stride>];"},
    {WIDE, 3, 0, "mov.u32 $r0, %ctaid.x; mov.u32 $r1, %ntid.x; mov.u32 $r2, %tid.x; "
        "cvt.u64.u32 $x, $r2; mad.wide.u32 $=, $r0, $r1, $x;"},
    {WIDE, 4, 0, "<add.s64|sub.s64|min.$t64|max.$t64|and.b64|or.b64> $=, $w, <$w1|$k|-2>;"},
    {WIDE, 2, 0, "ld.param.u64 $x0, [k_wide]; cvt.$t64.$t32 $x1, $n; mad.lo.s64 $=, $x0, $x1, $w;"},
    {WIDE, 1, 0, "<neg.s64 $=, $w|not.b64 $=, $w|shr.s64 $=, $w, 2|selp.b64 $=, $w, $w1, $c>;"},
    {WIDE, 2, 0, "shl.b64 $x, $w, 32; shr.$t64 $=, $x, <32|30>;"},
    {WIDE, 1, 0, "<and.b64 $=, $w, 4294967295|cvt.s64.s32 $=, $w|mov.b64 $=, {$i, 0}>;"},
    {WIDE, 3, 0, "cvt.u64.u32 $x0, $d; or.b64 $x1, $w, $x0; and.b64 $x2, $x1, -4294967296; "
        "setp.eq.s64 $q, $x2, 0; @$q bra $L0; div.s64 $x3, $w, $x0; bra.uni $L1; "
        "$L0: cvt.u32.u64 $r0, $w; div.u32 $r1, $r0, $d; cvt.u64.u32 $x3, $r1; "
        "$L1: mul.lo.s64 $x4, $x3, $x0; <mov.u64 $=, $x3|sub.s64 $=, $w, $x4>;"},
    {WIDE, 1, 0, "cvt.u64.u32 $x, $d; rem.$t64 $=, $w, $x;"},
    {WIDE, 1, 0, "ld.param.u64 $x, [k_indices]; ld.global.s32 $=, [$x+8];"},

    /* ---- Conditions ---- */
    {CONDITION, 16, 0, "setp.<lt|lt|$o>.$t32 $=, $i, $n;"},
    {CONDITION, 8, 0, "setp.$o.$t32 $=, <$i, $k|$i, $K|$i, $i1|$n, $i|$s, 0>;"},
    {CONDITION, 1, 0, "setp.<lo|ls|hi|hs>.u32 $=, $i, $s;"},
    {CONDITION, 3, 0, "cvt.s64.s32 $x, $n; setp.$o.$t64 $=, $w, <$x|$x|$w1>;"},
    {CONDITION, 2, 0, "<add.s32|mul.lo.s32|and.b32|shr.u32> $r, $i, <$k|$K>; setp.$o.$t32 $=, $r, $n;"},
    {CONDITION, 2, 0, "and.b32 $r, $i, <3; setp.eq.s32 $=, $r, 3|12; setp.ne.s32 $=, $r, 12|"
        "5; setp.eq.s32 $=, $r, 5|-4; setp.eq.s32 $=, $r, -4|7; setp.eq.s32 $=, $r, 3>;"},
    {CONDITION, 1, 0, "<or|and>.b32 $r, $i, $i1; setp.<lt|gt|eq>.s32 $=, $r, <0|-1>;"},
    {CONDITION, 1, 0, "cvt.u16.u32 $h, $i; setp.$o.$t16 $=, $h, <0|5|-2>;"},
    {CONDITION, 4, 0, "<and|or|xor>.pred $=, $c, $c1;"},
    {CONDITION, 1, 0, "<not.pred $=, $c|mov.pred $=, $c|mov.pred $=, 0|mov.pred $=, -1>;"},
    {CONDITION, 2, 0, "setp.$o.<and|or|xor>.$t32 <$=|$=$|$q|$q$|$=>, $i, $n, <|!>$c;"},
    {CONDITION, 1, 0, "setp.<eq|ne>.s64 $=, $p, <$p1|0>;"},
    {CONDITION, 1, 0, "cvt.rn.f32.s32 $f, $i; setp.$o.f32 $=, $f, <0f40400000|0fC0400000>;"},

    /* ---- Pointers: parameters, structs, constants and variables ---- */
    {POINTER, 60, 0, "ld.param.u64 $x, [<k_p0|k_p1|k_p2>]; cvta.to.global.u64 $=, $x;"},
    {POINTER, 12, 0, "ld.param.u64 $=, [<k_p0|k_p1|k_p2|k_end>];"},
    {POINTER, 8, 0, "ld.param.u64 $x, [k_struct+<0|16|24>]; cvta.to.global.u64 $=, $x;"},
    {POINTER, 2, 0, "ld.param.v2.u64 {$x0, $x1}, [k_struct+16]; mov.u64 $=, <$x0|$x1>;"},
    {POINTER, 2, 0, "mov.b64 $x, k_struct; ld.param.u64 $=, [$x+<0|24>];"},
    {POINTER, 3, 0, "mov.b64 $x0, k_struct; and.b32 $r, $i, 1; mul.wide.u32 $x1, $r, 8; "
        "add.s64 $x2, $x0, $x1; ld.param.u64 $=, [$x2+16];"},
    {POINTER, 5, 0, "ld.const.u64 $x, [<c_pointers|c_pointers+8|c_struct+8>]; "
        "cvta.to.global.u64 $=, $x;"},
    {POINTER, 3, 0, "mov.u64 $x0, c_pointers; and.b32 $r, $i, 1; mad.wide.u32 $x1, $r, 8, $x0; "
        "ld.const.u64 $=, [$x1];"},
    {POINTER, 1, IS_CPU_ONLY, "cvta.const.u64 $x, c_pointers; ld.u64 $=, [$x+8];"},
    {POINTER, 1, 0, "mov.u64 $x0, c_pointers; mov.u64 $x1, c_struct; selp.b64 $x2, $x0, $x1, $c; "
        "ld.const.u64 $=, [$x2+8];"},
    {POINTER, 8, 0, "<mov.u64|cvta.global.u64> $=, <g_data|g_other|g_data+2048>;"},

    /* ---- Pointers: arithmetic and selection ---- */
    {POINTER, 12, 0, "mul.wide.$t32 $x, $i, 16; <add.s64 $=, $p, $x|add.s64 $=, $x, $p|"
        "sub.s64 $=, $p, $x>;"},
    {POINTER, 3, 0, "add.s64 $=, $p, <16|-32|4096>;"},
    {POINTER, 4, 0, "ld.param.u64 $x, [k_bytes]; <add.s64 $=, $p, $x|add.s64 $=, $x, $p|"
        "sub.s64 $=, $p, $x>;"},
    {POINTER, 2, 0, "add.s64 $x, $a, <0|15>; and.b64 $=, $x, <-16|-256>;"},
    {POINTER, 1, 0, "shr.u64 $x, $a, 4; <shl.b64 $=, $x, 4|mul.lo.s64 $=, $x, 16>;"},
    {POINTER, 1, 0, "<and.b64 $x, $a, 15|rem.u64 $x, $a, 16>; sub.s64 $=, $a, $x;"},
    {POINTER, 1, 0, "<or|xor>.b64 $=, $p, 16;"},
    {POINTER, 2, 0, "sub.s64 $x0, $p1, $p0; add.s64 $x1, $p0, 32; add.s64 $=, $x1, $x0;"},
    {POINTER, 1, 0, "<not.b64|neg.s64> $x0, $p0; add.s64 $x1, $x0, $p1; add.s64 $x2, $p0, $x1; "
        "and.b64 $=, $x2, -16;"},
    {POINTER, 2, 0, "sub.s64 $x0, $p1, $p0; <shr.s64 $x1, $x0, 4|div.s64 $x1, $x0, 16>; "
        "selp.u64 $x2, 1, 0, $c; mul.lo.s64 $x3, $x1, <$x2|1>; shl.b64 $x4, $x3, 4; add.s64 $=, $p0, $x4;"},
    {POINTER, 1, 0, "xor.b64 $x, $p0, $p1; xor.b64 $=, $x, $p0;"},
    {POINTER, 1, 0, "selp.u64 $x0, 1, 0, $c; sub.s64 $x1, $p1, $p0; mad.lo.s64 $=, $x0, $x1, $p0;"},
    {POINTER, 1, 0, "selp.b64 $x0, -1, 0, $c; not.b64 $x1, $x0; and.b64 $x2, $p0, $x0; "
        "and.b64 $x3, $p1, $x1; or.b64 $=, $x2, $x3;"},
    {POINTER, 1, 0, "ld.param.u64 $x0, [k_p0]; ld.param.u64 $x1, [k_end]; "
        "mad.wide.s32 $x2, $i, 16, $x0; <min|max>.u64 $=, $x1, $x2;"},
    {POINTER, 6, 0, "selp.b64 $=, $p0, $p1, $c;"},
    {POINTER, 2, 0, "mov.u64 $=, $p0; @$c mov.u64 $=, $p1;"},
    {POINTER, 2, 0, "mov.u64 $=, $p0; @$c bra $L; add.s64 $=, $p1, 16; $L: "},
    {POINTER, 2, 0, "ld.param.u64 $x, [k_optional]; setp.eq.s64 $q, $x, 0; selp.b64 $=, $p, $x, $q;"},

    /* ---- Pointers: in halves, through local memory and through calls ---- */
    {POINTER, 1, 0, "mov.b64 {$r0, $r1}, $p; mov.b64 $=, {$r0, $r1};"},
    {POINTER, 1, 0, "mov.b64 {$r0, $r1}, $p; shl.b32 $r2, $i, 4; add.cc.u32 $r3, $r0, $r2; "
        "addc.u32 $r4, $r1, 0; mov.b64 $=, {$r3, $r4};"},
    {POINTER, 1, 0, "cvt.u32.u64 $r0, $p; shr.u64 $x0, $p, 32; cvt.u32.u64 $r1, $x0; "
        "cvt.u64.u32 $x1, $r0; cvt.u64.u32 $x2, $r1; shl.b64 $x3, $x2, 32; <or.b64|add.s64> $=, $x3, $x1;"},
    {POINTER, 1, 0, "ld.param.v2.u32 {$r0, $r1}, [k_struct+16]; mov.b64 $=, {$r0, $r1};"},
    {POINTER, 1, 0, ".reg .f64 $L; mov.b64 $L, $p; mov.b64 $=, $L;"},
    {POINTER, 3, 0, ".local .align 16 .b8 $L[16]; mov.u64 $x0, $L; cvta.local.u64 $x1, $x0; "
        "st.u64 [$x1], $p0; st.local.u64 [$x0+8], $p1; @$c st.u64 [$x1+8], $p2; "
        "<ld.u64 $=, [$x1]|ld.u64 $=, [$x1+8]|ld.local.u64 $=, [$L+8]>;"},
    {POINTER, 2, 0, ".local .align 16 .b8 $L[16]; mov.u64 $x0, $L; st.local.v2.u64 [$x0], {$p0, $p1}; "
        "and.b32 $r, $i, 1; mad.wide.u32 $x1, $r, 8, $x0; <st.local.u64 [$x1], $p2|mov.u32 $r, 0>; "
        "ld.local.u64 $=, [<$x0|$x1>];"},
    {POINTER, 1, 0, ".local .align 8 .b8 $L[16]; st.local.u64 [$L], $p0; st.local.u64 [$L+8], $p1; "
        "ld.local.u32 $r0, [$L]; ld.local.u32 $r1, [$L+4]; st.local.u32 [$L+8], $r0; "
        "st.local.u32 [$L+12], $r1; ld.local.u64 $=, [$L+8];"},
    {POINTER, 1, IS_LOOP, ".local .align 8 .b8 $L0[8]; .local .align 8 .b8 $L1[8]; "
        "st.local.u64 [$L0], $p; mov.u64 $x0, $L0; mov.u64 $x1, $L1; mov.u32 $r, 0; "
        "$L2: ld.local.u8 $h, [$x0]; st.local.u8 [$x1], $h; add.s64 $x0, $x0, 1; add.s64 $x1, $x1, 1; "
        "add.s32 $r, $r, 1; setp.lt.u32 $q, $r, 8; @$q bra $L2; ld.local.u64 $=, [$L1];"},
    {POINTER, 1, 0, ".local .align 8 .b8 $L[8]; cvta.local.u64 $x, $L; st.u64 [$x], $p; "
        CALL("<f_redirect|f_through>", "$x", "0", "32", "$r") "ld.u64 $=, [$x];"},
    {POINTER, 3, 0, CALL("<f_advance|f_variable>", "$p", "$i", "64", "$=")},
    {POINTER, 1, 0, "call ($=), f_registers, ($p);"},
    {POINTER, 1, 0, "{ .param .align 8 .b8 param0[16]; st.param.b64 [param0], $p0; "
        "st.param.b64 [param0+8], $p1; .param .align 8 .b8 retval0[16]; "
        "call (retval0), f_swap, (param0); ld.param.b64 $=, [retval0+<0|8>]; } "},

    /* ---- Pointers: from memory ---- */
    {POINTER, 2, 0, "ld.param.u64 $x0, [k_table]; mad.wide.u32 $x1, $n, 8, $x0; ld$g.u64 $=, [$x1];"},
    {POINTER, 1, 0, "ld.global.u64 $=, [g_pointer];"},
    {POINTER, 1, 0, "ld.param.u64 $x0, [k_table]; ld.param.u64 $x1, [k_bytes]; ld$g.u64 $x2, [$x0]; "
        "add.s64 $=, <$x1, $x2|$x2, $x1>;"},
    {POINTER, 1, 0, "ld.param.u64 $x0, [k_table]; ld$g.v2.u32 {$r0, $r1}, [$x0]; "
        "mov.b64 $x1, {$r0, $r1}; selp.b64 $=, $x1, $p, $c;"},
    {POINTER, 1, IS_CPU_ONLY, "st.shared.u64 [s_tile+8], $p; ld.shared.u64 $=, [s_tile+8];"},

    /* ---- Addresses ---- */
    {ADDRESS, 20, 0, "mul.wide.<$t32 $x, $i, 4|$t32 $x, $i, 4|$t32 $x, $i, 8|$t32 $x, $i, 12|s32 $x, $i, -4>; "
        "add.s64 $=, $p, $x;"},
    {ADDRESS, 8, 0, "<shl.b64 $x, $w, 2|mul.lo.s64 $x, $w, 12>; <add|add|sub>.s64 $=, $p, $x;"},
    {ADDRESS, 2, 0, "<mad.wide.s32 $=, $i, 4, $p|mad.lo.s64 $=, $w, 4, $p>;"},
    {ADDRESS, 2, 0, "shl.b32 $r, $i, 2; cvt.$t64.$t32 $x, $r; add.s64 $=, $x, $p;"},
    {ADDRESS, 2, 0, "mul.wide.s32 $x, $s, 4; add.s64 $=, $a, $x;"},
    {ADDRESS, 1, 0, "mov.u64 $=, $p;"},

    /* ---- Statements: accesses ---- */
    {STATEMENT, 24, 0, "st$g.u32 [$a<|+4|+-8>], <7|$n>;"},
    {STATEMENT, 16, 0, "ld<.global|.global.nc|.global.cs|.volatile.global|>.u32 $r, [$a<|+4|+-8>];"},
    {STATEMENT, 8, 0, "ld.global.nc.f32 $f, [$a0]; st.global.f32 [$a1], $f;"},
    {STATEMENT, 5, 0, "<ld$g.v4.u32 {$r0, $r1, $r2, $r3}, [$p]|ld$g.v2.u32 {$r0, $r1}, [$p+8]|"
        "st$g.v4.u32 [$p], {$n, $n, $n, $n}|st$g.v2.u64 [$p+16], {1, 2}|ld$g.u64 $x, [$p+8]>;"},
    {STATEMENT, 3, 0, "add.s64 $x, $p, $w; <st$g.u8 [$x+3], 7|ld$g.s8 $h, [$x]|ld$g.u16 $h, [$a+2]>;"},
    {STATEMENT, 4, 0, "<atom$g.add.u32 $r, [$a], 1|red$g.add.u32 [$a], 1|"
        "atom$g.cas.b32 $r, [$a], 0, 1|atom$g.exch.b64 $x, [$p], 5>;"},
    {STATEMENT, 2, 0, "<ld.global.u32 $r, [g_data+8]|st.global.u32 [g_other], 7|"
        "red.global.add.u32 [g_data+4092], 1>;"},
    {STATEMENT, 6, 0, "@<|!>$c " TOUCH("$a")},
    {STATEMENT, 2, 0, "ld.param.u64 $x, [k_optional]; setp.eq.s64 $q, $x, 0; @$q bra $L; "
        ELEMENT("$x", "$i") TOUCH("$x9") "$L: "},
    {STATEMENT, 1, 0, "prefetch.global.L2 [$p]; " TOUCH("$p")},

    /* ---- Statements: shared memory, and addresses of several spaces ---- */
    {STATEMENT, 4, 0, "and.b32 $r0, $i, 1023; mov.u32 $r1, s_dynamic; mad.lo.s32 $r2, $r0, 4, $r1; "
        "<st.shared.u32 [$r2], 7|ld.shared.u32 $r3, [$r2+4]|atom.shared.add.u32 $r3, [$r2], 1>;"},
    {STATEMENT, 2, 0, "mov.u32 $r0, %tid.x; mad.lo.s32 $r1, $r0, $s, $n; mov.u64 $x0, s_dynamic; "
        "cvta.shared.u64 $x1, $x0; mad.wide.s32 $x2, $r1, 4, $x1; st.u32 [$x2], 7;"},
    {STATEMENT, 1, 0, "cvta.shared.u64 $x0, s_dynamic; mad.wide.u32 $x1, $n, 8, $x0; "
        "cvta.to.shared.u64 $x2, $x1; cvt.u32.u64 $r0, $x2; ld.shared.u64 $x3, [$r0];"},
    {STATEMENT, 1, 0, "cvta.shared.u64 $x0, <s_tile|s_dynamic>; selp.b64 $x1, $x0, $a, $c; "
        "<st.u32 [$x1], 7|ld.u32 $r, [$x1]>;"},
    {STATEMENT, 1, 0, ".local .align 4 .b8 $L[4]; cvta.local.u64 $x0, $L; selp.b64 $x1, $x0, $a, $c; "
        "st.u32 [$x1], 7;"},

    /* ---- Statements: stored pointers ---- */
    {STATEMENT, 2, IS_CPU_ONLY, "<st$g.u64 [$p], $a|st$g.v2.u64 [$p], {0, $a}|"
        "atom$g.exch.b64 $x, [$p], $a>;"},
    {STATEMENT, 1, 0, "ld.param.u64 $x, [<k_p1|k_struct+24>]; st$g.u64 [$p], $x;"},
    {STATEMENT, 1, 0, "mov.b64 {$r0, $r1}, $a; st$g.u32 [$p], $r0; st$g.u32 [$p+4], $r1;"},
    {STATEMENT, 1, 0, "ld.param.v4.u32 {$r0, $r1, $r2, $r3}, [k_struct+16]; "
        "st$g.v4.u32 [$p], {$r0, $r1, $r2, $r3};"},
    {STATEMENT, 1, 0, "st.shared.u64 [s_tile+16], $a; ld.shared.u64 $x, [s_tile+16]; "
        "st$g.u64 [$p], $x;"},

    /* ---- Statements: guards, branches and reused registers ---- */
    {STATEMENT, 20, 0, "setp.ge.$t32 $q, $i, $n; @$q <ret|bra END>; " ELEMENT("$p", "$i") TOUCH("$x9")},
    {STATEMENT, 12, 0, "@<!|!|>$c <ret|exit|bra END>; $S"},
    {STATEMENT, 12, 0, "@!$c bra $L; $S $L: "},
    {STATEMENT, 4, 0, "@$c bra $L0; $S bra.uni $L1; $L0: $S $L1: "},
    {STATEMENT, 2, 0, "@$c0 bra $L0; @$c1 bra $L1; $L0: $S $L1: "},
    {STATEMENT, 1, IS_CPU_ONLY, "@$c bra $L; trap; $L: $S"},
    {STATEMENT, 1, 0, "and.b32 $r, $i, 1; $L2: .branchtargets $L0, $L1; brx.idx $r, $L2; $L0: $S $L1: "},
    {STATEMENT, 6, 0, "<|@$c ><add.s32 $m, $m, $s|mov.u32 $m, $i|shr.u32 $m, $m, 1>; $S"},
    {STATEMENT, 4, 0, "<|@$c ><add.s64 $M, $M, 16|mov.u64 $M, $p>; $S"},
    {STATEMENT, 2, 0, "setp.lt.s32 $q, $m, $n; add.s32 $m, $m, $k; @!$q bra $L; "
        ELEMENT("$p", "$m") TOUCH("$x9") "$L: "},
    {STATEMENT, 1, 0, "mov.u64 $x, $M0; mov.u64 $M0, $M1; mov.u64 $M1, $x; $S"},

    /* ---- Statements: calls ---- */
    {STATEMENT, 5, 0, "{ .param .b64 param0; st.param.b64 [param0], $p; .param .b32 param1; "
        "st.param.b32 [param1], $i; .param .b32 param2; st.param.b32 [param2], $n; "
        "call $F, (param0, param1, param2); } "},
    {STATEMENT, 2, 0, CALL("f_load", "$a0", "0", "32", "$r") CALL("f_store", "$a1", "7", "32", "$r")},
    /* ptxas 13.0 crashes if it finds that no thread reaches a call of a recursive function. */
    {STATEMENT, 1, IS_CPU_ONLY, "and.b32 $r0, $i, 3; "
        CALL("f_recurse", "$a", "$r0", "32", "$r1")},
    {STATEMENT, 1, 0, "mov.u64 $x0, f_load; mov.u64 $x1, f_store; selp.b64 $x2, $x0, $x1, $c; "
        "{ .param .b64 param0; st.param.b64 [param0], $a; .param .b32 param1; "
        "st.param.b32 [param1], 7; .param .b32 retval0; "
        "$L: .callprototype (.param .b32 _) _ (.param .b64 _, .param .b32 _); "
        "call (retval0), $x2, (param0, param1), $L; } "},

    /* ---- Statements: loops ---- */
    {STATEMENT, 6, IS_LOOP, THREAD_ID("$I", "x") "mov.u32 $r0, %nctaid.x; mul.lo.s32 $r1, $r0, $r8; "
        "setp.ge.u32 $q0, $I, $n; @$q0 bra $L1; $L0: $S add.s32 $I, $I, $r1; "
        "setp.lt.u32 $q1, $I, $n; @$q1 bra $L0; $L1: "},
    {STATEMENT, 2, IS_LOOP, "mov.u32 $r0, %tid.x; mov.u32 $r1, %ntid.x; cvt.u64.u32 $W, $r0; "
        "cvt.u64.u32 $x0, $r1; cvt.u64.u32 $x1, $n; $L0: setp.ge.$t64 $q, $W, $x1; @$q bra $L1; "
        "shl.b64 $x2, $W, 2; add.s64 $A, $p, $x2; $S add.s64 $W, $W, $x0; bra.uni $L0; $L1: "},
    {STATEMENT, 5, IS_LOOP, "mov.u32 $I, <0|0|$k|-2>; $L0: setp.<ge|gt>.s32 $q, $I, $n; @$q bra $L1; "
        "$S add.s32 $I, $I, <1|1|3|$d>; bra.uni $L0; $L1: "},
    {STATEMENT, 3, IS_LOOP, "mov.u32 $I, 0; $L: $S add.s32 $I, $I, <1|2|$d>; "
        "setp.<lt|le>.$t32 $q, $I, $n; @$q bra $L;"},
    {STATEMENT, 3, IS_LOOP, "mov.u32 $I, $n; $L: <$S add.s32 $I, $I, -1;|sub.s32 $I, $I, $d; $S> "
        "setp.<gt|ge>.s32 $q, $I, 0; @$q bra $L;"},
    {STATEMENT, 2, IS_LOOP, "mov.u32 $I, $n; $L: $S setp.ne.s32 $q, $I, 0; add.s32 $I, $I, -1; "
        "@$q bra $L;"},
    {STATEMENT, 3, IS_LOOP, "mov.u32 $I, <$i|$K>; mad.lo.s32 $r, $n, $s, $I; "
        "$L0: setp.eq.s32 $q, $I, $r; @$q bra $L1; $S add.s32 $I, $I, $s; bra.uni $L0; $L1: "},
    {STATEMENT, 2, IS_LOOP, "mov.u32 $I, <0|$k|2147483000>; $L: $S "
        "add.s32 $I, $I, <805306368|1879048193>; setp.<lt.s32 $q, $I, 1073741824|gt.u32 $q, $I, 536870912>; "
        "@$q bra $L;"},
    {STATEMENT, 4, IS_LOOP, "and.b32 $r0, $n, 3; sub.s32 $r1, $n, $r0; mov.u64 $x, $a; mov.u32 $I, 0; "
        "setp.lt.u32 $q0, $n, 4; @$q0 bra $L1; "
        "$L0: " TOUCH("$x") TOUCH("$x+12") "add.s64 $x, $x, 16; add.s32 $I, $I, 4; "
        "add.s32 $r1, $r1, -4; setp.ne.s32 $q1, $r1, 0; @$q1 bra $L0; "
        "$L1: setp.eq.s32 $q2, $r0, 0; @$q2 bra $L3; " ELEMENT("$a", "$I")
        "$L2: .pragma \"nounroll\"; " TOUCH("$x9") "add.s64 $x9, $x9, 4; add.s32 $r0, $r0, -1; "
        "setp.ne.s32 $q3, $r0, 0; @$q3 bra $L2; $L3: "},
    {STATEMENT, 4, IS_LOOP, "mov.u64 $A, $a; mul.wide.s32 $x, $s, 4; mov.u32 $r, 0; "
        "$L: " TOUCH("$A") "<|@$c >add.s64 $A, $A, $x; add.s32 $r, $r, 1; setp.lt.s32 $q, $r, $n; "
        "@$q bra $L; $S"},
    {STATEMENT, 2, IS_LOOP, "mov.u64 $P, $p; mad.wide.u32 $x, $n, 16, $P; "
        "$L0: setp.<eq.s64|ge.u64> $q, $P, $x; @$q bra $L1; $S add.s64 $P, $P, 16; bra.uni $L0; $L1: "},
    {STATEMENT, 2, IS_LOOP, "ld.param.u64 $x0, [k_p0]; ld.param.u64 $x1, [k_end]; "
        "$L0: setp.<eq.s64|ge.u64> $q, $x0, $x1; @$q bra $L1; "
        "<add.s64 $x0, $x0, 16; ld$g.u32 $r, [$x0+-4]|add.s64 $x1, $x1, -16; st$g.u32 [$x1], 7>; "
        "bra.uni $L0; $L1: "},
    {STATEMENT, 2, IS_LOOP, "mov.u32 $I, <$n|$i>; $L: $S shr.u32 $I, $I, <1|3>; "
        "setp.gt.u32 $q, $I, <0|1>; @$q bra $L;"},
    {STATEMENT, 1, IS_LOOP, "mov.u32 $I, $d; $L: $S shl.b32 $I, $I, 1; setp.lt.u32 $q, $I, $n; "
        "@$q bra $L;"},
    {STATEMENT, 2, IS_LOOP, "mov.u64 $P0, $p0; mov.u64 $P1, $p1; mov.u32 $r, 0; $L: " TOUCH("$P0")
        "mov.u64 $x, $P0; add.s64 $P0, $P1, 16; mov.u64 $P1, $x; add.s32 $r, $r, 1; "
        "setp.lt.s32 $q, $r, $n; @$q bra $L;"},
    {STATEMENT, 2, IS_LOOP, "mov.u32 $I, 0; $L0: setp.$o.s32 $q0, $I, $i; @$q0 bra <$L1|$L2>; $S "
        "$L1: add.s32 $I, $I, 1; setp.lt.s32 $q1, $I, $n; @$q1 bra $L0; $L2: $S"},
    {STATEMENT, 1, IS_LOOP, "ld.param.u64 $x, [k_indices]; mov.u32 $I, 0; $L: " ELEMENT("$x", "$I")
        "ld.global.u32 $r, [$x9]; add.s32 $I, $I, 1; setp.gt.u32 $q0, $r, 8; "
        "setp.lt.and.s32 $q1, $I, $n, $q0; @$q1 bra $L; $S"},
    /* In these a second test ends the loop, so the first may be of any kind. */
    {STATEMENT, 6, IS_LOOP, "mov.u32 $I, <$i|$k|$K>; <add|sub>.s32 $r1, $I, <$n1|$s1|$K1>; mov.u32 $r0, 0; "
        "$L0: setp.$o.$t32 $q0, <$I, $r1|$r1, $I>; @$q0 bra $L1; " ELEMENT("$p", "$I") TOUCH("$x9")
        "<add|sub>.s32 $I, $I, <1|$d|$s|$K2>; add.s32 $r0, $r0, 1; setp.lt.s32 $q1, $r0, <$n|40>; "
        "@$q1 bra $L0; $L1: $S"},
    {STATEMENT, 4, IS_LOOP, "mov.u32 $I, <$i|$k|$K>; cvt.<s64.s32|u64.u32> $x0, $I; "
        "add.s64 $x1, $x0, <9|-9|30|$w>; mov.u32 $r0, 0; $L: " ELEMENT("$p", "$I") TOUCH("$x9")
        "add.s32 $I, $I, <1|-1|$s>; cvt.<s64.s32|u64.u32> $x2, $I; setp.$o.$T64 $q0, $x2, $x1; "
        "add.s32 $r0, $r0, 1; setp.lt.and.s32 $q1, $r0, 40, $q0; @$q1 bra $L; $S"},
    {STATEMENT, 3, IS_LOOP, "mov.u64 $W, $w; mov.u32 $r0, 0; $L0: cvt.u32.u64 $r1, $W; "
        "<mul.lo.s32 $r2, $r1, $s|sub.s32 $r2, $k, $r1|mov.u32 $r2, $r1>; setp.$o.$t32 $q0, $r2, $n; "
        "@$q0 bra $L1; mad.lo.s64 $A, $W, 4, $p; " TOUCH("$A") "add.s64 $W, $W, <1|-1|3>; "
        "add.s32 $r0, $r0, 1; setp.lt.s32 $q1, $r0, 40; @$q1 bra $L0; $L1: "},
    /* This loop has two back edges. */
    {STATEMENT, 2, IS_LOOP, "mov.u32 $I, 0; $L0: setp.ge.s32 $q0, $I, $n; @$q0 bra $L2; add.s32 $I, $I, 1; "
        "setp.$o.s32 $q1, $I, $i; @$q1 bra $L1; $S bra.uni $L0; $L1: setp.eq.s32 $q2, $I, $k; @$q2 bra $L2; "
        "add.s32 $I, $I, <0|0|2>; bra.uni $L0; $L2: $S"},
    /* This loop has two entries. */
    {STATEMENT, 1, IS_LOOP, "mov.u32 $I, 0; @$c bra $L1; $L0: $S add.s32 $I, $I, 1; "
        "$L1: add.s32 $I, $I, 2; $S setp.lt.s32 $q, $I, $n; @$q bra $L0;"},
};
// clang-format on

const size_t idiom_count = CW_COUNT_OF(idioms);
const size_t declaration_count = CW_COUNT_OF(declarations);
