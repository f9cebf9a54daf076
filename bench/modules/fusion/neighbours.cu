// Kernels whose threads read what other threads of the kernel before them wrote.

// Runs as one block.
extern "C" __global__ void mix_in_block(float *out, const float *in, unsigned distance) {
    const unsigned i = threadIdx.x;
    out[i] = 0.6f * in[i] - 0.4f * in[(i + distance) % blockDim.x];
}

// A five-point stencil on a square, with 0 all round it. Each row of blocks takes one row.
extern "C" __global__ void diffuse(float *__restrict__ out, const float *__restrict__ in,
                                   int side) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y;
    if (column >= side)
        return;
    const int i = row * side + column;
    const float around = (column > 0 ? in[i - 1] : 0) + (column + 1 < side ? in[i + 1] : 0) +
                         (row > 0 ? in[i - side] : 0) + (row + 1 < side ? in[i + side] : 0);
    out[i] = 0.6f * in[i] + 0.1f * around;
}
