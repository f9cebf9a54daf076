/* The fake driver's graphs. Nodes run in the order they were added, so edges are not kept. */
#include "parts.h"

#include <sys/queue.h>

/* A CUgraphExec is a copy of a graph. */
typedef struct graph {
    STAILQ_HEAD(, node) nodes;
    struct reference *references;
} graph;

typedef struct reference {
    struct reference *next;
    CUuserObject object;
    unsigned count;
} reference;

typedef struct node {
    STAILQ_ENTRY(node) link;
    const struct node *origin; /* what it is a copy of; it may be gone */
    CUgraphNodeType type;
    bool disabled;
    cw_copy_fill_args write;
    fake_launch kernel;
    const void *memory[2]; /* the allocations that it wrote and read when it was added, or NULL */
    CUevent event;
    CUDA_MEMCPY3D copy;
    CUDA_HOST_NODE_PARAMS host;
    CUDA_MEM_ALLOC_NODE_PARAMS alloc;
    graph *child;
} node;

/* ---- Building ---- */

static CUresult create_within(graph **out, void *owner) {
    FAKE_TRY(fake_create(FAKE_HANDLE, sizeof **out, owner, (void *)out));
    STAILQ_INIT(&(*out)->nodes);
    return CUDA_SUCCESS;
}

CUresult fake_create_graph(CUgraph *out) {
    return create_within((graph **)out, NULL);
}

CUresult fake_destroy_graph(CUgraph handle) {
    fake_check(handle);
    for (const reference *r = ((graph *)handle)->references; r; r = r->next)
        FAKE_TRY(fake_release_user_object(r->object, r->count));
    return fake_destroy(handle);
}

static CUresult add_reference(graph *to, CUuserObject object, unsigned count, unsigned flags) {
    reference *made;
    FAKE_TRY(fake_create(FAKE_HANDLE, sizeof *made, to, (void *)&made));
    *made = (reference){to->references, object, count};
    to->references = made;
    fake_retain_user_object(object, flags & CU_GRAPH_USER_OBJECT_MOVE ? 0 : count);
    return CUDA_SUCCESS;
}

static const void *allocation_at(CUdeviceptr address) {
    fake_memory memory;
    return address && fake_find(address, &memory) ? (const void *)memory.base : NULL;
}

static CUresult append(node **out, graph *to, node fresh) {
    const cw_copy_fill_args *write = fresh.kernel.function ? &fresh.kernel.write : &fresh.write;
    if (!fresh.memory[0] && !fresh.memory[1]) { /* a copy keeps those of its origin */
        fresh.memory[0] = allocation_at(write->to);
        fresh.memory[1] = allocation_at(write->from);
    }
    FAKE_TRY(fake_create(FAKE_HANDLE, sizeof fresh, to, (void *)out));
    **out = fresh;
    STAILQ_INSERT_TAIL(&to->nodes, *out, link);
    return CUDA_SUCCESS;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as graphs are nested
static CUresult clone_within(graph **out, const graph *from, void *owner) {
    fake_check(from);
    FAKE_TRY(create_within(out, owner));
    for (const node *n = STAILQ_FIRST(&from->nodes); n; n = STAILQ_NEXT(n, link)) {
        node *copy;
        FAKE_TRY(append(&copy, *out, *n));
        copy->origin = n;
        if (n->child)
            FAKE_TRY(clone_within(&copy->child, n->child, copy));
    }
    return CUDA_SUCCESS;
}

static CUresult instantiate(graph **exec, const graph *from) {
    FAKE_TRY(fake_unsafe_call());
    FAKE_TRY(clone_within(exec, from, NULL));
    for (const reference *r = from->references; r; r = r->next)
        FAKE_TRY(add_reference(*exec, r->object, r->count, 0));
    return CUDA_SUCCESS;
}

static node kernel_node(const CUDA_KERNEL_NODE_PARAMS *params) {
    return (node){.type = CU_GRAPH_NODE_TYPE_KERNEL, .kernel = fake_prepare_launch(params)};
}

/* The library gives each address in both of its fields. */
static node copy_node(const CUDA_MEMCPY3D *params) {
    node made = {.type = CU_GRAPH_NODE_TYPE_MEMCPY,
                 .write =
                     fake_copy_write(params->dstDevice, params->srcDevice, params->WidthInBytes),
                 .copy = *params};
    made.write.to_pitch = params->dstPitch;
    made.write.from_pitch = params->srcPitch;
    made.write.rows = params->Height;
    return made;
}

static node memset_node(const CUDA_MEMSET_NODE_PARAMS *params) {
    return (node){.type = CU_GRAPH_NODE_TYPE_MEMSET,
                  .write = {.to = params->dst,
                            .to_pitch = params->pitch,
                            .value = params->value,
                            .size = params->elementSize,
                            .count = params->width,
                            .rows = params->height}};
}

static node host_node(const CUDA_HOST_NODE_PARAMS *params) {
    return (node){.type = CU_GRAPH_NODE_TYPE_HOST, .host = *params};
}

static node record_node(CUevent event) {
    return (node){.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = event};
}

static node wait_node(CUevent event) {
    return (node){.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .event = event};
}

/* The parameters that every cuGraphAdd*Node starts with. */
#define PLACE \
    node **out, graph *to, __attribute__((unused)) word sources, __attribute__((unused)) word count

static CUresult add_empty(node **out, graph *to) {
    return append(out, to, (node){.type = CU_GRAPH_NODE_TYPE_EMPTY});
}

static CUresult add_free(node **out, graph *to) {
    return append(out, to, (node){.type = CU_GRAPH_NODE_TYPE_MEM_FREE});
}

static CUresult add_alloc(PLACE, CUDA_MEM_ALLOC_NODE_PARAMS *params) {
    FAKE_TRY(fake_create(FAKE_DEVICE_MEMORY, params->bytesize, to, &params->dptr));
    return append(out, to, (node){.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC, .alloc = *params});
}

static CUresult add_child(PLACE, const graph *child) {
    FAKE_TRY(append(out, to, (node){.type = CU_GRAPH_NODE_TYPE_GRAPH}));
    return clone_within(&(*out)->child, child, *out);
}

#if CUDA_VERSION >= 12030
/* What is added to a body goes into the graph around it. */
static CUresult add_conditional(node **out, graph *to, CUDA_CONDITIONAL_NODE_PARAMS *params) {
    const bool is_plain = params->size == 1 && params->type <= CU_GRAPH_COND_TYPE_WHILE;
    if (!is_plain && fake_version() < 12080)
        return CUDA_ERROR_INVALID_VALUE;
    FAKE_TRY(
        fake_create(FAKE_HANDLE, params->size * sizeof(CUgraph), to, (void *)&params->phGraph_out));
    for (unsigned i = 0; i < params->size; i++)
        params->phGraph_out[i] = (CUgraph)to;
    return append(out, to, (node){.type = CU_GRAPH_NODE_TYPE_CONDITIONAL});
}

static CUresult add_any(PLACE, __attribute__((unused)) word more, CUgraphNodeParams *params) {
    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        return add_conditional(out, to, &params->conditional);
    case CU_GRAPH_NODE_TYPE_KERNEL: /* one layout, under two names */
        return append(out, to, kernel_node((const void *)&params->kernel));
    case CU_GRAPH_NODE_TYPE_GRAPH: /* the library comes this way only to move a child in */
        fake_adopt(to, params->graph.graph);
        return append(out, to, (node){.type = params->type, .child = (graph *)params->graph.graph});
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
}
#else
#define add_any fake_do_nothing
#endif

/* ---- Looking ---- */

static CUresult list_nodes(const graph *of, const node **nodes, size_t *count) {
    size_t found = 0;
    for (const node *n = STAILQ_FIRST(&of->nodes); n; n = STAILQ_NEXT(n, link), found++)
        if (nodes && found < *count)
            nodes[found] = n;
    *count = found;
    return CUDA_SUCCESS;
}

static CUresult get_type(const node *of, CUgraphNodeType *type) {
    *type = of->type;
    return CUDA_SUCCESS;
}

static CUresult get_alloc(const node *of, CUDA_MEM_ALLOC_NODE_PARAMS *params) {
    *params = of->alloc;
    return CUDA_SUCCESS;
}

static CUresult get_child(const node *of, graph **child) {
    *child = of->child;
    return CUDA_SUCCESS;
}

/* ---- Updating and launching ---- */

// NOLINTNEXTLINE(misc-no-recursion)
static node *copy_in(const graph *exec, const node *origin) {
    node *found = NULL;
    for (node *n = STAILQ_FIRST(&exec->nodes); n && !found; n = STAILQ_NEXT(n, link))
        found = n->origin == origin ? n : n->child ? copy_in(n->child, origin) : NULL;
    return found;
}

static CUresult replace(node *old, node fresh) {
    if (!old || old->type != fresh.type)
        return CUDA_ERROR_INVALID_VALUE;
    fresh.link = old->link;
    fresh.origin = old->origin;
    fresh.disabled = old->disabled;
    fresh.child = old->child;
    *old = fresh;
    return CUDA_SUCCESS;
}

/* For each kind, a function to add such a node and one to update it. */
#define ADD_AND_SET(kind, params_type)                                                      \
    static CUresult add_##kind(PLACE, params_type params) {                                 \
        return append(out, to, kind##_node(params));                                        \
    }                                                                                       \
    static CUresult set_##kind(const graph *exec, const node *origin, params_type params) { \
        return replace(copy_in(exec, origin), kind##_node(params));                         \
    }
ADD_AND_SET(kernel, const CUDA_KERNEL_NODE_PARAMS *)
ADD_AND_SET(copy, const CUDA_MEMCPY3D *)
ADD_AND_SET(memset, const CUDA_MEMSET_NODE_PARAMS *)
ADD_AND_SET(host, const CUDA_HOST_NODE_PARAMS *)
ADD_AND_SET(record, CUevent)
ADD_AND_SET(wait, CUevent)

static CUresult set_child(const graph *exec, const node *origin, const graph *child) {
    node *old = STAILQ_FIRST(&copy_in(exec, origin)->child->nodes);
    for (const node *n = STAILQ_FIRST(&child->nodes); n; n = STAILQ_NEXT(n, link)) {
        FAKE_TRY(replace(old, *n));
        old = STAILQ_NEXT(old, link);
    }
    return old ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

static CUresult set_enabled(const graph *exec, const node *origin, unsigned on) {
    copy_in(exec, origin)->disabled = !on;
    return CUDA_SUCCESS;
}

// NOLINTNEXTLINE(misc-no-recursion)
static CUresult run(const graph *exec) {
    fake_check(exec);
    for (const node *n = STAILQ_FIRST(&exec->nodes); n; n = STAILQ_NEXT(n, link)) {
        if (n->kernel.function)
            fake_check(n->kernel.function);
        if (n->event)
            fake_check(n->event);
        if (n->host.fn)
            n->host.fn(n->host.userData);
        if (n->disabled)
            continue;
        for (size_t i = 0; i < CW_COUNT_OF(n->memory); i++)
            if (n->memory[i])
                fake_check(n->memory[i]);
        if (n->kernel.function)
            FAKE_TRY(fake_run_kernel(n->kernel));
        FAKE_TRY(n->child ? run(n->child) : fake_run(n->write));
    }
    return CUDA_SUCCESS;
}

static CUresult launch(const graph *exec, CUstream stream) {
    FAKE_TRY(fake_use_stream(stream));
    return run(exec);
}

/* ---- Work that can be captured ---- */

static graph *capture_of(CUstream stream) {
    return (graph *)fake_captured_graph(stream);
}

static CUresult launch_kernel(const CUlaunchConfig *config, CUfunction function, void **arguments) {
    const node made =
        kernel_node(&(CUDA_KERNEL_NODE_PARAMS){.func = function,
                                               .gridDimX = config->gridDimX,
                                               .blockDimX = config->blockDimX,
                                               .sharedMemBytes = config->sharedMemBytes,
                                               .kernelParams = arguments});
    if (capture_of(config->hStream))
        return append(&(node *){NULL}, capture_of(config->hStream), made);
    FAKE_TRY(fake_use_stream(config->hStream));
    return fake_run_kernel(made.kernel);
}

FAKE_EXPORT CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount,
                                   CUstream hStream) {
    const CUDA_MEMCPY3D params = {
        .srcDevice = src, .dstDevice = dst, .WidthInBytes = ByteCount, .Height = 1};
    return append(&(node *){NULL}, capture_of(hStream), copy_node(&params));
}

FAKE_EXPORT CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream) {
    CUDA_MEM_ALLOC_NODE_PARAMS params = {.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE,
                                         .bytesize = bytesize};
    FAKE_TRY(add_alloc(&(node *){NULL}, capture_of(hStream), 0, 0, &params));
    *dptr = params.dptr;
    return CUDA_SUCCESS;
}

FAKE_EXPORT CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
    (void)dptr;
    return append(&(node *){NULL}, capture_of(hStream),
                  (node){.type = CU_GRAPH_NODE_TYPE_MEM_FREE});
}

/* ---- The table ---- */

#define FUNCTIONS(X)                                         \
    X(cuGraphAddChildGraphNode, WORKS, add_child)            \
    X(cuGraphAddEmptyNode, WORKS, add_empty)                 \
    X(cuGraphAddEventRecordNode, WORKS, add_record)          \
    X(cuGraphAddEventWaitNode, WORKS, add_wait)              \
    X(cuGraphAddHostNode, WORKS, add_host)                   \
    X(cuGraphAddKernelNode, WORKS, add_kernel)               \
    X(cuGraphAddMemAllocNode, WORKS, add_alloc)              \
    X(cuGraphAddMemFreeNode, WORKS, add_free)                \
    X(cuGraphAddMemcpyNode, WORKS, add_copy)                 \
    X(cuGraphAddMemsetNode, WORKS, add_memset)               \
    X(cuGraphAddNode, WORKS, add_any)                        \
    X(cuGraphChildGraphNodeGetGraph, WORKS, get_child)       \
    X(cuGraphConditionalHandleCreate, WORKS, create_within)  \
    X(cuGraphCreate, WORKS, fake_create_graph)               \
    X(cuGraphDestroy, FREES, fake_destroy_graph)             \
    X(cuGraphExecChildGraphNodeSetParams, WORKS, set_child)  \
    X(cuGraphExecDestroy, FREES, fake_destroy_graph)         \
    X(cuGraphExecEventRecordNodeSetEvent, WORKS, set_record) \
    X(cuGraphExecEventWaitNodeSetEvent, WORKS, set_wait)     \
    X(cuGraphExecHostNodeSetParams, WORKS, set_host)         \
    X(cuGraphExecKernelNodeSetParams, WORKS, set_kernel)     \
    X(cuGraphExecMemcpyNodeSetParams, WORKS, set_copy)       \
    X(cuGraphExecMemsetNodeSetParams, WORKS, set_memset)     \
    X(cuGraphGetNodes, WORKS, list_nodes)                    \
    X(cuGraphInstantiateWithFlags, WORKS, instantiate)       \
    X(cuGraphKernelNodeGetAttribute, WORKS, fake_do_nothing) \
    X(cuGraphKernelNodeSetAttribute, WORKS, fake_do_nothing) \
    X(cuGraphLaunch, WORKS, launch)                          \
    X(cuGraphMemAllocNodeGetParams, WORKS, get_alloc)        \
    X(cuGraphNodeGetType, WORKS, get_type)                   \
    X(cuGraphNodeSetEnabled, WORKS, set_enabled)             \
    X(cuGraphRetainUserObject, WORKS, add_reference)         \
    X(cuLaunchKernelEx, WORKS, launch_kernel)

FAKE_TABLE(fake_graph_functions, FUNCTIONS);
