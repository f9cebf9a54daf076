#include "exec/call.h"

static cw_status gather_arguments(cw_call *call, const cw_program *program,
                                  const cw_graph_node *node, cw_locator *locator) {
    const size_t count = cw_kernel_node_function(node)->code->param_count;
    CW_TRY(cw_vec_reserve(&call->arguments, count));
    CW_TRY(cw_vec_reserve(&call->words, count));
    for (size_t i = 0; i < count; i++) {
        const cw_operand argument = cw_program_operand(program, node, i);
        uint64_t *word = &call->words.items[i];
        *word = argument.as.bits;
        if (cw_kind_is_memory(argument.kind))
            CW_TRY_AT(cw_device_address_of(locator, argument, word), ".args[%zu]", i);
        call->arguments.items[i] =
            argument.kind == CW_VALUE_BYTES ? (void *)argument.as.bytes : word;
    }
    return CW_OK;
}

static void gather_attributes(cw_call *call, const cw_graph_node *node) {
    const uint8_t *cluster = node->as.kernel.cluster;
    CUlaunchAttribute *next = call->attributes;
    if (*cluster)
        *next++ = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                      .value.clusterDim = {cluster[0], cluster[1], cluster[2]}};
    if (node->as.kernel.cooperative)
        *next++ =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    if (node->as.kernel.priority)
        *next++ = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PRIORITY,
                                      .value.priority = node->as.kernel.priority};
    call->attribute_count = (unsigned)(next - call->attributes);
}

cw_status cw_call_prepare(cw_call *call, const cw_program *program, const cw_graph_node *node,
                          cw_locator *locator) {
    uint32_t grid[3];
    CW_TRY(cw_kernel_node_grid(program, node, grid));
    call->empty = !grid[0] || !grid[1] || !grid[2];
    for (size_t i = 0; call->empty && i < 3; i++)
        grid[i] = cw_kernel_node_cluster(node, i);
    CW_TRY(gather_arguments(call, program, node, locator));
    const uint16_t *block = node->as.kernel.block;
    CUfunction function;
    CW_TRY(cw_function_prepare(node->as.kernel.record->function,
                               cw_kernel_node_requirements(node, grid), &function));
    gather_attributes(call, node);

    call->params = (CUDA_KERNEL_NODE_PARAMS){.func = function,
                                             .gridDimX = grid[0],
                                             .gridDimY = grid[1],
                                             .gridDimZ = grid[2],
                                             .blockDimX = block[0],
                                             .blockDimY = block[1],
                                             .blockDimZ = block[2],
                                             .sharedMemBytes = node->as.kernel.shared_bytes,
                                             .kernelParams = call->arguments.items};
    return CW_OK;
}

cw_status cw_call_launch(cw_call *call, CUstream stream) {
    const CUDA_KERNEL_NODE_PARAMS *p = &call->params;
    const CUlaunchConfig config = {.gridDimX = p->gridDimX,
                                   .gridDimY = p->gridDimY,
                                   .gridDimZ = p->gridDimZ,
                                   .blockDimX = p->blockDimX,
                                   .blockDimY = p->blockDimY,
                                   .blockDimZ = p->blockDimZ,
                                   .sharedMemBytes = p->sharedMemBytes,
                                   .hStream = stream,
                                   .attrs = call->attributes,
                                   .numAttrs = call->attribute_count};
    return CW_CU(cuLaunchKernelEx, &config, p->func, p->kernelParams, NULL);
}

void cw_call_free(cw_call *call) {
    cw_vec_free(&call->arguments);
    cw_vec_free(&call->words);
}
