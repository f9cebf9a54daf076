/* check, plan, run and bench, run as a user runs them. On the fake driver, `store` is the one
 * kernel of tests/modules/probes.cu that does anything, and every kernel takes a microsecond. */
#include "../driver/common.h"
#include "run.h"

#include <jansson.h>
#include <pty.h>
#include <stdio.h>
#include <stdlib.h>

static char folder[] = "/tmp/cuwright-test-XXXXXX";

/* ` stands for a double quote. */
static void write_job(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    cr_assert_not_null(file);
    for (; *text; text++)
        (void)fputc(*text == '`' ? '"' : *text, file);
    cr_assert_eq(fclose(file), 0);
}

#define STORE "{`kernel`: `store`, `grid`: 1, `block`: `b`, `args`: [`y`, `v`]}"

static void enter_folder(void) {
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    cr_assert_eq(symlink(built("modules/probes.ptx"), "k.ptx"), 0);
    cr_assert_eq(symlink(built("tests/cli/plugin.so"), "plugin.so"), 0);
    write_job("one.json",
              "{`cuwright`: 1, `params`: {`v`: 7, `b`: 1}, `modules`: {`main`: `k.ptx`},"
              " `buffers`: {`y`: `i32[1]`}, `nodes`: [" STORE "],"
              " `expect`: [{`that`: `y`, `equals`: 7, `atol`: 1}], `bench`: {`bytes`: `2000 * b`,"
              " `flops`: 50000, `sweep`: {`b`: [1, 3, 32, 2048]}, `where`: `b != 3`}}");
    write_job("two",
              " {`cuwright`: 1, `params`: {`v`: 7, `b`: 1, `own`: 0}, `modules`: {`main`: `k.ptx`},"
              " `buffers`: {`y`: `i32[1]`}, `nodes`: [" STORE ", " STORE "]}");
    (void)use_fake_driver(CUDA_VERSION, NULL);
}

static void leave_folder(void) {
    expect_program((const char *const[]){"rm", "-r", folder, NULL}, 0, NULL);
}

TestSuite(jobs, .init = enter_folder, .fini = leave_folder);

/* This driver has no GPU to offer. */
static void lose_the_gpu(void) {
    (void)use_fake_driver(11000, NULL);
}

Test(jobs, check_loads_every_point_with_no_gpu) {
    lose_the_gpu();
    RUN(DONE, "check", "one.json", "--set", "v=1,2");
    SAME_TEXT(out, "one.json: ok for sm_90, 4 points\n"
                   "2 points skipped: `where` is false\n"
                   "2 points skipped: nodes[0] (kernel store): .block[0] is 2048, and the limit is "
                   "1024\n");
    RUN(BAD_INPUT, "check", "one.json", "--set", "b=2048");
    SAME_TEXT(err, "cuwright: one.json: nodes[0] (kernel store): .block[0] is 2048, and the limit "
                   "is 1024\n");
    RUN(BAD_INPUT, "check", "one.json", "--set", "b=3");
    HAS(err, "every point is skipped");
    RUN(BAD_INPUT, "check", "one.json", "--set", "v=1,1 / 0");
    HAS(err, "with b=1 v=1 / 0: one.json: v=1 / 0, column");
    RUN(BAD_INPUT, "check", "one.json", "--set", "vv=1");
    HAS(err, "did you mean 'v'?");
    RUN(NO_GPU, "run", "one.json");

    char many[4 + 2 * 2500] = "v=1";
    for (char *end = many + strlen(many); end + 2 < many + sizeof many;)
        end = stpcpy(end, ",1");
    RUN(BAD_INPUT, "check", "one.json", "--set", many);
    HAS(err, "more than 10000 points");
}

Test(jobs, a_plan_is_for_a_gpu_that_the_job_has_code_for) {
    const char *cubin = built("modules/formats/sample_75.cubin");
    const char *launch = "fill<double><<<1, 1>>>(f64[1], 1)";
    RUN(DONE, "check", cubin, launch);
    HAS(out, "ok for sm_75");
    RUN(BAD_INPUT, "check", cubin, launch, "--sm", "80");
    HAS(err, "the GPU is sm_80");
}

Test(jobs, it_is_strict_and_prints_each_warning_once) {
    const char *overrun = "add<<<1, 8>>>(i32[8], x: i32[4] = 0, 1, 8)";
    RUN(BAD_INPUT, "check", "k.ptx", overrun);
    HAS(err, "cuwright: statement 1, column 23: kernel add reads ");
    RUN(BAD_INPUT, "run", "k.ptx", overrun);
    RUN(DONE, "check", "k.ptx", overrun, "--no-strict", "--set", "unused=1,2");
    HAS(out, "2 points, with 1 warning\n");
    HAS(err, "cuwright: warning: statement 1, column 23: kernel add reads ");
    LACKS(strstr(err, "warning") + 1, "warning");
}

Test(jobs, errors_point_into_a_one_liner) {
    static const char *const cases[][2] = {
        {"store<<<1, 1>>>(i32[1], 1", "statement 1, column 16: this bracket is never closed\n"
                                      "  | store<<<1, 1>>>(i32[1], 1\n"
                                      "  |                ^\n"},
        {"first = i32(1); stor<<<1, 1>>>()", "statement 2, column 1: "},
        {"store<<<1, 1>>>(out(y: i32[2 * m]), 1)", "statement 1, column 32: "},
        {"store<<<1, 1>>>(i32[1], m)", "^\nA param is declared with --set m=VALUE.\n"},
        {"store<<<1, 1>>>(i23[1], 1)", "did you mean 'i32'?"},
        {"store<<<1, 1>>>(i32[1], f32(1))", "statement 1, column 25: kernel store: "},
        {"store<<<1, (1, 2048)>>>(i32[1], 1)", "statement 1, column 16: kernel store: .block[1]"},
        {"first = f64(1); store<<<1, 1>>>(i32[1], 1)", "statement 1, column "},
        {"\x1b[2J]store<<<1, 1>>>()", "\n  | \\x1b[2J]store<<<"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        RUN(BAD_INPUT, "check", "k.ptx", cases[i][0]);
        HAS(err, cases[i][1]);
        cr_assert(!strstr(err, "nodes[") && !strstr(err, "one-liner") && !strchr(err, '\x1b'), "%s",
                  err);
    }
    RUN(BAD_INPUT, "check", "absent", "k<<<1, 1>>>()");
    HAS(err, "cuwright: absent: cannot open");
    RUN(BAD_INPUT, "check", "k.ptx", "k<<<1, 1>>>()", "--set", "sm_count=1");
    HAS(err, "cuwright: --set sm_count: ");
}

#define CHAIN "add<<<2, 64>>>(b: i32[128], a: i32[128] = 0, 1, 128); add<<<2, 64>>>(a, b, 1, 128)"

Test(jobs, plan) {
    lose_the_gpu();
    write_job(
        "loop.json",
        "{`cuwright`: 1, `params`: {`v`: 7, `b`: 1}, `modules`: {`main`: `k.ptx`},"
        " `buffers`: {`y`: `i32[3]`}, `nodes`: [{`fill`: `y[0:1]`}, {`fill`: `y[1:2]`},"
        " {`fill`: `y[2:3]`, `name`: `a\\u001b`}, {`kernel`: `read_constants`, `grid`: [2, 3],"
        " `block`: [1, 1, 2], `args`: [`y`]},"
        " {`if`: `y[0:1]`, `body`: [" STORE "], `else_body`: [" STORE "]}]}");
    RUN(DONE, "plan", "loop.json");
    HAS(out, "NODE  KIND               AFTER  NAME\n"
             "   1  fill               -      -\n"
             "   2  fill               -      -\n"
             "   3  fill               -      a\\x1b\n"
             "   4  kernel             1-3    read_constants\n"
             "   5  if                 4      -\n"
             "   6    kernel           -      store\n"
             "   7    kernel (body 1)  -      store\n");
    HAS(out, "4      0-2    2x3   1x1x2  read_constants\n");

    RUN(DONE, "plan", "k.ptx", CHAIN, "--dot");
    HAS(out, "digraph ");
    HAS(out, " -> ");
    RUN(DONE, "plan", built("modules/probes.fatbin"), CHAIN, "--fuse");
    HAS(out,
        "  fused kernel  1,2    -      2     64     add + add\n        One kernel runs 2 nodes");

    RUN(DONE, "plan", built("modules/probes.fatbin"), "add<<<2, 64>>>(y: i32[128], y, 1, 128)",
        "add<<<2, 64>>>(y[:127], y[1:], 1, 1)", "--fuse");
    HAS(out, "Node 2 is not fused with node 1 (kernel add), because nodes 1 and 2");

    RUN(DONE, "plan", built("modules/probes.fatbin"), CHAIN, "--fuse", "--json");
    json_t *root = json_loads(out, 0, NULL);
    int edge[2];
    int nodes[2];
    int fused;
    const char *kind;
    cr_assert_eq(json_unpack(root, "{s[[ii]!] s[{ss s[ii!] sb}!]}", "edges", &edge[0], &edge[1],
                             "steps", "kind", &kind, "nodes", &nodes[0], &nodes[1], "fused",
                             &fused),
                 0, "%s", out);
    cr_assert(edge[0] == 1 && edge[1] == 2 && nodes[0] == 1 && nodes[1] == 2 && fused);
    SAME_TEXT(kind, "kernel");
    json_decref(root);
}

Test(jobs, a_saved_one_liner_runs_from_its_own_folder) {
    write_job("x.bin", "AAAA");
    expect_program((const char *const[]){"mkdir", "-p", "a/b", NULL}, 0, NULL);
    RUN(DONE, "plan", "k.ptx", "store<<<1, b>>>(y: i32[1], v)", "x: i32[1] = @x.bin", "--set",
        "v=5", "--set", "b=2048,2", "--save", "a/b/job.json");
    HAS(out, "with b=2: 1 node");
    cr_assert_eq(chdir("a"), 0);
    RUN(DONE, "run", "b/job.json", "--print", "y", "--print", "x", "--set", "b=1");
    HAS(out, "y = 5\nx = 1094795585\n");
    RUN(DONE, "check", "b/job.json");
    HAS(out, "1 point skipped");

    /* Neither a wrong one-liner nor a full disk harms the old file. */
    RUN(BAD_INPUT, "plan", "../k.ptx", "store<<<1, 1>>>()", "--save", "b/job.json");
    static const char script[] =
        "(trap '' XFSZ; ulimit -f 0; \"$0\" plan ../k.ptx 'count<<<1, 1>>>()' "
        "--save b/job.json; echo $?) 2>&1 | cat; ls -A b";
    expect_program((const char *const[]){"sh", "-c", script, built("src/cli/cuwright"), NULL}, 0,
                   (const char *const[]){"b/job.json: File too large\n", "\n1\njob.json\n", NULL});
    RUN(DONE, "check", "b/job.json");
    HAS(out, "1 point skipped");
    RUN(BAD_INPUT, "plan", "../k.ptx", "count<<<1, 1>>>()", "--save", "absent/job.json");
    HAS(err, "cannot write absent/job.json: No such file");
    RUN(USAGE, "plan", "b/job.json", "--save", "copy.json");
}

Test(jobs, run) {
    RUN(DONE, "run", "one.json", "--print", "y[0:1]", "--trace", "trace.json");
    SAME_TEXT(out, "ok: 1 expectation holds\ny[0:1] = 7\n");
    json_t *trace = json_load_file("trace.json", 0, NULL);
    cr_assert_not_null(trace);
    json_decref(trace);

    RUN(WRONG_RESULT, "run", "one.json", "--set", "v=65", "--save", "z=z.bin", "--save", "y=y.bin");
    HAS(err, "cuwright: y: 1 of 1 differs; the worst is y[0] = 65, and 7 was expected\n");
    size_t size;
    char *saved = read_file("y.bin", &size);
    cr_assert(size == 4 && memcmp(saved, "A\0\0", 4) == 0);
    free(saved);

    RUN(WRONG_RESULT, "run", "one.json", "--set", "v=9,8");
    SAME_TEXT(out, "v=8: ok: 1 expectation holds\n");
    HAS(err, "with v=9: y: ");
    RUN(DONE, "run", "one.json", "--set", "v=14", "--rtol", "1");
    RUN(WRONG_RESULT, "run", "one.json", "--set", "v=8", "--atol", "0");
    RUN(BAD_INPUT, "run", "two", "--print", "z");
    HAS(out, "unchecked");
    RUN(USAGE, "run", "one.json", "--set", "v=7,8", "--save", "y=y.bin");
    RUN(NO_GPU, "run", "one.json", "--device", "1");
}

static void write_caller(const char *function) {
    char text[512];
    (void)snprintf(text, sizeof text,
                   "{`cuwright`: 1, `buffers`: {`y`: `pinned i32[1] = 4`}, `nodes`: [{`capture`: "
                   "`needs_context`}, {`host`: `%s`, `args`: [`y`]}],"
                   " `expect`: [{`that`: `y`, `equals`: 5}]}",
                   function);
    write_job("calls.json", text);
}

Test(jobs, a_plugin_gives_only_its_own_functions) {
    write_caller("increment");
    RUN(DONE, "check", "calls.json");
    RUN(BAD_INPUT, "run", "calls.json");
    HAS(err, "calls 'increment', so give the library that has it as --plugin");
    RUN(BAD_INPUT, "run", "calls.json", "--plugin", "libc.so.6");
    HAS(err, "--plugin: ./libc.so.6: cannot open");
    RUN(DONE, "run", "calls.json", "--plugin", "plugin.so");

    /* Each sample starts from the same data, and what the plugin prints stays out of the JSON. */
    RUN(DONE, "bench", "calls.json", "--plugin", "plugin.so", "--rounds", "2", "--json");
    HAS(err, "the plugin");
    cr_assert_eq(strlen(strstr(err, "the plugin")), (1 + 2 * 11) * strlen("the plugin saw 4\n"),
                 "%s", err);
    LACKS(err, "5");
    LACKS(out, "the plugin");

    for (const char *const *name = (const char *const[]){"abort", "not_a_function", NULL}; *name;
         name++) {
        write_caller(*name);
        RUN(BAD_INPUT, "run", "calls.json", "--plugin", "plugin.so");
        HAS(err, "no --plugin library exports such a function itself");
    }
}

Test(jobs, bench_times_only_what_is_right) {
    RUN(WRONG_RESULT, "bench", "one.json", "--set", "v=7,9", "--warm");
    HAS(out, ", warm L2, 20 rounds\n"
             "     b  v      TIME  NOISE     GB/s  GFLOP/s  RESULT\n"
             "     1  7   1.00 us   0.0%     2.00     50.0  ok\n"
             "     1  9         -      -        -        -  wrong\n"
             "    32  7   1.00 us   0.0%     64.0     50.0  ok\n"
             "    32  9         -      -        -        -  wrong\n"
             "2 points skipped: `where` is false\n");
    HAS(err, "cuwright: with b=32 v=9: y: 1 of 1 differs");
    LACKS(err, "\r");
}

Test(jobs, bench_compares) {
    RUN(DONE, "bench", "two", "--vs", "one.json", "--set", "own=1,2", "--rounds", "6");
    HAS(out, "  own      TIME  NOISE  RESULT  one.json   CHANGE          INTERVAL  VERDICT\n"
             "    1   2.00 us   0.0%  ok       1.00 us  +100.0%  +100.0 to +100.0  slower\n");
    RUN(TOO_SLOW, "bench", "two", "--vs", "one.json", "--gate", "99");
    SAME_TEXT(err, "cuwright: 1 of 1 point is more than 99% slower than one.json\n");
    RUN(DONE, "bench", "two", "--vs", "one.json", "--gate", "101%");
    HAS(out, "  same\n");
    RUN(DONE, "bench", "one.json", "--vs", "two", "--gate", "3");
    HAS(out, "-50.0  faster\n");
    RUN(DONE, "bench", built("modules/probes.fatbin"), CHAIN, "--vs", "unfused");
    HAS(out, "-50.0  faster\n");

    /* With nothing expected, the baseline's output is. A wrong result outranks the gate. */
    const char *launch = "store<<<1, 1>>>(out(i32[1]), v)";
    RUN(WRONG_RESULT, "bench", "k.ptx", launch, "--set", "v=1,2", "--vs", "v = 1", "--gate", "3");
    HAS(out, "  same\n  2         -      -  wrong\n");
    HAS(err, "arg0[0] = 2, and 1 is the baseline's value");
    RUN(WRONG_RESULT, "bench", "one.json", "--vs", "v=9");
    HAS(out, "baseline wrong\n");
    HAS(err, "--vs v=9: y: ");
    RUN(DONE, "bench", "k.ptx", launch, "--set", "v=1", "--vs", built("modules/probes.fatbin"));
    HAS(out, "  same\n");
    RUN(BAD_INPUT, "bench", "k.ptx", launch, "--set", "v=1", "--vs", built("modules/fill.ptx"));
    HAS(err, "fill.ptx: statement 1, column 1: ");
}

Test(jobs, bench_shows_progress_on_a_terminal_and_then_clears_it) {
    int ours;
    int theirs;
    cr_assert_eq(openpty(&ours, &theirs, NULL, NULL, NULL), 0);
    expect_program((const char *const[]){"sh", "-c", "exec \"$0\" bench two 2>\"$1\"",
                                         built("src/cli/cuwright"), ttyname(theirs), NULL},
                   0, (const char *const[]){"2.00 us", NULL});
    close(theirs);
    char shown[4096] = "";
    for (ssize_t length = 0, more;
         (more = read(ours, shown + length, sizeof shown - 1 - (size_t)length)) > 0;)
        length += more;
    close(ours);
    HAS(shown, "  0%  point 1 of 1");
    SAME_TEXT(shown + strlen(shown) - 3, "  \r");
}

Test(jobs, bench_as_json) {
    RUN(WRONG_RESULT, "bench", "one.json", "--json", "--rounds=3", "--set=b=32", "--set=v=8 - 1,9",
        "--vs=two");
    json_t *root = json_loads(out, 0, NULL);
    json_t *list = json_object_get(root, "benchmarks");
    cr_assert_eq(json_array_size(list), 4, "%s", out);
    json_t *wanted = json_pack(
        "[{ss si si sf sf ss sf ss ss sf sf s{si ss}} {ss ss sb sf}]", "name", "one/b:32/v:8 - 1",
        "repetition_index", 2, "iterations", 10, "real_time", 1e3, "cpu_time", 1e3, "time_unit",
        "ns", "baseline_time", 2e3, "verdict", "faster", "result", "ok", "bytes_per_second", 64e9,
        "flops_per_second", 50e9, "params", "b", 32, "v", "8 - 1", "name", "one/b:32/v:9", "result",
        "wrong", "error_occurred", true, "real_time", 0.0);
    for (size_t i = 0; i < 2; i++) {
        const char *key;
        json_t *value;
        json_object_foreach(json_array_get(wanted, i), key, value) {
            cr_assert(json_equal(json_object_get(json_array_get(list, 2 + i), key), value),
                      "%s: %s", key, out);
        }
    }
    json_decref(wanted);
    json_decref(root);
}

Test(jobs, google_benchmark_compares_the_json) {
    static const char tool[] = "/usr/share/benchmark/compare.py";
    if (access(tool, R_OK) != 0 || access("/usr/lib/python3/dist-packages/scipy", R_OK) != 0)
        cr_skip_test("needs Debian's libbenchmark-tools and python3-scipy");
    const char *launch = "store<<<1, b>>>(y: i32[1], 1)";
    RUN(DONE, "bench", "k.ptx", launch, "--set", "b=1,2", "--json");
    write_job("old.json", out);
    RUN(DONE, "bench", "k.ptx", launch, "store<<<1, b>>>(y, 1)", "--set", "b=1,2", "--json");
    write_job("new.json", out);
    expect_program(
        (const char *const[]){"/usr/bin/python3", "-B", tool, "--no-color", "benchmarks",
                              "old.json", "new.json", NULL},
        0, (const char *const[]){"store/b:2_pvalue", "Repetitions: 20 vs 20", "+1.0000", NULL});
}

Test(jobs, containment_refuses_what_it_cannot_check) {
    const char *image = built("modules/context_limits.fatbin");
    const char *allocating = "try_malloc<<<1, 1>>>(i32[1], 16)";
    RUN(DONE, "check", image, allocating);
    RUN(BAD_INPUT, "check", image, allocating, "--contain-faults");
    HAS(err, "statement 1, column ");
    HAS(err, "malloc");
    RUN(DONE, "plan", "one.json", "--contain-faults");
    RUN(BAD_INPUT, "plan", built("modules/probes.cubin"), "count<<<1, 1>>>()", "--contain-faults");
    HAS(err, "PTX");
}
