/* The run and bench commands on a GPU, with the example jobs. Nothing here depends on a time. */
#include "../support/scene.h"

#include <stdlib.h>
#include <unistd.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define CUWRIGHT(...) LIST(built("src/cli/cuwright"), __VA_ARGS__)

enum { DONE, BAD_INPUT, WRONG_RESULT = 4 };

static void enter_examples(void) {
    need_gpu();
    cr_assert_eq(chdir(built("examples/jobs")), 0);
}

/* A loaded machine may trip any real gate. */
Test(command, a_one_liner_compares_two_builds) {
    enter_examples();
    const char *launch = "blur<<<cdiv(n, b), b>>>(out(f32[n]), in(f32[n] = random(-1, 1)), n)";
    const char *table = expect_program(
        CUWRIGHT("bench", "blur.fatbin", launch, "--set", "n=1Mi", "--set", "b=128,256", "--vs",
                 "blur.fatbin", "--gate", "100000"),
        DONE, LIST("cold L2, 20 rounds, n=1Mi\n", "\n  128  ", "\n  256  ", "  ok  "));
    LACKS(table, "wrong");

    expect_program(CUWRIGHT("bench", "blur.fatbin", "radius = i32(r)", launch, "--set", "n=1Ki",
                            "--set", "b=128", "--set", "r=2", "--vs", "r=3"),
                   WRONG_RESULT, LIST("  wrong\n", "arg0: 1024 of 1024 differ", "the baseline's"));
}

Test(command, a_one_liner_prints_saves_and_traces) {
    enter_examples();
    char folder[] = "/tmp/cuwright-test-XXXXXX";
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    expect_program(CUWRIGHT("run", built("examples/jobs/particles.fatbin"),
                            "advance<<<1, 32>>>({x: f32[4] = iota, i32(3), in(f32[4] = 4)}, 0.5f)",
                            "--print", "x", "--save", "x=x.bin", "--trace", "trace.json"),
                   DONE, LIST("x = 2, 3, 4, 3\n"));
    size_t size;
    float *saved = (float *)read_file("x.bin", &size);
    cr_assert(size == 4 * sizeof(float) && saved[0] == 2 && saved[2] == 4 && saved[3] == 3);
    char *trace = read_file("trace.json", &size);
    HOLDS(trace, "\"advance\"");
    free(trace);
    free(saved);
    cr_assert_eq(unlink("x.bin") | unlink("trace.json") | rmdir(folder), 0);
}

Test(command, a_checked_run_names_the_node_that_writes_astray) {
    enter_examples();
    cr_assert_eq(setenv("CW_CHECK", "1", 1), 0);
    expect_program(CUWRIGHT("run", "blur.json"), DONE, LIST("ok: 1 expectation holds"));

    /* With no PTX, the mistake cannot be found before the launch. */
    expect_program(CUWRIGHT("run", built("modules/probes.cubin"),
                            "add<<<1, 8>>>(y: i32[4], i32[8] = 1, 1, 8)"),
                   BAD_INPUT, LIST("statement 1, column ", "kernel add", "'y'"));
}

Test(command, a_contained_fault_is_reported_with_its_place) {
    need_gpu();
    cr_assert_eq(chdir(built("modules/contained")), 0);
    const char *launch = "load_by_data<<<4, 64>>>(u32[256], x: u32[256] = 1, i64(at))";
    expect_program(CUWRIGHT("run", "faults.ptx", launch, "--contain-faults", "--set", "at=255"),
                   DONE, LIST("ran"));
    for (const char *const *word = LIST("run", "bench"); *word; word++)
        expect_program(CUWRIGHT(*word, "faults.ptx", launch, "--contain-faults", "--set", "at=1Gi"),
                       BAD_INPUT,
                       LIST("statement 1, column ", "load_by_data", "'x'", "faults.cu:"));
}

Test(command, a_fault_in_setup_fails_the_load, .init = open_gpu_scene, .fini = close_scene) {
    static const char text[] =
        "{\"cuwright\": 1, \"buffers\": {\"x\": \"u32[256]\"}, \"nodes\": [],"
        " \"modules\": {\"main\": {\"files\": \"faults.ptx\", \"flags\": [\"contain_faults\"]}},"
        " \"setup\": [{\"kernel\": \"give_up\", \"grid\": 4, \"block\": 64,"
        " \"args\": [\"x\", \"x\", \"i64(0)\"]}]}";
    cw_job *job;
    FAILS(cw_job_load_memory(ctx, text, sizeof text,
                             CW_DESC(job, .directory = built("modules/contained")), &job),
          CW_E_CONTAINED_FAULT, "setup[0]", "give_up");
}

Test(command, blur) {
    enter_examples();
    expect_program(CUWRIGHT("run", "blur.json"), DONE, LIST("ok: 1 expectation holds"));
    expect_program(CUWRIGHT("run", "blur.json", "--atol", "1e-12"), WRONG_RESULT,
                   LIST("of 1048576 differ; the worst is y["));
    expect_program(CUWRIGHT("bench", "blur.json", "--vs", "block=64", "--rounds", "6"), DONE,
                   LIST("GB/s", "block=64", "\n  8    256  ", "2 points skipped: nodes[0]"));
}

Test(command, solver) {
    enter_examples();
    expect_program(CUWRIGHT("run", "solver.json"), DONE, LIST("ok: 2 expectations hold"));
    expect_program(CUWRIGHT("run", "solver.json", "--set", "limit=3", "--print", "state[9:10]"),
                   WRONG_RESULT, LIST("the worst is x[", "state[9:10] = 3\n"));
    expect_program(CUWRIGHT("bench", "solver.json", "--vs", "unfused", "--rounds", "2", "--json"),
                   DONE, LIST("\"result\": \"ok\"", "\"baseline_time\": "));
}

/* Each launch adds to x, so every sample has this sum only if x is restored before it. */
Test(command, particles) {
    enter_examples();
    if (access("particles.so", R_OK) != 0)
        cr_skip_test("needs a build with cuBLAS");
    static const char sum[] = "The positions add up to 500500.\n";
    expect_program(CUWRIGHT("run", "particles.json", "--plugin", "particles.so"), DONE,
                   LIST(sum, "ok: 2 expectations hold"));
    const char *output = expect_program(
        CUWRIGHT("bench", "particles.json", "--plugin", "particles.so", "--rounds", "1"), DONE,
        LIST("  ok"));
    size_t count = 0;
    for (; (output = strstr(output, sum)); output++)
        count++;
    cr_assert_geq(count, 3);
}
