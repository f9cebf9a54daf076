#include "module/unit.h"

#include "driver/api.h"
#include "driver/buffer.h"
#include "module/compile.h"
#include "module/rewrites.h"

/* Allocations are aligned to this, so a shorter gap cannot hide another unit's memory. */
enum { ALLOCATION_ALIGNMENT = 256 };

static cw_status locate(cw_variable *variable) {
    const cw_unit *unit = variable->unit;
    if (variable->code->cut_off)
        return CW_OK;
    if (!unit->handle)
        return cw_context_plan_memory(unit->generation->context, variable->code->size,
                                      &variable->address);
    CUdeviceptr address = 0;
    size_t size = 0;
    const CUresult result =
        cw_cuda.cuModuleGetGlobal(&address, &size, unit->handle, variable->code->symbol);
    if (result == CUDA_ERROR_NOT_FOUND)
        return CW_OK;
    CW_TRY(cw_driver_status(result, "cuModuleGetGlobal"));
    if (size >= variable->code->size) /* or else it found a linked namesake */
        variable->address = address;
    return CW_OK;
}

static cw_status locate_variables(cw_unit *unit, size_t source_unit, cw_space space) {
    const cw_catalog_unit *source = &unit->generation->catalog.units[source_unit];
    for (size_t i = 0; i < source->code.variables.count; i++) {
        cw_variable *variable = &unit->generation->source_units[source_unit].variables[i];
        if (variable->code->space != space)
            continue;
        CW_TRY_AT(locate(variable), "%s: %s", source->file, variable->code->symbol);
        const cw_range range = cw_range_at(variable->address, variable->code->size);
        if (variable->address && space == CW_SPACE_CONSTANT)
            CW_TRY(cw_vec_push(&unit->constants, range));
        else if (variable->address)
            CW_TRY(cw_vec_push(&unit->globals, range));
    }
    return CW_OK;
}

/* Space by space, so that made-up addresses group as real ones do. */
static cw_status map_variables(cw_unit *unit) {
    static const cw_space spaces[] = {CW_SPACE_CONSTANT, CW_SPACE_GLOBAL, CW_SPACE_MANAGED};
    for (size_t s = 0; s < CW_COUNT_OF(spaces); s++)
        for (size_t i = 0; i < unit->generation->catalog.unit_count; i++)
            if (unit->generation->source_units[i].unit == unit)
                CW_TRY(locate_variables(unit, i, spaces[s]));
    unit->constants.count =
        cw_ranges_merge(unit->constants.items, unit->constants.count, ALLOCATION_ALIGNMENT);
    unit->globals.count =
        cw_ranges_merge(unit->globals.items, unit->globals.count, ALLOCATION_ALIGNMENT);
    return CW_OK;
}

/* Reading the constants back makes every byte known, padding and relocated pointers too. A copy may
 * span them only if they are one allocation; if they ever are not, the unit goes without. */
static cw_status fill_constant_cache(cw_unit *unit) {
    if (!unit->constants.count)
        return CW_OK;
    const cw_range all = {unit->constants.items[0].begin,
                          unit->constants.items[unit->constants.count - 1].end};
    CUdeviceptr base;
    size_t size;
    const CUresult result = cw_cuda.cuMemGetAddressRange(&base, &size, all.begin);
    if (result == CUDA_ERROR_NOT_FOUND || result == CUDA_ERROR_INVALID_VALUE)
        return CW_OK; /* it is promised only for memory from cuMemAlloc */
    CW_TRY(cw_driver_status(result, "cuMemGetAddressRange"));
    if (all.end > base + size || all.end - all.begin > CW_CONSTANT_BANK_SIZE ||
        all.end == all.begin)
        return CW_OK;
    CW_TRY(cw_constant_cache_init(&unit->constant_cache, all));
    return cw_download(unit->generation->context, unit->constant_cache.bytes, all.begin,
                       all.end - all.begin);
}

cw_status cw_unit_load(cw_unit *unit) {
    if (!unit->generation->context->handle)
        return map_variables(unit);
    CW_USE_DEVICE(unit->generation->context);
    CW_TRY(cw_unit_compile(unit));
    CW_TRY(map_variables(unit));
    CW_TRY(cw_unit_write_fixed(unit));
    return fill_constant_cache(unit);
}

void cw_unit_destroy(cw_unit *unit, bool driver_is_there) {
    cw_hazards_destroy(&unit->hazards, driver_is_there);
    if (driver_is_there && unit->handle)
        (void)cw_cuda.cuModuleUnload(unit->handle);
    cw_constant_cache_free(&unit->constant_cache);
    cw_vec_free(&unit->constants);
    cw_vec_free(&unit->globals);
}
