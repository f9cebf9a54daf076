#include "exec/emit.h"

#include "driver/context.h"
#include "driver/event.h"

#include <string.h>

/* The first byte of a shape. */
enum { EMPTY, KERNEL, HOST, COPY, MEMSET, ALLOC, FREE, RECORD, WAIT, CHILD, CONDITIONAL };
enum { KIND_BITS = 0xff, TWO_DIMENSIONS = 1 << 24, IMMUTABLE = 1 << 25, ALWAYS_RUNS = 1 << 26 };

/* The arguments that every cuGraphAdd*Node starts with. */
#define PLACE(emitter, node) \
    &(node), (emitter)->graph, (emitter)->sources.items, (emitter)->sources.count

bool cw_step_is_kernel(cw_step step) {
    return step.shape == KERNEL;
}

static cw_status added(cw_emitter *emitter, CUgraphNode node, uint32_t shape) {
    const bool joined = shape == KERNEL && emitter->edge != CW_EDGE_FULL;
    emitter->edge = CW_EDGE_FULL;
    emitter->sources.count = 0;
    CW_TRY(cw_vec_push(&emitter->sources, node));
    return cw_vec_push(emitter->steps, (cw_step){.node = node, .shape = shape, .joined = joined});
}

/* What a driver updates in place varies. If there is a real fault, building anew will name it. */
static void note_refusal(cw_emitter *emitter, cw_status status) {
    if (status != CW_OK) {
        emitter->misfit = true;
        emitter->refusal = status;
    }
}

static cw_status updated(cw_emitter *emitter, CUresult result) {
    note_refusal(emitter, cw_driver_status(result, "updating a node"));
    return CW_OK;
}

typedef struct switching {
    cw_emitter *emitter;
    bool on;
} switching;

static cw_status switch_node(void *data, CUgraphNode node, CUgraphNodeType type) {
    const switching *s = data;
    if (type != CU_GRAPH_NODE_TYPE_KERNEL && type != CU_GRAPH_NODE_TYPE_MEMCPY)
        return CW_OK;
    return updated(s->emitter, cw_cuda.cuGraphNodeSetEnabled(s->emitter->exec, node, s->on));
}

static cw_status switch_child(cw_emitter *emitter, CUgraphNode node, bool on) {
    CUgraph child;
    CW_TRY(CW_CU(cuGraphChildGraphNodeGetGraph, node, &child));
    return cw_visit_nodes(child, switch_node, &(switching){emitter, on});
}

/* The driver switches kernels and copies. Host and event steps are switched off by giving them
 * nothing to do, and on by their next update. A memset never is: with driver 580, the nodes around
 * a disabled one lose their order. */
static void switch_step(cw_emitter *emitter, cw_step *step, bool on) {
    if (step->disabled == !on)
        return;
    const uint32_t kind = step->shape & KIND_BITS;
    if (kind == CHILD)
        note_refusal(emitter, switch_child(emitter, step->node, on));
    else if (kind == KERNEL || kind == COPY)
        (void)updated(emitter, cw_cuda.cuGraphNodeSetEnabled(emitter->exec, step->node, on));
    step->disabled = !on;
}

/* The step to update, or NULL if it has another shape. */
static CUgraphNode next_step(cw_emitter *emitter, uint32_t shape) {
    if (emitter->next == emitter->end || emitter->steps->items[emitter->next].shape != shape)
        emitter->misfit = true;
    if (emitter->misfit)
        return NULL;
    cw_step *step = &emitter->steps->items[emitter->next++];
    switch_step(emitter, step, true);
    return step->node;
}

static void do_nothing(void *data) {
    (void)data;
}

static CUresult set_event(const cw_emitter *emitter, CUgraphNode node, CUevent event,
                          bool records) {
    return records ? cw_cuda.cuGraphExecEventRecordNodeSetEvent(emitter->exec, node, event)
                   : cw_cuda.cuGraphExecEventWaitNodeSetEvent(emitter->exec, node, event);
}

static cw_status switch_off(cw_emitter *emitter, cw_step *step) {
    if (step->shape == HOST) {
        const CUDA_HOST_NODE_PARAMS params = {.fn = do_nothing};
        (void)updated(emitter,
                      cw_cuda.cuGraphExecHostNodeSetParams(emitter->exec, step->node, &params));
    } else if (step->shape == RECORD || step->shape == WAIT) {
        CUevent idle;
        CW_TRY(cw_event_get_idle(emitter->context, step->shape == RECORD, &idle));
        (void)updated(emitter, set_event(emitter, step->node, idle, step->shape == RECORD));
    }
    if (step->shape & ALWAYS_RUNS)
        emitter->misfit = true;
    else
        switch_step(emitter, step, false);
    return CW_OK;
}

cw_status cw_emit_nothing(cw_emitter *emitter) {
    if (!emitter->exec) {
        CUgraphNode node;
        CW_TRY(CW_CU(cuGraphAddEmptyNode, PLACE(emitter, node)));
        return added(emitter, node, EMPTY);
    }
    for (; emitter->next < emitter->end; emitter->next++)
        if (!emitter->steps->items[emitter->next].disabled)
            CW_TRY(switch_off(emitter, &emitter->steps->items[emitter->next]));
    return CW_OK;
}

cw_status cw_emit_same(cw_emitter *emitter) {
    while (emitter->next < emitter->end && !emitter->misfit) {
        const uint32_t shape = emitter->steps->items[emitter->next].shape;
        emitter->misfit = shape == EMPTY;
        (void)next_step(emitter, shape);
    }
    return CW_OK;
}

cw_status cw_emit_placeholder(cw_emitter *emitter) {
    return cw_vec_push(emitter->steps, (cw_step){.shape = EMPTY});
}

static cw_status settle_edge(cw_emitter *emitter, const CUDA_KERNEL_NODE_PARAMS *params,
                             bool has_attributes) {
    const cw_appetite earlier = emitter->latest;
    CW_TRY(cw_appetite_of(params, has_attributes, &emitter->latest));
    if (emitter->edge == CW_EDGE_AFTER_BLOCKS_START && cw_could_overtake(emitter->latest, earlier))
        emitter->edge = CW_EDGE_AFTER_BLOCKS_END;
    return CW_OK;
}

static cw_status add_kernel(cw_emitter *emitter, const CUDA_KERNEL_NODE_PARAMS *params,
                            CUgraphNode *node) {
#if CUDA_VERSION >= 12030 /* or else CW_FEATURE_OVERLAP is off, and every edge is full */
    if (emitter->edge != CW_EDGE_FULL) {
        const CUgraphEdgeData edge = {.from_port = emitter->edge == CW_EDGE_AFTER_BLOCKS_START
                                                       ? CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER
                                                       : CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                      .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
        CUgraphNodeParams any;
        _Static_assert(sizeof any.kernel == sizeof *params, "one layout, under two names");
        memset(&any, 0, sizeof any);
        any.type = CU_GRAPH_NODE_TYPE_KERNEL;
        memcpy(&any.kernel, params, sizeof *params);
        return CW_CU(cuGraphAddNode, node, emitter->graph, emitter->sources.items, &edge, 1, &any);
    }
#endif
    return CW_CU(cuGraphAddKernelNode, PLACE(emitter, *node), params);
}

cw_status cw_emit_kernel(cw_emitter *emitter, const CUDA_KERNEL_NODE_PARAMS *params,
                         const CUlaunchAttribute *attributes, size_t attribute_count) {
    CUgraphNode node;
    if (!emitter->exec) {
        if (emitter->overlaps)
            CW_TRY(settle_edge(emitter, params, attribute_count));
        CW_TRY(add_kernel(emitter, params, &node));
        CW_TRY(added(emitter, node, KERNEL));
        for (size_t i = 0; i < attribute_count; i++) {
            CW_TRY(
                CW_CU(cuGraphKernelNodeSetAttribute, node, attributes[i].id, &attributes[i].value));
            emitter->prioritised |= attributes[i].id == CU_LAUNCH_ATTRIBUTE_PRIORITY;
        }
        return CW_OK;
    }
    node = next_step(emitter, KERNEL);
    return node ? updated(emitter,
                          cw_cuda.cuGraphExecKernelNodeSetParams(emitter->exec, node, params))
                : CW_OK;
}

cw_status cw_emit_host(cw_emitter *emitter, CUhostFn function, void *data) {
    const CUDA_HOST_NODE_PARAMS params = {.fn = function, .userData = data};
    CUgraphNode node;
    if (!emitter->exec) {
        CW_TRY(CW_CU(cuGraphAddHostNode, PLACE(emitter, node), &params));
        return added(emitter, node, HOST);
    }
    node = next_step(emitter, HOST);
    return node ? updated(emitter,
                          cw_cuda.cuGraphExecHostNodeSetParams(emitter->exec, node, &params))
                : CW_OK;
}

cw_status cw_emit_event(cw_emitter *emitter, CUevent event, bool records) {
    const uint32_t shape = records ? RECORD : WAIT;
    CUgraphNode node;
    if (!emitter->exec) {
        CW_TRY(records ? CW_CU(cuGraphAddEventRecordNode, PLACE(emitter, node), event)
                       : CW_CU(cuGraphAddEventWaitNode, PLACE(emitter, node), event));
        return added(emitter, node, shape);
    }
    node = next_step(emitter, shape);
    return node ? updated(emitter, set_event(emitter, node, event, records)) : CW_OK;
}

#if CUDA_VERSION >= 12030
static cw_status add_any(const cw_emitter *emitter, CUgraphNodeParams *params, CUgraphNode *node) {
    return CW_CU(cuGraphAddNode, node, emitter->graph, emitter->sources.items, NULL,
                 emitter->sources.count, params);
}
#endif

/* A graph that allocates cannot be cloned, which is how a child is added otherwise. */
static cw_status move_in(cw_emitter *emitter, cw_recording *recording, uint32_t shape) {
    CW_TRY_AT(cw_feature_require(emitter->context, CW_FEATURE_CAPTURED_ALLOCS),
              "the work allocates memory, as cuBLAS does unless it is given a workspace");
    CUgraphNode node = NULL;
#if CUDA_VERSION >= 12090
    CUgraphNodeParams params;
    memset(&params, 0, sizeof params); /* the driver wants every unused byte zero */
    params.type = CU_GRAPH_NODE_TYPE_GRAPH;
    params.graph.graph = recording->graph;
    params.graph.ownership = CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE;
    CW_TRY(add_any(emitter, &params, &node));
#endif
    recording->graph = NULL;
    return added(emitter, node, shape);
}

cw_status cw_emit_recording(cw_emitter *emitter, cw_recording *recording) {
    const uint32_t shape =
        CHILD | (recording->allocates ? IMMUTABLE : 0) | (recording->always_runs ? ALWAYS_RUNS : 0);
    CUgraphNode node;
    if (!emitter->exec && recording->allocates)
        return move_in(emitter, recording, shape);
    if (!emitter->exec) {
        CW_TRY(CW_CU(cuGraphAddChildGraphNode, PLACE(emitter, node), recording->graph));
        return added(emitter, node, shape);
    }
    emitter->misfit |= recording->allocates;
    node = next_step(emitter, shape);
    return node ? updated(emitter, cw_cuda.cuGraphExecChildGraphNodeSetParams(emitter->exec, node,
                                                                              recording->graph))
                : CW_OK;
}

static CUmemorytype memory_type(cw_place place) {
    return place.memory_kind == CW_MEMORY_DEVICE ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
}

static bool is_same_copy(const CUDA_MEMCPY3D *a, const CUDA_MEMCPY3D *b) {
    const bool from = a->srcMemoryType == CU_MEMORYTYPE_HOST ? a->srcHost == b->srcHost
                                                             : a->srcDevice == b->srcDevice;
    const bool to = a->dstMemoryType == CU_MEMORYTYPE_HOST ? a->dstHost == b->dstHost
                                                           : a->dstDevice == b->dstDevice;
    return from && to && a->srcPitch == b->srcPitch && a->dstPitch == b->dstPitch &&
           a->WidthInBytes == b->WidthInBytes && a->Height == b->Height;
}

cw_status cw_emit_copy(cw_emitter *emitter, cw_place to, cw_place from, cw_rect rect) {
    const bool flat = rect.height == 1;
    const CUDA_MEMCPY3D params = {.srcMemoryType = memory_type(from),
                                  .srcHost = (const void *)(uintptr_t)from.address,
                                  .srcDevice = from.address,
                                  .srcPitch = flat ? 0 : rect.from_pitch,
                                  .srcHeight = flat ? 0 : rect.height,
                                  .dstMemoryType = memory_type(to),
                                  .dstHost = (void *)(uintptr_t)to.address,
                                  .dstDevice = to.address,
                                  .dstPitch = flat ? 0 : rect.to_pitch,
                                  .dstHeight = flat ? 0 : rect.height,
                                  .WidthInBytes = rect.width,
                                  .Height = rect.height,
                                  .Depth = 1};
    const uint32_t shape =
        COPY | to.memory_kind << 8 | from.memory_kind << 16 | (flat ? 0 : TWO_DIMENSIONS);
    CUcontext context = emitter->context->handle;
    CUgraphNode node;
    if (!emitter->exec) {
        CW_TRY(CW_CU(cuGraphAddMemcpyNode, PLACE(emitter, node), &params, context));
        return added(emitter, node, shape);
    }
    node = next_step(emitter, shape);
    if (!node)
        return CW_OK;
    if (flat)
        return updated(
            emitter, cw_cuda.cuGraphExecMemcpyNodeSetParams(emitter->exec, node, &params, context));
    CUDA_MEMCPY3D built; /* the driver refuses to update a rectangle, even to what it is */
    emitter->misfit |= cw_cuda.cuGraphMemcpyNodeGetParams(node, &built) != CUDA_SUCCESS ||
                       !is_same_copy(&params, &built);
    return CW_OK;
}

cw_status cw_emit_memset(cw_emitter *emitter, cw_place to, uint32_t pattern, uint32_t size,
                         cw_rect rect) {
    const bool flat = rect.height == 1;
    const CUDA_MEMSET_NODE_PARAMS params = {.dst = to.address,
                                            .pitch = flat ? 0 : rect.to_pitch,
                                            .value = pattern,
                                            .elementSize = size,
                                            .width = rect.width / size,
                                            .height = rect.height};
    const uint32_t shape = MEMSET | ALWAYS_RUNS | to.memory_kind << 8 | (flat ? 0 : TWO_DIMENSIONS);
    CUcontext context = emitter->context->handle;
    CUgraphNode node;
    if (!emitter->exec) {
        CW_TRY(CW_CU(cuGraphAddMemsetNode, PLACE(emitter, node), &params, context));
        return added(emitter, node, shape);
    }
    node = next_step(emitter, shape);
    return node ? updated(emitter, cw_cuda.cuGraphExecMemsetNodeSetParams(emitter->exec, node,
                                                                          &params, context))
                : CW_OK;
}

cw_status cw_emit_alloc(cw_emitter *emitter, size_t size, uint64_t *address) {
    CUDA_MEM_ALLOC_NODE_PARAMS params = {
        .poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE,
                                   .id = emitter->context->device}},
        .bytesize = size};
    CUgraphNode node;
    CW_TRY(CW_CU(cuGraphAddMemAllocNode, PLACE(emitter, node), &params));
    *address = params.dptr;
    return added(emitter, node, ALLOC);
}

cw_status cw_emit_free(cw_emitter *emitter, uint64_t address) {
    CUgraphNode node;
    CW_TRY(CW_CU(cuGraphAddMemFreeNode, PLACE(emitter, node), address));
    return added(emitter, node, FREE);
}

#if CUDA_VERSION >= 12030
cw_status cw_emit_handle(cw_emitter *emitter, uint64_t *handle) {
    if (emitter->exec)
        return CW_OK;
    CUgraphConditionalHandle made;
    CW_TRY(CW_CU(cuGraphConditionalHandleCreate, &made, emitter->graph, emitter->context->handle, 0,
                 0));
    *handle = made;
    return CW_OK;
}

cw_status cw_emit_conditional(cw_emitter *emitter, cw_node_kind kind, uint64_t handle,
                              uint32_t body_count, CUgraph **bodies) {
    if (emitter->exec) {
        (void)next_step(emitter, CONDITIONAL);
        return CW_OK;
    }
    CUgraphNodeParams params;
    memset(&params, 0, sizeof params);
    params.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
    params.conditional.type =
        kind == CW_NODE_WHILE ? CU_GRAPH_COND_TYPE_WHILE : CU_GRAPH_COND_TYPE_IF;
#if CUDA_VERSION >= 12080
    if (kind == CW_NODE_SWITCH)
        params.conditional.type = CU_GRAPH_COND_TYPE_SWITCH;
#endif
    params.conditional.handle = handle;
    params.conditional.size = body_count;
    params.conditional.ctx = emitter->context->handle;
    CUgraphNode node;
    CW_TRY(add_any(emitter, &params, &node));
    *bodies = params.conditional.phGraph_out;
    return added(emitter, node, CONDITIONAL);
}
#else /* CW_FEATURE_CONDITIONALS is off, so no graph gets this far */
cw_status cw_emit_handle(cw_emitter *emitter, uint64_t *handle) {
    *handle = 0;
    return cw_feature_require(emitter->context, CW_FEATURE_CONDITIONALS);
}

cw_status cw_emit_conditional(cw_emitter *emitter, cw_node_kind kind, uint64_t handle,
                              uint32_t body_count, CUgraph **bodies) {
    (void)kind, (void)body_count, (void)bodies;
    return cw_emit_handle(emitter, &handle);
}
#endif
