/* Bounds and witnesses for PTX that is legal, but that nvcc seldom writes. tests/soundness checks
 * that such answers are true, and these tests that they are tight. */
#include "common.h"

/* One block of 32 threads. The kernel has two pointers in %a and %b, a count in %n, the thread's id
 * in %t, and the address of the thread's word of %a in %at. */
#define KERNEL_AFTER(declarations, body, n)                                                   \
    ((launch){.ptx = ".version 8.8\n.target sm_100a\n.address_size 64\n" declarations         \
                     ".entry k(.param .u64 a, .param .u64 b, .param .u32 n) {\n"              \
                     ".reg .b64 %a, %b, %at, %x, %y; .reg .b32 %n, %t, %r, %s;\n"             \
                     ".reg .b16 %h; .reg .pred %p, %q;\n"                                     \
                     "ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; ld.param.u32 %n, [n];\n"    \
                     "mov.u32 %t, %tid.x; mad.wide.u32 %at, %t, 4, %a;\n" body "\nret;\n}\n", \
              .kernel = "k",                                                                  \
              .block = {32},                                                                  \
              .args = {ADDRESS, ADDRESS, n}})
#define KERNEL(body, n) KERNEL_AFTER("", body, n)
#define SHARED ".extern .shared .align 16 .b8 tile[];\n"

/* Stores a byte at the signed index %r of %a. */
#define STORE "cvt.s64.s32 %x, %r; add.s64 %x, %a, %x; st.global.u8 [%x], 0;"
#define INDEX(body, n, wanted) BOUNDS(KERNEL(body STORE, n), "p0 writes " wanted)
#define ANY_INDEX "-2147483648..2147483648"

#define FIRST_WRITE "thread 0,0,0 of block 0,0,0 writes 0..4"

/* ---- Bounds ---- */

Test(handwritten, arithmetic_is_that_of_the_hardware) {
    INDEX("add.s32 %r, %t, %n;", -8, "-8..24");
    INDEX("sub.s32 %r, %t, 8; shr.u32 %r, %r, 28;", 0, "0..16");
    INDEX("sub.s32 %r, %t, 8; shr.s32 %r, %r, 28;", 0, "-1..1");
    INDEX("shl.b32 %r, %t, %n;", 32, "0..1");
    INDEX("add.s32 %r, %t, 120; cvt.s32.s8 %r, %r;", 0, "-128..128");
    INDEX("add.s32 %r, %t, 200; cvt.s32.s8 %r, %r;", 0, "-56..-24");
    INDEX("sub.s32 %r, %t, %n; abs.s32 %r, %r;", 20, "0..21");
    INDEX("sub.s32 %r, %t, 20; div.s32 %r, %r, %n;", -4, "-2..6");
    INDEX("sub.s32 %r, %t, 20; rem.s32 %r, %r, %n;", 4, "-3..4");
    INDEX("bfe.s32 %r, %t, 1, 3;", 0, "-4..4");
    INDEX("bfi.b32 %r, %t, %n, 4, 2;", 0x1ff, "463..512");
    INDEX("mul24.lo.s32 %r, %t, %n;", 0x1000002, "0..63");
    INDEX("popc.b32 %r, %n;", UNKNOWN, "0..33");
    INDEX("mov.u32 %r, %laneid;", 0, "0..32");
}

Test(handwritten, what_is_not_modelled_may_have_any_value) {
    INDEX("div.u32 %r, %t, %n;", 0, ANY_INDEX);
    INDEX("add.sat.s32 %r, %t, %n;", 1, ANY_INDEX);
    INDEX("add.s16x2 %r, %t, %n;", 1, ANY_INDEX);
    INDEX("bfe.u32 %r, %t, %n, 3;", 1, ANY_INDEX);
    INDEX("mul24.hi.s32 %r, %t, %n;", 1, ANY_INDEX);
    INDEX("mov.u32 %r, 0; shfl.sync.idx.b32 %r|%p, %t, 0, 31, -1;", 0, ANY_INDEX);
    INDEX("mov.u32 %r, %smid;", 0, ANY_INDEX);
    INDEX(".reg .v2 .b32 v; mov.v2.b32 v, {%t, %n}; mov.b32 %r, v.x;", 0, ANY_INDEX);
    INDEX("", 0, ANY_INDEX);
}

Test(handwritten, a_guard_narrows_only_the_value_that_it_tested) {
    INDEX("mov.u32 %r, %t; setp.ge.u32 %p, %r, %n; @%p ret; add.s32 %r, %r, 100;", 4, "100..104");
    INDEX("mov.u32 %r, %t; setp.ge.u32 %p, %r, %n; neg.s32 %r, %tid.y; @%p ret;", 4, "0..1");
    INDEX("mov.u32 %r, 3; setp.lt.u32 %p, %t, %n; @%p mov.u32 %r, %t;", 8, "0..8");
    INDEX("mov.u32 %r, %t; mul.lo.s32 %s, %t, 4; setp.gt.s32 %p, %s, %n; @%p ret;", 18, "0..5");
    INDEX("mov.u32 %r, %t; shr.u32 %s, %t, 3; setp.ne.s32 %p, %s, %n; @%p ret;", 2, "16..24");
    INDEX("mov.u32 %r, %t; add.s32 %s, %t, %n; cvt.u16.u32 %h, %s; setp.ge.u16 %p, %h, 4; @%p ret;",
          65530, "0..32");
    BOUNDS(KERNEL("setp.lt.u32 %p|%q, %t, %n; @%p ld.u32 %r, [%at]; @%q st.u32 [%at], 0;", 8),
           "p0 reads 0..32 writes 32..128");
}

Test(handwritten, a_choice_of_pointers_touches_those_that_it_can_give) {
#define CHOICE "setp.lt.u32 %p, %t, %n; selp.b64 %x, %a, %b, %p; st.u32 [%x+8], 0;"
    BOUNDS(KERNEL(CHOICE, 8), "p0 writes 8..12, p1 writes 8..12");
    BOUNDS(KERNEL(CHOICE, 32), "p0 writes 8..12");
    WRITES_PAST(KERNEL(CHOICE, 8), "p1", 0, "thread 31,0,0 of block 0,0,0 writes 8..12");
    WRITES_PAST(KERNEL(CHOICE, UNKNOWN), "p1", 0, "none");
}

Test(handwritten, a_pointer_that_is_aligned_moves_back) {
#define ALIGNED "add.s64 %x, %a, 15; and.b64 %x, %x, -16; st.u32 [%x], 0;"
    BOUNDS(KERNEL(ALIGNED, 0), "p0 writes 0..19");
    WRITES_PAST(KERNEL(ALIGNED, 0), "p0", 4, "none");
    WRITES_PAST(KERNEL(ALIGNED, 0), "p0", 3, "thread 0,0,0 of block 0,0,0 writes ?..?");
}

Test(handwritten, a_pointer_may_be_split_and_put_together) {
    BOUNDS(KERNEL("mov.b64 {%r, %s}, %at; mov.b64 %x, {%r, %s}; st.u32 [%x], 0;", 0),
           "p0 writes 0..128");
}

Test(handwritten, an_address_that_is_lost_may_be_from_any_base) {
    BOUNDS(KERNEL("ld.u32 %r, [%b]; st.u32 [%b], 0; xor.b64 %x, %at, 4; st.u32 [%x], 0;", 0),
           "p0 writes ?..?, p1 reads 0..4 writes ?..?");
}

/* The slice works out the index, which the summary does not. */
Test(handwritten, a_pointer_that_is_also_taken_from_an_array_has_no_bound) {
    launch given = KERNEL_AFTER(".const .u64 c[2];\n",
                                "ld.const.u64 %x, [c]; st.u32 [%x], 0; mov.u32 %r, 6; "
                                "rem.u32 %r, %r, 2; mov.u64 %y, c; mad.wide.u32 %y, %r, 8, %y; "
                                "ld.const.u64 %x, [%y]; ld.u32 %r, [%x];",
                                0);
    given.constant = ADDRESS;
    BOUNDS(given, "c reads ?..?, c writes ?..?, c reads ?..?");
}

Test(handwritten, local_memory_keeps_what_was_stored) {
#define LOCAL ".local .align 8 .b8 l[16]; st.local.v2.u32 [l], {%t, %n}; "
    INDEX(LOCAL "st.u32 [%a], 0; ld.local.u32 %r, [l];", 0, "0..32");
    INDEX(LOCAL "ld.local.u8 %r, [l+5];", 0x1234, "18..19");
    INDEX(LOCAL "st.local.u8 [l+5], 1; ld.local.u32 %r, [l+4];", 0x1234, "308..309");
    INDEX(LOCAL "setp.eq.u32 %p, %t, 0; @%p bra L; st.local.u32 [l], 1; L: ld.local.u32 %r, [l+4];",
          7, "7..8");
    INDEX(LOCAL "setp.eq.u32 %p, %t, 0; @%p bra L; st.local.u32 [l], 1; L: ld.local.u32 %r, [l];",
          7, ANY_INDEX);
    INDEX(LOCAL "setp.eq.u32 %p, %t, 0; @%p st.local.u32 [l+4], 99; ld.local.u32 %r, [l+4];", 7,
          ANY_INDEX);
    INDEX(LOCAL "mov.u64 %y, l; mad.wide.u32 %y, %n, 4, %y; st.local.u32 [%y], 99; "
                "ld.local.u32 %r, [l];",
          0, ANY_INDEX);
}

Test(handwritten, copies_have_the_size_that_they_state) {
#define COPY(instruction, n) KERNEL_AFTER(SHARED, "mov.u32 %s, tile; " instruction, n)
    BOUNDS(COPY("cp.async.ca.shared.global [%s], [%a], 16;", 0),
           "p0 reads 0..16, shared writes 0..16");
    BOUNDS(COPY("cp.async.ca.shared.global [%s], [%a], 16, %n;", 12),
           "p0 reads 0..12, shared writes 0..16");
    BOUNDS(COPY("cp.async.ca.shared.global.L2::cache_hint [%s], [%a], 16, %x;", 0),
           "p0 reads 0..16, shared writes 0..16");
#define IGNORED "setp.ge.u32 %p, %t, %n; cp.async.ca.shared.global [%s], [%at], 4, %p;"
    BOUNDS(COPY(IGNORED, 0), "shared writes 0..4");
    READS_PAST(COPY(IGNORED, 8), "p0", 32, "none");
    READS_PAST(COPY(IGNORED, 32), "p0", 124, "thread 31,0,0 of block 0,0,0 reads 124..128");
#define BULK \
    "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%s+16], [%a], %n, [%s];"
    BOUNDS(COPY(BULK, 1024), "p0 reads 0..1024, shared reads 0..8 writes 0..1040");
    BOUNDS(COPY(BULK, UNKNOWN), "p0 reads 0..4294967295, shared reads 0..8 writes ?..?");
    READS_PAST(COPY(BULK, 1024), "p0", 1008, "thread 0,0,0 of block 0,0,0 reads 0..1024");
    READS_PAST(COPY(BULK, UNKNOWN), "p0", 0, "none");
    BOUNDS(COPY("mbarrier.init.shared.b64 [%s+8], 1;", 0), "shared writes 8..16");
    BOUNDS(COPY("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r}, [%s];", 0), "shared reads 0..16");
}

Test(handwritten, an_access_of_unknown_size_has_no_bound) {
#define MATRIX "st.u32 [%b], 0; wmma.store.d.sync.aligned.row.m8n8k32.s32 [%a], {%r, %s}, %n;"
    BOUNDS(KERNEL(MATRIX, 8), "p0 writes ?..?, p1 writes 0..4");
    WRITES_PAST(KERNEL(MATRIX, 8), "p0", 4, "none");
    BOUNDS(KERNEL_AFTER(SHARED,
                        "st.shared.u32 [tile], 0; tcgen05.cp.cta_group::1.128x256b [%r], %x;", 0),
           "shared reads ?..? writes 0..4");
    BOUNDS(KERNEL("prefetch.global.L2 [%a+4096]; st.u32 [%a], 0;", 0), "p0 writes 0..4");
}

Test(handwritten, loops_are_counted_unless_they_wrap) {
#define LOOP(first, step, test) \
    "mov.u32 %r, " first "; L: " STORE "add.s32 %r, %r, " step "; setp." test "; @%p bra L;"
    BOUNDS(KERNEL(LOOP("0", "3", "le.s32 %p, %r, %n"), 99), "p0 writes 0..100");
    BOUNDS(KERNEL(LOOP("0", "3", "ne.s32 %p, %r, %n"), 99), "p0 writes 0..97");
    BOUNDS(KERNEL(LOOP("0", "3", "ne.s32 %p, %r, %n"), 100), "p0 writes " ANY_INDEX);
    BOUNDS(KERNEL(LOOP("%n", "-1", "ge.s32 %p, %r, 0"), 99), "p0 writes 0..100");
    BOUNDS(KERNEL(LOOP("%n", "-2", "gt.u32 %p, %r, 0"), 99), "p0 writes " ANY_INDEX);
    BOUNDS(KERNEL(LOOP("5", "1", "lt.s32 %p, %r, %n"), 0), "p0 writes 5..6");
    BOUNDS(KERNEL("mov.u32 %r, 0; L: " STORE "add.s32 %r, %r, 1; add.s32 %s, %r, %n; "
                  "cvt.u64.u32 %y, %s; setp.lt.s64 %p, %y, 0x80000002; @%p bra L;",
                  0x7ffffffe),
           "p0 writes 0..4");
    BOUNDS(KERNEL("mad.wide.u32 %y, %n, 4, %a; L: st.u32 [%at], 0; add.s64 %at, %at, 128; "
                  "setp.lt.u64 %p, %at, %y; @%p bra L;",
                  1000),
           "p0 writes 0..4000");
}

/* This is how nvcc counts the iterations of an unrolled loop for compute_100. */
Test(handwritten, the_remainder_of_an_unrolled_loop_is_counted) {
#define REMAINDER                                                                               \
    "add.s32 %s, %t, 32; max.u32 %r, %n, %s; setp.lt.u32 %p, %s, %n; selp.u32 %t, 1, 0, %p; "   \
    "add.s32 %s, %s, %t; sub.s32 %r, %r, %s; shr.u32 %r, %r, 5; add.s32 %r, %r, %t; "           \
    "and.b32 %s, %r, 3; setp.eq.u32 %p, %s, 3; @%p ret; add.s32 %r, %r, 1; and.b32 %r, %r, 3; " \
    "L: st.u32 [%at], 0; add.s64 %at, %at, 128; add.s32 %r, %r, -1; setp.ne.s32 %p, %r, 0; "    \
    "@%p bra L;"
    BOUNDS(KERNEL(REMAINDER, 32), "p0 writes 0..128");
    BOUNDS(KERNEL(REMAINDER, 40), "p0 writes 0..256");
    BOUNDS(KERNEL(REMAINDER, 100), "p0 writes 0..384");
}

Test(handwritten, a_loop_that_is_tested_at_its_top) {
#define TESTED_FIRST \
    "mov.u32 %r, %t; L: setp.ge.s32 %p, %r, %n; @%p ret; " STORE "add.s32 %r, %r, 4096; bra L;"
    BOUNDS(KERNEL(TESTED_FIRST, 5000), "p0 writes 0..4128");
}

Test(handwritten, a_switch_goes_to_its_case) {
#define SWITCH "T: .branchtargets A, B; brx.idx %n, T; A: st.u32 [%a], 0; ret; B: st.u32 [%b], 0;"
    BOUNDS(KERNEL(SWITCH, 1), "p1 writes 0..4");
    BOUNDS(KERNEL(SWITCH, UNKNOWN), "p0 writes 0..4, p1 writes 0..4");
}

#define CALL(name) "{ .param .b64 p; st.param.b64 [p], %at; call " name ", (p); }"
#define PUT ".func put(.param .b64 p) { .reg .b64 x; ld.param.u64 x, [p]; st.u32 [x], 0; ret; }\n"

Test(handwritten, a_call_is_followed_into_another_module) {
    launch linked = KERNEL_AFTER(".extern .func put(.param .b64 p);\n", CALL("put"), 0);
    linked.linked_ptx = ".version 8.8\n.target sm_100a\n.address_size 64\n.visible " PUT;
    BOUNDS(linked, "p0 writes 0..128");
}

Test(handwritten, a_call_that_takes_a_kernel_parameter_is_not_followed) {
    BOUNDS(KERNEL_AFTER(PUT, "call put, (a);", 0), "p0 writes ?..?");
}

Test(handwritten, printf_may_read_but_not_write) {
    const launch prints = KERNEL_AFTER(
        ".extern .func (.param .b32 r) vprintf(.param .b64 format, .param .b64 values);\n",
        "{ .param .b64 f; .param .b64 v; .param .b32 r; st.param.b64 [f], %b; "
        "st.param.b64 [v], 0; call (r), vprintf, (f, v); } st.u32 [%at], 0;",
        0);
    BOUNDS(prints, "p0 writes 0..128, p1 reads ?..?");
    WRITES_PAST(prints, "p0", 0, FIRST_WRITE);
}

/* ---- Witnesses ---- */

/* %p depends on memory. */
#define AFTER_LOAD(body) KERNEL("ld.u32 %r, [%b]; setp.eq.u32 %p, %r, 0; " body, 1000)

Test(handwritten, a_thread_must_certainly_get_to_the_access) {
    WRITES_PAST(AFTER_LOAD("@%p st.u32 [%at], 0;"), "p0", 0, "none");
    WRITES_PAST(AFTER_LOAD("@%p exit; st.u32 [%at], 0;"), "p0", 0, "none");
    WRITES_PAST(AFTER_LOAD("@%p trap; st.u32 [%at], 0;"), "p0", 0, "none");
    WRITES_PAST(AFTER_LOAD("L: @%p bra M; st.u32 [%at], 0; ret; M: bra M;"), "p0", 0, "none");
    WRITES_PAST(AFTER_LOAD("@%p bra L; st.u32 [%b], 0; L: st.u32 [%at], 0;"), "p0", 0, FIRST_WRITE);
    WRITES_PAST(KERNEL("L: ld.volatile.u32 %r, [%b]; setp.eq.u32 %p, %r, 0; @%p bra L; "
                       "st.u32 [%at], 0;",
                       0),
                "p0", 0, FIRST_WRITE);
}

Test(handwritten, what_an_unknown_branch_changes_is_unknown) {
    WRITES_PAST(AFTER_LOAD("mov.u32 %r, 500; @%p bra L; mov.u32 %r, 0; L: " STORE), "p0", 4,
                "none");
    WRITES_PAST(AFTER_LOAD("selp.u32 %r, 500, 0, %p; " STORE), "p0", 4, "none");
    WRITES_PAST(AFTER_LOAD("selp.u32 %r, 500, 600, %p; " STORE), "p0", 4,
                "thread 0,0,0 of block 0,0,0 writes ?..?");
    WRITES_PAST(AFTER_LOAD("mov.u32 %r, 0; L: " STORE "@%p ret; add.s32 %r, %r, 1; "
                           "setp.lt.u32 %q, %r, %n; @%q bra L;"),
                "p0", 4, "none");
}

Test(handwritten, a_loop_may_end_before_its_count) {
#define SQUARES                                                                          \
    KERNEL("mov.u32 %r, 0; L: " STORE "mul.lo.s32 %s, %r, %r; setp.eq.s32 %p, %s, 400; " \
           "@%p ret; add.s32 %r, %r, 1; setp.lt.s32 %p, %r, %n; @%p bra L;",             \
           1000)
    WRITES_PAST(SQUARES, "p0", 20, "thread 0,0,0 of block 0,0,0 writes 20..21");
    WRITES_PAST(SQUARES, "p0", 21, "none");
}

Test(handwritten, an_atomic_that_may_change_nothing_is_only_a_certain_read) {
    WRITES_PAST(KERNEL("atom.cas.b32 %r, [%at], 0, 1;", 0), "p0", 0, "none");
    WRITES_PAST(KERNEL("atom.add.u32 %r, [%at], 0;", 0), "p0", 0, "none");
    WRITES_PAST(KERNEL("atom.exch.b32 %r, [%at], 0;", 0), "p0", 0, FIRST_WRITE);
    READS_PAST(KERNEL("atom.cas.b32 %r, [%at], 0, 1;", 0), "p0", 0,
               "thread 0,0,0 of block 0,0,0 reads 0..4");
}

Test(handwritten, a_lane_that_is_skipped_is_not_certain) {
    WRITES_PAST(KERNEL("st.global.v4.u64 [%a], {%x, %x, %x, _};", 0), "p0", 24, "none");
}

/* As with -G, and for compute_100. */
Test(handwritten, the_workspace_of_grid_sync_may_be_put_together_with_a_shift) {
    cr_assert(
        calls_grid_sync(KERNEL("mov.u32 %r, %envreg2; cvt.u64.u32 %x, %r; mov.u32 %r, %envreg1; "
                               "cvt.u64.u32 %y, %r; shl.b64 %y, %y, 32; or.b64 %x, %y, %x; "
                               "setp.ne.s64 %p, %x, 0; @%p ret; trap;",
                               0)));
}

Test(handwritten, a_trap_is_not_always_that_of_grid_sync) {
    cr_assert_not(calls_grid_sync(KERNEL("mov.u32 %r, %envreg1; st.u32 [%a], %r; trap;", 0)));
}
