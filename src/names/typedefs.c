#include "names/typedefs.h"

#include "base/vec.h"
#include "names/syntax.h"

enum {
    UCHAR = CW_SPEC_UNSIGNED | CW_SPEC_CHAR,
    USHORT = CW_SPEC_UNSIGNED | CW_SPEC_SHORT,
    UINT = CW_SPEC_UNSIGNED | CW_SPEC_INT,
    ULONG = CW_SPEC_UNSIGNED | CW_SPEC_LONG,
    ULONGLONG = ULONG | CW_SPEC_LONG_LONG
};

/* These are the ones that device code can use. tests/modules/names/typedefs.cu instantiates each.
 * Types such as float4 and __nv_fp8_e4m3 are structs of those names, and the parser knows
 * <stdint.h>. */
static const cw_typedef typedefs[] = {
    /* Narrow floating-point types */
    {"half", .tag = "__half"},
    {"nv_half", .tag = "__half"},
    {"__nv_half", .tag = "__half"},
    {"half2", .tag = "__half2"},
    {"nv_half2", .tag = "__half2"},
    {"__nv_half2", .tag = "__half2"},
    {"__nv_half_raw", .tag = "__half_raw"},
    {"__nv_half2_raw", .tag = "__half2_raw"},
    {"nv_bfloat16", .tag = "__nv_bfloat16"},
    {"nv_bfloat162", .tag = "__nv_bfloat162"},
    {"__nv_fp8_storage_t", .specifiers = UCHAR},
    {"__nv_fp6_storage_t", .specifiers = UCHAR},
    {"__nv_fp4_storage_t", .specifiers = UCHAR},
    {"__nv_fp4x2_storage_t", .specifiers = UCHAR},
    {"__nv_fp8x2_storage_t", .specifiers = USHORT},
    {"__nv_fp6x2_storage_t", .specifiers = USHORT},
    {"__nv_fp4x4_storage_t", .specifiers = USHORT},
    {"__nv_fp8x4_storage_t", .specifiers = UINT},
    {"__nv_fp6x4_storage_t", .specifiers = UINT},

    /* Complex numbers, and cuFFT */
    {"cuComplex", .tag = "float2"},
    {"cuFloatComplex", .tag = "float2"},
    {"cufftComplex", .tag = "float2"},
    {"cuDoubleComplex", .tag = "double2"},
    {"cufftDoubleComplex", .tag = "double2"},
    {"cufftReal", .specifiers = CW_SPEC_FLOAT},
    {"cufftDoubleReal", .specifiers = CW_SPEC_DOUBLE},

    /* The Runtime API */
    {"cudaTextureObject_t", .specifiers = ULONGLONG},
    {"cudaSurfaceObject_t", .specifiers = ULONGLONG},
    {"cudaGraphConditionalHandle", .specifiers = ULONGLONG},
    {"__mbarrier_t", .specifiers = ULONG},
    {"__mbarrier_token_t", .specifiers = ULONG},
    {"cudaError_t", .tag = "cudaError"},
    {"cudaDataType", .tag = "cudaDataType_t"},
    {"cublasDataType_t", .tag = "cudaDataType_t"},
    {"cudaArray_t", .tag = "cudaArray", .is_pointer = true},
    {"cudaArray_const_t", .tag = "cudaArray", .specifiers = CW_SPEC_CONST, .is_pointer = true},
    {"cudaStream_t", .tag = "CUstream_st", .is_pointer = true},
    {"cudaEvent_t", .tag = "CUevent_st", .is_pointer = true},
    {"cudaGraphExec_t", .tag = "CUgraphExec_st", .is_pointer = true},
    {"cudaGraphDeviceNode_t", .tag = "CUgraphDeviceUpdatableNode_st", .is_pointer = true},

    /* The Driver API */
    {"cuuint32_t", .specifiers = UINT},
    {"cuuint64_t", .specifiers = ULONG},
    {"CUgraphConditionalHandle", .specifiers = ULONG},
    {"CUdeviceptr", .specifiers = ULONGLONG},
    {"CUtexObject", .specifiers = ULONGLONG},
    {"CUsurfObject", .specifiers = ULONGLONG},
    {"CUdevice", .specifiers = CW_SPEC_INT},
    {"CUtensorMap", .tag = "CUtensorMap_st"},
    {"CUresult", .tag = "cudaError_enum"},
    {"CUarray", .tag = "CUarray_st", .is_pointer = true},
    {"CUstream", .tag = "CUstream_st", .is_pointer = true},
    {"CUevent", .tag = "CUevent_st", .is_pointer = true},
    {"CUgraphExec", .tag = "CUgraphExec_st", .is_pointer = true},
    {"CUgraphDeviceNode", .tag = "CUgraphDeviceUpdatableNode_st", .is_pointer = true},

    /* cuRAND */
    {"curandState", .tag = "curandStateXORWOW"},
    {"curandState_t", .tag = "curandStateXORWOW"},
    {"curandStateXORWOW_t", .tag = "curandStateXORWOW"},
    {"curandStateMRG32k3a_t", .tag = "curandStateMRG32k3a"},
    {"curandStateMtgp32_t", .tag = "curandStateMtgp32"},
    {"curandStatePhilox4_32_10_t", .tag = "curandStatePhilox4_32_10"},
    {"curandStateSobol32_t", .tag = "curandStateSobol32"},
    {"curandStateSobol64_t", .tag = "curandStateSobol64"},
    {"curandStateScrambledSobol32_t", .tag = "curandStateScrambledSobol32"},
    {"curandStateScrambledSobol64_t", .tag = "curandStateScrambledSobol64"},
    {"mtgp32_kernel_params_t", .tag = "mtgp32_kernel_params"},
    {"mtgp32_params_fast_t", .tag = "mtgp32_params_fast"},
    {"curandDiscreteDistribution_t", .tag = "curandDiscreteDistribution_st", .is_pointer = true},

    /* What glibc and the compiler declare in every .cu file */
    {"ushort", .specifiers = USHORT},
    {"uint", .specifiers = UINT},
    {"ulong", .specifiers = ULONG},
    {"clock_t", .specifiers = CW_SPEC_LONG},
    {"off_t", .specifiers = CW_SPEC_LONG},
    {"__int128_t", .specifiers = CW_SPEC_INT128},
    {"__uint128_t", .specifiers = CW_SPEC_UNSIGNED | CW_SPEC_INT128},
};

const cw_typedef *cw_typedef_find(cw_text name) {
    for (size_t i = 0; i < CW_COUNT_OF(typedefs); i++)
        if (cw_text_is(name, typedefs[i].name))
            return &typedefs[i];
    return NULL;
}
