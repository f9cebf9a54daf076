/* What the contenders of textures.c have in common. */
#ifndef BENCH_TEXTURES_H
#define BENCH_TEXTURES_H

#include "harness.h"

enum { RING = 6 };

typedef struct extent {
    uint32_t width, height;
} extent;

/* A decoder's NV12 surfaces, and for each an RGBA frame that takes its result. */
typedef struct ring {
    extent from, to;
    uint32_t pitch;
    CUdeviceptr sources[RING];
    CUdeviceptr results[RING];
} ring;

/* A way to scale the frame in one slot of a ring. */
typedef struct pipeline {
    void (*queue)(struct pipeline *self, int slot);
    void (*wait)(struct pipeline *self, int slot);
    void (*close)(struct pipeline *self);
} pipeline;

typedef enum method {
    ON_A_STREAM, /* three launches */
    ONE_GRAPH,   /* whose three nodes are updated for each frame */
    GRAPH_FOR_EACH_SLOT
} method;

/* Every method creates its textures here, once for each slot. */
pipeline *open_by_hand(const ring *frames, method how);

#define SCALE_PLUGIN "../examples/effects/plugins/scale"

#endif
