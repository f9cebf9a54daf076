#include "module/symbol.h"

#include "base/entry.h"
#include "driver/allocation.h"
#include "driver/api.h"
#include "driver/buffer.h"
#include "driver/transfer.h"
#include "module/analysis.h"
#include "module/warnings.h"

#include <string.h>

/* After a fork the lock may never be free again, and nothing reads the list any more. */
static void destroy_symbol(cw_object *object) {
    cw_symbol *symbol = (cw_symbol *)object;
    if (!cw_context_forked(symbol->module->context)) {
        CW_LOCK_EXCLUSIVE(&symbol->module->lock);
        LIST_REMOVE(symbol, link);
    }
    cw_release(symbol->module);
}

cw_status cw_symbol_create(cw_module *module, const char *name, cw_symbol **out) {
    cw_name_result found;
    CW_TRY(cw_generation_find_variable(module->generation, name, &found));
    const cw_code_variable *code =
        cw_generation_variable(module->generation, found.chosen[0])->code;
    cw_symbol *symbol = cw_object_create(sizeof *symbol + strlen(name) + strlen(found.name) +
                                             strlen(code->symbol) + 3,
                                         destroy_symbol);
    if (!symbol)
        return cw_fail_memory();
    symbol->module = cw_retain(module);
    symbol->found = found;
    char *full_name = stpcpy(symbol->asked, name) + 1;
    char *raw_symbol = stpcpy(full_name, found.name) + 1;
    (void)stpcpy(raw_symbol, code->symbol);
    symbol->name = full_name;
    symbol->raw_symbol = raw_symbol;
    symbol->first_selector = cw_name_selector(found.chosen[0]);
    symbol->size = code->size;
    symbol->count = found.chosen_count;
    symbol->space = code->space;
    symbol->fixed = cw_generation_has_fixed(module->generation, &found);
    CW_LOCK_EXCLUSIVE(&module->lock);
    LIST_INSERT_HEAD(&module->symbols, symbol, link);
    *out = symbol;
    return CW_OK;
}

cw_status cw_module_find_symbol(cw_module *module, const char *name, cw_symbol **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(module);
    CW_REQUIRE(name);
    CW_LOCK_CODE(module->context);
    return cw_symbol_create(module, name, out);
}

cw_symbol *cw_symbol_retain(cw_symbol *symbol) {
    return cw_retain(symbol);
}

cw_status cw_symbol_release(cw_symbol *symbol) {
    CW_ENTER();
    cw_release(symbol);
    return CW_OK;
}

cw_status cw_symbol_get_info(const cw_symbol *symbol, cw_symbol_info *info) {
    CW_ENTER();
    CW_REQUIRE(symbol);
    const cw_symbol_info ours = {.name = symbol->name,
                                 .symbol = symbol->raw_symbol,
                                 .size = symbol->size,
                                 .copy_count = symbol->count,
                                 .space = symbol->space};
    return cw_export(cw_symbol_info, reserved, &ours, info);
}

cw_status cw_symbol_get_kind(const cw_symbol *symbol, uint32_t *out_kind) {
    CW_ENTER();
    CW_REQUIRE(symbol);
    CW_REQUIRE(out_kind);
    CW_LOCK_CODE(symbol->module->context);
    cw_declaration declared;
    CW_TRY(cw_variable_get_declaration(cw_symbol_copy(symbol, 0), &declared));
    const cw_param_kind kind = declared.is_float ? CW_PARAM_FLOAT : CW_PARAM_INTEGER;
    *out_kind = declared.scalar_size ? kind : CW_PARAM_UNKNOWN;
    return CW_OK;
}

size_t cw_symbol_size(const cw_symbol *symbol) {
    return symbol ? symbol->size : 0;
}

cw_status cw_symbol_check_writable(const cw_symbol *symbol) {
    if (symbol->fixed)
        return cw_fail(CW_E_INVALID,
                       "'%s' was made a fixed constant when %s was loaded, and cannot be written",
                       symbol->name, symbol->module->name);
    return CW_OK;
}

cw_status cw_symbol_reserve_write(const cw_symbol *symbol, cw_written written) {
    CW_LOCK_EXCLUSIVE(&symbol->module->lock);
    return cw_write_log_reserve(&symbol->module->write_log, symbol->asked, written);
}

void cw_symbol_commit_write(const cw_symbol *symbol, cw_written written, bool happened) {
    cw_module *module = symbol->module;
    CW_LOCK_EXCLUSIVE(&module->lock);
    cw_write_log_commit(&module->write_log, symbol->asked, written, happened);
    if (happened)
        cw_warnings_note_write(module->generation, &symbol->found);
}

/* ---- Reading and writing from the host, in order with the launches that use the variable ----- */

/* A range of every copy of a symbol. */
typedef struct transfer {
    const cw_symbol *symbol;
    size_t offset;
    size_t size;
    const void *from; /* the new bytes, or NULL to read */
    char *slots;      /* room for the present bytes of the first `slot_count` copies */
    size_t slot_count;
} transfer;

static cw_range range_of(const transfer *t, size_t copy) {
    return cw_range_at(cw_symbol_copy(t->symbol, copy)->address + t->offset, t->size);
}

static cw_constant_cache *cache_of(const transfer *t, size_t copy) {
    return &cw_symbol_copy(t->symbol, copy)->unit->constant_cache;
}

static cw_status queue_reads(const transfer *t, cw_stream *stream) {
    for (size_t i = 0; i < t->slot_count; i++)
        CW_TRY(CW_CU(cuMemcpyDtoHAsync, t->slots + i * t->size, range_of(t, i).begin, t->size,
                     stream->handle));
    return CW_OK;
}

static cw_status upload(const transfer *t, cw_stream *stream, size_t copy, const void *bytes) {
    return CW_CU(cuMemcpyHtoDAsync, range_of(t, copy).begin, bytes, t->size, stream->handle);
}

/* The slots have the old bytes of each copy but the last, so that a failure can be rolled back:
 * either every copy is written or none is. */
static cw_status queue_writes(const transfer *t, cw_stream *stream) {
    const size_t count = t->symbol->count;
    for (size_t i = 0; i < count; i++) {
        const cw_variable *copy = cw_symbol_copy(t->symbol, i);
        if (cw_variable_is_searched(copy))
            CW_TRY(cw_stored_words_reserve(&copy->unit->stored_words, count * t->size));
    }
    for (size_t i = 0; i < count; i++) {
        const cw_status status = upload(t, stream, i, t->from);
        for (size_t done = 0; status != CW_OK && done < i; done++)
            if (upload(t, stream, done, t->slots + done * t->size) != CW_OK)
                cw_constant_cache_invalidate(cache_of(t, done), range_of(t, done), CW_CACHE_STALE);
        CW_TRY(status);
    }
    for (size_t i = 0; i < count; i++)
        cw_variable_note_write(cw_symbol_copy(t->symbol, i),
                               (cw_constant_write){.range = range_of(t, i), .data = t->from});
    return CW_OK;
}

/* Retains the unit's generation, which the caller must release. */
static cw_unit *current_unit(const cw_symbol *symbol, size_t copy) {
    CW_LOCK_SHARED(&symbol->module->context->code_lock);
    cw_unit *unit = cw_symbol_copy(symbol, copy)->unit;
    cw_retain(unit->generation);
    return unit;
}

static cw_status submit(const transfer *t, cw_stream *stream) {
    const cw_symbol *symbol = t->symbol;
    cw_resource_use *uses = calloc(symbol->count + 1, sizeof *uses);
    if (!uses)
        return cw_fail_memory();
    for (size_t i = 0; i < symbol->count; i++)
        uses[i] = (cw_resource_use){.hazards = &cw_symbol_copy(symbol, i)->unit->hazards,
                                    .mode = t->from ? CW_RESOURCE_WRITE : CW_RESOURCE_READ};

    cw_submission submission = {.stream = stream,
                                .uses = uses,
                                .use_count = cw_resource_uses_sort(uses, symbol->count),
                                .cost = CW_COST_CALL};
    cw_submission_lock(&submission);
    cw_status status = cw_submission_order(&submission);
    if (status == CW_OK)
        status = queue_reads(t, stream);
    if (status == CW_OK && t->from)
        status = queue_writes(t, stream);
    (void)cw_submission_end(&submission);
    free(uses);
    return status;
}

static cw_status submit_and_log(const transfer *t, cw_stream *stream) {
    CW_LOCK_CODE(t->symbol->module->context);
    if (!t->from)
        return submit(t, stream);
    const cw_written written = {.offset = t->offset, .width = t->size, .height = 1};
    CW_TRY(cw_symbol_reserve_write(t->symbol, written));
    const cw_status status = submit(t, stream);
    cw_symbol_commit_write(t->symbol, written, status == CW_OK);
    return status;
}

/* A large copy blocks while the unit is locked, so this first waits for earlier launches with no
 * lock held. The stream then has to wait only for launches that race with this call. */
static cw_status run_transfer(const transfer *t) {
    for (size_t i = 0; i < t->symbol->count; i++) {
        cw_unit *unit = current_unit(t->symbol, i);
        const cw_status status = cw_unit_wait(unit);
        cw_release(unit->generation);
        CW_TRY(status);
    }
    cw_stream *stream;
    CW_TRY(cw_transfer_begin(t->symbol->module->context, &stream));
    return cw_transfer_end(stream, submit_and_log(t, stream));
}

static cw_status fail_copies_differ(const cw_symbol *symbol, size_t copy) {
    CW_LOCK_CODE(symbol->module->context);
    return cw_fail(CW_E_AMBIGUOUS,
                   "'%s%s' and '%s%s' hold different values; read each copy separately",
                   symbol->name, cw_name_selector(symbol->found.chosen[0]).text, symbol->name,
                   cw_name_selector(symbol->found.chosen[copy]).text);
}

/* Reads into `to`, if that is not NULL. */
static cw_status run_with_slots(transfer t, void *slots, void *to) {
    t.slots = slots;
    CW_TRY(run_transfer(&t));
    for (size_t i = 1; to && i < t.slot_count; i++)
        if (memcmp(t.slots, t.slots + i * t.size, t.size) != 0)
            return fail_copies_differ(t.symbol, i);
    if (to && to != slots)
        memcpy(to, slots, t.size);
    return CW_OK;
}

/* A read into pageable memory blocks while the unit is locked, so small slots are pinned. Pinning
 * large ones would hold up other threads for longer than that does. */
static cw_status run_with_room(transfer t, void *to) {
    enum { MAX_PINNED_BYTES = 1 << 20 };
    const size_t room = t.slot_count * t.size;
    if (!room || (room > MAX_PINNED_BYTES && to && t.slot_count == 1))
        return run_with_slots(t, to, to);
    if (room > MAX_PINNED_BYTES) {
        void *slots = malloc(room);
        const cw_status status = slots ? run_with_slots(t, slots, to) : cw_fail_memory();
        free(slots);
        return status;
    }
    cw_allocation *pinned;
    CW_TRY(cw_allocation_create(t.symbol->module->context, CW_MEMORY_PINNED, room, &pinned));
    const cw_status status = run_with_slots(t, cw_allocation_data(pinned), to);
    cw_release(pinned);
    return status;
}

/* Writes `from` if it is given, and otherwise reads into `to`. */
static cw_status read_or_write(const cw_symbol *symbol, size_t offset, size_t size,
                               const void *from, void *to) {
    CW_TRY_AT(cw_check_transfer(offset, from ? from : to, size, symbol->size), "'%s'",
              symbol->name);
    if (from)
        CW_TRY(cw_symbol_check_writable(symbol));
    cw_context *context = symbol->module->context;
    CW_USE_DEVICE(context);
    if (!size || !(from || to))
        return CW_OK;
    const size_t slot_count = symbol->count - (from != NULL);
    return run_with_room((transfer){symbol, offset, size, from, NULL, slot_count}, to);
}

cw_status cw_symbol_write_at(cw_symbol *symbol, size_t offset, const void *data, size_t size) {
    CW_ENTER();
    CW_REQUIRE(symbol);
    CW_TRY(read_or_write(symbol, offset, size, data, NULL));
    cw_warn_if_unread(symbol);
    return CW_OK;
}

cw_status cw_symbol_read_at(cw_symbol *symbol, size_t offset, void *data, size_t size) {
    CW_ENTER();
    CW_REQUIRE(symbol);
    return read_or_write(symbol, offset, size, NULL, data);
}

static cw_status check_whole(const cw_symbol *symbol, size_t size, const char *partial_form) {
    if (symbol && size != symbol->size)
        return cw_fail(CW_E_MISMATCH,
                       "'%s' is %" PRIu64 " bytes, not %zu; for a part of it, use %s", symbol->name,
                       symbol->size, size, partial_form);
    return CW_OK;
}

cw_status cw_symbol_write(cw_symbol *symbol, const void *data, size_t size) {
    CW_ENTER();
    CW_TRY(check_whole(symbol, size, "cw_symbol_write_at"));
    return cw_symbol_write_at(symbol, 0, data, size);
}

cw_status cw_symbol_read(cw_symbol *symbol, void *data, size_t size) {
    CW_ENTER();
    CW_TRY(check_whole(symbol, size, "cw_symbol_read_at"));
    return cw_symbol_read_at(symbol, 0, data, size);
}
