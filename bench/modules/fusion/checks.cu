// The benchmarks make and compare their arrays on the device, as the largest are slow to copy.

#define FOR_EACH(i, count) \
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)

// Gives numbers from -1 to 1 that depend only on the seed and the index.
extern "C" __global__ void randomize(float *values, size_t count, unsigned seed) {
    FOR_EACH(i, count) {
        unsigned bits = static_cast<unsigned>(i) * 0x9e3779b9U + seed;
        bits = (bits ^ bits >> 16) * 0x85ebca6bU;
        bits = (bits ^ bits >> 13) * 0xc2b2ae35U;
        values[i] = static_cast<int>(bits) * 0x1p-31f;
    }
}

// Sets `*differs` if a pair differs, or is not finite. A tolerance of 0 asks for the same bits.
extern "C" __global__ void compare(const float *got, const float *wanted, size_t count,
                                   float tolerance, unsigned *differs) {
    FOR_EACH(i, count) {
        const bool agrees = tolerance > 0
                                ? fabsf(got[i] - wanted[i]) <= tolerance * (1 + fabsf(wanted[i]))
                                : __float_as_uint(got[i]) == __float_as_uint(wanted[i]);
        if (!agrees || !isfinite(wanted[i]))
            *differs = 1;
    }
}
