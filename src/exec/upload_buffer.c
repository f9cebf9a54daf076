#include "exec/upload_buffer.h"

#include "base/pages.h"
#include "driver/batch.h"
#include "driver/transfer.h"
#include "ptx/fuse/fuse.h"

/* The operand whose bytes the node writes, or NULL. */
static const cw_operand *source_of(const cw_program *program, const cw_graph_node *node) {
    if (node->type == &cw_constant_node)
        return node->operands;
    if (node->type == &cw_copy_node &&
        !cw_kind_is_memory(cw_program_operand(program, node, CW_OPERAND_FROM).kind))
        return &node->operands[CW_OPERAND_FROM];
    return NULL;
}

static void add_slots(cw_upload_buffer *upload, const cw_program *program, bool of_inputs) {
    for (size_t i = 0; i < program->nodes.count; i++) {
        const cw_operand *source = source_of(program, program->nodes.items[i]);
        if (source &&
            (source->kind == CW_VALUE_INPUT || source->kind == CW_VALUE_STRUCT) == of_inputs) {
            upload->offsets[i] = upload->size;
            upload->size += cw_round_up(cw_operand_width(source), 16);
        }
    }
}

cw_status cw_upload_buffer_init(cw_upload_buffer *upload, const cw_program *program) {
    upload->offsets = calloc(program->nodes.count + 1, sizeof *upload->offsets);
    if (!upload->offsets)
        return cw_fail_memory();
    /* The slots that can change come first, so that one upload of them carries no fixed table. */
    if (cw_program_may_have(program, CW_NODE_CONSTANT) ||
        cw_program_may_have(program, CW_NODE_COPY)) {
        add_slots(upload, program, true);
        add_slots(upload, program, false);
    }
    for (size_t i = 0; cw_program_may_have(program, CW_NODE_WHILE) && i < program->nodes.count;
         i++) {
        if (program->nodes.items[i]->type == &cw_while_node) {
            upload->offsets[i] = upload->size;
            upload->size += CW_PTX_BARRIER_SIZE;
        }
    }
    upload->bytes = upload->size ? cw_pages_alloc(upload->size) : malloc(1);
    return upload->bytes ? CW_OK : cw_fail_memory();
}

cw_status cw_upload_buffer_init_for_regions(cw_upload_buffer *upload, const cw_program *program,
                                            const cw_step_list *list) {
    upload->offsets = calloc(program->nodes.count, sizeof *upload->offsets);
    if (!upload->offsets)
        return cw_fail_memory();
    for (cw_step_id id = 1; id <= cw_steps_count(list); id++) {
        const cw_step *step = cw_steps_at(list, id);
        if (step->kind == CW_STEP_REGIONS) {
            upload->offsets[step->node - 1] = upload->size;
            upload->size += step->as.value.room;
        }
    }
    upload->bytes = cw_pages_alloc(upload->size);
    if (!upload->bytes)
        return cw_fail_memory();
    memset(upload->bytes, 0, upload->size);
    CW_TRY(
        cw_allocation_create(program->context, CW_MEMORY_DEVICE, upload->size, &upload->on_device));
    upload->stale = cw_range_at(0, upload->size);
    return CW_OK;
}

void cw_upload_buffer_free(cw_upload_buffer *upload) {
    cw_release(upload->on_device);
    free(upload->bytes);
    free(upload->offsets);
}

cw_status cw_upload_buffer_mark(cw_upload_buffer *upload, cw_context *context, cw_node node,
                                size_t size) {
    if (!upload->on_device)
        CW_TRY(cw_allocation_create(context, CW_MEMORY_DEVICE, upload->size, &upload->on_device));
    upload->stale = cw_ranges_hull(upload->stale, cw_range_at(upload->offsets[node - 1], size));
    return CW_OK;
}

cw_status cw_upload_buffer_send(cw_upload_buffer *upload, cw_submission *submission) {
    const cw_range stale = upload->stale;
    if (!stale.end)
        return CW_OK;
    CW_TRY(cw_submission_prepare_upload(submission, NULL, stale.end - stale.begin));
    CW_TRY(cw_batch_send(submission->stream->handle, upload->on_device->address + stale.begin,
                         upload->bytes + stale.begin, stale.end - stale.begin));
    upload->stale = (cw_range){0};
    return CW_OK;
}

cw_status cw_upload_buffer_send_now(cw_upload_buffer *upload) {
    if (upload->stale.end)
        CW_TRY(cw_upload(upload->on_device->context, upload->on_device->address, upload->bytes,
                         upload->size));
    upload->stale = (cw_range){0};
    return CW_OK;
}
