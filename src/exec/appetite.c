#include "exec/appetite.h"

static cw_status raise_to(uint32_t *need, CUfunction function, CUfunction_attribute attribute) {
    int value = 0;
    CW_TRY(CW_CU(cuFuncGetAttribute, &value, attribute, function));
    *need = (uint32_t)value > *need ? (uint32_t)value : *need;
    return CW_OK;
}

/* Below these floors, a multiprocessor runs out of threads or of blocks first. */
cw_status cw_appetite_of(const CUDA_KERNEL_NODE_PARAMS *params, bool has_attributes,
                         cw_appetite *out) {
    enum { FEW_REGISTERS = 32, LITTLE_SHARED = 2048 };
    uint32_t cluster = 0;
    *out = (cw_appetite){.threads = params->blockDimX * params->blockDimY * params->blockDimZ,
                         .registers = FEW_REGISTERS};
    CW_TRY(raise_to(&out->registers, params->func, CU_FUNC_ATTRIBUTE_NUM_REGS));
    CW_TRY(raise_to(&out->shared_bytes, params->func, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
    CW_TRY(raise_to(&cluster, params->func, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH));
    out->shared_bytes += params->sharedMemBytes;
    out->shared_bytes = out->shared_bytes > LITTLE_SHARED ? out->shared_bytes : LITTLE_SHARED;
    out->unusual = has_attributes || cluster;
    return CW_OK;
}

bool cw_could_overtake(cw_appetite later, cw_appetite earlier) {
    return earlier.unusual || later.unusual || later.threads < earlier.threads ||
           later.registers < earlier.registers || later.shared_bytes < earlier.shared_bytes;
}
