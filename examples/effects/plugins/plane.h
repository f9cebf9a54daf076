/* One plane of a frame, as the scaler's kernels take it. Host and device code share this file. */
#ifndef EFFECTS_PLANE_H
#define EFFECTS_PLANE_H

#include <stdint.h>

typedef struct plane {
    uint8_t *texels;
    uint32_t pitch; /* in bytes */
    uint32_t width; /* in texels */
    uint32_t height;
} plane;

#endif
