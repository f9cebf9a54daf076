/* The host's one graph: an upload or a scaler, each effect's subgraph in turn, and a download. */
#ifndef EFFECTS_CHAIN_H
#define EFFECTS_CHAIN_H

#include "plugin.h"

enum { MOST_PLUGINS = 16 };

typedef struct chain {
    cw_context *context;
    bool contains_faults;
    cw_graph *graph;
    cw_value staging; /* an input: host memory that holds the frame, and then the result */
    bool has_scaler;  /* then the frame comes from `source`, and not from `staging` */
    nv12_frame source;
    effect_frame frame;
    plugin plugins[1 + MOST_PLUGINS]; /* a scaler comes first */
    size_t plugin_count;
} chain;

/* `scaler_path` may be NULL. Broken plugins are reported and left out, and if the scaler is one,
 * the chain cannot run. Close the chain even if this fails. */
cw_status chain_open(chain *self, cw_context *context, bool contains_faults,
                     const char *scaler_path, const char *const *paths, size_t count);
void chain_close(chain *self);

#endif
