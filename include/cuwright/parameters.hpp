// The types of plain parameters: sizes, text and ranges of host memory. Callers seldom name them.
#ifndef CUWRIGHT_PARAMETERS_HPP
#define CUWRIGHT_PARAMETERS_HPP

#include "error.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace cw {

namespace detail {

template <bool Condition> using Require = std::enable_if_t<Condition, int>;

template <typename T>
inline constexpr bool is_integer = std::is_integral_v<T> && sizeof(T) <= sizeof(std::uint64_t);

// The type of the items of an array, or of a container that has data() and size().
template <typename Range>
using ItemOf = std::remove_pointer_t<decltype((void)std::size(std::declval<Range &>()),
                                              std::data(std::declval<Range &>()))>;

template <typename T, typename = void> inline constexpr bool is_range = false;
template <typename T> inline constexpr bool is_range<T, std::void_t<ItemOf<T>>> = true;

} // namespace detail

// An integer parameter. It takes any type of integer, and throws if the value does not fit in a T.
template <typename T> class Checked {
  public:
    template <typename From,
              detail::Require<detail::is_integer<From> && !std::is_same_v<From, bool>> = 0>
    Checked(From value) : value_(static_cast<T>(value)) {
        if (static_cast<From>(value_) != value || is_negative(value_) != is_negative(value))
            throw Error(CW_E_INVALID, std::to_string(value) + " is outside the range from " +
                                          std::to_string(std::numeric_limits<T>::min()) + " to " +
                                          std::to_string(std::numeric_limits<T>::max()));
    }

    template <typename From, detail::Require<std::is_enum_v<From>> = 0>
    Checked(From value) : Checked(static_cast<std::underlying_type_t<From>>(value)) {
    }

    T get() const noexcept {
        return value_;
    }

  private:
    template <typename Number> static bool is_negative([[maybe_unused]] Number value) noexcept {
        if constexpr (std::is_signed_v<Number>)
            return value < 0;
        else
            return false;
    }

    T value_;
};

using Size = Checked<std::size_t>;

// A name or a path, copied from any kind of string or from a std::filesystem::path. It allocates
// only for 128 bytes or more, so that a kernel can be named in the same expression as its launch.
class Text {
  public:
    Text() noexcept = default;
    Text(const char *text) {
        if (text)
            assign(text);
    }
    Text(std::string_view text) {
        assign(text);
    }
    Text(const std::string &text) {
        assign(text);
    }
    template <typename Path, typename = decltype(std::declval<const Path &>().native().c_str())>
    Text(const Path &path) {
        assign(path.native());
    }

    // Null if it was made from nothing.
    const char *get() const noexcept {
        return !is_set_ ? nullptr : long_.empty() ? short_ : long_.c_str();
    }

  private:
    void assign(std::string_view text) {
        if (text.find('\0') != std::string_view::npos)
            throw Error(CW_E_INVALID, "a name or a path cannot contain a NUL character");
        if (text.size() < sizeof short_)
            text.copy(short_, text.size());
        else
            long_ = text;
        is_set_ = true;
    }

    bool is_set_ = false;
    char short_[128] = {};
    std::string long_;
};

// A pointer and a count of items. It owns nothing.
template <typename T> class Span {
  public:
    Span(T *items, Size count) : items_(items), count_(count.get()) {
    }

    // Memory reaches a callback as bytes, and the callback's parameter gives it a type. This throws
    // unless the bytes are whole, aligned items.
    template <typename Byte, detail::Require<std::is_same_v<Byte, std::byte>> = 0>
    Span(Span<Byte> bytes)
        : items_(static_cast<T *>(static_cast<void *>(bytes.data()))),
          count_(bytes.size() / sizeof(T)) {
        if (bytes.size() % sizeof(T) || reinterpret_cast<std::uintptr_t>(items_) % alignof(T))
            throw Error(CW_E_MISMATCH, "memory of " + std::to_string(bytes.size()) +
                                           " bytes does not hold whole, aligned items of " +
                                           std::to_string(sizeof(T)) + " bytes");
    }

    T *data() const noexcept {
        return items_;
    }
    std::size_t size() const noexcept {
        return count_;
    }
    T *begin() const noexcept {
        return items_;
    }
    T *end() const noexcept {
        return items_ + count_;
    }
    T &operator[](std::size_t index) const noexcept {
        return items_[index];
    }

  private:
    T *items_;
    std::size_t count_;
};

namespace detail {

// The bytes of `count` items. Those of a void pointer are bytes already.
template <typename T> std::size_t size_of(std::size_t count) {
    constexpr std::size_t item = sizeof(std::conditional_t<std::is_void_v<T>, char, T>);
    if (count > std::numeric_limits<std::size_t>::max() / item)
        throw Error(CW_E_LIMIT, std::to_string(count) + " items of " + std::to_string(item) +
                                    " bytes are more than memory can hold");
    return count * item;
}

inline constexpr std::size_t usual_capacity = 32;

// An array for one call, which is on the stack unless it has more than `Capacity` items.
template <typename T, std::size_t Capacity = usual_capacity> class Scratch {
  public:
    explicit Scratch(std::size_t count) : long_(count > Capacity ? count : 0) {
    }
    T *data() noexcept {
        return long_.empty() ? short_.data() : long_.data();
    }

  private:
    std::array<T, Capacity> short_{};
    std::vector<T> long_;
};

inline std::vector<const char *> pointers_to(const std::vector<Text> &texts) {
    std::vector<const char *> pointers;
    pointers.reserve(texts.size());
    for (const Text &text : texts)
        pointers.push_back(text.get());
    return pointers;
}

} // namespace detail
} // namespace cw

#endif
