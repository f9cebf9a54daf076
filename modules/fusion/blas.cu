// Element-wise kernels in the style of BLAS, with int indices. An output may be an input.

extern "C" __global__ void scale(int n, float alpha, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = alpha * x[i];
}

extern "C" __global__ void add_scaled(int n, float alpha, const float *x, const float *y,
                                      float *sum) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        sum[i] = alpha * x[i] + y[i];
}
