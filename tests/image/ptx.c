/* PTX from people, other compilers and other systems. */
#include "common.h"

static void expect_summary(const char *text, const char *wanted) {
    cw_catalog catalog;
    OK(READ(&catalog, 90, text));
    const cw_code *code = &catalog.units[0].code;
    cr_assert_str_eq(summary(code), wanted, "%s", summary(code));
    cr_assert_not(code->relocatable);
    cw_catalog_free(&catalog);
}

Test(ptx, handwritten_reads_as_ptxas_reads_it) {
    cw_catalog catalog;
    OK(READ(&catalog, 90, "handwritten.ptx", "handwritten.cubin"));
    const char *ours = summary(&catalog.units[0].code);
    const char *reference = summary(&catalog.units[1].code);
    cr_assert_str_eq(ours, reference, "\n%s\n%s", ours, reference);
    cr_assert_not_null(strstr(ours, "shaped(1@0 8@8 6@16 8@24 32@48) block 8,4,1\n"), "%s", ours);
    cr_assert_not_null(strstr(ours, "constant grid[12] 0100feff030004000500faff\n"));
    cr_assert_eq(catalog.units[0].code.ptx_version, 80);
    cw_catalog_free(&catalog);
}

Test(ptx, wide_types_and_packed_pointers) {
    expect_summary(PTX_HEAD ".global .b128 wide[2] = {-1, 5};\n"
                            ".global .u8 packed[3] = {9, 0XFF(generic(wide)+4), 0xFF00(wide)};\n"
                            ".entry k(.param .u8 a, .param .b128 b) { ret; }\n",
                   "k(1@0 16@16)\n"
                   "global packed[3] 09 relocated\n"
                   "global wide[32] ffffffffffffffff000000000000000005\n");
}

Test(ptx, in_the_manner_of_triton_and_clang) {
    expect_summary(PTX_HEAD ".extern .shared .align 16 .b8 global_smem[];\n"
                            ".extern .func __assertfail(.param .b64 m) .noreturn;\n"
                            ".extern .global .align 1 .b8 blockIdx[1];\n"
                            ".global .align 1 .b8 threadIdx[1];\n"
                            ".global .align 1 .b8 _$_str[2] = {65, 0};\n"
                            ".visible .entry add(.param .u64 .ptr .global .align 1 x,\n"
                            "                    .param .u32 n)\n"
                            ".reqntid 128\n"
                            "{\n\t.loc 1 5 0\n$L__func_begin0:\n"
                            "\t@%p1 ld.shared::cta.b32 { %r1 }, [global_smem];\n"
                            "\tcall __assertfail, (m);\n}\n"
                            "\t.file 1 \"C:\\\\a \\\"b\\\".py\", 1700000000, 99\n"
                            "\t.section .debug_abbrev\n\t{\n.b8 1\n.b64 $L__func_begin0\n\t}\n"
                            "\t.section .debug_loc { }\n",
                   "add(8@0 4@8) block 128,1,1\n");
}

Test(ptx, forms_that_were_once_missed) {
    expect_summary(".version 2.2\n.target sm_20\n.visible .func (.param .u32 r) one()\n"
                   ".const .u8 c = 1;\n.func (.param .u32 r) one() { ret; }\n.entry k { exit; }\n",
                   "k()\nconstant c[1] 01\n");
    expect_summary(".version 7.0 .target sm_75 .file 1 \"c:\\\" .const .u16 c; .entry k { ret; }\n",
                   "k()\nconstant c[2]\n");
    expect_summary(".version 1.2\n.target sm_11\n.entry k {\n.reg .u32 r;\n.param .u8 a, b;\n"
                   "ld.param.u8 r, [a];\n.align 8 .param .b8 c[3];\n}\n",
                   "k(1@0 1@1 3@8)\n");
    expect_summary(PTX_HEAD ".file 1\n\"a.cu\",\n1, 2\n.align 8 .global .u8 a[WARP_SZ];\n"
                            ".attribute(.managed) .global .s64 m = (-16 | 1) >> 60;\n",
                   "global a[32]\nmanaged m[8] ffffffffffffffff\n");
    expect_summary(PTX_HEAD ".global .u16 g<9>;\n.global .u64 p[] = {g07, g7, g2};\n",
                   "global g07[2]\nglobal g2[2]\nglobal p[24] relocated\n");
}

Test(ptx, large_parameters_move_the_bank_before_sm_90) {
    cw_catalog catalog;
    OK(READ(&catalog, 80,
            PTX_HEAD ".entry a(.param .align 128 .b8 t[128], .param .b8 rest[4224]) { ret; }\n"
                     ".entry b(.param .align 128 .b8 t[128], .param .b8 rest[4225]) { ret; }\n"));
    cr_assert_str_eq(summary(&catalog.units[0].code), "a(128@32 4224@160)\nb(128@0 4225@128)\n");
    cw_catalog_free(&catalog);
}

#define LINES(end, accent)                                                                         \
    "// caf" accent end ".version 8.0" end ".target sm_75" end ".file 1 \"" accent ".cu\"" end end \
    ".const .u8 c = 1; /* " accent end "*/" end ".entry k() { ret; }"

Test(ptx, as_editors_and_embedders_leave_it) {
#define CASE(text, clean) \
    { text, sizeof(text) - 1, clean }
    static const struct {
        const char *text;
        size_t size;
        const char *clean;
    } cases[] = {
        CASE(LINES("\n", "e"), LINES("\n", "e")),
        CASE(LINES("\n", "e") "\0", LINES("\n", "e")),
        CASE(LINES("\n", "e") "\0\0\0\xff\xff", LINES("\n", "e")),
        CASE(LINES("\n", "e") "\x1a", LINES("\n", "e")),
        CASE("\xef\xbb\xbf" LINES("\r\n", "e"), LINES("\n", "e")),
        CASE(LINES("\r", "e"), LINES("\n", "e")),
        CASE(LINES("\n", "\xc3\xa9"), LINES("\n", "??")),
        CASE(LINES("\r\r\n", "\xe9"), LINES("\n", "?")),
    };
    for (size_t i = 0; i < 2 * CW_COUNT_OF(cases); i++) {
        const char *text = cases[i / 2].text;
        size_t size = cases[i / 2].size;
        char *wrapped = i % 2 ? fake_fatbin((fake_entry){1, 75, 0, 0, text, size}, &size) : NULL;
        cw_image *image;
        cw_catalog catalog;
        OK(cw_image_scan_memory(wrapped ? wrapped : text, size, NULL, &image));
        OK(cw_catalog_read(&image, 1, &(cw_catalog_request){.sm = 90}, &catalog));
        const cw_code *code = &catalog.units[0].code;
        cr_assert_str_eq(summary(code), "k()\nconstant c[1] 01\n");
        cr_assert_str_eq(code->bytes, cases[i / 2].clean, "case %zu", i / 2);
        cr_assert_eq(code->size, strlen(code->bytes) + 1);
        cw_catalog_free(&catalog);
        OK(cw_image_release(image));
        free(wrapped);
    }
}

Test(ptx, errors_in_a_body_are_left_to_the_compiler) {
#define BODY(text) PTX_HEAD ".entry a()\n{\n" text "\n}\n.entry b()\n{\n\tret;\n}\n"
    expect_summary(BODY("\tfrobnicate 1 2 @ 0x ;;"), "a()\nb()\n");
    expect_summary(BODY("\t.pragma \"never closed;"), "a()\nb()\n");
    expect_summary(BODY("\tmov.b64 %rd, {%r0, %r1;"), "a()\nb()\n");
    expect_summary(BODY("\tret\xc2\xa0;"), "a()\nb()\n");
}

Test(ptx, errors_outside_name_the_line) {
    static const char *const cases[][2] = {
        {".version eight\n", "line 1: expected a version"},
        {"\n.target sm_90\n", "line 2: expected '.version'"},
        {".version 8.0\n.target debug\n", "line 2: expected a target"},
        {PTX_HEAD "/*\n*/ ret;", "line 5: expected a declaration, found 'ret'"},
        {PTX_HEAD "\xc2\xa0.const .u8 c;", "line 4: expected a declaration, found a character"},
        {PTX_HEAD ".const .u33 c;", "line 4: expected a type, found '.u33'"},
        {PTX_HEAD ".const .u8 c\r\n.const .u8 d;", "line 5: expected ';'"},
        {PTX_HEAD ".const .u8 c[2] = {1, 2, 3};", "line 4: c has more initial values"},
        {PTX_HEAD ".const .u8 c[9] = {1, 2", "line 4: expected ',' or '}', but the text ends"},
        {PTX_HEAD ".const .u8 c = 1 / 0;", "line 4: '/' cannot be applied"},
        {PTX_HEAD ".const .u64 c = 0x80000000000000001;", "line 4: expected a number"},
        {PTX_HEAD ".entry k(.param .u8 a .param .u8 b) {}", "line 4: expected ',' or ')'"},
        {PTX_HEAD ".entry k()\n{\n\tret;", "line 5: this '{' is never closed"},
        {PTX_HEAD PTX_HEAD, "line 4: a second .version"},
    };
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++)
        FAILS(try_bytes(cases[i][0], strlen(cases[i][0]), 0), CW_E_BAD_IMAGE, "sample: line",
              cases[i][1]);
    static const char broken[] = PTX_HEAD "\0.const .u8 c;";
    FAILS(try_bytes(broken, sizeof broken, 0), CW_E_BAD_IMAGE, "line 4: a NUL byte");
    static const char early[] = "//\0\n" PTX_HEAD;
    FAILS(try_bytes(early, sizeof early, 0), CW_E_BAD_IMAGE, "line 1: a NUL byte");
}

Test(ptx, the_temporaries_of_a_debug_build_are_not_variables) {
    cw_catalog catalog;
    OK(READ(&catalog, 90,
            PTX_HEAD ".global .u8 _Z3virPP1V$0, step$12, ste$1, step$a, step$, table$1;\n"
                     ".visible .global .u8 step$2;\n.entry step { ret; }\n"));
    cr_assert_str_eq(summary(&catalog.units[0].code),
                     "step()\nglobal ste$1[1]\nglobal step$[1]\nglobal step$2[1]\n"
                     "global step$a[1]\nglobal table$1[1]\n");
    cw_catalog_free(&catalog);
}
