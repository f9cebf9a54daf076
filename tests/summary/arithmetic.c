/* Which origins an address keeps through each kind of arithmetic. */
#include "common.h"

#define STORE " st.u32 [%x], 0;"

Test(arithmetic, each_pointer_has_its_own_access) {
    SUMMARY("", "");
    SUMMARY("ld.u32 %j, [%a+4]; st.global.u32 [%b], %j;", "a:r b:w");
    SUMMARY("ld.u32 %j, [%a]; st.u32 [%a], %j;", "a:rw");
}

Test(arithmetic, a_scaled_index_is_no_pointer) {
    SUMMARY("shl.b64 %y, %n, 2; add.s64 %x, %y, %a;" STORE, "a:w");
    SUMMARY("mul.lo.s64 %y, %n, 256; add.s64 %x, %a, %y;" STORE, "a:w");
    SUMMARY("mad.lo.s64 %x, %n, %b, %a;" STORE, "a:w");
    SUMMARY("mad.wide.u32 %x, %i, 4, %a;" STORE, "a:w");
    SUMMARY("cvt.u32.u64 %j, %n; cvt.s64.s32 %y, %j; add.s64 %x, %a, %y;" STORE, "a:w");
    SUMMARY("rem.u64 %y, %n, %b; add.s64 %x, %a, %y;" STORE, "a:w");
    SUMMARY("ld.u64 %y, [%b]; shl.b64 %y, %y, 3; add.s64 %x, %a, %y;" STORE, "a:w b:r");
}

Test(arithmetic, either_of_two_addends_may_be_the_pointer) {
    SUMMARY("add.s64 %x, %a, %n;" STORE, "a:w? n:w?");
    SUMMARY("add.s64 %x, %a, %n; ld.u32 %j, [%a];" STORE, "a:rw n:w?");
    SUMMARY("mov.b64 %x, %a; L: add.s64 %x, %x, %n;" STORE "@%p bra L;", "a:w? n:w?");
}

Test(arithmetic, cvta_shows_which_addend_is_the_pointer) {
    SUMMARY("cvta.to.global.u64 %y, %a; add.s64 %x, %n, %y;" STORE, "a:w");
    SUMMARY("cvta.to.global.u64 %x, %a; L: add.s64 %x, %x, %n;" STORE "@%p bra L;", "a:w");
    SUMMARY("cvta.to.global.u64 %y, %a; ld.u64 %z, [%b]; add.s64 %x, %y, %z;" STORE, "a:w b:r");
    SUMMARY("ld.u64 %y, [%b]; cvta.to.global.u64 %y, %y; add.s64 %x, %y, %n;" STORE,
            "b:r loaded:w");
}

Test(arithmetic, a_loaded_addend_is_the_pointer_if_the_parameter_is_not) {
    SUMMARY("ld.u64 %y, [%b]; add.s64 %x, %a, %y;" STORE, "a:w?! b:r");
    SUMMARY("ld.u64 %y, [%b]; add.s64 %x, %y, %n;" STORE, "b:r n:w?!");
    SUMMARY("ld.u64 %y, [%b]; add.s64 %y, %n, %y; add.s64 %x, %a, %y;" STORE, "a:w?! b:r n:w?");
    SUMMARY("ld.u64 %y, [%b]; add.s64 %z, %a, %n; add.s64 %x, %z, %y;" STORE, "a:w?! b:r n:w?");
    SUMMARY("add.s64 %x, %n, 0x7f0000000000;" STORE, "n:w?!");
}

Test(arithmetic, an_addend_that_may_be_absent_hides_nothing) {
    SUMMARY("ld.u64 %y, [%b]; selp.b64 %z, %n, 0, %p; add.s64 %x, %y, %z;" STORE,
            "b:r n:w?! loaded:w");
}

Test(arithmetic, a_choice_keeps_all_its_alternatives) {
    SUMMARY("selp.b64 %x, %a, %b, %p;" STORE, "a:w b:w");
    SUMMARY("slct.u64.s32 %x, %a, %b, %i;" STORE, "a:w b:w");
    SUMMARY("min.u64 %x, %a, %b;" STORE, "a:w b:w");
    SUMMARY("selp.b64 %x, %a, 0, %p; mad.wide.u32 %x, %i, 4, %x;" STORE, "a:w");
    SUMMARY("ld.u64 %y, [%b]; selp.b64 %x, %a, %y, %p;" STORE, "a:w b:r loaded:w");
    SUMMARY("mul.lo.u64 %y, %b, %n; selp.b64 %x, %a, %y, %p;" STORE, "a:w computed:w");
    SUMMARY("shl.b64 %y, %n, 8; selp.b64 %x, %a, %y, %p;" STORE, "a:w computed:w");
    SUMMARY(
        "cvt.u64.u32 %z, %i; selp.b64 %y, %a, %z, %p; shl.b64 %z, %n, 8; add.s64 %x, %y, %z;" STORE,
        "a:w computed:w");
    SUMMARY("xor.b64 %y, %a, %b; and.b64 %y, %y, %n; xor.b64 %x, %a, %y;" STORE, "a:w? b:w? n:w?");
}

Test(arithmetic, a_pointer_that_starts_as_null_in_a_loop) {
    SUMMARY("mov.u64 %y, 0; L: mad.wide.u32 %x, %i, 4, %y; @%p st.u32 [%x], 0;"
            "mov.u64 %y, %a; @%p bra L;",
            "a:w");
}

Test(arithmetic, rounding_keeps_the_pointer) {
    SUMMARY("add.s64 %x, %a, 15; and.b64 %x, %x, -16;" STORE, "a:w");
    SUMMARY("or.b64 %x, %a, 255; add.s64 %x, %x, 1;" STORE, "a:w");
    SUMMARY("xor.b64 %x, %a, 16;" STORE, "a:w");
    SUMMARY("shr.u64 %x, %a, 4; add.s64 %x, %x, 1; shl.b64 %x, %x, 4;" STORE, "a:w");
    SUMMARY("shl.b64 %x, %a, 16; shr.s64 %x, %x, 16;" STORE, "a:w");
    SUMMARY("shr.u64 %x, %a, %i; shl.b64 %x, %x, %i;" STORE, "a:w");
    SUMMARY("div.u64 %x, %a, %n; mul.lo.u64 %x, %x, %n;" STORE, "a:w");
    SUMMARY(
        "mul.hi.u64 %x, %a, -6148914691236517205; shr.u64 %x, %x, 4; mul.lo.u64 %x, %x, 24;" STORE,
        "a:w");
    SUMMARY("not.b64 %y, %n; and.b64 %x, %a, %y;" STORE, "a:w");
    SUMMARY("and.b64 %y, %a, 15; sub.s64 %x, %a, %y;" STORE, "a:w");
}

Test(arithmetic, a_mask_may_keep_either_half) {
    SUMMARY("and.b64 %y, %a, 15; add.s64 %x, %b, %y;" STORE, "b:w");
    SUMMARY("ld.u64 %z, [%b]; and.b64 %y, %a, %n; add.s64 %x, %z, %y;" STORE,
            "a:w?! b:r n:w? loaded:w");
    SUMMARY("ld.u64 %z, [%b]; and.b64 %y, %a, 0x1ffffffff; add.s64 %x, %z, %y;" STORE,
            "a:w?! b:r loaded:w");
}

Test(arithmetic, a_difference_is_an_offset) {
    SUMMARY("sub.s64 %x, %a, %n;" STORE, "a:w");
    SUMMARY("mad.wide.u32 %y, %i, 1, %a; sub.s64 %y, %y, %a; add.s64 %x, %b, %y;" STORE, "b:w");
    SUMMARY("sub.s64 %y, %n, %b; cvta.to.global.u64 %z, %a; add.s64 %x, %z, %y;" STORE, "a:w n:w?");
    SUMMARY("ld.u64 %z, [%n]; sub.s64 %y, %a, %b; add.s64 %x, %z, %y;" STORE, "a:w?! n:r loaded:w");
}

Test(arithmetic, a_difference_may_lead_from_one_pointer_to_the_other) {
    SUMMARY("cvta.to.global.u64 %y, %a; cvta.to.global.u64 %z, %b; sub.s64 %w, %z, %y;"
            "add.s64 %x, %y, %w;" STORE,
            "a:w? b:w?");
    SUMMARY("cvta.to.global.u64 %y, %a; sub.s64 %w, %b, %a; mad.lo.s64 %x, %w, %z, %y;" STORE,
            "a:w b:w?");
    SUMMARY("cvta.to.global.u64 %y, %a; sub.s64 %w, %a, %b; sub.s64 %x, %y, %w;" STORE,
            "a:w? b:w?");
    SUMMARY("ld.u64 %z, [%b]; sub.s64 %w, %z, %a; cvta.to.global.u64 %y, %a;"
            "add.s64 %x, %y, %w;" STORE,
            "a:w? b:r loaded:w");
}

#define B_LESS_A "sub.s64 %w, %b, %a;"
#define INDEX_A "shl.b64 %w, %w, 2; add.s64 %x, %a, %w;" STORE

Test(arithmetic, a_difference_counts_in_any_unit_and_width) {
    SUMMARY(B_LESS_A "shr.u64 %w, %w, 2; mul.lo.s64 %w, %w, %n;" INDEX_A, "a:w b:w?");
    SUMMARY(B_LESS_A "div.s64 %w, %w, 12;" INDEX_A, "a:w b:w?");
    SUMMARY(B_LESS_A "cvt.u32.u64 %j, %w; mul.lo.s32 %j, %j, %i; cvt.s64.s32 %w, %j;" INDEX_A,
            "a:w b:w?");
    SUMMARY(B_LESS_A "div.s64 %w, %w, 4; selp.b64 %w, %w, 0, %p;" INDEX_A, "a:w b:w?");
    SUMMARY(B_LESS_A "sub.s64 %y, %a, %n; mad.lo.s64 %x, %w, 3, %y;" STORE, "a:w b:w?");
    SUMMARY("not.b64 %w, %a; add.s64 %w, %w, %b;" INDEX_A, "a:w b:w?");
    SUMMARY("sub.s64 %w, %a, %b; mul.lo.s64 %w, %w, -1;" INDEX_A, "a:w b:w?");
    SUMMARY("ld.u64 %z, [%b]; sub.s64 %w, %z, %a;" INDEX_A, "a:w b:r loaded:w");
}

Test(arithmetic, a_difference_from_an_address_less_an_offset_keeps_both) {
    SUMMARY("cvta.to.global.u64 %z, %b; sub.s64 %y, %a, %n; sub.s64 %w, %z, %y;"
            "div.s64 %w, %w, 4;" INDEX_A,
            "a:w b:w? n:w?");
}

Test(arithmetic, a_stored_address_may_be_where_its_difference_leads) {
    SUMMARY(B_LESS_A "mad.lo.s64 %x, %w, 3, %a; st.u64 [%n], %x;", "a:e? b:e? n:w");
    SUMMARY(B_LESS_A "cvt.u32.u64 %j, %w; st.u32 [%n], %j;", "n:w");
}

Test(arithmetic, a_difference_survives_local_memory_and_packing) {
    SUMMARY(".local .b32 d;" B_LESS_A "cvt.u32.u64 %j, %w; st.local.u32 [d], %j;"
            "ld.local.s32 %w, [d];" INDEX_A,
            "a:w b:w?");
    SUMMARY(B_LESS_A "mul.lo.s64 %w, %w, 3; add.s64 %x, %a, %w; mov.b64 {%lo, %hi}, %x;"
                     "mov.b64 %x, {%lo, %hi}; cvta.to.global.u64 %x, %x; st.u32 [%x+4], 0;",
            "a:w b:w?");
}

Test(arithmetic, a_difference_leads_a_third_pointer_to_what_it_adds) {
    SUMMARY(B_LESS_A "shl.b64 %w, %w, 2; add.s64 %x, %n, %w;" STORE, "b:w? n:w");
    SUMMARY(B_LESS_A "shl.b64 %w, %w, 2; sub.s64 %x, %n, %w;" STORE, "a:w? n:w");
    SUMMARY("ld.u64 %z, [%b]; sub.s64 %w, %z, %n;" INDEX_A, "a:w b:r");
    SUMMARY("sub.s64 %x, %a, %n; cvta.to.global.u64 %x, %x;" STORE, "a:w");
}

Test(arithmetic, halves_and_bytes_are_put_together_again) {
    SUMMARY("mov.b64 {%lo, %hi}, %a; mov.b64 %x, {%lo, %hi};" STORE, "a:w");
    SUMMARY("mov.b64 {%h0, %h1, %h2, %h3}, %a; mov.b64 %x, {%h0, %h1, %h2, %h3};" STORE, "a:w");
    SUMMARY("mov.b64 {%lo, %hi}, %a; shfl.sync.idx.b32 %lo, %lo, 0, 31, -1;"
            "shfl.sync.idx.b32 %hi|%p, %hi, 0, 31, -1; mov.b64 %x, {%lo, %hi};" STORE,
            "a:w");
    SUMMARY("mov.b64 {%lo, %hi}, %a; add.cc.u32 %lo, %lo, %i; addc.u32 %hi, %hi, 0;"
            "mov.b64 %x, {%lo, %hi};" STORE,
            "a:w");
    SUMMARY("bfe.u64 %y, %a, 32, 32; and.b64 %z, %a, 0xffffffff; bfi.b64 %x, %y, %z, 32, 32;" STORE,
            "a:w");
    SUMMARY("ld.param.u8 %r4, [s+12]; ld.param.u8 %r5, [s+13]; prmt.b32 %hi, %r5, %r4, 0x7604;"
            "ld.param.u32 %lo, [s+8]; mov.b64 %x, {%lo, %hi};" STORE,
            "s+8:w");
    SUMMARY("mov.b128 %q, {%a, %a}; mov.b128 {%x, %y}, %q;" STORE, "a:w");
}

Test(arithmetic, any_other_upper_half_may_be_that_of_an_address) {
    SUMMARY("ld.v2.u32 {%lo, %hi}, [%b]; mov.b64 %x, {%lo, %hi};" STORE, "b:r computed:w");
    SUMMARY("ld.u32 %hi, [%b]; cvt.u64.u32 %y, %hi; shl.b64 %y, %y, 32; add.s64 %x, %y, %n;" STORE,
            "b:r n:w?!");
    SUMMARY("ld.param.u32 %lo, [s+4]; ld.param.u32 %hi, [s+8]; mov.b64 %x, {%lo, %hi};" STORE,
            "computed:w");
    SUMMARY("mov.b64 {%lo, %hi}, %a; addc.u32 %hi, %hi, %i; mov.b64 %x, {%lo, %hi};" STORE,
            "computed:w");
    SUMMARY("cvt.u64.u32 %y, %i; shl.b64 %y, %y, %j; add.s64 %x, %n, %y;" STORE, "n:w?!");
}

Test(arithmetic, what_cannot_be_followed_is_unidentified) {
    SUMMARY("mov.u64 %x, 4096;" STORE, "computed:w");
    SUMMARY("ld.u32 %j, [0x7f0000000000];", "computed:r");
    SUMMARY("brev.b64 %x, %a; brev.b64 %x, %x;" STORE, "computed:w");
    SUMMARY("shl.b64 %x, %a, 4;" STORE, "computed:w");
    SUMMARY(STORE, "computed:w");
    SUMMARY("mov.u64 %x, 0;" STORE, "");
}

Test(arithmetic, an_undefined_operand_hides_no_access) {
    SUMMARY("add.s64 %x, %a, %y; st.u32 [%x], %j;", "a:w");
}

Test(arithmetic, a_register_may_be_used_again) {
    SUMMARY("mov.b64 %x, %a; ld.u32 %j, [%x]; mov.b64 %x, %b;" STORE, "a:r b:w");
    SUMMARY("mov.b64 %x, %a; ld.u64 %x, [%x];" STORE, "a:r loaded:w");
    SUMMARY("mov.b64 %x, %a; @%p mov.b64 %x, %b;" STORE, "a:w b:w");
    SUMMARY("mov.b64 %x, %a; @%p bra L; mov.b64 %x, %b; L:" STORE
            "mov.b64 %x, %n; M: ld.u32 %j, [%x];",
            "a:w b:w n:r");
    SUMMARY("mov.b64 %x, %a; L:" STORE "@%p bra M; M: mov.b64 %x, %b; @%p bra L;", "a:w b:w");
    SUMMARY("mov.b64 %x, %a; bra %y; mov.b64 %x, %b; L:" STORE, "a:w b:w");
}
