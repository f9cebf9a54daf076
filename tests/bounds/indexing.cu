// The ways in which real kernels compute addresses, for compiled.c.
#include <cassert>
#include <cooperative_groups.h>

#define KERNEL extern "C" __global__ void

static __device__ int thread_x() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

static __device__ int thread_y() {
    return blockIdx.y * blockDim.y + threadIdx.y;
}

__constant__ int length;
__constant__ float *destination;
__device__ float table[64];

// ---- Guards ----

KERNEL axpy(const float *x, float *y, float a, int n) {
    const int i = thread_x();
    if (i < n)
        y[i] += a * x[i];
}

KERNEL strided(float *y, int first, int stride, int n) {
    const int i = thread_x();
    if (i < n)
        y[first + i * stride] = 1;
}

KERNEL stencil(const float *in, float *out, int width, int height, int pitch) {
    const int x = thread_x(), y = thread_y(), i = y * pitch + x;
    if (x > 0 && y > 0 && x < width - 1 && y < height - 1)
        out[i] = in[i - 1] + in[i + 1] + in[i - pitch] + in[i + pitch];
}

KERNEL linear_grid(float *y, size_t n) {
    const size_t i = (blockIdx.y * size_t{gridDim.x} + blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = 1;
}

KERNEL optional(float *y, const float *bias) {
    y[thread_x()] = bias ? bias[threadIdx.x] : 0;
}

KERNEL one_thread(float *y, int chosen) {
    if (thread_x() == chosen)
        y[thread_x()] = 1;
}

// ---- Arithmetic ----

KERNEL clamped(float *buffer) {
    buffer[min(thread_x(), length)] = 1;
}

KERNEL transpose(const float *in, float *out, int rows, int columns) {
    const int i = thread_x();
    if (i < rows * columns)
        out[i % columns * rows + i / columns] = in[i];
}

KERNEL wide_rows(float *out, size_t n, size_t columns, size_t pitch) {
    const size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
    if (i < n)
        out[i / columns * pitch + i % columns] = 1;
}

KERNEL signed_channels(char *a, char *b, char *c, char *d, char *e, int first) {
    const int i = first + thread_x();
    a[i % 3] = b[i % 7] = c[i % 10] = d[i % 32] = e[(i + 1L) % 100] = 1;
}

KERNEL unsigned_channels(char *a, char *b, char *c, char *d, char *e, unsigned first) {
    const unsigned i = first + thread_x();
    a[i % 3] = b[i % 7] = c[i % 10] = d[i % 32] = e[(i + 1UL) % 100] = 1;
}

KERNEL warps(float *lanes, float *sums) {
    lanes[thread_x() & 31] = 1;
    sums[thread_x() >> 5] = 1;
}

KERNEL padded(const float *in, float *out, int n) {
    const int i = thread_x();
    out[i] = in[i < n ? i : 0];
}

KERNEL vectors(const float4 *in, double2 *out, int n) {
    const int i = thread_x();
    if (i < n) {
        const float4 v = __ldcs(in + i);
        out[i] = make_double2(v.x + v.y, v.z + v.w);
    }
}

// ---- Loops ----

KERNEL grid_stride(float *y, int n) {
    for (int i = thread_x(); i < n; i += gridDim.x * blockDim.x)
        y[i] = 1;
}

KERNEL wide_grid_stride(float *y, size_t n) {
    for (size_t i = thread_x(); i < n; i += size_t{gridDim.x} * blockDim.x)
        y[i] = 1;
}

KERNEL unrolled_grid_stride(float *y, long n) {
    const unsigned stride = gridDim.x * blockDim.x;
#pragma unroll 4
    for (long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride)
        y[i] = 1;
}

KERNEL unrolled_block_stride(float *y, int n) {
#pragma unroll 4
    for (int i = threadIdx.x; i < n; i += 128)
        y[i] = 1;
}

KERNEL row_sums(const float *matrix, float *sums, int rows, int columns) {
    const int row = thread_x();
    if (row >= rows)
        return;
    float sum = 0;
    for (int k = 0; k < columns; k++)
        sum += matrix[row * columns + k];
    sums[row] = sum;
}

KERNEL multiply(const float *a, const float *b, float *c, int n) {
    const int x = thread_x(), y = thread_y();
    if (x >= n || y >= n)
        return;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
}

KERNEL backwards(float *y, int n) {
    for (int i = n - 1 - threadIdx.x; i >= 0; i -= blockDim.x)
        y[i] = 1;
}

KERNEL find_zero(const int *values, int *found, int n) {
    int i = 0;
    while (i < n && values[i])
        i++;
    *found = i;
}

// ---- Shared memory and cooperative launches ----

KERNEL reduce(const float *in, float *out) {
    extern __shared__ float partial[];
    partial[threadIdx.x] = in[thread_x()];
    for (unsigned half = blockDim.x / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        out[blockIdx.x] = partial[0];
}

KERNEL two_phases(float *y, int synchronizes) {
    y[thread_x()] = 1;
    if (synchronizes)
        cooperative_groups::this_grid().sync();
    y[thread_x()] += y[0];
}

KERNEL syncs_if_it_can(float *y) {
    const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    if (grid.is_valid())
        grid.sync();
    y[thread_x()] = 1;
}

// ---- Where addresses come from ----

struct view {
    float *data;
    int count;
    int stride;
};

KERNEL in_struct(view v) {
    const int i = thread_x();
    if (i < v.count)
        v.data[i * v.stride] = 1;
}

KERNEL in_variables() {
    destination[thread_x()] = table[threadIdx.x];
}

static __device__ __noinline__ void put(float *row, int i, int n) {
    if (i < n)
        row[i] = 1;
}

KERNEL through_call(float *y, int n) {
    put(y, thread_x(), n);
    put(y + n, thread_x(), n);
}

// ---- What depends on memory ----

KERNEL gather(const int *indices, const float *in, float *out) {
    out[thread_x()] = in[indices[thread_x()]];
}

KERNEL histogram(const unsigned char *bytes, int *counts) {
    atomicAdd(&counts[bytes[thread_x()]], 1);
}

KERNEL masked(const int *mask, float *some, float *all) {
    if (mask[thread_x()])
        some[thread_x()] = 1;
    all[thread_x()] = 1;
}

KERNEL asserts(const int *values, float *y) {
    assert(values[thread_x()] >= 0);
    y[thread_x()] = 1;
}
