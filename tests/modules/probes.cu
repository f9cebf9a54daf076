// Small kernels with which the tests look at the device.
#include <cooperative_groups.h>

__constant__ int first = 1, middle = 2, last = 3;
static __constant__ int hidden = 7;
namespace {
__constant__ int nameless = 8;
}
__constant__ int *target;
__constant__ unsigned char big[60000];
__device__ int counter = 40;
__device__ int *counter_address = &counter;
__managed__ int shared_with_host = 5;

__global__ void read_constants(int *out) {
    out[0] = first;
    out[1] = middle;
    out[2] = last;
}

__global__ void read_private(int *out) {
    *out = 10 * hidden + nameless;
}

__global__ void read_big(unsigned *out, unsigned index) {
    *out = big[index];
}

__global__ void store(int *out, int value) {
    *out = value;
}

__global__ void store_through_constant(int value) {
    *target = value;
}

__global__ void add(int *out, const int *in, int amount, unsigned count) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        out[i] = in[i] + amount;
}

// Slow and not atomic, so that two at once lose a count.
__global__ void count() {
    const int seen = *(volatile int *)&counter;
    __nanosleep(20000);
    counter = seen + 1;
}

__global__ void report_grid(unsigned *out) {
    out[0] = gridDim.x;
    out[1] = gridDim.y;
    out[2] = gridDim.z;
}

// Holds its stream until the host sets the flag, or for about ten seconds.
__global__ void gate(const volatile int *open) {
    for (int i = 0; !*open && i < 100000; i++)
        __nanosleep(100000);
}

__global__ void scale(float *data, float factor) {
    *data *= factor;
}

extern "C" __global__ void untyped(void *, int) {
}

__global__ void __launch_bounds__(128) bounded() {
}

__global__ void use_shared(unsigned *out, unsigned bytes) {
    __shared__ unsigned fixed[4];
    extern __shared__ unsigned char dynamic[];
    fixed[threadIdx.x % 4] = 1;
    dynamic[bytes - 1] = 41;
    __syncthreads();
    *out = fixed[bytes % 4] + dynamic[bytes - 1];
}

struct alignas(128) Aligned {
    int words[32];
};

struct Large {
    int words[1000];
};

__global__ void take_structs(int *out, short small, int4 vector, const Aligned aligned,
                             const Large large) {
    out[0] = small;
    out[1] = vector.w;
    out[2] = aligned.words[31];
    out[3] = large.words[999];
}

__global__ void crash() {
    __trap();
}

// Appends the constant `first` to a list whose first word is its length.
__global__ void log_first(int *list) {
    list[++list[0]] = first;
}

__global__ void report_cluster(unsigned *out) {
    out[0] = gridDim.x;
#if __CUDA_ARCH__ >= 900
    out[1] = cooperative_groups::this_cluster().num_blocks();
#endif
}

// Each block counts itself, and then notes what all of them made of the count.
__global__ void meet(unsigned *arrived, unsigned *agreed) {
    if (threadIdx.x == 0)
        atomicAdd(arrived, 1);
    cooperative_groups::this_grid().sync();
    if (threadIdx.x == 0 && *(volatile unsigned *)arrived == gridDim.x)
        atomicAdd(agreed, 1);
}
