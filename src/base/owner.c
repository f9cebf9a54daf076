#include "base/owner.h"

static void destroy_owner(cw_object *object) {
    const cw_owner *owner = (cw_owner *)object;
    if (owner->destroy)
        owner->destroy(owner->user);
}

cw_status cw_owner_create(cw_owner **out) {
    *out = cw_object_create(sizeof **out, destroy_owner);
    return *out ? CW_OK : cw_fail_memory();
}

bool cw_is_owner(const void *object) {
    return ((const cw_object *)object)->destroy == destroy_owner;
}
