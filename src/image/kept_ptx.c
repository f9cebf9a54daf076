#include "image/kept_ptx.h"

#include "base/error.h"
#include "image/bounds.h"
#include "image/huge_alloc.h"
#include "image/image_private.h"
#include "image/lto.h"
#include "image/ptx.h"
#include "image/unpack.h"

static const char has_none[] = "it has no PTX";
static const char is_damaged[] = "its PTX is damaged or too large";

/* The PTX of one source file. */
typedef struct ptx_file {
    cw_target target;
    size_t unit;
    void *copy; /* of the target's stored bytes, or NULL if they are the image's */
    char *text; /* NULL until it has been parsed */
    cw_ptx_module module;
} ptx_file;

struct cw_kept_ptx {
    cw_object object;
    bool is_link_input; /* the files went into a device link or LTO, and are all in its result */
    const char *not_usable; /* the first reason that was found */

    pthread_mutex_t lock;
    CW_VEC(ptx_file) files;        /* less those that could not be parsed */
    const cw_ptx_module **modules; /* of those files; NULL until they have been parsed */
};

static void free_file(ptx_file *file) {
    cw_ptx_module_free(&file->module);
    free(file->text);
    free(file->copy);
}

static void destroy(cw_object *object) {
    cw_kept_ptx *kept = (cw_kept_ptx *)object;
    for (size_t i = 0; i < kept->files.count; i++)
        free_file(&kept->files.items[i]);
    cw_vec_free(&kept->files);
    free((void *)kept->modules);
    pthread_mutex_destroy(&kept->lock);
}

static void mark_not_usable(cw_kept_ptx *kept, const char *reason) {
    if (!kept->not_usable)
        kept->not_usable = reason;
}

/* ---- Choosing and keeping ---- */

/* Code for sm_90a is compiled with other macros than code for sm_90, so the suffix counts. */
static bool is_same_architecture(const cw_target *a, const cw_target *b) {
    return a->sm == b->sm && a->reach == b->reach;
}

/* The architecture that the source was compiled for. A cubin's may be older than the cubin. */
static cw_target source_of(const cw_target *running, const cw_code *code) {
    return (cw_target){.sm = running->format == CW_FORMAT_CUBIN ? code->virtual_sm : running->sm,
                       .reach = running->reach};
}

/* Of two that are equally far, the older counts as nearer. */
static uint64_t distance(const cw_target *ptx, const cw_target *source) {
    const bool is_newer = ptx->sm > source->sm;
    const uint64_t gap = is_newer ? ptx->sm - source->sm : source->sm - ptx->sm;
    return gap << 2 | (uint64_t)is_newer << 1 | (ptx->reach != source->reach);
}

static const cw_target *find_nearest_ptx(const cw_image_unit *unit, const cw_target *source) {
    const cw_target *nearest = NULL;
    for (size_t i = 0; i < unit->target_count; i++) {
        const cw_target *target = &unit->targets[i];
        if (target->format == CW_FORMAT_PTX &&
            (!nearest || distance(target, source) < distance(nearest, source)))
            nearest = target;
    }
    return nearest;
}

static cw_status add_file(cw_kept_ptx *kept, const cw_image_unit *stored, size_t unit,
                          const cw_target *source, bool copy) {
    const cw_target *ptx = find_nearest_ptx(stored, source);
    if (!ptx) {
        mark_not_usable(kept, "it is linked with code that has no PTX");
        return CW_OK;
    }
    if (!is_same_architecture(ptx, source))
        mark_not_usable(kept, "the PTX was built for a different architecture than the cubin");

    CW_TRY(cw_vec_push(&kept->files, (ptx_file){.target = *ptx, .unit = unit}));
    if (!copy)
        return CW_OK;
    ptx_file *file = &kept->files.items[kept->files.count - 1];
    file->copy = cw_huge_alloc(ptx->stored.size + 1); /* never 0 */
    if (!file->copy)
        return CW_E_NO_MEMORY;
    file->target.stored.data = memcpy(file->copy, ptx->stored.data, ptx->stored.size);
    return CW_OK;
}

/* The result of a device link has no PTX, but a host file also holds the link's inputs. The
 * result records only the oldest architecture that they were compiled from. */
static cw_status add_link_inputs(cw_kept_ptx *kept, const cw_contents *contents,
                                 const cw_target *source, uint32_t sm, bool copy) {
    kept->is_link_input = true;
    if (!contents->has_one_whole_link)
        mark_not_usable(kept, "the file does not record which PTX went into its device link");
    for (size_t i = contents->units.count - contents->spare_count; i < contents->units.count; i++) {
        const cw_image_unit *input = &contents->units.items[i];
        CW_TRY(add_file(kept, input, 0, source, copy));
        const cw_target *linked = cw_target_choose(input, sm);
        if (!linked || !is_same_architecture(linked, source))
            mark_not_usable(kept, "its device link may mix architectures");
    }
    return CW_OK;
}

/* Gives the unit a reference to `*shared`, which is made if it is NULL. */
static cw_status share(cw_kept_ptx **shared, cw_catalog_unit *unit) {
    if (*shared) {
        unit->ptx = cw_retain(*shared);
        return CW_OK;
    }
    unit->ptx = *shared = cw_object_create(sizeof **shared, destroy);
    if (!*shared)
        return cw_fail_memory();
    pthread_mutex_init(&(*shared)->lock, NULL);
    return CW_OK;
}

/* Where nvJitLink made a cubin, its PTX for the LTO IR alone may lack functions, and may have been
 * optimised otherwise. */
static cw_status add_lto_ptx(cw_kept_ptx *kept, const cw_lto_result *result) {
    const cw_code *code = result->without_ir ? &result->partial : &result->code;
    kept->is_link_input = true;
    if (result->without_ir)
        mark_not_usable(kept, "its LTO IR is linked with code that has none");
    cw_target target = {.format = CW_FORMAT_PTX,
                        .options = result->code.options,
                        .stored = {code->bytes, code->size},
                        .size = code->size};
    memcpy(target.name, code->target, sizeof target.name);
    return add_file(kept, &(cw_image_unit){.targets = &target, .target_count = 1}, 0, &target,
                    true);
}

static cw_status add_lto_unit(cw_kept_ptx **linked, cw_catalog_unit *unit,
                              const cw_image_unit *stored, uint32_t sm) {
    const bool is_first = !*linked;
    CW_TRY(share(linked, unit));
    if (is_first)
        CW_TRY(add_lto_ptx(*linked, unit->lto));
    if (unit->uses_lto_ir || !unit->lto->without_ir)
        return CW_OK;
    return add_file(*linked, stored, 0, &(cw_target){.sm = sm}, true);
}

cw_status cw_keep_ptx(cw_catalog_unit *units, cw_image *const *images, size_t count, uint32_t sm,
                      bool copy) {
    cw_kept_ptx *linked = NULL;
    for (size_t i = 0, index = 0; i < count; i++) {
        const cw_contents *contents = &images[i]->contents;
        cw_kept_ptx *link_inputs = NULL;
        for (size_t u = 0; u < contents->units.count; u++, index++) {
            cw_catalog_unit *unit = &units[index];
            const cw_image_unit *stored = &contents->units.items[u];
            if (unit->lto) {
                CW_TRY(add_lto_unit(&linked, unit, stored, sm));
                continue;
            }
            if (unit->linked ? cw_code_is_empty(&unit->code) : !unit->code.kernels.count)
                continue;
            const cw_target *running = cw_target_choose(stored, sm);
            const cw_target source = source_of(running, &unit->code);
            if (stored->link_result && !unit->linked && !find_nearest_ptx(stored, &source)) {
                const bool is_first = !link_inputs;
                CW_TRY(share(&link_inputs, unit));
                if (is_first)
                    CW_TRY(add_link_inputs(link_inputs, contents, &source, running->sm, copy));
            } else {
                cw_kept_ptx *alone = NULL;
                CW_TRY(share(unit->linked ? &linked : &alone, unit));
                CW_TRY(add_file(unit->ptx, stored, index, &source, copy));
            }
        }
    }
    return CW_OK;
}

/* ---- Parsing ---- */

static cw_status parse_text(const cw_target *target, char *text, cw_ptx_module *out) {
    size_t size = target->size;
    CW_TRY(cw_target_decompress(target, text));
    CW_TRY(cw_ptx_normalize(text, &size));
    return cw_ptx_parse_module(text, out);
}

/* A failure leaves the file as it was. */
static cw_status parse_file(ptx_file *file) {
    char *text = cw_unpack_room(file->target.size);
    const cw_status status = text ? parse_text(&file->target, text, &file->module) : CW_E_NO_MEMORY;
    if (status != CW_OK) {
        cw_ptx_module_free(&file->module);
        free(text);
        return status;
    }
    file->text = text;
    free(file->copy);
    file->copy = NULL;
    return CW_OK;
}

/* After a failure, the next call goes on where this one stopped. */
static cw_status parse_files(cw_kept_ptx *kept) {
    uint64_t room = CW_MAX_TARGET_SIZE;
    for (size_t i = 0; i < kept->files.count; i++) {
        ptx_file *file = &kept->files.items[i];
        if (file->target.size > room)
            continue;
        room -= file->target.size;
        if (!file->text && parse_file(file) == CW_E_NO_MEMORY)
            return CW_E_NO_MEMORY;
    }
    kept->modules = calloc(kept->files.count + 1, sizeof *kept->modules);
    if (!kept->modules)
        return CW_E_NO_MEMORY;

    size_t count = 0;
    for (size_t i = 0; i < kept->files.count; i++) {
        ptx_file *file = &kept->files.items[i];
        if (file->text) {
            kept->files.items[count] = *file;
            kept->modules[count] = &kept->files.items[count].module;
            count++;
        } else {
            free_file(file);
            kept->not_usable = is_damaged;
        }
    }
    kept->files.count = count;
    return CW_OK;
}

/* ---- Finding a kernel ---- */

static cw_status compare_params(const cw_ptx_function *function, const cw_code_kernel *kernel) {
    cw_ptx_variables params = {0};
    cw_status status = cw_ptx_read_kernel_params(function, &params);
    bool same = params.count == kernel->param_count;
    for (size_t i = 0; same && i < params.count; i++)
        same = params.items[i].size == kernel->params[i].size;
    cw_vec_free(&params);
    return status == CW_OK && !same ? CW_E_MISMATCH : status;
}

/* Sets `out` to the definition that a linker prefers, and returns how many are equally good. */
static size_t find_definitions(const cw_kept_ptx *kept, size_t unit, const cw_code_kernel *kernel,
                               cw_ptx_kernel *out) {
    size_t count = 0;
    bool best_is_weak = true;
    for (size_t i = 0; i < kept->files.count; i++) {
        const cw_ptx_module *module = kept->modules[i];
        const cw_ptx_function *function = cw_ptx_find_function(module, kernel->symbol);
        if (!function || !function->is_kernel)
            continue;
        const bool is_weak = module->symbols.items[function->symbol].linkage == CW_PTX_WEAK;
        const bool is_own = cw_kept_ptx_unit_of(kept, unit, i) == unit;
        if ((!is_own && kernel->linkage != CW_LINKAGE_WEAK) || (is_weak && !best_is_weak))
            continue;
        if (best_is_weak && !is_weak)
            count = 0;
        best_is_weak = is_weak;
        if (!count++)
            *out = (cw_ptx_kernel){kept->modules, kept->files.count, i, function};
    }
    return count;
}

static cw_status find_kernel(cw_kept_ptx *kept, size_t unit, const cw_code_kernel *kernel,
                             cw_kernel_ptx *out) {
    if (!kept->modules)
        CW_TRY(parse_files(kept));
    cw_ptx_kernel found;
    const size_t count = find_definitions(kept, unit, kernel, &found);
    if (!count) {
        *out =
            (cw_kernel_ptx){.not_usable = kept->not_usable == is_damaged ? is_damaged : has_none};
        return CW_OK;
    }
    const cw_status compared = compare_params(found.function, kernel);
    if (compared != CW_OK) {
        *out = (cw_kernel_ptx){.not_usable = "its PTX and its cubin have different parameters"};
        return compared == CW_E_NO_MEMORY ? compared : CW_OK;
    }
    const cw_target *target = &kept->files.items[found.module].target;
    *out = (cw_kernel_ptx){found, target->name, &target->options, kept->not_usable};
    /* The copies of a template may differ, if only in the static variables that they use. */
    if (count > 1 && !out->not_usable)
        out->not_usable = "several linked files define it, and the linker may keep any of them";
    return CW_OK;
}

cw_status cw_kept_ptx_find(cw_kept_ptx *kept, size_t unit, const cw_code_kernel *kernel,
                           cw_kernel_ptx *out) {
    cw_error_keep(true);
    const cw_status status = find_kernel(kept, unit, kernel, out);
    cw_error_keep(false);
    return status == CW_OK ? CW_OK : cw_fail_memory();
}

cw_status cw_kept_ptx_find_variable(cw_kept_ptx *kept, const cw_code_variable *variable,
                                    const cw_ptx_variable **out, bool *is_usable) {
    cw_error_keep(true);
    const cw_status status = kept->modules ? CW_OK : parse_files(kept);
    cw_error_keep(false);
    if (status != CW_OK)
        return cw_fail_memory();
    size_t count = 0;
    for (size_t i = 0; i < kept->files.count; i++) {
        const cw_ptx_module *module = kept->modules[i];
        const cw_ptx_symbol *symbol =
            cw_ptx_find_symbol(module, variable->symbol, strlen(variable->symbol));
        if (symbol && symbol->defined && symbol->kind == CW_PTX_SYMBOL_VARIABLE && !count++)
            *out = &module->variables.items[symbol->index];
    }
    if (count != 1 || (*out)->size != variable->size)
        *out = NULL;
    *is_usable = !kept->not_usable;
    return CW_OK;
}

pthread_mutex_t *cw_kept_ptx_lock(cw_kept_ptx *kept) {
    return &kept->lock;
}

size_t cw_kept_ptx_unit_of(const cw_kept_ptx *kept, size_t unit, size_t module) {
    return kept->is_link_input ? unit : kept->files.items[module].unit;
}
