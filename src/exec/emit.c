#include "exec/emit.h"

enum shape { EMPTY, KERNEL, HOST, COPY, MEMSET, ALLOC, FREE };

/* The arguments that every cuGraphAdd*Node starts with. */
#define PLACE(emitter, node) \
    &(node), (emitter)->graph, (emitter)->sources.items, (emitter)->sources.count

static cw_status added(cw_emitter *emitter, CUgraphNode node, uint32_t shape) {
    emitter->sources.count = 0;
    CW_TRY(cw_vec_push(&emitter->sources, node));
    return cw_vec_push(emitter->steps, (cw_step){.node = node, .shape = shape});
}

/* What a driver updates in place varies. If there is a real fault, building anew will name it. */
static cw_status updated(cw_emitter *emitter, CUresult result) {
    emitter->misfit |= result != CUDA_SUCCESS;
    return CW_OK;
}

static void set_disabled(cw_emitter *emitter, cw_step *step, bool disabled) {
    if (step->disabled != disabled)
        (void)updated(emitter, cw_cuda.cuGraphNodeSetEnabled(emitter->exec, step->node, !disabled));
    step->disabled = disabled;
}

/* The step to update, or NULL if it has another shape. */
static CUgraphNode next_step(cw_emitter *emitter, uint32_t shape) {
    if (emitter->next == emitter->end || emitter->steps->items[emitter->next].shape != shape)
        emitter->misfit = true;
    if (emitter->misfit)
        return NULL;
    cw_step *step = &emitter->steps->items[emitter->next++];
    set_disabled(emitter, step, false);
    return step->node;
}

cw_status cw_emit_nothing(cw_emitter *emitter) {
    if (!emitter->exec) {
        CUgraphNode node;
        CW_TRY(CW_CU(cuGraphAddEmptyNode, PLACE(emitter, node)));
        return added(emitter, node, EMPTY);
    }
    for (; emitter->next < emitter->end; emitter->next++) {
        cw_step *step = &emitter->steps->items[emitter->next];
        if (step->shape == HOST) /* the driver cannot switch these off */
            emitter->misfit = true;
        else if (step->shape != EMPTY)
            set_disabled(emitter, step, true);
    }
    return CW_OK;
}

cw_status cw_emit_kernel(cw_emitter *emitter, const CUDA_KERNEL_NODE_PARAMS *params) {
    CUgraphNode node;
    if (!emitter->exec) {
        CW_TRY(CW_CU(cuGraphAddKernelNode, PLACE(emitter, node), params));
        return added(emitter, node, KERNEL);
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

static CUmemorytype memory_type(cw_place place) {
    return place.residence == CW_ON_DEVICE ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
}

cw_status cw_emit_copy(cw_emitter *emitter, cw_place to, cw_place from, size_t size) {
    const CUDA_MEMCPY3D params = {.srcMemoryType = memory_type(from),
                                  .srcHost = (const void *)(uintptr_t)from.address,
                                  .srcDevice = from.address,
                                  .dstMemoryType = memory_type(to),
                                  .dstHost = (void *)(uintptr_t)to.address,
                                  .dstDevice = to.address,
                                  .WidthInBytes = size,
                                  .Height = 1,
                                  .Depth = 1};
    const uint32_t shape = COPY | to.residence << 8 | from.residence << 16;
    CUgraphNode node;
    if (!emitter->exec) {
        CW_TRY(CW_CU(cuGraphAddMemcpyNode, PLACE(emitter, node), &params, emitter->context));
        return added(emitter, node, shape);
    }
    node = next_step(emitter, shape);
    return node ? updated(emitter, cw_cuda.cuGraphExecMemcpyNodeSetParams(
                                       emitter->exec, node, &params, emitter->context))
                : CW_OK;
}

cw_status cw_emit_memset(cw_emitter *emitter, cw_place to, uint32_t value, uint32_t width,
                         size_t count) {
    const CUDA_MEMSET_NODE_PARAMS params = {
        .dst = to.address, .value = value, .elementSize = width, .width = count, .height = 1};
    const uint32_t shape = MEMSET | to.residence << 8;
    CUgraphNode node;
    if (!emitter->exec) {
        CW_TRY(CW_CU(cuGraphAddMemsetNode, PLACE(emitter, node), &params, emitter->context));
        return added(emitter, node, shape);
    }
    node = next_step(emitter, shape);
    return node ? updated(emitter, cw_cuda.cuGraphExecMemsetNodeSetParams(
                                       emitter->exec, node, &params, emitter->context))
                : CW_OK;
}

cw_status cw_emit_alloc(cw_emitter *emitter, int device, size_t size, uint64_t *address) {
    CUDA_MEM_ALLOC_NODE_PARAMS params = {
        .poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device}},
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
