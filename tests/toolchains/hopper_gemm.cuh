// A GEMM of CUTLASS for Hopper, whose parameter struct holds tensor maps.
#pragma once

#include "check.cuh"

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

// CUTLASS makes this an error for the rest of the file.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

using cutlass::half_t;
using cutlass::layout::ColumnMajor;
using cutlass::layout::RowMajor;

// The matrices are square, and so small that two GEMMs fit on the GPU side by side.
constexpr int N = 512;

inline void check(cutlass::Status status, const char *call) {
    if (status != cutlass::Status::kSuccess)
        fail(call, cutlassGetStatusString(status));
}

namespace hopper {
using namespace cutlass;
using Tile = cute::Shape<cute::_128, cute::_128, cute::_64>;
using Cluster = cute::Shape<cute::_2, cute::_1, cute::_1>;
using Epilogue =
    epilogue::collective::CollectiveBuilder<arch::Sm90, arch::OpClassTensorOp, Tile, Cluster,
                                            epilogue::collective::EpilogueTileAuto, float, float,
                                            half_t, RowMajor, 8, half_t, RowMajor, 8,
                                            epilogue::TmaWarpSpecializedCooperative>::CollectiveOp;
using Mainloop =
    gemm::collective::CollectiveBuilder<arch::Sm90, arch::OpClassTensorOp, half_t, RowMajor, 8,
                                        half_t, ColumnMajor, 8, float, Tile, Cluster,
                                        gemm::collective::StageCount<3>,
                                        gemm::KernelTmaWarpSpecializedCooperative>::CollectiveOp;
using Kernel = gemm::kernel::GemmUniversal<cute::Shape<int, int, int>, Mainloop, Epilogue>;
using Gemm = gemm::device::GemmUniversalAdapter<Kernel>;

inline Kernel::Arguments arguments(half_t *out, const half_t *a, const half_t *b) {
    const Kernel::StrideA stride = {N, {}, 0};
    return {gemm::GemmUniversalMode::kGemm,
            {N, N, N},
            {a, stride, b, stride},
            {{1, 0}, out, stride, out, stride}};
}
} // namespace hopper

inline void multiply(half_t *out, const half_t *a, const half_t *b, cudaStream_t stream) {
    CHECK(hopper::Gemm().run(hopper::arguments(out, a, b), nullptr, stream));
}
