/* Textures over linear and pitched memory: how they are sampled, and whether they fit. */
#ifndef CW_GRAPH_TEXTURE_H
#define CW_GRAPH_TEXTURE_H

#include "graph/program.h"

/* The arguments that a texture is derived from. One that was left out is CW_VALUE_NONE. */
enum {
    CW_TEXTURE_MEMORY,
    CW_TEXTURE_WIDTH,
    CW_TEXTURE_HEIGHT,
    CW_TEXTURE_PITCH,
    CW_TEXTURE_ARG_COUNT
};

/* The fields of a cw_texture_desc that never change. */
typedef struct cw_sampling {
    uint8_t format;
    uint8_t channels;
    uint8_t filter;
    uint8_t address_mode[2];
    uint8_t flags;
} cw_sampling;

cw_status cw_sampling_import(const cw_texture_desc *desc, cw_sampling *out);

typedef struct cw_texture_extent {
    uint64_t width;  /* in texels */
    uint64_t height; /* 0 for linear memory */
    uint64_t pitch;  /* of linear memory: its size */
} cw_texture_extent;

/* Checks the present values against the memory and the device's limits. Hold CW_LOCK_CODE. */
cw_status cw_texture_get_extent(const cw_program *program, const cw_operand *args,
                                cw_sampling sampling, cw_texture_extent *out);

#endif
