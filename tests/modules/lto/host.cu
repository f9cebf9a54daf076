// Kernels that call functions which a user supplies in another file.
__device__ unsigned combine(unsigned sum, unsigned value);
__device__ float multiply(float a, float b);

namespace fx {
__constant__ unsigned seed = 1;
__constant__ int never_read = 7;
__device__ unsigned launches;
} // namespace fx

static __constant__ unsigned bias = 10;

// `in` has 64 more items than `out`.
extern "C" __global__ void window(unsigned *out, const unsigned *in) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned sum = fx::seed;
#pragma unroll
    for (int k = 0; k < 64; k++)
        sum = combine(sum, in[i + k]);
    out[i] = sum;
}

__global__ void once(unsigned *x) {
    x[0] = combine(fx::seed, x[0]) + bias;
    fx::launches++;
}

__global__ void multiply_add(float *x) {
    x[3] = multiply(x[0], x[1]) + x[2];
}

template <int N> __global__ void store(int *x) {
    *x = N;
}

template __global__ void store<3>(int *);
