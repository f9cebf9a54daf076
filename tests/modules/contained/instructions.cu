// As faults.cu, for instructions that need newer GPUs or large headers, and for arithmetic.
#include "culprit.cuh"

#include <cooperative_groups.h>
#include <mma.h>

static __device__ unsigned shared_address(const void *pointer) {
    return __cvta_generic_to_shared(pointer);
}

// ---- Asynchronous copies ----

static __device__ void copy_word(unsigned *to, const unsigned *from) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;\n\tcp.async.wait_all;"
                 :
                 : "r"(shared_address(to)), "l"(__cvta_generic_to_global(from))
                 : "memory");
    __syncthreads();
}

KERNEL(copy_from) {
    __shared__ unsigned tile[BLOCK];
    copy_word(tile + threadIdx.x, in + pick(thread_index(), at));
    out[thread_index()] = tile[threadIdx.x ^ 1];
}

KERNEL(copy_to) {
    __shared__ unsigned tile[BLOCK];
    copy_word(tile + pick(threadIdx.x, at), in + thread_index());
    out[thread_index()] = tile[threadIdx.x ^ 1];
}

// Most threads have an address past the end, from which they rightly read no bytes.
KERNEL(copy_with_zeros) {
    __shared__ uint4 tile[BLOCK];
    const unsigned i = thread_index();
    const unsigned bytes = pick(i < WORDS / 4 ? 16 - i % 3 * 4 : 0, at);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;\n\tcp.async.wait_all;"
                 :
                 : "r"(shared_address(tile + threadIdx.x)),
                   "l"(__cvta_generic_to_global(in + 4 * i)), "r"(bytes)
                 : "memory");
    const uint4 four = tile[threadIdx.x];
    out[i] = four.x + four.y + four.z + four.w;
}

static __device__ bool has_arrived(unsigned barrier) {
    unsigned result;
    asm volatile("{\n\t.reg .pred done;\n\t"
                 "mbarrier.try_wait.parity.shared::cta.b64 done, [%1], 0;\n\t"
                 "selp.u32 %0, 1, 0, done;\n\t}"
                 : "=r"(result)
                 : "r"(barrier)
                 : "memory");
    return result;
}

// One thread of each block starts the copy, and all wait for it.
static __device__ __forceinline__ void load_tile(unsigned *out, const unsigned *from,
                                                 unsigned bytes) {
    __shared__ alignas(16) unsigned tile[BLOCK];
    __shared__ unsigned long long arrivals;
    const unsigned barrier = shared_address(&arrivals);
    const bool leads = threadIdx.x == CULPRIT % BLOCK;
    if (leads)
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;\n\tfence.proxy.async;"
                     :
                     : "r"(barrier)
                     : "memory");
    __syncthreads();
    if (leads)
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%3], %2;\n\t"
                     "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%0], [%1], %2, [%3];"
                     :
                     : "r"(shared_address(tile)), "l"(__cvta_generic_to_global(from)), "r"(bytes),
                       "r"(barrier)
                     : "memory");
    const long long start = nanoseconds();
    while (!has_arrived(barrier) && nanoseconds() - start < patience)
        continue;
    out[thread_index()] = has_arrived(barrier) ? tile[threadIdx.x ^ 1] : GAVE_UP;
}

KERNEL(bulk_load_from) {
    load_tile(out, in + pick(blockIdx.x * BLOCK, at), 4 * BLOCK);
}

KERNEL(bulk_load_bytes) {
    load_tile(out, in, pick(4 * BLOCK, at));
}

KERNEL(bulk_store) {
    __shared__ alignas(16) unsigned tile[BLOCK];
    tile[threadIdx.x ^ 1] = in[thread_index()];
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    if (threadIdx.x == CULPRIT % BLOCK)
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;\n\t"
                     "cp.async.bulk.commit_group;\n\tcp.async.bulk.wait_group 0;"
                     :
                     : "l"(__cvta_generic_to_global(out + pick(blockIdx.x * BLOCK, at))),
                       "r"(shared_address(tile)), "n"(4 * BLOCK)
                     : "memory");
}

// ---- Matrices ----

KERNEL(load_matrix) {
    __shared__ alignas(16) unsigned tile[2 * BLOCK];
    tile[threadIdx.x] = in[thread_index()];
    tile[BLOCK + threadIdx.x] = thread_index();
    __syncthreads();
    uint4 four;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(four.x), "=r"(four.y), "=r"(four.z), "=r"(four.w)
                 : "r"(shared_address(tile + pick(threadIdx.x % 32 * 4, at)))
                 : "memory");
    out[thread_index()] = four.x + 3 * four.y + 5 * four.z + 7 * four.w;
}

// Only the culprit's warp works, and all of it makes the mistake.
static __device__ __forceinline__ void multiply(unsigned *out, const unsigned *left,
                                                const unsigned *right) {
    using namespace nvcuda::wmma;
    if (thread_index() / 32 != CULPRIT / 32)
        return;
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> product;
    fill_fragment(product, 0);
    load_matrix_sync(a, reinterpret_cast<const half *>(left), 16);
    load_matrix_sync(b, reinterpret_cast<const half *>(right), 16);
    mma_sync(product, a, b, product);
    store_matrix_sync(reinterpret_cast<float *>(out), product, 16, mem_row_major);
}

KERNEL(multiply_from) {
    multiply(out, in, in + (at == RIGHT ? WORDS / 2 : at));
}

KERNEL(multiply_to) {
    multiply(out + (at == RIGHT ? 0 : at), in, in + WORDS / 2);
}

// All of the culprit's block makes the mistake, so the other blocks miss it at the barrier.
KERNEL(store_before_grid_sync) {
    const unsigned i = thread_index();
    out[blockIdx.x == CULPRIT / BLOCK && at != RIGHT ? at : i] = in[i];
    cooperative_groups::this_grid().sync();
    const unsigned opposite = out[WORDS - 1 - i];
    cooperative_groups::this_grid().sync();
    out[i] = opposite;
}

// ---- Products that ptxas may contract with a sum, if no branch comes between them ----

// Adding it to an index defeats the proof that the index is in range.
__device__ unsigned zero;

// Each thread has one result, and may use that place for a value on the way.
#define ARITHMETIC(name, type)                                                            \
    static __device__ __forceinline__ type name(volatile type *, const type *, unsigned); \
    static __device__ __forceinline__ void name##_at(unsigned *out, const unsigned *in,   \
                                                     unsigned i) {                        \
        type *own = reinterpret_cast<type *>(out) + i;                                    \
        if (thread_index() < WORDS * 4 / sizeof(type) - 4)                                \
            *own = name(own, reinterpret_cast<const type *>(in), i);                      \
    }                                                                                     \
    KERNEL(name##_proved) {                                                               \
        name##_at(out, in, thread_index());                                               \
    }                                                                                     \
    KERNEL(name##_unproved) {                                                             \
        name##_at(out, in, thread_index() + zero);                                        \
    }                                                                                     \
    static __device__ __forceinline__ type name(volatile type *own, const type *p, unsigned i)

ARITHMETIC(product_less_load, float) {
    return p[i] * p[i + 1] - p[i + 2];
}

ARITHMETIC(product_less_product, float) {
    return p[i] * p[i + 1] - p[i + 2] * p[i + 3];
}

ARITHMETIC(product_across_store, float) {
    const float product = p[i] * p[i + 1];
    *own = p[i + 2];
    return *own - product;
}

ARITHMETIC(quotient_and_load, float) {
    return __fdividef(p[i], p[i + 1]) - p[i + 2];
}

ARITHMETIC(doubles, double) {
    const double difference = p[i] * p[i + 1] - p[i + 2] * p[i + 3];
    const double product = difference * p[i];
    *own = difference;
    return product - p[i + 1] * *own;
}

ARITHMETIC(halves, half2) {
    const half2 product = p[i] * p[i + 1];
    return product - p[i + 2] + p[i + 3] * p[i];
}

// A loop comes between this product and its sum.
ARITHMETIC(product_across_loop, float) {
    const float product = p[i] * p[i + 1];
    float sum = 0;
#pragma unroll 1
    for (unsigned k = 0; k <= i % 3; k++)
        sum = sum * p[i + k] - p[i + k + 1];
    return product - sum;
}
