// For the tests of fixed constants: two units to be linked, of which the owner defines `common`.
#ifdef OWNER
__constant__ int common;
#define KERNEL in_owner
#else
extern __constant__ int common;
#define KERNEL in_user
#endif
template <typename T> __constant__ T twin;
static __constant__ int own;

__global__ void KERNEL(int *out) {
    out[0] = common;
    out[1] = twin<int>;
    out[2] = own;
}
