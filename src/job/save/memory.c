/* The memory that becomes the file's buffers. Ranges that overlap are saved as one buffer, so that
 * they overlap in the same way when the job is loaded. */
#include "driver/buffer.h"
#include "graph/label.h"
#include "job/save/saver.h"

/* That of malloc. Only the host reads pageable memory, so it needs no more. */
enum { PAGEABLE_ALIGNMENT = 16 };

cw_status cw_saver_add_buffer(cw_saver *saver, cw_buffer *buffer) {
    if (cw_map_get(&saver->buffers_seen, &buffer->address, sizeof buffer->address, &(size_t){0}))
        return CW_OK;
    CW_TRY(cw_program_hold(&saver->program, buffer));
    CW_TRY(cw_map_put(&saver->buffers_seen, &buffer->address, sizeof buffer->address, 0));
    return cw_vec_push(&saver->ranges, (cw_saved_range){cw_range_at(buffer->address, buffer->size),
                                                        CW_VALUE_BUFFER, buffer});
}

/* Gives the context's buffer that has this byte, or NULL. The saver's program holds it. */
static cw_status find_context_buffer(cw_saver *saver, uint64_t address, cw_buffer **out) {
    cw_usage *usage = cw_usage_find(saver->program.context, address);
    *out = usage ? cw_usage_get_buffer(usage) : NULL;
    cw_release(usage);
    return *out ? cw_program_adopt(&saver->program, *out) : CW_OK;
}

cw_status cw_saver_add_memory(cw_saver *saver, const cw_operand *memory) {
    if (memory->kind == CW_VALUE_BUFFER)
        return cw_saver_add_buffer(saver, memory->as.buffer);
    const cw_range range = cw_operand_range(memory);
    cw_buffer *buffer;
    CW_TRY(find_context_buffer(saver, memory->size ? range.begin : memory->as.bits, &buffer));
    if (buffer)
        CW_TRY(cw_saver_add_buffer(saver, buffer));
    if (!memory->size ||
        (buffer && cw_range_holds(cw_range_at(buffer->address, buffer->size), range)))
        return CW_OK;
    return cw_vec_push(&saver->ranges, (cw_saved_range){range, memory->kind, NULL});
}

cw_status cw_saver_merge_memory(cw_saver *saver) {
    saver->runs.count = 0;
    CW_TRY(cw_vec_reserve(&saver->runs, saver->ranges.count));
    for (size_t i = 0; i < saver->ranges.count; i++)
        cw_vec_put(&saver->runs, saver->ranges.items[i].range);
    saver->runs.count = cw_ranges_merge(saver->runs.items, saver->runs.count, 0);
    return CW_OK;
}

/* The index of the run that has this byte, or else the count of runs. */
static size_t find_run(const cw_saver *saver, uint64_t address) {
    const size_t at = cw_ranges_search(saver->runs.items, saver->runs.count, address + 1);
    return at < saver->runs.count && saver->runs.items[at].begin <= address ? at
                                                                            : saver->runs.count;
}

const cw_saved *cw_saver_find_buffer(const cw_saver *saver, uint64_t address) {
    size_t at = find_run(saver, address);
    if (at == saver->runs.count)
        at = find_run(saver, address - 1);
    return at < saver->runs.count ? saver->run_buffers[at] : NULL;
}

/* A variable that overlaps the range, or NULL. */
static cw_saved_variable *find_variable(const cw_saver *saver, cw_range range) {
    cw_saved_variable *const *sorted = saver->variables_by_address.items;
    size_t first = 0; /* that starts at the range's end or later */
    for (size_t end = saver->variables_by_address.count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (sorted[middle]->variable->address < range.end)
            first = middle + 1;
        else
            end = middle;
    }
    return first && cw_ranges_overlap(cw_variable_range(sorted[first - 1]->variable), range)
               ? sorted[first - 1]
               : NULL;
}

/* ---- Declaring the buffers ---- */

/* The library aligns its own buffers as the loaded ones will be. */
static cw_status describe_range(cw_saver *saver, const cw_saved_range *range, cw_saved *saved) {
    cw_context *context = saver->program.context;
    const cw_buffer *buffer = range->buffer;
    cw_memory_info info = {.memory_kind =
                               buffer && buffer->data ? CW_MEMORY_PINNED : CW_MEMORY_DEVICE};
    if (range->kind == CW_VALUE_HOST)
        info.memory_kind = CW_MEMORY_PAGEABLE;
    if (!buffer && context->handle)
        CW_TRY(cw_memory_query(context, range->kind, range->range, &info));
    const cw_saved_variable *variable = find_variable(saver, range->range);
    if (variable)
        return cw_fail(CW_E_UNSUPPORTED,
                       "%s at 0x%" PRIx64
                       " is in %s, but would be saved as a separate buffer; use cw_var",
                       cw_kind_name(range->kind), range->range.begin,
                       cw_label_variable(variable->variable).text);
    if (buffer && !*saved->wanted)
        saved->wanted = buffer->name;
    saved->is_host_memory |= range->kind == CW_VALUE_HOST || (buffer && buffer->data);
    saved->is_pinned |= saved->is_host_memory || info.memory_kind != CW_MEMORY_DEVICE;
    if (!buffer || buffer->is_borrowed)
        saved->padding = (uint32_t)(saved->range.begin % (info.memory_kind == CW_MEMORY_PAGEABLE
                                                              ? PAGEABLE_ALIGNMENT
                                                              : context->texture_limits.alignment));
    return CW_OK;
}

cw_status cw_saver_declare_buffers(cw_saver *saver) {
    CW_TRY(cw_saver_merge_memory(saver));
    saver->run_buffers = (cw_saved **)cw_arena_alloc(&saver->program.arena, saver->runs.count + 1,
                                                     sizeof *saver->run_buffers);
    if (!saver->run_buffers)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < saver->ranges.count; i++) {
        const size_t run = find_run(saver, saver->ranges.items[i].range.begin);
        cw_saved **saved = &saver->run_buffers[run];
        if (!*saved) {
            *saved = cw_saver_new(saver, "");
            if (!*saved)
                return CW_E_NO_MEMORY;
            (*saved)->range = saver->runs.items[run];
            CW_TRY(cw_vec_push(&saver->lists[CW_SAVED_BUFFER], *saved));
        }
        CW_TRY(describe_range(saver, &saver->ranges.items[i], *saved));
    }
    for (size_t i = 0; i < saver->writes.count; i++)
        if (saver->writes.items[i].source)
            CW_TRY(cw_vec_push(&saver->lists[CW_SAVED_BUFFER], saver->writes.items[i].source));
    return CW_OK;
}

/* ---- Recognising addresses ---- */

/* Nobody can have made an address from a buffer whose own has never left the library. */
static cw_status follow_byte(cw_saver *saver, uint64_t address, cw_pointee *out, bool *is_known) {
    out->variable = find_variable(saver, cw_range_at(address, 1));
    CW_TRY(find_context_buffer(saver, address, &out->buffer));
    const cw_usage *usage = out->buffer ? out->buffer->usage : NULL;
    *is_known |= usage != NULL;
    if (out->variable)
        out->kind = CW_POINTEE_VARIABLE;
    else if (usage && !atomic_load(&usage->exposed) && !atomic_load(&usage->has_escaped))
        out->kind = CW_POINTEE_NONE;
    else if (find_run(saver, address) < saver->runs.count)
        out->kind = CW_POINTEE_RUN;
    else if (usage)
        out->kind = CW_POINTEE_BUFFER;
    return CW_OK;
}

static cw_status ask_driver(cw_context *context, uint64_t address, cw_pointee *out) {
    const cw_range byte = cw_range_at(address, 1);
    cw_memory_info info;
    cw_error_keep(true);
    const cw_status status = cw_memory_query(context, CW_VALUE_DEVICE, byte, &info);
    cw_error_keep(false);
    if (status == CW_E_INVALID || status == CW_E_MISMATCH)
        return CW_OK;
    out->kind = CW_POINTEE_OTHER;
    return status == CW_OK ? CW_OK : cw_memory_query(context, CW_VALUE_DEVICE, byte, &info);
}

/* An address may also be the end of its memory. A word below 4 GiB is far more likely a number. */
cw_status cw_saver_follow(cw_saver *saver, uint64_t word, cw_pointee *out) {
    cw_context *context = saver->program.context;
    *out = (cw_pointee){0};
    if (word < CW_LOW_ADDRESSES_END || !cw_context_may_have(context, word))
        return CW_OK;
    bool is_known = false;
    CW_TRY(follow_byte(saver, word, out, &is_known));
    if (!out->kind)
        CW_TRY(follow_byte(saver, word - 1, out, &is_known));
    return out->kind || is_known || !context->handle || word < CW_UNMISTAKABLE_ADDRESSES
               ? CW_OK
               : ask_driver(context, word, out);
}
