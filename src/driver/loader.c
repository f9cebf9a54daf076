#include "driver/loader.h"

#include "driver/api.h"
#include "driver/deferred.h"
#include "image/catalog.h"
#include "image/fatbin.h"

/* A link or a library, with the options that collect its error log. A library keeps those, since
 * the driver may compile it again for another context. */
typedef struct cw_jit {
    CUlinkState link;
    CUlibrary library;
    CUjit_option options[2];
    void *values[2];
    char log[8192];
} cw_jit;

static cw_status open_jit(cw_loader *loader) {
    cw_jit *jit = loader->jit = malloc(sizeof *jit);
    if (!jit)
        return cw_fail_memory();
    *jit = (cw_jit){.options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES},
                    .values = {jit->log, (void *)(sizeof jit->log - 1)}};
    return CW_OK;
}

static void close_jit(void *handle) {
    cw_jit *jit = handle;
    if (jit->link)
        (void)cw_cuda.cuLinkDestroy(jit->link);
    if (jit->library)
        (void)cw_cuda.cuLibraryUnload(jit->library);
    free(jit);
}

static cw_status check(cw_loader *loader, CUresult result, const char *call) {
    if (result == CUDA_SUCCESS)
        return CW_OK;
    loader->ptx_is_too_new = result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    const cw_status status = cw_driver_status(result, call);
    const char *text = loader->jit->log;
    size_t length = strlen(text);
    while (length && text[length - 1] == '\n')
        length--;
    if (length)
        cw_error_append("\n%.*s", (int)length, text);
    /* The driver has no specific error code for a failed link. */
    return length && (status == CW_E_DRIVER || status == CW_E_BAD_IMAGE) ? CW_E_COMPILE : status;
}

/* CW_CU, with the log in the message. */
#define CALL(loader, name, ...) check(loader, cw_cuda.name(__VA_ARGS__), #name)

static cw_status add_to_link(cw_loader *loader, CUjitInputType type, const char *name,
                             const void *bytes, size_t size) {
    return CALL(loader, cuLinkAddData, loader->jit->link, type, (void *)bytes, size, name, 0, NULL,
                NULL);
}

/* A module needs nothing more of its link or its log. */
static cw_status load_cubin(cw_loader *loader, const void *bytes) {
    CUmodule module;
    cw_jit *jit = loader->jit;
    CW_TRY(CALL(loader, cuModuleLoadDataEx, &module, bytes, CW_COUNT_OF(jit->options), jit->options,
                jit->values));
    close_jit(jit);
    *loader = (cw_loader){.module = module};
    return CW_OK;
}

/* The first call compiles, and the second reports the compiler's errors. */
static cw_status load_library(cw_loader *loader, const void *bytes) {
    CW_TRY(open_jit(loader));
    CUlibrary library;
    CUmodule module;
    cw_jit *jit = loader->jit;
    CW_TRY(CALL(loader, cuLibraryLoadData, &library, bytes, jit->options, jit->values,
                CW_COUNT_OF(jit->options), NULL, NULL, 0));
    jit->library = library;
    CW_TRY(CALL(loader, cuLibraryGetModule, &module, library));
    loader->module = module;
    return CW_OK;
}

static cw_status compile(cw_loader *loader, CUjitInputType type, const char *name,
                         const void *bytes, size_t size) {
    return loader->jit ? add_to_link(loader, type, name, bytes, size) : load_library(loader, bytes);
}

/* Most options have no CUjit_option, so the driver reads them from a fatbin, as it would have. */
cw_status cw_loader_add_ptx(cw_loader *loader, const char *name, const char *text,
                            const cw_ptx_options *options) {
    if (cw_ptx_options_equal(options, &(cw_ptx_options){0}))
        return compile(loader, CU_JIT_INPUT_PTX, name, text, strlen(text) + 1);
    void *fatbin;
    size_t size;
    CW_TRY(cw_fatbin_wrap(text, options, &fatbin, &size));
    const cw_status status = compile(loader, CU_JIT_INPUT_FATBINARY, name, fatbin, size);
    free(fatbin);
    return status;
}

cw_status cw_loader_add_cubin(cw_loader *loader, const char *name, const void *bytes, size_t size) {
    if (loader->jit)
        return add_to_link(loader, CU_JIT_INPUT_CUBIN, name, bytes, size);
    CW_TRY(open_jit(loader));
    return load_cubin(loader, bytes);
}

cw_status cw_loader_begin_link(cw_loader *loader) {
    CW_TRY(open_jit(loader));
    cw_jit *jit = loader->jit;
    CUlinkState link;
    CW_TRY(CW_CU(cuLinkCreate, CW_COUNT_OF(jit->options), jit->options, jit->values, &link));
    jit->link = link;
    return CW_OK;
}

cw_status cw_loader_end_link(cw_loader *loader, cw_catalog *catalog) {
    void *cubin; /* is freed together with the link */
    size_t size;
    CW_TRY(CALL(loader, cuLinkComplete, loader->jit->link, &cubin, &size));
    CW_TRY(cw_catalog_note_link_result(catalog, cubin, size));
    return load_cubin(loader, cubin);
}

static void unload_module(void *handle) {
    (void)cw_cuda.cuModuleUnload(handle);
}

void cw_loader_free(cw_loader *loader, cw_context *context, bool driver_usable) {
    if (!driver_usable)
        free(loader->jit);
    else if (loader->jit)
        cw_deferred_add(context, (cw_deferred_free){close_jit, loader->jit, 0});
    else if (loader->module)
        cw_deferred_add(context, (cw_deferred_free){unload_module, loader->module, 0});
}
