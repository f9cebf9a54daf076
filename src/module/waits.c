/* Overlapped launches: giving a load's kernels their waits, and noting which got one. */
#include "module/rewrites.h"
#include "ptx/overlap.h"

static cw_company company_of_linked(const cw_catalog *catalog) {
    cw_company company = {.linked = true, .may_be_called = true};
    for (size_t i = 0; company.may_be_called && i < catalog->unit_count; i++)
        if (catalog->units[i].linked)
            company.may_be_called = cw_ptx_may_be_called(&catalog->units[i].code);
    return company;
}

static cw_status add_waits(cw_generation *generation, size_t unit, cw_company company) {
    cw_code *code = &generation->catalog.units[unit].code;
    bool *waits = calloc(code->kernels.count + 1, sizeof *waits);
    if (!waits)
        return cw_fail_memory();
    const cw_status status = cw_ptx_add_waits(code, company, waits);
    for (size_t i = 0; i < code->kernels.count; i++)
        generation->source_units[unit].functions[i].waits = waits[i];
    free(waits);
    return status;
}

static cw_status warn_of_kernels_left(cw_generation *generation, size_t unit) {
    const cw_catalog_unit *source = &generation->catalog.units[unit];
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < source->code.kernels.count; i++)
        if (!generation->source_units[unit].functions[i].waits && !count++)
            first = source->code.kernels.items[i].symbol;
    if (!count)
        return CW_OK;
    cw_spelling spelling;
    CW_TRY(cw_demangle(first, &generation->arena, &spelling));
    if (source->code.format == CW_FORMAT_PTX)
        cw_error_set("a kernel is left alone if it may use textures, surfaces, tensor maps, "
                     "griddepcontrol, the device runtime or a linked cubin, or if its PTX is older "
                     "than 6.4 or sm_70");
    else
        (void)cw_fail_no_ptx(generation, source);
    cw_context_warn(generation->context, "%s: %zu kernel%s will not overlap, starting with %s: %s",
                    source->file, count, cw_plural(count), spelling.name, cw_last_error());
    return CW_OK;
}

/* Fails if there are kernels, and all are in cubins. */
static cw_status check_for_ptx(const cw_generation *generation) {
    const cw_catalog_unit *cubin = NULL;
    for (size_t i = 0; i < generation->catalog.unit_count; i++) {
        const cw_catalog_unit *source = &generation->catalog.units[i];
        if (source->code.kernels.count && source->code.format == CW_FORMAT_PTX)
            return CW_OK;
        if (source->code.kernels.count && !cubin)
            cubin = source;
    }
    return cubin ? cw_fail_no_ptx(generation, cubin) : CW_OK;
}

cw_status cw_generation_add_waits(cw_generation *generation) {
    CW_TRY_AT(check_for_ptx(generation), "%s: CW_MODULE_OVERLAP_LAUNCHES", generation->name);
    const cw_company linked = company_of_linked(&generation->catalog);
    for (size_t i = 0; i < generation->catalog.unit_count; i++) {
        const cw_catalog_unit *source = &generation->catalog.units[i];
        if (!generation->source_units[i].unit)
            continue;
        CW_TRY(add_waits(generation, i,
                         source->linked
                             ? linked
                             : (cw_company){.may_be_called = cw_ptx_may_be_called(&source->code)}));
        CW_TRY(warn_of_kernels_left(generation, i));
    }
    return CW_OK;
}
