#include "graph/graph.h"

#include "base/entry.h"
#include "base/owner.h"
#include "module/symbol.h"
#include "module/warnings.h"

#include <string.h>

static void destroy_graph(cw_object *object) {
    cw_graph *graph = (cw_graph *)object;
    cw_vec_free(&graph->named_inputs);
    cw_map_free(&graph->input_names);
    cw_program_free(&graph->program);
    pthread_mutex_destroy(&graph->lock);
    cw_release(graph->program.context);
}

static cw_status describe_graph(cw_graph *graph, const cw_graph_desc *desc) {
    if (desc->name)
        CW_TRY(cw_program_copy_name(&graph->program, desc->name, &graph->name));
    if (!desc->destroy)
        return CW_OK;
    cw_owner *owner;
    CW_TRY(cw_owner_create(&owner));
    CW_TRY(cw_program_adopt(&graph->program, owner));
    owner->destroy = desc->destroy;
    owner->user = desc->user;
    return CW_OK;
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
    const cw_status status = describe_graph(graph, &d);
    return CW_PUBLISH(status, graph, out);
}

cw_graph *cw_graph_retain(cw_graph *graph) {
    return cw_retain(graph);
}

cw_status cw_graph_release(cw_graph *graph) {
    CW_ENTER();
    cw_release(graph);
    return CW_OK;
}

cw_status cw_graph_prefix_error(cw_status status, const cw_graph *graph) {
    if (status != CW_OK && graph->name)
        cw_error_prefix("%s%s", cw_graph_word(graph), graph->name);
    return status;
}

cw_status cw_exec_desc_import(const cw_exec_desc *desc, cw_exec_desc *out) {
    CW_TRY(cw_import(cw_exec_desc, reserved, out, desc));
    CW_TRY(cw_check_bits(".flags", out->flags,
                         CW_EXEC_CHECKED | CW_EXEC_IN_ORDER | CW_EXEC_OUTLIVES_CAPTURES |
                             CW_EXEC_FUSE));
    return cw_check_bits(".reserved", out->reserved, 0);
}

bool cw_exec_flags_fuse(const cw_context *context, uint32_t flags) {
    return (flags & CW_EXEC_FUSE || context->fuses) &&
           !(flags & CW_EXEC_CHECKED || context->checked);
}

cw_status cw_graph_take_snapshot(const cw_graph *graph, uint32_t flags, cw_program *out) {
    CW_LOCK(&graph->lock);
    CW_TRY(cw_program_snapshot(&graph->program, out));
    for (size_t i = 0; i < graph->program.held.count; i++) /* a capture has to keep these */
        if (cw_is_owner(graph->program.held.items[i]))
            CW_TRY(cw_program_hold(out, graph->program.held.items[i]));
    out->in_order = flags & CW_EXEC_IN_ORDER || out->context->in_order;
    return cw_program_free_leftovers(out);
}

static cw_value input_value(const cw_graph *graph, size_t index) {
    return cw_value_of_graph(CW_VALUE_INPUT, graph->program.serial, index, 0);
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
                                .input_count = graph->named_inputs.count};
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
    if (index >= graph->named_inputs.count)
        return cw_fail(CW_E_INVALID, "there is no input %zu: the graph has %zu", index,
                       graph->named_inputs.count);
    const cw_input *input = graph->program.inputs.items[graph->named_inputs.items[index]];
    const cw_input_info ours = {.name = input->name,
                                .input = input_value(graph, input->index),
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
    *out = input_value(graph, index);
    return CW_OK;
}

/* ---- Adding inputs, buffers and single nodes ------------------------------------------------- */

cw_status cw_graph_name_inputs(cw_graph *graph, size_t first) {
    const cw_program *program = &graph->program;
    CW_TRY(cw_vec_reserve(&graph->named_inputs, program->inputs.count - first));
    CW_TRY(cw_map_reserve(&graph->input_names, program->inputs.count - first));
    for (size_t i = first; i < program->inputs.count; i++) {
        const cw_input *input = program->inputs.items[i];
        if (input->derivation)
            continue;
        cw_vec_put(&graph->named_inputs, input->index);
        CW_TRY(cw_map_put(&graph->input_names, input->name, strlen(input->name), i));
    }
    return CW_OK;
}

static cw_status add_input(cw_graph *graph, const char *name, cw_value initial, cw_value *out) {
    size_t index;
    if (!*name)
        return cw_fail(CW_E_INVALID, "an input needs a name");
    if (cw_map_get(&graph->input_names, name, strlen(name), &index))
        return cw_fail(CW_E_INVALID, "there already is an input '%s'", name);
    index = graph->program.inputs.count;
    CW_TRY_AT(cw_program_add_input(&graph->program, name, initial, 0), "input '%.100s'", name);
    CW_TRY(cw_graph_name_inputs(graph, index));
    *out = input_value(graph, index);
    return CW_OK;
}

cw_status cw_graph_add_input(cw_graph *graph, const char *name, cw_value initial, cw_value *out) {
    CW_ENTER();
    CW_REQUIRE(graph);
    CW_REQUIRE(name);
    CW_REQUIRE(out);
    CW_LOCK_IN(graph->program.context, &graph->lock);
    const cw_program_mark mark = cw_program_get_mark(&graph->program);
    return cw_graph_finish_addition(graph, mark, add_input(graph, name, initial, out));
}

cw_status cw_graph_add_buffer(cw_graph *graph, const char *name, size_t size, cw_value *out) {
    CW_ENTER();
    CW_REQUIRE(graph);
    CW_REQUIRE(out);
    name = name ? name : "";
    CW_LOCK_IN(graph->program.context, &graph->lock);
    const cw_program_mark mark = cw_program_get_mark(&graph->program);
    const cw_status status =
        cw_program_add_local(&graph->program, CW_VALUE_GRAPH_BUFFER, name, size, out);
    if (status != CW_OK)
        cw_error_prefix("buffer '%.100s'", name);
    return cw_graph_finish_addition(graph, mark, status);
}

static cw_status add_array(cw_program *program, const cw_array_desc *desc, cw_value *out) {
    uint32_t given = CW_COUNT_OF(desc->counts);
    while (given > 1 && desc->counts[given - 1].kind == CW_VALUE_NONE)
        given--;
    cw_operand *counts = cw_arena_alloc(&program->arena, given, sizeof *counts);
    if (!counts)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < given; i++)
        CW_TRY_AT(cw_program_import_integer(program, desc->counts[i], &counts[i]), ".counts[%zu]",
                  i);
    cw_value array;
    CW_TRY(cw_program_add_array(program, desc->name, desc->item_size, counts, given, &array));
    CW_TRY(cw_array_check(program, program->locals.items[array.index_], 0));
    *out = array;
    return CW_OK;
}

cw_status cw_graph_add_array(cw_graph *graph, const cw_array_desc *desc, cw_value *out) {
    CW_ENTER();
    CW_REQUIRE(graph);
    CW_REQUIRE(out);
    cw_array_desc d;
    CW_TRY(cw_import(cw_array_desc, counts, &d, desc));
    d.name = d.name ? d.name : "";
    CW_LOCK_IN(graph->program.context, &graph->lock);
    const cw_program_mark mark = cw_program_get_mark(&graph->program);
    const cw_status status = add_array(&graph->program, &d, out);
    if (status != CW_OK)
        cw_error_prefix("array '%.100s'", d.name);
    return cw_graph_finish_addition(graph, mark, status);
}

/* What add_node needs once the locks are released, when it may log warnings. */
typedef struct addition {
    const cw_graph_node *node;
    cw_node id;
    const cw_function *pending;
    const cw_symbol *written;
} addition;

static cw_status append_node(cw_graph *graph, const cw_node_type *type, const void *desc,
                             addition *out) {
    cw_program *program = &graph->program;
    CW_LOCK_CODE(program->context);
    CW_LOCK(&graph->lock);
    const cw_program_mark mark = cw_program_get_mark(program);
    CW_TRY(cw_graph_finish_addition(graph, mark, cw_program_add_node(program, type, desc)));
    out->id = (cw_node)program->nodes.count;
    out->node = cw_program_node(program, out->id);
    out->written = cw_node_written_symbol(program, out->node);
    if (out->written)
        cw_warnings_note_writer(out->written->module->generation, &out->written->found);
    if (out->node->type == &cw_kernel_node)
        out->pending = cw_pending_warning(cw_kernel_node_function(out->node));
    if (cw_node_has_callback(out->node))
        out->node->as.user.callback->added = true;
    return CW_OK;
}

static cw_status add_node(cw_graph *graph, const cw_node_type *type, const void *desc,
                          cw_value *out_memory, cw_node *out_node) {
    if (!graph)
        return cw_fail(CW_E_INVALID, "cw_graph_add_%s: graph is NULL", type->name);
    addition added = {0};
    CW_TRY(append_node(graph, type, desc, &added));
    cw_warn_of_unwritten_copies(added.pending);
    cw_warn_if_unread(added.written);
    cw_graph_warn_of_unwritten(graph);
    if (out_node)
        *out_node = added.id;
    if (out_memory) {
        const cw_local *local = added.node->operands->as.local;
        *out_memory =
            cw_value_of_graph(local->kind, graph->program.serial, local->index, local->size);
    }
    return CW_OK;
}

cw_status cw_graph_add_kernel(cw_graph *graph, const cw_kernel_desc *desc, cw_node *out_node) {
    CW_ENTER();
    return add_node(graph, &cw_kernel_node, desc, NULL, out_node);
}

cw_status cw_graph_add_constant(cw_graph *graph, const cw_constant_desc *desc, cw_node *out_node) {
    CW_ENTER();
    return add_node(graph, &cw_constant_node, desc, NULL, out_node);
}

cw_status cw_graph_add_copy(cw_graph *graph, const cw_copy_desc *desc, cw_node *out_node) {
    CW_ENTER();
    return add_node(graph, &cw_copy_node, desc, NULL, out_node);
}

cw_status cw_graph_add_fill(cw_graph *graph, const cw_fill_desc *desc, cw_node *out_node) {
    CW_ENTER();
    return add_node(graph, &cw_fill_node, desc, NULL, out_node);
}

cw_status cw_graph_add_host(cw_graph *graph, const cw_host_desc *desc, cw_node *out_node) {
    CW_ENTER();
    return add_node(graph, &cw_host_node, desc, NULL, out_node);
}

cw_status cw_graph_add_alloc(cw_graph *graph, const cw_alloc_desc *desc, cw_value *out_memory,
                             cw_node *out_node) {
    CW_ENTER();
    CW_REQUIRE(out_memory);
    return add_node(graph, &cw_alloc_node, desc, out_memory, out_node);
}

cw_status cw_graph_add_free(cw_graph *graph, const cw_free_desc *desc, cw_node *out_node) {
    CW_ENTER();
    return add_node(graph, &cw_free_node, desc, NULL, out_node);
}

cw_status cw_graph_add_event_record(cw_graph *graph, const cw_event_record_desc *desc,
                                    cw_node *out_node) {
    CW_ENTER();
    return add_node(graph, &cw_event_record_node, desc, NULL, out_node);
}

cw_status cw_graph_add_event_wait(cw_graph *graph, const cw_event_wait_desc *desc,
                                  cw_node *out_node) {
    CW_ENTER();
    return add_node(graph, &cw_event_wait_node, desc, NULL, out_node);
}

cw_status cw_graph_add_capture(cw_graph *graph, const cw_capture_desc *desc, cw_node *out_node) {
    CW_ENTER();
    return add_node(graph, &cw_capture_node, desc, NULL, out_node);
}
