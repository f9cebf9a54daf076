// One of everything that an image describes. It is built in every format, and each must read alike.
#include <cstdio>

struct Pair {
    int key;
    double value;
};
struct alignas(128) Tile {
    char bytes[128];
};
struct Page {
    char bytes[3000];
};

namespace fx {
__constant__ float gain = 3.0f;
__constant__ short taps[8] = {1, -2, 3};
template <typename T> __constant__ T level = T(1.5);
__device__ Pair pair = {7, 0.25};
__device__ int counters[1000];
__device__ int *cursor = &counters[3];
__managed__ unsigned long long shared_total = 0x1122334455667788;

template <typename T> __global__ void fill(T *out, unsigned count) {
    __shared__ T staged[32];
    staged[threadIdx.x] = level<T> * gain + taps[count % 8];
    __syncthreads();
    out[threadIdx.x] = staged[count];
}
template __global__ void fill<double>(double *, unsigned);
} // namespace fx

extern "C" __global__ void __launch_bounds__(256) greet() {
    printf("hello; /* not a comment */ %d\n", *fx::cursor);
}

__global__ void mixed(char a, int4 b, short c, int *out) {
    extern __shared__ int scratch[];
    scratch[c] = a + b.w;
    *out = scratch[0];
}

__global__ void tiled(char a, const __grid_constant__ Tile tile, int *out) {
    *out = tile.bytes[a];
}

// Over 4352 bytes of parameters, which a cubin describes with records of another kind.
#if 100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__ >= 1201
__global__ void paged(int *out, const __grid_constant__ Page a, const __grid_constant__ Page b) {
    *out = a.bytes[*out] + b.bytes[*out];
}
#endif

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
__global__ void __cluster_dims__(2, 1, 1) clustered(int *out) {
    *out = 1;
}
#endif
