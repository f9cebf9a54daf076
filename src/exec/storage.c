#include "exec/storage.h"

#include "exec/arguments.h"

/* Puts a new buffer of `size` bytes in `*place`. */
static cw_status replace_buffer(cw_storage *storage, void *place, size_t size, uint32_t flags) {
    CW_TRY(cw_launch_log_reserve_retired(storage->log, 1));
    cw_buffer *buffer;
    CW_TRY(cw_buffer_make(storage->program->context, size, flags, &buffer));
    void *old;
    memcpy(&old, place, sizeof old);
    cw_launch_log_retire(storage->log, old);
    memcpy(place, &buffer, sizeof old);
    return CW_OK;
}

static cw_status resize_local(cw_storage *storage, const cw_local *local, size_t size) {
    cw_buffer **buffer = &storage->buffers[local->index];
    CW_TRY_AT(replace_buffer(storage, buffer, size, storage->buffer_flags), "%s '%s'",
              local->counts ? "array" : "buffer", local->name);
    storage->addresses[local->index] = (*buffer)->address;
    return CW_OK;
}

cw_status cw_storage_init(cw_storage *storage, const cw_program *program, cw_launch_log *log,
                          uint32_t buffer_flags) {
    *storage = (cw_storage){.program = program, .log = log, .buffer_flags = buffer_flags};
    storage->buffers = calloc(program->locals.count + 1, sizeof *storage->buffers);
    storage->addresses = calloc(program->locals.count + 1, sizeof *storage->addresses);
    storage->kept = calloc(program->nodes.count + 1, sizeof *storage->kept);
    if (!storage->buffers || !storage->addresses || !storage->kept)
        return cw_fail_memory();
    CW_TRY(cw_upload_buffer_init(&storage->upload, program));
    for (size_t i = 0; i < program->locals.count; i++) {
        const cw_local *local = program->locals.items[i];
        if (local->kind == CW_VALUE_GRAPH_BUFFER && !local->counts)
            CW_TRY(resize_local(storage, local, local->size));
    }
    return cw_storage_fit_arrays(storage);
}

void cw_storage_free(cw_storage *storage) {
    for (size_t i = 0; storage->buffers && i < storage->program->locals.count; i++)
        cw_release(storage->buffers[i]);
    for (size_t id = 1; storage->kept && id <= storage->program->nodes.count; id++)
        cw_release(storage->kept[id]);
    free((void *)storage->buffers);
    free(storage->addresses);
    free((void *)storage->kept);
    cw_recognition_free(&storage->recognition);
    cw_upload_buffer_free(&storage->upload);
    cw_release(storage->capture_stream);
}

/* Arrays only grow, and by a margin, since freeing memory waits for the whole device. */
cw_status cw_storage_fit_arrays(cw_storage *storage) {
    for (size_t i = 0; i < storage->program->locals.count; i++) {
        const cw_local *local = storage->program->locals.items[i];
        const uint64_t size = local->counts ? cw_array_size(storage->program, local) : 0;
        const uint64_t room = cw_buffer_size(storage->buffers[i]);
        if (size > room)
            CW_TRY(resize_local(storage, local, size > room + room / 4 ? size : room + room / 4));
    }
    return CW_OK;
}

cw_status cw_storage_fit_staging(cw_storage *storage, cw_node node, size_t size) {
    if (size <= cw_buffer_size(storage->kept[node]))
        return CW_OK;
    return replace_buffer(storage, &storage->kept[node], size, CW_BUFFER_HOST);
}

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
