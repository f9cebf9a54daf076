#include "debug/dot.h"

#include "base/entry.h"
#include "debug/reasons.h"
#include "graph/graph.h"
#include "graph/recognize.h"
#include "module/symbol.h"
#include "plan/plan.h"

#include <string.h>

static const char *colour_of(const cw_graph_node *node) {
    if (node->type == &cw_kernel_node || node->type == &cw_capture_node)
        return "#d5e8c8";
    if (node->type == &cw_constant_node || cw_node_is_copy_or_fill(node))
        return "#d3e3f4";
    return node->type->conditional ? "#fbe9b7" : "#e8e8e8";
}

static void add_line(cw_document *out, const char *text) {
    if (!*text)
        return;
    cw_document_print(out, "\\n");
    cw_document_add_dot(out, text);
}

/* Leaves the label open. */
static void add_title(cw_document *out, const cw_graph_node *node, cw_node id) {
    cw_document_print(out, "label=\"%u: %s", id, node->type->name);
    add_line(out, cw_label_node_name(node).text);
}

static void draw_node(cw_document *out, const cw_evidence *evidence, cw_node id) {
    const cw_program *program = evidence->program;
    const cw_graph_node *node = cw_program_node(program, id);
    const bool on = cw_node_is_enabled(program, node);
    cw_document_print(out, "n%u [", id);
    add_title(out, node, id);
    const char *subject = node->type == &cw_kernel_node ? node->as.kernel.record->name
                          : node->type == &cw_constant_node
                              ? cw_node_written_symbol(program, node)->name
                              : "";
    if (strcmp(subject, node->name) != 0)
        add_line(out, node->type == &cw_kernel_node ? node->as.kernel.record->short_name
                                                    : cw_shortened(subject).text);
    const char *cause = cw_unidentified_reason(cw_unidentified_cause_of(evidence, id));
    if (cause)
        cw_document_print(out,
                          "\\ncannot run concurrently with other nodes, because\\n%s;\\nlist its "
                          "memory in .uses to allow that",
                          cause);
    cw_document_print(out, "%s\", fillcolor=\"%s\"];\n", on ? "" : "\\n(off)",
                      on ? colour_of(node) : "white");
}

static void open_body(cw_document *out, const cw_graph_node *holder, cw_node first, unsigned body) {
    cw_document_print(out, "subgraph cluster_%u {\nstyle=\"rounded,dashed\"; margin=20; label=\"",
                      first);
    if (holder->type == &cw_switch_node)
        cw_document_print(out, "case %u\";\n", body);
    else
        cw_document_print(out, "%s\";\n",
                          holder->type == &cw_while_node ? "each iteration"
                          : body                         ? "else"
                                                         : "then");
}

// NOLINTBEGIN(misc-no-recursion): nesting is limited
static void draw_nodes(cw_document *out, const cw_evidence *evidence, cw_node first, cw_node end);

/* Graphviz ties an edge to a cluster by way of a node in it. */
static void draw_bodies(cw_document *out, const cw_evidence *evidence, cw_node id) {
    const cw_program *program = evidence->program;
    for (cw_node first = id + 1, end; first < cw_program_skip(program, id); first = end) {
        end = cw_program_body_end(program, first);
        open_body(out, cw_program_node(program, id), first, cw_program_node(program, first)->body);
        draw_nodes(out, evidence, first, end);
        cw_node anchor = first;
        while (cw_node_is_inlined(cw_program_node(program, anchor)))
            anchor++;
        cw_document_print(out, "}\nn%u -> n%u [lhead=cluster_%u, style=dashed, arrowhead=none];\n",
                          id, anchor, first);
    }
}

static void draw_nodes(cw_document *out, const cw_evidence *evidence, cw_node first, cw_node end) {
    const cw_program *program = evidence->program;
    for (cw_node id = first; id < end; id = cw_program_skip(program, id)) {
        const cw_graph_node *node = cw_program_node(program, id);
        if (!cw_node_is_inlined(node)) {
            draw_node(out, evidence, id);
            draw_bodies(out, evidence, id);
            continue;
        }
        cw_document_print(out, "subgraph cluster_of_%u {\nstyle=rounded; ", id);
        add_title(out, node, id);
        cw_document_print(out, "\";\n");
        draw_nodes(out, evidence, id + 1, cw_program_skip(program, id));
        cw_document_print(out, "}\n");
    }
}
// NOLINTEND(misc-no-recursion)

static void draw_edge(cw_document *out, const cw_evidence *evidence, cw_node from, cw_node to) {
    cw_reason reasons[CW_MAX_REASONS];
    const size_t count = cw_edge_reasons(evidence, from, to, reasons);
    cw_document_print(out, "n%u -> n%u [label=\"", from, to);
    for (size_t i = 0; i < count; i++) {
        cw_document_print(out, " %s%s", reasons[i].verb, *reasons[i].object.text ? " " : "");
        cw_document_add_dot(out, reasons[i].object.text);
        cw_document_print(out, "\\l");
    }
    cw_document_print(out, "\"];\n");
}

static void draw_plan(cw_document *out, const cw_plan *plan, const cw_evidence *evidence,
                      const char *name) {
    cw_document_begin_dot(out, "plan", name ? name : "");
    draw_nodes(out, evidence, 1, (cw_node)plan->node_count + 1);
    for (cw_node id = 1; id <= plan->node_count; id++)
        for (size_t i = 0; i < cw_plan_source_count(plan, id); i++)
            draw_edge(out, evidence, cw_plan_source(plan, id, i), id);
    cw_document_print(out, "}\n");
}

static cw_status draw_recognized(const cw_program *program, const char *name, cw_document *out) {
    cw_plan plan;
    CW_TRY(cw_plan_make_without_joins(program, &plan));
    cw_evidence evidence = {0};
    const cw_status status = cw_evidence_gather(&evidence, program);
    if (status == CW_OK)
        draw_plan(out, &plan, &evidence, name);
    cw_evidence_free(&evidence);
    cw_plan_free(&plan);
    return status;
}

cw_status cw_draw_program(const cw_program *program, const char *name, cw_document *out) {
    cw_recognized_program now;
    cw_status status = cw_recognize_now(program, &now);
    if (status == CW_OK)
        status = draw_recognized(&now.program, name, out);
    cw_recognition_free(&now.recognition);
    return status;
}

static cw_status draw_graph(const cw_graph *graph, cw_document *out) {
    CW_LOCK_CODE(graph->program.context);
    CW_LOCK(&graph->lock);
    return cw_draw_program(&graph->program, graph->name, out);
}

cw_status cw_graph_write_dot(const cw_graph *graph, const char *path) {
    CW_ENTER();
    CW_REQUIRE(graph);
    CW_REQUIRE(path);
    cw_document document = {0};
    return cw_document_save(&document, draw_graph(graph, &document), path);
}
