#include "module/kernel.h"

#include "driver/api.h"

static cw_status describe(cw_module *module, cw_kernel *kernel, const char *name) {
    CW_LOCK(&module->lock);
    if (kernel->name)
        return CW_OK;
    const cw_code_kernel *code = kernel->code;
    cw_param_type *types = cw_arena_alloc(&module->arena, code->param_count, sizeof *types);
    if (!types)
        return CW_E_NO_MEMORY;
    CW_TRY(cw_demangle_params(code->symbol, &module->arena, types, code->param_count));
    kernel->types = types;
    kernel->name = name;
    return CW_OK;
}

cw_status cw_module_find_kernel(cw_module *module, const char *name, cw_kernel **out) {
    cw_name_result found;
    CW_TRY(cw_module_find(module, name, CW_NAME_KERNEL, &found));
    if (found.every && found.chosen_count > 1)
        return cw_fail(CW_E_AMBIGUOUS,
                       "%s: '%s' has %zu copies, and a launch runs one; pick it, as in '%s%s'",
                       module->name, name, found.chosen_count, found.name,
                       cw_name_selector(&found, found.chosen[0]).text);
    cw_kernel *kernel = &module->origins[found.chosen[0]->unit].kernels[found.chosen[0]->index];
    CW_TRY(describe(module, kernel, found.name));
    *out = kernel;
    return CW_OK;
}

static cw_status get_attribute(CUfunction function, CUfunction_attribute attribute, uint32_t *out) {
    int value = 0;
    CW_TRY(CW_CU(cuFuncGetAttribute, &value, attribute, function));
    *out = (uint32_t)value;
    return CW_OK;
}

static cw_status load(cw_kernel *kernel) {
    CUfunction function;
    CW_TRY(CW_CU(cuModuleGetFunction, &function, kernel->unit->handle, kernel->code->symbol));
    CW_TRY(get_attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &kernel->max_threads));
    CW_TRY(get_attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &kernel->static_shared));
    CW_TRY(get_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                         &kernel->dynamic_shared));
    kernel->function = function;
    return CW_OK;
}

cw_status cw_kernel_prepare(cw_kernel *kernel, uint32_t threads, uint32_t shared_bytes,
                            struct CUfunc_st **out) {
    cw_module *module = kernel->unit->module;
    CW_LOCK(&module->lock);
    if (!kernel->function)
        CW_TRY(load(kernel));
    if (threads > kernel->max_threads)
        return cw_fail(CW_E_LIMIT, "a block has %u threads, and the kernel's registers allow %u",
                       threads, kernel->max_threads);

    /* The allowance belongs to the function and not to a node, so it only ever grows. */
    if (shared_bytes > kernel->dynamic_shared) {
        if ((uint64_t)shared_bytes + kernel->static_shared > module->context->shared_limit)
            return cw_fail(CW_E_LIMIT,
                           "%u dynamic and %u static bytes of shared memory are over the device's "
                           "limit of %u",
                           shared_bytes, kernel->static_shared, module->context->shared_limit);
        CW_TRY(CW_CU(cuFuncSetAttribute, kernel->function,
                     CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)shared_bytes));
        kernel->dynamic_shared = shared_bytes;
    }
    *out = kernel->function;
    return CW_OK;
}
