#include "exec/appetite.h"

static uint32_t at_least(uint32_t floor, uint32_t value) {
    return value > floor ? value : floor;
}

/* Below these floors, a multiprocessor runs out of threads or of blocks first. */
cw_status cw_appetite_of(const CUDA_KERNEL_NODE_PARAMS *params, bool has_attributes,
                         cw_appetite *out) {
    enum { FEW_REGISTERS = 32, LITTLE_SHARED = 2048 };
    uint32_t registers, shared_bytes, cluster;
    CW_TRY(cw_driver_function_attribute(params->func, CU_FUNC_ATTRIBUTE_NUM_REGS, &registers));
    CW_TRY(cw_driver_function_attribute(params->func, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                                        &shared_bytes));
    CW_TRY(cw_driver_function_attribute(params->func, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
                                        &cluster));
    *out = (cw_appetite){.threads = params->blockDimX * params->blockDimY * params->blockDimZ,
                         .registers = at_least(FEW_REGISTERS, registers),
                         .shared_bytes =
                             at_least(LITTLE_SHARED, shared_bytes + params->sharedMemBytes),
                         .unusual = has_attributes || cluster};
    return CW_OK;
}

bool cw_could_overtake(cw_appetite later, cw_appetite earlier) {
    return earlier.unusual || later.unusual || later.threads < earlier.threads ||
           later.registers < earlier.registers || later.shared_bytes < earlier.shared_bytes;
}
