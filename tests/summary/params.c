/* The classes of parameters. */
#include "common.h"

#include <stdio.h>

static const char *class_of(const char *declaration, const char *body) {
    char text[1024];
    (void)snprintf(text, sizeof text, PTX_HEAD ".entry k(.param %s) {%s%s}", declaration, REGISTERS,
                   body);
    return describe_linked((const char *const[]){text, NULL}, "k", true);
}

#define WORD "ld.param.b32 %i, [v]; mov.b32 %j, %i;"
#define WIDE "ld.param.b64 %x, [v];"

Test(params, a_use_that_agrees_with_the_declaration_gives_the_class) {
    SAME_TEXT(class_of(".u32 v", WORD "setp.lt.s32 %p, %r0, %j;"), "integer");
    SAME_TEXT(class_of(".u32 v", WORD "cvt.rn.f32.s32 %f, %j;"), "integer");
    SAME_TEXT(class_of(".u64 v", WIDE "cvt.rn.f64.u64 %d, %x;"), "integer");
    SAME_TEXT(class_of(".f32 v", WORD "mul.f32 %f, %j, %j;"), "float");
    SAME_TEXT(class_of(".b32 v", WORD "cvt.rzi.s32.f32 %r0, %j;"), "float");
    SAME_TEXT(class_of(".u64 v", WIDE "and.b64 %y, %x, 15; st.u32 [%x], 0;"), "pointer");
    SAME_TEXT(class_of(".u64 v", WIDE "suld.b.1d.b32.trap {%j}, [%x, {%i}];"), "handle");
    SAME_TEXT(class_of(".align 4 .b8 v[4]", WORD "add.s32 %r0, %j, 1;"), "aggregate");
}

Test(params, one_that_is_only_copied_has_its_declared_class) {
    SAME_TEXT(class_of(".u32 v", WORD "st.shared.u32 [%r0], %j;"), "integer");
    SAME_TEXT(class_of(".f32 v", WORD "st.shared.u32 [%r0], %j;"), "float");
}

Test(params, anything_less_is_unknown) {
    SAME_TEXT(class_of(".u32 v", ""), "unknown");
    SAME_TEXT(class_of(".b32 v", WORD "st.shared.u32 [%r0], %j;"), "unknown");
    SAME_TEXT(class_of(".u64 v", WIDE "st.shared.u64 [%r0], %x;"), "unknown");
    SAME_TEXT(class_of(".u32 v", WORD "mul.f32 %f, %j, %j;"), "unknown");
    SAME_TEXT(class_of(".f32 v", WORD "add.s32 %r0, %j, 1;"), "unknown");
    SAME_TEXT(class_of(".b32 v", WORD "add.s32 %r0, %j, 1; mul.f32 %f, %i, %i;"), "unknown");
    SAME_TEXT(class_of(".b32 v", WORD "@%p mov.b32 %j, %r0; mul.f32 %f, %j, %j;"), "unknown");
}

Test(params, a_pointer_that_is_only_computed_with_is_not_an_integer) {
    SAME_TEXT(class_of(".u64 v", WIDE "mul.lo.u64 %y, %x, 31; cvt.u32.u64 %i, %x;"), "unknown");
}

Test(params, an_offset_from_a_null_pointer_is_not_a_pointer) {
    SAME_TEXT(class_of(".u64 v", WIDE "mov.u64 %y, 0; add.s64 %z, %y, %x; @%p st.u32 [%z], 0;"),
              "unknown");
}
