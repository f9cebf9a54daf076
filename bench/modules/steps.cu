// The kernels of the benchmarks of graph shapes.

// `rounds` sets how long it takes. The host can still tell the result of any number of launches.
static __device__ void run_rounds(unsigned *lane, unsigned factor, unsigned salt, unsigned rounds) {
    unsigned x = lane[threadIdx.x];
    for (unsigned i = 0; i < rounds; i++)
        x = x * factor + salt;
    lane[threadIdx.x] = x;
}

extern "C" __global__ void step(unsigned *lane, unsigned factor, unsigned salt, unsigned rounds) {
    run_rounds(lane, factor, salt, rounds);
}

extern "C" __global__ void count_down(unsigned *left) {
    --*left;
}

// A step whose factor is in memory, so that kernels on different lanes can read one buffer.
extern "C" __global__ void step_by_pointer(unsigned *lane, const unsigned *factor, unsigned salt,
                                           unsigned rounds) {
    run_rounds(lane, *factor, salt, rounds);
}

// Each thread adds up its own word of `count` lanes that lie side by side.
extern "C" __global__ void sum_lanes(unsigned *sum, const unsigned *lanes, unsigned count) {
    unsigned total = 0;
    for (unsigned i = 0; i < count; i++)
        total += lanes[i * blockDim.x + threadIdx.x];
    sum[threadIdx.x] = total;
}
