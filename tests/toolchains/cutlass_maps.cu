// The Hopper GEMM of CUTLASS runs with parameters that are derived from its matrices. Those are
// rebound between launches, on a stream and in a capture. CUTLASS's own launches are the reference.
//
// usage: cutlass_maps [--plan], which only checks the edges, and needs no GPU
#include "hopper_gemm.cuh"

#include <algorithm>
#include <cstring>
#include <random>
#include <string>
#include <vector>

using hopper::Kernel;
using Params = Kernel::Params;

constexpr size_t MATRICES = 8, MATRIX_SIZE = N * N * sizeof(half_t), SETS = 3, REPLAYS = 5;

// Among a set's matrices. The first two only read what they share, and the last shares nothing.
constexpr struct {
    int out, a, b;
} PRODUCTS[] = {{2, 0, 1}, {3, 1, 0}, {4, 2, 3}, {5, 4, 0}, {7, 6, 6}};

struct Variant {
    const char *title;
    bool has_members; // the mainloop's and the epilogue's parameters are derived separately
    uint32_t flags;
    const char *edges;
    int programmatic_edges;
};

// A kernel that writes through one value may write all the memory that the value is derived from.
constexpr Variant VARIANTS[] = {
    {"one derived struct", false, 0, "1>2 2>3 3>4", 0},
    {"one derived struct, with PDL", false, CW_KERNEL_PROGRAMMATIC, "1>2 2>3 3>4", 3},
    {"derived members, with PDL", true, CW_KERNEL_PROGRAMMATIC, "1>3 2>3 3>4", 1},
};

struct Set {
    cw_buffer *buffer;
    std::vector<half_t> initial, wanted;

    cw_value matrix(size_t index) const {
        return cw_slice(cw_buf(buffer), index * MATRIX_SIZE, MATRIX_SIZE);
    }

    half_t *pointer(size_t index) const {
        return reinterpret_cast<half_t *>(cw_buffer_address(buffer) + index * MATRIX_SIZE);
    }

    std::vector<half_t> read() const {
        std::vector<half_t> items(MATRICES * N * N);
        CHECK(cudaDeviceSynchronize());
        CHECK(cw_buffer_read(buffer, 0, items.data(), cw_buffer_size(buffer)));
        return items;
    }

    void reset() const {
        CHECK(cw_buffer_write(buffer, 0, initial.data(), cw_buffer_size(buffer)));
    }
};

static cw_context *context;
static cw_module *module;
static Set sets[SETS];

// What does not depend on the matrices. CUTLASS needs a GPU to give these their real values.
static Params common_params;
static dim3 grid(2);

static half_t *matrix(const cw_value &memory) {
    return static_cast<half_t *>(memory.as.pointer);
}

static int derive_params(void *, const cw_value *args, void *result) {
    const auto given = hopper::arguments(matrix(args[0]), matrix(args[1]), matrix(args[2]));
    new (result) Params(Kernel::to_underlying_arguments(given, nullptr));
    return !Kernel::can_implement(given);
}

static int derive_mainloop(void *, const cw_value *args, void *result) {
    const auto given = hopper::arguments(nullptr, matrix(args[0]), matrix(args[1]));
    new (result) Kernel::MainloopParams(
        hopper::Mainloop::to_underlying_arguments(given.problem_shape, given.mainloop, nullptr));
    return 0;
}

static int derive_epilogue(void *, const cw_value *args, void *result) {
    const auto given = hopper::arguments(matrix(args[0]), nullptr, nullptr);
    new (result) Kernel::EpilogueParams(
        hopper::Epilogue::to_underlying_arguments(given.problem_shape, given.epilogue, nullptr));
    return 0;
}

static cw_value derive(cw_graph *graph, decltype(cw_derived_desc::callback) callback, size_t size,
                       const std::vector<cw_value> &args) {
    cw_derived_desc desc = {sizeof desc};
    desc.callback = callback;
    desc.args = args.data();
    desc.arg_count = args.size();
    desc.kind = CW_VALUE_BYTES;
    desc.size = size;
    cw_value value;
    CHECK(cw_graph_add_derived(graph, &desc, &value));
    return value;
}

static void add_gemm(cw_graph *graph, const Variant &variant, cw_value out, cw_value a,
                     cw_value b) {
    cw_field fields[2] = {{offsetof(Params, mainloop)}, {offsetof(Params, epilogue)}};
    cw_value params;
    if (variant.has_members) {
        fields[0].value = derive(graph, derive_mainloop, sizeof(Params::mainloop), {a, b});
        fields[1].value = derive(graph, derive_epilogue, sizeof(Params::epilogue), {out});
        params = cw_struct(&common_params, sizeof common_params, fields, std::size(fields));
    } else {
        params = derive(graph, derive_params, sizeof(Params), {out, a, b});
    }
    const dim3 block = Kernel::get_block_shape();
    cw_kernel_desc desc = {sizeof desc};
    desc.module = module;
    desc.kernel = "cutlass::device_kernel";
    std::memcpy(desc.grid, &grid, sizeof desc.grid);
    std::memcpy(desc.block, &block, sizeof desc.block);
    desc.cluster[0] = cute::size(hopper::Cluster());
    desc.shared_bytes = Kernel::SharedStorageSize;
    desc.flags = variant.flags;
    desc.args = &params;
    desc.arg_count = 1;
    CHECK(cw_graph_add_kernel(graph, &desc, nullptr));
}

static std::string edges_of(const cw_graph *graph) {
    cw_node from[16], to[16];
    size_t count = std::size(from);
    CHECK(cw_graph_get_edges(graph, from, to, &count));
    std::string text;
    for (size_t i = 0; i < count; i++)
        text += (i ? " " : "") + std::to_string(from[i]) + ">" + std::to_string(to[i]);
    return text;
}

static int count_programmatic_edges(cudaGraph_t graph) {
    cudaGraphNode_t from[64], to[64];
    cudaGraphEdgeData data[64] = {};
    size_t count = std::size(data);
#if CUDART_VERSION >= 13000
    CHECK(cudaGraphGetEdges(graph, from, to, data, &count));
#else
    CHECK(cudaGraphGetEdges_v2(graph, from, to, data, &count));
#endif
    return std::count_if(data, data + count, [](const cudaGraphEdgeData &edge) {
        return edge.type == cudaGraphDependencyTypeProgrammatic;
    });
}

// It also resets the sets.
static int count_wrong_matrices(const char *when) {
    int wrong = 0;
    for (size_t s = 0; s < SETS; s++) {
        const std::vector<half_t> got = sets[s].read();
        for (size_t m = 0; m < MATRICES; m++) {
            if (!std::memcmp(&got[m * N * N], &sets[s].wanted[m * N * N], MATRIX_SIZE))
                continue;
            std::printf("  %s, matrix %zu of set %zu is wrong\n", when, m, s);
            wrong++;
        }
        sets[s].reset();
    }
    return wrong;
}

static bool launches_agree(cw_graph *graph, const cw_value *inputs, const Variant &variant) {
    cw_exec *exec;
    cw_stream *stream;
    CHECK(cw_graph_instantiate(graph, nullptr, &exec));
    CHECK(cw_stream_create(context, nullptr, &stream));
    const cudaStream_t handle = cw_stream_handle(stream);
    const auto launch_each_set = [&] {
        for (const Set &set : sets) {
            for (size_t i = 0; i < MATRICES; i++)
                CHECK(cw_exec_set(exec, inputs[i], set.matrix(i)));
            CHECK(cw_exec_launch(exec, stream, nullptr));
        }
    };
    launch_each_set();
    int wrong = count_wrong_matrices("on the stream");

    cudaGraph_t captured;
    cudaGraphExec_t replay;
    CHECK(cudaStreamBeginCapture(handle, cudaStreamCaptureModeGlobal));
    launch_each_set();
    CHECK(cudaStreamEndCapture(handle, &captured));
    CHECK(cw_exec_release(exec));
    CHECK(cudaGraphInstantiate(&replay, captured));
    for (size_t i = 0; i < REPLAYS; i++) {
        CHECK(cudaGraphLaunch(replay, handle));
        wrong += count_wrong_matrices("in a replay");
    }
    const int edges = count_programmatic_edges(captured);
    const int wanted_edges = SETS * variant.programmatic_edges;
    std::printf("  %d matrices wrong, and %d of %d programmatic edges in the capture\n", wrong,
                edges, wanted_edges);
    CHECK(cudaGraphExecDestroy(replay));
    CHECK(cudaGraphDestroy(captured));
    CHECK(cw_stream_release(stream));
    return !wrong && edges == wanted_edges;
}

static bool agrees(const Variant &variant, bool only_plans) {
    cw_graph *graph;
    cw_value inputs[MATRICES];
    CHECK(cw_graph_create(context, nullptr, &graph));
    for (size_t i = 0; i < MATRICES; i++) {
        const std::string name = "matrix" + std::to_string(i);
        CHECK(cw_graph_add_input(graph, name.c_str(), sets[0].matrix(i), &inputs[i]));
    }
    for (const auto &product : PRODUCTS)
        add_gemm(graph, variant, inputs[product.out], inputs[product.a], inputs[product.b]);
    const std::string edges = edges_of(graph);
    std::printf("CUTLASS, %s: edges %s\n", variant.title, edges.c_str());
    CHECK(cw_graph_check(graph, nullptr));
    const bool is_right = only_plans || launches_agree(graph, inputs, variant);
    CHECK(cw_graph_release(graph));
    return is_right && edges == variant.edges;
}

// The items are so small that no product overflows.
static void compute_references() {
    CHECK(cudaSetDevice(0)); // CUTLASS encodes tensor maps before its first call of the runtime
    std::mt19937 random;
    const half_t choices[] = {half_t(-0.0625f), half_t(0), half_t(0.0625f)};
    for (Set &set : sets) {
        set.initial.resize(MATRICES * N * N);
        for (half_t &item : set.initial)
            item = choices[random() % std::size(choices)];
        set.reset();
        for (const auto &product : PRODUCTS)
            multiply(set.pointer(product.out), set.pointer(product.a), set.pointer(product.b), 0);
        set.wanted = set.read();
        if (!std::memcmp(set.wanted.data(), set.initial.data(), MATRICES * MATRIX_SIZE))
            fail("CUTLASS", "the work has no result");
        set.reset();
    }
    common_params = Kernel::to_underlying_arguments(
        hopper::arguments(sets[0].pointer(2), sets[0].pointer(0), sets[0].pointer(1)), nullptr);
    grid = Kernel::get_grid_shape(common_params);
}

int main(int argc, char **argv) {
    const bool only_plans = argc > 1 && !std::strcmp(argv[1], "--plan");
    int warnings = 0;
    context = make_strict_context(&warnings, only_plans ? 90 : 0);
    CHECK(cw_module_load_file(context, "/proc/self/exe", nullptr, &module));
    for (Set &set : sets) {
        cw_buffer_desc desc = {sizeof desc};
        desc.size = MATRICES * MATRIX_SIZE;
        CHECK(cw_buffer_create(context, &desc, &set.buffer));
    }
    if (!only_plans)
        compute_references();
    bool is_right = true;
    for (const Variant &variant : VARIANTS)
        is_right &= agrees(variant, only_plans);
    return !is_right || warnings;
}
