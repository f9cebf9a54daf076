// Kernels whose summaries must be the same with optimisation and with -G.
#include <cassert>
#include <cooperative_groups.h>
#include <cstdio>

struct Large {
    float *out;
    const float *in;
    int extents[60];
    double *unused;
};

struct Pitched {
    char *data;
    size_t pitch;
    __device__ float &at(size_t row, int column) const {
        return reinterpret_cast<float *>(data + row * pitch)[column];
    }
};

__constant__ Pitched image;

__device__ __noinline__ float element(const Large &large, int i) {
    return large.in[large.extents[i]];
}

__device__ int sum(const int *values, int count) {
    return count < 2 ? *values : sum(values, count / 2) + sum(values + count / 2, count / 2);
}

extern "C" {

__global__ void by_reference(Large large) {
    *large.out = element(large, threadIdx.x);
}

__global__ void local_array(Pitched out, int chosen) {
    float column[8];
    for (int row = 0; row < 8; row++)
        column[row] = image.at(row, threadIdx.x);
    out.at(0, threadIdx.x) = column[chosen];
}

__global__ void shuffled(const int *in, int *out) {
    const auto own = reinterpret_cast<size_t>(in + threadIdx.x);
    *out = *reinterpret_cast<const int *>(__shfl_sync(~0U, own, 0));
}

__global__ void recursive(const int *in, int *out, int count) {
    assert(count);
    *out = sum(in, count);
    cooperative_groups::this_grid().sync();
}

__global__ void prints(const double *number, const char *text, void *address) {
    printf("%d %f %s %p\n", 1, *number, text, address);
}

__global__ void scatters(float *const *rows) {
    *rows[threadIdx.x] = 0;
}

/* Here and below, a and b are two parts of one array. */
__global__ void alternates(float3 *a, float3 *b, int step) {
    (a + (b - a) * (step & 1))[threadIdx.x].x = 1;
}

__global__ void copies_across(int *a, int *b, int n) {
    const ptrdiff_t distance = b - a;
    for (int *p = a + threadIdx.x; p < a + n; p += blockDim.x)
        p[distance] = *p;
}

__global__ void copies_range(float *out, const float *begin, const float *end) {
    const size_t n = end - begin;
    for (size_t i = 0; i < n; i++)
        out[i] = begin[i];
}
}
