// Kernels that need more than a context gives by default.

// Each call keeps 64 bytes on the stack until the next has returned.
static __device__ __noinline__ unsigned count_calls(unsigned depth) {
    volatile unsigned frame[16];
    frame[depth % 16] = 1;
    return depth ? count_calls(depth - 1) + frame[depth % 16] : 0;
}

__global__ void descend(unsigned *out, unsigned depth) {
    *out = count_calls(depth);
}

__global__ void try_malloc(int *out, size_t size) {
    void *memory = malloc(size);
    *out = memory != nullptr;
    free(memory);
}

__global__ void store_at(size_t address) {
    *(int *)address = 1;
}
