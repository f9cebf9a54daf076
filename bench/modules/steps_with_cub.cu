// The same kernels, beside the __device__ variables that a CUB header defines and they never use.
#include "steps.cu"

#include <cub/block/block_reduce.cuh>
