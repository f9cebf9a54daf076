// For examples/tensor_map.c. It needs sm_90.
#include "tiles.h"

#include <cuda.h>

constexpr int MOST_WAITS = 100000;

static __device__ unsigned shared_address(const void *pointer) {
    return unsigned(__cvta_generic_to_shared(pointer));
}

static __device__ void init_barrier(unsigned barrier) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;\n"
                 "fence.proxy.async;"
                 :
                 : "r"(barrier)
                 : "memory");
}

// The barrier's phase ends when the box has arrived. What lies outside the tensor arrives as zeros.
static __device__ void load_box(unsigned box, const CUtensorMap *map, int x, int y,
                                unsigned barrier) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;\n"
                 "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%2], [%3, {%4, %5}], [%0];"
                 :
                 : "r"(barrier), "n"(BOX_WIDTH * BOX_HEIGHT * 4), "r"(box), "l"(map), "r"(x), "r"(y)
                 : "memory");
}

// A map whose box has another size would never end the phase, so this traps rather than hang.
static __device__ void wait_for_box(unsigned barrier, unsigned parity) {
    unsigned arrived = 0;
#pragma unroll 1
    for (int i = 0; !arrived && i < MOST_WAITS; i++)
        asm volatile("{ .reg .pred done;\n"
                     "mbarrier.try_wait.parity.shared.b64 done, [%1], %2;\n"
                     "selp.u32 %0, 1, 0, done; }"
                     : "=r"(arrived)
                     : "r"(barrier), "r"(parity)
                     : "memory");
    if (!arrived)
        __trap();
}

// Each pixel of `out` becomes the sum of the 3 by 3 pixels around it in `in`. The blocks share out
// the tiles, so any number of blocks will do. `pitch` is in pixels.
__global__ void __launch_bounds__(TILE_THREADS)
    box_sum(unsigned *out, const __grid_constant__ CUtensorMap in, unsigned width, unsigned height,
            unsigned pitch) {
    __shared__ alignas(128) unsigned box[BOX_HEIGHT][BOX_WIDTH];
    __shared__ unsigned long long arrival;
    const unsigned barrier = shared_address(&arrival);
    if (threadIdx.x == 0)
        init_barrier(barrier);

    const unsigned across = (width + TILE - 1) / TILE;
    const unsigned tiles = across * ((height + TILE - 1) / TILE);
    for (unsigned tile = blockIdx.x, parity = 0; tile < tiles; tile += gridDim.x, parity ^= 1) {
        const unsigned left = tile % across * TILE, top = tile / across * TILE;
        __syncthreads(); // the barrier is ready, and no thread still reads the last box
        if (threadIdx.x == 0)
            load_box(shared_address(box), &in, int(left) - BORDER_X, int(top) - BORDER_Y, barrier);
        wait_for_box(barrier, parity);

        const unsigned x = threadIdx.x % TILE;
        for (unsigned y = threadIdx.x / TILE; y < TILE; y += TILE_THREADS / TILE) {
            unsigned sum = 0;
            for (unsigned i = 0; i < 9; i++)
                sum += box[BORDER_Y - 1 + y + i / 3][BORDER_X - 1 + x + i % 3];
            if (left + x < width && top + y < height)
                out[size_t(top + y) * pitch + left + x] = sum;
        }
    }
}
