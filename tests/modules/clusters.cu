// Kernels that report the launch attributes that they run with.
#include <cooperative_groups.h>

#if __CUDA_ARCH__ >= 900
#define CLUSTERS_OF(blocks) __cluster_dims__(blocks)
#else
#define CLUSTERS_OF(blocks)
#endif

// The size of its cluster, and 100 more in a cooperative launch.
static __device__ void report(int *out) {
#if __CUDA_ARCH__ >= 900
    *out = cooperative_groups::this_cluster().num_blocks() +
           100 * cooperative_groups::this_grid().is_valid();
#endif
}

extern "C" __global__ void any_cluster(int *out) {
    report(out);
}

extern "C" __global__ void CLUSTERS_OF(2) cluster_of_2(int *out) {
    report(out);
}

extern "C" __global__ void CLUSTERS_OF(4) cluster_of_4(int *out) {
    report(out);
}
