// Built twice, as the old and the new code of the reloading tests.
#if EDITION == 2
__constant__ int newcomer[5] = {9}; // moves the others
#endif
__constant__ int gain = 10 * EDITION;
__constant__ int table[3] = {EDITION, EDITION, EDITION};
__device__ int total = 100 * EDITION;
__device__ unsigned char ballast[8 << 20]; // so that code left loaded would show

__device__ void report(int *out) {
    out[0] = EDITION;
    out[1] = gain;
    out[2] = table[1] + ballast[gain & 0xffff];
    out[3] = ++total;
}

__global__ void frame(int *out) {
    __nanosleep(20000);
    report(out);
}

__global__ void brief_frame(int *out) {
    report(out);
}

__constant__ const int *chosen;

__global__ void follow(int *out) {
    *out = *chosen;
}
