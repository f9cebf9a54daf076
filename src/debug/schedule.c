#include "debug/schedule.h"

#include "base/entry.h"
#include "debug/document.h"
#include "graph/graph.h"
#include "graph/recognize.h"
#include "lower/print.h"

struct cw_schedule {
    cw_object object;
    const char *name; /* the graph's, or "" */
    CW_VEC(cw_step_info) steps;
    size_t fused_count;
    cw_arena arena;
};

static void destroy_schedule(cw_object *object) {
    cw_schedule *schedule = (cw_schedule *)object;
    cw_vec_free(&schedule->steps);
    cw_arena_free(&schedule->arena);
}

/* ---- From a lowering ---- */

typedef struct builder {
    cw_schedule *schedule;
    const cw_fusion *fusion; /* or NULL */
    cw_lowering lowering;
    size_t *numbers; /* by step id: its index in the schedule */
    CW_VEC(char) text;
} builder;

static int compare_nodes(const void *a, const void *b) {
    return cw_compare(*(const cw_node *)a, *(const cw_node *)b);
}

static cw_status list_nodes(const builder *b, const cw_step *step, cw_step_info *info) {
    const cw_group *group = cw_step_group(step);
    const size_t room = group ? group->constants.count + group->members.count + 1 : 1;
    cw_node *nodes = cw_arena_alloc(&b->schedule->arena, room, sizeof *nodes);
    if (!nodes)
        return CW_E_NO_MEMORY;
    if (group ? group->code.loops : step->node != 0)
        nodes[info->node_count++] = step->node;
    for (size_t i = 0; group && i < group->constants.count; i++)
        nodes[info->node_count++] = group->constants.items[i];
    for (size_t i = 0; group && i < group->members.count; i++)
        nodes[info->node_count++] = group->members.items[i]->node->id;
    qsort(nodes, info->node_count, sizeof *nodes, compare_nodes);
    info->nodes = nodes;
    return CW_OK;
}

static cw_status add_sentence(builder *b, const char *sentence) {
    if (*sentence && b->text.count)
        CW_TRY(cw_vec_push(&b->text, ' '));
    return *sentence ? cw_vec_append(&b->text, sentence, strlen(sentence)) : CW_OK;
}

/* Of a node's several steps, only the last says why it was not fused. */
static cw_status explain(builder *b, const cw_step *step, cw_step_info *info) {
    const cw_group *group = cw_step_group(step);
    const bool is_last =
        !step->added && !step->ends_loop && (step->kind == CW_STEP_CONDITIONAL || !step->next);
    b->text.count = 0;
    if (group)
        CW_TRY(add_sentence(b, cw_explain_group(group).text));
    for (size_t i = 0; b->fusion && is_last && i < info->node_count; i++) {
        const cw_node id = info->nodes[i];
        const cw_group *own = b->fusion->user_of[id];
        const bool is_split = !group && own && cw_group_holds(own);
        CW_TRY(add_sentence(
            b, is_split ? cw_label_format("Node %u is left out of its fused kernel for these "
                                          "inputs, because another node has to run in between.",
                                          id)
                              .text
                        : cw_explain_node(b->fusion, b->lowering.program, id).text));
    }
    CW_TRY(cw_vec_push(&b->text, '\0'));
    info->explanation = cw_arena_string(&b->schedule->arena, b->text.items);
    return info->explanation ? CW_OK : CW_E_NO_MEMORY;
}

static cw_status add_step(builder *b, const cw_step *step) {
    const cw_step_list *list = &b->lowering.list;
    const cw_group *group = cw_step_group(step);
    cw_arena *arena = &b->schedule->arena;
    const char *name = step->node ? cw_program_node(b->lowering.program, step->node)->name : "";
    size_t *after = cw_arena_alloc(arena, step->sources.count, sizeof *after);
    cw_step_info info = {.kind_name = cw_step_kind_name(step),
                         .name = cw_arena_string(arena, group ? group->name : name),
                         .after = after,
                         .after_count = step->sources.count,
                         .ptx = group ? cw_arena_string(arena, group->kernel.text) : NULL,
                         .conditional = list->scopes.items[step->scope].conditional,
                         .enabled = step->enabled};
    if (!after || !info.name || (group && !info.ptx))
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < step->sources.count; i++)
        after[i] = b->numbers[cw_steps_source(list, step, i)];
    for (size_t axis = 0; step->kind == CW_STEP_KERNEL && axis < 3; axis++) {
        info.grid[axis] = step->as.kernel.grid[axis];
        info.block[axis] = step->as.kernel.block[axis];
    }
    CW_TRY(list_nodes(b, step, &info));
    CW_TRY(explain(b, step, &info));
    b->schedule->fused_count += group != NULL;
    return cw_vec_push(&b->schedule->steps, info);
}

static cw_status add_steps(builder *b, const char *name) {
    const cw_step_list *list = &b->lowering.list;
    b->schedule->name = cw_arena_string(&b->schedule->arena, name ? name : "");
    b->numbers = calloc(cw_steps_count(list) + (size_t)1, sizeof *b->numbers);
    if (!b->schedule->name || !b->numbers)
        return cw_fail_memory();
    for (cw_step_id id = 1; id <= cw_steps_count(list); id++) {
        const cw_step *step = cw_steps_at(list, id);
        b->numbers[id] = b->schedule->steps.count;
        if (cw_step_is_in_graph(step) || step->kind == CW_STEP_HOISTED)
            CW_TRY(add_step(b, step));
    }
    return CW_OK;
}

cw_status cw_schedule_create(const cw_program *program, const cw_plan *plan,
                             const cw_lower_options *options, const char *name, cw_schedule **out) {
    builder b = {.schedule = cw_object_create(sizeof *b.schedule, destroy_schedule),
                 .fusion = options->fusion};
    cw_status status =
        b.schedule ? cw_lower(program, plan, options, &b.lowering) : cw_fail_memory();
    if (status == CW_OK)
        status = add_steps(&b, name);
    cw_vec_free(&b.text);
    free(b.numbers);
    cw_lowering_free(&b.lowering);
    return CW_PUBLISH(status, b.schedule, out);
}

/* ---- From a graph ---- */

/* What an exec would have. */
typedef struct preview {
    cw_program snapshot;
    cw_recognized_program now;
    cw_plan plan;
    cw_fusion *fusion;
} preview;

static cw_status make_preview(const cw_graph *graph, uint32_t flags, preview *p,
                              cw_schedule **out) {
    const cw_context *context = graph->program.context;
    CW_LOCK_CODE(graph->program.context);
    CW_TRY(cw_graph_take_snapshot(graph, flags, &p->snapshot));
    for (cw_node id = 1; id <= p->snapshot.nodes.count; id++) {
        const cw_graph_node *node = cw_program_node(&p->snapshot, id);
        if (cw_node_can_run(&p->snapshot, node))
            CW_TRY(cw_node_prefix_error(cw_node_check(&p->snapshot, node), &p->snapshot, node, id));
    }
    CW_TRY(cw_recognize_now(&p->snapshot, &p->now));
    const cw_program *program = &p->now.program;
    CW_TRY(cw_plan_make(program, &p->plan));
    if (cw_exec_flags_fuse(context, flags)) {
        CW_TRY(cw_fusion_create(program, &p->fusion));
        CW_TRY(cw_fusion_update(p->fusion, program, NULL, 0, true));
    }
    return cw_schedule_create(program, &p->plan, &(cw_lower_options){.fusion = p->fusion},
                              graph->name, out);
}

cw_status cw_graph_get_schedule(const cw_graph *graph, const cw_exec_desc *desc,
                                cw_schedule **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(graph);
    cw_exec_desc d;
    CW_TRY(cw_exec_desc_import(desc, &d));
    preview p = {0};
    const cw_status status = make_preview(graph, d.flags, &p, out);
    if (status == CW_OK && p.fusion)
        cw_fusion_warn(p.fusion, graph->program.context);
    cw_release(p.fusion);
    cw_plan_free(&p.plan);
    cw_recognition_free(&p.now.recognition);
    cw_program_free(&p.snapshot);
    return cw_graph_prefix_error(status, graph);
}

/* ---- Reading a schedule ---- */

cw_schedule *cw_schedule_retain(cw_schedule *schedule) {
    return cw_retain(schedule);
}

cw_status cw_schedule_release(cw_schedule *schedule) {
    CW_ENTER();
    cw_release(schedule);
    return CW_OK;
}

cw_status cw_schedule_get_info(const cw_schedule *schedule, cw_schedule_info *info) {
    CW_ENTER();
    CW_REQUIRE(schedule);
    const cw_schedule_info ours = {.step_count = schedule->steps.count,
                                   .fused_count = schedule->fused_count};
    return cw_export(cw_schedule_info, fused_count, &ours, info);
}

cw_status cw_schedule_get_step(const cw_schedule *schedule, size_t index, cw_step_info *info) {
    CW_ENTER();
    CW_REQUIRE(schedule);
    if (index >= schedule->steps.count)
        return cw_fail(CW_E_INVALID, "there is no step %zu: the schedule has %zu", index,
                       schedule->steps.count);
    return cw_export(cw_step_info, enabled, &schedule->steps.items[index], info);
}

/* Breaks the text into lines, at spaces where there are any. */
static void add_paragraph(cw_document *out, const char *text) {
    enum { WIDTH = 60 };
    for (size_t left = strlen(text); left;) {
        const char *space = left > WIDTH ? memrchr(text, ' ', WIDTH) : NULL;
        size_t length = space ? (size_t)(space - text) + 1 : left > WIDTH ? WIDTH : left;
        while (length > 1 && (text[length] & 0xc0) == 0x80) /* inside a character of UTF-8 */
            length--;
        char line[WIDTH + 1] = {0};
        cw_document_add_dot(out, memcpy(line, text, length));
        cw_document_print(out, "\\l");
        text += length;
        left -= length;
    }
}

static void draw_step(cw_document *out, const cw_schedule *schedule, size_t index) {
    const cw_step_info *step = &schedule->steps.items[index];
    cw_document_print(out, "s%zu [label=\"%s%s", index, step->kind_name,
                      step->enabled ? "" : " (off)");
    for (size_t i = 0; i < step->node_count; i++) {
        const cw_node *node = &step->nodes[i];
        const bool continues = i && node[-1] + 1 == *node;
        if (!i)
            cw_document_print(out, ": node%s %u", cw_plural(step->node_count), *node);
        else if (!continues || i + 1 == step->node_count || node[1] != *node + 1)
            cw_document_print(out, "%s%u", continues ? " to " : ", ", *node);
    }
    cw_document_print(out, "\\l");
    add_paragraph(out, step->name);
    add_paragraph(out, step->explanation);
    cw_document_print(out, "\", fillcolor=\"%s\"];\n",
                      !step->enabled ? "white"
                      : step->ptx    ? "#f6d6b8"
                                     : "#e8e8e8");
    for (size_t i = 0; i < step->after_count; i++)
        cw_document_print(out, "s%zu -> s%zu;\n", step->after[i], index);

    /* A body's first steps hang from the last step so far of the node that holds them. */
    for (size_t i = index; step->conditional && !step->after_count && i--;) {
        const cw_step_info *other = &schedule->steps.items[i];
        if (other->node_count && *other->nodes == step->conditional &&
            other->conditional != step->conditional) {
            cw_document_print(out, "s%zu -> s%zu [style=dashed, arrowhead=none];\n", i, index);
            break;
        }
    }
}

cw_status cw_schedule_write_dot(const cw_schedule *schedule, const char *path) {
    CW_ENTER();
    CW_REQUIRE(schedule);
    CW_REQUIRE(path);
    cw_document out = {0};
    cw_document_begin_dot(&out, "schedule", schedule->name);
    for (size_t i = 0; i < schedule->steps.count; i++)
        draw_step(&out, schedule, i);
    cw_document_print(&out, "}\n");
    return cw_document_save(&out, CW_OK, path);
}
