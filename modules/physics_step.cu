#include "physics.cuh"

__global__ void step(double *state) {
    const double spring = stiffness * (rest_length - (state[0] - floor_height));
    state[1] += dt * ((spring - drag * state[1]) / mass - gravity);
    state[0] += dt * state[1];
}
