// Small generic operators, and kernels that limit fusion. A build with -DEDITION=2 differs only in
// add_edition, for tests of reloading.
#include <cstdio>

#ifndef EDITION
#define EDITION 1
#endif

enum { MAX_BLOCK = 256 };

__constant__ float gain;
__constant__ float bias;

struct span {
    float *data;
    int count;
    float factor;
};

static __device__ int thread_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

// ---- Each thread touches only its own elements ----

__global__ void scale(float *out, const float *in, float factor, int n) {
    const int i = thread_index();
    if (i < n)
        out[i] = in[i] * factor;
}

__global__ void add_scalar(float *out, const float *in, float amount, int n) {
    const int i = thread_index();
    if (i < n)
        out[i] = in[i] + amount;
}

__global__ void add(float *out, const float *a, const float *b, int n) {
    const int i = thread_index();
    if (i < n)
        out[i] = a[i] + b[i];
}

__global__ void axpy(float *__restrict__ y, const float *__restrict__ x, float a, int n) {
    const int i = thread_index();
    if (i < n)
        y[i] += a * x[i];
}

__global__ void add_edition(float *out, const float *in, int n) {
    const int i = thread_index();
    if (i < n)
        out[i] = in[i] + EDITION;
}

// For large angles it reads a table of the math library.
__global__ void sine(float *out, const float *in, int n) {
    const int i = thread_index();
    if (i < n)
        out[i] = sinf(in[i]);
}

__global__ void scale_strided(float *out, int out_stride, const float *in, int in_stride,
                              float factor, int n) {
    const int i = thread_index();
    if (i < n)
        out[i * out_stride] = in[i * in_stride] * factor;
}

__global__ void scale_grid_stride(float *out, const float *in, float factor, int n) {
    for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x)
        out[i] = in[i] * factor;
}

// The pitch is in elements.
__global__ void scale_pitched(float *out, const float *in, float factor, int width, int height,
                              int pitch) {
    const int x = thread_index();
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height)
        out[y * pitch + x] = in[y * pitch + x] * factor;
}

__global__ void scale_div_rem(float *out, const float *in, float factor, int width, int n) {
    const int i = thread_index();
    if (i < n) {
        const int row = i / width, column = i % width;
        (out + row * width)[column] = (in + row * width)[column] * factor;
    }
}

__global__ void scale_struct(span out, span in) {
    const int i = thread_index();
    if (i < out.count)
        out.data[i] = in.data[i] * in.factor;
}

__global__ void read_texture(float *out, cudaTextureObject_t texture, int n) {
    const int i = thread_index();
    if (i < n)
        out[i] = tex1Dfetch<float>(texture, i);
}

__global__ void apply_constants(float *out, const float *in, int n) {
    const int i = thread_index();
    if (i < n)
        out[i] = in[i] * gain + bias;
}

__global__ void print_negatives(float *out, const float *in, int n) {
    const int i = thread_index();
    if (i >= n)
        return;
    if (in[i] < 0)
        printf("element %d is %g\n", i, in[i]);
    out[i] = in[i];
}

// For the condition of a loop.
__global__ void count_down(unsigned *left) {
    if (thread_index() == 0)
        --*left;
}

// ---- Threads depend on others of their block, which has at most MAX_BLOCK ----

// Gives one sum for each block, whose size is a power of two.
__global__ void block_reduce(float *sums, const float *in, int n) {
    __shared__ float tile[MAX_BLOCK];
    const int i = thread_index();
    tile[threadIdx.x] = i < n ? in[i] : 0;
    __syncthreads();
    for (unsigned half = blockDim.x / 2; half; half /= 2) {
        if (threadIdx.x < half)
            tile[threadIdx.x] += tile[threadIdx.x + half];
        __syncthreads();
    }
    if (threadIdx.x == 0)
        sums[blockIdx.x] = tile[0];
}

// Every block must be full.
__global__ void block_reverse(float *out, const float *in) {
    const int first = blockIdx.x * blockDim.x;
    out[first + threadIdx.x] = in[first + blockDim.x - 1 - threadIdx.x];
}

// Each thread but the first of a block takes the element before its own.
__global__ void exit_before_barrier(float *out, const float *in, int n) {
    __shared__ float tile[MAX_BLOCK];
    const int i = thread_index();
    if (i >= n)
        return;
    tile[threadIdx.x] = in[i];
    __syncthreads();
    out[i] = tile[threadIdx.x ? threadIdx.x - 1 : 0];
}

// ---- Threads depend on those of other blocks ----

__global__ void stencil(float *out, const float *in, int n) {
    const int i = thread_index();
    if (i < n)
        out[i] = in[max(i - 1, 0)] + in[i] + in[min(i + 1, n - 1)];
}

// Each block reads `width` elements, from half a block further on than the block before.
__global__ void read_windows(float *out, const float *in, int width) {
    const int i = blockIdx.x * (MAX_BLOCK / 2) + threadIdx.x;
    if (threadIdx.x < width && i < 4 * MAX_BLOCK)
        out[thread_index()] = in[i];
}

__global__ void reverse(float *out, const float *in, int n) {
    const int i = thread_index();
    if (i < n)
        out[i] = in[n - 1 - i];
}

__global__ void gather(float *out, const float *in, const int *indices, int n) {
    const int i = thread_index();
    if (i < n)
        out[i] = in[indices[i]];
}

// These count into 16 bins.
__global__ void atomic_histogram(unsigned *bins, const float *in, int n) {
    const int i = thread_index();
    if (i < n)
        atomicAdd(&bins[unsigned(in[i]) % 16], 1);
}

__global__ void histogram_grid_stride(unsigned *bins, const float *in, int n) {
    for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&bins[unsigned(in[i]) % 16], 1);
}
