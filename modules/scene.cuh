// For examples/shared_structs.c. Built whole, each file has its own copy of these constants. Built
// with -rdc, scene_locate.cu defines them and scene_shade.cu refers to them.
#pragma once

#if defined(__CUDACC_RDC__) && !defined(SCENE_DEFINES_CONSTANTS)
#define SCENE_CONSTANT extern __constant__
#else
#define SCENE_CONSTANT __constant__
#endif

struct Material {
    float gain;
    int layer;
};

SCENE_CONSTANT int3 cells;
SCENE_CONSTANT float3 origin;
SCENE_CONSTANT const float *layers[2];
SCENE_CONSTANT Material materials[2];
