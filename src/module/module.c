#include "module/module.h"

#include "base/entry.h"
#include "image/image.h"
#include "module/unit.h"

#include <string.h>

static void unload_units(cw_module *module) {
    CW_USE_DEVICE_IF_ANY(scope, module->context);
    for (size_t i = 0; i < module->unit_count; i++)
        cw_unit_destroy(&module->units[i], scope.entered);
}

static void destroy_module(cw_object *object) {
    cw_module *module = (cw_module *)object;
    unload_units(module);
    cw_catalog_free(&module->catalog);
    cw_arena_free(&module->arena);
    pthread_mutex_destroy(&module->lock);
    cw_release(module->context);
}

static cw_unit *add_unit(cw_module *module) {
    cw_unit *unit = &module->units[module->unit_count++];
    unit->module = module;
    cw_usage_init(&unit->usage);
    return unit;
}

static cw_status add_records(cw_module *module, size_t index, cw_unit *unit) {
    const cw_code *code = &module->catalog.units[index].code;
    cw_origin *origin = &module->origins[index];
    origin->unit = unit;
    origin->kernels = cw_arena_alloc(&module->arena, code->kernels.count, sizeof(cw_kernel));
    origin->variables = cw_arena_alloc(&module->arena, code->variables.count, sizeof(cw_variable));
    if (!origin->kernels || !origin->variables)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < code->kernels.count; i++)
        origin->kernels[i] = (cw_kernel){.code = &code->kernels.items[i], .unit = unit};
    for (size_t i = 0; i < code->variables.count; i++)
        origin->variables[i] = (cw_variable){.code = &code->variables.items[i], .unit = unit};
    return CW_OK;
}

/* Decides which CUmodule each unit of the catalog goes into. nvcc leaves many that hold nothing. */
static cw_status arrange_units(cw_module *module) {
    const size_t count = module->catalog.unit_count;
    module->origins = cw_arena_alloc(&module->arena, count, sizeof *module->origins);
    module->units = cw_arena_alloc(&module->arena, count, sizeof *module->units);
    if (!module->origins || !module->units)
        return CW_E_NO_MEMORY;

    cw_unit *linked = NULL;
    for (size_t i = 0; i < count; i++) {
        const cw_catalog_unit *source = &module->catalog.units[i];
        if (source->linked) {
            linked = linked ? linked : add_unit(module);
            CW_TRY(add_records(module, i, linked));
        } else if (source->code.kernels.count || source->code.variables.count) {
            CW_TRY(add_records(module, i, add_unit(module)));
        }
    }
    return CW_OK;
}

static void warn_of_skipped_units(const cw_module *module) {
    for (size_t i = 0; i < module->catalog.unit_count; i++) {
        const cw_catalog_unit *source = &module->catalog.units[i];
        if (!source->usable)
            cw_context_warn(module->context,
                            "%s: unit %zu is left out: it has %s, and nothing for sm_%u",
                            source->file, i, source->targets, module->context->sm);
    }
}

static cw_status load(cw_module *module, cw_image *const *images, size_t count, const char *name) {
    module->name = cw_arena_text(&module->arena, name, strlen(name));
    if (!module->name)
        return CW_E_NO_MEMORY;
    CW_TRY(cw_catalog_read(images, count, module->context->sm, &module->catalog));
    CW_TRY(arrange_units(module));
    for (size_t i = 0; i < module->unit_count; i++)
        CW_TRY(cw_unit_load(&module->units[i]));
    for (size_t i = 0; i < module->catalog.unit_count; i++)
        cw_code_drop_bytes(&module->catalog.units[i].code);
    warn_of_skipped_units(module);
    return CW_OK;
}

cw_status cw_module_load_images(cw_context *context, cw_image *const *images, size_t count,
                                const cw_module_desc *desc, cw_module **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(context);
    if (!count)
        return cw_fail(CW_E_INVALID, "a module needs at least one image");
    CW_REQUIRE(images);
    for (size_t i = 0; i < count; i++)
        if (!images[i])
            return cw_fail(CW_E_INVALID, "images[%zu] is NULL", i);
    cw_module_desc d;
    CW_TRY(cw_import(cw_module_desc, name, &d, desc));

    cw_module *module = cw_object_create(sizeof *module, destroy_module);
    if (!module)
        return cw_fail_memory();
    module->context = cw_retain(context);
    pthread_mutex_init(&module->lock, NULL);
    const cw_status status = load(module, images, count, d.name ? d.name : cw_image_name(*images));
    return CW_PUBLISH(status, module, out);
}

cw_status cw_module_load_files(cw_context *context, const char *const *paths, size_t count,
                               const cw_module_desc *desc, cw_module **out) {
    CW_ENTER_CREATE(out);
    if (!count)
        return cw_fail(CW_E_INVALID, "a module needs at least one file");
    CW_REQUIRE(paths);
    cw_image **images = calloc(count, sizeof *images);
    if (!images)
        return cw_fail_memory();

    cw_status status = CW_OK;
    for (size_t i = 0; i < count && status == CW_OK; i++)
        status = paths[i] ? cw_image_scan_file(paths[i], &images[i]) : cw_fail_null("a path");
    if (status == CW_OK)
        status = cw_module_load_images(context, images, count, desc, out);
    for (size_t i = 0; i < count; i++)
        cw_release(images[i]);
    free((void *)images);
    return status;
}

cw_status cw_module_load_file(cw_context *context, const char *path, const cw_module_desc *desc,
                              cw_module **out) {
    return cw_module_load_files(context, &path, 1, desc, out);
}

cw_status cw_module_load_memory(cw_context *context, const void *data, size_t size,
                                const cw_module_desc *desc, cw_module **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(data);
    cw_module_desc d;
    CW_TRY(cw_import(cw_module_desc, name, &d, desc));
    cw_image *image;
    CW_TRY(cw_image_scan_memory(data, size, d.name, &image));
    const cw_status status = cw_module_load_images(context, &image, 1, desc, out);
    cw_release(image);
    return status;
}

cw_status cw_module_release(cw_module *module) {
    CW_ENTER();
    cw_release(module);
    return CW_OK;
}

/* A name may be missing for a reason that the names alone do not show. */
static void explain_absence(const cw_module *module, cw_name_kind kind) {
    size_t kernels = 0;
    size_t skipped = 0;
    for (size_t i = 0; i < module->catalog.unit_count; i++) {
        kernels += module->catalog.units[i].code.kernels.count;
        skipped += !module->catalog.units[i].usable;
    }
    if (skipped)
        cw_error_append("\n%zu of its units had no code for sm_%u, and went unloaded.", skipped,
                        module->context->sm);
    else if (kind == CW_NAME_KERNEL && !kernels)
        cw_error_append(
            "\nThe module has no kernels at all. A template is compiled only if it is "
            "instantiated, and a device link removes the kernels that host code does not "
            "launch, unless nvcc is given -Xnvlink --ignore-host-info.");
}

cw_status cw_module_find(cw_module *module, const char *name, cw_name_kind kind,
                         cw_name_result *out) {
    CW_TRY(cw_context_check_fork(module->context));
    const cw_status status = cw_names_find(module->catalog.names, name, kind, out);
    if (status == CW_E_NOT_FOUND)
        explain_absence(module, kind);
    if (status != CW_OK)
        cw_error_prefix("%s", module->name);
    return status;
}
