#include "module/rewrites.h"

#include "base/entry.h"
#include "base/kind.h"
#include "driver/context.h"

static cw_status check_value(const cw_value *value) {
    if (value->kind == CW_VALUE_F32 || value->kind == CW_VALUE_F64)
        return cw_fail(CW_E_MISMATCH, "a float cannot be fixed, since folding it changes rounding; "
                                      "write it with cw_symbol_write or a constant node");
    const bool is_integer = cw_kind_is_integer(value->kind);
    if ((!is_integer && value->kind != CW_VALUE_BYTES) || value->flags_)
        return cw_fail(CW_E_MISMATCH, "the value must be an integer, or cw_bytes of integers");
    if (is_integer && value->size != cw_kind_size(value->kind))
        return cw_fail(CW_E_INVALID, "the value was not made by a cw_ function");
    if (!is_integer && !value->as.bytes)
        return cw_fail(CW_E_INVALID, "cw_bytes was given NULL");
    if (!value->size || value->size > CW_CONSTANT_BANK_SIZE)
        return cw_fail(CW_E_MISMATCH, "no constant is %" PRIu64 " bytes", value->size);
    return CW_OK;
}

static cw_status take_fixed(cw_rewrites *rewrites, const cw_binding *given, size_t index) {
    if (!given->name)
        return cw_fail(CW_E_INVALID, ".fixed[%zu].name is NULL", index);
    const cw_value *value = &given->value;
    CW_TRY_AT(check_value(value), "fixed constant '%.200s'", given->name);
    const void *bytes = value->kind == CW_VALUE_BYTES ? value->as.bytes : &value->as;
    cw_fixed *fixed = &rewrites->fixed[index];
    fixed->name = cw_arena_string(&rewrites->arena, given->name);
    fixed->bytes = cw_arena_copy(&rewrites->arena, bytes, value->size);
    fixed->size = value->size;
    return fixed->name && fixed->bytes ? CW_OK : CW_E_NO_MEMORY;
}

cw_status cw_rewrites_init(cw_rewrites *out, const cw_context *context,
                           const cw_module_desc *desc) {
    enum { MOST_FIXED = 1 << 20 };
    CW_TRY(cw_check_bits(".flags", desc->flags, CW_MODULE_OVERLAP_LAUNCHES));
    CW_TRY(cw_check_bits(".reserved", desc->reserved, 0));
    if (desc->fixed_count && !desc->fixed)
        return cw_fail(CW_E_INVALID, ".fixed is NULL, but its count is %zu", desc->fixed_count);
    if (desc->fixed_count > MOST_FIXED)
        return cw_fail(CW_E_LIMIT, ".fixed has %zu items, and the limit is %d", desc->fixed_count,
                       MOST_FIXED);
    if (desc->fixed_count) {
        out->fixed = cw_arena_alloc(&out->arena, desc->fixed_count, sizeof *out->fixed);
        if (!out->fixed)
            return CW_E_NO_MEMORY;
    }
    for (; out->fixed_count < desc->fixed_count; out->fixed_count++)
        CW_TRY(take_fixed(out, &desc->fixed[out->fixed_count], out->fixed_count));

    if (desc->flags & CW_MODULE_OVERLAP_LAUNCHES) {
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
    return cw_fail(CW_E_NO_TARGET,
                   "only PTX can be rewritten, and unit %zu (%s, with %s) has none for sm_%u; "
                   "build it with nvcc -gencode=arch=compute_%u,code=compute_%u",
                   (size_t)(unit - generation->catalog.units), unit->file, unit->targets, sm, sm,
                   sm);
}
