/* Running frames through a chain. The GPU works on those that are queued while this thread decodes
 * and encodes others. Each function reports its own failures. */
#ifndef EFFECTS_FRAMES_H
#define EFFECTS_FRAMES_H

#include "chain.h"
#include "decoder.h"

enum { IN_FLIGHT = 3 };

typedef struct slot {
    cw_buffer *staging;
    cw_ticket ticket; /* 0 while the slot is free */
    picture image;    /* in `staging` */
    char path[PATH_MAX];
} slot;

typedef struct frames {
    chain *chain;
    cw_exec *exec;
    /* Launches of one exec run one after another, so every frame can use these two. */
    cw_buffer *pixels;
    slot slots[IN_FLIGHT];
    size_t next; /* the slot to use next, which has the oldest frame */

    /* For a chain that has a scaler. */
    decoder decoder;
    uint32_t width; /* of the results; with 0, each frame keeps its size */
    uint32_t height;
} frames;

/* Close it only if this succeeds. */
bool frames_open(frames *self, chain *effects);

/* Reads a PNG and launches it. With every slot taken, it first writes the oldest frame. */
bool frames_queue(frames *self, const char *from, const char *to);

/* Writes the frames that are still in flight, and releases everything. */
bool frames_close(frames *self);

#endif
