/* Code that cannot be pasted into a fused kernel, beside similar code that can. */
#include "base/vec.h"
#include "decisions.h"

#include <stdio.h>

TestSuite(refusals, .init = open_planned_scene, .fini = close_scene);

typedef struct sample {
    const char *code;   /* it may change %x, which is loaded before and stored after */
    const char *reason; /* NULL if it is fused */
} sample;

/* Two launches of the sample work on the same elements. */
static void check(sample s, uint32_t block) {
    char ptx[4096];
    const int length =
        snprintf(ptx, sizeof ptx,
                 ".version 8.0\n.target sm_75\n.address_size 64\n.global .u32 word;\n"
                 ".global .attribute(.managed) .u32 unified;\n.func helper() { ret; }\n"
                 ".visible .entry k(.param .u64 data, .param .u32 number) {\n"
                 " .reg .b64 %%a, %%b; .reg .b32 %%i, %%t, %%n, %%x, %%y, %%z; .reg .pred %%p;\n"
                 " ld.param.u64 %%a, [data]; ld.param.u32 %%n, [number]; mov.u32 %%t, %%tid.x;\n"
                 " mov.u32 %%x, %%ctaid.x; mov.u32 %%y, %%ntid.x; mad.lo.u32 %%i, %%x, %%y, %%t;\n"
                 " mad.wide.u32 %%a, %%i, 4, %%a; ld.global.b32 %%x, [%%a];\n"
                 " %s\n st.global.b32 [%%a], %%x; ret; }\n",
                 s.code);
    cw_module *module;
    OK(cw_module_load_memory(ctx, ptx, (size_t)length, NULL, &module));
    cw_graph *scenes = graph;
    OK(cw_graph_create(ctx, NULL, &graph));
    const cw_value data = own_floats(COUNT);
    for (int i = 0; i < 2; i++)
        OK(ADD(kernel, .module = module, .kernel = "k", .grid = {2}, .block = {block},
               CW_ARGS(data, cw_u32(7))));
    const char *steps = steps_with(0);
    cr_expect(strcmp(steps, s.reason ? "1 2" : "1+2") == 0 &&
                  (!s.reason || strstr(explanations, s.reason)),
              "%s\ngives %s: %s", s.code, steps, explanations);
    OK(cw_graph_release(graph));
    graph = scenes;
    OK(cw_module_release(module));
}

#define CHECK_ALL(...)                                    \
    do {                                                  \
        static const sample samples[] = {__VA_ARGS__};    \
        for (size_t i = 0; i < CW_COUNT_OF(samples); i++) \
            check(samples[i], BLOCK);                     \
    } while (0)

Test(refusals, of_instructions) {
    CHECK_ALL({"add.u32 %x, %x, 1;", NULL},
              {".local .align 4 .b8 l[8]; st.local.u32 [l+4], %x; ld.local.u32 %x, [l+4];", NULL},
              {"ld.global.u32 %y, [word]; add.u32 %x, %x, %y;", NULL},
              {"call helper, ();", "calls a function"},
              {"mov.u64 %b, helper;", "takes the address of a function"},
              {"ld.global.u32 %x, [unified];", "__managed__"},
              {"mov.u32 %x, %clock;", "reads a clock"},
              {"mov.u32 %x, %dynamic_smem_size;", "a special register that fusion would change"},
              {"activemask.b32 %x;", "which threads are active"},
              {"isspacep.global %p, %a;", "queries the state space or the block of an address"},
              {"membar.gl;", "fences or volatile"},
              {"ld.volatile.global.u32 %x, [%a];", "fences or volatile"},
              {"ld.acquire.gpu.global.u32 %x, [%a];", "fences or volatile"},
              {"bar.arrive 1, 256;", "arrive at barriers without waiting"},
              {".reg .v2 .b32 %pair;", "vector, 8-bit or 128-bit registers"},
              {".reg .b32 %cw$test;", "a name that contains cw$"});
}

/* Element i + 64 * (j / 100) belongs to the thread if j is i, but not if j is i + 200. */
#define ROWS_OF(j)                                       \
    "div.u32 %y, " j ", 100; mad.lo.u32 %y, %y, 64, %i;" \
    "ld.param.u64 %b, [data]; mad.wide.u32 %b, %y, 4, %b;"
#define BOTH_WAYS                                                                    \
    "@!%p bra other; ld.global.u32 %z, [%b+4096]; st.global.u32 [%b+4096], %x; ret;" \
    "other: st.global.u32 [%b+4096], %n;"

Test(refusals, of_a_quotient_that_depends_on_the_branch) {
    CHECK_ALL({"setp.eq.u32 %p, %x, 0;" ROWS_OF("%i") BOTH_WAYS, NULL},
              {"setp.eq.u32 %p, %x, 0; add.u32 %z, %i, 200; selp.b32 %z, %i, %z, %p;" ROWS_OF("%z")
                   BOTH_WAYS,
               "from different threads"});
}

#define SHUFFLE "shfl.sync.bfly.b32 %x, %x, 1, 31, -1;"

/* A thread that has exited counts as having arrived, but one that goes on to the next body does
 * not.
 */
Test(refusals, of_exits_before_barriers) {
    static const char reason[] = "may exit before a barrier";
    CHECK_ALL({"bar.sync 0;", NULL}, {"setp.gt.u32 %p, %n, 9; @%p ret; bar.sync 0;", NULL},
              {"setp.gt.u32 %p, %t, 9; @%p bra over; mov.u32 %x, 0; over: bar.sync 0;", NULL},
              {"bar.sync 0; setp.gt.u32 %p, %t, 9; @%p ret;", NULL},
              {"setp.gt.u32 %p, %t, 9; @%p ret; bar.sync 0;", reason},
              {"setp.gt.u32 %p, %x, 9; @%p exit; bar.sync 0;", reason},
              {"mov.u32 %y, 0; setp.gt.u32 %p, %t, 9; @%p bra over; mov.u32 %y, 1;"
               "over: setp.eq.u32 %p, %y, 1; @%p ret; bar.sync 0;",
               reason},
              {"setp.ge.u32 %p, %t, 64; @%p ret;" SHUFFLE, NULL},
              {"setp.ge.u32 %p, %t, 65; @%p ret;" SHUFFLE, reason},
              {"setp.ge.u32 %p, %t, 64; @%p ret; bar.sync 0;", reason});
}

Test(refusals, of_shuffles_in_partial_warps) {
    check((sample){SHUFFLE, NULL}, 96);
    check((sample){SHUFFLE, "blockDim.x is not a multiple of 32"}, 100);
}

#define IN_ANOTHER_BLOCK "setp.gt.u32 %p, %n, 9; @%p ret; add.f32 %x, %y, %x;"

Test(refusals, of_products_that_may_or_may_not_be_contracted) {
    CHECK_ALL({"mul.f32 %y, %x, %x; add.f32 %x, %y, %x;", NULL},
              {"mul.rn.f32 %y, %x, %x;" IN_ANOTHER_BLOCK, NULL},
              {"mul.f32 %y, %x, %x;" IN_ANOTHER_BLOCK, "the compiler's choice of an FMA"});
}
