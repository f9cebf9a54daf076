#include "frames.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool succeeded(cw_status status, const char *what) {
    if (status != CW_OK)
        warnx("%s: %s", what, cw_last_error());
    return status == CW_OK;
}

bool frames_open(frames *self, chain *effects) {
    *self = (frames){.chain = effects};
    if (effects->has_scaler && !decoder_open(&self->decoder, effects->context))
        return false;
    /* Effects that work on one pixel at a time, such as grade and vignette, become one kernel. */
    const cw_exec_desc *desc = CW_DESC(exec, .flags = CW_EXEC_FUSE);
    return succeeded(cw_graph_instantiate(effects->graph, desc, &self->exec), "cannot start");
}

/* Binds `size` bytes of a buffer to an input. One that is too small is replaced: the exec keeps it
 * alive for the launches that have it. */
static cw_status bind(frames *self, cw_value input, cw_buffer **buffer, size_t size,
                      uint32_t flags) {
    if (!*buffer || cw_buffer_size(*buffer) < size) {
        cw_buffer_release(*buffer);
        EFFECT_TRY(cw_buffer_create(self->chain->context,
                                    CW_DESC(buffer, .size = size, .flags = flags), buffer));
    }
    return cw_exec_set(self->exec, input, cw_slice(cw_buf(*buffer), 0, size));
}

/* The scaler's planes and textures all follow from these four. */
static cw_status set_source(frames *self, const surface *decoded) {
    const nv12_frame *source = &self->chain->source;
    EFFECT_TRY(cw_exec_set(self->exec, source->memory, cw_buf(decoded->memory)));
    EFFECT_TRY(cw_exec_set(self->exec, source->pitch, cw_u32(decoded->pitch)));
    EFFECT_TRY(cw_exec_set(self->exec, source->width, cw_u32(decoded->width)));
    return cw_exec_set(self->exec, source->height, cw_u32(decoded->height));
}

/* Each launch keeps the values that it was given, so none of this disturbs the queued ones. */
static cw_status launch(frames *self, slot *place, const picture *image, const surface *decoded) {
    const effect_frame *frame = &self->chain->frame;
    picture *result = &place->image;
    *result = self->width ? (picture){self->width, self->height, NULL} : *image;
    const size_t size = picture_size(result);
    EFFECT_TRY(bind(self, self->chain->staging, &place->staging, size, CW_BUFFER_HOST));
    EFFECT_TRY(bind(self, frame->pixels, &self->pixels, size, 0));
    EFFECT_TRY(cw_exec_set(self->exec, frame->width, cw_u32(result->width)));
    EFFECT_TRY(cw_exec_set(self->exec, frame->height, cw_u32(result->height)));

    result->rgba = cw_buffer_data(place->staging);
    if (decoded)
        EFFECT_TRY(set_source(self, decoded));
    else
        memcpy(result->rgba, image->rgba, size);
    return cw_exec_launch(self->exec, NULL, &place->ticket);
}

static bool set_switch(frames *self, const plugin *which, uint32_t on) {
    return succeeded(cw_exec_set(self->exec, which->enabled, cw_u32(on)), which->name);
}

/* Frames that were launched before a reload may still fault, and the new code is not to blame. A
 * scaler has no switch, so its frames are dropped until it is fixed. */
static bool drop_frame(frames *self, const slot *place) {
    warnx("dropping %s: %s", place->path, cw_last_error());
    self->has_dropped = true;
    cw_fault_info fault = {.struct_size = sizeof fault};
    if (!succeeded(cw_last_fault(&fault), place->path))
        return false;
    for (size_t i = 0; i < self->chain->plugin_count; i++) {
        const plugin *each = &self->chain->plugins[i];
        health *known = &self->plugins[i];
        if (each->module != fault.module || !each->effect ||
            place->number < known->first_of_its_code)
            continue;
        if (!known->has_faulted)
            warnx("%s is switched off until its fatbin changes", each->name);
        known->has_faulted = true;
        return set_switch(self, each, 0);
    }
    return true;
}

/* New code gets another chance. */
static bool refresh_plugins(frames *self) {
    for (size_t i = 0; i < self->chain->plugin_count; i++) {
        plugin *each = &self->chain->plugins[i];
        if (!plugin_refresh(each))
            continue;
        if (self->plugins[i].has_faulted && !set_switch(self, each, 1))
            return false;
        self->plugins[i] = (health){.first_of_its_code = self->next};
    }
    return true;
}

/* Frees a slot: waits for its launch alone, and writes the result. */
static bool retire(frames *self, slot *place) {
    const cw_ticket ticket = place->ticket;
    if (!ticket)
        return true;
    place->ticket = 0;
    const cw_status status = cw_exec_wait(self->exec, ticket);
    if (status == CW_E_CONTAINED_FAULT)
        return drop_frame(self, place);
    if (!succeeded(status, place->path) || !picture_write(place->path, &place->image))
        return false;
    printf("wrote %s\n", place->path);
    return true;
}

bool frames_queue(frames *self, const char *from, const char *to) {
    slot *place = &self->slots[self->next % IN_FLIGHT];
    picture image;
    if (!retire(self, place) || !picture_read(from, &image))
        return false;

    const bool decodes = self->chain->has_scaler;
    const surface *decoded = decodes ? decoder_decode(&self->decoder, &image) : NULL;
    const bool launched = (!decodes || decoded) && refresh_plugins(self) &&
                          succeeded(launch(self, place, &image, decoded), from);
    free(image.rgba);
    if (!launched)
        return false;
    (void)snprintf(place->path, sizeof place->path, "%s", to);
    place->number = self->next++;
    printf("queued %s, %ux%u\n", from, image.width, image.height);
    return true;
}

bool frames_close(frames *self) {
    bool written = true;
    for (size_t i = 0; i < IN_FLIGHT; i++) {
        slot *place = &self->slots[(self->next + i) % IN_FLIGHT];
        written &= retire(self, place);
        cw_buffer_release(place->staging);
    }
    cw_buffer_release(self->pixels);
    cw_exec_release(self->exec);
    decoder_close(&self->decoder);
    return written && !self->has_dropped;
}
