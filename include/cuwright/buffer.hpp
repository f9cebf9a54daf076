// Buffers: memory that outlives a graph, or that several share.
#ifndef CUWRIGHT_BUFFER_HPP
#define CUWRIGHT_BUFFER_HPP

#include "context.hpp"
#include "value.hpp"

#include <vector>

namespace cw {

class [[nodiscard]] BufferOptions : detail::Builder<BufferOptions, cw_buffer_desc> {
  public:
    BufferOptions name(const Text &text) const {
        return with(&BufferOptions::name_, text);
    }
    BufferOptions host(bool on = true) const {
        return with_flag(CW_BUFFER_HOST, on);
    }
    BufferOptions guarded(bool on = true) const {
        return with_flag(CW_BUFFER_GUARDED, on);
    }
    BufferOptions ipc(bool on = true) const {
        return with_flag(CW_BUFFER_IPC, on);
    }

  private:
    friend Builder;
    friend class Buffer;

    Text name_;
};

class [[nodiscard]] ForeignOptions : detail::Builder<ForeignOptions, cw_foreign_desc> {
  public:
    ForeignOptions name(const Text &text) const {
        return with(&ForeignOptions::name_, text);
    }

    // Calls function() once the buffer and all that uses it are gone. It can free the memory.
    template <typename Function> ForeignOptions destroy(Function function) const {
        return with(&ForeignOptions::destroy_, detail::make_destroy_callback(std::move(function)));
    }

  private:
    friend Builder;
    friend class Buffer;

    Text name_;
    detail::Ref<detail::Callback> destroy_;
};

class Buffer : public Handle<Buffer, cw_buffer> {
  public:
    using Handle::Handle;

    // `bytes` of zeros.
    Buffer(const Context &context, Size bytes, const BufferOptions &options = {}) {
        cw_buffer_desc desc = options.desc();
        desc.name = options.name_.get();
        desc.size = bytes.get();
        create(cw_buffer_create, context.get(), &desc);
    }

    // Wraps device memory, or pinned host memory, that something else allocated.
    static Buffer borrow(const Context &context, Checked<std::uint64_t> start, Size bytes,
                         const ForeignOptions &options = {}) {
        cw_foreign_desc desc = options.desc();
        desc.name = options.name_.get();
        desc.address = start.get();
        desc.size = bytes.get();
        detail::Offer offer(desc, options.destroy_, detail::run_and_release_callback);
        Buffer buffer = adopt(detail::query<cw_buffer *>(cw_buffer_borrow, context.get(), &desc));
        offer.accepted();
        return buffer;
    }

    template <typename T>
    static Buffer borrow(const Context &context, T *items, Size count,
                         const ForeignOptions &options = {}) {
        return borrow(context, reinterpret_cast<std::uintptr_t>(items),
                      detail::size_of<T>(count.get()), options);
    }

    std::size_t size() const noexcept {
        return cw_buffer_size(get());
    }
    std::uint64_t address() const noexcept {
        return cw_buffer_address(get());
    }

    // The items of a buffer in host memory. They last as long as the buffer.
    template <typename T> Span<T> host_items() const {
        void *start = cw_buffer_data(get());
        if (!start)
            throw Error(CW_E_INVALID, "the buffer is not in host memory");
        return Span<std::byte>(static_cast<std::byte *>(start), size());
    }

    [[nodiscard]] Memory slice(Size offset, Size bytes) const {
        return Memory(*this).slice(offset, bytes);
    }

    // These move an array, a container, a Span, a scalar or a struct. They wait for the launches
    // that use the buffer.
    template <typename T, detail::Require<detail::has_bytes<T>> = 0>
    void write(const T &data) const {
        write_at(0, data);
    }
    template <typename T, detail::Require<detail::has_bytes<T>> = 0>
    void write_at(Size offset, const T &data) const {
        const auto [start, bytes] = detail::bytes_of(data);
        detail::call(cw_buffer_write, get(), offset.get(), start, bytes);
    }
    template <typename T, detail::Require<detail::has_bytes<T>> = 0> void read(T &&data) const {
        read_at(0, data);
    }
    template <typename T, detail::Require<detail::has_bytes<T>> = 0>
    void read_at(Size offset, T &&data) const {
        const auto [start, bytes] = detail::bytes_of(data);
        detail::call(cw_buffer_read, get(), offset.get(), start, bytes);
    }

    // All of the buffer, which must hold whole items.
    template <typename T> std::vector<T> to_vector() const {
        std::vector<T> items((size() + sizeof(T) - 1) / sizeof(T));
        read(items);
        return items;
    }
};

} // namespace cw

#endif
