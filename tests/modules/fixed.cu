// For the tests of fixed constants: every way to read one.
struct Mixed {
    int count;
    float scale;
};

namespace fx {
__constant__ int radius = 1;
}
__constant__ int before, table[8], after;
__constant__ int3 size;
__constant__ int4 corners;
__constant__ signed char tiny;
__constant__ unsigned short narrow;
__constant__ long long wide;
__constant__ __align__(8) Mixed mixed;
__constant__ float gain;
__device__ int counter;

__device__ __noinline__ int through(const int *pointer) {
    return *pointer + fx::radius;
}

__global__ void read_all(int *out, const int *given, int index) {
    const int4 c = corners;
    const Mixed m = mixed;
    out[0] = fx::radius;
    out[1] = through(index ? &fx::radius : &size.y);
    out[2] = *given;
    out[3] = table[index];
    out[4] = table[7];
    out[5] = size.x * 100 + size.y * 10 + size.z;
    out[6] = c.x * 1000 + c.y * 100 + c.z * 10 + c.w;
    out[7] = tiny;
    out[8] = narrow;
    out[9] = wide >> 32;
    out[10] = m.count * m.scale;
    out[11] = before + after + counter;
}

// The first has one right answer. Folding would change the last bits of the other two.
__global__ void exact(float *x) {
    x[threadIdx.x] = fmaf(x[threadIdx.x], gain, 1) / (2 * fx::radius + 1);
}

__global__ void approximate(float *x) {
    x[threadIdx.x] *= __sinf(fx::radius);
}

__global__ void fusable(float *x) {
    float product;
    asm("mul.f32 %0, %1, 0f3DCCCCCD;" : "=f"(product) : "f"((float)fx::radius));
    asm("add.f32 %0, %0, %1;" : "+f"(x[threadIdx.x]) : "f"(product));
}
