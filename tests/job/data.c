/* What a job's buffers hold, on the fake driver. That does copies and fills, and runs `store`. */
#include "common.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

TestSuite(data, .init = open_fake_jobs, .fini = close_jobs);

static void run_job(cw_job *which) {
    cw_exec *exec;
    OK(cw_graph_instantiate(cw_job_graph(which), NULL, &exec));
    run(exec);
    OK(cw_exec_release(exec));
}

Test(data, is_made_as_the_file_says) {
    OK(load_job(
        "`buffers`: {`none`: `i16[2]`, `nans`: `f32[2]`, `list`: `i8[7] = 1, -2, 3`,"
        "`steps`: `f16[2, 2] = iota(1, 0.25)`, `big`: `u64[2] = iota(18446744073709551614, 1)`,"
        "`part`: `i8[2] = list[1:3]`, `long`: `u32[1Mi] = 1, 2, 3`}"));
    SAME_TEXT(items_of("none"), "-1, -1");
    SAME_TEXT(items_of("nans"), "nan, nan");
    SAME_TEXT(items_of("list"), "1, -2, 3, 1, -2, 3, 1");
    SAME_TEXT(items_of("steps"), "1, 1.25, 1.5, 1.75");
    SAME_TEXT(items_of("big"), "18446744073709551614, 18446744073709551615");
    SAME_TEXT(items_of("part"), "-2, 3");
    SAME_TEXT(items_of("long[256Ki - 1 : 256Ki + 2]"), "1, 2, 3");
    HOLDS(items_of("long"), ", ..., ");
    SAME_TEXT(strrchr(items_of("long"), ','), ", 1");
}

Test(data, and_inputs_can_be_set) {
    SET("n=3", "x=iota(5, -1)", "k=n + 4", "'n' = 2");
    OK(load_job("`params`: {`n`: 1}, `buffers`: {`x`: `i32[n] = @none.npy`, `y`: `i32[1]`},"
                "`inputs`: {`k`: `i32(1)`}, `nodes`: [{`copy`: `y`, `from`: `k`}]"));
    run_job(job);
    SAME_TEXT(items_of("x"), "5, 4");
    SAME_TEXT(items_of("y"), "6");
}

Test(data, a_reset_goes_back_to_after_the_setup) {
    OK(load_job("`buffers`: {`both`: `i32[2] = 1`, `out`: `i32[1] = 0`},"
                "`setup`: [{`copy`: `both[0:1]`, `from`: 7}], `nodes`: [{`copy`: `out`, `from`: "
                "`both[0:1]`}, {`kernel`: `store`, `grid`: 1, `block`: 1, `args`: [`both`, 9]}]"));
    run_job(job);
    SAME_TEXT(items_of("both"), "9, 1");
    OK(cw_job_reset(job, NULL));
    SAME_TEXT(items_of("both"), "7, 1");
    SAME_TEXT(items_of("out"), "7");
}

/* ---- Expectations ---- */

static const char *verdict(const char *buffers, const char *expectations) {
    char keys[512];
    (void)snprintf(keys, sizeof keys, "`buffers`: {%s}, `expect`: [%s]", buffers, expectations);
    OK(load_job(keys));
    const cw_status status = cw_job_verify(job);
    cr_assert(status == CW_OK || status == CW_E_WRONG_RESULT, "%s", cw_last_error());
    return status == CW_OK ? "" : cw_last_error();
}

Test(data, the_worst_item_is_named) {
    SAME_TEXT(
        verdict("`y`: `f32[2, 3] = 1, 2, 3, 4, 9, 6.5`", "{`that`: `y`, `equals`: `iota(1, 1)`}"),
        "y: 2 of 6 differ; the worst is y[1, 1] = 9, and 5 was expected");
    SAME_TEXT(
        verdict(
            "`y`: `u32[1Mi] = iota`, `z`: `f64[2]`",
            "{`that`: `y[1:]`, `equals`: 1}, {`that`: `z[1:]`, `equals`: `nan`, `atol`: `inf`}"),
        "y: 1048574 of 1048575 differ; the worst is y[1048575] = 1048575, and 1 was expected\n"
        "z: 1 of 1 differs; the worst is z[1] = nan, as if nothing wrote it, and nan was expected");
    HOLDS(verdict("`y`: `i64[1] = 9007199254740993`", "{`that`: `y`, `equals`: 9007199254740992}"),
          "= 9007199254740993, and 9007199254740992 was");
}

Test(data, tolerances_add_up) {
    static const char buffers[] = "`y`: `f32[3] = 103, 0.1, inf`, `want`: `f64[3] = 100, 0.1, inf`";
    SAME_TEXT(verdict(buffers, "{`that`: `y`, `equals`: `103, 0.1, inf`}"), "");
    SAME_TEXT(verdict(buffers, "{`that`: `y`, `equals`: `want`, `atol`: 1, `rtol`: 0.0201}"), "");
    HOLDS(verdict(buffers, "{`that`: `y`, `equals`: `want`, `atol`: 1, `rtol`: 0.0199}"), "y[0]");
    HOLDS(verdict(buffers, "{`that`: `y`, `equals`: `inf`, `rtol`: 1}"), "2 of 3");
    job_desc.atol = 3;
    SAME_TEXT(verdict(buffers, "{`that`: `y`, `equals`: `want`, `atol`: 1}"), "");
}

static cw_buffer *buffer_of(cw_job *which, const char *name) {
    cw_buffer *buffer;
    OK(cw_job_find_buffer(which, name, &buffer));
    OK(cw_buffer_release(buffer));
    return buffer;
}

Test(data, a_baseline_shares_its_buffers_and_gives_the_expected_result) {
    static const char keys[] =
        "`params`: {`k`: 5}, `buffers`: {`x`: `f32[1] = k`, `y`: `f32[2]`, `made`: `f32[1]`},"
        "`setup`: [{`fill`: `made`}], `nodes`: [{`copy`: `y[:1]`, `from`: `x`}]";
    OK(load_job(keys));
    run_job(job);
    job_desc.baseline = job;
    job = NULL;
    OK(load_job(keys));
    cr_assert_eq(buffer_of(job, "x"), buffer_of(job_desc.baseline, "x"));
    cr_assert_eq(buffer_of(job, "y"), buffer_of(job_desc.baseline, "y"));
    cr_assert_neq(buffer_of(job, "made"), buffer_of(job_desc.baseline, "made"));
    FAILS(cw_job_verify(job), CW_E_WRONG_RESULT, "y[0] = nan", "5 is the baseline's value");
    run_job(job);
    OK(cw_job_verify(job));
    LACKS(warnings, "NaN");

    SET("k=6");
    OK(load_job(keys));
    cr_assert_neq(buffer_of(job, "x"), buffer_of(job_desc.baseline, "x"));
    run_job(job);
    FAILS(cw_job_verify(job), CW_E_WRONG_RESULT, "y[0] = 6");
    OK(cw_job_release(job_desc.baseline));
}

Test(data, a_result_that_neither_side_wrote_gets_a_warning) {
    static const char keys[] = "`buffers`: {`x`: `f32[2]`, `y`: `f32[2]`},"
                               "`nodes`: [{`copy`: `y`, `from`: `x`}]";
    OK(load_job(keys));
    run_job(job);
    job_desc.baseline = job;
    job = NULL;
    OK(load_job(keys));
    run_job(job);
    OK(cw_job_verify(job));
    HOLDS(warnings, "every item of 'y' is a NaN");
    OK(cw_job_release(job_desc.baseline));
}

/* ---- What the program provides ---- */

static int destroyed;

static void add_to_total(void *total, const cw_value *args) {
    *(int *)total += *(const int *)args[0].as.pointer;
}

static void count_destruction(void *user) {
    (void)user;
    destroyed++;
}

Test(data, the_programs_functions_and_buffers_are_used) {
    int total = 0;
    cw_buffer *own = new_buffer(4, CW_BUFFER_HOST);
    *(int *)cw_buffer_data(own) = 21;
    job_desc.provided =
        (const cw_provided_desc *const[]){CW_DESC(provided, .name = "sum", .host = add_to_total,
                                                  .user = &total, .destroy = count_destruction),
                                          CW_DESC(provided, .name = "x", .buffer = own)};
    job_desc.provided_count = 2;
    FAILS(load_job("`nodes`: [{`host`: `sum`, `args`: [`x`]}, {`host`: `sun`}]"), CW_E_NOT_FOUND,
          "nodes[1].host: the program provides no host function 'sun'; did you mean 'sum'?");
    FAILS(load_job("`buffers`: {`x`: `i32[2]`}"), CW_E_MISMATCH, "the program's has 4");
    cr_assert_eq(destroyed, 0);

    OK(load_job("`buffers`: {`x`: `i32[1] = 0`},"
                "`nodes`: [{`host`: `sum`, `args`: [`x`]}, {`host`: `sum`, `args`: [`x`]}]"));
    cw_exec *exec;
    OK(cw_graph_instantiate(cw_job_graph(job), NULL, &exec));
    OK(cw_job_release(job));
    job = NULL;
    run(exec);
    cr_assert(total == 42 && !destroyed);
    OK(cw_exec_release(exec));
    cr_assert_eq(destroyed, 1);
}

/* ---- Files ---- */

Test(data, a_failed_save_leaves_the_old_file) {
    OK(load_job("`buffers`: {`x`: `u8[1Mi] = 65`}"));
    OK(cw_job_save_buffer(job, "x[:3]", "x.bin"));
    struct rlimit limit;
    cr_assert(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && getrlimit(RLIMIT_FSIZE, &limit) == 0);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, limit.rlim_max}), 0);
    const cw_status status = cw_job_save_buffer(job, "x", "x.bin");
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
    FAILS(status, CW_E_IO, "cannot write x.bin: File too large");
    FAILS(cw_job_save_buffer(job, "y", "x.bin"), CW_E_NOT_FOUND, "did you mean 'x'?");
    FAILS(cw_job_save_buffer(job, "x", "."), CW_E_IO, "not a regular file");
    SAME_TEXT(expect_program((const char *const[]){"sh", "-c", "ls -A; cat x.bin", NULL}, 0, NULL),
              "x.bin\nAAA");
}

/* The script writes a job of NumPy's files and of random data, and then checks what was saved. */
Test(data, goes_to_and_from_numpy) {
    const char *script = built("tests/job/with_numpy.py");
    const char *said = expect_program((const char *const[]){script, "write", NULL}, 0, NULL);
    if (strstr(said, "No NumPy"))
        cr_skip_test("needs NumPy");
    char *names = strdup(said);
    OK(cw_job_load_file(ctx, "numpy.json", NULL, &job));
    OK(cw_job_verify(job));
    for (const char *name = strtok(names, "\n"); name; name = strtok(NULL, "\n")) {
        char path[64];
        (void)snprintf(path, sizeof path, "saved_%s.npy", name);
        OK(cw_job_save_buffer(job, name, path));
    }
    free(names);
    expect_program((const char *const[]){script, "check", NULL}, 0,
                   (const char *const[]){"25 arrays agree", NULL});
}
