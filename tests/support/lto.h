/* What the tests of CW_MODULE_LTO share. They use the context of scene.h. */
#ifndef CW_TESTS_LTO_H
#define CW_TESTS_LTO_H

#include "scene.h"

#include <dlfcn.h>
#include <stdlib.h>

#define WITH_LTO CW_DESC(module, .flags = CW_MODULE_LTO)

/* Replaces `mod` by a module of some files of modules/lto, and clears the warnings. */
#define LOAD(desc, ...) load_files(desc, (const char *const[]){__VA_ARGS__, NULL})

/* What `mod` is after a load. The scene does not own it. */
static cw_module *loaded;

static inline void close_lto_scene(void) {
    OK(cw_module_release(loaded));
    loaded = NULL;
    close_scene();
}

static inline cw_status load_files(const cw_module_desc *desc, const char *const *files) {
    const char *paths[4];
    size_t count = 0;
    for (; files[count]; count++)
        paths[count] = built("modules/lto/%s", files[count]);
    OK(cw_module_release(loaded));
    *warnings = '\0';
    const cw_status status = cw_module_load_files(ctx, paths, count, desc, &loaded);
    mod = loaded;
    return status;
}

/* Skips the test if there is no nvJitLink. */
static inline void need_nvjitlink(void) {
    if (!getenv("CW_NVJITLINK") && !dlopen("libnvJitLink.so.13", RTLD_NOW) &&
        !dlopen("libnvJitLink.so.12", RTLD_NOW))
        cr_skip_test("needs nvJitLink; put it in LD_LIBRARY_PATH, or name it in CW_NVJITLINK");
}

#endif
