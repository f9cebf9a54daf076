// The kernels of CUB's and Thrust's algorithms run as nodes of one graph in a strict context. Most
// algorithms take what an earlier one gave.
//
// usage: cub [--members], which runs only the graphs whose structs have memory and textures as
// members
#include "replay.cuh"

#include <cub/cub.cuh>
#include <cub/iterator/tex_obj_input_iterator.cuh>
#include <random>
#include <string>
#include <thrust/execution_policy.h>
#include <thrust/fill.h>
#include <thrust/for_each.h>
#include <thrust/gather.h>
#include <thrust/sequence.h>
#include <thrust/transform.h>

struct IsOdd {
    __device__ bool operator()(int x) const {
        return x & 1;
    }
};

struct Greater {
    __device__ bool operator()(int a, int b) const {
        return a > b;
    }
};

struct Difference {
    __device__ int operator()(int a, int b) const {
        return a - b;
    }
};

struct Scale {
    float factor;
    __device__ float operator()(float x) const {
        return x * factor;
    }
};

struct Sum {
    __device__ float operator()(float a, float b) const {
        return a + b;
    }
};

struct Square {
    __device__ void operator()(float &x) const {
        x *= x;
    }
};

// A call of CUB, with temporary storage of its own.
#define STEP(algorithm, ...)                                           \
    do {                                                               \
        size_t size = 0;                                               \
        CHECK(cub::algorithm(nullptr, size, __VA_ARGS__));             \
        void *storage = replay.output<char>(size, true);               \
        steps.push_back([=](cudaStream_t stream) mutable {             \
            CHECK(cub::algorithm(storage, size, __VA_ARGS__, stream)); \
        });                                                            \
    } while (0)

static bool agrees_for(Replay &replay, int n, bool has_members) {
    enum { KEYS = 1000, BINS = 64, SEGMENTS = 7 };
    std::mt19937 random(n);
    std::vector<int> host_keys(n), host_offsets(SEGMENTS + 1);
    for (int &key : host_keys)
        key = random() % KEYS;
    for (int i = 0; i <= SEGMENTS; i++)
        host_offsets[i] = int(int64_t(n) * i / SEGMENTS);
    const int *keys = replay.input(host_keys), *offsets = replay.input(host_offsets);

    const auto ints = [&](int count) { return replay.output<int>(count); };
    int *indices = ints(n), *sorted = ints(n), *order = ints(n), *gathered = ints(n);
    int *sums = ints(n), *differences = ints(n), *total = ints(1), *segment_sums = ints(SEGMENTS);
    int *distinct = ints(n), *lengths = ints(n), *run_count = ints(1), *histogram = ints(BINS);
    int *odd = ints(n), *odd_count = ints(1), *split = ints(n), *split_count = ints(1);
    int *descending = ints(n), *sorted_segments = ints(n);

    std::vector<Replay::Work> steps;
    steps.push_back([=](cudaStream_t stream) {
        thrust::sequence(thrust::cuda::par_nosync.on(stream), indices, indices + n);
    });
    STEP(DeviceRadixSort::SortPairs, keys, sorted, indices, order, n, 0, 32);
    steps.push_back([=](cudaStream_t stream) {
        thrust::gather(thrust::cuda::par_nosync.on(stream), order, order + n, keys, gathered);
    });
    STEP(DeviceScan::ExclusiveSum, gathered, sums, n);
    STEP(DeviceAdjacentDifference::SubtractLeftCopy, sums, differences, n, Difference());
    STEP(DeviceReduce::Sum, differences, total, n);
    STEP(DeviceSegmentedReduce::Sum, differences, segment_sums, SEGMENTS, offsets, offsets + 1);
    STEP(DeviceRunLengthEncode::Encode, sorted, distinct, lengths, run_count, n);
    STEP(DeviceHistogram::HistogramEven, sorted, histogram, BINS + 1, 0, int(KEYS), n);
    STEP(DeviceSelect::If, order, odd, odd_count, n, IsOdd());
    STEP(DevicePartition::If, keys, split, split_count, n, IsOdd());
    STEP(DeviceMergeSort::SortKeysCopy, split, descending, n, Greater());
    STEP(DeviceSegmentedRadixSort::SortKeys, split, sorted_segments, n, SEGMENTS, offsets,
         offsets + 1, 0, 32);

    cub::TexObjInputIterator<int> texels;
    if (has_members) {
        CHECK(texels.BindTexture(order, n * sizeof *order));
        replay.note_texture(texels);
        int *largest = ints(1), *texel_sums = ints(n), *odd_texels = ints(n),
            *odd_texel_count = ints(1);
        int *gathered_texels = ints(n);
        STEP(DeviceReduce::Max, texels, largest, n);
        STEP(DeviceScan::InclusiveSum, texels, texel_sums, n);
        STEP(DeviceSelect::If, texels, odd_texels, odd_texel_count, n, IsOdd());
        steps.push_back([=](cudaStream_t stream) {
            thrust::gather(thrust::cuda::par_nosync.on(stream), order, order + n, texels,
                           gathered_texels);
        });
    }

    const std::string title = "CUB and Thrust, " + std::to_string(n) + " items";
    const Replay::Work work = [&](cudaStream_t stream) {
        for (Replay::Work &step : steps)
            step(stream);
    };
    if (!has_members)
        return replay.agrees(title.c_str(), work,
                             {Replay::AS_BYTES, Replay::AS_MEMORY, Replay::CONTAINED});
    const bool is_right = replay.agrees(title.c_str(), work, {Replay::AS_MEMBERS});
    CHECK(texels.UnbindTexture());
    return is_right;
}

// The products would round differently if fusion contracted them into the sums.
static bool elementwise_chain_agrees(Replay &replay, int n) {
    std::mt19937 random(n);
    std::vector<float> host(n);
    for (float &x : host)
        x = std::uniform_real_distribution<float>(-2, 2)(random);
    const float *in = replay.input(host);
    float *filled = replay.output<float>(n), *scaled = replay.output<float>(n);
    float *sums = replay.output<float>(n), *out = replay.output<float>(n);
    const Replay::Work work = [=](cudaStream_t stream) {
        const auto policy = thrust::cuda::par_nosync.on(stream);
        thrust::fill(policy, filled, filled + n, 0.3F);
        thrust::transform(policy, in, in + n, scaled, Scale{1.7F});
        thrust::transform(policy, scaled, scaled + n, filled, sums, Sum());
        thrust::for_each(policy, sums, sums + n, Square());
        thrust::for_each(policy, scaled, scaled + n, Square());
        thrust::transform(policy, sums, sums + n, scaled, out, Sum());
    };
    const std::string title = "Thrust's element-wise algorithms, " + std::to_string(n) + " items";
    return replay.agrees(title.c_str(), work,
                         {Replay::AS_MEMORY, Replay::FUSED, Replay::CONTAINED});
}

int main(int argc, char **argv) {
    Replay replay;
    bool is_right = true;
    if (argc < 2 || std::strcmp(argv[1], "--members"))
        for (int n : {1, 1000, 1 << 14, 300007}) {
            is_right &= agrees_for(replay, n, false);
            is_right &= elementwise_chain_agrees(replay, n);
        }
    for (int n : {1000, 300007})
        is_right &= agrees_for(replay, n, true);
    return !is_right;
}
