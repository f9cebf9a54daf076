/* The cuwright command, run as a user runs it. */
#include "run.h"

#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

TestSuite(command, .init = enter_fixtures);

Test(command, wrong_usage) {
#define MISUSE(message, ...)  \
    RUN(USAGE, __VA_ARGS__);  \
    cr_assert_str_empty(out); \
    HAS(err, message)

    MISUSE("give a command", NULL);
    MISUSE("no command inspekt; did you mean inspect?", "inspekt", "sample.ptx");
    MISUSE("did you mean bench?", "benchmark");
    MISUSE("run and bench, not frob", "frob");
    MISUSE("give a file", "inspect");
    MISUSE("give a name and a file", "resolve", "gain");
    MISUSE("no option --frob", "inspect", "sample.ptx", "--frob");
    MISUSE("a value must follow --sm", "inspect", "sample.ptx", "--sm");
    MISUSE("not 9.0", "inspect", "sample.ptx", "--sm", "9.0");
    MISUSE("not 4294967386", "inspect", "sample.ptx", "--sm=4294967386");
    MISUSE("no option --js; did you mean --json?\n", "inspect", "sample.ptx", "--js");
    MISUSE("no option --frob", "--version", "--frob");
    MISUSE("a value cannot be given to --json", "inspect", "sample.ptx", "--json=no");
    MISUSE("a value must follow --filter", "inspect", "--filter", "", "sample.ptx");
    MISUSE("does not take --json\nTry 'cuwright resolve --help'.\n", "resolve", "gain",
           "sample.ptx", "--json");
    MISUSE("does not take --sm", "doctor", "--sm", "90");

    MISUSE("did you mean --gate?", "bench", "a.json", "--gaet=3");
    MISUSE("did you mean --vs?", "bench", "a.json", "-vs", "b.json");
    MISUSE("no option --gaet\n", "run", "a.json", "--gaet");
    MISUSE("give a job file, or a file of CUDA code and a launch, to run", "run");
    MISUSE("--gate needs --vs", "bench", "a.json", "--gate", "3%");
    MISUSE("--vs can be given only once", "bench", "a.json", "--vs=b", "--vs=c");
    MISUSE("percentage such as 3, not nan", "bench", "a.json", "--vs=b", "--gate=nan");
    MISUSE("from 1 to 1000, not 1001", "bench", "a.json", "--rounds=1001");
    MISUSE("tolerance such as 1e-6, not -1", "run", "a.json", "--atol", "-1");
    MISUSE("from 0, not 4294967296", "run", "a.json", "--device=4294967296");
    MISUSE("such as y=y.npy, not y.npy", "run", "a.json", "--save", "y.npy");
    MISUSE("either --dot or --json", "plan", "a.json", "--dot", "--json");
    MISUSE("--set: value 2 of b is empty", "check", "a.json", "--set", "b=1,");
    MISUSE("sample.ptx is a file of CUDA code, so a launch must follow", "run", "sample.ptx");
    MISUSE("give a file of CUDA code, such as a fatbin, before k<<<", "run", "k<<<1, 1>>>()");
    MISUSE("a.json is a job file, so nothing can follow it", "check", "a.json", "b.json");
}

static void expect_member(const json_t *array, const char *wanted_text) {
    json_t *wanted = json_loads(wanted_text, 0, NULL);
    bool found = false;
    for (size_t i = 0; i < json_array_size(array); i++)
        found |= json_equal(json_array_get(array, i), wanted) != 0;
    cr_assert(found, "%s is not in:\n%s", wanted_text, out);
    json_decref(wanted);
}

Test(command, inspect_as_json) {
    RUN(DONE, "inspect", "--json", "--sm=100", "unlinked.a", "sample.ptx");
    json_t *root = json_loads(out, 0, NULL);
    json_t *units = json_object_get(root, "units");
    cr_assert_eq(json_array_size(units), 3);
    cr_assert(json_is_true(json_object_get(json_array_get(units, 1), "relocatable")));

    int index;
    int relocatable;
    const char *file;
    const char *targets;
    const char *target;
    json_t *kernels;
    json_t *variables;
    cr_assert_eq(json_unpack(json_array_get(units, 2), "{si ss sn s[s!] ss sb so so !}", "index",
                             &index, "file", &file, "source", "targets", &targets, "target",
                             &target, "relocatable", &relocatable, "kernels", &kernels, "variables",
                             &variables),
                 0);
    cr_assert(index == 2 && !relocatable);
    cr_assert_str_eq(file, "sample.ptx");
    cr_assert_str_eq(targets, "compute_90");
    cr_assert_str_eq(target, "compute_90");
    expect_member(kernels,
                  "{\"name\": \"tiled\", \"signature\": \"tiled(char, Tile, int*)\","
                  " \"symbol\": \"_Z5tiledc4TilePi\", \"params\": ["
                  "{\"offset\": 0, \"size\": 1, \"type\": \"char\", \"kind\": \"integer\","
                  " \"read\": false, \"written\": false, \"access_unknown\": false},"
                  "{\"offset\": 128, \"size\": 128, \"type\": \"Tile\", \"kind\": \"struct\","
                  " \"read\": false, \"written\": false, \"access_unknown\": false},"
                  "{\"offset\": 256, \"size\": 8, \"type\": \"int*\", \"kind\": \"pointer\","
                  " \"read\": false, \"written\": true, \"access_unknown\": false}],"
                  " \"analysis\": {\"ptx\": \"compute_90\", \"usable\": true,"
                  " \"incomplete\": null, \"unidentified\": null}}");
    expect_member(variables, "{\"name\": \"fx::shared_total\", \"space\": \"managed\","
                             " \"symbol\": \"_ZN2fx12shared_totalE\", \"size\": 8}");
    json_decref(root);
}

Test(command, json_is_filtered_and_never_shortened) {
    cr_assert_eq(setenv("COLUMNS", "20", 1), 0);
    RUN(DONE, "inspect", "--json", "unlinked.a", "sample.ptx", "--filter=fill");
    json_t *root = json_loads(out, 0, NULL);
    int index = 0;
    const char *signature = "";
    cr_assert_eq(json_unpack(root, "{s[{si s[{ss}!] s[!]}!]}", "units", "index", &index, "kernels",
                             "signature", &signature, "variables"),
                 0, "%s", out);
    cr_assert_eq(index, 2);
    cr_assert_str_eq(signature, "fx::fill<double>(double*, unsigned int)");
    json_decref(root);

    RUN(BAD_INPUT, "inspect", "--json", "sample.ptx", "--filter=absent");
    cr_assert_str_eq(out, "{\n  \"units\": []\n}\n");
}

Test(command, every_bad_file_is_reported_and_nothing_is_listed) {
    RUN(BAD_INPUT, "inspect", "--json", "--sm", "80", "absent", "user.ptx", "sample.cubin", "--",
        "-x");
    cr_assert_str_empty(out);
    HAS(err, "cuwright: absent: cannot open");
    HAS(err, "cuwright: sample.cubin: has code for sm_90, but the GPU is sm_80");
    HAS(err, "cuwright: -x: cannot open");
}

Test(command, names_stay_text) {
    char folder[] = "/tmp/cuwright-test-XXXXXX";
    char path[64];
    cr_assert_not_null(mkdtemp(folder));
    (void)snprintf(path, sizeof path, "%s/\xc3\xa9\x1b[2J\n\xff\xc2\x9b\"", folder);
    cr_assert_eq(symlink(built("modules/formats/sample.ptx"), path), 0);
    static const char shown[] = "/\xc3\xa9\\x1b[2J\\x0a\\xff\\xc2\\x9b\"";

    RUN(DONE, "inspect", path);
    HAS(out, shown);
    RUN(DONE, "inspect", path, "--json");
    json_t *root = json_loads(out, 0, NULL);
    const char *file = "";
    cr_assert_eq(json_unpack(root, "{s[{ss}]}", "units", "file", &file), 0);
    HAS(file, shown);
    json_decref(root);
    cr_assert_eq(unlink(path) | rmdir(folder), 0);

    RUN(BAD_INPUT, "inspect", path);
    cr_assert_null(strpbrk(err, "\x1b\xff\x9b"));
    RUN(BAD_INPUT, "inspect", "sample.ptx", "--filter", path);
    HAS(err, shown);
    RUN(USAGE, path);
    HAS(err, shown);
}

Test(command, a_failed_write_is_a_failure) {
    cr_assert_eq(run_into(open("/dev/full", O_WRONLY), ARGS("--version")), BAD_INPUT);
    HAS(err, "cannot write to standard output");
    cr_assert_eq(run_into(open("/dev/full", O_WRONLY), ARGS("inspect", "--json", "half_linked.a")),
                 BAD_INPUT);
    HAS(err, "cannot write to standard output: No space left");
}

static int run_into_closed_pipe(void (*on_signal)(int)) {
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    close(ends[0]);
    cr_assert_neq(signal(SIGPIPE, on_signal), SIG_ERR);
    return run_into(ends[1], ARGS("inspect", "sample.ptx"));
}

Test(command, a_closed_pipe_ends_it) {
    cr_assert_eq(run_into_closed_pipe(SIG_DFL), -SIGPIPE);
    cr_assert_str_empty(err);
    cr_assert_eq(run_into_closed_pipe(SIG_IGN), BAD_INPUT);
    HAS(err, "cannot write to standard output: Broken pipe\n");
}

Test(command, resolve) {
    RUN(DONE, "resolve", "fill<double>", "sample.so");
    cr_assert_str_eq(out, "_ZN2fx4fillIdEEvPT_j\n");
    RUN(DONE, "resolve", "gain@*", "sample.ptx", "user.o", "sample.cubin", "--sm", "90");
    cr_assert_str_eq(out, "_ZN2fx4gainE\n_ZN2fx4gainE\n");
    RUN(DONE, "resolve", "steps@2", "sample.ptx", "unlinked.a");
    HAS(out, "owner_cu");
    RUN(BAD_INPUT, "resolve", "gain", "sample.ptx", "sample.cubin");
    HAS(err, "gain@*");
    RUN(BAD_INPUT, "resolve", "gian", "sample.ptx");
    HAS(err, "fx::gain");
    cr_assert_str_empty(out);
}

static void expect_no_gpu(void) {
    RUN(NO_GPU, "doctor", "user.ptx", "absent");
    HAS(out, "driver: no usable GPU\n");
    HAS(out, "file user.ptx: readable, 1 unit, targets compute_75\n");
    HAS(out, "file absent: not readable\n    absent: cannot open");
    cr_assert_gt(strlen(err), strlen("cuwright: \n"));
}

Test(command, doctor_with_the_gpus_hidden) {
    cr_assert_eq(setenv("CUDA_VISIBLE_DEVICES", "-1", 1), 0);
    expect_no_gpu();
}

Test(command, doctor_on_this_machine) {
    if (cw_driver_get_info(&(cw_driver_info){.struct_size = sizeof(cw_driver_info)}) != CW_OK) {
        expect_no_gpu();
        HAS(err, cw_last_error());
        return;
    }
    RUN(DONE, "doctor");
    HAS(out, "driver: CUDA ");
    HAS(out, "device 0: ");
    HAS(out, "  managed variables: ");
    RUN(DONE, "doctor", "user.ptx", "owner.ptx");
    HAS(out, "  user.ptx:  loads together with the other files");
    HAS(out, "  owner.ptx: loads\n");
    RUN(BAD_INPUT, "doctor", "absent", "user.ptx", "sample_75.ptx");
    HAS(out, "  absent:        does not load\n");
    HAS(out, "  user.ptx:      does not load\n    user.ptx: needs sim::");
    HAS(out, "  sample_75.ptx: loads\n");
}
