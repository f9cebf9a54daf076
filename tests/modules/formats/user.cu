// Needs owner.cu. Both define twin<int>, which linking makes one.
namespace sim {
extern __constant__ float dt;
extern __device__ float damp(float x);
template <typename T> __constant__ T twin;
static __device__ int steps;

__global__ void step(float *x) {
    *x = damp(*x) * dt + twin<int> + steps++;
}
} // namespace sim
