#include "stage.h"

#include "capturing.h"
#include "driver/api.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

stage_props stage;

typedef struct owner {
    unsigned destroyed;
    bool disowned;
} owner;

static owner owners[32];
static size_t owner_count;

void *new_owner(void) {
    cr_assert_lt(owner_count, sizeof owners / sizeof *owners);
    owners[owner_count] = (owner){0};
    return &owners[owner_count++];
}

void destroy_owner(void *user) {
    ((owner *)user)->destroyed++;
}

size_t mark_owners(void) {
    return owner_count;
}

void disown_since(size_t mark) {
    for (size_t i = mark; i < owner_count; i++)
        owners[i].disowned = true;
}

static void count_from(int start, int *words) {
    for (int i = 0; i < WORD_COUNT; i++)
        words[i] = start + i;
}

void add_inputs(void) {
    stage.number = new_input(graph, "number", cw_i32(7));
    stage.on = new_input(graph, "on", cw_u32(1));
    stage.count = new_input(graph, "count", cw_u32(2));
    stage.bytes = new_input(graph, "bytes", cw_bytes("abc", 4));
    stage.memory = new_input(graph, "memory", word_of(stage.results, 0));
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(a, b);
}

static void note_warning(void *user, const char *message) {
    (void)user;
    cr_assert_lt(stage.warning_count, MOST_WARNINGS);
    char *copy = stage.warnings[stage.warning_count];
    (void)snprintf(copy, sizeof *stage.warnings, "%s", message);
    char *address = strstr(copy, "0x");
    if (address)
        *address = '\0';
    if (!bsearch(copy, stage.warnings, stage.warning_count, sizeof *stage.warnings, compare_texts))
        qsort(stage.warnings, ++stage.warning_count, sizeof *stage.warnings, compare_texts);
}

static void open_stage_with(cw_context_desc desc) {
    stage = (stage_props){0};
    owner_count = 0;
    desc.user = new_owner();
    desc.destroy = destroy_owner;
    OK(cw_context_create(&desc, &ctx));
    mod = load_module("probes.cubin");
    graph = new_graph();

    stage.results = new_buffer(sizeof stage.pageable, 0);
    stage.pinned = new_buffer(sizeof stage.pageable, CW_BUFFER_HOST);
    count_from(100, stage.pageable);
    OK(cw_buffer_write(stage.results, 0, stage.pageable, sizeof stage.pageable));
    count_from(200, cw_buffer_data(stage.pinned));
    count_from(300, stage.pageable);
    stage.stream = new_stream();
    stage.event = new_event(CW_EVENT_TIMING);
    stage.first = symbol_of(mod, "first");
    add_inputs();
}

void open_stage(void) {
    open_stage_with(*CW_DESC(context, .flags = 0));
}

void make_stage_strict(void) {
    close_stage();
    open_stage_with(*CW_DESC(context, .flags = CW_CONTEXT_STRICT, .log = note_warning));
}

void capture_on_stage(cw_stream *stream) {
    begin_capture(stream);
    stage.captured = stream;
}

void close_stage(void) {
    OK(cw_context_release(ctx));
    close_scene();
    OK(cw_image_release(stage.made.image));
    OK(cw_context_release(stage.made.context));
    OK(cw_stream_release(stage.made.stream));
    OK(cw_event_release(stage.made.event));
    OK(cw_buffer_release(stage.made.buffer));
    OK(cw_module_release(stage.made.module));
    OK(cw_symbol_release(stage.made.symbol));
    OK(cw_graph_release(stage.made.graph));
    OK(cw_exec_release(stage.made.exec));
    if (stage.foreign)
        (void)cw_cuda.cuMemFree(stage.foreign);
    for (size_t i = 0; i < owner_count; i++)
        cr_assert_eq(owners[i].destroyed, !owners[i].disowned,
                     "callback %zu was destroyed %u times", i, owners[i].destroyed);
}
