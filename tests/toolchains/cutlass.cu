// Two chained GEMMs of CUTLASS run as nodes, each with its parameter struct by value. The struct of
// the SIMT kernel holds pointers, and that of the Hopper kernel holds tensor maps.
#include "replay.cuh"

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm.h>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
#include <random>

using cutlass::half_t;
using cutlass::layout::ColumnMajor;
using cutlass::layout::RowMajor;

// The matrices are square, and so small that two GEMMs fit on the GPU side by side.
constexpr int N = 512;

static void check(cutlass::Status status, const char *call) {
    if (status != cutlass::Status::kSuccess)
        fail(call, cutlassGetStatusString(status));
}

static void multiply(float *out, const float *a, const float *b, cudaStream_t stream) {
    cutlass::gemm::device::Gemm<float, RowMajor, float, ColumnMajor, float, RowMajor> gemm;
    CHECK(gemm({{N, N, N}, {a, N}, {b, N}, {out, N}, {out, N}, {1, 0}}, nullptr, stream));
}

static void multiply(half_t *out, const half_t *a, const half_t *b, cudaStream_t stream) {
    using namespace cutlass;
    using Tile = cute::Shape<cute::_128, cute::_128, cute::_64>;
    using Cluster = cute::Shape<cute::_2, cute::_1, cute::_1>;
    using Epilogue = epilogue::collective::CollectiveBuilder<
        arch::Sm90, arch::OpClassTensorOp, Tile, Cluster, epilogue::collective::EpilogueTileAuto,
        float, float, half_t, RowMajor, 8, half_t, RowMajor, 8,
        epilogue::TmaWarpSpecializedCooperative>::CollectiveOp;
    using Mainloop = gemm::collective::CollectiveBuilder<
        arch::Sm90, arch::OpClassTensorOp, half_t, RowMajor, 8, half_t, ColumnMajor, 8, float, Tile,
        Cluster, gemm::collective::StageCount<3>,
        gemm::KernelTmaWarpSpecializedCooperative>::CollectiveOp;
    using Kernel = gemm::kernel::GemmUniversal<cute::Shape<int, int, int>, Mainloop, Epilogue>;

    const Kernel::StrideA stride = {N, {}, 0};
    gemm::device::GemmUniversalAdapter<Kernel> adapter;
    CHECK(adapter.run({gemm::GemmUniversalMode::kGemm,
                       {N, N, N},
                       {a, stride, b, stride},
                       {{1, 0}, out, stride, out, stride}},
                      nullptr, stream));
}

template <class T> static bool agrees(Replay &replay, const char *title) {
    std::mt19937 random;
    std::vector<T> items(N * N);
    for (T &item : items)
        item = T(int(random() % 3) - 1);
    const T *a = replay.input(items);
    T *square = replay.output<T>(N * N), *cube = replay.output<T>(N * N);
    return replay.agrees(
        title,
        [=](cudaStream_t stream) {
            multiply(square, a, a, stream);
            multiply(cube, square, a, stream);
        },
        true);
}

int main() {
    Replay replay;
    const bool with_pointers = agrees<float>(replay, "CUTLASS, two SIMT GEMMs");
    return !(agrees<half_t>(replay, "CUTLASS, two Hopper GEMMs") && with_pointers);
}
