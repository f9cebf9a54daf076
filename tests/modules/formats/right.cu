// left.cu and right.cu share names, but not the things that they name.
#define FILL 2
#include "private.h"

static __constant__ int mixed;

__global__ void right(int *p) {
    *p = mixed;
}

void launch_right() {
    right<<<1, 1>>>(nullptr);
    tick<<<1, 1>>>(nullptr);
    fill<int><<<1, 1>>>(nullptr);
    spread<int><<<1, 1>>>(nullptr);
}
