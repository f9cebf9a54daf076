// Kernels made of CUB's block algorithms, whose last tile may be partial.
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

constexpr int THREADS = 128;
constexpr int ITEMS = 4;

using Load = cub::BlockLoad<int, THREADS, ITEMS, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
using Sort = cub::BlockRadixSort<int, THREADS, ITEMS>;
using Scan = cub::BlockScan<int, THREADS>;
using Store = cub::BlockStore<int, THREADS, ITEMS, cub::BLOCK_STORE_DIRECT>;

union Storage {
    Load::TempStorage load;
    Sort::TempStorage sort;
    Scan::TempStorage scan;
    Store::TempStorage store;
};

__global__ void sort_and_sum_tiles(int *out, const int *in, int count) {
    __shared__ Storage storage;
    const int first = blockIdx.x * THREADS * ITEMS;
    int items[ITEMS];
    Load(storage.load).Load(in + first, items, count - first, INT_MAX);
    __syncthreads();
    Sort(storage.sort).Sort(items);
    __syncthreads();
    Scan(storage.scan).InclusiveSum(items, items);
    __syncthreads();
    Store(storage.store).Store(out + first, items, count - first);
}
