// Kernels that use dynamic parallelism, beside some that do not. Each sets *out to 5.
#define KERNEL extern "C" __global__ void

__global__ void child(int *out) {
    *out = 5;
}

__device__ __noinline__ void start_child(int *out) {
    child<<<1, 1>>>(out);
}

KERNEL launch(int *out) {
    child<<<1, 1>>>(out);
}

KERNEL launch_in_callee(int *out) {
    start_child(out);
}

KERNEL ask_for_error(int *out) {
    *out = 5 + cudaGetLastError();
}

// This function of the device runtime needs nothing from the driver.
KERNEL name_error(int *out) {
    *out = *cudaGetErrorName(static_cast<cudaError_t>(*out)) == 'c' ? 5 : 0;
}

KERNEL use_heap(int *out) {
    void *block = malloc(8);
    *out = block ? 5 : 0;
    free(block);
}
