// The device code of docs/guide.md: heat spreads along a rod whose ends are insulated.
namespace heat {

__constant__ float rate;

template <typename T> __global__ void step(T *next, const T *now, unsigned count) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    const T left = now[i > 0 ? i - 1 : i];
    const T right = now[i + 1 < count ? i + 1 : i];
    next[i] = now[i] + rate * (left - 2 * now[i] + right);
}

template __global__ void step<float>(float *, const float *, unsigned);

} // namespace heat
