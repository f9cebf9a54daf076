#include "exec/launch_params.h"

static cw_status get_function(cw_context *context, const cw_kernel_step *kernel, CUfunction *out) {
    if (kernel->group) {
        *out = kernel->group->handle;
        return CW_OK;
    }
    return kernel->function ? cw_function_prepare(kernel->function, kernel->requirements, out)
                            : cw_builtin_get(context, kernel->builtin, out);
}

static cw_status set_function(cw_launch_params *params, cw_context *context,
                              const cw_kernel_step *kernel) {
    if (kernel->function && kernel->function == params->function &&
        memcmp(&kernel->requirements, &params->requirements, sizeof params->requirements) == 0)
        return CW_OK;
    params->function = NULL;
    CW_TRY(get_function(context, kernel, &params->kernel.func));
    params->function = kernel->function;
    params->requirements = kernel->requirements;
    return CW_OK;
}

static cw_status set_arguments(cw_launch_params *params, const cw_function *function,
                               const uint64_t *words) {
    const size_t count = function ? function->code->param_count : 0;
    CW_TRY(cw_vec_reserve(&params->arguments, count + 1));
    for (size_t i = 0; i < count; i++) {
        params->arguments.items[i] = (void *)words;
        words += (function->code->params[i].size + sizeof *words - 1) / sizeof *words;
    }
    /* The rest is the argument of a built-in or a fused kernel, or that of a kernel's checks. */
    params->arguments.items[count] = (void *)words;
    params->kernel.kernelParams = params->arguments.items;
    return CW_OK;
}

static void set_attributes(cw_launch_params *params, const cw_kernel_step *kernel) {
    const uint8_t *cluster = kernel->cluster;
    CUlaunchAttribute *next = params->attributes;
    if (*cluster)
        *next++ = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                      .value.clusterDim = {cluster[0], cluster[1], cluster[2]}};
    if (kernel->requirements.cooperating_blocks)
        *next++ =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    if (kernel->priority)
        *next++ = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PRIORITY,
                                      .value.priority = kernel->priority};
    params->attribute_count = (unsigned)(next - params->attributes);
}

cw_status cw_launch_params_fill(cw_launch_params *params, cw_context *context,
                                const cw_kernel_step *kernel, const uint64_t *words) {
    CW_TRY(set_function(params, context, kernel));
    params->kernel.gridDimX = kernel->grid[0];
    params->kernel.gridDimY = kernel->grid[1];
    params->kernel.gridDimZ = kernel->grid[2];
    params->kernel.blockDimX = kernel->block[0];
    params->kernel.blockDimY = kernel->block[1];
    params->kernel.blockDimZ = kernel->block[2];
    params->kernel.sharedMemBytes = kernel->requirements.shared_bytes;
    set_attributes(params, kernel);
    return set_arguments(params, kernel->function, words);
}

cw_status cw_launch_params_queue(cw_launch_params *params, CUstream stream) {
    const CUDA_KERNEL_NODE_PARAMS *p = &params->kernel;
    const CUlaunchConfig config = {.gridDimX = p->gridDimX,
                                   .gridDimY = p->gridDimY,
                                   .gridDimZ = p->gridDimZ,
                                   .blockDimX = p->blockDimX,
                                   .blockDimY = p->blockDimY,
                                   .blockDimZ = p->blockDimZ,
                                   .sharedMemBytes = p->sharedMemBytes,
                                   .hStream = stream,
                                   .attrs = params->attributes,
                                   .numAttrs = params->attribute_count};
    return CW_CU(cuLaunchKernelEx, &config, p->func, p->kernelParams, NULL);
}

void cw_launch_params_free(cw_launch_params *params) {
    cw_vec_free(&params->arguments);
}

static bool has_copy_kernel(cw_context *context) {
    CUfunction function;
    return cw_builtin_get(context, CW_BUILTIN_COPY_FILL, &function) == CW_OK;
}

static cw_status get_attributes(cw_context *context, const cw_step *step,
                                cw_kernel_attributes *out) {
    CUfunction function;
    uint32_t cluster_width;
    CW_TRY(get_function(context, &step->as.kernel, &function));
    CW_TRY(cw_driver_function_attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS, &out->registers));
    CW_TRY(cw_driver_function_attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                                        &out->static_shared_bytes));
    CW_TRY(cw_driver_function_attribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
                                        &cluster_width));
    out->has_clusters = cluster_width;
    return CW_OK;
}

const cw_device_queries cw_driver_queries = {has_copy_kernel, get_attributes};
