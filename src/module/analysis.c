#include "module/analysis.h"

#include "base/error.h"
#include "base/lock.h"

#include <string.h>

/* An analysis, with what is private to this file. */
typedef struct record {
    cw_analysis analysis;
    cw_kernel_ptx ptx;
    size_t source_unit;
    cw_kernel_checks checks;

    pthread_mutex_t slice_lock; /* held while the slice is made */
    _Atomic(cw_ptx_slice *) slice;
} record;

static record *record_of(const cw_function *function) {
    return (record *)function->analysis;
}

const cw_kernel_ptx *cw_function_get_ptx(const cw_function *function) {
    return &record_of(function)->ptx;
}

/* ---- Variables ---- */

static cw_variable *find_in_unit(const cw_generation *generation, size_t unit, const char *symbol) {
    const cw_code *code = &generation->catalog.units[unit].code;
    const cw_code_variable *found = cw_code_find_variable(code, symbol);
    return found ? &generation->source_units[unit].variables[found - code->variables.items] : NULL;
}

/* Several linked units may have a record of one variable. Names lead to that of the strong
 * definition, or else of the first weak one. After LTO, a kernel may also name another unit's
 * private variable. */
static cw_variable *find_linked(const cw_generation *generation, const char *symbol) {
    cw_variable *weak = NULL;
    for (size_t i = 0; i < generation->catalog.unit_count; i++) {
        cw_variable *variable =
            generation->catalog.units[i].linked ? find_in_unit(generation, i, symbol) : NULL;
        if (variable && (variable->code->linkage == CW_LINKAGE_GLOBAL || generation->catalog.lto))
            return variable;
        if (variable && variable->code->linkage == CW_LINKAGE_WEAK && !weak)
            weak = variable;
    }
    return weak;
}

static cw_variable *find_variable(const cw_generation *generation, size_t source_unit,
                                  const cw_ptx_location *location) {
    if (location->space == CW_PTX_PARAM || location->is_in_body)
        return NULL;
    const cw_catalog_unit *source = &generation->catalog.units[source_unit];
    const size_t unit = cw_kept_ptx_unit_of(source->ptx, source_unit, location->index);
    cw_variable *variable = find_in_unit(generation, unit, location->name);
    if (source->linked && (!variable || variable->code->linkage == CW_LINKAGE_WEAK))
        variable = find_linked(generation, location->name);
    return variable && variable->address ? variable : NULL;
}

cw_variable *cw_function_find_variable(const cw_function *function,
                                       const cw_ptx_location *location) {
    return find_variable(function->unit->generation, record_of(function)->source_unit, location);
}

cw_status cw_variable_get_declaration(cw_variable *variable, cw_declaration *out) {
    *out = variable->declaration;
    cw_kept_ptx *kept = variable->unit->source->ptx;
    if (out->is_read || !kept)
        return CW_OK;
    CW_LOCK(cw_kept_ptx_lock(kept));
    const cw_ptx_variable *declared;
    bool is_usable;
    CW_TRY(cw_kept_ptx_find_variable(kept, variable->code, &declared, &is_usable));
    *out = (cw_declaration){.is_read = true, .is_usable = is_usable};
    if (declared) {
        const cw_ptx_modifier scalar = declared->type.scalar;
        out->has_initializer = declared->initializer.length > 0;
        out->is_float = scalar.kind == CW_PTX_MOD_FLOAT;
        if (out->is_float || scalar.kind == CW_PTX_MOD_SIGNED || scalar.kind == CW_PTX_MOD_UNSIGNED)
            out->scalar_size = scalar.value;
    }
    variable->declaration = *out;
    return CW_OK;
}

/* ---- Summaries and slices ---- */

static void free_record(record *own) {
    if (!own)
        return;
    cw_ptx_slice_free(own->slice);
    cw_ptx_summary_free(&own->analysis.summary);
    free((void *)own->analysis.variables);
    pthread_mutex_destroy(&own->slice_lock);
    free(own);
}

static cw_status analyse(const cw_function *function, cw_kept_ptx *kept, record *own) {
    CW_TRY(cw_kept_ptx_find(kept, own->source_unit, function->code, &own->ptx));
    if (!own->ptx.kernel.function)
        return CW_OK;
    cw_analysis *analysis = &own->analysis;
    analysis->has_ptx = true;
    analysis->is_usable = !own->ptx.not_usable;
    CW_TRY(cw_ptx_summarize(&own->ptx.kernel, &analysis->summary));

    const size_t count = analysis->summary.bases.count;
    analysis->variables = calloc(count + 1, sizeof *analysis->variables);
    if (!analysis->variables)
        return cw_fail_memory();
    for (size_t i = 0; i < count; i++)
        analysis->variables[i] = find_variable(function->unit->generation, own->source_unit,
                                               &analysis->summary.bases.items[i].location);
    return CW_OK;
}

cw_status cw_function_analyse(cw_function *function, size_t source_unit) {
    cw_kept_ptx *kept = function->unit->generation->catalog.units[source_unit].ptx;
    CW_LOCK(cw_kept_ptx_lock(kept));
    if (function->analysis)
        return CW_OK;
    record *own = calloc(1, sizeof *own);
    if (!own)
        return cw_fail_memory();
    own->source_unit = source_unit;
    own->analysis.checks = &own->checks;
    pthread_mutex_init(&own->slice_lock, NULL);
    const cw_status status = analyse(function, kept, own);
    if (status == CW_OK)
        function->analysis = &own->analysis;
    else
        free_record(own);
    return status;
}

static cw_status make_slice(record *own) {
    CW_LOCK(&own->slice_lock);
    if (own->slice)
        return CW_OK;
    cw_ptx_slice *slice;
    CW_TRY(cw_ptx_slice_create(&own->ptx.kernel, &own->analysis.summary, &slice));
    own->slice = slice;
    return CW_OK;
}

cw_status cw_function_get_slice(const cw_function *function, const cw_ptx_slice **out) {
    record *own = record_of(function);
    if (own->analysis.has_ptx && !own->slice)
        CW_TRY(make_slice(own));
    *out = own->slice;
    return CW_OK;
}

void cw_generation_free_analyses(cw_generation *generation) {
    for (size_t i = 0; generation->source_units && i < generation->catalog.unit_count; i++) {
        const cw_function *functions = generation->source_units[i].functions;
        for (size_t k = 0; functions && k < generation->catalog.units[i].code.kernels.count; k++)
            free_record(record_of(&functions[k]));
    }
}
