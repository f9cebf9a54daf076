/* The one-liner's parser, the sweep and the statistics, called directly. */
#include "../support/support.h"
#include "cli/one_liner.h"
#include "cli/statistics.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static cw_cli_one_liner *parse(const char *text, char **problem) {
    return cw_cli_one_liner_parse("a.ptx", &text, 1, problem);
}

/* Compares it with compact JSON that has ` for a quote, and lacks the keys that never change. */
static void expect_job(const char *text, const cw_cli_sweep *sweep, const char *folder,
                       const char *wanted) {
    char *problem;
    cw_cli_one_liner *one_liner = parse(text, &problem);
    cr_assert_not_null(one_liner, "%s", problem);
    char *file = cw_cli_one_liner_write(one_liner, sweep, folder);
    json_t *job = json_loads(file, 0, NULL);
    cr_assert_eq(json_integer_value(json_object_get(job, "cuwright")), 1);
    json_object_del(job, "cuwright");
    if (!folder)
        cr_assert_eq(json_object_del(job, "params") | json_object_del(job, "modules"), 0);
    char *got = json_dumps(job, JSON_COMPACT);
    for (char *quote; (quote = strchr(got, '"'));)
        *quote = '`';
    SAME_TEXT(got, wanted);
    free(got);
    json_decref(job);
    free(file);
    cw_cli_one_liner_free(one_liner);
}

Test(one_liner, becomes_a_job_file) {
    static const char two_statements[] =
        "{`buffers`:{},`setup`:[{`constant`:`r`,`value`:`i32(2)`}],"
        "`nodes`:[{`kernel`:`k`,`grid`:`1`,`block`:`2`,`args`:[`3`,`4`]}]}";
    static const char *const cases[][2] = {
        {"blur<<<cdiv(n, b), b>>>(out(f32[n]), in(f32[n] = random(-1, 1)), n)",
         "{`buffers`:{`arg0`:`f32[n]`,`arg1`:`f32[n] = random(-1, 1)`},`nodes`:[{`kernel`:`blur`,"
         "`grid`:`cdiv(n, b)`,`block`:`b`,`args`:[`out(arg0)`,`in(arg1)`,`n`]}]}"},
        {"fx::k<float, V<3>><<<(n + 1) / (2), dim3(8, 4), n > 2, 0>>>()",
         "{`buffers`:{},`nodes`:[{`kernel`:`fx::k<float, V<3>>`,`grid`:`(n + 1) / (2)`,"
         "`block`:[`8`,`4`],`shared_bytes`:`n > 2`,`args`:[]}]}"},
        {"k<<<(1, 2), {3, 4, 5}>>>({x: pinned u8[2, 2], {-1.5f, NULL}}, x[0:2], var('a;(b'), inf)",
         "{`buffers`:{`x`:`pinned u8[2, 2]`},`nodes`:[{`kernel`:`k`,`grid`:[`1`,`2`],`block`:[`3`,"
         "`4`,`5`],`args`:[[`x`,[`f32(-1.5)`,`null`]],`x[0:2]`,`var('a;(b')`,`inf`]}]}"},
        {"t: i8[2] = 1, 2; a<<<1, 1>>>(@a.npy); w@* = t; b<<<1, 1>>>(inout(u8[3] = 1, 2, 3))",
         "{`buffers`:{`t`:`i8[2] = 1, 2`,`arg0`:`@a.npy`,`arg0_2`:`u8[3] = 1, 2, 3`},`nodes`:["
         "{`kernel`:`a`,`grid`:`1`,`block`:`1`,`args`:[`arg0`]},{`constant`:`w@*`,`value`:`t`},"
         "{`kernel`:`b`,`grid`:`1`,`block`:`1`,`args`:[`inout(arg0_2)`]}]}"},
        {"r=i32(2);k<<<1,2>>>(3,4)", two_statements},
        {"\xef\xbb\xbf r =\r\n i32(2) \r\n\r\n\tk << < 1 ,\r\n 2 >> > \\\r\n( 3\n, 4 ) ;\r\n;",
         two_statements},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_job(cases[i][0], &(cw_cli_sweep){0}, NULL, cases[i][1]);
}

Test(one_liner, is_saved_with_its_settings_and_its_paths_from_another_folder) {
    static const char *const settings[] = {"n=1Mi", "b=1,2", "x=@b.npy", "main=c.ptx,/d.ptx",
                                           "y=0"};
    cw_cli_sweep sweep = {0};
    for (size_t i = 0; i < COUNT(settings); i++)
        cr_assert_null(cw_cli_sweep_add(&sweep, settings[i], false));
    expect_job(
        "k<<<1, b>>>(x: f32[n] = 1, y: @y.npy)", &sweep, "../{a}/",
        "{`params`:{`n`:`1Mi`,`b`:`1`},`modules`:{`main`:`../{{a}}/c.ptx`},`buffers`:{`x`:"
        "`f32[n] = @../{{a}}/b.npy`,`y`:`@../{{a}}/y.npy`},`nodes`:[{`kernel`:`k`,`grid`:`1`,"
        "`block`:`b`,`args`:[`x`,`y`]}],`bench`:{`sweep`:{`b`:[`1`,`2`],"
        "`main`:[`../{{a}}/c.ptx`,`/d.ptx`],`y`:[`0`]}}}");
    cw_cli_sweep_free(&sweep);
}

/* The caret must be below the text `at`. Frees the message. */
static void expect_caret(char *message, const char *start, const char *at) {
    cr_assert_not_null(message, "%s", start);
    cr_assert_eq(strncmp(message, start, strlen(start)), 0, "%s", message);
    const char *last = strrchr(message, '\n');
    const char *shown = memrchr(message, '\n', (size_t)(last - message));
    const size_t offset = strlen(last) - 1;
    cr_assert(last[offset] == '^' && strncmp(shown + offset, at, strlen(at)) == 0, "%s", message);
    free(message);
}

Test(one_liner, a_mistake_has_a_statement_a_column_and_a_caret) {
    static const char *const cases[][3] = {
        {"k(1)", "statement 1, column 1: expected a launch", "k("},
        {"r = 1;  k<<<cdiv(n, 2>>>(x)", "statement 2, column 9: this bracket is never", "(n"},
        {"k<<<1, 1>>>(x))", "statement 1, column 15: this bracket closes nothing", ")\n"},
        {"k<<<1, 1>>>(f32[n)", "statement 1, column 18: expected ']'", ")"},
        {"k<<<1, 1>>>(var('t))", "statement 1, column 17: this quote is never", "'t"},
        {"<<<1, 1>>>()", "statement 1, column 1: a kernel's name", "<<<"},
        {"k<<<1, 1>>()", "statement 1, column 2: this <<< has no >>>", "<<<"},
        {"k<<<1>>>()", "statement 1, column 6: a launch needs a block", ">>>"},
        {"k<<<1, 2, 3, 4>>>()", "statement 1, column 14: only a grid, a block", "4"},
        {"k<<<(1, 2, 3, 4), 1>>>()", "statement 1, column 15: a grid or a block has at", "4"},
        {"k<<<1, 1>>>", "statement 1, column 12: the kernel's arguments must", "\n"},
        {"k<<<1, 1>>>() j<<<1, 1>>>()", "statement 1, column 15: the launch has ended", "j"},
        {"r = 1 k<<<1, 1>>>()", "statement 1, column 3: this statement has both", "="},
        {"k<<<1, 1>>>(a, )", "statement 1, column 15: a value is missing", " )"},
        {"k<<<1, 1>>>(x: u8[1], x: u8[1])", "statement 1, column 23: this buffer is al",
         "x: u8[1])"},
        {"k<<<1, 1>>>(x:)", "statement 1, column 15: a type such as", ")"},
        {"= 1", "statement 1, column 1: a variable's name", "="},
        {"r =", "statement 1, column 4: a value such as", "\n"},
        {"k<<<1, 1>>>(1, \xff)", "statement 1, column 16: this text is not UTF-8", "\xff"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char *problem;
        cr_assert_null(parse(cases[i][0], &problem), "%s", cases[i][0]);
        expect_caret(problem, cases[i][1], cases[i][2]);
    }
}

Test(one_liner, has_limits) {
    static char text[CW_CLI_LONGEST_ONE_LINER + 2];
    char *problem;
    memset(text, ' ', sizeof text - 1);
    cr_assert_null(parse(text, &problem));
    HOLDS(problem, "65537 bytes, and the limit is 65536");
    free(problem);
    cr_assert_null(parse(text + 1, &problem));
    HOLDS(problem, "no statement launches a kernel");
    free(problem);

    /* Only the part around the caret is shown. */
    memset(text + 1000, '(', 32);
    memset(text + 1032, '[', 1000);
    text[1] = 'k';
    cr_assert_null(parse(text + 1, &problem));
    cr_assert_lt(strlen(problem), 300);
    expect_caret(problem, "statement 1, column 1032: brackets can be nested at most 32 deep", "[[");
}

Test(one_liner, the_librarys_messages_point_into_it) {
    static const char *const cases[][3] = {
        {"setup[0].value, column 5: no", "statement 1, column 9: no\n", "r)"},
        {"nodes[0].block[1], column 3: no", "statement 2, column 14: no\n", "m)"},
        {"buffers.y, column 5: no", "statement 2, column 31: no\n", "n])"},
        {"nodes[0].args[1][1]: no", "statement 2, column 40: no\n", "z}"},
        {"nodes[0].args[7], column 2: no", "statement 2, column 19: no\n", "(out"},
        {"nodes[0] (kernel k(int)): 1.5 for .args[1] is",
         "statement 2, column 36: kernel k(int): 1.5", "{"},
        {"nodes[0] (kernel k): .grid[0] is 0", "statement 2, column 5: kernel k: .grid", "g,"},
        {"nodes[0] (kernel k): no", "statement 2, column 1: kernel k: no\n", "k<<<"},
    };
    char *problem;
    cw_cli_one_liner *one_liner = cw_cli_one_liner_parse(
        "a.ptx", (const char *[]){"r = i32(r)", "k<<<g, (1, 2*m)>>>(out(y: f32[n]), {1, z})"}, 2,
        &problem);
    for (size_t i = 0; i < COUNT(cases); i++) {
        char message[128];
        (void)snprintf(message, sizeof message, CW_CLI_ONE_LINER_NAME ": %s", cases[i][0]);
        expect_caret(cw_cli_one_liner_explain(one_liner, message), cases[i][1], cases[i][2]);
    }
    cw_cli_one_liner_free(one_liner);
}

Test(sweep, is_every_combination_and_a_later_setting_replaces_an_earlier) {
    cw_cli_sweep sweep = {0};
    cr_assert_null(cw_cli_sweep_add(&sweep, "r=1,2,3", true));
    cr_assert_null(cw_cli_sweep_add(&sweep, "n=4", false));
    cr_assert_null(cw_cli_sweep_add(&sweep, " x = random(0, 1) , 'a,b'\r\n", false));
    cr_assert_null(cw_cli_sweep_add(&sweep, "b=5,6,7", false));
    cr_assert_null(cw_cli_sweep_add(&sweep, "r=n == 8", false));
    cr_assert_eq(cw_cli_sweep_size(&sweep), 6);
    static const char *const wanted[] = {[0] = "/r:n == 8/x:random(0, 1)/b:5",
                                         [2] = "/r:n == 8/x:random(0, 1)/b:7",
                                         [4] = "/r:n == 8/x:'a,b'/b:6"};
    for (size_t point = 0; point < COUNT(wanted); point += 2) {
        char *label = cw_cli_sweep_label(&sweep, point, "/", ":");
        SAME_TEXT(label, wanted[point]);
        free(label);
    }
    cw_cli_sweep_free(&sweep);
}

static void expect_refusal(cw_cli_sweep *sweep, const char *setting, const char *wanted) {
    char *problem = cw_cli_sweep_add(sweep, setting, false);
    cr_assert_not_null(problem);
    HOLDS(problem, wanted);
    free(problem);
}

Test(sweep, has_limits) {
    static char text[2 + CW_CLI_MOST_POINTS + 1] = "n=";
    cw_cli_sweep sweep = {0};
    expect_refusal(&sweep, "n", "write NAME=VALUE");
    expect_refusal(&sweep, "=1", "write NAME=VALUE");
    memset(text + 2, ',', CW_CLI_MOST_POINTS);
    expect_refusal(&sweep, text, "n has 10001 values");

    /* The size would wrap around to 0. */
    for (int i = 0; i < CW_CLI_MOST_AXES; i++) {
        (void)snprintf(text, sizeof text, "n%d=1,2", i);
        cr_assert_null(cw_cli_sweep_add(&sweep, text, false));
    }
    cr_assert_eq(cw_cli_sweep_size(&sweep), CW_CLI_MOST_POINTS + 1);
    expect_refusal(&sweep, "more=1", "at most 256 names");
    cw_cli_sweep_free(&sweep);
}

Test(statistics, a_round_is_the_mean_of_its_middle_half) {
    const double samples[] = {900, 4, 0, 8, 2, 16, 1, 32, 64, 800};
    cr_assert_eq(cw_cli_interquartile_mean(samples, 10), (2 / 2. + 4 + 8 + 16 + 32 + 64 / 2.) / 5);
    cr_assert_eq(cw_cli_interquartile_mean(samples, 1), 900);
}

/* The ranks are those of the sign test's tables. */
Test(statistics, the_interval_of_a_median) {
    static const size_t cases[][2] = {{1, 1},  {5, 1},    {8, 1},     {9, 2},
                                      {20, 6}, {100, 40}, {1000, 469}};
    double values[CW_CLI_MOST_ROUNDS];
    for (size_t i = 0; i < COUNT(cases); i++) {
        const size_t count = cases[i][0];
        for (size_t j = 0; j < count; j++)
            values[j] = (double)(count - j);
        const cw_cli_estimate got = cw_cli_estimate_median(values, count);
        cr_assert(got.median == (double)(count + 1) / 2 && got.low == (double)cases[i][1] &&
                      got.high == (double)(count + 1 - cases[i][1]),
                  "%zu: %g, %g to %g", count, got.median, got.low, got.high);
    }
    cr_assert_eq(cw_cli_noise((cw_cli_estimate){8, 7, 11}), 0.25);
    cr_assert_eq(cw_cli_noise((cw_cli_estimate){0}), 0);
}

Test(statistics, verdicts) {
    static const struct {
        double baseline, ratio; /* the first in microseconds */
        size_t odd_count;       /* of rounds that have the other ratio */
        double odd_ratio;
        const char *verdict;
    } cases[] = {
        {20, 1.1, 5, 0.5, "slower"},   {20, 1.1, 6, 1.02, "unsure"}, {20, 0.9, 5, 2, "faster"},
        {20, 0.9, 6, 0.98, "unsure"},  {20, 1.02, 5, 3, "same"},     {20, 1.02, 6, 1.04, "unsure"},
        {20, 0.98, 6, 0.96, "unsure"}, {2, 1.1, 0, 0, "slower"},     {0.5, 1.1, 0, 0, "unsure"},
        {0.5, 0.9, 0, 0, "unsure"},    {0, 1, 0, 0, "same"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        double times[20];
        double baseline[20];
        for (size_t round = 0; round < 20; round++) {
            /* Both sides drift, by more than they differ. */
            baseline[round] = cases[i].baseline * (1 + 0.02 * (double)round) * 1e-6;
            times[round] = baseline[round] *
                           (round < cases[i].odd_count ? cases[i].odd_ratio : cases[i].ratio);
        }
        const cw_cli_comparison got = cw_cli_compare(times, baseline, 20, 0.03);
        cr_assert_str_eq(cw_cli_verdict_name(got.verdict), cases[i].verdict, "case %zu", i);
        cr_assert_lt(fabs(got.change.median - (cases[i].ratio - 1)), 1e-9, "case %zu", i);
    }
}
