#include "exec/captured_graph.h"

#include "base/entry.h"
#include "driver/stream.h"
#include "exec/arguments.h"

static void destroy_captured_graph(cw_object *object) {
    cw_captured_graph *captured = (cw_captured_graph *)object;
    CW_USE_DEVICE_IF_ANY(scope, captured->context);
    if (scope.entered && captured->graph)
        (void)cw_cuda.cuGraphDestroy(captured->graph);
    free(captured->args);
    cw_vec_free(&captured->attributes);
    cw_vec_free(&captured->allocations);
}

typedef CW_VEC(CUgraphNode) node_list;

static cw_status append_nodes(node_list *nodes, CUgraph graph) {
    size_t count = 0;
    CW_TRY(CW_CU(cuGraphGetNodes, graph, NULL, &count));
    if (!count)
        return CW_OK;
    CW_TRY(cw_vec_reserve(nodes, count));
    CW_TRY(CW_CU(cuGraphGetNodes, graph, nodes->items + nodes->count, &count));
    nodes->count += count;
    return CW_OK;
}

static cw_status append_children(node_list *nodes, CUgraphNode node, CUgraphNodeType *type) {
    CW_TRY(CW_CU(cuGraphNodeGetType, node, type));
    if (*type != CU_GRAPH_NODE_TYPE_GRAPH)
        return CW_OK;
    CUgraph child;
    CW_TRY(CW_CU(cuGraphChildGraphNodeGetGraph, node, &child));
    return append_nodes(nodes, child);
}

/* Calls `visit` for each node of a CUgraph and of its children, until one fails. */
static cw_status visit_nodes(CUgraph graph,
                             cw_status (*visit)(void *data, CUgraphNode node, CUgraphNodeType type),
                             void *data) {
    node_list nodes = {0};
    cw_status status = append_nodes(&nodes, graph);
    for (size_t i = 0; status == CW_OK && i < nodes.count; i++) {
        CUgraphNodeType type;
        status = append_children(&nodes, nodes.items[i], &type);
        if (status == CW_OK)
            status = visit(data, nodes.items[i], type);
    }
    cw_vec_free(&nodes);
    return status;
}

/* Those that a kernel node can have. The last three are not in the headers of CUDA 12.0. */
static const struct {
    int id;
    uint32_t version;
    uint32_t from_sm;
} kernel_attributes[] = {
    {CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, 0, 80},
    {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 0, 0},
    {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 0, 90}, /* also gives those of __cluster_dims__ */
    {CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, 0, 90},
    {CU_LAUNCH_ATTRIBUTE_PRIORITY, 0, 0},
    {CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP, 0, 90},
    {CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, 0, 90},
    {11, 12080, 100}, /* PREFERRED_CLUSTER_DIMENSION */
    {13, 12040, 0},   /* DEVICE_UPDATABLE_KERNEL_NODE */
    {14, 12050, 0},   /* PREFERRED_SHARED_MEMORY_CARVEOUT */
};

static cw_status note_attributes(cw_captured_graph *captured, CUgraphNode node) {
    CW_TRY(cw_vec_reserve(&captured->attributes, CW_COUNT_OF(kernel_attributes)));
    for (size_t i = 0; i < CW_COUNT_OF(kernel_attributes); i++) {
        if (cw_cuda.version < kernel_attributes[i].version ||
            captured->context->sm < kernel_attributes[i].from_sm)
            continue;
        CUlaunchAttributeValue *value = &captured->attributes.items[captured->attributes.count++];
        memset(value, 0, sizeof *value);
        const CUresult result = cw_cuda.cuGraphKernelNodeGetAttribute(
            node, (CUkernelNodeAttrID)kernel_attributes[i].id, value);
        if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_NOT_SUPPORTED)
            captured->is_opaque = true;
        else
            CW_TRY(cw_driver_status(result, "cuGraphKernelNodeGetAttribute"));
    }
    return CW_OK;
}

static cw_status note_allocation(cw_captured_graph *captured, CUgraphNode node) {
    CUDA_MEM_ALLOC_NODE_PARAMS params;
    CW_TRY(CW_CU(cuGraphMemAllocNodeGetParams, node, &params));
    const CUmemLocation where = params.poolProps.location;
    if (where.type != CU_MEM_LOCATION_TYPE_DEVICE || where.id != captured->context->device)
        return CW_OK;
    return cw_vec_push(&captured->allocations, cw_range_at(params.dptr, params.bytesize));
}

static cw_status classify(void *data, CUgraphNode node, CUgraphNodeType type) {
    cw_captured_graph *captured = data;
    captured->node_count++;
    captured->host_nodes += type == CU_GRAPH_NODE_TYPE_HOST;
    switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return note_attributes(captured, node);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
    case CU_GRAPH_NODE_TYPE_GRAPH:
    case CU_GRAPH_NODE_TYPE_EMPTY:
        break;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        captured->always_runs = true;
        break;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        captured->allocates = true;
        captured->unfreed++;
        return note_allocation(captured, node);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        captured->allocates = true;
        captured->unfreed--;
        break;
    case CU_GRAPH_NODE_TYPE_HOST:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        captured->needs_host = captured->always_runs = true;
        break;
#if CUDA_VERSION >= 12030
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        return cw_fail(CW_E_CAPTURE,
                       "the captured work has a conditional node, which CUDA cannot put inside "
                       "another graph; use an if, switch or while node around the capture");
#endif
    default:
        captured->needs_host = captured->always_runs = captured->is_opaque = true;
    }
    return CW_OK;
}

static cw_status inspect(cw_captured_graph *captured) {
    CW_TRY(visit_nodes(captured->graph, classify, captured));
    if (captured->unfreed)
        return cw_fail(CW_E_CAPTURE, "the captured work %s, so it could be launched only once",
                       captured->unfreed > 0 ? "allocates memory that it does not free"
                                             : "frees memory that it did not allocate");
    return CW_OK;
}

/* The callback gets a place of its own on the stack of contexts, in case it calls cudaSetDevice. */
static cw_status run_callback(const cw_captured_graph *captured, const cw_callback *callback,
                              CUstream stream) {
    CW_TRY(CW_CU(cuCtxPushCurrent, captured->context->handle));
    const cw_capture_mode mode = cw_capture_mode_tighten();
    cw_in_callback = true;
    const int result = callback->capture(callback->user, stream, captured->args);
    cw_in_callback = false;
    cw_capture_mode_restore(&mode);
    CUcontext popped;
    (void)cw_cuda.cuCtxPopCurrent(&popped);
    return result ? cw_fail(CW_E_CAPTURE, "the callback returned %d", result) : CW_OK;
}

static cw_status capture(cw_captured_graph *captured, const cw_callback *callback,
                         CUstream stream) {
    CW_TRY(CW_CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    const cw_status status = run_callback(captured, callback, stream);
    const CUresult result = cw_cuda.cuStreamEndCapture(stream, &captured->graph);
    if (result == CUDA_SUCCESS)
        return status == CW_OK ? inspect(captured) : status;

    captured->graph = NULL;
    const cw_status ending = cw_driver_fail(result, "cuStreamEndCapture");
    if (ending == CW_E_FAULT || ending == CW_E_NO_MEMORY)
        return ending;
    if (result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED)
        cw_error_prefix("the callback must join every other stream that it uses back to the stream "
                        "that it was given");
    else
        cw_error_prefix("the stream capture was invalidated, either by another thread that called "
                        "cuCtxSynchronize or cudaDeviceSynchronize during it, or by the callback, "
                        "which must not synchronize, call cudaMalloc or create library handles");
    return CW_E_CAPTURE;
}

cw_status cw_captured_graph_create(const cw_callback *callback, const cw_value *args,
                                   size_t arg_count, cw_stream *stream, cw_captured_graph **out) {
    cw_captured_graph *captured = cw_object_create(sizeof *captured, destroy_captured_graph);
    if (!captured)
        return cw_fail_memory();
    captured->context = stream->context;
    cw_status status = cw_arguments_copy(args, arg_count, &captured->args);
    if (status == CW_OK)
        status = capture(captured, callback, stream->handle);
    return CW_PUBLISH(status, captured, out);
}

/* The driver refuses other nodes, edges or edge data. But it reports success and keeps the old
 * cluster size, and of the other attributes it promises nothing. */
bool cw_captured_graph_may_update(const cw_captured_graph *from, const cw_captured_graph *to) {
    const size_t count = from->attributes.count;
    return !from->allocates && !to->allocates && !from->is_opaque && !to->is_opaque &&
           from->always_runs == to->always_runs && from->node_count == to->node_count &&
           count == to->attributes.count &&
           (!count || memcmp(from->attributes.items, to->attributes.items,
                             count * sizeof *to->attributes.items) == 0);
}

cw_status cw_captured_graph_check_for_body(const cw_captured_graph *captured) {
    if (captured->allocates)
        return cw_fail(
            CW_E_INVALID,
            "a conditional body cannot hold alloc or free nodes, and the captured work allocates; "
            "give cuBLAS a workspace with cublasSetWorkspace, after cublasSetStream");
    if (captured->needs_host)
        return cw_fail(
            CW_E_INVALID,
            "a conditional body cannot hold host or event nodes, and the captured work has some");
    return CW_OK;
}

typedef struct enabling {
    CUgraphExec exec;
    bool enabled;
} enabling;

static cw_status enable_node(void *data, CUgraphNode node, CUgraphNodeType type) {
    const enabling *e = data;
    if (type != CU_GRAPH_NODE_TYPE_KERNEL && type != CU_GRAPH_NODE_TYPE_MEMCPY)
        return CW_OK;
    return CW_CU(cuGraphNodeSetEnabled, e->exec, node, e->enabled);
}

cw_status cw_child_graph_set_enabled(CUgraphExec exec, CUgraphNode node, bool enabled) {
    CUgraph child;
    CW_TRY(CW_CU(cuGraphChildGraphNodeGetGraph, node, &child));
    return visit_nodes(child, enable_node, &(enabling){exec, enabled});
}
