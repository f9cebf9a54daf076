// A kernel with its launch shape, for a graph or for a direct launch.
#ifndef CUWRIGHT_KERNEL_HPP
#define CUWRIGHT_KERNEL_HPP

#include "node.hpp"

#include <array>
#include <vector>

namespace cw {

// From Module::operator[]. The name is looked up by the call that uses it.
class [[nodiscard]] Kernel : public detail::NodeWithUses<Kernel, cw_kernel_desc> {
  public:
    // The threads wanted, which are rounded up to whole blocks. Give this or a grid.
    Kernel threads(const Integer &x, const Integer &y = {}, const Integer &z = {}) const {
        Kernel result = copy();
        set_values(result.desc().threads, x, y, z);
        return result;
    }

    // With a dimension of 0 the kernel does not run.
    Kernel grid(const Integer &x, const Integer &y = {}, const Integer &z = {}) const {
        Kernel result = copy();
        set_shape(result.desc().grid, result.desc().grid_from, x, y, z);
        return result;
    }

    Kernel block(const Integer &x, const Integer &y = {}, const Integer &z = {}) const {
        Kernel result = copy();
        set_shape(result.desc().block, result.desc().block_from, x, y, z);
        return result;
    }

    Kernel cluster(Checked<std::uint32_t> x, Checked<std::uint32_t> y = 1,
                   Checked<std::uint32_t> z = 1) const {
        if (!x.get() || !y.get() || !z.get())
            throw Error(CW_E_INVALID, "a cluster cannot have a dimension of 0");
        Kernel result = copy();
        result.desc().cluster[0] = x.get();
        result.desc().cluster[1] = y.get();
        result.desc().cluster[2] = z.get();
        return result;
    }

    Kernel shared_bytes(const Integer &size) const {
        Kernel result = copy();
        result.desc().shared_bytes = size.literal();
        result.desc().shared_bytes_from = size.literal() ? cw_value{} : size.get();
        return result;
    }

    Kernel priority(Checked<std::int32_t> level) const {
        return with(&cw_kernel_desc::priority, level.get());
    }
    Kernel no_globals(bool on = true) const {
        return with_flag(CW_KERNEL_NO_GLOBALS, on);
    }
    Kernel cooperative(bool on = true) const {
        return with_flag(CW_KERNEL_COOPERATIVE, on);
    }
    Kernel programmatic(bool on = true) const {
        return with_flag(CW_KERNEL_PROGRAMMATIC, on);
    }

    // Queues the kernel with no graph, on a stream or on the context's own.
    template <typename On, typename... Args,
              detail::Require<std::is_same_v<On, Stream> && (detail::is_value<Args> && ...)> = 0>
    void launch(const On &stream, const Args &...args) const {
        const std::array<cw_value, sizeof...(Args)> values{detail::view(args)...};
        launch_with(stream, values.data(), values.size());
    }
    template <typename... Args, detail::Require<(detail::is_value<Args> && ...)> = 0>
    void launch(const Args &...args) const {
        launch(Stream(), args...);
    }

    // For arguments whose number is known only at run time. Up to 32 need no allocation.
    void launch(const Stream &stream, const std::vector<Value> &args) const {
        detail::Scratch<cw_value> values(args.size());
        for (std::size_t i = 0; i < args.size(); i++)
            values.data()[i] = args[i].get();
        launch_with(stream, values.data(), args.size());
    }
    void launch(const std::vector<Value> &args) const {
        launch(Stream(), args);
    }

  private:
    friend Builder;
    friend class Graph;
    friend class Module;

    Kernel(detail::Ref<cw_module> owner, Text kernel)
        : module_(std::move(owner)), kernel_(std::move(kernel)) {
    }

    static void set_values(cw_value (&values)[3], const Integer &x, const Integer &y,
                           const Integer &z) noexcept {
        values[0] = x.get();
        values[1] = y.get();
        values[2] = z.get();
    }

    // The plain fields would read a 0 as a dimension that is left out, so that goes as a value.
    static void set_shape(std::uint32_t (&plain)[3], cw_value (&values)[3], const Integer &x,
                          const Integer &y, const Integer &z) noexcept {
        const auto is_plain = [](const Integer &size) {
            return size.literal() || size.get().kind == CW_VALUE_NONE;
        };
        const bool all_plain = is_plain(x) && is_plain(y) && is_plain(z);
        plain[0] = all_plain ? x.literal() : 0;
        plain[1] = all_plain ? y.literal() : 0;
        plain[2] = all_plain ? z.literal() : 0;
        if (all_plain)
            set_values(values, {}, {}, {});
        else
            set_values(values, x, y, z);
    }

    cw_kernel_desc filled(const cw_value *args, std::size_t count) const noexcept {
        cw_kernel_desc result = head_and_uses();
        result.module = module_.get();
        result.kernel = kernel_.get();
        result.args = args;
        result.arg_count = count;
        return result;
    }

    void launch_with(const Stream &stream, const cw_value *args, std::size_t count) const {
        const cw_kernel_desc kernel = filled(args, count);
        detail::call(cw_launch, &kernel, stream.get());
    }

    Node add_with(cw_graph *graph, const cw_value *args, std::size_t count) const {
        const cw_kernel_desc kernel = filled(args, count);
        return detail::query<Node>(cw_graph_add_kernel, graph, &kernel);
    }

    detail::Ref<cw_module> module_;
    Text kernel_;
};

} // namespace cw

#endif
