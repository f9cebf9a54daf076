// More ways for mix.cu's kernel to reach an array, for the random graphs that have derived values.
// They are a module of their own, so that the other graphs need not load them.
#include "mix.cu"

struct InSpan {
    unsigned *words;
    unsigned count;
    __device__ unsigned &operator[](unsigned i) const {
        return words[i];
    }
};

struct InNest {
    unsigned salt;
    InSpan span;
    __device__ unsigned &operator[](unsigned i) const {
        return span[i];
    }
};

__constant__ InNest nest;

struct InConstant {
    unsigned unused;
    __device__ unsigned &operator[](unsigned i) const {
        return nest[i];
    }
};

template <> __device__ unsigned count_of(InSpan span, unsigned) {
    return span.count;
}

template <> __device__ unsigned count_of(InNest in, unsigned) {
    return in.span.count;
}

template <> __device__ unsigned count_of(InConstant, unsigned) {
    return nest.span.count;
}

template <> __device__ unsigned salt_of(InNest in) {
    return in.salt;
}

template <> __device__ unsigned salt_of(InConstant) {
    return nest.salt;
}

// A texture over pitched memory. It is clamped, so that its width and height show.
template <> __device__ unsigned read(cudaTextureObject_t texture, unsigned i) {
    return tex2D<unsigned>(texture, i + 0.5f, i % 2 + 0.5f);
}

MIX(InSpan, Pointer, false);
MIX(InNest, Pointer, false);
MIX(InConstant, Pointer, false);
MIX(Pointer, InSpan, false);
MIX(Pointer, InNest, false);
MIX(Pointer, InConstant, false);
MIX(Pointer, cudaTextureObject_t, false);
