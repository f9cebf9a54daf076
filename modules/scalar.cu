// For examples/template_constant.c.
template <typename T> __constant__ T scalar[1];
__constant__ size_t length;

template <typename T> __global__ void spread(T *out) {
    const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < length)
        out[i] = scalar<T>[0];
}

template __global__ void spread<float>(float *);
template __global__ void spread<double>(double *);
