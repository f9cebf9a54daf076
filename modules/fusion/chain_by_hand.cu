// The eight kernels of bench/elementwise_chain.c, fused by hand.

// `sixth` and `seventh` receive the results of those stages, unless they are null.
extern "C" __global__ void whole_chain(float *__restrict__ y, const float *__restrict__ x,
                                       const float *__restrict__ z, float *__restrict__ sixth,
                                       float *__restrict__ seventh, unsigned count) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    float value = 1.5f * x[i] + 0.25f;
    value = value > 0 ? value : 0.1f * value;
    value += 0.75f * z[i];
    value = (0.3f * value + 0.9f) * value - 0.2f;
    value = fminf(fmaxf(value, -0.7f), 2.5f);
    if (sixth)
        sixth[i] = value;
    value = (value - 0.4f) * 1.3f;
    if (seventh)
        seventh[i] = value;
    y[i] = value * fabsf(value);
}
