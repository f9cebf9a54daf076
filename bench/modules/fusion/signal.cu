// Element-wise kernels in the style of signal processing code, with unsigned indices.

extern "C" __global__ void add_offset(const float *source, float *target, float offset,
                                      unsigned samples) {
    const unsigned sample = threadIdx.x + blockDim.x * blockIdx.x;
    if (sample < samples)
        target[sample] = source[sample] + offset;
}

extern "C" __global__ void quadratic(const float *__restrict__ source, float *target, float a,
                                     float b, float c, unsigned samples) {
    const unsigned sample = threadIdx.x + blockDim.x * blockIdx.x;
    if (sample < samples) {
        const float x = source[sample];
        target[sample] = (a * x + b) * x + c;
    }
}

extern "C" __global__ void signed_square(const float *source, float *target, unsigned samples) {
    const unsigned sample = threadIdx.x + blockDim.x * blockIdx.x;
    if (sample < samples)
        target[sample] = source[sample] * fabsf(source[sample]);
}
