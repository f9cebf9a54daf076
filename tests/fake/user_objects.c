/* The fake driver's user objects. A destructor runs on a thread of its own, as in the real driver,
 * but the call that dropped the last reference waits for it, so that a test need not. */
#include "parts.h"

typedef struct user_object {
    void *data;
    CUhostFn destroy;
    atomic_uint references;
} user_object;

_Thread_local bool fake_in_destructor;

static CUresult create_user_object(user_object **out, void *data, CUhostFn destroy,
                                   unsigned references, unsigned flags) {
    if (!references || flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
        return CUDA_ERROR_INVALID_VALUE;
    FAKE_TRY(fake_create(FAKE_HANDLE, sizeof **out, NULL, (void *)out));
    **out = (user_object){data, destroy, references};
    return CUDA_SUCCESS;
}

static void *run_destructor(void *handle) {
    const user_object *doomed = handle;
    fake_in_destructor = true;
    doomed->destroy(doomed->data);
    return NULL;
}

void fake_retain_user_object(CUuserObject handle, unsigned count) {
    fake_check(handle);
    atomic_fetch_add(&((user_object *)handle)->references, count);
}

CUresult fake_release_user_object(CUuserObject handle, unsigned count) {
    fake_check(handle);
    if (atomic_fetch_sub(&((user_object *)handle)->references, count) != count)
        return CUDA_SUCCESS;
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_destructor, handle) || pthread_join(thread, NULL))
        return CUDA_ERROR_OPERATING_SYSTEM;
    return fake_destroy(handle);
}

#define FUNCTIONS(X)                                 \
    X(cuUserObjectCreate, WORKS, create_user_object) \
    X(cuUserObjectRelease, FREES, fake_release_user_object)

FAKE_TABLE(fake_user_object_functions, FUNCTIONS);
