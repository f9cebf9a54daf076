#include "module/rewrites.h"

#include "base/entry.h"
#include "base/kind.h"
#include "driver/context.h"
#include "image/lto.h"
#include "image/ptx.h"
#include "ptx/pdl.h"

/* ---- The descriptor ---- */

static cw_status check_value(const cw_value *value) {
    if (value->kind == CW_VALUE_F32 || value->kind == CW_VALUE_F64)
        return cw_fail(
            CW_E_MISMATCH,
            "a float cannot be a fixed constant, because compiling its value into the code can "
            "change rounding; write it with cw_symbol_write or a constant node");
    const bool is_integer = cw_kind_is_integer(value->kind);
    if ((!is_integer && value->kind != CW_VALUE_BYTES) || value->flags_)
        return cw_fail(CW_E_MISMATCH, "the value must be an integer, or cw_bytes of integers");
    if (is_integer && value->size != cw_kind_size(value->kind))
        return cw_fail(CW_E_INVALID, "the value was not made by a cw_ function");
    if (!is_integer && !value->as.bytes)
        return cw_fail(CW_E_INVALID, "cw_bytes was given NULL");
    if (!value->size || value->size > CW_CONSTANT_BANK_SIZE)
        return cw_fail(CW_E_MISMATCH, "a constant cannot be %" PRIu64 " bytes", value->size);
    return CW_OK;
}

static cw_status copy_fixed(cw_rewrites *rewrites, const cw_binding *given, size_t index) {
    if (!given->name)
        return cw_fail(CW_E_INVALID, ".fixed[%zu].name is NULL", index);
    const cw_value *value = &given->value;
    CW_TRY_AT(check_value(value), "fixed constant '%s'", given->name);
    const void *bytes = value->kind == CW_VALUE_BYTES ? value->as.bytes : &value->as;
    cw_fixed *fixed = &rewrites->fixed[index];
    fixed->name = cw_arena_string(&rewrites->arena, given->name);
    fixed->bytes = cw_arena_copy(&rewrites->arena, bytes, value->size);
    fixed->size = value->size;
    return fixed->name && fixed->bytes ? CW_OK : CW_E_NO_MEMORY;
}

static cw_status take_time_limit(cw_rewrites *rewrites, double seconds) {
    enum { MAX_SECONDS = 1000000000 };
    if (!(seconds >= 0 && seconds <= (double)MAX_SECONDS))
        return cw_fail(CW_E_INVALID, ".time_limit is %g, and must be from 0 to %d seconds", seconds,
                       MAX_SECONDS);
    if (seconds > 0 && !rewrites->contain)
        return cw_fail(CW_E_INVALID, ".time_limit needs CW_MODULE_CONTAIN_FAULTS");
    const uint64_t nearest = ((uint64_t)(seconds * 2e9) + 1) / 2; /* so that saving gives it back */
    rewrites->time_limit = seconds > 0 && !nearest ? 1 : nearest;
    return CW_OK;
}

cw_status cw_rewrites_init(cw_rewrites *out, const cw_context *context,
                           const cw_module_desc *desc) {
    enum { MAX_FIXED = 1 << 20 };
    CW_TRY(cw_check_bits(".flags", desc->flags,
                         CW_MODULE_OVERLAP_LAUNCHES | CW_MODULE_LTO | CW_MODULE_CONTAIN_FAULTS));
    CW_TRY(cw_check_bits(".reserved", desc->reserved, 0));
    if (desc->fixed_count && !desc->fixed)
        return cw_fail(CW_E_INVALID, ".fixed is NULL, but its count is %zu", desc->fixed_count);
    if (desc->fixed_count > MAX_FIXED)
        return cw_fail(CW_E_LIMIT, ".fixed has %zu items, and the limit is %d", desc->fixed_count,
                       MAX_FIXED);
    if (desc->fixed_count) {
        out->fixed = cw_arena_alloc(&out->arena, desc->fixed_count, sizeof *out->fixed);
        if (!out->fixed)
            return CW_E_NO_MEMORY;
    }
    for (; out->fixed_count < desc->fixed_count; out->fixed_count++)
        CW_TRY(copy_fixed(out, &desc->fixed[out->fixed_count], out->fixed_count));

    out->lto = desc->flags & CW_MODULE_LTO;
    out->contain = desc->flags & CW_MODULE_CONTAIN_FAULTS;
    CW_TRY(take_time_limit(out, desc->time_limit));
    if (desc->flags & CW_MODULE_OVERLAP_LAUNCHES && out->contain) {
        cw_context_warn(context,
                        "CW_MODULE_OVERLAP_LAUNCHES has no effect with CW_MODULE_CONTAIN_FAULTS");
    } else if (desc->flags & CW_MODULE_OVERLAP_LAUNCHES) {
        out->overlap = cw_feature_require(context, CW_FEATURE_OVERLAP) == CW_OK;
        if (!out->overlap)
            cw_context_warn(context, "CW_MODULE_OVERLAP_LAUNCHES has no effect: %s",
                            cw_last_error());
    }
    return CW_OK;
}

void cw_rewrites_free(cw_rewrites *rewrites) {
    cw_arena_free(&rewrites->arena);
}

cw_status cw_fail_no_ptx(const cw_generation *generation, const cw_catalog_unit *unit) {
    const uint32_t sm = generation->context->sm;
    if (unit->lto) {
        const cw_catalog_unit *other = unit->lto->without_ir;
        return cw_fail(
            CW_E_NO_TARGET,
            "with CW_MODULE_LTO, code can be rewritten only if every linked unit has LTO "
            "IR, and unit %zu (%s, with %s) has none; build it with nvcc -dlto",
            (size_t)(other - generation->catalog.units), other->file, other->targets);
    }
    return cw_fail(CW_E_NO_TARGET,
                   "only PTX can be rewritten, and unit %zu (%s, with %s) has none for sm_%u; "
                   "build it with nvcc -gencode=arch=compute_%u,code=compute_%u",
                   (size_t)(unit - generation->catalog.units), unit->file, unit->targets, sm, sm,
                   sm);
}

/* ---- Programmatic dependent launch ---- */

static cw_status warn_of_kernels_without_waits(cw_generation *generation, size_t unit) {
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
        cw_error_set("a kernel is not rewritten if it may use textures, surfaces, tensor maps, "
                     "griddepcontrol, the device runtime, a linked cubin or an instruction that is "
                     "newer than PTX 9.0, or if its PTX is older than 6.4 or sm_70, uses a feature "
                     "that PTX 6.5 removed, or is too large to parse");
    else
        (void)cw_fail_no_ptx(generation, source);
    cw_context_warn(
        generation->context,
        "%s: %zu kernel%s will not use programmatic dependent launch, starting with %s: %s",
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

static cw_status add_waits_to_whole_program(cw_ptx_module *module) {
    cw_ptx_link_group alone = {0};
    CW_TRY(cw_ptx_check_pdl_calls(module, &alone.calls_are_safe));
    return cw_ptx_add_pdl_waits(module, alone);
}

static cw_status add_waits_to_unit(cw_generation *generation, size_t unit,
                                   cw_ptx_link_group linked) {
    cw_catalog_unit *source = &generation->catalog.units[unit];
    cw_ptx_module *module = source->lto ? &source->lto->code.ptx : &source->code.ptx;
    if (!source->linked)
        CW_TRY(add_waits_to_whole_program(module));
    else if (!source->lto)
        CW_TRY(cw_ptx_add_pdl_waits(module, linked));
    for (size_t i = 0; i < source->code.kernels.count; i++) {
        const cw_ptx_function *kernel =
            cw_ptx_find_function(module, source->code.kernels.items[i].symbol);
        generation->source_units[unit].functions[i].waits = kernel && kernel->has_pdl_wait;
    }
    return warn_of_kernels_without_waits(generation, unit);
}

static cw_status add_waits(cw_generation *generation) {
    const cw_catalog *catalog = &generation->catalog;
    CW_TRY_AT(check_for_ptx(generation), "%s: CW_MODULE_OVERLAP_LAUNCHES", generation->name);
    if (catalog->lto)
        CW_TRY(add_waits_to_whole_program(&catalog->lto->code.ptx));
    cw_ptx_link_group linked = {.linked = true, .calls_are_safe = true};
    for (size_t i = 0; linked.calls_are_safe && i < catalog->unit_count; i++)
        if (catalog->units[i].linked)
            CW_TRY(cw_ptx_check_pdl_calls(&catalog->units[i].code.ptx, &linked.calls_are_safe));
    for (size_t i = 0; i < catalog->unit_count; i++)
        if (generation->source_units[i].unit)
            CW_TRY(add_waits_to_unit(generation, i, linked));
    return CW_OK;
}

/* ---- All rewrites, in order ---- */

cw_status cw_generation_rewrite(cw_generation *generation, const cw_rewrites *rewrites) {
    CW_TRY(cw_generation_fold(generation, rewrites));
    if (rewrites->overlap)
        CW_TRY(add_waits(generation));
    if (rewrites->contain)
        CW_TRY_AT(check_for_ptx(generation), "%s: CW_MODULE_CONTAIN_FAULTS", generation->name);
    if (rewrites->contain || generation->is_observed)
        CW_TRY(cw_generation_contain(generation, rewrites));
    for (size_t i = 0; i < generation->catalog.unit_count; i++)
        if (generation->catalog.units[i].code.ptx.text)
            CW_TRY(cw_ptx_commit(&generation->catalog.units[i].code));
    cw_lto_result *lto = generation->catalog.lto;
    return lto && lto->code.ptx.text ? cw_ptx_commit(&lto->code) : CW_OK;
}
