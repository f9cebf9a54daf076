/* Loading one unit: giving its code to the driver, and locating its variables. */
#include "driver/api.h"
#include "driver/transfer.h"
#include "image/lto.h"
#include "module/rewrites.h"

#include <string.h>

static cw_status add_code(cw_unit *unit, const cw_catalog_unit *source) {
    const cw_code *code = cw_catalog_unit_code(source);
    const cw_status status =
        code->format == CW_FORMAT_PTX
            ? cw_loader_add_ptx(&unit->loader, source->file, code->bytes, &code->options)
            : cw_loader_add_cubin(&unit->loader, source->file, code->bytes, code->size);
    if (status == CW_OK)
        return CW_OK;
    const cw_context *context = unit->generation->context;
    const uint32_t major = cw_cuda.version / 1000;
    const uint32_t minor = cw_cuda.version % 1000 / 10;
    if (unit->loader.ptx_is_too_new)
        return cw_fail(CW_E_NO_TARGET,
                       "%s: its PTX is version %u.%u, too new for this driver, which supports CUDA "
                       "%u.%u. Update the driver, build with nvcc %u.%u or older, or add a cubin: "
                       "-gencode arch=compute_%u,code=sm_%u%s",
                       source->file, code->ptx_version / 10, code->ptx_version % 10, major, minor,
                       major, minor, context->sm, context->sm,
                       unit->generation->rewritten ? ", and load with no option that rewrites PTX"
                                                   : "");
    cw_error_prefix("%s: %s code on %s (sm_%u, CUDA %u.%u)", source->file, code->target,
                    context->device_name, context->sm, major, minor);
    return status;
}

static cw_status link_code(cw_unit *unit) {
    const cw_generation *generation = unit->generation;
    CW_TRY(cw_loader_begin_link(&unit->loader));
    for (size_t i = 0; i < generation->catalog.unit_count; i++)
        if (generation->catalog.units[i].linked)
            CW_TRY(add_code(unit, &generation->catalog.units[i]));
    CW_TRY_AT(cw_loader_end_link(&unit->loader, &unit->generation->catalog), "linking %s",
              generation->name);
    return CW_OK;
}

/* A driver cannot read the PTX of a newer nvJitLink, but loads its cubins within a major version.
 */
static cw_status add_lto_result(cw_unit *unit) {
    const cw_status status = add_code(unit, unit->source);
    if (status == CW_OK || !unit->loader.ptx_is_too_new)
        return status;
    cw_generation *generation = unit->generation;
    cw_loader_free(&unit->loader, generation->context, true);
    unit->loader = (cw_loader){0};
    void *cubin;
    size_t size;
    CW_TRY_AT(cw_lto_compile(unit->source->lto, cw_cuda.version, &cubin, &size), "%s",
              generation->name);
    const cw_status loaded = cw_loader_add_cubin(&unit->loader, generation->name, cubin, size);
    free(cubin);
    CW_TRY_AT(
        loaded,
        "%s: loading nvJitLink's cubin, which may be too new for a driver that supports CUDA %u",
        generation->name, cw_cuda.version / 1000);
    return CW_OK;
}

static cw_status load_code(cw_unit *unit) {
    if (unit->source->lto)
        return add_lto_result(unit);
    return unit->source->linked ? link_code(unit) : add_code(unit, unit->source);
}

/* Allocations are aligned to this, so a smaller gap cannot contain another unit's memory. */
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
    if (size >= variable->code->size) /* otherwise it found another linked variable of that name */
        variable->address = address;
    return CW_OK;
}

static cw_status locate_variables(cw_unit *unit, cw_space space) {
    for (size_t i = 0; i < unit->variable_count; i++) {
        cw_variable *variable = &unit->variables[i];
        if (variable->code->space != space)
            continue;
        CW_TRY_AT(locate(variable), "%s: %s", variable->file, variable->code->symbol);
        const cw_range range = cw_variable_range(variable);
        if (variable->address && space == CW_SPACE_CONSTANT)
            CW_TRY(cw_vec_push(&unit->constants, range));
        else if (variable->address)
            CW_TRY(cw_vec_push(&unit->globals, range));
    }
    return CW_OK;
}

/* This goes space by space, so that made-up addresses are grouped as real ones are. */
static cw_status map_variables(cw_unit *unit) {
    CW_TRY(locate_variables(unit, CW_SPACE_CONSTANT));
    CW_TRY(locate_variables(unit, CW_SPACE_GLOBAL));
    CW_TRY(locate_variables(unit, CW_SPACE_MANAGED));
    unit->constants.count =
        cw_ranges_merge(unit->constants.items, unit->constants.count, ALLOCATION_ALIGNMENT);
    unit->globals.count =
        cw_ranges_merge(unit->globals.items, unit->globals.count, ALLOCATION_ALIGNMENT);
    for (size_t i = 0; i < unit->variable_count; i++)
        if (unit->variables[i].address)
            cw_regions_add(&unit->generation->context->regions, unit->variables[i].address);
    return CW_OK;
}

/* Reading the constants back makes every byte known, including padding and relocated pointers. One
 * copy may span them only if they are one allocation. If they are not, the unit has no cache. */
static cw_status fill_constant_cache(cw_unit *unit) {
    if (!unit->constants.count)
        return CW_OK;
    const cw_range all = {unit->constants.items[0].begin,
                          unit->constants.items[unit->constants.count - 1].end};
    CUdeviceptr base;
    size_t size;
    const CUresult result = cw_cuda.cuMemGetAddressRange(&base, &size, all.begin);
    if (result == CUDA_ERROR_NOT_FOUND || result == CUDA_ERROR_INVALID_VALUE)
        return CW_OK; /* the call is guaranteed only for memory from cuMemAlloc */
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
    CW_TRY(cw_usage_of_unidentified(unit->generation->context, &unit->unidentified));
    CW_TRY(load_code(unit));
    unit->handle = unit->loader.module;
    CW_TRY(map_variables(unit));
    CW_TRY(cw_unit_write_fixed(unit));
    return fill_constant_cache(unit);
}

/* The driver loads a kernel on its first use, and all later work then waits for what the device was
 * running. Loading the module has just waited for that anyway. A library has too many kernels that
 * will never run, and a failure here shows again when the kernel is used. */
void cw_generation_load_kernels(const cw_generation *generation) {
    enum { MAX_KERNELS = 256 };
    const cw_catalog *catalog = &generation->catalog;
    size_t count = 0;
    for (size_t i = 0; i < catalog->unit_count; i++)
        count += catalog->units[i].code.kernels.count;
    CW_USE_DEVICE_IF_ANY(scope, generation->context);
    for (size_t i = 0; scope.entered && count <= MAX_KERNELS && i < catalog->unit_count; i++) {
        const cw_unit *unit = generation->source_units[i].unit;
        const cw_code *code = &catalog->units[i].code;
        for (size_t k = 0; unit && k < code->kernels.count; k++)
            (void)cw_cuda.cuModuleGetFunction(&(CUfunction){NULL}, unit->handle,
                                              code->kernels.items[k].symbol);
    }
}

cw_status cw_unit_wait(cw_unit *unit) {
    CW_TRY(cw_hazards_wait(&unit->hazards));
    return atomic_load(&unit->exposed) ? cw_hazards_wait(&unit->unidentified->hazards) : CW_OK;
}

void cw_unit_destroy(cw_unit *unit, bool driver_usable) {
    if (driver_usable && atomic_load(&unit->exposed))
        (void)cw_unit_wait(unit);
    cw_hazards_destroy(&unit->hazards, driver_usable);
    cw_loader_free(&unit->loader, unit->generation->context, driver_usable);
    cw_constant_cache_free(&unit->constant_cache);
    cw_vec_free(&unit->stored_words.list);
    cw_release(unit->unidentified);
    cw_vec_free(&unit->constants);
    cw_vec_free(&unit->globals);
}

uint64_t cw_variable_initial_bits(const cw_variable *variable, uint64_t offset, size_t size) {
    const uint8_t *bytes = variable->fixed ? variable->fixed : variable->code->initial;
    const uint64_t end = variable->fixed ? variable->code->size : variable->code->initial_size;
    uint64_t bits = 0;
    if (offset < end)
        memcpy(&bits, bytes + offset, end - offset < size ? end - offset : size);
    return bits;
}

void cw_variable_note_write(const cw_variable *variable, cw_constant_write write) {
    cw_unit *unit = variable->unit;
    if (cw_constant_cache_covers(&unit->constant_cache, write.range))
        cw_constant_cache_store(&unit->constant_cache, write);
    else if (cw_variable_is_searched(variable))
        cw_stored_words_note(&unit->stored_words, write);
}
