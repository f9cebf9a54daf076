#include "exec/footprint.h"

#include "driver/batch.h"
#include "driver/buffer.h"
#include "module/symbol.h"
#include "module/warnings.h"

/* Neighbouring nodes mostly claim the same, and what is left out here need not be sorted. */
static cw_status use(cw_footprint *footprint, cw_hazards *hazards, cw_use_mode mode) {
    enum { RECENT = 8 };
    for (size_t back = 1; back <= RECENT && back <= footprint->uses.count; back++) {
        const cw_resource_use *earlier = &footprint->uses.items[footprint->uses.count - back];
        if (earlier->hazards == hazards && earlier->mode >= mode)
            return CW_OK;
    }
    return cw_vec_push(&footprint->uses, (cw_resource_use){.hazards = hazards, .mode = mode});
}

static cw_status claim_unit(cw_footprint *footprint, cw_unit *unit, bool writes,
                            cw_unit_footprint **out) {
    CW_TRY(use(footprint, &unit->hazards, writes ? CW_RESOURCE_WRITE : CW_RESOURCE_READ));
    size_t at = 0;
    while (at < footprint->units.count && footprint->units.items[at].unit != unit)
        at++;
    if (at == footprint->units.count) {
        CW_TRY(cw_vec_push(&footprint->units, (cw_unit_footprint){.unit = unit}));
        cw_retain(unit->generation);
    }
    *out = &footprint->units.items[at];
    return CW_OK;
}

static cw_status claim_variable(cw_footprint *footprint, cw_unit *unit, cw_range range, bool writes,
                                cw_validity validity) {
    cw_unit_footprint *entry;
    CW_TRY(claim_unit(footprint, unit, writes, &entry));
    if (validity == CW_CACHE_VALID || !cw_constant_cache_covers(&unit->constant_cache, range))
        return CW_OK;
    return cw_vec_push(&entry->invalidated, (cw_doubted_range){range, validity});
}

static cw_status add_operand(cw_footprint *footprint, const cw_program *program, cw_operand operand,
                             bool as_address) {
    if (operand.kind == CW_VALUE_BUFFER)
        return use(footprint, &operand.as.buffer->hazards, CW_RESOURCE_KEEP);
    if (operand.kind == CW_VALUE_INPUT)
        operand = cw_operand_bind(program, operand);
    if (operand.kind != CW_VALUE_VARIABLE)
        return CW_OK;
    const cw_variable *variable = cw_symbol_copy(operand.as.symbol, 0);
    const bool writes = cw_operand_writes(operand);
    if (as_address)
        return claim_variable(footprint, variable->unit,
                              cw_range_at(variable->address, variable->code->size), writes,
                              CW_CACHE_VOLATILE);
    return claim_variable(footprint, variable->unit, cw_operand_range(operand), writes,
                          writes ? CW_CACHE_STALE : CW_CACHE_VALID);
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
                                   (cw_constant_write){.range = range, .data = leading}));
        } else {
            CW_TRY(claim_variable(footprint, unit, range, true, CW_CACHE_STALE));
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
    return cw_compare(((const cw_constant_write *)a)->range.begin,
                      ((const cw_constant_write *)b)->range.begin);
}

static void sort_claims(cw_footprint *footprint) {
    footprint->uses.count = cw_resource_uses_sort(footprint->uses.items, footprint->uses.count);
    footprint->signature = 0;
    for (size_t i = 0; i < footprint->uses.count; i++)
        footprint->signature =
            footprint->signature * 1000003 + (uintptr_t)footprint->uses.items[i].hazards;
}

cw_status cw_footprint_bind(cw_footprint *footprint, const cw_inputs *inputs) {
    CW_TRY(cw_vec_reserve(&footprint->uses, inputs->count));
    size_t kept = 0;
    for (size_t i = 0; i < footprint->uses.count; i++)
        if (footprint->uses.items[i].mode != CW_RESOURCE_BOUND)
            footprint->uses.items[kept++] = footprint->uses.items[i];
    footprint->uses.count = kept;
    for (size_t i = 0; i < inputs->count; i++) {
        const cw_setting *setting = &inputs->settings[i];
        if (setting->value.kind == CW_VALUE_BUFFER && setting->users.count)
            cw_vec_put(&footprint->uses,
                       (cw_resource_use){.hazards = &setting->value.as.buffer->hazards,
                                         .mode = CW_RESOURCE_BOUND});
    }
    sort_claims(footprint);
    return CW_OK;
}

void cw_footprint_seal(cw_footprint *footprint) {
    sort_claims(footprint);
    for (size_t i = 0; i < footprint->units.count; i++) {
        cw_unit_footprint *entry = &footprint->units.items[i];
        if (entry->leading.count)
            qsort(entry->leading.items, entry->leading.count, sizeof(cw_constant_write),
                  compare_writes);
    }
}

void cw_footprint_free(cw_footprint *footprint) {
    for (size_t i = 0; i < footprint->units.count; i++) {
        cw_vec_free(&footprint->units.items[i].leading);
        cw_vec_free(&footprint->units.items[i].invalidated);
        cw_release(footprint->units.items[i].unit->generation);
    }
    cw_vec_free(&footprint->units);
    cw_vec_free(&footprint->uses);
    cw_vec_free(&footprint->unnoted);
}

void cw_footprint_forget_versions(cw_footprint *footprint) {
    for (size_t i = 0; i < footprint->units.count; i++)
        footprint->units.items[i].version = 0;
}

static bool may_lack_leading(const cw_unit_footprint *entry) {
    const cw_constant_cache *constant_cache = &entry->unit->constant_cache;
    return entry->leading.count &&
           (entry->version != constant_cache->version || constant_cache->escaped);
}

static cw_status gather_leading(cw_unit_footprint *entry, cw_submission *submission,
                                cw_batch *batch) {
    cw_constant_cache *constant_cache = &entry->unit->constant_cache;
    while (entry->gathered < entry->leading.count) {
        const cw_constant_write copy = cw_constant_cache_gather(
            constant_cache, entry->leading.items, entry->leading.count, &entry->gathered);
        const size_t size = copy.range.end - copy.range.begin;
        if (!size)
            continue;
        CW_TRY(cw_submission_prepare_upload(submission, &entry->unit->hazards, size));
        CW_TRY(cw_batch_add(batch, copy.range.begin, copy.data, size));
    }
    entry->version = constant_cache->version;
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
    for (; footprint->reserved < footprint->unnoted.count; footprint->reserved++) {
        const cw_named_write *write = &footprint->unnoted.items[footprint->reserved];
        CW_TRY(cw_symbol_reserve_write(write->symbol, write->written));
    }
    return CW_OK;
}

void cw_footprint_settle(cw_footprint *footprint, bool launched) {
    for (size_t i = 0; i < footprint->reserved; i++)
        cw_symbol_commit_write(footprint->unnoted.items[i].symbol,
                               footprint->unnoted.items[i].written, launched);
    footprint->reserved = 0;
    if (launched)
        footprint->unnoted.count = 0;
}

cw_status cw_footprint_begin(cw_footprint *footprint, cw_stream *stream, cw_submission *out) {
    *out = (cw_submission){.stream = stream, .uses = footprint->uses.items};
    for (size_t u = 0; u < footprint->units.count; u++)
        footprint->units.items[u].gathered = 0;
    CW_TRY(announce_writes(footprint));
    out->use_count = footprint->uses.count;
    CW_TRY(cw_submission_begin(out));
    size_t first = 0;
    while (first < footprint->units.count && !may_lack_leading(&footprint->units.items[first]))
        first++;
    if (first < footprint->units.count)
        CW_TRY(send_leading(footprint, first, out));
    for (size_t u = 0; u < footprint->units.count; u++) {
        const cw_unit_footprint *entry = &footprint->units.items[u];
        for (size_t i = 0; i < entry->invalidated.count; i++)
            cw_constant_cache_invalidate(&entry->unit->constant_cache,
                                         entry->invalidated.items[i].range,
                                         entry->invalidated.items[i].validity);
    }
    return CW_OK;
}

/* The write may or may not have been sent. One that cannot be taken back is made sure of. */
static void take_back(cw_unit *unit, cw_submission *submission, cw_constant_write write) {
    if (write.undoable) {
        write = cw_constant_cache_inverse(&unit->constant_cache, write);
        cw_constant_cache_store(&unit->constant_cache, write);
    }
    if (cw_submission_upload(submission, &unit->hazards, write.range.begin, write.data,
                             write.range.end - write.range.begin) != CW_OK)
        cw_constant_cache_invalidate(&unit->constant_cache, write.range, CW_CACHE_STALE);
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
    const cw_function *pending = NULL;
    for (size_t i = 0; !pending && i < footprint->units.count; i++)
        pending = cw_pending_warning(footprint->units.items[i].function);
    return pending;
}
