// Kernels that use each typedef as a template argument and in a parameter list. Their namespace
// tells the test which typedef that is.
#include <cuComplex.h>
#include <cuda.h>
#include <cuda_awbarrier_primitives.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <stdint.h>

template <class T> struct Box {};

#define USE(type)                                                                       \
    namespace of_##type {                                                               \
        template <class T> __global__ void k(Box<const T>, const T *, T *const *) {     \
        }                                                                               \
        template __global__ void k<type>(Box<const type>, const type *, type *const *); \
        template __global__ void k<void>(Box<const void>, const void *, void *const *); \
    }

// clang-format off
USE(half) USE(nv_half) USE(__nv_half) USE(half2) USE(nv_half2) USE(__nv_half2) USE(__nv_half_raw)
USE(__nv_half2_raw) USE(nv_bfloat16) USE(nv_bfloat162) USE(__nv_fp8_storage_t)
USE(__nv_fp8x2_storage_t) USE(__nv_fp8x4_storage_t) USE(cuComplex) USE(cuFloatComplex)
USE(cuDoubleComplex) USE(cudaTextureObject_t) USE(cudaSurfaceObject_t) USE(__mbarrier_t)
USE(__mbarrier_token_t) USE(cudaError_t) USE(cudaDataType) USE(cudaArray_t) USE(cudaArray_const_t)
USE(cudaStream_t) USE(cudaEvent_t) USE(cudaGraphExec_t) USE(cuuint32_t) USE(cuuint64_t)
USE(CUdeviceptr) USE(CUtexObject) USE(CUsurfObject) USE(CUdevice) USE(CUtensorMap) USE(CUresult)
USE(CUarray) USE(CUstream) USE(CUevent) USE(CUgraphExec) USE(ushort) USE(uint) USE(ulong)
USE(clock_t) USE(off_t) USE(__int128_t) USE(__uint128_t)

// These need no table: they are structs, or the parser knows them.
USE(__nv_fp8_e4m3) USE(__nv_fp8x2_e5m2) USE(__nv_bfloat16_raw) USE(__nv_bfloat162_raw) USE(float4)
USE(uchar4) USE(dim3) USE(cudaPitchedPtr) USE(size_t) USE(ssize_t) USE(ptrdiff_t) USE(int8_t)
USE(uint16_t) USE(int32_t) USE(uint64_t) USE(uintptr_t) USE(intmax_t) USE(int_fast16_t)
USE(uint_least8_t)

#if CUDA_VERSION >= 12040
USE(cudaGraphConditionalHandle) USE(cudaGraphDeviceNode_t) USE(CUgraphConditionalHandle)
USE(CUgraphDeviceNode)
#endif

#if CUDA_VERSION >= 12080
#include <cuda_fp4.h>
#include <cuda_fp6.h>
USE(__nv_fp6_storage_t) USE(__nv_fp4_storage_t) USE(__nv_fp4x2_storage_t) USE(__nv_fp6x2_storage_t)
USE(__nv_fp4x4_storage_t) USE(__nv_fp6x4_storage_t) USE(__nv_fp6_e2m3) USE(__nv_fp4x2_e2m1)
#endif

#if __has_include(<curand_kernel.h>)
#include <curand_kernel.h>
USE(curandState) USE(curandState_t) USE(curandStateXORWOW_t) USE(curandStateMRG32k3a_t)
USE(curandStateMtgp32_t) USE(curandStatePhilox4_32_10_t) USE(curandStateSobol32_t)
USE(curandStateSobol64_t) USE(curandStateScrambledSobol32_t) USE(curandStateScrambledSobol64_t)
USE(mtgp32_kernel_params_t) USE(mtgp32_params_fast_t) USE(curandDiscreteDistribution_t)
#endif

#if __has_include(<cufft.h>)
#include <cufft.h>
USE(cufftComplex) USE(cufftDoubleComplex) USE(cufftReal) USE(cufftDoubleReal)
#endif

#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
USE(cublasDataType_t)
#endif
    // clang-format on
