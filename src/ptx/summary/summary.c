#include "ptx/summary/analyzer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef cw_analyzer analyzer;

/* A step is about one operand, or eight bytes of memory. */
enum { MOST_STEPS = 1 << 25 };

/* ---- What the other parts use ---- */

bool cw_analyzer_check(analyzer *a, cw_status status) {
    if (status == CW_OK && a->pool.steps > MOST_STEPS)
        status = CW_E_LIMIT;
    if (status != CW_OK && a->pool.status != CW_E_NO_MEMORY)
        a->pool.status = status;
    return a->pool.status == CW_OK;
}

void *cw_analyzer_find(const analyzer *a, cw_analyzer_key key) {
    size_t found = 0;
    (void)cw_map_get(&a->by_key, &key, sizeof key, &found);
    return (void *)found; // NOLINT(performance-no-int-to-ptr)
}

void *cw_analyzer_allocate(analyzer *a, size_t count, size_t size) {
    void *made = cw_arena_alloc(&a->arena, count, size);
    a->pool.steps += count * size / 8;
    return cw_analyzer_check(a, made ? CW_OK : CW_E_NO_MEMORY) ? made : NULL;
}

void cw_analyzer_remember(analyzer *a, cw_analyzer_key key, void *thing) {
    cw_analyzer_key *kept = cw_analyzer_allocate(a, 1, sizeof key);
    if (!kept)
        return;
    *kept = key;
    (void)cw_analyzer_check(a, cw_map_put(&a->by_key, kept, sizeof key, (size_t)thing));
}

void cw_analyzer_set_unreadable(analyzer *a, const char *format, ...) {
    if (a->out->unreadable)
        return;
    char text[512];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    a->out->unreadable = cw_arena_string(&a->out->arena, text);
    if (!a->out->unreadable)
        a->pool.status = CW_E_NO_MEMORY;
}

static void note_unidentified(analyzer *a, cw_unidentified cause, unsigned access) {
    cw_ptx_summary *out = a->out;
    if (!out->unidentified) {
        out->unidentified = cause;
        out->unidentified_line = a->line;
    }
    out->unidentified_access |= (uint8_t)access;
}

void cw_analyzer_add_unidentified(analyzer *a, cw_unidentified cause, unsigned access) {
    cw_ptx_unidentified *others = &a->out->besides_handles;
    others->cause = others->cause ? others->cause : cause;
    others->access |= (uint8_t)access;
    note_unidentified(a, cause, access);
}

/* The origin of the word in a kernel parameter that a term stands for, or NULL. A texture is the
 * value of that word, and a tensor map starts at it. */
static cw_origin *find_handle(analyzer *a, cw_term term, cw_unidentified cause) {
    const cw_origin *origin = cw_analyzer_origin(a, term);
    if (term.shift || term.roles != CW_ROLE_ONLY || origin->location.space != CW_PTX_PARAM)
        return NULL;
    if (cause != CW_UNIDENTIFIED_TENSOR_MAP)
        return origin->kind == CW_ORIGIN_POINTER ? cw_analyzer_origin(a, term) : NULL;
    const cw_provenance word =
        origin->kind == CW_ORIGIN_PARAM ? cw_analyzer_word_in(a, origin, term.offset) : NULL;
    return word && word->count ? cw_analyzer_origin(a, *word->terms) : NULL;
}

void cw_analyzer_use_handle(analyzer *a, cw_provenance handle, cw_unidentified cause,
                            unsigned access) {
    bool is_listed = handle && handle->count && !handle->differences &&
                     !(handle->flags & (CW_MAY_BE_INTEGER | CW_MAY_BE_OFFSET));
    for (uint32_t i = 0; is_listed && i < handle->count; i++) {
        cw_origin *word = find_handle(a, handle->terms[i], cause);
        is_listed = word && word->kind == CW_ORIGIN_POINTER;
        if (is_listed)
            word->uses.access_as_handle |= (uint8_t)access;
    }
    (is_listed ? note_unidentified : cw_analyzer_add_unidentified)(a, cause, access);
}

void cw_analyzer_widen(analyzer *a, cw_provenance *place, cw_provenance value) {
    const cw_provenance wider = cw_provenance_join(&a->pool, *place, value);
    a->has_changed |= wider != *place;
    *place = wider;
}

cw_provenance cw_analyzer_require(analyzer *a, cw_provenance value) {
    if (value || a->has_undefined_values)
        return value ? value : &cw_any_offset;
    a->is_waiting = true;
    return NULL;
}

/* ---- Passes ---- */

/* What an earlier pass saw may no longer hold, since it had only a part of each value. */
static void run_pass(analyzer *a, cw_frame *kernel) {
    a->pass++;
    a->has_changed = a->is_waiting = false;
    a->out->unidentified = CW_UNIDENTIFIED_NONE;
    a->out->unidentified_access = 0;
    a->out->unidentified_line = 0;
    a->out->besides_handles = (cw_ptx_unidentified){0};
    for (size_t i = 0; i < a->origins.count; i++)
        a->origins.items[i]->uses = (cw_origin_uses){0};
    cw_analyzer_run(a, kernel);
    cw_analyzer_escape_exposed(a);
}

static void run_passes(analyzer *a, cw_frame *kernel) {
    do {
        run_pass(a, kernel);
        a->has_undefined_values |= a->is_waiting && !a->has_changed;
    } while ((a->has_changed || a->is_waiting) && cw_analyzer_check(a, CW_OK));
    cw_analyzer_follow_initializers(a);
}

/* ---- The result ---- */

static int compare_bases(const void *first, const void *second) {
    const cw_ptx_location *x = &((const cw_ptx_base *)first)->location;
    const cw_ptx_location *y = &((const cw_ptx_base *)second)->location;
    int order = cw_compare(x->space, y->space);
    order = order ? order : cw_compare(x->index, y->index);
    order = order || x->space == CW_PTX_PARAM ? order : strcmp(x->name, y->name);
    order = order ? order : cw_compare(x->offset, y->offset);
    order = order ? order : cw_compare(x->size, y->size);
    return order ? order : cw_compare(x->is_in_body, y->is_in_body);
}

static cw_status add_base(cw_ptx_summary *out, const cw_origin *origin) {
    const bool is_variable = origin->kind == CW_ORIGIN_VARIABLE;
    const cw_origin_uses uses = origin->uses;
    cw_ptx_base base = {.kind = is_variable ? CW_PTX_BASE_VARIABLE : CW_PTX_BASE_POINTER,
                        .location = origin->location,
                        .access = uses.access,
                        .escapes = uses.escapes};
    if (!is_variable) {
        base.may_be_integer = !uses.is_address || uses.access_if_integer;
        base.access_if_integer = uses.access_if_integer;
    }
    out->has_side_effects |= uses.escapes && (is_variable || uses.is_address);
    const cw_ptx_token name = origin->variable->name;
    if (base.location.space != CW_PTX_PARAM &&
        !(base.location.name = cw_arena_text(&out->arena, name.text, name.length)))
        return CW_E_NO_MEMORY;
    return cw_vec_push(&out->bases, base);
}

/* Variables that are declared in different bodies or scopes may have one name. */
static void sort_bases(cw_ptx_summary *out) {
    cw_ptx_base *bases = out->bases.items;
    if (!out->bases.count)
        return;
    qsort(bases, out->bases.count, sizeof *bases, compare_bases);
    cw_ptx_base *last = bases;
    for (size_t i = 1; i < out->bases.count; i++) {
        if (compare_bases(last, &bases[i])) {
            *++last = bases[i];
            continue;
        }
        last->access |= bases[i].access;
        last->escapes |= bases[i].escapes;
        last->may_be_integer |= bases[i].may_be_integer;
        last->access_if_integer |= bases[i].access_if_integer;
    }
    out->bases.count = (size_t)(last - bases) + 1;
}

static cw_status add_handle(analyzer *a, const cw_origin *origin) {
    const uint8_t access = origin->uses.access_as_handle;
    if (origin->uses.is_in_arithmetic)
        cw_analyzer_add_unidentified(a, a->out->unidentified, access);
    return cw_vec_push(&a->out->handles, (cw_ptx_handle){origin->location, access});
}

static cw_status list_bases(analyzer *a) {
    for (size_t i = 0; i < a->origins.count; i++) {
        const cw_origin *each = a->origins.items[i];
        if ((each->kind == CW_ORIGIN_VARIABLE || each->kind == CW_ORIGIN_POINTER) &&
            (each->uses.access || each->uses.escapes))
            CW_TRY(add_base(a->out, each));
        if (each->uses.access_as_handle)
            CW_TRY(add_handle(a, each));
    }
    sort_bases(a->out);
    return CW_OK;
}

static cw_status analyse(analyzer *a) {
    cw_analyzer_add_unnamed_origins(a);
    cw_frame *kernel = a->pool.status == CW_OK ? cw_analyzer_enter_kernel(a) : NULL;
    if (kernel)
        run_passes(a, kernel);
    if (a->pool.status == CW_E_LIMIT)
        cw_analyzer_set_unreadable(a, "its code is too large or too complex to analyse");
    if (a->pool.status == CW_E_NO_MEMORY)
        return cw_fail_memory();
    CW_TRY(list_bases(a));
    return kernel && a->pool.status == CW_OK ? cw_ptx_classify_params(&kernel->callee->body, a->out)
                                             : CW_OK;
}

cw_status cw_ptx_summarize(const cw_ptx_kernel *kernel, cw_ptx_summary *out) {
    *out = (cw_ptx_summary){0};
    analyzer a = {.kernel = kernel, .out = out};
    const cw_status status = analyse(&a);
    for (size_t i = 0; i < a.origins.count; i++)
        cw_vec_free(&a.origins.items[i]->cells);
    for (size_t i = 0; i < a.callees.count; i++)
        cw_ptx_body_free(&a.callees.items[i]->body);
    cw_vec_free(&a.origins);
    cw_vec_free(&a.callees);
    cw_map_free(&a.by_key);
    cw_arena_free(&a.arena);
    cw_provenance_pool_free(&a.pool);
    return status;
}

void cw_ptx_summary_free(cw_ptx_summary *summary) {
    cw_vec_free(&summary->bases);
    cw_vec_free(&summary->handles);
    cw_arena_free(&summary->arena);
    *summary = (cw_ptx_summary){0};
}
