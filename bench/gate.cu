// For gate.py. The iteration converges long before STEPS, so every build gives the same bits.
__global__ void converge(float *out, const float *in, unsigned count) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    const float term = in[i];
    float sum = 0;
#pragma unroll 50
    for (int step = 0; step < STEPS; step++)
        sum = 0.5f * sum + term;
    out[i] = sum;
}
