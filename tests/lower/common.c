#include "common.h"

#include "graph/graph.h"

cw_lowering lowered;
cw_lower_options options;

static size_t lowered_count; /* of nodes */
static char text[4096];

void open_lowering(void) {
    open_scene(90);
}

void close_lowering(void) {
    cw_lowering_free(&lowered);
    close_scene();
}

cw_status try_to_lower(void) {
    cw_plan plan;
    OK(cw_plan_make(&graph->program, &plan));
    cw_lowering previous = lowered;
    options.previous = previous.nodes && lowered_count == plan.node_count ? &previous : NULL;
    lowered = (cw_lowering){0};
    lowered_count = plan.node_count;
    const cw_status status = cw_lower(&graph->program, &plan, &options, &lowered);
    options.previous = NULL;
    cw_lowering_free(&previous);
    cw_plan_free(&plan);
    return status;
}

static char *print(const cw_step_list *list) {
    *text = '\0';
    FILE *out = fmemopen(text, sizeof text, "w");
    cr_assert_not_null(out);
    cw_steps_print(list, &graph->program, out);
    cr_assert_eq(fclose(out), 0);
    return text;
}

const char *listing(void) {
    OK(try_to_lower());
    return print(&lowered.list);
}

const char *outline(void) {
    OK(try_to_lower());
    for (char *line = print(&lowered.list); *line; line = strchr(line, '\n') + 1) {
        char *end = strchr(line, '\n');
        char *sources = memmem(line, (size_t)(end - line), " after ", 7);
        char *rest = sources ? sources : end;
        char *node = memmem(line, (size_t)(end - line), "node ", 5);
        char *details = strchr(node ? node : line, ':');
        while (details < rest && !(*details == ' ' && strchr("<(0123456789", details[1])))
            details++;
        memmove(details, rest, strlen(rest) + 1);
    }
    return text;
}

void set_input(cw_value input, cw_value value) {
    OK(cw_operand_from(&graph->program, &value, &graph->program.values.items[input.index_]));
}

const char *update(cw_node id) {
    bool fits;
    OK(cw_lower_again(&lowered, id, false, &fits));
    if (fits)
        return print(&lowered.update);
    cw_lowering_note_failed_update(&lowered, id);
    return "does not fit";
}
