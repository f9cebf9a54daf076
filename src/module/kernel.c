#include "module/kernel.h"

#include <string.h>

static void destroy_kernel(cw_object *object) {
    cw_kernel *kernel = (cw_kernel *)object;
    for (size_t i = 0; i < kernel->requirements.count; i++)
        cw_release(kernel->requirements.items[i]);
    cw_vec_free(&kernel->requirements);
    free(kernel->name);
}

static cw_status add_kernel(cw_module *module, const char *asked, size_t length) {
    CW_TRY(cw_vec_reserve(&module->kernels, 1));
    CW_TRY(cw_map_reserve(&module->kernel_names, 1));
    cw_kernel *kernel = cw_object_create(sizeof *kernel + length + 1, destroy_kernel);
    if (!kernel)
        return cw_fail_memory();
    memcpy(kernel->asked, asked, length + 1);
    cw_vec_put(&module->kernels, kernel);
    return cw_map_put(&module->kernel_names, kernel->asked, length, module->kernels.count - 1);
}

static cw_status attach(cw_kernel *kernel, cw_function *function) {
    char *name = strdup(function->name);
    if (!name)
        return cw_fail_memory();
    free(kernel->name);
    kernel->name = name;
    kernel->function = function;
    return CW_OK;
}

cw_status cw_module_find_kernel(cw_module *module, const char *name, cw_kernel **out) {
    CW_LOCK(&module->lock);
    const size_t length = strlen(name);
    size_t index = module->kernels.count;
    const bool known = cw_map_get(&module->kernel_names, name, length, &index);
    if (!known || !module->kernels.items[index]->function) {
        cw_function *function;
        CW_TRY(cw_generation_find_function(module->generation, name, &function));
        if (!known)
            CW_TRY(add_kernel(module, name, length));
        CW_TRY(attach(module->kernels.items[index], function));
    }
    *out = cw_retain(module->kernels.items[index]);
    return CW_OK;
}

/* Takes an order for the same demand, or else one that is not in use, or else a new one. */
cw_status cw_kernel_require(cw_module *module, cw_kernel *kernel,
                            cw_launch_requirements requirements, cw_requirements_record **out) {
    CW_LOCK(&module->lock);
    cw_requirements_record *record = NULL;
    for (size_t i = kernel->requirements.count; i-- > 0;) {
        cw_requirements_record *candidate = kernel->requirements.items[i];
        const bool same = memcmp(&candidate->requirements, &requirements, sizeof requirements) == 0;
        if (same || !cw_in_use(&candidate->object))
            record = candidate;
        if (same)
            break;
    }
    if (!record) {
        CW_TRY(cw_vec_reserve(&kernel->requirements, 1));
        record = cw_object_create(sizeof *record, NULL);
        if (!record)
            return cw_fail_memory();
        cw_vec_put(&kernel->requirements, record);
    }
    record->requirements = requirements;
    *out = cw_retain(record);
    return CW_OK;
}
