// For bench/overlap.c: a short kernel that knows nothing of overlapping. Each thread reads what
// another block of the kernel before it wrote.
extern "C" __global__ void advance(unsigned *__restrict__ out, const unsigned *__restrict__ in,
                                   unsigned count, unsigned salt) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        out[i] = in[count - 1 - i] * 1664525 + salt;
}
