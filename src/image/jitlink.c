#include "image/jitlink.h"

#include "base/error.h"
#include "base/vec.h"

#include <dlfcn.h>
#include <stdio.h>

/* The values of nvJitLinkResult that get a message of their own. */
enum { UNRECOGNIZED_OPTION = 1, UNRECOGNIZED_ARCH = 16, UNSUPPORTED_ARCH = 17 };

typedef struct nvJitLink *link_handle;

/* nvJitLink gives each of its results by a pair of functions. */
typedef struct getter {
    int (*size)(link_handle link, size_t *size);
    int (*bytes)(link_handle link, void *bytes);
} getter;

typedef struct library {
    void *handle;
    int major;
    int (*create)(link_handle *link, uint32_t option_count, const char *const *options);
    int (*destroy)(link_handle *link);
    int (*add)(link_handle link, int type, const void *data, size_t size, const char *name);
    int (*complete)(link_handle link);
    getter cubin;
    getter ptx;
    getter log;
} library;

/* ---- Opening the library ---- */

/* Every release has the functions of the first with its major version, as __nvJitLinkCreate_12_0.
 * The plain names came later. ISO C has no cast from void * to a function pointer. */
static bool find_function(const library *in, const char *name, void *slot) {
    char symbol[64];
    (void)snprintf(symbol, sizeof symbol, "__nvJitLink%s_%d_0", name, in->major);
    void *function = dlsym(in->handle, symbol);
    memcpy(slot, (void *)&function, sizeof function);
    return function != NULL;
}

static bool find_functions(library *in) {
    return find_function(in, "Create", (void *)&in->create) &&
           find_function(in, "Destroy", (void *)&in->destroy) &&
           find_function(in, "AddData", (void *)&in->add) &&
           find_function(in, "Complete", (void *)&in->complete) &&
           find_function(in, "GetLinkedCubinSize", (void *)&in->cubin.size) &&
           find_function(in, "GetLinkedCubin", (void *)&in->cubin.bytes) &&
           find_function(in, "GetLinkedPtxSize", (void *)&in->ptx.size) &&
           find_function(in, "GetLinkedPtx", (void *)&in->ptx.bytes) &&
           find_function(in, "GetErrorLogSize", (void *)&in->log.size) &&
           find_function(in, "GetErrorLog", (void *)&in->log.bytes);
}

static const char *chosen_path(void) {
    const char *path = secure_getenv("CW_NVJITLINK");
    return path && *path ? path : NULL;
}

/* The library stays in memory once closed, since loading it again would be slow. */
static bool open_library(int major, library *out) {
    char name[32];
    (void)snprintf(name, sizeof name, "libnvJitLink.so.%d", major);
    const char *path = chosen_path();
    *out = (library){.handle = dlopen(path ? path : name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE),
                     .major = major};
    if (!out->handle || find_functions(out))
        return out->handle != NULL;
    (void)dlclose(out->handle);
    return false;
}

static cw_status fail_missing(void) {
    const char *path = chosen_path();
    if (path)
        return cw_fail(CW_E_UNSUPPORTED,
                       "LTO IR needs nvJitLink, and CW_NVJITLINK names %s, which cannot be opened "
                       "as that of CUDA 12 or 13; give the path of libnvJitLink.so.13 or "
                       "libnvJitLink.so.12, which the CUDA toolkit installs",
                       path);
    return cw_fail(CW_E_UNSUPPORTED,
                   "LTO IR needs nvJitLink, and neither libnvJitLink.so.13 nor libnvJitLink.so.12 "
                   "can be opened. Install the CUDA toolkit, its libnvjitlink package, or "
                   "nvidia-nvjitlink from PyPI. Then put the library's folder in LD_LIBRARY_PATH, "
                   "or its path in CW_NVJITLINK");
}

/* ---- Linking ---- */

/* `*out` is NULL if there is no such result. */
static cw_status fetch(getter from, link_handle link, void **out, size_t *size) {
    *out = NULL;
    if (!link || from.size(link, size) || !*size)
        return CW_OK;
    void *bytes = calloc(*size + 1, 1);
    if (!bytes)
        return cw_fail_memory();
    if (from.bytes(link, bytes))
        free(bytes);
    else
        *out = bytes;
    return CW_OK;
}

static cw_status fail_with_log(const library *with, link_handle link, cw_status status) {
    void *log;
    size_t size;
    CW_TRY(fetch(with->log, link, &log, &size));
    const char *text = log ? log : "";
    size_t length = strlen(text);
    while (length && text[length - 1] == '\n')
        length--;
    if (length)
        cw_error_append("\n%.*s", (int)length, text);
    free(log);
    return status;
}

/* `*link` may need destroying even after a failure. */
static cw_status create_link(const library *with, const char *options, link_handle *link) {
    char *text = strdup(options);
    const char **words = (const char **)calloc(strlen(options) + 1, sizeof *words);
    const bool has_memory = text && words;
    uint32_t count = 0;
    for (char *rest = text, *word; has_memory && (word = strsep(&rest, " "));)
        if (*word)
            words[count++] = word;
    const int result = has_memory ? with->create(link, count, words) : 0;
    free((void *)words);
    free(text);
    if (!result)
        return has_memory ? CW_OK : cw_fail_memory();

    const bool is_too_old =
        result == UNRECOGNIZED_OPTION || result == UNRECOGNIZED_ARCH || result == UNSUPPORTED_ARCH;
    cw_error_set("nvJitLink %d refuses %s (error %d)%s", with->major, options, result,
                 is_too_old ? "; install a version that supports this GPU" : "");
    return fail_with_log(with, *link, is_too_old ? CW_E_UNSUPPORTED : CW_E_COMPILE);
}

static cw_status link_inputs(const library *with, link_handle link, const cw_jitlink_job *job,
                             void **out, size_t *size) {
    for (size_t i = 0; i < job->input_count; i++) {
        const cw_jitlink_input *input = &job->inputs[i];
        const int result =
            with->add(link, (int)input->format, input->bytes.data, input->bytes.size, input->name);
        if (!result)
            continue;
        cw_error_set("nvJitLink %d cannot read %s (error %d), which may be damaged, or from a "
                     "newer CUDA or another major version",
                     with->major, input->name, result);
        return fail_with_log(with, link, CW_E_COMPILE);
    }
    const int result = with->complete(link);
    if (!result) {
        CW_TRY(fetch(job->output == CW_FORMAT_PTX ? with->ptx : with->cubin, link, out, size));
        if (*out)
            return CW_OK;
    }
    cw_error_set("nvJitLink %d failed (error %d)", with->major, result);
    return fail_with_log(with, link, CW_E_COMPILE);
}

static cw_status run_with(const library *with, const cw_jitlink_job *job, void **out,
                          size_t *size) {
    link_handle link = NULL;
    cw_status status = create_link(with, job->options, &link);
    if (status == CW_OK)
        status = link_inputs(with, link, job, out, size);
    if (link)
        (void)with->destroy(&link);
    return status;
}

/* LTO IR needs an nvJitLink of its own major version, so where both are installed, each gets a
 * turn. The driver's comes first, and its error is the one that is reported. */
cw_status cw_jitlink_run(const cw_jitlink_job *job, void **out, size_t *size) {
    const bool is_cuda_12 = job->driver_version / 1000 == 12;
    const int majors[] = {is_cuda_12 ? 12 : 13, is_cuda_12 ? 13 : 12};
    cw_status first_failure = CW_OK;
    for (size_t i = 0; i < CW_COUNT_OF(majors); i++) {
        library with;
        if (!open_library(majors[i], &with))
            continue;
        if (first_failure)
            cw_error_keep(true);
        const cw_status status = run_with(&with, job, out, size);
        (void)dlclose(with.handle);
        if (first_failure)
            cw_error_keep(false);
        else
            first_failure = status;
        if (status == CW_OK)
            return CW_OK;
    }
    return first_failure ? first_failure : fail_missing();
}
