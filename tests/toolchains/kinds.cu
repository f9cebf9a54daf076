// What compilers spell, lay out and link in ways of their own. read.c says what it must read as.
#include <cstdio>

struct Pair {
    int key;
    double value;
};

namespace fx {
__constant__ float gain = 3.0f;
template <typename T> __constant__ T level = T(1.5);
static __constant__ short taps[4] = {1, -2, 3};
__device__ Pair pair = {7, 0.25};
__device__ int counters[1000];
__device__ int *cursor = &counters[3];
} // namespace fx

static __constant__ int steps[2] = {5, 6};

namespace {
__constant__ long long hidden[2] = {-1, 9};
}

// Clang may drop or fold what is private, unless the host uses it.
const void *private_constants[] = {fx::taps, steps, hidden};

namespace fx {
template <typename T, int N> __global__ void blur(T *out, unsigned count) {
    __shared__ T staged[N];
    staged[threadIdx.x] = level<T> * gain + taps[count % 4];
    __syncthreads();
    out[threadIdx.x] = staged[count];
}
template __global__ void blur<double, 32>(double *, unsigned);
} // namespace fx

static __global__ void local(int *out, char index) {
    static int calls;
    *out = steps[index] + hidden[index] + atomicAdd(&calls, 1);
}
const void *private_kernel = (const void *)local;

__global__ void mixed(char a, int4 b, Pair c, float d, int *out) {
    extern __shared__ int scratch[];
    scratch[c.key] = a + b.w + d;
    *out = scratch[0];
}

extern "C" __global__ void __launch_bounds__(256) greet() {
    printf("hello %d %s\n", *fx::cursor + fx::pair.key, __func__);
}
