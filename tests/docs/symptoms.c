/* Makes the mistakes under "Symptoms" in docs/debugging.md on the fake driver. Whatever the column
 * "cuwright says" quotes must be the start of a message that one of them got, with … for what it
 * leaves out. */
#include "../driver/common.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Shared with a forked child. */
static struct {
    size_t count;
    char texts[64][1024];
} * heard;

/* A table's cell has no lines, so each run of white space becomes one space. */
static void hear(const char *kind, const char *message) {
    cr_assert_lt(heard->count, sizeof heard->texts / sizeof *heard->texts);
    char *text = heard->texts[heard->count++];
    (void)snprintf(text, sizeof *heard->texts, "%s: %s", kind, message);
    char *end = text;
    for (const char *at = text; *at; at++)
        if (!strchr(" \n", *at))
            *end++ = *at;
        else if (end[-1] != ' ')
            *end++ = ' ';
    *end = '\0';
}

static void refused(cw_status status) {
    hear(cw_status_name(status), cw_last_error());
}

static void hear_warnings(void) {
    for (char *rest = warnings, *line; (line = strsep(&rest, "\n"));)
        hear("warning", line);
}

/* Relative to modules/, so that messages have short paths. */
static cw_status load(const char *const *paths, size_t count) {
    cw_module_release(mod);
    graph = new_graph();
    return cw_module_load_files(ctx, paths, count, NULL, &mod);
}

#define LOAD(...) \
    load((const char *const[]){__VA_ARGS__}, sizeof(const char *[]){__VA_ARGS__} / sizeof(char *))

static void load_what_cannot_run(void) {
    refused(LOAD("formats/sample_100.cubin"));
    refused(LOAD("formats/owner_lto.fatbin"));
    refused(LOAD("formats/user.ptx"));

    static const char source[] = "#include <cstdio>\n__global__ void k() {}\n";
    refused(cw_module_load_memory(ctx, source, sizeof source, NULL, &mod));
    static const char newer[] = ".version 99.0\n.target sm_75\n.address_size 64\n.const .b32 k;\n";
    refused(cw_module_load_memory(ctx, newer, sizeof newer, NULL, &mod));
}

static void ask_for_wrong_names(void) {
    OK(LOAD("table.fatbin"));
    refused(ADD(constant, .module = mod, .symbol = "tabel", .value = cw_f32(0)));
    OK(LOAD("fill.fatbin"));
    refused(ADD_PROBE("fill<float>", CW_ARGS(cw_null(), cw_u32(0))));
    OK(LOAD("formats/emptied.cubin"));
    refused(ADD_PROBE("step", CW_ARGS(cw_null())));
}

static void write_constants_in_vain(void) {
    OK(LOAD("physics_setup.fatbin", "physics_step.fatbin"));
    refused(ADD(constant, .module = mod, .symbol = "dt", .value = cw_f64(1)));
    refused(ADD(constant, .module = mod, .symbol = "dt@*", .value = cw_f32(1)));
    OK(ADD(constant, .module = mod, .symbol = "dt@0", .value = cw_f64(1)));
    OK(ADD_PROBE("step", CW_ARGS(graph_buffer(16))));
    OK(cw_exec_launch(instantiate(graph), NULL, NULL));
    OK(LOAD("strays.ptx"));
    OK(ADD(constant, .module = mod, .symbol = "damping", .value = cw_f32(1)));
}

static cw_value named_buffer(const char *name) {
    cw_value buffer;
    OK(cw_graph_add_buffer(graph, name, 400, &buffer));
    return buffer;
}

static void launch_kernels_wrongly(void) {
    OK(LOAD("mistakes.fatbin"));
    const cw_value out = named_buffer("out");
    const cw_value in = named_buffer("in");
    OK(ADD_PROBE("affine", CW_ARGS(out, in, cw_u32(1))));
    OK(cw_graph_check(graph, NULL));
    new_input(graph, "gain", cw_f32(2));
    OK(ADD(constant, .module = mod, .symbol = "gain", .value = cw_i32(2)));
    OK(ADD_PROBE("plain", CW_ARGS(out, cw_i32(2), cw_i32(1))));
    OK(ADD_PROBE("take", CW_ARGS(cw_in(in), cw_out(out), cw_i32(0))));
    OK(ADD_PROBE("plain_size", CW_ARGS(out, cw_f64(1))));
    OK(ADD_PROBE("plain_size", CW_ARGS(cw_null(), cw_u64(1))));
    OK(ADD_PROBE("relu", CW_ARGS(cw_in(out), cw_u32(1))));
    OK(ADD_PROBE("reverse_rows", CW_ARGS(out, cw_i32(100))));
    OK(ADD_PROBE("two_phases", CW_ARGS(out, cw_i32(2))));
    OK(ADD(constant, .module = mod, .symbol = "length", .value = cw_u32(100)));
    OK(cw_graph_add_kernel(
        graph, PROBE("clamp_to_length", .grid = {1}, .block = {512}, CW_ARGS(out)), NULL));
    OK(cw_graph_check(graph, NULL));
    hear_warnings();
    *warnings = '\0';
}

static int queue_nothing(void *user, struct CUstream_st *stream, const cw_value *args) {
    (void)user, (void)stream, (void)args;
    return 0;
}

static void add_wrong_nodes(void) {
    OK(LOAD("fill.fatbin"));
    cw_value out;
    OK(cw_graph_add_buffer(graph, "out", 800, &out));
    refused(ADD_PROBE("fill<double>", CW_ARGS(out, cw_u64(100))));
    refused(ADD_PROBE("fill<double>", CW_ARGS(out, cw_u32(100)), .shared_bytes = 1 << 20));
    refused(ADD(kernel, .module = mod, .kernel = "fill<double>", .grid = {1}, .block = {64, 32},
                CW_ARGS(out, cw_u32(100))));
    refused(cw_launch(PROBE("fill<double>", .grid = {4096}, .block = {32},
                            .flags = CW_KERNEL_COOPERATIVE, CW_ARGS(cw_null(), cw_u32(0))),
                      NULL));
    refused(ADD(copy, .to = graph_buffer(400), .from = out));
    OK(ADD(copy, .to = graph_buffer(800), .from = out));
    OK(ADD(capture, .callback = queue_nothing));
    instantiate(graph);

    static double pageable[100];
    refused(cw_launch(
        PROBE("fill<double>", ONE_THREAD, CW_ARGS(cw_host(pageable, sizeof pageable), cw_u32(100))),
        NULL));
    refused(cw_launch(PROBE("fill<double>", ONE_THREAD,
                            CW_ARGS(cw_device((uintptr_t)pageable, sizeof pageable), cw_u32(100))),
                      NULL));

    graph = new_graph();
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 1 << 30), &(cw_value){0}, NULL));
    refused(cw_exec_launch(instantiate(graph), NULL, NULL));

    cw_graph *body = new_graph();
    OK(cw_graph_add_alloc(body, CW_DESC(alloc, .size = 4), &(cw_value){0}, NULL));
    refused(ADD(while, .body = body, .max_iterations = cw_u32(2)));
}

static void call_back(void *user, const cw_value *args) {
    (void)args;
    (void)user;
    refused(cw_context_wait(ctx));
}

static void call_from_wrong_places(void) {
    graph = new_graph();
    OK(ADD(host, .callback = call_back));
    run(instantiate(graph));

    const pid_t child = fork();
    if (child == 0) {
        refused(cw_context_wait(ctx));
        _exit(0);
    }
    cr_assert_eq(waitpid(child, NULL, 0), child);
}

static void crash(void) {
    fake_trouble *trouble = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cw_fake_trouble");
    *trouble = (fake_trouble){
        .countdown = 1, .error = CUDA_ERROR_ILLEGAL_ADDRESS, .spares_switches = true};
    refused(cw_symbol_write(symbol_of(mod, "level<double>"), &(double){0}, sizeof(double)));
}

static bool fits(const char *message, const char *quote) {
    for (bool first = true;; first = false) {
        const char *gap = strstr(quote, "…");
        const size_t length = gap ? (size_t)(gap - quote) : strlen(quote);
        const char *found = memmem(message, strlen(message), quote, length);
        if (!found || (first && found != message))
            return false;
        if (!gap)
            return true;
        message = found + length;
        quote = gap + strlen("…");
    }
}

static void expect_heard(const char *quote) {
    for (size_t i = 0; i < heard->count; i++)
        if (fits(heard->texts[i], quote))
            return;
    for (size_t i = 0; i < heard->count; i++)
        if (strncmp(heard->texts[i], quote, strcspn(quote, ":")) == 0)
            (void)fprintf(stderr, "heard: %s\n", heard->texts[i]);
    cr_expect_fail("docs/debugging.md quotes what no mistake got: %s", quote);
}

/* Returns how many quotes the row's third cell has. */
static size_t check_row(char *row) {
    char *cell = NULL;
    for (int bars = 0; bars <= 3; bars++)
        cell = strsep(&row, "|");
    size_t count = 0;
    for (; strsep(&cell, "`") && cell; count++)
        expect_heard(strsep(&cell, "`"));
    return count;
}

Test(symptoms, the_page_quotes_what_the_library_says, .fini = close_scene) {
    heard = mmap(NULL, sizeof *heard, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    cr_assert_neq(heard, MAP_FAILED);
    use_fake_driver(CUDA_VERSION, NULL);
    open_fake_scene();
    cr_assert_eq(chdir(built("modules")), 0);
    mod = NULL; /* the scene releases its own */

    launch_kernels_wrongly();
    load_what_cannot_run();
    ask_for_wrong_names();
    write_constants_in_vain();
    add_wrong_nodes();
    call_from_wrong_places();
    crash();
    hear_warnings();
    OK(cw_module_release(mod));

    size_t size;
    size_t quotes = 0;
    char *page = read_file(built("tests/docs/debugging.md"), &size);
    for (char *rest = strstr(page, "\n## Symptoms\n"), *line; (line = strsep(&rest, "\n"));)
        if (*line == '|')
            quotes += check_row(line);
    free(page);
    cr_assert_gt(quotes, 0);
}
