// Element-wise kernels in the style of a neural network library, with size_t indices.

static __device__ size_t global_index() {
    return static_cast<size_t>(blockIdx.x) * blockDim.x + threadIdx.x;
}

extern "C" __global__ void leaky_relu(float *__restrict__ out, const float *__restrict__ in,
                                      size_t count, float slope) {
    const size_t i = global_index();
    if (i >= count)
        return;
    const float value = in[i];
    out[i] = value > 0 ? value : slope * value;
}

extern "C" __global__ void clamp(float *__restrict__ out, const float *__restrict__ in,
                                 size_t count, float low, float high) {
    const size_t i = global_index();
    if (i >= count)
        return;
    out[i] = fminf(fmaxf(in[i], low), high);
}

extern "C" __global__ void standardize(float *__restrict__ out, const float *__restrict__ in,
                                       size_t count, float mean, float inverse_deviation) {
    const size_t i = global_index();
    if (i >= count)
        return;
    out[i] = (in[i] - mean) * inverse_deviation;
}
