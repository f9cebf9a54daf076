// A box blur along a line, whose ends are repeated.
namespace fx {

__constant__ int radius;

__global__ void blur(float *out, const float *in, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    float sum = 0;
    if (i >= radius && i < count - radius)
        for (int k = -radius; k <= radius; k++)
            sum += in[i + k];
    else
        for (int k = -radius; k <= radius; k++)
            sum += in[min(max(i + k, 0), count - 1)];
    out[i] = sum / (2 * radius + 1);
}

} // namespace fx
