// The eight kernels of bench/elementwise_chain.c, fused and vectorised by hand.

struct stages {
    float sixth, seventh, last;
};

static __device__ stages compute(float x, float z) {
    float value = 1.5f * x + 0.25f;
    value = value > 0 ? value : 0.1f * value;
    value += 0.75f * z;
    value = (0.3f * value + 0.9f) * value - 0.2f;
    const float sixth = fminf(fmaxf(value, -0.7f), 2.5f);
    const float seventh = (sixth - 0.4f) * 1.3f;
    return {sixth, seventh, seventh * fabsf(seventh)};
}

// `sixth` and `seventh` receive the results of those stages, unless they are null.
extern "C" __global__ void whole_chain(float4 *__restrict__ y, const float4 *__restrict__ x,
                                       const float4 *__restrict__ z, float4 *__restrict__ sixth,
                                       float4 *__restrict__ seventh, unsigned count) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count / 4)
        return;
    const float4 xs = x[i], zs = z[i];
    const stages a = compute(xs.x, zs.x), b = compute(xs.y, zs.y);
    const stages c = compute(xs.z, zs.z), d = compute(xs.w, zs.w);
    if (sixth)
        sixth[i] = {a.sixth, b.sixth, c.sixth, d.sixth};
    if (seventh)
        seventh[i] = {a.seventh, b.seventh, c.seventh, d.seventh};
    y[i] = {a.last, b.last, c.last, d.last};
}
