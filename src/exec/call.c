#include "exec/call.h"

#include "exec/place.h"
#include "module/kernel.h"

static cw_status gather_arguments(cw_call *call, const cw_program *program,
                                  const cw_graph_node *node, const uint64_t *locals) {
    const size_t count = node->as.kernel.record->code->param_count;
    CW_TRY(cw_vec_reserve(&call->arguments, count));
    CW_TRY(cw_vec_reserve(&call->words, count));
    for (size_t i = 0; i < count; i++) {
        const cw_operand argument = cw_program_operand(program, node, i);
        uint64_t *word = &call->words.items[i];
        *word = argument.as.bits;
        if (cw_kind_is_memory(argument.kind))
            CW_TRY_AT(cw_device_address_of(program->context, argument, locals, word), ".args[%zu]",
                      i);
        call->arguments.items[i] =
            argument.kind == CW_VALUE_BYTES ? (void *)argument.as.bytes : word;
    }
    return CW_OK;
}

cw_status cw_call_prepare(cw_call *call, const cw_program *program, const cw_graph_node *node,
                          const uint64_t *locals) {
    uint32_t grid[3];
    CW_TRY(cw_kernel_node_grid(program, node, grid));
    CW_TRY(gather_arguments(call, program, node, locals));
    const uint16_t *block = node->as.kernel.block;
    CUfunction function;
    CW_TRY(cw_kernel_prepare(node->as.kernel.record, (uint32_t)block[0] * block[1] * block[2],
                             node->as.kernel.shared_bytes, &function));
    call->empty = !grid[0] || !grid[1] || !grid[2];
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

void cw_call_free(cw_call *call) {
    cw_vec_free(&call->arguments);
    cw_vec_free(&call->words);
}
