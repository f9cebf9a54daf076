// Values: what nodes and inputs are given. The C++ type of an argument picks its kind.
//
//     integers, bool and enums    the integer of that size and signedness; bool is a cw_u8
//     float, double               cw_f32, cw_f64
//     nullptr                     cw_null
//     Buffer, Symbol              cw_buf, cw_var
//     trivially copyable classes  cw_bytes
//     Value and its subclasses, Struct and cw_value stand for themselves
//
// A pointer has no size and no known side, so it is not a value: use cw::device or cw::host. Nor is
// an array or a view, which could mean its address or its contents: use cw::host or cw::bytes.
#ifndef CUWRIGHT_VALUE_HPP
#define CUWRIGHT_VALUE_HPP

#include "handle.hpp"
#include "parameters.hpp"

#include <cstring>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <vector>

namespace cw {

class Value;
template <typename T> class Struct;

namespace detail {

template <typename T>
inline constexpr bool is_scalar =
    is_integer<T> || std::is_enum_v<T> || std::is_same_v<T, float> || std::is_same_v<T, double>;

// A range that is not an aggregate, such as a std::span, only refers to its items.
template <typename T> constexpr bool is_plain_struct() {
    if constexpr (std::is_class_v<T> || std::is_union_v<T>)
        return std::is_trivially_copyable_v<T> && !std::is_same_v<T, cw_value> &&
               (!is_range<T> || std::is_aggregate_v<T>);
    else
        return false;
}

// Whether the bytes of a T are all there is to it.
template <typename T> inline constexpr bool is_data = is_scalar<T> || is_plain_struct<T>();

template <typename T>
inline constexpr bool is_memory_object =
    std::is_base_of_v<Ref<cw_buffer>, T> || std::is_base_of_v<Ref<cw_symbol>, T> ||
    std::is_null_pointer_v<T>;

template <typename T> inline constexpr bool is_struct_builder = false;
template <typename T> inline constexpr bool is_struct_builder<Struct<T>> = true;

template <typename T>
inline constexpr bool is_value = is_data<T> || is_memory_object<T> || is_struct_builder<T> ||
                                 std::is_base_of_v<Value, T> || std::is_same_v<T, cw_value>;

// Whether every From is also a To. Integers, floats, bool and each enum do not mix.
template <typename From, typename To> constexpr bool is_lossless() {
    if constexpr (is_integer<From> && is_integer<To>)
        return std::is_same_v<From, bool> == std::is_same_v<To, bool> &&
               std::numeric_limits<From>::digits <= std::numeric_limits<To>::digits &&
               (std::is_signed_v<To> || std::is_unsigned_v<From>);
    else if constexpr (is_data<To>)
        return std::is_same_v<From, To> ||
               (std::is_same_v<From, float> && std::is_same_v<To, double>);
    else
        return std::is_convertible_v<const From &, To>;
}

template <typename T> cw_value integer_value(T value) noexcept {
    constexpr bool is_signed = std::is_signed_v<T>;
    if constexpr (sizeof(T) == 1)
        return is_signed ? cw_i8(static_cast<int8_t>(value)) : cw_u8(static_cast<uint8_t>(value));
    else if constexpr (sizeof(T) == 2)
        return is_signed ? cw_i16(static_cast<int16_t>(value))
                         : cw_u16(static_cast<uint16_t>(value));
    else if constexpr (sizeof(T) == 4)
        return is_signed ? cw_i32(static_cast<int32_t>(value))
                         : cw_u32(static_cast<uint32_t>(value));
    else
        return is_signed ? cw_i64(static_cast<int64_t>(value))
                         : cw_u64(static_cast<uint64_t>(value));
}

// The C value for an argument. It may point into the argument, and allocates nothing.
template <typename T> cw_value view(const T &value) noexcept {
    if constexpr (std::is_same_v<T, cw_value>)
        return value;
    else if constexpr (std::is_enum_v<T>)
        return integer_value(static_cast<std::underlying_type_t<T>>(value));
    else if constexpr (is_integer<T>)
        return integer_value(value);
    else if constexpr (std::is_same_v<T, float>)
        return cw_f32(value);
    else if constexpr (std::is_same_v<T, double>)
        return cw_f64(value);
    else if constexpr (std::is_null_pointer_v<T>)
        return cw_null();
    else if constexpr (std::is_base_of_v<Ref<cw_buffer>, T>)
        return cw_buf(value.get());
    else if constexpr (std::is_base_of_v<Ref<cw_symbol>, T>)
        return cw_var(value.get());
    else if constexpr (is_plain_struct<T>())
        return cw_bytes(std::addressof(value), sizeof value);
    else
        return value.get();
}

// Whether `value` has the kind and the size that a T is given as.
template <typename T> bool holds(const cw_value &value) noexcept {
    if constexpr (is_scalar<T>)
        return value.kind == view(T{}).kind;
    else
        return value.kind == CW_VALUE_BYTES && value.size == sizeof(T);
}

// The bytes of a container's items, or of one scalar or struct.
template <typename T> auto bytes_of(T &data) {
    if constexpr (is_range<T>) {
        static_assert(std::is_trivially_copyable_v<ItemOf<T>>,
                      "the items cannot be copied as bytes");
        return std::pair(std::data(data), size_of<ItemOf<T>>(std::size(data)));
    } else {
        return std::pair(std::addressof(data), sizeof data);
    }
}

template <typename T>
inline constexpr bool has_bytes =
    is_range<std::remove_reference_t<T>> || is_data<std::remove_cv_t<std::remove_reference_t<T>>>;

} // namespace detail

// Any value. It owns a copy of its bytes, and keeps its Buffer or Symbol alive.
class Value {
  public:
    // A field that is left out.
    Value() noexcept = default;

    // The members of a cw_struct are not copied, and must outlive the Value.
    Value(const cw_value &value) : value_(value) {
        if (value.kind == CW_VALUE_BUFFER) {
            buffer_ = detail::Ref<cw_buffer>(detail::Ref<cw_buffer>::retain(value.as.buffer));
        } else if (value.kind == CW_VALUE_VARIABLE) {
            symbol_ = detail::Ref<cw_symbol>(detail::Ref<cw_symbol>::retain(value.as.symbol));
        } else if (value.kind == CW_VALUE_BYTES && value.as.bytes) {
            const auto bytes = std::make_shared<std::string>(
                static_cast<const char *>(value.as.bytes), value.size);
            value_.as.bytes = bytes->data();
            storage_ = bytes;
        }
    }

    template <typename T, detail::Require<detail::is_data<T> || detail::is_memory_object<T>> = 0>
    Value(const T &value) : Value(detail::view(value)) {
    }

    template <typename T> Value(const Struct<T> &value) {
        const auto stored = std::make_shared<Struct<T>>(value);
        value_ = stored->get();
        storage_ = stored;
    }

    // There is no move, which would leave a value that refers to what it no longer owns.
    Value(const Value &) = default;
    Value &operator=(const Value &) = default;
    ~Value() = default;

    // The C value, which is valid as long as this one.
    const cw_value &get() const noexcept {
        return value_;
    }

  private:
    cw_value value_{};
    detail::Ref<cw_buffer> buffer_;
    detail::Ref<cw_symbol> symbol_;
    std::shared_ptr<const void> storage_;
};

// A value that is memory. It starts as a null pointer.
class Memory : public Value {
  public:
    Memory() : Value(cw_null()) {
    }
    explicit Memory(const cw_value &memory) : Value(memory) {
    }
    template <typename T, detail::Require<detail::is_memory_object<T>> = 0>
    Memory(const T &object) : Value(object) {
    }

    // For an offset or a size that is an input, use Graph::slice.
    [[nodiscard]] Memory slice(Size offset, Size size) const {
        return Memory(cw_slice(get(), offset.get(), size.get()));
    }
};

// A texture object: your own, over this CUarray or CUmipmappedArray, or one from Graph::texture.
class Texture : public Value {
  public:
    Texture() : Texture(0, nullptr) {
    }
    Texture(std::uint64_t object, const void *array) : Value(cw_texture_object(object, array)) {
    }
    explicit Texture(const cw_value &texture) : Value(texture) {
    }
};

// Your own surface object, likewise.
class Surface : public Value {
  public:
    Surface() : Surface(0, nullptr) {
    }
    Surface(std::uint64_t object, const void *array) : Value(cw_surface_object(object, array)) {
    }
    explicit Surface(const cw_value &surface) : Value(surface) {
    }
};

// What a kernel or a callback does with memory.
inline Memory in(const Memory &memory) {
    return Memory(cw_in(memory.get()));
}
inline Memory out(const Memory &memory) {
    return Memory(cw_out(memory.get()));
}
inline Memory inout(const Memory &memory) {
    return Memory(cw_inout(memory.get()));
}

// For a memory input that is to be bound or set later.
inline Memory unset() {
    return Memory(cw_unset());
}

// Your own device memory, which must stay valid while launches use it: `size` bytes at a
// CUdeviceptr, or `count` items. In these and in cw::host, a pointer to const implies cw::in.
inline Memory device(Checked<std::uint64_t> address, Size size) {
    return Memory(cw_device(address.get(), size.get()));
}

template <typename T> Memory device(T *items, Size count) {
    const Memory memory =
        device(reinterpret_cast<std::uintptr_t>(items), detail::size_of<T>(count.get()));
    return std::is_const_v<T> ? in(memory) : memory;
}

// Your own host memory, which is read or written when the node runs.
template <typename T> Memory host(T *items, Size count) {
    const Memory memory(
        cw_host(const_cast<std::remove_cv_t<T> *>(items), detail::size_of<T>(count.get())));
    return std::is_const_v<T> ? in(memory) : memory;
}

// An array, or a container with data() and size(). A temporary would be gone before the launch.
template <typename Range, detail::Require<std::is_trivially_copyable_v<detail::ItemOf<Range>>> = 0>
Memory host(Range &items) {
    return cw::host(std::data(items), std::size(items));
}
template <typename Range> void host(const Range &&) = delete;

// A copy of the items of an array or a container, to be passed by value.
template <typename T, detail::Require<detail::has_bytes<T>> = 0> Value bytes(const T &data) {
    const auto [start, size] = detail::bytes_of(data);
    return cw_bytes(start, size);
}

// Reads a value that a callback was given, or throws CW_E_MISMATCH. T is a scalar, a trivially
// copyable struct, or a Span for memory.
template <typename T> T value_as(const cw_value &value) {
    if constexpr (detail::is_data<T>) {
        if (!detail::holds<T>(value))
            throw Error(CW_E_MISMATCH, "a value of kind " + std::to_string(value.kind) + " and " +
                                           std::to_string(value.size) +
                                           " bytes was read as another type");
        if constexpr (std::is_same_v<T, bool>) {
            return value.as.u8 != 0;
        } else {
            // A T need not have a default constructor, and the bytes need not be aligned for it.
            alignas(T) unsigned char copy[sizeof(T)];
            std::memcpy(copy, detail::is_scalar<T> ? &value.as : value.as.bytes, sizeof copy);
            return *std::launder(reinterpret_cast<T *>(copy));
        }
    } else {
        if (value.kind != CW_VALUE_HOST && value.kind != CW_VALUE_DEVICE &&
            value.kind != CW_VALUE_NULL)
            throw Error(CW_E_MISMATCH,
                        "a value of kind " + std::to_string(value.kind) + " was read as memory");
        return Span<std::byte>(static_cast<std::byte *>(value.as.pointer), value.size);
    }
}

namespace detail {

// For an optional field that the caller chose to give. The library would take an empty value, such
// as an Input that no graph made, as a field that is left out.
inline const Value &required(const Value &value) {
    if (value.get().kind == CW_VALUE_NONE)
        throw Error(CW_E_INVALID, "the value is empty, as is an input that no graph made");
    return value;
}

// For memory that a copy or a fill writes. The library ignores cw_in there.
inline const Memory &writable(const Memory &memory) {
    if (cw_in(memory.get()).flags_ == memory.get().flags_)
        throw Error(CW_E_INVALID, "the node would write memory that is const, or given as cw::in");
    return memory;
}

// A list of values that keeps them alive, and has their C values side by side.
class ValueList {
  public:
    ValueList() = default;
    explicit ValueList(std::vector<Value> values) : owners_(std::move(values)) {
        views_.reserve(owners_.size());
        for (const Value &value : owners_)
            views_.push_back(value.get());
    }

    const cw_value *data() const noexcept {
        return views_.data();
    }
    std::size_t size() const noexcept {
        return views_.size();
    }

  private:
    std::vector<Value> owners_;
    std::vector<cw_value> views_;
};

// Values for things that have names.
class Bindings {
  public:
    void add(const Text &name, const Value &value) {
        items_.emplace_back(name, value);
    }
    std::size_t size() const noexcept {
        return items_.size();
    }
    std::vector<cw_binding> views() const {
        std::vector<cw_binding> result;
        result.reserve(items_.size());
        for (const auto &[name, value] : items_)
            result.push_back({name.get(), value.get()});
        return result;
    }

  private:
    std::vector<std::pair<Text, Value>> items_;
};

} // namespace detail
} // namespace cw

#endif
