/* What the IR says about names, instructions and control flow, and how it is printed. */
#include "ptx/ir.h"
#include "common.h"

static char *source;
static cw_ptx_module module;
static cw_ptx_body body;

static void release(void) {
    cw_ptx_body_free(&body);
    cw_ptx_module_free(&module);
    free(source);
}

TestSuite(ir, .fini = release);

/* The text starts on line 5. */
static bool try_to_parse(const char *text) {
    release();
    cr_assert_gt(asprintf(&source,
                          PTX_HEAD ".global .u32 g[4]; .func f(); .entry k(.param .u32 n) {\n%s}",
                          text),
                 0);
    OK(cw_ptx_parse_module(source, &module));
    bool parsed;
    OK(cw_ptx_parse_body(&module, cw_ptx_find_function(&module, "k"), &body, &parsed));
    return parsed;
}

static void parse(const char *text) {
    cr_assert(try_to_parse(text), "%s", cw_last_error());
}

static const cw_ptx_statement *instruction(size_t number) {
    size_t at = 0;
    for (; at < body.statements.count; at++)
        if (body.statements.items[at].kind == CW_PTX_INSTRUCTION && !number--)
            break;
    cr_assert_lt(at, body.statements.count);
    return &body.statements.items[at];
}

static const cw_ptx_operand *operand(size_t number, size_t position) {
    return cw_ptx_operand_at(instruction(number), position);
}

static void expect_printed(const char *wanted) {
    OK(cw_ptx_replace_body(&module, &body));
    char *expected;
    cr_assert_gt(asprintf(&expected, "{\n%s }", wanted), 0);
    SAME_TEXT(body.function->new_body, expected);
    free(expected);
}

/* ---- Names ---- */

Test(ir, resolves_each_kind_of_name) {
    parse(".reg .b32 %r<3>; .shared .u32 s<2>;"
          "mov.b32 %r2, n; mov.b32 %r3, g+4; mov.b32 _, %tid.x; mov.b32 %r0, s1; bra L; L:");
    cr_assert_eq(operand(0, 0)->kind, CW_PTX_REGISTER);
    cr_assert_eq(cw_ptx_register_type(&body, operand(0, 0)->index)->scalar.value, 4);
    cr_assert(operand(0, 1)->kind == CW_PTX_VARIABLE && operand(0, 1)->index < body.param_count);
    cr_assert_eq(operand(1, 0)->kind, CW_PTX_UNDECLARED);
    cr_assert(operand(1, 1)->kind == CW_PTX_SYMBOL && operand(1, 1)->value == 4);
    cr_assert_eq(operand(2, 0)->kind, CW_PTX_SINK);
    cr_assert(operand(2, 1)->kind == CW_PTX_SPECIAL && operand(2, 1)->detail == CW_PTX_SPECIAL_TID);
    SAME_TEXT(operand(2, 1)->selector, ".x");
    cr_assert_eq(body.variables.items[operand(3, 1)->index].type.space, CW_PTX_SHARED);
    cr_assert(cw_ptx_token_is(cw_ptx_name_of(&body, operand(3, 1)), "s1"));
    cr_assert_eq(operand(4, 0)->kind, CW_PTX_LABEL);
    cr_assert_eq(operand(4, 1)->kind, CW_PTX_NO_OPERAND);
}

Test(ir, keeps_scopes_apart) {
    parse(".reg .b32 x; not.b32 x, g; { .reg .b32 x, g; not.b32 x, g; bra L; L: } not.b32 x, g;"
          "{ bra L; bra M; M: } L: bra M;");
    cr_assert_neq(operand(0, 0)->index, operand(1, 0)->index);
    cr_assert_eq(operand(0, 0)->index, operand(3, 0)->index);
    cr_assert_eq(operand(1, 1)->kind, CW_PTX_REGISTER);
    cr_assert_eq(operand(3, 1)->kind, CW_PTX_SYMBOL);
    cr_assert(operand(2, 0)->kind == CW_PTX_LABEL && operand(2, 0)->index == 0);
    cr_assert(operand(4, 0)->kind == CW_PTX_LABEL && operand(4, 0)->index == 2);
    cr_assert_eq(operand(6, 0)->kind, CW_PTX_UNDECLARED);
}

Test(ir, counts_the_uses_of_symbols) {
    OK(cw_ptx_parse_module(PTX_HEAD ".global .u32 g; .func .attribute(.unified(1, 2)) f() { g; }\n"
                                    ".func a(); .alias a, f; .section .debug_info { .b64 g }",
                           &module));
    const cw_ptx_symbol *alias = cw_ptx_find_symbol(&module, "a", 1);
    cr_assert(alias->kind == CW_PTX_SYMBOL_ALIAS && alias->defined);
    cr_assert_null(cw_ptx_find_function(&module, "a"));
    for (size_t in_debug_sections = 0; in_debug_sections < 2; in_debug_sections++) {
        size_t *counts;
        OK(cw_ptx_count_uses(&module, in_debug_sections, &counts));
        cr_assert_eq(counts[0], 2 + in_debug_sections);
        free(counts);
    }
}

/* ---- Instructions ---- */

/* A word for each operand: what is done to it, in capitals if it is the memory at an address. */
static void expect_accesses(const char *text, const char *wanted) {
    parse(text);
    const cw_ptx_statement *first = instruction(0);
    char found[64] = "";
    char *end = found;
    for (uint32_t i = 0; i < first->operand_count; i++) {
        const cw_ptx_operand *each = &first->operands[i];
        const bool is_memory = each->kind == CW_PTX_ADDRESS || each->kind == CW_PTX_ELEMENT;
        if (each->access & CW_PTX_IN_ADDRESS || (cw_ptx_is_group(each) && !is_memory))
            continue;
        end = stpcpy(end, end > found ? " " : "");
        *end++ = (is_memory ? "NRWM" : "nrwm")[each->access & (CW_PTX_READ | CW_PTX_WRITE)];
        end = stpcpy(end, each->access & CW_PTX_INDIRECT ? "*" : "");
    }
    cr_assert_str_eq(found, wanted, "%s gave \"%s\"", text, found);
}

Test(ir, knows_what_is_read_and_written) {
    expect_accesses("mad.lo.s32 a, b, 2, c;", "w r r r");
    expect_accesses("setp.lt.and.s32 p|q, a, b, !r;", "w w r r r");
    expect_accesses("mov.b32 v.x, a;", "m r");
    expect_accesses("mov.u64 a, g[1];", "w N");
    expect_accesses("ld.global.v2.u32 {a, b}, [p+8];", "w w R");
    expect_accesses("st.global.u32 g[1], a;", "W r");
    expect_accesses("atom.cas.b32 a, [p], b, c;", "w M r r");
    expect_accesses("prefetch.global.L2 [p];", "N");
    expect_accesses("cp.async.ca.shared.global [s], [p], 4;", "W R r");
    expect_accesses("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [m, {x}], [s];", "W* R");
    expect_accesses("tex.1d.v2.f16x2.s32 {a, b}, [t, {x}];", "w w R*");
    expect_accesses("bar.sync a;", "r");
    expect_accesses("bar.red.popc.u32 a, 0, p;", "w r r");
    expect_accesses("call f, (a);", "r r");
    expect_accesses("call (a), f, (b, c);", "w r r r");
    expect_accesses("wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {a, b}, c, d;", "m m r r");
}

Test(ir, reads_types_and_spaces_in_order) {
    parse("cvt.rn.f64.s16 a, b; cp.async.ca.shared::cta.global [s], [p], 4; add.cc.u32 a, a, 1;");
    cr_assert_eq(cw_ptx_type_at(instruction(0), 0).kind, CW_PTX_MOD_FLOAT);
    cr_assert_eq(cw_ptx_type_at(instruction(0), 1).value, 2);
    cr_assert_eq(cw_ptx_space_at(instruction(0), 0), CW_PTX_GENERIC);
    cr_assert_eq(cw_ptx_space_at(instruction(1), 0), CW_PTX_SHARED);
    cr_assert_eq(cw_ptx_space_at(instruction(1), 1), CW_PTX_GLOBAL);
    cr_assert_eq(cw_ptx_flags_of(instruction(0)), 0);
    cr_assert(cw_ptx_flags_of(instruction(2)) & CW_PTX_HAS_STATE);
}

Test(ir, finds_every_opcode_by_its_name) {
    for (cw_ptx_opcode i = CW_PTX_OP_UNKNOWN + 1; i < CW_PTX_OPCODE_COUNT; i++) {
        cw_ptx_lexer lexer = cw_ptx_lexer_start(cw_ptx_opcode_describe(i)->name, 1);
        cr_assert_eq(cw_ptx_read_opcode(&lexer), i, "%s", cw_ptx_opcode_describe(i)->name);
        cr_assert_eq(lexer.token.kind, CW_PTX_TOKEN_END);
    }
}

Test(ir, keeps_an_unknown_instruction_as_text_that_may_do_anything) {
    static const char *const unknown[] = {
        "@!p frobnicate.u32  {a,b}, /* ; */ \"};\";",
        "ld.global.far.u32 a,[p];",
        "mma.m8nk8 a,b;",
        "add.u32 a,[p],1;",
        "st.global.u32 p,a;",
        "mov.u32 a,1+g;",
        "mov.u32 a,g+1.5;",
        "mov.u32 a b;",
    };
    for (size_t i = 0; i < CW_COUNT_OF(unknown); i++) {
        parse(unknown[i]);
        cr_assert_eq(instruction(0)->opcode, CW_PTX_OP_UNKNOWN, "%s", unknown[i]);
        cr_assert_eq(cw_ptx_flags_of_body(&body), ~0U);
        cr_assert_eq(body.unknown_count, 1);
        expect_printed(unknown[i]);
    }
}

Test(ir, says_why_a_body_cannot_be_parsed) {
    static const char *const cases[][2] = {
        {"ret;\n.reg .b32 x, x;", "line 6: x is declared twice"},
        {"L: L:", "L is declared twice"},
        {"ret", "expected ';'"},
        {"@1 ret;", "expected a predicate"},
        {"7;", "expected an instruction"},
        {".frobnicate;", "expected a directive that a function may hold"},
        {".pragma \"open\n;", "a string may not be closed"},
        {".loc 1 2 3, function_name 4", "expected a label"},
    };
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++) {
        cr_assert_not(try_to_parse(cases[i][0]), "%s", cases[i][0]);
        HOLDS(cw_last_error(), cases[i][1]);
    }
    char nested[2 * CW_PTX_MAX_NESTING + 1] = "";
    memset(nested, '{', CW_PTX_MAX_NESTING);
    memset(nested + CW_PTX_MAX_NESTING, '}', CW_PTX_MAX_NESTING);
    cr_assert_not(try_to_parse(nested));
    HOLDS(cw_last_error(), "scopes are nested over 64 deep");
    nested[sizeof nested - 2] = '\0';
    parse(nested + 1);
}

Test(ir, does_not_parse_a_body_past_the_limit) {
    char *text = calloc(CW_PTX_MAX_BODY_SIZE + 8, 2);
    char *end = stpcpy(text, "bar 0");
    for (size_t i = 2; i < CW_PTX_MAX_BODY_SIZE; i++)
        end = stpcpy(end, ",0");
    end = stpcpy(end, ";");
    parse(text);
    (void)stpcpy(end, "ret;");
    cr_assert_not(try_to_parse(text));
    HOLDS(cw_last_error(), "has over 2097152 statements and operands");
    free(text);
}

/* ---- Control flow ---- */

/* A word for each block: its successors, then x if it exits and ? if it may go anywhere. */
static void expect_edges(const char *text, const char *wanted) {
    parse(text);
    cw_ptx_cfg cfg;
    OK(cw_ptx_build_cfg(&body, &cfg));
    char found[64] = "";
    char *end = found;
    for (uint32_t i = 0; i < cfg.blocks.count; i++) {
        const cw_ptx_block *block = &cfg.blocks.items[i];
        for (uint32_t s = 0; s < block->successor_count; s++) {
            const cw_ptx_block *to = &cfg.blocks.items[block->successors[s]];
            cr_assert(memmem(to->predecessors, to->predecessor_count * sizeof i, &i, sizeof i));
            *end++ = (char)('0' + block->successors[s]);
        }
        end = stpcpy(end, block->exits ? "x" : "");
        end = stpcpy(end, block->has_unknown_successors ? "? " : " ");
    }
    end[-1] = '\0';
    cr_assert_str_eq(found, wanted, "%s gave \"%s\"", text, found);
    cr_assert_eq(cfg.is_incomplete, strchr(wanted, '?') != NULL);
    cw_ptx_cfg_free(&cfg);
}

Test(ir, finds_blocks_and_edges) {
    expect_edges("", "x");
    expect_edges("call f; @p ret; trap; exit;", "1x x x");
    expect_edges("@p bra A; bra B; A: not.b32 a, a; B: ret;", "21 3 3 x");
    expect_edges("L: @p bra L; @p bra M; M:", "1 12 3 x");
    expect_edges("T: .branchtargets A, B, A; brx.idx i, T; A: ret; B: ret;", "1 23 x x");
}

Test(ir, admits_edges_that_it_does_not_know) {
    expect_edges("frobnicate; ret;", "1x? x");
    expect_edges("bra nowhere;", "?");
    expect_edges("brx.idx i, nowhere;", "?");
    expect_edges("T: .branchtargets L<2>; brx.idx i, T; L0: L1:", "1 ? 3 x");
}

/* ---- Printing ---- */

Test(ir, prints_what_it_parsed) {
    static const char *const texts[] = {
        ".reg .v2 .u32 v; .reg .b32 %r<9>; .local .align 8 .b8 t[2][4]; .const .u8 c[] = {1, 2};",
        ".global .attribute(\n.managed) .u32 m; .param .u64 .ptr .global .align 4 q;",
        "@!p setp.ne.s32 p|q, -1, 0x10; mov.u64 a, 7U; mov.u64 a, 18446744073709551615;",
        "mov.f32 a, 0f3f800000; mov.f64 a, 0d3ff0000000000000; vmad.u32.u32.u32 a, -b.h0, c, d;",
        "ld.u32 a, [p+-4]; ld.u32 a, [p+0].unified; ld.u32 a, g[i+1]; ld.u32 _, [64];",
        "P: .callprototype _ (.param .b32 _); C: .calltargets f; call (), a,\n(\nb),\nP\n;",
        ".loc 1 2 3, function_name L+4, inlined_at 1 5 6\n\n{ .pragma \"nounroll\"; }",
    };
    for (size_t i = 0; i < CW_COUNT_OF(texts); i++) {
        parse(texts[i]);
        cr_assert_eq(body.unknown_count, 0, "%s", texts[i]);
        expect_printed(texts[i]);
    }
}

Test(ir, prints_names_of_any_length) {
    enum { LENGTH = 1 << 20 };
    char *name = calloc(LENGTH + 1, 1);
    char *text;
    memset(name, 'p', LENGTH);
    cr_assert_gt(asprintf(&text, "@%s bra %s_; %s_:", name, name, name), 0);
    parse(text);
    expect_printed(text);
    cr_assert_eq(count_of(overlapped(source, NULL), name), 3);
    free(text);
    free(name);
}

Test(ir, appends_only_instructions_that_it_knows) {
    parse("@p bra $cw_4_; $cw_4_:");
    const cw_ptx_statements *old = cw_ptx_begin_rewrite(&body);
    cw_ptx_operand label;
    OK(cw_ptx_new_label(&body, &label));
    FAILS(cw_ptx_append(&body, NULL, "frobnicate", NULL, 0), CW_E_INVALID, "'frobnicate'");
    FAILS(cw_ptx_append(&body, NULL, "st.u32", &label, 1), CW_E_INVALID, "such operands");
    OK(cw_ptx_append(&body, &old->items[0], "bra.uni", &label, 1));
    expect_printed("@p bra.uni $cw_5_;");
}
