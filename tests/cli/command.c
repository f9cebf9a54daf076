/* The cuwright command, run as a user runs it. */
#include "../support/support.h"

#include <fcntl.h>
#include <jansson.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DONE, BAD_INPUT, USAGE, NO_GPU };

/* Of the latest run. */
static char out[1 << 16];
static char err[1 << 16];

static void collect(int file, char *text, size_t size) {
    const ssize_t length = pread(file, text, size - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    close(file);
}

static int run_into(int out_file, const char *const *args) {
    const int err_file = memfd_create("err", 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out_file, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err_file, STDERR_FILENO);
    pid_t child;
    int status = 0;
    cr_assert_eq(
        posix_spawn(&child, built("src/cli/cuwright"), &actions, NULL, (char **)args, environ), 0);
    cr_assert_eq(waitpid(child, &status, 0), child);
    posix_spawn_file_actions_destroy(&actions);
    collect(out_file, out, sizeof out);
    collect(err_file, err, sizeof err);
    cr_assert(WIFEXITED(status), "%s", err);
    return WEXITSTATUS(status);
}

#define ARGS(...) ((const char *const[]){"cuwright", __VA_ARGS__, NULL})
#define RUN(wanted, ...) \
    cr_assert_eq(run_into(memfd_create("out", 0), ARGS(__VA_ARGS__)), wanted, "%s%s", out, err)
#define HAS(text, part) cr_assert_not_null(strstr(text, part), "\"%s\" is not in:\n%s", part, text)

static void enter_fixtures(void) {
    cr_assert_eq(chdir(built("modules/formats")), 0);
}

TestSuite(command, .init = enter_fixtures);

Test(command, help_and_version) {
    RUN(DONE, "--help");
    HAS(out, "usage: cuwright inspect FILE...");
    RUN(DONE, "inspect", "-h");
    HAS(out, "usage:");
    RUN(DONE, "--version");
    cr_assert(strncmp(out, "cuwright ", 9) == 0 && strchr(out, '.') && !*err);
}

Test(command, wrong_usage) {
#define MISUSE(message, ...)  \
    RUN(USAGE, __VA_ARGS__);  \
    cr_assert_str_empty(out); \
    HAS(err, message)

    MISUSE("give a command", NULL);
    MISUSE("not inspekt", "inspekt", "sample.ptx");
    MISUSE("give a file", "inspect");
    MISUSE("give a name and a file", "resolve", "gain");
    MISUSE("no option --frob", "inspect", "sample.ptx", "--frob");
    MISUSE("a value must follow --sm", "inspect", "sample.ptx", "--sm");
    MISUSE("not 9.0", "inspect", "sample.ptx", "--sm", "9.0");
    MISUSE("not 4294967386", "inspect", "sample.ptx", "--sm=4294967386");
    MISUSE("--json does not go with resolve", "resolve", "gain", "sample.ptx", "--json");
    MISUSE("--sm does not go with doctor", "doctor", "--sm", "90");
}

Test(command, inspect) {
    RUN(DONE, "inspect", "sample.cubin", "unlinked.a", "--sm", "sm_90");
    HAS(out, "unit 0: sample.cubin\n  targets  [sm_90]\n");
    HAS(out, "  kernel   fx::fill<double>(double*, unsigned int)\n"
             "           symbol _ZN2fx4fillIdEEvPT_j\n"
             "           params 8 at 0, 4 at 8\n");
    HAS(out, "  constant fx::gain, 4 bytes\n");
    HAS(out, "unit 2: unlinked.a (owner.o), relocatable\n");
    cr_assert_str_empty(err);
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
    expect_member(kernels, "{\"name\": \"tiled\", \"signature\": \"tiled(char, Tile, int*)\","
                           " \"symbol\": \"_Z5tiledc4TilePi\", \"params\": ["
                           "{\"offset\": 0, \"size\": 1}, {\"offset\": 128, \"size\": 128},"
                           " {\"offset\": 256, \"size\": 8}]}");
    expect_member(variables, "{\"name\": \"fx::shared_total\", \"space\": \"managed\","
                             " \"symbol\": \"_ZN2fx12shared_totalE\", \"size\": 8}");
    json_decref(root);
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
    RUN(USAGE, path);
    HAS(err, shown);
}

Test(command, a_failed_write_is_a_failure) {
    cr_assert_eq(run_into(open("/dev/full", O_WRONLY), ARGS("--version")), BAD_INPUT);
    HAS(err, "cannot write to standard output");
    cr_assert_eq(run_into(open("/dev/full", O_WRONLY), ARGS("inspect", "--json", "half_linked.a")),
                 BAD_INPUT);
    HAS(err, "cannot write to standard output");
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
    HAS(out, "  user.ptx: loads together with the other files");
    HAS(out, "  owner.ptx: loads\n");
    RUN(BAD_INPUT, "doctor", "absent", "user.ptx", "sample_75.ptx");
    HAS(out, "  absent: does not load\n");
    HAS(out, "  user.ptx: does not load\n    user.ptx: needs sim::");
    HAS(out, "  sample_75.ptx: loads\n");
}
