/* Gives code to the driver's compiler, linker and loader. Nothing else does.
 *
 * cuModuleLoad stops the launches of all other threads while it compiles, so it only gets cubins.
 * cuLibraryLoadData and cuLinkAddData do not, and the driver's cache serves both. The linker always
 * compiles relocatable code, which needs more registers, so PTX that stands alone becomes a
 * library. */
#ifndef CW_DRIVER_LOADER_H
#define CW_DRIVER_LOADER_H

#include "driver/context.h"
#include "ptx/options.h"

struct cw_catalog;

/* One CUmodule in the making, and then its owner. Give it either one piece of code, or any number
 * between cw_loader_begin_link and cw_loader_end_link. The context must be current. */
typedef struct cw_loader {
    struct CUmod_st *module; /* NULL until the code is loaded */
    struct cw_jit *jit;      /* a link in progress, or the library */
    bool ptx_is_too_new;     /* that is why the last call failed */
} cw_loader;

/* `name` is for the linker's messages. Every failure has the compiler's log in its message. */
cw_status cw_loader_add_ptx(cw_loader *loader, const char *name, const char *text,
                            const cw_ptx_options *options);
cw_status cw_loader_add_cubin(cw_loader *loader, const char *name, const void *bytes, size_t size);

cw_status cw_loader_begin_link(cw_loader *loader);

/* The linked units of `catalog` learn their kernels' restrictions. */
cw_status cw_loader_end_link(cw_loader *loader, struct cw_catalog *catalog);

/* Lists the code to be unloaded: see deferred.h. It also takes a loader that is all zeros, or that
 * has failed. */
void cw_loader_free(cw_loader *loader, cw_context *context, bool driver_usable);

#endif
