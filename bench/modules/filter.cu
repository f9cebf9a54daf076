// For bench/filter.c: a square filter of any radius up to 7, with two ways to treat the edges.
__constant__ int width, height, radius;
__constant__ float weights[15 * 15];

template <typename Edge> __device__ void convolve(float *out, const float *in, Edge edge) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float sum = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++)
            sum += weights[(dy + radius) * (2 * radius + 1) + dx + radius] *
                   in[edge(y + dy, height) * width + edge(x + dx, width)];
    out[y * width + x] = sum;
}

extern "C" __global__ void clamped(float *__restrict__ out, const float *__restrict__ in) {
    convolve(out, in, [](int at, int size) { return min(max(at, 0), size - 1); });
}

extern "C" __global__ void wrapped(float *__restrict__ out, const float *__restrict__ in) {
    convolve(out, in, [](int at, int size) { return (at + size) % size; });
}
