#include "exec/recording.h"

#include "base/entry.h"
#include "driver/stream.h"
#include "exec/arguments.h"

static void destroy_recording(cw_object *object) {
    cw_recording *recording = (cw_recording *)object;
    CW_USE_DEVICE_IF_ANY(scope, recording->context);
    if (scope.entered && recording->graph)
        (void)cw_cuda.cuGraphDestroy(recording->graph);
    free(recording->args);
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

static cw_status open_node(node_list *nodes, CUgraphNode node, CUgraphNodeType *type) {
    CW_TRY(CW_CU(cuGraphNodeGetType, node, type));
    if (*type != CU_GRAPH_NODE_TYPE_GRAPH)
        return CW_OK;
    CUgraph child;
    CW_TRY(CW_CU(cuGraphChildGraphNodeGetGraph, node, &child));
    return append_nodes(nodes, child);
}

cw_status cw_visit_nodes(CUgraph graph,
                         cw_status (*visit)(void *data, CUgraphNode node, CUgraphNodeType type),
                         void *data) {
    node_list nodes = {0};
    cw_status status = append_nodes(&nodes, graph);
    for (size_t i = 0; status == CW_OK && i < nodes.count; i++) {
        CUgraphNodeType type;
        status = open_node(&nodes, nodes.items[i], &type);
        if (status == CW_OK)
            status = visit(data, nodes.items[i], type);
    }
    cw_vec_free(&nodes);
    return status;
}

static cw_status classify(void *data, CUgraphNode node, CUgraphNodeType type) {
    (void)node;
    cw_recording *recording = data;
    recording->node_count++;
    recording->host_nodes += type == CU_GRAPH_NODE_TYPE_HOST;
    switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
    case CU_GRAPH_NODE_TYPE_MEMCPY:
    case CU_GRAPH_NODE_TYPE_GRAPH:
    case CU_GRAPH_NODE_TYPE_EMPTY:
        break;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        recording->always_runs = true;
        break;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        recording->allocates = true;
        recording->unfreed += type == CU_GRAPH_NODE_TYPE_MEM_ALLOC ? 1 : -1;
        break;
#if CUDA_VERSION >= 12030
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        return cw_fail(
            CW_E_CAPTURE,
            "the work has a conditional node, which CUDA cannot put inside another graph; "
            "use an if, switch or while node around the capture");
#endif
    default:
        recording->needs_host = recording->always_runs = true;
    }
    return CW_OK;
}

static cw_status examine(cw_recording *recording) {
    CW_TRY(cw_visit_nodes(recording->graph, classify, recording));
    if (recording->unfreed)
        return cw_fail(CW_E_CAPTURE, "the work %s, so it could be launched only once",
                       recording->unfreed > 0 ? "allocates memory that it does not free"
                                              : "frees memory that it did not allocate");
    return CW_OK;
}

/* The callback gets a place of its own on the stack of contexts, in case it calls cudaSetDevice. */
static cw_status run_callback(const cw_recording *recording, const cw_callback *callback,
                              CUstream stream) {
    CW_TRY(CW_CU(cuCtxPushCurrent, recording->context->handle));
    const cw_capture_mode mode = cw_capture_mode_tighten();
    cw_in_callback = true;
    const int result = callback->capture(callback->user, stream, recording->args);
    cw_in_callback = false;
    cw_capture_mode_restore(&mode);
    CUcontext popped;
    (void)cw_cuda.cuCtxPopCurrent(&popped);
    return result ? cw_fail(CW_E_CAPTURE, "the callback returned %d", result) : CW_OK;
}

static cw_status record(cw_recording *recording, const cw_callback *callback, CUstream stream) {
    CW_TRY(CW_CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    const cw_status status = run_callback(recording, callback, stream);
    const CUresult result = cw_cuda.cuStreamEndCapture(stream, &recording->graph);
    if (result == CUDA_SUCCESS)
        return status == CW_OK ? examine(recording) : status;

    recording->graph = NULL;
    const cw_status ending = cw_driver_fail(result, "cuStreamEndCapture");
    if (ending == CW_E_FAULT || ending == CW_E_NO_MEMORY)
        return ending;
    cw_error_prefix(
        "the callback did what cannot be captured. It must not wait, allocate with "
        "cudaMalloc or create handles, and any other stream that it uses must join the given one");
    return CW_E_CAPTURE;
}

cw_status cw_recording_create(const cw_graph_node *node, const cw_value *args, cw_stream *stream,
                              cw_recording **out) {
    cw_recording *recording = cw_object_create(sizeof *recording, destroy_recording);
    if (!recording)
        return cw_fail_memory();
    recording->context = stream->context;
    cw_status status = cw_arguments_copy(args, node->as.user.arg_count, &recording->args);
    if (status == CW_OK)
        status = record(recording, node->as.user.callback, stream->handle);
    return CW_PUBLISH(status, recording, out);
}
