#include "base/object.h"

#include <stdlib.h>

void *cw_object_create(size_t size, void (*destroy)(cw_object *self)) {
    cw_object *object = calloc(1, size);
    if (object) {
        atomic_init(&object->references, 1);
        object->destroy = destroy;
    }
    return object;
}

void *cw_retain(void *object) {
    cw_object *self = object;
    if (self)
        atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return self;
}

void *cw_retain_if_alive(void *object) {
    cw_object *self = object;
    size_t references = self ? atomic_load(&self->references) : 0;
    while (references &&
           !atomic_compare_exchange_weak(&self->references, &references, references + 1))
        ;
    return references ? self : NULL;
}

void cw_release(void *object) {
    cw_object *self = object;
    if (!self || atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) != 1)
        return;
    if (self->destroy)
        self->destroy(self);
    free(self);
}
