// Modules, which are images loaded in a context, and their variables.
#ifndef CUWRIGHT_MODULE_HPP
#define CUWRIGHT_MODULE_HPP

#include "image.hpp"
#include "kernel.hpp"

#include <vector>

namespace cw {

// A __constant__, __device__ or __managed__ variable, from Module::symbol.
class Symbol : public Handle<Symbol, cw_symbol> {
  public:
    using Handle::Handle;

    Info<cw_symbol_info, cw_symbol> info() const {
        return {*this, cw_symbol_get_info};
    }
    std::size_t size() const noexcept {
        return cw_symbol_size(get());
    }
    cw_param_kind kind() const {
        return static_cast<cw_param_kind>(detail::query<std::uint32_t>(cw_symbol_get_kind, get()));
    }
    [[nodiscard]] Memory slice(Size offset, Size bytes) const {
        return Memory(*this).slice(offset, bytes);
    }

    // These move a scalar, a struct, an array, a container or a Span. Without an offset, it must
    // have the variable's size, and a float and an integer cannot stand for each other.
    template <typename T, detail::Require<detail::has_bytes<T>> = 0>
    void write(const T &data) const {
        check_kind<T>();
        const auto [start, bytes] = detail::bytes_of(data);
        detail::call(cw_symbol_write, get(), start, bytes);
    }
    template <typename T, detail::Require<detail::has_bytes<T>> = 0>
    void write_at(Size offset, const T &data) const {
        const auto [start, bytes] = detail::bytes_of(data);
        detail::call(cw_symbol_write_at, get(), offset.get(), start, bytes);
    }
    template <typename T, detail::Require<detail::has_bytes<T>> = 0> void read(T &&data) const {
        check_kind<std::decay_t<T>>();
        const auto [start, bytes] = detail::bytes_of(data);
        detail::call(cw_symbol_read, get(), start, bytes);
    }
    template <typename T, detail::Require<detail::has_bytes<T>> = 0>
    void read_at(Size offset, T &&data) const {
        const auto [start, bytes] = detail::bytes_of(data);
        detail::call(cw_symbol_read_at, get(), offset.get(), start, bytes);
    }

    template <typename T, detail::Require<detail::is_data<T>> = 0> T value() const {
        T result{};
        read(result);
        return result;
    }

  private:
    template <typename T> void check_kind() const {
        constexpr bool is_float = std::is_floating_point_v<T>;
        if (detail::is_scalar<T> && kind() == (is_float ? CW_PARAM_INTEGER : CW_PARAM_FLOAT))
            throw Error(CW_E_MISMATCH,
                        std::string(info().name) + (is_float ? " is an integer, not a float"
                                                             : " is a float, not an integer"));
    }
};

class [[nodiscard]] ModuleOptions : detail::Builder<ModuleOptions, cw_module_desc> {
  public:
    ModuleOptions name(const Text &text) const {
        return with(&ModuleOptions::name_, text);
    }

    // Adds a __constant__ that keeps this value permanently.
    ModuleOptions fixed(const Text &constant, const Value &value) const {
        ModuleOptions result = copy();
        result.fixed_.add(constant, value);
        return result;
    }

    ModuleOptions overlap_launches(bool on = true) const {
        return with_flag(CW_MODULE_OVERLAP_LAUNCHES, on);
    }
    ModuleOptions lto(bool on = true) const {
        return with_flag(CW_MODULE_LTO, on);
    }
    ModuleOptions contain_faults(bool on = true) const {
        return with_flag(CW_MODULE_CONTAIN_FAULTS, on);
    }
    ModuleOptions time_limit(double seconds) const {
        return with(&cw_module_desc::time_limit, seconds);
    }

  private:
    friend Builder;
    friend class Module;

    template <typename Function, typename... Source>
    cw_module *load(Function function, const Context &context, Source... source) const {
        const std::vector<cw_binding> bindings = fixed_.views();
        cw_module_desc result = desc();
        result.name = name_.get();
        result.fixed = bindings.data();
        result.fixed_count = bindings.size();
        return detail::query<cw_module *>(function, context.get(), source..., &result);
    }

    Text name_;
    detail::Bindings fixed_;
};

class Module : public Handle<Module, cw_module> {
  public:
    using Handle::Handle;

    Module(const Context &context, const Text &path, const ModuleOptions &options = {})
        : Module(adopt(options.load(cw_module_load_file, context, path.get()))) {
    }

    static Module from_files(const Context &context, const std::vector<Text> &paths,
                             const ModuleOptions &options = {}) {
        const auto pointers = detail::pointers_to(paths);
        return adopt(options.load(cw_module_load_files, context, pointers.data(), pointers.size()));
    }
    static Module from_memory(const Context &context, const void *data, Size size,
                              const ModuleOptions &options = {}) {
        return adopt(options.load(cw_module_load_memory, context, data, size.get()));
    }
    static Module from_images(const Context &context, const std::vector<Image> &images,
                              const ModuleOptions &options = {}) {
        const auto pointers = detail::pointers_to(images);
        return adopt(
            options.load(cw_module_load_images, context, pointers.data(), pointers.size()));
    }

    Kernel operator[](const Text &kernel) const {
        return {*this, kernel};
    }

    Symbol symbol(const Text &name) const {
        return Symbol::adopt(detail::query<cw_symbol *>(cw_module_find_symbol, get(), name.get()));
    }

    std::vector<Info<cw_param_info, cw_module>> params(const Text &kernel) const {
        const auto get_param = [&](cw_module *owner, std::size_t index, cw_param_info *info) {
            return cw_module_get_param(owner, kernel.get(), index, info);
        };
        const auto count = detail::query<std::size_t>(cw_module_count_params, get(), kernel.get());
        return detail::list_infos<cw_param_info>(*this, get_param, count);
    }

    cw_function_info function(const Text &kernel) const {
        return detail::query_info<cw_function_info>(cw_module_get_function, get(), kernel.get());
    }

    // How many such blocks fit on one multiprocessor at once.
    std::uint32_t occupancy(const Text &kernel, Checked<std::uint32_t> threads,
                            Checked<std::uint32_t> shared_bytes = 0) const {
        return detail::query<std::uint32_t>(cw_module_get_occupancy, get(), kernel.get(),
                                            threads.get(), shared_bytes.get());
    }

    // Each swaps in new code. The first reads the files that the code last came from.
    void reload() const {
        detail::call(cw_module_reload, get(), nullptr);
    }
    void reload(const Text &path) const {
        auto desc = detail::sized<cw_reload_desc>();
        desc.path = path.get();
        reload_from(desc, desc.path != nullptr);
    }
    void reload_files(const std::vector<Text> &paths) const {
        const auto pointers = detail::pointers_to(paths);
        auto desc = detail::sized<cw_reload_desc>();
        desc.paths = pointers.data();
        desc.path_count = pointers.size();
        reload_from(desc, !paths.empty());
    }
    void reload_memory(const void *data, Size size) const {
        auto desc = detail::sized<cw_reload_desc>();
        desc.data = data;
        desc.size = size.get();
        reload_from(desc, data != nullptr);
    }
    void reload_images(const std::vector<Image> &images) const {
        const auto pointers = detail::pointers_to(images);
        auto desc = detail::sized<cw_reload_desc>();
        desc.images = pointers.data();
        desc.image_count = pointers.size();
        reload_from(desc, !images.empty());
    }

  private:
    // The library would take an empty source as a request for the old files.
    void reload_from(const cw_reload_desc &desc, bool has_source) const {
        if (!has_source)
            throw Error(CW_E_INVALID, "there is no code to reload from");
        detail::call(cw_module_reload, get(), &desc);
    }
};

} // namespace cw

#endif
