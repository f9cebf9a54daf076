/* What ptxas makes of PTX that has been given checks. */
#include "common.h"

#include <cuda.h> /* CUDA_VERSION */

TestSuite(contained_code, .init = open_folder, .fini = close_folder);

static const cw_ptx_containment plain, with_limit = {.has_time_limit = true},
                                       observed = {.only_observes = true};

static void check_file(const char *path, cw_ptx_containment how, const int *targets) {
    size_t size;
    char *ptx = read_file(path, &size);
    const contained_unit *unit = contained(ptx, how);
    cr_assert_gt(unit->request.sites->sites.count, 0);

    /* Lines stay where they were. */
    const char *report = strstr(unit->text, "// Fills in");
    cr_assert_eq(count_of(unit->text, "\n") - count_of(report, "\n"), count_of(ptx, "\n") + 1);
    ptxas_options = "--warning-as-error --suppress-stack-size-warning";
    for (; *targets; targets++)
        assemble(unit->text, *targets);
    free(ptx);
}

Test(contained_code, of_every_form_assembles) {
    const int newest = CUDA_VERSION >= 12080 ? 120 : 0;
    const char *path = built("tests/ptx/every_form.ptx");
    check_file(path, with_limit, (const int[]){90, newest, 0});
    size_t size;
    char *ptx = read_file(path, &size);
    cr_assert_null(contained(ptx, plain)->last->refusal, "%s",
                   contained(ptx, plain)->last->refusal);
    free(ptx);
    check_file(path, observed, (const int[]){90, 0});
}

Test(contained_code, from_nvcc_assembles) {
    check_file(built("modules/cub_blocks.ptx"), plain, (const int[]){75, 0});
    check_file(built("modules/strays.ptx"), with_limit, (const int[]){86, 0});
    check_file(built("modules/strays.ptx"), observed, (const int[]){75, 0});
}

static size_t count_fused(const char *listing, size_t number) {
    char label[32];
    (void)snprintf(label, sizeof label, "\n.text.case%zu:", number);
    const char *start = strstr(listing, label), *next = strstr(start + 1, "\n.text.");
    return count_of(start, "FFMA") - (next ? count_of(next, "FFMA") : 0);
}

/* The second load's address comes from the first, so its check lies between the product and the
 * sum. */
Test(contained_code, contracts_the_same_products) {
    need_disassembler();
    static const struct {
        const char *before, *after;
        bool is_fused;
    } cases[] = {
        {"mul.f32 %m, %x, %y;", "sub.f32 %s, %m, %z;", true},
        {"mul.f32 %m, %x, %y; neg.f32 %n, %m;", "add.f32 %s, %n, %z;", true},
        {"mul.f32 %m, %x, %y; mov.f32 %x, %y; neg.f32 %n, %m; mov.f32 %m, %y;",
         "add.f32 %s, %n, %z;", true},
        {"mul.f32 %m, %x, %y; add.f32 %n, %m, %x; st.f32 [%p+12], %n;", "add.f32 %s, %m, %z;",
         true},
        {"div.approx.ftz.f32 %m, %x, %y;", "add.ftz.f32 %s, %m, %z;", true},
        {"mul.f32 %m, %x, %y; st.f32 [%p+12], %m;", "add.f32 %s, %m, %z;", false},
        {"mov.f32 %m, %x; L: add.f32 %n, %m, %x; mul.f32 %m, %n, %y; sub.u32 %i, %i, 1;"
         "{ .reg .pred %c; setp.gt.s32 %c, %i, 0; @%c bra L; }",
         "mov.f32 %s, %m;", true},
        {"mul.rn.f32 %m, %x, %y;", "add.f32 %s, %m, %z;", false},
    };
    char ptx[8192] = PTX_HEAD;
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++)
        (void)snprintf(
            ptx + strlen(ptx), sizeof ptx - strlen(ptx),
            ".entry case%zu(.param .u64 p) { .reg .b64 %%p, %%a; .reg .b32 %%i;\n"
            ".reg .f32 %%x, %%y, %%z, %%m, %%n, %%s; ld.param.u64 %%p, [p];\n"
            "ld.f32 %%x, [%%p]; ld.f32 %%y, [%%p+4]; ld.u32 %%i, [%%p+8]; %s\n"
            "mad.wide.u32 %%a, %%i, 4, %%p; ld.f32 %%z, [%%a]; %s st.f32 [%%p], %%s; }\n",
            i, cases[i].before, cases[i].after);
    char *usual = disassemble(ptx, 90), *checked = disassemble(contained(ptx, plain)->text, 90);
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++) {
        cr_assert_eq(count_fused(usual, i) > 0, cases[i].is_fused, "case %zu", i);
        cr_assert_eq(count_fused(checked, i), count_fused(usual, i), "case %zu", i);
    }
    free(usual);
    free(checked);
}
