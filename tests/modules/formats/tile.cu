// Three files that share one static array in shared memory.
#if defined(OWNER)
__shared__ unsigned tile[32];
#else
extern __shared__ unsigned tile[32];
#endif

#if defined(HELPER)
__device__ unsigned sum_of_tile() {
    unsigned sum = 0;
    for (unsigned each : tile)
        sum += each;
    return sum;
}
#elif !defined(OWNER)
__device__ unsigned sum_of_tile();

extern "C" __global__ void add_up(unsigned *out) {
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    *out = sum_of_tile();
}
#endif
