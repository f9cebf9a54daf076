// The kernels of the failure scenarios that fuse. Every trial reads this module again, so it has
// no others.
__constant__ float gain;
__constant__ float bias;

__global__ void apply_constants(float *out, const float *in, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = in[i] * gain + bias;
}

__global__ void count_down(unsigned *left) {
    if (blockIdx.x * blockDim.x + threadIdx.x == 0)
        --*left;
}
