/* The contract between the host and a scaler: the plugin that turns a decoder's frame into the one
 * that the effects work on. It is built as an effect is, but defines `scaler_plugin`. */
#ifndef EFFECTS_SCALER_H
#define EFFECTS_SCALER_H

#include "effect.h"

/* A texture's memory must be aligned to this. Every pitch is a multiple of it, so the chroma plane
 * is aligned whatever the height. */
enum { NV12_ALIGNMENT = 512 };

/* Inputs that stand for a frame of limited-range BT.709 video. It has `height` rows of luma, and
 * then (height + 1) / 2 rows that each have (width + 1) / 2 pairs of Cb and Cr. */
typedef struct nv12_frame {
    cw_value memory; /* on the device */
    cw_value pitch;  /* a cw_u32: the bytes from one row to the next, in both planes */
    cw_value width;  /* a cw_u32 */
    cw_value height; /* a cw_u32 */
} nv12_frame;

typedef struct scaler {
    uint32_t version; /* EFFECT_VERSION */
    const char *summary;
    /* As an effect's. Its nodes only read `from`, and write every pixel of `to`. */
    cw_status (*build)(cw_graph *graph, cw_module *module, const nv12_frame *from,
                       const effect_frame *to);
} scaler;

extern __attribute__((visibility("default"))) const scaler scaler_plugin;

static inline uint32_t nv12_pitch(uint32_t width) {
    return (width + NV12_ALIGNMENT - 1) / NV12_ALIGNMENT * NV12_ALIGNMENT;
}

/* Those of both planes. */
static inline uint32_t nv12_rows(uint32_t height) {
    return height + (height + 1) / 2;
}

#endif
