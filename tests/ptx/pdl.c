/* Which kernels get a wait, and what else changes with it. */
#include "common.h"

#define REGISTERS ".reg .pred p; .reg .pred q; .reg .b32 x; .reg .b32 y; .reg .b64 t;"

static char original[1024];
static size_t waiting;

static const char *overlap(const char *head, const char *functions, const char *body) {
    (void)snprintf(original, sizeof original,
                   "%s%s\n.entry k() .pragma \"nounroll\"; { " REGISTERS "\n%s\n}\n", head,
                   functions, body);
    return overlapped(original, &waiting);
}

Test(waits, come_before_loads_and_make_them_ordinary) {
    const char *text = overlap(PTX_HEAD, ".func g();\n.func f() { ld.global.nc.u32 x, [a]; }",
                               "L: ld.global.nc.L2::128B.v2.u32 {x, y}, [a]; // ld.nc\n"
                               "@p ldu.global.u32 x, [a]; mov.u32 ldu.x, tex; call f;");
    SAME_TEXT(text, ".version 7.8\n.target sm_90\n.address_size 64\n"
                    ".func g();\n.func f() { ld.global.u32 x, [a]; }\n"
                    ".entry k() .pragma \"nounroll\"; { " REGISTERS " griddepcontrol.wait;\n"
                    "L: ld.global.L2::128B.v2.u32 {x, y}, [a];\n"
                    "@p ld.global.u32 x, [a]; mov.u32 ldu.x, tex; call f;\n}\n");
    cr_assert_eq(waiting, 1);
}

Test(waits, follow_what_touches_no_memory) {
#define WAIT "griddepcontrol.wait;"
    static const char *const bodies[][2] = {
        {".reg .u32 z;\n.loc 1 2 3\nld.param.u32 x, [n]; ld.const.f32 y, [c]; st.u32 [a], x;",
         "[c]; " WAIT " st.u32"},
        {"setp.eq.u32 p, x, 0; @!p bra L; add.u32 x, x, 1; @q exit; ld.u32 x, [a]; L: ret;",
         "0; @p bra $cw_1_; " WAIT " bra L; $cw_1_: add.u32 x, x, 1; "
         "@!q bra $cw_2_; " WAIT " exit; $cw_2_: " WAIT " ld.u32"},
        {"@p bra $cw_7_; $cw_7_: ret;", "@!p bra $cw_8_; " WAIT " bra $cw_7_; $cw_8_: " WAIT},
        {"mov.u32 x, 0; mov.u32 x, %future_clock;", "0; " WAIT " mov"},
        {"mov.u32 x, 0; L: add.u32 x, x, 1; @p bra L;", "0; " WAIT " L: add.u32 x, x, 1; @p bra"},
        {"mov.u32 x, 0; { mov.u32 y, 0; }", "0; " WAIT " { mov"},
        {"mov.u32 x, 0; bra L;", "0; " WAIT " bra"},
        {"mov.u32 x, 0; @p ld.u32 x, [a];", "0; " WAIT " @p ld"},
        {"mov.f32 x, y; mul.f32 x, x, y;", "y; " WAIT " mul"},
        {"mov.u32 x, 0; mov.u64 t, %clock64;", "0; " WAIT " mov"},
        {"mov.u32 x, 0;", "0; " WAIT "\n}"},
    };
    for (size_t i = 0; i < CW_COUNT_OF(bodies); i++) {
        const char *text = overlap(PTX_HEAD, "", bodies[i][0]);
        HOLDS(text, bodies[i][1]);
        cr_assert_eq(count_of(text, WAIT), count_of(bodies[i][1], WAIT));
    }
}

Test(waits, raise_only_what_is_too_low) {
    static const char *const heads[][2] = {
        {".version 6.4\n.target compute_70, debug\n", ".version 7.8\n.target sm_90, debug\n"},
        {".version 8.2\n.target texmode_unified, sm_86\n.target sm_89\n",
         ".version 8.2\n.target texmode_unified, sm_90\n.target sm_90\n"},
        {".version 8.0\n.target sm_90a\n", ".version 8.0\n.target sm_90a\n"},
        {".version 8.8\n.target sm_100f\n", ".version 8.8\n.target sm_100f\n"},
    };
    for (size_t i = 0; i < CW_COUNT_OF(heads); i++) {
        const char *text = overlap(heads[i][0], "", "");
        HOLDS(text, heads[i][1]);
        cr_assert_eq(waiting, 1);
    }
}

Test(waits, leave_code_for_warps_that_move_in_step) {
    SAME_TEXT(overlap(".version 7.0\n.target sm_61\n", "", ""), original);
    cr_assert_eq(waiting, 0);
    SAME_TEXT(overlap(".version 6.3\n.target sm_75\n", "", "vote.any.pred p, p;"), original);
    cr_assert_eq(waiting, 0);
}

Test(waits, leave_a_unit_that_a_later_version_would_refuse) {
    static const char saturates[] =
        ".entry j() { wmma.mma.sync.aligned.row.row.m16n16k16.f32.f32.satfinite {d}, {a}, {b}, "
        "{c}; }";
    SAME_TEXT(overlap(".version 6.4\n.target sm_70\n", saturates, ""), original);
    cr_assert_eq(waiting, 0);
    (void)overlap(".version 6.5\n.target sm_75\n", "", "cvt.rn.satfinite.f16.f32 x, y;");
    cr_assert_eq(waiting, 1);
}

Test(waits, raise_nothing_if_no_kernel_waits) {
    SAME_TEXT(overlap(PTX_HEAD, "", "suld.b.1d.b32.trap {a}, [s, {x}];"), original);
}

Test(waits, leave_kernels_that_could_read_too_early) {
    static const char *const hazards[] = {
        "tex.2d.v4.f32.f32 {a, b, c, d}, [t, {x, y}];",
        "@p tld4.r.2d.v4.f32.f32 {a, b, c, d}, [t, {x, y}];",
        "suld.b.1d.b32.trap {a}, [s, {x}];",
        "sust.b.1d.b32.trap [s, {x}], {a};",
        "griddepcontrol.launch_dependents;",
        "griddepcontrol.wait;",
        "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [m, {x}], [s];",
        "call.uni (r), cudaGraphLaunch, (a, b);",
        "call __cudaCDP2LaunchDeviceV2, (a, b);",
        "prefetch.tensormap [m];",
        "fence.proxy.tensormap::generic.release.gpu;",
        "frobnicate.u32 x, y;",      /* an unknown opcode */
        "ld.global.far.u32 x, [a];", /* an unknown modifier */
        "add.u32 x, [a], y;",        /* an address where none belongs */
        ".frobnicate;",              /* a body that cannot be parsed */
    };
    for (size_t i = 0; i < CW_COUNT_OF(hazards); i++) {
        char part[256];
        (void)snprintf(part, sizeof part, "ld.global.nc.u32 x, [a]; %s", hazards[i]);
        const char *text = overlap(PTX_HEAD, "", part);
        HOLDS(text, part);
        cr_assert_eq(waiting, 0, "%s", hazards[i]);

        (void)snprintf(part, sizeof part, ".func f() { %s }", hazards[i]);
        (void)overlap(PTX_HEAD, part, "call pointer, (), prototype;");
        cr_assert_eq(waiting, 0, "%s", hazards[i]);
        (void)overlap(PTX_HEAD, part, "ret;");
        cr_assert_eq(waiting, 1, "%s", hazards[i]);
    }
    (void)overlap(PTX_HEAD, ".entry c(.param .u64 .ptr .const p) {}", "call vprintf, (a, b);");
    cr_assert_eq(waiting, 1);
}

/* Whatever the reader accepts is either rewritten or left for the compiler to refuse. */
Test(rewrites, read_nested_calls_once, .timeout = 60) {
    enum { CALLS = 200000 };
    char *ptx = malloc(CALLS * strlen("call(") + 100);
    char *end = stpcpy(ptx, PTX_HEAD ".entry k() {");
    for (size_t i = 0; i < CALLS; i++)
        end = stpcpy(end, "call(");
    memcpy(end, ";}", sizeof ";}");
    cr_assert_eq(count_of(overlapped(ptx, NULL), "griddepcontrol.wait"), 0);
    free(ptx);
}

Test(rewrites, survive_damaged_functions) {
    static const char marks[] = "{}[]();:,@.<\"\n ";
    const cw_ptx_const_value known = {"table", (const uint8_t[32]){1}, 32};
    size_t size;
    char *ptx = read_file(built("modules/fixed.ptx"), &size);
    char *const start = strstr(ptx, "ld.param");
    size_t accepted = 0;
    for (size_t i = 0; start + 3 * i < ptx + size; i++) {
        char *at = start + 3 * i;
        const char was = *at;
        *at = marks[i % (sizeof marks - 1)];
        cw_image *image;
        if (cw_image_open_memory(ptx, size, NULL, &image) == CW_OK) {
            OK(cw_image_release(image));
            (void)overlapped(folded(ptx, &known, 1, NULL), NULL);
            accepted++;
        }
        *at = was;
    }
    cr_assert_gt(accepted, 500);
    free(ptx);
}
