// Ordinary kernels, for bench/containment.c. With `in_constant`, a kernel takes its size from a
// constant instead of its argument, and nothing can then be proved about its accesses.
__constant__ int size;
__constant__ float weights[5][5] = {
    {1, 4, 6, 4, 1}, {4, 16, 24, 16, 4}, {6, 24, 36, 24, 6}, {4, 16, 24, 16, 4}, {1, 4, 6, 4, 1}};

template <bool in_constant> __global__ void add(float *out, const float *a, const float *b, int n) {
    n = in_constant ? size : n;
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = a[i] + b[i];
}

template <bool in_constant>
__global__ void tiled_product(float *out, const float *a, const float *b, int n) {
    constexpr int tile = 16;
    __shared__ float left[tile][tile], right[tile][tile];
    n = in_constant ? size : n;
    const int x = threadIdx.x, y = threadIdx.y;
    const int column = blockIdx.x * tile + x, row = blockIdx.y * tile + y;
    float sum = 0;
    for (int start = 0; start < n; start += tile) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < tile; k++)
            sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    out[row * n + column] = sum;
}

template <bool in_constant>
__global__ void stencil(float *out, const float *in, const float *, int n) {
    n = in_constant ? size : n;
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n)
        return;
    float sum = 0;
    for (int down = -2; down <= 2; down++)
        for (int across = -2; across <= 2; across++) {
            const int row = min(max(y + down, 0), n - 1), column = min(max(x + across, 0), n - 1);
            sum += weights[down + 2][across + 2] * in[row * n + column];
        }
    out[y * n + x] = sum / 256;
}

template <bool in_constant>
__global__ void naive_product(float *out, const float *a, const float *b, int n) {
    n = in_constant ? size : n;
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= n || column >= n)
        return;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    out[row * n + column] = sum;
}

#define BOTH_FORMS(kernel)                                                              \
    template __global__ void kernel<false>(float *, const float *, const float *, int); \
    template __global__ void kernel<true>(float *, const float *, const float *, int)

BOTH_FORMS(add);
BOTH_FORMS(tiled_product);
BOTH_FORMS(stencil);
BOTH_FORMS(naive_product);

__global__ void gather(float *out, const float *in, const int *indices, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = in[indices[i]];
}

__global__ void add_rows(float *out, const float *, const float *const *rows, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = rows[0][i] + rows[1][i];
}

// ---- Making data, and comparing results ----

// Each index is within 4,096 of its own place.
__global__ void make_data(float *a, float *b, int *indices) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned hash = (i ^ i >> 13) * 2654435761U;
    a[i] = hash / 4294967296.0f;
    b[i] = (hash * 40503) / 4294967296.0f;
    indices[i] = i ^ hash >> 20;
}

__global__ void find_difference(unsigned *differs, const unsigned *got, const unsigned *wanted) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (got[i] != wanted[i])
        *differs = 1;
}
