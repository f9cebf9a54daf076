// Kernels whose results or limits depend on ptxas's options. Each reads `zero`, so that fixing that
// constant rewrites it.
#include <cuda_fp16.h>

__constant__ int zero;

// The product and the sum state no rounding, so only -fmad=false keeps them apart.
extern "C" __global__ void multiply_add(__half *x) {
    x[3 + zero] = x[0] * x[1] + x[2];
}

__device__ static void wait_for(int *flag) {
    for (int tries = 0; tries < 1000000 && !atomicAdd(flag, 0); tries++)
        ;
}

// For two blocks. The second load finds the old value in L1, unless -dlcm=cg sends it to L2.
extern "C" __global__ void read_twice(int *word, int same) {
    int *has_read = word + 64, *has_written = word + 128, *result = word + 192;
    if (blockIdx.x == 0) {
        atomicExch(has_read, 1 + word[zero]);
        wait_for(has_written);
        *result = word[same];
    } else {
        wait_for(has_read);
        atomicExch(has_written, 1 + atomicExch(word, 42));
    }
}

// Without -maxrregcount=64, it has too many registers for a block of 1,024 threads.
extern "C" __global__ void many_registers(unsigned *x, int rounds) {
    constexpr int COUNT = 80;
    unsigned held[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        held[i] = x[i * blockDim.x + threadIdx.x];
#pragma unroll 1
    for (int round = zero; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            held[i] += held[(i + 1) % COUNT] * held[(i + 37) % COUNT] + 1;
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        x[i * blockDim.x + threadIdx.x] = held[i];
}
