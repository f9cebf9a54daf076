#include "module/module.h"

#include "base/entry.h"
#include "driver/deferred.h"
#include "driver/user_object.h"

#include <string.h>

static void destroy_module(cw_object *object) {
    cw_module *module = (cw_module *)object;
    for (size_t i = 0; i < module->kernels.count; i++)
        cw_release(module->kernels.items[i]);
    cw_vec_free(&module->kernels);
    cw_map_free(&module->kernel_names);
    cw_map_free(&module->type_names);
    cw_arena_free(&module->type_arena);
    cw_write_log_free(&module->write_log);
    cw_release(module->generation);
    cw_deferred_unload_code(module->context);
    cw_rewrites_free(&module->rewrites);
    free(module->name);
    pthread_rwlock_destroy(&module->lock);
    cw_release(module->context);
}

static cw_status load_first(cw_module *module, cw_source source, const cw_module_desc *desc) {
    CW_TRY(cw_rewrites_init(&module->rewrites, module->context, desc));
    source.rewrites = &module->rewrites;
    CW_TRY(cw_generation_create(module->context, source, desc->name, &module->generation));
    module->name = strdup(module->generation->name);
    return module->name ? CW_OK : cw_fail_memory();
}

static cw_status create_module(cw_context *context, cw_source source, const cw_module_desc *desc,
                               cw_module **out) {
    if (!context)
        return cw_fail(CW_E_INVALID, "loading a module: context is NULL");
    cw_module_desc d;
    CW_TRY(cw_import(cw_module_desc, name, &d, desc));
    cw_module *module = cw_object_create(sizeof *module, destroy_module);
    if (!module)
        return cw_fail_memory();
    module->context = cw_retain(context);
    cw_rwlock_init(&module->lock);
    const cw_status status = load_first(module, source, &d);
    return CW_PUBLISH(status, module, out);
}

cw_status cw_module_load_images(cw_context *context, cw_image *const *images, size_t count,
                                const cw_module_desc *desc, cw_module **out) {
    CW_ENTER_CREATE(out);
    if (count)
        CW_REQUIRE(images);
    return create_module(context, (cw_source){.images = images, .count = count}, desc, out);
}

cw_status cw_module_load_files(cw_context *context, const char *const *paths, size_t count,
                               const cw_module_desc *desc, cw_module **out) {
    CW_ENTER_CREATE(out);
    if (count)
        CW_REQUIRE(paths);
    return create_module(context, (cw_source){.paths = paths, .count = count}, desc, out);
}

cw_status cw_module_load_file(cw_context *context, const char *path, const cw_module_desc *desc,
                              cw_module **out) {
    return cw_module_load_files(context, &path, 1, desc, out);
}

cw_status cw_module_load_memory(cw_context *context, const void *data, size_t size,
                                const cw_module_desc *desc, cw_module **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(data);
    return create_module(context, (cw_source){.data = data, .count = size}, desc, out);
}

cw_module *cw_module_retain(cw_module *module) {
    return cw_retain(module);
}

cw_status cw_module_release(cw_module *module) {
    CW_ENTER();
    cw_user_objects_collect();
    cw_release(module);
    return CW_OK;
}
