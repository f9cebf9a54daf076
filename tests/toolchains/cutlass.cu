// Two chained GEMMs of CUTLASS run as nodes, each with its parameter struct by value. The struct of
// the SIMT kernel holds pointers, and that of the Hopper kernel holds tensor maps.
#include "hopper_gemm.cuh"
#include "replay.cuh"

#include <cutlass/gemm/device/gemm.h>
#include <random>

static void multiply(float *out, const float *a, const float *b, cudaStream_t stream) {
    cutlass::gemm::device::Gemm<float, RowMajor, float, ColumnMajor, float, RowMajor> gemm;
    CHECK(gemm({{N, N, N}, {a, N}, {b, N}, {out, N}, {out, N}, {1, 0}}, nullptr, stream));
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
        {Replay::AS_BYTES, Replay::AS_MEMORY, Replay::CONTAINED, Replay::CONCEALED});
}

int main() {
    Replay replay;
    const bool with_pointers = agrees<float>(replay, "CUTLASS, two SIMT GEMMs");
    return !(agrees<half_t>(replay, "CUTLASS, two Hopper GEMMs") && with_pointers);
}
