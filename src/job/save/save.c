/* cw_graph_save and cw_exec_save. Neither waits for the GPU while it holds a lock. */
#include "base/entry.h"

#if CW_HAS_JANSSON

#include "base/file.h"
#include "driver/api.h"
#include "driver/buffer.h"
#include "exec/exec.h"
#include "job/save/saver.h"

static void free_saver(cw_saver *saver) {
    for (size_t i = 0; i < saver->variables.count; i++)
        cw_vec_free(&saver->variables.items[i].written);
    for (size_t i = 0; i < CW_SAVED_KIND_COUNT; i++)
        cw_vec_free(&saver->lists[i]);
    cw_vec_free(&saver->known);
    cw_map_free(&saver->known_indices);
    cw_vec_free(&saver->ranges);
    cw_map_free(&saver->buffers_seen);
    cw_vec_free(&saver->runs);
    cw_vec_free(&saver->variables);
    cw_vec_free(&saver->variables_by_address);
    cw_vec_free(&saver->refreshed);
    cw_vec_free(&saver->not_refreshed);
    cw_vec_free(&saver->writes);
    cw_program_free(&saver->program);
}

static cw_status take_inventory(cw_saver *saver) {
    CW_LOCK_CODE(saver->program.context);
    return cw_saver_take_inventory(saver);
}

/* The job file is replaced in one step. Until then the old job has all its data files, and from
 * then on the new one has. */
static cw_status write_files(cw_saver *saver) {
    CW_TRY(cw_saver_declare_buffers(saver));
    CW_TRY(cw_saver_assign_names(saver));
    cw_data_folder folder = {.descriptor = -1};
    cw_status status = cw_saver_write_data(saver, &folder);
    if (status == CW_OK)
        status = cw_file_replace(saver->path, cw_saver_write_text, saver);
    cw_data_folder_close(&folder, status == CW_OK);
    if (status == CW_OK && folder.warning)
        cw_context_warn(saver->program.context, "%s: %s", saver->path, folder.warning);
    return status;
}

static cw_status read_and_write_files(cw_saver *saver) {
    CW_USE_DEVICE(saver->program.context);
    CW_TRY(cw_saver_read_variables(saver));
    for (size_t i = 0; i < saver->ranges.count; i++)
        if (saver->ranges.items[i].buffer)
            CW_TRY(cw_buffer_wait(saver->ranges.items[i].buffer));
    return write_files(saver);
}

/* `status` is that of taking the snapshot. */
static cw_status save(cw_saver *saver, const cw_graph *graph, cw_status status) {
    if (status == CW_OK)
        status = take_inventory(saver);
    if (status == CW_OK)
        status = saver->program.context->handle ? read_and_write_files(saver) : write_files(saver);
    free_saver(saver);
    if (cw_graph_prefix_error(status, graph) != CW_OK)
        cw_error_prefix("%s was not saved", saver->path);
    return status;
}

static cw_status snapshot_graph(const cw_graph *graph, cw_program *out) {
    CW_LOCK_IN(graph->program.context, &graph->lock);
    return cw_program_snapshot(&graph->program, out);
}

cw_status cw_graph_save(const cw_graph *graph, const char *path) {
    CW_ENTER();
    CW_REQUIRE(graph);
    CW_REQUIRE(path);
    cw_saver saver = {.path = path};
    if (!graph->program.context->handle)
        saver.note = "It was saved by a context without a GPU, so its buffers are zeros.";
    return save(&saver, graph, snapshot_graph(graph, &saver.program));
}

static cw_status snapshot_exec(const cw_exec *exec, cw_saver *saver) {
    cw_program *program = &saver->program;
    CW_LOCK_IN(exec->context, &exec->lock);
    CW_TRY(cw_program_snapshot(&exec->program, program));
    for (size_t i = 0; i < program->values.count; i++)
        if (!program->inputs.items[i]->derivation)
            CW_TRY(cw_program_keep(program, &program->values.items[i]));

    /* Only the free nodes that cw_program_free_leftovers has appended are barriers. */
    for (; program->nodes.count; program->nodes.count--) {
        const cw_graph_node *last = program->nodes.items[program->nodes.count - 1];
        if (last->type != &cw_free_node || !last->barrier)
            break;
    }
    if (exec->program.in_order)
        saver->note = "Its exec ran the nodes one after another, as CW_IN_ORDER=1 does.";
    else if (exec->fusion)
        saver->note = "Its exec fused kernels, as --fuse does.";
    return CW_OK;
}

cw_status cw_exec_save(const cw_exec *exec, const char *path) {
    CW_ENTER();
    CW_REQUIRE(exec);
    CW_REQUIRE(path);
    cw_saver saver = {.path = path};
    cw_status status = snapshot_exec(exec, &saver);
    if (status == CW_OK)
        status = cw_exec_wait_for_launches((cw_exec *)exec);
    return save(&saver, exec->graph, status);
}

#else

static cw_status fail_without_jansson(void) {
    return cw_fail(CW_E_UNSUPPORTED, "saving a job needs a cuwright that was built with Jansson");
}

cw_status cw_graph_save(const cw_graph *graph, const char *path) {
    CW_ENTER();
    CW_REQUIRE(graph);
    CW_REQUIRE(path);
    return fail_without_jansson();
}

cw_status cw_exec_save(const cw_exec *exec, const char *path) {
    CW_ENTER();
    CW_REQUIRE(exec);
    CW_REQUIRE(path);
    return fail_without_jansson();
}

#endif
