/* The functions that add graphs to a graph. */
#include "base/entry.h"
#include "graph/graph.h"
#include "graph/inline.h"

#include <string.h>

enum { MOST_BODIES = 4096 };

#define INLINE_DESC_OF(its_type, desc)          \
    ((cw_inline_desc){.type = &(its_type),      \
                      .head = CW_HEAD_OF(desc), \
                      .bind = (desc).bind,      \
                      .bind_count = (desc).bind_count})

/* One graph is locked at a time, so graphs can be added to each other, or to themselves. */
static cw_status take_body(cw_graph *graph, cw_body *out) {
    CW_LOCK_IN(graph->program.context, &graph->lock);
    out->name = graph->name;
    CW_TRY(cw_program_snapshot(&graph->program, &out->program));
    for (size_t i = 0; i < graph->program.held.count; i++)
        CW_TRY(cw_program_hold(&out->program, graph->program.held.items[i]));
    return CW_OK;
}

static cw_status name_inputs(cw_graph *graph, size_t first) {
    const cw_program *program = &graph->program;
    CW_TRY(cw_map_reserve(&graph->input_names, program->inputs.count - first));
    for (size_t i = first; i < program->inputs.count; i++) {
        const char *name = program->inputs.items[i]->name;
        CW_TRY(cw_map_put(&graph->input_names, name, strlen(name), i));
    }
    return CW_OK;
}

static cw_status append_inlined(cw_graph *graph, const cw_inline_desc *nested, cw_node *out_node) {
    CW_LOCK_CODE(graph->program.context);
    CW_LOCK(&graph->lock);
    const cw_program_mark mark = cw_program_get_mark(&graph->program);
    cw_status status = cw_program_inline(&graph->program, &graph->input_names, nested);
    if (status == CW_OK)
        status = name_inputs(graph, mark.inputs);
    if (status == CW_OK && out_node)
        *out_node = (cw_node)mark.nodes + 1;
    return cw_graph_finish_addition(graph, mark, status);
}

static cw_status add_inlined(cw_graph *graph, cw_inline_desc nested, cw_graph *const *bodies,
                             size_t count, cw_node *out_node) {
    nested.bodies = calloc(count, sizeof *nested.bodies);
    if (!nested.bodies)
        return cw_fail_memory();
    nested.body_count = count;
    cw_status status = CW_OK;
    for (size_t i = 0; status == CW_OK && i < count; i++)
        if (bodies[i])
            status = take_body(bodies[i], &nested.bodies[i]);
    if (status == CW_OK)
        status = append_inlined(graph, &nested, out_node);
    for (size_t i = 0; i < count; i++)
        cw_program_free(&nested.bodies[i].program);
    free(nested.bodies);
    if (status == CW_OK)
        cw_graph_warn_of_unwritten(graph);
    return status;
}

cw_status cw_graph_add_subgraph(cw_graph *graph, const cw_subgraph_desc *desc, cw_node *out_node) {
    CW_ENTER();
    CW_REQUIRE(graph);
    cw_subgraph_desc d;
    CW_TRY(cw_import(cw_subgraph_desc, graph, &d, desc));
    if (!d.graph)
        return cw_fail_null(".graph");
    return add_inlined(graph, INLINE_DESC_OF(cw_subgraph_node, d), &d.graph, 1, out_node);
}

cw_status cw_graph_add_if(cw_graph *graph, const cw_if_desc *desc, cw_node *out_node) {
    CW_ENTER();
    CW_REQUIRE(graph);
    cw_if_desc d;
    CW_TRY(cw_import(cw_if_desc, else_body, &d, desc));
    if (!d.body)
        return cw_fail_null(".body");
    cw_inline_desc nested = INLINE_DESC_OF(cw_if_node, d);
    nested.condition = d.condition;
    cw_graph *const bodies[] = {d.body, d.else_body};
    return add_inlined(graph, nested, bodies, d.else_body ? 2 : 1, out_node);
}

cw_status cw_graph_add_switch(cw_graph *graph, const cw_switch_desc *desc, cw_node *out_node) {
    CW_ENTER();
    CW_REQUIRE(graph);
    cw_switch_desc d;
    CW_TRY(cw_import(cw_switch_desc, body_count, &d, desc));
    if (!d.bodies || !d.body_count)
        return cw_fail(CW_E_INVALID, "a switch node needs .bodies");
    if (d.body_count > MOST_BODIES)
        return cw_fail(CW_E_LIMIT, "a switch node has %zu bodies, and the limit is %d",
                       d.body_count, MOST_BODIES);
    cw_inline_desc nested = INLINE_DESC_OF(cw_switch_node, d);
    nested.condition = d.condition;
    return add_inlined(graph, nested, d.bodies, d.body_count, out_node);
}

cw_status cw_graph_add_while(cw_graph *graph, const cw_while_desc *desc, cw_node *out_node) {
    CW_ENTER();
    CW_REQUIRE(graph);
    cw_while_desc d;
    CW_TRY(cw_import(cw_while_desc, passes, &d, desc));
    if (!d.body)
        return cw_fail_null(".body");
    cw_inline_desc nested = INLINE_DESC_OF(cw_while_node, d);
    nested.condition = d.condition;
    nested.max_iterations = d.max_iterations;
    nested.passes = d.passes;
    return add_inlined(graph, nested, &d.body, 1, out_node);
}
