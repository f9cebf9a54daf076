#include "exec/storage.h"

#include "driver/buffer.h"
#include "driver/transfer.h"
#include "exec/arguments.h"

/* ---- Graph buffers --------------------------------------------------------------------------- */

/* cuMemAlloc aligns to this, and a texture may need it. */
enum { ALIGNMENT = 512 };

/* Up to this many have an allocation each, so that compute-sanitizer knows where each one ends. */
enum { MAX_SEPARATE_BUFFERS = 16 };

static bool is_buffer(const cw_local *local) {
    return local->kind == CW_VALUE_GRAPH_BUFFER && !local->counts;
}

static void place_local(cw_storage *storage, size_t index, uint64_t start) {
    storage->addresses[index] = start + storage->guard;
    cw_regions_add(&storage->program->context->regions, storage->addresses[index]);
}

/* Makes one allocation for the buffers among the locals from `first`, which is one, up to `end`. */
static cw_status allocate_buffers(cw_storage *storage, size_t first, size_t end) {
    const cw_program *program = storage->program;
    const cw_local *largest = program->locals.items[first];
    uint64_t size = 0;
    for (size_t i = first; i < end; i++) {
        const cw_local *local = program->locals.items[i];
        if (!is_buffer(local))
            continue;
        if (size > CW_MAX_MEMORY)
            return cw_fail(CW_E_NO_MEMORY, "its buffers take more memory than any device has");
        storage->addresses[i] = cw_round_up(size, ALIGNMENT); /* an offset, so far */
        size = storage->addresses[i] + local->size + 2 * storage->guard;
        largest = local->size > largest->size ? local : largest;
    }
    cw_allocation **memory = &storage->allocations[first];
    CW_TRY_AT(cw_allocation_create(program->context, CW_MEMORY_DEVICE, size, memory),
              "buffer '%s'%s", largest->name,
              size > largest->size + 2 * storage->guard ? " and others" : "");
    for (size_t i = first; i < end; i++)
        if (is_buffer(program->locals.items[i]))
            place_local(storage, i, (*memory)->address + storage->addresses[i]);
    return cw_fill_with_zeros(program->context, (*memory)->address, size);
}

static cw_status allocate_all_buffers(cw_storage *storage) {
    const size_t count = storage->program->locals.count;
    size_t separate = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_buffer(storage->program->locals.items[i]))
            continue;
        if (++separate > MAX_SEPARATE_BUFFERS)
            return allocate_buffers(storage, i, count);
        CW_TRY(allocate_buffers(storage, i, i + 1));
    }
    return CW_OK;
}

/* ---- Memory that grows: arrays, and pinned memory for staging -------------------------------- */

/* Puts a new allocation in `*place`, of `roomy` bytes if that is more than `size` and they can be
 * had. The margin makes the next growth rare. */
static cw_status grow(cw_storage *storage, cw_allocation **place, cw_memory_kind memory_kind,
                      size_t size, size_t roomy) {
    cw_context *context = storage->program->context;
    CW_TRY(cw_launch_log_reserve_retired(storage->log, 1));
    cw_allocation *old = *place;
    if (roomy <= size || cw_allocation_create(context, memory_kind, roomy, place) != CW_OK)
        CW_TRY(cw_allocation_create(context, memory_kind, size, place));
    cw_launch_log_retire(storage->log, old);
    return CW_OK;
}

static size_t size_of(const cw_allocation *allocation) {
    return allocation ? allocation->size : 0;
}

/* The device is too full for the old array beside the new. Its contents need not survive, so it can
 * go first, once the launches that use it have run. That is done only if it will help. */
static cw_status grow_in_its_place(cw_storage *storage, cw_allocation **array, size_t size) {
    CW_TRY(cw_launch_log_release_retired(storage->log));
    size_t available;
    size_t total;
    CW_TRY(CW_CU(cuMemGetInfo, &available, &total));
    if (available < size && size - available <= size_of(*array)) {
        (*array)->has_escaped = storage->locals_escape;
        cw_release(*array);
        *array = NULL;
    }
    return grow(storage, array, CW_MEMORY_DEVICE, size, size);
}

static cw_status fit_array(cw_storage *storage, const cw_local *local) {
    cw_allocation **array = &storage->allocations[local->index];
    const size_t size = cw_array_size(storage->program, local) + 2 * storage->guard;
    const size_t room = size_of(*array);
    if (size <= room)
        return CW_OK;
    cw_status status = grow(storage, array, CW_MEMORY_DEVICE, size, room + room / 4);
    if (status == CW_E_NO_MEMORY && room)
        status = grow_in_its_place(storage, array, size);
    CW_TRY_AT(status, "array '%s'", local->name);
    place_local(storage, local->index, (*array)->address);
    return CW_OK;
}

cw_status cw_storage_fit_arrays(cw_storage *storage) {
    for (size_t i = 0; i < storage->program->locals.count; i++)
        if (storage->program->locals.items[i]->counts)
            CW_TRY(fit_array(storage, storage->program->locals.items[i]));
    return CW_OK;
}

/* It doubles, because allocating pinned memory holds up other threads' launches. */
cw_status cw_storage_fit_staging(cw_storage *storage, cw_node node, size_t size) {
    cw_allocation *staging = storage->kept[node];
    if (size > size_of(staging))
        CW_TRY(grow(storage, &staging, CW_MEMORY_PINNED, size, 2 * size_of(staging)));
    storage->kept[node] = staging;
    return CW_OK;
}

/* ---- The whole ------------------------------------------------------------------------------- */

static cw_status make_lists(cw_storage *storage, const cw_program *program, cw_launch_log *log) {
    *storage = (cw_storage){.program = program, .log = log};
    storage->allocations = calloc(program->locals.count + 1, sizeof *storage->allocations);
    storage->addresses = calloc(program->locals.count + 1, sizeof *storage->addresses);
    storage->textures = calloc(program->inputs.count + 1, sizeof *storage->textures);
    storage->kept = calloc(program->nodes.count + 1, sizeof *storage->kept);
    if (!storage->allocations || !storage->addresses || !storage->textures || !storage->kept)
        return cw_fail_memory();
    return cw_upload_buffer_init(&storage->upload, program);
}

cw_status cw_storage_init(cw_storage *storage, const cw_program *program, cw_launch_log *log,
                          bool guarded) {
    CW_TRY(make_lists(storage, program, log));
    storage->guard = guarded ? CW_GUARD_SIZE : 0;
    CW_TRY(allocate_all_buffers(storage));
    CW_TRY(cw_storage_fit_arrays(storage));
    for (size_t i = 0; i < program->locals.count; i++) {
        const cw_allocation *array = storage->allocations[i];
        if (array && program->locals.items[i]->counts)
            CW_TRY(cw_fill_with_zeros(program->context, array->address, array->size));
    }
    return CW_OK;
}

cw_status cw_storage_share(cw_storage *storage, const cw_storage *from, const cw_program *program,
                           cw_launch_log *log) {
    CW_TRY(make_lists(storage, program, log));
    storage->locals_escape = from->locals_escape;
    for (size_t id = 1; id <= program->nodes.count; id++)
        storage->kept[id] = cw_retain(from->kept[id]);
    for (size_t i = 0; i < program->locals.count; i++) {
        const cw_local *local = program->locals.items[i];
        storage->allocations[i] = cw_retain(from->allocations[i]);
        storage->addresses[i] = from->addresses[i];
        if (local->kind != CW_VALUE_ALLOCATION)
            continue;
        CW_TRY_AT(cw_allocation_create(program->context, CW_MEMORY_DEVICE, local->size,
                                       &storage->allocations[i]),
                  "allocation '%s'", local->name);
        storage->addresses[i] = storage->allocations[i]->address;
    }
    return CW_OK;
}

void cw_storage_free(cw_storage *storage) {
    for (size_t i = 0; storage->textures && i < storage->program->inputs.count; i++)
        cw_texture_cache_free(&storage->textures[i]);
    for (size_t i = 0; storage->allocations && i < storage->program->locals.count; i++) {
        if (storage->allocations[i])
            storage->allocations[i]->has_escaped = storage->locals_escape;
        cw_release(storage->allocations[i]);
    }
    for (size_t id = 1; storage->kept && id <= storage->program->nodes.count; id++)
        cw_release(storage->kept[id]);
    free((void *)storage->allocations);
    free(storage->addresses);
    free(storage->textures);
    free((void *)storage->kept);
    cw_recognition_free(&storage->recognition);
    cw_upload_buffer_free(&storage->upload);
    cw_release(storage->fault_records);
    cw_release(storage->capture_stream);
}

/* ---- Captured work --------------------------------------------------------------------------- */

cw_status cw_storage_capture(cw_storage *storage, const cw_step *step, const cw_value *args,
                             bool to_add, cw_captured_graph **out) {
    cw_captured_graph *kept = storage->kept[step->node];
    const size_t count = step->as.user.arg_count;
    const bool suits =
        kept && (kept->graph || !to_add) && cw_arguments_equal(kept->args, args, count);
    *out = suits ? kept : NULL;
    if (suits || !step->enabled)
        return CW_OK;
    if (!storage->capture_stream)
        CW_TRY(cw_stream_create(storage->program->context, NULL, &storage->capture_stream));
    CW_TRY(cw_captured_graph_create(step->as.user.callback, args, count, storage->capture_stream,
                                    out));
    cw_storage_forget_capture(storage, step->node);
    storage->kept[step->node] = *out;
    return CW_OK;
}

/* A CUgraph that uses it has a reference of its own, so it need not be retired. */
void cw_storage_forget_capture(cw_storage *storage, cw_node node) {
    cw_release(storage->kept[node]);
    storage->kept[node] = NULL;
}
