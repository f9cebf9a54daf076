// Kernels for showing that work does not wait for unrelated work.
#include <cstdio>

__constant__ unsigned gain;
__device__ unsigned char table[32 << 20];

// Keeps the device busy with one thread.
extern "C" __global__ void idle(unsigned milliseconds) {
    for (unsigned i = 0; i < 2 * milliseconds; i++)
        __nanosleep(500000);
}

extern "C" __global__ void say(int number) {
    printf("the device says %d\n", number);
}
