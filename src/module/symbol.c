#include "module/symbol.h"

#include "base/entry.h"
#include "driver/api.h"
#include "driver/buffer.h"
#include "module/warnings.h"

#include <string.h>

/* After a fork the lock may never be free again, and nothing reads the list any more. */
static void destroy_symbol(cw_object *object) {
    cw_symbol *symbol = (cw_symbol *)object;
    if (!cw_context_forked(symbol->module->context)) {
        CW_LOCK(&symbol->module->lock);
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
    CW_LOCK(&module->lock);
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

size_t cw_symbol_size(const cw_symbol *symbol) {
    return symbol ? symbol->size : 0;
}

cw_status cw_symbol_check_writable(const cw_symbol *symbol) {
    if (symbol->fixed)
        return cw_fail(CW_E_INVALID, "'%s' was fixed when %s was loaded, and cannot be written",
                       symbol->name, symbol->module->name);
    return CW_OK;
}

cw_status cw_symbol_reserve_write(const cw_symbol *symbol, cw_written written) {
    CW_LOCK(&symbol->module->lock);
    return cw_write_log_reserve(&symbol->module->write_log, symbol->asked, written);
}

void cw_symbol_commit_write(const cw_symbol *symbol, cw_written written, bool happened) {
    cw_module *module = symbol->module;
    CW_LOCK(&module->lock);
    cw_write_log_commit(&module->write_log, symbol->asked, written, happened);
    if (happened)
        cw_warnings_note_write(module->generation, &symbol->found);
}

/* ---- Reading and writing from the host, in order with the launches that use the variable ----- */

/* A range of every copy of a symbol, and pinned memory with a slot of that size for each. */
typedef struct transfer {
    const cw_symbol *symbol;
    size_t offset;
    size_t size;
    bool writes;
    char *bytes;
} transfer;

static cw_range range_of(const transfer *t, size_t copy) {
    return cw_range_at(cw_symbol_copy(t->symbol, copy)->address + t->offset, t->size);
}

static cw_constant_cache *cache_of(const transfer *t, size_t copy) {
    return &cw_symbol_copy(t->symbol, copy)->unit->constant_cache;
}

static cw_status download(const transfer *t, cw_submission *submission, size_t copy, size_t slot) {
    return CW_CU(cuMemcpyDtoHAsync, t->bytes + slot * t->size, range_of(t, copy).begin, t->size,
                 submission->stream->handle);
}

static cw_status upload(const transfer *t, cw_submission *submission, size_t copy, size_t slot) {
    return cw_submission_upload(submission, NULL, range_of(t, copy).begin,
                                t->bytes + slot * t->size, t->size);
}

static cw_status queue_reads(const transfer *t, cw_submission *submission) {
    for (size_t i = 0; i < t->symbol->count; i++)
        CW_TRY(download(t, submission, i, i));
    return CW_OK;
}

/* The first slot has the new bytes. The others save the old bytes of each copy but the last, so
 * that a failure can be rolled back: either every copy is written or none is. */
static cw_status queue_writes(const transfer *t, cw_submission *submission) {
    const size_t count = t->symbol->count;
    for (size_t i = 0; i < count; i++) {
        const cw_variable *copy = cw_symbol_copy(t->symbol, i);
        if (cw_variable_is_searched(copy))
            CW_TRY(cw_stored_words_reserve(&copy->unit->stored_words, count * t->size));
    }
    for (size_t i = 0; i + 1 < count; i++)
        CW_TRY(download(t, submission, i, i + 1));
    for (size_t i = 0; i < count; i++) {
        const cw_status status = upload(t, submission, i, 0);
        for (size_t done = 0; status != CW_OK && done < i; done++)
            if (upload(t, submission, done, done + 1) != CW_OK)
                cw_constant_cache_invalidate(cache_of(t, done), range_of(t, done), CW_CACHE_STALE);
        CW_TRY(status);
    }
    for (size_t i = 0; i < count; i++)
        cw_variable_note_write(cw_symbol_copy(t->symbol, i),
                               (cw_constant_write){.range = range_of(t, i), .data = t->bytes});
    return CW_OK;
}

/* Retains the unit's generation, which the caller must release. */
static cw_unit *current_unit(const cw_symbol *symbol, size_t copy) {
    CW_LOCK_SHARED(&symbol->module->context->code_lock);
    cw_unit *unit = cw_symbol_copy(symbol, copy)->unit;
    cw_retain(unit->generation);
    return unit;
}

static cw_status submit(const transfer *t, cw_fence *out) {
    const cw_symbol *symbol = t->symbol;
    cw_resource_use *uses = calloc(symbol->count + 1, sizeof *uses);
    if (!uses)
        return cw_fail_memory();
    for (size_t i = 0; i < symbol->count; i++)
        uses[i] = (cw_resource_use){.hazards = &cw_symbol_copy(symbol, i)->unit->hazards,
                                    .mode = t->writes ? CW_RESOURCE_WRITE : CW_RESOURCE_READ};

    cw_submission submission = {.stream = symbol->module->context->transfers,
                                .uses = uses,
                                .use_count = cw_resource_uses_sort(uses, symbol->count),
                                .cost = CW_COST_CALL};
    cw_status status = cw_submission_begin(&submission);
    if (status == CW_OK)
        status = t->writes ? queue_writes(t, &submission) : queue_reads(t, &submission);
    *out = cw_submission_end(&submission);
    free(uses);
    return status;
}

static cw_status submit_and_log(const transfer *t, cw_fence *out) {
    CW_LOCK_CODE(t->symbol->module->context);
    if (!t->writes)
        return submit(t, out);
    const cw_written written = {.offset = t->offset, .width = t->size, .height = 1};
    CW_TRY(cw_symbol_reserve_write(t->symbol, written));
    const cw_status status = submit(t, out);
    cw_symbol_commit_write(t->symbol, written, status == CW_OK);
    return status;
}

/* All transfers share one stream, so this first waits on the host for earlier launches. The stream
 * then has to wait only for launches that race with this call. */
static cw_status run_transfer(const transfer *t) {
    for (size_t i = 0; i < t->symbol->count; i++) {
        cw_unit *unit = current_unit(t->symbol, i);
        const cw_status status = cw_unit_wait(unit);
        cw_release(unit->generation);
        CW_TRY(status);
    }
    cw_fence fence = {0};
    const cw_status status = submit_and_log(t, &fence);
    const cw_status waited = cw_fence_wait(fence);
    return waited == CW_OK ? status : waited;
}

static cw_status fail_copies_differ(const cw_symbol *symbol, size_t copy) {
    CW_LOCK_CODE(symbol->module->context);
    return cw_fail(CW_E_AMBIGUOUS, "'%s%s' and '%s%s' hold different values; read each",
                   symbol->name, cw_name_selector(symbol->found.chosen[0]).text, symbol->name,
                   cw_name_selector(symbol->found.chosen[copy]).text);
}

static cw_status read_copies(const transfer *t, void *data) {
    CW_TRY(run_transfer(t));
    for (size_t i = 1; i < t->symbol->count; i++)
        if (memcmp(t->bytes, t->bytes + i * t->size, t->size) != 0)
            return fail_copies_differ(t->symbol, i);
    memcpy(data, t->bytes, t->size);
    return CW_OK;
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
    cw_scratch scratch;
    CW_TRY(cw_scratch_acquire(context, symbol->count * size, &scratch));
    const transfer t = {symbol, offset, size, from != NULL, scratch.bytes};
    if (from)
        memcpy(t.bytes, from, size);
    const cw_status status = from ? run_transfer(&t) : read_copies(&t, to);
    cw_scratch_release(context, scratch);
    return status;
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
