// Names and parameters that users of CUDA trip over.
namespace a {
__constant__ int k = 1;
}
namespace b {
__constant__ int k = 2;
}
template <typename T> __constant__ T t = T(3);

__global__ void read_namesakes(int *out) {
    out[0] = a::k;
    out[1] = b::k;
    out[2] = t<int>;
    out[3] = int(t<float>);
}

extern "C" __global__ void scale(float *data, int factor) {
    *data *= float(factor);
}

__global__ void shift(float *data, int amount) {
    *data += float(amount);
}

__global__ void divide(float *data, int divisor) {
    *data /= float(divisor);
}

__global__ void divide(float *data, float divisor) {
    *data /= -divisor; // so that a test can tell which one ran
}

__global__ void take_vector(int4 *out, int4 value) {
    *out = value;
}

__global__ void take_short(short *out, short value) {
    *out = value;
}

template <int WORDS, int ALIGNMENT> struct alignas(ALIGNMENT) Block { int words[WORDS]; };

__global__ void take_aligned(int *out, const Block<32, 128> block) {
    for (int i = 0; i < 32; i++)
        out[i] = block.words[i];
}

// Before CUDA 12.1 and sm_70, parameters end at 4 KiB.
#if 100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__ >= 1201 && __CUDA_ARCH__ >= 700
__global__ void take_8_kib(int *out, const __grid_constant__ Block<2048, 4> block) {
    for (int i = 0; i < 2048; i++)
        out[i] = block.words[i];
}
#endif
