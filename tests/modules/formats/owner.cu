// Defines what user.cu needs.
namespace sim {
__constant__ float dt = 0.5f;
template <typename T> __constant__ T twin;
static __device__ int steps;

__device__ float damp(float x) {
    return x / 2 + twin<int> + steps++;
}
} // namespace sim
