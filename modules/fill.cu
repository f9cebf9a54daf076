// The README's first program.
namespace fx {

template <typename T> __constant__ T level;

template <typename T> __global__ void fill(T *out, unsigned count) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        out[i] = level<T>;
}

template __global__ void fill<double>(double *, unsigned);

} // namespace fx
