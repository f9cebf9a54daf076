// Kernels that take structs, textures and surfaces, and that show how they were launched.
#include "members.h"

__constant__ transfer settings;
__constant__ sampler stored_sampler;
__device__ int table[4] = {1, 2, 3, 4};

static __device__ void run(const transfer &t) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < t.to.count && i < t.from.count)
        t.to.data[i] = t.from.data[i] + t.amount;
}

__global__ void move(transfer t) {
    run(t);
}

__global__ void move_by_constant() {
    run(settings);
}

__global__ void fetch(int *out, cudaTextureObject_t texture) {
    out[threadIdx.x] = tex1Dfetch<int>(texture, threadIdx.x);
}

__global__ void fetch_from_next(int *out, cudaTextureObject_t texture) {
    *out = tex1Dfetch<int>(texture + 1, 0);
}

__global__ void sample(float *out, cudaTextureObject_t texture, float x, float y) {
    *out = tex2D<float>(texture, x, y);
}

__global__ void sample_pair(float2 *out, cudaTextureObject_t texture, float x, float y) {
    *out = tex2D<float2>(texture, x, y);
}

__global__ void sample_member(sampler s) {
    *s.out = tex2D<float>(s.texture, 0.5F, 0.5F);
}

__global__ void sample_stored() {
    *stored_sampler.out = tex2D<float>(stored_sampler.texture, 0.5F, 0.5F);
}

// Slow, so that a reader which does not wait for it finds the old value.
__global__ void paint(cudaSurfaceObject_t surface, float value) {
    __nanosleep(100000);
    surf2Dwrite(value, surface, 0, 0);
}

// The grid's, the block's and the dynamic shared memory's sizes.
__global__ void report_shape(unsigned *out) {
    unsigned shared_bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared_bytes));
    const unsigned sizes[] = {gridDim.x,  gridDim.y,  gridDim.z,   blockDim.x,
                              blockDim.y, blockDim.z, shared_bytes};
    for (int i = 0; i < 7; i++)
        out[i] = sizes[i];
}

// Lets the next kernel start, and stores 1 once that has answered, or else 2 after about 50 ms.
__global__ void lead(int *out, const volatile int *answer) {
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    for (int i = 0; !*answer && i < 5000; i++)
        __nanosleep(10000);
    *out = *answer ? 1 : 2;
}

// Answers before it waits, which only a test may do.
__global__ void follow(int *out, const int *in, volatile int *answer) {
    *answer = 1;
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
    *out = *in;
}
