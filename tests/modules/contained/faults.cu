// Kernels in which one thread makes a mistake on request. See shape.h.
#include "culprit.cuh"

#include <cassert>
#include <cstdio>

// ---- Global memory ----

__device__ unsigned line_of_store = __LINE__ + 2;
KERNEL(store) {
    out[pick(thread_index(), at)] = in[thread_index()] + 1;
}

KERNEL(load) {
    out[thread_index()] = in[pick(thread_index(), at)];
}

// No analysis can foresee its mistake.
KERNEL(load_by_data) {
    out[thread_index()] = in[pick(thread_index(), in[0] ? at : RIGHT)];
}

KERNEL(store_at_byte) {
    char *bytes = reinterpret_cast<char *>(out);
    *reinterpret_cast<unsigned *>(bytes + pick(4 * thread_index(), at)) = in[thread_index()];
}

KERNEL(load_byte) {
    out[thread_index()] = reinterpret_cast<const unsigned char *>(in)[pick(thread_index(), at)];
}

KERNEL(load_vector) {
    const uint4 four = *reinterpret_cast<const uint4 *>(in + pick(thread_index() & ~3U, at));
    out[thread_index()] = four.x + 3 * four.y + 5 * four.z + 7 * four.w;
}

KERNEL(store_vector) {
    const unsigned i = thread_index();
    if (i % 4 == CULPRIT % 4)
        *reinterpret_cast<uint4 *>(out + pick(i & ~3U, at)) = make_uint4(in[i], i, 2 * i, 3 * i);
}

KERNEL(store_to_input) {
    out[thread_index()] = in[thread_index()];
    if (goes_wrong(at))
        const_cast<unsigned *>(in)[at] = 0;
}

KERNEL(store_at_address) {
    unsigned *own = out + thread_index();
    *(goes_wrong(at) ? reinterpret_cast<unsigned *>(at) : own) = in[thread_index()];
}

KERNEL(store_in_loop) {
    const unsigned i = thread_index();
#pragma unroll 1
    for (unsigned pass = 0; pass < 2000; pass++)
        static_cast<volatile unsigned *>(out)[pass == 1500 ? pick(i, at) : i] = in[i] + pass;
}

KERNEL(add_atomically) {
    atomicAdd(out + pick(thread_index() % 8, at), in[thread_index()]);
}

KERNEL(swap_atomically) {
    const unsigned i = thread_index();
    if (atomicCAS(out + pick(i, at), UNTOUCHED, in[i]) != UNTOUCHED)
        out[i] = 0;
}

KERNEL(add_to_input) {
    out[thread_index()] = in[thread_index()];
    if (goes_wrong(at))
        atomicAdd(const_cast<unsigned *>(in) + at, 1);
}

KERNEL(load_before_shuffle) {
    out[thread_index()] = __shfl_xor_sync(~0U, in[pick(thread_index(), at)], 1);
}

// ---- Other ways to be given memory ----

struct Plane {
    unsigned bias;
    unsigned *words;
};

extern "C" __global__ void store_to_member(Plane plane, const unsigned *in, long long at) {
    plane.words[pick(thread_index(), at)] = in[thread_index()] + plane.bias;
}

__constant__ unsigned *target;

extern "C" __global__ void store_to_target(const unsigned *in, long long at) {
    target[pick(thread_index(), at)] = in[thread_index()] + 1;
}

extern "C" __global__ void store_to_row(unsigned *const *rows, const unsigned *in, long long at) {
    rows[0][pick(thread_index(), at)] = in[thread_index()] + 1;
}

extern "C" __global__ void store_texel(unsigned *out, cudaTextureObject_t in, long long at) {
    out[pick(thread_index(), at)] = tex1Dfetch<unsigned>(in, thread_index()) + 1;
}

extern "C" __global__ void count_up(unsigned *out, unsigned count) {
    if (thread_index() < count)
        out[thread_index()] = thread_index();
}

extern "C" __global__ void store_in_pass(unsigned *out, const unsigned *pass) {
    out[*pass * blockDim.x + threadIdx.x] = *pass;
}

// ---- Variables ----

__device__ unsigned before_history[WORDS], history[WORDS], after_history[WORDS];
__constant__ unsigned weights[8] = {2, 3, 5, 7, 11, 13, 17, 19};

KERNEL(store_to_variable) {
    const unsigned i = thread_index();
    history[pick(i, at)] = in[i];
    out[i] = history[i] + before_history[i] + after_history[i];
}

KERNEL(load_constant) {
    out[thread_index()] = weights[pick(thread_index() % 8, at)];
}

// nvcc makes such a load for a literal index past the end of a member.
KERNEL(load_past_parameter) {
    unsigned value = in[thread_index()];
    if (goes_wrong(at))
        asm volatile("ld.param.u32 %0, [load_past_parameter_param_2+8];" : "=r"(value));
    out[thread_index()] = value;
}

// ---- Shared and local memory ----

KERNEL(store_to_shared) {
    __shared__ unsigned tile[BLOCK], other[BLOCK];
    other[threadIdx.x] = thread_index();
    tile[pick(threadIdx.x, at)] = in[thread_index()];
    __syncthreads();
    out[thread_index()] = tile[BLOCK - 1 - threadIdx.x] + other[threadIdx.x ^ 1];
}

KERNEL(load_from_dynamic) {
    extern __shared__ unsigned dynamic[];
    dynamic[threadIdx.x] = in[thread_index()];
    __syncthreads();
    out[thread_index()] = dynamic[pick(threadIdx.x ^ 1, at)];
}

KERNEL(add_to_shared) {
    __shared__ unsigned bins[BLOCK];
    bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(bins + pick(in[thread_index()] % BLOCK, at), 1);
    __syncthreads();
    out[thread_index()] = bins[threadIdx.x];
}

KERNEL(store_to_local) {
    const unsigned i = thread_index();
    unsigned items[8];
    for (unsigned k = 0; k < 8; k++)
        items[k] = i * k;
    items[pick(i % 8, at)] = in[i];
    out[i] = items[in[i] % 8];
}

// ---- Generic addresses in a function ----

__device__ __noinline__ void put(unsigned *words, long long index, unsigned value) {
    words[index] = value;
}

KERNEL(put_to_global) {
    put(out, pick(thread_index(), at), in[thread_index()]);
}

KERNEL(put_to_input) {
    put(goes_wrong(at) ? const_cast<unsigned *>(in) : out, pick(thread_index(), at), 7);
}

KERNEL(put_to_constant) {
    put(goes_wrong(at) ? weights : out, pick(thread_index(), at), 7);
}

KERNEL(put_to_variable) {
    put(history, pick(thread_index(), at), in[thread_index()]);
    out[thread_index()] = history[thread_index()];
}

KERNEL(put_to_shared) {
    __shared__ unsigned tile[BLOCK];
    put(tile, pick(threadIdx.x, at), in[thread_index()]);
    __syncthreads();
    out[thread_index()] = tile[threadIdx.x ^ 1];
}

KERNEL(put_to_local) {
    const unsigned i = thread_index();
    unsigned items[8] = {};
    put(items, pick(i % 8, at), in[i]);
    out[i] = items[in[i] % 8];
}

// ---- Control flow ----

KERNEL(give_up) {
    if (goes_wrong(at))
        __trap();
    out[thread_index()] = in[thread_index()];
}

KERNEL(insist) {
    assert(!goes_wrong(at));
    out[thread_index()] = in[thread_index()];
}

// Each call keeps an array on the stack until the next has returned.
__device__ __noinline__ unsigned count_calls(unsigned depth) {
    volatile unsigned frame[4];
    frame[depth % 4] = 1;
    return depth ? count_calls(depth - 1) + frame[depth % 4] : 0;
}

KERNEL(recurse) {
    out[thread_index()] = count_calls(pick(in[thread_index()] % 4, at));
}

struct Operation {
    unsigned operand = 3;
    __device__ virtual unsigned apply(unsigned value) const = 0;
};

struct Sum : Operation {
    __device__ unsigned apply(unsigned value) const override {
        return value + operand;
    }
};

struct Product : Operation {
    __device__ unsigned apply(unsigned value) const override {
        return value * operand;
    }
};

__device__ __noinline__ unsigned apply(const Operation *operation, unsigned value) {
    return operation->apply(value);
}

KERNEL(call_virtual) {
    const Sum sum;
    const Product product;
    const unsigned value = in[thread_index()];
    const Operation *own = value % 2 ? static_cast<const Operation *>(&sum) : &product;
    out[thread_index()] = apply(goes_wrong(at) ? reinterpret_cast<Operation *>(at) : own, value);
}

__device__ unsigned halve(unsigned value) {
    return value / 2;
}

__device__ unsigned negate(unsigned value) {
    return -value;
}

using Function = unsigned (*)(unsigned);
__device__ Function functions[] = {halve, negate};

KERNEL(call_pointer) {
    const unsigned value = in[thread_index()];
    const Function own = functions[value % 2];
    out[thread_index()] = (goes_wrong(at) ? reinterpret_cast<Function>(at) : own)(value);
}

// The other threads wait for the culprit's word.
KERNEL(wait_for_culprit) {
    volatile unsigned *words = out;
    const unsigned i = thread_index();
    if (i == CULPRIT) {
        words[i] = in[pick(i, at)];
        return;
    }
    const long long start = nanoseconds();
    while (words[CULPRIT] == UNTOUCHED && nanoseconds() - start < patience)
        continue;
    words[i] = words[CULPRIT] == UNTOUCHED ? GAVE_UP : in[i];
}

// The culprit takes `at` nanoseconds.
KERNEL(dawdle) {
    for (const long long start = nanoseconds(); goes_wrong(at) && nanoseconds() - start < at;)
        continue;
    out[thread_index()] = in[thread_index()] + 1;
}

KERNEL(print) {
    const unsigned i = thread_index();
    out[i] = in[pick(i, at)];
    if (i == CULPRIT)
        printf("thread %u has %.1f and %lld\n", i, i / 2.0, at);
}

#pragma nv_diag_suppress 224 // the format needs more arguments
KERNEL(print_missing_value) {
    out[thread_index()] = in[thread_index()];
    if (goes_wrong(at))
        printf("thread %u\n");
}
