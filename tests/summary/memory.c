/* Where pointers are kept, and the instructions that use them. */
#include "common.h"

#include <stdio.h>

#define STORE " st.u32 [%x], 0;"
#define LOCAL ".local .align 16 .b8 l[64]; mov.u64 %w, l; "
#define INDEXED "mad.wide.u32 %z, %i, 8, %w; "

Test(memory, pointers_in_a_struct) {
    SUMMARY("ld.param.u64 %x, [s+24];" STORE, "s+24:w");
    SUMMARY("ld.param.v2.u64 {%y, %x}, [s+16]; ld.u32 %j, [%y];" STORE, "s+16:r s+24:w");
    SUMMARY("mov.b64 %y, s; add.s64 %y, %y, 8; ld.param.u64 %x, [%y+8];" STORE, "s+16:w");
    SUMMARY("cvta.param.u64 %y, s; mov.u32 %j, -1; mul.wide.s32 %z, %j, -8; add.s64 %y, %y, %z;"
            "ld.u64 %x, [%y];" STORE,
            "s+8:w");
    SUMMARY("mov.b64 %w, s;" INDEXED "ld.param.u64 %x, [%z];" STORE, "s[64]:w");
    SUMMARY("ld.param.u64 %x, s[%i];" STORE, "s[64]:w");
    SUMMARY("ld.param.u64 %x, [s+64];" STORE, "loaded:w");
    SUMMARY("ld.param.f64 %d, [s]; mov.b64 %x, %d;" STORE, "loaded:w");
}

Test(memory, pointers_in_constants) {
    const char *declared = ".const .align 8 .b8 c[32];";
    SUMMARY_WITH(declared, "ld.const.u64 %x, [c+8];" STORE, "c:r *c+8:w");
    SUMMARY_WITH(declared, "cvta.const.u64 %w, c;" INDEXED "ld.u64 %x, [%z];" STORE,
                 "c:r *c[32]:w");
    SUMMARY_WITH(declared, "ld.const.u32 %j, [c+4];", "c:r");
}

Test(memory, variables) {
    SUMMARY_WITH(".global .u32 g, h, unused;", "ld.global.u32 %j, [g]; mov.u64 %x, h;" STORE,
                 "g:r h:w");
    SUMMARY_WITH(".global .u64 g;", "ld.global.u64 %x, [g];" STORE, "g:r loaded:w");
    SUMMARY("{ .global .u32 t; st.global.u32 [t], 0; } { .global .u32 t; ld.global.u32 %j, [t]; }",
            "::t:rw");
    SUMMARY_WITH(".global .b8 $str[2] = {65, 0};", "ld.global.u8 %j, [$str];", "");
}

Test(memory, initial_values_hold_addresses) {
    SUMMARY_WITH(".global .u32 t; .const .u32 c; .global .u64 u = generic(t);"
                 ".global .u64 g[2] = {generic(u), generic(c)};",
                 "ld.global.u64 %x, [g];" STORE, "c:r g:r t:w u:w loaded:w");
    SUMMARY_WITH(".const .u32 c; .const .u64 p = generic(c);",
                 "ld.const.u64 %x, [p]; ld.u32 %j, [%x];", "c:r p:r *p:r");
}

Test(memory, local_variables_keep_pointers_apart) {
    SUMMARY(LOCAL "st.local.v2.u64 [%w], {%a, %b}; ld.local.u64 %x, [l+8];" STORE, "b:w");
    SUMMARY(LOCAL "cvta.local.u64 %y, %w; st.u64 [%y], %a; or.b64 %z, %y, 8; st.u64 [%z], %b;"
                  "ld.u64 %x, [%y];" STORE,
            "a:w");
    SUMMARY(LOCAL "st.local.u64 [l], %a; st.local.u64 [l+8], %b; st.local.u64 [l+16], %n;"
                  "add.s64 %y, %w, 8; selp.b64 %y, %y, %w, %p; ld.local.u64 %x, [%y];" STORE,
            "a:w b:w");
    SUMMARY(LOCAL "st.local.u64 [l+8], %a; add.s64 %y, %w, 8; st.local.u64 [l], %y;"
                  "ld.local.u64 %z, [l]; ld.local.u64 %x, [%z];" STORE,
            "a:w");
}

Test(memory, local_variables_in_pieces) {
    SUMMARY(LOCAL "ld.param.v2.u32 {%lo, %hi}, [s+8]; st.local.v2.u32 [l], {%lo, %hi};"
                  "ld.local.u64 %x, [l];" STORE,
            "s+8:w");
    SUMMARY(LOCAL "st.local.u64 [l], %a; ld.local.v4.u8 {%h0, %h1, %h2, %h3}, [l+4];"
                  "st.local.v4.u8 [l+12], {%h0, %h1, %h2, %h3}; ld.local.u64 %x, [l+8];" STORE,
            "a:w");
    SUMMARY(LOCAL "st.local.u64 [l], %a; st.local.u32 [l+4], %i; ld.local.u64 %x, [l];" STORE,
            "a:w computed:w");
}

Test(memory, a_computed_index_reaches_all_of_a_local_variable) {
    SUMMARY(LOCAL INDEXED "st.local.v2.u64 [l], {%a, %b}; ld.local.u64 %x, [%z];" STORE, "a:w b:w");
    SUMMARY(LOCAL INDEXED
            "st.local.u64 [l], %a; st.local.u64 [%z], %b; ld.local.u64 %x, [l];" STORE,
            "a:w b:w");
    SUMMARY(LOCAL INDEXED
            "st.local.u64 [l], %a; st.local.u32 [%z], %i; ld.local.u64 %x, [l];" STORE,
            "a:w computed:w");
    SUMMARY(LOCAL "L: st.local.u64 [%w], %a; add.s64 %w, %w, 4; @%p bra L;"
                  "ld.local.u64 %x, [l+56];" STORE,
            "a:w");
    SUMMARY("alloca.u64 %w, 16; st.local.u64 [%w], %a; ld.local.u64 %x, [%w];" STORE, "a:w");
}

/* Copies the struct to l by bytes, and goes on while `condition` sets %p. */
static const char *copied(const char *condition) {
    char body[512];
    (void)snprintf(body, sizeof body, "%s%s%s",
                   LOCAL "mov.b64 %y, s; mov.u32 %j, 0; L: ld.param.u8 %h0, [%y];"
                         "st.local.u8 [%w], %h0; add.s64 %y, %y, 1; add.s64 %w, %w, 1;"
                         "add.s32 %j, %j, 1;",
                   condition, "@%p bra L; ld.local.u64 %x, [l+56];" STORE);
    return describe("", body);
}

Test(memory, a_loop_that_copies_a_struct) {
    SAME_TEXT(copied("setp.lt.u32 %p, %j, 64;"), "s+56:w");
    SAME_TEXT(copied("setp.ne.s32 %p, %j, 61;"), "s+56:w");
    SAME_TEXT(copied("setp.lt.u32 %p, %j, 60;"), "computed:w");
    HOLDS(copied("setp.lt.u32 %p, %j, %i;"), "s[64]:w");
    HOLDS(copied("setp.lt.u32 %p, %j, 2000000000;"), "s[64]:w");
}

static const char *with_depot(const char *more) {
    char text[1024];
    (void)snprintf(text, sizeof text, "%s%s}",
                   PTX_HEAD ".entry k(.param .u64 a) {" REGISTERS
                            ".local .align 8 .b8 __local_depot0[64]; .reg .b64 %SP, %SPL;"
                            "mov.u64 %SPL, __local_depot0; cvta.local.u64 %SP, %SPL;"
                            "ld.param.u64 %y, [a]; st.u64 [%SP+8], %y;"
                            "add.u64 %w, %SP, 16;" INDEXED "st.u32 [%z], %i;"
                            "add.u64 %w, %SPL, 0; ld.local.u64 %x, [%w+8];" STORE,
                   more);
    return describe_linked((const char *const[]){text, NULL}, "k", false);
}

Test(memory, the_variables_of_a_compilers_local_array_are_separate) {
    SAME_TEXT(with_depot(""), "a:w");
    SAME_TEXT(with_depot("add.s64 %w, %SP, 8;"), "a:w computed:w");
}

Test(memory, a_local_variable_whose_address_is_lost_may_hold_anything) {
    SUMMARY(LOCAL "st.local.u64 [l], %a; st.u64 [%b], %w; ld.local.u64 %x, [l];" STORE,
            "a:we b:w loaded:w effects");
    SUMMARY(LOCAL "st.local.u64 [l], %a; st.local.u64 [%i], %b; ld.local.u64 %x, [l];" STORE,
            "a:we b:e? loaded:w effects");
    SUMMARY(LOCAL "cvta.local.u64 %y, %w; st.u64 [%y], %a; atom.exch.b64 %z, [%y], %b;"
                  "ld.u64 %x, [%y];" STORE,
            "a:we b:e? loaded:w effects");
}

Test(memory, shared_memory_is_no_base) {
    const char *declared = ".shared .b8 t[64]; .extern .shared .b8 d[];";
    SUMMARY_WITH(declared, "ld.shared.u32 %j, [t]; st.shared.u32 [%i], 0;", "");
    SUMMARY_WITH(declared, "mov.u32 %j, d; cvt.u64.u32 %y, %j; cvta.shared.u64 %x, %y;" STORE,
                 "dynamic");
    SUMMARY_WITH(declared,
                 "cvta.shared.u64 %y, t; mapa.u64 %y, %y, 1; selp.b64 %x, %y, %a, %p;" STORE,
                 "a:w");
    SUMMARY_WITH(declared, "st.shared.u64 [t], %a; ld.shared.u64 %x, [t];" STORE, "a:e? loaded:w");
}

Test(memory, a_stored_address_escapes) {
    SUMMARY("st.u64 [%b], %n;", "b:w n:e?");
    SUMMARY("st.u64 [%a], %a;", "a:we effects");
    SUMMARY("mov.b64 {%lo, %hi}, %a; st.v2.u32 [%b], {%lo, %hi};", "a:e? b:w");
    SUMMARY("atom.cas.b64 %y, [%b], 0, %a;", "a:e? b:rw");
    SUMMARY("cvta.param.u64 %y, s; st.u64 [%b], %y;", "b:w s[64]:e?");
    SUMMARY_WITH(".global .u32 g;", "mov.u64 %y, g; st.u64 [%b], %y;", "b:w g:e effects");
    SUMMARY("cvt.u32.u64 %j, %a; st.u32 [%b], %j; ld.u64 %y, [%n]; st.u64 [%b], %y;", "b:w n:r");
    SUMMARY(".reg .v2 .b32 %v; mov.b64 %v, %a; mov.b64 %x, %v;" STORE, "a:e? computed:w");
}

Test(memory, every_kind_of_access) {
    SUMMARY("ldu.global.u32 %j, [%a]; red.global.add.u32 [%b], 1;", "a:r b:rw");
    SUMMARY("atom.add.u64 %x, [%a], 1;" STORE, "a:rw loaded:w");
    SUMMARY("ld.b128 %q, [%a]; mov.b128 {%y, %x}, %q;" STORE, "a:r loaded:w");
    SUMMARY("cp.async.ca.shared.global [%i], [%a], 16;", "a:r");
    SUMMARY(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%i], [%a], 16, [%i];"
        "cp.async.bulk.global.shared::cta.bulk_group [%b], [%i], 16;",
        "a:r b:w");
    SUMMARY("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%a], [%i], 16;", "a:rw");
    SUMMARY("wmma.load.a.sync.aligned.row.m8n8k4.f64 {%d}, [%a], 8;"
            "wmma.store.d.sync.aligned.row.m8n8k4.global.f64 [%b], {%d, %d}, 8;",
            "a:r b:w");
    SUMMARY("multimem.ld_reduce.add.u32 %j, [%a]; multimem.st.u32 [%b], %j;"
            "multimem.red.add.u32 [%n], 1;",
            "a:r b:w n:rw");
    SUMMARY("st.async.release.gpu.global.u32 [%a], 1; discard.global.L2 [%b], 128;", "a:w b:w");
    SUMMARY("tensormap.replace.tile.global_address.global.b1024.b64 [%a], %b;", "a:rw b:e?");
    SUMMARY("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned"
            " [%a], [%i], 128;",
            "a:w");
}

Test(memory, instructions_that_reach_no_global_memory) {
    SUMMARY("prefetch.global.L2 [%a]; cp.async.bulk.prefetch.L2.global [%b], 16;", "");
    SUMMARY("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%i], 1, [%i];", "");
    SUMMARY("ld.u64 %x, [%a]; mbarrier.init.b64 [%x], 1;"
            "ldmatrix.sync.aligned.m8n8.x1.b16 {%j}, [%x];",
            "a:r");
    SUMMARY("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%j}, [%i]; txq.width.b32 %j, [%a];", "");
}

Test(memory, textures_surfaces_and_tensor_maps_are_unidentified) {
    SUMMARY("tex.1d.v4.s32.s32 {%r0, %r1, %r2, %r3}, [%a, {%i}];", "texture:r");
    SUMMARY_WITH(".global .texref t;", "tex.1d.v4.s32.s32 {%r0, %r1, %r2, %r3}, [t, {%i}];",
                 "texture:r");
    SUMMARY("suld.b.1d.b32.trap {%j}, [%a, {%i}];", "surface:r");
    SUMMARY("sust.b.1d.b32.trap [%a, {%i}], {%i};", "surface:w");
    SUMMARY("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes"
            " [%i], [%a, {%i}], [%i];",
            "a:r tensor-map:r");
    SUMMARY("cvta.param.u64 %x, s;"
            "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%x, {%i}], [%i];",
            "tensor-map:w");
}

Test(memory, the_workspace_of_a_grid_is_not_unidentified) {
    SUMMARY("mov.u32 %hi, %envreg1; mov.u32 %lo, %envreg2; mov.b64 %x, {%lo, %hi};"
            "atom.add.u32 %j, [%x+4], 1;",
            "workspace");
    SUMMARY("mov.u32 %hi, %envreg3; mov.b64 %x, {%i, %hi};" STORE, "computed:w");
}

Test(memory, code_that_is_not_understood_is_unreadable) {
    SUMMARY("ld.u32 %j, [%a]; frobnicate [%b];",
            "a:r unreadable: line 9 of its PTX has an unknown instruction");
    HOLDS(describe("", "ld.global.u32 %j, [nothing];"), "has a name that is not declared");
    HOLDS(describe("", ".frobnicate;"), "unreadable: the PTX of k cannot be parsed (line 9");
}
