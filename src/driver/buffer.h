/* The user's device or pinned host memory. */
#ifndef CW_DRIVER_BUFFER_H
#define CW_DRIVER_BUFFER_H

#include "driver/usage.h"

/* The size of the guard region on each side of guarded memory. */
enum { CW_GUARD_SIZE = 4096 };

struct cw_buffer {
    cw_object object;
    cw_context *context; /* `usage` keeps it alive */
    uint64_t address;
    size_t size;
    size_t guard;       /* CW_GUARD_SIZE or 0 */
    void *data;         /* the same address, for host memory; else NULL */
    void *planned_data; /* in a planning-only context, the allocation that holds `data` */
    bool is_shared;     /* another process, or whatever allocated it, may change it at any time */
    cw_usage *usage;
    const char *name; /* or "" */

    /* Of memory that something else allocated. */
    bool is_borrowed;
    cw_memory_info borrowed;
    void (*destroy)(void *user);
    void *user;

    LIST_ENTRY(cw_buffer) link; /* in the context's list, under its lock */
};

/* Waits for the launches that may use it. The context must be current. */
cw_status cw_buffer_wait(cw_buffer *buffer);

typedef CW_VEC(cw_buffer *) cw_buffer_list;

/* Appends a reference to each buffer that the user made. Release them even after a failure. */
cw_status cw_context_list_buffers(cw_context *context, cw_buffer_list *out);

/* Refuses a transfer that runs outside an object of `total` bytes, or that has no `data`. */
cw_status cw_check_transfer(size_t offset, const void *data, size_t size, uint64_t total);

#endif
