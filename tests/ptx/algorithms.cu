// Instantiations of CUB and Thrust, whose PTX is much unlike that of the small kernels in modules/.
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <thrust/execution_policy.h>
#include <thrust/transform_reduce.h>

struct Magnitude {
    __host__ __device__ double operator()(double x) const {
        return sqrt(x * x + 1);
    }
};

double run(void *storage, size_t size, float *keys, int *counts, double *values, int n) {
    cub::DeviceRadixSort::SortKeys(storage, size, keys, keys + n, n);
    cub::DeviceScan::ExclusiveSum(storage, size, counts, counts + n, n);
    cub::DeviceHistogram::HistogramEven(storage, size, keys, counts, 65, 0.0f, 1.0f, n);
    return thrust::transform_reduce(thrust::device, values, values + n, Magnitude(), 0.0,
                                    thrust::plus<double>());
}
