/* The fake driver's objects. Each is one block of the heap, so that an address sanitizer sees a use
 * after its end or its release. */
#include "parts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

/* An object's handle is this far into its block. */
enum { ALIGNMENT = FAKE_ALIGNMENT };

typedef struct object {
    const struct object *self; /* NULL once it is gone */
    fake_memory memory;
    LIST_HEAD(, object) owned;
    LIST_ENTRY(object) sibling;
    LIST_ENTRY(object) of_memory;
} object;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static object root;
static uint64_t last_id;
static LIST_HEAD(, object) memories;

static object *object_of(const void *handle) {
    object *found = (object *)((uintptr_t)handle - ALIGNMENT);
    if (!handle || found->self != found) {
        (void)fprintf(stderr, "fake driver: %p is not alive\n", handle);
        abort();
    }
    return found;
}

static object *owner_of(const void *handle) {
    return handle ? object_of(handle) : &root;
}

void fake_check(const void *handle) {
    (void)object_of(handle);
}

CUresult fake_create(fake_kind kind, size_t size, void *owner, void *out) {
    void *block;
    if (posix_memalign(&block, ALIGNMENT, ALIGNMENT + size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    object *made = block;
    *made = (object){.self = made,
                     .memory = {.kind = kind, .base = (uintptr_t)block + ALIGNMENT, .size = size}};
    memset((char *)block + ALIGNMENT, 0, size);
    memcpy(out, &made->memory.base, sizeof made->memory.base);

    object *parent = owner_of(owner);
    CW_LOCK(&lock);
    made->memory.id = ++last_id;
    LIST_INSERT_HEAD(&parent->owned, made, sibling);
    if (kind != FAKE_HANDLE)
        LIST_INSERT_HEAD(&memories, made, of_memory);
    cw_fake_counts.objects++;
    return CUDA_SUCCESS;
}

void fake_adopt(void *owner, void *handle) {
    object *parent = owner_of(owner);
    object *child = object_of(handle);
    CW_LOCK(&lock);
    LIST_REMOVE(child, sibling);
    LIST_INSERT_HEAD(&parent->owned, child, sibling);
}

static void destroy(object *doomed);

// NOLINTNEXTLINE(misc-no-recursion): as deep as graphs are nested
static void destroy_owned(const object *owner) {
    for (object *next = LIST_FIRST(&owner->owned); next;) {
        object *doomed = next;
        next = LIST_NEXT(doomed, sibling);
        destroy(doomed);
    }
}

// NOLINTNEXTLINE(misc-no-recursion)
static void destroy(object *doomed) {
    destroy_owned(doomed);
    LIST_REMOVE(doomed, sibling);
    if (doomed->memory.kind != FAKE_HANDLE)
        LIST_REMOVE(doomed, of_memory);
    *(const object *volatile *)&doomed->self = NULL;
    free(doomed);
    cw_fake_counts.objects--;
}

CUresult fake_destroy(void *handle) {
    CW_LOCK(&lock);
    destroy(object_of(handle));
    return CUDA_SUCCESS;
}

void cw_fake_reset(void) {
    fake_forget_captures();
    CW_LOCK(&lock);
    destroy_owned(&root);
    cw_fake_counts.retains = cw_fake_counts.textures = 0;
}

bool fake_find(CUdeviceptr address, fake_memory *out) {
    CW_LOCK(&lock);
    for (const object *o = LIST_FIRST(&memories); o; o = LIST_NEXT(o, of_memory)) {
        if (address - o->memory.base < o->memory.size) {
            *out = o->memory;
            return true;
        }
    }
    return false;
}

size_t fake_device_bytes(void) {
    CW_LOCK(&lock);
    size_t total = 0;
    for (const object *o = LIST_FIRST(&memories); o; o = LIST_NEXT(o, of_memory))
        total += o->memory.kind == FAKE_DEVICE_MEMORY ? o->memory.size : 0;
    return total;
}
