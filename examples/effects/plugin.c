#include "plugin.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

cw_status add_frame_inputs(cw_graph *graph, effect_frame *out) {
    EFFECT_TRY(cw_graph_add_input(graph, "pixels", cw_unset(), &out->pixels));
    EFFECT_TRY(cw_graph_add_input(graph, "width", cw_u32(0), &out->width));
    return cw_graph_add_input(graph, "height", cw_u32(0), &out->height);
}

cw_status add_source_inputs(cw_graph *graph, nv12_frame *out) {
    EFFECT_TRY(cw_graph_add_input(graph, "source", cw_unset(), &out->memory));
    EFFECT_TRY(cw_graph_add_input(graph, "source_pitch", cw_u32(0), &out->pitch));
    EFFECT_TRY(cw_graph_add_input(graph, "source_width", cw_u32(0), &out->width));
    return cw_graph_add_input(graph, "source_height", cw_u32(0), &out->height);
}

/* Whether the fatbin differs from the last look. The size tells apart two looks that fall within
 * one tick of the file system's clock. A missing file is all zeros. */
static bool fatbin_changed(plugin *self) {
    const struct stat old = self->seen;
    if (stat(self->fatbin, &self->seen) != 0)
        self->seen = (struct stat){0};
    return self->seen.st_mtim.tv_sec != old.st_mtim.tv_sec ||
           self->seen.st_mtim.tv_nsec != old.st_mtim.tv_nsec || self->seen.st_size != old.st_size;
}

/* These three return what is wrong, or NULL. */
static const char *open_library(plugin *self, const char *path) {
    const char *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path;
    const char *suffix = strrchr(file, '.');
    if (!suffix || suffix == file || strcmp(suffix, ".so") != 0)
        return "its name is not NAME.so";
    (void)snprintf(self->name, sizeof self->name, "%.*s", (int)(suffix - file), file);
    (void)snprintf(self->fatbin, sizeof self->fatbin, "%.*s.fatbin", (int)(suffix - path), path);

    char library[PATH_MAX]; /* with no slash, dlopen would search the system's folders */
    (void)snprintf(library, sizeof library, "%s%s", slash ? "" : "./", path);
    self->library = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    return self->library ? NULL : dlerror();
}

static const char *find_effect(plugin *self) {
    self->effect = dlsym(self->library, "effect_plugin");
    if (!self->effect)
        return "it does not define effect_plugin";
    if (self->effect->version != EFFECT_VERSION)
        return "it was built for another version of effect.h";
    self->summary = self->effect->summary;
    return self->summary && self->effect->build ? NULL : "effect_plugin is incomplete";
}

static const char *find_scaler(plugin *self) {
    self->scaler = dlsym(self->library, "scaler_plugin");
    if (!self->scaler)
        return "it does not define scaler_plugin";
    if (self->scaler->version != EFFECT_VERSION)
        return "it was built for another version of scaler.h";
    self->summary = self->scaler->summary;
    return self->summary && self->scaler->build ? NULL : "scaler_plugin is incomplete";
}

static cw_status load_module(plugin *self, cw_context *context) {
    if (self->is_contained)
        return cw_module_load_file(
            context, self->fatbin,
            CW_DESC(module, .flags = CW_MODULE_CONTAIN_FAULTS, .time_limit = 2), &self->module);

    /* A frame is a run of short kernels, which overlapping speeds up. It needs PTX, and does
     * nothing for kernels that use textures, as a scaler's do. */
    const uint32_t flags = self->effect ? CW_MODULE_OVERLAP_LAUNCHES : 0;
    const cw_status status =
        cw_module_load_file(context, self->fatbin, CW_DESC(module, .flags = flags), &self->module);
    return status == CW_E_NO_TARGET
               ? cw_module_load_file(context, self->fatbin, NULL, &self->module)
               : status;
}

/* The plugin builds in a graph of its own, so one that fails half way leaves no node behind. */
static cw_status build(plugin *self, cw_context *context, cw_graph **out) {
    (void)fatbin_changed(self); /* before the load, so that no later change is missed */
    EFFECT_TRY(load_module(self, context));
    EFFECT_TRY(cw_graph_create(context, CW_DESC(graph, .name = self->name), out));
    effect_frame frame;
    EFFECT_TRY(add_frame_inputs(*out, &frame));
    if (self->effect)
        return self->effect->build(*out, self->module, &frame);
    nv12_frame source;
    EFFECT_TRY(add_source_inputs(*out, &source));
    return self->scaler->build(*out, self->module, &source, &frame);
}

/* The inputs that are not bound here become the graph's, as NAME.INPUT. */
static cw_status append(plugin *self, cw_graph *subgraph, cw_graph *graph, const nv12_frame *source,
                        const effect_frame *frame) {
    if (source)
        return cw_graph_add_subgraph(
            graph,
            CW_DESC(subgraph, .name = self->name, .graph = subgraph,
                    CW_BIND({"pixels", frame->pixels}, {"width", frame->width},
                            {"height", frame->height}, {"source", source->memory},
                            {"source_pitch", source->pitch}, {"source_width", source->width},
                            {"source_height", source->height})),
            NULL);

    char name[sizeof self->name + sizeof ".enabled"];
    (void)snprintf(name, sizeof name, "%s.enabled", self->name);
    EFFECT_TRY(cw_graph_add_input(graph, name, cw_u32(1), &self->enabled));
    return cw_graph_add_subgraph(graph,
                                 CW_DESC(subgraph, .name = self->name, .graph = subgraph,
                                         .enabled = self->enabled,
                                         CW_BIND({"pixels", frame->pixels}, {"width", frame->width},
                                                 {"height", frame->height})),
                                 NULL);
}

bool plugin_load(plugin *self, const char *path, bool is_contained, cw_context *context,
                 cw_graph *graph, const nv12_frame *source, const effect_frame *frame) {
    *self = (plugin){.is_contained = is_contained};
    cw_graph *subgraph = NULL;
    const char *problem = open_library(self, path);
    if (!problem)
        problem = source ? find_scaler(self) : find_effect(self);
    if (!problem && (build(self, context, &subgraph) != CW_OK ||
                     append(self, subgraph, graph, source, frame) != CW_OK))
        problem = cw_last_error();
    if (problem)
        warnx("skipping %s: %s", path, problem);
    cw_graph_release(subgraph);
    if (problem)
        plugin_unload(self);
    return !problem;
}

bool plugin_refresh(plugin *self) {
    if (!fatbin_changed(self))
        return false;
    const bool reloaded = cw_module_reload(self->module, NULL) == CW_OK;
    if (reloaded)
        printf("reloaded %s\n", self->name);
    else
        warnx("%s keeps its old code: %s", self->name, cw_last_error());
    return reloaded;
}

void plugin_unload(plugin *self) {
    cw_module_release(self->module);
    if (self->library)
        dlclose(self->library);
}
