/* The public queries of a kernel's parameters. */
#include "image/params.h"
#include "base/entry.h"
#include "module/analysis.h"
#include "module/kernel.h"

#include <string.h>

static cw_status keep_type(cw_module *module, const char **type) {
    const size_t length = strlen(*type);
    CW_LOCK_EXCLUSIVE(&module->lock);
    size_t address;
    if (!cw_map_get(&module->type_names, *type, length, &address)) {
        const char *copy = cw_arena_string(&module->type_arena, *type);
        if (!copy)
            return CW_E_NO_MEMORY;
        address = (uintptr_t)copy;
        CW_TRY(cw_map_put(&module->type_names, copy, length, address));
    }
    *type = (const char *)address;
    return CW_OK;
}

cw_status cw_module_describe_param(cw_module *module, const cw_function *function, size_t index,
                                   cw_param_info *out) {
    cw_param_info *params = calloc(function->code->param_count, sizeof *params);
    if (!params)
        return cw_fail_memory();
    (void)cw_describe_params(function->code, function->types, &function->analysis->summary,
                             function->analysis->is_usable, params);
    *out = params[index];
    free(params);
    return out->type ? keep_type(module, &out->type) : CW_OK;
}

/* The module remembers the name, so that asking again is quick. Hold CW_LOCK_CODE. */
static cw_status find_function(cw_module *module, const char *name, const cw_function **out) {
    cw_kernel *kernel;
    CW_TRY(cw_module_find_kernel(module, name, &kernel));
    *out = kernel->function;
    cw_release(kernel);
    return CW_OK;
}

cw_status cw_module_count_params(cw_module *module, const char *kernel, size_t *out_count) {
    CW_ENTER();
    CW_REQUIRE(module);
    CW_REQUIRE(kernel);
    CW_REQUIRE(out_count);
    CW_LOCK_CODE(module->context);
    const cw_function *function;
    CW_TRY(find_function(module, kernel, &function));
    *out_count = function->code->param_count;
    return CW_OK;
}

cw_status cw_module_get_param(cw_module *module, const char *kernel, size_t index,
                              cw_param_info *info) {
    CW_ENTER();
    CW_REQUIRE(module);
    CW_REQUIRE(kernel);
    CW_LOCK_CODE(module->context);
    const cw_function *function;
    CW_TRY(find_function(module, kernel, &function));
    if (index >= function->code->param_count)
        return cw_fail(CW_E_INVALID, "%s: %s has no parameter %zu; it has %u", module->name,
                       function->short_name, index, function->code->param_count);
    cw_param_info ours;
    CW_TRY(cw_module_describe_param(module, function, index, &ours));
    return cw_export(cw_param_info, size, &ours, info);
}
