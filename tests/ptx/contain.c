/* What containment decides about PTX: the bytes of each access, what it is compared with, what is
 * refused, and what a record means. */
#include "common.h"

#include "ptx/contain/rules.h"
#include "ptx/contain/sites.h"

/* %p and %q are pointers, %n is a 64-bit count, %i the thread's number, and %o four times that. */
static const char *kernel_with(const char *declarations, const char *code) {
    static char text[4096];
    (void)snprintf(
        text, sizeof text,
        ".version 8.3\n.target sm_90a\n.address_size 64\n"
        ".global .align 4 .b8 table[64]; .const .align 8 .b8 settings[16]; %s\n"
        ".entry k(.param .u64 p, .param .u64 q, .param .u64 n, .param .align 16 .b8 s[24]) {\n"
        ".reg .b64 %%p, %%q, %%n, %%o, %%a, %%b; .reg .b32 %%i, %%v, %%w; .reg .pred %%c;\n"
        ".shared .align 16 .b8 tile[256]; ld.param.u64 %%p, [p]; ld.param.u64 %%q, [q];\n"
        "ld.param.u64 %%n, [n]; mov.u32 %%i, %%tid.x; mul.wide.u32 %%o, %%i, 4;\n"
        "%s\n}\n",
        declarations, code);
    return text;
}

enum { LINE_OF_CODE = 9 };

static const contained_unit *contain(const char *declarations, const char *code) {
    return contained(kernel_with(declarations, code), (cw_ptx_containment){0});
}

Test(contain, every_instruction_that_takes_an_address_has_a_rule) {
    size_t count = 0;
    for (cw_ptx_opcode opcode = CW_PTX_OP_UNKNOWN + 1; opcode < CW_PTX_OPCODE_COUNT; opcode++) {
        const cw_ptx_opcode_info *info = cw_ptx_opcode_describe(opcode);
        count += *info->memory != 0;
        cr_assert(!*info->memory || cw_ptx_has_rule(opcode), "%s has no rule", info->name);
    }
    cr_assert_geq(count, 50);
}

/* Each access as its use, its size, its alignment, and "+N" for each unit of a length. */
static const char *accesses_of(const char *instruction) {
    static char text[128];
    cw_ptx_module module;
    cw_ptx_body body;
    bool parsed;
    OK(cw_ptx_parse_module(kernel_with("", instruction), &module));
    OK(cw_ptx_parse_body(&module, module.functions.items, &body, &parsed));
    cr_assert(parsed && !body.unknown_count, "%s", instruction);
    cw_ptx_checked_access accesses[CW_PTX_MOST_ACCESSES];
    const size_t count = cw_ptx_list_accesses(&body, cw_vec_end(&body.statements) - 1, accesses);
    char *end = text;
    *end = '\0';
    for (const cw_ptx_checked_access *each = accesses; each < accesses + count; each++) {
        end += sprintf(end, "%s%c%s%u/%u", end > text ? " " : "", "-rwm"[each->needs & 3],
                       each -> needs &CW_PTX_IS_SHARED         ? "s"
                               : each->needs &CW_PTX_IS_GLOBAL ? "g"
                                                               : "",
                       each->size, each->alignment);
        if (each->length)
            end += sprintf(end, "+%u", each->scale);
        if (each->unless || each->lanes)
            end += sprintf(end, "?%u", each->lanes);
    }
    cw_ptx_body_free(&body);
    cw_ptx_module_free(&module);
    return text;
}

Test(contain, each_access_has_its_size_and_alignment) {
    static const char *const cases[][2] = {
        {"ld.u8 %v, [%p];", "r1/1"},
        {"st.global.v4.f32 [%p], {%v, %v, %v, %v};", "wg16/16"},
        {"atom.shared.cas.b64 %a, [%v], %a, %b;", "ms8/8"},
        {"red.add.noftz.f16x2 [%p], %v;", "m4/4"},
        {"mbarrier.init.b64 [%p], 1;", "ws8/8"},
        {"discard.global.L2 [%p], 128;", "wg128/128"},
        {"cp.async.ca.shared.global [%v], [%p], 8;", "ws8/8 rg8/8"},
        {"cp.async.cg.shared.global.L2::cache_hint [%v], [%p], 16, %a;", "ws16/16 rg16/16"},
        {"cp.async.cg.shared.global [%v], [%p], 16, %w;", "ws16/16 rg0/16+1"},
        {"cp.async.cg.shared.global [%v], [%p], 16, 0;", "ws16/16"},
        {"cp.async.cg.shared.global [%v], [%p], 16, %c;", "ws16/16 rg16/16?0"},
        {"cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%v], [%p], 64, [%w];",
         "ws64/16 rg64/16 ms8/8"},
        {"cp.async.bulk.global.shared::cta.bulk_group [%p], [%v], %w;", "wg0/16+1 rs0/16+1"},
        {"ldmatrix.sync.aligned.m8n8.x2.b16 {%v, %w}, [%p];", "rs16/16?16"},
        {"wmma.load.a.sync.aligned.row.m8n32k16.f16 {%v}, [%p], %w;", "r32/16+14"},
        {"wmma.load.b.sync.aligned.row.m8n32k16.global.f16 {%v}, [%p], 64;", "rg1984/16"},
        {"wmma.store.d.sync.aligned.col.m32n8k16.f32 [%p], {%v}, %w;", "w128/16+28"},
        {"wmma.load.c.sync.aligned.col.m16n16k16.f32 {%v}, [%p];", "r1024/16"},
        {"prefetch.global.L2 [%p];", ""},
    };
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++)
        cr_assert_str_eq(accesses_of(cases[i][0]), cases[i][1], "%s gave %s", cases[i][0],
                         accesses_of(cases[i][0]));
}

/* What the last check of the copy that has no proof compares with, or "" if there is none. */
static const char *target_of(const char *code) {
    static char text[64];
    const contained_unit *unit = contain("", code);
    cr_assert_null(unit->last->refusal, "%s", unit->last->refusal);
    const cw_ptx_sites *sites = unit->request.sites;
    const cw_ptx_fault *known = sites->sites.count ? &cw_vec_end(&sites->sites)[-1].known : NULL;
    if (!known || known->origin != CW_PTX_THROUGH_POINTER)
        return !known ? "" : known->origin ? known->symbol : "search";
    (void)snprintf(text, sizeof text, "%c+%u%s", "pqns"[known->pointer.param],
                   known -> pointer.offset, known->pointer.needs_proof ? " or proof" : "");
    return text;
}

#define STORE "st.u32 [%a], 1;"

Test(contain, an_address_is_compared_with_its_origin_only_if_that_is_certain) {
    static const char *const cases[][2] = {
        {"add.u64 %a, %q, %o;" STORE, "q+0 or proof"},
        {"ld.param.v2.u64 {%b, %a}, [s];" STORE, "s+8 or proof"},
        {"mov.u64 %b, s; ld.param.u64 %a, [%b+16];" STORE, "s+16 or proof"},
        {"mov.u64 %a, %p; L: add.u64 %a, %a, 4; @%c bra L;" STORE, "p+0 or proof"},
        {"cvta.to.global.u64 %b, %p; add.u64 %a, %n, %b;" STORE, "p+0"}, /* it may be misaligned */
        {"ld.u32 %v, [%q]; mad.wide.u32 %a, %v, 4, %p;" STORE, "p+0"},
        {"and.b64 %a, %p, -16;" STORE, "p+0"},
        {"mov.u64 %b, table; add.u64 %a, %b, %o;" STORE, "table"},
        {"mov.u32 %v, tile; mad.lo.u32 %w, %i, 4, %v; st.shared.u32 [%w], 1;", "tile"},
        {"st.shared.u32 [tile+252], 1; ld.const.u64 %a, [settings+8];", ""},
        {"st.shared.u32 [tile+256], 1;", "tile"},
        {"st.shared.u32 [tile+2], 1;", "tile"},
        {"cvta.const.u64 %a, settings;" STORE, "settings"},
        {"ld.param.u32 %v, [s+20];", ""},
        {"ld.param.u32 %v, [s+24];", "s"},
        {"ld.param.u64 %a, [s+4];", "s"},

        {"add.u64 %a, %p, %n;" STORE, "search"},
        {"selp.b64 %a, %p, %q, %c;" STORE, "search"},
        {"ld.const.u64 %a, [settings];" STORE, "search"},
        {"cvta.to.global.u64 %a, %p; sub.u64 %b, %q, %p; mul.lo.u64 %o, %b, 4; add.u64 %n, %a, %o;"
         "st.u32 [%n], 1;",
         "search"},
        {"shr.u64 %b, %q, 4; shl.b64 %a, %b, 4; add.u64 %o, %a, %n; st.u32 [%o], 1;", "search"},
        {"mov.b64 %b, {%v, %w}; add.u64 %a, %b, %n;" STORE, "search"},
        {"mov.u64 %a, tile;" STORE, "search"}, /* it lacks a cvta */
        {"st.shared.u32 [%p], 1;", "search"},
        {"st.local.u32 [0], 1;", "search"},
        {STORE, "search"},
    };
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++) {
        const char *got = target_of(cases[i][0]);
        cr_assert_str_eq(got, cases[i][1], "%s gave %s", cases[i][0], got);
        cr_assert_eq(contain("", cases[i][0])->last->searches, strcmp(cases[i][1], "search") == 0);
    }
}

#define PRINTF ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);"
#define CALL_PRINTF(format)                                                                        \
    "cvta.global.u64 %a, " format "; { .param .b64 f; .param .b64 a; .param .b32 r; st.param.b64 " \
    "[f], %a; st.param.b64 [a], %b; call (r), vprintf, (f, a); }"

Test(contain, what_cannot_be_checked_is_refused_by_name) {
    static const char *const cases[][3] = {
        {"", "frobnicate.b32 %v;",
         "the instruction frobnicate.b32, at line 9 of the PTX, is not known"},
        {"", "bar.sync 1, 64;", "counts threads"},
        {"", "bar.red.popc.u32 %v, 0, 64, %c;", "counts threads"},
        {"", "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%p, {%v}], [%w];",
         "uses a tensor map"},
        {"", "mapa.u64 %a, %p, 1;", "another block"},
        {"", "sust.b.1d.b32.trap [%p, {%v}], {%w};", "uses a surface"},
        {"", "alloca.u64 %a, %n;", "allocates on the stack"},
        {"", "ld.global.u32 %v, table[%i];", "cannot be checked yet"},
        {"", "ld.param.u32 %v, [%p];", "may be in any parameter"},
        {"", "{ .local .b32 x; }", "the variable x"},
        {"", "add.u64 %a, %p, 1; txq.width.b32 %v, [%a];", "does not come straight"},
        {".extern .func __cudaCDP2LaunchDeviceV2();", "call __cudaCDP2LaunchDeviceV2;",
         "launches a child kernel"},
        {".extern .func free();", "call free;", "the call of free"},
        {PRINTF ".global .b8 $str[5] = {37, 45, 56, 115};", CALL_PRINTF("$str"), "%s"},
        {PRINTF, CALL_PRINTF("table"), "not a literal"},
        {".func _Z3badv() { bar.arrive 1, 32; ret; } .func f() { call _Z3badv; ret; }", "call f;",
         "it may call bad, in which"},
        {".func f() { bar.arrive 1, 32; ret; } .global .u64 t = f;",
         "P: .callprototype _; call %p, P;", "it may call f"},
        {"", "ld.u32 %v, [%p", "cannot be read"},
        {".file 1 \"a.cu\"", ".loc 1 77 1\nsetmaxnreg.inc.sync.aligned.u32 64;",
         "at line 77 of a.cu"},

        {"", "bar.sync 0; bar.red.popc.u32 %v, 0, %c; txq.width.b32 %v, [%p];", NULL},
        {PRINTF ".global .b8 $str[6] = {37, 37, 115, 37, 100};", CALL_PRINTF("$str"), NULL},
        {".func f() { bar.arrive 1, 32; ret; }", "ret;", NULL},
    };
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++) {
        const char *refusal = contain(cases[i][0], cases[i][1])->last->refusal;
        cr_assert_eq(!refusal, !cases[i][2], "%s: %s", cases[i][1], refusal);
        if (refusal)
            HOLDS(refusal, cases[i][2]);
    }
    LACKS(contain("", "st.u32 [%p], 1; bar.sync 1, 64;")->text, "st.u32 [%p]");
    cr_assert_eq(
        contain("", "txq.width.b32 %v, [%q]; txq.height.b32 %v, [%q];")->last->textures->param, 1);
}

Test(contain, printf_may_read_only_the_values_that_it_is_given) {
    static const struct {
        const char *format;
        uint32_t size;
    } cases[] = {{"100%% %", 0}, {"%hd %lc", 8}, {"%d %.1f %u", 20}, {"%*d %-4llx %p %zu", 32}};
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++) {
        uint32_t size;
        const cw_ptx_token format = {.text = cases[i].format, .length = strlen(cases[i].format)};
        cr_assert(cw_ptx_measure_format(format, &size) && size == cases[i].size, "%s", format.text);
    }
#define TWO_VALUES PRINTF ".global .b8 $str[5] = {37, 100, 37, 100};"
#define PRINT_LIST(size) \
    ".local .align 8 .b8 list[" #size "]; cvta.local.u64 %b, list;" CALL_PRINTF("$str")
    cr_assert_eq(contain(TWO_VALUES, PRINT_LIST(8))->request.sites->sites.count, 0);
    cr_assert_eq(contain(TWO_VALUES, PRINT_LIST(4))->request.sites->sites.items->known.size, 8);
    cr_assert(contain(TWO_VALUES, "mov.u64 %b, 0;" CALL_PRINTF("$str"))->last->searches);
}

Test(contain, an_address_that_may_never_be_set_starts_aligned) {
    const char *text = contain("", "add.u64 %b, %q, %o; st.u32 [%b], 1; @%c bra L;"
                                   "add.u64 %a, %p, %o; L:" STORE)
                           ->text;
    HOLDS(text, "mov.b64 %a, 0;");
    LACKS(text, "mov.b64 %b, 0;");
}

Test(contain, the_stack_is_checked_only_where_the_compiler_cannot_size_it) {
#define F_AND_G ".func g(); .func f() { call g; ret; } .func g() { .local .b8 big[5000];"
    cr_assert_eq(contain(F_AND_G "ret; }", "call f;")->request.stack_reserve, 0);
    const contained_unit *unit = contain(F_AND_G "call f; ret; }", "call f;");
    cr_assert_gt(unit->request.stack_reserve, 5000);
    cr_assert_eq(unit->request.sites->sites.items->known.kind, CW_FAULT_STACK);
}

Test(contain, an_observed_kernel_is_never_stopped) {
    const cw_ptx_containment observe = {.only_observes = true};
    const contained_unit *unit = contained(
        kernel_with("", "ld.u64 %a, [%p]; L: st.u32 [%a], 1; bar.sync 1, 64; @%c bra L; trap;"),
        observe);
    cr_assert(!unit->last->is_contained && !unit->last->searches && !unit->last->takes_proof);
    cr_assert_eq(unit->request.sites->sites.count, 1);
    HOLDS(unit->text, "trap;");
    HOLDS(unit->text, ".maxnreg 64");
    LACKS(unit->text, "exit");
    cr_assert_null(contained(kernel_with("", "frobnicate;"), observe)->last);
}

Test(contain, a_record_is_explained_by_the_first_access_that_fails) {
    const contained_unit *unit =
        contain(".file 1 \"a.cu\" .file 2 \"/cuda/include/atomic.h\"",
                ".loc 1 10 1\nst.u32 [%q+8], 1; .loc 1 11 1\nst.u32 [%q], 1;\n"
                ".loc 1 12 1\n.loc 2 99 1, function_name F, inlined_at 1 12 1\nst.u32 [%q+16], 1;");
    static const struct {
        uint64_t address, permits;
        cw_fault_kind kind;
        int32_t offset;
        uint32_t line;
    } cases[] = {
        {1084, CW_PTX_MAY_WRITE, CW_FAULT_OUT_OF_BOUNDS, 100, 12},
        {1092, CW_PTX_MAY_WRITE, CW_FAULT_OUT_OF_BOUNDS, 100, 10},
        {996, CW_PTX_MAY_WRITE, CW_FAULT_OUT_OF_BOUNDS, -4, 11},
        {1002, CW_PTX_MAY_WRITE, CW_FAULT_MISALIGNED, 10, 10},
        {1000, 0, CW_FAULT_READ_ONLY, 8, 10},
    };
    const cw_ptx_sites *sites = unit->request.sites;
    cr_assert_eq(sites->sites.count, 1, "the three share one check");
    cw_ptx_fault fault;
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++) {
        const cw_ptx_fault_record record = {.site = 1,
                                            .sites = sites->id,
                                            .address = cases[i].address,
                                            .begin = 1000,
                                            .size = 100,
                                            .permits = (uint32_t)cases[i].permits};
        cr_assert(cw_ptx_explain_fault(sites, &record, &fault));
        cr_assert(fault.kind == cases[i].kind && fault.offset == cases[i].offset &&
                      fault.line == cases[i].line,
                  "case %zu", i);
        cr_assert(fault.pointer.param == 1 && fault.size == 4 && fault.access == CW_PTX_WRITE);
        SAME_TEXT(fault.file, "a.cu");
    }
    cr_assert_not(
        cw_ptx_explain_fault(sites, &(cw_ptx_fault_record){.site = 2, .sites = sites->id}, &fault));
    cr_assert_not(cw_ptx_explain_fault(sites, &(cw_ptx_fault_record){.site = 1}, &fault));
}

Test(contain, a_search_names_only_memory_that_is_near) {
    const cw_ptx_sites *sites = contain("", "ld.u32 %v, [%a];")->request.sites;
    cw_ptx_fault_record record = {
        .site = 1, .sites = sites->id, .tag = 7, .address = 1100, .begin = 1000, .size = 100};
    cw_ptx_fault fault;
    cr_assert(cw_ptx_explain_fault(sites, &record, &fault));
    cr_assert(fault.origin == CW_PTX_NEAR_REGION && fault.tag == 7 && fault.offset == 100 &&
              fault.ptx_line == LINE_OF_CODE);
    record.tag = CW_PTX_MAX_TAG + (uint32_t)sites->memory.count;
    cr_assert(cw_ptx_explain_fault(sites, &record, &fault));
    SAME_TEXT(fault.symbol, "settings");
    record.address = UINT64_C(1) << 40;
    cr_assert(cw_ptx_explain_fault(sites, &record, &fault) && fault.origin == CW_PTX_NEAR_NOTHING);
}
