#include "graph/graph.h"

#include "base/entry.h"

#include <string.h>

static void destroy_graph(cw_object *object) {
    cw_graph *graph = (cw_graph *)object;
    cw_map_free(&graph->input_names);
    cw_program_free(&graph->program);
    pthread_mutex_destroy(&graph->lock);
    cw_release(graph->program.context);
}

cw_status cw_graph_create(cw_context *context, const cw_graph_desc *desc, cw_graph **out) {
    static _Atomic uint64_t last_serial;
    CW_ENTER_CREATE(out);
    CW_REQUIRE(context);
    cw_graph_desc d;
    CW_TRY(cw_import(cw_graph_desc, name, &d, desc));

    cw_graph *graph = cw_object_create(sizeof *graph, destroy_graph);
    if (!graph)
        return cw_fail_memory();
    pthread_mutex_init(&graph->lock, NULL);
    graph->program.context = cw_retain(context);
    graph->program.serial = atomic_fetch_add(&last_serial, 1) + 1;
    const cw_status status =
        d.name ? cw_program_copy_name(&graph->program, d.name, &graph->name) : CW_OK;
    return CW_PUBLISH(status, graph, out);
}

cw_status cw_graph_release(cw_graph *graph) {
    CW_ENTER();
    cw_release(graph);
    return CW_OK;
}

cw_status cw_graph_prefix_error(cw_status status, const cw_graph *graph) {
    if (status != CW_OK && graph->name)
        cw_error_prefix("graph %s", graph->name);
    return status;
}

cw_status cw_graph_finish_addition(cw_graph *graph, cw_program_mark mark, cw_status status) {
    if (status != CW_OK)
        cw_program_rewind(&graph->program, mark);
    return cw_graph_prefix_error(status, graph);
}

cw_status cw_graph_get_info(const cw_graph *graph, cw_graph_info *info) {
    CW_ENTER();
    CW_REQUIRE(graph);
    CW_LOCK_IN(graph->program.context, &graph->lock);
    const cw_graph_info ours = {.node_count = graph->program.nodes.count,
                                .input_count = graph->program.inputs.count};
    return cw_export(cw_graph_info, input_count, &ours, info);
}

cw_status cw_graph_get_node(const cw_graph *graph, cw_node node, cw_node_info *info) {
    CW_ENTER();
    CW_REQUIRE(graph);
    CW_LOCK_IN(graph->program.context, &graph->lock);
    if (!node || node > graph->program.nodes.count)
        return cw_fail(CW_E_INVALID, "there is no node %u: the graph has %zu, numbered from 1",
                       node, graph->program.nodes.count);
    const cw_graph_node *record = graph->program.nodes.items[node - 1];
    const cw_node_info ours = {.name = record->name,
                               .kind_name = record->type->name,
                               .kind = record->type->kind,
                               .parent = record->parent,
                               .body = record->body,
                               .inner_count = record->inner_count};
    return cw_export(cw_node_info, inner_count, &ours, info);
}

cw_status cw_graph_get_input(const cw_graph *graph, size_t index, cw_input_info *info) {
    CW_ENTER();
    CW_REQUIRE(graph);
    CW_LOCK_IN(graph->program.context, &graph->lock);
    if (index >= graph->program.inputs.count)
        return cw_fail(CW_E_INVALID, "there is no input %zu: the graph has %zu", index,
                       graph->program.inputs.count);
    const cw_input *input = graph->program.inputs.items[index];
    const cw_input_info ours = {.name = input->name,
                                .input = cw_graph_input_value(graph, index),
                                .initial = input->initial,
                                .node = input->node};
    return cw_export(cw_input_info, reserved, &ours, info);
}

cw_status cw_graph_find_input(const cw_graph *graph, const char *name, cw_value *out) {
    CW_ENTER();
    CW_REQUIRE(graph);
    CW_REQUIRE(name);
    CW_REQUIRE(out);
    CW_LOCK_IN(graph->program.context, &graph->lock);
    size_t index;
    if (!cw_map_get(&graph->input_names, name, strlen(name), &index))
        return cw_graph_prefix_error(cw_program_fail_no_input(&graph->program, name), graph);
    *out = cw_graph_input_value(graph, index);
    return CW_OK;
}
