#include "driver/user_object.h"

#include "driver/api.h"

#include <dlfcn.h>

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

/* The driver may call `abandon` after the user has released everything, and closed the library or
 * the plugin that it is linked into. In a program's own file this finds nothing to keep. */
static void keep_code_loaded(void) {
    Dl_info file;
    if (dladdr(&abandoned, &file))
        (void)dlopen(file.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
}

cw_status cw_user_object_attach(cw_user_object *owner, CUgraph graph) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, keep_code_loaded);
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
    if (!atomic_load(&abandoned) || cw_process_forked)
        return;
    cw_user_object *next = atomic_exchange(&abandoned, NULL);
    while (next) {
        cw_user_object *owner = next;
        next = owner->next;
        cw_release(owner);
    }
}
