/* A reference count, as the first member of any object that has several owners. */
#ifndef CW_BASE_OBJECT_H
#define CW_BASE_OBJECT_H

#include <stdatomic.h>
#include <stddef.h>

typedef struct cw_object {
    atomic_size_t references;
    void (*destroy)(struct cw_object *self); /* must also accept a half-built object */
} cw_object;

/* Allocates `size` zeroed bytes that start with a cw_object of one reference. NULL if it cannot. */
void *cw_object_create(size_t size, void (*destroy)(cw_object *self));

/* Both take any struct that starts with a cw_object, or NULL. The last cw_release calls `destroy`,
 * which may wait for the GPU, and frees the struct: hold no lock across it. */
void *cw_retain(void *object);
void cw_release(void *object);

/* For a pointer that holds no reference, under the lock that the object's `destroy` takes to clear
 * it. Returns NULL if the object is being destroyed, or is NULL. */
void *cw_retain_if_alive(void *object);

/* Ends a constructor: stores the object in `*out` if `status`, a variable, is CW_OK, and otherwise
 * destroys it. Yields the status. */
#define CW_PUBLISH(status, object, out) \
    ((status) == CW_OK ? (void)(*(out) = (object)) : cw_release(object), (status))

#endif
