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
    size_t number;    /* of its frame, from 0 */
    picture image;    /* in `staging` */
    char path[PATH_MAX];
} slot;

/* What is known of a plugin's faults. */
typedef struct health {
    bool has_faulted;         /* since it was last loaded */
    size_t first_of_its_code; /* the first frame that was launched after that */
} health;

typedef struct frames {
    chain *chain;
    cw_exec *exec;
    /* Launches of one exec run one after another, so every frame can use these two. */
    cw_buffer *pixels;
    slot slots[IN_FLIGHT];
    size_t next; /* the number of the next frame. Its slot has the oldest one. */

    health plugins[1 + MOST_PLUGINS];
    bool has_dropped; /* a frame that a fault spoiled */

    /* For a chain that has a scaler. */
    decoder decoder;
    uint32_t width; /* of the results; with 0, each frame keeps its size */
    uint32_t height;
} frames;

/* Close it only if this succeeds. */
bool frames_open(frames *self, chain *effects);

/* Reads a PNG and launches it. With every slot taken, it first writes the oldest frame. */
bool frames_queue(frames *self, const char *from, const char *to);

/* Writes the frames that are still in flight, and releases everything. False if one could not be
 * written, or any was dropped. */
bool frames_close(frames *self);

#endif
