// Kernels that reach memory which no argument shows. The slow ones touch it only after a delay, so
// that a node which fails to wait for them gets a wrong value.
#include <cub/block/block_reduce.cuh> // defines variables that none of these kernels uses
#include <cuda.h>

static __device__ unsigned long long nanoseconds() {
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now) : : "memory");
    return now;
}

static __device__ void delay(unsigned microseconds = 2000) {
    const unsigned long long start = nanoseconds();
    while (nanoseconds() - start < microseconds * 1000ull) {
    }
}

// ---- Arguments ----

__global__ void slow_store(int *out, int value) {
    delay();
    out[threadIdx.x] = value;
}

extern "C" __global__ void load(int *out, const int *in) {
    *out = *in;
}

struct View {
    int value;
    int *data;
};

__global__ void slow_store_in_view(View view) {
    delay();
    *view.data = view.value;
}

__global__ void load_from_view(int *out, View view) {
    *out = *view.data;
}

__global__ void slow_load_from_view(int *out, View view) {
    delay();
    *out = *view.data;
}

// ---- Pointers in variables and tables ----

__constant__ int *constant_pointer;
__device__ int *device_pointer;
__constant__ int gain;

__global__ void slow_store_through_constant(int value) {
    delay();
    *constant_pointer = value;
}

__global__ void slow_store_through_device(int value) {
    delay();
    *device_pointer = value;
}

__global__ void slow_store_through_table(int *const *table, unsigned index, int value) {
    delay();
    *table[index] = value;
}

__global__ void load_through_table(int *out, const int *const *table, unsigned index) {
    *out = *table[index];
}

__global__ void store_address(int **out, int *address) {
    *out = address;
}

// These are short, as the kernels that gain from PDL are.
__global__ void store_through_constant(int value) {
    *constant_pointer = value;
}

__global__ void store_through_device(int value) {
    *device_pointer = value;
}

__global__ void load_gain(int *out) {
    *out = gain;
}

// Two at once draw the same ticket.
__global__ void draw_ticket(int *out) {
    static int next;
    const int ticket = next;
    delay();
    next = ticket + 1;
    *out = ticket;
}

__global__ void load_letter(int *out, unsigned index) {
    *out = "abcdefghijklmnop"[index];
}

// ---- Textures, surfaces and tensor maps, each over one row of 32 ints ----

__global__ void add_one_from_texture(int *out, cudaTextureObject_t texture) {
    const int value = tex2D<int>(texture, threadIdx.x, 0);
    delay(200);
    out[threadIdx.x] = value + 1;
}

__global__ void slow_store_in_surface(cudaSurfaceObject_t surface, int value) {
    delay();
    surf2Dwrite(value, surface, threadIdx.x * sizeof value, 0);
}

__global__ void add_one_from_tensor(int *out, const __grid_constant__ CUtensorMap map) {
#if __CUDA_ARCH__ >= 900
    __shared__ alignas(128) int row[32];
    __shared__ unsigned long long arrival;
    const unsigned barrier = __cvta_generic_to_shared(&arrival);
    if (threadIdx.x == 0)
        asm volatile("mbarrier.init.shared.b64 [%0], 1;\n"
                     "fence.proxy.async;\n"
                     "mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;\n"
                     "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     " [%1], [%2, {0}], [%0];"
                     :
                     : "r"(barrier), "r"(unsigned(__cvta_generic_to_shared(row))), "l"(&map)
                     : "memory");
    __syncthreads();
    unsigned arrived = 0;
    for (int i = 0; !arrived && i < 100000; i++)
        asm volatile("{ .reg .pred done;\n"
                     "mbarrier.try_wait.parity.shared.b64 done, [%1], 0;\n"
                     "selp.u32 %0, 1, 0, done; }"
                     : "=r"(arrived)
                     : "r"(barrier)
                     : "memory");
    delay(200);
    out[threadIdx.x] = row[threadIdx.x] + 1;
#endif
}
