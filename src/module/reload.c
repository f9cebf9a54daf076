/* cw_module_reload: loads a new generation beside the old one, checks it against what is in use,
 * migrates the variables that were written, and points the module's kernels and symbols to it. */
#include "base/entry.h"
#include "base/shorten.h"
#include "driver/api.h"
#include "driver/deferred.h"
#include "driver/transfer.h"
#include "module/analysis.h"
#include "module/code_users.h"
#include "module/kernel.h"
#include "module/rewrites.h"
#include "module/symbol.h"
#include "module/warnings.h"

#include <string.h>
#include <time.h>

/* A relocation in one copy of a variable. */
typedef struct pointer {
    const char *name;
    const cw_variable *from;
    const cw_variable *to;
    cw_relocation relocation;
} pointer;

typedef struct reload {
    cw_module *module;
    cw_generation *from; /* the module's generation, once the code lock is held */
    cw_generation *to;
    bool swapped;                     /* the module's reference to `from` is now ours */
    CW_VEC(cw_function *) functions;  /* in `to`, for each of the module's kernels, or NULL */
    CW_VEC(cw_name_result) variables; /* in `to`, for each of its symbols */
    cw_recompilations recompilations;

    cw_submission submission;
    CW_VEC(cw_resource_use) uses;
    CW_VEC(pointer) pointers;
    CW_VEC(cw_dirty_variable *) dropped; /* `to` has no place for these */
    CW_VEC(const char *) not_migrated;   /* the names among them that mean something else there */
} reload;

/* ---- Migrating the variables that were written ----------------------------------------------- */

static cw_status copy_bytes(reload *r, const cw_variable *from, const cw_variable *to,
                            cw_range bytes) {
    const uint64_t size = bytes.end - bytes.begin;
    const cw_range source = cw_range_at(from->address + bytes.begin, size);
    const cw_range target = cw_range_at(to->address + bytes.begin, size);
    const cw_constant_cache *cache = &from->unit->constant_cache;
    CW_TRY(
        cw_stored_words_reserve(&to->unit->stored_words, cw_variable_is_searched(to) ? size : 0));
    if (cw_constant_cache_covers(cache, source))
        cw_variable_note_write(
            to, (cw_constant_write){.range = target,
                                    .data = cache->bytes + (source.begin - cache->range.begin)});
    else
        CW_TRY(cw_stored_words_copy(&from->unit->stored_words, source, &to->unit->stored_words,
                                    target.begin));
    if (!cw_constant_cache_peek(cache, source))
        cw_constant_cache_invalidate(&to->unit->constant_cache, target, CW_CACHE_STALE);
    r->submission.cost += CW_COST_CALL;
    return CW_CU(cuMemcpyDtoDAsync, target.begin, source.begin, size, r->submission.stream->handle);
}

static cw_status find_counterpart(const reload *r, const char *name, const cw_name_result *old,
                                  cw_name_result *fresh) {
    CW_TRY(cw_generation_find_variable(r->to, name, fresh));
    if (strcmp(old->name, fresh->name) != 0 || fresh->chosen[0]->size != old->chosen[0]->size)
        return cw_fail(CW_E_MISMATCH,
                       "the name now refers to another variable, or to one of another size");
    return CW_OK;
}

/* If the constant cache does not have the bytes, this waits for the device. */
static cw_status read_address(const reload *r, const cw_variable *variable, uint64_t offset,
                              uint64_t *out) {
    const cw_range range = cw_range_at(variable->address + offset, sizeof *out);
    const void *known = cw_constant_cache_peek(&variable->unit->constant_cache, range);
    if (known) {
        memcpy(out, known, sizeof *out);
        return CW_OK;
    }
    CW_TRY(CW_CU(cuMemcpyDtoHAsync, out, range.begin, sizeof *out, r->submission.stream->handle));
    return cw_timeline_synchronize(r->submission.stream);
}

/* A fill has no source that would have to outlive the call. */
static cw_status write_address(reload *r, uint64_t place, uint64_t address) {
    for (size_t i = 0; i < sizeof address; i++, r->submission.cost += CW_COST_CALL)
        CW_TRY(CW_CU(cuMemsetD8Async, place + i, (unsigned char)(address >> 8 * i), 1,
                     r->submission.stream->handle));
    return CW_OK;
}

/* Moves a pointer to the new pointee, if it still points into the old one, or with `at_end` just
 * past it. */
static cw_status relocate(reload *r, const pointer *p, bool at_end) {
    const char *name = p->relocation.pointee;
    cw_name_result old;
    cw_name_result fresh;
    uint64_t address;
    CW_TRY(read_address(r, p->from, p->relocation.offset, &address));
    const cw_status status = cw_generation_find_variable(r->from, name, &old);
    if (status != CW_OK)
        return status == CW_E_NO_MEMORY ? status : CW_OK;
    const uint64_t offset = address - cw_generation_variable(r->from, old.chosen[0])->address;
    if (at_end ? offset != old.chosen[0]->size : offset >= old.chosen[0]->size)
        return CW_OK;
    CW_TRY_AT(find_counterpart(r, name, &old, &fresh), "it points to '%s'", name);

    const cw_variable *pointee = cw_generation_variable(r->to, fresh.chosen[0]);
    const cw_range slot = cw_range_at(p->to->address + p->relocation.offset, sizeof address);
    address = pointee->address + offset;
    CW_TRY(cw_stored_words_reserve(&p->to->unit->stored_words, sizeof address));
    cw_variable_note_write(p->to, (cw_constant_write){.range = slot, .data = &address});
    cw_constant_cache_invalidate(&pointee->unit->constant_cache, cw_variable_range(pointee),
                                 CW_CACHE_VOLATILE);
    atomic_store(&pointee->unit->exposed, true);
    return write_address(r, slot.begin, address);
}

static cw_status migrate_copy(reload *r, const cw_dirty_variable *variable, const cw_variable *from,
                              const cw_variable *to) {
    for (size_t i = 0; i < variable->bytes.count; i++)
        CW_TRY(copy_bytes(r, from, to, variable->bytes.items[i]));
    for (size_t i = 0; i < variable->relocations.count; i++)
        CW_TRY(cw_vec_push(&r->pointers,
                           (pointer){variable->name, from, to, variable->relocations.items[i]}));
    return CW_OK;
}

/* With "name@*" the new code may have more copies, and those get the first copy's bytes. */
static cw_status migrate_variable(reload *r, cw_dirty_variable *variable) {
    cw_name_result old;
    cw_name_result fresh;
    CW_TRY(cw_generation_find_variable(r->from, variable->name, &old));
    const cw_status status = find_counterpart(r, variable->name, &old, &fresh);
    if (status == CW_E_NO_MEMORY)
        return status;
    if (status != CW_OK || cw_generation_has_fixed(r->to, &fresh)) {
        if (status != CW_E_NOT_FOUND)
            CW_TRY(cw_vec_push(&r->not_migrated, variable->name));
        return cw_vec_push(&r->dropped, variable);
    }
    cw_warnings_note_write(r->to, &fresh);
    for (size_t i = 0; r->submission.stream && i < fresh.chosen_count; i++)
        CW_TRY(migrate_copy(
            r, variable, cw_generation_variable(r->from, old.chosen[i < old.chosen_count ? i : 0]),
            cw_generation_variable(r->to, fresh.chosen[i])));
    return CW_OK;
}

/* Pointers come last, because several logged ranges may cover one. The end of a variable may also
 * be the start of another, and then the other one wins. */
static cw_status migrate_variables(reload *r) {
    const cw_write_log *write_log = &r->module->write_log;
    for (size_t i = 0; i < write_log->variables.count; i++)
        if (write_log->variables.items[i].bytes.count)
            CW_TRY(migrate_variable(r, &write_log->variables.items[i]));
    for (int at_end = 1; at_end >= 0; at_end--)
        for (size_t i = 0; i < r->pointers.count; i++)
            CW_TRY_AT(relocate(r, &r->pointers.items[i], at_end), "variable '%s'",
                      r->pointers.items[i].name);
    return CW_OK;
}

static cw_status use_units(reload *r, cw_generation *generation, cw_use_mode mode) {
    for (size_t i = 0; i < generation->unit_count; i++)
        if (generation->units[i].constants.count || generation->units[i].globals.count)
            CW_TRY(cw_vec_push(&r->uses, (cw_resource_use){.hazards = &generation->units[i].hazards,
                                                           .mode = mode}));
    return CW_OK;
}

/* Queues the copies after all work on the old generation, and before any on the new one. */
static cw_status migrate_on_device(reload *r) {
    CW_TRY(use_units(r, r->from, CW_RESOURCE_READ));
    CW_TRY(use_units(r, r->to, CW_RESOURCE_WRITE));
    r->submission =
        (cw_submission){.uses = r->uses.items,
                        .use_count = cw_resource_uses_sort(r->uses.items, r->uses.count),
                        .cost = CW_COST_CALL};
    CW_TRY(cw_transfer_begin(r->to->context, &r->submission.stream));
    cw_submission_lock(&r->submission);
    cw_status status = cw_submission_order(&r->submission);
    if (status == CW_OK)
        status = migrate_variables(r);
    cw_fence_record(cw_submission_end(&r->submission));
    return status;
}

/* ---- Checking the new code against the kernels and symbols in use ---------------------------- */

static cw_status compare_parameter(const cw_function *old, const cw_function *fresh, size_t index) {
    const uint32_t was = old->code->params[index].size;
    const uint32_t is = fresh->code->params[index].size;
    const char *old_type = old->types[index].spelling;
    const char *new_type = fresh->types[index].spelling;
    if (old_type && new_type && strcmp(old_type, new_type) != 0)
        return cw_fail(CW_E_MISMATCH, "parameter %zu was %s, and is now %s", index,
                       cw_shortened_beside(old_type, new_type).text,
                       cw_shortened_beside(new_type, old_type).text);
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
        return cw_fail(CW_E_MISMATCH, "it now requires a different block or cluster size");
    return CW_OK;
}

/* Otherwise a short name could silently come to mean another kernel or variable. */
static cw_status compare_names(const char *was, const char *is) {
    return strcmp(was, is) == 0
               ? CW_OK
               : cw_fail(CW_E_MISMATCH, "the name referred to %s, and would now refer to %s",
                         cw_shortened_beside(was, is).text, cw_shortened_beside(is, was).text);
}

static cw_status match_kernel(cw_generation *generation, const cw_kernel *kernel,
                              cw_function **out) {
    CW_TRY(cw_generation_find_function(generation, kernel->asked, out));
    CW_TRY(compare_names(kernel->name, (*out)->name));
    CW_TRY(compare_functions(kernel->function, *out));
    CW_TRY(cw_function_check_in_graph(*out, cw_in_use(kernel->body_use)));
    CW_TRY(cw_kernel_check_textures(kernel, *out));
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
        return cw_fail(CW_E_MISMATCH, "its number of copies was %zu, and is now %zu", symbol->count,
                       out->chosen_count);
    if (code->space != symbol->space)
        return cw_fail(CW_E_MISMATCH,
                       "it has moved between __constant__, __device__ and __managed__");
    if (cw_generation_has_fixed(generation, out) != symbol->fixed)
        return cw_fail(CW_E_MISMATCH, "it is %s a fixed constant",
                       symbol->fixed ? "no longer" : "now");
    return CW_OK;
}

/* The caller holds the module's lock. */
static cw_status match_all(reload *r) {
    const cw_module *module = r->module;
    r->functions.count = r->variables.count = 0;
    for (size_t i = 0; i < module->kernels.count; i++) {
        const cw_kernel *kernel = module->kernels.items[i];
        cw_function *function = NULL;
        if (cw_in_use(&kernel->object))
            CW_TRY_AT(match_kernel(r->to, kernel, &function), "a graph needs kernel '%s'",
                      kernel->asked);
        CW_TRY(cw_vec_push(&r->functions, function));
    }
    for (const cw_symbol *symbol = LIST_FIRST(&module->symbols); symbol;
         symbol = LIST_NEXT(symbol, link)) {
        cw_name_result found;
        CW_TRY_AT(match_symbol(r->to, symbol, &found), "a graph or a symbol needs '%s'",
                  symbol->asked);
        CW_TRY(cw_vec_push(&r->variables, found));
    }
    return CW_OK;
}

/* ---- Swapping the generations ---------------------------------------------------------------- */

/* The name of the next kernel in use, or NULL. It lasts as long as the module. */
static const char *next_in_use(cw_module *module, size_t *index) {
    CW_LOCK_EXCLUSIVE(&module->lock);
    while (*index < module->kernels.count) {
        const cw_kernel *kernel = module->kernels.items[(*index)++];
        if (cw_in_use(&kernel->object))
            return kernel->asked;
    }
    return NULL;
}

/* Indexing names, analysing kernels and loading them onto the device are slow, so they are done
 * with no lock held, and not left to the swap or the next launch. Failures are ignored here,
 * because those run into them again. */
static void prepare_generation(const reload *r) {
    (void)cw_names_prepare(r->to->catalog.names);
    size_t index = 0;
    for (const char *name; (name = next_in_use(r->module, &index));) {
        cw_function *function;
        const cw_ptx_slice *slice;
        struct CUfunc_st *handle;
        if (cw_generation_find_function(r->to, name, &function) != CW_OK)
            continue;
        (void)cw_function_get_slice(function, &slice);
        (void)cw_function_prepare(function, (cw_launch_requirements){0}, &handle);
    }
}

static bool has_writes(cw_module *module) {
    CW_LOCK_EXCLUSIVE(&module->lock);
    return module->write_log.variables.count;
}

/* A writer that waits for the lock holds up every launch behind it, and a reader may be analysing
 * a kernel. So this steps back after about a millisecond. It waits an eighth longer each time, so
 * that readers whose turns overlap keep it out for only about ten turns. */
static pthread_rwlock_t *lock_code_between_launches(cw_context *context) {
    enum { MILLISECOND = 1000000, SECOND = 1000 * MILLISECOND };
    for (long patience = MILLISECOND;; patience += patience / 8) {
        struct timespec limit;
        (void)clock_gettime(CLOCK_REALTIME, &limit);
        limit.tv_sec += (limit.tv_nsec + patience) / SECOND;
        limit.tv_nsec = (limit.tv_nsec + patience) % SECOND;
        if (pthread_rwlock_timedwrlock(&context->code_lock, &limit) == 0)
            return &context->code_lock;
        (void)nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    }
}

/* Exchanges what the module's kernels and symbols lead to with what match_all has found. The caller
 * holds the module's lock, and has held it since. */
static void exchange(reload *r) {
    cw_module *module = r->module;
    for (size_t i = 0; i < r->functions.count; i++) {
        cw_function *other = module->kernels.items[i]->function;
        module->kernels.items[i]->function = r->functions.items[i];
        r->functions.items[i] = other;
    }
    cw_symbol *symbol = LIST_FIRST(&module->symbols);
    for (size_t i = 0; i < r->variables.count; i++, symbol = LIST_NEXT(symbol, link)) {
        const cw_name_result other = symbol->found;
        symbol->found = r->variables.items[i];
        r->variables.items[i] = other;
    }
    module->generation = module->generation == r->to ? r->from : r->to;
}

/* The user sees the module as it will be. Nobody else does, because of the locks. */
static cw_status plan_recompilation(reload *r, cw_recompilation *each) {
    CW_HOLD(lock_code_between_launches(r->module->context));
    r->from = r->module->generation;
    if (!each->user->calls->uses(each->user, r->from))
        return CW_OK;
    CW_LOCK(each->user->lock);
    CW_LOCK_EXCLUSIVE(&r->module->lock);
    CW_TRY(match_all(r));
    exchange(r);
    const cw_status status = each->user->calls->plan(each->user, &each->result);
    exchange(r);
    return status;
}

static cw_status recompile(reload *r) {
    CW_TRY(cw_recompilations_list(r->module->context, &r->recompilations));
    for (size_t i = 0; i < r->recompilations.count; i++) {
        cw_recompilation *each = &r->recompilations.items[i];
        CW_TRY(plan_recompilation(r, each));
        if (each->result)
            CW_TRY(each->user->calls->compile(each->user, each->result));
    }
    return CW_OK;
}

static cw_status swap(reload *r) {
    cw_module *module = r->module;
    CW_HOLD(lock_code_between_launches(module->context));
    CW_LOCK_EXCLUSIVE(&module->lock);
    r->from = module->generation;
    CW_TRY(match_all(r));
    const bool copies = module->context->handle && module->write_log.variables.count;
    CW_TRY(copies ? migrate_on_device(r) : migrate_variables(r));

    for (size_t i = 0; i < r->dropped.count; i++)
        cw_dirty_variable_clear(r->dropped.items[i]);
    exchange(r);
    cw_retain(r->to);
    r->swapped = r->from->superseded = true;
    for (size_t i = 0; i < r->recompilations.count; i++) {
        cw_recompilation *each = &r->recompilations.items[i];
        if (each->result)
            each->user->calls->adopt(each->user, &each->result);
    }
    return CW_OK;
}

static cw_status recompile_and_swap(reload *r) {
    CW_LOCK_EXCLUSIVE(&r->module->context->reload_lock);
    CW_TRY(recompile(r));
    return swap(r);
}

static cw_status swap_on_device(reload *r, cw_generation *old) {
    CW_USE_DEVICE(r->module->context);
    prepare_generation(r);
    /* Migration may have to read the old variables, and does so with every launch locked out. */
    for (size_t i = 0; has_writes(r->module) && i < old->unit_count; i++)
        CW_TRY(cw_unit_wait(&old->units[i]));
    const cw_status status = recompile_and_swap(r);
    if (r->submission.stream)
        (void)cw_transfer_end(r->submission.stream, status); /* the swap stands either way */
    return status;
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
    CW_TRY(cw_generation_create(module->context, source, module->name, &r->to));
    CW_TRY(module->context->handle ? swap_on_device(r, old) : swap(r));
    for (size_t i = 0; i < r->not_migrated.count; i++)
        cw_context_warn(
            module->context,
            "%s: the value written to '%s' is not carried over, because in the new code that name "
            "is ambiguous, is a fixed constant, or refers to a different variable or size",
            module->name, r->not_migrated.items[i]);
    return CW_OK;
}

static cw_status import_source(const cw_reload_desc *desc, cw_source *out) {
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
    CW_TRY(import_source(&d, &source));
    CW_TRY(get_generation(module, &old));

    reload r = {.module = module};
    const cw_status status = replace(&r, old, source);
    cw_recompilations_free(&r.recompilations);
    cw_vec_free(&r.functions);
    cw_vec_free(&r.variables);
    cw_vec_free(&r.not_migrated);
    cw_vec_free(&r.dropped);
    cw_vec_free(&r.pointers);
    cw_vec_free(&r.uses);
    cw_release(r.to);
    cw_release(r.swapped ? r.from : NULL);
    cw_release(old);
    cw_deferred_unload_code(module->context);
    if (status != CW_OK && strncmp(cw_last_error(), module->name, strlen(module->name)) != 0)
        cw_error_prefix("%s", module->name);
    if (status != CW_OK)
        cw_error_prefix("not reloaded");
    return status;
}
