/* Reading and writing variables from the host, in order with the launches that use them. */
#include "base/entry.h"
#include "driver/api.h"
#include "driver/buffer.h"
#include "module/symbol.h"

#include <string.h>

/* Waits for earlier launches here, with no lock held, so that the submission which follows has only
 * to order those that race with this call. Its claims are the caller's to free. */
static cw_status prepare(const cw_symbol *symbol, cw_claim_mode mode, cw_submission *out) {
    for (size_t i = 0; i < symbol->count; i++)
        CW_TRY(cw_usage_wait(&symbol->variables[i]->unit->usage));
    cw_claim *claims = calloc(symbol->count + 1, sizeof *claims);
    if (!claims)
        return cw_fail_memory();
    for (size_t i = 0; i < symbol->count; i++)
        claims[i] = (cw_claim){.usage = &symbol->variables[i]->unit->usage, .mode = mode};
    *out = (cw_submission){.stream = symbol->module->context->transfers,
                           .claims = claims,
                           .claim_count = cw_claims_sort(claims, symbol->count),
                           .cost = CW_COST_CALL};
    return CW_OK;
}

/* Ends the submission and waits for it, even after a failure: it may refer to the caller's memory.
 */
static cw_status finish(cw_submission *submission, cw_status status) {
    const cw_point point = cw_submission_end(submission);
    free(submission->claims);
    const cw_status waited = cw_point_wait(point);
    return waited == CW_OK ? status : waited;
}

static cw_status upload_copies(cw_submission *submission, const cw_symbol *symbol, size_t offset,
                               const void *data, size_t size) {
    CW_TRY(cw_submission_begin(submission));
    for (size_t i = 0; i < symbol->count; i++) {
        const cw_variable *variable = symbol->variables[i];
        const cw_range range = cw_range_at(variable->address + offset, size);
        CW_TRY(cw_submission_upload(submission, NULL, range.begin, data, size));
        cw_shadow_store(&variable->unit->shadow, (cw_shadow_write){range, data});
    }
    return CW_OK;
}

/* The copies go to `data`, one after another. */
static cw_status download_copies(cw_submission *submission, const cw_symbol *symbol, size_t offset,
                                 char *data, size_t size) {
    CW_TRY(cw_submission_begin(submission));
    for (size_t i = 0; i < symbol->count; i++)
        CW_TRY(CW_CU(cuMemcpyDtoHAsync, data + i * size, symbol->variables[i]->address + offset,
                     size, submission->stream->handle));
    return CW_OK;
}

static cw_status read_copies(const cw_symbol *symbol, size_t offset, char *data, size_t size) {
    cw_submission submission;
    CW_TRY(prepare(symbol, CW_CLAIM_READ, &submission));
    return finish(&submission, download_copies(&submission, symbol, offset, data, size));
}

static cw_status check_agreement(const cw_symbol *symbol, const char *copies, size_t size) {
    for (size_t i = 1; i < symbol->count; i++)
        if (memcmp(copies, copies + i * size, size) != 0)
            return cw_fail(CW_E_AMBIGUOUS, "'%s@%u' and '%s@%u' hold different values; read each",
                           symbol->found.name, symbol->variables[0]->origin, symbol->found.name,
                           symbol->variables[i]->origin);
    return CW_OK;
}

cw_status cw_symbol_write_at(cw_symbol *symbol, size_t offset, const void *data, size_t size) {
    CW_ENTER();
    CW_REQUIRE(symbol);
    CW_TRY_AT(cw_check_transfer(offset, data, size, symbol->size), "'%s'", symbol->found.name);
    CW_USE_DEVICE(symbol->module->context);
    if (!size)
        return CW_OK;
    cw_submission submission;
    CW_TRY(prepare(symbol, CW_CLAIM_WRITE, &submission));
    CW_TRY(finish(&submission, upload_copies(&submission, symbol, offset, data, size)));
    cw_symbol_note_write(symbol);
    return CW_OK;
}

cw_status cw_symbol_read_at(cw_symbol *symbol, size_t offset, void *data, size_t size) {
    CW_ENTER();
    CW_REQUIRE(symbol);
    CW_TRY_AT(cw_check_transfer(offset, data, size, symbol->size), "'%s'", symbol->found.name);
    CW_USE_DEVICE(symbol->module->context);
    if (!size)
        return CW_OK;
    if (symbol->count == 1)
        return read_copies(symbol, offset, data, size);

    char *copies = calloc(symbol->count, size); /* `data` is left alone if they disagree */
    if (!copies)
        return cw_fail_memory();
    cw_status status = read_copies(symbol, offset, copies, size);
    if (status == CW_OK)
        status = check_agreement(symbol, copies, size);
    if (status == CW_OK)
        memcpy(data, copies, size);
    free(copies);
    return status;
}

static cw_status check_whole(const cw_symbol *symbol, size_t size, const char *partial_form) {
    if (symbol && size != symbol->size)
        return cw_fail(CW_E_MISMATCH,
                       "'%s' is %" PRIu64 " bytes, not %zu; for a part of it, use %s",
                       symbol->found.name, symbol->size, size, partial_form);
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
