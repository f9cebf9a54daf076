/* Finds fixed constants, folds them into the units that can name them, and writes them. */
#include "driver/transfer.h"
#include "image/lto.h"
#include "module/rewrites.h"
#include "module/warnings.h"
#include "ptx/fold.h"

static cw_status fix_copy(cw_generation *generation, const cw_name_entry *copy,
                          const cw_fixed *fixed) {
    cw_variable *variable = cw_generation_variable(generation, copy);
    const cw_catalog_unit *source = &generation->catalog.units[copy->unit];
    if (variable->code->space != CW_SPACE_CONSTANT)
        return cw_fail(CW_E_INVALID, "it is not a __constant__, so kernels may write it");
    if (source->code.format != CW_FORMAT_PTX)
        return cw_fail_no_ptx(generation, source);
    if (cw_ptx_declares_float(&cw_catalog_unit_code(source)->ptx, copy->symbol))
        return cw_fail(CW_E_MISMATCH,
                       "it is a float, and compiling its value into the code can change rounding; "
                       "write it with cw_symbol_write or a constant node");
    if (copy->size != fixed->size)
        return cw_fail(CW_E_MISMATCH, "it is %" PRIu64 " byte%s, and the value is %zu", copy->size,
                       cw_plural(copy->size), fixed->size);
    if (variable->fixed)
        return cw_fail(CW_E_INVALID, "an earlier name in .fixed refers to the same constant");
    variable->fixed = cw_arena_copy(&generation->arena, fixed->bytes, fixed->size);
    return variable->fixed ? CW_OK : CW_E_NO_MEMORY;
}

static cw_status fix(cw_generation *generation, const cw_fixed *fixed) {
    cw_name_result found;
    CW_TRY(cw_generation_find(generation, fixed->name, CW_NAME_VARIABLE, &found));
    for (size_t i = 0; i < found.chosen_count; i++)
        CW_TRY_AT(fix_copy(generation, found.chosen[i], fixed), "%s", generation->name);
    cw_warnings_note_write(generation, &found);
    return CW_OK;
}

typedef CW_VEC(cw_ptx_const_value) value_list;

/* Linking makes some of a unit's constants common to all linked units, and LTO makes them all so.
 * No private variable shares a symbol with one of those, or it could not have been found. */
static cw_status list_values(const cw_generation *generation, size_t unit, bool common,
                             value_list *out) {
    const cw_catalog_unit *source = &generation->catalog.units[unit];
    for (size_t i = 0; generation->source_units[unit].unit && i < source->code.variables.count;
         i++) {
        const cw_variable *variable = &generation->source_units[unit].variables[i];
        const cw_code_variable *code = variable->code;
        const bool is_common = source->lto || (source->linked && code->linkage != CW_LINKAGE_LOCAL);
        if (variable->fixed && common == is_common)
            CW_TRY(
                cw_vec_push(out, (cw_ptx_const_value){code->symbol, variable->fixed, code->size}));
    }
    return CW_OK;
}

static cw_status fold_unit(cw_generation *generation, const char *file, cw_code *code,
                           const cw_ptx_const_value *values, size_t count) {
    cw_ptx_unfolded unfolded;
    CW_TRY(cw_ptx_fold(&code->ptx, &code->options, values, count, &unfolded));
    if (!unfolded.count)
        return CW_OK;
    const char *symbol =
        cw_arena_text(&generation->arena, unfolded.first.text, unfolded.first.length);
    if (!symbol)
        return CW_E_NO_MEMORY;
    cw_spelling first;
    CW_TRY(cw_demangle(symbol, &generation->arena, &first));
    cw_context_warn(
        generation->context,
        "%s: fixed constants are not folded into %zu function%s, starting with %s, since results "
        "could change. It has %s, or may be inlined together with a function that does.",
        file, unfolded.count, cw_plural(unfolded.count), first.name, unfolded.risk);
    return CW_OK;
}

static cw_status fold_units(cw_generation *generation, value_list *values) {
    for (size_t i = 0; i < generation->catalog.unit_count; i++)
        CW_TRY(list_values(generation, i, true, values));
    const size_t common_count = values->count;
    if (generation->catalog.lto && common_count)
        CW_TRY(fold_unit(generation, generation->name, &generation->catalog.lto->code,
                         values->items, common_count));
    for (size_t i = 0; i < generation->catalog.unit_count; i++) {
        cw_catalog_unit *source = &generation->catalog.units[i];
        values->count = common_count;
        CW_TRY(list_values(generation, i, false, values));
        const size_t first = source->linked ? 0 : common_count;
        if (source->code.format == CW_FORMAT_PTX && !source->lto && first < values->count)
            CW_TRY(fold_unit(generation, source->file, &source->code, values->items + first,
                             values->count - first));
    }
    return CW_OK;
}

cw_status cw_generation_fold(cw_generation *generation, const cw_rewrites *rewrites) {
    for (size_t i = 0; i < rewrites->fixed_count; i++)
        CW_TRY_AT(fix(generation, &rewrites->fixed[i]), "fixed constant '%s'",
                  rewrites->fixed[i].name);
    value_list values = {0};
    const cw_status status = rewrites->fixed_count ? fold_units(generation, &values) : CW_OK;
    cw_vec_free(&values);
    return status;
}

static cw_status write_variable(cw_context *context, const cw_variable *variable) {
    if (!variable->address)
        return cw_fail(CW_E_NOT_FOUND, "it is in the image, but the driver cannot find it");
    return cw_upload(context, variable->address, variable->fixed, variable->code->size);
}

cw_status cw_unit_write_fixed(const cw_unit *unit) {
    for (size_t i = 0; i < unit->variable_count; i++) {
        const cw_variable *variable = &unit->variables[i];
        if (variable->fixed)
            CW_TRY_AT(write_variable(unit->generation->context, variable), "fixed constant %s",
                      variable->code->symbol);
    }
    return CW_OK;
}

bool cw_generation_has_fixed(const cw_generation *generation, const cw_name_result *found) {
    for (size_t i = 0; i < found->chosen_count; i++)
        if (cw_generation_variable(generation, found->chosen[i])->fixed)
            return true;
    return false;
}
