/* The two functions that particles.json names:
 *
 *     cuwright run particles.json --plugin ./particles.so
 */
#include <cublas_v2.h>
#include <cuwright.h>
#include <stdio.h>

int asum(void *user, struct CUstream_st *stream, const cw_value *args);
void report(void *user, const cw_value *args);

static cublasHandle_t cublas;

/* The command opens a plugin once the context is current. cuBLAS cannot start during a capture. */
__attribute__((constructor)) static void start_cublas(void) {
    if (cublasCreate(&cublas) != CUBLAS_STATUS_SUCCESS)
        cublas = NULL;
}

/* The arguments are the total, the floats, and a workspace. */
int asum(void *user, struct CUstream_st *stream, const cw_value *args) {
    (void)user;
    const int count = (int)(args[1].size / sizeof(float));
    return !cublas || cublasSetStream(cublas, stream) ||
           cublasSetWorkspace(cublas, args[2].as.pointer, args[2].size) ||
           cublasSetPointerMode(cublas, CUBLAS_POINTER_MODE_DEVICE) ||
           cublasSasum(cublas, count, args[1].as.pointer, 1, args[0].as.pointer);
}

void report(void *user, const cw_value *args) {
    (void)user;
    printf("The positions add up to %g.\n", (double)*(const float *)args[0].as.pointer);
}
