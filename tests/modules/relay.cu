// For the tests of overlapped launches. Each thread reads what other blocks wrote earlier.
__constant__ unsigned key;

__device__ __noinline__ unsigned fetch(const unsigned *from) {
    return __ldg(from);
}

__global__ void relay(unsigned *__restrict__ out, const unsigned *__restrict__ a,
                      const unsigned *__restrict__ b, unsigned salt) {
    const unsigned count = gridDim.x * blockDim.x;
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned sum = a[count - 1 - i] * 31 + a[0] + key + salt;
    out[i] = sum * 31 + (salt % 2 ? fetch(&b[(i + count / 2) % count]) : b[i]);
}

// It ends at once, so only its wait keeps the kernels on either side in order. No test gives the
// key for which it touches its memory, but the library has to plan for that.
__global__ void pass(unsigned *a, unsigned *b) {
    if (key == ~0u)
        a[*b]++, b[*a]++;
}

__global__ void textured(float *out, cudaTextureObject_t texture) {
    *out = tex1Dfetch<float>(texture, 0);
}
