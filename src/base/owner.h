/* The user's `destroy` function for memory of their own, as an object that can be retained. */
#ifndef CW_BASE_OWNER_H
#define CW_BASE_OWNER_H

#include "base/error.h"
#include "base/object.h"

typedef struct cw_owner {
    cw_object object;
    void (*destroy)(void *user); /* NULL until the call that it was given to has succeeded */
    void *user;
} cw_owner;

/* Starts with no function. */
cw_status cw_owner_create(cw_owner **out);

/* Whether any cw_object is one. */
bool cw_is_owner(const void *object);

#endif
