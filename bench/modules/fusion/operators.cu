// Generic operators, as small C frameworks for neural networks have them. Each takes a count, and a
// stride for each vector.
#include "operators.h"

// Such frameworks use a 2D grid where one dimension might be too short, and make it linear.
static __device__ int linear_index() {
    return (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
}

extern "C" __global__ void fill(int n, float value, float *x, int x_stride) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        x[i * x_stride] = value;
}

extern "C" __global__ void scal(int n, float alpha, float *x, int x_stride) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        x[i * x_stride] *= alpha;
}

extern "C" __global__ void copy(int n, float *x, int x_stride, float *y, int y_stride) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i * y_stride] = x[i * x_stride];
}

extern "C" __global__ void axpy(int n, float alpha, float *x, int x_stride, float *y,
                                int y_stride) {
    int i = linear_index();
    if (i < n)
        y[i * y_stride] += alpha * x[i * x_stride];
}

extern "C" __global__ void mul(int n, float *x, int x_stride, float *y, int y_stride) {
    int i = linear_index();
    if (i < n)
        y[i * y_stride] *= x[i * x_stride];
}

static __device__ float apply(activation kind, float x) {
    switch (kind) {
    case LOGISTIC:
        return 1 / (1 + expf(-x));
    case TANH:
        return tanhf(x);
    case RELU:
        return x > 0 ? x : 0;
    case ELU:
        return x >= 0 ? x : expf(x) - 1;
    default:
        return x;
    }
}

extern "C" __global__ void activate(int n, float *x, int x_stride, activation kind) {
    int i = linear_index();
    if (i < n)
        x[i * x_stride] = apply(kind, x[i * x_stride]);
}

// `x` is a batch of items, each of which has `channels` planes of `area` elements.
extern "C" __global__ void add_bias(int n, float *x, float *biases, int channels, int area) {
    int i = linear_index();
    if (i >= n)
        return;
    int position = i % area;
    int channel = i / area % channels;
    int item = i / area / channels;
    x[(item * channels + channel) * area + position] += biases[channel];
}
