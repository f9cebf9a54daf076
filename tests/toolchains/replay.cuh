// Captures what a library queues on a stream, and adds each launch to a cuwright graph as a node of
// its own, with no annotations. The kernels are loaded from this program's file.
#include <cuwright.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <vector>

#define CHECK(call) check(call, #call)

inline void fail(const char *what, const char *why) {
    std::fprintf(stderr, "%s: %s\n", what, why);
    std::exit(1);
}

inline void check(cw_status status, const char *call) {
    if (status != CW_OK)
        fail(call, cw_last_error());
}

inline void check(cudaError_t error, const char *call) {
    if (error != cudaSuccess)
        fail(call, cudaGetErrorString(error));
}

class Replay {
  public:
    using Work = std::function<void(cudaStream_t)>;

    Replay() {
        cw_context_desc desc = {sizeof desc};
        desc.flags = CW_CONTEXT_STRICT;
        desc.user = &warnings;
        desc.log = [](void *count, const char *message) {
            ++*static_cast<int *>(count);
            std::fprintf(stderr, "warning: %s\n", message);
        };
        CHECK(cw_context_create(&desc, &context));
        CHECK(cw_module_load_file(context, "/proc/self/exe", nullptr, &module));
        CHECK(cudaStreamCreate(&stream));
    }

    template <class T> T *input(const std::vector<T> &items) {
        cw_buffer *buffer = allocate(items.size() * sizeof(T));
        CHECK(cw_buffer_write(buffer, 0, items.data(), cw_buffer_size(buffer)));
        return reinterpret_cast<T *>(cw_buffer_address(buffer));
    }

    // Memory that the work writes. Unless it is scratch, its contents are compared.
    template <class T> T *output(size_t count, bool is_scratch = false) {
        written.push_back(allocate(count * sizeof(T)));
        if (!is_scratch)
            outputs.push_back(written.back());
        return reinterpret_cast<T *>(cw_buffer_address(written.back()));
    }

    // Whether the nodes give what the stream does, with no warning. It then frees all the memory.
    // Only work that cannot hang or crash when it is out of order may have a control.
    bool agrees(const char *title, const Work &work, bool has_control = false) {
        warnings = 0;
        const Bytes untouched = results_of([] {});
        const Bytes wanted = results_of([&] { work(stream); });
        if (wanted == untouched)
            fail(title, "the work has no result");

        cudaGraph_t captured;
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
        work(stream);
        CHECK(cudaStreamEndCapture(stream, &captured));
        std::printf("%s\n", title);
        const int wrong =
            count_wrong(captured, AS_BYTES, wanted) + count_wrong(captured, AS_MEMORY, wanted);
        const bool is_right = !wrong && !warnings;
        if (has_control)
            count_wrong(captured, CONCEALED, wanted);
        CHECK(cudaGraphDestroy(captured));

        for (cw_buffer *buffer : buffers)
            CHECK(cw_buffer_release(buffer));
        buffers = written = outputs = {};
        return is_right;
    }

  private:
    using Bytes = std::vector<char>;
    enum { LAUNCHES = 20 };

    // How a kernel is given its arguments. CONCEALED is the control: `.uses` denies that the bytes
    // lead to any memory.
    enum Manner { AS_BYTES, AS_MEMORY, CONCEALED };

    cw_context *context;
    cw_module *module;
    cudaStream_t stream;
    int warnings = 0;
    std::vector<cw_buffer *> buffers, written, outputs;

    cw_buffer *allocate(size_t size) {
        cw_buffer_desc desc = {sizeof desc};
        desc.size = size;
        CHECK(cw_buffer_create(context, &desc, &buffers.emplace_back()));
        return buffers.back();
    }

    Bytes results_of(const std::function<void()> &launch) {
        for (cw_buffer *buffer : written)
            CHECK(cudaMemset(reinterpret_cast<void *>(cw_buffer_address(buffer)), 0x11,
                             cw_buffer_size(buffer)));
        CHECK(cudaDeviceSynchronize());
        launch();
        CHECK(cudaDeviceSynchronize());
        Bytes results;
        for (cw_buffer *buffer : outputs) {
            const size_t size = cw_buffer_size(buffer);
            results.resize(results.size() + size);
            CHECK(cw_buffer_read(buffer, 0, &results[results.size() - size], size));
        }
        return results;
    }

    // A pointer into a buffer becomes the rest of that buffer, so that its bounds are checked.
    cw_value argument(const void *bytes, size_t size, Manner manner) const {
        uint64_t address = 0;
        if (size == sizeof address && manner == AS_MEMORY)
            std::memcpy(&address, bytes, size);
        for (cw_buffer *buffer : buffers) {
            const uint64_t offset = address - cw_buffer_address(buffer);
            if (offset < cw_buffer_size(buffer))
                return cw_slice(cw_buf(buffer), offset, cw_buffer_size(buffer) - offset);
        }
        return cw_bytes(bytes, size);
    }

    void add_kernel(cw_graph *graph, cudaGraphNode_t node, Manner manner) const {
        cudaKernelNodeParams launch;
        cudaLaunchAttributeValue cluster;
        CHECK(cudaGraphKernelNodeGetParams(node, &launch));
        CHECK(cudaGraphKernelNodeGetAttribute(node, cudaLaunchAttributeClusterDimension, &cluster));
        std::vector<cw_value> args;
        for (size_t offset, size;
             cudaFuncGetParamInfo(launch.func, args.size(), &offset, &size) == cudaSuccess;)
            args.push_back(argument(launch.kernelParams[args.size()], size, manner));
        cudaGetLastError(); // that of the parameter past the last

        const cw_value nothing = cw_null();
        cw_kernel_desc desc = {sizeof desc};
        desc.module = module;
        CHECK(cudaFuncGetName(&desc.kernel, launch.func));
        std::memcpy(desc.grid, &launch.gridDim, sizeof desc.grid);
        std::memcpy(desc.block, &launch.blockDim, sizeof desc.block);
        std::memcpy(desc.cluster, &cluster.clusterDim, sizeof desc.cluster);
        desc.shared_bytes = launch.sharedMemBytes;
        desc.args = args.data();
        desc.arg_count = args.size();
        desc.uses = &nothing;
        desc.use_count = manner == CONCEALED;
        desc.flags = manner == CONCEALED ? CW_KERNEL_NO_GLOBALS : 0;
        CHECK(cw_graph_add_kernel(graph, &desc, nullptr));
    }

    static void add_fill(cw_graph *graph, cudaGraphNode_t node) {
        cudaMemsetParams fill;
        CHECK(cudaGraphMemsetNodeGetParams(node, &fill));
        if (fill.elementSize != 1 || fill.height != 1)
            fail("a memset", "only those of cudaMemsetAsync are replayed");
        cw_fill_desc desc = {sizeof desc};
        desc.to = cw_device(reinterpret_cast<uint64_t>(fill.dst), fill.width);
        desc.value = cw_u8(fill.value);
        CHECK(cw_graph_add_fill(graph, &desc, nullptr));
    }

    // The driver lists the nodes in the order of their capture.
    cw_graph *describe(cudaGraph_t captured, Manner manner) const {
        size_t count = 0;
        CHECK(cudaGraphGetNodes(captured, nullptr, &count));
        std::vector<cudaGraphNode_t> nodes(count);
        CHECK(cudaGraphGetNodes(captured, nodes.data(), &count));
        cw_graph *graph;
        CHECK(cw_graph_create(context, nullptr, &graph));
        for (cudaGraphNode_t node : nodes) {
            cudaGraphNodeType type;
            CHECK(cudaGraphNodeGetType(node, &type));
            if (type == cudaGraphNodeTypeKernel)
                add_kernel(graph, node, manner);
            else if (type == cudaGraphNodeTypeMemset)
                add_fill(graph, node);
            else
                fail("a captured node", "only kernels and memsets are replayed");
        }
        return graph;
    }

    // In nodes. The edges are sorted by the node that they lead to.
    static int longest_path(const cw_graph *graph, size_t node_count) {
        size_t count = node_count * node_count;
        std::vector<cw_node> from(count), to(count);
        CHECK(cw_graph_get_edges(graph, from.data(), to.data(), &count));
        std::vector<int> lengths(node_count + 1, 1);
        for (size_t i = 0; i < count; i++)
            lengths[to[i]] = std::max(lengths[to[i]], lengths[from[i]] + 1);
        return *std::max_element(lengths.begin(), lengths.end());
    }

    int count_wrong(cudaGraph_t captured, Manner manner, const Bytes &wanted) {
        static const char *const names[] = {"arguments as bytes", "pointers as memory",
                                            "the control, with the memory concealed"};
        cw_graph *graph = describe(captured, manner);
        cw_graph_info info = {sizeof info};
        cw_exec *exec;
        CHECK(cw_graph_get_info(graph, &info));
        CHECK(cw_graph_instantiate(graph, nullptr, &exec));
        int wrong = 0;
        for (int i = 0; i < LAUNCHES; i++)
            wrong += results_of([&] { CHECK(cw_exec_launch(exec, nullptr, nullptr)); }) != wanted;
        std::printf("  %s: %zu nodes, %d on the longest path, %d of %d launches wrong\n",
                    names[manner], info.node_count, longest_path(graph, info.node_count), wrong,
                    LAUNCHES);
        CHECK(cw_exec_release(exec));
        CHECK(cw_graph_release(graph));
        return wrong;
    }
};
