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

static cw_status add_access(cw_footprint *footprint, const cw_access *access, bool on,
                            const void *leading) {
    if (access->owner == CW_OWNER_BUFFER && !access->through_input)
        return use(footprint, &access->of.buffer->hazards, CW_RESOURCE_KEEP);
    cw_unit *unit = cw_access_unit(access);
    if (!unit)
        return CW_OK;
    const bool writes = cw_access_may_write(access);
    cw_unit_footprint *entry;
    if (access->owner == CW_OWNER_UNIT) {
        CW_TRY(claim_unit(footprint, unit, writes, &entry));
        entry->function = entry->function ? entry->function : access->of.function;
        return CW_OK;
    }
    if (leading && access->route == CW_VIA_TARGET) {
        /* It becomes a write only in the launches where it changes something. */
        CW_TRY(claim_unit(footprint, unit, false, &entry));
        const cw_constant_write write = {.range = access->range, .data = leading};
        return on ? cw_vec_push(&entry->leading, write) : CW_OK;
    }
    const cw_variable *variable = access->of.variable;
    if (access->escapes)
        return claim_variable(footprint, unit, cw_range_at(variable->address, variable->code->size),
                              writes, CW_CACHE_VOLATILE);
    return claim_variable(footprint, unit, access->range, writes,
                          writes ? CW_CACHE_STALE : CW_CACHE_VALID);
}

cw_status cw_footprint_add(cw_footprint *footprint, const cw_program *program,
                           const cw_graph_node *node, const void *leading) {
    footprint->accesses.count = 0;
    CW_TRY(cw_node_accesses(program, node, &footprint->accesses));
    const bool on = node->type != &cw_kernel_node && cw_node_can_run(program, node);
    for (size_t i = 0; i < footprint->accesses.count; i++) {
        const cw_access *access = &footprint->accesses.items[i];
        CW_TRY(add_access(footprint, access, on, leading));
        if (on && access->by_name) {
            cw_named_write write;
            write.symbol = cw_access_named_write(program, node, access, &write.written);
            CW_TRY(cw_vec_push(&footprint->unnoted, write));
        }
    }
    return CW_OK;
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
    cw_vec_free(&footprint->accesses);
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
