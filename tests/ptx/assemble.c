/* What ptxas makes of rewritten PTX. The disassembly must show that every kernel waits before it
 * touches memory, calls or ends, on every path. */
#include "../support/random.h"
#include "common.h"

#include <cuda.h> /* CUDA_VERSION */
#include <unistd.h>

enum { KERNELS = 400 };

/* ASan does not see into ptxas, which takes nearly all of the time. So under ASan every generated
 * kernel is rewritten, but only the first few are assembled. */
#ifdef __SANITIZE_ADDRESS__
enum { ASSEMBLED = 10 };
#else
enum { ASSEMBLED = KERNELS };
#endif

TestSuite(assembled, .init = open_folder, .fini = close_folder);

static bool starts(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool must_wait(const char *opcode) {
    static const char *const harmless[] = {"LDC", "LDL", "STL", "LDS", "STS", "REDUX"};
    static const char *const harmful[] = {"LD", "ST",   "ATOM", "RED", "TEX", "TLD",
                                          "SU", "UBLK", "EXIT", "BRX", "JM",  "CALL"};
    for (size_t i = 0; i < CW_COUNT_OF(harmless); i++)
        if (starts(opcode, harmless[i]))
            return false;
    for (size_t i = 0; i < CW_COUNT_OF(harmful); i++)
        if (starts(opcode, harmful[i]))
            return true;
    return false;
}

typedef struct verdict {
    size_t waiting; /* kernels that come to their wait first */
    size_t early;   /* the others */
    size_t movable; /* loads that the compiler takes to be read-only, wherever they are */
    char first[256];
} verdict;

/* Goes down one kernel's listing. */
typedef struct walk {
    bool unwaited;      /* some thread can get to this line without having waited */
    char targets[1024]; /* the labels ahead that such threads branch to, each as "(.L_x_1)" */
    const char *early;  /* the first line that needs a wait and can be got to without */
} walk;

static void pass_label(walk *w, const char *line) {
    char label[40];
    (void)snprintf(label, sizeof label, "(%.*s)", (int)strcspn(line, ":"), line);
    for (char *target; (target = strstr(w->targets, label));) {
        memset(target, ' ', strlen(label));
        w->unwaited = true;
    }
}

/* griddepcontrol.wait is ACQBULK. */
static void pass_instruction(walk *w, const char *line) {
    char words[2][32] = {""};
    if (sscanf(line, " /*%*[0-9a-f]*/ %31s %31s", words[0], words[1]) < 1)
        return;
    const bool guarded = words[0][0] == '@';
    if (starts(words[guarded], "BRA")) {
        const size_t used = strlen(w->targets);
        (void)snprintf(w->targets + used, sizeof w->targets - used, "%s", strchr(line, '`'));
        w->unwaited = guarded || strchr(line, ',');
    } else if (starts(words[0], "ACQBULK")) {
        w->unwaited = false;
    } else if (!w->early && must_wait(words[guarded])) {
        w->early = line;
    }
}

static void judge_kernel(char *listing, verdict *found) {
    walk w = {.unwaited = true};
    for (const char *line; (line = strsep(&listing, "\n"));)
        if (starts(line, ".L_"))
            pass_label(&w, line);
        else if (w.unwaited)
            pass_instruction(&w, line);
    if (!w.early && strstr(w.targets, "(.L_"))
        w.early = "a branch backwards";
    if (!w.early)
        found->waiting++;
    else if (!found->early++)
        (void)snprintf(found->first, sizeof found->first, "%s", w.early);
}

static verdict judge(const char *ptx, int sm) {
    static const char entry[] = "STO_CUDA_ENTRY";
    char *listing = disassemble(ptx, sm);
    verdict found = {.movable = count_of(listing, ".CONSTANT")};
    for (char *kernel = strstr(listing, entry), *next; kernel; kernel = next) {
        next = strstr(kernel + 1, entry);
        if (next)
            next[-1] = '\0';
        judge_kernel(kernel, &found);
    }
    free(listing);
    return found;
}

/* ---- Generated kernels ---- */

/* In each, $ is a value, # a pointer and ~ an offset, all picked at random. */
static const char *const steps[] = {
    "ld.global.nc.u32 $, [#+~];",
    "ld.global.nc.u32 t, [#+~]; add.u32 $, $, t;",
    "ld.global.nc.v2.u32 {t, u}, [#+~]; mad.lo.u32 $, t, u, $;",
    "ld.global.nc.L1::no_allocate.u32 t, [#]; xor.b32 $, $, t;",
    "ldu.global.u32 t, [#+~]; add.u32 $, $, t;",
    "ld.global.u32 t, [#+~]; mul.lo.u32 $, $, t;",
    "ld.u32 t, [#+~]; sub.u32 $, $, t;",
    "ld.global.nc.u32 t, [state+~]; add.u32 $, $, t;",
    "ld.const.u32 t, [table+~]; add.u32 $, $, t;",
    "ld.global.nc.u64 #, [#+~];",
    "mul.wide.u32 w, $, 8; add.u64 #, #, w;",
    "setp.gt.u32 p, $, $; @p ld.global.nc.u32 $, [#+~];",
    "setp.gt.u32 p, $, ~; selp.u32 $, $, 7, p;",
    "setp.ge.u32 p, $, $; @p ret;",
    "setp.ge.u32 p, $, ~; @!p bra END;",
    "st.global.u32 [#+~], $;",
    "atom.global.add.u32 $, [#], 1;",
    "call ($), fetch, (#);",
    "{ L: ld.global.nc.u32 t, [#]; add.u32 v0, v0, t; setp.lt.u32 p, v0, 99; @p bra L; }",
};

static void print_step(FILE *out, const char *step) {
    for (; *step; step++) {
        if (*step == '$' || *step == '#')
            (void)fprintf(out, "%c%u", *step == '$' ? 'v' : 'a', random_below(3));
        else if (*step == '~')
            (void)fprintf(out, "%u", 8 * random_below(8));
        else
            (void)fputc(*step, out);
    }
    (void)fputc('\n', out);
}

/* `opening` starts each kernel. */
static char *generate(const char *head, const char *opening) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    cr_assert_not_null(out);
    (void)fprintf(out,
                  "%s.address_size 64\n.global .align 8 .u32 state[16];\n.const .u32 table[16];\n"
                  ".func (.reg .u32 v) fetch(.reg .u64 a) { ld.global.nc.u32 v, [a]; }\n",
                  head);
    for (int i = 0; i < KERNELS; i++) {
        (void)fprintf(
            out,
            ".visible .entry k%d(.param .u64 p0, .param .u64 p1, .param .u64 p2, "
            ".param .u32 n) {\n%s .reg .pred p; .reg .u32 t, u, v<3>; .reg .u64 w, a<3>;\n"
            "ld.param.u64 a0, [p0]; ld.param.u64 a1, [p1]; ld.param.u64 a2, [p2];\n"
            "ld.param.u32 v0, [n]; mov.u32 v1, %%tid.x; mov.u32 v2, %%ctaid.x;\n",
            i, opening);
        for (unsigned left = random_below(12); left; left--)
            print_step(out, steps[random_below(CW_COUNT_OF(steps))]);
        print_step(out, i ? "END: mad.lo.u32 t, v0, v1, v2; st.global.u32 [#], t; }" : "END: }");
    }
    cr_assert_eq(fclose(out), 0);
    return text;
}

static void check_generated(int sm) {
    need_disassembler();
    char *ptx = generate(".version 7.4\n.target sm_75\n", "");
    char *rewritten = strdup(overlapped(ptx, NULL));
    cr_assert_not_null(rewritten);
    char next[32];
    (void)snprintf(next, sizeof next, ".visible .entry k%d(", ASSEMBLED);
    char *rest = strstr(rewritten, next);
    if (rest)
        *rest = '\0';
    const verdict found = judge(rewritten, sm);
    free(rewritten);
    free(ptx);
    cr_assert_eq(found.early, 0, "%zu kernels, as in: %s", found.early, found.first);
    cr_assert_eq(found.waiting, ASSEMBLED);
    cr_assert_eq(found.movable, 0);
}

Test(assembled, kernels_wait_first_on_sm_90) {
    check_generated(90);
}

/* A load that is no longer read-only takes the cache operator that the options give. */
Test(assembled, kernels_wait_first_with_other_cache_operators) {
    ptxas_options = "-dlcm=cs";
    check_generated(90);
    ptxas_options = "-flcm=ca";
    check_generated(90);
}

Test(assembled, kernels_wait_first_on_sm_100) {
    if (CUDA_VERSION < 12080)
        cr_skip_test("needs CUDA 12.8");
    check_generated(100);
}

Test(assembled, kernels_wait_first_on_sm_120) {
    if (CUDA_VERSION < 12080)
        cr_skip_test("needs CUDA 12.8");
    check_generated(120);
}

/* ---- Controls: what the rewrites guard against, as ptxas 13.0 does it ---- */

static void need_known_compiler(void) {
    need_disassembler();
    if (CUDA_VERSION / 10 != 1300)
        cr_skip_test("needs the ptxas of CUDA 13.0");
}

#define CHOOSE(opening)                                                                          \
    ".version 7.8\n.target sm_90\n.address_size 64\n"                                            \
    ".visible .entry choose(.param .u64 first, .param .u64 second, .param .u64 out) {\n" opening \
    ".reg .pred p; .reg .u32 t, u, thread, block, sum; .reg .u64 a, b, c;\n"                     \
    "ld.param.u64 a, [first]; ld.param.u64 b, [second]; ld.param.u64 c, [out];\n"                \
    "mov.u32 thread, %tid.x; mov.u32 block, %ctaid.x;\n"                                         \
    "ld.global.nc.u32 t, [a+8]; add.u32 sum, block, t; st.global.u32 [c+8], thread;\n"           \
    "ld.global.nc.u32 u, [b+8]; add.u32 u, block, u; setp.gt.u32 p, u, 8;\n"                     \
    "selp.u32 u, sum, 7, p; ld.global.nc.u32 block, [c+8]; ld.global.nc.u32 t, [a+8];\n"         \
    "add.u32 sum, block, t; mad.lo.u32 t, sum, u, block; st.global.u32 [c], t;\n}\n"

Test(assembled, a_wait_alone_lets_a_load_go_ahead) {
    need_known_compiler();
    const verdict naive = judge(CHOOSE("griddepcontrol.wait;"), 90);
    cr_assert_eq(naive.early, 1);
    HOLDS(naive.first, "LDG.E.CONSTANT");
    cr_assert_eq(judge(overlapped(CHOOSE(""), NULL), 90).waiting, 1);
}

Test(assembled, generated_kernels_would_show_it) {
    need_known_compiler();
    char *ptx = generate(".version 7.8\n.target sm_90\n", "griddepcontrol.wait;");
    const verdict naive = judge(ptx, 90);
    free(ptx);
    cr_assert_gt(naive.early, 0);
    HOLDS(naive.first, "LDG.E");
}

Test(assembled, a_path_around_the_wait_would_show) {
    need_known_compiler();
    const verdict naive =
        judge(CHOOSE(".reg .pred q; .reg .u32 i; mov.u32 i, %tid.x; setp.eq.u32 q, i, 0;"
                     "@q bra PAST; griddepcontrol.wait; PAST:"),
              90);
    cr_assert_eq(naive.early, 1);
}

/* ---- What nvcc writes ---- */

Test(assembled, folding_keeps_each_float_instruction_that_is_in_doubt) {
    need_disassembler();
    size_t size;
    char *ptx = read_file(built("modules/fixed.ptx"), &size);
    const cw_ptx_const_value radius = {"_ZN2fx6radiusE", (const uint8_t[4]){7}, 4};
    size_t unfolded;
    char *listing = disassemble(folded(ptx, &radius, 1, &unfolded), 90);
    cr_assert_eq(unfolded, 2);
    HOLDS(listing, "MUFU.SIN");
    HOLDS(listing, "0.10000000149"); /* times 7 is not worked out */
    HOLDS(listing, " 15");           /* the divisor, which is */
    free(listing);
    free(ptx);
}

Test(assembled, both_rewrites_compile) {
    static const char *const files[] = {"fixed.ptx", "relay.ptx", "formats/sample_75.ptx",
                                        "formats/sample_debug.ptx"};
    static const uint8_t bytes[32] = {0xff, 0xfe, 0xfd, 0xfc, 0xfb, 0xfa, 0xf9, 0xf8};
    static const cw_ptx_const_value known[] = {{"table", bytes, 32}, {"corners", bytes, 16},
                                               {"tiny", bytes, 1},   {"narrow", bytes, 2},
                                               {"wide", bytes, 8},   {"mixed", bytes, 8}};
    for (size_t i = 0; i < CW_COUNT_OF(files); i++) {
        size_t size;
        size_t waiting;
        char *ptx = read_file(built("modules/%s", files[i]), &size);
        const char *text = overlapped(folded(ptx, known, CW_COUNT_OF(known), NULL), &waiting);
        cr_assert_gt(waiting, 0);
        LACKS(text, "[corners");
        assemble(text, 90);
        free(ptx);
    }
}
