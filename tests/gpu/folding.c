/* Folded code against unfolded code, bit for bit. Each row of the table becomes a kernel. That runs
 * the row with every choice of which operands are constants, for awkward values of all of them. */
#include "../support/scene.h"
#include "base/vec.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

TestSuite(folding, .init = open_gpu_scene, .fini = close_scene);

enum { VALUES = 32, THREADS = VALUES * VALUES, MOST_CASES = 7 * VALUES };

/* The constants, and what threads load for an integer operand. */
// clang-format off
static const int64_t integers[VALUES] = {
    0, 1, 2, 3, 4, 7, 8, 15, 16, 17, 24, 31, 32, 33, 40, 63, 64, 65, 255, 256, 288, 0x7654, 0x8000,
    0x1000001, INT32_MAX, INT32_MIN, 0x0123456789abcdef, INT64_MAX, INT64_MIN, -4, -2, -1};

/* What they load for a float operand. A constant one is converted from an integer. */
static const uint32_t floats[VALUES] = {
    0, 0x80000000, 1, 0x807fffff, 0x00800001, 0x1e123457, 0x1f923457, 0x2f800001, 0x3dcccccd,
    0x3e000000, 0x3eaaaaab, 0x3f000000, 0x3f7fffff, 0x3f800000, 0xbf800000, 0x3f800001, 0x3fc00000,
    0x40000000, 0x40200000, 0xc0200000, 0x40490fdb, 0x477fe000, 0x4b800001, 0x4f000000, 0xcf000001,
    0x5f800001, 0x7e7fffff, 0x7f7fffff, 0xff7fffff, 0x7f800000, 0xff800000, 0xffc12345};
// clang-format on

/* The operands are a, b and c, the result is r, and u is spare. All those have the row's type.
 * There are also the 32-bit registers s and t, and the predicate p. */
typedef struct row {
    const char *type;
    int operands;
    const char *text;
} row;

#define ONE(type, op) \
    { type, 1, op " r, a;" }
#define TWO(type, op) \
    { type, 2, op " r, a, b;" }
#define THREE(type, op) \
    { type, 3, op " r, a, b, c;" }
#define EITHER_SIGN(kind, op, bits) kind("b" bits, op ".u" bits), kind("b" bits, op ".s" bits)
#define ARITHMETIC(bits)                                                                         \
    EITHER_SIGN(TWO, "div", bits), EITHER_SIGN(TWO, "rem", bits), EITHER_SIGN(TWO, "min", bits), \
        TWO("b" bits, "mul.lo.s" bits), ONE("b" bits, "abs.s" bits),                             \
        {"b" bits, 2, "cvt.u32.u" bits " s, b; shl.b" bits " r, a, s;"},                         \
        {"b" bits, 2, "cvt.u32.u" bits " s, b; shr.u" bits " r, a, s;"}, {                       \
        "b" bits, 2, "cvt.u32.u" bits " s, b; shr.s" bits " r, a, s;"                            \
    }

static const row arithmetic_rows[] = {ARITHMETIC("16"), ARITHMETIC("32"), ARITHMETIC("64")};

static const row other_integer_rows[] = {
    THREE("b32", "bfe.u32"),
    {"b32", 3, "div.u32 u, a, b; add.u32 r, u, c;"},
    {"b32", 3, "{ .reg .b64 w; mul.wide.u32 w, a, b; mov.b64 {s, t}, w; } add.u32 r, t, c;"},
    {"b32", 2, "bfe.s32 r, a, 24, b;"},
    {"b32", 2, "not.b32 u, a; bfi.b32 r, a, u, b, 24;"},
    {"b64", 3, "cvt.u32.u64 s, b; cvt.u32.u64 t, c; bfe.u64 r, a, s, t;"},
    {"b64", 2, "cvt.u32.u64 s, b; not.b64 u, a; bfi.b64 r, a, u, s, 40;"},
    {"b64", 3, "cvt.u32.u64 s, a; cvt.u32.u64 t, b; mad.wide.s32 r, s, t, c;"},
    THREE("b32", "shf.l.wrap.b32"),
    THREE("b32", "shf.r.clamp.b32"),
    THREE("b32", "prmt.b32"),
    THREE("b32", "prmt.b32.f4e"),
    THREE("b32", "mad24.lo.s32"),
    THREE("b32", "sad.s32"),
    THREE("b32", "dp4a.s32.u32"),
    THREE("b32", "slct.b32.s32"),
    THREE("b32", "cvt.pack.sat.u8.s32.b32"),
    TWO("b32", "vabsdiff.s32.s32.s32.sat"),
    TWO("b32", "vshl.u32.u32.u32.clamp"),
    TWO("b32", "bmsk.clamp.b32"),
    TWO("b32", "bmsk.wrap.b32"),
    TWO("b32", "szext.clamp.s32"),
    TWO("b32", "szext.wrap.u32"),
    TWO("b32", "add.sat.s32"),
    ONE("b32", "bfind.shiftamt.s32"),
    ONE("b32", "clz.b32"),
    ONE("b32", "brev.b32"),
    ONE("b32", "cvt.sat.s8.s32"),
    ONE("b32", "cvt.rz.f32.u32"),
    ONE("b64", "cvt.rn.f64.s64"),
    {"b32", 3, "add.cc.u32 u, a, b; addc.u32 r, c, 0;"},
    {"b32", 1, "mov.u32 u, %laneid; shfl.sync.up.b32 r, u, a, 0, -1;"},
    {"b32", 2,
     "and.b32 s, b, 15; add.u32 s, s, a; mov.b32 u, a; mov.u32 r, %tid.x;"
     "again: mad.lo.u32 r, r, 31, u; setp.ne.u32 p, u, s; add.u32 u, u, 1; @p bra again;"},
    {"b32", 3,
     "and.b32 u, a, 7; and.b32 s, b, 15; and.b32 t, c, 3; add.u32 t, t, 1; mov.u32 r, %tid.x;"
     "again: mad.lo.u32 r, r, 31, u; add.u32 u, u, t; setp.lt.s32 p, u, s; @p bra again;"},
};

static const row float_rows[] = {
    TWO("f32", "mul.f32"),
    TWO("f32", "mul.ftz.f32"),
    TWO("f32", "mul.sat.f32"),
    TWO("f32", "add.f32"),
    TWO("f32", "sub.rm.f32"),
    TWO("f32", "div.rn.f32"),
    TWO("f32", "min.f32"),
    TWO("f32", "max.NaN.f32"),
    TWO("f32", "copysign.f32"),
    THREE("f32", "fma.rn.f32"),
    ONE("f32", "sqrt.rn.f32"),
    {"f32", 1, "cvt.rni.s32.f32 s, a; mov.b32 r, s;"},
    {"f32", 1, "mul.f32 r, a, 0f3F800000;"},
    {"f32", 1, "mul.f32 r, a, 0fBF800000;"},
    {"f32", 3, "mul.rn.f32 u, a, b; mul.f32 r, u, c;"},
    {"f32", 3, "mul.f32 u, a, b; add.rn.f32 r, u, c;"},
    {"f32", 3, "mul.f32 u, a, b; fma.rn.f32 r, u, c, a;"},
    {"f32", 3, "add.f32 u, a, b; mul.f32 r, u, c;"},
    TWO("f64", "mul.f64"),
    TWO("f64", "add.f64"),
    TWO("f64", "max.f64"),
    TWO("f16", "mul.f16"),
    THREE("f16", "fma.rn.f16"),
};

/* With ptxas 13.0, folding can change each of these. */
static const row unfolded_rows[] = {
    THREE("b32", "bfe.s32"),
    {"b32", 3, "not.b32 u, a; bfi.b32 r, a, u, b, c;"},
    THREE("b32", "mad.hi.u32"),
    {"b32", 3, "mul.hi.u32 u, a, b; add.u32 r, u, c;"},
    {"f32", 1, "mov.f32 u, 0f3F800000; mul.f32 r, a, u;"},
    {"f32", 3, "mul.f32 u, a, b; mul.rn.f32 r, u, c;"},
    {"f32", 3, "mul.f32 u, a, b; add.f32 r, u, c;"},
};

static void write_operand(FILE *out, const char *type, int operand, int constant) {
    const char name = "abc"[operand];
    if (*type == 'f' && constant >= 0)
        (void)fprintf(out, "ld.const.s32 n, [values+%d]; cvt.rn.%s.s32 %c, n; ", 8 * constant, type,
                      name);
    else if (constant >= 0)
        (void)fprintf(out, "ld.const.%s %c, [values+%d]; ", type, name, 8 * constant);
    else
        (void)fprintf(out, "mov.b%s %c, in%d; ", type + 1, name, operand);
}

static void write_input(FILE *out, const char *type, int operand) {
    static const char *const indices[] = {"mov.u32 n, thread", "shr.u32 n, thread, 5",
                                          "shr.u32 n, thread, 5; mad.lo.u32 n, n, 5, thread"};
    (void)fprintf(out, "%s; and.b32 n, n, 31; mad.wide.u32 at, n, %d, table; ", indices[operand],
                  *type == 'f' ? 4 : 8);
    if (strcmp(type, "f64") == 0 || strcmp(type, "f16") == 0)
        (void)fprintf(out, "ld.b32 loaded, [at]; cvt%s.%s.f32 in%d, loaded;\n",
                      type[1] == '1' ? ".rn" : "", type, operand);
    else
        (void)fprintf(out, "ld.%s in%d, [at];\n", type, operand);
}

static int case_count(const row *each) {
    return ((1 << each->operands) - 1) * VALUES;
}

static void write_kernel(FILE *out, const row *each, size_t number) {
    const char *type = each->type;
    (void)fprintf(
        out,
        ".visible .entry row%zu(.param .u64 inputs, .param .u64 results) .maxntid 1024 {\n"
        ".reg .b32 thread, n, loaded; .reg .b64 table, at, to; .reg .%s in<3>;\n"
        "ld.param.u64 table, [inputs]; ld.param.u64 to, [results];\n"
        "mov.u32 thread, %%tid.x; mad.wide.u32 to, thread, 8, to;\n",
        number, type);
    for (int operand = 0; operand < 3; operand++)
        write_input(out, type, operand);
    for (int i = 0; i < case_count(each); i++) {
        const int constants = 1 + i / VALUES;
        (void)fprintf(out, "{ .reg .%s a, b, c, r, u; .reg .b32 s, t; .reg .pred p; ", type);
        for (int operand = 0; operand < each->operands; operand++)
            write_operand(out, type, operand,
                          constants >> operand & 1
                              ? (i * (1 + 6 * operand) + operand * constants) % VALUES
                              : -1);
        (void)fprintf(out, "%s st.global.b%s [to+%d], r; }\n", each->text, type + 1,
                      i * THREADS * 8);
    }
    (void)fprintf(out, "}\n");
}

static char *write_module(const row *rows, size_t count, size_t *size) {
    char *ptx;
    FILE *out = open_memstream(&ptx, size);
    (void)fprintf(out, ".version 7.6\n.target sm_80\n.address_size 64\n"
                       ".visible .const .align 8 .b8 values[256];\n");
    for (size_t i = 0; i < count; i++)
        write_kernel(out, &rows[i], i);
    cr_assert_eq(fclose(out), 0);
    return ptx;
}

static void compare_row(cw_module *const modules[2], const row *each, size_t number,
                        cw_buffer *inputs, cw_buffer *results) {
    static uint64_t bits[2][MOST_CASES * THREADS];
    char name[32];
    (void)snprintf(name, sizeof name, "row%zu", number);
    const size_t count = (size_t)case_count(each) * THREADS;
    const bool is_float = *each->type == 'f';
    OK(cw_buffer_write(inputs, 0, is_float ? (const void *)floats : integers,
                       is_float ? sizeof floats : sizeof integers));
    for (size_t side = 0; side < 2; side++) {
        memset(bits[side], 0, count * sizeof **bits);
        OK(cw_buffer_write(results, 0, bits[side], count * sizeof **bits));
        OK(cw_launch(CW_DESC(kernel, .module = modules[side], .kernel = name, .grid = {1},
                             .block = {THREADS},
                             CW_ARGS(cw_in(cw_buf(inputs)), cw_out(cw_buf(results)))),
                     NULL));
        OK(cw_buffer_read(results, 0, bits[side], count * sizeof **bits));
    }
    size_t at = 0;
    uint64_t any_bits = 0;
    for (; at < count - 1 && bits[0][at] == bits[1][at]; at++)
        any_bits |= bits[0][at];
    cr_expect(bits[0][at] == bits[1][at] && any_bits,
              "%s In case %zu, thread %zu gives %#" PRIx64 ", and %#" PRIx64 " when folded",
              each->text, at / THREADS, at % THREADS, bits[0][at], bits[1][at]);
}

static void compare_rows(const row *rows, size_t count) {
    cw_context_info info = {.struct_size = sizeof info};
    OK(cw_context_get_info(ctx, &info));
    if (info.sm < 80)
        cr_skip_test("needs sm_80");
    size_t size;
    char *ptx = write_module(rows, count, &size);
    cw_module *modules[2];
    OK(cw_module_load_memory(ctx, ptx, size, NULL, &modules[0]));
    OK(cw_symbol_write(symbol_of(modules[0], "values"), integers, sizeof integers));
    OK(cw_module_load_memory(
        ctx, ptx, size, CW_DESC(module, CW_FIXED({"values", cw_bytes(integers, sizeof integers)})),
        &modules[1]));
    free(ptx);
    cw_buffer *inputs = new_buffer(sizeof integers, 0);
    cw_buffer *results = new_buffer(sizeof(uint64_t[MOST_CASES][THREADS]), 0);
    for (size_t i = 0; i < count; i++)
        compare_row(modules, &rows[i], i, inputs, results);
    OK(cw_module_release(modules[0]));
    OK(cw_module_release(modules[1]));
}

Test(folding, keeps_every_bit_of_integer_arithmetic) {
    compare_rows(arithmetic_rows, CW_COUNT_OF(arithmetic_rows));
    LACKS(warnings, "not folded");
}

Test(folding, keeps_every_bit_of_other_integer_instructions) {
    compare_rows(other_integer_rows, CW_COUNT_OF(other_integer_rows));
    LACKS(warnings, "not folded");
}

Test(folding, keeps_every_bit_of_floats) {
    compare_rows(float_rows, CW_COUNT_OF(float_rows));
    LACKS(warnings, "not folded");
}

Test(folding, keeps_out_of_what_it_would_change) {
    compare_rows(unfolded_rows, CW_COUNT_OF(unfolded_rows));
    HOLDS(warnings, "not folded into 7 functions");
}
