#include "plugin.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

/* The library has opened the driver already. It never leaves a context current itself. */
static bool make_current(struct CUctx_st *context) {
    enum { CUDA_4 = 4000 };
    int (*get)(const char *name, void *out, int version, uint64_t flags, int *status);
    int (*push)(struct CUctx_st *) = NULL;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    void *symbol = driver ? dlsym(driver, "cuGetProcAddress_v2") : NULL;
    memcpy((void *)&get, (const void *)&symbol, sizeof get);
    return get && get("cuCtxPushCurrent", (void *)&push, CUDA_4, 0, NULL) == 0 && push &&
           push(context) == 0;
}

cw_cli_exit cw_cli_open_plugins(const cw_cli_list *paths, struct CUctx_st *context,
                                void **handles) {
    if (paths->count && !make_current(context))
        return cw_cli_complain("the driver cannot make the context current for --plugin");
    for (size_t i = 0; i < paths->count; i++) {
        /* With no slash, dlopen would search the system's folders. */
        char *path =
            cw_cli_format("%s%s", strchr(paths->items[i], '/') ? "" : "./", paths->items[i]);
        handles[i] = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        free(path);
        if (!handles[i])
            return cw_cli_complain("--plugin: %s", dlerror());
    }
    return CW_CLI_DONE;
}

/* dlsym also searches the libraries that the plugin links, which would let a job file call any
 * function of libc. */
static void *find_own_function(void *handle, const char *name) {
    void *address = dlsym(handle, name);
    Dl_info info;
    struct link_map *plugin;
    struct link_map *owner;
    const ElfW(Sym) *symbol = NULL;
    const bool is_own = address && dlinfo(handle, RTLD_DI_LINKMAP, (void *)&plugin) == 0 &&
                        dladdr1(address, &info, (void **)&owner, RTLD_DL_LINKMAP) &&
                        owner == plugin &&
                        dladdr1(address, &info, (void **)&symbol, RTLD_DL_SYMENT);
    return is_own && symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ? address : NULL;
}

cw_cli_exit cw_cli_find_functions(void *const *handles, size_t count, const char *job_name,
                                  const cw_job_info *job, cw_cli_functions *out) {
    const size_t total = job->host_function_count + job->capture_function_count;
    *out = (cw_cli_functions){.descs = cw_cli_alloc(total, sizeof *out->descs),
                              .list = cw_cli_alloc(total, sizeof *out->list)};
    for (size_t i = 0; i < total; i++) {
        const bool is_host = i < job->host_function_count;
        const char *name =
            is_host ? job->host_functions[i] : job->capture_functions[i - job->host_function_count];
        void *address = NULL;
        for (size_t plugin = 0; !address && plugin < count; plugin++)
            address = find_own_function(handles[plugin], name);
        if (!address)
            return cw_cli_complain("%s: a %s node calls '%s', %s", job_name,
                                   is_host ? "host" : "capture", name,
                                   count ? "and no --plugin library exports such a function "
                                           "itself; in C++, declare it extern \"C\""
                                         : "so give the library that has it as --plugin LIB.so");
        cw_provided_desc *desc = &out->descs[i];
        *desc = (cw_provided_desc){.struct_size = sizeof *desc, .name = cw_cli_format("%s", name)};
        memcpy(is_host ? (void *)&desc->host : (void *)&desc->capture, (const void *)&address,
               sizeof address);
        out->list[out->count++] = desc;
    }
    return CW_CLI_DONE;
}

void cw_cli_free_functions(cw_cli_functions *functions) {
    for (size_t i = 0; i < functions->count; i++)
        free((void *)functions->descs[i].name);
    free((void *)functions->list);
    free(functions->descs);
}
