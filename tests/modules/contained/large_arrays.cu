// Local variables that take more stack than recursion is allowed. This is not in faults.cu, since
// loading it makes the driver reserve that much for every thread.
#include "culprit.cuh"

using Function = unsigned (*)(unsigned);
constexpr unsigned items_in_array = 1100;

__device__ unsigned halve(unsigned value) {
    return value / 2;
}

__device__ Function function = halve;

__device__ __noinline__ unsigned call_beside_array(Function callee, unsigned value) {
    volatile unsigned items[items_in_array];
    items[value % items_in_array] = value;
    return callee(items[value % items_in_array]);
}

KERNEL(call_beside_arrays) {
    const unsigned value = in[thread_index()];
    volatile unsigned items[items_in_array];
    items[value % items_in_array] = value;
    const Function callee = goes_wrong(at) ? reinterpret_cast<Function>(at) : function;
    out[thread_index()] = call_beside_array(callee, items[value % items_in_array]);
}
