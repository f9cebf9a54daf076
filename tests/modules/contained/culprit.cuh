#pragma once

#include "shape.h"

#define KERNEL(name) \
    extern "C" __global__ void name(unsigned *out, const unsigned *in, long long at)

static __device__ __forceinline__ unsigned thread_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

static __device__ __forceinline__ bool goes_wrong(long long at) {
    return thread_index() == CULPRIT && at != RIGHT;
}

// The thread's own index, or the wrong one.
static __device__ __forceinline__ long long pick(unsigned own, long long at) {
    return goes_wrong(at) ? at : own;
}

static __device__ __forceinline__ long long nanoseconds() {
    long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

// How long a thread waits for another, in nanoseconds.
constexpr long long patience = 3'000'000'000;
