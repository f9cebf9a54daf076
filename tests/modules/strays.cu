// Kernels that go wrong, for the tests of checked launches, and one that takes a known time.
template <typename T> __constant__ T scalar[1];
__constant__ size_t length;
__constant__ char *remembered;

// nvcc puts the value into the code, so writing it changes nothing.
__constant__ const float damping = 0.5f;

__global__ void damp(float *value) {
    *value *= damping;
}

namespace stats {
__device__ int calls;
}

// It should clamp to length - 1.
template <typename T> __global__ void spread(T *out) {
    out[min(size_t{threadIdx.x}, length)] = scalar<T>[0];
}

template __global__ void spread<double>(double *);

__global__ void poke(char *memory, int first, int count) {
    for (int i = first; i < first + count; i++)
        memory[i] ^= 0x11;
}

__global__ void poke_remembered() {
    *remembered ^= 0x11;
}

__global__ void poke_in_pass(char *memory, const unsigned *pass) {
    memory[*pass] ^= 0x11;
}

__global__ void count_calls() {
    stats::calls++;
}

__global__ void go_wild(int *memory) {
    memory[1ULL << 40] = 1;
}

__global__ void give_up() {
    __trap();
}

__global__ void spin(int *, unsigned nanoseconds) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < nanoseconds);
}
