#include "module/kernel.h"

#include "driver/api.h"
#include "module/analysis.h"
#include "ptx/contain/contain.h"

#include <string.h>

static cw_status describe_function(cw_generation *generation, cw_function *function,
                                   const cw_name_result *found) {
    CW_LOCK(&generation->lock);
    if (function->name)
        return CW_OK;
    const cw_code_kernel *code = function->code;
    cw_param_type *types = cw_arena_alloc(&generation->arena, code->param_count, sizeof *types);
    if (!types)
        return CW_E_NO_MEMORY;
    CW_TRY(cw_demangle_params(code->symbol, &generation->arena, types, code->param_count));
    function->types = types;
    function->name = found->name;
    function->short_name = found->short_name;
    return CW_OK;
}

cw_status cw_generation_find_function(cw_generation *generation, const char *name,
                                      cw_function **out) {
    cw_name_result found;
    CW_TRY(cw_generation_find(generation, name, CW_NAME_KERNEL, &found));
    if (found.every && found.chosen_count > 1)
        return cw_fail(
            CW_E_AMBIGUOUS,
            "%s: '%s' has %zu copies, and a launch needs exactly one; select it, as in '%s%s'",
            generation->name, name, found.chosen_count, found.short_name,
            cw_name_selector(found.chosen[0]).text);
    cw_function *function =
        &generation->source_units[found.chosen[0]->unit].functions[found.chosen[0]->index];
    if (function->checked && function->checked->refusal)
        return cw_fail(CW_E_UNSUPPORTED,
                       "%s: the faults of kernel %s cannot be contained, since %s",
                       generation->name, found.short_name, function->checked->refusal);
    CW_TRY(describe_function(generation, function, &found));
    CW_TRY(cw_function_analyse(function, found.chosen[0]->unit));
    *out = function;
    return CW_OK;
}

static cw_status open_function(cw_function *function) {
    CUfunction handle;
    CW_TRY(CW_CU(cuModuleGetFunction, &handle, function->unit->handle, function->code->symbol));
    CW_TRY(cw_driver_function_attribute(handle, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                                        &function->max_threads));
    CW_TRY(cw_driver_function_attribute(handle, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                                        &function->static_shared));
    uint32_t dynamic_shared;
    CW_TRY(cw_driver_function_attribute(handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                        &dynamic_shared));
    function->dynamic_shared = dynamic_shared;
    function->handle = handle;
    if (function->analysis->summary.is_recursive)
        cw_driver_note_recursion(function->short_name);
    return CW_OK;
}

cw_status cw_function_check(const cw_function *function, cw_launch_requirements requirements) {
    const uint32_t bound = function->code->max_threads;
    if (bound && requirements.threads > bound)
        return cw_fail(CW_E_LIMIT, "a block has %u threads, and __launch_bounds__ allows %u",
                       requirements.threads, bound);
    return CW_OK;
}

/* Code that is still to be compiled or linked shows only some, and its PTX may show the rest. */
static cw_restrictions restrictions_of(const cw_function *function) {
    cw_restrictions found = function->code->restrictions;
    if (found.known == CW_KNOWN_OF_NOTHING ||
        (found.known == CW_KNOWN_OF_KERNEL && function->analysis->is_usable)) {
        found.has_references |= function->analysis->summary.uses_references;
        found.has_device_runtime |= function->analysis->summary.uses_device_runtime;
    }
    return found;
}

cw_status cw_function_check_in_graph(const cw_function *function, bool in_body) {
    const cw_restrictions found = restrictions_of(function);
    if (found.has_references)
        return cw_fail(CW_E_UNSUPPORTED,
                       "%s uses texture references, or surface or sampler references, which CUDA "
                       "does not allow in a graph; pass it a texture or surface object instead",
                       function->short_name);
    if (found.has_device_runtime && in_body)
        return cw_fail(CW_E_UNSUPPORTED,
                       "%s uses dynamic parallelism, which CUDA does not allow in a conditional "
                       "body; it launches a kernel, or makes another call to the device runtime",
                       function->short_name);
    return CW_OK;
}

static bool needs_wide_clusters(const cw_function *function, cw_launch_requirements requirements) {
    enum { PORTABLE_CLUSTER = 8 };
    return requirements.cluster_blocks > PORTABLE_CLUSTER && !function->wide_clusters;
}

/* These limits belong to the function and not to a node, so they are only ever raised. */
static cw_status configure(cw_function *function, cw_launch_requirements requirements) {
    cw_generation *generation = function->unit->generation;
    const uint32_t shared_limit = generation->context->shared_limit;
    CW_LOCK(&generation->lock);
    if (!function->handle)
        CW_TRY(open_function(function));
    if (requirements.shared_bytes > function->dynamic_shared) {
        if ((uint64_t)requirements.shared_bytes + function->static_shared > shared_limit)
            return cw_fail(CW_E_LIMIT,
                           "%u dynamic and %u static bytes of shared memory are over the device's "
                           "limit of %u",
                           requirements.shared_bytes, function->static_shared, shared_limit);
        CW_TRY(CW_CU(cuFuncSetAttribute, function->handle,
                     CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                     (int)requirements.shared_bytes));
        function->dynamic_shared = requirements.shared_bytes;
    }
    if (needs_wide_clusters(function, requirements)) {
        CW_TRY(CW_CU(cuFuncSetAttribute, function->handle,
                     CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
        function->wide_clusters = true;
    }
    return CW_OK;
}

/* In a green context the driver does not check this for a graph, whose launch then never ends. */
static cw_status check_cooperative_fit(const cw_function *function,
                                       cw_launch_requirements requirements) {
    int each = 0;
    CW_TRY(CW_CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, &each, function->handle,
                 (int)requirements.threads, requirements.shared_bytes));
    const uint32_t multiprocessors = function->unit->generation->context->multiprocessors;
    const uint32_t room = (uint32_t)each * multiprocessors;
    if (requirements.cooperating_blocks > room)
        return cw_fail(CW_E_LIMIT,
                       "a cooperative launch needs all its %u blocks resident at once, and the "
                       "device has room for %u on the context's %u multiprocessors",
                       requirements.cooperating_blocks, room, multiprocessors);
    return CW_OK;
}

cw_status cw_function_prepare(cw_function *function, cw_launch_requirements requirements,
                              struct CUfunc_st **out) {
    if (!function->handle || requirements.shared_bytes > function->dynamic_shared ||
        needs_wide_clusters(function, requirements))
        CW_TRY(configure(function, requirements));
    if (requirements.threads > function->max_threads)
        return cw_fail(CW_E_LIMIT,
                       "a block has %u threads, and the kernel's register use allows only %u%s",
                       requirements.threads, function->max_threads,
                       function->checked && function->checked->is_contained
                           ? "; the added fault checks use registers too, so state the block size "
                             "with __launch_bounds__"
                           : "");
    *out = function->handle;
    return requirements.cooperating_blocks ? check_cooperative_fit(function, requirements) : CW_OK;
}

static void destroy_kernel(cw_object *object) {
    cw_kernel *kernel = (cw_kernel *)object;
    for (size_t i = 0; i < kernel->requirements.count; i++)
        cw_release(kernel->requirements.items[i]);
    cw_vec_free(&kernel->requirements);
    cw_map_free(&kernel->requirements_index);
    for (size_t i = 0; i < kernel->texture_args.count; i++)
        cw_release(kernel->texture_args.items[i]);
    cw_vec_free(&kernel->texture_args);
    cw_release(kernel->body_use);
    free(kernel->name);
}

static cw_status add_kernel(cw_module *module, const char *asked, size_t length) {
    CW_TRY(cw_vec_reserve(&module->kernels, 1));
    CW_TRY(cw_map_reserve(&module->kernel_names, 1));
    cw_kernel *kernel = cw_object_create(sizeof *kernel + length + 1, destroy_kernel);
    if (kernel)
        kernel->body_use = cw_object_create(sizeof *kernel->body_use, NULL);
    if (!kernel || !kernel->body_use) {
        cw_release(kernel);
        return cw_fail_memory();
    }
    kernel->module = module;
    memcpy(kernel->asked, asked, length + 1);
    cw_vec_put(&module->kernels, kernel);
    return cw_map_put(&module->kernel_names, kernel->asked, length, module->kernels.count - 1);
}

/* Returns a new reference, or NULL if the name has no function in this generation yet. */
static cw_kernel *find_known_kernel(cw_module *module, const char *name, size_t length) {
    CW_LOCK_SHARED(&module->lock);
    size_t index;
    if (!cw_map_get(&module->kernel_names, name, length, &index))
        return NULL;
    cw_kernel *kernel = module->kernels.items[index];
    return kernel->function ? cw_retain(kernel) : NULL;
}

cw_status cw_module_find_kernel(cw_module *module, const char *name, cw_kernel **out) {
    const size_t length = strlen(name);
    *out = find_known_kernel(module, name, length);
    if (*out)
        return CW_OK;

    /* This analyses the kernel, so it runs without the lock, and another thread may finish first.
     */
    cw_function *function;
    CW_TRY(cw_generation_find_function(module->generation, name, &function));
    CW_LOCK_EXCLUSIVE(&module->lock);
    size_t index = module->kernels.count;
    if (!cw_map_get(&module->kernel_names, name, length, &index))
        CW_TRY(add_kernel(module, name, length));
    cw_kernel *kernel = module->kernels.items[index];
    if (!kernel->function) {
        char *full_name = malloc(strlen(function->name) + strlen(function->short_name) + 2);
        if (!full_name)
            return cw_fail_memory();
        free(kernel->name);
        kernel->name = full_name;
        kernel->short_name = stpcpy(full_name, function->name) + 1;
        stpcpy(kernel->short_name, function->short_name);
        kernel->function = function;
    }
    *out = cw_retain(kernel);
    return CW_OK;
}

static cw_status index_requirements(cw_kernel *kernel, size_t i) {
    const cw_launch_requirements *key = &kernel->requirements.items[i]->requirements;
    return cw_map_put(&kernel->requirements_index, key, sizeof *key, i);
}

/* Frees the records that no graph uses. It runs again when the list has doubled, so the cost for
 * each record is constant. If indexing fails, the only harm is that a record may be made twice. */
static cw_status prune_requirements(cw_kernel *kernel) {
    cw_map_free(&kernel->requirements_index);
    size_t kept = 0;
    for (size_t i = 0; i < kernel->requirements.count; i++) {
        cw_requirements_record *record = kernel->requirements.items[i];
        if (cw_in_use(&record->object))
            kernel->requirements.items[kept++] = record;
        else
            cw_release(record);
    }
    kernel->requirements.count = kept;
    kernel->prune_at = 2 * kept + 8;
    for (size_t i = 0; i < kept; i++)
        CW_TRY(index_requirements(kernel, i));
    return CW_OK;
}

cw_status cw_kernel_require(cw_module *module, cw_kernel *kernel,
                            cw_launch_requirements requirements, cw_requirements_record **out) {
    CW_LOCK_EXCLUSIVE(&module->lock);
    size_t index;
    if (!cw_map_get(&kernel->requirements_index, &requirements, sizeof requirements, &index)) {
        if (kernel->requirements.count >= kernel->prune_at)
            CW_TRY(prune_requirements(kernel));
        CW_TRY(cw_vec_reserve(&kernel->requirements, 1));
        cw_requirements_record *record = cw_object_create(sizeof *record, NULL);
        if (!record)
            return cw_fail_memory();
        record->requirements = requirements;
        index = kernel->requirements.count;
        cw_vec_put(&kernel->requirements, record);
        CW_TRY(index_requirements(kernel, index));
    }
    *out = cw_retain(kernel->requirements.items[index]);
    return CW_OK;
}
