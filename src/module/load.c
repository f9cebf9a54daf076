#include "module/load.h"

#include "driver/nvtx.h"
#include "image/image.h"
#include "module/rewrites.h"
#include "module/unit.h"
#include "module/unread.h"

static void unload_units(cw_load *load) {
    CW_USE_DEVICE_IF_ANY(scope, load->context);
    for (size_t i = 0; i < load->unit_count; i++)
        cw_unit_destroy(&load->units[i], scope.entered);
}

static void destroy_load(cw_object *object) {
    cw_load *load = (cw_load *)object;
    unload_units(load);
    cw_catalog_free(&load->catalog);
    cw_arena_free(&load->arena);
    pthread_mutex_destroy(&load->lock);
    cw_release(load->context);
}

static cw_unit *add_unit(cw_load *load) {
    cw_unit *unit = &load->units[load->unit_count++];
    unit->load = load;
    cw_usage_init(&unit->usage);
    return unit;
}

static cw_status add_records(cw_load *load, size_t index, cw_unit *unit) {
    const cw_code *code = &load->catalog.units[index].code;
    cw_origin *origin = &load->origins[index];
    origin->unit = unit;
    origin->functions = cw_arena_alloc(&load->arena, code->kernels.count, sizeof(cw_function));
    origin->variables = cw_arena_alloc(&load->arena, code->variables.count, sizeof(cw_variable));
    if (!origin->functions || !origin->variables)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < code->kernels.count; i++)
        origin->functions[i] = (cw_function){.code = &code->kernels.items[i], .unit = unit};
    for (size_t i = 0; i < code->variables.count; i++)
        origin->variables[i] = (cw_variable){.code = &code->variables.items[i], .unit = unit};
    return CW_OK;
}

/* Decides which CUmodule each unit of the catalog goes into. nvcc leaves many that hold nothing. */
static cw_status arrange_units(cw_load *load) {
    const size_t count = load->catalog.unit_count;
    load->origins = cw_arena_alloc(&load->arena, count, sizeof *load->origins);
    load->units = cw_arena_alloc(&load->arena, count, sizeof *load->units);
    if (!load->origins || !load->units)
        return CW_E_NO_MEMORY;

    cw_unit *linked = NULL;
    for (size_t i = 0; i < count; i++) {
        const cw_catalog_unit *source = &load->catalog.units[i];
        if (source->linked) {
            linked = linked ? linked : add_unit(load);
            CW_TRY(add_records(load, i, linked));
        } else if (source->code.kernels.count || source->code.variables.count) {
            CW_TRY(add_records(load, i, add_unit(load)));
        }
    }
    return CW_OK;
}

static void warn_of_skipped_units(const cw_load *load) {
    for (size_t i = 0; i < load->catalog.unit_count; i++) {
        const cw_catalog_unit *source = &load->catalog.units[i];
        if (!source->usable)
            cw_context_warn(load->context,
                            "%s: unit %zu is left out: it has %s, and nothing for sm_%u",
                            source->file, i, source->targets, load->context->sm);
    }
}

static cw_status keep_text(cw_load *load, const char *text, const char **out) {
    *out = cw_arena_string(&load->arena, text);
    return *out ? CW_OK : CW_E_NO_MEMORY;
}

static cw_status load_images(cw_load *load, cw_image *const *images, size_t count, const char *name,
                             const cw_rewrites *rewrites) {
    for (size_t i = 0; i < count; i++)
        if (!images[i])
            return cw_fail(CW_E_INVALID, "images[%zu] is NULL", i);
    CW_TRY(keep_text(load, name ? name : cw_image_name(*images), &load->name));
    load->rewritten = cw_rewrites_need_ptx(rewrites);
    CW_TRY((load->rewritten ? cw_catalog_read_ptx
                            : cw_catalog_read)(images, count, load->context->sm, &load->catalog));
    CW_TRY(arrange_units(load));
    CW_TRY(cw_load_find_unread(load, images, count));
    CW_TRY(cw_load_fold(load, rewrites));
    if (rewrites->overlap)
        CW_TRY(cw_load_add_waits(load));
    for (size_t i = 0; i < load->unit_count; i++)
        CW_TRY(cw_unit_load(&load->units[i]));
    for (size_t i = 0; i < load->catalog.unit_count; i++)
        cw_code_drop_bytes(&load->catalog.units[i].code);
    warn_of_skipped_units(load);
    return CW_OK;
}

static cw_status scan(cw_load *load, cw_source source, const char *name, cw_image **images) {
    if (source.data)
        return cw_image_scan_memory(source.data, source.count, name, images);
    const char **paths = cw_arena_alloc(&load->arena, source.count, sizeof *paths);
    if (!paths)
        return CW_E_NO_MEMORY;
    load->paths = paths;
    load->path_count = source.count;
    CW_TRY(cw_directory_keep(source.directory, &load->arena, &load->directory));
    for (size_t i = 0; i < source.count; i++) {
        if (!source.paths[i])
            return cw_fail(CW_E_INVALID, "a path is NULL");
        CW_TRY(keep_text(load, source.paths[i], &paths[i]));
        const char *place;
        CW_TRY(cw_directory_find(&load->directory, paths[i], &load->arena, &place));
        CW_TRY(cw_image_scan_file(place, place == paths[i] ? NULL : paths[i], &images[i]));
    }
    return CW_OK;
}

static cw_status load_source(cw_load *load, cw_source source, const char *name) {
    if (!source.data && !source.count)
        return cw_fail(CW_E_INVALID, "a module needs at least one file or image");
    if (source.images)
        return load_images(load, source.images, source.count, name, source.rewrites);
    const size_t count = source.data ? 1 : source.count;
    cw_image **images = calloc(count, sizeof *images);
    if (!images)
        return cw_fail_memory();
    cw_status status = scan(load, source, name, images);
    if (status == CW_OK)
        status = load_images(load, images, count, name, source.rewrites);
    for (size_t i = 0; i < count; i++)
        cw_release(images[i]);
    free((void *)images);
    return status;
}

cw_status cw_load_create(cw_context *context, cw_source source, const char *name, cw_load **out) {
    CW_NVTX_RANGE("load", name || !source.paths || !source.count ? name : *source.paths);
    cw_load *load = cw_object_create(sizeof *load, destroy_load);
    if (!load)
        return cw_fail_memory();
    load->context = cw_retain(context);
    pthread_mutex_init(&load->lock, NULL);
    const cw_status status = load_source(load, source, name);
    return CW_PUBLISH(status, load, out);
}

/* A name may be missing for a reason that the names alone do not show. */
static void explain_absence(const cw_load *load, cw_name_kind kind) {
    size_t kernels = 0;
    size_t skipped = 0;
    for (size_t i = 0; i < load->catalog.unit_count; i++) {
        kernels += load->catalog.units[i].code.kernels.count;
        skipped += !load->catalog.units[i].usable;
    }
    if (skipped)
        cw_error_append("\n%zu of its units had no code for sm_%u, and went unloaded.", skipped,
                        load->context->sm);
    else if (kind == CW_NAME_KERNEL && !kernels)
        cw_error_append(
            "\nThe module has no kernels at all. A template is compiled only if it is "
            "instantiated, and a device link removes the kernels that host code does not "
            "launch, unless nvcc is given -Xnvlink --ignore-host-info.");
}

cw_status cw_load_find(cw_load *load, const char *name, cw_name_kind kind, cw_name_result *out) {
    const cw_status status = cw_names_find(load->catalog.names, name, kind, out);
    if (status == CW_E_NOT_FOUND)
        explain_absence(load, kind);
    if (status != CW_OK)
        cw_error_prefix("%s", load->name);
    return status;
}

static cw_status check_present(const cw_variable *variable) {
    if (variable->code->cut_off)
        return cw_fail(CW_E_BAD_IMAGE,
                       "nvcc's device link ended the constants' section before this one, so it has "
                       "no memory; load the objects that went into the link instead");
    if (!variable->address)
        return cw_fail(CW_E_NOT_FOUND, "it is in the image, but the driver cannot find it");
    return CW_OK;
}

cw_status cw_load_find_variable(cw_load *load, const char *name, cw_name_result *out) {
    CW_TRY(cw_load_find(load, name, CW_NAME_VARIABLE, out));
    for (size_t i = 0; i < out->chosen_count; i++)
        CW_TRY_AT(check_present(cw_load_variable(load, out->chosen[i])), "%s: '%s%s'", load->name,
                  out->name, cw_name_selector(out, out->chosen[i]).text);
    return CW_OK;
}
