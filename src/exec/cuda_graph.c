#include "exec/cuda_graph.h"

#include "exec/node_params.h"

/* Creating. */

/* The arguments that every cuGraphAdd*Node starts with. */
#define PLACE(g, graph, node) node, graph, (g)->sources.items, (g)->sources.count

/* These need CUDA 12.3. With older headers the features are off, and no such step is made. */
#if CUDA_VERSION >= 12030
static CUgraphNodeParams *clear(CUgraphNodeParams *params, CUgraphNodeType type) {
    memset(params, 0, sizeof *params); /* the driver wants every unused byte to be zero */
    params->type = type;
    return params;
}

static cw_status add_any(cw_cuda_graph *g, CUgraph graph, CUgraphNodeParams *params,
                         const CUgraphEdgeData *edges, CUgraphNode *node) {
    return CW_CU(cuGraphAddNode, node, graph, g->sources.items, edges, g->sources.count, params);
}

static cw_status add_dependent_kernel(cw_cuda_graph *g, CUgraph graph, cw_edge edge,
                                      CUgraphNode *node) {
    const CUgraphEdgeData data = {.from_port = edge == CW_EDGE_AFTER_BLOCKS_START
                                                   ? CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER
                                                   : CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                  .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    CUgraphNodeParams params;
    _Static_assert(sizeof params.kernel == sizeof g->launch.kernel, "one layout, under two names");
    memcpy(&clear(&params, CU_GRAPH_NODE_TYPE_KERNEL)->kernel, &g->launch.kernel,
           sizeof params.kernel);
    return add_any(g, graph, &params, &data, node);
}

static cw_status add_handle(cw_cuda_graph *g, CUgraph graph, const cw_step *step) {
    CUgraphConditionalHandle handle;
    CW_TRY(CW_CU(cuGraphConditionalHandleCreate, &handle, graph, cw_cuda_graph_context(g)->handle,
                 0, 0));
    g->conditionals[step->node].handle = handle;
    return CW_OK;
}

static cw_status add_conditional(cw_cuda_graph *g, CUgraph graph, const cw_step *step,
                                 CUgraphNode *node) {
    const cw_node_kind kind = step->as.conditional.kind;
    CUgraphNodeParams params;
    clear(&params, CU_GRAPH_NODE_TYPE_CONDITIONAL)->conditional.type =
        kind == CW_NODE_WHILE ? CU_GRAPH_COND_TYPE_WHILE : CU_GRAPH_COND_TYPE_IF;
#if CUDA_VERSION >= 12080
    if (kind == CW_NODE_SWITCH)
        params.conditional.type = CU_GRAPH_COND_TYPE_SWITCH;
#endif
    params.conditional.handle = g->conditionals[step->node].handle;
    params.conditional.size = step->as.conditional.body_count;
    params.conditional.ctx = cw_cuda_graph_context(g)->handle;
    CW_TRY(add_any(g, graph, &params, NULL, node));
    g->conditionals[step->node].bodies = params.conditional.phGraph_out;
    return CW_OK;
}
#else
#define add_dependent_kernel(g, ...) \
    cw_feature_require(cw_cuda_graph_context(g), CW_FEATURE_OVERLAP)
#define add_handle(g, ...) cw_feature_require(cw_cuda_graph_context(g), CW_FEATURE_CONDITIONALS)
#define add_conditional add_handle
#endif

static cw_status add_kernel(cw_cuda_graph *g, CUgraph graph, const cw_step *step,
                            CUgraphNode *node) {
    CW_TRY(step->edge == CW_EDGE_FULL
               ? CW_CU(cuGraphAddKernelNode, PLACE(g, graph, node), &g->launch.kernel)
               : add_dependent_kernel(g, graph, step->edge, node));
    for (size_t i = 0; i < g->launch.attribute_count; i++) {
        const CUlaunchAttribute *attribute = &g->launch.attributes[i];
        CW_TRY(CW_CU(cuGraphKernelNodeSetAttribute, *node, attribute->id, &attribute->value));
    }
    g->has_priorities |= step->as.kernel.priority != 0;
    return CW_OK;
}

/* A graph that allocates cannot be cloned, so it is moved into its parent instead. */
static cw_status add_child(cw_cuda_graph *g, CUgraph graph, cw_captured_graph *captured,
                           CUgraphNode *node) {
    g->cost += captured->host_nodes * CW_COST_HOST_NODE;
    if (!captured->allocates)
        return CW_CU(cuGraphAddChildGraphNode, PLACE(g, graph, node), captured->graph);
    CW_TRY_AT(cw_feature_require(cw_cuda_graph_context(g), CW_FEATURE_CAPTURED_ALLOCS),
              "the work allocates memory, as cuBLAS does unless it is given a workspace");
#if CUDA_VERSION >= 12090
    CUgraphNodeParams params;
    clear(&params, CU_GRAPH_NODE_TYPE_GRAPH)->graph.graph = captured->graph;
    params.graph.ownership = CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE;
    CW_TRY(add_any(g, graph, &params, NULL, node));
#endif
    captured->graph = NULL;
    g->allocates = true;
    for (size_t i = 0; i < captured->allocations.count; i++)
        CW_TRY(cw_graph_memory_add(&g->memory, captured->allocations.items[i]));
    return CW_OK;
}

static cw_status add_alloc(cw_cuda_graph *g, CUgraph graph, const cw_step *step,
                           CUgraphNode *node) {
    const uint64_t guard = step->as.allocation.guard;
    CUDA_MEM_ALLOC_NODE_PARAMS params = {
        .poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE,
                                   .id = cw_cuda_graph_context(g)->device}},
        .bytesize = step->as.allocation.size + 2 * guard};
    CW_TRY(CW_CU(cuGraphAddMemAllocNode, PLACE(g, graph, node), &params));
    g->storage->addresses[step->as.allocation.local] = params.dptr + guard;
    g->allocates = true;
    return cw_graph_memory_add(&g->memory, cw_range_at(params.dptr, params.bytesize));
}

/* Kernels, copies and memsets share one entry of the driver's queue. Other nodes add to the cost.
 */
static cw_status add_node(cw_cuda_graph *g, CUgraph graph, const cw_step *step,
                          const cw_node_params *params, CUgraphNode *node) {
    CUcontext context = cw_cuda_graph_context(g)->handle;
    switch ((cw_step_kind)step->kind) {
    case CW_STEP_KERNEL:
        return add_kernel(g, graph, step, node);
    case CW_STEP_COPY:
        return CW_CU(cuGraphAddMemcpyNode, PLACE(g, graph, node), &params->copy, context);
    case CW_STEP_MEMSET:
        return CW_CU(cuGraphAddMemsetNode, PLACE(g, graph, node), &params->memset, context);
    case CW_STEP_HOST_COPY:
    case CW_STEP_HOST_FILL:
    case CW_STEP_CALLBACK:
        g->cost += CW_COST_HOST_NODE;
        return CW_CU(cuGraphAddHostNode, PLACE(g, graph, node), &params->host);
    case CW_STEP_CAPTURE:
        return params->held ? add_child(g, graph, params->held, node) : CW_OK;
    case CW_STEP_EVENT_RECORD:
        g->cost += CW_COST_CALL;
        return CW_CU(cuGraphAddEventRecordNode, PLACE(g, graph, node), params->event);
    case CW_STEP_EVENT_WAIT:
        g->cost += CW_COST_CALL;
        return CW_CU(cuGraphAddEventWaitNode, PLACE(g, graph, node), params->event);
    case CW_STEP_ALLOC:
        return add_alloc(g, graph, step, node);
    case CW_STEP_FREE:
        return CW_CU(cuGraphAddMemFreeNode, PLACE(g, graph, node),
                     g->storage->addresses[step->as.allocation.local] - step->as.allocation.guard);
    case CW_STEP_CONDITIONAL:
        g->cost += step->scope ? 0 : CW_COST_CALL;
        return add_conditional(g, graph, step, node);
    case CW_STEP_EMPTY:
    case CW_STEP_CONSTANT:
    case CW_STEP_HOISTED:
    case CW_STEP_PASSED:
    case CW_STEP_UPLOAD:
    case CW_STEP_REGIONS:
    case CW_STEP_STAGING:
    case CW_STEP_HANDLE:
        break;
    }
    return CW_OK;
}

static CUgraph graph_of(const cw_cuda_graph *g, const cw_step_list *list, const cw_step *step,
                        CUgraph top) {
    const cw_step_scope *scope = &list->scopes.items[step->scope];
    return step->scope ? g->conditionals[scope->conditional].bodies[scope->body] : top;
}

static cw_status find_sources(cw_cuda_graph *g, const cw_step_list *list, const cw_step *step) {
    g->sources.count = 0;
    CW_TRY(cw_vec_reserve(&g->sources, step->sources.count));
    for (size_t i = 0; i < step->sources.count; i++)
        cw_vec_put(&g->sources, g->nodes[cw_steps_source(list, step, i)].handle);
    return CW_OK;
}

static cw_status add_step(cw_cuda_graph *g, const cw_step_list *list, cw_step_id id) {
    const cw_step *step = cw_steps_at(list, id);
    CUgraph graph = graph_of(g, list, step, g->graph);
    if (!cw_step_is_in_graph(step))
        return step->kind == CW_STEP_HANDLE ? add_handle(g, graph, step)
                                            : cw_cuda_graph_store(g, &list->data, step);
    CW_TRY(find_sources(g, list, step));

    cw_cuda_node *node = &g->nodes[id];
    cw_node_params params;
    params.held = NULL;
    cw_status status = cw_node_params_fill(g, &list->data, step, &params);
    node->held = params.held;
    if (status == CW_OK)
        CW_TRY(add_node(g, graph, step, &params, &node->handle));
    else if (step->enabled || !cw_status_blames_values(status))
        return status;
    node->placeholder = !node->handle;
    return node->placeholder ? CW_CU(cuGraphAddEmptyNode, PLACE(g, graph, &node->handle)) : CW_OK;
}

static bool can_disable(cw_step_kind kind) {
    return kind == CW_STEP_KERNEL || kind == CW_STEP_COPY;
}

static cw_status set_enabled(cw_cuda_graph *g, cw_step_kind kind, cw_cuda_node *node,
                             bool enabled) {
    if (node->disabled == !enabled || node->placeholder)
        return CW_OK;
    if (kind == CW_STEP_CAPTURE)
        CW_TRY(cw_child_graph_set_enabled(g->exec, node->handle, enabled));
    else if (can_disable(kind))
        CW_TRY(CW_CU(cuGraphNodeSetEnabled, g->exec, node->handle, enabled));
    node->disabled = !enabled;
    return CW_OK;
}

static cw_status blame(const cw_cuda_graph *g, const cw_step *step, cw_status status) {
    const cw_program *program = g->storage->program;
    if (status == CW_OK || !step->node)
        return status;
    return cw_node_prefix_error(status, program, cw_program_node(program, step->node), step->node);
}

/* Only the nodes of an instantiated graph can be disabled. */
static cw_status disable(cw_cuda_graph *g, const cw_step *step, cw_cuda_node *node) {
    CW_TRY_AT(set_enabled(g, step->kind, node, false), "disabling the node");
    return CW_OK;
}

static cw_status make_lists(cw_storage *storage, const cw_step_list *list, cw_cuda_graph *out) {
    const size_t node_count = storage->program->nodes.count;
    out->storage = storage;
    out->cost = CW_COST_CALL;
    out->nodes = calloc(cw_steps_count(list) + (size_t)1, sizeof *out->nodes);
    out->conditionals =
        calloc(cw_steps_have(list, CW_STEP_HANDLE) ? node_count + 1 : 1, sizeof *out->conditionals);
    if (!out->nodes || !out->conditionals)
        return cw_fail_memory();
    out->step_count = cw_steps_count(list);
    return cw_steps_have(list, CW_STEP_REGIONS)
               ? cw_upload_buffer_init_for_regions(&out->regions, storage->program, list)
               : CW_OK;
}

cw_status cw_cuda_graph_create(cw_storage *storage, const cw_step_list *list, cw_cuda_graph *out) {
    CW_TRY(make_lists(storage, list, out));
    CW_TRY(CW_CU_CREATE(cuGraphCreate, &out->graph, 0));
    bool has_disabled = false;
    for (cw_step_id id = 1; id <= out->step_count; id++) {
        CW_TRY(blame(out, cw_steps_at(list, id), add_step(out, list, id)));
        has_disabled |= !cw_steps_at(list, id)->enabled;
    }
    cw_graph_memory_seal(&out->memory, cw_cuda_graph_context(out));
    CW_TRY(CW_CU_CREATE(cuGraphInstantiateWithFlags, &out->exec, out->graph,
                        out->has_priorities ? CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY : 0));
    for (cw_step_id id = 1; has_disabled && id <= out->step_count; id++) {
        const cw_step *step = cw_steps_at(list, id);
        if (!step->enabled)
            CW_TRY(blame(out, step, disable(out, step, &out->nodes[id])));
    }
    return CW_OK;
}

static void destroy_handles(const cw_cuda_graph *g) {
    CW_USE_DEVICE_IF_ANY(scope, cw_cuda_graph_context(g));
    if (!scope.entered)
        return;
    if (g->exec)
        (void)cw_cuda.cuGraphExecDestroy(g->exec);
    (void)cw_cuda.cuGraphDestroy(g->graph);
    if (g->allocates) /* or the driver would keep the memory, for other graphs only */
        (void)cw_cuda.cuDeviceGraphMemTrim(cw_cuda_graph_context(g)->device);
}

void cw_cuda_graph_free(cw_cuda_graph *graph) {
    if (graph->graph)
        destroy_handles(graph);
    cw_graph_memory_free(&graph->memory);
    cw_upload_buffer_free(&graph->regions);
    for (size_t id = 1; id <= graph->step_count; id++)
        cw_release(graph->nodes[id].held);
    free(graph->nodes);
    free(graph->conditionals);
    cw_launch_params_free(&graph->launch);
    cw_vec_free(&graph->words);
    cw_vec_free(&graph->sources);
}

/* Appending to a CUgraph that is being captured. Nothing there can be disabled, and the storage has
 * memory for the alloc nodes, so such steps become empty nodes. */

static bool has_work(const cw_step *step) {
    return step->enabled && step->kind != CW_STEP_ALLOC && step->kind != CW_STEP_FREE;
}

static cw_status prepare_step(cw_cuda_graph *g, const cw_step_list *list, const cw_step *step) {
    if (!cw_step_is_in_graph(step))
        return step->kind == CW_STEP_HANDLE ? CW_OK : cw_cuda_graph_store(g, &list->data, step);
    CW_TRY(cw_vec_reserve(&g->sources, step->sources.count));
    cw_node_params params;
    params.held = NULL;
    const cw_status status =
        has_work(step) ? cw_node_params_fill(g, &list->data, step, &params) : CW_OK;
    cw_release(params.held);
    return status;
}

cw_status cw_cuda_graph_prepare(cw_storage *storage, const cw_step_list *list, cw_cuda_graph *out) {
    CW_TRY(make_lists(storage, list, out));
    for (cw_step_id id = 1; id <= out->step_count; id++)
        CW_TRY(blame(out, cw_steps_at(list, id), prepare_step(out, list, cw_steps_at(list, id))));
    CW_TRY(cw_upload_buffer_send_now(&out->regions));
    return cw_upload_buffer_send_now(&storage->upload);
}

static cw_status append_step(cw_cuda_graph *g, const cw_step_list *list, cw_step_id id, CUgraph top,
                             const cw_cuda_node_list *frontier) {
    const cw_step *step = cw_steps_at(list, id);
    CUgraph graph = graph_of(g, list, step, top);
    if (!cw_step_is_in_graph(step))
        return step->kind == CW_STEP_HANDLE ? add_handle(g, graph, step) : CW_OK;
    CW_TRY(find_sources(g, list, step));
    if (!step->scope && !step->sources.count)
        CW_TRY(cw_vec_append(&g->sources, frontier->items, frontier->count));

    cw_cuda_node *node = &g->nodes[id];
    if (has_work(step)) {
        cw_node_params params;
        params.held = NULL;
        CW_TRY(cw_node_params_fill(g, &list->data, step, &params));
        node->held = params.held;
        CW_TRY(add_node(g, graph, step, &params, &node->handle));
    }
    return node->handle ? CW_OK : CW_CU(cuGraphAddEmptyNode, PLACE(g, graph, &node->handle));
}

cw_status cw_cuda_graph_append(cw_cuda_graph *prepared, const cw_step_list *list, CUgraph graph,
                               cw_cuda_node_list *frontier) {
    for (cw_step_id id = 1; id <= prepared->step_count; id++)
        CW_TRY(blame(prepared, cw_steps_at(list, id),
                     append_step(prepared, list, id, graph, frontier)));
    size_t leaf_count = 0;
    for (cw_step_id id = 1; id <= prepared->step_count; id++) {
        const cw_step *step = cw_steps_at(list, id);
        if (step->scope || step->followed || !cw_step_is_in_graph(step))
            continue;
        frontier->count = leaf_count++;
        CW_TRY(cw_vec_push(frontier, prepared->nodes[id].handle));
    }
    return CW_OK;
}

/* Updating. What a driver can update varies, so its refusal is no error here. If there is a real
 * fault, creating a new graph will name it. */

static bool set_child(cw_cuda_graph *g, cw_cuda_node *node, const cw_captured_graph *captured) {
    const cw_captured_graph *old = node->held;
    if (!old) /* the node is a placeholder */
        return !captured;
    if (!captured)
        return !old->always_runs && set_enabled(g, CW_STEP_CAPTURE, node, false) == CW_OK;
    if (captured != old && !cw_captured_graph_may_update(old, captured))
        return false;
    return set_enabled(g, CW_STEP_CAPTURE, node, true) == CW_OK &&
           (captured == old || CW_CU(cuGraphExecChildGraphNodeSetParams, g->exec, node->handle,
                                     captured->graph) == CW_OK);
}

static cw_status set_params(cw_cuda_graph *g, const cw_step *step, const cw_node_params *params,
                            CUgraphNode node) {
    CUcontext context = cw_cuda_graph_context(g)->handle;
    switch (step->kind) {
    case CW_STEP_KERNEL:
        return CW_CU(cuGraphExecKernelNodeSetParams, g->exec, node, &g->launch.kernel);
    case CW_STEP_COPY:
        return CW_CU(cuGraphExecMemcpyNodeSetParams, g->exec, node, &params->copy, context);
    case CW_STEP_MEMSET:
        return CW_CU(cuGraphExecMemsetNodeSetParams, g->exec, node, &params->memset, context);
    case CW_STEP_HOST_COPY:
    case CW_STEP_HOST_FILL:
    case CW_STEP_CALLBACK:
        return CW_CU(cuGraphExecHostNodeSetParams, g->exec, node, &params->host);
    case CW_STEP_EVENT_RECORD:
        return CW_CU(cuGraphExecEventRecordNodeSetEvent, g->exec, node, params->event);
    case CW_STEP_EVENT_WAIT:
        return CW_CU(cuGraphExecEventWaitNodeSetEvent, g->exec, node, params->event);
    default:
        return CW_OK;
    }
}

static bool apply(cw_cuda_graph *g, const cw_step *step, const cw_node_params *params,
                  cw_cuda_node *node) {
    if (step->kind == CW_STEP_CAPTURE)
        return set_child(g, node, params->held);
    if (node->placeholder)
        return step->kind == CW_STEP_EMPTY;
    const bool keeps_params = step->unchanged || (!step->enabled && can_disable(step->kind));
    return set_enabled(g, step->kind, node, step->enabled) == CW_OK &&
           (keeps_params || set_params(g, step, params, node->handle) == CW_OK);
}

static cw_status update_step(cw_cuda_graph *g, const cw_step_data *data, const cw_step *step,
                             bool *done) {
    if (!cw_step_is_in_graph(step))
        return step->kind == CW_STEP_HANDLE ? CW_OK : cw_cuda_graph_store(g, data, step);
    cw_cuda_node *node = &g->nodes[step->replaces];
    if (!step->enabled && (node->disabled || node->placeholder))
        return CW_OK;
    if (node->held)
        CW_TRY(cw_launch_log_reserve_retired(g->storage->log, 1));

    /* A step that disables a node has no values, and only host and event nodes need parameters. */
    cw_node_params params;
    params.held = NULL;
    if (step->enabled || !(can_disable(step->kind) || step->kind == CW_STEP_CAPTURE))
        CW_TRY(cw_node_params_fill(g, data, step, &params));
    *done = apply(g, step, &params, node);
    if (*done && params.held && params.held != node->held) {
        cw_launch_log_retire(g->storage->log, node->held);
        node->held = params.held;
    } else if (params.held) {
        cw_release(params.held);
    }
    return CW_OK;
}

cw_status cw_cuda_graph_update(cw_cuda_graph *graph, const cw_step_list *update, bool *done) {
    *done = true;
    for (cw_step_id id = 1; *done && id <= cw_steps_count(update); id++)
        CW_TRY(update_step(graph, &update->data, cw_steps_at(update, id), done));
    return CW_OK;
}
