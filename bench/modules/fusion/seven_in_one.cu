// The work of seven.cu as one kernel of one thread, which takes constants or arguments.
#include "../seven.h"

__constant__ double c0, c1, c2, c3, c4, c5, c6;

static __device__ void check_and_advance(seven_state *state, const double (&seen)[SEVEN]) {
    const seven_state before = *state;
    unsigned wrong = before.wrong;
    for (int i = 0; i < SEVEN; i++)
        wrong += seen[i] != before.first[i] + before.launches;
    state->sum = before.sum + (seen[0] + seen[SEVEN - 1]);
    state->launches = before.launches + 1;
    state->wrong = wrong;
}

extern "C" __global__ void with_constants(seven_state *state) {
    check_and_advance(state, {c0, c1, c2, c3, c4, c5, c6});
}

extern "C" __global__ void with_arguments(seven_state *state, double a0, double a1, double a2,
                                          double a3, double a4, double a5, double a6) {
    check_and_advance(state, {a0, a1, a2, a3, a4, a5, a6});
}
