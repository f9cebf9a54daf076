// Correct kernels, which tests/check launches wrongly.
#include <cooperative_groups.h>
#include <mma.h>

__constant__ float gain;
__constant__ float offset = 1;
__constant__ int steps;
__constant__ unsigned length;
__constant__ unsigned limit = 100;
__constant__ uint2 extent;
__constant__ float *target;
__device__ float history[16];

struct Frame {
    unsigned count;
    float *pixels;
};

static __device__ unsigned thread_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void affine(float *out, const float *in, unsigned count) {
    const unsigned i = thread_index();
    if (i < count)
        out[i] = in[i] * gain + offset;
}

extern "C" __global__ void plain(float *out, float value, int count) {
    if (static_cast<int>(threadIdx.x) < count)
        out[threadIdx.x] = value;
}

extern "C" __global__ void plain_double(double *out, double value) {
    *out = value * value;
}

// Its types are not what its instructions suggest.
extern "C" __global__ void reinterpret(float *out, float magnitude, int bits) {
    out[0] = __int_as_float(__float_as_int(magnitude) >> 1);
    out[1] = __int_as_float(bits) * 3;
}

__global__ void slow_set(float *out, float value) {
    for (const long long start = clock64(); clock64() - start < 200000;)
        continue;
    *out = value;
}

__global__ void take(float *out, const float *in, int index) {
    *out = in[index];
}

__global__ void clamp_to_length(float *buffer) {
    buffer[min(thread_index(), length)] = 1;
}

__global__ void clamp_to_limit(float *buffer) {
    buffer[min(thread_index(), limit)] = 1;
}

__global__ void clamp_to_height(float *buffer) {
    buffer[min(thread_index(), extent.y)] = 1;
}

__global__ void fill_frame(Frame frame) {
    for (unsigned i = thread_index(); i < frame.count; i += gridDim.x * blockDim.x)
        frame.pixels[i] = 1;
}

__global__ void fill_target() {
    target[thread_index()] = 1;
}

__global__ void remember(int index) {
    history[index] = 1;
}

// What it writes depends on what it reads.
__global__ void scatter(float *out, const int *indices, unsigned count) {
    const unsigned i = thread_index();
    if (i < count && indices[i] >= 0)
        out[indices[i]] = 1;
}

// Its bounds grow with `count`, but no thread certainly reaches them.
__global__ void sometimes_next(float *out, const int *flags, unsigned count) {
    out[count + (flags[0] & 1)] = 1;
}

// One of its writes depends on what it reads, and the other does not.
__global__ void scatter_and_set(float *out, const int *indices, int index) {
    out[indices[0]] = 1;
    out[index] = 2;
}

// It loads the whole word that holds the last byte.
__global__ void last_byte(unsigned *out, const unsigned *bytes, unsigned size) {
    *out = bytes[(size - 1) / 4] >> (size - 1) % 4 * 8 & 255;
}

__global__ void reverse_rows(float *matrix, int columns) {
    extern __shared__ float row[];
    float *own = matrix + static_cast<size_t>(blockIdx.x) * columns;
    for (int i = threadIdx.x; i < columns; i += blockDim.x)
        row[i] = own[i];
    __syncthreads();
    for (int i = threadIdx.x; i < columns; i += blockDim.x)
        own[i] = row[columns - 1 - i];
}

__global__ void two_phases(float *data, int phases) {
    data[thread_index()] = 1;
    if (phases < 2)
        return;
    cooperative_groups::this_grid().sync();
    data[thread_index()] += 1;
}

// Each writes through a loaded pointer, at an offset that is the difference of two others.
__global__ void copy_to_peer(char *const *peers, const char *heap, const float *mine) {
    reinterpret_cast<float *>(
        peers[1] + (reinterpret_cast<const char *>(mine) - heap))[threadIdx.x] = mine[threadIdx.x];
}

__global__ void terminate_copy(char *const *copies, const char *begin, const char *end) {
    copies[threadIdx.x][end - begin] = 0;
}

// The same, with addresses that are given as integers.
__global__ void copy_to_address(size_t peer, size_t heap, const float *mine) {
    *reinterpret_cast<float *>(peer + (reinterpret_cast<size_t>(mine) - heap)) = *mine;
}

__global__ void copy_by_distance(size_t peer, size_t heap, const char *mine) {
    const_cast<char *>(mine)[peer - heap] = *mine;
}

__global__ void scatter_far(float *out, const long long *indices) {
    out[indices[threadIdx.x]] = 1;
}

__global__ void relu(float *data, unsigned count) {
    const unsigned i = thread_index();
    if (i < count && data[i] < 0)
        data[i] = 0;
}

__global__ void relu_if(float *data, float threshold) {
    if ((threshold > 0) & (data[threadIdx.x] < 0))
        data[threadIdx.x] = 0;
}

__global__ void clip_to_steps(int *data) {
    if (data[threadIdx.x] > steps)
        data[threadIdx.x] = 0;
}

__global__ void amplify_positive(float *data, unsigned count) {
    const unsigned i = thread_index();
    if (i < count && data[i] > 0)
        data[i] *= gain;
}

__global__ void clear_tile(float *out) {
    using namespace nvcuda::wmma;
    fragment<accumulator, 16, 16, 16, float> tile;
    fill_fragment(tile, 0);
    store_matrix_sync(out, tile, 16, mem_row_major);
}

extern "C" __global__ void plain_size(float *out, size_t count) {
    if (threadIdx.x < count)
        out[threadIdx.x] = 1;
}

extern "C" __global__ void reinterpret_double(double *out, long long bits) {
    *out = __longlong_as_double(bits) * 3;
}

__global__ void add_bias(float *data, const float *bias) {
    data[threadIdx.x] += bias ? bias[threadIdx.x] : 1;
}

__global__ void publish(float **slot, float *memory) {
    *slot = memory;
}
