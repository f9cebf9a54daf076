/* Stands in for a video decoder such as NVDEC. It puts each picture, as NV12, into the next of a
 * ring of pitched surfaces. It allocates those itself, and cuwright borrows them. */
#ifndef EFFECTS_DECODER_H
#define EFFECTS_DECODER_H

#include "picture.h"

#include <cuwright.h>

enum { SURFACES = 4 };

typedef struct surface {
    cw_buffer *memory;
    uint32_t pitch;
    uint32_t width;
    uint32_t height;
} surface;

typedef struct decoder {
    cw_context *context;
    surface ring[SURFACES];
    size_t next;
} decoder;

/* Makes the context current on this thread. Both functions report their own failures. */
bool decoder_open(decoder *self, cw_context *context);

/* Returns the surface that now holds the picture, or NULL. */
const surface *decoder_decode(decoder *self, const picture *image);

/* Also takes a decoder that is all zeros. */
void decoder_close(decoder *self);

#endif
