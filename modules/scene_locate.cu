#define SCENE_DEFINES_CONSTANTS
#include "scene.cuh"

__global__ void locate(float *corner) {
    corner[0] = origin.x + cells.x;
    corner[1] = origin.y + cells.y;
    corner[2] = origin.z + cells.z;
}
