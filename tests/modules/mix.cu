// The kernel of the tests' random graphs. tests/support/model_run.c does the same on the host.
__constant__ unsigned k[16];
__device__ unsigned g[16];

// Besides a plain pointer, the kernel has these ways to reach an array. They have one layout.
struct InStruct {
    unsigned *words;
    unsigned first;
    __device__ unsigned &operator[](unsigned i) const {
        return words[first + i];
    }
};

struct InTable {
    unsigned *const *table;
    unsigned entry;
    __device__ unsigned &operator[](unsigned i) const {
        return table[entry][i];
    }
};

struct InTexture {
    cudaTextureObject_t texture;
    unsigned first;
    __device__ unsigned operator[](unsigned i) const {
        return tex1Dfetch<unsigned>(texture, first + i);
    }
};

using Pointer = unsigned *;

// mix_derived.cu has types for which these three differ.
template <class In> __device__ unsigned read(In in, unsigned i) {
    return in[i];
}

template <class Array> __device__ unsigned count_of(Array, unsigned given) {
    return given;
}

template <class Array> __device__ unsigned salt_of(Array) {
    return 0;
}

__device__ inline unsigned hash_of_shape() {
    unsigned shared_bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared_bytes));
    return gridDim.x + 5 * (gridDim.y - 1) + 29 * (blockDim.x - 1) + 601 * (blockDim.y - 1) +
           3001 * shared_bytes;
}

// A modulus makes the last word of `out` small, so that it can serve as a condition.
template <class Out, class In, bool uses_globals>
__global__ void mix(Out out, unsigned out_count, In in, unsigned in_count, unsigned salt,
                    unsigned modulus, bool keeps_out) {
    if (blockIdx.x || blockIdx.y || threadIdx.x || threadIdx.y)
        return;
    out_count = count_of(out, out_count);
    in_count = count_of(in, in_count);
    __nanosleep(salt % 8 * 2000); // so that a missing edge shows
    unsigned hash = salt + hash_of_shape() + salt_of(out) + salt_of(in);
    for (unsigned i = 0; i < 16; i++)
        hash = hash * 31 + k[i];
#pragma unroll 1
    for (unsigned i = 0; i < in_count; i++)
        hash = hash * 31 + read(in, i);
    for (unsigned i = 0; uses_globals && i < 16; i++)
        g[i] = hash = hash * 31 + g[i];
#pragma unroll 1
    for (unsigned i = 0; i < out_count; i++)
        out[i] = hash = hash * 31 + (keeps_out ? out[i] : i);
    if (modulus)
        out[out_count - 1] = (hash >> 8) % modulus;
}

#define MIX(Out, In, uses_globals)                                                             \
    template __global__ void mix<Out, In, uses_globals>(Out, unsigned, In, unsigned, unsigned, \
                                                        unsigned, bool)

MIX(Pointer, Pointer, false);
MIX(Pointer, Pointer, true);
MIX(InStruct, Pointer, false);
MIX(InTable, Pointer, false);
MIX(Pointer, InStruct, false);
MIX(Pointer, InTable, false);
MIX(Pointer, InTexture, false);
