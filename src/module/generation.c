#include "module/generation.h"

#include "driver/api.h"
#include "driver/deferred.h"
#include "driver/nvtx.h"
#include "image/image.h"
#include "module/analysis.h"
#include "module/rewrites.h"
#include "module/warnings.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static cw_status copy_text(cw_generation *generation, const char *text, const char **out) {
    *out = cw_arena_string(&generation->arena, text);
    return *out ? CW_OK : CW_E_NO_MEMORY;
}

static bool is_working_directory(const cw_directory *directory) {
    struct stat here;
    return stat(".", &here) == 0 && here.st_dev == directory->device &&
           here.st_ino == directory->inode;
}

/* Records `earlier`, or the working directory if `earlier` is NULL or is that same directory, which
 * may have been renamed. */
static cw_status record_directory(cw_generation *generation, const cw_directory *earlier) {
    char path[PATH_MAX];
    struct stat here;
    cw_directory *kept = &generation->directory;
    if (earlier && !is_working_directory(earlier))
        *kept = *earlier;
    else if (stat(".", &here) == 0)
        *kept = (cw_directory){getcwd(path, sizeof path), here.st_dev, here.st_ino};
    return kept->path ? copy_text(generation, kept->path, &kept->path) : CW_OK;
}

/* Gives the path to open for one that starts in `directory`: the path itself, where possible. */
static cw_status resolve_path(const cw_directory *directory, const char *path, cw_arena *arena,
                              const char **out) {
    *out = path;
    if (*path == '/' || !directory->path || is_working_directory(directory))
        return CW_OK;
    char *whole = cw_arena_alloc(arena, strlen(directory->path) + strlen(path) + sizeof "/", 1);
    if (!whole)
        return CW_E_NO_MEMORY;
    (void)stpcpy(stpcpy(stpcpy(whole, directory->path), "/"), path);
    *out = whole;
    return CW_OK;
}

static void unload_units(cw_generation *generation) {
    CW_USE_DEVICE_IF_ANY(scope, generation->context);
    for (size_t i = 0; i < generation->unit_count; i++)
        cw_unit_destroy(&generation->units[i], scope.entered);
}

static void destroy_generation(cw_object *object) {
    cw_generation *generation = (cw_generation *)object;
    unload_units(generation);
    cw_generation_free_analyses(generation);
    cw_catalog_free(&generation->catalog);
    cw_release(generation->sites);
    cw_arena_free(&generation->arena);
    pthread_mutex_destroy(&generation->lock);
    cw_release(generation->context);
}

/* Adds a unit with room for that many variables. Returns NULL if memory runs out. */
static cw_unit *add_unit(cw_generation *generation, const cw_catalog_unit *source,
                         size_t variables) {
    cw_unit *unit = &generation->units[generation->unit_count++];
    unit->generation = generation;
    unit->source = source;
    cw_hazards_init(&unit->hazards);
    unit->variables = cw_arena_alloc(&generation->arena, variables, sizeof *unit->variables);
    return unit->variables ? unit : NULL;
}

static cw_status add_records(cw_generation *generation, size_t index, cw_unit *unit) {
    const cw_catalog_unit *source = &generation->catalog.units[index];
    const cw_code *code = &source->code;
    cw_function *functions =
        cw_arena_alloc(&generation->arena, code->kernels.count, sizeof *functions);
    if (!unit || !functions)
        return CW_E_NO_MEMORY;
    generation->source_units[index] =
        (cw_source_unit){unit, functions, unit->variables + unit->variable_count};
    for (size_t i = 0; i < code->kernels.count; i++)
        functions[i] = (cw_function){.code = &code->kernels.items[i], .unit = unit};
    for (size_t i = 0; i < code->variables.count; i++)
        unit->variables[unit->variable_count++] =
            (cw_variable){.code = &code->variables.items[i], .file = source->file, .unit = unit};
    return CW_OK;
}

/* Decides which CUmodule each unit of the catalog goes into. nvcc emits many empty units, which get
 * none. */
static cw_status arrange_units(cw_generation *generation) {
    const size_t count = generation->catalog.unit_count;
    generation->source_units =
        cw_arena_alloc(&generation->arena, count, sizeof *generation->source_units);
    generation->units = cw_arena_alloc(&generation->arena, count, sizeof *generation->units);
    if (!generation->source_units || !generation->units)
        return CW_E_NO_MEMORY;

    size_t linked_variables = 0;
    for (size_t i = 0; i < count; i++)
        if (generation->catalog.units[i].linked)
            linked_variables += generation->catalog.units[i].code.variables.count;
    cw_unit *linked = NULL;
    for (size_t i = 0; i < count; i++) {
        const cw_catalog_unit *source = &generation->catalog.units[i];
        if (source->linked) {
            linked = linked ? linked : add_unit(generation, source, linked_variables);
            CW_TRY(add_records(generation, i, linked));
        } else if (source->code.kernels.count || source->code.variables.count) {
            CW_TRY(add_records(generation, i,
                               add_unit(generation, source, source->code.variables.count)));
        }
    }
    return CW_OK;
}

/* Observing kernels means compiling their PTX, which would take too long for a library. */
static cw_status choose_ptx_to_observe(cw_generation *generation, cw_image *const *images,
                                       size_t count, const cw_catalog_request *request) {
    enum { MAX_KERNELS = 256 };
    size_t kernels = 0;
    for (size_t i = 0; i < generation->catalog.unit_count; i++)
        kernels += generation->catalog.units[i].code.kernels.count;
    generation->is_observed = kernels <= MAX_KERNELS && !generation->catalog.lto;
    if (!generation->is_observed || generation->rewritten)
        return CW_OK;
    cw_catalog other = {0};
    const cw_status status = cw_catalog_read_ptx(images, count, request, &other);
    generation->is_observed =
        status == CW_OK && cw_catalog_can_be_observed(&generation->catalog, &other);
    if (generation->is_observed) {
        const cw_catalog usual = generation->catalog;
        generation->catalog = other;
        other = usual;
    }
    cw_catalog_free(&other);
    return status == CW_E_NO_MEMORY ? status : CW_OK;
}

static cw_status load_images(cw_generation *generation, cw_image *const *images, size_t count,
                             const char *name, const cw_rewrites *rewrites) {
    for (size_t i = 0; i < count; i++)
        if (!images[i])
            return cw_fail(CW_E_INVALID, "images[%zu] is NULL", i);
    CW_TRY(copy_text(generation, name ? name : cw_image_name(*images), &generation->name));
    generation->rewritten = cw_rewrites_need_ptx(rewrites);
    const cw_catalog_request request = {.sm = generation->context->sm,
                                        .lto = rewrites->lto,
                                        .driver_version =
                                            generation->context->handle ? cw_cuda.version : 0};
    CW_TRY((generation->rewritten ? cw_catalog_read_ptx : cw_catalog_read)(images, count, &request,
                                                                           &generation->catalog));
    if (generation->is_observed)
        CW_TRY(choose_ptx_to_observe(generation, images, count, &request));
    CW_TRY(arrange_units(generation));
    CW_TRY(cw_generation_find_unread(generation, images, count));
    if (generation->rewritten || generation->is_observed)
        CW_TRY(cw_generation_rewrite(generation, rewrites));
    cw_deferred_unload_code(generation->context); /* it may be in the way */
    for (size_t i = 0; i < generation->unit_count; i++)
        CW_TRY(cw_unit_load(&generation->units[i]));
    cw_generation_load_kernels(generation);
    cw_catalog_drop_bytes(&generation->catalog);
    cw_warn_of_skipped_code(generation);
    cw_warn_of_lto(generation);
    return CW_OK;
}

static cw_status scan_images(cw_generation *generation, cw_source source, const char *name,
                             cw_image **images) {
    if (source.data)
        return cw_image_scan_memory(source.data, source.count, name, images);
    const char **paths = cw_arena_alloc(&generation->arena, source.count, sizeof *paths);
    if (!paths)
        return CW_E_NO_MEMORY;
    generation->paths = paths;
    generation->path_count = source.count;
    CW_TRY(record_directory(generation, source.directory));
    for (size_t i = 0; i < source.count; i++) {
        if (!source.paths[i])
            return cw_fail(CW_E_INVALID, "a path is NULL");
        CW_TRY(copy_text(generation, source.paths[i], &paths[i]));
        const char *path;
        CW_TRY(resolve_path(&generation->directory, paths[i], &generation->arena, &path));
        CW_TRY(cw_image_scan_file(path, path == paths[i] ? NULL : paths[i], &images[i]));
    }
    return CW_OK;
}

static cw_status load_source(cw_generation *generation, cw_source source, const char *name) {
    if (!source.data && !source.count)
        return cw_fail(CW_E_INVALID, "a module needs at least one file or image");
    if (source.images)
        return load_images(generation, source.images, source.count, name, source.rewrites);
    const size_t count = source.data ? 1 : source.count;
    cw_image **images = calloc(count, sizeof *images);
    if (!images)
        return cw_fail_memory();
    cw_status status = scan_images(generation, source, name, images);
    if (status == CW_OK)
        status = load_images(generation, images, count, name, source.rewrites);
    for (size_t i = 0; i < count; i++)
        cw_release(images[i]);
    free((void *)images);
    return status;
}

static cw_status create(cw_context *context, cw_source source, const char *name, bool *observes,
                        cw_generation **out) {
    cw_generation *generation = cw_object_create(sizeof *generation, destroy_generation);
    if (!generation)
        return cw_fail_memory();
    generation->context = cw_retain(context);
    generation->is_observed = *observes;
    pthread_mutex_init(&generation->lock, NULL);
    const cw_status status = load_source(generation, source, name);
    *observes = generation->sites && generation->is_observed;
    return CW_PUBLISH(status, generation, out);
}

/* Checked launches refuse no code, so code that cannot be loaded with checks is loaded without. */
cw_status cw_generation_create(cw_context *context, cw_source source, const char *name,
                               cw_generation **out) {
    CW_NVTX_RANGE("load", name || !source.paths || !source.count ? name : *source.paths);
    bool observes = context->checked && !source.rewrites->contain;
    const cw_status status = create(context, source, name, &observes, out);
    if (!observes || status == CW_OK || status == CW_E_NO_MEMORY || status == CW_E_FAULT)
        return status;
    observes = false;
    return create(context, source, name, &observes, out);
}

/* A name may be missing for a reason that the list of candidates does not show. */
static void explain_missing_name(const cw_generation *generation, cw_name_kind kind) {
    size_t kernels = 0;
    size_t skipped = 0;
    size_t skipped_lto = 0;
    for (size_t i = 0; i < generation->catalog.unit_count; i++) {
        kernels += generation->catalog.units[i].code.kernels.count;
        skipped += !generation->catalog.units[i].usable;
        skipped_lto +=
            !generation->catalog.units[i].usable && generation->catalog.units[i].has_lto_ir;
    }
    if (skipped_lto)
        cw_error_append("\n%zu of its units had only LTO IR, which needs CW_MODULE_LTO.",
                        skipped_lto);
    else if (skipped)
        cw_error_append("\n%zu of its units had no code for sm_%u, and were not loaded.", skipped,
                        generation->context->sm);
    else if (kind == CW_NAME_KERNEL && !kernels)
        cw_error_append(
            "\nThe module has no kernels at all. A template is compiled only if it is "
            "instantiated, and a device link removes the kernels that host code does not "
            "launch, unless nvcc is given -Xnvlink --ignore-host-info.");
}

cw_status cw_generation_find(cw_generation *generation, const char *name, cw_name_kind kind,
                             cw_name_result *out) {
    const cw_status status = cw_names_find(generation->catalog.names, name, kind, out);
    if (status == CW_E_NOT_FOUND)
        explain_missing_name(generation, kind);
    if (status != CW_OK)
        cw_error_prefix("%s", generation->name);
    return status;
}

static cw_status check_has_memory(const cw_variable *variable) {
    if (variable->code->cut_off)
        return cw_fail(CW_E_BAD_IMAGE,
                       "nvcc's device link left this constant outside the constant section, so it "
                       "has no memory; load the objects that went into the link instead");
    if (!variable->address)
        return cw_fail(CW_E_NOT_FOUND, "it is in the image, but the driver cannot find it");
    return CW_OK;
}

cw_status cw_generation_find_variable(cw_generation *generation, const char *name,
                                      cw_name_result *out) {
    CW_TRY(cw_generation_find(generation, name, CW_NAME_VARIABLE, out));
    for (size_t i = 0; i < out->chosen_count; i++)
        CW_TRY_AT(check_has_memory(cw_generation_variable(generation, out->chosen[i])),
                  "%s: '%s%s'", generation->name, out->name, cw_name_selector(out->chosen[i]).text);
    return CW_OK;
}
