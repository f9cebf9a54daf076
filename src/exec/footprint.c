#include "exec/footprint.h"

#include "driver/batch.h"
#include "driver/buffer.h"
#include "module/oversight.h"
#include "module/symbol.h"

/* Neighbouring nodes mostly claim the same, and what is left out here need not be sorted. */
static cw_status claim(cw_footprint *footprint, cw_usage *usage, cw_claim_mode mode) {
    enum { RECENT = 8 };
    for (size_t back = 1; back <= RECENT && back <= footprint->claims.count; back++) {
        const cw_claim *earlier = &footprint->claims.items[footprint->claims.count - back];
        if (earlier->usage == usage && earlier->mode >= mode)
            return CW_OK;
    }
    return cw_vec_push(&footprint->claims, (cw_claim){.usage = usage, .mode = mode});
}

static cw_status claim_unit(cw_footprint *footprint, cw_unit *unit, bool writes,
                            cw_unit_footprint **out) {
    CW_TRY(claim(footprint, &unit->usage, writes ? CW_CLAIM_WRITE : CW_CLAIM_READ));
    size_t at = 0;
    while (at < footprint->units.count && footprint->units.items[at].unit != unit)
        at++;
    if (at == footprint->units.count) {
        CW_TRY(cw_vec_push(&footprint->units, (cw_unit_footprint){.unit = unit}));
        cw_retain(unit->load);
    }
    *out = &footprint->units.items[at];
    return CW_OK;
}

static cw_status claim_variable(cw_footprint *footprint, cw_unit *unit, cw_range range, bool writes,
                                cw_doubt doubt) {
    cw_unit_footprint *entry;
    CW_TRY(claim_unit(footprint, unit, writes, &entry));
    if (doubt == CW_DOUBT_NONE || !cw_shadow_covers(&unit->shadow, range))
        return CW_OK;
    return cw_vec_push(&entry->doubted, (cw_doubted_range){range, doubt});
}

static cw_status add_operand(cw_footprint *footprint, const cw_program *program, cw_operand operand,
                             bool as_address) {
    if (operand.kind == CW_VALUE_BUFFER)
        return claim(footprint, &operand.as.buffer->usage, CW_CLAIM_KEEP);
    if (operand.kind == CW_VALUE_INPUT)
        operand = cw_operand_bind(program, operand);
    if (operand.kind != CW_VALUE_VARIABLE)
        return CW_OK;
    const cw_variable *variable = cw_symbol_copy(operand.as.symbol, 0);
    const bool writes = cw_operand_writes(operand);
    if (as_address)
        return claim_variable(footprint, variable->unit,
                              cw_range_at(variable->address, variable->code->size), writes,
                              CW_DOUBT_FOR_GOOD);
    return claim_variable(footprint, variable->unit, cw_operand_range(operand), writes,
                          writes ? CW_DOUBT_UNTIL_WRITTEN : CW_DOUBT_NONE);
}

static cw_status add_kernel(cw_footprint *footprint, const cw_graph_node *node) {
    const cw_function *function = cw_kernel_node_function(node);
    cw_unit_footprint *entry;
    CW_TRY(claim_unit(footprint, function->unit,
                      node->as.kernel.touches_globals && function->unit->globals.count, &entry));
    if (!entry->function)
        entry->function = function;
    return CW_OK;
}

static cw_status add_constant(cw_footprint *footprint, const cw_graph_node *node, bool on,
                              const void *leading) {
    const cw_symbol *symbol = node->as.constant.symbol;
    for (size_t i = 0; i < symbol->count; i++) {
        cw_unit *unit = cw_symbol_copy(symbol, i)->unit;
        const cw_range range = cw_constant_node_range(node, i);
        if (leading) { /* it becomes a write only in the launches where it changes something */
            cw_unit_footprint *entry;
            CW_TRY(claim_unit(footprint, unit, false, &entry));
            if (on)
                CW_TRY(cw_vec_push(&entry->leading,
                                   (cw_shadow_write){.range = range, .data = leading}));
        } else {
            CW_TRY(claim_variable(footprint, unit, range, true, CW_DOUBT_UNTIL_WRITTEN));
        }
    }
    return CW_OK;
}

static cw_written written_by(const cw_program *program, const cw_graph_node *node) {
    const cw_operand first = cw_program_operand(program, node, 0);
    if (node->type != &cw_constant_node) {
        const cw_rect rect = cw_write_node_rect(program, node);
        return (cw_written){.offset = first.offset,
                            .width = rect.width,
                            .height = rect.height,
                            .pitch = rect.to_pitch};
    }
    const bool points_home = first.kind == CW_VALUE_VARIABLE &&
                             first.as.symbol->module == node->as.constant.symbol->module;
    return (cw_written){.offset = node->as.constant.offset,
                        .width = node->as.constant.size,
                        .height = 1,
                        .pointee = points_home ? first.as.symbol->asked : NULL};
}

cw_status cw_footprint_add(cw_footprint *footprint, const cw_program *program,
                           const cw_graph_node *node, const void *leading) {
    const bool as_address = node->type == &cw_kernel_node || node->type == &cw_constant_node ||
                            node->type == &cw_capture_node;
    for (size_t i = 0; i < node->operand_count; i++)
        if (!cw_kind_is_scalar(node->operands[i].kind))
            CW_TRY(add_operand(footprint, program, node->operands[i], as_address));
    if (node->type == &cw_kernel_node)
        return add_kernel(footprint, node);

    const bool on = cw_node_can_run(program, node);
    const cw_symbol *symbol = cw_node_written_symbol(program, node);
    if (on && symbol)
        CW_TRY(
            cw_vec_push(&footprint->unnoted, (cw_named_write){symbol, written_by(program, node)}));
    return node->type == &cw_constant_node ? add_constant(footprint, node, on, leading) : CW_OK;
}

static int compare_writes(const void *a, const void *b) {
    return cw_compare(((const cw_shadow_write *)a)->range.begin,
                      ((const cw_shadow_write *)b)->range.begin);
}

static void sort_claims(cw_footprint *footprint) {
    footprint->claims.count = cw_claims_sort(footprint->claims.items, footprint->claims.count);
    footprint->signature = 0;
    for (size_t i = 0; i < footprint->claims.count; i++)
        footprint->signature =
            footprint->signature * 1000003 + (uintptr_t)footprint->claims.items[i].usage;
}

cw_status cw_footprint_bind(cw_footprint *footprint, const cw_inputs *inputs) {
    CW_TRY(cw_vec_reserve(&footprint->claims, inputs->count));
    size_t kept = 0;
    for (size_t i = 0; i < footprint->claims.count; i++)
        if (footprint->claims.items[i].mode != CW_CLAIM_BOUND)
            footprint->claims.items[kept++] = footprint->claims.items[i];
    footprint->claims.count = kept;
    for (size_t i = 0; i < inputs->count; i++) {
        const cw_setting *setting = &inputs->settings[i];
        if (setting->value.kind == CW_VALUE_BUFFER && setting->users.count)
            cw_vec_put(&footprint->claims, (cw_claim){.usage = &setting->value.as.buffer->usage,
                                                      .mode = CW_CLAIM_BOUND});
    }
    sort_claims(footprint);
    return CW_OK;
}

void cw_footprint_seal(cw_footprint *footprint) {
    sort_claims(footprint);
    for (size_t i = 0; i < footprint->units.count; i++) {
        cw_unit_footprint *entry = &footprint->units.items[i];
        if (entry->leading.count)
            qsort(entry->leading.items, entry->leading.count, sizeof(cw_shadow_write),
                  compare_writes);
    }
}

void cw_footprint_free(cw_footprint *footprint) {
    for (size_t i = 0; i < footprint->units.count; i++) {
        cw_vec_free(&footprint->units.items[i].leading);
        cw_vec_free(&footprint->units.items[i].doubted);
        cw_release(footprint->units.items[i].unit->load);
    }
    cw_vec_free(&footprint->units);
    cw_vec_free(&footprint->claims);
    cw_vec_free(&footprint->unnoted);
}

void cw_footprint_forget_versions(cw_footprint *footprint) {
    for (size_t i = 0; i < footprint->units.count; i++)
        footprint->units.items[i].version = 0;
}

static bool may_lack_leading(const cw_unit_footprint *entry) {
    const cw_shadow *shadow = &entry->unit->shadow;
    return entry->leading.count && (entry->version != shadow->version || shadow->escaped);
}

static cw_status gather_leading(cw_unit_footprint *entry, cw_submission *submission,
                                cw_batch *batch) {
    cw_shadow *shadow = &entry->unit->shadow;
    while (entry->gathered < entry->leading.count) {
        const cw_shadow_write copy =
            cw_shadow_gather(shadow, entry->leading.items, entry->leading.count, &entry->gathered);
        const size_t size = copy.range.end - copy.range.begin;
        if (!size)
            continue;
        CW_TRY(cw_submission_prepare_upload(submission, &entry->unit->usage, size));
        CW_TRY(cw_batch_add(batch, copy.range.begin, copy.data, size));
    }
    entry->version = shadow->version;
    return CW_OK;
}

static cw_status send_leading(cw_footprint *footprint, size_t first, cw_submission *submission) {
    CW_IGNORE_CAPTURES();
    cw_batch batch;
    batch.stream = submission->stream->handle;
    batch.count = 0;
    for (size_t u = first; u < footprint->units.count; u++)
        if (may_lack_leading(&footprint->units.items[u]))
            CW_TRY(gather_leading(&footprint->units.items[u], submission, &batch));
    return cw_batch_flush(&batch);
}

static cw_status announce_writes(cw_footprint *footprint) {
    for (; footprint->announced < footprint->unnoted.count; footprint->announced++) {
        const cw_named_write *write = &footprint->unnoted.items[footprint->announced];
        CW_TRY(cw_symbol_announce_write(write->symbol, write->written));
    }
    return CW_OK;
}

void cw_footprint_settle(cw_footprint *footprint, bool launched) {
    for (size_t i = 0; i < footprint->announced; i++)
        cw_symbol_settle_write(footprint->unnoted.items[i].symbol,
                               footprint->unnoted.items[i].written, launched);
    footprint->announced = 0;
    if (launched)
        footprint->unnoted.count = 0;
}

cw_status cw_footprint_begin(cw_footprint *footprint, cw_stream *stream, cw_submission *out) {
    *out = (cw_submission){.stream = stream, .claims = footprint->claims.items};
    for (size_t u = 0; u < footprint->units.count; u++)
        footprint->units.items[u].gathered = 0;
    CW_TRY(announce_writes(footprint));
    out->claim_count = footprint->claims.count;
    CW_TRY(cw_submission_begin(out));
    size_t first = 0;
    while (first < footprint->units.count && !may_lack_leading(&footprint->units.items[first]))
        first++;
    if (first < footprint->units.count)
        CW_TRY(send_leading(footprint, first, out));
    for (size_t u = 0; u < footprint->units.count; u++) {
        const cw_unit_footprint *entry = &footprint->units.items[u];
        for (size_t i = 0; i < entry->doubted.count; i++)
            cw_shadow_doubt(&entry->unit->shadow, entry->doubted.items[i].range,
                            entry->doubted.items[i].doubt);
    }
    return CW_OK;
}

/* The write may or may not have been sent. One that cannot be taken back is made sure of. */
static void take_back(cw_unit *unit, cw_submission *submission, cw_shadow_write write) {
    if (write.undoable) {
        write = cw_shadow_inverse(&unit->shadow, write);
        cw_shadow_store(&unit->shadow, write);
    }
    if (cw_submission_upload(submission, &unit->usage, write.range.begin, write.data,
                             write.range.end - write.range.begin) != CW_OK)
        cw_shadow_doubt(&unit->shadow, write.range, CW_DOUBT_UNTIL_WRITTEN);
}

void cw_footprint_undo(cw_footprint *footprint, cw_submission *submission) {
    cw_error_keep(true);
    for (size_t u = 0; u < footprint->units.count; u++) {
        const cw_unit_footprint *entry = &footprint->units.items[u];
        for (size_t i = 0; i < entry->gathered; i++)
            take_back(entry->unit, submission, entry->leading.items[i]);
    }
    cw_error_keep(false);
}

const cw_function *cw_footprint_suspect(const cw_footprint *footprint) {
    const cw_function *suspect = NULL;
    for (size_t i = 0; !suspect && i < footprint->units.count; i++)
        suspect = cw_oversight_suspect(footprint->units.items[i].function);
    return suspect;
}
