#include "chain.h"

static bool add_plugin(chain *self, const char *path, const nv12_frame *source) {
    const bool loaded = plugin_load(&self->plugins[self->plugin_count], path, self->contains_faults,
                                    self->context, self->graph, source, &self->frame);
    self->plugin_count += loaded;
    return loaded;
}

cw_status chain_open(chain *self, cw_context *context, bool contains_faults,
                     const char *scaler_path, const char *const *paths, size_t count) {
    *self = (chain){.context = context, .contains_faults = contains_faults};
    EFFECT_TRY(cw_graph_create(context, CW_DESC(graph, .name = "effects"), &self->graph));
    cw_graph *graph = self->graph;
    EFFECT_TRY(cw_graph_add_input(graph, "staging", cw_unset(), &self->staging));
    EFFECT_TRY(add_frame_inputs(graph, &self->frame));

    if (scaler_path) {
        EFFECT_TRY(add_source_inputs(graph, &self->source));
        self->has_scaler = add_plugin(self, scaler_path, &self->source);
    } else {
        /* The copies have no size of their own: it is that of the memory bound at each launch. */
        EFFECT_TRY(cw_graph_add_copy(
            graph, CW_DESC(copy, .name = "upload", .to = self->frame.pixels, .from = self->staging),
            NULL));
    }
    for (size_t i = 0; i < count && i < MOST_PLUGINS; i++)
        add_plugin(self, paths[i], NULL);
    return cw_graph_add_copy(
        graph, CW_DESC(copy, .name = "download", .to = self->staging, .from = self->frame.pixels),
        NULL);
}

void chain_close(chain *self) {
    cw_graph_release(self->graph);
    for (size_t i = 0; i < self->plugin_count; i++)
        plugin_unload(&self->plugins[i]);
}
