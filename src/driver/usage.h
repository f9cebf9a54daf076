/* The launches that use some memory, in a record that can outlive the memory. An exec that has only
 * recognised a buffer's address holds the record, and so does not keep the buffer allocated. */
#ifndef CW_DRIVER_USAGE_H
#define CW_DRIVER_USAGE_H

#include "driver/hazard.h"

typedef struct cw_usage {
    cw_object object;
    cw_context *context;
    cw_hazards hazards;

    /* Of a buffer. */
    cw_buffer *buffer; /* under the context's lock; NULL once it is being destroyed */
    cw_range range;
    atomic_bool exposed;     /* its address was handed out or stored, so any kernel may have it */
    atomic_bool has_escaped; /* code that cannot be read was given it, and may have kept it */
    char name[];             /* or "" */
} cw_usage;

/* Returns NULL if memory runs out. */
cw_usage *cw_usage_create(cw_context *context, const char *name);

static inline void cw_usage_expose(cw_usage *usage) {
    if (!atomic_load(&usage->exposed) && !atomic_exchange(&usage->exposed, true))
        atomic_fetch_add(&usage->context->buffers_version, 1);
}

/* These make a buffer known to cw_usage_find, and forget it. Each changes the context's
 * `buffers_version`. The first refuses a buffer that overlaps another. */
cw_status cw_usage_index(cw_usage *usage, cw_buffer *buffer);
void cw_usage_forget(cw_usage *usage);

/* A new reference to the record of the user's buffer that holds this byte, or NULL. */
cw_usage *cw_usage_find(cw_context *context, uint64_t address);

/* A new reference to its buffer, or NULL if that is gone. */
cw_buffer *cw_usage_get_buffer(cw_usage *usage);

/* A new reference to the context's one record of the launches that reach unidentified memory.
 * Loaded code holds it, and the context does not: its streams would keep the context alive. */
cw_status cw_usage_of_unidentified(cw_context *context, cw_usage **out);

/* Waits for those launches. The context must be current. */
cw_status cw_wait_for_unidentified(cw_context *context);

#endif
