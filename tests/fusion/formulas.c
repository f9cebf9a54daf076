/* The arithmetic of generated kernels. The float formulas are those whose bits ptxas would change
 * if it saw across the boundary between two kernels.
 *
 * A formula reads the elements a and b, the float arguments s and t, the integer arguments m (the
 * mode) and n (the count), and the index i. It defines the result r, and may define a second one,
 * q. write_ptx.c explains the notation. */
#include "../support/random.h"
#include "base/vec.h"
#include "pool.h"

#define HISTORY                                                                 \
    "mov.u64 =e, history; mul.wide.u32 =f, $i, 4; add.s64 =g, $e, $f; mov.b32 " \
    "=u, 0; $G ld.global.# $u, [$g];"

/* For F32 and F64. With finite operands of modest size, no result is infinite. */
static const char *const linear_formulas[] = {
    "mul.# =r, $a, $s;",
    "mul.# =r, $a, $t;",
    "add.# =r, $a, $b;",
    "add.# =r, $a, $s;",
    "sub.# =r, $b, $a;",
    "mov.# =r, $a;",
    "neg.# =r, $a;",
    "abs.# =r, $a;",
    "fma.rn.# =r, $a, $s, $b;",
    "mul.# =u, $a, $s; add.# =r, $u, $b;",
    "mul.# =u, $a, $s; sub.# =r, $b, $u;",
    "mul.# =u, $a, $s; mul.# =v, $b, $t; add.# =r, $u, $v;",
    "mul.# =u, $a, $s; neg.# =r, $u;",
    "mul.# =u, $a, $s; abs.# =v, $u; mov.# =r, $v;",
    "mul.rn.# =u, $a, $s; add.# =r, $u, $b;",

    /* A product has several uses, or is both stored and added. */
    "mul.# =u, $a, $s; add.# =r, $u, $b; sub.# =q, $u, $t;",
    "mul.# =q, $a, $s; add.# =r, $q, $b;",
    "mul.# =r, $a, $s; add.# =q, $r, $t;",

    /* A product of parameters alone is the same in every kernel. */
    "mul.# =u, $s, $t; add.# =r, $a, $u;",
    "mul.# =r, $s, $t;",
    "mul.# =q, $s, $t; sub.# =r, $a, $q;",

    /* An integer argument decides whether the addition follows the multiplication. */
    "mul.# =r, $a, $s; setp.eq.s32 =p, $m, 0; @$p bra =l; add.# $r, $r, $b; $l:",
    "mov.# =u, $a; setp.eq.s32 =p, $m, 0; @$p bra =l; mul.# $u, $a, $s; $l: add.# =r, $u, $b;",
    "mul.# =u, $a, $s; setp.ne.s32 =p, $m, 0; selp.# =v, $u, $b, $p; add.# =r, $v, $t;",

    "cvt.rn.#.s32 =u, $m; mul.# =v, $u, $s; add.# =r, $a, $v;",
    "cvt.rn.#.u32 =u, $i; mul.# =r, $u, $s;",
};

static const char *const double_formulas[] = {
    "ld.const.f64 =u, [weight]; mul.f64 =r, $a, $u;",
    "ld.const.f64 =u, [weight]; mul.f64 =v, $u, $s; add.f64 =r, $a, $v;",
    "mov.f64 =r, 0d3FB999999999999A;",
    "div.rn.f64 =r, $a, 0d4008000000000000;",
};

static const char *const float_formulas[] = {
    "mul.f32 =r, $a, $b;",
    "mul.f32 =r, $a, $a;",
    "mul.f32 =r, $a, 0f40000000;",
    "mul.f32 =r, $a, 0f3F000000;",
    "mul.f32 =r, $a, 0f3F800000;",
    "mul.f32 =r, $a, 0f3DCCCCCD;",
    "add.f32 =r, $a, $a;",
    "add.f32 =r, $a, 0f00000000;",
    "max.f32 =r, $a, 0f00000000;",
    "min.f32 =r, $a, $b;",
    "cvt.sat.f32.f32 =r, $a;",
    "mul.f32 =u, $a, $b; add.f32 =v, $u, $s; mul.f32 =r, $u, $v;",
    "mul.f32 =u, $a, $b; setp.gt.f32 =p, $u, $s; selp.f32 =r, $u, $t, $p;",
    "mov.f32 =r, $a; setp.leu.f32 =p, $a, $b; @$p bra =l; mul.f32 $r, $a, $s; $l:",
    ("mul.f32 =u, $a, $s; mov.f32 =r, $t; setp.eq.s32 =p, $m, 0; @$p bra =l;"
     "div.rn.f32 =v, $b, $t; add.f32 $r, $u, $v; $l:"),
    ("mov.f32 =r, $a; mov.u32 =c, 0; =l: add.f32 =u, $r, $b; mul.f32 $r, $u, $s;"
     "add.s32 $c, $c, 1; setp.le.s32 =p, $c, $m; @$p bra $l;"),

    "mul.ftz.f32 =r, $a, $s;",
    "add.ftz.f32 =r, $a, $b;",
    "neg.ftz.f32 =r, $a;",
    "abs.ftz.f32 =r, $a;",
    "mul.ftz.f32 =u, $a, $b; sub.ftz.f32 =r, $u, $s;",

    "div.approx.f32 =r, $a, $b;",
    "div.approx.ftz.f32 =r, $a, $s;",
    "div.full.f32 =r, $a, $b;",
    "div.full.f32 =r, $a, 0f40400000;",
    "div.rn.f32 =r, $a, $s;",
    "rcp.approx.f32 =r, $a;",
    "rcp.approx.ftz.f32 =r, $a;",
    "ex2.approx.f32 =r, $a;",
    "mul.f32 =u, $a, 0f3FB8AA3B; ex2.approx.ftz.f32 =r, $u;",
    "sin.approx.f32 =r, $a;",
    "cos.approx.ftz.f32 =r, $a;",
    "abs.f32 =u, $a; sqrt.approx.f32 =r, $u;",
    "abs.f32 =u, $a; rsqrt.approx.f32 =r, $u;",
    "abs.f32 =u, $a; lg2.approx.f32 =r, $u;",

    "mov.f32 =r, 0f3F800000;",
    "mov.f32 =r, 0f40400000;",
    "mov.f32 =q, 0f80000000; mov.f32 =r, $a;",
    "mov.f32 =q, 0f00000123; add.f32 =r, $a, $t;",
    "cvt.rn.f32.s32 =r, $m;",
    "cvt.rn.f32.s32 =u, $n; div.approx.f32 =r, $a, $u;",
    "cvt.rn.f32.s32 =u, $m; mul.f32 =v, $a, $u; mul.f32 =r, $v, $s;",
    "mov.u32 =c, %tid.x; cvt.rn.f32.u32 =u, $c; mul.f32 =v, $u, $s; add.f32 =r, $a, $v;",
    "mov.u32 =c, %ntid.x; cvt.rn.f32.u32 =u, $c; div.full.f32 =r, $a, $u;",
    "mov.u32 =c, %ctaid.x; cvt.rn.f32.u32 =u, $c; sub.f32 =r, $a, $u;",
};

static const char *const float_variable_formulas[] = {
    "ld.const.f32 =u, [gain]; mul.f32 =r, $a, $u;",
    "ld.const.f32 =u, [gain]; mul.f32 =v, $u, $s; add.f32 =r, $a, $v;",
    "ld.const.f32 =u, [table+4]; ld.const.f32 =v, [gain]; fma.rn.f32 =r, $a, $u, $v;",
    ("and.b32 =c, $i, 7; mul.wide.u32 =e, $c, 4; mov.u64 =f, table; add.s64 =g, $f, $e;"
     "ld.const.f32 =u, [$g]; add.f32 =r, $a, $u;"),
    "ld.const.u32 =c, [salt]; cvt.rn.f32.u32 =u, $c; add.f32 =r, $a, $u;",
    "ld.global.f32 =u, [bias]; sub.f32 =r, $a, $u;",
    (HISTORY "mul.f32 =v, $a, $s; add.f32 =r, $u, $v; $G st.global.f32 [$g], $a;"),
};

/* For U32 and U8. Results overflow a byte, so that a forwarded value has to be truncated. */
static const char *const integer_formulas[] = {
    "add.s32 =r, $a, $b;",
    "mad.lo.s32 =r, $a, 1664525, $m;",
    "mad.lo.s32 =r, $a, 31, $i;",
    "xor.b32 =r, $a, $b; sub.s32 =q, $a, $b;",
    "shr.u32 =u, $a, 3; xor.b32 =r, $u, $a;",
    "shr.s32 =u, $a, 5; sub.s32 =r, $b, $u;",
    "min.s32 =u, $a, $b; add.s32 =r, $u, $n;",
    "mul.hi.u32 =u, $a, -1640531527; add.s32 =r, $u, $b;",
    "add.s32 =c, $m, 3; div.u32 =u, $a, $c; add.s32 =r, $u, $a;",
    "mov.u32 =r, 1000;",
    "mov.u32 =c, %tid.x; mov.u32 =d, %nctaid.x; mad.lo.s32 =r, $c, $d, $a;",
    "mov.u32 =c, %laneid; add.s32 =r, $a, $c;",
    "ld.const.u32 =c, [salt]; add.s32 =r, $a, $c;",
    (HISTORY "add.s32 =r, $u, $a; $G st.global.u32 [$g], $r;"),
};

#define ONE_OF(formulas) (formulas)[random_from(state, CW_COUNT_OF(formulas))]

const char *random_formula(uint64_t *state, element_type type) {
    if (type == U32 || type == U8)
        return ONE_OF(integer_formulas);
    const unsigned choice = random_from(state, 8);
    if (type == F64)
        return choice < 6 ? ONE_OF(linear_formulas) : ONE_OF(double_formulas);
    if (choice == 7)
        return ONE_OF(float_variable_formulas);
    return choice < 4 ? ONE_OF(linear_formulas) : ONE_OF(float_formulas);
}
