// What blur.cu has to compute, in doubles.
__global__ void blur_simply(float *out, const float *in, int count, int radius) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    double sum = 0;
    for (int k = i - radius; k <= i + radius; k++)
        sum += in[k < 0 ? 0 : k < count ? k : count - 1];
    out[i] = sum / (2 * radius + 1);
}
