// The grid of the first kernel counts clusters, and that of the second counts blocks.
extern "C" __global__ void __block_size__((64, 1, 1), (2, 1, 1)) by_cluster() {
}
extern "C" __global__ void __cluster_dims__(2, 1, 1) plain() {
}
