/* For --plugin. It links libc, whose functions a job must not be able to call. */
#include <cuda.h>
#include <cudaTypedefs.h>
#include <cuwright.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int not_a_function;
static CUcontext context_at_load;

__attribute__((constructor)) static void note_context(void) {
    PFN_cuGetProcAddress_v12000 get;
    PFN_cuCtxGetCurrent_v4000 get_current;
    void *symbol = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
    memcpy((void *)&get, (const void *)&symbol, sizeof get);
    if (get("cuCtxGetCurrent", (void **)&get_current, 4000, 0, NULL) == CUDA_SUCCESS)
        (void)get_current(&context_at_load);
}

void increment(void *user, const cw_value *args);
void increment(void *user, const cw_value *args) {
    (void)user;
    printf("the plugin saw %d\n", (*(int *)args[0].as.pointer)++);
}

int needs_context(void *user, struct CUstream_st *stream, const cw_value *args);
int needs_context(void *user, struct CUstream_st *stream, const cw_value *args) {
    (void)user;
    (void)args;
    return !stream || !context_at_load;
}
