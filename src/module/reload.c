/* cw_module_reload: loading new code beside the old, holding it to what is in use, and pointing the
 * module's kernels and symbols to it. */
#include "base/entry.h"
#include "module/kernel.h"
#include "module/migrate.h"
#include "module/symbol.h"

#include <string.h>

typedef struct reload {
    cw_module *module;
    cw_generation *generation; /* the new code */
    cw_generation *replaced;
    CW_VEC(cw_function *) functions;  /* in it, for each of the module's kernels, or NULL */
    CW_VEC(cw_name_result) variables; /* and for each of its symbols */
    cw_name_list not_migrated;
} reload;

static cw_status compare_parameter(const cw_function *old, const cw_function *fresh, size_t index) {
    const uint32_t was = old->code->params[index].size;
    const uint32_t is = fresh->code->params[index].size;
    const char *old_type = old->types[index].spelling;
    const char *new_type = fresh->types[index].spelling;
    if (old_type && new_type && strcmp(old_type, new_type) != 0)
        return cw_fail(CW_E_MISMATCH, "parameter %zu was %s, and is now %s", index, old_type,
                       new_type);
    if (was != is)
        return cw_fail(CW_E_MISMATCH, "parameter %zu was %u bytes, and is now %u", index, was, is);
    return CW_OK;
}

static cw_status compare_functions(const cw_function *old, const cw_function *fresh) {
    const cw_code_kernel *was = old->code;
    const cw_code_kernel *is = fresh->code;
    if (was->param_count != is->param_count)
        return cw_fail(CW_E_MISMATCH, "it took %u argument%s, and now takes %u", was->param_count,
                       cw_plural(was->param_count), is->param_count);
    for (size_t i = 0; i < was->param_count; i++)
        CW_TRY(compare_parameter(old, fresh, i));
    if (memcmp(was->required_block, is->required_block, sizeof is->required_block) != 0 ||
        memcmp(was->cluster, is->cluster, sizeof is->cluster) != 0 ||
        was->grid_counts_clusters != is->grid_counts_clusters)
        return cw_fail(CW_E_MISMATCH, "it is now built for other blocks or clusters");
    return CW_OK;
}

/* A short name could come to mean something else, and in silence. */
static cw_status compare_names(const char *was, const char *is) {
    return strcmp(was, is) == 0
               ? CW_OK
               : cw_fail(CW_E_MISMATCH, "that meant %s, and would now mean %s", was, is);
}

static cw_status match_kernel(cw_generation *generation, const cw_kernel *kernel,
                              cw_function **out) {
    CW_TRY(cw_generation_find_function(generation, kernel->asked, out));
    CW_TRY(compare_names(kernel->name, (*out)->name));
    CW_TRY(compare_functions(kernel->function, *out));
    for (size_t i = 0; i < kernel->requirements.count; i++) {
        const cw_requirements_record *record = kernel->requirements.items[i];
        if (!cw_in_use(&record->object))
            continue;
        CW_TRY(cw_function_check(*out, record->requirements));
        struct CUfunc_st *handle;
        if (generation->context->handle)
            CW_TRY(cw_function_prepare(*out, record->requirements, &handle));
    }
    return CW_OK;
}

static cw_status match_symbol(cw_generation *generation, const cw_symbol *symbol,
                              cw_name_result *out) {
    CW_TRY(cw_generation_find_variable(generation, symbol->asked, out));
    CW_TRY(compare_names(symbol->name, out->name));
    const cw_code_variable *code = cw_generation_variable(generation, out->chosen[0])->code;
    if (code->size != symbol->size)
        return cw_fail(CW_E_MISMATCH, "it was %" PRIu64 " bytes, and is now %" PRIu64, symbol->size,
                       code->size);
    if (out->chosen_count != symbol->count)
        return cw_fail(CW_E_MISMATCH, "its copies were %zu, and are now %zu", symbol->count,
                       out->chosen_count);
    if (code->space != symbol->space)
        return cw_fail(CW_E_MISMATCH,
                       "it has moved between __constant__, __device__ and __managed__");
    if (cw_generation_has_fixed(generation, out) != symbol->fixed)
        return cw_fail(CW_E_MISMATCH, "it is %s a fixed constant",
                       symbol->fixed ? "no longer" : "now");
    return CW_OK;
}

/* Hold the module's lock. */
static cw_status match(reload *r) {
    const cw_module *module = r->module;

    for (size_t i = 0; i < module->kernels.count; i++) {
        const cw_kernel *kernel = module->kernels.items[i];
        cw_function *function = NULL;
        if (cw_in_use(&kernel->object))
            CW_TRY_AT(match_kernel(r->generation, kernel, &function), "a graph needs kernel '%s'",
                      kernel->asked);
        CW_TRY(cw_vec_push(&r->functions, function));
    }
    for (const cw_symbol *symbol = LIST_FIRST(&module->symbols); symbol;
         symbol = LIST_NEXT(symbol, link)) {
        cw_name_result found;
        CW_TRY_AT(match_symbol(r->generation, symbol, &found), "a graph or a symbol needs '%s'",
                  symbol->asked);
        CW_TRY(cw_vec_push(&r->variables, found));
    }
    return CW_OK;
}

/* The name of the next kernel in use, or NULL. It lasts as long as the module. */
static const char *next_in_use(cw_module *module, size_t *index) {
    CW_LOCK(&module->lock);
    while (*index < module->kernels.count) {
        const cw_kernel *kernel = module->kernels.items[(*index)++];
        if (cw_in_use(&kernel->object))
            return kernel->asked;
    }
    return NULL;
}

/* Bringing kernels onto the device is slow, so it is done with no lock held. The swap meets any
 * failure again. */
static void warm_up(const reload *r) {
    size_t index = 0;
    for (const char *name; (name = next_in_use(r->module, &index));) {
        cw_function *function;
        struct CUfunc_st *handle;
        if (cw_generation_find_function(r->generation, name, &function) == CW_OK)
            (void)cw_function_prepare(function, (cw_launch_requirements){0}, &handle);
    }
}

static bool has_writes(cw_module *module) {
    CW_LOCK(&module->lock);
    return module->write_log.variables.count;
}

static cw_status swap(reload *r) {
    cw_module *module = r->module;
    CW_LOCK_ALONE(&module->context->code_lock);
    CW_LOCK(&module->lock);
    CW_TRY(match(r));
    CW_TRY(cw_write_log_migrate(&module->write_log, module->generation, r->generation,
                                &r->not_migrated));

    for (size_t i = 0; i < r->functions.count; i++)
        module->kernels.items[i]->function = r->functions.items[i];
    cw_symbol *symbol = LIST_FIRST(&module->symbols);
    for (size_t i = 0; i < r->variables.count; i++, symbol = LIST_NEXT(symbol, link))
        symbol->found = r->variables.items[i];
    r->replaced = module->generation;
    r->replaced->superseded = true;
    module->generation = cw_retain(r->generation);
    return CW_OK;
}

static cw_status swap_on_device(reload *r, cw_generation *old) {
    CW_USE_DEVICE(r->module->context);
    warm_up(r);
    /* The cargo shares a stream with all transfers, which must not be kept waiting. */
    for (size_t i = 0; has_writes(r->module) && i < old->unit_count; i++)
        CW_TRY(cw_hazards_wait(&old->units[i].hazards));
    return swap(r);
}

static cw_status replace(reload *r, cw_generation *old, cw_source source) {
    cw_module *module = r->module;
    if (!source.paths && !source.images && !source.data) {
        if (!old->paths)
            return cw_fail(CW_E_INVALID,
                           "it did not come from files, so give .path, .data or .images");
        source = (cw_source){
            .paths = old->paths, .directory = &old->directory, .count = old->path_count};
    }
    source.rewrites = &module->rewrites;
    CW_TRY(cw_generation_create(module->context, source, module->name, &r->generation));
    CW_TRY(module->context->handle ? swap_on_device(r, old) : swap(r));
    for (size_t i = 0; i < r->not_migrated.count; i++)
        cw_context_warn(module->context,
                        "%s: what was written to '%s' is not carried over, since in the new code "
                        "that name is ambiguous or fixed, or means another variable or size",
                        module->name, r->not_migrated.items[i]);
    return CW_OK;
}

static cw_status take_source(const cw_reload_desc *desc, cw_source *out) {
    if (!!desc->path + !!desc->paths + !!desc->data + !!desc->images > 1)
        return cw_fail(CW_E_INVALID, "set only one of .path, .paths, .data and .images");
    const char *missing = desc->path_count && !desc->paths     ? ".paths"
                          : desc->size && !desc->data          ? ".data"
                          : desc->image_count && !desc->images ? ".images"
                                                               : NULL;
    if (missing)
        return cw_fail(CW_E_INVALID, "%s is NULL", missing);
    *out = (cw_source){.paths = desc->path ? &desc->path : desc->paths,
                       .images = desc->images,
                       .data = desc->data,
                       .count = desc->path ? 1 : desc->path_count + desc->size + desc->image_count};
    return CW_OK;
}

static cw_status get_generation(cw_module *module, cw_generation **out) {
    CW_LOCK_CODE(module->context);
    *out = cw_retain(module->generation);
    return CW_OK;
}

cw_status cw_module_reload(cw_module *module, const cw_reload_desc *desc) {
    CW_ENTER();
    CW_REQUIRE(module);
    cw_reload_desc d;
    cw_source source;
    cw_generation *old;
    CW_TRY(cw_import(cw_reload_desc, image_count, &d, desc));
    CW_TRY(take_source(&d, &source));
    CW_TRY(get_generation(module, &old));

    reload r = {.module = module};
    const cw_status status = replace(&r, old, source);
    cw_vec_free(&r.functions);
    cw_vec_free(&r.variables);
    cw_vec_free(&r.not_migrated);
    cw_release(r.generation);
    cw_release(r.replaced);
    cw_release(old);
    if (status != CW_OK && strncmp(cw_last_error(), module->name, strlen(module->name)) != 0)
        cw_error_prefix("%s", module->name);
    if (status != CW_OK)
        cw_error_prefix("not reloaded");
    return status;
}
