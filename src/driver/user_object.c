#include "driver/user_object.h"

#include "driver/api.h"

static _Atomic(cw_user_object *) abandoned;

static void destroy_user_object(cw_object *object) {
    cw_user_object *owner = (cw_user_object *)object;
    while (owner->held.count)
        cw_release(owner->held.items[--owner->held.count]);
    cw_vec_free(&owner->held);
    cw_release(owner->context);
}

cw_status cw_user_object_create(cw_context *context, cw_user_object **out) {
    *out = cw_object_create(sizeof **out, destroy_user_object);
    if (!*out)
        return cw_fail_memory();
    (*out)->context = cw_retain(context);
    return CW_OK;
}

cw_status cw_user_object_hold(cw_user_object *owner, void *object) {
    return object ? cw_vec_push(&owner->held, cw_retain(object)) : CW_OK;
}

static void CUDA_CB abandon(void *data) {
    cw_user_object *owner = data;
    owner->next = atomic_load(&abandoned);
    while (!atomic_compare_exchange_weak(&abandoned, &owner->next, owner))
        ;
}

cw_status cw_user_object_attach(cw_user_object *owner, CUgraph graph) {
    CUuserObject handle;
    CW_TRY(
        CW_CU(cuUserObjectCreate, &handle, owner, abandon, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    cw_retain(owner);
    const cw_status status =
        CW_CU(cuGraphRetainUserObject, graph, handle, 1, CU_GRAPH_USER_OBJECT_MOVE);
    if (status != CW_OK)
        (void)cw_cuda.cuUserObjectRelease(handle, 1);
    return status;
}

void cw_user_objects_collect(void) {
    cw_user_object *next = atomic_load(&abandoned) ? atomic_exchange(&abandoned, NULL) : NULL;
    while (next) {
        cw_user_object *owner = next;
        next = owner->next;
        cw_release(owner);
    }
}

void cw_release_and_collect(void *object) {
    if (!object)
        return;
    cw_user_objects_collect();
    cw_release(object);
}
