/* Loading a plugin into the host's graph, and keeping its device code up to date. */
#ifndef EFFECTS_PLUGIN_H
#define EFFECTS_PLUGIN_H

#include "scaler.h"

#include <limits.h>
#include <sys/stat.h>

typedef struct plugin {
    char name[NAME_MAX + 1]; /* "blur", for plugins/blur.so */
    char fatbin[PATH_MAX];
    struct stat seen; /* the fatbin, when it was last tried */
    void *library;
    const effect *effect; /* one of these two is NULL */
    const scaler *scaler;
    const char *summary;
    cw_module *module;
    bool is_contained;
    cw_value enabled; /* an effect's switch */
} plugin;

/* Adds the three inputs of a frame, which start as an empty one. */
cw_status add_frame_inputs(cw_graph *graph, effect_frame *out);

/* Likewise, the four of a decoder's frame. */
cw_status add_source_inputs(cw_graph *graph, nv12_frame *out);

/* Appends an effect to `graph`, with the input NAME.enabled as its switch. If `source` is not NULL,
 * it appends a scaler, which has no switch. Both frames are the graph's. A broken plugin is
 * reported, and leaves nothing to unload. With `is_contained`, that includes one whose faults
 * cannot be contained. */
bool plugin_load(plugin *self, const char *path, bool is_contained, cw_context *context,
                 cw_graph *graph, const nv12_frame *source, const effect_frame *frame);

/* Reloads the fatbin if it has changed, and returns whether it did. One that will not do is
 * reported once. */
bool plugin_refresh(plugin *self);

/* Release the graph and its execs first: they may hold callbacks into the library. */
void plugin_unload(plugin *self);

#endif
