// What host.cu calls.
#ifndef FACTOR
#define FACTOR 3
#endif

static __constant__ unsigned bias = 100;
const __constant__ unsigned folded = FACTOR;

__device__ unsigned combine(unsigned sum, unsigned value) {
    return sum * folded + value + bias;
}

__device__ float multiply(float a, float b) {
    return a * b;
}

#ifdef WITH_KERNEL
template <int N> __global__ void store(int *x) {
    *x = N;
}

template __global__ void store<3>(int *);
#endif
