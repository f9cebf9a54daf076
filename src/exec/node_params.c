#include "exec/node_params.h"

#include "driver/event.h"
#include "exec/host_task.h"

static uint64_t base_address(const cw_cuda_graph *g, cw_node node, uint32_t base) {
    switch (base) {
    case CW_BASE_NONE:
        return 0;
    case CW_BASE_UPLOAD:
        return cw_upload_buffer_address(&g->storage->upload, node);
    case CW_BASE_STAGING:
        return ((const cw_allocation *)g->storage->kept[node])->address;
    case CW_BASE_HANDLE:
        return g->conditionals[node].handle;
    case CW_BASE_REGIONS:
        return cw_upload_buffer_address(&g->regions, node);
    case CW_BASE_FAULTS:
        return g->storage->fault_records->contained->address;
    case CW_BASE_OBSERVED:
        return g->storage->fault_records->observed->address;
    case CW_BASE_RING:
        return g->storage->fault_records->ring->address;
    default:
        return g->storage->addresses[base - CW_BASE_LOCALS];
    }
}

static uint64_t resolve(const cw_cuda_graph *g, const cw_step *step, cw_address address) {
    return base_address(g, step->node, address.base) + address.offset;
}

/* Gives the step's words with their bases added. They last until the next call. */
static cw_status relocate(cw_cuda_graph *g, const cw_step_data *data, const cw_step *step,
                          const void **out) {
    *out = cw_step_words(data, step);
    if (!step->relocations.count)
        return CW_OK;
    g->words.count = 0;
    CW_TRY(cw_vec_append(&g->words, *out, step->words.count));
    for (size_t i = 0; i < step->relocations.count; i++) {
        const cw_step_relocation relocation = data->relocations.items[step->relocations.first + i];
        char *place = (char *)g->words.items + relocation.offset;
        uint64_t address;
        memcpy(&address, place, sizeof address);
        address += base_address(g, step->node, relocation.base);
        memcpy(place, &address, sizeof address);
    }
    *out = g->words.items;
    return CW_OK;
}

static CUmemorytype memory_type(cw_address address) {
    return address.memory_kind == CW_MEMORY_DEVICE ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
}

static CUDA_MEMCPY3D copy_params(const cw_cuda_graph *g, const cw_step *step) {
    const cw_transfer_step *copy = &step->as.transfer;
    const uint64_t from = resolve(g, step, copy->from);
    const uint64_t to = resolve(g, step, copy->to);
    const bool flat = copy->rect.height == 1;
    return (CUDA_MEMCPY3D){.srcMemoryType = memory_type(copy->from),
                           .srcHost = (const void *)(uintptr_t)from,
                           .srcDevice = from,
                           .srcPitch = flat ? 0 : copy->rect.from_pitch,
                           .srcHeight = flat ? 0 : copy->rect.height,
                           .dstMemoryType = memory_type(copy->to),
                           .dstHost = (void *)(uintptr_t)to,
                           .dstDevice = to,
                           .dstPitch = flat ? 0 : copy->rect.to_pitch,
                           .dstHeight = flat ? 0 : copy->rect.height,
                           .WidthInBytes = copy->rect.width,
                           .Height = copy->rect.height,
                           .Depth = 1};
}

static CUDA_MEMSET_NODE_PARAMS memset_params(const cw_cuda_graph *g, const cw_step *step) {
    const cw_transfer_step *fill = &step->as.transfer;
    return (CUDA_MEMSET_NODE_PARAMS){.dst = resolve(g, step, fill->to),
                                     .pitch = fill->rect.height == 1 ? 0 : fill->rect.to_pitch,
                                     .value = (uint32_t)fill->value,
                                     .elementSize = fill->value_size,
                                     .width = fill->rect.width / fill->value_size,
                                     .height = fill->rect.height};
}

static void do_nothing(void *data) {
    (void)data;
}

static cw_status host_params(const cw_cuda_graph *g, const cw_step *step, const cw_value *args,
                             CUDA_HOST_NODE_PARAMS *out) {
    const cw_transfer_step *transfer = &step->as.transfer;
    *out = (CUDA_HOST_NODE_PARAMS){.fn = do_nothing};
    if (!step->enabled)
        return CW_OK;
    if (step->kind == CW_STEP_CALLBACK)
        return cw_host_task_for_callback(step, args, out);
    const uint64_t from = step->kind == CW_STEP_HOST_COPY ? resolve(g, step, transfer->from) : 0;
    return cw_host_task_for_transfer(step, resolve(g, step, transfer->to), from, out);
}

/* Leaves `*out` NULL if there is no work that the step could hold. */
static cw_status capture_params(cw_cuda_graph *g, const cw_step *step, const cw_value *args,
                                void **out) {
    cw_captured_graph *captured;
    CW_TRY(cw_storage_capture(g->storage, step, args, !g->exec, &captured));
    if (!captured || !captured->node_count || (!step->enabled && captured->always_runs))
        return CW_OK;
    if (cw_program_node(g->storage->program, step->node)->in_body)
        CW_TRY(cw_captured_graph_check_for_body(captured));
    *out = cw_retain(captured);
    return CW_OK;
}

/* The driver cannot disable host and event nodes, so a disabled step gives them nothing to do. */
cw_status cw_node_params_fill(cw_cuda_graph *g, const cw_step_data *data, const cw_step *step,
                              cw_node_params *out) {
    const void *words;
    CW_TRY(relocate(g, data, step, &words));
    switch (step->kind) {
    case CW_STEP_KERNEL:
        return cw_launch_params_fill(&g->launch, cw_cuda_graph_context(g), &step->as.kernel, words);
    case CW_STEP_COPY:
        out->copy = copy_params(g, step);
        return CW_OK;
    case CW_STEP_MEMSET:
        out->memset = memset_params(g, step);
        return CW_OK;
    case CW_STEP_HOST_COPY:
    case CW_STEP_HOST_FILL:
    case CW_STEP_CALLBACK:
        CW_TRY(host_params(g, step, words, &out->host));
        out->held = out->host.userData;
        return CW_OK;
    case CW_STEP_CAPTURE:
        return capture_params(g, step, words, &out->held);
    case CW_STEP_EVENT_RECORD:
    case CW_STEP_EVENT_WAIT:
        out->event = step->enabled ? step->as.event->handle
                     : step->kind == CW_STEP_EVENT_RECORD
                         ? cw_cuda_graph_context(g)->never_awaited
                         : cw_cuda_graph_context(g)->never_recorded;
        return CW_OK;
    default:
        return CW_OK;
    }
}

/* Most updates of a kernel leave its regions as they are, and so need no upload. */
static cw_status store_regions(cw_cuda_graph *g, const cw_step_data *data, const cw_step *step) {
    const size_t size = step->as.value.size;
    void *slot = cw_upload_buffer_slot(&g->regions, step->node);
    const void *table;
    CW_TRY(relocate(g, data, step, &table));
    if (!table || memcmp(slot, table, size) == 0)
        return CW_OK;
    memcpy(slot, table, size);
    return cw_upload_buffer_mark(&g->regions, cw_cuda_graph_context(g), step->node, size);
}

cw_status cw_cuda_graph_store(cw_cuda_graph *g, const cw_step_data *data, const cw_step *step) {
    if (step->kind == CW_STEP_REGIONS)
        return store_regions(g, data, step);
    if (step->kind == CW_STEP_STAGING)
        return cw_storage_fit_staging(g->storage, step->node, step->as.staging_size);
    cw_upload_buffer *upload = &g->storage->upload;
    const void *value = step->as.value.bytes;
    if (!value)
        CW_TRY(relocate(g, data, step, &value));
    if (value)
        memcpy(cw_upload_buffer_slot(upload, step->node), value, step->as.value.size);
    return step->kind == CW_STEP_UPLOAD ? cw_upload_buffer_mark(upload, cw_cuda_graph_context(g),
                                                                step->node, step->as.value.size)
                                        : CW_OK;
}
