/* Calls, within a module and between linked ones, and the limits of the analysis. */
#include "common.h"

#include <stdio.h>

#define STORE " st.u32 [%x], 0;"
#define FUNCTION(name, body)                                                                     \
    ".func (.param .b64 out) " name "(.param .b64 in) {" REGISTERS "ld.param.u64 %x, [in];" body \
    "st.param.b64 [out], %x; ret; }\n"
#define DECLARED(name) ".extern .func (.param .b64 out) " name "(.param .b64 in);\n"
#define CALL(result, callee, argument)                                               \
    "{ .param .b64 p, r; st.param.b64 [p], " argument "; call (r), " callee ", (p);" \
    "ld.param.b64 " result ", [r]; }"

Test(calls, each_call_has_its_own_arguments) {
    SUMMARY_WITH(FUNCTION("f", ""),
                 CALL("%x", "f", "%a") CALL("%y", "f", "%b") "ld.u32 %j, [%y];" STORE, "a:w b:r");
    SUMMARY_WITH(FUNCTION("f", STORE) FUNCTION("g", CALL("%x", "f", "%x")), CALL("%x", "g", "%b"),
                 "b:w");
}

Test(calls, arguments_in_registers) {
    const char *declared = ".func (.reg .b64 %y) f(.reg .b64 %x, .reg .b64 %unused) {"
                           "st.u32 [%x], 0; mov.b64 %y, %x; add.s64 %y, %y, 4; }";
    SUMMARY_WITH(declared, "call (%x), f, (%a, %b); ld.u32 %j, [%x];", "a:rw");
    SUMMARY_WITH(FUNCTION("f", ""), "call (%x), f, (%a);" STORE, "a:w");
}

Test(calls, a_struct_by_value_or_by_reference) {
    SUMMARY_WITH(".func f(.param .align 8 .b8 v[16]) {" REGISTERS "ld.param.u64 %x, [v+8];" STORE
                 "}",
                 ".param .align 8 .b8 p[16]; st.param.v2.b64 [p], {%a, %b}; call f, (p);", "b:w");
    SUMMARY_WITH(FUNCTION("f", "ld.u64 %y, [%x+8]; st.u64 [%x], %y;"),
                 ".local .align 8 .b8 l[16]; cvta.local.u64 %w, l; st.u64 [%w+8], %a;" CALL(
                     "%y", "f", "%w") "ld.u64 %x, [%w];" STORE,
                 "a:w");
}

Test(calls, a_struct_that_is_passed_to_the_device_runtime_escapes) {
    SUMMARY_WITH(".extern .func cudaUnknown(.param .align 8 .b8 v[16]);",
                 ".param .align 8 .b8 p[16]; st.param.b64 [p+8], %b; call cudaUnknown, (p);",
                 "b:e? runtime:rw effects");
}

Test(calls, recursion) {
    SUMMARY_WITH(".global .u32 g;" FUNCTION("f", STORE "mov.u64 %y, g;" CALL("%x", "f", "%y")),
                 CALL("%x", "f", "%a"), "a:w g:w recursive");
}

Test(calls, an_alias) {
    SUMMARY_WITH(FUNCTION("f", STORE) DECLARED("g") ".alias g, f;", CALL("%x", "g", "%a"), "a:w");
}

Test(calls, a_function_that_cannot_be_read) {
    SUMMARY_WITH(DECLARED("f"), CALL("%x", "f", "%a") "ld.u32 %j, [%b];" STORE,
                 "b:r loaded:w unreadable: it calls f, which has no PTX");
    HOLDS(describe(FUNCTION("f", ""), "call f, (%a);"), "does not match the function's parameters");
    HOLDS(describe(FUNCTION("f", ".frobnicate;"), CALL("%x", "f", "%a")), "f cannot be parsed");
}

#define TARGETS                                                            \
    FUNCTION("reads", "ld.u32 %j, [%x];")                                  \
    FUNCTION("writes", STORE)                                              \
    ".global .u32 g; .func other(.param .b32 i) { st.global.u32 [g], 0; }" \
    ".global .u64 table[2] = {reads, other};"

Test(calls, a_pointer_may_be_to_any_function_whose_address_is_taken) {
    SUMMARY_WITH(TARGETS, "mov.u64 %y, writes;" CALL("%x", "%y", "%a"), "a:w");
    SUMMARY_WITH(TARGETS, CALL("%x", "%n", "%a") CALL("%x", "writes", "%b"), "a:r b:w");
    SUMMARY_WITH(TARGETS FUNCTION("f", "mov.u64 %x, writes;"), CALL("%x", "%n", "%a"), "a:rw");
    HOLDS(describe(TARGETS DECLARED("f"), CALL("%x", "%n", "%a")), "calls f, which has no PTX");
    HOLDS(describe("", CALL("%x", "%n", "%a")), "calls an unknown function");
}

static const char *linked_with(const char *declarations, const char *second, const char *third) {
    char first[1024];
    (void)snprintf(first, sizeof first, PTX_HEAD "%s%s", declarations,
                   ".entry k(.param .u64 a) {" REGISTERS
                   "ld.param.u64 %y, [a]; ld.global.u32 %j, [g];" CALL("%x", "f", "%y") "}");
    return describe_linked((const char *const[]){first, second, third, NULL}, "k", false);
}

Test(calls, linked_modules) {
    const char *declared = ".extern .global .u32 g;" DECLARED("f");
    const char *own = PTX_HEAD ".global .u32 g; .visible " FUNCTION("f", "st.global.u32 [g], 0;");
    const char *writer = PTX_HEAD ".visible .global .u32 g; .weak " FUNCTION("f", STORE);
    SAME_TEXT(linked_with(declared, writer, NULL), "a:w g@1:r");
    SAME_TEXT(linked_with(declared, writer, own), "g@1:r g@2:w");
    SAME_TEXT(linked_with(".extern .global .u32 g; .weak " FUNCTION("f", "ld.u32 %j, [%x];"),
                          writer, NULL),
              "a:rw g@1:r");
    SAME_TEXT(linked_with(declared, PTX_HEAD FUNCTION("f", STORE), NULL),
              "g:r unreadable: it calls f, which has no PTX");
}

Test(calls, the_heap_and_the_device_runtime) {
    SUMMARY_WITH(DECLARED("malloc"), CALL("%x", "malloc", "%n") "add.s64 %x, %x, %n;" STORE,
                 "loaded:w effects");
    SUMMARY_WITH(".extern .func free(.param .b64 p);", "call free, (%a);", "a:w effects");
    SUMMARY_WITH(DECLARED("__assertfail"), CALL("%x", "__assertfail", "%a"), "");
    SUMMARY_WITH(DECLARED("cudaGraphSetConditional"), CALL("%x", "cudaGraphSetConditional", "%a"),
                 "effects");
    SUMMARY_WITH(DECLARED("cudaGraphLaunch"), CALL("%x", "cudaGraphLaunch", "%a"),
                 "a:e? runtime:rw effects");
    SUMMARY_WITH(FUNCTION("__cudaCDP2LaunchDeviceV2", ""),
                 CALL("%x", "__cudaCDP2LaunchDeviceV2", "0"), "runtime:rw effects");
}

/* The arguments are an int, and then a, b and n. */
static const char *printed(const char *format) {
    char declared[512] = ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 v);"
                         ".global .b8 $str[] = {";
    for (const char *at = format; at <= format + strlen(format); at++)
        (void)snprintf(declared + strlen(declared), sizeof declared - strlen(declared), "%d%s", *at,
                       *at ? "," : "};");
    return describe(declared, ".local .align 8 .b8 l[32]; cvta.local.u64 %w, l; st.u32 [%w], %i;"
                              "st.u64 [%w+8], %a; st.u64 [%w+16], %b; st.u64 [%w+24], %n;"
                              "cvta.global.u64 %y, $str; call (%j), vprintf, (%y, %w);");
}

Test(calls, printf_reads_only_its_strings) {
    SAME_TEXT(printed("%d %p %llu %f"), "effects");
    SAME_TEXT(printed("%d%% %p %-8s %p"), "b:r effects");
    SAME_TEXT(printed("%.*s %lld %s"), "a:r n:r effects");
    SAME_TEXT(printed("%d %y"), "a:r b:r n:r computed:r effects");
}

/* Each of `depth` functions calls the one before it `width` times. */
static const char *nested(unsigned depth, unsigned width) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    (void)fputs(".func f0(.reg .b64 %x) { st.u32 [%x], 0; }", out);
    for (unsigned i = 1; i <= depth; i++) {
        (void)fprintf(out, ".func f%u(.reg .b64 %%x) {", i);
        for (unsigned k = 0; k < width; k++)
            (void)fprintf(out, "call f%u, (%%x);", i - 1);
        (void)fputs("}", out);
    }
    (void)fprintf(out, ".func f(.reg .b64 %%x) { call f%u, (%%x); }", depth);
    cr_assert_eq(fclose(out), 0);
    const char *described = describe(text, "call f, (%a);");
    free(text);
    return described;
}

Test(limits, calls_that_could_never_all_be_inlined) {
    SAME_TEXT(nested(40, 8), "a:w");
}

Test(limits, calls_nested_too_deeply) {
    SAME_TEXT(nested(126, 1), "a:w");
    SAME_TEXT(nested(127, 1), "unreadable: its code is too large or too complex to analyse");
}

/* Puts `count` copies of `middle` between two texts. */
static const char *repeated(const char *first, const char *middle, unsigned count,
                            const char *last) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    (void)fputs(first, out);
    while (count--)
        (void)fputs(middle, out);
    (void)fputs(last, out);
    cr_assert_eq(fclose(out), 0);
    const char *described = describe("", text);
    free(text);
    return described;
}

Test(limits, a_value_with_too_many_origins) {
    const char *choice = "{ .global .u32 t; @%p mov.u64 %x, t; }";
    SAME_TEXT(repeated("", choice, 1024, STORE), "::t:w");
    HOLDS(repeated("", choice, 1025, STORE), "too large or too complex");
}

/* Each pass takes the pointer back through one more copy. */
static const char *copied_backwards(unsigned count) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    (void)fprintf(out, ".reg .b64 %%v<%u>; L: st.u32 [%%v0], 0;", count + 1);
    for (unsigned i = 0; i < count; i++)
        (void)fprintf(out, "mov.b64 %%v%u, %%v%u;", i, i + 1);
    (void)fprintf(out, "mov.b64 %%v%u, %%a; bra L;", count);
    cr_assert_eq(fclose(out), 0);
    const char *described = describe("", text);
    free(text);
    return described;
}

Test(limits, too_many_passes) {
    SAME_TEXT(copied_backwards(100), "a:w");
    HOLDS(copied_backwards(10000), "too large or too complex");
}
