#include "scene.cuh"

__global__ void shade(float *shades) {
    const Material material = materials[threadIdx.x];
    shades[threadIdx.x] = material.gain * layers[material.layer][cells.x] + origin.z;
}
