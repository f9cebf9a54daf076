// Captures what a library queues on a stream, and adds each launch to a cuwright graph as a node of
// its own, with no annotations. The kernels are loaded from this program's file.
#include "check.cuh"

#include <algorithm>
#include <cstring>
#include <functional>
#include <list>
#include <map>
#include <string>
#include <utility>
#include <vector>

class Replay {
  public:
    using Work = std::function<void(cudaStream_t)>;

    // How a kernel is given its arguments. With AS_MEMBERS, which must come last, the pointers and
    // textures in structs follow inputs, and all memory is replaced between launches. CONCEALED is
    // the control: `.uses` denies that the bytes lead to any memory. FUSED is AS_MEMORY with
    // CW_EXEC_FUSE, and prints the schedule. CONTAINED is AS_MEMORY with CW_MODULE_CONTAIN_FAULTS,
    // and prints each kernel that is refused, which then runs as it is.
    enum Manner { AS_BYTES, AS_MEMORY, AS_MEMBERS, CONCEALED, FUSED, CONTAINED };

    Replay() {
        context = make_strict_context(&warnings);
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

    // A cub::TexObjInputIterator of 32-bit items, over the whole of one of those buffers.
    template <class Iterator> void note_texture(const Iterator &iterator) {
        uint64_t words[ITERATOR_WORDS];
        static_assert(sizeof iterator == sizeof words);
        std::memcpy(words, &iterator, sizeof words);
        textures[words[0]] = words[ITERATOR_WORDS - 1];
    }

    // Whether the nodes give what the stream does, with no warning. It then frees all the memory.
    // Only work that cannot hang or crash when it is out of order may have the control.
    bool agrees(const char *title, const Work &work, std::initializer_list<Manner> manners) {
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
        bool is_right = textures.empty() || members_shorten_path(captured);
        for (Manner manner : manners) {
            const int wrong = count_wrong(captured, manner, wanted);
            is_right &= manner == CONCEALED || (!wrong && !warnings);
        }
        CHECK(cudaGraphDestroy(captured));

        for (cw_buffer *buffer : buffers)
            CHECK(cw_buffer_release(buffer));
        for (cw_buffer *buffer : replaced)
            CHECK(cw_buffer_release(buffer));
        buffers = written = outputs = replaced = {};
        textures = {};
        return is_right;
    }

  private:
    using Bytes = std::vector<char>;
    enum { LAUNCHES = 20 };
    enum { ITERATOR_WORDS = 3 }; // a pointer, an offset and a texture object

    cw_context *context;
    cw_module *module, *contained_module = nullptr;
    cudaStream_t stream;
    int warnings = 0;
    std::vector<cw_buffer *> buffers, written, outputs, replaced;
    std::map<uint64_t, uint64_t> textures; // the object over each address

    // Of the latest graph.
    std::map<size_t, cw_value> inputs; // by the index of the buffer, for those that are used
    size_t member_count, texture_count;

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

    // Moves the contents of every buffer to a new one, and leaves zeros in the old.
    void replace_buffers(cw_exec *exec) {
        const std::vector<cw_buffer *> olds = std::exchange(buffers, {});
        for (size_t i = 0; i < olds.size(); i++) {
            Bytes contents(cw_buffer_size(olds[i])), zeros(contents.size());
            cw_buffer *buffer = allocate(contents.size());
            CHECK(cw_buffer_read(olds[i], 0, contents.data(), contents.size()));
            CHECK(cw_buffer_write(olds[i], 0, zeros.data(), zeros.size()));
            CHECK(cw_buffer_write(buffer, 0, contents.data(), contents.size()));
            std::replace(written.begin(), written.end(), olds[i], buffer);
            std::replace(outputs.begin(), outputs.end(), olds[i], buffer);
            replaced.push_back(olds[i]);
            if (inputs.count(i))
                CHECK(cw_exec_set(exec, inputs[i], cw_buf(buffer)));
        }
    }

    cw_value input_for(cw_graph *graph, size_t index) {
        const std::string name = "buffer" + std::to_string(index);
        if (!inputs.count(index))
            CHECK(cw_graph_add_input(graph, name.c_str(), cw_buf(buffers[index]), &inputs[index]));
        return inputs[index];
    }

    // A pointer into a buffer becomes the rest of that buffer, so that its bounds are checked.
    cw_value memory_at(cw_graph *graph, uint64_t address, Manner manner) {
        for (size_t i = 0; i < buffers.size(); i++) {
            const uint64_t offset = address - cw_buffer_address(buffers[i]);
            if (offset < cw_buffer_size(buffers[i]))
                return cw_slice(manner == AS_MEMBERS ? input_for(graph, i) : cw_buf(buffers[i]),
                                offset, cw_buffer_size(buffers[i]) - offset);
        }
        return {};
    }

    std::vector<cw_field> find_members(cw_graph *graph, const std::vector<uint64_t> &words) {
        std::vector<cw_field> fields;
        for (size_t i = 0; i < words.size(); i++) {
            const cw_value pointer = memory_at(graph, words[i], AS_MEMBERS);
            if (!pointer.kind)
                continue;
            fields.push_back({i * sizeof(uint64_t), pointer});
            member_count++;

            const size_t last = i + ITERATOR_WORDS - 1;
            const auto texture = textures.find(words[i]);
            if (texture == textures.end() || last >= words.size() || words[last] != texture->second)
                continue;
            cw_texture_desc desc = {sizeof desc};
            desc.memory = pointer;
            desc.format = CW_TEXEL_U32;
            fields.push_back({last * sizeof(uint64_t)});
            CHECK(cw_graph_add_texture(graph, &desc, &fields.back().value));
            texture_count++;
        }
        return fields;
    }

    // The value refers to `fields`.
    cw_value argument(cw_graph *graph, const void *bytes, size_t size, Manner manner,
                      std::vector<cw_field> &fields) {
        std::vector<uint64_t> words(size / sizeof(uint64_t));
        std::copy_n(static_cast<const char *>(bytes), words.size() * sizeof(uint64_t),
                    reinterpret_cast<char *>(words.data()));
        if (size == sizeof(uint64_t) && manner != AS_BYTES && manner != CONCEALED) {
            const cw_value pointer = memory_at(graph, words[0], manner);
            if (pointer.kind)
                return pointer;
        }
        if (manner == AS_MEMBERS)
            fields = find_members(graph, words);
        return fields.empty() ? cw_bytes(bytes, size)
                              : cw_struct(bytes, size, fields.data(), fields.size());
    }

    void add_kernel(cw_graph *graph, cudaGraphNode_t node, Manner manner) {
        cudaKernelNodeParams launch;
        cudaLaunchAttributeValue cluster;
        CHECK(cudaGraphKernelNodeGetParams(node, &launch));
        CHECK(cudaGraphKernelNodeGetAttribute(node, cudaLaunchAttributeClusterDimension, &cluster));
        std::vector<cw_value> args;
        std::list<std::vector<cw_field>> fields;
        for (size_t offset, size;
             cudaFuncGetParamInfo(launch.func, args.size(), &offset, &size) == cudaSuccess;)
            args.push_back(argument(graph, launch.kernelParams[args.size()], size, manner,
                                    fields.emplace_back()));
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
        if (manner != CONTAINED || !add_contained(graph, desc))
            CHECK(cw_graph_add_kernel(graph, &desc, nullptr));
    }

    bool add_contained(cw_graph *graph, cw_kernel_desc desc) {
        cw_module_desc options = {sizeof options};
        options.flags = CW_MODULE_CONTAIN_FAULTS;
        if (!contained_module)
            CHECK(cw_module_load_file(context, "/proc/self/exe", &options, &contained_module));
        desc.module = contained_module;
        const cw_status status = cw_graph_add_kernel(graph, &desc, nullptr);
        if (status == CW_E_UNSUPPORTED)
            std::printf("  refused: %s\n", cw_last_error());
        else
            CHECK(status);
        return status == CW_OK;
    }

    void add_fill(cw_graph *graph, cudaGraphNode_t node, Manner manner) {
        cudaMemsetParams fill;
        CHECK(cudaGraphMemsetNodeGetParams(node, &fill));
        if (fill.elementSize != 1 || fill.height != 1)
            fail("a memset", "only those of cudaMemsetAsync are replayed");
        cw_fill_desc desc = {sizeof desc};
        const uint64_t address = reinterpret_cast<uint64_t>(fill.dst);
        desc.to = manner == AS_MEMBERS ? cw_slice(memory_at(graph, address, manner), 0, fill.width)
                                       : cw_device(address, fill.width);
        desc.value = cw_u8(fill.value);
        CHECK(cw_graph_add_fill(graph, &desc, nullptr));
    }

    // The driver lists the nodes in the order of their capture.
    cw_graph *describe(cudaGraph_t captured, Manner manner) {
        size_t count = 0;
        CHECK(cudaGraphGetNodes(captured, nullptr, &count));
        std::vector<cudaGraphNode_t> nodes(count);
        CHECK(cudaGraphGetNodes(captured, nodes.data(), &count));
        cw_graph *graph;
        CHECK(cw_graph_create(context, nullptr, &graph));
        inputs = {};
        member_count = texture_count = 0;
        for (cudaGraphNode_t node : nodes) {
            cudaGraphNodeType type;
            CHECK(cudaGraphNodeGetType(node, &type));
            if (type == cudaGraphNodeTypeKernel)
                add_kernel(graph, node, manner);
            else if (type == cudaGraphNodeTypeMemset)
                add_fill(graph, node, manner);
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

    // Textures that are given as bytes order their nodes against the whole graph.
    bool members_shorten_path(cudaGraph_t captured) {
        int lengths[2];
        for (Manner manner : {AS_BYTES, AS_MEMBERS}) {
            cw_graph *graph = describe(captured, manner);
            cw_graph_info info = {sizeof info};
            CHECK(cw_graph_get_info(graph, &info));
            lengths[manner == AS_MEMBERS] = longest_path(graph, info.node_count);
            CHECK(cw_graph_release(graph));
        }
        std::printf("  %zu pointers and %zu textures in structs; the longest path is %d as bytes "
                    "and %d as members\n",
                    member_count, texture_count, lengths[0], lengths[1]);
        return texture_count && lengths[1] < lengths[0];
    }

    static void print_schedule(cw_exec *exec) {
        cw_schedule *schedule;
        cw_schedule_info info = {sizeof info};
        CHECK(cw_exec_get_schedule(exec, &schedule));
        CHECK(cw_schedule_get_info(schedule, &info));
        for (size_t i = 0; i < info.step_count; i++) {
            cw_step_info step = {sizeof step};
            CHECK(cw_schedule_get_step(schedule, i, &step));
            std::printf("    %s of %zu nodes, %.60s: %s\n", step.kind_name, step.node_count,
                        step.name, step.explanation);
        }
        CHECK(cw_schedule_release(schedule));
    }

    int count_wrong(cudaGraph_t captured, Manner manner, const Bytes &wanted) {
        static const char *const names[] = {"arguments as bytes",
                                            "pointers as memory",
                                            "members, rebound",
                                            "the control, with the memory concealed",
                                            "fused",
                                            "contained"};
        cw_graph *graph = describe(captured, manner);
        cw_graph_info info = {sizeof info};
        cw_exec *exec;
        CHECK(cw_graph_get_info(graph, &info));
        cw_exec_desc desc = {sizeof desc};
        desc.flags = manner == FUSED ? CW_EXEC_FUSE : 0;
        CHECK(cw_graph_instantiate(graph, &desc, &exec));
        int wrong = 0;
        for (int i = 0; i < LAUNCHES; i++) {
            if (manner == AS_MEMBERS && i % 8 == 1)
                replace_buffers(exec);
            wrong += results_of([&] { CHECK(cw_exec_launch(exec, nullptr, nullptr)); }) != wanted;
            CHECK(cw_exec_wait(exec, 0));
        }
        std::printf("  %s: %zu nodes, %d on the longest path, %d of %d launches wrong\n",
                    names[manner], info.node_count, longest_path(graph, info.node_count), wrong,
                    LAUNCHES);
        if (manner == FUSED)
            print_schedule(exec);
        CHECK(cw_exec_release(exec));
        CHECK(cw_graph_release(graph));
        return wrong;
    }
};
