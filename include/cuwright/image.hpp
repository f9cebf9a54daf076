// Images: what a file of device code holds. No GPU is needed.
#ifndef CUWRIGHT_IMAGE_HPP
#define CUWRIGHT_IMAGE_HPP

#include "builder.hpp"
#include "handle.hpp"
#include "parameters.hpp"

#include <memory>
#include <string>
#include <vector>

namespace cw {

class [[nodiscard]] ImageOptions : detail::Builder<ImageOptions, cw_image_desc> {
  public:
    ImageOptions name(const Text &text) const {
        return with(&ImageOptions::name_, text);
    }
    ImageOptions sm(Checked<std::uint32_t> capability) const {
        return with(&cw_image_desc::sm, capability.get());
    }
    ImageOptions describe_only(bool on = true) const {
        return with_flag(CW_IMAGE_DESCRIBE_ONLY, on);
    }

  private:
    friend Builder;
    friend class Image;

    cw_image_desc filled() const noexcept {
        cw_image_desc result = desc();
        result.name = name_.get();
        return result;
    }

    Text name_;
};

class Image : public Handle<Image, cw_image> {
  public:
    using Handle::Handle;

    explicit Image(const Text &path, const ImageOptions &options = {}) {
        const cw_image_desc desc = options.filled();
        create(cw_image_open_file, path.get(), &desc);
    }

    static Image from_memory(const void *data, Size size, const ImageOptions &options = {}) {
        const cw_image_desc desc = options.filled();
        return adopt(detail::query<cw_image *>(cw_image_open_memory, data, size.get(), &desc));
    }

    Info<cw_image_info, cw_image> info() const {
        return {*this, cw_image_get_info};
    }
    Info<cw_unit_info, cw_image> unit(Size index) const {
        return {*this, cw_image_get_unit, index.get()};
    }
    Info<cw_target_info, cw_image> target(Size unit_index, Size index) const {
        return {*this, cw_image_get_target, unit_index.get(), index.get()};
    }
    Info<cw_kernel_info, cw_image> kernel(Size unit_index, Size index) const {
        return {*this, cw_image_get_kernel, unit_index.get(), index.get()};
    }
    Info<cw_variable_info, cw_image> variable(Size unit_index, Size index) const {
        return {*this, cw_image_get_variable, unit_index.get(), index.get()};
    }
    Info<cw_analysis_info, cw_image> analysis(Size unit_index, Size kernel_index) const {
        return {*this, cw_image_get_analysis, unit_index.get(), kernel_index.get()};
    }
    Info<cw_param_info, cw_image> param(Size unit_index, Size kernel_index, Size index) const {
        return {*this, cw_image_get_param, unit_index.get(), kernel_index.get(), index.get()};
    }
};

namespace detail {

inline std::vector<cw_image *> pointers_to(const std::vector<Image> &images) {
    std::vector<cw_image *> pointers;
    pointers.reserve(images.size());
    for (const Image &image : images)
        pointers.push_back(image.get());
    return pointers;
}

} // namespace detail

// Each copy of the kernel or variable that `name` would mean in a module of these images.
inline std::vector<cw_match> resolve(const std::vector<Image> &images, const Text &name) {
    const std::vector<cw_image *> pointers = detail::pointers_to(images);
    return detail::list_all<cw_match>([&](cw_match *matches, std::size_t *count) {
        return cw_image_resolve(pointers.data(), pointers.size(), name.get(), matches, count);
    });
}

// Shortens a name as messages do. `keep` is empty, or has a flag for each byte of the name.
inline std::string shorten_name(const Text &name, Size width, const std::vector<bool> &keep = {}) {
    std::string result = name.get() ? name.get() : "";
    if (!keep.empty() && keep.size() != result.size())
        throw Error(CW_E_INVALID, "`keep` has " + std::to_string(keep.size()) +
                                      " flags, and the name has " + std::to_string(result.size()) +
                                      " bytes");
    const auto flags = std::make_unique<bool[]>(result.size() + 1);
    for (std::size_t i = 0; i < keep.size(); i++)
        flags[i] = keep[i];
    result.resize(cw_name_shorten(name.get(), keep.empty() ? nullptr : flags.get(), width.get(),
                                  result.data(), result.size() + 1));
    return result;
}

} // namespace cw

#endif
