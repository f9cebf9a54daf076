#include "scene.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

cw_context *ctx;
cw_module *mod;
cw_graph *graph;
char warnings[4096];

/* One member is set. */
typedef struct object {
    cw_context *context;
    cw_module *module;
    cw_buffer *buffer;
    cw_stream *stream;
    cw_event *event;
    cw_symbol *symbol;
    cw_graph *graph;
    cw_exec *exec;
} object;

static object made[256];
static size_t made_count;
static cw_buffer *gate;

static object keep(object fresh) {
    cr_assert_lt(made_count, sizeof made / sizeof *made);
    made[made_count++] = fresh;
    return fresh;
}

#define KEEP(member, pointer) keep((object){.member = (pointer)}).member

static void release(object each) {
    (void)cw_context_release(each.context);
    (void)cw_module_release(each.module);
    (void)cw_buffer_release(each.buffer);
    (void)cw_stream_release(each.stream);
    (void)cw_event_release(each.event);
    (void)cw_symbol_release(each.symbol);
    (void)cw_graph_release(each.graph);
    (void)cw_exec_release(each.exec);
}

/* A skipped test has no use for the slow search for leaks, or for writing coverage counts. */
static void exit_at_once(void) {
    _exit(0);
}

void need_gpu(void) {
    cw_driver_info info = {.struct_size = sizeof info};
    if (cw_driver_get_info(&info) == CW_OK)
        return;
    const char *required = getenv("CW_REQUIRE_GPU");
    if (required && strcmp(required, "1") == 0)
        cr_assert_fail("CW_REQUIRE_GPU=1, but %s", cw_last_error());
    cr_assert_eq(atexit(exit_at_once), 0);
    cr_skip_test("needs a GPU");
}

void find_driver_function(const char *name, void *pointer) {
    void *function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    cr_assert_not_null(function, "%s", name);
    memcpy(pointer, &function, sizeof function);
}

static void note_warning(void *user, const char *message) {
    (void)user;
    const size_t used = strlen(warnings);
    (void)snprintf(warnings + used, sizeof warnings - used, "%s\n", message);
}

void open_scene(uint32_t plan_for_sm) {
    OK(cw_context_create(CW_DESC(context, .plan_for_sm = plan_for_sm, .log = note_warning), &ctx));
    keep((object){.context = ctx});
    mod = load_module("probes.fatbin");
    graph = new_graph();
}

void open_planned_scene(void) {
    open_scene(MODULE_SM);
}

void open_cubin_scene(void) {
    open_planned_scene();
    mod = load_module("probes.cubin");
}

void open_gpu_scene(void) {
    need_gpu();
    open_scene(0);
}

/* Oldest first, so that every test releases objects before those that use them. */
void close_scene(void) {
    if (gate)
        open_gate();
    for (size_t i = 0; i < made_count; i++)
        release(made[i]);
    memset(made, 0, sizeof made); /* so that a leak checker can tell */
    made_count = 0;
    ctx = NULL;
    mod = NULL;
    graph = NULL;
    gate = NULL;
}

cw_module *load_module_with(const char *file, const cw_module_desc *desc) {
    cw_module *module;
    OK(cw_module_load_file(ctx, built("modules/%s", file), desc, &module));
    return KEEP(module, module);
}

cw_module *load_module(const char *file) {
    return load_module_with(file, NULL);
}

cw_buffer *new_buffer(size_t size, uint32_t flags) {
    cw_buffer *buffer;
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .size = size, .flags = flags), &buffer));
    return KEEP(buffer, buffer);
}

cw_stream *new_stream(void) {
    cw_stream *stream;
    OK(cw_stream_create(ctx, NULL, &stream));
    return KEEP(stream, stream);
}

cw_event *new_event(uint32_t flags) {
    cw_event *event;
    OK(cw_event_create(ctx, CW_DESC(event, .flags = flags), &event));
    return KEEP(event, event);
}

cw_symbol *symbol_of(cw_module *module, const char *name) {
    cw_symbol *symbol;
    OK(cw_module_find_symbol(module, name, &symbol));
    return KEEP(symbol, symbol);
}

cw_graph *new_graph(void) {
    cw_graph *fresh;
    OK(cw_graph_create(ctx, NULL, &fresh));
    return KEEP(graph, fresh);
}

cw_exec *instantiate_with(cw_graph *of, uint32_t flags) {
    cw_exec *exec;
    OK(cw_graph_instantiate(of, CW_DESC(exec, .flags = flags), &exec));
    return KEEP(exec, exec);
}

cw_exec *instantiate(cw_graph *of) {
    return instantiate_with(of, 0);
}

cw_exec *instantiate_checked(cw_graph *of) {
    return instantiate_with(of, CW_EXEC_CHECKED);
}

cw_value new_input(cw_graph *of, const char *name, cw_value initial) {
    cw_value input;
    OK(cw_graph_add_input(of, name, initial, &input));
    return input;
}

cw_value graph_buffer(size_t size) {
    cw_value buffer;
    OK(cw_graph_add_buffer(graph, NULL, size, &buffer));
    return buffer;
}

const char *edges(void) {
    static char text[512];
    cw_node from[32];
    cw_node to[32];
    size_t count = 32;
    OK(cw_graph_get_edges(graph, from, to, &count));
    text[0] = '\0';
    for (size_t i = 0; i < count; i++)
        (void)snprintf(text + strlen(text), sizeof text - strlen(text), "%s%u>%u", i ? " " : "",
                       from[i], to[i]);
    return text;
}

void add_increment(cw_graph *owner, cw_value word, cw_value amount) {
    OK(cw_graph_add_kernel(owner,
                           PROBE("add", ONE_THREAD, .flags = CW_KERNEL_NO_GLOBALS,
                                 CW_ARGS(word, cw_in(word), amount, cw_u32(1))),
                           NULL));
}

void do_nothing(void *user, const cw_value *args) {
    (void)user, (void)args;
}

cw_value word_of(cw_buffer *buffer, size_t index) {
    return cw_slice(cw_buf(buffer), index * sizeof(int), sizeof(int));
}

const char *run_side_by_side(cw_value word, cw_value on) {
    enum { EXECS = 6, LAUNCHES = 50 };
    cw_buffer *out = new_buffer(sizeof(int[EXECS]), 0);
    cw_exec *execs[EXECS];
    cw_stream *streams[EXECS];
    for (size_t i = 0; i < EXECS; i++) {
        execs[i] = instantiate(graph);
        streams[i] = new_stream();
        OK(cw_exec_set(execs[i], word, word_of(out, i)));
        if (on.kind != CW_VALUE_NONE)
            OK(cw_exec_set(execs[i], on, cw_u8(i % 2)));
    }
    for (size_t i = 0; i < (size_t)EXECS * LAUNCHES; i++)
        OK(cw_exec_launch(execs[i % EXECS], streams[i % EXECS], NULL));
    return ints_of(out, EXECS);
}

const char *ints_of(cw_buffer *buffer, size_t count) {
    static char text[1024];
    text[0] = '\0';
    for (size_t i = 0; i < count; i++)
        (void)snprintf(text + strlen(text), sizeof text - strlen(text), "%s%d", i ? " " : "",
                       read_int(buffer, i));
    return text;
}

void run(cw_exec *exec) {
    OK(cw_exec_launch(exec, NULL, NULL));
    OK(cw_exec_wait(exec, 0));
}

int read_int(cw_buffer *buffer, size_t index) {
    int value = -1;
    OK(cw_buffer_read(buffer, index * sizeof value, &value, sizeof value));
    return value;
}

void close_gate(cw_stream *stream) {
    gate = new_buffer(sizeof(int), CW_BUFFER_HOST);
    cw_module *own = load_module("probes.fatbin"); /* so that nothing else is ordered behind it */
    OK(cw_launch(
        CW_DESC(kernel, .module = own, .kernel = "gate", ONE_THREAD, CW_ARGS(cw_in(cw_buf(gate)))),
        stream));
}

void open_gate(void) {
    *(volatile int *)cw_buffer_data(gate) = 1;
}
