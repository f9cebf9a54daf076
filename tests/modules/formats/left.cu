// left.cu and right.cu share names, but not the things that they name.
#define FILL 1
#include "private.h"

__constant__ int mixed;

__global__ void left(int *p) {
    *p = mixed;
}

void launch_left() {
    left<<<1, 1>>>(nullptr);
    tick<<<1, 1>>>(nullptr);
    fill<int><<<1, 1>>>(nullptr);
    spread<int><<<1, 1>>>(nullptr);
}
