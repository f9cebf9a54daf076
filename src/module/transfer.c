/* Reading and writing variables from the host, in order with the launches that use them. */
#include "base/entry.h"
#include "driver/api.h"
#include "driver/buffer.h"
#include "module/symbol.h"
#include "module/warnings.h"

#include <string.h>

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

static void take_back(const transfer *t, cw_submission *submission, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (upload(t, submission, i, i + 1) != CW_OK)
            cw_constant_cache_invalidate(cache_of(t, i), range_of(t, i), CW_CACHE_STALE);
}

/* The new bytes are in the first slot. The others get the old bytes of each copy but the last, so
 * that every copy is written or none. */
static cw_status queue_writes(const transfer *t, cw_submission *submission) {
    const size_t count = t->symbol->count;
    for (size_t i = 0; i + 1 < count; i++)
        CW_TRY(download(t, submission, i, i + 1));
    for (size_t i = 0; i < count; i++) {
        const cw_status status = upload(t, submission, i, 0);
        if (status != CW_OK) {
            take_back(t, submission, i);
            return status;
        }
    }
    for (size_t i = 0; i < count; i++)
        cw_constant_cache_store(cache_of(t, i),
                                (cw_constant_write){.range = range_of(t, i), .data = t->bytes});
    return CW_OK;
}

static cw_status queue_copies(const transfer *t, cw_submission *submission) {
    CW_TRY(cw_submission_begin(submission));
    return t->writes ? queue_writes(t, submission) : queue_reads(t, submission);
}

/* Gives a reference to the load that the unit is in. */
static cw_unit *present_unit(const cw_symbol *symbol, size_t copy) {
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
    const cw_status status = queue_copies(t, &submission);
    *out = cw_submission_end(&submission);
    free(uses);
    return status;
}

static cw_status submit_and_note(const transfer *t, cw_fence *out) {
    CW_LOCK_CODE(t->symbol->module->context);
    if (!t->writes)
        return submit(t, out);
    const cw_written written = {.offset = t->offset, .width = t->size, .height = 1};
    CW_TRY(cw_symbol_reserve_write(t->symbol, written));
    const cw_status status = submit(t, out);
    cw_symbol_commit_write(t->symbol, written, status == CW_OK);
    return status;
}

/* All transfers share a stream, so this waits for the earlier launches first, on the host. The
 * stream then has to follow only those that race with this call. */
static cw_status carry_out(const transfer *t) {
    for (size_t i = 0; i < t->symbol->count; i++) {
        cw_unit *unit = present_unit(t->symbol, i);
        const cw_status status = cw_hazards_wait(&unit->hazards);
        cw_release(unit->generation);
        CW_TRY(status);
    }
    cw_fence fence = {0};
    const cw_status status = submit_and_note(t, &fence);
    const cw_status waited = cw_fence_wait(fence);
    return waited == CW_OK ? status : waited;
}

static cw_status write_copies(const transfer *t, const void *data) {
    memcpy(t->bytes, data, t->size);
    return carry_out(t);
}

static cw_status fail_disagreement(const cw_symbol *symbol, size_t copy) {
    CW_LOCK_CODE(symbol->module->context);
    return cw_fail(CW_E_AMBIGUOUS, "'%s%s' and '%s%s' hold different values; read each",
                   symbol->name, cw_name_selector(&symbol->found, symbol->found.chosen[0]).text,
                   symbol->name, cw_name_selector(&symbol->found, symbol->found.chosen[copy]).text);
}

static cw_status read_copies(const transfer *t, void *data) {
    CW_TRY(carry_out(t));
    for (size_t i = 1; i < t->symbol->count; i++)
        if (memcmp(t->bytes, t->bytes + i * t->size, t->size) != 0)
            return fail_disagreement(t->symbol, i);
    memcpy(data, t->bytes, t->size);
    return CW_OK;
}

/* Writes `from` if it is given, and else reads to `to`. */
static cw_status move(const cw_symbol *symbol, size_t offset, size_t size, const void *from,
                      void *to) {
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
    const cw_status status = from ? write_copies(&t, from) : read_copies(&t, to);
    cw_scratch_release(context, scratch);
    return status;
}

cw_status cw_symbol_write_at(cw_symbol *symbol, size_t offset, const void *data, size_t size) {
    CW_ENTER();
    CW_REQUIRE(symbol);
    CW_TRY(move(symbol, offset, size, data, NULL));
    cw_warn_if_unread(symbol);
    return CW_OK;
}

cw_status cw_symbol_read_at(cw_symbol *symbol, size_t offset, void *data, size_t size) {
    CW_ENTER();
    CW_REQUIRE(symbol);
    return move(symbol, offset, size, NULL, data);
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
