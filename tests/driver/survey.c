#include "survey.h"

#include "capturing.h"
#include "exec/exec.h"
#include "stage.h"

#include <stdarg.h>
#include <stdio.h>

static char *next;
static char *end;

__attribute__((format(printf, 1, 2))) static void say(const char *format, ...) {
    va_list args;
    va_start(args, format);
    next += vsnprintf(next, (size_t)(end - next), format, args);
    va_end(args);
    cr_assert_lt(next, end);
}

static void say_made(void) {
    say("made: image %d, context %d, stream %d, event %d, buffer %d, module %d, symbol %d, graph "
        "%d, "
        "exec %d, value %d, ticket %d\n",
        !!stage.made.image, !!stage.made.context, !!stage.made.stream, !!stage.made.event,
        !!stage.made.buffer, !!stage.made.module, !!stage.made.symbol, !!stage.made.graph,
        !!stage.made.exec, !!stage.made.value.kind, !!stage.made.ticket);
}

/* The fake driver finds an event pending once after each record. */
static void say_event(void) {
    bool done;
    OK(cw_event_poll(stage.event, &done));
    say("event recorded: %d\n", !done);
}

static void say_analysis(const cw_image *image, size_t unit, size_t kernel, size_t param_count) {
    cw_analysis_info analysis = {.struct_size = sizeof analysis};
    cw_param_info param = {.struct_size = sizeof param};
    OK(cw_image_get_analysis(image, unit, kernel, &analysis));
    say("analysis: usable %u, unidentified %u, %s;", analysis.usable, analysis.unidentified,
        analysis.incomplete ? analysis.incomplete : "complete");
    for (size_t i = 0; i < param_count; i++) {
        OK(cw_image_get_param(image, unit, kernel, i, &param));
        say(" %s %u %u", param.type ? param.type : "untyped", param.kind, param.access);
    }
    say("\n");
}

static void say_unit(const cw_image *image, size_t index) {
    cw_unit_info unit = {.struct_size = sizeof unit};
    cw_kernel_info kernel = {.struct_size = sizeof kernel};
    cw_variable_info variable = {.struct_size = sizeof variable};
    OK(cw_image_get_unit(image, index, &unit));
    say("unit %s: %zu targets\n", unit.source ? unit.source : "", unit.target_count);
    for (size_t i = 0; i < unit.kernel_count; i++) {
        OK(cw_image_get_kernel(image, index, i, &kernel));
        say("kernel %s: %zu\n", kernel.signature, kernel.param_count);
        if (stage.shows_analysis)
            say_analysis(image, index, i, kernel.param_count);
    }
    for (size_t i = 0; i < unit.variable_count; i++) {
        OK(cw_image_get_variable(image, index, i, &variable));
        say("variable %s: %zu, %zu\n", variable.name, variable.size, variable.initial_size);
    }
}

static void say_image(const cw_image *image) {
    cw_image_info info = {.struct_size = sizeof info};
    OK(cw_image_get_info(image, &info));
    for (size_t i = 0; i < info.unit_count; i++)
        say_unit(image, i);
}

static void say_edges(void) {
    cw_node from[256];
    cw_node to[256];
    size_t count = sizeof from / sizeof *from;
    OK(cw_graph_get_edges(graph, from, to, &count));
    say("edges:");
    for (size_t i = 0; i < count; i++)
        say(" %u>%u", from[i], to[i]);
    say("\n");
}

/* The fake driver runs nodes in a line, so no result would show that the exec has lost an edge. */
static void say_launched_edges(const cw_exec *exec) {
    const cw_plan *plan = &exec->instances[0]->plan;
    say("launched edges:");
    for (cw_node to = 1; to <= plan->node_count; to++)
        for (size_t i = 0; i < cw_plan_source_count(plan, to); i++)
            say(" %u>%u", cw_plan_source(plan, to, i), to);
    say("\n");
}

static void say_graph(void) {
    cw_graph_info info = {.struct_size = sizeof info};
    cw_node_info node = {.struct_size = sizeof node};
    OK(cw_graph_get_info(graph, &info));
    for (cw_node id = 1; id <= info.node_count; id++) {
        OK(cw_graph_get_node(graph, id, &node));
        say("node %u in %u: %s %s\n", id, node.parent, node.kind_name, node.name);
    }
    say_edges();
}

static void say_inputs(cw_exec *exec) {
    cw_graph_info info = {.struct_size = sizeof info};
    cw_input_info input = {.struct_size = sizeof input};
    OK(cw_graph_get_info(graph, &info));
    for (size_t i = 0; i < info.input_count; i++) {
        cw_value value;
        OK(cw_graph_get_input(graph, i, &input));
        OK(cw_graph_find_input(graph, input.name, &value));
        OK(cw_exec_get(exec, value, &value));
        say("input %s: kind %u, %u\n", input.name, value.kind,
            value.kind < CW_VALUE_BYTES ? value.as.u32 : 0);
    }
}

static void say_words(const char *name, const int *words) {
    say("%s:", name);
    for (size_t i = 0; i < WORD_COUNT; i++)
        say(" %d", words[i]);
    say("\n");
}

static void say_buffer(const char *name, cw_buffer *buffer) {
    int words[WORD_COUNT];
    OK(cw_buffer_read(buffer, 0, words, sizeof words));
    say_words(name, words);
}

/* The status tells of copies that disagree. */
static void say_variable(cw_module *module, const char *name) {
    cw_symbol *symbol;
    int value = 0;
    OK(cw_module_find_symbol(module, name, &symbol));
    const cw_status status = cw_symbol_read_at(symbol, 0, &value, sizeof value);
    say("%s: %s, %d\n", name, cw_status_name(status), value);
    OK(cw_symbol_release(symbol));
}

static void say_memory(void) {
    static const char *const variables[] = {"first", "middle", "last", "counter"};
    say_buffer("results", stage.results);
    say_buffer("pinned", stage.pinned);
    say_words("pageable", stage.pageable);
    say("host nodes run: %d\n", stage.host_runs);
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        say_variable(mod, variables[i]);
    if (stage.made.module && stage.watched)
        say_variable(stage.made.module, stage.watched);
}

/* Nothing may have run before the replay. */
static void say_capture(void) {
    CUgraph captured = end_capture(stage.captured);
    stage.captured = NULL;
    say_memory();
    say("captured nodes: %zu\n", count_nodes(captured));
    replay(captured);
    destroy_captured(captured);
}

void take_survey(bool reloads, survey *out) {
    next = out->text;
    end = next + sizeof out->text;
    say_made();
    if (stage.captured)
        say_capture();
    say_event();
    if (stage.made.image)
        say_image(stage.made.image);
    say_graph();
    say_memory();
    if (reloads) {
        OK(cw_module_reload(mod, CW_DESC(reload, .path = built("modules/probes.ptx"))));
        say_memory();
    }
    cw_exec *exec = stage.made.exec ? stage.made.exec : instantiate(graph);
    say_inputs(exec);
    run(exec);
    say_launched_edges(exec);
    say_memory();
    /* A failed call may have logged some of them, but by now none may be missing. */
    for (size_t i = 0; i < stage.warning_count; i++)
        say("warning: %s\n", stage.warnings[i]);
}
