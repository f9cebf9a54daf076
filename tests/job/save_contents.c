/* The memory, the variables and the files of a saved job, on the fake driver. */
#include "driver/api.h"
#include "save_common.h"

#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(saving_contents, .init = open_fake_saves, .fini = close_jobs);

/* ---- Memory ---- */

static void expect_loaded(const char *name, size_t offset, const void *wanted, size_t size) {
    cw_buffer *buffer;
    char *got = malloc(size);
    OK(cw_job_find_buffer(job, name, &buffer));
    OK(cw_buffer_read(buffer, offset, got, size));
    cr_assert_eq(memcmp(got, wanted, size), 0, "%s is %s", name, items_of(name));
    OK(cw_buffer_release(buffer));
    free(got);
}

Test(saving_contents, ranges_that_overlap_become_one_buffer_with_the_same_alignment) {
    static _Alignas(16) char pageable[32] = "\x93NUMPY is not a header here";
    CUdeviceptr base;
    OK(CW_CU(cuCtxPushCurrent, ctx->handle));
    OK(CW_CU(cuMemAlloc, &base, 2048));
    const uint64_t own = (base + 511) / 512 * 512;
    memcpy((char *)own + 520, "foreign!", 8); /* the fake's memory is the host's */
    cw_buffer *x = new_named("x", 16, 0);
    OK(cw_buffer_write(x, 0, "0123456789abcdef", 16));
    cw_buffer *borrowed;
    OK(cw_buffer_borrow(ctx, CW_DESC(foreign, .name = "lent", .address = own + 1028, .size = 4),
                        &borrowed));

    OK(ADD(copy, .to = cw_device(own + 524, 8), .from = cw_host(pageable + 20, 8)));
    OK(ADD(copy, .to = cw_host(pageable, 8), .from = cw_device(own + 520, 8)));
    OK(ADD(copy, .to = cw_host(pageable + 8, 4), .from = cw_device(cw_buffer_address(x) + 4, 4)));
    OK(ADD(copy, .to = cw_buf(borrowed), .from = cw_host(pageable + 10, 4)));
    OK(ADD(copy, .to = cw_slice(cw_host(pageable + 8, 6), 6, 0),
           .from = cw_slice(cw_device(own, 4), 0, 0)));
    SAME_TEXT(strstr(round_trip(), "`buffers`"),
              "`buffers`: {\n"
              "    `buffer`: `u8[20] = @job.json.data/buffer.npy`,\n"
              "    `buffer_2`: `pinned u8[12] = @job.json.data/buffer_2.npy`,\n"
              "    `buffer_3`: `pinned u8[8] = @job.json.data/buffer_3.npy`,\n"
              "    `buffer_4`: `pinned u8[14] = @job.json.data/buffer_4.npy`,\n"
              "    `x`: `u8[16] = @job.json.data/x.npy`,\n"
              "    `lent`: `u8[8] = @job.json.data/lent.npy`\n"
              "  },\n"
              "  `nodes`: [\n"
              "    {`copy`: `buffer[12:20]`, `from`: `buffer_2[4:12]`},\n"
              "    {`copy`: `buffer_3`, `from`: `buffer[8:16]`},\n"
              "    {`copy`: `buffer_4[8:12]`, `from`: `x[4:8]`},\n"
              "    {`copy`: `lent[4:8]`, `from`: `buffer_4[10:14]`},\n"
              "    {`copy`: `buffer_4[14:14]`, `from`: `null`}\n"
              "  ]\n"
              "}\n");
    expect_loaded("buffer", 0, "\0\0\0\0\0\0\0\0foreign!", 16);
    expect_loaded("buffer_2", 4, pageable + 20, 8);
    expect_loaded("buffer_3", 0, pageable, 8);
    expect_loaded("x", 0, "0123456789abcdef", 16);
    OK(cw_buffer_release(borrowed));

    OK(CW_CU(cuMemFree, base));
    FAILS(cw_graph_save(graph, FIRST), CW_E_INVALID, "CUDA did not allocate or has freed");
}

Test(saving_contents, an_exec_has_its_present_inputs_and_its_own_nodes) {
    enum { LARGE = (3 << 20) + 5 };
    static char pattern[LARGE];
    for (size_t i = 0; i < LARGE; i++)
        pattern[i] = (char)(i % 251);
    cw_buffer *large = new_named("large", LARGE, 0);
    OK(cw_buffer_write(large, 0, pattern, LARGE));
    const cw_value to = new_input(graph, "to", word_of(new_named("unused", 4, 0), 0));
    const cw_value bytes = new_input(graph, "bytes", cw_bytes("abcd", 4));
    OK(ADD(copy, .to = to, .from = bytes));
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 8), &(cw_value){0}, NULL));
    cw_exec *exec;
    OK(cw_graph_instantiate(graph, CW_DESC(exec, .flags = CW_EXEC_IN_ORDER), &exec));
    OK(ADD(host, .callback = do_nothing));
    OK(cw_exec_set(exec, to, word_of(large, 0)));
    OK(cw_exec_set(exec, bytes, cw_bytes("wxyz", 4)));
    OK(cw_exec_launch(exec, NULL, NULL));
    OK(cw_exec_save(exec, FIRST));
    OK(cw_exec_release(exec));
    SAME_TEXT(saved_text(),
              "{\n"
              "  `cuwright`: 1,\n"
              "  `note`: `Its exec ran the nodes one after another, as CW_IN_ORDER=1 does.`,\n"
              "  `buffers`: {\n"
              "    `large`: `u8[3145733] = @job.json.data/large.npy`\n"
              "  },\n"
              "  `inputs`: {\n"
              "    `to`: `large[0:4]`,\n"
              "    `bytes`: `hex(7778797a)`\n"
              "  },\n"
              "  `nodes`: [\n"
              "    {`copy`: `to`, `from`: `bytes`},\n"
              "    {`alloc`: `memory`, `type`: `u8[8]`}\n"
              "  ]\n"
              "}\n");
    OK(cw_job_load_file(ctx, FIRST, NULL, &job));
    expect_loaded("large", 0, memcpy(pattern, (char[]){'w', 'x', 'y', 'z'}, 4), LARGE);
}

Test(saving_contents, an_address_inside_a_buffer_draws_a_warning) {
    cw_buffer *table = new_named("table", 16, 0);
    cw_buffer *x = new_named("x", 16, 0);
    OK(ADD(copy, .to = cw_buf(x), .from = cw_buf(table)));
    OK(cw_graph_save(graph, FIRST));
    SAME_TEXT(warnings, "");
    OK(cw_buffer_write(table, 8, &(uint64_t){cw_buffer_address(x) + 4}, 8));
    OK(cw_graph_save(graph, FIRST));
    HOLDS(warnings, FIRST ": buffer 'table' seems to hold an address in 'x' at byte 8");
}

/* ---- Variables ---- */

static void write_symbol(const char *name, size_t offset, const void *data, size_t size) {
    OK(cw_symbol_write_at(symbol_of(mod, name), offset, data, size));
}

/* Runs a constant node that is in no graph that is saved. */
static void store_in(const char *symbol, size_t offset, cw_value value) {
    cw_graph *other = new_graph();
    OK(ADD_TO(other, constant, .module = mod, .symbol = symbol, .offset = offset, .size = 8,
              .value = value));
    run(instantiate(other));
}

Test(saving_contents, written_variables_become_setup_with_addresses_as_what_they_point_to) {
    static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                              ".const .f64 dt;\n.const .u32 steps;\n.const .u32 unwritten;\n"
                              ".global .u32 counter;\n.const .align 8 .u64 target;\n"
                              ".const .align 8 .b8 large_constant[400];\n"
                              ".global .align 8 .b8 large_table[5000];\n"
                              ".entry idle() { ret; }\n";
    write_file("units.ptx", ptx, strlen(ptx));
    OK(ADD_PROBE("count", .name = "first"));
    OK(cw_module_load_files(ctx, (const char *[]){"units.ptx", "units.ptx"}, 2, NULL, &mod));
    OK(ADD(constant, .module = mod, .symbol = "unwritten@*", .value = cw_u32(1)));
    OK(cw_module_release(mod));
    write_symbol("dt@*", 0, &(double){0.25}, 8);
    write_symbol("steps@*", 0, &(int){7}, 4);
    write_symbol("steps@1", 0, &(int){8}, 4);
    write_symbol("large_constant@0", 3, "ab", 2);
    write_symbol("large_constant@0", 5, "c", 1);
    store_in("large_constant@0", 8, cw_var(symbol_of(mod, "counter@1")));
    write_symbol("large_constant@0", 16, (char[260]){[256] = 1}, 260);
    store_in("target@1", 0, word_of(new_named("elsewhere", 16, 0), 1));
    write_symbol("large_table@0", 1000, "data", 4);
    const char *text = round_trip();
    HOLDS(text, "`setup`: [\n"
                "    {`constant`: `dt@*`, `module`: `units`, `value`: `f64(0.25)`},\n"
                "    {`constant`: `large_constant@0`, `module`: `units`, `offset`: 3, `size`: 3, "
                "`value`: `hex(616263)`},\n"
                "    {`constant`: `large_constant@0`, `module`: `units`, `offset`: 8, `size`: 8, "
                "`value`: `var('counter@1', units)`},\n"
                "    {`constant`: `large_constant@0`, `module`: `units`, `offset`: 16, `size`: "
                "256, `value`: `hex(0000");
    HOLDS(text,
          "0000)`},\n"
          "    {`constant`: `large_constant@0`, `module`: `units`, `offset`: 272, `size`: 4, "
          "`value`: `hex(01000000)`},\n"
          "    {`copy`: `var('large_table@0', units)[1000:1004]`, `from`: `large_table_data`},\n"
          "    {`constant`: `steps@0`, `module`: `units`, `value`: `u32(7)`},\n"
          "    {`constant`: `steps@1`, `module`: `units`, `value`: `u32(8)`},\n"
          "    {`constant`: `target@1`, `module`: `units`, `value`: `elsewhere[4:16]`}\n"
          "  ],\n");
    expect_loaded("large_table_data", 0, "data", 4);
}

Test(saving_contents, the_address_of_an_execs_own_memory_is_left_to_the_node_that_stores_it) {
    const cw_value on = new_input(graph, "on", cw_u8(1));
    OK(ADD(constant, .module = mod, .symbol = "target", .value = graph_buffer(4), .enabled = on));
    cw_exec *exec = instantiate(graph);
    run(exec);
    OK(cw_exec_save(exec, FIRST));
    LACKS(saved_text(), "setup");
    OK(cw_exec_set(exec, on, cw_u8(0)));
    FAILS(cw_exec_save(exec, FIRST), CW_E_UNSUPPORTED,
          "variable 'target': the bytes at offset 0 are the address", "enable a constant node");

    graph = new_graph();
    OK(ADD_PROBE("store_through_constant", CW_ARGS(cw_i32(1))));
    FAILS(cw_graph_save(graph, FIRST), CW_E_UNSUPPORTED, "variable 'target'",
          "name that memory in a node's .uses");
}

/* ---- Files ---- */

/* The paths that match, each on a line. */
static const char *list_files(const char *pattern) {
    static char text[1024];
    glob_t found = {0};
    (void)glob(pattern, GLOB_PERIOD, NULL, &found);
    char *end = stpcpy(text, "");
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (found.gl_pathv[i][strlen(found.gl_pathv[i]) - 1] != '.')
            end = stpcpy(stpcpy(end, end > text ? "\n" : ""), found.gl_pathv[i]);
    globfree(&found);
    return text;
}

static void append_to(const char *path) {
    FILE *file = fopen(path, "a");
    cr_assert(file && fputs("mine", file) >= 0 && fclose(file) == 0);
}

Test(saving_contents, a_failed_save_leaves_the_old_job_whole) {
    cw_buffer *x = new_named("x", 4, 0);
    OK(ADD(fill, .to = cw_buf(x)));
    OK(ADD(fill, .to = cw_buf(new_named("unchanged", 4, 0))));
    OK(cw_buffer_write(x, 0, "old", 4));
    OK(cw_graph_save(graph, FIRST));
    char *before = strdup(list_files(FIRST ".data/*"));

    /* First a data file is too large, and then the job file. */
    OK(cw_buffer_write(x, 0, "new", 4));
    OK(ADD(fill, .to = cw_buf(new_named("large", 1000, 0))));
    (void)new_input(graph, "long", cw_bytes((char[2000]){0}, 2000));
    struct rlimit limit;
    cr_assert(getrlimit(RLIMIT_FSIZE, &limit) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    for (rlim_t most = 1000; most <= 2000; most += 1000) {
        cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){most, limit.rlim_max}), 0);
        const cw_status statuses[] = {cw_graph_save(graph, SECOND), cw_graph_save(graph, FIRST)};
        cr_assert_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
        FAILS(statuses[1], CW_E_IO, most == 1000 ? "buffer 'large'" : "cannot write " FIRST ":",
              "File too large");
        cr_assert_eq(statuses[0], CW_E_IO);
        SAME_TEXT(list_files("second/*"), "");
        SAME_TEXT(list_files("first/*"), FIRST "\n" FIRST ".data");
        SAME_TEXT(list_files(FIRST ".data/*"), before);
    }
    free(before);
    OK(cw_job_load_file(ctx, FIRST, NULL, &job));
    expect_loaded("x", 0, "old", 4);

    FAILS(cw_graph_save(graph, "missing/job.json"), CW_E_IO, "No such file");
    FAILS(cw_graph_save(graph, "second"), CW_E_IO, "not a regular file");
    FAILS(cw_graph_save(graph, "second/\xff"), CW_E_UNSUPPORTED, "not printable UTF-8");
    append_to(SECOND ".data");
    FAILS(cw_graph_save(graph, SECOND), CW_E_IO, "Not a directory");
    SAME_TEXT(list_files("second*"), "second");
}

Test(saving_contents, saving_again_removes_only_what_earlier_saves_wrote) {
    cw_buffer *x = new_named("x", 4, 0);
    OK(ADD(fill, .to = cw_buf(x)));
    OK(ADD(fill, .to = cw_buf(new_named("../edited", 4, 0))));
    OK(cw_graph_save(graph, FIRST));
    char *stale = strdup(list_files(FIRST ".data/x-*"));
    char *edited = strdup(list_files(FIRST ".data/2-*"));
    append_to(edited);
    append_to(FIRST ".data/x-01234567.npy");
    cr_assert_eq(link(stale, FIRST ".data/copy.npy"), 0);

    OK(cw_buffer_write(x, 0, "new", 4));
    OK(cw_graph_save(graph, FIRST));
    cr_assert_neq(access(stale, F_OK), 0);
    OK(cw_job_load_file(ctx, FIRST, NULL, &job));
    expect_loaded("x", 0, "new", 4);

    OK(cw_graph_save(new_graph(), FIRST));
    char wanted[256];
    (void)snprintf(wanted, sizeof wanted,
                   "%s\n" FIRST ".data/copy.npy\n" FIRST ".data/x-01234567.npy", edited);
    SAME_TEXT(list_files(FIRST ".data/*"), wanted);
    free(stale);
    free(edited);

    OK(cw_graph_save(graph, "second/ {n}.json"));
    OK(cw_job_release(job));
    OK(cw_job_load_file(ctx, "second/ {n}.json", NULL, &job));
    OK(cw_graph_save(new_graph(), "second/ {n}.json"));
    SAME_TEXT(list_files("second/*"), "second/ {n}.json");
}

static void *save_often(void *of) {
    cw_status status = CW_OK;
    for (int i = 0; i < 50 && status == CW_OK; i++)
        status = cw_graph_save(of, FIRST);
    return (void *)(uintptr_t)status;
}

Test(saving_contents, saves_to_one_path_take_turns) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, save_often,
                                    filling(cw_buf(new_named(i ? "x" : "y", 4, 0)))),
                     0);
    for (int i = 0; i < 2; i++) {
        void *status;
        cr_assert(pthread_join(threads[i], &status) == 0 && !status);
    }
    OK(cw_job_load_file(ctx, FIRST, NULL, &job));
    LACKS(list_files(FIRST ".data/*"), "\n");
}
