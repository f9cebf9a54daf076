/* Moving the contents of a job's buffers: filling them, putting them back, and giving them out. */
#include "base/entry.h"
#include "base/file.h"
#include "driver/api.h"
#include "driver/buffer.h"
#include "graph/graph.h"
#include "graph/recognize.h"
#include "job/job.h"
#include "job/text/npy.h"

static size_t chunk_of(uint64_t left) {
    return left < CW_JOB_CHUNK ? (size_t)left : CW_JOB_CHUNK;
}

cw_status cw_job_read_items(const cw_job_items *items, uint64_t first, size_t count, void *out) {
    const size_t size = items->buffer->shape.type->size;
    return cw_buffer_read(items->buffer->object, (items->slice.first + first) * size, out,
                          count * size);
}

cw_status cw_job_read_data(const cw_job_data *data, uint64_t first, size_t count, void *out) {
    return data->kind == CW_DATA_BUFFER ? cw_job_read_items(&data->items, first, count, out)
                                        : cw_job_data_get(data, first, count, out);
}

cw_status cw_job_fill(const cw_job_name *buffer, const cw_job_data *data) {
    const size_t size = data->type->size;
    void *chunk = malloc(chunk_of(buffer->shape.count) * size);
    cw_status status = chunk ? CW_OK : cw_fail_memory();
    for (uint64_t at = 0; status == CW_OK && at < buffer->shape.count; at += CW_JOB_CHUNK) {
        const size_t count = chunk_of(buffer->shape.count - at);
        status = cw_job_read_data(data, at, count, chunk);
        if (status == CW_OK)
            status = cw_buffer_write(buffer->object, at * size, chunk, count * size);
    }
    free(chunk);
    return status;
}

cw_status cw_job_keep_data(cw_job *job, uint64_t count, cw_job_data *data) {
    void *list = cw_arena_alloc(&job->arena, count + 1, data->type->size);
    if (!list)
        return CW_E_NO_MEMORY;
    CW_TRY(cw_job_read_data(data, 0, count, list));
    *data = (cw_job_data){.type = data->type, .list = list, .list_count = count};
    return CW_OK;
}

/* ---- Putting buffers back ---- */

typedef struct access_search {
    cw_map buffers; /* from a cw_usage to the index of its name */
    cw_recognized_program now;
    cw_access_list accesses;
    uint8_t to_all; /* what kernels may do to memory that they cannot identify */
} access_search;

static cw_status search_graph(cw_job *job, const cw_graph *graph, access_search *search) {
    CW_LOCK_CODE(job->context);
    CW_TRY(cw_recognize_now(&graph->program, &search->now));
    const cw_program *program = &search->now.program;
    for (size_t i = 0; i < program->nodes.count; i++) {
        search->accesses.count = 0;
        CW_TRY(cw_node_accesses(program, program->nodes.items[i], &search->accesses));
        for (size_t k = 0; k < search->accesses.count; k++) {
            const cw_access *access = &search->accesses.items[k];
            const uint8_t mode = access->inferred;
            const cw_usage *usage = access->owner == CW_OWNER_BUFFER  ? access->of.buffer->usage
                                    : access->owner == CW_OWNER_USAGE ? access->of.usage
                                                                      : NULL;
            size_t index;
            if (access->route == CW_VIA_UNIDENTIFIED)
                search->to_all |= mode;
            else if (cw_map_get(&search->buffers, (const void *)&usage, sizeof(void *), &index))
                job->names.list.items[index]->access |= mode;
        }
    }
    return CW_OK;
}

cw_status cw_job_find_accesses(cw_job *job, const cw_graph *graph) {
    access_search search = {0};
    cw_status status = CW_OK;
    for (size_t i = 0; status == CW_OK && i < job->names.list.count; i++) {
        cw_job_name *name = job->names.list.items[i];
        name->access = 0;
        if (name->kind == CW_JOB_BUFFER)
            status = cw_map_put(&search.buffers, (const void *)&((cw_buffer *)name->object)->usage,
                                sizeof(void *), i);
    }
    if (status == CW_OK)
        status = search_graph(job, graph, &search);
    for (size_t i = 0; i < job->names.list.count; i++)
        if (job->names.list.items[i]->kind == CW_JOB_BUFFER)
            job->names.list.items[i]->access |= search.to_all;
    cw_map_free(&search.buffers);
    cw_recognition_free(&search.now.recognition);
    cw_vec_free(&search.accesses);
    return status;
}

cw_status cw_job_run_once(cw_graph *graph) {
    cw_exec *exec;
    CW_TRY(cw_graph_instantiate(graph, NULL, &exec));
    cw_status status = cw_exec_launch(exec, NULL, NULL);
    if (status == CW_OK)
        status = cw_exec_wait(exec, 0);
    cw_release(exec);
    return status;
}

static cw_status add_copies(cw_job *job, const cw_job_name *buffer, cw_graph *there,
                            cw_graph *back) {
    cw_buffer *copy;
    CW_TRY_AT(cw_buffer_create(job->context,
                               CW_DESC(buffer, .size = cw_buffer_size(buffer->object)), &copy),
              "keeping a copy of buffer '%s'", buffer->name);
    cw_status status =
        cw_graph_add_copy(there, CW_DESC(copy, .to = cw_buf(copy), .from = buffer->value), NULL);
    if (status == CW_OK)
        status =
            cw_graph_add_copy(back, CW_DESC(copy, .to = buffer->value, .from = cw_buf(copy)), NULL);
    cw_release(copy);
    return status;
}

static cw_status make_reset(cw_job *job, cw_graph **there, cw_graph **back) {
    CW_TRY(cw_graph_create(job->context, NULL, there));
    CW_TRY(cw_graph_create(job->context, NULL, back));
    for (size_t i = 0; i < job->names.list.count; i++)
        if (job->names.list.items[i]->access == CW_ACCESS_BOTH)
            CW_TRY(add_copies(job, job->names.list.items[i], *there, *back));
    if (!(*back)->program.nodes.count)
        return CW_OK;
    CW_TRY(cw_job_run_once(*there));
    return cw_graph_instantiate(*back, NULL, &job->reset);
}

cw_status cw_job_prepare_reset(cw_job *job) {
    cw_graph *there = NULL, *back = NULL;
    const cw_status status = make_reset(job, &there, &back);
    cw_release(there);
    cw_release(back);
    return status;
}

cw_status cw_job_reset(cw_job *job, cw_stream *stream) {
    CW_ENTER();
    CW_REQUIRE(job);
    CW_TRY(cw_context_require_device(job->context));
    return job->reset ? cw_exec_launch(job->reset, stream, NULL) : CW_OK;
}

/* ---- Giving them out ---- */

static cw_status find_items(const cw_job *job, const char *text, cw_job_items *out) {
    const cw_job_name *whole = cw_job_look_up(&job->names, cw_text_of(text));
    if (whole && whole->kind == CW_JOB_BUFFER) {
        *out = (cw_job_items){whole, {.count = whole->shape.count}};
        return CW_OK;
    }
    cw_arena arena = {0};
    cw_scanner s = {text, text, CW_KEY(NULL, text), &job->names, &arena};
    cw_status status = cw_scan_items(&s, out);
    if (status == CW_OK)
        status = cw_scan_end(&s);
    cw_arena_free(&arena);
    if (status != CW_OK)
        cw_error_prefix("%s", job->name);
    return status;
}

/* `ends` has `count` items from the start, and then as many from the end. */
static void print_ends(const cw_job_type *type, uint64_t total, const char *ends, size_t count,
                       char *out, size_t size) {
    const char *const end = ends + 2 * count * type->size;
    size_t taken[2] = {0}, room = size - sizeof ", ...";
    for (size_t side = 0; taken[0] + taken[1] < total && taken[side] < count; side = !side) {
        const char *item = side ? end - (taken[1] + 1) * type->size : ends + taken[0] * type->size;
        const size_t length = strlen(", ") + strlen(cw_job_print_item(type, item).text);
        if (length > room)
            break;
        room -= length;
        taken[side]++;
    }
    *out = '\0';
    for (size_t i = 0; i < taken[0]; i++)
        out =
            stpcpy(stpcpy(out, i ? ", " : ""), cw_job_print_item(type, ends + i * type->size).text);
    if (taken[0] + taken[1] < total)
        out = stpcpy(out, ", ...");
    for (size_t i = taken[1]; i; i--)
        out = stpcpy(stpcpy(out, ", "), cw_job_print_item(type, end - i * type->size).text);
}

cw_status cw_job_format_buffer(cw_job *job, const char *name, char *out, size_t size) {
    enum { LEAST_SIZE = 128 };
    CW_ENTER();
    CW_REQUIRE(job);
    CW_REQUIRE(name);
    CW_REQUIRE(out);
    if (size < LEAST_SIZE)
        return cw_fail(CW_E_INVALID, "size is %zu, and it must be at least %d", size, LEAST_SIZE);
    cw_job_items items;
    CW_TRY(find_items(job, name, &items));
    const cw_job_type *type = items.buffer->shape.type;
    const size_t count = items.slice.count < size / 4 ? items.slice.count : size / 4;
    char *ends = calloc(2 * count + 1, type->size);
    cw_status status = ends ? cw_job_read_items(&items, 0, count, ends) : cw_fail_memory();
    if (status == CW_OK)
        status =
            cw_job_read_items(&items, items.slice.count - count, count, ends + count * type->size);
    if (status == CW_OK)
        print_ends(type, items.slice.count, ends, count, out, size);
    free(ends);
    return status;
}

typedef struct saved_items {
    cw_job_items items;
    bool is_npy;
} saved_items;

static cw_status write_items(void *user, FILE *file) {
    const saved_items *saved = user;
    const cw_job_slice *slice = &saved->items.slice;
    const cw_job_shape *whole = &saved->items.buffer->shape;
    const cw_job_shape flat = {whole->type, slice->count, &slice->count, 1};
    if (saved->is_npy)
        cw_npy_write_header(slice->is_given ? &flat : whole, file);
    void *chunk = malloc(CW_JOB_CHUNK_BYTES);
    cw_status status = chunk ? CW_OK : cw_fail_memory();
    for (uint64_t at = 0; status == CW_OK && at < slice->count && !ferror(file);
         at += CW_JOB_CHUNK) {
        const size_t count = chunk_of(slice->count - at);
        status = cw_job_read_items(&saved->items, at, count, chunk);
        if (status == CW_OK)
            (void)fwrite(chunk, whole->type->size, count, file);
    }
    free(chunk);
    return status;
}

cw_status cw_job_save_buffer(cw_job *job, const char *name, const char *path) {
    CW_ENTER();
    CW_REQUIRE(job);
    CW_REQUIRE(name);
    CW_REQUIRE(path);
    const char *suffix = strrchr(path, '.');
    saved_items saved = {.is_npy = suffix && strcasecmp(suffix, ".npy") == 0};
    CW_TRY(find_items(job, name, &saved.items));
    return cw_file_replace(path, write_items, &saved);
}
