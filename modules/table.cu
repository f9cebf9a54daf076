// For examples/namespaced_constant.c.
namespace ns {

__constant__ float table[10];

__global__ void total(float *sum) {
    *sum = 0;
    for (const float entry : table)
        *sum += entry;
}

} // namespace ns
