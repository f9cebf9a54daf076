/* Kernels that are too large or too strange get no bound and no witness, in bounded time. */
#include "common.h"
#include "ptx/bounds/builder.h"

#include <stdio.h>

#define NO_BOUND "p0 writes ?..?"
#define FIRST_WRITE "thread 0,0,0 of block 0,0,0 writes 0..4"

static FILE *out;
static char *ptx;
static size_t ptx_size;

static void begin_module(void) {
    free(ptx);
    out = open_memstream(&ptx, &ptx_size);
    cr_assert_not_null(out);
    (void)fputs(".version 8.0\n.target sm_90\n.address_size 64\n", out);
}

static void free_ptx(void) {
    free(ptx);
}

TestSuite(limits, .fini = free_ptx);

/* Prints a line for each number below `count`, with that for # and the next for ^. */
static void repeat(const char *line, unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        for (const char *at = line; *at; at++) {
            if (*at == '#' || *at == '^')
                (void)fprintf(out, "%u", i + (*at == '^'));
            else
                (void)fputc(*at, out);
        }
        (void)fputc('\n', out);
    }
}

static void begin_kernel(void) {
    repeat(".entry k(.param .u64 a) { .reg .b64 x; .reg .b32 t, r<99>; .reg .pred p; "
           "ld.param.u64 x, [a]; mov.u32 t, %tid.x; mov.u32 r0, 0; setp.eq.u32 p, t, 5;",
           1);
}

static void begin(void) {
    begin_module();
    begin_kernel();
}

/* The kernel ends with a store to the word r0 of its pointer. */
static launch end(void) {
    repeat("mad.wide.u32 x, r0, 4, x; st.u32 [x], 0; ret; }", 1);
    cr_assert_eq(fclose(out), 0);
    return (launch){.ptx = ptx, .kernel = "k", .block = {32}, .args = {ADDRESS}};
}

static void expect_nothing_known(launch given) {
    BOUNDS(given, NO_BOUND);
    WRITES_PAST(given, "p0", 0, "none");
    SAME_TEXT(inputs_of(given), "");
}

Test(limits, a_kernel_that_cannot_be_read) {
    begin();
    repeat("st.u32 [x], 0; frobnicate.b32 r0;", 1);
    const launch given = end();
    BOUNDS(given, "p0 reads ?..? writes ?..?, shared reads ?..? writes ?..?");
    WRITES_PAST(given, "p0", 0, "none");
}

Test(limits, a_loop_with_two_entries) {
    begin();
    repeat("@p bra B; A: add.u32 t, t, 1; B: setp.lt.u32 p, t, 9; @p bra A;", 1);
    expect_nothing_known(end());
}

static launch with_branches(unsigned count) {
    begin();
    repeat("@p bra L#; L#:", count);
    return end();
}

Test(limits, blocks) {
    BOUNDS(with_branches(CW_PTX_MAX_SLICE_BLOCKS / 2 - 2), "p0 writes 0..4");
    expect_nothing_known(with_branches(CW_PTX_MAX_SLICE_BLOCKS / 2));
}

/* Each loop runs 1,000 times. The innermost also has the instructions in `extra`. */
static launch with_nested_loops(unsigned depth, const char *extra) {
    begin();
    repeat("mov.u32 r^, 0; L#:", depth);
    repeat(extra, 1);
    for (unsigned i = depth; i; i--)
        (void)fprintf(out, "add.u32 r%u, r%u, 1; setp.lt.u32 p, r%u, 1000; @p bra L%u;\n", i, i, i,
                      i - 1);
    return end();
}

Test(limits, nested_loops) {
    BOUNDS(with_nested_loops(CW_PTX_MAX_LOOP_DEPTH, ""), "p0 writes 0..4");
    expect_nothing_known(with_nested_loops(CW_PTX_MAX_LOOP_DEPTH + 1, ""));
}

Test(limits, steps) {
    const launch given = with_nested_loops(CW_PTX_MAX_LOOP_DEPTH, "mad.lo.u32 r0, r0, 3, t;");
    BOUNDS(given, NO_BOUND);
    WRITES_PAST(given, "p0", 4, "none");
}

Test(limits, a_long_chain_of_instructions) {
    begin();
    repeat("add.u32 r0, r0, t;", 100);
    BOUNDS(end(), "p0 writes 0..12404");
    begin();
    repeat("add.u32 r0, r0, t;", 20000);
    BOUNDS(end(), NO_BOUND);
}

Test(limits, choices_inside_choices) {
    begin();
    repeat("setp.lt.u32 p, r0, t; add.u32 r1, r0, 1; selp.u32 r0, r1, r0, p;", 60);
    WRITES_PAST(end(), "p0", 120, "thread 31,0,0 of block 0,0,0 writes 124..128");
}

/* Each function calls the one before it twice. */
static launch with_calls(unsigned depth) {
    begin_module();
    repeat(".func f0() { ret; }", 1);
    repeat(".func f^() { call f#; call f#; ret; }", depth);
    begin_kernel();
    (void)fprintf(out, "call f%u;\n", depth);
    return end();
}

Test(limits, inlined_calls) {
    WRITES_PAST(with_calls(8), "p0", 0, FIRST_WRITE);
    BOUNDS(with_calls(13), NO_BOUND);
}

Test(limits, recursion) {
    begin_module();
    repeat(".func f() { .reg .pred p; .reg .b32 c; mov.u32 c, %clock; setp.eq.u32 p, c, 0; "
           "@p call f; ret; }",
           1);
    begin_kernel();
    repeat("call f;", 1);
    const launch given = end();
    BOUNDS(given, NO_BOUND);
    WRITES_PAST(given, "p0", 0, "none");
}

Test(limits, bases) {
    begin_module();
    repeat(".entry k(.param .align 8 .b8 s[512]) { .reg .b64 x;", 1);
    for (unsigned i = 0; i <= CW_PTX_TRACKED_BASES; i++)
        (void)fprintf(out, "ld.param.u64 x, [s+%u]; %s;\n", 8 * i,
                      i < CW_PTX_TRACKED_BASES ? "st.u32 [x], 0" : "ld.u64 x, [x]");
    repeat("ret; }", 1);
    cr_assert_eq(fclose(out), 0);
    const launch given = {
        .ptx = ptx,
        .kernel = "k",
        .args = {ADDRESS, ADDRESS, ADDRESS, ADDRESS, ADDRESS, ADDRESS, ADDRESS, ADDRESS}};
    HOLDS(bounds_of(given), "p0+480 writes 0..4, p0+488 reads ?..?");
    WRITES_PAST(given, "p0+480", 0, FIRST_WRITE);
    READS_PAST(given, "p0+488", 0, "none");
}
