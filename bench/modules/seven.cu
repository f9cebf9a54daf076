// Seven constants that change with every launch, and three small kernels that check them.
#include "seven.h"

__constant__ double c0, c1, c2, c3, c4, c5, c6;

extern "C" __global__ void check(seven_state *state) {
    const double seen[SEVEN] = {c0, c1, c2, c3, c4, c5, c6};
    if (threadIdx.x < SEVEN && seen[threadIdx.x] != state->first[threadIdx.x] + state->launches)
        atomicAdd(&state->wrong, 1);
}

extern "C" __global__ void accumulate(seven_state *state) {
    state->sum += c0 + c6;
}

extern "C" __global__ void advance(seven_state *state) {
    state->launches++;
}
