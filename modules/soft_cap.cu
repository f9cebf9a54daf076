// For examples/runtime_capture.c and examples/python.
__constant__ float cap;

// Squeezes each value smoothly into (-cap, cap).
__global__ void soft_cap(float *out, const float *in, unsigned count) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        out[i] = cap * tanhf(in[i] / cap);
}
