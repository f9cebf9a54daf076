// Graphs: their values, their nodes, and looking into them.
#ifndef CUWRIGHT_GRAPH_HPP
#define CUWRIGHT_GRAPH_HPP

#include "host_nodes.hpp"
#include "memory_nodes.hpp"
#include "reports.hpp"

#include <array>
#include <memory>
#include <vector>

namespace cw {

class [[nodiscard]] GraphOptions : detail::Builder<GraphOptions, cw_graph_desc> {
  public:
    GraphOptions name(const Text &text) const {
        return with(&GraphOptions::name_, text);
    }

    // Calls function() when the graph is gone, and so is all that was made from it.
    template <typename Function> GraphOptions destroy(Function function) const {
        return with(&GraphOptions::destroy_, detail::make_destroy_callback(std::move(function)));
    }

  private:
    friend Builder;
    friend class Graph;

    Text name_;
    detail::Ref<detail::Callback> destroy_;
};

// With a height it is pitched memory, for tex2D. Without one it is linear, for tex1Dfetch.
class [[nodiscard]] TextureOptions : detail::Builder<TextureOptions, cw_texture_desc> {
  public:
    TextureOptions name(const Text &text) const {
        return with(&TextureOptions::name_, text);
    }
    TextureOptions width(const Integer &texels) const {
        return with(&cw_texture_desc::width, texels.get());
    }
    TextureOptions height(const Integer &rows) const {
        return with(&cw_texture_desc::height, rows.get());
    }
    TextureOptions pitch(const Integer &bytes) const {
        return with(&cw_texture_desc::pitch, bytes.get());
    }
    TextureOptions channels(Checked<std::uint32_t> count) const {
        return with(&cw_texture_desc::channels, count.get());
    }
    TextureOptions filter(cw_filter_mode mode) const {
        return with(&cw_texture_desc::filter, mode);
    }
    TextureOptions address_mode(cw_address_mode x, cw_address_mode y) const {
        TextureOptions result = copy();
        result.desc().address_mode[0] = x;
        result.desc().address_mode[1] = y;
        return result;
    }
    TextureOptions normalized_coordinates(bool on = true) const {
        return with_flag(CW_TEXTURE_NORMALIZED_COORDINATES, on);
    }
    TextureOptions normalized_float(bool on = true) const {
        return with_flag(CW_TEXTURE_NORMALIZED_FLOAT, on);
    }

  private:
    friend Builder;
    friend class Graph;

    Text name_;
};

// How a graph is to be instantiated.
class [[nodiscard]] ExecOptions : detail::Builder<ExecOptions, cw_exec_desc> {
  public:
    ExecOptions checked(bool on = true) const {
        return with_flag(CW_EXEC_CHECKED, on);
    }
    ExecOptions in_order(bool on = true) const {
        return with_flag(CW_EXEC_IN_ORDER, on);
    }
    ExecOptions outlives_captures(bool on = true) const {
        return with_flag(CW_EXEC_OUTLIVES_CAPTURES, on);
    }
    ExecOptions fuse(bool on = true) const {
        return with_flag(CW_EXEC_FUSE, on);
    }

  private:
    friend Builder;
    friend class Graph;
};

struct Edge {
    Node from;
    Node to;
};

class Exec;

namespace detail {
class Bodies;
}

class Graph : public detail::Ref<cw_graph> {
  public:
    Graph() noexcept = default;
    Graph(std::nullptr_t) noexcept {
    }

    explicit Graph(const Context &context, const GraphOptions &options = {}) {
        cw_graph_desc desc = options.desc();
        desc.name = options.name_.get();
        detail::Offer offer(desc, options.destroy_, detail::run_and_release_callback);
        auto *graph = detail::query<cw_graph *>(cw_graph_create, context.get(), &desc);
        offer.accepted();
        *this = adopt(graph, context);
    }

    // As for other handles. The graph's context is needed only to add a lambda as a body. Execs of
    // the result throw only for the host nodes that were added through it or its copies.
    static Graph adopt(cw_graph *graph, const Context &context = nullptr) {
        Graph result;
        static_cast<Ref &>(result) = Ref(graph);
        result.state_ = std::make_shared<detail::GraphState>();
        result.state_->context = context;
        return result;
    }
    static Graph share(cw_graph *graph, const Context &context = nullptr) {
        return adopt(retain(graph), context);
    }

    // ---- Values

    // The input has the type of `initial`, unless you name one: input<double>("x", 1.0f). That of a
    // Buffer, a Symbol, nullptr or cw::unset() is Memory.
    template <
        typename Named = void, typename From,
        typename T = std::conditional_t<std::is_void_v<Named>, detail::StandsFor<From>, Named>,
        detail::Require<detail::is_value<From> && detail::is_lossless<From, T>()> = 0>
    Input<T> input(const Text &name, const From &initial) const {
        const Value value(static_cast<T>(initial));
        return {detail::query<cw_value>(cw_graph_add_input, get(), name.get(), value.get()), value};
    }

    // Device memory of which each exec has its own.
    Memory buffer(const Text &name, Size bytes) const {
        return Memory(detail::query<cw_value>(cw_graph_add_buffer, get(), name.get(), bytes.get()));
    }

    // The same, for a number of items that is the product of the counts.
    Memory array(const Text &name, Size item_size, const Integer &x, const Integer &y = {},
                 const Integer &z = {}) const {
        auto desc = detail::sized<cw_array_desc>();
        desc.name = name.get();
        desc.item_size = item_size.get();
        desc.counts[0] = x.get();
        desc.counts[1] = y.get();
        desc.counts[2] = z.get();
        return Memory(detail::query<cw_value>(cw_graph_add_array, get(), &desc));
    }

    Memory slice(const Memory &memory, const Integer &offset, const Integer &bytes) const {
        return Memory(detail::query<cw_value>(cw_graph_add_slice, get(), memory.get(), offset.get(),
                                              bytes.get()));
    }

    Texture texture(const Memory &memory, cw_texel_format format,
                    const TextureOptions &options = {}) const {
        cw_texture_desc desc = options.desc();
        desc.name = options.name_.get();
        desc.memory = memory.get();
        desc.format = format;
        return Texture(detail::query<cw_value>(cw_graph_add_texture, get(), &desc));
    }

    // The Derived<T> that follows function(args...), which returns a scalar or a trivially copyable
    // struct T. An exception reaches the caller of the call that ran it, which may be this one.
    template <typename Function, typename... Args,
              detail::Require<detail::Arguments<Args...>::template suit<Function>()> = 0>
    auto derived(const Text &name, Function function, const Args &...args) const {
        using Arguments = detail::Arguments<Args...>;
        using T = decltype(Arguments::apply(function, nullptr));
        static_assert(detail::is_data<T>, "a derived value is a scalar or a plain struct");
        const detail::ValueList list = Arguments::list(args...);
        auto compute = [body = std::move(function)](const cw_value *values, void *out) mutable {
            const T result = Arguments::apply(body, values);
            std::memcpy(out, std::addressof(result), sizeof result);
            return 0;
        };
        std::array<unsigned char, sizeof(T)> first{};
        cw_value initial = cw_bytes(first.data(), first.size());
        if constexpr (detail::is_scalar<T>)
            initial = detail::view(T{});
        const cw_value added = add_derived(name, detail::make_callback(std::move(compute)), list,
                                           initial, first.data());
        if constexpr (detail::is_scalar<T>)
            std::memcpy(&initial.as, first.data(), first.size());
        return Derived<T>(added, initial);
    }

    // ---- Nodes

    // Adds a Constant, Copy, Fill, Alloc, Free, HostCall, Capture, EventRecord, EventWait,
    // Subgraph, If, Switch or While. It gives the Node, or for an Alloc the Allocation.
    template <typename Builder>
    auto add(const Builder &node) const
        -> decltype(node.add_to(nullptr, std::declval<detail::GraphState &>())) {
        return node.add_to(get(), state());
    }

    // Adds a kernel node.
    template <typename... Args, detail::Require<(detail::is_value<Args> && ...)> = 0>
    Node run(const Kernel &kernel, const Args &...args) const {
        const std::array<cw_value, sizeof...(Args)> values{detail::view(args)...};
        return kernel.add_with(get(), values.data(), values.size());
    }
    Node run(const Kernel &kernel, const std::vector<Value> &args) const {
        const detail::ValueList values(args);
        return kernel.add_with(get(), values.data(), values.size());
    }

    // These are short for add() of a node that has no options.
    Node constant(const Module &owner, const Text &symbol, const Value &value) const {
        return add(Constant(owner, symbol, value));
    }
    Node copy(const Memory &to, const Value &from) const {
        return add(Copy(to, from));
    }
    Node fill(const Memory &to) const {
        return add(Fill(to));
    }
    Node fill(const Memory &to, const Value &value) const {
        return add(Fill(to, value));
    }

    // ---- Looking into it

    cw_graph_info info() const {
        return detail::query_info<cw_graph_info>(cw_graph_get_info, get());
    }
    Info<cw_node_info, cw_graph> node(Node number) const {
        return {*this, cw_graph_get_node, number};
    }
    std::vector<Info<cw_input_info, cw_graph>> inputs() const {
        return detail::list_infos<cw_input_info>(*this, cw_graph_get_input, info().input_count);
    }

    // Throws CW_E_MISMATCH if the input has another type.
    template <typename T = Value> Input<T> find_input(const Text &name) const {
        const auto found = detail::query<cw_value>(cw_graph_find_input, get(), name.get());
        for (const auto &input_info : inputs())
            if (std::strcmp(input_info.name, name.get()) == 0 &&
                detail::can_stand_for<T>(input_info.initial))
                return {found, input_info.initial};
        throw Error(CW_E_MISMATCH, "input '" + std::string(name.get()) +
                                       "' has another type than the one asked for");
    }

    std::vector<Info<cw_input_use, cw_graph>> input_uses(const Memory &memory_input) const {
        const auto uses = detail::list_all<cw_input_use>([&](cw_input_use *to, std::size_t *count) {
            return cw_graph_get_input_uses(get(), memory_input.get(), to, count);
        });
        std::vector<Info<cw_input_use, cw_graph>> result;
        result.reserve(uses.size());
        for (const cw_input_use &use : uses)
            result.emplace_back(use, *this);
        return result;
    }

    std::vector<Edge> edges() const {
        std::vector<Node> to;
        const auto from = detail::list_all<Node>([&](Node *sources, std::size_t *count) {
            to.resize(*count);
            return cw_graph_get_edges(get(), sources, sources ? to.data() : nullptr, count);
        });
        std::vector<Edge> result(from.size());
        for (std::size_t i = 0; i < from.size(); i++)
            result[i] = {from[i], to[i]};
        return result;
    }

    Schedule schedule(const ExecOptions &options = {}) const {
        return Schedule::adopt(
            detail::query<cw_schedule *>(cw_graph_get_schedule, get(), &options.desc()));
    }
    void write_dot(const Text &path) const {
        detail::call(cw_graph_write_dot, get(), path.get());
    }
    void save(const Text &path) const {
        detail::call(cw_graph_save, get(), path.get());
    }

    // ---- Running it

    // Looks for mistakes, with no GPU.
    void check(const ExecOptions &options = {}) const {
        detail::call(cw_graph_check, get(), &options.desc());
    }

    // exec.hpp defines it.
    Exec instantiate(const ExecOptions &options = {}) const;

  private:
    friend class detail::Bodies;
    friend class Job;

    detail::GraphState &state() const {
        if (!get())
            throw Error(CW_E_INVALID, "the cw::Graph is empty");
        return *state_;
    }

    // `type` has the kind and the size of the result. If the callback runs in this call, its result
    // is also copied to `first`.
    cw_value add_derived(const Text &name, detail::Ref<detail::Callback> compute,
                         const detail::ValueList &args, const cw_value &type, void *first) const {
        const auto wanted = std::make_shared<std::atomic<void *>>(first);
        auto run_and_note = [wanted, inner = std::move(compute),
                             size = type.size](const cw_value *values, void *out) {
            inner.get()->run(values, out);
            if (void *to = wanted->exchange(nullptr))
                std::memcpy(to, out, size);
            return 0;
        };
        auto desc = detail::sized<cw_derived_desc>();
        desc.name = name.get();
        desc.callback = detail::run_for_caller;
        desc.args = args.data();
        desc.arg_count = args.size();
        desc.kind = type.kind;
        desc.size = Checked<std::uint32_t>(type.size).get();
        detail::Offer offer(desc, detail::make_callback(std::move(run_and_note)));
        const auto added = detail::query<cw_value>(cw_graph_add_derived, get(), &desc);
        offer.accepted();
        *wanted = nullptr;
        return added;
    }

    std::shared_ptr<detail::GraphState> state_;
};

} // namespace cw

#endif
