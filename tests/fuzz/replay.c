/* The fuzz targets on fixed inputs. These tests do most under the sanitizers. */
#include "../support/random.h"
#include "../support/support.h"
#include "fuzz.h"

#include <glob.h>
#include <sys/mman.h>
#include <unistd.h>

/* Some inputs once took for ever. */
TestSuite(replay, .timeout = 300);

/* The bytes end where a page that cannot be read begins, since the sanitizers do not see into
 * libelf and the codecs. */
static void run_at_the_edge(fuzz_target *target, const char *bytes, size_t size) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t room = (size / page + 1) * page;
    uint8_t *block =
        mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(block != MAP_FAILED && mprotect(block + room, page, PROT_NONE) == 0);
    target((cw_span){memcpy(block + room - size, bytes, size), size});
    munmap(block, room + page);
}

static glob_t find_files(const char *pattern) {
    glob_t found;
    cr_assert_eq(glob(pattern, GLOB_BRACE, NULL, &found), 0, "nothing matches %s", pattern);
    return found;
}

Test(replay, inputs_that_once_failed) {
    glob_t inputs = find_files(built("tests/fuzz/*.input"));
    for (size_t i = 0; i < inputs.gl_pathc; i++) {
        const char *name = strrchr(inputs.gl_pathv[i], '/') + 1;
        char *target_name = strndup(name, strcspn(name, "-"));
        fuzz_target *target = fuzz_target_named(target_name);
        cr_assert_not_null(target, "%s", name);
        size_t size;
        char *bytes = read_file(inputs.gl_pathv[i], &size);
        run_at_the_edge(target, bytes, size);
        free(bytes);
        free(target_name);
    }
    globfree(&inputs);
}

static void change_a_byte(char *bytes, size_t size) {
    /* The headers are at both ends. */
    const size_t edge = random_below(size < 2048 ? size : 2048);
    const size_t places[] = {edge % 256, size - 1 - edge, random_below(size)};
    const char values[] = {'\xff', (char)random_below(256), bytes[random_below(size)]};
    char *at = &bytes[places[random_below(3)]];
    *at = values[random_below(3)];
}

/* Whole, and then cut short, or with a few wrong bytes. */
static void run_damaged(fuzz_target *target, const char *bytes, size_t size, size_t rounds) {
    run_at_the_edge(target, bytes, size);
    char *changed = malloc(size);
    for (size_t round = 0; round < rounds; round++) {
        memcpy(changed, bytes, size);
        for (size_t left = round % 5; left; left--)
            change_a_byte(changed, size);
        run_at_the_edge(target, changed, round % 5 ? size : random_below(size));
    }
    free(changed);
}

static void run_files(fuzz_target *target, const char *pattern) {
    glob_t seeds = find_files(built("%s", pattern));
    for (size_t i = 0; i < seeds.gl_pathc; i++) {
        size_t size;
        char *bytes = read_file(seeds.gl_pathv[i], &size);
        run_damaged(target, bytes, size, 1000);
        free(bytes);
    }
    globfree(&seeds);
}

Test(replay, damaged_fatbins) {
    run_files(fuzz_fatbin, "modules/formats/{sample_*,several}.fatbin");
}

Test(replay, damaged_host_files) {
    run_files(fuzz_fatbin, "modules/formats/{sample.o,linked.so,half_linked.a}");
}

Test(replay, damaged_cubins) {
    run_files(fuzz_cubin, "modules/formats/*.cubin");
}

Test(replay, damaged_ptx) {
    run_files(fuzz_ptx, "modules/formats/{handwritten,sample_debug,user}.ptx");
}

Test(replay, damaged_ptx_is_rewritten) {
    run_files(fuzz_rewrite, "modules/{fixed,filter,chain}.ptx");
}

Test(replay, damaged_names) {
    static const char lines[] = "fx::fill<double>(double *out, unsigned)@0\n"
                                "_ZN2fx4fillIdEEvPT_j\n"
                                "_Z2kfIZ4hostvEUlvE_EvT_\n"
                                "__nv_static_25__a2f3d5de_4_s_cu_4ad88717__Z2kpIJfPcsEEviDpT_\n"
                                "_ZN34_INTERNAL_a2f3d5de_4_s_cu_4ad887172fx4gainE\n";
    run_damaged(fuzz_names, lines, strlen(lines), 5000);
}

Test(replay, damaged_jobs) {
    run_files(fuzz_job, "tests/fuzz/job-*.input");
    run_files(fuzz_expression, "tests/fuzz/expression-*.input");
    run_files(fuzz_npy, "tests/fuzz/npy-*.input");
    run_files(fuzz_oneliner, "tests/fuzz/oneliner-*.input");
}
