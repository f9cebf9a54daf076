#include "physics.cuh"

// state is {height, speed}.
__global__ void place(double *state) {
    state[0] = floor_height + 2 * rest_length;
    state[1] = 0;
}
