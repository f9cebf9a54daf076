// Each file that includes this gets its own copy of all but `spread`.
static __constant__ double dt;
namespace sim {
static __constant__ float g;
}
namespace {
__constant__ int hidden;
}

static __device__ int next() {
    static int calls;
    return calls++;
}

// A device link leaves two variables with one symbol for `n`.
static __global__ void tick(double *p) {
    static int n;
    *p = dt + sim::g + hidden + next() + n++;
}

template <typename T> static __global__ void fill(T *p) {
    *p = FILL;
}

template <typename T> __global__ void spread(T *p) {
    *p = 0;
}
