#include "exec/payload.h"

/* The operand whose bytes the node writes, or NULL. */
static const cw_operand *source_of(const cw_program *program, const cw_graph_node *node) {
    if (node->type == &cw_constant_node)
        return node->operands;
    if (node->type == &cw_copy_node &&
        !cw_kind_is_memory(cw_program_operand(program, node, CW_OPERAND_FROM).kind))
        return &node->operands[CW_OPERAND_FROM];
    return NULL;
}

static void add_slots(cw_payload *payload, const cw_program *program, bool of_inputs) {
    for (size_t i = 0; i < program->nodes.count; i++) {
        const cw_operand *source = source_of(program, program->nodes.items[i]);
        if (source && (source->kind == CW_VALUE_INPUT) == of_inputs) {
            payload->offsets[i] = payload->size;
            payload->size += cw_round_up(cw_operand_width(cw_operand_bind(program, *source)), 16);
        }
    }
}

cw_status cw_payload_init(cw_payload *payload, const cw_program *program) {
    payload->offsets = calloc(program->nodes.count + 1, sizeof *payload->offsets);
    if (!payload->offsets)
        return cw_fail_memory();
    /* The slots that can change come first, so that one upload of them carries no fixed table. */
    if (cw_program_may_have(program, CW_NODE_CONSTANT) ||
        cw_program_may_have(program, CW_NODE_COPY)) {
        add_slots(payload, program, true);
        add_slots(payload, program, false);
    }
    payload->bytes = calloc(payload->size + 1, 1);
    return payload->bytes ? CW_OK : cw_fail_memory();
}

void cw_payload_free(cw_payload *payload) {
    cw_release(payload->mirror);
    free(payload->bytes);
    free(payload->offsets);
}

cw_status cw_payload_share(cw_payload *payload, cw_context *context, cw_node node, size_t size,
                           uint64_t *address) {
    if (!payload->mirror)
        CW_TRY(cw_buffer_make(context, payload->size, 0, &payload->mirror));
    const cw_range slot = cw_range_at(payload->offsets[node - 1], size);
    payload->stale = cw_ranges_hull(payload->stale, slot);
    *address = payload->mirror->address + slot.begin;
    return CW_OK;
}

cw_status cw_payload_upload(cw_payload *payload, cw_submission *submission) {
    const cw_range stale = payload->stale;
    if (stale.end)
        CW_TRY(cw_submission_upload(submission, NULL, payload->mirror->address + stale.begin,
                                    payload->bytes + stale.begin, stale.end - stale.begin));
    payload->stale = (cw_range){0};
    return CW_OK;
}

cw_status cw_payload_upload_now(cw_payload *payload) {
    if (payload->stale.end)
        CW_TRY(cw_buffer_write(payload->mirror, 0, payload->bytes, payload->size));
    payload->stale = (cw_range){0};
    return CW_OK;
}
