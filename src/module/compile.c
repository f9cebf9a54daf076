#include "module/compile.h"

#include "driver/api.h"

#include <string.h>

/* The options that collect the driver's error log. */
typedef struct jit_log {
    CUjit_option options[2];
    void *values[2];
    char text[8192];
} jit_log;

static void open_log(jit_log *log) {
    memset(log->text, 0, sizeof log->text);
    log->options[0] = CU_JIT_ERROR_LOG_BUFFER;
    log->values[0] = log->text;
    log->options[1] = CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES;
    log->values[1] = (void *)(sizeof log->text - 1);
}

static cw_status fail_with_log(CUresult result, const char *call, const jit_log *log) {
    const cw_status status = cw_driver_status(result, call);
    size_t length = strlen(log->text);
    while (length && log->text[length - 1] == '\n')
        length--;
    if (length)
        cw_error_append("\n%.*s", (int)length, log->text);
    /* The linker has no code of its own for a failed link. */
    return length && (status == CW_E_DRIVER || status == CW_E_BAD_IMAGE) ? CW_E_COMPILE : status;
}

static cw_status explain(CUresult result, const char *call, const jit_log *log,
                         const cw_generation *generation, const cw_catalog_unit *source) {
    if (result == CUDA_SUCCESS)
        return CW_OK;
    const uint32_t major = cw_cuda.version / 1000;
    const uint32_t minor = cw_cuda.version % 1000 / 10;
    if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
        return cw_fail(CW_E_NO_TARGET,
                       "%s: its PTX is version %u.%u, too new for this driver, which runs CUDA "
                       "%u.%u. Update the driver, build with nvcc %u.%u or older, or add a cubin: "
                       "-gencode arch=compute_%u,code=sm_%u%s",
                       source->file, source->code.ptx_version / 10, source->code.ptx_version % 10,
                       major, minor, major, minor, generation->context->sm, generation->context->sm,
                       generation->rewritten ? ", and load with no .fixed and no overlap" : "");
    const cw_status status = fail_with_log(result, call, log);
    cw_error_prefix("%s: %s code on %s (sm_%u, CUDA %u.%u)", source->file, source->code.target,
                    generation->context->device_name, generation->context->sm, major, minor);
    return status;
}

static cw_status load_alone(cw_unit *unit, const cw_catalog_unit *source) {
    jit_log log;
    open_log(&log);
    CUmodule handle;
    const CUresult result = cw_cuda.cuModuleLoadDataEx(
        &handle, source->code.bytes, CW_COUNT_OF(log.options), log.options, log.values);
    CW_TRY(explain(result, "cuModuleLoadDataEx", &log, unit->generation, source));
    unit->handle = handle;
    return CW_OK;
}

static cw_status link_and_load(cw_unit *unit, CUlinkState link, const jit_log *log) {
    const cw_generation *generation = unit->generation;
    for (size_t i = 0; i < generation->catalog.unit_count; i++) {
        const cw_catalog_unit *source = &generation->catalog.units[i];
        if (!source->linked)
            continue;
        const CUjitInputType type =
            source->code.format == CW_FORMAT_PTX ? CU_JIT_INPUT_PTX : CU_JIT_INPUT_CUBIN;
        const CUresult result = cw_cuda.cuLinkAddData(
            link, type, source->code.bytes, source->code.size, source->file, 0, NULL, NULL);
        CW_TRY(explain(result, "cuLinkAddData", log, generation, source));
    }

    void *cubin; /* dies with `link` */
    size_t size;
    const CUresult result = cw_cuda.cuLinkComplete(link, &cubin, &size);
    if (result != CUDA_SUCCESS)
        CW_TRY_AT(fail_with_log(result, "cuLinkComplete", log), "linking %s", generation->name);
    CUmodule handle;
    CW_TRY_AT(CW_CU(cuModuleLoadDataEx, &handle, cubin, 0, NULL, NULL), "%s", generation->name);
    unit->handle = handle;
    return CW_OK;
}

static cw_status load_linked(cw_unit *unit) {
    jit_log log;
    open_log(&log);
    CUlinkState link;
    CW_TRY(CW_CU(cuLinkCreate, CW_COUNT_OF(log.options), log.options, log.values, &link));
    const cw_status status = link_and_load(unit, link, &log);
    (void)cw_cuda.cuLinkDestroy(link);
    return status;
}

cw_status cw_unit_compile(cw_unit *unit) {
    size_t first = 0;
    while (unit->generation->source_units[first].unit != unit)
        first++;
    const cw_catalog_unit *source = &unit->generation->catalog.units[first];
    return source->linked ? load_linked(unit) : load_alone(unit, source);
}
