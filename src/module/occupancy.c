/* The public queries of what the driver made of a kernel. */
#include "base/entry.h"
#include "driver/api.h"
#include "module/kernel.h"

/* Hold CW_LOCK_CODE, with the context current. */
static cw_status open_kernel(cw_module *module, const char *name,
                             cw_launch_requirements requirements, cw_function **out,
                             CUfunction *out_handle) {
    CW_TRY(cw_generation_find_function(module->generation, name, out));
    CW_TRY_AT(cw_function_check(*out, requirements), "kernel %s", (*out)->short_name);
    CW_TRY_AT(cw_function_prepare(*out, requirements, out_handle), "kernel %s", (*out)->short_name);
    return CW_OK;
}

static cw_status suggest_threads(const cw_function *function, CUfunction handle, uint32_t *out) {
    const uint32_t *required = function->code->required_block;
    if (*required) {
        *out = required[0] * required[1] * required[2];
        return CW_OK;
    }
    int blocks;
    return CW_CU(cuOccupancyMaxPotentialBlockSize, &blocks, (int *)out, handle, NULL, 0, 0);
}

cw_status cw_module_get_function(cw_module *module, const char *kernel, cw_function_info *info) {
    CW_ENTER();
    CW_REQUIRE(module);
    CW_REQUIRE(kernel);
    CW_USE_DEVICE(module->context);
    CW_LOCK_CODE(module->context);
    cw_function *function;
    CUfunction handle;
    CW_TRY(open_kernel(module, kernel, (cw_launch_requirements){0}, &function, &handle));
    cw_function_info ours = {.static_shared_bytes = function->static_shared,
                             .max_shared_bytes =
                                 module->context->shared_limit - function->static_shared,
                             .max_threads = function->max_threads};
    CW_TRY(cw_driver_function_attribute(handle, CU_FUNC_ATTRIBUTE_NUM_REGS, &ours.registers));
    CW_TRY(cw_driver_function_attribute(handle, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
                                        &ours.local_bytes));
    CW_TRY(suggest_threads(function, handle, &ours.suggested_threads));
    return cw_export(cw_function_info, suggested_threads, &ours, info);
}

cw_status cw_module_get_occupancy(cw_module *module, const char *kernel, uint32_t threads,
                                  uint32_t shared_bytes, uint32_t *out_blocks) {
    CW_ENTER();
    CW_REQUIRE(module);
    CW_REQUIRE(kernel);
    CW_REQUIRE(out_blocks);
    if (!threads)
        return cw_fail(CW_E_INVALID, "%s: threads is 0", __func__);
    CW_USE_DEVICE(module->context);
    CW_LOCK_CODE(module->context);
    cw_function *function;
    CUfunction handle;
    CW_TRY(open_kernel(module, kernel,
                       (cw_launch_requirements){.threads = threads, .shared_bytes = shared_bytes},
                       &function, &handle));
    int blocks;
    CW_TRY(CW_CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, handle, (int)threads,
                 shared_bytes));
    *out_blocks = (uint32_t)blocks;
    return CW_OK;
}
