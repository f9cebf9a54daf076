/* Which loads of a fixed constant become its value, and which stay. */
#include "common.h"

static const uint8_t bytes[] = {0x81, 0x82, 3, 0x84, 5, 0, 0, 0, 9, 0, 0, 0, 13, 0, 0, 0};
static const cw_ptx_const_value known = {"c1", bytes, sizeof bytes};

static char original[2048];
static size_t unfolded;

static const char *fold_beside(const char *functions, const char *body) {
    (void)snprintf(original, sizeof original,
                   PTX_HEAD ".const .align 16 .b8 c1[16];\n.const .u32 other;\n%s\n"
                            ".entry k() {\n.reg .pred p; .reg .b16 h; .reg .b32 %%r<9>; "
                            ".reg .u64 a; .reg .f32 %%f<9>;\n%s\nret;\n}\n",
                   functions, body);
    return folded(original, &known, 1, &unfolded);
}

static void becomes(const char *body, const char *wanted) {
    const char *text = fold_beside("", body);
    HOLDS(text, wanted);
    cr_assert_eq(unfolded, 0);
}

static void stays(const char *body, size_t warnings) {
    SAME_TEXT(fold_beside("", body), original);
    cr_assert_eq(unfolded, warnings, "%s", body);
}

Test(fold, extends_values_as_the_load_would) {
    becomes("ld.const.u32 %r1, [c1];", "mov.b32 %r1, 0x84038281;");
    becomes("ld.const.u8 h, [c1+1];", "mov.b16 h, 0x82;");
    becomes("ld.const.s8 h, [c1+1];", "mov.b16 h, 0xff82;");
    becomes("ld.const.s8 %r1, [c1+2];", "mov.b32 %r1, 0x3;");
    becomes("ld.const.s16 %r1, [c1];", "mov.b32 %r1, 0xffff8281;");
    becomes("ld.const.s32 a, [c1];", "mov.b64 a, 0xffffffff84038281;");
    becomes("ld.const.b32 a, [c1];", "mov.b64 a, 0x84038281;");
    becomes("ld.const.s64 a, [c1+0x8];", "mov.b64 a, 0xd00000009;");
}

Test(fold, takes_vectors_guards_and_any_layout) {
    becomes("@!p ld.const.v2.u32 {%r1, %r2}, [c1+8];",
            "@!p mov.b32 %r1, 0x9; @!p mov.b32 %r2, 0xd;");
    becomes("ld.const.v4.u32 {_, %r2, _, _}, [c1];", "\nmov.b32 %r2, 0x5;\n");
    becomes("L: .loc 1 2 3, function_name f+4, inlined_at 1 5 6 @p ld.const.u32 /* ; */\n"
            "%r1, // }\n[ c1 + 010 ];",
            "@p mov.b32 %r1, 0x9;");
    becomes("{ .reg .s16 t; ld.const.u8 t, [c1+4]; }", "mov.b16 t, 0x5; }");
    becomes("ld.const.u32 %r1, [c1+4+4];", "mov.b32 %r1, 0x9;");
    becomes("ld.weak.const.u32 %r1, [c1+8];", "mov.b32 %r1, 0x9;");
}

Test(fold, follows_scopes) {
    becomes("{ .reg .b64 %r1; ld.const.u32 %r1, [c1+4]; } ld.const.u32 %r1, [c1+8];",
            "mov.b64 %r1, 0x5; } mov.b32 %r1, 0x9;");
    becomes("{ .const .u32 c1 = 4; ld.const.u32 %r1, [c1]; } ld.const.u32 %r2, [c1+4];",
            "ld.const.u32 %r1, [c1]; } mov.b32 %r2, 0x5;");
}

Test(fold, leaves_what_it_cannot_be_sure_of) {
    stays("ld.const.u32 %r1, [other];", 0);
    stays("mov.u64 a, c1; ld.const.u32 %r1, [a];", 0);
    stays("ld.const.u32 %r1, [c1+16];", 0);
    stays("ld.const.u32 %r1, [c1+-4];", 0);
    stays("ld.const.u32 %r1, [c1+2];", 0);
    stays("ld.const.u32 %r1, c1[1];", 0);
    stays("ld.const.u32 h, [c1];", 0);
    stays("ld.const.u32 undeclared, [c1];", 0);
    stays(".reg .v2 .u32 v; ld.const.v2.u32 v, [c1];", 0);
    stays(".const .u32 c1 = 4; ld.const.u32 %r1, [c1];", 0);
    stays(".reg .b64 c<2>; ld.const.u32 %r1, [c1];", 0);
    stays("ld.const.volatile.u32 %r1, [c1];", 0);
    stays(".reg .b128 q; ld.const.b128 q, [c1]; ld.const.u32 q, [c1];", 0);
    stays(".reg .v2 .u32 v; ld.const.u32 v.x, [c1];", 0);
    stays("ld.const.u32 %r1, [c1]; .frobnicate;", 0);
    stays("// ld.const.u32 %r1, [c1];", 0);
}

Test(fold, leaves_floats_however_they_are_loaded) {
    stays("ld.const.f32 %f1, [c1];", 0);
    stays("ld.const.b32 %f1, [c1];", 0);
    stays("ld.const.b32 %r1, [c1]; fma.rn.f32 %r2, %r1, %r3, %r4;", 0);
    stays("ld.const.u64 a, [c1]; mov.b64 {%r1, %r2}, a; mov.b32 %f1, %r2; neg.f32 %f2, %f1;", 0);
    stays("ld.const.u16 h, [c1]; cvt.f32.f16 %f1, h;", 0);
    becomes("ld.const.v2.u32 {%r1, %r2}, [c1+8]; mov.b32 %f1, %r2; mul.f32 %f2, %f1, %f3;",
            "mov.b32 %r1, 0x9; ld.const.u32 %r2, [c1+12];");
}

#define AS_FLOAT "ld.const.u32 %r1, [c1+4]; cvt.rn.f32.s32 %f1, %r1; "

Test(fold, goes_into_arithmetic_that_has_one_answer) {
    becomes(AS_FLOAT "div.rn.f32 %f2, %f3, %f1; fma.rn.f32 %f4, %f2, %f1, %f1;", "%r1, 0x5;");
    becomes(AS_FLOAT "mul.rn.f32 %f2, %f1, %f3; add.f32 %f4, %f2, %f3;", "%r1, 0x5;");
    becomes(AS_FLOAT "add.f32 %f2, %f2, %f3; mul.f32 %f4, %f2, %f1; st.f32 [a], %f4;", "%r1, 0x5;");
}

Test(fold, leaves_functions_where_the_compiler_has_a_choice) {
    stays(AS_FLOAT "ex2.approx.ftz.f32 %f2, %f1;", 1);
    stays(AS_FLOAT "div.full.f32 %f2, %f3, %f1;", 1);
    stays(AS_FLOAT "mul.f32 %f2, %f1, %f3; sub.f32 %f4, %f3, %f2;", 1);
    stays(AS_FLOAT "mul.f32 %f2, %f3, %f3; mul.f32 %f4, %f2, %f1;", 1);
    stays("ld.const.u32 %r1, [c1]; setp.eq.u32 p, %r1, 0; L: add.f32 %f5, %f5, %f4;"
          "mul.f32 %f2, %f1, %f3; selp.f32 %f4, %f2, %f3, p; bra L;",
          1);
    stays(AS_FLOAT ".local .f32 t; mul.f32 %f2, %f1, %f3; st.f32 [a], %f2;", 1);
}

Test(fold, leaves_a_product_that_a_power_of_two_could_scale) {
    stays(AS_FLOAT "mul.f32 %f2, %f3, %f4; mul.rn.f32 %f5, %f2, %f1;", 1);
    becomes(AS_FLOAT "mul.rn.f32 %f2, %f3, %f4; mul.rn.f32 %f5, %f2, %f1;", "%r1, 0x5;");
}

Test(fold, states_the_rounding_of_each_product_but_one_with_1) {
    becomes(AS_FLOAT "mul.ftz.f32 %f2, %f3, %f1; mul.lo.u32 %r2, %r1, 3;",
            "mul.rn.ftz.f32 %f2, %f3, %f1; mul.lo.u32");
    becomes(AS_FLOAT "mul.f32 %f2, %f3, 0f3F800000; mul.f32 %f4, 1.0, %f3;", "%r1; mul.f32 %f2");
    LACKS(fold_beside("", AS_FLOAT "mul.f32 %f4, 1.0, %f3;"), "mul.rn");
}

Test(fold, follows_the_compilers_options) {
    static const char adds[] = AS_FLOAT "red.add.f32 [a], %f1;";
    becomes(adds, "%r1, 0x5;");
    ptxas_options = "--fmad false --optimize-float-atomics";
    stays(adds, 1);
    becomes(AS_FLOAT "mul.f32 %f2, %f1, %f3; sub.f32 %f4, %f3, %f2;", "%r1, 0x5;");
    stays(AS_FLOAT "ex2.approx.ftz.f32 %f2, %f1;", 1);
}

Test(fold, leaves_what_the_compiler_gets_wrong) {
#define LOADED "ld.const.u32 %r1, [c1+4]; "
    stays(LOADED "bfe.s32 %r2, %r3, %r1, 8;", 1);
    stays(LOADED "bfe.s32 %r2, %r3, 32, %r1;", 1);
    stays(LOADED "setp.eq.u32 p, %r1, 0; @p mov.u32 %r4, 40; bfe.s32 %r2, %r3, %r4, 8;", 1);
    stays(LOADED "bfi.b32 %r2, %r3, %r4, 8, %r1;", 1);
    becomes(LOADED "bfi.b32 %r2, %r3, %r4, %r1, 31;", "%r1, 0x5;");
    stays(LOADED "mad.hi.u32 %r2, %r3, %r4, %r1;", 1);
    stays(LOADED "mul.hi.u32 %r2, %r3, %r4; add.u32 %r2, %r2, %r1;", 1);
    stays(LOADED "mov.f32 %f1, 0f3F800000; mul.f32 %f2, %f3, %f1;", 1);
    stays(LOADED "{ .reg .b16 h<2>; cvt.rn.f16.f32 h0, 0f3F800000; mul.f16 h1, h1, h0; }", 1);
    becomes(LOADED "mov.f32 %f1, 0f3F800000; mul.rn.f32 %f2, %f3, %f1;", "%r1, 0x5;");
    becomes(LOADED "mov.f32 %f1, 0f40000000; mul.f32 %f2, %f3, %f1;", "%r1, 0x5;");
    stays(LOADED "madc.hi.cc.u32 %r2, %r3, %r4, %r1;", 1);
    becomes(LOADED "bfe.s32 %r2, %r1, 24, 8; bfe.u32 %r2, %r3, %r1, 8; mul.lo.u32 %r2, %r3, %r1;",
            "%r1, 0x5;");
    SAME_TEXT(fold_beside(".func f(.reg .b32 x) { bfe.s32 x, x, x, 8; }", LOADED "call f, (%r1);"),
              original);
}

Test(fold, takes_nothing_unknown_for_harmless) {
    stays("ld.const.u32 %r1, [c1]; frobnicate.u32 %r2, %r1;", 1);
    stays("ld.const.u32 %r1, [c1]; add.wobbly.u32 %r2, %r1, 1;", 1);
    static const char *const others[] = {".func f() { frobnicate; }", ".func f() { .frobnicate; }",
                                         ".func f() {} .entry j() { frobnicate; }"};
    for (size_t i = 0; i < CW_COUNT_OF(others); i++) {
        SAME_TEXT(fold_beside(others[i], "ld.const.u32 %r1, [c1]; call f;"), original);
        cr_assert_eq(unfolded, 1);
    }
}

Test(fold, looks_through_calls) {
    static const char sensitive[] = ".func f() { .reg .f32 x; sin.approx.f32 x, x; }";
    SAME_TEXT(fold_beside(sensitive, "ld.const.u32 %r1, [c1]; call f;"), original);
    const char *text = fold_beside(sensitive, "ld.const.u32 %r1, [c1+4];");
    HOLDS(text, "mov.b32 %r1, 0x5;");

    static const char loads[] = ".func f() { .reg .b32 x; ld.const.u32 x, [c1+4]; }";
    SAME_TEXT(fold_beside(loads, "call f; sin.approx.f32 %f1, %f1;"), original);
    text = fold_beside(loads, "call f;");
    HOLDS(text, "mov.b32 x, 0x5;");
}
